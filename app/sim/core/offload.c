/* SPDX-License-Identifier: BSD-3-Clause */

#include "offload.h"

#include <netinet/in.h>

enum {
	PARSER_INNER_IPV6 = 1 << 0,
	PARSER_INNER_UDP = 1 << 1,
	PARSER_OUTER_IPV6 = 1 << 4,
	PARSER_OUTER_UDP = 1 << 5,
};

enum {
	TCP_FIN = 0x01,
	TCP_PSH = 0x08,
	TCP_CWR = 0x80
};

/* A layer as the descriptor states it. What does not fit in the frame is left out. */
static struct layer
stated_layer(const uint8_t *frame, uint32_t length, uint32_t l3, uint32_t l4, bool ipv6, bool udp)
{
	struct layer layer = {.l3 = l3, .l4 = l4, .end = length};

	if (l3 == 0 || l3 + IPV4_SIZE > length ||
	    l3 + (ipv6 ? IPV6_SIZE : (frame[l3] & 0xf) * 4) > length)
		return layer;
	layer.ip_version = ipv6 ? 6 : 4;
	if (l4 > l3 && l4 + (udp ? UDP_SIZE : TCP_SIZE) <= length)
		layer.transport = udp ? IPPROTO_UDP : IPPROTO_TCP;
	return layer;
}

static void
find_headers(struct packet *packet, const uint8_t *frame, uint32_t length,
	     const struct offloads *offloads)
{
	uint8_t flags = offloads->parser_flags;

	if (offloads->outer_l3 == 0) {
		packet_parse(packet, frame, length,
			     PARSE_BEHIND_MPLS | (offloads->mss != 0 ? PARSE_TO_END : 0));
		return;
	}
	packet->outer = stated_layer(frame, length, offloads->outer_l3 * 2, offloads->outer_l4 * 2,
				     flags & PARSER_OUTER_IPV6, flags & PARSER_OUTER_UDP);
	packet->inner = stated_layer(frame, length, offloads->inner_l3 * 2, offloads->inner_l4 * 2,
				     flags & PARSER_INNER_IPV6, flags & PARSER_INNER_UDP);
	packet->tunneled = packet->inner.ip_version != 0;
}

/* The NIC takes the pseudo-header from the frame, and ignores what the checksum fields held. */
static void
fill_checksums(uint8_t *frame, const struct layer *layer, bool l3, bool l4)
{
	if (l3)
		layer_store_ipv4_checksum(frame, layer);
	if (!l4 || layer->transport == 0 || layer->fragment)
		return;

	uint8_t *field =
		frame + layer->l4 + (layer->transport == IPPROTO_TCP ? TCP_CHECKSUM : UDP_CHECKSUM);

	store16(field, 0);

	uint16_t checksum = ~checksum_transport(frame, layer);

	/* To UDP, 0 means that there is none. */
	store16(field, checksum == 0 && layer->transport == IPPROTO_UDP ? UINT16_MAX : checksum);
}

static void
fill_all_checksums(uint8_t *frame, const struct packet *packet, uint8_t wanted)
{
	fill_checksums(frame, &packet->inner, wanted & CHECKSUM_INNER_L3,
		       wanted & CHECKSUM_INNER_L4);
	fill_checksums(frame, &packet->outer, wanted & CHECKSUM_L3, wanted & CHECKSUM_L4);
}

void
offload_checksums(uint8_t *frame, uint32_t length, const struct offloads *offloads)
{
	struct packet packet;

	if (offloads->checksums == 0)
		return;
	if (quirk(QUIRK_STRICT_SOFTWARE_PARSER)) {
		packet_parse(&packet, frame, length, PARSE_BEHIND_MPLS);
		if (packet.outer.ip_version == 0)
			return;
	}
	find_headers(&packet, frame, length, offloads);
	fill_all_checksums(frame, &packet, offloads->checksums);
}

/* Makes a layer's headers describe the index-th segment, which is `length` bytes long. */
static void
resize_layer(uint8_t *segment, struct layer *layer, uint32_t length, uint32_t index)
{
	uint8_t *ip = segment + layer->l3;

	layer->end = length;
	layer_store_lengths(segment, layer, length);
	if (layer->ip_version == 4)
		store16(ip + IPV4_ID, load16(ip + IPV4_ID) + index);
}

const char *
offload_segment(void *queue, uint8_t *frame, uint32_t length, const struct descriptor *descriptor,
		frame_emitter *emit)
{
	const struct offloads *offloads = &descriptor->offloads;
	uint32_t header_size = descriptor->header_size;
	uint32_t payload = length - header_size;
	struct packet packet;

	find_headers(&packet, frame, length, offloads);

	const struct layer *last = packet.tunneled ? &packet.inner : &packet.outer;

	if (last->transport != IPPROTO_TCP ||
	    last->l4 + (frame[last->l4 + TCP_OFFSET] >> 4) * 4 != header_size)
		return "for TSO the inline header must end exactly where the TCP header does";
	if (packet.tunneled && !nic_profile()->tunnels)
		return "this NIC has no tunnel offloads";
	WITNESS_IF(packet.tunneled, "send.tso.tunnel");

	for (uint32_t sent = 0, index = 0; sent < payload || index == 0;
	     sent += offloads->mss, index++) {
		uint32_t size = payload - sent < offloads->mss ? payload - sent : offloads->mss;
		/* Each segment's headers overwrite bytes that have already gone. */
		uint8_t *segment = frame + sent;
		uint8_t *tcp = segment + last->l4;

		memcpy(segment, descriptor->header, header_size);
		resize_layer(segment, &packet.outer, header_size + size, index);
		resize_layer(segment, &packet.inner, header_size + size, index);
		store32(tcp + TCP_SEQUENCE, load32(tcp + TCP_SEQUENCE) + sent);
		if (index > 0)
			tcp[TCP_FLAGS] &= ~TCP_CWR;
		if (sent + size < payload)
			tcp[TCP_FLAGS] &= ~(TCP_FIN | TCP_PSH);
		fill_all_checksums(segment, &packet, offloads->checksums);
		emit(queue, segment, header_size + size);
	}
	return NULL;
}
