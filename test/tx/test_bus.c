/* SPDX-License-Identifier: BSD-3-Clause */

/* What sending costs the NIC, and how many mbufs it holds, beside net_mlx5 with the same packets.
 */

#include "observe.h"

#define BURSTS 40

/* The lengths of a packet's segments. Packets take turns with @other, if it is not 0. */
struct load {
	uint16_t lengths[3];
	uint16_t other;
	uint16_t burst;
	bool tagged;
};

struct cost {
	uint64_t wqe_bytes, reads, doorbells, completions, most_held;
};

static struct rte_mbuf *
packet_of(struct rte_mempool *pool, const struct load *load, unsigned int number)
{
	static const uint8_t bytes[1500];
	struct rte_mbuf *packet;

	if (load->other != 0 && number % 3 == 2)
		return mbuf_from(pool, bytes, load->other);
	packet = mbuf_from(pool, bytes, load->lengths[0]);
	for (unsigned int i = 1; i < RTE_DIM(load->lengths) && load->lengths[i] != 0; i++)
		assert_ok(rte_pktmbuf_chain(packet, mbuf_from(pool, bytes, load->lengths[i])));
	packet->ol_flags = load->tagged ? RTE_MBUF_F_TX_VLAN : 0;
	return packet;
}

static struct cost
cost_of(struct port *port, uint16_t queue, const struct load *load)
{
	struct rdmapmd_sim_counters before = rdmapmd_sim_counters(port->nic), after;
	uint64_t in_use = rte_mempool_in_use_count(port->pool), most = in_use;

	for (unsigned int burst = 0; burst < BURSTS; burst++) {
		struct rte_mbuf *packets[64];

		for (unsigned int i = 0; i < load->burst; i++)
			packets[i] = packet_of(port->pool, load, i);
		assert_int_equal(rte_eth_tx_burst(port->id, queue, packets, load->burst),
				 load->burst);
		rdmapmd_sim_settle();
		most = RTE_MAX(most, rte_mempool_in_use_count(port->pool));
	}
	after = rdmapmd_sim_counters(port->nic);
	assert_int_equal(after.tx_frames - before.tx_frames, BURSTS * load->burst);
	return (struct cost){after.tx_descriptor_bytes - before.tx_descriptor_bytes,
			     after.tx_buffer_reads - before.tx_buffer_reads,
			     after.doorbells - before.doorbells,
			     after.tx_completions - before.tx_completions, most - in_use};
}

static void
no_packet_costs_more_than_with_net_mlx5(void **state)
{
	static const struct load loads[] = {
		{{60}, .burst = 1},
		{{60}, .burst = 7},
		{{60}, .burst = 64},
		{{268}, .burst = 32},
		{{269}, .burst = 64},
		{{60}, .other = 1000, .burst = 32},
		{{60}, .burst = 64, .tagged = true},
		{{264}, .burst = 32, .tagged = true},
		{{286}, .burst = 32, .tagged = true},
		{{287}, .burst = 32, .tagged = true},
		{{42, 18}, .burst = 32},
		{{14, 1000}, .burst = 32},
		{{42, 1000}, .burst = 32},
		{{42, 100, 1000}, .burst = 32, .tagged = true},
		{{500, 500}, .burst = 32},
	};
	struct port_config config = {.devargs = *state,
				     .tx_queues = RTE_DIM(loads),
				     .tx_ring = 1024,
				     .conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_VLAN_INSERT |
							     RTE_ETH_TX_OFFLOAD_MULTI_SEGS};
	struct port *ours, *mlx5;

	config.pool = pool_create(4000, 0);
	ours = port_open(&config);
	config.pool = pool_create(4000, 0);
	config.mlx5 = true;
	config.nic = 1;
	mlx5 = port_open(&config);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	rdmapmd_sim_set_wire(1, RDMAPMD_SIM_WIRE_DISCARD);
	for (size_t i = 0; i < RTE_DIM(loads); i++) {
		struct cost cost = cost_of(ours, i, &loads[i]), most = cost_of(mlx5, i, &loads[i]);

		if (cost.wqe_bytes > most.wqe_bytes || cost.reads > most.reads ||
		    cost.doorbells > most.doorbells || cost.completions > most.completions ||
		    cost.most_held > most.most_held)
			fail_msg("load %u: WQE bytes %ju/%ju, reads %ju/%ju, doorbells %ju/%ju, "
				 "completions %ju/%ju, held mbufs %ju/%ju",
				 i, cost.wqe_bytes, most.wqe_bytes, cost.reads, most.reads,
				 cost.doorbells, most.doorbells, cost.completions, most.completions,
				 cost.most_held, most.most_held);
	}
}

static void
a_full_ring_ends_the_burst_and_sends_no_small_frame_by_pointer(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = INLINE});
	uint64_t reads = rdmapmd_sim_counters(0).tx_buffer_reads;
	unsigned int short_bursts = 0;

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	rdmapmd_sim_set_send_budget(8);
	for (unsigned int burst = 0; burst < 200; burst++) {
		struct rte_mbuf *packets[32];

		for (unsigned int i = 0; i < RTE_DIM(packets); i++)
			packets[i] = mbuf_numbered(port->pool, i, 60 + burst);
		short_bursts += port_offer(port, 0, packets, RTE_DIM(packets)) != RTE_DIM(packets);
	}
	rdmapmd_sim_set_send_budget(0);
	rdmapmd_sim_settle();
	assert_true(short_bursts > 100);
	assert_int_equal(rdmapmd_sim_counters(0).tx_buffer_reads, reads);
}

HARNESS_MAIN(TEST_WITH(no_packet_costs_more_than_with_net_mlx5, "inline", ""),
	     TEST_WITH(no_packet_costs_more_than_with_net_mlx5, "pointers", "txqs_min_inline=64"),
	     TEST_WITH(no_packet_costs_more_than_with_net_mlx5, "no eMPW", "txq_mpw_en=0"),
	     TEST(a_full_ring_ends_the_burst_and_sends_no_small_frame_by_pointer))
