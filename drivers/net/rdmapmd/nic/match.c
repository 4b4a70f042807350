/* SPDX-License-Identifier: BSD-3-Clause */
#include "match.h"

#include <arpa/inet.h>
#include <stdio.h>

#include <rte_ether.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define END(field) (HW_START(field) + HW_WIDTH(field))

rdmapmd_bits_t
rdmapmd_bits_get(const void *bytes, uint32_t field)
{
	rdmapmd_bits_t bits = 0;

	for (unsigned int at = HW_START(field) / 8; at * 8 < END(field); at++)
		bits = bits << 8 | ((const uint8_t *)bytes)[at];
	return bits >> -END(field) % 8 & RDMAPMD_ONES(HW_WIDTH(field));
}

void
rdmapmd_bits_flip(uint8_t *bytes, uint32_t field, rdmapmd_bits_t bits)
{
	bits <<= -END(field) % 8;
	for (unsigned int at = (END(field) - 1) / 8; bits != 0; bits >>= 8)
		bytes[at--] ^= (uint8_t)bits;
}

rdmapmd_bits_t
rdmapmd_bits_take(void *bytes, uint32_t field)
{
	rdmapmd_bits_t bits = rdmapmd_bits_get(bytes, field);

	rdmapmd_bits_flip(bytes, field, bits);
	return bits;
}

bool
rdmapmd_match_allows(const struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value)
{
	return (value & rdmapmd_bits_get(match->mask, field)) ==
	       rdmapmd_bits_get(match->value, field);
}

bool
rdmapmd_match_demands(const struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value)
{
	return rdmapmd_bits_get(match->mask, field) == RDMAPMD_ONES(HW_WIDTH(field)) &&
	       rdmapmd_bits_get(match->value, field) == value;
}

bool
rdmapmd_match_bits(struct rdmapmd_match *match, uint32_t field, rdmapmd_bits_t value,
		   rdmapmd_bits_t mask)
{
	rdmapmd_bits_t known = rdmapmd_bits_get(match->mask, field);

	rdmapmd_bits_flip(match->mask, field, mask & ~known);
	rdmapmd_bits_flip(match->value, field, value & mask & ~known);
	return ((rdmapmd_bits_get(match->value, field) ^ value) & mask) == 0;
}

/* The version implies the EtherType, which Linux overwrites on some NICs. */
bool
rdmapmd_match_ip(struct rdmapmd_match *match, bool inner, unsigned int version)
{
	uint32_t type = HW_INNER(HW_ETHER_TYPE, inner);
	bool allowed = rdmapmd_match_allows(
		match, type, version == 4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);

	rdmapmd_match_forget(match, type);
	return allowed && rdmapmd_match_field(match, HW_INNER(HW_IP_VERSION, inner), version);
}

bool
rdmapmd_match_overlaps(const struct rdmapmd_match *a, const struct rdmapmd_match *b)
{
	for (size_t i = 0; i < RTE_DIM(a->words[0]); i++)
		if ((a->words[0][i] ^ b->words[0][i]) & a->words[1][i] & b->words[1][i])
			return false;
	return true;
}

bool
rdmapmd_match_intersect(struct rdmapmd_match *match, const struct rdmapmd_match *other)
{
	if (!rdmapmd_match_overlaps(match, other))
		return false;
	for (size_t i = 0; i < RTE_DIM(match->words[0]); i++) {
		match->words[0][i] |= other->words[0][i];
		match->words[1][i] |= other->words[1][i];
	}
	for (int inner = 0; inner < 2; inner++) {
		unsigned int version = rdmapmd_match_version(match, inner);

		if (version != 0 && !rdmapmd_match_ip(match, inner, version))
			return false;
	}
	return true;
}

bool
rdmapmd_match_covers(const struct rdmapmd_match *match, const struct rdmapmd_match *other)
{
	for (size_t i = 0; i < RTE_DIM(match->words[0]); i++)
		if (other->words[1][i] & ~match->words[1][i])
			return false;
	return true;
}

void
rdmapmd_match_widen(struct rdmapmd_match *match, const struct rdmapmd_match *other)
{
	for (size_t i = 0; i < RTE_DIM(match->words[0]); i++) {
		match->words[0][i] &= other->words[1][i];
		match->words[1][i] &= other->words[1][i];
	}
}

uint64_t
rdmapmd_match_hash(const struct rdmapmd_match *match, uint64_t seed)
{
	uint64_t hash = (seed + 1) * GOLDEN_RATIO;

	for (size_t i = 0; i < RTE_DIM(match->words[0]); i++) {
		if (match->words[1][i] == 0)
			continue;
		hash = (hash ^ hash >> 32 ^ match->words[0][i]) * GOLDEN_RATIO + i;
		hash = (hash ^ hash >> 32 ^ match->words[1][i]) * GOLDEN_RATIO;
	}
	return hash;
}

