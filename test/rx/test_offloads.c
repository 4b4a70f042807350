/* SPDX-License-Identifier: BSD-3-Clause */

/* What the NIC tells about a received frame, and frames that need several buffers. */

#include <string.h>

#include <rte_mbuf_dyn.h>

#include "rule.h"

#define IP_GOOD RTE_MBUF_F_RX_IP_CKSUM_GOOD
#define IP_BAD RTE_MBUF_F_RX_IP_CKSUM_BAD
#define L4_GOOD RTE_MBUF_F_RX_L4_CKSUM_GOOD
#define L4_BAD RTE_MBUF_F_RX_L4_CKSUM_BAD
#define ETHER RTE_PTYPE_L2_ETHER
#define IPV4 (ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN)
#define IPV6 (ETHER | RTE_PTYPE_L3_IPV6_EXT_UNKNOWN)
#define STRIPPED (RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED)

static struct port *
open_with(void **state, uint64_t offloads)
{
	return port_open(
		&(struct port_config){.devargs = *state, .conf.rxmode.offloads = offloads});
}

static void
assert_bytes(const struct arrival *arrival, const struct shape *shape)
{
	const struct frame *frame = craft_padded(shape);

	assert_int_equal(arrival->length, frame->length);
	assert_int_equal(arrival->digest, digest_of(frame->bytes, frame->length));
}

/* Alone, and then in a burst that is long enough for vector code and compression. */
static struct arrival
receive_alike(struct port *port, const struct shape *shape)
{
	struct arrival alone = assert_received(port, shape), burst[19];
	struct rdmapmd_sim_frame frames[RTE_DIM(burst)];
	const struct frame *frame = craft(shape);

	for (unsigned int i = 0; i < RTE_DIM(frames); i++)
		frames[i] = (struct rdmapmd_sim_frame){frame->bytes, frame->length};
	rdmapmd_sim_inject(port->nic, frames, RTE_DIM(frames));
	assert_int_equal(collect(port, burst, RTE_DIM(burst)), RTE_DIM(burst));
	for (unsigned int i = 0; i < RTE_DIM(burst); i++)
		assert_memory_equal(&burst[i], &alone, sizeof(alone));
	return alone;
}

static void
checksums_are_flagged_good_or_bad(void **state)
{
	struct port *port = open_with(state, RTE_ETH_RX_OFFLOAD_CHECKSUM);

	for (unsigned int bits = 0; bits < 32; bits++) {
		struct shape shape = {
			.outer = random_flow(bits & 1, bits & 2 ? IPPROTO_TCP : IPPROTO_UDP),
			.tags = bits >> 4,
			.length = 101,
		};
		uint64_t ip, l4;

		shape.outer.bad_ip_checksum = !shape.outer.ipv6 && (bits & 4);
		shape.outer.bad_l4_checksum = bits & 8;
		ip = shape.outer.bad_ip_checksum ? IP_BAD : IP_GOOD;
		l4 = shape.outer.bad_l4_checksum ? L4_BAD : L4_GOOD;
		assert_int_equal(receive_alike(port, &shape).ol_flags, ip | l4);
	}
	assert_int_equal(receive_alike(port, SHAPE(.outer.bad_l4_checksum = true)).ol_flags,
			 IP_GOOD | L4_BAD);
	assert_int_equal(
		receive_alike(port, SHAPE(.outer = {.options = 2, .bad_ip_checksum = true}))
			.ol_flags,
		IP_BAD | L4_GOOD);
}

static uint64_t
flags_of(struct port *port, const struct frame *frame)
{
	struct arrival arrival;

	assert_int_equal(wire_inject(port, frame->bytes, frame->length), 1);
	assert_int_equal(collect(port, &arrival, 1), 1);
	return arrival.ol_flags;
}

