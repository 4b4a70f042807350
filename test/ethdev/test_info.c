/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port advertises, and the configurations that it refuses. */

#include "kernel.h"
#include "observe.h"

/* Adding a flag here needs a test of it, and a line in doc/switching.md. */
#define RX_OFFLOADS                                                    \
	(RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_STRIP | \
	 RTE_ETH_RX_OFFLOAD_VLAN_FILTER | RTE_ETH_RX_OFFLOAD_SCATTER | \
	 RTE_ETH_RX_OFFLOAD_KEEP_CRC | RTE_ETH_RX_OFFLOAD_TIMESTAMP |  \
	 RTE_ETH_RX_OFFLOAD_RSS_HASH | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT)
#define TX_OFFLOADS                                                       \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |   \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_TSO |      \
	 RTE_ETH_TX_OFFLOAD_VLAN_INSERT | RTE_ETH_TX_OFFLOAD_MULTI_SEGS | \
	 RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE)
#define RSS_HALVES                                                                     \
	(RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | \
	 RTE_ETH_RSS_L4_DST_ONLY)
#define TX_TUNNEL_OFFLOADS                                                        \
	(RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO | RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO |     \
	 RTE_ETH_TX_OFFLOAD_IPIP_TNL_TSO | RTE_ETH_TX_OFFLOAD_IP_TNL_TSO |        \
	 RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO)

static void
exactly_the_tested_offloads_are_advertised(void **state __rte_unused)
{
	struct rte_eth_dev_info info = port_info(port_probe(&(struct port_config){0}));

	assert_int_equal(info.rx_offload_capa, RX_OFFLOADS);
	assert_int_equal(info.tx_offload_capa,
			 TX_OFFLOADS | (nic_generation() >= 5 ? TX_TUNNEL_OFFLOADS : 0));
	assert_int_equal(info.rx_queue_offload_capa & ~info.rx_offload_capa, 0);
	assert_int_equal(info.tx_queue_offload_capa & ~info.tx_offload_capa, 0);
	assert_int_equal(info.flow_type_rss_offloads, RSS_ALL | RSS_HALVES | RTE_ETH_RSS_ESP);
	assert_int_equal(info.dev_capa, RTE_ETH_DEV_CAPA_RUNTIME_RX_QUEUE_SETUP |
						RTE_ETH_DEV_CAPA_RUNTIME_TX_QUEUE_SETUP);
}

static void
everything_advertised_works_together(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	struct rte_eth_dev_info info = port_info(port);

	port->config.conf.rxmode.offloads = info.rx_offload_capa;
	port->config.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	port->config.conf.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads;
	port->config.conf.txmode.offloads = info.tx_offload_capa;
	port->config.conf.intr_conf = (struct rte_eth_intr_conf){.lsc = 1, .rxq = 1, .rmv = 1};
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
the_advertised_ring_sizes_work(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	struct rte_eth_dev_info info = port_info(port);

	port->pool = pool_create(info.rx_desc_lim.nb_max + 64, 0);
	for (unsigned int largest = 0; largest < 2; largest++) {
		port->config.rx_ring = largest ? info.rx_desc_lim.nb_max : info.rx_desc_lim.nb_min;
		port->config.tx_ring = largest ? info.tx_desc_lim.nb_max : info.tx_desc_lim.nb_min;
		port_configure(port);
		port_start(port);
		assert_traffic_flows(port);
		port_stop(port);
	}
}

static void
the_advertised_queue_counts_work(void **state __rte_unused)
{
	struct port_config config = rss_config(1, RSS_ALL);
	struct port *port = port_probe(&config);
	struct rte_eth_dev_info info = port_info(port);
	struct shape shape = {0};
	uint8_t key[RSS_KEY_SIZE];
	uint16_t last = info.max_rx_queues - 1;

	port->config.rx_queues = info.max_rx_queues;
	port->config.tx_queues = info.max_tx_queues;
	port->config.rx_ring = 16;
	port->config.tx_ring = info.tx_desc_lim.nb_min;
	port_configure(port);
	port_start(port);
	port_rss_key(port, key);
	do
		shape.outer = random_flow(false, 0);
	while (flow_hash(key, &shape.outer, true) % info.reta_size != last);
	assert_on_queue(port, &shape, last);
	port_send(port, info.max_tx_queues - 1, mbuf_numbered(port->pool, 1, 60));
	assert_wire_numbered(port, 1, 60);
}

static void
the_advertised_segment_count_works(void **state __rte_unused)
{
	struct port *port = port_open(
		&(struct port_config){.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	uint16_t most = port_info(port).tx_desc_lim.nb_mtu_seg_max;

	assert_in_range(most, 16, 60);
	port_send(port, 0, mbuf_to_send(port->pool, SHAPE(.length = 25 * most), 0, 25));
	assert_sent(port, SHAPE(.length = 25 * most));
}

static void
a_refused_configuration_changes_nothing(void **state __rte_unused)
{
	static uint8_t key[RSS_KEY_SIZE];
	static const struct rte_eth_conf refused[] = {
		{.rxmode.offloads = RTE_ETH_RX_OFFLOAD_TCP_LRO},
		{.rxmode.offloads = RTE_ETH_RX_OFFLOAD_QINQ_STRIP},
		{.txmode.offloads = RTE_ETH_TX_OFFLOAD_SCTP_CKSUM},
		{.rxmode.mtu = UINT16_MAX},
		{.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		 .rx_adv_conf.rss_conf = {.rss_key = key, .rss_key_len = 20, .rss_hf = RSS_ALL}},
		{.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		 .rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_SCTP},
	};
	struct interface_state before = interface_state();
	struct port *port = port_probe(&(struct port_config){0});

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(refused); i++) {
		log_clear();
		if (rte_eth_dev_configure(port->id, 1, 1, &refused[i]) >= 0)
			fail_msg("configuration %u is accepted", i);
		assert_string_not_equal(log_text(), "");
		assert_interface_state(&before);
	}
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
	port_stop(port);
}

static void
queues_that_were_never_set_up_are_left_out(void **state __rte_unused)
{
	struct port_config config = rss_config(2, RSS_ALL);
	struct port *port = port_open(&config);

	log_echo(false);
	port_stop(port);
	config.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_VMDQ_RSS;
	assert_ok(rte_eth_dev_configure(port->id, 4, 4, &config.conf));
	port_start(port);
	for (uint16_t flow = 1; flow <= 32; flow++)
		assert_received(port, SHAPE(.outer.source_port = flow));
	port_send(port, 0, mbuf_numbered(port->pool, 1, 60));
	assert_wire_numbered(port, 1, 60);
}

static void
a_port_may_only_send_or_only_receive(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.pool = pool_create(512, 0)});

	port->config.rx_queues = 0;
	port_configure(port);
	port_start(port);
	port_send(port, 0, mbuf_numbered(port->pool, 1, 60));
	assert_wire_numbered(port, 1, 60);
	assert_true(offer(port, SHAPE(0)).to_kernel);
	port_stop(port);

	port->config.rx_queues = 1;
	port->config.tx_queues = 0;
	port_configure(port);
	port_start(port);
	assert_received(port, SHAPE(0));
}

HARNESS_MAIN(TEST(exactly_the_tested_offloads_are_advertised),
	     TEST(everything_advertised_works_together), TEST(the_advertised_ring_sizes_work),
	     TEST(the_advertised_queue_counts_work), TEST(the_advertised_segment_count_works),
	     TEST(a_refused_configuration_changes_nothing),
	     TEST(queues_that_were_never_set_up_are_left_out),
	     TEST(a_port_may_only_send_or_only_receive))
