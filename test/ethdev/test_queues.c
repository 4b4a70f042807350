/* SPDX-License-Identifier: BSD-3-Clause */

/* Starting and stopping single queues, looking into them, and waiting on them. */

#include <string.h>

#include <rte_epoll.h>
#include <rte_power_intrinsics.h>

#include "observe.h"

static struct port *
probe_two_queues(void **state)
{
	struct port_config config = rss_config(2, RSS_ALL);

	config.devargs = *state;
	config.tx_queues = 2;
	config.pool = pool_create(2048, 0);
	return port_probe(&config);
}

static struct shape
shape_for_queue(const struct port *port, uint16_t queue)
{
	uint8_t key[RSS_KEY_SIZE];
	struct shape shape = {0};

	port_rss_key(port, key);
	do
		shape.outer = random_flow(false, 0);
	while (flow_hash(key, &shape.outer, true) % 2 != queue);
	return shape;
}

static struct rte_eth_rxq_info
rx_info(const struct port *port, uint16_t queue)
{
	struct rte_eth_rxq_info info;

	assert_ok(rte_eth_rx_queue_info_get(port->id, queue, &info));
	return info;
}

static struct rte_eth_txq_info
tx_info(const struct port *port, uint16_t queue)
{
	struct rte_eth_txq_info info;

	assert_ok(rte_eth_tx_queue_info_get(port->id, queue, &info));
	return info;
}

static void
assert_rx_runs(struct port *port, uint16_t queue, bool runs)
{
	struct shape shape = shape_for_queue(port, queue);

	assert_int_equal(rx_info(port, queue).queue_state,
			 runs ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED);
	for (unsigned int i = 0; i < 100; i++) {
		if (runs)
			assert_on_queue(port, &shape, queue);
		else
			assert_not_received(port, &shape);
	}
}

static void
assert_tx_runs(struct port *port, uint16_t queue, bool runs)
{
	struct rte_mbuf *packet = mbuf_numbered(port->pool, queue, 70);

	assert_int_equal(tx_info(port, queue).queue_state,
			 runs ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED);
	assert_int_equal(rte_eth_tx_burst(port->id, queue, &packet, 1), runs);
	rdmapmd_sim_settle();
	if (runs)
		assert_wire_numbered(port, queue, 70);
	else
		rte_pktmbuf_free(packet);
	assert_wire_empty(port);
}

static void
a_stopped_rx_queue_gives_its_mbufs_back_and_the_other_runs_on(void **state)
{
	struct port *port = probe_two_queues(state);

	port_configure(port);
	port_start(port);
	for (uint16_t round = 0; round < 4; round++) {
		struct shape waiting = shape_for_queue(port, round % 2);

		for (unsigned int i = 0; i < 11; i++)
			inject(port, &waiting);
		assert_ok(rte_eth_dev_rx_queue_stop(port->id, round % 2));
		assert_int_equal(port_stats(port).ierrors, 0);
		assert_rx_runs(port, round % 2, false);
		assert_rx_runs(port, !(round % 2), true);
		assert_ok(rte_eth_dev_rx_queue_start(port->id, round % 2));
		assert_rx_runs(port, round % 2, true);
	}
	assert_true(port_stats(port).imissed >= 4 * 11);
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 0));
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
	assert_pool_full(port->pool);
}

static void
a_stopped_tx_queue_finishes_its_packets_and_the_other_runs_on(void **state)
{
	struct port *port = probe_two_queues(state);
	struct rte_mempool *pool = pool_create(8, 0);

	port_configure(port);
	port_start(port);
	for (uint16_t round = 0; round < 4; round++) {
		port_send(port, round % 2, mbuf_numbered(pool, 9, 400));
		rdmapmd_sim_set_stepped(false);
		assert_ok(rte_eth_dev_tx_queue_stop(port->id, round % 2));
		rdmapmd_sim_set_stepped(true);
		assert_wire_numbered(port, 9, 400);
		assert_pool_full(pool);
		assert_tx_runs(port, round % 2, false);
		assert_tx_runs(port, !(round % 2), true);
		assert_ok(rte_eth_dev_tx_queue_start(port->id, round % 2));
		assert_tx_runs(port, round % 2, true);
	}
}

