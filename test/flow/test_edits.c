/* SPDX-License-Identifier: BSD-3-Clause */

/* Rules that change frames, on their way in and on their way out. */

#include <string.h>

#include "rule.h"

#define SET(name, ...) ACTION(SET_##name, (const uint8_t[]){__VA_ARGS__})
#define MODIFY(op, to, bit, bits, ...)                                                \
	ACTION(MODIFY_FIELD, &(const struct rte_flow_action_modify_field){            \
				     RTE_FLOW_MODIFY_##op,                            \
				     {.field = RTE_FLOW_FIELD_##to, .offset = (bit)}, \
				     __VA_ARGS__,                                     \
				     .width = (bits)})
#define VALUE(...)                                                      \
	{                                                               \
		.field = RTE_FLOW_FIELD_VALUE, .value = { __VA_ARGS__ } \
	}
#define RAW_DECAP(bytes) ACTION(RAW_DECAP, &(const struct rte_flow_action_raw_decap){.size = bytes})
#define RAW_ENCAP(headers, bytes) \
	ACTION(RAW_ENCAP, &(const struct rte_flow_action_raw_encap){headers, NULL, bytes})
#define VXLAN_DECAP ACTION(VXLAN_DECAP, NULL)
#define IN_VXLAN ANY(IPV4), ANY(UDP), ANY(VXLAN)
#define EGRESS(...) RULE(__VA_ARGS__, .egress = true)
#define VXLAN_HEADERS 50

static struct rte_ether_addr other = {{2, 4, 6, 8, 10, 12}};

static struct port *
open_with(const char *devargs)
{
	log_echo(false);
	return port_open(&(struct port_config){.devargs = devargs, .rx_queues = 2, .tx_queues = 2});
}

static void
assert_arrives_as(struct port *port, const struct shape *sent, const struct shape *expected)
{
	struct arrival arrival = assert_received(port, sent);
	const struct frame *frame = craft(expected);

	assert_int_equal(arrival.length, frame->length);
	assert_int_equal(arrival.digest, digest_of(frame->bytes, frame->length));
}

static void
assert_leaves_as(struct port *port, uint16_t queue, const struct shape *sent,
		 const struct shape *expected)
{
	port_send(port, queue, mbuf_to_send(port->pool, sent, 0, 0));
	if (expected != NULL)
		assert_sent(port, expected);
	assert_int_equal(rdmapmd_sim_capture(port->nic, NULL, 0), 0);
}

#define V6 .ipv6 = true
#define IS_TCP .protocol = IPPROTO_TCP
#define ADDRESS6(last) 0x20, 1, 0xd, 0xb8, [15] = (last)

static void
each_field_is_rewritten_both_ways_and_the_checksums_stay_right(void **state __rte_unused)
{
	const struct {
		struct rule rule;
		struct shape before, after;
	} cases[] = {
		{{{ANY(ETH)}, {SET(MAC_SRC, 2, 4, 6, 8, 10, 12), SET(MAC_DST, 2, 4, 6, 8, 10, 12)}},
		 {0},
		 {&other, &other}},
		{{{ANY(IPV4)}, {SET(IPV4_SRC, 1, 2, 3, 4), SET(IPV4_DST, 5, 6, 7, 8), SET(TTL, 9)}},
		 {0},
		 {.outer = {.source = 0x01020304, .destination = 0x05060708, .ttl = 9}}},
		{{{ANY(IPV4)}, {SET(IPV4_DSCP, 46), ACTION(DEC_TTL, NULL)}},
		 {.outer.traffic_class = 1},
		 {.outer = {.traffic_class = 46 << 2 | 1, .ttl = 63}}},
		{{{ANY(IPV6)},
		  {SET(IPV6_SRC, ADDRESS6(7)), SET(IPV6_DST, ADDRESS6(8)), SET(IPV6_DSCP, 3),
		   SET(TTL, 9)}},
		 {.outer = {V6, IS_TCP}},
		 {.outer = {V6, IS_TCP, 7, 8, .traffic_class = 12, .ttl = 9}}},
		{{{ANY(IPV4), ANY(TCP)}, {SET(TP_SRC, 1, 2), SET(TP_DST, 3, 4)}},
		 {.outer = {IS_TCP}},
		 {.outer = {IS_TCP, .source_port = 0x102, .destination_port = 0x304}}},
		{{{ANY(IPV6), ANY(UDP)}, {SET(TP_SRC, 1, 2), SET(TP_DST, 3, 4)}},
		 {.outer = {V6}},
		 {.outer = {V6, .source_port = 0x102, .destination_port = 0x304}}},
		{{{ANY(IPV4)},
		  {MODIFY(SET, IPV4_DST, 8, 12, VALUE(9, 0xab, 0xcd, 9)),
		   MODIFY(SUB, IPV4_TTL, 0, 8, VALUE(5))}},
		 {.outer.destination = 0x11223344},
		 {.outer = {.destination = 0x11abc344, .ttl = 59}}},
		{{{ANY(ETH)}, {MODIFY(SET, MAC_DST, 24, 16, VALUE(0, 0, 0, 8, 10))}},
		 {&(struct rte_ether_addr){{2, 4, 6, 0, 0, 12}}},
		 {&other}},
		{{{ANY(IPV4), ANY(UDP)},
		  {MODIFY(SET, UDP_PORT_SRC, 0, 16,
			  {.field = RTE_FLOW_FIELD_IPV4_SRC, .offset = 8})}},
		 {.outer.source = 0x11223344},
		 {.outer = {.source = 0x11223344, .source_port = 0x2233}}},
	};
	struct port *port = open_with(NULL);

	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		struct rule rule = cases[i].rule;
		unsigned int end = 0;

		rule.egress = true;
		rule_add(port, &rule);
		while (rule.actions[end].type != RTE_FLOW_ACTION_TYPE_END)
			end++;
		rule.actions[end] = (struct rte_flow_action)QUEUE(1);
		rule.egress = false;
		rule_add(port, &rule);
		assert_arrives_as(port, &cases[i].before, &cases[i].after);
		assert_leaves_as(port, 1, &cases[i].before, &cases[i].after);
		assert_ok(rte_flow_flush(port->id, NULL));
	}
}

