/* SPDX-License-Identifier: BSD-3-Clause */

/* Offloads inside the tunnels that the NIC does not know, for which it must be told the offsets. */

#include "observe.h"

#define PARSED_TSO                                                             \
	(RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO | RTE_ETH_TX_OFFLOAD_IPIP_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_IP_TNL_TSO | RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO)
#define GRE_SIZE 4
#define MSS 700

struct kind {
	enum tunnel tunnel; /* For IP in IP: GRE, whose header is then cut out. */
	uint64_t flag;
	bool mlx5;
};

static struct port *
open_with_every_offload(bool mlx5)
{
	struct port *port = port_probe(&(struct port_config){.mlx5 = mlx5});

	port->config.conf.txmode.offloads =
		port_info(port).tx_offload_capa & ~RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	port_configure(port);
	port_start(port);
	return port;
}

/* Makes IP in IP of a frame with GRE. */
static uint32_t
cut_out_gre(uint8_t *bytes, uint32_t length, const struct shape *shape, size_t l3, size_t l4)
{
	uint8_t protocol = shape->inner.ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP;
	struct rte_ipv4_hdr ipv4;

	memmove(bytes + l4, bytes + l4 + GRE_SIZE, length - l4 - GRE_SIZE);
	length -= GRE_SIZE;
	if (shape->outer.ipv6) {
		bytes[l3 + offsetof(struct rte_ipv6_hdr, proto)] = protocol;
		memcpy(bytes + l3 + offsetof(struct rte_ipv6_hdr, payload_len),
		       &(rte_be16_t){rte_cpu_to_be_16(length - l4)}, 2);
		return length;
	}
	memcpy(&ipv4, bytes + l3, sizeof(ipv4));
	ipv4.next_proto_id = protocol;
	ipv4.total_length = rte_cpu_to_be_16(length - l3);
	ipv4.hdr_checksum = 0;
	rte_compiler_barrier();
	ipv4.hdr_checksum = rte_ipv4_cksum(&ipv4);
	memcpy(bytes + l3, &ipv4, sizeof(ipv4));
	return length;
}

static struct rte_mbuf *
tunnelled_packet(struct port *port, const struct kind *kind, const struct shape *shape,
		 uint64_t flags)
{
	struct rte_mbuf *packet;

	flags |= kind->flag | (shape->tags != 0 ? RTE_MBUF_F_TX_VLAN : 0) |
		 (shape->outer.ipv6 ? 0 : RTE_MBUF_F_TX_OUTER_IP_CKSUM) |
		 (shape->inner.ipv6 ? 0 : RTE_MBUF_F_TX_IP_CKSUM) |
		 (shape->inner.protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM
						       : RTE_MBUF_F_TX_UDP_CKSUM);
	packet = mbuf_to_send(port->pool, shape, flags, 0);
	packet->tso_segsz = MSS;
	if (kind->tunnel == GRE) {
		uint8_t *bytes = rte_pktmbuf_mtod(packet, uint8_t *);

		cut_out_gre(bytes, packet->data_len, shape, packet->outer_l2_len,
			    packet->outer_l2_len + packet->outer_l3_len);
		rte_pktmbuf_trim(packet, GRE_SIZE);
		packet->l2_len = 0;
		if (!shape->outer.ipv6)
			bytes[packet->outer_l2_len + offsetof(struct rte_ipv4_hdr, hdr_checksum)] ^=
				1;
	}
	return packet;
}

static void
assert_tunnelled(const struct port *port, const struct kind *kind, const struct shape *shape)
{
	struct frame *frame = craft(shape);

	if (kind->tunnel == GRE)
		frame->length = cut_out_gre(frame->bytes, frame->length, shape, frame->l3[OUTER],
					    frame->l4[OUTER]);
	assert_wire_frame(port, frame->bytes, frame->length);
}

static struct shape
shape_of(const struct kind *kind, unsigned int bits, uint8_t protocol, uint32_t length)
{
	return (struct shape){.tunnel = kind->tunnel,
			      .vni = 9,
			      .length = length,
			      .tags = (bits & 4) != 0,
			      .tci = {5},
			      .outer = random_flow(bits & 1, 0),
			      .inner = random_flow(bits & 2, protocol)};
}

/* Neighbours may have the same flags and other offsets, so that they cannot share an eMPW. */
static void
inner_checksums_are_written(void **state)
{
	const struct kind *kind = *state;
	struct port *port = open_with_every_offload(kind->mlx5);
	struct rte_mbuf *packets[128];
	struct shape shapes[RTE_DIM(packets)];

	for (unsigned int i = 0; i < RTE_DIM(packets); i++) {
		shapes[i] = shape_of(kind, i / 16, i & 8 ? IPPROTO_TCP : IPPROTO_UDP, 300 + i);
		shapes[i].inner.options = i % 8 == 3;
		packets[i] = tunnelled_packet(port, kind, &shapes[i], 0);
	}
	assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets, RTE_DIM(packets)),
			 RTE_DIM(packets));
	port_send_all(port, 0, packets, RTE_DIM(packets));
	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		assert_tunnelled(port, kind, &shapes[i]);
}

