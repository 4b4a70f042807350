/* SPDX-License-Identifier: BSD-3-Clause */

/* A Tx queue's resets, counters, dump, rate limit, and set-up on a running port. */

#include <infiniband/mlx5dv.h>
#include <stdlib.h>
#include <unistd.h>

#include "observe.h"

static void
assert_sends(struct port *port, uint16_t queue)
{
	port_send(port, queue, mbuf_numbered(port->pool, queue, 1000));
	assert_wire_numbered(port, queue, 1000);
}

static void
fail_queue(struct port *port)
{
	rdmapmd_sim_fail_tx(0, 0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	port_send(port, 0, mbuf_numbered(port->pool, 0, 60));
	assert_wire_empty(port);
}

static void
the_burst_after_an_error_goes_out(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	for (uint64_t errors = 1; errors <= 3; errors++) {
		fail_queue(port);
		assert_sends(port, 0);
		assert_int_equal(port_xstat(port, "tx_queue_resets"), errors);
		assert_int_equal(port_xstat(port, "tx_reset_dropped_packets"), errors);
	}
	assert_int_equal(port_xstat(port, "tx_queue_resets_refused"), 0);
}

static void
a_failed_queue_can_be_stopped_and_started(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	fail_queue(port);
	assert_ok(rte_eth_dev_tx_queue_stop(port->id, 0));
	assert_ok(rte_eth_dev_tx_queue_start(port->id, 0));
	assert_sends(port, 0);
}

static void
a_refused_reset_is_logged_once_and_tried_again(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 0, 60);

	log_echo(false);
	fail_queue(port);
	for (uint64_t refusals = 1; refusals <= 2; refusals++) {
		do {
			/* The command after the query. */
			rdmapmd_sim_fail_command(1, EINVAL, false);
			assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 1), 0);
		} while (rdmapmd_sim_clear_faults() != 0 && usleep(2000) == 0);
		assert_int_equal(port_xstat(port, "tx_queue_resets_refused"), refusals);
	}
	assert_int_equal(log_count("cannot reset a failed send queue"), 1);
	assert_eventually(rte_eth_tx_burst(port->id, 0, &packet, 1) == 1);
	rdmapmd_sim_settle();
	assert_wire_numbered(port, 0, 60);
}

static void
each_cause_of_a_drop_has_its_counter(void **state __rte_unused)
{
	static const char *const names[] = {
		"tx_too_short_errors", "tx_too_long_errors", "tx_too_many_segments_errors",
		"tx_bad_chain_errors", "tx_bad_tso_errors",  "tx_unknown_memory_errors",
		"tx_cannot_pin_errors"};
	struct port *port = port_open(
		&(struct port_config){.devargs = "max_pinned=8M",
				      .conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO |
							      RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	static uint8_t outside[100];
	struct rte_mbuf *packets[] = {
		mbuf_from(port->pool, outside, 13),
		mbuf_numbered(port->pool, 0, 1519),
		mbuf_to_send(port->pool, SHAPE(.length = 600), 0, 10),
		mbuf_to_send(port->pool, SHAPE(.length = 500), 0, 300),
		mbuf_to_send(port->pool, SHAPE(.outer.protocol = IPPROTO_TCP),
			     RTE_MBUF_F_TX_TCP_SEG, 0),
		rte_pktmbuf_alloc(port->pool),
		mbuf_numbered(pool_create(4000, 0), 0, 60),
	};
	/* The second reference keeps it from needing a callback. */
	struct rte_mbuf_ext_shared_info shared = {.free_cb = (rte_mbuf_extbuf_free_callback_t)abort,
						  .refcnt = 2};

	log_echo(false);
	packets[3]->pkt_len++;
	packets[4]->tso_segsz = 0;
	rte_pktmbuf_attach_extbuf(packets[5], outside, 0, sizeof(outside), &shared);
	rte_pktmbuf_append(packets[5], sizeof(outside));
	for (unsigned int i = 0; i < RTE_DIM(names); i++) {
		port_send(port, 0, packets[i]);
		for (unsigned int j = 0; j < RTE_DIM(names); j++)
			assert_int_equal(port_xstat(port, names[j]), j <= i);
	}
	assert_int_equal(port_stats(port).oerrors, RTE_DIM(names));
	assert_logged("pin_all_pools=1");
}

static bool
is_refused(struct port *port)
{
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 0, 60);

	return port_offer(port, 0, &packet, 1) == 0;
}

static void
a_queue_that_stops_completing_says_so_once(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_ring = 16});
	unsigned int held = 0;

	log_echo(false);
	rdmapmd_sim_set_stalled(0, true);
	while (!is_refused(port))
		held++;
	assert_eventually(is_refused(port) && log_count("Tx queue 0 has completed nothing") != 0);
	for (int i = 0; i < 100; i++)
		assert_true(is_refused(port));
	assert_int_equal(log_count("has completed nothing"), 1);
	assert_int_equal(port_xstat(port, "tx_queue_stalls"), 1);
	port_stop(port);
	rdmapmd_sim_set_stalled(0, false);
	assert_int_equal(port_xstat(port, "tx_stop_dropped_packets"), held);
}

