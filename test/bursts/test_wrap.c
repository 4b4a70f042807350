/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC reads 24 bits of a CQ's index, so each test needs 17 million completions. */

#include "variants.h"

#define PAST_WRAP ((1U << 24) + 4096)

static void
reception_goes_on_past_the_wrap_of_the_cq_index(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	/* A prime count, so that no frame can pass for the one a ring's length away. */
	struct rdmapmd_sim_frame frames[61];
	struct rte_mbuf *packets[64];
	uint8_t data[RTE_DIM(frames)][64];

	for (unsigned int i = 0; i < RTE_DIM(frames); i++) {
		frames[i] = (struct rdmapmd_sim_frame){data[i], 60 + i % 5};
		frame_numbered(data[i], i, frames[i].length);
	}
	for (uint32_t total = 0; total < PAST_WRAP; total += RTE_DIM(frames)) {
		rdmapmd_sim_inject(0, frames, RTE_DIM(frames));
		assert_int_equal(port_receive(port, 0, packets, RTE_DIM(frames)), RTE_DIM(frames));
		for (unsigned int i = 0; i < RTE_DIM(frames); i++)
			if (packets[i]->pkt_len != frames[i].length ||
			    frame_number(rte_pktmbuf_mtod(packets[i], void *)) != i)
				fail_msg("frame %u is wrong", total + i);
		rte_pktmbuf_free_bulk(packets, RTE_DIM(frames));
	}
	assert_traffic_flows(port);
}

static void
sending_goes_on_past_the_wrap_of_the_cq_index(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 0, 60);
	struct rdmapmd_sim_counters start = rdmapmd_sim_counters(0);
	uint64_t sent = 0;

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	while (rdmapmd_sim_counters(0).tx_completions - start.tx_completions < PAST_WRAP) {
		/* Each cleanup asks for a completion. */
		for (int i = 0; i < 32; i++, sent++) {
			rte_mbuf_refcnt_update(packet, 1);
			assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 1), 1);
			rte_eth_tx_done_cleanup(port->id, 0, 0);
		}
		rdmapmd_sim_settle();
	}
	assert_int_equal(rdmapmd_sim_counters(0).tx_frames - start.tx_frames, sent);
	rte_pktmbuf_free(packet);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_CAPTURE);
	assert_traffic_flows(port);
}

HARNESS_MAIN(TEST_VARIANT(reception_goes_on_past_the_wrap_of_the_cq_index, scalar),
	     TEST_VARIANT(reception_goes_on_past_the_wrap_of_the_cq_index, avx2),
	     TEST_VARIANT(reception_goes_on_past_the_wrap_of_the_cq_index, avx512),
	     TEST_VARIANT(reception_goes_on_past_the_wrap_of_the_cq_index, striding),
	     /* In a guest, each of its 16 million doorbells is a round trip out of QEMU. */
	     TEST_IF(!rdmapmd_sim_real_kernel() && variant_runs_here(&variants[VARIANT_avx2]),
		     sending_goes_on_past_the_wrap_of_the_cq_index, "avx2",
		     &variants[VARIANT_avx2]))
