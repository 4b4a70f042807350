/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Holds every burst variant equal to the scalar reference. A seed makes a scenario: offloads, ring
 * sizes, frames, bursts, compression runs and error completions. Both play it and write down what
 * an application and the wire would see.
 */

#include <infiniband/mlx5dv.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include <rte_flow.h>
#include <rte_hash_crc.h>

#include "craft.h"
#include "variants.h"

#define SCENARIOS 12
#define ROUNDS 60
#define MAX_BATCH 128

struct observation {
	uint64_t flags;
	uint32_t length;
	uint32_t crc;
	uint32_t type;
	uint32_t hash;
	uint32_t mark;
	uint32_t vlan;
};

struct transcript {
	unsigned int count;
	struct observation seen[ROUNDS * MAX_BATCH * 4];
};

struct play {
	struct port *port;
	struct rte_mempool *pools[3]; /* Packets to send take them in turn. They may be one. */
	struct transcript *transcript;
	uint64_t script;   /* Draws what both players must share. */
	bool fatal_errors; /* only */
	bool scatter;
	uint32_t number;
	unsigned int waiting;
};

static uint32_t
draw(struct play *play, uint32_t least, uint32_t most)
{
	return least + random_next(&play->script) % (most - least + 1);
}

static bool
one_in(struct play *play, uint32_t odds)
{
	return draw(play, 1, odds) == 1;
}

static struct observation *
observe(struct play *play, const void *data, uint32_t length)
{
	struct transcript *transcript = play->transcript;

	assert_true(transcript->count < RTE_DIM(transcript->seen));
	transcript->seen[transcript->count] =
		(struct observation){.length = length, .crc = rte_hash_crc(data, length, 0)};
	return &transcript->seen[transcript->count++];
}

static void
observe_mbuf(struct play *play, const struct rte_mbuf *packet)
{
	uint8_t copy[FRAME_MAX];
	struct observation *seen;
	const char *reason;

	assert_ok(rte_mbuf_check(packet, 1, &reason));
	assert_int_equal(packet->port, play->port->id);
	seen = observe(play, rte_pktmbuf_read(packet, 0, packet->pkt_len, copy), packet->pkt_len);
	/* Striding attaches large packets. */
	seen->flags = packet->ol_flags & ~RTE_MBUF_F_EXTERNAL;
	seen->type = packet->packet_type;
	seen->hash = seen->flags & RTE_MBUF_F_RX_RSS_HASH ? packet->hash.rss : 0;
	seen->mark = seen->flags & RTE_MBUF_F_RX_FDIR_ID ? packet->hash.fdir.hi : 0;
	seen->vlan = seen->flags & RTE_MBUF_F_RX_VLAN ? packet->vlan_tci : 0;
}