static void
the_descriptor_dump_shows_the_ring(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_ring = 256});
	char text[4096] = "";
	FILE *file = fmemopen(text, sizeof(text), "w");

	log_echo(false);
	port_send(port, 0, mbuf_numbered(port->pool, 0, 0x123 + (nic_generation() == 4 ? 18 : 0)));
	assert_ok(rte_eth_tx_descriptor_dump(port->id, 0, 255, 2, file));
	assert_int_equal(rte_eth_tx_descriptor_dump(port->id, 0, 256, 1, file), -EINVAL);
	assert_int_equal(rte_eth_tx_descriptor_dump(port->id, 0, 0, 257, file), -EINVAL);
	port_stop(port);
	assert_int_equal(rte_eth_tx_descriptor_dump(port->id, 0, 0, 1, file), -EINVAL);
	assert_ok(fclose(file));
	assert_non_null(strstr(text, "WQEBB 255 (free)"));
	assert_non_null(strstr(text, "WQEBB 0 (posted)"));
	/* A SEND or an eMPW at index 0, and its data segment's length. */
	assert_non_null(strstr(text, nic_generation() == 4 ? "00000000: 00 00 00 0A"
							   : "00000000: 00 00 00 29"));
	assert_non_null(strstr(text, ": 00 00 01 23"));
}

/* The rate in Mbit/s at which the NIC sends from the queue, or 0. */
static uint64_t
rate_of(struct port *port, uint16_t queue)
{
	uint64_t before = rdmapmd_sim_counters(0).tx_paced_ns, ns;

	assert_sends(port, queue);
	ns = rdmapmd_sim_counters(0).tx_paced_ns - before;
	return ns != 0 ? UINT64_C(8000000) / ns : 0;
}

static void
a_rate_limit_binds_its_queue_through_resets_and_restarts(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.tx_queues = 2});

	log_echo(false);
	port_configure(port);
	port_start(port);
	assert_ok(rte_eth_set_queue_rate_limit(port->id, 0, 100));
	assert_int_equal(rate_of(port, 0), 100);
	assert_int_equal(rate_of(port, 1), 0);
	fail_queue(port);
	assert_int_equal(rate_of(port, 0), 100);
	fail_queue(port);
	assert_ok(rte_eth_set_queue_rate_limit(port->id, 0, 200));
	assert_int_equal(rate_of(port, 0), 200);
	assert_ok(rte_eth_dev_tx_queue_stop(port->id, 1));
	assert_ok(rte_eth_set_queue_rate_limit(port->id, 1, 2500));
	assert_ok(rte_eth_dev_tx_queue_start(port->id, 1));
	assert_int_equal(rate_of(port, 1), 2500);
	port_stop(port);
	port_start(port);
	assert_int_equal(rate_of(port, 0), 200);
	assert_ok(rte_eth_set_queue_rate_limit(port->id, 0, 0));
	assert_int_equal(rate_of(port, 0), 0);
	assert_int_equal(rte_eth_set_queue_rate_limit(port->id, 2, 100), -EINVAL);
}

static void
one_rate_too_many_is_refused_and_the_old_one_stays(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_queues = 128, .tx_ring = 16});

	log_echo(false);
	for (uint16_t i = 0; i < 128; i++)
		assert_ok(rte_eth_set_queue_rate_limit(port->id, i, 100 + i % 127));
	assert_int_equal(rte_eth_set_queue_rate_limit(port->id, 127, 1000), -ENOSPC);
	assert_logged("table of rate limits is full");
	assert_ok(rte_eth_dev_tx_queue_stop(port->id, 127));
	assert_ok(rte_eth_dev_tx_queue_start(port->id, 127));
	assert_int_equal(rate_of(port, 127), 100);
}

static void
a_nic_without_pacing_refuses_a_rate(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	assert_int_equal(rte_eth_set_queue_rate_limit(port->id, 0, 100), -ENOTSUP);
	assert_logged("no packet pacing");
	assert_ok(rte_eth_set_queue_rate_limit(port->id, 0, 0));
}

static int
set_up_again(struct port *port, uint16_t size, struct rte_eth_txconf conf)
{
	return rte_eth_tx_queue_setup(port->id, 1, size, SOCKET_ID_ANY, &conf);
}

static void
stop_queue(struct port *port)
{
	rdmapmd_sim_set_stepped(false);
	assert_ok(rte_eth_dev_tx_queue_stop(port->id, 1));
	rdmapmd_sim_set_stepped(true);
}

