/* SPDX-License-Identifier: BSD-3-Clause */

/* Numbered and random frames: as mbufs, onto the wire, and off it. */

#include <stdlib.h>
#include <string.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "observe.h"

#define NUMBER_OFFSET 42 /* After the Ethernet, IPv4 and UDP headers. */

static void
put_payload(uint8_t *at, const uint8_t *end, uint32_t number)
{
	uint64_t word = number;

	for (; end - at >= 8; at += 8) {
		rte_le64_t bytes = rte_cpu_to_le_64(word);

		memcpy(at, &bytes, 8);
		word = word * 0x5851f42d4c957f2d + 0x14057b7ef767814f;
	}
	for (; at < end; word >>= 8)
		*at++ = word;
}

/* The headers for each length, with no UDP checksum. The soak builds two billion frames. */
static uint8_t numbered_headers[FRAME_MAX + 1][NUMBER_OFFSET];

RTE_INIT(build_numbered_headers)
{
	const struct frame *frame = craft(SHAPE(.outer = {.source = RTE_IPV4(198U, 18, 0, 0),
							  .destination = RTE_IPV4(198U, 19, 0, 0),
							  .no_udp_checksum = true}));
	struct {
		struct rte_ipv4_hdr ip;
		struct rte_udp_hdr udp;
	} headers;

	memcpy(&headers, &frame->bytes[RTE_ETHER_HDR_LEN], sizeof(headers));
	for (uint32_t length = NUMBER_OFFSET; length <= FRAME_MAX; length++) {
		headers.ip.total_length = rte_cpu_to_be_16(length - RTE_ETHER_HDR_LEN);
		headers.udp.dgram_len = rte_cpu_to_be_16(length - frame->l4[OUTER]);
		headers.ip.hdr_checksum = 0;
		headers.ip.hdr_checksum = rte_ipv4_cksum(&headers.ip);
		memcpy(numbered_headers[length], frame->bytes, RTE_ETHER_HDR_LEN);
		memcpy(numbered_headers[length] + RTE_ETHER_HDR_LEN, &headers, sizeof(headers));
	}
}

void
frame_numbered(void *frame, uint32_t number, uint32_t length)
{
	memcpy(frame, numbered_headers[length], NUMBER_OFFSET);
	put_payload((uint8_t *)frame + NUMBER_OFFSET, (uint8_t *)frame + length, number);
}

uint32_t
frame_number(const void *frame)
{
	rte_le32_t number;

	memcpy(&number, (const uint8_t *)frame + NUMBER_OFFSET, sizeof(number));
	return rte_le_to_cpu_32(number);
}

bool
frame_is_numbered(const void *frame, uint32_t number, uint32_t length)
{
	uint8_t expected[FRAME_MAX];

	frame_numbered(expected, number, length);
	return memcmp(frame, expected, length) == 0;
}

struct rte_mbuf *
mbuf_from(struct rte_mempool *pool, const void *data, uint32_t length)
{
	struct rte_mbuf *packet = NULL;

	do {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);
		uint16_t part;

		assert_non_null(segment);
		part = RTE_MIN(length, (uint32_t)rte_pktmbuf_tailroom(segment));
		memcpy(rte_pktmbuf_append(segment, part), data, part);
		data = (const uint8_t *)data + part;
		length -= part;
		if (packet == NULL)
			packet = segment;
		else
			assert_ok(rte_pktmbuf_chain(packet, segment));
	} while (length > 0);
	return packet;
}

struct rte_mbuf *
mbuf_numbered(struct rte_mempool *pool, uint32_t number, uint32_t length)
{
	uint8_t frame[FRAME_MAX];

	frame_numbered(frame, number, length);
	return mbuf_from(pool, frame, length);
}

static void
assert_numbered(const void *frame, uint32_t actual_length, uint32_t number, uint32_t length)
{
	if (actual_length == 0)
		fail_msg("frame %u is missing", number);
	if (actual_length != length || frame_number(frame) != number)
		fail_msg("expected frame %u of %u bytes, but got frame %u of %u", number, length,
			 frame_number(frame), actual_length);
	if (!frame_is_numbered(frame, number, length))
		fail_msg("frame %u of %u bytes is corrupt", number, length);
}

void
assert_mbuf_numbered(const struct rte_mbuf *packet, uint32_t number, uint32_t length)
{
	uint8_t copy[FRAME_MAX];
	const char *reason;

	if (rte_mbuf_check(packet, 1, &reason) != 0)
		fail_msg("the mbuf of frame %u is malformed: %s", number, reason);
	assert_in_range(packet->pkt_len, 1, FRAME_MAX);
	assert_numbered(rte_pktmbuf_read(packet, 0, packet->pkt_len, copy), packet->pkt_len, number,
			length);
}

unsigned int
wire_inject(const struct port *port, const void *frame, uint32_t length)
{
	return rdmapmd_sim_inject(port->nic, &(struct rdmapmd_sim_frame){frame, length}, 1);
}

unsigned int
wire_inject_numbered(const struct port *port, uint32_t first, unsigned int count, uint32_t length)
{
	struct rdmapmd_sim_frame *frames = malloc(count * (sizeof(*frames) + length) + 1);
	uint8_t *data = (uint8_t *)(frames + count);
	unsigned int taken;

	assert_non_null(frames);
	for (unsigned int i = 0; i < count; i++, data += length) {
		frame_numbered(data, first + i, length);
		frames[i] = (struct rdmapmd_sim_frame){data, length};
	}
	taken = rdmapmd_sim_inject(port->nic, frames, count);
	free(frames);
	return taken;
}

