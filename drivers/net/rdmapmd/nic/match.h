/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a steering rule matches, in the NIC's own layout: mlx5_ifc_fte_match_param_bits in Linux's
 * mlx5_ifc.h. Linux turns every rule into this form, so two matches are one to the kernel exactly
 * when their bytes are equal.
 */
#ifndef RDMAPMD_NIC_MATCH_H
#define RDMAPMD_NIC_MATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HW_MATCH_SIZE 320u

/* Bits of a big-endian layout. The same field of the inner headers lies @inner bits further. */
#define HW_FIELD(bit, width, inner) ((bit) << 8 | (width) | (inner) << 20)
#define HW_START(field) ((field) >> 8 & 0xfff)
#define HW_WIDTH(field) ((field) & 0xff)
#define HW_INNER(field, inner) ((field) + ((inner) ? (field) >> 20 << 8 : 0))
#define HW_HEADER(bit, width) HW_FIELD(bit, width, 1024)
#define HW_MISC(bit, width, inner) HW_FIELD(512 + (bit), width, inner)
#define HW_MISC2(bit, width) HW_FIELD(1536 + (bit), width, 0)
#define HW_MISC3(bit, width) HW_FIELD(2048 + (bit), width, 0)

enum hw_match_field {
	HW_SRC_MAC = HW_HEADER(0, 48),
	HW_SRC_GROUP = HW_HEADER(7, 1),
	HW_ETHER_TYPE = HW_HEADER(48, 16), /* behind the VLAN tags */
	HW_DST_MAC = HW_HEADER(64, 48),
	HW_DST_GROUP = HW_HEADER(71, 1), /* multicast or broadcast */
	HW_TCI = HW_HEADER(112, 16),
	HW_PCP_DEI = HW_HEADER(112, 4),
	HW_DEI = HW_HEADER(115, 1),
	HW_VID = HW_HEADER(116, 12),
	HW_IP_PROTOCOL = HW_HEADER(128, 8), /* behind IPv6's extension headers */
	HW_TOS = HW_HEADER(136, 8),
	HW_TAGS = HW_HEADER(144, 2),  /* the next two */
	HW_CVLAN = HW_HEADER(144, 1), /* the first tag is 802.1Q */
	HW_SVLAN = HW_HEADER(145, 1), /* or 802.1ad */
	HW_FRAGMENT = HW_HEADER(146, 1),
	HW_IP_VERSION = HW_HEADER(147, 4),
	HW_TCP_FLAGS = HW_HEADER(152, 8),
	HW_TCP_SRC = HW_HEADER(160, 16),
	HW_TCP_DST = HW_HEADER(176, 16),
	HW_TTL = HW_HEADER(216, 8),
	HW_UDP_SRC = HW_HEADER(224, 16),
	HW_UDP_DST = HW_HEADER(240, 16),
	HW_IPV6_SRC = HW_HEADER(256, 128),
	HW_IPV4_SRC = HW_HEADER(352, 32),
	HW_IPV6_DST = HW_HEADER(384, 128),
	HW_IPV6_DST_CLASS = HW_HEADER(384, 8), /* 0xff for multicast */
	HW_IPV4_DST = HW_HEADER(480, 32),
	HW_IPV4_DST_CLASS = HW_HEADER(480, 4), /* 0xe for multicast, and 0xf for broadcast */
	HW_GRE_C = HW_MISC(0, 1, 0),
	HW_GRE_K = HW_MISC(2, 1, 0),
	HW_GRE_S = HW_MISC(3, 1, 0),
	HW_SOURCE_SQN = HW_MISC(8, 24, 0),
	HW_SOURCE_PORT = HW_MISC(48, 16, 0),
	HW_PCP_DEI2 = HW_MISC(64, 4, 16), /* of the second tag */
	HW_VID2 = HW_MISC(68, 12, 16),
	HW_CVLAN2 = HW_MISC(96, 1, 1),
	HW_SVLAN2 = HW_MISC(98, 1, 1),
	HW_GRE_PROTOCOL = HW_MISC(112, 16, 0),
	HW_GRE_KEY = HW_MISC(128, 32, 0),
	HW_VXLAN_VNI = HW_MISC(160, 24, 0),
	HW_GENEVE_VNI = HW_MISC(192, 24, 0),
	HW_GENEVE_OAM = HW_MISC(223, 1, 0),
	HW_FLOW_LABEL = HW_MISC(236, 20, 32),
	HW_GENEVE_OPT_LEN = HW_MISC(298, 6, 0),
	HW_GENEVE_PROTOCOL = HW_MISC(304, 16, 0),
	HW_ESP_SPI = HW_MISC(384, 32, 0),
	HW_MPLS = HW_MISC2(0, 32),
	HW_MPLS_IN_GRE = HW_MISC2(64, 32),
	HW_MPLS_IN_UDP = HW_MISC2(96, 32),
	HW_REG_C0 = HW_MISC2(352, 32),
	HW_GPE_VNI = HW_MISC3(136, 24),
	HW_GPE_PROTOCOL = HW_MISC3(160, 8),
	HW_GPE_FLAGS = HW_MISC3(168, 8),
	HW_ICMP_DATA = HW_MISC3(192, 32),
	HW_ICMP_TYPE = HW_MISC3(256, 8),
	HW_ICMP_CODE = HW_MISC3(264, 8),
	HW_ICMP6_TYPE = HW_MISC3(272, 8),
	HW_ICMP6_CODE = HW_MISC3(280, 8),
	HW_GTP_TEID = HW_MISC3(320, 32),
	HW_GTP_TYPE = HW_MISC3(352, 8),
	HW_GTP_FLAGS = HW_MISC3(365, 3),
};

