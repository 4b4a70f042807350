/* SPDX-License-Identifier: BSD-3-Clause */
#include "lockout.h"

#include <netinet/in.h>

#include "plan.h"

/* A NIC rule that asks nothing of a TCP segment but its destination may take the host's SSH. */
static int
check_slot(const struct rdmapmd_port *port, const struct rdmapmd_slot *slot)
{
	static const uint32_t harmless[] = {HW_DST_MAC,	    HW_TCI,	   HW_TAGS,
					    HW_ETHER_TYPE,  HW_IP_VERSION, HW_IPV6_DST,
					    HW_IP_PROTOCOL, HW_TCP_DST};
	const struct rdmapmd_match *match = &slot->match;
	bool ipv4 = rdmapmd_match_allows(match, HW_ETHER_TYPE, RTE_ETHER_TYPE_IPV4);
	bool ipv6 = rdmapmd_match_allows(match, HW_ETHER_TYPE, RTE_ETHER_TYPE_IPV6);
	struct rdmapmd_taken taken = {
		.ip_version = rdmapmd_match_version(match, false)
				      ?: ipv4 && ipv6 ? 0
				 : ipv4		      ? 4
						      : 6,
		.tcp_port = rdmapmd_bits_get(match->value, HW_TCP_DST),
		.tcp_port_mask = rdmapmd_bits_get(match->mask, HW_TCP_DST),
	};
	uint32_t address = taken.ip_version == 4 ? HW_IPV4_DST : HW_IPV6_DST;
	struct rdmapmd_match rest = *match;

	for (size_t i = 0; i < RTE_DIM(harmless); i++)
		rdmapmd_match_forget(&rest, harmless[i]);
	if (rdmapmd_match_allows(match, HW_FRAGMENT, 0))
		rdmapmd_match_forget(&rest, HW_FRAGMENT);
	if (!(ipv4 || ipv6) || !rdmapmd_match_allows(match, HW_IP_PROTOCOL, IPPROTO_TCP) ||
	    memcmp(&rest, &(struct rdmapmd_match){0}, sizeof(rest)) != 0)
		return 0;
	memcpy(&taken.mac, &match->value[HW_START(HW_DST_MAC) / 8], sizeof(taken.mac));
	memcpy(&taken.mac_mask, &match->mask[HW_START(HW_DST_MAC) / 8], sizeof(taken.mac));
	memcpy(taken.ip, &match->value[HW_START(address) / 8], HW_WIDTH(address) / 8);
	memcpy(taken.ip_mask, &match->mask[HW_START(address) / 8], HW_WIDTH(address) / 8);
	return rdmapmd_host_may_take(&port->host, &taken);
}

int
rdmapmd_lockout_check(const struct rdmapmd_port *port)
{
	struct rdmapmd_plan *plan = port->steering.plan;
	const struct rdmapmd_place *place;
	const struct rdmapmd_slot *slot;
	int ret = 0;

	if (port->host.dependence[0] == '\0')
		return 0;
	TAILQ_FOREACH(place, &plan->layout.places, link)
		TAILQ_FOREACH(slot, &place->touched, of_touched)
			if (ret == 0 && place->site.kind == RDMAPMD_PLACE_FLOW &&
			    rdmapmd_slot_entry(slot) != NULL &&
			    rdmapmd_slot_entry(slot)->rule->actions.fate != RDMAPMD_TO_KERNEL)
				ret = check_slot(port, slot);
	if (ret != 0)
		plan->why = "the host depends on the interface, and the rule would lock its users "
			    "out: narrow the rule, or give exclusive=1";
	return ret;
}