static void
a_tx_queue_stops_although_the_nic_does_not_finish(void **state)
{
	struct port *port = probe_two_queues(state);
	struct rte_mempool *pool = pool_create(8, 0);

	log_echo(false);
	port_configure(port);
	port_start(port);
	rdmapmd_sim_set_stalled(0, true);
	port_send(port, 1, mbuf_numbered(pool, 9, 400));
	assert_ok(rte_eth_dev_tx_queue_stop(port->id, 1));
	assert_pool_full(pool);
	rdmapmd_sim_set_stalled(0, false);
	assert_tx_runs(port, 1, false);
	assert_ok(rte_eth_dev_tx_queue_start(port->id, 1));
	assert_tx_runs(port, 1, true);
}

static void
deferred_queues_wait_to_be_started(void **state)
{
	struct port *port = probe_two_queues(state);
	struct rte_eth_rxconf rx = {.rx_deferred_start = 1};
	struct rte_eth_txconf tx = {.tx_deferred_start = 1};

	port_configure(port);
	assert_ok(rte_eth_rx_queue_setup(port->id, 1, 64, SOCKET_ID_ANY, &rx, port->pool));
	assert_ok(rte_eth_tx_queue_setup(port->id, 0, 64, SOCKET_ID_ANY, &tx));
	assert_true(rx_info(port, 1).conf.rx_deferred_start);
	assert_true(tx_info(port, 0).conf.tx_deferred_start);
	for (unsigned int round = 0; round < 2; round++) {
		port_start(port);
		assert_rx_runs(port, 0, true);
		assert_rx_runs(port, 1, false);
		assert_tx_runs(port, 0, false);
		assert_tx_runs(port, 1, true);
		assert_ok(rte_eth_dev_rx_queue_start(port->id, 1));
		assert_ok(rte_eth_dev_tx_queue_start(port->id, 0));
		assert_rx_runs(port, 1, true);
		assert_tx_runs(port, 0, true);
		port_stop(port);
		assert_int_equal(rx_info(port, 0).queue_state, RTE_ETH_QUEUE_STATE_STOPPED);
		assert_int_equal(tx_info(port, 1).queue_state, RTE_ETH_QUEUE_STATE_STOPPED);
	}
}

static void
queue_info_tells_what_the_queue_got(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){
		.rx_ring = 100,
		.tx_ring = 1000,
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM,
		.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_UDP_CKSUM,
	});

	assert_ptr_equal(rx_info(port, 0).mp, port->pool);
	assert_int_equal(rx_info(port, 0).nb_desc, 128);
	assert_int_equal(rx_info(port, 0).conf.offloads, RTE_ETH_RX_OFFLOAD_CHECKSUM);
	assert_false(rx_info(port, 0).scattered_rx);
	assert_int_equal(tx_info(port, 0).nb_desc, 1024);
	assert_int_equal(tx_info(port, 0).conf.offloads, RTE_ETH_TX_OFFLOAD_UDP_CKSUM);

	port_stop(port);
	port->config.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
	port->config.conf.rxmode.mtu = 4000;
	port_configure(port);
	port_start(port);
	assert_true(rx_info(port, 0).scattered_rx);
}

static void
the_burst_mode_names_the_variant(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = SCALAR});
	struct rte_eth_burst_mode rx, tx;

	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &rx));
	assert_ok(rte_eth_tx_burst_mode_get(port->id, 0, &tx));
	assert_non_null(strcasestr(rx.info, "scalar"));
	assert_non_null(strcasestr(tx.info, "scalar"));
	assert_non_null(strstr(tx.info, "SEND"));
	port_close(port);

	log_echo(false);
	port = port_open(&(struct port_config){.devargs = STRIDING});
	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &rx));
	assert_int_equal(strcasestr(rx.info, "striding") != NULL, nic_generation() >= 5);
}

static void
assert_waiting(const struct port *port, unsigned int count)
{
	assert_int_equal(rte_eth_rx_queue_count(port->id, 0), count);
	if (count != 0)
		assert_int_equal(rte_eth_rx_descriptor_status(port->id, 0, count - 1),
				 RTE_ETH_RX_DESC_DONE);
	assert_int_equal(rte_eth_rx_descriptor_status(port->id, 0, count), RTE_ETH_RX_DESC_AVAIL);
}

