/* SPDX-License-Identifier: BSD-3-Clause */
#include "rss.h"

#include <netinet/in.h>

/* The key that Mellanox NICs have by default, so that flows land where they do with net_mlx5. */
const uint8_t rdmapmd_default_rss_key[RDMAPMD_RSS_KEY_LEN] = {
	0x2c, 0xc6, 0x81, 0xd1, 0x5b, 0xdb, 0xf4, 0xf7, 0xfc, 0xa2, 0x83, 0x19, 0xdb, 0x1a,
	0x3e, 0x94, 0x6b, 0x9e, 0x38, 0xd9, 0x2c, 0x9c, 0x03, 0xd1, 0xad, 0x99, 0x44, 0xa7,
	0xd9, 0x56, 0x3d, 0x59, 0x06, 0x3c, 0x25, 0xf3, 0xfc, 0x1f, 0xdc, 0x2a,
};

/* A key that repeats every 16 bits makes Toeplitz symmetric. This one is known to spread well. */
#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
const uint8_t rdmapmd_symmetric_rss_key[RDMAPMD_RSS_KEY_LEN] = {
	FOUR_TIMES(FOUR_TIMES(0x6d, 0x5a), 0x6d, 0x5a)};

const char *
rdmapmd_rss_asymmetry(uint64_t types, const uint8_t key[RDMAPMD_RSS_KEY_LEN])
{
	if (types & RDMAPMD_RSS_ONE_SIDED)
		return "a hash of one address or port cannot be symmetric";
	if (memcmp(key, key + 2, RDMAPMD_RSS_KEY_LEN - 2) != 0)
		return "a symmetric hash needs a key that repeats every two bytes: give such a "
		       "key, "
		       "or none";
	return NULL;
}

enum {
	TCP,
	UDP,
	ESP,
	PROTOCOLS
};

static const uint8_t protocols[PROTOCOLS] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ESP};

/* The types that hash each IP version. Both lists are in rising order. */
static const struct family {
	uint8_t version;
	uint16_t ether_type;
	uint64_t addresses;
	uint64_t by_protocol[PROTOCOLS];
} families[] = {
	{4,
	 RTE_ETHER_TYPE_IPV4,
	 RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER,
	 {RTE_ETH_RSS_NONFRAG_IPV4_TCP, RTE_ETH_RSS_NONFRAG_IPV4_UDP, RTE_ETH_RSS_ESP}},
	{6,
	 RTE_ETHER_TYPE_IPV6,
	 RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER |
		 RTE_ETH_RSS_IPV6_EX,
	 {RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX,
	  RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX, RTE_ETH_RSS_ESP}},
};

struct split {
	const struct rdmapmd_rss *rss;
	bool flat;
	rdmapmd_part_t *take;
	void *arg;
};

/* Hand over @part, less the frames in which @field has one of some rising values. */
static int
take_rest(const struct split *split, struct rdmapmd_pattern part, uint32_t field,
	  const uint16_t *values, unsigned int count)
{
	struct rdmapmd_interval *range = &part.ranges[part.range_count];
	int ret = 0;

	part.range_count += count != 0;
	for (unsigned int i = 0; i <= count && ret == 0; i++) {
		*range = (struct rdmapmd_interval){i != 0 ? values[i - 1] + 1 : 0,
						   i != count ? values[i] - 1u
							      : RDMAPMD_ONES(HW_WIDTH(field)),
						   HW_INNER(field, split->rss->inner)};
		ret = split->take(split->arg, &part, RDMAPMD_DEPTH_L2);
	}
	return ret;
}

