/* SPDX-License-Identifier: BSD-3-Clause */

/* Setting up and starting an Rx queue, also while its port runs. */

#include <rte_interrupts.h>
#include <rte_power_intrinsics.h>

#include "paths.h"

static struct port *
open_two(void **state)
{
	struct port_config config = rss_config(2, RSS_ALL);
	struct port *port;

	config.conf.intr_conf.rxq = 1;
	config.rx_ring = 1024;
	port = path_open(state, config);
	rule_add(port, RULE(TO_PORT(7), {MARK(70), QUEUE(1)}));
	rule_add(port, RULE(TO_PORT(8), {QUEUE(0)}));
	return port;
}

static int
try_setup(struct port *port, uint16_t size, uint64_t offloads, struct rte_mempool *pool)
{
	return rte_eth_rx_queue_setup(port->id, 1, size, SOCKET_ID_ANY,
				      &(struct rte_eth_rxconf){.offloads = offloads}, pool);
}

static void
a_stopped_queue_gets_a_new_ring_and_keeps_its_flows_and_rules(void **state)
{
	struct port *port = open_two(state);
	struct rte_mempool *pool = port->pool;
	struct shape flows[32];
	uint16_t queues[32];
	uint64_t received;

	for (unsigned int i = 0; i < RTE_DIM(flows); i++) {
		flows[i] = (struct shape){.outer = random_flow(i % 2, IPPROTO_TCP)};
		queues[i] = assert_received(port, &flows[i]).queue;
	}
	for (uint16_t size = 128; size <= 512; size *= 2) {
		struct rte_mempool *old = pool;
		struct rte_eth_rxq_info info;
		struct arrival arrival;

		received = port_stats(port).ipackets;
		pool = pool_create(1024, size);
		assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
		assert_ok(try_setup(port, size,
				    RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_VLAN_STRIP,
				    pool));
		assert_int_equal(port_stats(port).ipackets, received);
		if (old != port->pool)
			pool_free(old);
		assert_on_queue(port, FOR_PORT(8), 0);
		assert_not_received(port, FOR_PORT(7));
		assert_ok(rte_eth_dev_rx_queue_start(port->id, 1));

		assert_ok(rte_eth_rx_queue_info_get(port->id, 1, &info));
		assert_int_equal(info.nb_desc, size);
		assert_ptr_equal(info.mp, pool);
		arrival = assert_received(
			port, SHAPE(.outer.destination_port = 7, .tags = 1, .length = 1400));
		assert_int_equal(arrival.queue, 1);
		assert_int_equal(arrival.mark, 70);
		assert_int_equal(arrival.length, 1396);
		for (unsigned int i = 0; i < RTE_DIM(flows); i++) {
			arrival = assert_received(port, &flows[i]);
			assert_int_equal(arrival.queue, queues[i]);
			assert_true(arrival.ol_flags & RTE_MBUF_F_RX_RSS_HASH);
		}
	}
}

static void
a_rule_for_another_queue_loses_no_frame_meanwhile(void **state)
{
	struct port *port = open_two(state);
	const struct shape shapes[] = {{.outer.destination_port = 8}};

	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
	assert_undisturbed(port, shapes, try_setup(port, 512, 0, pool_create(1024, 0)));
}

static void
a_thread_still_wakes_for_the_new_queue(void **state)
{
	struct port *port = open_two(state);
	struct rte_epoll_event event;

	assert_ok(rte_eth_dev_rx_intr_ctl_q(port->id, 1, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_ADD,
					    NULL));
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
	assert_ok(try_setup(port, 64, 0, port->pool));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 1));
	assert_ok(rte_eth_dev_rx_intr_enable(port->id, 1));
	rdmapmd_sim_settle();
	assert_int_equal(rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, 0), 0);
	inject(port, FOR_PORT(7));
	assert_int_equal(rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, PATIENCE_MS), 1);
}

