/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults in a queue: error completions, oversize frames, no buffers, a NIC that stops. */

#include <errno.h>
#include <infiniband/mlx5dv.h>

#include "variants.h"

static void
receive_numbered(struct port *port, uint32_t first, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *packet;

		assert_int_equal(port_receive(port, 0, &packet, 1), 1);
		assert_mbuf_numbered(packet, first + i, 200);
		rte_pktmbuf_free(packet);
	}
}

static void
assert_nothing_received(struct port *port)
{
	struct rte_mbuf *packet;

	assert_int_equal(port_receive(port, 0, &packet, 1), 0);
	rdmapmd_sim_settle();
	assert_int_equal(port_receive(port, 0, &packet, 1), 0);
}

static void
a_length_error_costs_one_frame_wherever_it_falls_in_a_run(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	uint64_t commands = rdmapmd_sim_counters(0).commands;

	rdmapmd_sim_set_compression(20, 20, 0);
	for (uint32_t lost = 0; lost < 40; lost++) {
		rdmapmd_sim_fail_rx(0, lost, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
		assert_int_equal(wire_inject_numbered(port, 0, 40, 200), 39);
		receive_numbered(port, 0, lost);
		receive_numbered(port, lost + 1, 39 - lost);
		assert_nothing_received(port);
	}
	assert_int_equal(rdmapmd_sim_counters(0).commands, commands);
	assert_int_equal(port_stats(port).ierrors, 40);
	assert_int_equal(port_stats(port).ipackets, 40 * 39);
}

static void
a_length_error_resets_a_striding_queue_and_all_it_loses_is_counted(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = STRIDING});

	rdmapmd_sim_fail_rx(0, 10, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
	assert_int_equal(wire_inject_numbered(port, 0, 40, 200), 39);
	receive_numbered(port, 0, 10);
	assert_nothing_received(port);
	assert_int_equal(port_stats(port).ierrors, 1);
	assert_int_equal(port_stats(port).imissed, 29);
	assert_traffic_flows(port);
}

static void
an_rx_queue_recovers_from_its_error_state(void **state)
{
	static const uint8_t syndromes[] = {MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
					    MLX5_CQE_SYNDROME_LOCAL_PROT_ERR};
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);

	rdmapmd_sim_set_compression(20, 20, 0);
	for (uint32_t good = 0; good < 40; good++) {
		rdmapmd_sim_fail_rx(0, good, syndromes[good % 2]);
		assert_int_equal(wire_inject_numbered(port, 0, 40, 200), good);
		receive_numbered(port, 0, good);
		assert_nothing_received(port);
		assert_int_equal(port_stats(port).ierrors, good + 1);
	}
	assert_int_equal(log_count("net_rdmapmd0: "), 1);
	assert_traffic_flows(port);
}