static int
split_family(const struct split *split, const struct rdmapmd_pattern *ip,
	     const struct family *family)
{
	uint32_t field = HW_INNER(HW_IP_PROTOCOL, split->rss->inner);
	bool open = rdmapmd_bits_get(ip->match.mask, field) != UINT8_MAX;
	uint16_t taken[PROTOCOLS];
	unsigned int count = 0;
	int ret = 0;

	for (unsigned int i = 0; open && i < PROTOCOLS && ret == 0; i++) {
		struct rdmapmd_pattern part = *ip;

		if (!(split->rss->types & family->by_protocol[i]) ||
		    !rdmapmd_match_field(&part.match, field, protocols[i]))
			continue;
		taken[count++] = protocols[i];
		ret = split->take(split->arg, &part,
				  split->flat ? RDMAPMD_DEPTH_L2 : RDMAPMD_DEPTH_L4);
	}
	return ret == 0 && split->flat ? take_rest(split, *ip, HW_IP_PROTOCOL, taken, count) : ret;
}

int
rdmapmd_rss_split(const struct rdmapmd_pattern *whole, const struct rdmapmd_rss *rss, bool flat,
		  rdmapmd_part_t *take, void *arg)
{
	struct split split = {rss, flat, take, arg};
	uint16_t taken[RTE_DIM(families)];
	unsigned int count = 0;
	unsigned int version;
	int ret = 0;

	if (rss == NULL || rss->types == 0)
		return take(arg, whole, RDMAPMD_DEPTH_L2);
	version = rdmapmd_match_version(&whole->match, rss->inner);
	for (size_t i = 0; i < RTE_DIM(families) && ret == 0; i++) {
		struct rdmapmd_pattern ip = *whole;

		if (!rdmapmd_match_ip(&ip.match, rss->inner, families[i].version))
			continue;
		taken[count++] = families[i].ether_type;
		ret = split_family(&split, &ip, &families[i]);
		if (ret == 0 && !flat && version == 0 && (rss->types & families[i].addresses))
			ret = take(arg, &ip, RDMAPMD_DEPTH_L3);
	}
	if (ret != 0 || (flat && version != 0))
		return ret;
	return take_rest(&split, *whole, HW_ETHER_TYPE, taken, flat ? count : 0);
}

/* Of a source field and the next, those that the RTE_ETH_RSS_*_ONLY flags leave. */
static uint32_t
field_pair(uint64_t types, uint64_t source_only, uint64_t dest_only, uint32_t source)
{
	uint64_t only = types & (source_only | dest_only);

	return (only != dest_only ? source : 0) | (only != source_only ? source << 1 : 0);
}

uint32_t
rdmapmd_rss_fields(const struct rdmapmd_rule *rule, const struct rdmapmd_match *match)
{
	const struct rdmapmd_rss *rss = rule->rss;
	unsigned int version = rdmapmd_match_version(match, rss->inner);
	const struct family *family = &families[version == 6];
	uint64_t types = version != 0 ? rss->types : 0;
	bool addresses = types & family->addresses;
	uint32_t fields = 0;

	for (unsigned int i = 0; i < PROTOCOLS; i++) {
		bool carried = rdmapmd_match_demands(match, HW_INNER(HW_IP_PROTOCOL, rss->inner),
						     protocols[i]);

		if (!(types & family->by_protocol[i]))
			continue;
		/* As in net_mlx5, any type of an IP version hashes a pattern that names it. */
		if (i != ESP &&
		    (carried || rdmapmd_match_version(&rule->pattern.match, rss->inner) != 0))
			addresses = true;
		if (i == ESP && (carried || rule->pattern.esp))
			fields = RDMAPMD_HASH_SPI;
		else if (carried)
			fields = field_pair(types, RTE_ETH_RSS_L4_SRC_ONLY, RTE_ETH_RSS_L4_DST_ONLY,
					    i == TCP ? RDMAPMD_HASH_TCP_SRC : RDMAPMD_HASH_UDP_SRC);
	}
	if (addresses)
		fields |= field_pair(types, RTE_ETH_RSS_L3_SRC_ONLY, RTE_ETH_RSS_L3_DST_ONLY,
				     version == 4 ? RDMAPMD_HASH_IPV4_SRC : RDMAPMD_HASH_IPV6_SRC);
	/* A TIR sees the frame after its tunnel has been taken off. */
	if (fields != 0 && rss->inner && rule->actions.reformat == NULL)
		fields |= RDMAPMD_HASH_INNER;
	return fields;
}
