/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The actions that change a frame. The NIC takes a tunnel off, rewrites fields and puts a tunnel
 * on, in that order, and mends the lengths and checksums.
 */
#include <netinet/in.h>

#include <rte_gre.h>
#include <rte_ip.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "parse.h"

#define TYPE(name) RTE_FLOW_ACTION_TYPE_##name
#define ID(name) RTE_FLOW_FIELD_##name

/* As in net_mlx5, raw headers of up to this size are an Ethernet header, and longer ones a tunnel.
 */
#define MAX_RAW_L2 (sizeof(struct rte_ether_hdr) + sizeof(struct rte_ipv4_hdr))

/* The steps return 0, or an errno with its reason in *@why. */
static int
refuse(const char **why, int error, const char *reason)
{
	*why = reason;
	return error;
}

static const struct field {
	enum rte_flow_field_id id;
	enum rte_flow_action_type action;
	enum hw_rewrite_field first; /* of those that the NIC has for it, one for each 32 bits */
	uint8_t bits;
	uint8_t version; /* what the frame must be, or 0 */
	uint8_t protocol;
} fields[] = {
	{ID(MAC_SRC), TYPE(SET_MAC_SRC), HW_SET_SRC_MAC, 48, 0, 0},
	{ID(MAC_DST), TYPE(SET_MAC_DST), HW_SET_DST_MAC, 48, 0, 0},
	{ID(IPV4_SRC), TYPE(SET_IPV4_SRC), HW_SET_IPV4_SRC, 32, 4, 0},
	{ID(IPV4_DST), TYPE(SET_IPV4_DST), HW_SET_IPV4_DST, 32, 4, 0},
	{ID(IPV4_DSCP), TYPE(SET_IPV4_DSCP), HW_SET_DSCP, 6, 4, 0},
	{ID(IPV4_TTL), TYPE(SET_TTL), HW_SET_TTL, 8, 4, 0},
	{ID(IPV6_SRC), TYPE(SET_IPV6_SRC), HW_SET_IPV6_SRC, 128, 6, 0},
	{ID(IPV6_DST), TYPE(SET_IPV6_DST), HW_SET_IPV6_DST, 128, 6, 0},
	{ID(IPV6_DSCP), TYPE(SET_IPV6_DSCP), HW_SET_DSCP, 6, 6, 0},
	{ID(IPV6_HOPLIMIT), TYPE(SET_TTL), HW_SET_HOP_LIMIT, 8, 6, 0},
	{ID(TCP_PORT_SRC), TYPE(SET_TP_SRC), HW_SET_TCP_SRC, 16, 0, IPPROTO_TCP},
	{ID(TCP_PORT_DST), TYPE(SET_TP_DST), HW_SET_TCP_DST, 16, 0, IPPROTO_TCP},
	{ID(UDP_PORT_SRC), TYPE(SET_TP_SRC), HW_SET_UDP_SRC, 16, 0, IPPROTO_UDP},
	{ID(UDP_PORT_DST), TYPE(SET_TP_DST), HW_SET_UDP_DST, 16, 0, IPPROTO_UDP},
};

/* Some bits of a field, counted from the first on the wire. */
struct slice {
	const struct field *field;
	uint32_t offset;
};

/* Find a field by its SET action, or else by its id, among those that the rule's frames have. */
static int
find_field(const struct rdmapmd_parsed *parsed, enum rte_flow_action_type action,
	   enum rte_flow_field_id id, const struct field **found, const char **why)
{
	const struct rdmapmd_match *match = &parsed->rule.pattern.match;
	bool inner = parsed->reformat.kind != RDMAPMD_EDIT_NONE;
	uint32_t protocol = HW_INNER(HW_IP_PROTOCOL, inner);
	int ret = refuse(why, ENOTSUP,
			 "the NIC can change only addresses, ports, the time to live and the DSCP");

	if (parsed->reformat.kind >= RDMAPMD_ENCAP_L2)
		return refuse(why, ENOTSUP, "the NIC changes fields before it encapsulates");
	for (const struct field *field = fields; field < fields + RTE_DIM(fields); field++) {
		if (action == TYPE(MODIFY_FIELD) ? field->id != id : field->action != action)
			continue;
		*found = field;
		if (field->bits == 128 && rdmapmd_match_demands(match, protocol, IPPROTO_ICMPV6))
			return refuse(why, ENOTSUP, "the NIC does not mend ICMPv6's checksum");
		if (field->protocol != 0
			    ? rdmapmd_match_demands(match, protocol, field->protocol)
			    : field->version == 0 ||
				      field->version == rdmapmd_match_version(match, inner))
			return 0;
		ret = refuse(why, EINVAL,
			     "the pattern must name the header that the action changes");
	}
	return ret;
}

