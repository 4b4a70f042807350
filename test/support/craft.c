/* SPDX-License-Identifier: BSD-3-Clause */

#include "craft.h"

#include <assert.h>
#include <string.h>

#include <rte_thash.h>

#define IPV6_PREFIX 0x20010db8

/* Each tunnel's UDP port, or 0 for those in GRE or IP. */
static const uint16_t tunnel_ports[IN_IP + 1] = {
	[VXLAN] = VXLAN_PORT, [IN_GENEVE] = 6081,   [IN_VXLAN_GPE] = 4790,
	[IN_GTP] = 2152,      [IN_MPLS_UDP] = 6635,
};

const struct rte_ether_addr sim0_address = {{2, 0, 0, 0, 0xaf, 0}};
const struct rte_ether_addr broadcast_address = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
const struct rte_ether_addr inner_address = {{2, 1, 1, 1, 1, 1}};
static const struct rte_ether_addr wire0_address = {{2, 0, 0, 0, 0xee, 0}};

static void
store(uint8_t *at, uint32_t value, unsigned int size)
{
	for (; size-- > 0; value >>= 8)
		at[size] = value;
}

static void
put(struct frame *frame, uint32_t value, unsigned int size)
{
	store(&frame->bytes[frame->length], value, size);
	frame->length += size;
}

static void
fill(struct frame *frame, uint8_t byte, unsigned int count)
{
	memset(&frame->bytes[frame->length], byte, count);
	frame->length += count;
}

static void
put_addresses(struct frame *frame, const struct rte_ether_addr *to,
	      const struct rte_ether_addr *from)
{
	memcpy(&frame->bytes[frame->length], to, sizeof(*to));
	memcpy(&frame->bytes[frame->length + sizeof(*to)], from, sizeof(*from));
	frame->length += 2 * sizeof(*to);
}

static uint16_t
ether_type_of(const struct datagram *datagram)
{
	return datagram->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4;
}

static const struct datagram *
datagram_of(const struct shape *shape, int layer)
{
	return layer == OUTER ? &shape->outer : &shape->inner;
}

static int
last_layer(const struct shape *shape)
{
	return shape->tunnel != NO_TUNNEL ? INNER : OUTER;
}

const struct datagram *
innermost(const struct shape *shape)
{
	return datagram_of(shape, last_layer(shape));
}

static uint8_t
protocol_of(const struct shape *shape, int layer)
{
	if (layer != last_layer(shape) && shape->tunnel == IN_IP)
		return shape->inner.ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP;
	if (layer != last_layer(shape))
		return tunnel_ports[shape->tunnel] != 0 ? IPPROTO_UDP : IPPROTO_GRE;
	return datagram_of(shape, layer)->protocol ?: IPPROTO_UDP;
}

static void
put_ipv4(struct frame *frame, const struct datagram *datagram, uint8_t protocol)
{
	static const uint16_t fragments[] = {[FIRST_FRAGMENT] = 0x2000, [LATER_FRAGMENT] = 100};

	put(frame, 0x45 + 2 * datagram->options, 1);
	put(frame, datagram->traffic_class, 1);
	put(frame, datagram->id, 4);
	put(frame, fragments[datagram->fragment], 2);
	put(frame, (uint32_t)(datagram->ttl ?: 64) << 24 | protocol << 16, 4);
	put(frame, datagram->source, 4);
	put(frame, datagram->destination, 4);
	fill(frame, 1 /* no operation */, 8 * datagram->options);
}

static void
put_ipv6_address(struct frame *frame, uint32_t host)
{
	put(frame, IPV6_PREFIX, 4);
	fill(frame, 0, 8);
	put(frame, host, 4);
}