/* clang-format off */
static const struct {
	const char *name;
	uint32_t field;
} names[] = {
	{"dst_mac", HW_DST_MAC}, {"src_mac", HW_SRC_MAC}, {"cvlan", HW_CVLAN}, {"svlan", HW_SVLAN},
	{"pcp_dei", HW_PCP_DEI}, {"vid", HW_VID}, {"cvlan2", HW_CVLAN2}, {"svlan2", HW_SVLAN2},
	{"pcp_dei2", HW_PCP_DEI2}, {"vid2", HW_VID2}, {"ether_type", HW_ETHER_TYPE},
	{"mpls", HW_MPLS}, {"ip_version", HW_IP_VERSION}, {"ipv4_src", HW_IPV4_SRC},
	{"ipv4_dst", HW_IPV4_DST}, {"ipv6_src", HW_IPV6_SRC}, {"ipv6_dst", HW_IPV6_DST},
	{"tos", HW_TOS}, {"ttl", HW_TTL}, {"flow_label", HW_FLOW_LABEL}, {"fragment", HW_FRAGMENT},
	{"ip_protocol", HW_IP_PROTOCOL}, {"tcp_src", HW_TCP_SRC}, {"tcp_dst", HW_TCP_DST},
	{"tcp_flags", HW_TCP_FLAGS}, {"udp_src", HW_UDP_SRC}, {"udp_dst", HW_UDP_DST},
	{"icmp_type", HW_ICMP_TYPE}, {"icmp_code", HW_ICMP_CODE}, {"icmp_data", HW_ICMP_DATA},
	{"icmp6_type", HW_ICMP6_TYPE}, {"icmp6_code", HW_ICMP6_CODE}, {"esp_spi", HW_ESP_SPI},
	{"gre_c", HW_GRE_C}, {"gre_k", HW_GRE_K}, {"gre_s", HW_GRE_S},
	{"gre_protocol", HW_GRE_PROTOCOL}, {"gre_key", HW_GRE_KEY}, {"vxlan_vni", HW_VXLAN_VNI},
	{"geneve_vni", HW_GENEVE_VNI}, {"geneve_oam", HW_GENEVE_OAM},
	{"geneve_opt_len", HW_GENEVE_OPT_LEN}, {"geneve_protocol", HW_GENEVE_PROTOCOL},
	{"gpe_vni", HW_GPE_VNI}, {"gpe_protocol", HW_GPE_PROTOCOL}, {"gpe_flags", HW_GPE_FLAGS},
	{"gtp_teid", HW_GTP_TEID}, {"gtp_type", HW_GTP_TYPE}, {"gtp_flags", HW_GTP_FLAGS},
	{"mpls_in_gre", HW_MPLS_IN_GRE}, {"mpls_in_udp", HW_MPLS_IN_UDP},
	{"send_queue", HW_SOURCE_SQN},
};
/* clang-format on */

static const char *
format_bits(const uint8_t *bytes, uint32_t field, bool hex, char text[INET6_ADDRSTRLEN])
{
	const void *at = &bytes[HW_START(field) / 8];
	uint32_t outer = field & ~HW_FIELD(1024, 0, 0);

	if (HW_WIDTH(field) == 128 || outer == HW_IPV4_SRC || outer == HW_IPV4_DST)
		inet_ntop(HW_WIDTH(field) == 32 ? AF_INET : AF_INET6, at, text, INET6_ADDRSTRLEN);
	else if (HW_WIDTH(field) == 48)
		rte_ether_format_addr(text, INET6_ADDRSTRLEN, at);
	else
		snprintf(text, INET6_ADDRSTRLEN, hex || outer == HW_ETHER_TYPE ? "%#x" : "%u",
			 (uint32_t)rdmapmd_bits_get(bytes, field));
	return text;
}

void
rdmapmd_match_format(const struct rdmapmd_match *match, char *text, size_t size)
{
	struct rdmapmd_match rest = *match;
	char value[INET6_ADDRSTRLEN];
	char mask[INET6_ADDRSTRLEN];

	for (size_t i = 0; i < 2 * RTE_DIM(names); i++) {
		bool inner = i >= RTE_DIM(names);
		uint32_t field = HW_INNER(names[i % RTE_DIM(names)].field, inner);
		rdmapmd_bits_t bits = rdmapmd_bits_get(rest.mask, field);
		bool whole = bits == RDMAPMD_ONES(HW_WIDTH(field));
		size_t len = strlen(text);

		/* An IPv4 address lies within the IPv6 one. */
		if (bits == 0 || (HW_WIDTH(field) == 32 && field >> 20 != 0 &&
				  !rdmapmd_match_demands(match, HW_INNER(HW_IP_VERSION, inner), 4)))
			continue;
		snprintf(text + len, size - len, " %s%s=%s%s%s", inner ? "inner_" : "",
			 names[i % RTE_DIM(names)].name,
			 format_bits(rest.value, field, !whole, value), whole ? "" : "/",
			 whole ? "" : format_bits(rest.mask, field, true, mask));
		rdmapmd_match_forget(&rest, field);
	}
}
