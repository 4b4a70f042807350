/* SPDX-License-Identifier: BSD-3-Clause */

/* What a ring takes, and the limits that dev_info states. */

#include "observe.h"

static struct rte_eth_dev_info
limits(void)
{
	struct port *port = port_probe(&(struct port_config){0});
	struct rte_eth_dev_info info = port_info(port);

	port_close(port);
	return info;
}

/* Offers copies of the packet while the NIC stands still, and returns how many the queue took. */
static unsigned int
fill(struct port *port, struct rte_mbuf *packet, uint16_t burst, unsigned int most)
{
	struct rte_mbuf *packets[32];
	unsigned int taken = 0;
	uint16_t sent;

	do {
		for (uint16_t i = 0; i < burst; i++)
			packets[i] = packet;
		rte_mbuf_refcnt_update(packet, (int16_t)burst);
		sent = rte_eth_tx_burst(port->id, 0, packets, burst);
		rte_mbuf_refcnt_update(packet, (int16_t)(sent - burst));
		taken += sent;
	} while (sent != 0 && taken < most);
	return taken;
}

static void
a_ring_takes_about_its_size_at_any_setting(void **state)
{
	static const uint32_t lengths[] = {60, 268, 269, 700};
	struct port *port = port_open(&(struct port_config){.devargs = *state, .tx_ring = 1024});
	struct rte_mempool *pool = pool_create_cached(4000);

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	for (unsigned int i = 0; i < 2 * RTE_DIM(lengths); i++) {
		uint16_t burst = i % 2 == 0 ? 1 : 32;
		uint64_t frames = rdmapmd_sim_counters(0).tx_frames;
		unsigned int before = random_between(1, 900) / burst * burst, taken = 0;

		/* Some of what goes before has no completion, and still counts against the ring. */
		for (uint16_t sent = burst; sent != 0 && taken < before + 2000; taken += sent) {
			struct rte_mbuf *packets[32];

			for (uint16_t j = 0; j < burst; j++)
				packets[j] = mbuf_numbered(pool, j, lengths[i / 2]);
			if (taken <= before)
				rdmapmd_sim_settle();
			sent = rte_eth_tx_burst(port->id, 0, packets, burst);
			rte_pktmbuf_free_bulk(&packets[sent], burst - sent);
		}
		assert_true(taken - before >= 1024 - 64);
		port_reclaim(port, 0);
		assert_int_equal(rdmapmd_sim_counters(0).tx_frames - frames, taken);
	}
}

static void
a_ring_takes_its_size_in_tso_packets(void **state __rte_unused)
{
	struct port *port = port_open(
		&(struct port_config){.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO});
	struct rte_mbuf *packet =
		mbuf_to_send(port->pool, SHAPE(.outer = {true, IPPROTO_TCP}, .length = 2000),
			     RTE_MBUF_F_TX_TCP_SEG, 0);

	packet->tso_segsz = 1000;
	assert_in_range(fill(port, packet, 32, 1000), 256 - 16, 256);
	port_reclaim(port, 0);
	rte_pktmbuf_free(packet);
}

static void
the_largest_ring_works_with_every_offload(void **state)
{
	struct rte_eth_dev_info info = limits();
	struct port *port = port_open(&(struct port_config){
		.devargs = *state,
		.tx_ring = info.tx_desc_lim.nb_max,
		.conf.txmode.offloads = info.tx_offload_capa & ~RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE});
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 7, 200);
	uint64_t frames = rdmapmd_sim_counters(0).tx_frames;
	unsigned int taken = 0;

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	for (int lap = 1; lap <= 3; lap++) {
		taken += fill(port, packet, lap == 1 ? 32 : 1, UINT16_MAX - 100);
		assert_true(taken >= lap * (info.tx_desc_lim.nb_max - 16U));
		port_reclaim(port, 0);
	}
	assert_int_equal(rdmapmd_sim_counters(0).tx_frames - frames, taken);
	rte_pktmbuf_free(packet);
}

static void
the_smallest_ring_takes_the_longest_chain(void **state)
{
	struct rte_eth_desc_lim lim = limits().tx_desc_lim;
	struct port *port = port_open(
		&(struct port_config){.devargs = *state,
				      .tx_ring = lim.nb_min,
				      .conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct shape shape = {.length = lim.nb_mtu_seg_max * 20};

	for (int i = 0; i < 20; i++) {
		struct rte_mbuf *packets[] = {mbuf_numbered(port->pool, i, 300),
					      mbuf_to_send(port->pool, &shape, 0, 20)};

		assert_int_equal(packets[1]->nb_segs, lim.nb_mtu_seg_max);
		assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets, 2), 2);
		port_send_all(port, 0, packets, 2);
		assert_wire_numbered(port, i, 300);
		assert_sent(port, &shape);
	}
}