/* A tunnel goes by its RTE_PTYPE_TUNNEL_* value, shifted down. 0 is none. */
#define RDMAPMD_TUNNEL_SHIFT 12
#define RDMAPMD_TUNNEL(name) (RTE_PTYPE_TUNNEL_##name >> RDMAPMD_TUNNEL_SHIFT)
#define RDMAPMD_TUNNELS 16

struct rdmapmd_match {
	union {
		struct {
			uint8_t value[HW_MATCH_SIZE];
			uint8_t mask[HW_MATCH_SIZE];
		};
		uint64_t words[2][HW_MATCH_SIZE / sizeof(uint64_t)];
	};
};

typedef __uint128_t rdmapmd_bits_t;
#define RDMAPMD_ONES(width) (~(rdmapmd_bits_t)0 >> (128 - (width)))

rdmapmd_bits_t rdmapmd_bits_get(const void *bytes, uint32_t field);
void rdmapmd_bits_flip(uint8_t *bytes, uint32_t field, rdmapmd_bits_t bits);
/* Read a field, and clear it. */
rdmapmd_bits_t rdmapmd_bits_take(void *bytes, uint32_t field);

/* Could a matching frame have this value, and must it? */
bool rdmapmd_match_allows(const struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value);
bool rdmapmd_match_demands(const struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value);

/* These narrow a match. They return false, and spoil it, if no frame is left. */
bool rdmapmd_match_bits(struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value,
			rdmapmd_bits_t mask);
bool rdmapmd_match_ip(struct rdmapmd_match *match, bool inner, unsigned int version);
bool rdmapmd_match_intersect(struct rdmapmd_match *match, const struct rdmapmd_match *other);

/* Could one frame match both? */
bool rdmapmd_match_overlaps(const struct rdmapmd_match *a, const struct rdmapmd_match *b);

/* Does @match look at every bit that @other does? Widening forgets the bits that @other does not.
 */
bool rdmapmd_match_covers(const struct rdmapmd_match *match, const struct rdmapmd_match *other);
void rdmapmd_match_widen(struct rdmapmd_match *match, const struct rdmapmd_match *other);

uint64_t rdmapmd_match_hash(const struct rdmapmd_match *match, uint64_t seed);

static inline bool
rdmapmd_match_field(struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value)
{
	return rdmapmd_match_bits(match, field, value, RDMAPMD_ONES(HW_WIDTH(field)));
}

/* Stop matching a field. */
static inline void
rdmapmd_match_forget(struct rdmapmd_match *match, uint32_t field)
{
	rdmapmd_bits_take(match->value, field);
	rdmapmd_bits_take(match->mask, field);
}

/* Keep the other fields, but let no frame match: none comes from the broadcast address. */
static inline void
rdmapmd_match_nothing(struct rdmapmd_match *match)
{
	rdmapmd_match_forget(match, HW_SRC_MAC);
	rdmapmd_match_field(match, HW_SRC_MAC, RDMAPMD_ONES(48));
}

/* The IP version that a match demands, or 0. */
static inline unsigned int
rdmapmd_match_version(const struct rdmapmd_match *match, bool inner)
{
	return rdmapmd_bits_get(match->value, HW_INNER(HW_IP_VERSION, inner));
}

/* Append a word for each field, as in " udp_dst=53 ipv4_src=10.0.0.0/255.0.0.0". */
void rdmapmd_match_format(const struct rdmapmd_match *match, char *text, size_t size);

#endif
