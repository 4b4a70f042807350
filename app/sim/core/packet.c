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
#define GPE_PORT 4790
#define GENEVE_PORT 6081
#define GTP_PORT 2152
#define MPLS_PORT 6635
#define ESP_PORT 4500
#define TUNNEL_SIZE 8 /* Of VXLAN's header, and of the fixed part of Geneve's and GTP's. */
#define GTP_HAS_OPTIONS 0x07
#define GTP_HAS_EXTENSION 0x04
#define GTP_USER_DATA 0xff
#define MPLS_LABEL_SIZE 4
#define MPLS_BOTTOM 0x100
#define ICMP_SIZE 8
#define ESP_SIZE 8
#define IPV4_TTL 8
#define IPV6_HOP_LIMIT 7
#define GRE_HAS_CHECKSUM 0x8000
#define GRE_HAS_KEY 0x2000
#define GRE_HAS_SEQUENCE 0x1000
#define GRE_WORD 4
#define CRC32_POLYNOMIAL 0xedb88320

static_assert(sizeof(union match) == MATCH_WORDS * sizeof(uint64_t), "the words cover the fields");
static_assert(offsetof(union match, misc3.unused) == 302, "the layout is the firmware's");

/* Fills in one layer of a packet, from the headers that start at `at`. */
struct parser {
	struct packet *packet;
	struct layer *layer;
	struct layer_fields *fields;
	uint32_t at;
	bool ignore_ip_lengths;
	bool inner;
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
	struct misc_fields *misc = &parser->packet->fields.misc;

	if (header == NULL)
		return 0;
	memcpy(parser->fields->destination_mac, header, ETH_ALEN);
	memcpy(parser->fields->source_mac, header + ETH_ALEN, ETH_ALEN);
	parser->layer->l2 = parser->at;
	parser->at += ETH_HLEN;

	uint16_t type = load16(header + ETH_TYPE);