static void
the_longest_chain_can_have_the_longest_tso_header(void **state __rte_unused)
{
	uint16_t segments = limits().tx_desc_lim.nb_seg_max;
	struct port *port = port_open(
		&(struct port_config){.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO |
							      RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct shape shape = {
		.outer = {true, IPPROTO_TCP, .options = 14}, .tags = 1, .length = segments * 200};
	struct rte_mbuf *packet = mbuf_to_send(port->pool, &shape, RTE_MBUF_F_TX_TCP_SEG, 200);
	uint64_t frames = rdmapmd_sim_counters(0).tx_frames;

	assert_int_equal(packet->l2_len + packet->l3_len + packet->l4_len, 190);
	assert_int_equal(packet->nb_segs, segments);
	packet->tso_segsz = 1000;
	port_send(port, 0, packet);
	assert_int_equal(rdmapmd_sim_counters(0).tx_frames - frames,
			 (shape.length - 190 + 999) / 1000);
}

/* A WQE has 60 segments of 16 bytes, and its inline header begins at byte 30. */
static void
a_longer_chain_is_sent_if_it_fits_beside_its_header(void **state)
{
	const struct {
		uint64_t flags;
		uint16_t most;
	} kinds[] = {{0, model_is("cx4") ? 57 : 58},
		     {RTE_MBUF_F_TX_VLAN, 57},
		     {RTE_MBUF_F_TX_TCP_SEG, 54}};
	struct port *port = port_open(&(struct port_config){
		.devargs = *state,
		.tx_ring = 16,
		.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_TCP_TSO |
					RTE_ETH_TX_OFFLOAD_VLAN_INSERT});
	uint64_t errors = 0;

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(kinds); i++) {
		for (uint16_t cut = 2; cut <= 24; cut += 11) {
			for (uint16_t segments = 46; segments <= 60; segments++) {
				bool tagged = kinds[i].flags == RTE_MBUF_F_TX_VLAN;
				struct shape shape = {.outer.protocol = IPPROTO_TCP,
						      .tags = tagged,
						      .tci = {5},
						      .length = segments * cut + 4 * tagged};
				struct rte_mbuf *packet =
					mbuf_to_send(port->pool, &shape, kinds[i].flags, cut);
				bool fits = segments <= kinds[i].most;

				assert_int_equal(packet->nb_segs, segments);
				packet->tso_segsz = 1460;
				assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), fits);
				port_send(port, 0, packet);
				port_reclaim(port, 0);
				errors += !fits;
				assert_int_equal(port_xstat(port, "tx_too_many_segments_errors"),
						 errors);
				if (fits)
					assert_sent(port, &shape);
			}
		}
	}
}

static void
every_queue_that_dev_info_offers_sends(void **state __rte_unused)
{
	uint16_t queues = limits().max_tx_queues;
	struct port *port = port_open(&(struct port_config){.tx_queues = queues, .tx_ring = 16});

	for (uint16_t i = 0; i < queues; i++) {
		port_send(port, i, mbuf_numbered(port->pool, i, 300));
		assert_wire_numbered(port, i, 300);
	}
}

HARNESS_MAIN(TEST_WITH(a_ring_takes_about_its_size_at_any_setting, "pointers", ""),
	     TEST_WITH(a_ring_takes_about_its_size_at_any_setting, "inline", INLINE),
	     TEST_WITH(a_ring_takes_about_its_size_at_any_setting, "long inline",
		       INLINE ",txq_inline_mpw=700"),
	     TEST_WITH(a_ring_takes_about_its_size_at_any_setting, "no eMPW",
		       INLINE ",txq_mpw_en=0"),
	     TEST_WITH(a_ring_takes_about_its_size_at_any_setting, "long headers",
		       "txq_inline_min=192"),
	     TEST(a_ring_takes_its_size_in_tso_packets),
	     TEST_WITH(the_largest_ring_works_with_every_offload, "pointers", ""),
	     TEST_WITH(the_largest_ring_works_with_every_offload, "inline", INLINE),
	     TEST_WITH(the_smallest_ring_takes_the_longest_chain, "pointers", ""),
	     TEST_WITH(the_smallest_ring_takes_the_longest_chain, "inline", INLINE),
	     TEST(the_longest_chain_can_have_the_longest_tso_header),
	     TEST_WITH(a_longer_chain_is_sent_if_it_fits_beside_its_header, "pointers", ""),
	     TEST_WITH(a_longer_chain_is_sent_if_it_fits_beside_its_header, "inline", INLINE),
	     TEST(every_queue_that_dev_info_offers_sends))
