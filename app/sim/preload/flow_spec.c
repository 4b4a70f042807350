/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow_spec.h"

#include <netinet/in.h>

#include "command.h"

#define IP_VERSION_MASK 0xf
#define VNI_MASK 0xffffff
#define FLOW_LABEL_MASK 0xfffff

union spec {
	struct {
		uint32_t type;
		uint16_t size;
	};
	struct ib_uverbs_flow_spec_eth eth;
	struct ib_uverbs_flow_spec_ipv4 ipv4;
	struct ib_uverbs_flow_spec_ipv6 ipv6;
	struct ib_uverbs_flow_spec_tcp_udp ports;
	struct ib_uverbs_flow_spec_tunnel vxlan;
	struct ib_uverbs_flow_spec_gre gre;
	struct ib_uverbs_flow_spec_action_tag tag;
	struct ib_uverbs_flow_spec_action_count count;
	struct ib_uverbs_flow_spec_action_handle action;
};

/* One layer's part of a description. */
struct layer_match {
	struct layer_fields *value;
	struct layer_fields *mask;
	bool inner;
};

#define MATCH(match, field, spec, from)                                            \
	(memcpy(&(match).value->field, &(spec).val.from, sizeof((spec).val.from)), \
	 memcpy(&(match).mask->field, &(spec).mask.from, sizeof((spec).mask.from)))

static int
match_protocol(struct layer_match match, uint8_t value, uint8_t mask)
{
	if (mask == 0)
		return 0;
	if (match.mask->protocol != 0 &&
	    (match.mask->protocol != mask || match.value->protocol != value))
		return -EINVAL;
	match.value->protocol = value;
	match.mask->protocol = mask;
	return 0;
}

static int
match_ethernet(struct layer_match match, const union spec *spec)
{
	MATCH(match, destination_mac, spec->eth, dst_mac);
	MATCH(match, source_mac, spec->eth, src_mac);
	MATCH(match, ether_type, spec->eth, ether_type);
	MATCH(match, vlan, spec->eth, vlan_tag);
	/* With no VLAN mask a rule takes tagged and untagged frames alike. */
	match.value->has_vlan = match.mask->has_vlan = spec->eth.mask.vlan_tag != 0;
	WITNESS("flow.eth");
	WITNESS_IF(match.mask->has_vlan, "flow.vlan");
	return 0;
}

static int
match_ipv4(struct layer_match match, const union spec *spec)
{
	match.value->ip_version = 4;
	match.mask->ip_version = IP_VERSION_MASK;
	if (spec->ipv4.mask.ttl != 0 || spec->ipv4.mask.flags != 0)
		return -EOPNOTSUPP;
	MATCH(match, source_ip[IPV4_IN_FIELD], spec->ipv4, src_ip);
	MATCH(match, destination_ip[IPV4_IN_FIELD], spec->ipv4, dst_ip);
	MATCH(match, traffic_class, spec->ipv4, tos);
	WITNESS("flow.ipv4");
	return match_protocol(match, spec->ipv4.val.proto, spec->ipv4.mask.proto);
}

static int
match_ipv6(struct flow_description *description, struct layer_match match, const union spec *spec)
{
	match.value->ip_version = 6;
	match.mask->ip_version = IP_VERSION_MASK;
	if (be32toh(spec->ipv6.mask.flow_label | spec->ipv6.val.flow_label) > FLOW_LABEL_MASK)
		return -EINVAL;
	if (spec->ipv6.mask.hop_limit != 0)
		return -EOPNOTSUPP;
	MATCH(match, source_ip, spec->ipv6, src_ip);
	MATCH(match, destination_ip, spec->ipv6, dst_ip);
	MATCH(match, traffic_class, spec->ipv6, traffic_class);
	description->value.misc.flow_label[match.inner] = spec->ipv6.val.flow_label;
	description->mask.misc.flow_label[match.inner] = spec->ipv6.mask.flow_label;
	WITNESS("flow.ipv6");
	return match_protocol(match, spec->ipv6.val.next_hdr, spec->ipv6.mask.next_hdr);
}

static int
match_ports(struct layer_match match, const union spec *spec, uint8_t protocol)
{
	if (protocol == IPPROTO_TCP) {
		MATCH(match, tcp_ports[0], spec->ports, src_port);
		MATCH(match, tcp_ports[1], spec->ports, dst_port);
	} else {
		MATCH(match, udp_ports[0], spec->ports, src_port);
		MATCH(match, udp_ports[1], spec->ports, dst_port);
	}
	WITNESS_IF(protocol == IPPROTO_TCP, "flow.tcp");
	WITNESS_IF(protocol == IPPROTO_UDP, "flow.udp");
	return match_protocol(match, protocol, UINT8_MAX);
}

/* It matches the VNI alone: with an empty mask it matches every frame. */
static int
match_vxlan(struct flow_description *description, const union spec *spec)
{
	if (be32toh(spec->vxlan.mask.tunnel_id | spec->vxlan.val.tunnel_id) > VNI_MASK)
		return -EINVAL;
	description->value.misc.vxlan_vni = htobe32(be32toh(spec->vxlan.val.tunnel_id) << 8);
	description->mask.misc.vxlan_vni = htobe32(be32toh(spec->vxlan.mask.tunnel_id) << 8);
	WITNESS("flow.vxlan");
	return 0;
}

