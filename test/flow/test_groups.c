/* SPDX-License-Identifier: BSD-3-Clause */

/* Groups and jumps, rules that only mark, and how the NIC's priorities are shared among them. */

#include "rule.h"

#define FROM(host) IPV4_FROM(host, ALL)
#define PACKET(host, number) SHAPE(.outer = {.source = (host), .destination_port = (number)})
#define IN_GROUP(number, level, ...) RULE(__VA_ARGS__, .priority = (level), .group = (number))

static struct port *
open_with(const char *devargs)
{
	struct port_config config = rss_config(4, RSS_ALL);

	log_echo(false);
	config.devargs = devargs;
	config.rx_ring = 4096;
	return port_open(&config);
}

static void
assert_dropped(struct port *port, const struct shape *shape)
{
	struct fate fate = offer(port, shape);

	assert_false(fate.copies != 0 || fate.to_kernel);
}

static void
a_group_serves_the_frames_that_jump_to_it_and_drops_its_misses(void **state __rte_unused)
{
	struct port *port = open_with(NULL);
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);
	struct rte_flow *jump;

	rule_add(port, IN_GROUP(9, 21843, TO_PORT(53), {QUEUE(3)}));
	rule_add(port, IN_GROUP(9, 0, {ANY(IPV6)}, {QUEUE(1)}));
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
	jump = rule_add(port, RULE({FROM(1)}, {MARK(1), JUMP(9)}));
	rule_add(port, RULE({FROM(2)}, {JUMP(9)}));
	rule_add(port, RULE({ANY(IPV4)}, {QUEUE(2)}, UINT32_MAX));
	rule_add(port, IN_GROUP(9, 7, TO_PORT(54), {MARK(54), QUEUE(1)}));
	rule_add(port, IN_GROUP(9, 7, TO_PORT(22), {TO_KERNEL}));
	assert_int_equal(assert_received(port, PACKET(1, 53)).mark, 1);
	assert_int_equal(assert_received(port, PACKET(1, 54)).mark, 54);
	assert_on_queue(port, PACKET(2, 53), 3);
	assert_on_queue(port, PACKET(3, 53), 2);
	assert_dropped(port, PACKET(1, 55));
	assert_true(offer(port, PACKET(2, 22)).to_kernel);
	rule_remove(port, jump);
	assert_on_queue(port, PACKET(1, 55), 2);
	assert_dropped(port, PACKET(2, 55));
	assert_ok(rte_flow_flush(port->id, NULL));
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
}

static void
a_rule_keeps_its_count_while_no_jump_leads_to_it(void **state __rte_unused)
{
	struct port *port = open_with(NULL);
	struct rte_flow *flow = rule_add(port, IN_GROUP(1, 0, TO_PORT(7), {COUNT, QUEUE(1)}));

	for (unsigned int round = 0; round < 3; round++) {
		struct rte_flow_query_count count = {0};
		struct rte_flow *jump;

		assert_ok(rte_flow_query(port->id, flow, (struct rte_flow_action[2]){COUNT}, &count,
					 NULL));
		assert_int_equal(count.hits, round);
		jump = rule_add(port, RULE({ANY(ETH)}, {JUMP(1)}));
		assert_on_queue(port, FOR_PORT(7), 1);
		rule_remove(port, jump);
	}
}

static void
on_a_shared_port_a_miss_drops_only_its_own_frames(void **state __rte_unused)
{
	struct port *port = open_with("udp=53-54");

	rule_add(port, RULE({ANY(ETH)}, {JUMP(1)}));
	rule_add(port, IN_GROUP(1, 0, TO_PORT(53), {QUEUE(2)}));
	assert_on_queue(port, FOR_PORT(53), 2);
	assert_dropped(port, FOR_PORT(54));
	assert_true(offer(port, FOR_PORT(55)).to_kernel);
}