static void
a_queue_is_set_up_anew_while_the_other_runs(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_queues = 2});
	struct shape tagged = {.tags = 1, .tci = {7}, .length = 100};
	struct rte_eth_txq_info info;
	struct rte_mbuf *packet;

	log_echo(false);
	assert_sends(port, 1);
	assert_int_equal(set_up_again(port, 512, (struct rte_eth_txconf){0}), -EBUSY);
	stop_queue(port);
	/* With an offload that the port's bursts had no need of at its start. */
	assert_ok(set_up_again(
		port, 512, (struct rte_eth_txconf){.offloads = RTE_ETH_TX_OFFLOAD_VLAN_INSERT}));
	assert_ok(rte_eth_tx_queue_info_get(port->id, 1, &info));
	assert_int_equal(info.nb_desc, 512);
	port_send(port, 1, mbuf_to_send(port->pool, &tagged, RTE_MBUF_F_TX_VLAN, 0));
	assert_sent(port, &tagged);
	assert_sends(port, 0);

	stop_queue(port);
	assert_ok(set_up_again(port, 64, (struct rte_eth_txconf){.tx_deferred_start = 1}));
	packet = mbuf_numbered(port->pool, 0, 60);
	assert_int_equal(port_offer(port, 1, &packet, 1), 0);
	assert_ok(rte_eth_dev_tx_queue_start(port->id, 1));
	assert_sends(port, 1);
	assert_int_equal(port_stats(port).opackets, 4);
}

static void
a_failed_set_up_leaves_a_stopped_queue_and_a_running_port(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_queues = 2});
	unsigned int failures = 0;

	log_echo(false);
	stop_queue(port);
	for (;; failures++) {
		struct rte_mbuf *packet;

		rdmapmd_sim_fail_command(failures, ENOMEM, true);
		if (set_up_again(port, 128, (struct rte_eth_txconf){0}) == 0)
			break;
		packet = mbuf_numbered(port->pool, 0, 60);
		assert_int_equal(port_offer(port, 1, &packet, 1), 0);
		assert_int_equal(rte_eth_dev_tx_queue_start(port->id, 1), -EINVAL);
		assert_sends(port, 0);
	}
	assert_int_equal(rdmapmd_sim_clear_faults(), 1);
	assert_true(failures >= 5);
	assert_sends(port, 1);
}

/* ethdev frees the old queue before it checks the offloads, and leaves NULL in its place. */
static void
every_call_is_safe_on_a_queue_that_ethdev_has_freed(void **state)
{
	struct port *port = port_open(&(struct port_config){.devargs = *state, .tx_queues = 2});
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 0, 60);

	log_echo(false);
	stop_queue(port);
	assert_int_equal(
		set_up_again(port, 64,
			     (struct rte_eth_txconf){.offloads = RTE_ETH_TX_OFFLOAD_QINQ_INSERT}),
		-EINVAL);
	assert_int_equal(rte_eth_tx_prepare(port->id, 1, &packet, 1), 1);
	assert_int_equal(port_offer(port, 1, &packet, 1), 0);
	assert_int_equal(rte_eth_tx_done_cleanup(port->id, 1, 0), 0);
	assert_true(rte_eth_tx_descriptor_status(port->id, 1, 0) < 0);
	assert_int_equal(rte_eth_dev_tx_queue_start(port->id, 1), -EINVAL);
	assert_int_equal(rte_eth_set_queue_rate_limit(port->id, 1, 100), -EINVAL);
	assert_ok(set_up_again(port, 1, (struct rte_eth_txconf){0}));
	assert_sends(port, 1);
}

HARNESS_MAIN(TEST_WITH(every_call_is_safe_on_a_queue_that_ethdev_has_freed, "vector", ""),
	     TEST_WITH(every_call_is_safe_on_a_queue_that_ethdev_has_freed, "scalar", SCALAR),
	     TEST(the_burst_after_an_error_goes_out),
	     TEST(a_failed_queue_can_be_stopped_and_started),
	     TEST(a_refused_reset_is_logged_once_and_tried_again),
	     TEST(each_cause_of_a_drop_has_its_counter),
	     TEST_WITH(a_queue_that_stops_completing_says_so_once, "cx5", 0),
	     TEST(the_descriptor_dump_shows_the_ring),
	     TEST_WITH(a_rate_limit_binds_its_queue_through_resets_and_restarts, "cx5", 0),
	     TEST_WITH(one_rate_too_many_is_refused_and_the_old_one_stays, "cx5", 0),
	     TEST_WITH(a_nic_without_pacing_refuses_a_rate, "cx4", 0),
	     TEST(a_queue_is_set_up_anew_while_the_other_runs),
	     TEST(a_failed_set_up_leaves_a_stopped_queue_and_a_running_port))