void
assert_wire_frame(const struct port *port, const void *frame, uint32_t length)
{
	uint8_t sent[FRAME_MAX];

	assert_int_equal(rdmapmd_sim_capture(port->nic, sent, sizeof(sent)), length);
	assert_memory_equal(sent, frame, length);
}

void
assert_wire_numbered(const struct port *port, uint32_t number, uint32_t length)
{
	uint8_t sent[FRAME_MAX];

	assert_numbered(sent, rdmapmd_sim_capture(port->nic, sent, sizeof(sent)), number, length);
}

void
assert_wire_empty(const struct port *port)
{
	uint8_t sent[FRAME_MAX];

	assert_int_equal(rdmapmd_sim_capture(port->nic, sent, sizeof(sent)), 0);
}

struct datagram
random_flow(bool ipv6, uint8_t protocol)
{
	struct datagram flow = {.ipv6 = ipv6, .protocol = protocol};

	flow.source = RTE_IPV4(198U, 18, 0, 0) + random_below(1 << 16);
	flow.destination = RTE_IPV4(198U, 19, 0, 0) + random_below(1 << 16);
	flow.source_port = random_between(5000, UINT16_MAX);
	flow.destination_port = random_between(5000, UINT16_MAX);
	return flow;
}

static bool
one_in(uint32_t count)
{
	return random_below(count) == 0;
}

static struct datagram
random_datagram(void)
{
	static const uint8_t protocols[] = {IPPROTO_UDP, IPPROTO_UDP,  IPPROTO_TCP,
					    IPPROTO_TCP, IPPROTO_ICMP, IPPROTO_SCTP};
	bool ipv6 = one_in(3);
	struct datagram datagram = random_flow(ipv6, protocols[random_below(RTE_DIM(protocols))]);

	datagram.id = random_below(1 << 16);
	datagram.options = one_in(6) ? random_between(1, 3) : 0;
	datagram.fragment = one_in(8) ? random_between(FIRST_FRAGMENT, LATER_FRAGMENT) : WHOLE;
	datagram.bad_ip_checksum = one_in(8);
	datagram.bad_l4_checksum = one_in(8);
	return datagram;
}

struct shape
random_shape(uint32_t max_length)
{
	struct shape shape = {.outer = random_datagram()};

	shape.inner = random_datagram();
	shape.sequence = random_below(UINT32_MAX);
	shape.tags = one_in(3) ? random_between(1, 2) : 0;
	shape.service_tag = shape.tags == 2 && one_in(2);
	for (unsigned int i = 0; i < shape.tags; i++)
		shape.tci[i] = random_below(1 << 16);
	if (one_in(10))
		shape.ether_type = one_in(2) ? RTE_ETHER_TYPE_ARP : ETHER_TYPE_EXPERIMENTAL;
	else if (one_in(4))
		shape.tunnel = random_between(VXLAN, GRE_ETHERNET);
	shape.vni = random_below(1 << 24);
	shape.length = random_between(18, one_in(2) ? 128 : max_length);
	return shape;
}

static void
spoil_checksums(struct frame *frame, uint64_t flags)
{
	int layer = flags & RTE_MBUF_F_TX_TUNNEL_MASK ? INNER : OUTER;

	if (flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM)
		memset(&frame->bytes[frame->l3[OUTER] + IPV4_CHECKSUM_AT], 0, 2);
	if (flags & RTE_MBUF_F_TX_IP_CKSUM)
		memset(&frame->bytes[frame->l3[layer] + IPV4_CHECKSUM_AT], 0, 2);
	if (flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG))
		memset(&frame->bytes[frame->l4_checksum[layer]], 0, 2);
}

static struct rte_mbuf *
chain_of(struct rte_mempool *pool, const struct frame *frame, uint32_t cut)
{
	struct rte_mbuf *packet = mbuf_from(pool, frame->bytes, RTE_MIN(cut, frame->length));

	for (uint32_t at = cut; at < frame->length; at += cut)
		assert_ok(rte_pktmbuf_chain(packet, mbuf_from(pool, &frame->bytes[at],
							      RTE_MIN(cut, frame->length - at))));
	return packet;
}

struct rte_mbuf *
mbuf_to_send(struct rte_mempool *pool, const struct shape *shape, uint64_t flags, uint16_t cut)
{
	int layer = flags & RTE_MBUF_F_TX_TUNNEL_MASK ? INNER : OUTER;
	struct shape handed = *shape;
	struct rte_mbuf *packet;
	struct frame *frame;

	if (flags & RTE_MBUF_F_TX_VLAN) {
		handed.length = craft(shape)->length - sizeof(struct rte_vlan_hdr);
		handed.tags--;
		handed.tci[0] = shape->tci[1];
	}
	frame = craft(&handed);
	spoil_checksums(frame, flags);
	packet = chain_of(pool, frame, cut ?: CRAFT_MAX);
	packet->ol_flags = flags;
	packet->vlan_tci = shape->tci[0];
	if (shape->ether_type != 0)
		return packet;
	packet->ol_flags |= (layer == INNER ? shape->inner : shape->outer).ipv6
				    ? RTE_MBUF_F_TX_IPV6
				    : RTE_MBUF_F_TX_IPV4;
	packet->l2_len = frame->l3[layer];
	packet->l3_len = frame->l4[layer] - frame->l3[layer];
	packet->l4_len = frame->payload - frame->l4[layer];
	if (layer == INNER) {
		packet->ol_flags |=
			shape->outer.ipv6 ? RTE_MBUF_F_TX_OUTER_IPV6 : RTE_MBUF_F_TX_OUTER_IPV4;
		packet->outer_l2_len = frame->l3[OUTER];
		packet->outer_l3_len = frame->l4[OUTER] - frame->l3[OUTER];
		packet->l2_len = frame->l3[INNER] - frame->l4[OUTER];
	}
	return packet;
}
