/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/in.h>

#include <rte_vxlan.h>

#include "parse.h"

#define ITEM_SIZE 64
#define TYPE(name) RTE_FLOW_ITEM_TYPE_##name

/* The header that a pattern has reached. */
enum place {
	START = 1 << 0, /* of the frame, or of what a tunnel carries */
	ETH = 1 << 1,
	VLAN = 1 << 2,
	IP = 1 << 3,
	UDP = 1 << 4,
	TCP = 1 << 5,
};

/* An item starts with its header as it is on the wire, in every DPDK version. */
/* clang-format off */
#define AT(bit, to) {HW_FIELD(bit, HW_WIDTH(to), 0), to}
#define KIND(type, name, ...) \
	{TYPE(type), &rte_flow_item_##name##_mask, sizeof(struct rte_flow_item_##name), __VA_ARGS__}

static const struct kind {
	enum rte_flow_item_type type;
	const void *default_mask;
	size_t size;
	unsigned int follows; /* enum place */
	enum place place;
	uint8_t protocol;
	enum rdmapmd_tunnel tunnel;
	struct { uint32_t from, to; } fields[5];
} kinds[] = {
	KIND(ETH, eth, START, ETH, 0, 0,
	 {AT(0, HW_DST_MAC), AT(48, HW_SRC_MAC), AT(96, HW_ETHER_TYPE)}),
	KIND(VLAN, vlan, START | ETH, VLAN, 0, 0, {AT(0, HW_TCI), AT(16, HW_ETHER_TYPE)}),
	KIND(IPV4, ipv4, START | ETH | VLAN, IP, 0, 0,
	 {AT(8, HW_TOS), AT(72, HW_IP_PROTOCOL), AT(96, HW_IPV4_SRC), AT(128, HW_IPV4_DST)}),
	KIND(IPV6, ipv6, START | ETH | VLAN, IP, 0, 0,
	 {AT(4, HW_TOS), AT(12, HW_FLOW_LABEL), AT(48, HW_IP_PROTOCOL), AT(64, HW_IPV6_SRC),
	  AT(192, HW_IPV6_DST)}),
	KIND(TCP, tcp, IP, TCP, IPPROTO_TCP, 0, {AT(0, HW_TCP_SRC), AT(16, HW_TCP_DST)}),
	KIND(UDP, udp, IP, UDP, IPPROTO_UDP, 0, {AT(0, HW_UDP_SRC), AT(16, HW_UDP_DST)}),
	KIND(VXLAN, vxlan, UDP, START, 0, RDMAPMD_TUNNEL_VXLAN, {AT(32, HW_VXLAN_VNI)}),
	KIND(GRE, gre, IP, START, IPPROTO_GRE, RDMAPMD_TUNNEL_GRE, {AT(16, HW_GRE_PROTOCOL)}),
};
/* clang-format on */

/* Narrow the match to frames that have the item's header. False if it rules them all out. */
static bool
require_header(struct rdmapmd_pattern *parsed, enum place after, const struct kind *kind)
{
	struct rdmapmd_match *match = &parsed->match;
	bool inner = parsed->tunnel != RDMAPMD_TUNNEL_NONE;
	uint32_t type = HW_INNER(HW_ETHER_TYPE, inner);
	bool ipv4 = kind->type == TYPE(IPV4);

	if (kind->place == VLAN) {
		bool allowed = rdmapmd_match_allows(match, type, RTE_ETHER_TYPE_VLAN);

		rdmapmd_bits_take(match->value, type);
		rdmapmd_bits_take(match->mask, type);
		return allowed && rdmapmd_match_field(match, HW_INNER(HW_CVLAN, inner), 1);
	}
	if (kind->type == TYPE(VXLAN) && rdmapmd_bits_get(match->mask, HW_UDP_DST) == 0)
		return rdmapmd_match_field(match, HW_UDP_DST, RTE_VXLAN_DEFAULT_PORT);
	if (kind->place == IP && after == START && parsed->tunnel == RDMAPMD_TUNNEL_GRE &&
	    rdmapmd_bits_get(match->mask, HW_GRE_PROTOCOL) == 0)
		rdmapmd_match_field(match, HW_GRE_PROTOCOL,
				    ipv4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	if (kind->place == IP)
		return rdmapmd_match_ip(match, inner, ipv4 ? 4 : 6);
	return kind->protocol == 0 ||
	       rdmapmd_match_field(match, HW_INNER(HW_IP_PROTOCOL, inner), kind->protocol);
}

/* Returns NULL, or why the NIC cannot match the item's fields. */
static const char *
take_fields(struct rdmapmd_pattern *parsed, const struct rte_flow_item *item,
	    const struct kind *kind)
{
	bool inner = parsed->tunnel != RDMAPMD_TUNNEL_NONE;
	static const uint8_t nothing[ITEM_SIZE];
	uint8_t mask[ITEM_SIZE] = {0};

	if (item->spec != NULL)
		memcpy(mask, item->mask != NULL ? item->mask : kind->default_mask, kind->size);
	if (kind->type == TYPE(VLAN) && mask[0] == 0 && mask[1] == 0)
		return "the NIC cannot match the mere presence of a tag: give a VLAN id or "
		       "priority";
	if (kind->type == TYPE(IPV6))
		mask[0] &= 0xf; /* the version is implied */
	for (size_t i = 0; item->spec != NULL && i < RTE_DIM(kind->fields); i++) {
		uint32_t from = kind->fields[i].from;
		rdmapmd_bits_t bits = from != 0 ? rdmapmd_bits_take(mask, from) : 0;
		rdmapmd_bits_t value = bits != 0 ? rdmapmd_bits_get(item->spec, from) : 0;

		if (bits == 0)
			continue;
		if (item->last != NULL &&
		    ((rdmapmd_bits_get(item->last, from) ^ value) & bits) != 0)
			return "ranges cannot be matched: use a mask";
		rdmapmd_match_bits(&parsed->match, HW_INNER(kind->fields[i].to, inner), value,
				   bits);
	}
	if (memcmp(mask, nothing, sizeof(mask)) != 0)
		return "the mask covers a field that the NIC cannot match";
	return NULL;
}

static int
refuse(struct rte_flow_error *error, int code, const struct rte_flow_item *item, const char *why)
{
	return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_ITEM, item, why);
}

int
rdmapmd_flow_parse_pattern(const struct rte_flow_item *item, struct rdmapmd_pattern *parsed,
			   struct rte_flow_error *error)
{
	enum place place = START;

	*parsed = (struct rdmapmd_pattern){.rank = RDMAPMD_RANK_L2};
	if (item == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_NUM, NULL,
					  "the pattern is missing");
	for (; item->type != TYPE(END); item++) {
		const struct kind *kind = kinds;
		const char *why;

		if (item->type == TYPE(VOID))
			continue;
		while (kind < kinds + RTE_DIM(kinds) && kind->type != item->type)
			kind++;
		if (kind == kinds + RTE_DIM(kinds))
			return refuse(error, ENOTSUP, item,
				      "the NIC cannot match this kind of item");
		if (!(kind->follows & place) || (kind->tunnel && parsed->tunnel))
			return refuse(error, EINVAL, item,
				      "the item cannot follow the one before it");
		if (!require_header(parsed, place, kind))
			return refuse(error, EINVAL, item,
				      "the items before this one contradict it");
		why = take_fields(parsed, item, kind);
		if (why != NULL)
			return refuse(error, ENOTSUP, item, why);
		place = kind->place;
		parsed->tunnel |= kind->tunnel;
		if (parsed->tunnel || place >= IP)
			parsed->rank =
				place == IP && !parsed->tunnel ? RDMAPMD_RANK_L3 : RDMAPMD_RANK_L4;
	}
	if (place == ETH &&
	    rdmapmd_match_demands(&parsed->match, HW_INNER(HW_ETHER_TYPE, parsed->tunnel),
				  RTE_ETHER_TYPE_VLAN))
		return refuse(error, ENOTSUP, item - 1,
			      "the NIC matches the EtherType behind the tags: use a vlan item");
	return 0;
}