static void
what_could_not_work_is_refused_before_a_jump_leads_to_it(void **state __rte_unused)
{
	struct port *port = open_with(NULL);

	for (unsigned int group = 1; group < 5; group++)
		rule_add(port, IN_GROUP(group, 0, {ANY(ETH)}, {JUMP(group + 1)}));
	rule_add(port, IN_GROUP(5, 0, {ANY(ETH)}, {QUEUE(3)}));
	assert_rule_invalid(port, IN_GROUP(5, 0, TO_PORT(1), {JUMP(2)}), EINVAL, "loop");
	assert_rule_invalid(port, RULE({ANY(ETH)}, {JUMP(1)}), ENOTSUP, "four jumps");
	assert_rule_invalid(port, IN_GROUP(5, 0, {ANY(ETH)}, {PASSTHRU, QUEUE(1)}), ENOTSUP,
			    "group 0");
	assert_rule_invalid(port, IN_GROUP(5, 0, {HAS_VLAN(0)}, {COUNT, DROP}), ENOTSUP, "matcher");
	rule_add(port, RULE({ANY(ETH)}, {JUMP(2)}));
	assert_on_queue(port, FOR_PORT(1), 3);
	assert_rule_invalid(open_with("copy=1"), RULE({ANY(ETH)}, {JUMP(1)}), ENOTSUP, "copy=1");
}

/* Rule i takes the ports below 2^i, so each frame shows that the earlier rules come first. */
static void
priorities_are_lent_in_any_order_until_none_is_left(void **state __rte_unused)
{
	static const uint8_t order[] = {5, 4, 3, 10, 0, 9, 1, 2, 8, 6, 7};
	struct port *port = open_with(NULL);
	struct shape served[] = {*FOR_PORT(0)};
	struct rte_flow *flow = NULL;

	rule_add(port, RULE({ANY(ETH)}, {JUMP(1)}));
	for (unsigned int i = 0; i < RTE_DIM(order); i++) {
		const struct rule *rule =
			IN_GROUP(1, 100 * order[i], {ANY(IPV4), UDP_TO(0, 0xffff << order[i])},
				 {MARK(order[i]), QUEUE(1)});

		if (i == 0)
			rule_add(port, rule);
		else
			assert_undisturbed(port, served, (flow = rule_try(port, rule)) == NULL);
	}
	assert_rule_invalid(port, IN_GROUP(1, 1, TO_PORT(1), {DROP}), ENOSPC, "no priority left");
	for (unsigned int i = 0; i < RTE_DIM(order); i++)
		assert_int_equal(assert_received(port, FOR_PORT((1 << i) - 1)).mark, i);
	rule_remove(port, flow);
	rule_add(port, IN_GROUP(1, 1, TO_PORT(1), {DROP}));
	assert_dropped(port, FOR_PORT(1));
}

static void
rss_does_not_make_a_shallow_pattern_deeper(void **state __rte_unused)
{
	struct port *port = open_with(NULL);

	rule_add(port, RULE({ANY(ETH)}, {MARK(2), RSS(.types = RSS_ALL, OVER(0, 1))}));
	rule_add(port, RULE({FROM(1)}, {MARK(3), RSS(.types = RSS_ALL, OVER(2, 2))}));
	rule_add(port, RULE(TO_PORT(7), {MARK(4), QUEUE(3)}));
	assert_int_equal(assert_received(port, PACKET(1, 7)).mark, 4);
	assert_int_equal(assert_received(port, PACKET(1, 8)).mark, 3);
	assert_int_equal(assert_received(port, PACKET(2, 8)).mark, 2);
}

/* Nested, these would take 24 of the NIC's priorities. */
static void
every_priority_and_depth_of_group_0_can_have_rss_at_once(void **state __rte_unused)
{
	struct shape shapes[] = {{.outer = {true, IPPROTO_TCP}},
				 {.ether_type = RTE_ETHER_TYPE_ARP}};
	struct port *port = open_with(NULL);
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < 12; i++) {
		struct rule rule = {{VLAN_TCI(i / 3, ALL), FROM(1), UDP_TO(7, ALL)},
				    {MARK(i), RSS(.types = RSS_ALL, OVER(0, 1))},
				    i / 3};

		rule.pattern[1 + i % 3].type = RTE_FLOW_ITEM_TYPE_END;
		assert_undisturbed(port, shapes, rule_try(port, &rule) == NULL);
	}
	for (unsigned int i = 0; i < 12; i++) {
		struct shape shape = *PACKET(i % 3 != 0, i % 3 == 2 ? 7 : 8);
		struct arrival arrival;

		shape.tags = 1;
		shape.tci[0] = i / 3;
		arrival = assert_received(port, &shape);
		assert_int_equal(arrival.mark, i);
		assert_int_equal(arrival.hash, flow_hash(key, &shape.outer, true));
	}
}

