/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults in a whole port: its link, its kernel interface and its device. */

#include <stdatomic.h>

#include "variants.h"

#define AWAIT(condition)                                         \
	for (double end_ = seconds_now() + 60; !(condition);) {  \
		if (seconds_now() > end_)                        \
			fail_msg("waited in vain: " #condition); \
		rte_delay_us_sleep(200);                         \
	}

static atomic_uint events[RTE_ETH_EVENT_MAX];

static int
count_event(uint16_t id __rte_unused, enum rte_eth_event_type type, void *argument __rte_unused,
	    void *result __rte_unused)
{
	events[type]++;
	return 0;
}

static void
stop_listening(void)
{
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id) {
		AWAIT(rte_eth_dev_callback_unregister(id, RTE_ETH_EVENT_INTR_LSC, count_event,
						      NULL) != -EAGAIN);
		AWAIT(rte_eth_dev_callback_unregister(id, RTE_ETH_EVENT_INTR_RMV, count_event,
						      NULL) != -EAGAIN);
	}
}

static struct port *
open_listening(struct port_config config)
{
	struct port *port;

	config.conf.intr_conf.lsc = config.conf.intr_conf.rmv = 1;
	port = port_open(&config);
	events[RTE_ETH_EVENT_INTR_LSC] = events[RTE_ETH_EVENT_INTR_RMV] = 0;
	assert_ok(
		rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_LSC, count_event, NULL));
	assert_ok(
		rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_RMV, count_event, NULL));
	return port;
}

static bool
link_is_up(const struct port *port)
{
	struct rte_eth_link link;

	assert_ok(rte_eth_link_get_nowait(port->id, &link));
	return link.link_status;
}

static void
await_link(const struct port *port, bool up, unsigned int changes)
{
	rdmapmd_sim_sync();
	AWAIT(events[RTE_ETH_EVENT_INTR_LSC] >= changes);
	assert_int_equal(link_is_up(port), up);
}

static void
traffic_resumes_after_a_link_flap(void **state __rte_unused)
{
	struct port *port = open_listening((struct port_config){0});

	for (unsigned int flap = 0; flap < 3; flap++) {
		rdmapmd_sim_set_link(0, false);
		await_link(port, false, 2 * flap + 1);
		assert_int_equal(wire_inject_numbered(port, 0, 1, 60), 0);
		port_send(port, 0, mbuf_numbered(port->pool, 0, 60));
		assert_wire_empty(port);
		rdmapmd_sim_set_link(0, true);
		await_link(port, true, 2 * flap + 2);
		assert_traffic_flows(port);
	}
	assert_int_equal(events[RTE_ETH_EVENT_INTR_LSC], 6);
	stop_listening();
}

static void
a_port_follows_its_interface_when_that_is_renamed(void **state __rte_unused)
{
	struct port *port = open_listening((struct port_config){0});

	run_command("ip link set sim0 down && ip link set sim0 name uplink");
	await_link(port, false, 1);
	run_command("ip link set uplink up");
	await_link(port, true, 2);
	assert_traffic_flows(port);
	assert_ok(rte_eth_dev_set_mtu(port->id, 1400));
	run_command("ip link show uplink | grep -q 'mtu 1400'");
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));

	run_command("ip link set uplink down && ip link set uplink name sim0");
	await_link(port, false, 3);
	run_command("ip link set sim0 up");
	await_link(port, true, 4);
	assert_traffic_flows(port);
	stop_listening();
}

static void
keep_bursting(struct port *port, struct rte_mempool *pool)
{
	for (int round = 0; round < 40; round++) {
		struct rte_mbuf *packets[16];
		uint16_t count = rte_eth_rx_burst(port->id, 0, packets, 16), sent;

		rte_pktmbuf_free_bulk(packets, count);
		for (count = 0; count < 16 && !rte_mempool_empty(pool); count++)
			packets[count] = mbuf_numbered(pool, count, 300);
		sent = rte_eth_tx_burst(port->id, 0, packets, count);
		rte_pktmbuf_free_bulk(packets + sent, count - sent);
		rte_eth_tx_done_cleanup(port->id, 0, 0);
		rdmapmd_sim_step();
	}
}

static void
lose_device(const struct variant *variant, bool vanishes)
{
	struct port_config config = variant_config(variant);
	struct port *bystander = port_open(&(struct port_config){.nic = 1}), *port;

	config.conf.txmode.offloads &= ~FAST_FREE;
	port = open_listening(config);
	wire_inject_numbered(port, 0, 100, 200);
	rdmapmd_sim_set_delay(3, 3, test_seed());
	keep_bursting(port, port->pool);
	wire_inject_numbered(port, 0, 100, 200);
	assert_false(rte_eth_dev_is_removed(port->id));

	(vanishes ? rdmapmd_sim_remove : rdmapmd_sim_fatal)(0);
	keep_bursting(port, pool_map(0, 1, 0));
	keep_bursting(port, port->pool);
	AWAIT(events[RTE_ETH_EVENT_INTR_RMV] != 0);
	assert_true(rte_eth_dev_is_removed(port->id));
	keep_bursting(port, port->pool);
	assert_int_not_equal(rte_eth_promiscuous_disable(port->id), 0);
	assert_traffic_flows(bystander);
	stop_listening();
	assert_int_equal(events[RTE_ETH_EVENT_INTR_RMV], 1);
	port_close(port);

	if (vanishes) {
		assert_null(port_try_probe(&config));
		rdmapmd_sim_restore(0);
		rdmapmd_sim_sync();
	}
	assert_traffic_flows(port_open(&config));
}

static void
a_fatal_error_under_traffic_is_survived(void **state)
{
	lose_device(*state, false);
}

static void
removal_under_traffic_is_survived(void **state)
{
	lose_device(*state, true);
}

static void
a_new_probe_need_not_wait_for_the_dead_port_to_close(void **state __rte_unused)
{
	struct port *dead = open_listening((struct port_config){0}), *port;

	rdmapmd_sim_fatal(0);
	AWAIT(events[RTE_ETH_EVENT_INTR_RMV] != 0);
	stop_listening();
	port_stop(dead);
	assert_int_equal(port_try_start(dead), -EIO);
	assert_logged("probe it again");
	port = port_open(&(struct port_config){0});
	port_close(dead);
	assert_traffic_flows(port);
}

HARNESS_MAIN(TEST(traffic_resumes_after_a_link_flap),
	     TEST(a_port_follows_its_interface_when_that_is_renamed),
	     TEST_VARIANT(a_fatal_error_under_traffic_is_survived, reference),
	     TEST_VARIANT(a_fatal_error_under_traffic_is_survived, avx2),
	     TEST_VARIANT(removal_under_traffic_is_survived, avx2_offloads),
	     TEST_VARIANT(removal_under_traffic_is_survived, striding),
	     TEST(a_new_probe_need_not_wait_for_the_dead_port_to_close))