static void
what_has_no_checksum_to_check_is_not_flagged_bad(void **state)
{
	struct port *port = open_with(state, RTE_ETH_RX_OFFLOAD_CHECKSUM);
	struct frame *frame;

	assert_int_equal(receive_alike(port, SHAPE(.ether_type = RTE_ETHER_TYPE_ARP)).ol_flags, 0);
	for (unsigned int bits = 0; bits < 8; bits++) {
		struct shape shape = {.outer.ipv6 = bits & 1};

		if (bits & 2)
			shape.outer.fragment = bits & 4 ? FIRST_FRAGMENT : LATER_FRAGMENT;
		else
			shape.outer.protocol = bits & 4 ? IPPROTO_ICMP : IPPROTO_SCTP;
		assert_int_equal(receive_alike(port, &shape).ol_flags, IP_GOOD);
	}
	/* Tunnels may send UDP over IPv6 without a checksum (RFC 6935). */
	frame = craft(SHAPE(.outer.ipv6 = true, .length = 100));
	memset(frame->bytes + frame->l4[OUTER] + offsetof(struct rte_udp_hdr, dgram_cksum), 0, 2);
	assert_int_equal(flags_of(port, frame), IP_GOOD);
	/* Its IP header is right, and the rest cannot be judged. */
	frame = craft(SHAPE(.length = 200));
	frame->length = 100;
	assert_int_equal(flags_of(port, frame), 0);
}

static void
a_wrong_checksum_is_found_across_segments_of_odd_length(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state,
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_CHECKSUM,
		.pool = pool_create(1024, 333),
	});

	assert_int_equal(
		flags_of(port, craft(SHAPE(.outer.bad_l4_checksum = true, .length = 1500))),
		IP_GOOD | L4_BAD);
}

static void
without_offloads_only_good_checksums_are_flagged(void **state)
{
	struct port *port = open_with(state, 0);
	struct shape tagged = {.tags = 1, .tci = {5}};
	struct arrival arrival = receive_alike(port, &tagged);

	assert_int_equal(arrival.ol_flags, CHECKSUMS_GOOD);
	assert_bytes(&arrival, &tagged);
	tagged.outer.bad_ip_checksum = tagged.outer.bad_l4_checksum = true;
	assert_int_equal(receive_alike(port, &tagged).ol_flags, 0);
}

static void
a_hash_of_zero_is_a_hash(void **state)
{
	struct port_config config = rss_config(2, RSS_ALL);
	uint8_t key[RSS_KEY_SIZE] = {0};
	struct arrival arrival;
	struct port *port;

	config.devargs = *state;
	config.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_RSS_HASH;
	config.conf.rx_adv_conf.rss_conf.rss_key = key;
	config.conf.rx_adv_conf.rss_conf.rss_key_len = sizeof(key);
	port = port_open(&config);
	arrival = receive_alike(port, SHAPE(0));
	assert_int_equal(arrival.ol_flags, CHECKSUMS_GOOD | RTE_MBUF_F_RX_RSS_HASH);
	assert_int_equal(arrival.hash, 0);
	assert_int_equal(receive_alike(port, SHAPE(.ether_type = RTE_ETHER_TYPE_ARP)).ol_flags, 0);
}

static void
every_compression_format_of_net_mlx5_compresses(void **state __rte_unused)
{
	for (int format = 0; format <= 4; format++) {
		uint64_t before = rdmapmd_sim_counters(0).rx_compressed;
		struct port_config config = rss_config(2, RSS_ALL);
		char devargs[32];
		struct port *port;

		snprintf(devargs, sizeof(devargs), "rxq_cqe_comp_en=%d", format);
		config.devargs = devargs;
		port = port_open(&config);
		rdmapmd_sim_set_compression(19, 19, 1);
		assert_true(receive_alike(port, SHAPE(0)).ol_flags & RTE_MBUF_F_RX_RSS_HASH);
		assert_int_equal(rdmapmd_sim_counters(0).rx_compressed - before,
				 format != 0 ? 19 : 0);
		port_close(port);
	}
}

static void
assert_type_is_advertised(const struct port *port, uint32_t type)
{
	uint32_t types[64];
	int count = rte_eth_dev_get_supported_ptypes(port->id, RTE_PTYPE_ALL_MASK, types, 64);

	for (unsigned int shift = 0; shift < 32; shift += 4) {
		uint32_t part = type & 0xfU << shift;
		bool found = part == 0;

		for (int i = 0; i < count; i++)
			found |= types[i] == part;
		if (!found)
			fail_msg("packet type %#x is not advertised", part);
	}
}

