/* SPDX-License-Identifier: BSD-3-Clause */

/* Control calls on one port from several threads at once. */

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include <rte_flow.h>

#include "observe.h"

#define TURNS 300
#define SYNDROME_PROTECTION 4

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

struct pester {
	struct worker worker;
	atomic_bool stop;
};

static void *
pester(void *arg)
{
	struct pester *pester = arg;

	while (!pester->stop)
		pester->worker.turn(pester->worker.port_id, 0);
	return NULL;
}

/* The dump's stream stops in its first write, with the port's lock held. */
static sem_t dumping, may_go_on;

static ssize_t
hold_up(void *first, const char *text __rte_unused, size_t size)
{
	if (*(bool *)first) {
		*(bool *)first = false;
		sem_post(&dumping);
		sem_wait(&may_go_on);
	}
	return (ssize_t)size;
}

static int
dump_for_ever(uint16_t port_id, int number __rte_unused)
{
	FILE *file = fopencookie(&(bool){true}, "w", (cookie_io_functions_t){.write = hold_up});

	setbuf(file, NULL);
	rte_eth_dev_priv_dump(port_id, file);
	return fclose(file);
}

static bool
sends(struct port *port, struct rte_mempool *pool)
{
	struct rte_mbuf *packet = mbuf_numbered(pool, 1, 60);
	uint64_t before = rdmapmd_sim_counters(0).tx_frames;

	port_offer(port, 0, &packet, 1);
	rdmapmd_sim_settle();
	return rdmapmd_sim_counters(0).tx_frames != before;
}

static void
no_control_call_keeps_a_failed_queue_down(void **state)
{
	struct port *port = port_open(&(struct port_config){.rx_queues = 2});
	struct pester other = {{*state != NULL ? dump_for_ever : restart_a_queue, port->id}};
	/* Not the Rx queues' pool: TSan cannot see DPDK's ring hand an mbuf between threads. */
	struct rte_mempool *pool = pool_create(4000, 0);

	log_echo(false);
	sem_init(&dumping, 0, *state == NULL);
	sem_init(&may_go_on, 0, 0);
	assert_ok(pthread_create(&other.worker.thread, NULL, pester, &other));
	sem_wait(&dumping);
	for (int i = 0; i < 3; i++) {
		rdmapmd_sim_fail_tx(0, 0, SYNDROME_PROTECTION);
		assert_false(sends(port, pool));
		assert_eventually(sends(port, pool));
	}
	other.stop = true;
	sem_post(&may_go_on);
	assert_ok(pthread_join(other.worker.thread, NULL));
}

HARNESS_MAIN(TEST_WITH(no_control_call_keeps_a_failed_queue_down, "stuck reader", "dump"),
	     TEST_WITH(no_control_call_keeps_a_failed_queue_down, "busy writer", NULL),
	     TEST(every_call_succeeds_and_the_port_ends_as_it_began))
