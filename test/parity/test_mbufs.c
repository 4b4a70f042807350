/* SPDX-License-Identifier: BSD-3-Clause */

/* What a program says in an mbuf is honoured, harmless to ignore, or refused. */

#include <rte_flow.h>
#include <rte_mbuf_dyn.h>

#include "pair.h"

#define EVERY_OFFLOAD (~(RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE | RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP))
#define PACKETS 8

static uint64_t
dynamic_flag(const char *name)
{
	struct rte_mbuf_dynflag flag = {0};
	int bit;

	rte_strscpy(flag.name, name, sizeof(flag.name));
	bit = rte_mbuf_dynflag_register(&flag);
	assert_true(bit >= 0);
	return bit >= 0 ? RTE_BIT64(bit) : 0;
}

/* The digest of all that the packet becomes on the wire. 0: rte_eth_tx_prepare() refuses it. */
static uint32_t
outcome(struct port *port, const struct shape *shape, uint64_t offloads, uint64_t flags)
{
	struct rte_mbuf *packet = mbuf_to_send(port->pool, shape, offloads, 0);
	uint8_t frame[FRAME_MAX];
	uint32_t digest = 1;
	size_t length;

	memset(packet->dynfield1, 0x5a, sizeof(packet->dynfield1));
	packet->ol_flags |= flags;
	packet->tso_segsz = 100;
	packet->vlan_tci = 7;
	if (rte_eth_tx_prepare(port->id, 0, &packet, 1) == 0) {
		rte_pktmbuf_free(packet);
		return 0;
	}
	port_send(port, 0, packet);
	while ((length = rdmapmd_sim_capture(port->nic, frame, sizeof(frame))) != 0)
		digest = digest * 31 + digest_of(frame, length);
	return digest;
}

/* Among the 64 bits are the Rx flags that a forwarded packet still has, and every dynamic flag. */
static void
each_flag_has_net_mlx5s_effect_or_is_refused(void **state)
{
	/* net_mlx5 has none of these offloads, and sends such a packet as if it had not asked. */
	const uint64_t may_be_refused = RTE_MBUF_F_TX_QINQ | RTE_MBUF_F_TX_MACSEC |
					RTE_MBUF_F_TX_SEC_OFFLOAD | RTE_MBUF_F_TX_UDP_SEG |
					RTE_MBUF_F_TX_IEEE1588_TMST | RTE_MBUF_F_TX_OUTER_UDP_CKSUM;
	/* Each of these is one value of a field, or tells where the data lies. */
	const uint64_t no_flags = RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TUNNEL_MASK |
				  RTE_MBUF_F_TX_IPV6 | RTE_MBUF_F_TX_OUTER_IP_CKSUM |
				  RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
	const struct shape shape = {.outer.protocol = IPPROTO_TCP, .length = 254};

	dynamic_flag("mlx5_fine_granularity_inline");
	assert_ok(rte_flow_dynf_metadata_register());
	assert_ok(rte_mbuf_dyn_tx_timestamp_register(NULL, NULL));
	log_echo(false);
	open_both((struct port_config){.devargs = *state, .conf.txmode.offloads = EVERY_OFFLOAD});
	for (unsigned int i = 0; i < 128; i++) {
		uint64_t flag = RTE_BIT64(i / 2) & ~no_flags;
		uint64_t offloads = i % 2 || flag == RTE_MBUF_F_TX_TCP_SEG
					    ? RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_CKSUM
					    : 0;
		uint32_t ours = outcome(ports[0], &shape, offloads, flag);

		if (ours != outcome(ports[1], &shape, offloads, flag) &&
		    (ours != 0 || !(flag & may_be_refused)))
			fail_msg("flag %#" PRIx64 " (%s) %s", flag,
				 rte_get_tx_ol_flag_name(flag) ?: "no Tx flag",
				 ours == 0 ? "is refused" : "gives other frames");
	}
}

/* How many buffers the NIC read itself. The CPU may have read the others. */
static uint64_t
buffer_reads(struct port *port, uint64_t flag, uint16_t cut)
{
	uint64_t before = rdmapmd_sim_counters(port->nic).tx_buffer_reads;
	struct rte_mbuf *packets[PACKETS];

	for (unsigned int i = 0; i < PACKETS; i++) {
		packets[i] = mbuf_to_send(port->pool, SHAPE(.length = 128), 0, cut);
		rte_pktmbuf_lastseg(packets[i])->ol_flags |= flag;
	}
	port_send_all(port, 0, packets, PACKETS);
	for (unsigned int i = 0; i < PACKETS; i++)
		assert_sent(port, SHAPE(.length = 128));
	return rdmapmd_sim_counters(port->nic).tx_buffer_reads - before;
}

static void
the_no_inline_flag_leaves_the_data_to_the_nic(void **state)
{
	uint64_t flag = dynamic_flag("mlx5_fine_granularity_inline");

	open_both((struct port_config){.devargs = *state,
				       .tx_queues = 8,
				       .conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	for (unsigned int i = 0; i < DRIVERS; i++) {
		assert_int_equal(buffer_reads(ports[i], 0, 0), 0);
		assert_int_equal(buffer_reads(ports[i], flag, 0), PACKETS);
		assert_true(buffer_reads(ports[i], flag, 64) >= PACKETS);
	}
}

/* Only a rule's action can give a frame metadata, and only the offload a timestamp. */
static void
registered_fields_are_left_alone_on_reception(void **state __rte_unused)
{
	assert_ok(rte_flow_dynf_metadata_register());
	assert_ok(rte_mbuf_dyn_rx_timestamp_register(NULL, NULL));
	open_both((struct port_config){0});
	assert_int_equal(compare_reception(4, 200, NULL), 4 * BURST);
}

HARNESS_MAIN(TEST_WITH(each_flag_has_net_mlx5s_effect_or_is_refused, "by address", ""),
	     TEST_WITH(each_flag_has_net_mlx5s_effect_or_is_refused, "inline", INLINE),
	     TEST_WITH(the_no_inline_flag_leaves_the_data_to_the_nic, "eMPW", ""),
	     TEST_WITH(the_no_inline_flag_leaves_the_data_to_the_nic, "SEND", "txq_mpw_en=0"),
	     TEST(registered_fields_are_left_alone_on_reception))