static void
packet_types_are_reported_and_advertised(void **state)
{
	static const struct {
		struct shape shape;
		uint32_t type;
	} cases[] = {
		{{.ether_type = RTE_ETHER_TYPE_ARP}, ETHER},
		{{.length = 60}, IPV4 | RTE_PTYPE_L4_UDP},
		{{.tags = 1}, IPV4 | RTE_PTYPE_L4_UDP},
		{{.outer.options = 2}, IPV4 | RTE_PTYPE_L4_UDP},
		{{.outer.protocol = IPPROTO_TCP}, IPV4 | RTE_PTYPE_L4_TCP},
		{{.outer.protocol = IPPROTO_TCP, .length = 99}, IPV4 | RTE_PTYPE_L4_TCP},
		{{.outer.protocol = IPPROTO_ICMP}, IPV4 | RTE_PTYPE_L4_NONFRAG},
		{{.outer.fragment = FIRST_FRAGMENT}, IPV4 | RTE_PTYPE_L4_FRAG},
		{{.outer.fragment = LATER_FRAGMENT}, IPV4 | RTE_PTYPE_L4_FRAG},
		{{.outer.ipv6 = true}, IPV6 | RTE_PTYPE_L4_UDP},
		{{.outer = {true, IPPROTO_TCP}}, IPV6 | RTE_PTYPE_L4_TCP},
		{{.outer = {true, IPPROTO_SCTP}}, IPV6 | RTE_PTYPE_L4_NONFRAG},
		{{.outer = {true, .fragment = LATER_FRAGMENT}}, IPV6 | RTE_PTYPE_L4_FRAG},
	};
	struct port *port = open_with(state, 0);

	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(receive_alike(port, &cases[i].shape).packet_type, cases[i].type);
		assert_type_is_advertised(port, cases[i].type);
	}
}

static void
the_type_of_every_tunnel_is_advertised(void **state __rte_unused)
{
	static const struct {
		enum tunnel tunnel;
		enum rte_flow_item_type carrier, item;
	} tunnels[] = {
#define TUNNEL(tunnel, carrier, item) \
	{tunnel, RTE_FLOW_ITEM_TYPE_##carrier, RTE_FLOW_ITEM_TYPE_##item}
		TUNNEL(VXLAN, UDP, VXLAN),
		TUNNEL(GRE, VOID, GRE),
		TUNNEL(IN_NVGRE, VOID, NVGRE),
		TUNNEL(IN_GENEVE, UDP, GENEVE),
		TUNNEL(IN_VXLAN_GPE, UDP, VXLAN_GPE),
		TUNNEL(IN_GTP, UDP, GTP),
		TUNNEL(IN_MPLS_UDP, UDP, MPLS),
		TUNNEL(IN_MPLS_GRE, GRE, MPLS),
#undef TUNNEL
	};
	struct port *port = port_open(&(struct port_config){0});
	const struct rte_flow_action actions[] = {QUEUE(0), {RTE_FLOW_ACTION_TYPE_END}};
	unsigned int named = 0;

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(tunnels); i++) {
		const struct rte_flow_item pattern[] = {{RTE_FLOW_ITEM_TYPE_ETH},
							{RTE_FLOW_ITEM_TYPE_IPV4},
							{tunnels[i].carrier},
							{tunnels[i].item},
							{RTE_FLOW_ITEM_TYPE_END}};
		uint32_t type;

		if (rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern,
				    actions, NULL) == NULL)
			continue;
		type = assert_received(port, SHAPE(.tunnel = tunnels[i].tunnel)).packet_type;
		assert_type_is_advertised(port, type);
		named += (type & RTE_PTYPE_TUNNEL_MASK) != 0;
		assert_ok(rte_flow_flush(port->id, NULL));
	}
	assert_int_equal(named, nic_generation() == 4 ? 0 : RTE_DIM(tunnels));
}

static void
assert_stripping(struct port *port, bool strips)
{
	struct shape tagged = {.tags = 1, .tci = {0xb123}, .length = 104};
	struct arrival arrival = receive_alike(port, &tagged);

	assert_int_equal(arrival.ol_flags & STRIPPED, strips ? STRIPPED : 0);
	assert_int_equal(arrival.vlan_tci, strips ? 0xb123 : 0);
	assert_bytes(&arrival, strips ? SHAPE(.length = 100) : &tagged);
}

