/* SPDX-License-Identifier: BSD-3-Clause */

#include "draw.h"

#include "craft.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(array) ((array)[draw_below(COUNT(array))])
#define ETHERNET_IN_GRE 0x6558

/* Offsets into the match on a layer of headers. */
enum {
	MATCH_ETHER_TYPE = 6,
	MATCH_DESTINATION_MAC = 8,
	MATCH_VLAN = 14,
	MATCH_PROTOCOL = 16,
	MATCH_FLAGS = 18,
	MATCH_TCP_FLAGS = 19,
	MATCH_TCP_DESTINATION = 22,
	MATCH_UDP_DESTINATION = 30,
};
enum {
	FLAG_TAGGED = 0x80,
	FLAG_FRAGMENT = 0x20,
	FLAGS_IP_VERSION = 0x1e
};

/* Another host's, the port's own, a group's and the broadcast address. */
static const uint8_t macs[][6] = {{2, 0, 0, 0, 0, 9},
				  {2, 0, 0, 0, 0xaf, 0},
				  {1, 0, 0x5e, 1, 2, 3},
				  {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
static const uint8_t hosts[][4] = {{10, 0, 0, 1}, {10, 0, 0, 2}, {10, 0, 1, 1}, {239, 1, 2, 3}};
static const uint16_t ether_types[] = {0x0800, 0x0800, 0x86dd, 0x88b5};
static const uint16_t vlans[] = {0x0001, 0x2001, 0x0002};
static const uint16_t ports[] = {53, 80, VXLAN_PORT};
static const uint8_t protocols[] = {IPPROTO_UDP, IPPROTO_UDP, IPPROTO_TCP, IPPROTO_GRE,
				    IPPROTO_ICMP};
static const uint8_t classes[] = {0, 0x10, 0x11};
static const uint8_t tcp_flags[] = {0x11, 0x10, 0x12};

static uint64_t state;

void
draw_seed(uint64_t seed)
{
	state = seed;
}

/* SplitMix64. */
uint32_t
draw_below(uint32_t bound)
{
	uint64_t value = state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % bound;
}

static bool
one_in(uint32_t chances)
{
	return draw_below(chances) == 0;
}

static void
put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static uint32_t
draw_host(void)
{
	uint32_t host;

	memcpy(&host, PICK(hosts), sizeof(host));
	return be32toh(host);
}

/* As craft() writes them. */
static void
draw_ipv6_address(uint8_t *at)
{
	memcpy(at, (uint8_t[]){0x20, 1, 0x0d, 0xb8}, 4);
	memcpy(at + 12, PICK(hosts), 4);
}

static struct datagram
draw_datagram(void)
{
	struct datagram datagram = {.ipv6 = one_in(3)};

	datagram.protocol = PICK(protocols);
	datagram.source = draw_host();
	datagram.destination = draw_host();
	datagram.source_port = PICK(ports);
	datagram.destination_port = PICK(ports);
	datagram.traffic_class = PICK(classes);
	datagram.flow_label = draw_below(2);
	datagram.fragment = !datagram.ipv6 && one_in(8) ? FIRST_FRAGMENT : WHOLE;
	return datagram;
}

uint32_t
draw_frame(uint8_t frame[MAX_FRAME])
{
	struct rte_ether_addr to[2], from = {{2, [5] = 1 + draw_below(2)}};
	struct shape shape = {&to[OUTER], &from, .inner_destination = &to[INNER]};
	const struct frame *built;

	memcpy(&to[OUTER], PICK(macs), sizeof(*to));
	memcpy(&to[INNER], PICK(macs), sizeof(*to));
	shape.tags = one_in(3);
	shape.tci[0] = PICK(vlans);
	shape.inner_tci = one_in(3) ? PICK(vlans) : 0;
	shape.outer = draw_datagram();
	shape.inner = draw_datagram();
	shape.tcp_flags = PICK(tcp_flags);
	shape.vni = 1 + draw_below(2);
	if (one_in(4))
		shape.ether_type = ETHER_TYPE_EXPERIMENTAL;
	else if (shape.outer.protocol == IPPROTO_GRE)
		shape.tunnel = IN_NVGRE;
	else if (shape.outer.protocol == IPPROTO_UDP && shape.outer.destination_port == VXLAN_PORT)
		shape.tunnel = VXLAN;
	built = craft(&shape);
	memcpy(frame, built->bytes, built->length);
	return built->length;
}

static void *
add_spec(union verbs_rule *rule, uint32_t type, uint16_t size)
{
	struct ibv_flow_spec_action_drop header = {type, size};
	uint8_t *spec = rule->bytes + rule->attributes.size;

	memcpy(spec, &header, offsetof(struct ibv_flow_spec_action_drop, size) + sizeof(size));
	rule->attributes.size += size;
	rule->attributes.num_of_specs++;
	return spec;
}

#define ADD_SPEC(name, type) struct ibv_flow_spec_##name *spec = add_spec(rule, type, sizeof(*spec))

/* In one of so many rules, matches the whole field. */
#define MAYBE(chances, field, wanted)                                              \
	do {                                                                       \
		if (one_in(chances)) {                                             \
			spec->val.field = (wanted);                                \
			memset(&spec->mask.field, 0xff, sizeof(spec->mask.field)); \
		}                                                                  \
	} while (0)

static void
add_ethernet(union verbs_rule *rule, uint32_t layer)
{
	ADD_SPEC(eth, IBV_FLOW_SPEC_ETH | layer);

	if (one_in(3)) {
		memcpy(spec->val.dst_mac, PICK(macs), 6);
		memset(spec->mask.dst_mac, 0xff, 6);
	} else if (one_in(4)) {
		spec->val.dst_mac[0] = draw_below(2);
		spec->mask.dst_mac[0] = 1;
	}
	MAYBE(8, ether_type, htobe16(PICK(ether_types)));
	if (one_in(6)) {
		spec->mask.vlan_tag = htobe16(one_in(2) ? 0x0fff : 0xefff);
		spec->val.vlan_tag =
			htobe16(PICK(vlans)) & (one_in(8) ? 0xffff : spec->mask.vlan_tag);
	}
}

static void
add_ipv4(union verbs_rule *rule, uint32_t layer)
{
	ADD_SPEC(ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT | layer);
	uint32_t host;

	memcpy(&host, PICK(hosts), 4);
	if (one_in(2)) {
		spec->mask.dst_ip = htobe32(one_in(2) ? UINT32_MAX : 0xffffff00);
		spec->val.dst_ip = host & spec->mask.dst_ip;
	} else {
		MAYBE(4, src_ip, host);
	}
	MAYBE(8, proto, PICK(protocols));
	MAYBE(10, tos, PICK(classes));
	MAYBE(30, ttl, 64);
}

static void
add_ipv6(union verbs_rule *rule, uint32_t layer)
{
	ADD_SPEC(ipv6, IBV_FLOW_SPEC_IPV6 | layer);

	if (one_in(3)) {
		draw_ipv6_address(spec->val.dst_ip);
		memset(spec->mask.dst_ip, 0xff, sizeof(spec->mask.dst_ip));
	}
	if (one_in(8)) {
		spec->val.flow_label = htobe32(draw_below(2));
		spec->mask.flow_label = htobe32(0xfffff);
	}
	MAYBE(8, next_hdr, PICK(protocols));
	MAYBE(10, traffic_class, PICK(classes));
	MAYBE(30, hop_limit, 64);
}

static void
add_ports(union verbs_rule *rule, uint32_t type)
{
	ADD_SPEC(tcp_udp, type);

	MAYBE(2, dst_port, htobe16(PICK(ports)));
	MAYBE(8, src_port, htobe16(PICK(ports)));
}

static void
add_tunnel(union verbs_rule *rule)
{
	if (one_in(2)) {
		if (!one_in(4))
			add_ports(rule, IBV_FLOW_SPEC_UDP);

		ADD_SPEC(tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL);

		spec->mask.tunnel_id = one_in(2) ? htobe32(0xffffff) : 0;
		spec->val.tunnel_id = htobe32(1 + draw_below(2)) & spec->mask.tunnel_id;
	} else {
		ADD_SPEC(gre, IBV_FLOW_SPEC_GRE);

		MAYBE(2, key, htobe32((1 + draw_below(2)) << 8));
		MAYBE(4, protocol, htobe16(ETHERNET_IN_GRE));
	}
}

static void
add_layer(union verbs_rule *rule, uint32_t layer)
{
	if (!one_in(4))
		add_ethernet(rule, layer);
	if (one_in(2))
		(one_in(3) ? add_ipv6 : add_ipv4)(rule, layer);
}

static uint16_t
draw_priority(void)
{
	return one_in(12) ? 14 + draw_below(3) : draw_below(3);
}

void
draw_verbs_rule(union verbs_rule *rule)
{
	uint32_t layer = 0;

	memset(rule, 0, sizeof(*rule));
	rule->attributes.size = sizeof(rule->attributes);
	rule->attributes.port = 1;
	rule->attributes.priority = draw_priority();
	if (one_in(8))
		rule->attributes.type =
			one_in(2) ? IBV_FLOW_ATTR_ALL_DEFAULT : IBV_FLOW_ATTR_MC_DEFAULT;
	if (one_in(5))
		rule->attributes.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	add_layer(rule, layer);
	if (one_in(5)) {
		add_tunnel(rule);
		layer = IBV_FLOW_SPEC_INNER;
		if (one_in(2))
			add_layer(rule, layer);
	}
	if (one_in(3))
		add_ports(rule, (one_in(3) ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP) | layer);
	if (one_in(3)) {
		ADD_SPEC(action_tag, IBV_FLOW_SPEC_ACTION_TAG);

		spec->tag_id = draw_below(3);
	}
	if (one_in(10))
		add_spec(rule, IBV_FLOW_SPEC_ACTION_DROP, sizeof(struct ibv_flow_spec_action_drop));
}

static void
match_bits(struct matcher_rule *rule, size_t offset, uint8_t mask, uint8_t value)
{
	rule->mask[offset] |= mask;
	rule->value[offset] |= value & mask;
}

static void
match16(struct matcher_rule *rule, size_t offset, uint16_t mask, uint16_t value)
{
	put16(rule->mask + offset, mask);
	put16(rule->value + offset, value & mask);
}

void
draw_matcher_rule(struct matcher_rule *rule)
{
	*rule = (struct matcher_rule){.priority = draw_priority(),
				      .fate = MLX5DV_FLOW_ACTION_DEST_IBV_QP};
	if (one_in(3)) {
		memcpy(rule->value + MATCH_DESTINATION_MAC, PICK(macs), 6);
		memset(rule->mask + MATCH_DESTINATION_MAC, 0xff, 6);
	}
	if (one_in(3))
		match_bits(rule, MATCH_FLAGS, FLAG_TAGGED, one_in(2) ? FLAG_TAGGED : 0);
	if ((rule->value[MATCH_FLAGS] & FLAG_TAGGED) && one_in(2))
		match16(rule, MATCH_VLAN, 0x0fff, PICK(vlans));
	if (one_in(3))
		match_bits(rule, MATCH_FLAGS, FLAGS_IP_VERSION, (one_in(3) ? 6 : 4) << 1);
	else if (one_in(6))
		match16(rule, MATCH_ETHER_TYPE, UINT16_MAX, PICK(ether_types));
	if (one_in(8))
		match_bits(rule, MATCH_FLAGS, FLAG_FRAGMENT, one_in(2) ? FLAG_FRAGMENT : 0);
	if (one_in(3)) {
		bool tcp = one_in(2);

		match_bits(rule, MATCH_PROTOCOL, UINT8_MAX, tcp ? IPPROTO_TCP : IPPROTO_UDP);
		if (one_in(2))
			match16(rule, tcp ? MATCH_TCP_DESTINATION : MATCH_UDP_DESTINATION,
				UINT16_MAX, PICK(ports));
		if (tcp && one_in(2))
			match_bits(rule, MATCH_TCP_FLAGS, 0x12, PICK(tcp_flags));
	}
	if (one_in(6))
		rule->fate = one_in(2) ? MLX5DV_FLOW_ACTION_DROP : MLX5DV_FLOW_ACTION_DEFAULT_MISS;
	if (one_in(3))
		rule->tag = 1 + draw_below(2);
}