static void
inner_tcp_is_segmented(void **state)
{
	const struct kind *kind = *state;
	struct port *port = open_with_every_offload(kind->mlx5);

	for (unsigned int bits = 0; bits < 8; bits++) {
		struct shape shape = shape_of(kind, bits, IPPROTO_TCP, 2000);
		uint32_t headers = craft(&shape)->payload;
		struct rte_mbuf *packet =
			tunnelled_packet(port, kind, &shape, RTE_MBUF_F_TX_TCP_SEG);

		assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 1);
		port_send(port, 0, packet);
		for (uint32_t left = 2000 - headers; left != 0; left -= shape.length - headers) {
			shape.length = headers + RTE_MIN(left, (uint32_t)MSS);
			assert_tunnelled(port, kind, &shape);
			shape.sequence += MSS;
			shape.outer.id++;
			shape.inner.id++;
		}
		assert_wire_empty(port);
	}
}

static void
the_offloads_are_offered_only_with_the_software_parser(void **state __rte_unused)
{
	uint64_t offered = port_info(port_probe(&(struct port_config){0})).tx_offload_capa;

	assert_int_equal(offered & PARSED_TSO, nic_generation() >= 5 ? PARSED_TSO : 0);
}

static void
a_tunnel_of_any_kind_passes_if_nothing_is_asked_inside_it(void **state __rte_unused)
{
	struct port *port = open_with_every_offload(false);
	struct shape shape = {.tunnel = IN_GENEVE, .length = 200};

	for (uint64_t kind = 1; kind <= 15; kind++) {
		for (uint64_t outer = 0; outer <= 1; outer++) {
			struct rte_mbuf *packet =
				mbuf_to_send(port->pool, &shape,
					     kind * RTE_MBUF_F_TX_TUNNEL_VXLAN |
						     outer * RTE_MBUF_F_TX_OUTER_IP_CKSUM,
					     0);

			assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 1);
			port_send(port, 0, packet);
			assert_sent(port, &shape);
		}
	}
}

static void
assert_refused(struct port *port, struct rte_mbuf *packet, int error)
{
	struct rte_mbuf *packets[] = {mbuf_numbered(port->pool, 0, 60), packet,
				      mbuf_numbered(port->pool, 1, 60)};
	uint64_t dropped = port_xstat(port, "tx_bad_tunnel_errors");

	assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets, 3), 1);
	assert_int_equal(rte_errno, error);
	port_send_all(port, 0, packets, 3);
	assert_wire_numbered(port, 0, 60);
	assert_wire_numbered(port, 1, 60);
	assert_int_equal(port_xstat(port, "tx_bad_tunnel_errors"), dropped + 1);
}

static void
inner_headers_that_the_nic_cannot_reach_are_refused(void **state __rte_unused)
{
	struct port *port = open_with_every_offload(false);
	struct kind kind = {IN_GENEVE, RTE_MBUF_F_TX_TUNNEL_ESP, false};
	struct shape shape = shape_of(&kind, 0, IPPROTO_TCP, 1400);
	int bad_lengths = nic_generation() >= 5 ? EINVAL : ENOTSUP;

	log_echo(false);
	assert_refused(port, tunnelled_packet(port, &kind, &shape, 0), ENOTSUP);
	kind.flag = RTE_MBUF_F_TX_TUNNEL_GTP;
	assert_refused(port, tunnelled_packet(port, &kind, &shape, RTE_MBUF_F_TX_TCP_SEG), ENOTSUP);
	kind.flag = RTE_MBUF_F_TX_TUNNEL_GENEVE;
	for (int fault = 0; fault < 3; fault++) {
		struct rte_mbuf *packet = tunnelled_packet(port, &kind, &shape, 0);

		packet->l2_len += fault == 0;
		packet->l3_len += fault == 1 ? 450 : 0;
		packet->outer_l2_len *= fault != 2;
		assert_refused(port, packet, bad_lengths);
	}
	assert_int_equal(log_count("cannot reach its inner headers"), 1);
}

/* As DPDK's mbuf guide has it: no tunnel flag, and an l2_len that may span the outer headers. */
static struct rte_mbuf *
unflagged_packet(struct port *port, const struct shape *shape, bool outer_lengths)
{
	const uint64_t checksums = RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	struct rte_mbuf *packet;

	if (shape->tunnel == NO_TUNNEL)
		return mbuf_to_send(port->pool, shape, checksums, 0);
	packet = mbuf_to_send(port->pool, shape,
			      checksums | RTE_MBUF_F_TX_TUNNEL_UDP |
				      (outer_lengths ? RTE_MBUF_F_TX_OUTER_IP_CKSUM : 0),
			      0);
	packet->ol_flags &= ~RTE_MBUF_F_TX_TUNNEL_MASK;
	if (!outer_lengths) {
		packet->ol_flags &= ~RTE_MBUF_F_TX_OUTER_IPV4;
		packet->l2_len += packet->outer_l2_len + packet->outer_l3_len;
	}
	return packet;
}

