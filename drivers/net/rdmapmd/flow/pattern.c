/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/in.h>

#include "parse.h"

#define TYPE(name) RTE_FLOW_ITEM_TYPE_##name
#define TUNNEL RDMAPMD_TUNNEL
#define IPV4_FRAGMENT_BITS 0x3fff
#define IPV6_FRAGMENT_BITS 0xfff9

/* The header that a pattern has reached. */
enum place {
	START = 1 << 0,	  /* of the frame, or of what a tunnel carries */
	IN_GRE = 1 << 1,  /* the same, where a key or an MPLS label may come first */
	IP_ONLY = 1 << 2, /* in a tunnel without Ethernet */
	ETH = 1 << 3,
	VLAN = 1 << 4,
	VLAN2 = 1 << 5,
	IP = 1 << 6,
	UDP = 1 << 7,
	LAST = 1 << 8,
	L2_START = START | IN_GRE,
	L2 = L2_START | ETH | VLAN | VLAN2,
};

union item {
	struct rte_flow_item_eth eth;
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv6 ipv6;
	uint8_t bytes[64];
};

static const rte_be32_t rte_flow_item_key_mask = UINT32_MAX;
static const struct rte_flow_item_ipv6_frag_ext rte_flow_item_frag_mask;

/* An item starts with its header as it is on the wire, in every DPDK version. */
/* clang-format off */
#define AT(bit, to) {HW_FIELD(bit, HW_WIDTH(to), 0), to}
#define KIND(type, name, ...) \
	{TYPE(type), &rte_flow_item_##name##_mask, sizeof(rte_flow_item_##name##_mask), __VA_ARGS__}
#define GTP_KIND(type) \
	KIND(type, gtp, UDP, IP_ONLY, TUNNEL(GTPU), {{HW_UDP_DST, 2152}}, \
	     {AT(5, HW_GTP_FLAGS), AT(8, HW_GTP_TYPE), AT(32, HW_GTP_TEID)})

static const struct kind {
	enum rte_flow_item_type type;
	const void *default_mask;
	size_t size;
	unsigned int follows; /* enum place */
	enum place place;
	uint8_t tunnel;
	struct { uint32_t field, value; } implies[3];
	struct { uint32_t from, to; } fields[6];
} kinds[] = {
	KIND(ETH, eth, L2_START, ETH, 0, {{0}},
	     {AT(0, HW_DST_MAC), AT(48, HW_SRC_MAC), AT(96, HW_ETHER_TYPE)}),
	KIND(VLAN, vlan, L2_START | ETH, VLAN, 0, {{0}},
	     {AT(0, HW_PCP_DEI), AT(4, HW_VID), AT(16, HW_ETHER_TYPE)}),
	KIND(VLAN, vlan, VLAN, VLAN2, 0, {{0}},
	     {AT(0, HW_PCP_DEI2), AT(4, HW_VID2), AT(16, HW_ETHER_TYPE)}),
	KIND(IPV4, ipv4, L2 | IP_ONLY, IP, 0, {{HW_IP_VERSION, 4}},
	     {AT(8, HW_TOS), AT(64, HW_TTL), AT(72, HW_IP_PROTOCOL), AT(96, HW_IPV4_SRC),
	      AT(128, HW_IPV4_DST)}),
	KIND(IPV6, ipv6, L2 | IP_ONLY, IP, 0, {{HW_IP_VERSION, 6}},
	     {AT(4, HW_TOS), AT(12, HW_FLOW_LABEL), AT(48, HW_IP_PROTOCOL), AT(56, HW_TTL),
	      AT(64, HW_IPV6_SRC), AT(192, HW_IPV6_DST)}),
	KIND(IPV6_FRAG_EXT, frag, IP, IP, 0, {{HW_IP_VERSION, 6}, {HW_FRAGMENT, 1}},
	     {AT(0, HW_IP_PROTOCOL)}),
	KIND(TCP, tcp, IP, LAST, 0, {{HW_IP_PROTOCOL, IPPROTO_TCP}},
	     {AT(0, HW_TCP_SRC), AT(16, HW_TCP_DST), AT(104, HW_TCP_FLAGS)}),
	KIND(UDP, udp, IP, UDP, 0, {{HW_IP_PROTOCOL, IPPROTO_UDP}},
	     {AT(0, HW_UDP_SRC), AT(16, HW_UDP_DST)}),
	KIND(ICMP, icmp, IP, LAST, 0, {{HW_IP_VERSION, 4}, {HW_IP_PROTOCOL, IPPROTO_ICMP}},
	     {AT(0, HW_ICMP_TYPE), AT(8, HW_ICMP_CODE), AT(32, HW_ICMP_DATA)}),
	KIND(ICMP6, icmp6, IP, LAST, 0, {{HW_IP_VERSION, 6}, {HW_IP_PROTOCOL, IPPROTO_ICMPV6}},
	     {AT(0, HW_ICMP6_TYPE), AT(8, HW_ICMP6_CODE)}),
	KIND(ESP, esp, IP, LAST, 0, {{HW_IP_PROTOCOL, IPPROTO_ESP}}, {AT(0, HW_ESP_SPI)}),
	KIND(ESP, esp, UDP, LAST, 0, {{HW_UDP_DST, 4500}}, {AT(0, HW_ESP_SPI)}),
	KIND(GRE, gre, IP, IN_GRE, TUNNEL(GRE), {{HW_IP_PROTOCOL, IPPROTO_GRE}},
	     {AT(0, HW_GRE_C), AT(2, HW_GRE_K), AT(3, HW_GRE_S), AT(16, HW_GRE_PROTOCOL)}),
	KIND(GRE_KEY, key, IN_GRE, IN_GRE, 0, {{HW_GRE_K, 1}}, {AT(0, HW_GRE_KEY)}),
	KIND(NVGRE, nvgre, IP, START, TUNNEL(NVGRE),
	     {{HW_IP_PROTOCOL, IPPROTO_GRE}, {HW_GRE_K, 1}, {HW_GRE_PROTOCOL, RTE_ETHER_TYPE_TEB}},
	     {AT(16, HW_GRE_PROTOCOL), AT(32, HW_GRE_KEY)}),
	KIND(VXLAN, vxlan, UDP, START, TUNNEL(VXLAN), {{HW_UDP_DST, 4789}}, {AT(32, HW_VXLAN_VNI)}),
	KIND(VXLAN_GPE, vxlan_gpe, UDP, START, TUNNEL(VXLAN_GPE), {{HW_UDP_DST, 4790}},
	     {AT(0, HW_GPE_FLAGS), AT(24, HW_GPE_PROTOCOL), AT(32, HW_GPE_VNI)}),
	KIND(GENEVE, geneve, UDP, START, TUNNEL(GENEVE), {{HW_UDP_DST, 6081}},
	     {AT(2, HW_GENEVE_OPT_LEN), AT(8, HW_GENEVE_OAM), AT(16, HW_GENEVE_PROTOCOL),
	      AT(32, HW_GENEVE_VNI)}),
	GTP_KIND(GTP),
	GTP_KIND(GTPU),
	KIND(MPLS, mpls, UDP, IP_ONLY, TUNNEL(MPLS_IN_UDP), {{HW_UDP_DST, 6635}},
	     {AT(0, HW_MPLS_IN_UDP)}),
	KIND(MPLS, mpls, IN_GRE, IP_ONLY, TUNNEL(MPLS_IN_GRE),
	     {{HW_GRE_PROTOCOL, RTE_ETHER_TYPE_MPLS}}, {AT(0, HW_MPLS_IN_GRE)}),
	KIND(MPLS, mpls, L2, LAST, 0, {{HW_ETHER_TYPE, RTE_ETHER_TYPE_MPLS}}, {AT(0, HW_MPLS)}),
};
/* clang-format on */

struct parser {
	struct rdmapmd_pattern *pattern;
	struct rdmapmd_match *match;
	enum place place;
	bool inner;
	unsigned int tags; /* that the current Ethernet header must have */
	/* The current item. What stays in its mask cannot be matched. */
	union item spec, last, mask;
	const char *why;
};

#define FIELD(field) HW_INNER(field, parser->inner)
#define MASKED(field) (rdmapmd_bits_get(parser->match->mask, FIELD(field)) != 0)
#define DEMANDS(field, value) rdmapmd_match_demands(parser->match, FIELD(field), value)

/* The steps return 0, or an errno with its reason in parser->why. */
static int
refuse(struct parser *parser, int error, const char *why)
{
	parser->why = why;
	return error;
}

static int
agree(struct parser *parser, bool possible)
{
	return possible ? 0
			: refuse(parser, EINVAL, "the item contradicts itself or those before it");
}

static int
require(struct parser *parser, uint32_t field, rdmapmd_bits_t value)
{
	if (field == HW_IP_VERSION)
		return agree(parser, rdmapmd_match_ip(parser->match, parser->inner, value));
	return agree(parser, rdmapmd_match_field(parser->match, FIELD(field), value));
}

static int
add_range(struct parser *parser, uint32_t field, rdmapmd_bits_t first, rdmapmd_bits_t last)
{
	struct rdmapmd_pattern *pattern = parser->pattern;

	if (pattern->range_count == RDMAPMD_MAX_RANGES)
		return refuse(parser, ENOTSUP, "a pattern can have at most 8 ranges");
	pattern->ranges[pattern->range_count++] =
		(struct rdmapmd_interval){first, last, FIELD(field)};
	return 0;
}

static int
take_field(struct parser *parser, uint32_t from, uint32_t to)
{
	rdmapmd_bits_t mask = rdmapmd_bits_take(&parser->mask, from);
	rdmapmd_bits_t first = rdmapmd_bits_get(&parser->spec, from) & mask;
	rdmapmd_bits_t last = rdmapmd_bits_get(&parser->last, from) & mask;
	rdmapmd_bits_t low = RDMAPMD_ONES(HW_WIDTH(to)) & ~mask;

	if (mask == 0)
		return 0;
	if (parser->inner && FIELD(to) == to && parser->place != IN_GRE)
		return refuse(parser, ENOTSUP, "the NIC cannot match this field inside a tunnel");
	if (parser->place == IP && to != HW_IP_PROTOCOL && DEMANDS(HW_FRAGMENT, 1))
		return refuse(parser, EINVAL, "the NIC does not look into a fragment");
	if (last == 0 || last == first)
		return agree(parser, rdmapmd_match_bits(parser->match, FIELD(to), first, mask));
	if (last < first)
		return refuse(parser, EINVAL, "the range ends before it starts");
	if ((low & (low + 1)) != 0 || to == HW_ETHER_TYPE || to == HW_IP_PROTOCOL)
		return refuse(parser, ENOTSUP,
			      "a range needs a prefix mask, and a field that names no protocol");
	return add_range(parser, to, first, last | low);
}

/* The header must have this many tags. */
static int
require_tags(struct parser *parser, unsigned int count)
{
	parser->tags = RTE_MAX(parser->tags, count);
	if (count > 2)
		return refuse(parser, ENOTSUP, "the NIC sees two VLAN tags at most");
	if (count == 1)
		return agree(parser, !DEMANDS(HW_TAGS, 0));
	return agree(parser, !DEMANDS(HW_CVLAN2, 0) || !DEMANDS(HW_SVLAN2, 0));
}

/* An eth or vlan item says by a flag, or by its type, whether tag number @next follows. */
static int
take_next_tag(struct parser *parser, unsigned int next, bool masked, bool follows)
{
	bool cvlan = DEMANDS(HW_ETHER_TYPE, RTE_ETHER_TYPE_VLAN);
	bool svlan = DEMANDS(HW_ETHER_TYPE, RTE_ETHER_TYPE_QINQ);
	uint32_t fields[] = {next == 1 ? HW_CVLAN : HW_CVLAN2, next == 1 ? HW_SVLAN : HW_SVLAN2};

	if (masked && !follows && next > 2)
		return 0;
	if (masked && !follows)
		return agree(parser, !cvlan && !svlan && require(parser, fields[0], 0) == 0 &&
					     require(parser, fields[1], 0) == 0);
	if (!cvlan && !svlan)
		return masked ? require_tags(parser, next) : 0;
	rdmapmd_match_forget(parser->match, FIELD(HW_ETHER_TYPE));
	return require_tags(parser, next) ?: require(parser, fields[svlan], 1);
}

/* A tag of no stated kind is 802.1Q, but the first of two may be 802.1ad. */
static int
finish_tags(struct parser *parser)
{
	const struct rdmapmd_pattern *pattern = parser->pattern;
	unsigned int tags = parser->tags;
	bool by_tci = MASKED(HW_TCI);

	parser->tags = 0;
	if (tags == 2 && !MASKED(HW_SVLAN2))
		require(parser, HW_CVLAN2, 1);
	if (tags == 2 && !MASKED(HW_TAGS))
		return add_range(parser, HW_TAGS, 1, 2);
	if (tags != 1 || MASKED(HW_SVLAN))
		return 0;
	require(parser, HW_CVLAN, 1);
	for (unsigned int i = 0; i < pattern->range_count; i++)
		by_tci |= pattern->ranges[i].field == FIELD(HW_VID) ||
			  pattern->ranges[i].field == FIELD(HW_PCP_DEI);
	/* Verbs can ask for a tag only through a bit of it, so take both values of one. */
	return by_tci ? 0 : add_range(parser, HW_DEI, 0, 1);
}

/* The NIC has one bit: a fragment, or not. @from holds the offset and the more-fragments flag. */
static int
take_fragment(struct parser *parser, uint32_t from, rdmapmd_bits_t all)
{
	rdmapmd_bits_t mask = rdmapmd_bits_take(&parser->mask, from);
	rdmapmd_bits_t first = rdmapmd_bits_get(&parser->spec, from) & mask;
	rdmapmd_bits_t last = rdmapmd_bits_get(&parser->last, from) & mask;

	if (mask == 0)
		return 0;
	if (mask == all && (first == 0 ? last == 0 : first == 1 && last == all))
		return require(parser, HW_FRAGMENT, first);
	return refuse(parser, ENOTSUP,
		      "the NIC tells only whether a packet is a fragment: mask the offset and the "
		      "more-fragments flag, and give 0, or the range from 1 to that mask");
}

/* The NIC skips IPv6's extension headers, and reports the protocol behind them. */
static int
take_extensions(struct parser *parser)
{
	bool fragment = DEMANDS(HW_IP_PROTOCOL, IPPROTO_FRAGMENT);
	bool masked = parser->mask.ipv6.has_frag_ext;

	parser->mask.ipv6.has_frag_ext = 0;
	rdmapmd_bits_take(&parser->mask, HW_FIELD(0, 4, 0)); /* the version is implied */
	if (DEMANDS(HW_IP_PROTOCOL, IPPROTO_HOPOPTS) || DEMANDS(HW_IP_PROTOCOL, IPPROTO_ROUTING) ||
	    DEMANDS(HW_IP_PROTOCOL, IPPROTO_DSTOPTS))
		return refuse(parser, ENOTSUP,
			      "the NIC skips extension headers: name the protocol behind them");
	if (fragment) {
		rdmapmd_match_forget(parser->match, FIELD(HW_IP_PROTOCOL));
		require(parser, HW_FRAGMENT, 1);
	}
	return masked ? require(parser, HW_FRAGMENT, parser->spec.ipv6.has_frag_ext) : 0;
}

/* What an item says besides its plain fields. */
static int
take_flags(struct parser *parser, const struct kind *kind)
{
	bool masked;

	switch (kind->type) {
	case TYPE(ETH):
		masked = parser->mask.eth.has_vlan;
		parser->mask.eth.has_vlan = 0;
		return take_next_tag(parser, 1, masked, parser->spec.eth.has_vlan);
	case TYPE(VLAN):
		masked = parser->mask.vlan.has_more_vlan;
		parser->mask.vlan.has_more_vlan = 0;
		return take_next_tag(parser, kind->place == VLAN ? 2 : 3, masked,
				     parser->spec.vlan.has_more_vlan);
	case TYPE(IPV4):
		return take_fragment(parser, HW_FIELD(48, 16, 0), IPV4_FRAGMENT_BITS);
	case TYPE(IPV6):
		return take_extensions(parser);
	case TYPE(IPV6_FRAG_EXT):
		return take_fragment(parser, HW_FIELD(16, 16, 0), IPV6_FRAGMENT_BITS);
	default:
		return 0;
	}
}

/* GRE and Geneve name what they carry. Ethernet may be left out of a pattern before IP. */
static int
require_payload(struct parser *parser, const struct kind *kind)
{
	uint32_t field = parser->place == IN_GRE ? HW_GRE_PROTOCOL : HW_GENEVE_PROTOCOL;
	uint16_t type = kind->type == TYPE(IPV4)   ? RTE_ETHER_TYPE_IPV4
			: kind->type == TYPE(IPV6) ? RTE_ETHER_TYPE_IPV6
						   : RTE_ETHER_TYPE_TEB;

	if (parser->place == IN_GRE && !MASKED(field))
		return require(parser, field, type);
	return agree(parser,
		     rdmapmd_match_allows(parser->match, field, type) ||
			     rdmapmd_match_allows(parser->match, field, RTE_ETHER_TYPE_TEB));
}

/* Narrow the match to frames that have the item's header. */
static int
require_header(struct parser *parser, const struct kind *kind)
{
	int ret = 0;

	if (parser->inner && (parser->place & L2_START) && (kind->place & (ETH | VLAN | IP)))
		ret = require_payload(parser, kind);
	if (kind->type == TYPE(VLAN)) {
		ret = ret
			      ?: agree(parser,
				       rdmapmd_match_allows(parser->match, FIELD(HW_ETHER_TYPE),
							    RTE_ETHER_TYPE_VLAN));
		rdmapmd_match_forget(parser->match, FIELD(HW_ETHER_TYPE));
		return ret ?: require_tags(parser, kind->place == VLAN ? 1 : 2);
	}
	if (kind->tunnel != 0 && DEMANDS(HW_FRAGMENT, 1))
		return refuse(parser, EINVAL, "the NIC does not look into a fragment");
	/* The kernel can tell the NIC of more VXLAN ports. */
	if (kind->type == TYPE(VXLAN) && MASKED(HW_UDP_DST))
		return 0;
	for (size_t i = 0; i < RTE_DIM(kind->implies) && kind->implies[i].field != 0; i++)
		ret = ret ?: require(parser, kind->implies[i].field, kind->implies[i].value);
	return ret;
}

static int
find_kind(struct parser *parser, enum rte_flow_item_type type, const struct kind **found)
{
	int ret = refuse(parser, ENOTSUP, "the NIC cannot match this kind of item");

	for (const struct kind *kind = kinds; kind < kinds + RTE_DIM(kinds); kind++) {
		if (kind->type != type)
			continue;
		*found = kind;
		if ((kind->follows & parser->place) &&
		    !(kind->tunnel != 0 && parser->inner && parser->place != IN_GRE))
			return 0;
		ret = refuse(parser, EINVAL,
			     "the item cannot follow the one before it: there can be two VLAN tags "
			     "and one tunnel, and only IP carries TCP, UDP or GRE");
	}
	return ret;
}

static int
enter_tunnel(struct parser *parser, uint8_t tunnel)
{
	int ret = finish_tags(parser);

	parser->pattern->tunnel = tunnel;
	parser->pattern->depth = RDMAPMD_DEPTH_L4;
	parser->inner = true;
	return ret;
}

/* IP in IP is a tunnel without a header of its own. */
static int
enter_ip_tunnel(struct parser *parser, enum rte_flow_item_type type)
{
	if (parser->place != IP || parser->inner || (type != TYPE(IPV4) && type != TYPE(IPV6)))
		return 0;
	if (DEMANDS(HW_FRAGMENT, 1))
		return refuse(parser, EINVAL, "the NIC does not look into a fragment");
	parser->place = IP_ONLY;
	return require(parser, HW_IP_PROTOCOL, type == TYPE(IPV4) ? IPPROTO_IPIP : IPPROTO_IPV6)
		       ?: enter_tunnel(parser, TUNNEL(IP));
}

static int
parse_item(struct parser *parser, const struct rte_flow_item *item)
{
	static const union item nothing = {.bytes = {0}};
	struct rdmapmd_pattern *pattern = parser->pattern;
	const struct kind *kind = NULL;
	int ret = enter_ip_tunnel(parser, item->type) ?: find_kind(parser, item->type, &kind);
	uint8_t depth;

	if (ret != 0)
		return ret;
	parser->spec = parser->last = parser->mask = nothing;
	if (item->spec == NULL && item->last != NULL)
		return refuse(parser, EINVAL, "a range needs a spec to start from");
	if (item->spec != NULL) {
		memcpy(&parser->spec, item->spec, kind->size);
		memcpy(&parser->last, item->last ?: item->spec, kind->size);
		memcpy(&parser->mask, item->mask ?: kind->default_mask, kind->size);
	}
	ret = require_header(parser, kind);
	for (size_t i = 0;
	     item->spec != NULL && i < RTE_DIM(kind->fields) && kind->fields[i].to != 0; i++)
		ret = ret ?: take_field(parser, kind->fields[i].from, kind->fields[i].to);
	ret = ret ?: take_flags(parser, kind);
	if (ret == 0 && memcmp(parser->mask.bytes, nothing.bytes, sizeof(nothing.bytes)) != 0)
		return refuse(parser, ENOTSUP, "the mask covers a field that the NIC cannot match");
	depth = kind->place == IP  ? RDMAPMD_DEPTH_L3
		: kind->place > IP ? RDMAPMD_DEPTH_L4
				   : RDMAPMD_DEPTH_L2;
	*(parser->inner ? &pattern->inner_depth : &pattern->depth) = depth;
	parser->place = kind->place;
	pattern->looks_inside = parser->inner && kind->tunnel == 0;
	pattern->esp = kind->type == TYPE(ESP) && !parser->inner;
	return ret != 0 || kind->tunnel == 0 ? ret : enter_tunnel(parser, kind->tunnel);
}

int
rdmapmd_flow_parse_pattern(const struct rte_flow_item *item, struct rdmapmd_pattern *parsed,
			   struct rte_flow_error *error)
{
	struct parser parser = {.pattern = parsed, .match = &parsed->match, .place = START};

	*parsed = (struct rdmapmd_pattern){.depth = RDMAPMD_DEPTH_L2,
					   .inner_depth = RDMAPMD_DEPTH_L2};
	if (item == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_NUM, NULL,
					  "the pattern is missing");
	for (;; item++) {
		int ret = item->type == TYPE(END)    ? finish_tags(&parser)
			  : item->type != TYPE(VOID) ? parse_item(&parser, item)
						     : 0;

		if (ret != 0)
			return rte_flow_error_set(error, ret, RTE_FLOW_ERROR_TYPE_ITEM, item,
						  parser.why);
		if (item->type == TYPE(END))
			return 0;
	}
}