static void
a_decapsulated_frame_is_rewritten_marked_counted_and_spread(void **state __rte_unused)
{
	struct port *port = open_with(NULL);
	struct shape sent = {.tunnel = VXLAN, .inner = random_flow(true, IPPROTO_TCP)};
	struct rte_flow_query_count count = {0};
	struct rte_flow *flow = rule_add(
		port, RULE({IN_VXLAN}, {VXLAN_DECAP, SET(MAC_DST, 2, 4, 6, 8, 10, 12), MARK(3),
					COUNT, RSS(.types = RSS_ALL, OVER(0, 1))}));
	const struct frame *frame = craft(&sent);
	uint32_t length = frame->length - VXLAN_HEADERS;
	uint8_t inner[128], key[RSS_KEY_SIZE];
	struct arrival arrival;

	memcpy(inner, frame->bytes + VXLAN_HEADERS, length);
	memcpy(inner, &other, sizeof(other));
	port_rss_key(port, key);
	arrival = assert_received(port, &sent);
	assert_int_equal(arrival.digest, digest_of(inner, length));
	assert_int_equal(arrival.mark, 3);
	assert_int_equal(arrival.hash, flow_hash(key, &sent.inner, true));
	assert_int_equal(arrival.packet_type & RTE_PTYPE_TUNNEL_MASK, 0);
	assert_ok(rte_flow_query(port->id, flow, (struct rte_flow_action[2]){COUNT}, &count, NULL));
	assert_int_equal(count.hits, 1);
}

static void
a_tunnel_without_ethernet_is_traded_for_it_both_ways(void **state __rte_unused)
{
	struct port *port = open_with(NULL);
	struct shape bare = {.outer.destination_port = 7, .length = 100};
	struct shape wrapped = {.tunnel = GRE, .inner = bare.outer, .length = 124};
	uint8_t ethernet[RTE_ETHER_HDR_LEN], gre[38];

	memcpy(ethernet, craft(&bare)->bytes, sizeof(ethernet));
	memcpy(gre, craft(&wrapped)->bytes, sizeof(gre));
	rule_add(port, RULE({ANY(IPV4), ANY(GRE)},
			    {RAW_DECAP(38), RAW_ENCAP(ethernet, sizeof(ethernet)), QUEUE(1)}));
	rule_add(port, EGRESS(TO_PORT(7), {RAW_DECAP(14), RAW_ENCAP(gre, sizeof(gre))}));
	assert_arrives_as(port, &wrapped, &bare);
	assert_leaves_as(port, 0, &bare, &wrapped);
}

