/* SPDX-License-Identifier: BSD-3-Clause */
#include "share.h"

#include <netinet/in.h>

#include "rivals.h"

/* Is it for multicast or broadcast alone? */
static bool
names_group(const struct rdmapmd_pattern *pattern)
{
	const struct rdmapmd_match *match = &pattern->match;
	bool ipv4 = rdmapmd_match_demands(match, HW_IP_VERSION, 4);
	uint32_t field = ipv4 ? HW_IPV4_DST : HW_IPV6_DST;
	rdmapmd_bits_t least = rdmapmd_bits_get(match->value, field);

	for (unsigned int i = 0; i < pattern->range_count; i++)
		if (pattern->ranges[i].field == field)
			least = pattern->ranges[i].first;
	return rdmapmd_match_demands(match, HW_DST_GROUP, 1) ||
	       (ipv4 ? least >> 28 == 0xe || least == UINT32_MAX : least >> 120 == UINT8_MAX);
}

static int
want_ports(struct rdmapmd_port *port, struct rdmapmd_rules *set, struct rdmapmd_request request,
	   uint8_t protocol, const struct rdmapmd_port_claims *claims)
{
	struct rdmapmd_interval *range = &request.pattern.ranges[request.pattern.range_count++];
	int ret = 0;

	if (!rdmapmd_match_field(&request.pattern.match, HW_IP_PROTOCOL, protocol))
		return 0;
	for (uint32_t i = 0; i < claims->count && ret == 0; i++) {
		*range = (struct rdmapmd_interval){claims->ranges[i].first, claims->ranges[i].last,
						   protocol == IPPROTO_TCP ? HW_TCP_DST
									   : HW_UDP_DST};
		ret = rdmapmd_rules_want(port, set, &request);
	}
	return ret;
}

/* With @version 0 it takes any frame, and with @ip NULL any address of that version. */
static int
want_address(struct rdmapmd_port *port, struct rdmapmd_rules *set, struct rdmapmd_request request,
	     uint8_t version, const uint8_t *ip)
{
	const struct rdmapmd_claims *claims = &port->args.claims;
	struct rdmapmd_match *match = &request.pattern.match;
	uint32_t field = version == 4 ? HW_IPV4_DST : HW_IPV6_DST;
	bool group = ip != NULL && (version == 4 ? ip[0] >> 4 == 0xe : ip[0] == UINT8_MAX);

	if (!group &&
	    (names_group(&request.pattern) ||
	     !rdmapmd_match_field(match, HW_DST_MAC, rdmapmd_bits_get(&port->filters.macs[0], 48))))
		return 0;
	if ((version != 0 && !rdmapmd_match_ip(match, false, version)) ||
	    (ip != NULL &&
	     !rdmapmd_match_field(match, field, rdmapmd_bits_get(ip, HW_WIDTH(field)))))
		return 0;
	if (claims->udp.count + claims->tcp.count == 0)
		return rdmapmd_rules_want(port, set, &request);
	/* A fragment shows no ports. */
	if (rdmapmd_match_demands(match, HW_FRAGMENT, 1))
		return 0;
	return want_ports(port, set, request, IPPROTO_UDP, &claims->udp)
		       ?: want_ports(port, set, request, IPPROTO_TCP, &claims->tcp);
}

int
rdmapmd_share_own(struct rdmapmd_port *port, struct rdmapmd_rules *set,
		  const struct rdmapmd_request *request)
{
	const struct rdmapmd_ip_claims *ips = &port->args.claims.ip;
	int ret = 0;

	if (!rdmapmd_args_claim(&port->args))
		return want_address(port, set, *request, 0, NULL);
	if (ips->count == 0)
		return want_address(port, set, *request, 4, NULL)
			       ?: want_address(port, set, *request, 6, NULL);
	for (uint32_t i = 0; i < ips->count && ret == 0; i++)
		ret = want_address(port, set, *request, ips->addresses[i].version,
				   ips->addresses[i].address);
	return ret;
}

/* Move the request to the port's table of copies. A trial reserves none. */
static int
as_copy(struct rdmapmd_port *port, struct rdmapmd_request *request, bool trial)
{
	struct rdmapmd_match *match = &request->pattern.match;
	int ret = trial ? 0 : rdmapmd_rivals_reserve_copies(port);

	/* No sender has a group address. This keeps the rule out of the filters' flow groups. */
	if (rdmapmd_match_allows(match, HW_SRC_GROUP, 0))
		rdmapmd_match_field(match, HW_SRC_GROUP, 0);
	request->copy = true;
	request->copy_priority = port->steering.copy_priority ?: RDMAPMD_LAST_PRIORITY;
	return ret;
}

static int
refuse(struct rdmapmd_port *port, const char *why)
{
	port->steering.tables.why = why;
	return -ENOTSUP;
}

/* ARP, neighbour discovery and the like come by multicast, which the kernel needs as well. */
static int
want_copies(struct rdmapmd_port *port, struct rdmapmd_rules *set, struct rdmapmd_request request,
	    bool trial)
{
	struct rdmapmd_match *match = &request.pattern.match;
	rdmapmd_bits_t type = rdmapmd_bits_get(match->value, HW_ETHER_TYPE);
	bool not_ip = rdmapmd_match_demands(match, HW_ETHER_TYPE, type) &&
		      type != RTE_ETHER_TYPE_IPV4 && type != RTE_ETHER_TYPE_IPV6;
	bool owns_some = !TAILQ_EMPTY(set);
	int ret;

	if (request.actions.fate == RDMAPMD_DROP ||
	    !(not_ip || rdmapmd_match_demands(match, HW_IP_PROTOCOL, IPPROTO_ICMPV6) ||
	      (names_group(&request.pattern) && !owns_some)))
		return 0;
	/* On the host's own address, the replies are the kernel's too. */
	if (!(not_ip && rdmapmd_args_claim(&port->args)) &&
	    !rdmapmd_match_field(match, HW_DST_GROUP, 1))
		return 0;
	ret = as_copy(port, &request, trial) ?: rdmapmd_rules_want(port, set, &request);
	return ret == -ENOTSUP && owns_some ? 0 : ret;
}

int
rdmapmd_share_flow(struct rdmapmd_port *port, struct rdmapmd_rules *set,
		   const struct rdmapmd_request *request, bool trial)
{
	struct rdmapmd_request own = *request;
	int ret = 0;

	if (port->args.copy && request->actions.fate == RDMAPMD_DROP)
		return refuse(port,
			      "with copy=1 the kernel gets every frame, so none can be dropped");
	if (port->args.copy)
		ret = as_copy(port, &own, trial);
	if (!rdmapmd_confined(port))
		return ret ?: rdmapmd_rules_want(port, set, &own);
	ret = ret ?: rdmapmd_share_own(port, set, &own);
	ret = ret ?: want_copies(port, set, *request, trial);
	if (ret == 0 && TAILQ_EMPTY(set))
		return refuse(port,
			      "the rule matches nothing that mac=, ip=, udp= and tcp= give the "
			      "port; of ARP and multicast it can get copies, but drop none");
	return ret;
}