static void
put_ipv6(struct frame *frame, const struct datagram *datagram, uint8_t protocol)
{
	uint8_t after_options = datagram->fragment != WHOLE ? IPPROTO_FRAGMENT : protocol;

	put(frame, 6 << 28 | datagram->traffic_class << 20 | datagram->flow_label, 4);
	put(frame,
	    (datagram->options != 0 ? IPPROTO_DSTOPTS : after_options) << 8 | (datagram->ttl ?: 64),
	    4);
	put_ipv6_address(frame, datagram->source);
	put_ipv6_address(frame, datagram->destination);
	if (datagram->options != 0) {
		put(frame, after_options << 8 | (datagram->options - 1), 2);
		fill(frame, 0 /* padding */, 8 * datagram->options - 2);
	}
	if (datagram->fragment != WHOLE) {
		put(frame, protocol << 8, 2);
		put(frame, datagram->fragment == FIRST_FRAGMENT ? 1 : 800, 2);
		put(frame, datagram->id, 4);
	}
}

static void
put_transport(struct frame *frame, const struct shape *shape, int layer)
{
	const struct datagram *datagram = datagram_of(shape, layer);

	put(frame, datagram->source_port, 2);
	put(frame,
	    layer != last_layer(shape) ? tunnel_ports[shape->tunnel] : datagram->destination_port,
	    2);
	if (protocol_of(shape, layer) == IPPROTO_TCP) {
		put(frame, shape->sequence, 4);
		put(frame, 1, 4);
		put(frame, (5 << 12 | 0x10 | shape->tcp_flags) << 16 | 8192, 4);
	}
	put(frame, 0, 4);
}

/* Lengths and checksums are left at 0. */
static void
put_datagram(struct frame *frame, const struct shape *shape, int layer)
{
	const struct datagram *datagram = datagram_of(shape, layer);
	uint8_t protocol = protocol_of(shape, layer);

	frame->l3[layer] = frame->length;
	(datagram->ipv6 ? put_ipv6 : put_ipv4)(frame, datagram, protocol);
	frame->l4[layer] = frame->length;
	frame->l4_checksum[layer] = frame->length + (protocol == IPPROTO_TCP ? 16 : 6);
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP)
		put_transport(frame, shape, layer);
	if (datagram->words[0] != 0 || datagram->words[1] != 0) {
		put(frame, datagram->words[0], 4);
		put(frame, datagram->words[1], 4);
	}
}

static void
put_label(struct frame *frame, uint32_t label)
{
	put(frame, label << 12 | 0x100 /* the last one */ | 64, 4);
}

static void
put_tunnel(struct frame *frame, const struct shape *shape)
{
	const uint32_t first_words[] = {
		[VXLAN] = 0x08000000,
		[GRE] = ether_type_of(&shape->inner),
		[GRE_ETHERNET] = RTE_ETHER_TYPE_TEB,
		[IN_NVGRE] = 0x20000000 | RTE_ETHER_TYPE_TEB,
		[IN_GENEVE] = 0x01000000 /* a word of options */ | RTE_ETHER_TYPE_TEB,
		[IN_VXLAN_GPE] = 0x0c000001 + shape->inner.ipv6,
		[IN_GTP] = 0x34ff0000, /* with an extension header */
		[IN_MPLS_GRE] = RTE_ETHER_TYPE_MPLS,
	};
	enum tunnel tunnel = shape->tunnel;

	if (tunnel == IN_IP)
		return;
	if (tunnel != IN_MPLS_UDP)
		put(frame, first_words[tunnel], 4);
	if (tunnel >= IN_MPLS_UDP)
		put_label(frame, shape->vni);
	else if (tunnel != GRE && tunnel != GRE_ETHERNET)
		put(frame, tunnel == IN_GTP ? shape->vni : shape->vni << 8, 4);
	if (tunnel == IN_GENEVE)
		put(frame, 0x01020300, 4);
	if (tunnel == IN_GTP) {
		put(frame, 0x85 /* a PDU session container follows */, 4);
		put(frame, 0x01000900, 4);
	}
	if (tunnel != GRE && tunnel < IN_VXLAN_GPE) {
		put_addresses(frame, shape->inner_destination ?: &inner_address, &wire0_address);
		if (shape->inner_tci != 0)
			put(frame, (uint32_t)RTE_ETHER_TYPE_VLAN << 16 | shape->inner_tci, 4);
		put(frame, ether_type_of(&shape->inner), 2);
	}
}

