/* SPDX-License-Identifier: BSD-3-Clause */
/* The part of a port that flow/ keeps. */
#ifndef RDMAPMD_PORT_STEERING_H
#define RDMAPMD_PORT_STEERING_H

#include <rte_ether.h>

#include "nic/steer.h"

#define RDMAPMD_MAX_MACS 128u
#define RDMAPMD_MAX_MULTICAST 128u
#define RDMAPMD_VLAN_WORDS 64u

/* Which frames the port takes, and how it spreads them, rte_flow aside. */
struct rdmapmd_filters {
	bool promiscuous;
	bool all_multicast;
	bool isolated;
	bool vlan_filter;
	uint16_t multicast_count;
	struct rte_ether_addr macs[RDMAPMD_MAX_MACS]; /* zero where unused */
	struct rte_ether_addr multicast[RDMAPMD_MAX_MULTICAST];
	uint64_t vlans[RDMAPMD_VLAN_WORDS]; /* a bit for each id */
	uint64_t rss_types;
	uint8_t rss_key[RDMAPMD_RSS_KEY_LEN];
	uint16_t reta[RDMAPMD_MAX_RETA];
	bool reta_set;	    /* by the application, since the port was configured */
	bool rss_symmetric; /* the application asked for that, and so the key is */
};

/* It serves the primary process only. Each void pointer is the root of a search.h tree. */
struct rdmapmd_steering {
	struct rdmapmd_tables tables;
	struct rdmapmd_plan *plan;
	struct rdmapmd_filter_rules *filter_rules;
	struct rdmapmd_installer *installer;
	struct rdmapmd_flow_queues *flow_queues; /* NULL until rte_flow_configure() */
	void *templates;
	void *tirs;

	/* flow/flow.c */
	void *flows;
	uint16_t parsed_tunnels; /* a bit for each that the firmware is known to look into */

	/* flow/life.c */
	struct rdmapmd_rule *lacp_rule;
	struct rdmapmd_txq_rule **txq_rules; /* one for each Tx queue, while the port runs */
	uint16_t spread_queues;		     /* how many the default redirection table has */
	bool started;
	bool was_started;

	/* flow/peers.c */
	int locks;
	uint8_t number; /* no other port on the device has it */
	uint16_t held;	/* of what ports compete for: see flow/priority.h */
	void *reserved;
	unsigned int reserved_count; /* of those that other ports must know of */
	bool reserved_all;
};

#endif
