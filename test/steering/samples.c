/* SPDX-License-Identifier: BSD-3-Clause */

/* The frames that all stories offer, and their headers as rte_flow items see them. */

#include <string.h>

#include "dice.h"

#define ESP_PORT 4500

struct sample samples[SAMPLES];

static struct datagram
draw_datagram(struct author *author, bool ipv6)
{
	struct datagram ip = {.ipv6 = ipv6};

	ip.protocol = ONE_OF(IPPROTO_UDP, IPPROTO_UDP, IPPROTO_UDP, IPPROTO_TCP, IPPROTO_TCP,
			     IPPROTO_ESP, ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
	ip.source = (ipv6 ? 16 : HOST + 14) + below(author, 4);
	ip.destination = (ipv6 ? 2 : HOST) + one_in(author, 3);
	ip.source_port = 20000 + below(author, 64);
	ip.destination_port = ONE_OF(53, 53, 55, 80, 80, 7);
	ip.ttl = ONE_OF(64, 1);
	if (ip.protocol == IPPROTO_UDP && one_in(author, 8))
		ip.destination_port = ESP_PORT;
	if (ip.protocol == IPPROTO_ESP || ip.destination_port == ESP_PORT)
		ip.words[0] = 256 + below(author, 4);
	return ip;
}

static void
draw_tunnel(struct author *author, struct shape *shape)
{
	shape->tunnel = ONE_OF(VXLAN, IN_IP);
	shape->vni = 42 + below(author, 2);
	shape->inner = draw_datagram(author, one_in(author, 2));
	shape->outer.words[0] = 0;
	shape->outer.destination_port = VXLAN_PORT;
	shape->outer.protocol = shape->tunnel == VXLAN ? IPPROTO_UDP
				: shape->inner.ipv6    ? IPPROTO_IPV6
						       : IPPROTO_IPIP;
}

static struct shape
draw_shape(struct author *author, enum address destination)
{
	static const uint8_t zeros[SAMPLE_LENGTH];
	struct shape shape = {&addresses[destination], .length = SAMPLE_LENGTH, .payload = zeros};
	bool feed = destination == OF_FEED || destination == OF_OTHER_FEED;

	shape.tci[0] = ONE_OF(5, 5, 6, VLAN_CROWD, 0);
	shape.tci[1] = 5;
	shape.tags = one_in(author, 3) ? ONE_OF(1, 1, 1, 1, 1, 1, 1, 2) : 0;
	shape.service_tag = shape.tags == 2;
	shape.outer =
		draw_datagram(author, destination == OF_IPV6_NODES || (!feed && one_in(author, 3)));
	if (feed)
		shape.outer.destination = FEED + (destination - OF_FEED);
	if (destination == OF_LACP)
		shape.ether_type = RTE_ETHER_TYPE_SLOW, shape.tags = 0, shape.service_tag = false;
	else if (one_in(author, destination == OF_EVERYONE ? 2 : 12))
		shape.ether_type = RTE_ETHER_TYPE_ARP;
	else if (one_in(author, 7))
		draw_tunnel(author, &shape);
	else if (one_in(author, 12) && shape.outer.words[0] == 0)
		shape.outer.fragment = LATER_FRAGMENT;
	return shape;
}

static struct header *
list_header(struct header *header, enum rte_flow_item_type type, const uint8_t *bytes, size_t size)
{
	header->type = type;
	memcpy(header->bytes, bytes, size);
	return header + 1;
}

/* The NIC shows what a fragment carries, but none of its fields. */
static struct header *
list_datagram(struct header *header, const struct datagram *ip, const struct frame *frame,
	      int layer)
{
	const uint8_t *l4 = &frame->bytes[frame->l4[layer]];
	size_t size = ip->fragment == WHOLE ? 8 : 0;

	header = list_header(header, ip->ipv6 ? ITEM_TYPE(IPV6) : ITEM_TYPE(IPV4),
			     &frame->bytes[frame->l3[layer]], ip->ipv6 ? 40 : 20);
	switch (ip->protocol) {
	case IPPROTO_UDP:
		header = list_header(header, ITEM_TYPE(UDP), l4, size);
		return ip->words[0] != 0 && layer == OUTER
			       ? list_header(header, ITEM_TYPE(ESP), l4 + 8, size)
			       : header;
	case IPPROTO_TCP:
		return list_header(header, ITEM_TYPE(TCP), l4, size);
	case IPPROTO_ESP:
		return list_header(header, ITEM_TYPE(ESP), l4, layer == OUTER ? size : 0);
	case IPPROTO_ICMP:
		return list_header(header, ITEM_TYPE(ICMP), l4, 0);
	case IPPROTO_ICMPV6:
		return list_header(header, ITEM_TYPE(ICMP6), l4, 0);
	default:
		return header;
	}
}

/* Ethernet's type is the one behind the tags, and has_vlan follows it. */
static void
list_headers(struct sample *sample, const struct frame *frame)
{
	const struct shape *shape = &sample->shape;
	struct header *header = list_header(sample->headers, ITEM_TYPE(ETH), frame->bytes, 12);

	memcpy(&sample->headers->bytes[12], &frame->bytes[12 + 4 * shape->tags], 2);
	sample->headers->bytes[HAS_VLAN_AT] = shape->service_tag ? 3 : shape->tags;
	if (shape->tags == 1)
		header = list_header(header, ITEM_TYPE(VLAN), &frame->bytes[14], 4);
	if (shape->ether_type != 0)
		return;
	header = list_datagram(header, &shape->outer, frame, OUTER);
	if (shape->tunnel == VXLAN) {
		header = list_header(header, ITEM_TYPE(VXLAN), &frame->bytes[frame->l4[OUTER] + 8],
				     8);
		header = list_header(header, ITEM_TYPE(ETH), &frame->bytes[frame->l3[INNER] - 14],
				     14);
	}
	if (shape->tunnel != NO_TUNNEL)
		list_datagram(header, &shape->inner, frame, INNER);
}

void
samples_init(void)
{
	struct author *author = &(struct author){.state = 1};

	for (struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
		const struct frame *frame;

		sample->destination = one_in(author, 3) ? OF_INTERFACE : below(author, ADDRESSES);
		sample->shape = draw_shape(author, sample->destination);
		frame = craft(&sample->shape);
		memcpy(sample->bytes, frame->bytes, SAMPLE_LENGTH);
		sample->digest = digest_of(sample->bytes, SAMPLE_LENGTH);
		list_headers(sample, frame);
	}
}