/* RFC 1071. */
static uint32_t
sum_words(const uint8_t *data, size_t length, uint64_t sum)
{
	for (size_t i = 0; i < length; i++)
		sum += i % 2 == 0 ? data[i] << 8 : data[i];
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

static uint16_t
checksum(uint32_t sum, bool bad)
{
	return ~sum ^ (bad ? 0x0101 : 0);
}

static void
finish_datagram(struct frame *frame, const struct shape *shape, int layer)
{
	const struct datagram *datagram = datagram_of(shape, layer);
	uint8_t *l3 = &frame->bytes[frame->l3[layer]], *l4 = &frame->bytes[frame->l4[layer]];
	uint32_t l4_length = frame->length - frame->l4[layer], sum;
	uint8_t protocol = protocol_of(shape, layer);

	if (datagram->ipv6) {
		store(l3 + 4, l4 - l3 - 40 + l4_length, 2);
		sum = sum_words(l3 + 8, 32, protocol + l4_length);
	} else {
		store(l3 + 2, l4 - l3 + l4_length, 2);
		store(l3 + IPV4_CHECKSUM_AT,
		      checksum(sum_words(l3, l4 - l3, 0), datagram->bad_ip_checksum), 2);
		sum = sum_words(l3 + 12, 8, protocol + l4_length);
	}
	if (protocol == IPPROTO_UDP)
		store(l4 + 4, l4_length, 2);
	/* VXLAN's own UDP header goes without a checksum. */
	if (layer != last_layer(shape) || datagram->no_udp_checksum ||
	    (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
		return;
	sum = checksum(sum_words(l4, l4_length, sum), datagram->bad_l4_checksum);
	store(&frame->bytes[frame->l4_checksum[layer]],
	      sum == 0 && protocol == IPPROTO_UDP ? 0xffff : sum, 2);
}

struct frame *
craft(const struct shape *shape)
{
	static __thread struct frame storage;
	const uint8_t *payload = shape->payload;
	struct frame *frame = &storage;

	memset(frame, 0, offsetof(struct frame, bytes));
	put_addresses(frame, shape->destination ?: &sim0_address, shape->source ?: &wire0_address);
	for (unsigned int i = 0; i < shape->tags; i++) {
		put(frame, i == 0 && shape->service_tag ? RTE_ETHER_TYPE_QINQ : RTE_ETHER_TYPE_VLAN,
		    2);
		put(frame, shape->tci[i], 2);
	}
	put(frame, shape->label != 0 ? RTE_ETHER_TYPE_MPLS : shape->ether_type ?: ether_type_of(&shape->outer), 2);
	if (shape->label != 0)
		put_label(frame, shape->label);
	if (shape->ether_type == 0)
		put_datagram(frame, shape, OUTER);
	if (shape->tunnel != NO_TUNNEL) {
		put_tunnel(frame, shape);
		put_datagram(frame, shape, INNER);
	}
	frame->payload = frame->length;
	assert(shape->length <= CRAFT_MAX);
	for (uint32_t i = 0; frame->length < (shape->length ?: 60); i++)
		frame->bytes[frame->length++] =
			payload != NULL ? payload[i] : (shape->sequence + i) * 2654435761U >> 24;
	for (int layer = last_layer(shape); shape->ether_type == 0 && layer >= OUTER; layer--)
		finish_datagram(frame, shape, layer);
	return frame;
}

struct frame *
craft_padded(const struct shape *shape)
{
	struct frame *frame = craft(shape);

	if (frame->length < 60)
		fill(frame, 0, 60 - frame->length);
	return frame;
}

uint32_t
flow_hash(const uint8_t *key, const struct datagram *flow, bool ports)
{
	uint32_t port_pair = (uint32_t)flow->source_port << 16 | flow->destination_port;
	uint32_t ipv4[] = {flow->source, flow->destination, port_pair};
	uint32_t ipv6[] = {IPV6_PREFIX,	      0,	0, flow->source, IPV6_PREFIX, 0, 0,
			   flow->destination, port_pair};
	uint32_t aligned_key[10];

	memcpy(aligned_key, key, sizeof(aligned_key));
	return rte_softrss(flow->ipv6 ? ipv6 : ipv4, (flow->ipv6 ? 8 : 2) + ports,
			   (const uint8_t *)aligned_key);
}