	for (int tags = 0; tags < MAX_VLAN_TAGS && (type == ETH_P_8021Q || type == ETH_P_8021AD);
	     tags++) {
		const uint8_t *tag = peek(parser, VLAN_TAG_SIZE);

		if (tag == NULL)
			break;
		if (tags == 0) {
			parser->fields->has_vlan = type == ETH_P_8021Q;
			parser->fields->has_service_vlan = type == ETH_P_8021AD;
			parser->fields->vlan = htobe16(load16(tag));
		} else {
			misc->second_tags |=
				(type == ETH_P_8021Q ? SECOND_VLAN : SECOND_SERVICE_VLAN) >>
				parser->inner;
			misc->second_vlan[parser->inner] = htobe16(load16(tag));
		}
		type = load16(tag + 2);
		parser->at += VLAN_TAG_SIZE;
	}
	parser->layer->l2_end = parser->at;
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
	parser->fields->ttl = header[IPV4_TTL];
	memcpy(parser->fields->source_ip + IPV4_IN_FIELD, header + IPV4_SOURCE, 4);
	memcpy(parser->fields->destination_ip + IPV4_IN_FIELD, header + IPV4_SOURCE + 4, 4);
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
	fields->ttl = header[IPV6_HOP_LIMIT];
	parser->packet->fields.misc.flow_label[parser->inner] = htobe32(load32(header) & 0xfffff);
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
parse_transport(struct parser *parser)
{
	struct layer *layer = parser->layer;
	struct layer_fields *fields = parser->fields;
	const uint8_t *header = parser->packet->data + layer->l4;
	bool tcp = fields->protocol == IPPROTO_TCP;

	if (layer->l4 + (tcp ? TCP_SIZE : UDP_SIZE) > layer->end)
		return;
	layer->transport = fields->protocol;
	if (layer->fragment)
		return;
	memcpy(tcp ? fields->tcp_ports : fields->udp_ports, header, sizeof(fields->tcp_ports));
	if (tcp) {
		fields->tcp_ninth_flag = header[TCP_OFFSET] & 1;
		fields->tcp_flags = header[TCP_FLAGS];
	}
}

/* ESP follows IP, or UDP (RFC 3948). There an SPI of 0 marks IKE, which is not ESP. */
static void
parse_esp(struct parser *parser)
{
	struct misc_fields *misc = &parser->packet->fields.misc;
	bool in_udp = parser->fields->udp_ports[1] == htobe16(ESP_PORT);
	uint32_t at = parser->layer->l4 + (in_udp ? UDP_SIZE : 0);

	if ((!in_udp && parser->fields->protocol != IPPROTO_ESP) || parser->layer->fragment ||
	    at + ESP_SIZE > parser->packet->length)
		return;

	uint32_t spi = load32(parser->packet->data + at);

	parser->layer->esp = spi != 0 || !in_udp;
	*(parser->inner ? &misc->inner_esp_spi : &misc->esp_spi) = htobe32(spi);
}

static void
parse_ip(struct parser *parser, uint16_t type)
{
	bool follows = (type == ETH_P_IP && parse_ipv4(parser)) ||
		       (type == ETH_P_IPV6 && parse_ipv6(parser));

	parser->fields->fragment = parser->layer->fragment;
	if (!follows)
		return;
	parser->layer->l4 = parser->at;
	if (parser->fields->protocol == IPPROTO_TCP || parser->fields->protocol == IPPROTO_UDP)
		parse_transport(parser);
	parse_esp(parser);
}

/* Steps over that many bytes, and returns them. NULL if the frame is too short. */
static const uint8_t *
take(struct parser *parser, uint32_t size)
{
	const uint8_t *bytes = peek(parser, size);

	parser->at += size;
	return bytes;
}

static uint16_t
guess_ip(const struct parser *parser)
{
	const uint8_t *header = peek(parser, 1);

	return header == NULL	   ? 0
	       : *header >> 4 == 4 ? ETH_P_IP
	       : *header >> 4 == 6 ? ETH_P_IPV6
				   : 0;
}

/* Each steps over a tunnel header and returns the type of what it carries, or 0. */
static uint16_t
parse_mpls(struct parser *parser, uint32_t *first)
{
	const uint8_t *label = take(parser, MPLS_LABEL_SIZE);

	if (label != NULL)
		memcpy(first, label, sizeof(*first));
	while (label != NULL && !(load32(label) & MPLS_BOTTOM))
		label = take(parser, MPLS_LABEL_SIZE);
	return guess_ip(parser);
}

static uint16_t
parse_gtp(struct parser *parser, const uint8_t *header, struct misc3_fields *fields)
{
	const uint8_t *words = header[0] & GTP_HAS_OPTIONS ? take(parser, 4) : NULL;
	uint8_t next = words != NULL && (header[0] & GTP_HAS_EXTENSION) ? words[3] : 0;

	fields->gtp_flags = header[0];
	fields->gtp_type = header[1];
	fields->gtp_teid = htobe32(load32(header + 4));
	while (next != 0) {
		words = peek(parser, 1);
		if (words == NULL || *words == 0 || take(parser, *words * 4) == NULL)
			return 0;
		next = words[*words * 4 - 1];
	}
	return header[1] == GTP_USER_DATA ? guess_ip(parser) : 0;
}

static uint16_t
parse_udp_tunnel(struct parser *parser, union match *fields)
{
	static const uint16_t gpe_types[] = {0, ETH_P_IP, ETH_P_IPV6, ETH_P_TEB};
	uint16_t port = be16toh(fields->outer.udp_ports[1]);

	parser->at += UDP_SIZE;
	if (port == MPLS_PORT)
		return parse_mpls(parser, &fields->misc2.mpls_over_udp);

	const uint8_t *header = take(parser, TUNNEL_SIZE);

	switch (header != NULL ? port : 0) {
	case VXLAN_PORT:
		fields->misc.vxlan_vni = htobe32(load32(header + 4) & ~UINT8_MAX);
		return ETH_P_TEB;
	case GPE_PORT:
		fields->misc3.gpe_flags = header[0];
		fields->misc3.gpe_protocol = header[3];
		fields->misc3.gpe_vni = htobe32(load32(header + 4) >> 8);
		return header[3] < 4 ? gpe_types[header[3]] : 0;
	case GENEVE_PORT:
		fields->misc.geneve_option_words = htobe16(header[0] & 0x3f);
		fields->misc.geneve_protocol = htobe16(load16(header + 2));
		fields->misc.geneve_vni =
			htobe32((load32(header + 4) & ~UINT8_MAX) | header[1] >> 7);
		parser->at += (header[0] & 0x3f) * 4;
		return load16(header + 2);
	case GTP_PORT:
		return parse_gtp(parser, header, &fields->misc3);
	default:
		return 0;
	}
}

static uint16_t
parse_gre(struct parser *parser, union match *fields)
{
	const uint8_t *header = take(parser, GRE_WORD);

	if (header == NULL)
		return 0;

	uint16_t flags = load16(header);
	uint16_t type = load16(header + 2);

	fields->misc.gre_protocol = htobe16(type);
	fields->misc.gre_has_checksum = (flags & GRE_HAS_CHECKSUM) != 0;
	fields->misc.gre_has_key = (flags & GRE_HAS_KEY) != 0;
	fields->misc.gre_has_sequence = (flags & GRE_HAS_SEQUENCE) != 0;
	parser->at += flags & GRE_HAS_CHECKSUM ? GRE_WORD : 0;
	if (flags & GRE_HAS_KEY) {
		const uint8_t *key = take(parser, GRE_WORD);

		if (key == NULL)
			return 0;
		fields->misc.gre_key = htobe32(load32(key));
	}
	parser->at += flags & GRE_HAS_SEQUENCE ? GRE_WORD : 0;
	return type == ETH_P_MPLS_UC ? parse_mpls(parser, &fields->misc2.mpls_over_gre) : type;
}

/* Returns the type of what a tunnel carries, or 0. */
static uint16_t
parse_payload(struct parser *parser, union match *fields)
{
	bool ipv6 = parser->layer->ip_version == 6;
	uint8_t protocol = fields->outer.protocol;

	if (parser->layer->transport == IPPROTO_UDP)
		return parse_udp_tunnel(parser, fields);
	if (protocol == IPPROTO_GRE)
		return parse_gre(parser, fields);
	if (protocol == IPPROTO_IPIP || protocol == IPPROTO_IPV6)
		return protocol == IPPROTO_IPIP ? ETH_P_IP : ETH_P_IPV6;
	if (protocol == (ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP) && peek(parser, ICMP_SIZE) != NULL) {
		fields->misc3.icmp_type_and_code[ipv6] = htobe16(load16(peek(parser, ICMP_SIZE)));
		fields->misc3.icmp_data[ipv6] = htobe32(load32(peek(parser, ICMP_SIZE) + 4));
	}
	return 0;
}

void
packet_parse(struct packet *packet, const uint8_t *data, uint32_t length, unsigned int flags)
{
	union match *fields = &packet->fields;
	struct parser parser = {packet, &packet->outer,	      &fields->outer,
				0,	flags & PARSE_TO_END, false};

	*packet = (struct packet){.data = data, .length = length, .fields.words = {0}};

	uint16_t type = parse_ethernet(&parser);

	if (type == ETH_P_MPLS_UC) {
		type = parse_mpls(&parser, &fields->misc2.mpls[0]);
		if (!(flags & PARSE_BEHIND_MPLS))
			return;
	}
	parse_ip(&parser, type);
	if (packet->outer.l4 == 0 || packet->outer.fragment)
		return;
	type = parse_payload(&parser, fields);
	if (type != ETH_P_TEB && type != ETH_P_IP && type != ETH_P_IPV6)
		return;
	packet->tunneled = fields->outer.protocol == IPPROTO_GRE
				   ? fields->misc.gre_protocol != htobe16(ETH_P_MPLS_UC)
				   : fields->outer.udp_ports[1] == htobe16(VXLAN_PORT);
	packet->flex_tunneled = !packet->tunneled;
	parser.layer = packet->tunneled ? &packet->inner : &packet->flex_inner;
	parser.fields = &fields->inner;
	parser.inner = true;
	parse_ip(&parser, type == ETH_P_TEB ? parse_ethernet(&parser) : type);
}

bool
match_is_within(const union match *value, const union match *mask)
{
	for (unsigned int word = 0; word < MATCH_WORDS; word++)
		if (value->words[word] & ~mask->words[word])
			return false;
	return true;
}

bool
match_is_supported(const union match *mask, bool flex_parser)
{
	union match rest = *mask;

	memset(&rest.outer, 0, offsetof(struct layer_fields, reserved));
	memset(&rest.inner, 0, offsetof(struct layer_fields, reserved));
	memset(&rest.outer.ttl, 0, sizeof(rest.outer) - offsetof(struct layer_fields, ttl));
	memset(&rest.inner.ttl, 0, sizeof(rest.inner) - offsetof(struct layer_fields, ttl));
	memset(&rest.misc, 0, offsetof(struct misc_fields, geneve_vni));
	memset(rest.misc.flow_label, 0, sizeof(rest.misc.flow_label));
	rest.misc.esp_spi = rest.misc.inner_esp_spi = rest.misc2.register_c0 = 0;
	if (flex_parser) {
		rest.misc.geneve_vni = rest.misc.geneve_option_words = rest.misc.geneve_protocol =
			0;
		rest.misc2.mpls[0] = rest.misc2.mpls_over_gre = rest.misc2.mpls_over_udp = 0;
		rest.misc3.gpe_vni = rest.misc3.gpe_protocol = rest.misc3.gpe_flags = 0;
		rest.misc3.gtp_teid = rest.misc3.gtp_type = rest.misc3.gtp_flags = 0;
		memset(rest.misc3.icmp_data, 0, sizeof(rest.misc3.icmp_data));
		memset(rest.misc3.icmp_type_and_code, 0, sizeof(rest.misc3.icmp_type_and_code));
	}
	return match_is_within(&rest, &(union match){.words = {0}});
}

uint16_t
checksum_fold(uint64_t sum)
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
	return be16toh(checksum_fold(sum + word));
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

	return checksum_fold(addresses + layer->transport + length +
			     checksum_bytes(frame + layer->l4, length));
}

void
layer_store_lengths(uint8_t *frame, const struct layer *layer, uint32_t length)
{
	if (layer->ip_version == 4)
		store16(frame + layer->l3 + IPV4_LENGTH, length - layer->l3);
	else if (layer->ip_version == 6)
		store16(frame + layer->l3 + IPV6_LENGTH, length - layer->l3 - IPV6_SIZE);
	if (layer->transport == IPPROTO_UDP)
		store16(frame + layer->l4 + UDP_LENGTH, length - layer->l4);
}

void
layer_store_ipv4_checksum(uint8_t *frame, const struct layer *layer)
{
	if (layer->ip_version != 4)
		return;
	store16(frame + layer->l3 + IPV4_CHECKSUM, 0);
	store16(frame + layer->l3 + IPV4_CHECKSUM, ~checksum_ipv4(frame, layer));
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
