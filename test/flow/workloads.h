/* SPDX-License-Identifier: BSD-3-Clause */

/* Ways to fill a port with filters or rules, one call at a time. */
#ifndef WORKLOADS_H
#define WORKLOADS_H

#include "rule.h"

#define WORKLOAD_QUEUES 16

/* The ids are scattered, which is the worst case. */
static void
add_id(const struct port *port, unsigned int i)
{
	assert_ok(rte_eth_dev_vlan_filter(port->id, 1 + i * 1237 % 4093, 1));
}

static void
add_address_and_id(const struct port *port, unsigned int i)
{
	if (i < 127)
		assert_ok(
			rte_eth_dev_mac_addr_add(port->id, &(struct rte_ether_addr){{2, 7, i}}, 0));
	add_id(port, i);
}

static void
add_mark(const struct port *port, unsigned int i)
{
	assert_non_null(rule_try(port, RULE(TO_PORT(i), {MARK(i), QUEUE(1)})));
}

static void
add_rss_list(const struct port *port, unsigned int i)
{
	assert_non_null(rule_try(port, RULE(TO_PORT(i), {RSS(OVER(i % 16, i / 16 % 16, i / 256 % 16,
								  i / 4096 % 16))})));
}

static void
add_one_of_many_masks(const struct port *port, unsigned int i)
{
	assert_non_null(rule_try(port, RULE({IPV4_FROM(0, 1 << i % 10), UDP_TO(i, ALL)},
					    {MARK(i), QUEUE(1)}, i % 3)));
}

static void
add_to_group(const struct port *port, unsigned int i)
{
	if (i == 0)
		rule_add(port, RULE({ANY(ETH)}, {JUMP(1)}));
	assert_non_null(rule_try(port, RULE(TO_PORT(i), {QUEUE(1)}, i % 5, 1)));
}

static void
add_mark_only(const struct port *port, unsigned int i)
{
	assert_non_null(rule_try(port, RULE(TO_PORT(i), {PASSTHRU, MARK(i)})));
}

static const struct workload {
	const char *name;
	const char *devargs;
	void (*add)(const struct port *port, unsigned int i);
	unsigned int calls; /* A usual number. */
} workloads[] = {
	{"VLAN ids, with up to 128 addresses", NULL, add_address_and_id, 128},
	{"VLAN ids, with mac=", "mac=02:00:00:00:01:01", add_id, 400},
	{"rules that mark", NULL, add_mark, 1000},
	{"rules with an RSS list each", NULL, add_rss_list, 1000},
	{"rules in a group, at five priorities", NULL, add_to_group, 1000},
	{"rules that only mark", NULL, add_mark_only, 1000},
	{"rules of ten masks, with copy=1", "copy=1", add_one_of_many_masks, 500},
};

static struct port *
workload_port(const struct workload *workload)
{
	struct port_config config = rss_config(WORKLOAD_QUEUES, RSS_ALL);

	config.devargs = workload->devargs;
	config.filtered = true;
	config.rx_ring = 16;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	return port_open(&config);
}

#endif
