/* SPDX-License-Identifier: BSD-3-Clause */

/* Each limit that a port advertises works at both its ends, and just past them is refused. */

#include <string.h>

#include "pair.h"

#define FEC_AUTO RTE_ETH_FEC_MODE_CAPA_MASK(AUTO)

static struct port *
probe(struct port_config config)
{
	log_echo(false);
	return port_probe(&config);
}

static bool
is_sent(struct port *port, const struct shape *shape, uint16_t cut)
{
	struct rte_mbuf *packet = mbuf_to_send(port->pool, shape, 0, cut);
	uint8_t frame[FRAME_MAX];
	size_t length;

	port_send(port, 0, packet);
	length = rdmapmd_sim_capture(port->nic, frame, sizeof(frame));
	assert_true(length == 0 || memcmp(frame, craft(shape)->bytes, shape->length) == 0);
	return length != 0;
}

/* The NIC allows for one VLAN tag, whether or not the frame has one. */
static void
assert_mtu_in_force(struct port *port, uint16_t mtu)
{
	const struct shape longest = {.length = mtu + RTE_ETHER_HDR_LEN};
	const struct shape too_long = {.length = longest.length + RTE_VLAN_HLEN + 1};

	assert_int_equal(mtu_of(port), mtu);
	assert_int_equal(assert_received(port, &longest).length, longest.length);
	assert_true(is_sent(port, &longest, 0));
	assert_not_received(port, &too_long);
	assert_false(is_sent(port, &too_long, 0));
}

static void
the_least_and_greatest_mtu_work(void **state __rte_unused)
{
	struct port *port =
		probe((struct port_config){.rx_ring = 32, .pool = pool_create(64, 16000)});
	struct rte_eth_dev_info info = port_info(port);
	const uint16_t ends[] = {info.min_mtu, info.max_mtu};

	assert_in_range(info.max_rx_pktlen, info.max_mtu + RTE_ETHER_HDR_LEN, UINT16_MAX + 1);
	for (unsigned int i = 0; i < RTE_DIM(ends); i++) {
		port->config.conf.rxmode.mtu = ends[i] + (i ? 1 : -1);
		assert_int_not_equal(port_try_configure(port), 0);
		port->config.conf.rxmode.mtu = ends[i];
		port_configure(port);
		port_start(port);
		assert_mtu_in_force(port, ends[i]);
		assert_ok(rte_eth_dev_set_mtu(port->id, ends[!i]));
		assert_int_not_equal(rte_eth_dev_set_mtu(port->id, ends[!i] + (i ? -1 : 1)), 0);
		assert_mtu_in_force(port, ends[!i]);
		port_stop(port);
	}
}

static void
the_smallest_and_largest_rings_work(void **state __rte_unused)
{
	struct port *port = probe((struct port_config){0});
	struct rte_eth_dev_info info = port_info(port);

	port->pool = pool_create(info.rx_desc_lim.nb_max + 64, 0);
	for (unsigned int end = 0; end < 2; end++) {
		uint16_t rx = end ? info.rx_desc_lim.nb_max : info.rx_desc_lim.nb_min ?: 1;
		uint16_t tx = end ? info.tx_desc_lim.nb_max : info.tx_desc_lim.nb_min ?: 1;
		int past = end ? 1 : -1;

		port->config.rx_ring = rx;
		port->config.tx_ring = tx;
		port_configure(port);
		/* A ring of 0 asks for the default. */
		assert_true((uint16_t)(rx + past) == 0 ||
			    rte_eth_rx_queue_setup(port->id, 0, rx + past, 0, NULL, port->pool) !=
				    0);
		assert_true((uint16_t)(tx + past) == 0 ||
			    rte_eth_tx_queue_setup(port->id, 0, tx + past, 0, NULL) != 0);
		port_configure(port);
		port_start(port);
		assert_traffic_flows(port);
		port_stop(port);
	}
	assert_int_not_equal(
		rte_eth_dev_configure(port->id, info.max_rx_queues + 1, 1, &port->config.conf), 0);
	assert_int_not_equal(
		rte_eth_dev_configure(port->id, 1, info.max_tx_queues + 1, &port->config.conf), 0);
}

/* Programs size their pools by these, and ethdev uses them where a program says 0. */
static void
the_default_sizes_are_net_mlx5s(void **state __rte_unused)
{
	require_net_mlx5();
	for (unsigned int i = 0; i < DRIVERS; i++)
		ports[i] = port_probe(&(struct port_config){.mlx5 = i, .nic = i});
	for (uint16_t queues = 0; queues <= 4; queues++) {
		struct rte_eth_dev_info ours, theirs;

		assert_both_ok(
			rte_eth_dev_configure(id, queues % 4, queues, &ports[0]->config.conf));
		ours = port_info(ports[0]);
		theirs = port_info(ports[1]);
		assert_memory_equal(&ours.default_rxportconf, &theirs.default_rxportconf,
				    sizeof(ours.default_rxportconf));
		assert_memory_equal(&ours.default_txportconf, &theirs.default_txportconf,
				    sizeof(ours.default_txportconf));
		assert_int_equal(ours.nb_rx_queues, theirs.nb_rx_queues);
	}
}

static void
the_smallest_buffers_work_with_the_most_segments(void **state __rte_unused)
{
	struct port *port = probe((struct port_config){
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});
	struct rte_eth_dev_info info = port_info(port);
	uint32_t most = info.rx_desc_lim.nb_mtu_seg_max * info.min_rx_bufsize;
	struct shape longest = {.length = most - RTE_VLAN_HLEN};

	port->config.conf.rxmode.mtu = longest.length - RTE_ETHER_HDR_LEN;
	port->pool = pool_create(512, info.min_rx_bufsize - 1);
	assert_int_not_equal(port_try_configure(port), 0);
	port->pool = pool_create(512, info.min_rx_bufsize);
	port_configure(port);
	port_start(port);
	assert_int_equal(assert_received(port, &longest).length, longest.length);
}

