/* SPDX-License-Identifier: BSD-3-Clause */
#include "share.h"

#include <netinet/in.h>

struct division {
	const struct rdmapmd_port *port;
	rdmapmd_share_t *take;
	void *arg;
	enum rdmapmd_share share;
	unsigned int parts;
};

static int
hand_over(struct division *division, const struct rdmapmd_pattern *part)
{
	division->parts++;
	return division->take(division->arg, part, division->share);
}

static uint32_t
destination_field(const struct rdmapmd_match *match)
{
	return rdmapmd_match_version(match, false) == 4 ? HW_IPV4_DST : HW_IPV6_DST;
}

/* Is it for multicast or broadcast alone? */
static bool
names_group(const struct rdmapmd_pattern *pattern)
{
	const struct rdmapmd_match *match = &pattern->match;
	uint32_t field = destination_field(match);
	bool ipv4 = field == HW_IPV4_DST;
	rdmapmd_bits_t least = rdmapmd_bits_get(match->value, field);

	for (const struct rdmapmd_interval *range = pattern->ranges;
	     range < pattern->ranges + pattern->range_count; range++) {
		if (range->field == field)
			least = range->first;
		if (range->field == HW_DST_MAC && range->first >> 40 == range->last >> 40 &&
		    (range->first >> 40 & RTE_ETHER_GROUP_ADDR))
			return true;
	}
	return rdmapmd_match_demands(match, HW_DST_GROUP, 1) ||
	       (ipv4 ? least >> 28 == 0xe || least == UINT32_MAX : least >> 120 == UINT8_MAX);
}

static int
narrow_to_ports(struct division *division, struct rdmapmd_pattern part, uint8_t protocol,
		const struct rdmapmd_port_claims *claims)
{
	struct rdmapmd_interval *range = &part.ranges[part.range_count++];
	int ret = 0;

	if (!rdmapmd_match_field(&part.match, HW_IP_PROTOCOL, protocol))
		return 0;
	for (uint32_t i = 0; i < claims->count && ret == 0; i++) {
		*range = (struct rdmapmd_interval){claims->ranges[i].first, claims->ranges[i].last,
						   protocol == IPPROTO_TCP ? HW_TCP_DST
									   : HW_UDP_DST};
		ret = hand_over(division, &part);
	}
	return ret;
}

/* With @version 0 it leaves any frame, and with @ip NULL any address of that version. */
static int
narrow_to_address(struct division *division, struct rdmapmd_pattern part, uint8_t version,
		  const struct rdmapmd_ip_claim *ip)
{
	const struct rdmapmd_port *port = division->port;
	const struct rdmapmd_claims *claims = &port->args.claims;
	uint32_t field = version == 4 ? HW_IPV4_DST : HW_IPV6_DST;
	struct rdmapmd_match *match = &part.match;

	if ((ip == NULL || !rdmapmd_claims_group(ip)) &&
	    (names_group(&part) ||
	     !rdmapmd_match_field(match, HW_DST_MAC, rdmapmd_bits_get(&port->filters.macs[0], 48))))
		return 0;
	if ((version != 0 && !rdmapmd_match_ip(match, false, version)) ||
	    (ip != NULL &&
	     !rdmapmd_match_field(match, field, rdmapmd_bits_get(ip->address, HW_WIDTH(field)))))
		return 0;
	if (claims->udp.count + claims->tcp.count == 0)
		return hand_over(division, &part);
	/* A fragment shows no ports. */
	if (rdmapmd_match_demands(match, HW_FRAGMENT, 1))
		return 0;
	return narrow_to_ports(division, part, IPPROTO_UDP, &claims->udp)
		       ?: narrow_to_ports(division, part, IPPROTO_TCP, &claims->tcp);
}

static int
narrow_to_claims(struct division *division, const struct rdmapmd_pattern *pattern,
		 enum rdmapmd_share share)
{
	const struct rdmapmd_args *args = &division->port->args;
	const struct rdmapmd_ip_claims *ips = &args->claims.ip;
	int ret = 0;

