/* SPDX-License-Identifier: BSD-3-Clause */

/* Checksums, segmentation and tags on sent frames, against frames built in software. */

#include "observe.h"

#define TUNNEL_OFFLOADS                                                           \
	(RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO)

static struct port *
open_with(void **state, uint64_t offloads)
{
	return port_open(
		&(struct port_config){.devargs = *state, .conf.txmode.offloads = offloads});
}

static struct port *
open_with_every_offload(void **state)
{
	struct port *port = port_probe(&(struct port_config){.devargs = *state});

	port->config.conf.txmode.offloads =
		port_info(port).tx_offload_capa & ~RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	port_configure(port);
	port_start(port);
	return port;
}

static uint64_t
checksum_flags(const struct shape *shape)
{
	const struct datagram *datagram = innermost(shape);
	uint64_t flags = datagram->protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM
							   : RTE_MBUF_F_TX_UDP_CKSUM;

	if (!datagram->ipv6)
		flags |= RTE_MBUF_F_TX_IP_CKSUM;
	if (shape->tunnel == NO_TUNNEL)
		return flags;
	if (!shape->outer.ipv6)
		flags |= RTE_MBUF_F_TX_OUTER_IP_CKSUM;
	return flags |
	       (shape->tunnel == VXLAN ? RTE_MBUF_F_TX_TUNNEL_VXLAN : RTE_MBUF_F_TX_TUNNEL_GRE);
}

static void
prepare_and_send(struct port *port, struct rte_mbuf **packets, uint16_t count)
{
	assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets, count), count);
	port_send_all(port, 0, packets, count);
}

static void
each_checksum_offload_works_alone(void **state)
{
	static const struct {
		uint64_t offload;
		uint64_t flag;
		struct shape shape;
	} cases[] = {
		{RTE_ETH_TX_OFFLOAD_IPV4_CKSUM, RTE_MBUF_F_TX_IP_CKSUM, {.outer.options = 1}},
		{RTE_ETH_TX_OFFLOAD_UDP_CKSUM, RTE_MBUF_F_TX_UDP_CKSUM, {.length = 61}},
		{RTE_ETH_TX_OFFLOAD_UDP_CKSUM, RTE_MBUF_F_TX_UDP_CKSUM, {.outer.ipv6 = true}},
		{RTE_ETH_TX_OFFLOAD_TCP_CKSUM,
		 RTE_MBUF_F_TX_TCP_CKSUM,
		 {.outer.protocol = IPPROTO_TCP, .length = 1514}},
		{RTE_ETH_TX_OFFLOAD_TCP_CKSUM,
		 RTE_MBUF_F_TX_TCP_CKSUM,
		 {.outer = {true, IPPROTO_TCP}, .length = 333}},
	};

	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		struct port *port = open_with(state, cases[i].offload);
		struct rte_mbuf *packets[9];

		for (unsigned int j = 0; j < RTE_DIM(packets); j++)
			packets[j] = mbuf_to_send(port->pool, &cases[i].shape, cases[i].flag, 0);
		prepare_and_send(port, packets, RTE_DIM(packets));
		for (unsigned int j = 0; j < RTE_DIM(packets); j++)
			assert_sent(port, &cases[i].shape);
		port_close(port);
	}
}

/* Neighbours share a descriptor, so a flag must not spill from one packet onto the next. */
static void
only_the_checksums_asked_for_are_written(void **state)
{
	struct port *port = open_with_every_offload(state);
	struct rte_mbuf *packets[400];
	struct shape shapes[RTE_DIM(packets)];
	uint32_t asked = 0;

	for (unsigned int i = 0; i < RTE_DIM(packets); i++) {
		uint64_t flags;

		asked = random_below(5) == 0 ? random_below(4) : asked;
		shapes[i] = (struct shape){.length = random_between(60, 400), .sequence = i};
		shapes[i].outer = random_flow(false, i % 7 == 0 ? IPPROTO_TCP : IPPROTO_UDP);
		shapes[i].outer.bad_ip_checksum = !(asked & 1);
		shapes[i].outer.bad_l4_checksum = !(asked & 2);
		flags = (asked & 1 ? RTE_MBUF_F_TX_IP_CKSUM : 0) |
			(asked & 2 ? RTE_MBUF_F_TX_L4_MASK : 0);
		packets[i] = mbuf_to_send(port->pool, &shapes[i],
					  checksum_flags(&shapes[i]) & flags, i % 50 == 0 ? 33 : 0);
	}
	prepare_and_send(port, packets, RTE_DIM(packets));
	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		assert_sent(port, &shapes[i]);
}

