/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/in.h>

#include <rte_vxlan.h>

#include "parse.h"

#define ALL16 RTE_BE16(0xffff)
#define VNI_SHIFT 8

union item {
	struct rte_flow_item_eth eth;
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv4 ipv4;
	struct rte_flow_item_ipv6 ipv6;
	struct rte_flow_item_tcp tcp;
	struct rte_flow_item_udp udp;
	struct rte_flow_item_vxlan vxlan;
	struct rte_flow_item_gre gre;
	uint8_t bytes[64];
};

static_assert(sizeof(union item) == RTE_SIZEOF_FIELD(union item, bytes), "bytes cover each item");

enum layer {
	NOTHING,
	ETH,
	VLAN,
	L3,
	L4
};

struct parser {
	struct rdmapmd_match *match;
	struct rdmapmd_headers *headers; /* outer or inner */
	enum layer layer;		 /* the deepest of them so far */
};

/*
 * Each of these moves the fields that the NIC can match from an item to @fields, and clears them
 * in the item. It runs once on the spec and once on the mask; what stays in the mask is refused.
 */
typedef void take_t(union item *item, struct rdmapmd_fields *fields);

#define TAKE(to, from)                                          \
	do {                                                    \
		static_assert(sizeof(to) == sizeof(from), #to); \
		memcpy(&(to), &(from), sizeof(to));             \
		memset(&(from), 0, sizeof(from));               \
	} while (0)

static void
take_eth(union item *item, struct rdmapmd_fields *fields)
{
	TAKE(fields->eth.dst_mac, item->eth.hdr.dst_addr);
	TAKE(fields->eth.src_mac, item->eth.hdr.src_addr);
	TAKE(fields->eth.ether_type, item->eth.hdr.ether_type);
}

static void
take_vlan(union item *item, struct rdmapmd_fields *fields)
{
	TAKE(fields->eth.vlan_tag, item->vlan.hdr.vlan_tci);
	TAKE(fields->eth.ether_type, item->vlan.hdr.eth_proto);
}

static void
take_ipv4(union item *item, struct rdmapmd_fields *fields)
{
	TAKE(fields->ipv4.src_ip, item->ipv4.hdr.src_addr);
	TAKE(fields->ipv4.dst_ip, item->ipv4.hdr.dst_addr);
	TAKE(fields->ipv4.proto, item->ipv4.hdr.next_proto_id);
	TAKE(fields->ipv4.tos, item->ipv4.hdr.type_of_service);
}

static void
take_ipv6(union item *item, struct rdmapmd_fields *fields)
{
	uint32_t word = rte_be_to_cpu_32(item->ipv6.hdr.vtc_flow);

	TAKE(fields->ipv6.src_ip, item->ipv6.hdr.src_addr);
	TAKE(fields->ipv6.dst_ip, item->ipv6.hdr.dst_addr);
	TAKE(fields->ipv6.next_hdr, item->ipv6.hdr.proto);
	fields->ipv6.flow_label = rte_cpu_to_be_32(word & RTE_IPV6_HDR_FL_MASK);
	fields->ipv6.traffic_class = (word & RTE_IPV6_HDR_TC_MASK) >> RTE_IPV6_HDR_TC_SHIFT;
	item->ipv6.hdr.vtc_flow = 0; /* the version is implied */
}

/* TCP's ports lie where UDP's do. */
static void
take_ports(union item *item, struct rdmapmd_fields *fields)
{
	TAKE(fields->ports.src_port, item->udp.hdr.src_port);
	TAKE(fields->ports.dst_port, item->udp.hdr.dst_port);
}

static void
take_both(struct parser *parser, take_t *take, union item *spec, union item *mask)
{
	take(spec, &parser->headers->value);
	take(mask, &parser->headers->mask);
}

/* The parsers of items return NULL, or why the item cannot stand where it does. */

static const char *
parse_eth(struct parser *parser, union item *spec, union item *mask)
{
	if (parser->layer != NOTHING)
		return "Ethernet must come first, or right after a tunnel";
	take_both(parser, take_eth, spec, mask);
	parser->layer = ETH;
	return NULL;
}

static const char *
parse_vlan(struct parser *parser, union item *spec, union item *mask)
{
	if (parser->layer > ETH)
		return "only one VLAN tag can be matched, right after Ethernet";
	if (!rdmapmd_headers_allow_l3(parser->headers, RTE_ETHER_TYPE_VLAN))
		return "the EtherType before a VLAN item must be 0x8100 or unmasked";
	if (mask->vlan.hdr.vlan_tci == 0)
		return "the NIC cannot match the mere presence of a tag: give a VLAN id or "
		       "priority";
	take_both(parser, take_vlan, spec, mask);
	parser->layer = VLAN;
	return NULL;
}

static const char *
parse_ip(struct parser *parser, uint16_t ether_type, union item *spec, union item *mask)
{
	struct rdmapmd_match *match = parser->match;

	if (parser->layer >= L3)
		return "a second IP header can be matched only inside VXLAN or GRE";
	if (!rdmapmd_headers_allow_l3(parser->headers, ether_type))
		return "the EtherType contradicts the IP item";
	if (match->tunnel == RDMAPMD_TUNNEL_GRE && parser->layer == NOTHING &&
	    match->gre_mask.protocol == 0) {
		match->gre_value.protocol = rte_cpu_to_be_16(ether_type);
		match->gre_mask.protocol = ALL16;
	}
	take_both(parser, ether_type == RTE_ETHER_TYPE_IPV4 ? take_ipv4 : take_ipv6, spec, mask);
	parser->headers->l3 = ether_type;
	parser->layer = L3;
	return NULL;
}

static const char *
parse_l4(struct parser *parser, uint8_t protocol, union item *spec, union item *mask)
{
	if (parser->layer != L3)
		return "TCP and UDP must come right after IPv4 or IPv6";
	if (!rdmapmd_headers_allow_l4(parser->headers, protocol))
		return "the IP protocol contradicts the TCP or UDP item";
	take_both(parser, take_ports, spec, mask);
	parser->headers->l4 = protocol;
	parser->layer = L4;
	return NULL;
}

static void
enter_tunnel(struct parser *parser, enum rdmapmd_tunnel tunnel)
{
	parser->match->tunnel = tunnel;
	parser->headers = &parser->match->inner;
	parser->layer = NOTHING;
}

static rte_be32_t
take_vni(union item *item)
{
	uint32_t word = rte_be_to_cpu_32(item->vxlan.hdr.vx_vni);

	item->vxlan.hdr.vx_vni = rte_cpu_to_be_32(word & UINT8_MAX);
	return rte_cpu_to_be_32(word >> VNI_SHIFT);
}

static const char *
parse_vxlan(struct parser *parser, union item *spec, union item *mask)
{
	struct rdmapmd_match *match = parser->match;

	if (match->tunnel != RDMAPMD_TUNNEL_NONE || match->outer.l4 != IPPROTO_UDP)
		return "VXLAN must come right after the outer UDP";
	if (match->outer.mask.ports.dst_port == 0) {
		match->outer.value.ports.dst_port = RTE_BE16(RTE_VXLAN_DEFAULT_PORT);
		match->outer.mask.ports.dst_port = ALL16;
	}
	match->vxlan_value.tunnel_id = take_vni(spec);
	match->vxlan_mask.tunnel_id = take_vni(mask);
	enter_tunnel(parser, RDMAPMD_TUNNEL_VXLAN);
	return NULL;
}

static const char *
parse_gre(struct parser *parser, union item *spec, union item *mask)
{
	struct rdmapmd_match *match = parser->match;
	struct rdmapmd_headers *outer = &match->outer;

	if (match->tunnel != RDMAPMD_TUNNEL_NONE || parser->layer != L3)
		return "GRE must come right after the outer IPv4 or IPv6";
	if (!rdmapmd_headers_allow_l4(outer, IPPROTO_GRE))
		return "the IP protocol contradicts the GRE item";
	if (outer->l3 == RTE_ETHER_TYPE_IPV4) {
		outer->value.ipv4.proto = IPPROTO_GRE;
		outer->mask.ipv4.proto = UINT8_MAX;
	} else {
		outer->value.ipv6.next_hdr = IPPROTO_GRE;
		outer->mask.ipv6.next_hdr = UINT8_MAX;
	}
	TAKE(match->gre_value.protocol, spec->gre.protocol);
	TAKE(match->gre_mask.protocol, mask->gre.protocol);
	enter_tunnel(parser, RDMAPMD_TUNNEL_GRE);
	return NULL;
}

static const char *
parse_layer(struct parser *parser, enum rte_flow_item_type type, union item *spec, union item *mask)
{
	switch (type) {
	case RTE_FLOW_ITEM_TYPE_ETH:
		return parse_eth(parser, spec, mask);
	case RTE_FLOW_ITEM_TYPE_VLAN:
		return parse_vlan(parser, spec, mask);
	case RTE_FLOW_ITEM_TYPE_IPV4:
		return parse_ip(parser, RTE_ETHER_TYPE_IPV4, spec, mask);
	case RTE_FLOW_ITEM_TYPE_IPV6:
		return parse_ip(parser, RTE_ETHER_TYPE_IPV6, spec, mask);
	case RTE_FLOW_ITEM_TYPE_TCP:
		return parse_l4(parser, IPPROTO_TCP, spec, mask);
	case RTE_FLOW_ITEM_TYPE_UDP:
		return parse_l4(parser, IPPROTO_UDP, spec, mask);
	case RTE_FLOW_ITEM_TYPE_VXLAN:
		return parse_vxlan(parser, spec, mask);
	default:
		return parse_gre(parser, spec, mask);
	}
}

#define KIND(type, name)                                                 \
	{                                                                \
		RTE_FLOW_ITEM_TYPE_##type, &rte_flow_item_##name##_mask, \
			sizeof(struct rte_flow_item_##name)              \
	}

static const struct kind {
	enum rte_flow_item_type type;
	const void *default_mask;
	size_t size;
} kinds[] = {
	KIND(ETH, eth), KIND(VLAN, vlan), KIND(IPV4, ipv4),   KIND(IPV6, ipv6),
	KIND(TCP, tcp), KIND(UDP, udp),	  KIND(VXLAN, vxlan), KIND(GRE, gre),
};

/* Copy out the item's mask and its masked spec. False if it asks for a range. */
static bool
read_item(const struct rte_flow_item *item, const struct kind *kind, union item *spec,
	  union item *mask)
{
	const uint8_t *last = item->last;
	bool range = false;

	memset(spec, 0, sizeof(*spec));
	memset(mask, 0, sizeof(*mask));
	if (item->spec == NULL)
		return last == NULL;
	memcpy(spec, item->spec, kind->size);
	memcpy(mask, item->mask != NULL ? item->mask : kind->default_mask, kind->size);
	for (size_t i = 0; i < kind->size; i++) {
		spec->bytes[i] &= mask->bytes[i];
		range |= last != NULL && (last[i] & mask->bytes[i]) != spec->bytes[i];
	}
	return !range;
}

static int
parse_item(struct parser *parser, const struct rte_flow_item *item, struct rte_flow_error *error)
{
	static const union item nothing = {.bytes = {0}};
	const struct kind *kind = kinds;
	const char *misplaced;
	union item spec;
	union item mask;

	while (kind < kinds + RTE_DIM(kinds) && kind->type != item->type)
		kind++;
	if (kind == kinds + RTE_DIM(kinds))
		return rte_flow_error_set(
			error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, item,
			"only eth, vlan, ipv4, ipv6, tcp, udp, vxlan and gre can be matched");
	if (!read_item(item, kind, &spec, &mask))
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST, item,
					  "ranges cannot be matched: use a mask");
	misplaced = parse_layer(parser, item->type, &spec, &mask);
	if (misplaced != NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM, item, misplaced);
	if (memcmp(mask.bytes, nothing.bytes, sizeof(mask.bytes)) != 0)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_MASK, item,
					  "the mask covers a field that the NIC cannot match");
	return 0;
}

