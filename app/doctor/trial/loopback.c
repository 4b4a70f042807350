/* SPDX-License-Identifier: BSD-3-Clause */

#include "loopback.h"

#include <inttypes.h>

#include <rte_cycles.h>

#define MAX_SEGMENT_PAYLOAD 1000
#define TSO_SEGMENTS 3

#define TX_CHECKSUMS (RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

/* A burst, and the frames that it should become. */
struct round {
	struct rte_mbuf *packets[MAX_BURST];
	unsigned int packet_count;
	struct frame_spec frames[MAX_BURST * TSO_SEGMENTS];
	unsigned int frame_count;
};

static void
request_offloads(const struct setup *setup, const struct frame_spec *spec, struct rte_mbuf *packet)
{
	struct frame_layout layout = frame_layout(spec);

	packet->outer_l2_len = layout.outer_l2_len;
	packet->outer_l3_len = layout.outer_l3_len;
	packet->l2_len = layout.l2_len;
	packet->l3_len = layout.l3_len;
	packet->l4_len = layout.l4_len;
	if (setup->tx_offloads & TX_CHECKSUMS)
		packet->ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM |
				    (spec->tcp ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM);
	if (setup->tx_offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO)
		packet->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
	if (setup->tunnel != TUNNEL_NONE)
		packet->ol_flags |= RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IP_CKSUM |
				    (setup->tunnel == TUNNEL_VXLAN ? RTE_MBUF_F_TX_TUNNEL_VXLAN
								   : RTE_MBUF_F_TX_TUNNEL_GRE);
	if (setup->tx_offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT) {
		packet->ol_flags |= RTE_MBUF_F_TX_VLAN;
		packet->vlan_tci = TEST_VLAN;
	}
}

/* Adds a packet whose first frame has that number. */
static bool
add_packet(struct rig *rig, struct round *round, unsigned int number)
{
	const struct setup *setup = rig->setup;
	bool tso = setup->tx_offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO;
	struct frame_spec spec = {
		.address = rig->address,
		.destination = rig->destination,
		.tunnel = setup->tunnel,
		.tcp = setup->tx_offloads & RTE_ETH_TX_OFFLOAD_TCP_CKSUM,
		.offset = number,
		.id = number % (PROBE_ID / 2),
	};
	unsigned int headers = frame_layout(&spec).headers, frames = tso ? TSO_SEGMENTS : 1;
	unsigned int least = tso ? 256 : RTE_MAX(MIN_FRAME - (int)headers, 1);
	unsigned int most = RTE_MIN(rig->mtu, RTE_ETHER_MTU) + RTE_ETHER_HDR_LEN - headers;
	uint8_t data[MAX_PACKET];
	struct rte_mbuf *packet;

	if (tso)
		most = RTE_MIN(most, (unsigned int)MAX_SEGMENT_PAYLOAD);
	/* Two in three are small, so that inlining and copying get their turn. */
	spec.payload = least + (number % 3 != 0 ? number % 128 : number * 37) % (most - least + 1);
	for (unsigned int i = 0; i < frames; i++) {
		struct frame_spec *frame = &round->frames[round->frame_count++];

		*frame = spec;
		frame->offset += i * spec.payload;
		frame->id += i;
	}
	spec.payload *= frames;
	spec.blank_checksums = setup->tx_offloads & TX_CHECKSUMS;
	packet = rig_mbuf(rig, data, frame_write(data, &spec));
	if (packet == NULL)
		return rig_fail(rig, "sent mbufs do not come back to their pool");
	packet->tso_segsz = tso ? spec.payload / frames : 0;
	request_offloads(setup, &spec, packet);
	round->packets[round->packet_count++] = packet;
	return true;
}

static bool
has_right_hash(const struct rig *rig, const struct rte_mbuf *packet)
{
	uint8_t key[RSS_KEY_LENGTH] __rte_aligned(sizeof(uint32_t));
	struct rte_eth_rss_conf rss = {.rss_key = key, .rss_key_len = sizeof(key)};

	return rte_eth_dev_rss_hash_conf_get(rig->port, &rss) == 0 &&
	       (packet->ol_flags & RTE_MBUF_F_RX_RSS_HASH) &&
	       packet->hash.rss == frame_hash(key, rig->destination);
}