static struct shape
draw_kind(struct play *play)
{
	static const uint8_t protocols[] = {IPPROTO_UDP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
	struct shape spec = {0};

	spec.outer.ipv6 = one_in(play, 3);
	spec.outer.protocol = protocols[draw(play, 0, 3)];
	spec.tags = one_in(play, 4);
	spec.tci[0] = spec.tags ? draw(play, 1, 0xeffe) : 0;
	spec.outer.destination_port = draw(play, 1, 4);
	return spec;
}

static uint32_t
draw_frame(struct play *play, struct shape *spec, uint8_t *frame)
{
	const struct frame *built;

	spec->sequence = play->number++;
	spec->outer.source_port = draw(play, 0, UINT16_MAX);
	spec->length = draw(play, 60, one_in(play, 3) ? 1510 : 280);
	built = craft(spec);
	memcpy(frame, built->bytes, built->length);
	return built->length;
}

static void
receive_down_to(struct play *play, unsigned int left)
{
	struct rte_mbuf *packets[MAX_BATCH];
	unsigned int empty = 0;

	while ((left == 0 || play->waiting > left) && empty < 4) {
		/* Variants return different counts, so this must not draw from the script. */
		uint16_t size = random_between(1, random_below(2) ? 9 : MAX_BATCH);
		uint16_t count = rte_eth_rx_burst(play->port->id, 0, packets, size);

		assert_true(count <= RTE_MIN((unsigned int)size, play->waiting));
		for (uint16_t i = 0; i < count; i++)
			observe_mbuf(play, packets[i]);
		rte_pktmbuf_free_bulk(packets, count);
		play->waiting -= count;
		empty = count == 0 ? empty + 1 : 0;
		rdmapmd_sim_settle();
	}
	assert_true(play->waiting <= left);
}

static void
receive_round(struct play *play)
{
	static const uint8_t syndromes[] = {MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
					    MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR};
	static uint8_t data[MAX_BATCH][1514];
	/* Variants refill at different times, but each keeps half of its ring posted. */
	unsigned int room =
		RTE_MIN(play->port->config.rx_ring / (play->scatter ? 16 : 4), MAX_BATCH);
	unsigned int count = draw(play, 1, room), odds = draw(play, 2, 60);
	struct rdmapmd_sim_frame frames[MAX_BATCH];
	struct shape spec = draw_kind(play);
	bool error = one_in(play, 6);
	uint32_t run = draw(play, 1, 40);

	for (unsigned int i = 0; i < count; i++) {
		if (one_in(play, odds))
			spec = draw_kind(play);
		frames[i] = (struct rdmapmd_sim_frame){data[i], draw_frame(play, &spec, data[i])};
		if (one_in(play, 2 * odds))
			data[i][frames[i].length - 1] ^= 1;
	}
	rdmapmd_sim_set_compression(run, run + draw(play, 0, 30), draw(play, 0, UINT16_MAX));
	if (error) {
		uint32_t after = draw(play, 0, count - 1);

		rdmapmd_sim_fail_rx(0, after, syndromes[draw(play, 0, 1) | play->fatal_errors]);
	}
	play->waiting += rdmapmd_sim_inject(0, frames, count);
	rdmapmd_sim_settle();
	receive_down_to(play, error ? 0 : draw(play, 0, room));
}

static struct rte_mbuf *
draw_packet(struct play *play, bool plain)
{
	uint64_t offloads = plain ? 0 : play->port->config.conf.txmode.offloads;
	struct shape spec = draw_kind(play);
	uint8_t frame[1514];
	uint32_t length = draw_frame(play, &spec, frame);
	bool split = offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS && one_in(play, 8);
	uint32_t first = split ? draw(play, 1, length - 1) : length;
	struct rte_mbuf *packet;

	/* Spoil the checksum, so that it shows whether the NIC was asked for it. */
	frame[length - 1] ^= 1;
	packet = mbuf_from(play->pools[play->number % RTE_DIM(play->pools)], frame, first);
	if (split)
		rte_pktmbuf_chain(packet, mbuf_from(play->pools[0], frame + first, length - first));
	packet->l2_len = spec.tags ? 18 : 14;
	packet->l3_len = spec.outer.ipv6 ? 40 : 20;
	packet->l4_len = 20;
	if (offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM && spec.outer.protocol != IPPROTO_SCTP &&
	    !one_in(play, 4)) {
		packet->ol_flags = spec.outer.ipv6 ? RTE_MBUF_F_TX_IPV6
						   : RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
		packet->ol_flags |= spec.outer.protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM
								       : RTE_MBUF_F_TX_UDP_CKSUM;
		if (offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO && spec.outer.protocol == IPPROTO_TCP &&
		    length > 600 && one_in(play, 2)) {
			packet->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
			packet->tso_segsz = draw(play, 400, 1000);
		}
	}
	if (offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT && spec.tags == 0 && one_in(play, 8)) {
		packet->ol_flags |= RTE_MBUF_F_TX_VLAN;
		packet->vlan_tci = draw(play, 1, 4094);
	}
	if (!plain && !split && one_in(play, 50))
		rte_pktmbuf_trim(packet, length - draw(play, 0, RTE_ETHER_HDR_LEN - 1));
	return packet;
}

static void
send_round(struct play *play)
{
	struct rte_mbuf *packets[MAX_BATCH];
	/* An error loses all that is in the ring, so then send only what every variant fits. */
	bool error = one_in(play, 8);
	unsigned int count = draw(play, 1, error ? 3 : MAX_BATCH);
	bool alike = one_in(play, 3);
	const uint64_t script = play->script;
	uint8_t frame[FRAME_MAX];
	size_t length;

	for (unsigned int i = 0; i < count; i++) {
		play->script = alike ? script : play->script;
		packets[i] = draw_packet(play, error);
	}
	if (error) {
		port_reclaim(play->port, 0);
		rdmapmd_sim_fail_tx(0, draw(play, 0, count - 1), MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
		assert_int_equal(rte_eth_tx_burst(play->port->id, 0, packets, count), count);
		port_reclaim(play->port, 0);
	}
	for (unsigned int done = 0, part; !error && done < count; done += part) {
		part = random_between(1, count - done);
		port_send_all(play->port, 0, packets + done, part);
	}
	while ((length = rdmapmd_sim_capture(0, frame, sizeof(frame))) != 0)
		observe(play, frame, length);
}

static void
mark_udp_port(struct port *port, uint16_t udp_port, uint32_t mark)
{
	struct rte_flow_item_udp spec = {.hdr.dst_port = rte_cpu_to_be_16(udp_port)};
	const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = RTE_FLOW_ITEM_TYPE_IPV4},
		{.type = RTE_FLOW_ITEM_TYPE_UDP,
		 .spec = &spec,
		 .mask = &(struct rte_flow_item_udp){.hdr.dst_port = 0xffff}},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_MARK, &(struct rte_flow_action_mark){mark}},
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}},
		{RTE_FLOW_ACTION_TYPE_END, NULL},
	};
	struct rte_flow_error error;

	assert_non_null(rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern,
					actions, &error));
}