static void
a_packet_may_have_the_most_segments_and_no_more(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state, .conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	uint16_t most = port_info(port).tx_desc_lim.nb_mtu_seg_max;
	const struct shape past = {.length = 20 * (most + 1)};
	struct rte_mbuf *packet = mbuf_to_send(port->pool, &past, 0, 20);
	bool prepared = rte_eth_tx_prepare(port->id, 0, &packet, 1);

	log_echo(false);
	rte_pktmbuf_free(packet);
	assert_true(is_sent(port, SHAPE(.length = 20 * most), 20));
	assert_int_equal(is_sent(port, &past, 20), prepared);
	assert_int_equal(port_stats(port).oerrors, !prepared);
}

static void
each_address_slot_works_and_no_more(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.filtered = true});
	uint32_t slots = port_info(port).max_mac_addrs;

	log_echo(false);
	for (uint32_t i = 1; i <= slots; i++) {
		struct rte_ether_addr address = {{2, 9, 0, 0, i >> 8, i}};

		assert_int_equal(rte_eth_dev_mac_addr_add(port->id, &address, 0) == 0, i < slots);
		assert_int_equal(offer(port, TO(&address)).copies, i < slots);
	}
}

static void
the_first_and_last_vlan_ids_are_filtered(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){
		.filtered = true, .conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_VLAN_FILTER});

	log_echo(false);
	assert_ok(rte_eth_dev_vlan_filter(port->id, 7, 1));
	for (uint16_t id = 0; id <= RTE_ETHER_MAX_VLAN_ID; id += RTE_ETHER_MAX_VLAN_ID) {
		assert_not_received(port, SHAPE(.tags = 1, .tci = {id}));
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 1));
		assert_received(port, SHAPE(.tags = 1, .tci = {id}));
	}
	assert_int_not_equal(rte_eth_dev_vlan_filter(port->id, RTE_ETHER_MAX_VLAN_ID + 1, 1), 0);
}

static void
the_last_entry_of_the_table_steers_its_frames(void **state __rte_unused)
{
	struct port_config config = rss_config(2, RSS_ALL);
	struct port *port = port_open(&config);
	struct rte_eth_rss_reta_entry64 table[32];
	uint16_t size = port_info(port).reta_size;
	struct shape shape = {0};
	uint8_t key[RSS_KEY_SIZE];

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(table) * 64; i++) {
		table[i / 64].mask = UINT64_MAX;
		table[i / 64].reta[i % 64] = i != size - 1U;
	}
	assert_ok(rte_eth_dev_rss_reta_update(port->id, table, size));
	assert_int_not_equal(rte_eth_dev_rss_reta_update(port->id, table, size + 1), 0);
	port_rss_key(port, key);
	do
		shape.outer = random_flow(false, 0);
	while (flow_hash(key, &shape.outer, true) % size != size - 1U);
	assert_on_queue(port, &shape, 0);
}

static uint32_t
link_speed(const struct port *port)
{
	struct rte_eth_link link;

	rdmapmd_sim_sync();
	assert_ok(rte_eth_link_get_nowait(port->id, &link));
	return link.link_speed;
}

/* ethdev: AUTO with other modes lets the NIC choose among those. */
static void
assert_fec_modes_work(const struct port *port, uint32_t modes)
{
	for (uint32_t mode = 1; mode <= modes; mode <<= 1) {
		for (unsigned int with_auto = 0; with_auto < 2 && (mode & modes & ~FEC_AUTO);
		     with_auto++) {
			uint32_t active = 0;

			assert_ok(rte_eth_fec_set(port->id, mode | (with_auto ? FEC_AUTO : 0)));
			link_speed(port);
			assert_ok(rte_eth_fec_get(port->id, &active));
			assert_int_equal(active, mode);
		}
	}
	assert_ok(rte_eth_fec_set(port->id, FEC_AUTO));
}

static void
each_speed_works_with_each_of_its_fec_modes(void **state __rte_unused)
{
	struct port *port = probe((struct port_config){0});
	struct rte_eth_fec_capa listed[16];
	int count = rte_eth_fec_get_capability(port->id, listed, RTE_DIM(listed));

	assert_in_range(count, 1, RTE_DIM(listed));
	for (int i = 0; i < count; i++) {
		uint32_t speed = rte_eth_speed_bitflag(listed[i].speed, RTE_ETH_LINK_FULL_DUPLEX);

		assert_true(port_info(port).speed_capa & speed);
		port->config.conf.link_speeds = speed | RTE_ETH_LINK_SPEED_FIXED;
		port_configure(port);
		port_start(port);
		assert_int_equal(link_speed(port), listed[i].speed);
		assert_fec_modes_work(port, listed[i].capa);
		port_stop(port);
	}
}

HARNESS_MAIN(TEST(the_least_and_greatest_mtu_work), TEST(the_smallest_and_largest_rings_work),
	     TEST(the_default_sizes_are_net_mlx5s),
	     TEST(the_smallest_buffers_work_with_the_most_segments),
	     TEST_WITH(a_packet_may_have_the_most_segments_and_no_more, "by address", ""),
	     TEST_WITH(a_packet_may_have_the_most_segments_and_no_more, "inline", INLINE),
	     TEST(each_address_slot_works_and_no_more),
	     TEST(the_first_and_last_vlan_ids_are_filtered),
	     TEST(the_last_entry_of_the_table_steers_its_frames),
	     TEST(each_speed_works_with_each_of_its_fec_modes))