/* Returns what is wrong with the packet, or NULL. */
static const char *
find_fault(const struct rig *rig, const struct frame_spec *spec, const struct rte_mbuf *packet)
{
	const uint64_t good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	uint64_t offloads = rig->setup->rx_offloads;
	uint8_t expected[MAX_PACKET], copy[MAX_PACKET];
	unsigned int length = frame_write(expected, spec);
	unsigned int crc = offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC ? RTE_ETHER_CRC_LEN : 0;
	const void *data = rte_pktmbuf_read(packet, 0, length, copy);

	if (data == NULL || packet->pkt_len > length + crc)
		return "the wrong length";
	if (memcmp(data, expected, length) != 0)
		return "different bytes";
	if ((offloads & RTE_ETH_RX_OFFLOAD_CHECKSUM) &&
	    (packet->ol_flags & (RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK)) !=
		    good)
		return "checksums not marked good";
	if ((offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP) &&
	    (!(packet->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) || packet->vlan_tci != TEST_VLAN))
		return "the wrong VLAN tag";
	if ((offloads & RTE_ETH_RX_OFFLOAD_RSS_HASH) && !has_right_hash(rig, packet))
		return "the wrong RSS hash";
	if ((offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) && timestamp_of(packet) == 0)
		return "no timestamp";
	if (spec->tunnel == TUNNEL_NONE &&
	    (packet->packet_type & RTE_PTYPE_L4_MASK) !=
		    (spec->tcp ? RTE_PTYPE_L4_TCP : RTE_PTYPE_L4_UDP))
		return "the wrong packet type";
	return NULL;
}

/* Polls one queue. All test frames are one flow, so they come in order. */
static bool
receive(struct rig *rig, const struct round *round, uint16_t queue, unsigned int *received)
{
	struct rte_mbuf *packets[MAX_BURST];
	uint16_t count = rte_eth_rx_burst(rig->port, queue, packets, MAX_BURST);
	const char *fault = NULL;

	for (unsigned int i = 0; i < count && fault == NULL; i++) {
		if (is_probe(packets[i]))
			continue;
		if (*received == round->frame_count)
			fault = "a duplicate";
		else
			fault = find_fault(rig, &round->frames[(*received)++], packets[i]);
		rig->frames_checked++;
	}
	rte_pktmbuf_free_bulk(packets, count);
	return fault == NULL ||
	       rig_fail(rig, "frame %" PRIu64 " came back with %s", rig->frames_checked, fault);
}

/* Frees the packets that it could not send. */
static bool
exchange(struct rig *rig, struct round *round)
{
	double deadline = seconds_now() + PATIENCE_SECONDS;
	unsigned int sent = 0, received = 0, count = round->packet_count;
	bool sound = true;

	if (rte_eth_tx_prepare(rig->port, rig->tx_queue, round->packets, count) != count)
		sound = rig_fail(rig, "Tx refuses a packet: %s", rte_strerror(rte_errno));
	while (sound && received < round->frame_count) {
		sent += rte_eth_tx_burst(rig->port, rig->tx_queue, round->packets + sent,
					 count - sent);
		/* Lets completions gather, which is when the NIC compresses them. */
		rte_delay_us_sleep(50);
		for (uint16_t queue = 0; sound && queue < rig->rx_queues; queue++)
			sound = receive(rig, round, queue, &received);
		if (sound && received < round->frame_count && seconds_now() > deadline)
			sound = rig_fail(rig, "frame %" PRIu64 " never came back",
					 rig->frames_checked + 1);
	}
	rte_pktmbuf_free_bulk(round->packets + sent, count - sent);
	return sound;
}

bool
loopback_run(struct rig *rig, unsigned int frames)
{
	static const unsigned int bursts[] = {1, MAX_BURST, 3, MAX_BURST, 8, 21};
	uint64_t end = rig->frames_checked + frames;

	for (unsigned int i = 0; rig->frames_checked < end; i++) {
		struct round round = {0};

		while (round.packet_count < bursts[i % RTE_DIM(bursts)])
			if (!add_packet(rig, &round, rig->frames_checked + round.frame_count)) {
				rte_pktmbuf_free_bulk(round.packets, round.packet_count);
				return false;
			}
		if (!exchange(rig, &round))
			return false;
	}
	return true;
}