static void
a_tx_queue_recovers_and_counts_what_it_lost(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port;

	config.tx_queues = 2;
	port = port_open(&config);
	for (uint32_t good = 0; good < 70; good++) {
		uint64_t errors = port_stats(port).oerrors;
		struct rte_mbuf *packets[70];

		for (uint32_t i = 0; i < RTE_DIM(packets); i++)
			packets[i] = mbuf_numbered(port->pool, i, 64);
		rdmapmd_sim_fail_tx(0, good, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
		assert_int_equal(rte_eth_tx_burst(port->id, 0, packets, 70), 70);
		rdmapmd_sim_settle();
		port_send(port, 1, mbuf_numbered(port->pool, 1000, 64));
		port_reclaim(port, 0);
		for (uint32_t i = 0; i < good; i++)
			assert_wire_numbered(port, i, 64);
		assert_wire_numbered(port, 1000, 64);
		assert_wire_empty(port);
		/* The NIC does not say how far into the failing descriptor it got. */
		assert_in_range(port_stats(port).oerrors - errors, 70 - good, 70 - good + 31);
	}
	assert_int_equal(log_count("net_rdmapmd0: "), 1);
	assert_traffic_flows(port);
}

/* An application that never calls tx_done_cleanup, on a NIC that reports late. */
static void
bursts_alone_bring_a_tx_queue_back(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	uint32_t sent = 0, on_wire = 0, last = 0;
	uint8_t frame[100];

	rdmapmd_sim_set_delay(2, 3, test_seed());
	for (int round = 0; round < 3000; round++) {
		struct rte_mbuf *packet = mbuf_numbered(port->pool, sent + 1, sizeof(frame));

		if (round % 500 == 0)
			rdmapmd_sim_fail_tx(0, random_below(50), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		if (rte_eth_tx_burst(port->id, 0, &packet, 1) == 1)
			sent++;
		else
			rte_pktmbuf_free(packet);
		rdmapmd_sim_step();
	}
	rdmapmd_sim_settle();
	for (; rdmapmd_sim_capture(0, frame, sizeof(frame)) != 0; on_wire++) {
		assert_true(frame_number(frame) > last);
		last = frame_number(frame);
		assert_true(frame_is_numbered(frame, last, sizeof(frame)));
	}
	assert_int_equal(last, sent);
	assert_int_equal(on_wire + port_stats(port).oerrors, sent);
	assert_true(on_wire > 2000);
}

static void
recovery_outlasts_a_failing_command(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	double deadline = seconds_now() + 60;

	log_echo(false);
	for (uint64_t turn = 0; turn < 6; turn++) {
		struct rte_mbuf *packet;

		rdmapmd_sim_fail_rx(0, 0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
		wire_inject_numbered(port, 0, 1, 200);
		rdmapmd_sim_fail_tx(0, 0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
		port_send(port, 0, mbuf_numbered(port->pool, 0, 200));
		rdmapmd_sim_fail_command(turn, EBUSY, false);
		do {
			assert_true(seconds_now() < deadline);
			assert_nothing_received(port);
		} while (wire_inject_numbered(port, 1, 1, 200) == 0);
		assert_int_equal(port_receive(port, 0, &packet, 1), 1);
		do {
			assert_true(seconds_now() < deadline);
			port_reclaim(port, 0);
		} while (rte_eth_tx_burst(port->id, 0, &packet, 1) == 0);
		rdmapmd_sim_settle();
		assert_wire_numbered(port, 1, 200);
		rdmapmd_sim_clear_faults();
	}
}

static void
packets_that_can_never_be_sent_are_dropped_and_the_rest_go_out(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_mbuf *packets[7];
	struct rte_eth_dev_info info;
	struct port *port;

	config.conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port = port_open(&config);
	assert_ok(rte_eth_dev_info_get(port->id, &info));
	for (uint64_t round = 1; round <= 2; round++) {
		for (uint32_t i = 0; i < RTE_DIM(packets); i++)
			packets[i] = mbuf_numbered(port->pool, i,
						   i == 1   ? 1519
						   : i == 6 ? 1518
							    : 60);
		rte_pktmbuf_trim(packets[3], 60 - 13);
		while (packets[5]->nb_segs <= 2 * info.tx_desc_lim.nb_seg_max)
			rte_pktmbuf_chain(packets[5], mbuf_from(port->pool, "segment", 7));
		for (uint16_t i = 0; i < 6; i += 2) {
			assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets + i, 2), 1);
			assert_int_equal(rte_errno, EINVAL);
		}
		port_send_all(port, 0, packets, RTE_DIM(packets));
		for (uint32_t i = 0; i < RTE_DIM(packets); i += 2)
			assert_wire_numbered(port, i, i == 6 ? 1518 : 60);
		assert_int_equal(port_stats(port).oerrors, 3 * round);
		assert_int_equal(port_stats(port).opackets, 4 * round);
		assert_int_equal(log_count("net_rdmapmd0: "), 3);
	}
}

static void
a_chain_that_contradicts_itself_is_dropped(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port;

	config.conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port = port_open(&config);
	for (int mistake = 0; mistake < 3; mistake++) {
		struct rte_mbuf *packet = mbuf_numbered(port->pool, 0, 100);

		for (int i = 0; i < 2; i++)
			rte_pktmbuf_chain(packet, mbuf_numbered(port->pool, 0, 100));
		packet->pkt_len += mistake == 0;
		packet->nb_segs += (mistake == 1) - (mistake == 2);
		assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 0);
		port_send(port, 0, packet);
	}
	assert_wire_empty(port);
	assert_int_equal(port_stats(port).oerrors, 3);
	assert_logged("pkt_len or nb_segs");
}

static void
assert_jumbo_is_counted(struct port_config config)
{
	struct port *port = port_open(&config);

	run_command("ip link set sim0 mtu 9000");
	rdmapmd_sim_sync();
	wire_inject_numbered(port, 0, 3, 200);
	wire_inject_numbered(port, 99, 1, 9000);
	wire_inject_numbered(port, 3, 3, 200);
	run_command("ip link set sim0 mtu 1500");
	rdmapmd_sim_sync();
	receive_numbered(port, 0, 6);
	assert_int_equal(port_stats(port).ierrors, 1);
	assert_traffic_flows(port);
}

static void
a_frame_too_long_for_its_buffer_is_counted(void **state)
{
	assert_jumbo_is_counted(variant_config(*state));
}

static void
a_striding_queue_counts_a_long_frame_that_it_would_have_to_copy(void **state __rte_unused)
{

	assert_jumbo_is_counted(
		(struct port_config){.devargs = STRIDING ",mprq_max_memcpy_len=9000"});
}

static void
an_overflowing_ring_is_counted_in_imissed(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	unsigned int taken = wire_inject_numbered(port, 0, 2000, 200);
	double deadline = seconds_now() + 60;

	assert_in_range(taken, 256, 1999);
	receive_numbered(port, 0, taken);
	assert_nothing_received(port);
	/* The kernel caches the counter. */
	while (port_stats(port).imissed != 2000 - taken)
		assert_true(seconds_now() < deadline);
	assert_traffic_flows(port);
}

static void
an_empty_pool_is_counted_in_rx_nombuf_and_reception_resumes(void **state)
{
	static struct rte_mbuf *held[2048];
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	unsigned int count = 0, received = 0, taken = 0;

	while ((held[count] = rte_pktmbuf_alloc(port->pool)) != NULL)
		count++;
	for (int round = 0; round < 20; round++) {
		taken += wire_inject_numbered(port, taken, 50, 200);
		received += port_receive(port, 0, held + count + received, 64);
	}
	assert_true(taken < 1000);
	assert_true(port_stats(port).rx_nombuf > 0);
	for (unsigned int i = 0; i < received; i++)
		assert_mbuf_numbered(held[count + i], i, 200);
	rte_pktmbuf_free_bulk(held, count + received);

	receive_numbered(port, received, taken - received);
	assert_nothing_received(port);
	assert_int_equal(wire_inject_numbered(port, 0, 200, 200), 200);
	receive_numbered(port, 0, 200);
}

static unsigned int
fill_send_ring(struct port *port)
{
	for (uint32_t count = 0;; count++) {
		struct rte_mbuf *packet = mbuf_numbered(port->pool, count, 300);

		if (rte_eth_tx_burst(port->id, 0, &packet, 1) == 0) {
			rte_pktmbuf_free(packet);
			return count;
		}
		rdmapmd_sim_step();
	}
}

static void
a_stalled_nic_sends_its_backlog_when_it_resumes(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	unsigned int count;

	rdmapmd_sim_set_stalled(0, true);
	count = fill_send_ring(port);
	assert_int_equal(port_reclaim(port, 0), 0);
	rdmapmd_sim_set_stalled(0, false);
	assert_int_equal(port_reclaim(port, 0), count);
	for (uint32_t i = 0; i < count; i++)
		assert_wire_numbered(port, i, 300);
	assert_traffic_flows(port);
}

static void
a_port_stops_although_its_nic_has(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	unsigned int count;

	rdmapmd_sim_set_stalled(0, true);
	count = fill_send_ring(port);
	port_stop(port);
	assert_int_equal(port_stats(port).oerrors, count);
	assert_pool_full(port->pool);
	/* A queue that outlived its buffers would now send them. */
	rdmapmd_sim_set_stalled(0, false);
	rdmapmd_sim_settle();
	assert_wire_empty(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
frames_left_at_a_stop_are_counted_in_imissed(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);

	rdmapmd_sim_set_compression(9, 30, test_seed());
	assert_int_equal(wire_inject_numbered(port, 0, 100, 200), 100);
	receive_numbered(port, 0, 3);
	port_stop(port);
	assert_int_equal(port_stats(port).imissed, 97);
	assert_pool_full(port->pool);
	port_start(port);
	assert_nothing_received(port);
	assert_traffic_flows(port);
}

static void
an_error_completion_that_no_burst_reached_is_counted_once(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);

	rdmapmd_sim_fail_rx(0, 5, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
	assert_int_equal(wire_inject_numbered(port, 0, 10, 200), 9);
	rdmapmd_sim_fail_rx(0, 5, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	assert_int_equal(wire_inject_numbered(port, 0, 10, 200), 5);
	rdmapmd_sim_settle();
	port_stop(port);
	assert_int_equal(port_stats(port).imissed, 14);
	assert_int_equal(port_stats(port).ierrors, 2);
	port_start(port);
	assert_traffic_flows(port);
	assert_int_equal(port_stats(port).ierrors, 2);
}

/* clang-format off */
HARNESS_MAIN(
	TEST_VARIANT(a_length_error_costs_one_frame_wherever_it_falls_in_a_run, reference),
	TEST_VARIANT(a_length_error_costs_one_frame_wherever_it_falls_in_a_run, scalar),
	TEST_VARIANT(a_length_error_costs_one_frame_wherever_it_falls_in_a_run, avx2),
	TEST_VARIANT(a_length_error_costs_one_frame_wherever_it_falls_in_a_run, avx2_plain),
	TEST_VARIANT(a_length_error_costs_one_frame_wherever_it_falls_in_a_run, avx512),
	TEST_VARIANT(a_length_error_resets_a_striding_queue_and_all_it_loses_is_counted, striding),
	TEST_EACH_VARIANT(an_rx_queue_recovers_from_its_error_state)
	TEST_EACH_VARIANT(a_tx_queue_recovers_and_counts_what_it_lost)
	TEST_EACH_VARIANT(bursts_alone_bring_a_tx_queue_back)
	TEST_VARIANT(recovery_outlasts_a_failing_command, avx2),
	TEST_VARIANT(recovery_outlasts_a_failing_command, striding),
	TEST_EACH_VARIANT(packets_that_can_never_be_sent_are_dropped_and_the_rest_go_out)
	TEST_VARIANT(a_frame_too_long_for_its_buffer_is_counted, reference),
	TEST_VARIANT(a_frame_too_long_for_its_buffer_is_counted, scalar_inline),
	TEST_VARIANT(a_frame_too_long_for_its_buffer_is_counted, avx2),
	TEST_WITH(a_striding_queue_counts_a_long_frame_that_it_would_have_to_copy, "striding", 0),
	TEST_VARIANT(a_chain_that_contradicts_itself_is_dropped, reference),
	TEST_VARIANT(a_chain_that_contradicts_itself_is_dropped, avx2),
	TEST_EACH_VARIANT(an_overflowing_ring_is_counted_in_imissed)
	TEST_EACH_VARIANT(an_empty_pool_is_counted_in_rx_nombuf_and_reception_resumes)
	TEST_EACH_VARIANT(a_stalled_nic_sends_its_backlog_when_it_resumes)
	TEST_EACH_VARIANT(a_port_stops_although_its_nic_has)
	TEST_VARIANT(an_error_completion_that_no_burst_reached_is_counted_once, avx2),
	TEST_VARIANT(an_error_completion_that_no_burst_reached_is_counted_once, striding),
	TEST_EACH_VARIANT(frames_left_at_a_stop_are_counted_in_imissed))