static void
the_outer_vlan_tag_is_stripped(void **state)
{
	struct port *port = open_with(state, RTE_ETH_RX_OFFLOAD_VLAN_STRIP);
	struct arrival arrival = receive_alike(port, SHAPE(.tags = 2, .tci = {7, 8}, .length = 99));

	assert_int_equal(arrival.vlan_tci, 7);
	assert_bytes(&arrival, SHAPE(.tags = 1, .tci = {8}, .length = 95));
	assert_int_equal(receive_alike(port, SHAPE(.tags = 1)).ol_flags, CHECKSUMS_GOOD | STRIPPED);
	assert_int_equal(receive_alike(port, SHAPE(0)).ol_flags, CHECKSUMS_GOOD);
	assert_stripping(port, true);
}

static void
vlan_stripping_changes_while_running_and_survives_a_restart(void **state)
{
	struct port *port = open_with(state, 0);

	for (int strips = 1; strips >= 0; strips--) {
		assert_ok(rte_eth_dev_set_vlan_offload(port->id,
						       strips ? RTE_ETH_VLAN_STRIP_OFFLOAD : 0));
		assert_stripping(port, strips);
		port_stop(port);
		port_start(port);
		assert_stripping(port, strips);
	}
}

static void
one_queue_can_strip_alone(void **state __rte_unused)
{
	struct port_config config = rss_config(2, RSS_ALL);
	struct port *port = port_open(&config);
	unsigned int seen[2] = {0};

	assert_ok(rte_eth_dev_set_vlan_strip_on_queue(port->id, 1, 1));
	for (unsigned int i = 0; i < 64; i++) {
		struct arrival arrival = assert_received(
			port, SHAPE(.tags = 1, .length = 100, .outer = random_flow(false, 0)));

		assert_int_equal(arrival.ol_flags & STRIPPED, arrival.queue == 1 ? STRIPPED : 0);
		assert_int_equal(arrival.length, arrival.queue == 1 ? 96 : 100);
		seen[arrival.queue]++;
		if (i == 32) {
			port_stop(port);
			port_start(port);
		}
	}
	assert_true(seen[0] != 0 && seen[1] != 0);
}

static void
a_stopped_queue_learns_to_strip(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 0));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, RTE_ETH_VLAN_STRIP_OFFLOAD));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 0));
	assert_stripping(port, true);
}

static void
jumbo_frames_are_scattered(void **state)
{
	struct port *port = port_probe(&(struct port_config){
		.devargs = *state,
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_CHECKSUM,
		.pool = pool_create(4096, 0),
	});
	uint32_t mtu = port_info(port).max_mtu;

	assert_true(mtu > 9000);
	port->config.conf.rxmode.mtu = mtu = RTE_MIN(mtu, 9978U);
	port_configure(port);
	port_start(port);
	/* Lengths on both sides of every buffer boundary, with headroom or without. */
	for (uint32_t length = 127; length <= mtu + 14; length += length % 128 == 1 ? 126 : 1) {
		struct shape shape = {.length = length, .sequence = length};
		struct arrival arrival = assert_received(port, &shape);

		assert_bytes(&arrival, &shape);
		assert_int_equal(arrival.ol_flags, CHECKSUMS_GOOD);
	}
	assert_int_equal(assert_received(port, SHAPE(.tags = 1, .length = mtu + 18)).length,
			 mtu + 18);
	assert_int_equal(port_stats(port).ierrors, 0);
}

static void
jumbo_frames_fit_large_buffers_without_scatter(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state,
		.conf.rxmode.mtu = 9000,
		.pool = pool_create(1024, 9018),
	});
	struct rte_mbuf *packet;

	assert_int_equal(wire_inject_numbered(port, 1, 1, 9014), 1);
	assert_int_equal(port_receive(port, 0, &packet, 1), 1);
	assert_int_equal(packet->nb_segs, 1);
	port_send(port, 0, packet);
	assert_wire_numbered(port, 1, 9014);
}