static void
queue_count_and_descriptor_status_follow_the_waiting_frames(void **state)
{
	struct port *port = port_open(&(struct port_config){.devargs = *state});
	struct rte_mbuf *packets[100];
	unsigned int waiting = 0;

	for (unsigned int round = 0; round < 200; round++) {
		unsigned int more = random_below(100 - waiting), fewer;

		waiting += wire_inject_numbered(port, 0, more, 60);
		assert_waiting(port, waiting);
		fewer = port_receive(port, 0, packets, random_below(waiting + 1));
		rte_pktmbuf_free_bulk(packets, fewer);
		waiting -= fewer;
		assert_waiting(port, waiting);
	}
	assert_int_equal(rte_eth_rx_descriptor_status(port->id, 0, UINT16_MAX), -EINVAL);
}

/* An offset counts from where the next packet will go, so the newest is the ring's last. */
static void
tx_descriptor_status_tells_what_the_nic_still_holds(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mbuf *packets[64];

	assert_int_equal(rte_eth_tx_descriptor_status(port->id, 0, 255), RTE_ETH_TX_DESC_DONE);
	for (unsigned int i = 0; i < 64; i++)
		packets[i] = mbuf_numbered(port->pool, i, 60);
	assert_int_equal(rte_eth_tx_burst(port->id, 0, packets, 64), 64);
	for (uint16_t offset = 0; offset < 256; offset++)
		assert_int_equal(rte_eth_tx_descriptor_status(port->id, 0, offset),
				 offset < 256 - 64 ? RTE_ETH_TX_DESC_DONE : RTE_ETH_TX_DESC_FULL);
	rdmapmd_sim_settle();
	assert_int_equal(rte_eth_tx_descriptor_status(port->id, 0, 256 - 64), RTE_ETH_TX_DESC_DONE);
	assert_int_equal(rte_eth_tx_descriptor_status(port->id, 0, 256), -EINVAL);
}

/* The queue whose interrupt comes in that time, or -1. */
static int
woken_queue(int milliseconds)
{
	struct rte_epoll_event events[2];
	int count;

	rdmapmd_sim_settle();
	count = rte_epoll_wait(RTE_EPOLL_PER_THREAD, events, 2, milliseconds);
	assert_in_range(count, 0, 1);
	return count == 0 ? -1 : (int)(uintptr_t)events[0].epdata.data;
}

static void
watch_queues(const struct port *port)
{
	for (uintptr_t queue = 0; queue < 2; queue++)
		assert_ok(rte_eth_dev_rx_intr_ctl_q(port->id, queue, RTE_EPOLL_PER_THREAD,
						    RTE_INTR_EVENT_ADD, (void *)queue));
}

/* More rounds than the NIC's two-bit sequence number counts. */
static void
sleep_and_wake(struct port *port)
{
	for (unsigned int round = 0; round < 12; round++) {
		uint16_t queue = random_below(2);
		struct shape shape = shape_for_queue(port, queue);

		assert_on_queue(port, &shape, queue);
		assert_int_equal(woken_queue(0), -1);
		assert_ok(rte_eth_dev_rx_intr_enable(port->id, queue));
		assert_int_equal(woken_queue(0), -1);
		for (unsigned int i = 0; i <= round; i++)
			inject(port, &shape);
		assert_int_equal(woken_queue(PATIENCE_MS), queue);
		assert_ok(rte_eth_dev_rx_intr_disable(port->id, queue));
		assert_int_equal(woken_queue(0), -1);
		assert_int_equal(collect(port, NULL, 0), round + 1);
	}
}

static struct port *
open_with_interrupts(void **state)
{
	struct port *port = probe_two_queues(state);

	port->config.conf.intr_conf.rxq = 1;
	port_configure(port);
	port_start(port);
	watch_queues(port);
	return port;
}

static void
an_armed_queue_wakes_its_thread_also_after_a_restart(void **state)
{
	struct port *port = open_with_interrupts(state);

	assert_true(rte_eth_dev_rx_intr_ctl_q_get_fd(port->id, 1) >= 0);
	sleep_and_wake(port);
	port_stop(port);
	port_start(port);
	watch_queues(port);
	sleep_and_wake(port);
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 1));
	sleep_and_wake(port);
}