static void
encapsulation_fills_in_what_the_definition_leaves_out(void **state __rte_unused)
{
	static const uint8_t expected[VXLAN_HEADERS] = {
		[12] = 8, [14] = 0x45, [17] = 96, [22] = 64, 17, [24] = 0x7a, 0x8e,
		[35] = 9, 0x12,	       0xb5,	  0,	     76, [42] = 8,    [48] = 42};
	struct rte_flow_item_udp udp = {.hdr = {RTE_BE16(9), .dgram_cksum = 1}};
	struct rte_flow_item_vxlan vxlan = {.vni = {0, 0, 42}};
	struct rte_flow_item definition[] = {
		{RTE_FLOW_ITEM_TYPE_ETH},	    {RTE_FLOW_ITEM_TYPE_VOID},
		{RTE_FLOW_ITEM_TYPE_IPV4},	    {RTE_FLOW_ITEM_TYPE_UDP, &udp},
		{RTE_FLOW_ITEM_TYPE_VXLAN, &vxlan}, {0}};
	const struct rule *rule =
		EGRESS({ANY(ETH)},
		       {ACTION(VXLAN_ENCAP, &(struct rte_flow_action_vxlan_encap){definition})});
	struct port *port = open_with(NULL);
	uint8_t wire[VXLAN_HEADERS + 60];

	rule_add(port, rule);
	port_send(port, 0, mbuf_to_send(port->pool, SHAPE(0), 0, 0));
	assert_int_equal(rdmapmd_sim_capture(0, wire, sizeof(wire)), sizeof(wire));
	assert_memory_equal(wire, expected, sizeof(expected));
	assert_memory_equal(wire + VXLAN_HEADERS, craft(SHAPE(0))->bytes, 60);
	definition[3].type = RTE_FLOW_ITEM_TYPE_VOID;
	assert_rule_invalid(port, rule, EINVAL, "the tunnel must be");
}

static void
an_egress_rule_serves_every_queue_of_its_port_and_no_other(void **state __rte_unused)
{
	struct port *port = open_with("keep_flows=1"), *neighbour = open_with("udp=9");
	struct shape changed = {.source = &other};

	rule_add(port, EGRESS({ANY(ETH)}, {SET(MAC_SRC, 2, 4, 6, 8, 10, 12)}, 1));
	rule_add(port, EGRESS({ANY(IPV4), ANY(UDP)}, {JUMP(1)}, 2));
	rule_add(port, EGRESS(TO_PORT(7), {DROP}));
	for (unsigned int round = 0; round < 3; round++) {
		for (uint16_t queue = 0; queue < 2; queue++) {
			assert_leaves_as(port, queue, SHAPE(0), &changed);
			assert_leaves_as(port, queue, FOR_PORT(7), NULL);
			assert_leaves_as(neighbour, queue, FOR_PORT(7), FOR_PORT(7));
		}
		if (round == 0) {
			assert_ok(rte_eth_dev_tx_queue_stop(port->id, 0));
			assert_ok(rte_eth_dev_tx_queue_start(port->id, 0));
			assert_ok(rte_eth_dev_tx_queue_stop(port->id, 1));
			assert_ok(rte_eth_tx_queue_setup(port->id, 1, 128, SOCKET_ID_ANY, NULL));
			assert_ok(rte_eth_dev_tx_queue_start(port->id, 1));
		} else {
			port_stop(port);
			port_start(port);
		}
	}
}

static void
a_frame_that_misses_an_egress_group_leaves_as_it_is(void **state __rte_unused)
{
	struct port *port = open_with(NULL);

	rule_add(port, EGRESS({ANY(IPV4)}, {JUMP(1)}));
	rule_add(port, EGRESS({ANY(ETH)}, {DROP}, 1));
	rule_add(port, EGRESS(TO_PORT(7), {SET(TP_DST, 0, 8)}, 0, 1));
	assert_leaves_as(port, 0, FOR_PORT(7), FOR_PORT(8));
	assert_leaves_as(port, 0, FOR_PORT(9), FOR_PORT(9));
	assert_leaves_as(port, 0, SHAPE(.outer.ipv6 = true), NULL);
}

static void
equal_actions_share_one_object(void **state __rte_unused)
{
	struct port *port = open_with(NULL);

	for (unsigned int i = 0; i < 10; i++)
		rule_add(port, RULE({ANY(IPV4), ANY(UDP), VXLAN_VNI(i, ALL), ANY(ETH), ANY(IPV4)},
				    {VXLAN_DECAP, SET(TTL, 1 + i % 2), QUEUE(1)}));
	/* A decapsulation is an object of the kernel, but not of the firmware. */
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW_ACTION),
			 3 - rdmapmd_sim_real_kernel());
	assert_ok(rte_flow_flush(port->id, NULL));
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW_ACTION), 0);
}

