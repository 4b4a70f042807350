/* SPDX-License-Identifier: BSD-3-Clause */

/* The test packet: UDP to the discard port, between addresses set aside for benchmarks. */

#include <assert.h>

#include <rte_hash_crc.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "perf.h"

#define SOURCES RTE_IPV4(198u, 18, 0, 0)
#define DESTINATION RTE_IPV4(198u, 19, 0, 1)
#define PORT 9

/* Little-endian. Sequence numbers run in each flow, since RSS keeps only a flow in order. */
struct __attribute__((packed, may_alias, aligned(2))) test_packet {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	/* With --check: of all that follows it. */
	uint32_t crc;
	uint64_t sent_at;
	uint16_t flow;
	uint32_t sequence;
	uint8_t payload[];
};

static_assert(sizeof(struct test_packet) == MIN_FRAME, "the smallest frame holds the stamp");

/* 7:4:1 frames of 64, 594 and 1518 bytes with their CRC. */
static const uint16_t imix[] = {60, 590, 60, 60, 590, 60, 1514, 60, 590, 60, 60, 590};

static uint32_t
crc_of(const struct test_packet *frame, unsigned int length)
{
	const size_t start = offsetof(struct test_packet, sent_at);

	return rte_cpu_to_le_32(rte_hash_crc((const char *)frame + start, length - start, length));
}

void
packet_write(struct lane *lane, struct rte_mbuf *packet, uint64_t now)
{
	const struct options *options = &lane->run->options;
	struct test_packet *frame = rte_pktmbuf_mtod(packet, struct test_packet *);
	unsigned int size =
		options->size != IMIX ? options->size : imix[lane->made % RTE_DIM(imix)];
	unsigned int own_flows = (options->flows - lane->queue - 1) / options->queues + 1;
	unsigned int flow = lane->queue + options->queues * (lane->made % own_flows);
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(size - RTE_ETHER_HDR_LEN),
		.time_to_live = 64,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = rte_cpu_to_be_32(SOURCES + flow),
		.dst_addr = RTE_BE32(DESTINATION),
	};

	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	*frame = (struct test_packet){
		.ethernet = {options->destination, lane->port->address,
			     RTE_BE16(RTE_ETHER_TYPE_IPV4)},
		.ip = ip,
		.udp = {RTE_BE16(PORT), RTE_BE16(PORT),
			rte_cpu_to_be_16(size - offsetof(struct test_packet, udp))},
		.sent_at = rte_cpu_to_le_64(now),
		.flow = rte_cpu_to_le_16(flow),
		.sequence = rte_cpu_to_le_32(lane->made / own_flows),
	};
	if (options->check) {
		for (unsigned int i = 0; i < size - sizeof(*frame); i++)
			frame->payload[i] = lane->made + i;
		frame->crc = crc_of(frame, size);
	}
	packet->pkt_len = packet->data_len = size;
	lane->made++;
}

/* A flow's first packet sets its start, so the receiver may start after the sender. */
static void
check_sequence(struct lane *lane, uint16_t flow, uint32_t sequence)
{
	uint64_t *next = &lane->next_sequence[flow];
	int32_t gap = *next != 0 ? (int32_t)(sequence - (uint32_t)*next) : 0;

	if (gap < 0) {
		lane_count(lane, OUT_OF_ORDER, 1);
		return;
	}
	lane_count(lane, MISSING, gap);
	*next = (uint64_t)sequence + 1;
}

void
packet_examine(struct lane *lane, const struct rte_mbuf *packet, uint64_t now)
{
	const struct test_packet *frame = rte_pktmbuf_mtod(packet, const struct test_packet *);

	if (packet->data_len < sizeof(*frame) ||
	    frame->ethernet.ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	    frame->ip.dst_addr != RTE_BE32(DESTINATION) || frame->udp.dst_port != RTE_BE16(PORT))
		return;
	lane_count(lane, RECOGNIZED, 1);
	if (lane->run->options.check) {
		if (frame->crc != crc_of(frame, packet->data_len)) {
			lane_count(lane, CORRUPT, 1);
			return;
		}
		check_sequence(lane, rte_le_to_cpu_16(frame->flow),
			       rte_le_to_cpu_32(frame->sequence));
	}
	if (lane->port->mode == MODE_ROUND_TRIP && rte_le_to_cpu_64(frame->sent_at) <= now)
		latency_add(&lane->latency, now - rte_le_to_cpu_64(frame->sent_at));
}