static void
a_rule_that_only_marks_leaves_the_frame_on_its_way(void **state __rte_unused)
{
	struct port *port = open_with(NULL);
	struct rte_ether_addr stranger = {{2, 8}};
	struct shape shapes[] = {
		*PACKET(1, 7), {.outer = {.source = 1, .protocol = IPPROTO_ICMP}}, *PACKET(1, 8)};
	struct arrival before[RTE_DIM(shapes)];
	struct rte_flow *flow;

	rule_add(port, RULE(TO_PORT(8), {QUEUE(3)}, 2));
	rule_add(port, RULE(TO_PORT(9), {MARK(9), QUEUE(3)}, 2));
	for (unsigned int i = 0; i < RTE_DIM(shapes); i++)
		before[i] = assert_received(port, &shapes[i]);
	assert_undisturbed(port, shapes,
			   (flow = rule_try(port, RULE({FROM(1)}, {PASSTHRU, MARK(5)}, 1))) ==
				   NULL);
	assert_undisturbed(port, shapes, rte_eth_promiscuous_disable(port->id));
	for (unsigned int i = 0; i < RTE_DIM(shapes); i++) {
		struct arrival after = assert_received(port, &shapes[i]);

		assert_int_equal(after.mark, 5);
		assert_int_equal(after.queue, before[i].queue);
		assert_int_equal(after.hash, before[i].hash);
	}
	assert_int_equal(assert_received(port, PACKET(1, 9)).mark, 9);
	assert_int_equal(assert_received(port, PACKET(2, 7)).mark, 0);
	assert_not_received(port, SHAPE(&stranger, .outer.source = 1));
	rule_remove(port, flow);
	assert_int_equal(assert_received(port, PACKET(1, 7)).mark, 0);
}

static void
rules_that_only_mark_leave_a_confined_port_its_frames(void **state __rte_unused)
{
	struct port *whole = open_with(NULL), *confined = open_with("udp=7");

	for (unsigned int priority = 3; priority != 0; priority--) {
		rule_add(whole, RULE({FROM(1)}, {PASSTHRU, MARK(priority)}, priority));
		assert_int_equal(assert_received(whole, PACKET(1, 8)).mark, priority);
		assert_int_equal(assert_received(whole, PACKET(2, 8)).mark, 0);
		assert_int_equal(assert_received(confined, PACKET(1, 7)).mark, 0);
	}
	assert_rule_refused(whole, RULE({FROM(1)}, {PASSTHRU, MARK(9)}, 0), ENOSPC, "three");
	assert_received(confined, PACKET(1, 7));
}

static void
a_mark_that_would_miss_multicast_is_refused(void **state __rte_unused)
{
	const struct rte_ether_addr everyone = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
	const struct rule *untagged = RULE({HAS_VLAN(0)}, {PASSTHRU, MARK(1)});
	struct port *port = open_with(NULL);
	struct rte_flow *flow = rule_add(port, untagged);

	assert_int_equal(rte_eth_promiscuous_disable(port->id), -ENOTSUP);
	assert_int_equal(assert_received(port, SHAPE(&everyone)).mark, 1);
	rule_remove(port, flow);
	assert_ok(rte_eth_promiscuous_disable(port->id));
	assert_rule_invalid(port, untagged, ENOTSUP, "unicast destination");
	assert_rule_invalid(port,
			    RULE({HAS_VLAN(0), IPV4_TO(0xc0000000, 0xc0000000)}, {PASSTHRU, FLAG}),
			    ENOTSUP, "unicast destination");
	/* Each remedy that the message names. */
	flow = rule_add(port, RULE({ETH_TO(0, 0x010000000000), HAS_VLAN(0)}, {PASSTHRU, MARK(2)}));
	assert_int_equal(assert_received(port, PACKET(1, 7)).mark, 2);
	rule_remove(port, flow);
	flow = rule_add(port, RULE({HAS_VLAN(0), IPV4_TO(9, ALL)}, {PASSTHRU, MARK(3)}));
	assert_int_equal(assert_received(port, SHAPE(.outer.destination = 9)).mark, 3);
	rule_remove(port, flow);
	rule_add(port, RULE({HAS_VLAN(0)}, {MARK(4), RSS(OVER(0, 1))}));
	assert_int_equal(assert_received(port, SHAPE(&everyone)).mark, 4);
}

