/* SPDX-License-Identifier: BSD-3-Clause */

/* The test packet: UDP to the discard port, between addresses set aside for benchmarks. */

#include <assert.h>

#include <rte_hash_crc.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "perf.h"

#define SOURCES RTE_IPV4(198u, 18, 0, 0)
#define EXPERIMENTAL_TYPE 0x88b5 /* IEEE 802 sets this EtherType aside for local use */
#define ANNOUNCEMENT RTE_BIT64(63)

/* Little-endian. Sequence numbers run in each flow, since RSS keeps only a flow in order. */
struct __attribute__((packed, may_alias, aligned(2))) test_packet {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	/* With --check: of all that follows it. */
	uint32_t crc;
	/* A round trip's time of sending. Otherwise ANNOUNCEMENT, plus the flow's length if known.
	 */
	uint64_t stamp;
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
	const size_t start = offsetof(struct test_packet, stamp);

	return rte_cpu_to_le_32(rte_hash_crc((const char *)frame + start, length - start, length));
}

double
packet_mean_size(const struct options *options)
{
	double bytes = 0;

	for (size_t i = 0; i < RTE_DIM(imix); i++)
		bytes += options->size != IMIX ? options->size : imix[i];
	return bytes / RTE_DIM(imix);
}

static uint64_t
stamp_for(const struct lane *lane, unsigned int own_flows, uint64_t now)
{
	const struct options *options = &lane->run->options;

	if (lane->port->mode == MODE_ROUND_TRIP)
		return now & ~ANNOUNCEMENT;
	if (!options->check || options->count == 0 || options->duration != 0)
		return ANNOUNCEMENT;
	return ANNOUNCEMENT | ((lane->to_make - lane->made % own_flows - 1) / own_flows + 1);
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
		.packet_id =
			rte_cpu_to_be_16(lane->run->first_tag + (lane->port - lane->run->ports)),
		.time_to_live = 64,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = rte_cpu_to_be_32(SOURCES + flow),
		.dst_addr = RTE_BE32(TEST_ADDRESS),
	};

	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	*frame = (struct test_packet){
		.ethernet = {lane->port->destination, lane->port->address,
			     RTE_BE16(RTE_ETHER_TYPE_IPV4)},
		.ip = ip,
		.udp = {RTE_BE16(TEST_PORT), RTE_BE16(TEST_PORT),
			rte_cpu_to_be_16(size - offsetof(struct test_packet, udp))},
		.stamp = rte_cpu_to_le_64(stamp_for(lane, own_flows, now)),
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

void
packet_write_learning(const struct port *port, struct rte_mbuf *packet)
{
	*rte_pktmbuf_mtod(packet, struct test_packet *) =
		(struct test_packet){{NOBODY, port->address, RTE_BE16(EXPERIMENTAL_TYPE)}};
	packet->pkt_len = packet->data_len = MIN_FRAME;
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

uint64_t
packets_missing_at_end(const struct lane *lane)
{
	uint64_t missing = 0;

	for (unsigned int flow = 0; flow < MAX_FLOWS; flow++)
		if (lane->announced[flow] != 0)
			missing += RTE_MAX(
				(int32_t)(lane->announced[flow] - lane->next_sequence[flow]), 0);
	return missing;
}

void
packet_examine(struct lane *lane, const struct rte_mbuf *packet, uint64_t now)
{
	const struct test_packet *frame = rte_pktmbuf_mtod(packet, const struct test_packet *);
	uint16_t sender, flow;
	uint64_t stamp;

	if (packet->data_len < sizeof(*frame) ||
	    frame->ethernet.ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	    frame->ip.dst_addr != RTE_BE32(TEST_ADDRESS) ||
	    frame->udp.dst_port != RTE_BE16(TEST_PORT))
		return;
	sender = rte_be_to_cpu_16(frame->ip.packet_id) - lane->run->first_tag;
	flow = rte_le_to_cpu_16(frame->flow);
	stamp = rte_le_to_cpu_64(frame->stamp);
	lane_count(lane, RECOGNIZED, 1);
	if (lane->run->options.check) {
		if (frame->crc != crc_of(frame, packet->data_len)) {
			lane_count(lane, CORRUPT, 1);
			return;
		}
		check_sequence(lane, flow, rte_le_to_cpu_32(frame->sequence));
		/* Of its own ports a run knows better: how many they really sent. */
		if ((stamp & ANNOUNCEMENT) != 0 && sender >= lane->run->port_count)
			lane->announced[flow] = stamp & ~ANNOUNCEMENT;
	}
	if (sender < lane->run->port_count)
		__atomic_store_n(&lane->returned[sender], lane->returned[sender] + 1,
				 __ATOMIC_RELAXED);
	if (lane->port->mode == MODE_ROUND_TRIP && stamp <= now)
		latency_add(&lane->latency, now - stamp);
}