/* A frame followed by its CRC leaves this remainder (IEEE 802.3). */
static bool
crc_is_right(const uint8_t *frame, uint32_t length_with_crc)
{
	uint32_t crc = UINT32_MAX;

	for (uint32_t bit = 0; bit < 8 * length_with_crc; bit++)
		crc = crc >> 1 ^ ((crc ^ frame[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	return crc == 0xdebb20e3;
}

static void
the_crc_is_kept_behind_the_packet(void **state)
{
	struct port *port = open_with(state, RTE_ETH_RX_OFFLOAD_KEEP_CRC);
	static const uint32_t lengths[] = {60, 61, 128, 500, 1514};
	struct rte_mbuf *packets[12];

	for (unsigned int i = 0; i < RTE_DIM(lengths); i++) {
		assert_int_equal(wire_inject_numbered(port, 0, 12, lengths[i]), 12);
		assert_int_equal(port_receive(port, 0, packets, 12), 12);
		for (unsigned int j = 0; j < 12; j++) {
			assert_mbuf_numbered(packets[j], j, lengths[i]);
			assert_true(crc_is_right(rte_pktmbuf_mtod(packets[j], uint8_t *),
						 lengths[i] + RTE_ETHER_CRC_LEN));
		}
		rte_pktmbuf_free_bulk(packets, 12);
	}
}

static void
timestamps_lie_between_two_readings_of_the_clock(void **state)
{
	struct port *port = open_with(state, RTE_ETH_RX_OFFLOAD_TIMESTAMP);
	uint64_t flag, readings[21];
	struct rte_mbuf *packets[20];
	int offset;

	assert_ok(rte_mbuf_dyn_rx_timestamp_register(&offset, &flag));
	assert_ok(rte_eth_read_clock(port->id, &readings[0]));
	for (unsigned int i = 0; i < 20; i++) {
		wire_inject_numbered(port, i, 1, 60);
		rdmapmd_sim_step();
		assert_ok(rte_eth_read_clock(port->id, &readings[i + 1]));
	}
	assert_true(readings[20] > readings[0]);
	assert_int_equal(port_receive(port, 0, packets, 20), 20);
	for (unsigned int i = 0; i < 20; i++) {
		assert_int_equal(packets[i]->ol_flags, CHECKSUMS_GOOD | flag);
		assert_in_range(*RTE_MBUF_DYNFIELD(packets[i], offset, rte_mbuf_timestamp_t *),
				readings[i], readings[i + 1]);
	}
	rte_pktmbuf_free_bulk(packets, 20);

	/* A compressed run would give all its packets one timestamp. */
	flag = rdmapmd_sim_counters(0).rx_compressed;
	wire_inject_numbered(port, 0, 64, 60);
	assert_int_equal(collect(port, NULL, 0), 64);
	assert_int_equal(rdmapmd_sim_counters(0).rx_compressed, flag);
}

static void
common_offloads_keep_the_plain_burst_function(void **state __rte_unused)
{
	struct port_config config = rss_config(2, RSS_ALL);
	struct rte_eth_burst_mode plain, loaded;
	struct port *port = port_open(&(struct port_config){0});

	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &plain));
	port_close(port);
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	port = port_open(&config);
	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &loaded));
	assert_string_equal(loaded.info, plain.info);
}

#define EACH_PATH(function)                                                       \
	TEST_WITH(function, "vector", ""), TEST_WITH(function, "scalar", SCALAR), \
		TEST_WITH(function, "striding", STRIDING)

HARNESS_MAIN(EACH_PATH(checksums_are_flagged_good_or_bad),
	     EACH_PATH(what_has_no_checksum_to_check_is_not_flagged_bad),
	     EACH_PATH(a_wrong_checksum_is_found_across_segments_of_odd_length),
	     EACH_PATH(without_offloads_only_good_checksums_are_flagged),
	     EACH_PATH(a_hash_of_zero_is_a_hash),
	     TEST(every_compression_format_of_net_mlx5_compresses),
	     TEST(the_type_of_every_tunnel_is_advertised),
	     EACH_PATH(packet_types_are_reported_and_advertised),
	     EACH_PATH(the_outer_vlan_tag_is_stripped),
	     EACH_PATH(vlan_stripping_changes_while_running_and_survives_a_restart),
	     TEST(one_queue_can_strip_alone), TEST(a_stopped_queue_learns_to_strip),
	     EACH_PATH(jumbo_frames_are_scattered),
	     EACH_PATH(jumbo_frames_fit_large_buffers_without_scatter),
	     EACH_PATH(the_crc_is_kept_behind_the_packet),
	     EACH_PATH(timestamps_lie_between_two_readings_of_the_clock),
	     TEST(common_offloads_keep_the_plain_burst_function))