static void
what_the_nic_cannot_do_is_refused_with_the_reason(void **state __rte_unused)
{
	static uint8_t headers[133];
	const struct rte_flow_action address = SET(IPV6_SRC, ADDRESS6(1));
	const struct {
		struct rule rule;
		int error;
		const char *words;
	} cases[] = {
		{{{ANY(ETH)}, {SET(TTL, 1), QUEUE(1)}}, EINVAL, "must name the header"},
		{{{ANY(IPV6)}, {SET(TP_SRC, 0, 1), QUEUE(1)}}, EINVAL, "must name the header"},
		{{{IN_VXLAN}, {VXLAN_DECAP, SET(TTL, 1), QUEUE(1)}},
		 EINVAL,
		 "must name the header"},
		{{{ANY(IPV6), ANY(ICMP6)}, {address, QUEUE(1)}}, ENOTSUP, "ICMPv6"},
		{{{ANY(IPV6)}, {address, address, address, address, SET(TTL, 1)}}, ENOTSUP, "16"},
		{{{ANY(IPV4)}, {ACTION(SET_TTL, NULL)}}, EINVAL, "no configuration"},
		{{{ANY(IPV4)}, {MODIFY(SET, IPV4_TTL, 1, 8, VALUE(1))}}, EINVAL, "within"},
		{{{ANY(IPV4)}, {MODIFY(ADD, IPV4_SRC, 0, 32, VALUE(1))}}, ENOTSUP, "add only"},
		{{{ANY(IPV4)}, {MODIFY(SET, META, 0, 32, VALUE(1))}}, ENOTSUP, "change only"},
		{{{ANY(IPV4)}, {SET(TTL, 1), DROP}}, EINVAL, "changed"},
		{{{ANY(IPV4)}, {SET(TTL, 1), PASSTHRU, QUEUE(1)}}, ENOTSUP, "passed on"},
		{{{ANY(IPV4)}, {SET(TTL, 1), JUMP(1)}}, ENOTSUP, "target group"},
		{{TO_PORT(1), {VXLAN_DECAP, QUEUE(1)}}, ENOTSUP, "name the tunnel"},
		{{{IN_VXLAN}, {SET(TTL, 1), VXLAN_DECAP}}, ENOTSUP, "before it changes"},
		{{{IN_VXLAN}, {VXLAN_DECAP, RSS(.level = 2, OVER(0))}}, ENOTSUP, "level 0"},
		{{{IN_VXLAN}, {RAW_DECAP(14), QUEUE(1)}}, ENOTSUP, "whole tunnel"},
		{{{ANY(ETH)}, {RAW_ENCAP(headers, 50), QUEUE(1)}}, ENOTSUP, "on the way out"},
		{*EGRESS({IN_VXLAN}, {VXLAN_DECAP}), ENOTSUP, "on the way in"},
		{*EGRESS({ANY(ETH)}, {RAW_ENCAP(headers, 133)}), ENOTSUP, "132"},
		{*EGRESS({ANY(ETH)}, {RAW_ENCAP(NULL, 50)}), EINVAL, "no headers"},
		{*EGRESS({ANY(IPV4)}, {RAW_ENCAP(headers, 50), SET(TTL, 1)}), ENOTSUP, "before"},
		{*EGRESS({ANY(ETH)}, {QUEUE(1)}), ENOTSUP, "an egress rule can only"},
		{*EGRESS({ANY(ETH)}, {COUNT, DROP}), ENOTSUP, "an egress rule can only"},
		{*EGRESS({ETH_TO(ALL, ALL)}, {DROP}), ENOTSUP, "multicast"},
	};
	struct port *port = open_with(NULL);

	for (unsigned int i = 0; i < RTE_DIM(cases); i++)
		assert_rule_invalid(port, &cases[i].rule, cases[i].error, cases[i].words);
	assert_rule_invalid(open_with("copy=1"), RULE({ANY(IPV4)}, {SET(TTL, 1), QUEUE(1)}),
			    ENOTSUP, "copy=1");
	port = port_open(
		&(struct port_config){.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_KEEP_CRC});
	assert_rule_invalid(port, RULE({IN_VXLAN}, {VXLAN_DECAP, QUEUE(0)}), ENOTSUP, "CRC");
}

HARNESS_MAIN(TEST(each_field_is_rewritten_both_ways_and_the_checksums_stay_right),
	     TEST(a_decapsulated_frame_is_rewritten_marked_counted_and_spread),
	     TEST(a_tunnel_without_ethernet_is_traded_for_it_both_ways),
	     TEST(encapsulation_fills_in_what_the_definition_leaves_out),
	     TEST(an_egress_rule_serves_every_queue_of_its_port_and_no_other),
	     TEST(a_frame_that_misses_an_egress_group_leaves_as_it_is),
	     TEST(equal_actions_share_one_object),
	     TEST(what_the_nic_cannot_do_is_refused_with_the_reason))
