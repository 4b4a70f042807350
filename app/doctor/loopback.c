/* SPDX-License-Identifier: BSD-3-Clause */

/* Sends test frames to the port's own address, and compares what comes back. */

#include <stdarg.h>

#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include "self_test.h"

/* Enough to take both rings round twice. */
#define FRAMES (2 * TEST_RING_SIZE + 64)
#define MAX_BURST 32
#define MAX_SEGMENT_PAYLOAD 1000
#define TSO_SEGMENTS 3
#define MBUF_SEGMENT 600
#define MIN_FRAME 60
#define PATIENCE_SECONDS 5
#define PROBE_ID 0xff00 /* plus the number of the Tx queue */
#define PROBE_INTERVAL_MS 100

#define TX_CHECKSUMS (RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

/* A burst, and the frames that it should become. */
struct round {
	struct rte_mbuf *packets[MAX_BURST];
	unsigned int packet_count;
	struct frame_spec frames[MAX_BURST * TSO_SEGMENTS];
	unsigned int frame_count;
};

bool
loopback_fail(struct loopback *loop, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(loop->error, sizeof(loop->error), format, arguments);
	va_end(arguments);
	return false;
}

static struct rte_mbuf *
to_mbuf(struct loopback *loop, const uint8_t *data, unsigned int length)
{
	bool split = loop->trial->tx_offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	struct rte_mbuf *packet = NULL;

	for (unsigned int done = 0, size; done < length; done += size) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(loop->tx_pool);

		if (segment == NULL) {
			rte_pktmbuf_free(packet);
			return NULL;
		}
		size = split ? RTE_MIN(length - done, (unsigned int)MBUF_SEGMENT) : length;
		memcpy(rte_pktmbuf_mtod(segment, void *), data + done, size);
		segment->pkt_len = segment->data_len = size;
		if (packet == NULL)
			packet = segment;
		else
			rte_pktmbuf_chain(packet, segment);
	}
	return packet;
}

static void
request_offloads(const struct trial *trial, const struct frame_spec *spec, struct rte_mbuf *packet)
{
	struct frame_layout layout = frame_layout(spec);

	packet->outer_l2_len = layout.outer_l2_len;
	packet->outer_l3_len = layout.outer_l3_len;
	packet->l2_len = layout.l2_len;
	packet->l3_len = layout.l3_len;
	packet->l4_len = layout.l4_len;
	if (trial->tx_offloads & TX_CHECKSUMS)
		packet->ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM |
				    (spec->tcp ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM);
	if (trial->tx_offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO)
		packet->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
	if (trial->tunnel != TUNNEL_NONE)
		packet->ol_flags |= RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IP_CKSUM |
				    (trial->tunnel == TUNNEL_VXLAN ? RTE_MBUF_F_TX_TUNNEL_VXLAN
								   : RTE_MBUF_F_TX_TUNNEL_GRE);
	if (trial->tx_offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT) {
		packet->ol_flags |= RTE_MBUF_F_TX_VLAN;
		packet->vlan_tci = TEST_VLAN;
	}
}

/* Adds a packet whose first frame has that number. */
static bool
add_packet(struct loopback *loop, struct round *round, unsigned int number)
{
	const struct trial *trial = loop->trial;
	bool tso = trial->tx_offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO;
	struct frame_spec spec = {
		.address = loop->address,
		.destination = loop->destination,
		.tunnel = trial->tunnel,
		.tcp = trial->tx_offloads & RTE_ETH_TX_OFFLOAD_TCP_CKSUM,
		.offset = number,
		.id = number,
	};
	unsigned int headers = frame_layout(&spec).headers, frames = tso ? TSO_SEGMENTS : 1;
	unsigned int least = tso ? 256 : RTE_MAX(MIN_FRAME - (int)headers, 1);
	unsigned int most = RTE_MIN(loop->mtu, RTE_ETHER_MTU) + RTE_ETHER_HDR_LEN - headers;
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
	spec.blank_checksums = trial->tx_offloads & TX_CHECKSUMS;
	packet = to_mbuf(loop, data, frame_write(data, &spec));
	if (packet == NULL)
		return loopback_fail(loop, "sent mbufs do not come back to their pool");
	packet->tso_segsz = tso ? spec.payload / frames : 0;
	request_offloads(trial, &spec, packet);
	round->packets[round->packet_count++] = packet;
	return true;
}

static bool
has_right_hash(const struct loopback *loop, const struct rte_mbuf *packet)
{
	uint8_t key[RSS_KEY_LENGTH] __rte_aligned(sizeof(uint32_t));
	struct rte_eth_rss_conf rss = {.rss_key = key, .rss_key_len = sizeof(key)};

	return rte_eth_dev_rss_hash_conf_get(loop->port, &rss) == 0 &&
	       (packet->ol_flags & RTE_MBUF_F_RX_RSS_HASH) &&
	       packet->hash.rss == frame_hash(key, loop->destination);
}

static bool
has_timestamp(const struct rte_mbuf *packet)
{
	uint64_t flag;
	int offset;

	return rte_mbuf_dyn_rx_timestamp_register(&offset, &flag) == 0 &&
	       (packet->ol_flags & flag) &&
	       *RTE_MBUF_DYNFIELD(packet, offset, const rte_mbuf_timestamp_t *) != 0;
}

