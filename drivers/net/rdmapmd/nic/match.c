/* SPDX-License-Identifier: BSD-3-Clause */
#include "match.h"

#include <netinet/in.h>
#include <string.h>

#include <rte_ether.h>

bool
rdmapmd_headers_allow_l3(const struct rdmapmd_headers *headers, uint16_t ether_type)
{
	return (headers->l3 == 0 || headers->l3 == ether_type) &&
	       (rte_cpu_to_be_16(ether_type) & headers->mask.eth.ether_type) ==
		       headers->value.eth.ether_type;
}

bool
rdmapmd_headers_allow_l4(const struct rdmapmd_headers *headers, uint8_t protocol)
{
	if (headers->l4 != 0)
		return headers->l4 == protocol;
	if (headers->l3 == RTE_ETHER_TYPE_IPV4)
		return (protocol & headers->mask.ipv4.proto) == headers->value.ipv4.proto;
	return (protocol & headers->mask.ipv6.next_hdr) == headers->value.ipv6.next_hdr;
}

void
rdmapmd_verbs_rule_add(struct rdmapmd_verbs_rule *rule, const void *spec, size_t size)
{
	memcpy(&rule->specs[rule->len], spec, size);
	rule->len += size;
	rule->attr.num_of_specs++;
}

/* The kernel refuses a specification whose padding is not zero. */
#define ADD_SPEC(rule, spec_struct, spec_type, spec_value, spec_mask)  \
	do {                                                           \
		struct spec_struct spec_;                              \
		memset(&spec_, 0, sizeof(spec_));                      \
		spec_.type = (spec_type);                              \
		spec_.size = sizeof(spec_);                            \
		memcpy(&spec_.val, &(spec_value), sizeof(spec_.val));  \
		memcpy(&spec_.mask, &(spec_mask), sizeof(spec_.mask)); \
		rdmapmd_verbs_rule_add(rule, &spec_, sizeof(spec_));   \
	} while (0)

static void
add_headers(struct rdmapmd_verbs_rule *rule, const struct rdmapmd_headers *headers,
	    unsigned int inner)
{
	static const struct ibv_flow_eth_filter any;
	const struct rdmapmd_fields *value = &headers->value;
	const struct rdmapmd_fields *mask = &headers->mask;

	if (inner == 0 || memcmp(&mask->eth, &any, sizeof(any)) != 0)
		ADD_SPEC(rule, ibv_flow_spec_eth, IBV_FLOW_SPEC_ETH | inner, value->eth, mask->eth);
	if (headers->l3 == RTE_ETHER_TYPE_IPV4)
		ADD_SPEC(rule, ibv_flow_spec_ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT | inner, value->ipv4,
			 mask->ipv4);
	else if (headers->l3 == RTE_ETHER_TYPE_IPV6)
		ADD_SPEC(rule, ibv_flow_spec_ipv6, IBV_FLOW_SPEC_IPV6 | inner, value->ipv6,
			 mask->ipv6);
	if (headers->l4 != 0)
		ADD_SPEC(rule, ibv_flow_spec_tcp_udp,
			 (headers->l4 == IPPROTO_TCP ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP) |
				 inner,
			 value->ports, mask->ports);
}

void
rdmapmd_verbs_rule_add_match(struct rdmapmd_verbs_rule *rule, const struct rdmapmd_match *match)
{
	add_headers(rule, &match->outer, 0);
	if (match->tunnel == RDMAPMD_TUNNEL_VXLAN)
		ADD_SPEC(rule, ibv_flow_spec_tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, match->vxlan_value,
			 match->vxlan_mask);
	else if (match->tunnel == RDMAPMD_TUNNEL_GRE)
		ADD_SPEC(rule, ibv_flow_spec_gre, IBV_FLOW_SPEC_GRE, match->gre_value,
			 match->gre_mask);
	add_headers(rule, &match->inner, IBV_FLOW_SPEC_INNER);
}