static void
vlan_tags_are_inserted(void **state)
{
	struct port *port = open_with_every_offload(state);
	static const uint32_t lengths[] = {18, 19, 60, 64, 300, 1518};
	static const uint16_t cuts[] = {0, 7, 12, 14, 200};

	for (unsigned int i = 0; i < RTE_DIM(lengths) * RTE_DIM(cuts) * 2; i++) {
		struct shape shape = {
			.tags = 1 + i % 2,
			.tci = {i * 1111, 9},
			.length = lengths[i / 2 % RTE_DIM(lengths)],
		};
		uint16_t cut = cuts[i / 2 / RTE_DIM(lengths)];
		uint64_t flags = RTE_MBUF_F_TX_VLAN;
		struct rte_mbuf *packet;

		if (shape.length < 60)
			shape.ether_type = ETHER_TYPE_EXPERIMENTAL;
		else
			flags |= checksum_flags(&shape);
		packet =
			mbuf_to_send(port->pool, &shape, flags, shape.length > 32U * cut ? 0 : cut);
		prepare_and_send(port, &packet, 1);
		assert_sent(port, &shape);
	}
}

static void
inserting_a_tag_leaves_the_mbuf_as_it_was(void **state)
{
	struct port *port = open_with(state, RTE_ETH_TX_OFFLOAD_VLAN_INSERT);
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 1, 100);
	uint8_t sent[FRAME_MAX];

	packet->ol_flags = RTE_MBUF_F_TX_VLAN;
	rte_mbuf_refcnt_update(packet, 1);
	port_send(port, 0, packet);
	assert_int_equal(rdmapmd_sim_capture(0, sent, sizeof(sent)), 104);
	assert_mbuf_numbered(packet, 1, 100);
	rte_pktmbuf_free(packet);
}

/* FIN and PSH belong to the last segment. IP ids and sequence numbers count up. */
static void
assert_segmented(struct port *port, struct shape shape, uint32_t payload, uint16_t mss,
		 uint16_t cut)
{
	uint32_t headers = craft(&shape)->payload;
	uint64_t flags = checksum_flags(&shape) | RTE_MBUF_F_TX_TCP_SEG;
	uint64_t bytes = port_stats(port).obytes, frames = port_stats(port).opackets;
	struct rte_mbuf *packet;

	shape.length = headers + payload;
	shape.sequence = UINT32_MAX - 2000;
	shape.tcp_flags = RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG;
	packet = mbuf_to_send(port->pool, &shape, flags | (shape.tags ? RTE_MBUF_F_TX_VLAN : 0),
			      cut);
	packet->tso_segsz = mss;
	prepare_and_send(port, &packet, 1);
	do {
		struct shape segment = shape;
		uint32_t part = RTE_MIN(payload, mss);

		segment.length = headers + part;
		segment.tcp_flags = part == payload ? shape.tcp_flags : 0;
		assert_sent(port, &segment);
		shape.sequence += part;
		shape.outer.id++;
		shape.inner.id++;
		payload -= part;
		bytes += segment.length;
		frames++;
	} while (payload != 0);
	assert_wire_empty(port);
	assert_int_equal(port_stats(port).opackets, frames);
	assert_int_equal(port_stats(port).obytes, bytes);
}

static void
tcp_is_segmented(void **state)
{
	struct port *port = open_with_every_offload(state);
	static const uint32_t payloads[] = {0, 1, 999, 1000, 1001, 3000, 65000};

	for (unsigned int bits = 0; bits < 8; bits++) {
		struct shape shape = {.outer = random_flow(bits & 1, IPPROTO_TCP), .tci = {77}};

		shape.tags = (bits & 2) != 0;
		shape.outer.options = bits & 4 ? 3 : 0;
		for (unsigned int i = 0; i < RTE_DIM(payloads); i++)
			assert_segmented(port, shape, payloads[i], 1000, 0);
		/* The headers lie in several mbufs, or fill the first exactly. */
		assert_segmented(port, shape, 300, 100, 20);
		assert_segmented(port, shape, 900, 536, craft(&shape)->payload - 4 * shape.tags);
	}
}

static struct shape
tunnelled(unsigned int bits, uint8_t protocol)
{
	struct shape shape = {.tunnel = VXLAN + bits / 4, .vni = 42, .length = 500};

	shape.outer = random_flow(bits & 1, 0);
	shape.inner = random_flow(bits & 2, protocol);
	return shape;
}

