/* SPDX-License-Identifier: BSD-3-Clause */

/* Builds frames, puts them on the wire and checks those that come off it. */

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "harness.h"

#define NUMBER_OFFSET 42 /* After the Ethernet, IPv4 and UDP headers. */

static const struct rte_ether_addr sim0 = {{2, 0, 0, 0, 0xaf, 0}};
static const struct rte_ether_addr wire0 = {{2, 0, 0, 0, 0xee, 0}};

static uint8_t *
put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
	return at + 2;
}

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

static uint8_t *
put_ethernet(uint8_t *at, const struct frame_spec *spec)
{
	memcpy(at, spec->destination ?: &sim0, RTE_ETHER_ADDR_LEN);
	memcpy(at + RTE_ETHER_ADDR_LEN, &wire0, RTE_ETHER_ADDR_LEN);
	at += 2 * RTE_ETHER_ADDR_LEN;
	if (spec->vlan_tci != 0)
		at = put16(put16(at, RTE_ETHER_TYPE_VLAN), spec->vlan_tci);
	return put16(at, spec->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
}

/* The addresses are from the ranges for benchmarks and documentation. */
static void
put_ip(uint8_t *at, const struct frame_spec *spec, uint8_t protocol, uint16_t payload)
{
	if (spec->ipv6) {
		const uint8_t header[40] = {0x60,
					    0,
					    0,
					    0,
					    payload >> 8,
					    payload,
					    protocol,
					    64,
					    [8] = 0x20,
					    1,
					    0x0d,
					    0xb8,
					    0,
					    1,
					    [23] = spec->source_host,
					    [24] = 0x20,
					    1,
					    0x0d,
					    0xb8,
					    0,
					    2,
					    [39] = spec->destination_host};

		memcpy(at, header, sizeof(header));
	} else {
		struct rte_ipv4_hdr header = {
			.version_ihl = RTE_IPV4_VHL_DEF,
			.total_length = rte_cpu_to_be_16(sizeof(header) + payload),
			.time_to_live = 64,
			.next_proto_id = protocol,
			.src_addr = rte_cpu_to_be_32(RTE_IPV4(198U, 18, 0, spec->source_host)),
			.dst_addr = rte_cpu_to_be_32(RTE_IPV4(198U, 19, 0, spec->destination_host)),
		};

		header.hdr_checksum = rte_ipv4_cksum(&header);
		memcpy(at, &header, sizeof(header));
	}
}

uint32_t
frame_build(void *buffer, const struct frame_spec *spec)
{
	uint8_t *frame = buffer;
	uint8_t protocol = spec->protocol ?: IPPROTO_UDP;
	bool tcp = protocol == IPPROTO_TCP, udp = protocol == IPPROTO_UDP;
	uint8_t *l3 = put_ethernet(frame, spec);
	uint8_t *l4 = l3 + (spec->ipv6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr));
	uint8_t *payload = l4 + (tcp ? sizeof(struct rte_tcp_hdr) : sizeof(struct rte_udp_hdr));
	uint8_t *end = RTE_MAX(payload, frame + (spec->length ?: 60));

	put_ip(l3, spec, protocol, end - l4);
	memset(l4, 0, payload - l4);
	put16(put16(l4, spec->source_port), spec->destination_port);
	if (tcp)
		put16(l4 + offsetof(struct rte_tcp_hdr, data_off), 5 << 12 | RTE_TCP_ACK_FLAG);
	if (udp)
		put16(l4 + offsetof(struct rte_udp_hdr, dgram_len), end - l4);
	put_payload(payload, end, spec->number);
	if (tcp || udp) {
		size_t offset = tcp ? offsetof(struct rte_tcp_hdr, cksum)
				    : offsetof(struct rte_udp_hdr, dgram_cksum);
		uint16_t sum;

		/* DPDK reads these bytes through other types. */
		rte_compiler_barrier();
		sum = spec->ipv6 ? rte_ipv6_udptcp_cksum((void *)l3, l4)
				 : rte_ipv4_udptcp_cksum((void *)l3, l4);
		memcpy(l4 + offset, &sum, sizeof(sum));
	}
	return end - frame;
}

/* The headers for each length, with no UDP checksum. The soak builds two billion frames. */
static uint8_t numbered_headers[FRAME_MAX + 1][NUMBER_OFFSET];

RTE_INIT(build_numbered_headers)
{
	const struct frame_spec spec = {0};

	for (uint32_t length = NUMBER_OFFSET; length <= FRAME_MAX; length++) {
		uint8_t *l3 = put_ethernet(numbered_headers[length], &spec);
		uint16_t l4_length = length - RTE_ETHER_HDR_LEN - sizeof(struct rte_ipv4_hdr);

		put_ip(l3, &spec, IPPROTO_UDP, l4_length);
		put16(l3 + sizeof(struct rte_ipv4_hdr) + offsetof(struct rte_udp_hdr, dgram_len),
		      l4_length);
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
