/* SPDX-License-Identifier: BSD-3-Clause */

#include "packet.h"

#include <assert.h>
#include <netinet/in.h>

#define MAX_VLAN_TAGS 2
#define IPV4_MORE_FRAGMENTS 0x2000
#define IPV4_FRAGMENT_OFFSET 0x1fff
#define IPV6_FRAGMENT_OFFSET 0xfff8
#define IPV6_EXTENSION_UNIT 8
#define VXLAN_PORT 4789
#define VXLAN_SIZE 8
#define GRE_HAS_CHECKSUM 0x8000
#define GRE_HAS_KEY 0x2000
#define GRE_HAS_SEQUENCE 0x1000
#define GRE_WORD 4
#define CRC32_POLYNOMIAL 0xedb88320

static_assert(sizeof(union match) == MATCH_WORDS * sizeof(uint64_t), "the words cover the fields");

/* Fills in one layer of a packet, from the headers that start at `at`. */
struct parser {
	const struct packet *packet;
	struct layer *layer;
	struct layer_fields *fields;
	uint32_t at;
	bool ignore_ip_lengths;
};

static const uint8_t *
peek(const struct parser *parser, uint32_t size)
{
	return parser->at + size <= parser->packet->length ? parser->packet->data + parser->at
							   : NULL;
}

static uint16_t
parse_ethernet(struct parser *parser)
{
	const uint8_t *header = peek(parser, ETH_HLEN);

	if (header == NULL)
		return 0;
	memcpy(parser->fields->destination_mac, header, ETH_ALEN);
	memcpy(parser->fields->source_mac, header + ETH_ALEN, ETH_ALEN);
	parser->at += ETH_HLEN;

	uint16_t type = load16(header + ETH_TYPE);

	for (int tags = 0; tags < MAX_VLAN_TAGS && (type == ETH_P_8021Q || type == ETH_P_8021AD);
	     tags++) {
		const uint8_t *tag = peek(parser, VLAN_TAG_SIZE);

		if (tag == NULL)
			break;
		if (tags == 0) {
			parser->fields->has_vlan = type == ETH_P_8021Q;
			parser->fields->vlan = htobe16(load16(tag));
		}
		type = load16(tag + 2);
		parser->at += VLAN_TAG_SIZE;
	}
	parser->fields->ether_type = htobe16(type);
	return type;
}

static void
start_datagram(struct parser *parser, uint8_t version, uint32_t header_size, uint32_t size)
{
	struct layer *layer = parser->layer;

	parser->fields->ip_version = layer->ip_version = version;
	layer->l3 = parser->at;
	layer->end = parser->packet->length;
	parser->at += header_size;
	if (parser->ignore_ip_lengths)
		return;
	layer->truncated = size < header_size || layer->l3 + size > layer->end;
	if (!layer->truncated)
		layer->end = layer->l3 + size;
}

/* Each returns true if the next protocol's header follows. */
static bool
parse_ipv4(struct parser *parser)
{
	const uint8_t *header = peek(parser, IPV4_SIZE);

	if (header == NULL || header[0] >> 4 != 4)
		return false;

	uint32_t size = (header[0] & 0xf) * 4;
	uint16_t fragment = load16(header + IPV4_FRAGMENT);

	if (size < IPV4_SIZE || peek(parser, size) == NULL)
		return false;
	start_datagram(parser, 4, size, load16(header + IPV4_LENGTH));
	parser->layer->options = size > IPV4_SIZE;
	parser->layer->fragment = fragment & (IPV4_MORE_FRAGMENTS | IPV4_FRAGMENT_OFFSET);
	parser->fields->traffic_class = header[1];
	parser->fields->protocol = header[IPV4_PROTOCOL];
	memcpy(parser->fields->source_ip, header + IPV4_SOURCE, 4);
	memcpy(parser->fields->destination_ip, header + IPV4_SOURCE + 4, 4);
	return !(fragment & IPV4_FRAGMENT_OFFSET);
}

static bool
parse_ipv6(struct parser *parser)
{
	const uint8_t *header = peek(parser, IPV6_SIZE);
	struct layer_fields *fields = parser->fields;

	if (header == NULL || header[0] >> 4 != 6)
		return false;
	start_datagram(parser, 6, IPV6_SIZE, IPV6_SIZE + load16(header + IPV6_LENGTH));
	fields->traffic_class = load16(header) >> 4;
	fields->flow_label = htobe32(load32(header) & 0xfffff);
	fields->protocol = header[IPV6_NEXT];
	memcpy(fields->source_ip, header + IPV6_SOURCE, 16);
	memcpy(fields->destination_ip, header + IPV6_SOURCE + 16, 16);

	while (fields->protocol == IPPROTO_HOPOPTS || fields->protocol == IPPROTO_ROUTING ||
	       fields->protocol == IPPROTO_DSTOPTS || fields->protocol == IPPROTO_FRAGMENT) {
		bool fragment = fields->protocol == IPPROTO_FRAGMENT;

		header = peek(parser, IPV6_EXTENSION_UNIT);
		if (header == NULL)
			return false;
		parser->layer->options = true;
		parser->layer->fragment |= fragment;
		fields->protocol = header[0];
		parser->at += IPV6_EXTENSION_UNIT * (fragment ? 1 : 1 + header[1]);
		if (fragment && (load16(header + 2) & IPV6_FRAGMENT_OFFSET))
			return false;
	}
	return true;
}