static int
match_gre(struct flow_description *description, struct layer_match match, const union spec *spec)
{
	if (spec->gre.mask.c_ks_res0_ver != 0)
		return -EOPNOTSUPP;
	description->value.misc.gre_protocol = spec->gre.val.protocol;
	description->mask.misc.gre_protocol = spec->gre.mask.protocol;
	description->value.misc.gre_key = spec->gre.val.key;
	description->mask.misc.gre_key = spec->gre.mask.key;
	WITNESS("flow.gre");
	return match_protocol(match, IPPROTO_GRE, UINT8_MAX);
}

static int
add_action(struct flow_description *description, const union spec *spec)
{
	if (spec->type == IBV_FLOW_SPEC_ACTION_TAG && spec->tag.tag_id < TAG_LIMIT) {
		description->has_tag = true;
		description->tag = spec->tag.tag_id;
		WITNESS("flow.tag");
	} else if (spec->type == IBV_FLOW_SPEC_ACTION_DROP) {
		description->drop = true;
		WITNESS("flow.drop");
	} else if (spec->type == IBV_FLOW_SPEC_ACTION_COUNT && !description->has_counters) {
		description->has_counters = true;
		description->counters_handle = spec->count.handle;
		WITNESS("flow.count");
	} else if (spec->type == IBV_FLOW_SPEC_ACTION_HANDLE &&
		   description->action_count < MAX_RULE_ACTIONS) {
		description->actions[description->action_count++] = spec->action.handle;
		WITNESS("flow.action");
	} else {
		return -EINVAL;
	}
	return 0;
}

static int
add_spec(struct flow_description *description, const union spec *spec)
{
	struct layer_match match = {&description->value.outer, &description->mask.outer, false};

	if (spec->type & IBV_FLOW_SPEC_INNER) {
		match = (struct layer_match){&description->value.inner, &description->mask.inner,
					     true};
		WITNESS("flow.inner");
	}
	switch (spec->type & ~IBV_FLOW_SPEC_INNER) {
	case IBV_FLOW_SPEC_ETH:
		return match_ethernet(match, spec);
	case IBV_FLOW_SPEC_IPV4:
		return match_ipv4(match, spec);
	case IBV_FLOW_SPEC_IPV6:
		return match_ipv6(description, match, spec);
	case IBV_FLOW_SPEC_TCP:
		return match_ports(match, spec, IPPROTO_TCP);
	case IBV_FLOW_SPEC_UDP:
		return match_ports(match, spec, IPPROTO_UDP);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		return match_vxlan(description, spec);
	case IBV_FLOW_SPEC_GRE:
		return match_gre(description, match, spec);
	default:
		return add_action(description, spec);
	}
}

/* Linux judges by the first specification alone. */
static bool
is_multicast_only(const union spec *first)
{
	if (first->type == IBV_FLOW_SPEC_IPV4)
		return IN_MULTICAST(be32toh(first->ipv4.val.dst_ip));
	return first->type == IBV_FLOW_SPEC_ETH && is_multicast(first->eth.mask.dst_mac) &&
	       is_multicast(first->eth.val.dst_mac);
}

static bool
ether_type_agrees(const struct layer_fields *value, const struct layer_fields *mask)
{
	uint16_t type = be16toh(value->ether_type);

	if (mask->ether_type == 0 || value->ip_version == 0)
		return true;
	return mask->ether_type == UINT16_MAX &&
	       (type == (value->ip_version == 4 ? ETH_P_IP : ETH_P_IPV6) || type == ETH_P_MPLS_UC ||
		type == ETH_P_MPLS_MC);
}

/* The short IPv4 specification has only the addresses, so its mask starts earlier. */
static void
widen_ipv4(union spec *spec)
{
	struct ibv_flow_spec_ipv4 brief;

	if ((spec->type & ~IBV_FLOW_SPEC_INNER) != IBV_FLOW_SPEC_IPV4 ||
	    spec->size != sizeof(brief))
		return;
	memcpy(&brief, spec, sizeof(brief));
	spec->ipv4.val = (struct ib_uverbs_flow_ipv4_filter){brief.val.src_ip, brief.val.dst_ip};
	spec->ipv4.mask = (struct ib_uverbs_flow_ipv4_filter){brief.mask.src_ip, brief.mask.dst_ip};
}

int
flow_describe(struct flow_description *description, const uint8_t *specs, size_t size,
	      unsigned int count)
{
	int error = 0;

	*description = (struct flow_description){.value.words = {0}, .mask.words = {0}};
	for (unsigned int i = 0; i < count; i++) {
		union spec spec;

		copy_extending(&spec, sizeof(spec), specs, size);
		if (spec.size < sizeof(struct ib_uverbs_flow_spec_hdr) || spec.size > size)
			return -EINVAL;
		widen_ipv4(&spec);

		int refusal = add_spec(description, &spec);

		/* Linux checks the EtherTypes before it looks at any one specification. */
		error = error != 0 ? error : refusal;
		if (i == 0 || quirk(QUIRK_MULTICAST_LAST))
			description->multicast_only |= is_multicast_only(&spec);
		specs += spec.size;
		size -= spec.size;
	}
	if (size != 0 || !ether_type_agrees(&description->value.outer, &description->mask.outer) ||
	    !ether_type_agrees(&description->value.inner, &description->mask.inner))
		return -EINVAL;
	return error;
}
