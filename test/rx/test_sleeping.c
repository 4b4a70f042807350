/* SPDX-License-Identifier: BSD-3-Clause */

/* A thread that sleeps on a queue which can get no CQE. */

#include <infiniband/mlx5dv.h>

#include <rte_interrupts.h>

#include "paths.h"

static struct port *
open_watched(void **state, struct port_config config)
{
	struct port *port;

	config.conf.intr_conf.rxq = 1;
	port = path_open(state, config);
	assert_ok(rte_eth_dev_rx_intr_ctl_q(port->id, 0, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_ADD,
					    NULL));
	return port;
}

static bool
wakes(int milliseconds)
{
	struct rte_epoll_event event;

	rdmapmd_sim_settle();
	return rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, milliseconds) > 0;
}

/* A healthy queue wakes its thread for frames, and for nothing else. */
static void
assert_sleeps_soundly(struct port *port)
{
	assert_ok(rte_eth_dev_rx_intr_disable(port->id, 0));
	assert_ok(rte_eth_dev_rx_intr_enable(port->id, 0));
	assert_false(wakes(10));
	assert_int_equal(wire_inject_numbered(port, 5, 3, 60), 3);
	assert_true(wakes(PATIENCE_MS));
	assert_ok(rte_eth_dev_rx_intr_disable(port->id, 0));
	assert_arrived(port, 5, 3, 60);
}

static void
a_queue_armed_without_mbufs_receives_again_once_they_are_back(void **state)
{
	struct port *port = open_watched(
		state, (struct port_config){.rx_ring = 64, .pool = pool_create(100, 0)});
	struct rte_mbuf *held[100];
	unsigned int count = 0;

	while (count < RTE_DIM(held)) {
		assert_int_equal(wire_inject_numbered(port, 0, 1, 60), 1);
		count += port_receive(port, 0, &held[count], 1);
	}
	for (int round = 0; round < 3; round++) {
		/* Striding has buffers of its own, and a frame that waits in one is the alarm. */
		wire_inject_numbered(port, 0, round == 0, 60);
		assert_arrived(port, 0, 0, 60);
		assert_ok(rte_eth_dev_rx_intr_enable(port->id, 0));
		assert_true(wakes(PATIENCE_MS));
		assert_ok(rte_eth_dev_rx_intr_disable(port->id, 0));
	}
	rte_pktmbuf_free_bulk(held, count);
	assert_arrived(port, 0, path_strides(state), 60);
	assert_sleeps_soundly(port);
}

static void
a_queue_armed_while_its_reset_is_refused_recovers(void **state)
{
	struct port *port = open_watched(state, (struct port_config){0});

	log_echo(false);
	rdmapmd_sim_fail_rx(0, 0, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	wire_inject_numbered(port, 0, 1, 60);
	/* The first command takes the RQ out of its error state, and the second is refused. */
	rdmapmd_sim_fail_command(1, EIO, true);
	assert_arrived(port, 0, 0, 60);
	assert_logged("refuses to reset");
	while (port_xstat(port, "rx_queue_resets") == 0) {
		assert_ok(rte_eth_dev_rx_intr_enable(port->id, 0));
		assert_true(wakes(PATIENCE_MS));
		assert_ok(rte_eth_dev_rx_intr_disable(port->id, 0));
		assert_arrived(port, 0, 0, 60);
	}
	assert_sleeps_soundly(port);
}

HARNESS_MAIN(ALL_PATHS(a_queue_armed_without_mbufs_receives_again_once_they_are_back),
	     ALL_PATHS(a_queue_armed_while_its_reset_is_refused_recovers))
