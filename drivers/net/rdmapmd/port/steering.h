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
	uint16_t reta_queues; /* how many queues the table was made for */
};

struct rdmapmd_rss {
	uint64_t types; /* RTE_ETH_RSS_*; 0 sends all to the first queue */
	const uint8_t *key;
	const uint16_t *queues;
	uint32_t queue_count;
	bool inner;
};

/* The rules that carry out one filter or one rte_flow rule, deepest first. */
TAILQ_HEAD(rdmapmd_rules, rdmapmd_rule);

/* It serves the primary process only. Each void pointer is the root of a search.h tree. */
struct rdmapmd_steering {
	struct rdmapmd_tables tables;
	void *tirs;
	void *rules;
	void *flows;
	bool was_started;
	bool parses[RDMAPMD_TUNNELS]; /* the firmware is known to */

	/* flow/rule.c and flow/rivals.c */
	LIST_HEAD(, rdmapmd_rule) copies[RDMAPMD_LAST_PRIORITY + 1]; /* in the NIC, by order */
	uint32_t disordered; /* these two have a bit for each priority */
	uint32_t many_masks;
	int locks;
	uint8_t copy_priority; /* of the table that the port has for its copies, or 0 */
	bool standing_by;

	/* flow/filter.c */
	void *filters;
	LIST_HEAD(, rdmapmd_filter) filter_list;
	struct rdmapmd_rss rss, no_rss;
	bool stale; /* the rules of existing filters need another look */
	bool gated;
	uint64_t gate_vlans[RDMAPMD_VLAN_WORDS];
	struct rdmapmd_rules gate[RDMAPMD_VLAN_WORDS + 1];
	int membership; /* on a virtual function: see rdmapmd_netdev_membership() */
};

#endif
