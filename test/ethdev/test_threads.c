/* SPDX-License-Identifier: BSD-3-Clause */

/* Control calls on one port from several threads at once. */

#include <pthread.h>
#include <stdatomic.h>

#include <rte_flow.h>

#include "harness.h"

#define TURNS 300

struct worker {
	int (*turn)(uint16_t port_id, int number);
	uint16_t port_id;
	int failures;
	pthread_t thread;
};

static int
add_and_remove_a_rule(uint16_t port_id, int number)
{
	struct rte_flow_item_udp udp = {.hdr.dst_port = number + 1};
	struct rte_flow_item pattern[] = {{RTE_FLOW_ITEM_TYPE_ETH},
					  {RTE_FLOW_ITEM_TYPE_IPV4},
					  {RTE_FLOW_ITEM_TYPE_UDP, &udp},
					  {0}};
	struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}}, {0}};
	struct rte_flow_error error;
	struct rte_flow *flow = rte_flow_create(port_id, &(struct rte_flow_attr){.ingress = 1},
						pattern, actions, &error);

	return flow == NULL || rte_flow_destroy(port_id, flow, &error);
}

static int
add_and_remove_an_address(uint16_t port_id, int number)
{
	struct rte_ether_addr mac = {{2, 1, 0, 0, 0, number}};

	return rte_eth_dev_mac_addr_add(port_id, &mac, 0) ||
	       rte_eth_dev_mac_addr_remove(port_id, &mac);
}

static int
change_the_hash(uint16_t port_id, int number)
{
	uint8_t key[40] = {number, 1, 2, 3};

	return rte_eth_dev_rss_hash_update(
		port_id, &(struct rte_eth_rss_conf){.rss_key = key,
						    .rss_key_len = sizeof(key),
						    .rss_hf = number & 1 ? RTE_ETH_RSS_IP
									 : RTE_ETH_RSS_UDP});
}

static int
restart_a_queue(uint16_t port_id, int number __rte_unused)
{
	return rte_eth_dev_rx_queue_stop(port_id, 1) || rte_eth_dev_rx_queue_start(port_id, 1);
}

static int
read_and_reset_the_statistics(uint16_t port_id, int number __rte_unused)
{
	struct rte_eth_xstat xstats[256];
	struct rte_eth_stats stats;

	return rte_eth_stats_get(port_id, &stats) ||
	       rte_eth_xstats_get(port_id, xstats, RTE_DIM(xstats)) <= 0 ||
	       rte_eth_xstats_reset(port_id);
}

static void *
work(void *arg)
{
	struct worker *worker = arg;

	for (int i = 0; i < TURNS; i++)
		worker->failures += worker->turn(worker->port_id, i) != 0;
	return NULL;
}

static void
every_call_succeeds_and_the_port_ends_as_it_began(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){
		.rx_queues = 2,
		.filtered = true,
		.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		.conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP,
	});
	struct rte_eth_rss_conf rss = {0};
	struct worker workers[] = {{add_and_remove_a_rule},
				   {add_and_remove_an_address},
				   {change_the_hash},
				   {restart_a_queue},
				   {read_and_reset_the_statistics}};
	unsigned int objects = resources_now().objects;

	assert_ok(rte_eth_dev_rss_hash_conf_get(port->id, &rss));
	for (size_t i = 0; i < RTE_DIM(workers); i++) {
		workers[i].port_id = port->id;
		assert_ok(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (size_t i = 0; i < RTE_DIM(workers); i++)
		assert_ok(pthread_join(workers[i].thread, NULL));
	for (size_t i = 0; i < RTE_DIM(workers); i++)
		assert_int_equal(workers[i].failures, 0);
	assert_ok(rte_eth_dev_rss_hash_update(port->id, &rss));
	assert_int_equal(resources_now().objects, objects);
}

HARNESS_MAIN(TEST(every_call_succeeds_and_the_port_ends_as_it_began))