static void
a_frame_that_came_just_before_arming_wakes_the_thread(void **state)
{
	struct port *port = open_with_interrupts(state);
	struct shape shape = shape_for_queue(port, 1);

	inject(port, &shape);
	assert_ok(rte_eth_dev_rx_intr_enable(port->id, 1));
	assert_int_equal(woken_queue(PATIENCE_MS), 1);
	/* The port must close although the event was never taken. */
}

/* The NIC cannot be disarmed, so an event may follow a sleep that ended by a timeout. */
static void
interrupts_go_on_after_a_sleep_that_timed_out(void **state)
{
	struct port *port = open_with_interrupts(state);
	struct shape shape = shape_for_queue(port, 0);

	for (unsigned int round = 0; round < 6; round++) {
		assert_ok(rte_eth_dev_rx_intr_enable(port->id, 0));
		assert_int_equal(woken_queue(0), -1);
		assert_ok(rte_eth_dev_rx_intr_disable(port->id, 0));
		assert_on_queue(port, &shape, 0);
		assert_ok(rte_eth_dev_rx_intr_enable(port->id, 0));
		inject(port, &shape);
		assert_int_equal(woken_queue(PATIENCE_MS), 0);
		assert_ok(rte_eth_dev_rx_intr_disable(port->id, 0));
		assert_int_equal(collect(port, NULL, 0), 1);
	}
}

static void
arming_without_interrupts_in_the_configuration_does_no_harm(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	assert_ok(rte_eth_dev_rx_intr_enable(port->id, 0));
	assert_traffic_flows(port);
}

/* What rte_power_monitor() asks before it sleeps. */
static bool
may_sleep(const struct rte_power_monitor_cond *condition, uint64_t *value)
{
	*value = 0;
	memcpy(value, (const void *)(uintptr_t)condition->addr, condition->size);
	return condition->fn(*value, condition->opaque) == 0;
}

static void
the_monitored_address_changes_when_a_frame_arrives(void **state)
{
	struct port *port = port_open(&(struct port_config){.devargs = *state, .rx_ring = 64});
	struct rte_power_monitor_cond condition;
	struct rte_mbuf *packet;
	uint64_t before, after;

	for (unsigned int round = 0; round < 300; round++) {
		unsigned int count = random_between(1, 20);

		assert_ok(rte_eth_get_monitor_addr(port->id, 0, &condition));
		assert_true(may_sleep(&condition, &before));
		assert_int_equal(wire_inject_numbered(port, 0, count, 60), count);
		assert_false(may_sleep(&condition, &after));
		assert_int_not_equal(after, before);
		while (count-- > 0) {
			assert_ok(rte_eth_get_monitor_addr(port->id, 0, &condition));
			assert_false(may_sleep(&condition, &after));
			assert_int_equal(port_receive(port, 0, &packet, 1), 1);
			rte_pktmbuf_free(packet);
		}
	}
}

#define EACH_PATH(function)                                                       \
	TEST_WITH(function, "vector", ""), TEST_WITH(function, "scalar", SCALAR), \
		TEST_WITH(function, "striding", STRIDING)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		EACH_PATH(a_stopped_rx_queue_gives_its_mbufs_back_and_the_other_runs_on),
		EACH_PATH(a_stopped_tx_queue_finishes_its_packets_and_the_other_runs_on),
		TEST(a_tx_queue_stops_although_the_nic_does_not_finish),
		EACH_PATH(deferred_queues_wait_to_be_started),
		TEST(queue_info_tells_what_the_queue_got),
		TEST(the_burst_mode_names_the_variant),
		EACH_PATH(queue_count_and_descriptor_status_follow_the_waiting_frames),
		TEST(tx_descriptor_status_tells_what_the_nic_still_holds),
		EACH_PATH(an_armed_queue_wakes_its_thread_also_after_a_restart),
		TEST(a_frame_that_came_just_before_arming_wakes_the_thread),
		TEST(interrupts_go_on_after_a_sleep_that_timed_out),
		TEST(arming_without_interrupts_in_the_configuration_does_no_harm),
		EACH_PATH(the_monitored_address_changes_when_a_frame_arrives),
	};

	harness_init(NULL);
	/* DPDK opens a thread's epoll descriptor at its first use, which would look like a leak. */
	rte_epoll_wait(RTE_EPOLL_PER_THREAD, &(struct rte_epoll_event){0}, 1, 0);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
