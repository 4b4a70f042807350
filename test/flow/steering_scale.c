/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Prints how the cost of filters and of RSS rules grows with their number. It is a benchmark, and
 * no test:
 *
 *	build/app/rdmapmd-sim -- build/test/flow/steering_scale
 */

#include <float.h>
#include <stdio.h>
#include <time.h>

#include "rule.h"

#define QUEUES 16
#define RUNS 3

struct cost {
	double seconds;
	unsigned int rules;
};

static double
cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* The ids are scattered, which is the worst case. */
static void
add_filters(const struct port *port, unsigned int addresses, unsigned int ids)
{
	for (unsigned int i = 1; i < addresses; i++)
		assert_ok(
			rte_eth_dev_mac_addr_add(port->id, &(struct rte_ether_addr){{2, 7, i}}, 0));
	for (unsigned int i = 1; i <= ids; i++)
		assert_ok(rte_eth_dev_vlan_filter(port->id, i * 1237 % 4096, 1));
}

static void
add_rss_rules(const struct port *port, unsigned int rules)
{
	for (unsigned int i = 0; i < rules; i++)
		assert_non_null(rule_try(
			port, RULE(TO_PORT(i), {RSS(OVER(i % QUEUES, i / 16 % QUEUES,
							 i / 256 % QUEUES, i / 4096 % QUEUES))})));
}

static struct cost
measure(unsigned int addresses, unsigned int ids, unsigned int rules)
{
	struct port_config config = rss_config(QUEUES, RSS_ALL);
	struct cost cost = {DBL_MAX, 0};

	config.filtered = true;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	for (unsigned int run = 0; run < RUNS; run++) {
		struct port *port = port_open(&config);
		double seconds = cpu_seconds();

		add_filters(port, addresses, ids);
		add_rss_rules(port, rules);
		seconds = cpu_seconds() - seconds;
		cost = (struct cost){RTE_MIN(cost.seconds, seconds),
				     rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW)};
		ports_close_all();
		pools_free_all();
	}
	return cost;
}

int
main(void)
{
	static const unsigned int sizes[][3] = {
		{13, 13, 0}, {128, 128, 0}, {128, 1280, 0}, {0, 0, 1000}, {0, 0, 10000},
	};

	harness_init(NULL);
	printf("CPU time, the model's share included (best of %u runs)\n", RUNS);
	printf("%9s %8s %9s %12s %8s %12s\n", "addresses", "VLAN ids", "RSS lists", "rules in NIC",
	       "ms", "us per call");
	for (unsigned int i = 0; i < RTE_DIM(sizes); i++) {
		const unsigned int *size = sizes[i];
		struct cost cost = measure(size[0], size[1], size[2]);

		printf("%9u %8u %9u %12u %8.1f %12.1f\n", size[0], size[1], size[2], cost.rules,
		       cost.seconds * 1e3, cost.seconds * 1e6 / (size[0] + size[1] + size[2]));
	}
	return rte_eal_cleanup() != 0;
}