static void
tunnels_get_checksums_and_segmentation_where_the_nic_has_them(void **state)
{
	struct port *port = open_with_every_offload(state);
	bool able = nic_generation() >= 5;

	assert_int_equal(port_info(port).tx_offload_capa & TUNNEL_OFFLOADS,
			 able ? TUNNEL_OFFLOADS : 0);
	for (unsigned int bits = 0; able && bits < 12; bits++) {
		struct shape shapes[] = {tunnelled(bits, IPPROTO_UDP),
					 tunnelled(bits, IPPROTO_TCP)};
		struct rte_mbuf *packets[2];

		for (unsigned int i = 0; i < 2; i++)
			packets[i] =
				mbuf_to_send(port->pool, &shapes[i], checksum_flags(&shapes[i]), 0);
		prepare_and_send(port, packets, 2);
		assert_sent(port, &shapes[0]);
		assert_sent(port, &shapes[1]);
		assert_segmented(port, shapes[1], 5000, 1200, 0);
	}
}

static void
impossible_segmentation_is_refused_and_the_next_packet_goes_out(void **state)
{
	struct port *port = open_with_every_offload(state);
	struct shape shape = {.outer.protocol = IPPROTO_TCP, .length = 4000};

	log_echo(false);
	for (unsigned int fault = 0; fault < 4; fault++) {
		struct rte_mbuf *packets[] = {
			mbuf_to_send(port->pool, &shape, RTE_MBUF_F_TX_TCP_SEG, 0),
			mbuf_numbered(port->pool, fault, 60),
		};

		packets[0]->ol_flags |= RTE_MBUF_F_TX_IP_CKSUM;
		packets[0]->tso_segsz = fault == 0 ? 0 : fault == 1 ? 1500 : 1000;
		if (fault == 2)
			packets[0]->l3_len = 400;
		if (fault == 3)
			packets[0]->l3_len = packets[0]->l4_len = 0;
		assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets, 2), 0);
		assert_int_equal(rte_errno, EINVAL);
		port_send_all(port, 0, packets, 2);
		assert_wire_numbered(port, fault, 60);
		assert_int_equal(port_stats(port).oerrors, fault + 1);
	}
	assert_logged("TSO");
}

static void
prepare_refuses_an_offload_that_the_nic_lacks(void **state)
{
	static const uint64_t lacking[] = {RTE_MBUF_F_TX_SCTP_CKSUM, RTE_MBUF_F_TX_UDP_SEG,
					   RTE_MBUF_F_TX_QINQ, RTE_MBUF_F_TX_MACSEC,
					   RTE_MBUF_F_TX_OUTER_UDP_CKSUM};
	struct port *port = open_with_every_offload(state);
	struct rte_mbuf *packet = mbuf_to_send(port->pool, SHAPE(0), 0, 0);
	unsigned int refused = 0;

	packet->tso_segsz = 1000;
	for (unsigned int i = 0; i < RTE_DIM(lacking); i++) {
		packet->ol_flags = RTE_MBUF_F_TX_IPV4 | lacking[i];
		refused += rte_eth_tx_prepare(port->id, 0, &packet, 1) == 0 && rte_errno == ENOTSUP;
	}
	rte_pktmbuf_free(packet);
	assert_int_equal(refused, RTE_DIM(lacking));
}

static void
fast_free_returns_every_mbuf(void **state)
{
	struct port *port = open_with(state, RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
	struct rte_mempool *pool = pool_create(600, 0);
	struct rte_mbuf *packets[600];

	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		packets[i] = mbuf_numbered(pool, i, 60 + i);
	port_send_all(port, 0, packets, RTE_DIM(packets));
	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		assert_wire_numbered(port, i, 60 + i);
	port_reclaim(port, 0);
	assert_pool_full(pool);
}

#define EACH_PATH(function)                                                       \
	TEST_WITH(function, "vector", ""), TEST_WITH(function, "scalar", SCALAR), \
		TEST_WITH(function, "inline", INLINE)

HARNESS_MAIN(EACH_PATH(each_checksum_offload_works_alone),
	     EACH_PATH(only_the_checksums_asked_for_are_written), EACH_PATH(vlan_tags_are_inserted),
	     TEST(inserting_a_tag_leaves_the_mbuf_as_it_was), EACH_PATH(tcp_is_segmented),
	     EACH_PATH(tunnels_get_checksums_and_segmentation_where_the_nic_has_them),
	     TEST(impossible_segmentation_is_refused_and_the_next_packet_goes_out),
	     TEST(prepare_refuses_an_offload_that_the_nic_lacks),
	     EACH_PATH(fast_free_returns_every_mbuf))