static void
a_set_up_that_fails_at_any_command_can_be_repeated(void **state)
{
	struct port *port = open_two(state);
	unsigned int refusals = 0;

	log_echo(false);
	assert_int_equal(try_setup(port, 64, 0, port->pool), -EBUSY);
	for (unsigned int command = 0, spared = 0; spared == 0; command++) {
		int result;

		assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
		rdmapmd_sim_fail_command(command, ENOMEM, true);
		result = try_setup(port, 64, 0, port->pool);
		spared = rdmapmd_sim_clear_faults();
		if (result != 0) {
			assert_int_equal(result, -ENOMEM);
			assert_ok(try_setup(port, 64, 0, port->pool));
			refusals++;
		}
		assert_ok(rte_eth_dev_rx_queue_start(port->id, 1));
		assert_int_equal(assert_received(port, FOR_PORT(7)).mark, 70);
		assert_on_queue(port, FOR_PORT(8), 0);
		assert_received(port, FOR_PORT(9));
	}
	/* The channel, the CQ and the RQ. Steering tries again by itself. */
	assert_true(refusals >= 3);
}

static void
a_port_runs_on_and_stops_without_a_queue_that_was_refused(void **state)
{
	struct port *port = open_two(state);
	struct rte_mbuf *packets[4];

	log_echo(false);
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 1));
	assert_ok(rte_eth_dev_set_mtu(port->id, 9000));
	assert_int_equal(try_setup(port, 256, 0, pool_create(300, 64)), -ENOTSUP);
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	assert_true(rte_eth_dev_rx_queue_start(port->id, 1) < 0);
	assert_int_equal(rte_eth_rx_burst(port->id, 1, packets, 4), 0);
	assert_int_equal(rte_eth_rx_queue_count(port->id, 1), 0);
	assert_int_equal(rte_eth_rx_descriptor_status(port->id, 1, 0), -EINVAL);
	assert_int_equal(rte_eth_get_monitor_addr(port->id, 1, &(struct rte_power_monitor_cond){0}),
			 -EINVAL);
	assert_true(rte_eth_dev_rx_intr_enable(port->id, 1) < 0);
	assert_int_equal(rte_eth_rx_descriptor_dump(port->id, 1, 0, 1, stderr), -EINVAL);
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, RTE_ETH_VLAN_STRIP_OFFLOAD));
	assert_ok(rte_eth_promiscuous_disable(port->id));
	inject(port, FOR_PORT(8));
	assert_int_equal(port_receive(port, 0, packets, 4), 1);
	rte_pktmbuf_free(packets[0]);
	assert_int_equal(port_stats(port).ipackets, 1);
	port_stop(port);
	assert_ok(try_setup(port, 256, 0, port->pool));
	port_start(port);
	assert_received(port, FOR_PORT(8));
}

static void
shift_buffer(struct rte_mempool *pool __rte_unused, void *distance, void *mbuf,
	     unsigned int index __rte_unused)
{
	((struct rte_mbuf *)mbuf)->buf_addr =
		RTE_PTR_ADD(((struct rte_mbuf *)mbuf)->buf_addr, (intptr_t)distance);
}

static void
mbufs_that_point_outside_their_pool_are_refused(void **state)
{
	struct port *port = path_probe(state, (struct port_config){0});

	log_echo(false);
	port_configure(port);
	for (intptr_t distance = -(1 << 30); distance <= 1 << 30; distance += INT64_C(2) << 30) {
		rte_mempool_obj_iter(port->pool, shift_buffer, (void *)distance);
		assert_int_equal(port_try_start(port), -ENOTSUP);
		assert_pool_full(port->pool);
		rte_mempool_obj_iter(port->pool, shift_buffer, (void *)-distance);
	}
	assert_logged("rte_pktmbuf_pool_create_extbuf()");
	port_start(port);
	assert_traffic_flows(port);
}

#define ONE_PATH(function) PATH(true, function, "128", NAME_128, 128, "")

HARNESS_MAIN(ALL_PATHS(a_stopped_queue_gets_a_new_ring_and_keeps_its_flows_and_rules),
	     ONE_PATH(a_rule_for_another_queue_loses_no_frame_meanwhile),
	     ONE_PATH(a_thread_still_wakes_for_the_new_queue),
	     ONE_PATH(a_set_up_that_fails_at_any_command_can_be_repeated),
	     STRIDING_PATH(a_set_up_that_fails_at_any_command_can_be_repeated),
	     ALL_PATHS(a_port_runs_on_and_stops_without_a_queue_that_was_refused),
	     ONE_PATH(mbufs_that_point_outside_their_pool_are_refused))
