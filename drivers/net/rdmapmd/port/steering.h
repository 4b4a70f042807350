/* SPDX-License-Identifier: BSD-3-Clause */
/* The part of a port that flow/ keeps. */
#ifndef RDMAPMD_PORT_STEERING_H
#define RDMAPMD_PORT_STEERING_H

#include <rte_ether.h>

#include "nic/steer.h"

#define RDMAPMD_MAX_MACS 128u
#define RDMAPMD_MAX_MULTICAST 128u
#define RDMAPMD_MAX_VLANS 128u

/* Which frames the port takes, and how it spreads them, rte_flow aside. */
struct rdmapmd_filters {
	bool promiscuous;
	bool all_multicast;
	bool isolated;
	bool vlan_filter;
	uint16_t multicast_count;
	uint16_t vlan_count;
	struct rte_ether_addr macs[RDMAPMD_MAX_MACS]; /* zero where unused */
	struct rte_ether_addr multicast[RDMAPMD_MAX_MULTICAST];
	uint16_t vlans[RDMAPMD_MAX_VLANS];
	uint64_t rss_types;
	uint8_t rss_key[RDMAPMD_RSS_KEY_LEN];
	uint16_t reta[RDMAPMD_MAX_RETA];
	uint16_t reta_queues; /* how many queues the table was made for */
};

/* The verbs objects that lead frames to the queues of a started port. */
struct rdmapmd_steering {
	void *tirs;  /* a search.h tree */
	void *rules; /* a search.h tree of all rules, by match and priority */
	LIST_HEAD(, rdmapmd_rule) filter_rules;
	void *flows;	/* a search.h tree of the rte_flow handles */
	int membership; /* on a virtual function: see rdmapmd_netdev_membership() */
};

#endif
