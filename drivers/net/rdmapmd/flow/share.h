/* SPDX-License-Identifier: BSD-3-Clause */
/* What mac=, ip=, udp=, tcp= and copy= leave of a rule. */
#ifndef RDMAPMD_FLOW_SHARE_H
#define RDMAPMD_FLOW_SHARE_H

#include "rule.h"

static inline bool
rdmapmd_confined(const struct rdmapmd_port *port)
{
	return !rte_is_zero_ether_addr(&port->args.mac) || rdmapmd_args_claim(&port->args);
}

/* rdmapmd_rules_want() for the frames of @request that are a confined port's own. */
int rdmapmd_share_own(struct rdmapmd_port *port, struct rdmapmd_rules *set,
		      const struct rdmapmd_request *request);

/* The same for an rte_flow rule on any port, with the copies that it should get. */
int rdmapmd_share_flow(struct rdmapmd_port *port, struct rdmapmd_rules *set,
		       const struct rdmapmd_request *request, bool trial);

#endif
