/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kind of CQE, in every Rx burst. */

#include <infiniband/mlx5dv.h>

#include <rte_power_intrinsics.h>

#include "paths.h"

#define MARK_FLAGS (RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID)
#define BYTE_COUNT_BEFORE_OP_OWN 19
#define SYNDROME_BEFORE_OP_OWN 8

static void
a_run_may_wrap_around_the_end_of_its_cq(void **state)
{
	struct port *port = path_open(state, (struct port_config){.rx_ring = 64});

	rdmapmd_sim_set_wrapping_runs(true);
	rdmapmd_sim_set_compression(64, 64, 1);
	/* An odd length puts the end at every place of a run, the one after the title included. */
	for (uint32_t first = 0; first < 19 * 256; first += 19) {
		assert_int_equal(wire_inject_numbered(port, first, 19, 60 + first % 70), 19);
		assert_int_equal(rte_eth_rx_queue_count(port->id, 0), 19);
		assert_arrived(port, first, 19, 60 + first % 70);
	}
	rdmapmd_sim_set_wrapping_runs(false);
}

static void
the_solicited_bit_changes_nothing(void **state)
{
	struct port *port = path_open(state, (struct port_config){0});

	rdmapmd_sim_set_solicited(0, true);
	for (uint32_t run = 1; run < 40; run++) {
		rdmapmd_sim_set_compression(1, run, run);
		assert_int_equal(wire_inject_numbered(port, run, 37, 100), 37);
		assert_arrived(port, run, 37, 100);
	}
	rdmapmd_sim_set_solicited(0, false);
	assert_int_equal(port_stats(port).ierrors, 0);
}

/* Twenty at once, first as plain CQEs and then as a run. */
static void
assert_described(struct port *port, const struct shape *shape, uint32_t type, uint64_t flags,
		 uint32_t mark)
{
	struct frame *frame = craft_padded(shape);
	struct rdmapmd_sim_frame frames[20];
	struct arrival arrivals[20];

	for (unsigned int i = 0; i < 20; i++)
		frames[i] = (struct rdmapmd_sim_frame){frame->bytes, frame->length};
	for (unsigned int run = 1; run <= 20; run += 19) {
		rdmapmd_sim_set_compression(run, run, 1);
		assert_int_equal(rdmapmd_sim_inject(0, frames, 20), 20);
		assert_int_equal(collect(port, arrivals, 20), 20);
		for (unsigned int i = 0; i < 20; i++) {
			assert_int_equal(arrivals[i].packet_type, type);
			assert_int_equal(arrivals[i].ol_flags & MARK_FLAGS, flags);
			assert_int_equal(arrivals[i].mark, mark);
			assert_int_equal(arrivals[i].digest,
					 digest_of(frame->bytes, frame->length));
		}
	}
}

static void
tunnelled_frames_get_their_types(void **state)
{
	const uint32_t vxlan = RTE_PTYPE_L2_ETHER | RTE_PTYPE_L4_UDP | RTE_PTYPE_TUNNEL_VXLAN;
	struct port *port = path_open(state, (struct port_config){0});

	rule_add(port, RULE({ANY(ETH), ANY(IPV4), ANY(UDP), ANY(VXLAN)}, {QUEUE(0)}));
	assert_described(port,
			 SHAPE(.tunnel = VXLAN, .inner = {.ipv6 = true, .protocol = IPPROTO_TCP}),
			 vxlan | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN |
				 RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN | RTE_PTYPE_INNER_L4_TCP,
			 0, 0);
	rule_add(port, RULE({ANY(ETH), ANY(IPV6), ANY(UDP), ANY(VXLAN)}, {MARK(9), QUEUE(0)}));
	assert_described(port, SHAPE(.tunnel = VXLAN, .outer.ipv6 = true),
			 vxlan | RTE_PTYPE_L3_IPV6_EXT_UNKNOWN |
				 RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN | RTE_PTYPE_INNER_L4_UDP,
			 MARK_FLAGS, 9);
}

static void
marks_and_flags_reach_only_their_frames(void **state)
{
	const uint32_t udp = RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN | RTE_PTYPE_L4_UDP;
	static const uint64_t offloads[] = {0, RTE_ETH_RX_OFFLOAD_TIMESTAMP,
					    RTE_ETH_RX_OFFLOAD_SCATTER};

	for (unsigned int i = 0; i < RTE_DIM(offloads); i++) {
		struct port *port = path_open(
			state, (struct port_config){.conf.rxmode.offloads = offloads[i],
						    .pool = pool_create(1024, i == 2 ? 400 : 0)});

		rule_add(port, RULE(TO_PORT(1), {MARK(0), QUEUE(0)}));
		rule_add(port, RULE(TO_PORT(2), {MARK(0xabcdef), QUEUE(0)}));
		rule_add(port, RULE(TO_PORT(3), {FLAG, QUEUE(0)}));
		assert_described(port, FOR_PORT(1), udp, MARK_FLAGS, 0);
		assert_described(port, SHAPE(.outer.destination_port = 2, .length = 1000), udp,
				 MARK_FLAGS, 0xabcdef);
		assert_described(port, FOR_PORT(3), udp, RTE_MBUF_F_RX_FDIR, 0);
		assert_described(port, FOR_PORT(4), udp, 0, 0);
		port_close(port);
	}
}

