/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a steering rule matches, in the NIC's own layout (fte_match_param). Linux turns every rule
 * into this form, so two matches are one to the kernel exactly when their bytes are equal.
 */
#ifndef RDMAPMD_NIC_MATCH_H
#define RDMAPMD_NIC_MATCH_H

#include <stdbool.h>
#include <stdint.h>

#define HW_MATCH_SIZE 320u

/* Bits of a big-endian layout. The same field of the inner headers lies @inner bits further. */
#define HW_FIELD(bit, width, inner) ((bit) << 8 | (width) | (inner) << 20)
#define HW_WIDTH(field) ((field)&0xff)
#define HW_INNER(field, inner) ((field) + ((inner) ? (field) >> 20 << 8 : 0))
#define HW_HEADER(bit, width) HW_FIELD(bit, width, 1024)
#define HW_MISC(bit, width, inner) HW_FIELD(512 + (bit), width, inner)

enum hw_match_field {
	HW_SRC_MAC = HW_HEADER(0, 48),
	HW_ETHER_TYPE = HW_HEADER(48, 16), /* behind the VLAN tags */
	HW_DST_MAC = HW_HEADER(64, 48),
	HW_TCI = HW_HEADER(112, 16),
	HW_IP_PROTOCOL = HW_HEADER(128, 8),
	HW_TOS = HW_HEADER(136, 8),
	HW_CVLAN = HW_HEADER(144, 1),
	HW_IP_VERSION = HW_HEADER(147, 4),
	HW_TCP_SRC = HW_HEADER(160, 16),
	HW_TCP_DST = HW_HEADER(176, 16),
	HW_UDP_SRC = HW_HEADER(224, 16),
	HW_UDP_DST = HW_HEADER(240, 16),
	HW_IPV6_SRC = HW_HEADER(256, 128),
	HW_IPV4_SRC = HW_HEADER(352, 32),
	HW_IPV6_DST = HW_HEADER(384, 128),
	HW_IPV4_DST = HW_HEADER(480, 32),
	HW_GRE_PROTOCOL = HW_MISC(112, 16, 0),
	HW_VXLAN_VNI = HW_MISC(160, 24, 0),
	HW_FLOW_LABEL = HW_MISC(236, 20, 32),
};

enum rdmapmd_tunnel {
	RDMAPMD_TUNNEL_NONE,
	RDMAPMD_TUNNEL_VXLAN,
	RDMAPMD_TUNNEL_GRE,
	RDMAPMD_TUNNELS,
};

struct rdmapmd_match {
	uint8_t value[HW_MATCH_SIZE];
	uint8_t mask[HW_MATCH_SIZE];
};

typedef __uint128_t rdmapmd_bits_t;
#define RDMAPMD_ONES(width) (~(rdmapmd_bits_t)0 >> (128 - (width)))

rdmapmd_bits_t rdmapmd_bits_get(const void *bytes, uint32_t field);
/* Read a field, and clear it. */
rdmapmd_bits_t rdmapmd_bits_take(void *bytes, uint32_t field);

/* Could a matching frame have this value, and must it? */
bool rdmapmd_match_allows(const struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value);
bool rdmapmd_match_demands(const struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value);

/* These narrow a match. They return false, and spoil it, if no frame is left. */
bool rdmapmd_match_bits(struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value,
			rdmapmd_bits_t mask);
bool rdmapmd_match_ip(struct rdmapmd_match *match, bool inner, unsigned int version);

static inline bool
rdmapmd_match_field(struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value)
{
	return rdmapmd_match_bits(match, field, value, RDMAPMD_ONES(HW_WIDTH(field)));
}

#endif
