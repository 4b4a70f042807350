/* SPDX-License-Identifier: BSD-3-Clause */

#include "classify.h"

#include <netinet/in.h>

#include <infiniband/mlx5dv.h>

/* The bits of a completion's `tunnel`, `headers` and `hash_type`. */
enum {
	TUNNELED = 1 << 0,
	OUTER_IPV6 = 1 << 1
};
enum {
	HEADERS_OPTIONS = 1 << 1,
	HEADERS_L3_SHIFT = 2,
	HEADERS_L4_SHIFT = 4,
	HEADERS_FRAGMENT = 1 << 7
};
enum {
	L4_NONE,
	L4_TCP,
	L4_UDP,
	L4_TCP_EMPTY_ACK,
	L4_TCP_ACK
};
enum {
	HASHED_IPV4 = 1 << 2,
	HASHED_IPV6 = 2 << 2,
	HASHED_TCP = 1 << 6,
	HASHED_UDP = 2 << 6,
	HASHED_SPI = 3 << 6
};

#define TCP_ACK 0x10
#define MAX_HASH_INPUT 36

struct hash_input {
	uint8_t bytes[MAX_HASH_INPUT];
	size_t length;
};

/* `selected` has the source's bit lowest and the destination's above it. */
static bool
add_pair(struct hash_input *input, uint64_t selected, const void *source, const void *destination,
	 size_t size)
{
	const void *fields[] = {source, destination};

	if ((selected & 3) && quirk(QUIRK_WHOLE_PAIR_HASH))
		selected = 3;
	for (unsigned int i = 0; i < 2; i++) {
		if (selected >> i & 1) {
			memcpy(input->bytes + input->length, fields[i], size);
			input->length += size;
		}
	}
	return selected & 3;
}

static uint32_t
hash_packet(struct cqe *cqe, const struct rss *rss, const struct packet *packet)
{
	bool inner = rss->inner;
	const struct layer *layer = inner ? packet_inner(packet) : &packet->outer;
	const struct layer_fields *fields = inner ? &packet->fields.inner : &packet->fields.outer;
	bool ipv4 = layer->ip_version == 4;
	bool tcp = layer->transport == IPPROTO_TCP;
	const uint16_t *ports = tcp ? fields->tcp_ports : fields->udp_ports;
	size_t skip = ipv4 ? IPV4_IN_FIELD : 0;
	struct hash_input input = {0};

	if (layer->ip_version == 0)
		return 0;
	if (add_pair(&input, rss->fields / (ipv4 ? RSS_SOURCE_IPV4 : RSS_SOURCE_IPV6),
		     fields->source_ip + skip, fields->destination_ip + skip, ipv4 ? 4 : 16))
		cqe->hash_type |= ipv4 ? HASHED_IPV4 : HASHED_IPV6;
	if (layer->transport != 0 && !layer->fragment &&
	    add_pair(&input, rss->fields / (tcp ? RSS_SOURCE_TCP : RSS_SOURCE_UDP), &ports[0],
		     &ports[1], 2))
		cqe->hash_type |= tcp ? HASHED_TCP : HASHED_UDP;
	if (layer->esp && (rss->fields & RSS_SPI) && !quirk(QUIRK_NO_SPI_HASH)) {
		const struct misc_fields *misc = &packet->fields.misc;

		memcpy(input.bytes + input.length, inner ? &misc->inner_esp_spi : &misc->esp_spi,
		       4);
		input.length += 4;
		cqe->hash_type |= HASHED_SPI;
	}
	return toeplitz(rss->key, input.bytes, input.length);
}

static uint8_t
transport_type(const uint8_t *frame, const struct layer *layer)
{
	const uint8_t *tcp = frame + layer->l4;

	if (layer->transport != IPPROTO_TCP)
		return layer->transport == IPPROTO_UDP ? L4_UDP : L4_NONE;
	if (!(tcp[TCP_FLAGS] & TCP_ACK))
		return L4_TCP;
	return layer->l4 + (tcp[TCP_OFFSET] >> 4) * 4 >= layer->end ? L4_TCP_EMPTY_ACK : L4_TCP_ACK;
}

static bool
network_ok(const uint8_t *frame, const struct layer *layer)
{
	return layer->ip_version != 0 && !layer->truncated &&
	       (layer->ip_version == 6 || checksum_ipv4(frame, layer) == UINT16_MAX);
}

static bool
transport_ok(const uint8_t *frame, const struct layer *layer)
{
	if (layer->transport == 0 || layer->fragment || layer->truncated)
		return false;
	/* Over IPv4, UDP may go without a checksum. */
	if (layer->transport == IPPROTO_UDP && load16(frame + layer->l4 + UDP_CHECKSUM) == 0)
		return layer->ip_version == 4;
	return checksum_transport(frame, layer) == UINT16_MAX;
}

uint32_t
classify(struct cqe *cqe, const struct rss *rss, const struct packet *packet)
{
	/* Only a TIR with tunnel offloads hears of the inner headers, in place of the outer. */
	bool tunneled = (packet->tunneled || packet->flex_tunneled) && rss->tunnel_offloads;
	const struct layer *layer = tunneled ? packet_inner(packet) : &packet->outer;
	uint32_t hash = hash_packet(cqe, rss, packet);

	cqe->hash = htobe32(hash);
	if (tunneled)
		cqe->tunnel = TUNNELED | (packet->outer.ip_version == 6 ? OUTER_IPV6 : 0);
	if (layer->ip_version != 0)
		cqe->headers = (layer->ip_version == 4 ? MLX5_CQE_L3_HDR_TYPE_IPV4
						       : MLX5_CQE_L3_HDR_TYPE_IPV6)
			       << HEADERS_L3_SHIFT;
	cqe->headers |= transport_type(packet->data, layer) << HEADERS_L4_SHIFT |
			(layer->options ? HEADERS_OPTIONS : 0) |
			(layer->fragment ? HEADERS_FRAGMENT : 0);
	cqe->checks = MLX5_CQE_L2_OK;
	if (network_ok(packet->data, layer) &&
	    (!tunneled || network_ok(packet->data, &packet->outer)))
		cqe->checks |= MLX5_CQE_L3_OK;
	if (transport_ok(packet->data, layer))
		cqe->checks |= MLX5_CQE_L4_OK;
	return hash;
}
