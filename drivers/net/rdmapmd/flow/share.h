/* SPDX-License-Identifier: BSD-3-Clause */
/* What mac=, ip=, udp=, tcp= and copy= leave of a rule. It makes no system call. */
#ifndef RDMAPMD_FLOW_SHARE_H
#define RDMAPMD_FLOW_SHARE_H

#include "rule.h"

static inline bool
rdmapmd_confined(const struct rdmapmd_port *port)
{
	return !rte_is_zero_ether_addr(&port->args.mac) || rdmapmd_args_claim(&port->args);
}

static inline bool
rdmapmd_claims_group(const struct rdmapmd_ip_claim *ip)
{
	return ip->version == 4 ? ip->address[0] >> 4 == 0xe : ip->address[0] == UINT8_MAX;
}

enum rdmapmd_share {
	RDMAPMD_SHARE_OWN,    /* the port's own frames */
	RDMAPMD_SHARE_COPY,   /* frames that the kernel keeps */
	RDMAPMD_SHARE_SHIELD, /* own frames among those, of which the port wants no copy as well */
};

typedef int rdmapmd_share_t(void *arg, const struct rdmapmd_pattern *part,
			    enum rdmapmd_share share);

/* Call @take for each part of @pattern, which is @rule's or narrower, until one fails. */
int rdmapmd_share(const struct rdmapmd_port *port, const struct rdmapmd_rule *rule,
		  const struct rdmapmd_pattern *pattern, rdmapmd_share_t *take, void *arg);

#endif