static void
a_mark_and_vlan_id_0_refuse_each_other(void **state __rte_unused)
{
	const struct rte_ether_addr everyone = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
	const struct rule *marks = RULE({FROM(1)}, {PASSTHRU, MARK(1)});
	struct port *port = open_with(NULL);
	struct rte_flow *flow = rule_add(port, marks);

	assert_ok(rte_eth_promiscuous_disable(port->id));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, RTE_ETH_VLAN_FILTER_OFFLOAD));
	assert_int_equal(rte_eth_dev_vlan_filter(port->id, 0, 1), -ENOTSUP);
	assert_int_equal(assert_received(port, SHAPE(&everyone, .outer.source = 1)).mark, 1);
	rule_remove(port, flow);
	assert_ok(rte_eth_dev_vlan_filter(port->id, 0, 1));
	assert_rule_invalid(port, marks, ENOTSUP, "VLAN id 0");
}

static void
ip_in_ip_is_a_tunnel_in_all_four_pairings(void **state __rte_unused)
{
	const struct term versions[] = {ANY(IPV4), ANY(IPV6)};
	struct port *port = open_with(NULL);
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < 4; i++)
		rule_add(port, RULE({versions[i / 2], ANY(VOID), versions[i % 2]},
				    {MARK(i + 1), RSS(.level = 2, .types = RSS_ALL, OVER(0, 1))}));
	for (unsigned int i = 0; i < 4; i++) {
		struct shape shape = {.outer.ipv6 = i / 2,
				      .tunnel = IN_IP,
				      .inner = random_flow(i % 2, IPPROTO_TCP)};
		struct arrival arrival = assert_received(port, &shape);

		assert_int_equal(arrival.mark, i + 1);
		assert_int_equal(arrival.hash, flow_hash(key, &shape.inner, true));
		assert_int_equal(arrival.packet_type & (RTE_PTYPE_TUNNEL_MASK | RTE_PTYPE_L4_MASK),
				 RTE_PTYPE_TUNNEL_IP);
	}
	assert_int_equal(assert_received(port, SHAPE(.tunnel = GRE)).mark, 0);
}

static void
esp_in_udp_is_matched_by_its_spi(void **state __rte_unused)
{
	struct port *port = open_with(NULL);

	rule_add(port, RULE({ANY(IPV4), ANY(UDP), TERM(ESP, 0, 4, 77, ALL)}, {MARK(1), QUEUE(1)}));
	for (unsigned int i = 0; i < 4; i++)
		assert_int_equal(
			assert_received(port, SHAPE(.outer = {.destination_port = 4500 + i / 2,
							      .words = {77 + i % 2}}))
				.mark,
			i == 0);
}

HARNESS_MAIN(TEST(a_group_serves_the_frames_that_jump_to_it_and_drops_its_misses),
	     TEST(a_rule_keeps_its_count_while_no_jump_leads_to_it),
	     TEST(on_a_shared_port_a_miss_drops_only_its_own_frames),
	     TEST(what_could_not_work_is_refused_before_a_jump_leads_to_it),
	     TEST(priorities_are_lent_in_any_order_until_none_is_left),
	     TEST(rss_does_not_make_a_shallow_pattern_deeper),
	     TEST(every_priority_and_depth_of_group_0_can_have_rss_at_once),
	     TEST(a_rule_that_only_marks_leaves_the_frame_on_its_way),
	     TEST(rules_that_only_mark_leave_a_confined_port_its_frames),
	     TEST(a_mark_that_would_miss_multicast_is_refused),
	     TEST(a_mark_and_vlan_id_0_refuse_each_other),
	     TEST(ip_in_ip_is_a_tunnel_in_all_four_pairings),
	     TEST(esp_in_udp_is_matched_by_its_spi))