static void
parse_ip(struct parser *parser, uint16_t type)
{
	struct layer *layer = parser->layer;

	if (!(type == ETH_P_IP && parse_ipv4(parser)) &&
	    !(type == ETH_P_IPV6 && parse_ipv6(parser)))
		return;
	layer->l4 = parser->at;

	uint8_t protocol = parser->fields->protocol;
	uint32_t size = protocol == IPPROTO_TCP ? TCP_SIZE : UDP_SIZE;

	if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) || layer->l4 + size > layer->end)
		return;
	layer->transport = protocol;
	if (layer->fragment)
		return;
	parser->fields->source_port = htobe16(load16(parser->packet->data + layer->l4));
	parser->fields->destination_port = htobe16(load16(parser->packet->data + layer->l4 + 2));
}

/* Each steps over a tunnel header and returns the type of what it carries, or 0. */
static uint16_t
parse_vxlan(struct parser *parser, union match *fields)
{
	const uint8_t *header = peek(parser, UDP_SIZE + VXLAN_SIZE);

	if (header == NULL)
		return 0;
	fields->vni = htobe32(load32(header + UDP_SIZE + 4) >> 8);
	parser->at += UDP_SIZE + VXLAN_SIZE;
	return ETH_P_TEB;
}

static uint16_t
parse_gre(struct parser *parser, union match *fields)
{
	const uint8_t *header = peek(parser, GRE_WORD);

	if (header == NULL)
		return 0;

	uint16_t flags = load16(header);

	fields->gre_protocol = htobe16(load16(header + 2));
	parser->at += flags & GRE_HAS_CHECKSUM ? 2 * GRE_WORD : GRE_WORD;
	if (flags & GRE_HAS_KEY) {
		const uint8_t *key = peek(parser, GRE_WORD);

		if (key == NULL)
			return 0;
		fields->gre_key = htobe32(load32(key));
		parser->at += GRE_WORD;
	}
	if (flags & GRE_HAS_SEQUENCE)
		parser->at += GRE_WORD;
	return load16(header + 2);
}

void
packet_parse(struct packet *packet, const uint8_t *data, uint32_t length, bool ignore_ip_lengths)
{
	struct parser parser = {packet, &packet->outer, &packet->fields.outer, 0,
				ignore_ip_lengths};
	uint16_t type = 0;

	*packet = (struct packet){.data = data, .length = length, .fields.words = {0}};
	parse_ip(&parser, parse_ethernet(&parser));
	if (packet->outer.l4 == 0 || packet->outer.fragment)
		return;
	if (packet->outer.transport == IPPROTO_UDP &&
	    packet->fields.outer.destination_port == htobe16(VXLAN_PORT))
		type = parse_vxlan(&parser, &packet->fields);
	else if (packet->fields.outer.protocol == IPPROTO_GRE)
		type = parse_gre(&parser, &packet->fields);

	packet->tunneled = type == ETH_P_TEB || type == ETH_P_IP || type == ETH_P_IPV6;
	parser.layer = &packet->inner;
	parser.fields = &packet->fields.inner;
	parse_ip(&parser, type == ETH_P_TEB ? parse_ethernet(&parser) : type);
}

static uint16_t
fold(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

uint16_t
checksum_bytes(const uint8_t *data, size_t length)
{
	uint64_t sum = 0;
	uint32_t word;

	/* The sum is the same in either byte order (RFC 1071), so swap only the result. */
	for (; length >= sizeof(word); data += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, data, sizeof(word));
		sum += word;
	}
	word = 0;
	for (size_t i = 0; i < length; i++)
		((uint8_t *)&word)[i] = data[i];
	return be16toh(fold(sum + word));
}

uint16_t
checksum_ipv4(const uint8_t *frame, const struct layer *layer)
{
	return checksum_bytes(frame + layer->l3, (size_t)(frame[layer->l3] & 0xf) * 4);
}

uint16_t
checksum_transport(const uint8_t *frame, const struct layer *layer)
{
	const uint8_t *ip = frame + layer->l3;
	uint32_t length = layer->end - layer->l4;
	uint64_t addresses = layer->ip_version == 4 ? checksum_bytes(ip + IPV4_SOURCE, 8)
						    : checksum_bytes(ip + IPV6_SOURCE, 32);

	return fold(addresses + layer->transport + length +
		    checksum_bytes(frame + layer->l4, length));
}

uint32_t
ethernet_crc(const uint8_t *data, size_t length)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < length; i++) {
		crc ^= data[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (CRC32_POLYNOMIAL & -(crc & 1));
	}
	return ~crc;
}

uint32_t
toeplitz(const uint8_t key[TOEPLITZ_KEY_SIZE], const uint8_t *input, size_t length)
{
	uint64_t window = load32(key);
	uint32_t hash = 0;

	for (size_t i = 0; i < length; i++) {
		window = window << 8 | key[i + 4];
		for (unsigned int bits = input[i]; bits != 0; bits &= bits - 1)
			hash ^= window >> (__builtin_ctz(bits) + 1);
	}
	return hash;
}