	division->share = share;
	if (!rdmapmd_args_claim(args))
		return narrow_to_address(division, *pattern, 0, NULL);
	if (ips->count == 0)
		return narrow_to_address(division, *pattern, 4, NULL)
			       ?: narrow_to_address(division, *pattern, 6, NULL);
	for (uint32_t i = 0; i < ips->count && ret == 0; i++)
		ret = narrow_to_address(division, *pattern, ips->addresses[i].version,
					&ips->addresses[i]);
	return ret;
}

/* With copy=1 the port's own frames are in the same table as these, and so need no shield. */
static int
copy_group(struct division *division, const struct rdmapmd_pattern *pattern)
{
	const struct rdmapmd_port *port = division->port;
	int ret = 0;

	if (rdmapmd_confined(port) && !port->args.copy)
		ret = narrow_to_claims(division, pattern, RDMAPMD_SHARE_SHIELD);
	division->share = RDMAPMD_SHARE_COPY;
	return ret ?: hand_over(division, pattern);
}

/* ARP, neighbour discovery and the like come by multicast, which the kernel needs as well. */
static int
copy_for_flow(struct division *division, const struct rdmapmd_rule *rule,
	      struct rdmapmd_pattern part)
{
	const struct rdmapmd_match *match = &rule->pattern.match;
	rdmapmd_bits_t type = rdmapmd_bits_get(match->value, HW_ETHER_TYPE);
	bool not_ip = rdmapmd_match_demands(match, HW_ETHER_TYPE, type) &&
		      type != RTE_ETHER_TYPE_IPV4 && type != RTE_ETHER_TYPE_IPV6;
	const struct rdmapmd_claims *claims = &division->port->args.claims;
	uint32_t field = destination_field(match);
	bool owns_some = division->parts != 0;
	struct rdmapmd_match sample;

	/* A rule for a group that the port claims whole leaves nothing to copy. */
	if (owns_some && claims->ip.count != 0 && claims->udp.count + claims->tcp.count == 0 &&
	    rdmapmd_bits_get(match->mask, field) == RDMAPMD_ONES(HW_WIDTH(field)))
		return 0;
	if (!not_ip && !rdmapmd_match_demands(match, HW_IP_PROTOCOL, IPPROTO_ICMPV6) &&
	    !names_group(&rule->pattern))
		return 0;
	/* On the host's own address, the replies are the kernel's too. */
	if (!(not_ip && rdmapmd_args_claim(&division->port->args)) &&
	    !rdmapmd_match_field(&part.match, HW_DST_GROUP, 1))
		return 0;
	sample = rdmapmd_pattern_sample(&part);
	if (owns_some && rdmapmd_rule_obstacle((struct rdmapmd_table_id){.copy = true}, &sample,
					       &rule->actions) != NULL)
		return 0;
	return copy_group(division, &part);
}

int
rdmapmd_share(const struct rdmapmd_port *port, const struct rdmapmd_rule *rule,
	      const struct rdmapmd_pattern *pattern, rdmapmd_share_t *take, void *arg)
{
	enum rdmapmd_share own =
		port->args.copy && !rule->egress ? RDMAPMD_SHARE_COPY : RDMAPMD_SHARE_OWN;
	struct division division = {port, take, arg, own, 0};
	int ret;

	if (rule->origin == RDMAPMD_FOR_GATE && rule->kind == RDMAPMD_COPIES)
		return take(arg, pattern, RDMAPMD_SHARE_COPY);
	if (rule->origin == RDMAPMD_FOR_FILTER && rule->kind == RDMAPMD_COPIES)
		return copy_group(&division, pattern);
	if (!rdmapmd_confined(port) || rule->egress)
		return hand_over(&division, pattern);
	ret = narrow_to_claims(&division, pattern, own);
	/* An edit of a copy would stay on the kernel's frame. */
	if (ret != 0 || rule->origin != RDMAPMD_FOR_FLOW || rule->group != 0 ||
	    rule->actions.fate != RDMAPMD_TO_TIR || rule->actions.rewrite != NULL ||
	    rule->actions.reformat != NULL)
		return ret;
	return copy_for_flow(&division, rule, *pattern);
}