/* Returns what is wrong with the packet, or NULL. */
static const char *
find_fault(const struct loopback *loop, const struct frame_spec *spec,
	   const struct rte_mbuf *packet)
{
	const uint64_t good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	uint64_t offloads = loop->trial->rx_offloads;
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
	if ((offloads & RTE_ETH_RX_OFFLOAD_RSS_HASH) && !has_right_hash(loop, packet))
		return "the wrong RSS hash";
	if ((offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) && !has_timestamp(packet))
		return "no timestamp";
	if (spec->tunnel == TUNNEL_NONE &&
	    (packet->packet_type & RTE_PTYPE_L4_MASK) !=
		    (spec->tcp ? RTE_PTYPE_L4_TCP : RTE_PTYPE_L4_UDP))
		return "the wrong packet type";
	return NULL;
}

static bool
take_probe(struct loopback *loop, const struct rte_mbuf *packet)
{
	const struct rte_ipv4_hdr *ip =
		rte_pktmbuf_mtod_offset(packet, const struct rte_ipv4_hdr *, RTE_ETHER_HDR_LEN);
	uint16_t queue = rte_be_to_cpu_16(ip->packet_id) - PROBE_ID;

	if (queue >= loop->tx_queues)
		return false;
	if (!loop->answered)
		loop->tx_queue = queue;
	loop->answered = true;
	return true;
}

/* Polls one queue. All test frames are one flow, so they come in order. */
static bool
receive(struct loopback *loop, const struct round *round, uint16_t queue, unsigned int *received)
{
	struct rte_mbuf *packets[MAX_BURST];
	uint16_t count = rte_eth_rx_burst(loop->port, queue, packets, MAX_BURST);
	const char *fault = NULL;

	for (unsigned int i = 0; i < count && fault == NULL; i++) {
		if (take_probe(loop, packets[i]))
			continue;
		if (*received == round->frame_count)
			fault = "a duplicate";
		else
			fault = find_fault(loop, &round->frames[(*received)++], packets[i]);
		loop->frames_checked++;
	}
	rte_pktmbuf_free_bulk(packets, count);
	return fault == NULL ||
	       loopback_fail(loop, "frame %u came back with %s", loop->frames_checked, fault);
}

static void
send_probe(struct loopback *loop, uint16_t queue)
{
	const struct frame_spec spec = {loop->address, loop->destination, .payload = 18,
					.id = PROBE_ID + queue};
	uint8_t data[MIN_FRAME];
	struct rte_mbuf *packet = to_mbuf(loop, data, frame_write(data, &spec));

	if (packet != NULL && rte_eth_tx_burst(loop->port, queue, &packet, 1) == 0)
		rte_pktmbuf_free(packet);
}

/*
 * Loopback may take a moment to come on, so a plain frame is sent until one returns. The others
 * may still come, and are ignored.
 */
static bool
await_loopback(struct loopback *loop)
{
	static const struct round nothing;
	unsigned int received = 0;

	for (int ms = 0; !loop->answered; ms++) {
		if (ms == PATIENCE_SECONDS * MS_PER_S)
			return loopback_fail(loop,
					     "no frame for the port's own address comes back");
		for (uint16_t queue = 0; ms % PROBE_INTERVAL_MS == 0 && queue < loop->tx_queues;
		     queue++)
			send_probe(loop, queue);
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
		for (uint16_t queue = 0; queue < loop->rx_queues; queue++)
			if (!receive(loop, &nothing, queue, &received))
				return false;
	}
	return true;
}

/* Frees the packets that it could not send. */
static bool
exchange(struct loopback *loop, struct round *round)
{
	uint64_t deadline = rte_get_timer_cycles() + PATIENCE_SECONDS * rte_get_timer_hz();
	unsigned int sent = 0, received = 0, count = round->packet_count;
	bool sound = true;

	if (rte_eth_tx_prepare(loop->port, loop->tx_queue, round->packets, count) != count)
		sound = loopback_fail(loop, "Tx refuses a packet: %s", rte_strerror(rte_errno));
	while (sound && received < round->frame_count) {
		sent += rte_eth_tx_burst(loop->port, loop->tx_queue, round->packets + sent,
					 count - sent);
		/* Lets completions gather, which is when the NIC compresses them. */
		rte_delay_us_sleep(50);
		for (uint16_t queue = 0; sound && queue < loop->rx_queues; queue++)
			sound = receive(loop, round, queue, &received);
		if (sound && received < round->frame_count && rte_get_timer_cycles() > deadline)
			sound = loopback_fail(loop, "frame %u never came back",
					      loop->frames_checked + 1);
	}
	rte_pktmbuf_free_bulk(round->packets + sent, count - sent);
	return sound;
}

bool
loopback_run(struct loopback *loop)
{
	static const unsigned int bursts[] = {1, MAX_BURST, 3, MAX_BURST, 8, 21};

	if (!await_loopback(loop))
		return false;
	for (unsigned int i = 0; loop->frames_checked < FRAMES; i++) {
		struct round round = {0};

		while (round.packet_count < bursts[i % RTE_DIM(bursts)])
			if (!add_packet(loop, &round, loop->frames_checked + round.frame_count)) {
				rte_pktmbuf_free_bulk(round.packets, round.packet_count);
				return false;
			}
		if (!exchange(loop, &round))
			return false;
	}
	return true;
}