/* The packets around it have the same flags, so that only its l2_len tells a burst. */
static void
checksums_go_where_l2_len_says(void **state __rte_unused)
{
	const struct shape shapes[] = {
		{.length = 300},
		{.length = 300, .tags = 2},
		{.length = 300, .label = 77},
		{.length = 300, .tunnel = VXLAN},
		{.length = 300, .tunnel = IN_GENEVE, .tags = 1},
		{.length = 300, .tunnel = GRE_ETHERNET},
	};
	struct port *port = open_with_every_offload(false);

	log_echo(false);
	for (unsigned int round = 0; round < 9 * 2 * RTE_DIM(shapes); round++) {
		const struct shape *shape = &shapes[round % RTE_DIM(shapes)];
		unsigned int place = round / RTE_DIM(shapes) / 2;
		bool reachable = nic_generation() >= 5 || shape->tunnel == NO_TUNNEL;

		for (int lead_in = 1; lead_in >= 0; lead_in--) {
			struct rte_mbuf *packets[9];

			for (unsigned int i = 0; i < 9; i++)
				packets[i] = unflagged_packet(
					port, i == place && !lead_in ? shape : shapes,
					round / RTE_DIM(shapes) % 2);
			assert_int_equal(rte_eth_tx_prepare(port->id, 0, packets, 9),
					 reachable || lead_in ? 9 : place);
			port_send_all(port, 0, packets, 9);
			for (unsigned int i = 0; i < 9; i++)
				if (i != place || lead_in || reachable)
					assert_sent(port, i == place && !lead_in ? shape : shapes);
		}
	}
}

static void
stale_header_lengths_do_no_harm(void **state __rte_unused)
{
	struct port *port = open_with_every_offload(false);
	struct shape shape = {.length = 100};

	for (unsigned int l2_len = 0; l2_len <= 42; l2_len++) {
		struct rte_mbuf *packet = unflagged_packet(port, &shape, false);

		packet->l2_len = l2_len;
		port_send(port, 0, packet);
		assert_sent(port, &shape);
	}
}

static void
segmenting_inside_an_unflagged_tunnel_is_refused(void **state __rte_unused)
{
	struct port *port = open_with_every_offload(false);
	struct rte_mbuf *packet = unflagged_packet(
		port, SHAPE(.length = 1400, .tunnel = VXLAN, .inner.protocol = IPPROTO_TCP), false);

	log_echo(false);
	packet->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_SEG;
	packet->tso_segsz = MSS;
	assert_refused(port, packet, EINVAL);
}

#define KIND(function, label, ...) TEST_WITH(function, "cx5, " label, (&(struct kind){__VA_ARGS__}))
/* net_mlx5 is the witness. It uses the parser for the two generic kinds. */
#define EACH_KIND(function)                                                                        \
	KIND(function, "Geneve", IN_GENEVE, RTE_MBUF_F_TX_TUNNEL_GENEVE, false),                   \
		KIND(function, "VXLAN-GPE", IN_VXLAN_GPE, RTE_MBUF_F_TX_TUNNEL_VXLAN_GPE, false),  \
		KIND(function, "MPLS in UDP", IN_MPLS_UDP, RTE_MBUF_F_TX_TUNNEL_MPLSINUDP, false), \
		KIND(function, "IP in IP", GRE, RTE_MBUF_F_TX_TUNNEL_IPIP, false),                 \
		KIND(function, "UDP", IN_GENEVE, RTE_MBUF_F_TX_TUNNEL_UDP, false),                 \
		KIND(function, "IP", IN_MPLS_GRE, RTE_MBUF_F_TX_TUNNEL_IP, false),                 \
		KIND(function, "UDP, net_mlx5", IN_GENEVE, RTE_MBUF_F_TX_TUNNEL_UDP, true),        \
		KIND(function, "IP, net_mlx5", GRE, RTE_MBUF_F_TX_TUNNEL_IP, true)

HARNESS_MAIN(TEST(the_offloads_are_offered_only_with_the_software_parser),
	     TEST(a_tunnel_of_any_kind_passes_if_nothing_is_asked_inside_it),
	     TEST(checksums_go_where_l2_len_says), TEST(stale_header_lengths_do_no_harm),
	     TEST(segmenting_inside_an_unflagged_tunnel_is_refused),
	     TEST(inner_headers_that_the_nic_cannot_reach_are_refused),
	     KIND(inner_checksums_are_written, "GTP", IN_GTP, RTE_MBUF_F_TX_TUNNEL_GTP, false),
	     EACH_KIND(inner_checksums_are_written), EACH_KIND(inner_tcp_is_segmented))