static bool
matches_tag_type(const struct rdmapmd_headers *headers)
{
	return headers->mask.eth.ether_type == ALL16 &&
	       headers->value.eth.ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN);
}

/* False if the match asks for another destination. */
static bool
confine(struct rdmapmd_headers *outer, const struct rte_ether_addr *mac)
{
	for (size_t i = 0; i < RTE_ETHER_ADDR_LEN; i++) {
		if ((mac->addr_bytes[i] & outer->mask.eth.dst_mac[i]) !=
		    outer->value.eth.dst_mac[i])
			return false;
		outer->value.eth.dst_mac[i] = mac->addr_bytes[i];
		outer->mask.eth.dst_mac[i] = UINT8_MAX;
	}
	return true;
}

int
rdmapmd_flow_parse_pattern(const struct rte_flow_item *pattern,
			   const struct rte_ether_addr *own_mac, struct rdmapmd_match *match,
			   struct rte_flow_error *error)
{
	struct parser parser = {match, &match->outer, NOTHING};

	memset(match, 0, sizeof(*match));
	if (pattern == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_NUM, NULL,
					  "the pattern is missing");
	for (const struct rte_flow_item *item = pattern;; item++) {
		bool end = item->type == RTE_FLOW_ITEM_TYPE_END;
		int ret = 0;

		if (!end && item->type != RTE_FLOW_ITEM_TYPE_VOID)
			ret = parse_item(&parser, item, error);
		if (ret == 0 && own_mac != NULL && (end || parser.layer != NOTHING) &&
		    !confine(&match->outer, own_mac))
			ret = rte_flow_error_set(error, EPERM, RTE_FLOW_ERROR_TYPE_ITEM, item,
						 "the port is confined to its mac= address");
		if (ret == 0 && end && parser.layer == ETH && matches_tag_type(parser.headers))
			ret = rte_flow_error_set(
				error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, item - 1,
				"the NIC matches the EtherType behind the tags: use a vlan item");
		if (ret != 0 || end)
			return ret;
	}
}