/* The NIC's field that holds the slice's first bit, and how many bits it has from there on. */
static struct rdmapmd_rewrite_bits
locate(struct slice slice)
{
	unsigned int word = slice.offset / 32;

	return (struct rdmapmd_rewrite_bits){slice.field->first + word,
					     RTE_MIN(slice.field->bits, 32 * word + 32) -
						     slice.offset};
}

/* Take @width bits from another field, or else from the same place of a whole field's @value. */
static int
rewrite(struct rdmapmd_parsed *parsed, enum rdmapmd_rewrite_op op, struct slice to,
	struct slice from, const void *value, uint32_t width, const char **why)
{
	while (width != 0) {
		struct rdmapmd_rewrite command = {op, locate(to), locate(from), 0, 0};

		command.width = RTE_MIN(width, RTE_MIN(command.to.end, command.from.end));
		if (op != RDMAPMD_COPY_FIELD)
			command.value =
				rdmapmd_bits_get(value, HW_FIELD(to.offset + -to.field->bits % 8u,
								 command.width, 0));
		if (!rdmapmd_rewrite_append(&parsed->rewrite, &command))
			return refuse(
				why, ENOTSUP,
				"a rule can change 16 words at most: a MAC address takes two, "
				"and an IPv6 address four");
		to.offset += command.width;
		from.offset += command.width;
		width -= command.width;
	}
	return 0;
}

/* Each SET action's configuration is just the value, as it is on the wire. */
static int
parse_set(struct rdmapmd_parsed *parsed, enum rte_flow_action_type type, enum rdmapmd_rewrite_op op,
	  const void *value, const char **why)
{
	struct slice to = {0};

	return find_field(parsed, type, 0, &to.field, why)
		       ?: rewrite(parsed, op, to, to, value, to.field->bits, why);
}

static int
parse_modify(struct rdmapmd_parsed *parsed, const struct rte_flow_action_modify_field *conf,
	     const char **why)
{
	bool copies = conf->src.field != ID(VALUE) && conf->src.field != ID(POINTER);
	const uint8_t *value = conf->src.field == ID(POINTER) ? conf->src.pvalue : conf->src.value;
	struct slice to = {NULL, conf->dst.offset};
	struct slice from = {NULL, copies ? conf->src.offset : conf->dst.offset};
	uint8_t addend;
	int ret = find_field(parsed, TYPE(MODIFY_FIELD), conf->dst.field, &to.field, why);

	ret = ret
		      ?: find_field(parsed, TYPE(MODIFY_FIELD),
				    copies ? conf->src.field : conf->dst.field, &from.field, why);
	if (ret != 0)
		return ret;
	if (conf->dst.level > 1 || (copies && conf->src.level > 1))
		return refuse(why, ENOTSUP, "the NIC changes only the outermost headers");
	if (value == NULL || conf->width == 0 ||
	    (uint64_t)to.offset + conf->width > to.field->bits ||
	    (uint64_t)from.offset + conf->width > from.field->bits)
		return refuse(why, EINVAL,
			      "the bits need a value, and must lie within their field");
	if (conf->operation == RTE_FLOW_MODIFY_SET)
		return rewrite(parsed, copies ? RDMAPMD_COPY_FIELD : RDMAPMD_SET_FIELD, to, from,
			       value, conf->width, why);
	if (copies || to.field->action != TYPE(SET_TTL) || conf->width != to.field->bits)
		return refuse(why, ENOTSUP,
			      "the NIC can add only a number, to the whole time to live");
	addend = conf->operation == RTE_FLOW_MODIFY_ADD ? *value : -*value;
	return rewrite(parsed, RDMAPMD_ADD_TO_FIELD, to, to, &addend, conf->width, why);
}

/* The NIC does not work out the outer UDP checksum, and 0 says that there is none. */
static void
clear_udp_checksum(uint8_t *bytes, size_t size)
{
	size_t at = offsetof(struct rte_ether_hdr, ether_type);
	unsigned int type;
	bool udp;

	while ((type = rdmapmd_bits_get(&bytes[at], HW_FIELD(0, 16, 0))) == RTE_ETHER_TYPE_VLAN ||
	       type == RTE_ETHER_TYPE_QINQ) {
		at += RTE_VLAN_HLEN;
		if (at + RTE_ETHER_TYPE_LEN + sizeof(struct rte_ipv4_hdr) > size)
			return;
	}
	at += RTE_ETHER_TYPE_LEN;
	if (type == RTE_ETHER_TYPE_IPV4) {
		udp = bytes[at + offsetof(struct rte_ipv4_hdr, next_proto_id)] == IPPROTO_UDP;
		at += (size_t)(bytes[at] & RTE_IPV4_HDR_IHL_MASK) * RTE_IPV4_IHL_MULTIPLIER;
	} else {
		udp = type == RTE_ETHER_TYPE_IPV6 &&
		      bytes[at + offsetof(struct rte_ipv6_hdr, proto)] == IPPROTO_UDP;
		at += sizeof(struct rte_ipv6_hdr);
	}
	if (udp && at + sizeof(struct rte_udp_hdr) <= size)
		memset(&bytes[at + offsetof(struct rte_udp_hdr, dgram_cksum)], 0, sizeof(uint16_t));
}