static void
open_scenario(struct play *play, struct port_config config)
{
	struct rte_eth_conf *conf = &config.conf;

	conf->rxmode.offloads = RX_OFFLOADS & random_next(&play->script);
	if (!one_in(play, 4))
		conf->rxmode.offloads &= ~RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	conf->txmode.offloads = one_in(play, 3) ? 0 : TX_OFFLOADS & random_next(&play->script);
	if (conf->txmode.offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM)
		conf->txmode.offloads |=
			RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
	conf->txmode.offloads |= one_in(play, 2) ? FAST_FREE : 0;
	if (one_in(play, 2)) {
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf->rxmode.offloads |= RTE_ETH_RX_OFFLOAD_RSS_HASH;
		conf->rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP;
	}
	config.rx_ring = 16 << draw(play, 0, 6);
	/* Frames then take up to four mbufs, and the ring has a quarter of the WQEs. */
	play->scatter = config.rx_ring >= 64 && one_in(play, 3);
	conf->rxmode.offloads |= play->scatter ? RTE_ETH_RX_OFFLOAD_SCATTER : 0;
	rdmapmd_sim_set_wrapping_runs(one_in(play, 2));
	rdmapmd_sim_set_solicited(0, one_in(play, 4));
	config.tx_ring = 16 << draw(play, 0, 6);
	play->pools[0] = pool_adopt(rte_pktmbuf_pool_create(
		pool_name(), config.rx_ring + 4 * config.tx_ring + 1500,
		one_in(play, 3) ? 0 : draw(play, 1, RTE_MEMPOOL_CACHE_MAX_SIZE), 0,
		RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY));
	for (size_t i = 1; i < RTE_DIM(play->pools); i++)
		play->pools[i] = conf->txmode.offloads & FAST_FREE
					 ? play->pools[0]
					 : pool_create(config.tx_ring + MAX_BATCH, 0);
	config.pool = play->scatter ? pool_create(config.rx_ring + 1024, 400) : play->pools[0];
	play->port = port_open(&config);
	if (one_in(play, 2))
		mark_udp_port(play->port, 1, draw(play, 0, 0xffff));
}

static struct rte_eth_stats
play_scenario(const struct variant *variant, uint64_t seed, bool fatal_errors,
	      struct transcript *transcript)
{
	struct play play = {.transcript = transcript, .script = seed, .fatal_errors = fatal_errors};
	struct rte_eth_stats stats;

	transcript->count = 0;
	open_scenario(&play, variant_config(variant));
	for (int round = 0; round < ROUNDS; round++)
		receive_round(&play);
	receive_down_to(&play, 0);
	for (int round = 0; round < ROUNDS / 4; round++)
		send_round(&play);
	stats = port_stats(play.port);
	port_close(play.port);
	pools_free_all();
	return stats;
}

static void
print_observation(const char *who, const struct observation *seen)
{
	print_error("%s: length %u crc %#x flags %#" PRIx64 " type %#x hash %#x mark %u vlan %u\n",
		    who, seen->length, seen->crc, seen->flags, seen->type, seen->hash, seen->mark,
		    seen->vlan);
}

static void
the_variant_equals_the_reference(void **state)
{
	static struct transcript expected, actual;
	/* A striding queue is reset after a length error too. */
	bool striding = *state == &variants[VARIANT_striding];

	log_echo(false);
	for (uint64_t seed = test_seed() * 1000; seed < test_seed() * 1000 + SCENARIOS; seed++) {
		struct rte_eth_stats got = play_scenario(*state, seed, striding, &actual);
		struct rte_eth_stats wanted =
			play_scenario(&variants[0], seed, striding, &expected);

		for (unsigned int i = 0; i < RTE_MIN(actual.count, expected.count); i++) {
			if (memcmp(&actual.seen[i], &expected.seen[i], sizeof(actual.seen[0])) == 0)
				continue;
			print_observation("reference", &expected.seen[i]);
			print_observation("variant", &actual.seen[i]);
			fail_msg("scenario %" PRIu64 ": packet %u differs (%" PRIu64
				 " were received)",
				 seed, i, wanted.ipackets);
		}
		assert_int_equal(actual.count, expected.count);
		assert_int_equal(got.ipackets, wanted.ipackets);
		assert_int_equal(got.ibytes, wanted.ibytes);
		assert_int_equal(got.ierrors, wanted.ierrors);
		assert_int_equal(got.opackets, wanted.opackets);
		assert_int_equal(got.obytes, wanted.obytes);
	}
}

/* The scenario chooses the offloads, so variants that differ only in those are left out. */
HARNESS_MAIN(TEST_VARIANT(the_variant_equals_the_reference, scalar),
	     TEST_VARIANT(the_variant_equals_the_reference, scalar_inline),
	     TEST_VARIANT(the_variant_equals_the_reference, v128),
	     TEST_VARIANT(the_variant_equals_the_reference, avx2),
	     TEST_VARIANT(the_variant_equals_the_reference, avx2_plain),
	     TEST_VARIANT(the_variant_equals_the_reference, avx2_inline),
	     TEST_VARIANT(the_variant_equals_the_reference, avx512),
	     TEST_VARIANT(the_variant_equals_the_reference, striding))