/* The last byte of the title of a run of ten, which the test spoils as a faulty NIC might. */
static uint8_t *
arrive_as_a_run(struct port *port)
{
	struct rte_power_monitor_cond condition;

	log_echo(false);
	rdmapmd_sim_set_compression(10, 10, 1);
	assert_ok(rte_eth_get_monitor_addr(port->id, 0, &condition));
	assert_int_equal(wire_inject_numbered(port, 0, 10, 60), 10);
	return (uint8_t *)(uintptr_t)condition.addr;
}

static void
a_title_with_an_error_opcode_delivers_nothing(void **state)
{
	struct port *port = path_open(state, (struct port_config){0});
	uint8_t *op_own = arrive_as_a_run(port);

	*op_own = MLX5_CQE_RESP_ERR << 4 | (*op_own & 0xf);
	op_own[-SYNDROME_BEFORE_OP_OWN] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	assert_arrived(port, 0, 0, 60);
	assert_int_equal(port_stats(port).ierrors, 10);
	assert_int_equal(port_xstat(port, "rx_completion_errors"), 10);
	assert_int_equal(port_xstat(port, "rx_queue_resets"), 1);
	assert_traffic_flows(port);
}

static void
a_title_longer_than_its_cq_delivers_nothing(void **state)
{
	struct port *port = path_open(state, (struct port_config){0});

	arrive_as_a_run(port)[-BYTE_COUNT_BEFORE_OP_OWN] = 1;
	assert_arrived(port, 0, 0, 60);
	assert_true(port_stats(port).ierrors > 0);
	port_stop(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
each_drop_is_counted_under_its_cause(void **state)
{
	struct port *port = path_open(state, (struct port_config){0});

	log_echo(false);
	rdmapmd_sim_fail_rx(0, 0, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
	wire_inject_numbered(port, 0, 4, 60);
	/* A striding queue is reset for that, and loses the frames behind it. */
	assert_arrived(port, 1, path_strides(state) ? 0 : 3, 60);
	rdmapmd_sim_fail_rx(0, 2, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	wire_inject_numbered(port, 0, 3, 60);
	assert_arrived(port, 0, 2, 60);
	wire_inject_numbered(port, 0, 5, 60);
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 0));

	assert_int_equal(port_xstat(port, "rx_too_long_errors"), 1);
	assert_int_equal(port_xstat(port, "rx_completion_errors"), 1);
	assert_int_equal(port_xstat(port, "rx_reset_dropped_packets"), path_strides(state) ? 3 : 0);
	assert_int_equal(port_xstat(port, "rx_stop_dropped_packets"), 5);
	assert_int_equal(port_xstat(port, "rx_queue_resets"), 1 + path_strides(state));
	assert_int_equal(port_stats(port).ierrors, 2);
	assert_int_equal(log_count("longer than its buffers"), 1);
	assert_int_equal(log_count("error completion"), 1);
}

static void
a_refused_reset_is_logged_once_and_tried_again(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	rdmapmd_sim_fail_rx(0, 0, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	wire_inject_numbered(port, 0, 1, 60);
	assert_eventually((rdmapmd_sim_fail_command(0, EIO, true), collect(port, NULL, 0),
			   rdmapmd_sim_clear_faults(),
			   port_xstat(port, "rx_queue_resets_refused") >= 3));
	assert_int_equal(log_count("refuses to reset Rx queue 0: Input/output error"), 1);
	assert_eventually((collect(port, NULL, 0), port_xstat(port, "rx_queue_resets") == 1));
	assert_traffic_flows(port);
}

static void
vlan_stripping_switched_while_a_queue_is_down_takes_effect(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	for (int strips = 1; strips >= 0; strips--) {
		assert_ok(rte_eth_dev_rx_queue_stop(port->id, 0));
		assert_ok(rte_eth_dev_set_vlan_strip_on_queue(port->id, 0, strips));
		assert_ok(rte_eth_dev_rx_queue_start(port->id, 0));
		assert_int_equal(assert_received(port, SHAPE(.tags = 1, .length = 100)).length,
				 100 - 4 * strips);
	}
	rdmapmd_sim_fail_rx(0, 0, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	wire_inject_numbered(port, 0, 1, 60);
	rdmapmd_sim_fail_command(0, EIO, true);
	assert_int_equal(collect(port, NULL, 0), 0);
	assert_ok(rte_eth_dev_set_vlan_strip_on_queue(port->id, 0, 1));
	assert_eventually((collect(port, NULL, 0), port_xstat(port, "rx_queue_resets") == 1));
	assert_int_equal(assert_received(port, SHAPE(.tags = 1, .length = 100)).length, 96);
}

static void
striding_under_rss_is_compressed_unless_the_hash_is_asked_for(void **state)
{
	for (int asked = 0; asked < 2; asked++) {
		struct port_config config = rss_config(2, RSS_ALL);
		uint64_t before = rdmapmd_sim_counters(0).rx_compressed;
		struct arrival arrivals[16];
		struct port *port;

		config.conf.rxmode.offloads = asked ? RTE_ETH_RX_OFFLOAD_RSS_HASH : 0;
		port = path_open(state, config);
		rdmapmd_sim_set_compression(16, 16, 1);
		assert_int_equal(wire_inject_numbered(port, 0, 16, 60), 16);
		assert_int_equal(collect(port, arrivals, 16), 16);
		assert_int_equal(rdmapmd_sim_counters(0).rx_compressed - before, asked ? 0 : 16);
		for (unsigned int i = 0; i < 16; i++)
			assert_int_equal((arrivals[i].ol_flags & RTE_MBUF_F_RX_RSS_HASH) != 0,
					 asked);
		port_close(port);
	}
}

/* Another process could not call a free callback: it has the driver at another address. */
static void
lent_strides_come_back_without_a_callback(void **state)
{
	struct port *port = path_open(state, (struct port_config){0});
	struct rte_mbuf *clone = NULL;

	for (uint32_t first = 0; first < 4000; first += 50) {
		struct rte_mbuf *packets[50];

		assert_int_equal(wire_inject_numbered(port, first, 50, 1000), 50);
		assert_int_equal(port_receive(port, 0, packets, 50), 50);
		assert_true(RTE_MBUF_HAS_EXTBUF(packets[49]));
		assert_null(packets[49]->shinfo->free_cb);
		clone = clone ?: rte_pktmbuf_clone(packets[7], port->pool);
		rte_pktmbuf_free_bulk(packets, 50);
		if (first == 2000) {
			assert_ok(rte_eth_dev_rx_queue_stop(port->id, 0));
			assert_ok(rte_eth_dev_rx_queue_start(port->id, 0));
		}
	}
	assert_mbuf_numbered(clone, 7, 1000);
	rte_pktmbuf_free(clone);
}

static void
end_padding_fills_the_last_cache_line_only_if_asked(void **state __rte_unused)
{
	for (int asked = 0; asked < 2; asked++) {
		struct port *port = port_open(
			&(struct port_config){.devargs = asked ? "rxq_pkt_pad_en=1" : ""});
		struct rte_mbuf *packet;
		uint8_t *data;

		/* The first pass over the ring clears what the second one finds. */
		for (int i = 0; i < 3000; i++) {
			assert_int_equal(wire_inject_numbered(port, i, 1, 70), 1);
			assert_int_equal(port_receive(port, 0, &packet, 1), 1);
			assert_mbuf_numbered(packet, i, 70);
			data = rte_pktmbuf_mtod(packet, uint8_t *);
			if (i == 2999) {
				assert_int_equal(data[70] != 0 && data[127] != 0, asked);
				assert_int_equal(data[128], 0);
			}
			memset(data, 0, 256);
			rte_pktmbuf_free(packet);
		}
		port_close(port);
	}
}

HARNESS_MAIN(ALL_PATHS(a_run_may_wrap_around_the_end_of_its_cq),
	     ALL_PATHS(the_solicited_bit_changes_nothing),
	     ALL_PATHS(tunnelled_frames_get_their_types),
	     ALL_PATHS(marks_and_flags_reach_only_their_frames),
	     ALL_PATHS(a_title_with_an_error_opcode_delivers_nothing),
	     ALL_PATHS(a_title_longer_than_its_cq_delivers_nothing),
	     ALL_PATHS(each_drop_is_counted_under_its_cause),
	     TEST(a_refused_reset_is_logged_once_and_tried_again),
	     TEST(vlan_stripping_switched_while_a_queue_is_down_takes_effect),
	     STRIDING_PATH(striding_under_rss_is_compressed_unless_the_hash_is_asked_for),
	     STRIDING_PATH(lent_strides_come_back_without_a_callback),
	     TEST(end_padding_fills_the_last_cache_line_only_if_asked))
