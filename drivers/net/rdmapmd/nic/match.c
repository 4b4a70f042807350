/* SPDX-License-Identifier: BSD-3-Clause */
#include "match.h"

#include <rte_ether.h>

#define START(field) ((field) >> 8 & 0xfff)
#define END(field) (START(field) + HW_WIDTH(field))

rdmapmd_bits_t
rdmapmd_bits_get(const void *bytes, uint32_t field)
{
	rdmapmd_bits_t bits = 0;

	for (unsigned int at = START(field) / 8; at * 8 < END(field); at++)
		bits = bits << 8 | ((const uint8_t *)bytes)[at];
	return bits >> -END(field) % 8 & RDMAPMD_ONES(HW_WIDTH(field));
}

static void
flip(uint8_t *bytes, uint32_t field, rdmapmd_bits_t bits)
{
	bits <<= -END(field) % 8;
	for (unsigned int at = (END(field) - 1) / 8; bits != 0; bits >>= 8)
		bytes[at--] ^= (uint8_t)bits;
}

rdmapmd_bits_t
rdmapmd_bits_take(void *bytes, uint32_t field)
{
	rdmapmd_bits_t bits = rdmapmd_bits_get(bytes, field);

	flip(bytes, field, bits);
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

	flip(match->mask, field, mask & ~known);
	flip(match->value, field, value & mask & ~known);
	return ((rdmapmd_bits_get(match->value, field) ^ value) & mask) == 0;
}

/* The version implies the EtherType, which Linux overwrites on some NICs. */
bool
rdmapmd_match_ip(struct rdmapmd_match *match, bool inner, unsigned int version)
{
	uint32_t type = HW_INNER(HW_ETHER_TYPE, inner);
	bool allowed = rdmapmd_match_allows(
		match, type, version == 4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);

	rdmapmd_bits_take(match->value, type);
	rdmapmd_bits_take(match->mask, type);
	return allowed && rdmapmd_match_field(match, HW_INNER(HW_IP_VERSION, inner), version);
}