static int
set_reformat(struct rdmapmd_parsed *parsed, enum rdmapmd_edit_kind kind, const void *bytes,
	     size_t size, const char **why)
{
	struct rdmapmd_edit_attr *reformat = &parsed->reformat;
	bool encap = kind >= RDMAPMD_ENCAP_L2;

	if (encap != parsed->rule.egress)
		return refuse(
			why, ENOTSUP,
			"the NIC decapsulates only on the way in, and encapsulates only on the "
			"way out");
	if (reformat->kind != RDMAPMD_EDIT_NONE)
		return refuse(why, ENOTSUP, "a rule can take off or put on only one tunnel");
	if (!encap && parsed->rewrite.kind != RDMAPMD_EDIT_NONE)
		return refuse(why, ENOTSUP, "the NIC decapsulates before it changes fields");
	if (kind != RDMAPMD_DECAP_L2 && (bytes == NULL || size == 0))
		return refuse(why, EINVAL, "the action has no headers");
	if (encap && (size <= MAX_RAW_L2 || size > RDMAPMD_MAX_ENCAP))
		return refuse(why, ENOTSUP, "a tunnel's headers must have 35 to 132 bytes");
	if (kind == RDMAPMD_DECAP_L3 && size != RTE_ETHER_HDR_LEN &&
	    size != RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
		return refuse(why, ENOTSUP, "the new Ethernet header must have 14 or 18 bytes");
	reformat->kind = kind;
	reformat->size = size;
	if (size != 0)
		memcpy(reformat->bytes, bytes, size);
	if (encap)
		clear_udp_checksum(reformat->bytes, size);
	return 0;
}

/* With a raw_encap behind it, a raw_decap trades a tunnel for an Ethernet header, or the reverse.
 */
static int
parse_raw_decap(struct rdmapmd_parsed *parsed, const struct rte_flow_action **at, const char **why)
{
	const struct rte_flow_action_raw_decap *decap = (*at)->conf;
	bool tunnel = decap == NULL || decap->size == 0 || decap->size > MAX_RAW_L2;
	const struct rte_flow_action_raw_encap *encap;
	const struct rte_flow_action *next = *at + 1;

	while (next->type == TYPE(VOID))
		next++;
	if (next->type != TYPE(RAW_ENCAP))
		return tunnel ? set_reformat(parsed, RDMAPMD_DECAP_L2, NULL, 0, why)
			      : refuse(why, ENOTSUP, "the NIC takes off only a whole tunnel");
	*at = next;
	encap = next->conf;
	if (encap == NULL)
		return refuse(why, EINVAL, "the action has no configuration");
	if (tunnel && decap != NULL && decap->size == 0)
		tunnel = encap->size <= MAX_RAW_L2;
	return set_reformat(parsed, tunnel ? RDMAPMD_DECAP_L3 : RDMAPMD_ENCAP_L3, encap->data,
			    encap->size, why);
}

/* clang-format off */
#define ITEM(name) RTE_FLOW_ITEM_TYPE_##name
#define AT(byte, bits) HW_FIELD((byte) * 8, bits, 0)

/* A tunnel's headers in their order. Where the application leaves 0, the usual value goes. */
static const struct header {
	enum rte_flow_item_type type;
	uint8_t layer;
	uint8_t size;
	uint16_t number; /* by which the header before names it */
	uint32_t next;	 /* the field by which it names the next */
	struct { uint32_t field, value; } usual[2];
} headers[] = {
	{ITEM(ETH), 0, 14, 0, AT(12, 16), {{0}}},
	{ITEM(VLAN), 1, 4, RTE_ETHER_TYPE_VLAN, AT(2, 16), {{0}}},
	{ITEM(IPV4), 2, 20, RTE_ETHER_TYPE_IPV4, AT(9, 8), {{AT(0, 8), 0x45}, {AT(8, 8), 64}}},
	{ITEM(IPV6), 2, 40, RTE_ETHER_TYPE_IPV6, AT(6, 8), {{AT(0, 4), 6}, {AT(7, 8), 255}}},
	{ITEM(UDP), 3, 8, IPPROTO_UDP, AT(2, 16), {{0}}},
	{ITEM(NVGRE), 3, 8, IPPROTO_GRE, 0, {{AT(0, 16), 0x2000}, {AT(2, 16), RTE_ETHER_TYPE_TEB}}},
	{ITEM(VXLAN), 4, 8, RTE_VXLAN_DEFAULT_PORT, 0, {{AT(0, 8), 0x08}}},
};
/* clang-format on */

static void
fill_if_zero(uint8_t *bytes, uint32_t field, uint32_t value)
{
	if (field != 0 && rdmapmd_bits_get(bytes, field) == 0)
		rdmapmd_bits_flip(bytes, field, value);
}

static bool
can_follow(const struct header *last, const struct header *next)
{
	if (last == NULL || next->layer == 0)
		return last == NULL && next->layer == 0;
	return last->next != 0 &&
	       (next->layer == last->layer + 1 || (last->layer < 2 && next->layer <= 2));
}

static int
parse_definition(struct rdmapmd_parsed *parsed, const struct rte_flow_item *item, const char **why)
{
	uint8_t bytes[RDMAPMD_MAX_ENCAP] = {0};
	const struct header *last = NULL;
	size_t size = 0;

	for (; item != NULL && item->type != ITEM(END); item++) {
		const struct header *header = headers;

		while (header < headers + RTE_DIM(headers) && header->type != item->type)
			header++;
		if (item->type == ITEM(VOID))
			continue;
		if (header == headers + RTE_DIM(headers) || !can_follow(last, header) ||
		    size + header->size > sizeof(bytes))
			break;
		if (item->spec != NULL)
			memcpy(&bytes[size], item->spec, header->size);
		for (size_t i = 0; i < RTE_DIM(header->usual); i++)
			fill_if_zero(&bytes[size], header->usual[i].field, header->usual[i].value);
		if (last != NULL)
			fill_if_zero(&bytes[size - last->size], last->next, header->number);
		size += header->size;
		last = header;
	}
	if (last == NULL || last->next != 0 || item->type != ITEM(END))
		return refuse(
			why, EINVAL,
			"the tunnel must be eth, any vlan, ipv4 or ipv6, and then udp and vxlan, "
			"or nvgre");
	return set_reformat(parsed, RDMAPMD_ENCAP_L2, bytes, size, why);
}

static bool
is_set(enum rte_flow_action_type type)
{
	for (size_t i = 0; i < RTE_DIM(fields); i++)
		if (fields[i].action == type)
			return true;
	return false;
}

int
rdmapmd_flow_parse_edit(const struct rte_flow_action **at, struct rdmapmd_parsed *parsed,
			const char **why)
{
	static const uint8_t minus_one = UINT8_MAX;
	enum rte_flow_action_type type = (*at)->type;
	const void *conf = (*at)->conf;
	const struct rte_flow_action_vxlan_encap *tunnel = conf;
	const struct rte_flow_action_raw_encap *raw = conf;
	uint8_t named = parsed->rule.pattern.tunnel;

	if (type == TYPE(DEC_TTL))
		return parse_set(parsed, TYPE(SET_TTL), RDMAPMD_ADD_TO_FIELD, &minus_one, why);
	if (type == TYPE(RAW_DECAP))
		return parse_raw_decap(parsed, at, why);
	if (type == TYPE(VXLAN_DECAP) || type == TYPE(NVGRE_DECAP)) {
		if (type == TYPE(VXLAN_DECAP)
			    ? named != RDMAPMD_TUNNEL(VXLAN)
			    : named != RDMAPMD_TUNNEL(NVGRE) && named != RDMAPMD_TUNNEL(GRE))
			return refuse(why, ENOTSUP, "the pattern must name the tunnel");
		return set_reformat(parsed, RDMAPMD_DECAP_L2, NULL, 0, why);
	}
	if (!is_set(type) && type != TYPE(MODIFY_FIELD) && type != TYPE(RAW_ENCAP) &&
	    type != TYPE(VXLAN_ENCAP) && type != TYPE(NVGRE_ENCAP))
		return refuse(why, ENOTSUP, "the driver has no such action");
	if (conf == NULL)
		return refuse(why, EINVAL, "the action has no configuration");
	if (is_set(type))
		return parse_set(parsed, type, RDMAPMD_SET_FIELD, conf, why);
	if (type == TYPE(MODIFY_FIELD))
		return parse_modify(parsed, conf, why);
	if (type == TYPE(RAW_ENCAP))
		return set_reformat(parsed, RDMAPMD_ENCAP_L2, raw->data, raw->size, why);
	return parse_definition(parsed, tunnel->definition, why);
}
