/* SPDX-License-Identifier: BSD-3-Clause */

/* What rte_flow rules match, and what their actions do. */

#include <string.h>

#include "rule.h"

#define MARKED (RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID)
#define MAX_MARK 0xffffef

/* Without a rule, everything arrives on queue 0. */
static struct port *
open_port(void **state)
{
	return port_open(&(struct port_config){.devargs = *state, .rx_queues = 4});
}

static void
flush(const struct port *port)
{
	assert_ok(rte_flow_flush(port->id, &(struct rte_flow_error){0}));
}

static void
each_field_is_matched(void **state)
{
	struct port *port = open_port(state);
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);

	for (unsigned int i = 0; i < match_case_count; i++) {
		const struct match_case *test = &match_cases[i];
		struct rule rule = test->rule;
		struct rte_flow *flow;

		rule.actions[0] = (struct rte_flow_action)QUEUE(2);
		flow = rule_add(port, &rule);
		if (assert_received(port, &test->hit).queue != 2)
			fail_msg("%s: the rule misses its frame", test->name);
		for (unsigned int j = 0; j < RTE_DIM(test->misses); j++)
			if (assert_received(port, &test->misses[j]).queue != 0)
				fail_msg("%s: the rule takes stranger %u", test->name, j);
		rule_remove(port, flow);
		assert_on_queue(port, &test->hit, 0);
	}
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
}

static void
an_item_without_a_mask_takes_the_default_one(void **state)
{
	struct port *port = open_port(state);
	struct rule rule = {{ANY(ETH), IPV4_TO(7, 0), IPV4_TOS(9, 0), UDP_TO(53, 0)}, {QUEUE(1)}};
	struct rte_flow_item *pattern = pattern_of(&rule);

	pattern[1].mask = pattern[2].mask = NULL;
	pattern[2].last = pattern[2].spec;
	assert_non_null(rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern,
					rule.actions, NULL));
	assert_on_queue(port, SHAPE(.outer = {.destination = 7, .destination_port = 53}), 1);
	assert_on_queue(port, SHAPE(.outer = {.destination = 8, .destination_port = 53}), 0);
	assert_on_queue(port, SHAPE(.outer = {.destination = 7, .destination_port = 54}), 0);
}

static void
the_lowest_priority_number_wins_in_any_order(void **state)
{
	struct port *port = open_port(state);
	struct rule rules[] = {
		{{ANY(ETH)}, {MARK(0), QUEUE(1)}, 0},
		{TO_PORT(7), {MARK(1), QUEUE(1)}, 1},
		{{ANY(ETH), ANY(IPV4)}, {MARK(2), RSS(.types = RSS_ALL, OVER(1, 2))}, 2},
		{TO_PORT(7), {MARK(3), QUEUE(3)}, 3},
	};

	for (unsigned int first = 0; first < 4; first++) {
		struct rte_flow *flows[4];

		for (unsigned int i = 0; i < 4; i++)
			flows[(first + 3 * i) % 4] = rule_add(port, &rules[(first + 3 * i) % 4]);
		for (unsigned int i = 0; i < 4; i++) {
			struct arrival arrival = assert_received(port, FOR_PORT(7));

			assert_int_equal(arrival.ol_flags & MARKED, MARKED);
			assert_int_equal(arrival.mark, i);
			rule_remove(port, flows[i]);
		}
	}
}

static void
within_a_priority_the_deeper_pattern_wins(void **state)
{
	struct port *port = open_port(state);

	rule_add(port, RULE({ANY(ETH)}, {QUEUE(1)}));
	rule_add(port, RULE({ANY(ETH), ANY(IPV4)}, {QUEUE(2)}));
	rule_add(port, RULE(TO_PORT(7), {QUEUE(3)}));
	assert_on_queue(port, FOR_PORT(7), 3);
	assert_on_queue(port, FOR_PORT(8), 2);
	assert_on_queue(port, SHAPE(.outer.ipv6 = true), 1);
}

static void
a_rule_takes_frames_that_the_filters_leave(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.rx_queues = 2, .filtered = true});
	struct shape shape = {&(struct rte_ether_addr){{2, 3}}, .outer.destination_port = 7};

	assert_not_received(port, &shape);
	rule_add(port, RULE(TO_PORT(7), {QUEUE(1)}, 3));
	assert_on_queue(port, &shape, 1);
	assert_on_queue(port, FOR_PORT(7), 1);
}

/* The kernel keeps such rules apart, in a table that ignores their priorities. */
static void
a_rule_for_multicast_beats_the_filters(void **state __rte_unused)
{
	static struct rte_ether_addr group = {{1, 0, 0x5e, 0, 0, 7}};
	struct port *port = port_open(&(struct port_config){.rx_queues = 2, .filtered = true});

	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, &group, 1));
	for (unsigned int modes = 0; modes < 3; modes++) {
		if (modes != 0)
			assert_ok((modes == 1 ? rte_eth_allmulticast_enable
					      : rte_eth_promiscuous_enable)(port->id));
		rule_add(port, RULE({ETH_TO(0x01005e000007, ALL)}, {QUEUE(1)}));
		rule_add(port, RULE({ETH_TO(ALL, ALL)}, {DROP}));
		assert_on_queue(port, TO(&group), 1);
		assert_not_received(port, TO(&broadcast_address));
		flush(port);
		assert_on_queue(port, TO(&group), 0);
		assert_on_queue(port, TO(&broadcast_address), 0);
	}
}

static void
a_dropped_frame_reaches_nobody(void **state)
{
	struct port *port = open_port(state);
	struct rte_flow *flow = rule_add(port, RULE(TO_PORT(7), {DROP}));
	struct fate fate = offer(port, FOR_PORT(7));

	assert_int_equal(fate.copies, 0);
	assert_false(fate.to_kernel);
	assert_received(port, FOR_PORT(8));
	rule_remove(port, flow);
	assert_received(port, FOR_PORT(7));
}

/* Runs of alike frames are compressed, and a run has one mark for all its frames. */
static void
marks_and_flags_stay_right_under_compression(void **state)
{
	static const uint32_t marks[] = {0, 1, 0x10000, MAX_MARK};
	enum {
		FLAGGED = RTE_DIM(marks),
		PLAIN,
		FRAMES = 200
	};
	uint64_t compressed = rdmapmd_sim_counters(0).rx_compressed;
	struct port *port = open_port(state);

	for (unsigned int i = 0; i < RTE_DIM(marks); i++)
		rule_add(port, RULE(TO_PORT(i), {MARK(marks[i]), QUEUE(0)}));
	rule_add(port, RULE(TO_PORT(FLAGGED), {QUEUE(0), FLAG}));
	for (unsigned int round = 0, kind = 0; round < 20; round++) {
		struct rdmapmd_sim_frame frames[FRAMES];
		struct arrival arrivals[FRAMES];
		uint8_t bytes[FRAMES][60], kinds[FRAMES];

		for (unsigned int i = 0; i < FRAMES; i++) {
			kinds[i] = kind =
				random_below(1 + round) == 0 ? random_below(PLAIN + 1) : kind;
			memcpy(bytes[i], craft(FOR_PORT(kind))->bytes, 60);
			frames[i] = (struct rdmapmd_sim_frame){bytes[i], 60};
		}
		assert_int_equal(rdmapmd_sim_inject(0, frames, FRAMES), FRAMES);
		assert_int_equal(collect(port, arrivals, FRAMES), FRAMES);
		for (unsigned int i = 0; i < FRAMES; i++) {
			assert_int_equal(arrivals[i].ol_flags & ~CHECKSUM_FLAGS,
					 kinds[i] == PLAIN     ? 0
					 : kinds[i] == FLAGGED ? RTE_MBUF_F_RX_FDIR
							       : MARKED);
			assert_int_equal(arrivals[i].mark,
					 kinds[i] < FLAGGED ? marks[kinds[i]] : 0);
		}
	}
	assert_true(rdmapmd_sim_counters(0).rx_compressed > compressed + 1000);
}

static void
a_waiting_frame_keeps_the_mark_of_a_rule_that_is_gone(void **state)
{
	struct port *port = open_port(state);
	struct rte_flow *flow = rule_add(port, RULE(TO_PORT(7), {MARK(5), QUEUE(1)}));
	struct arrival arrival;

	inject(port, FOR_PORT(7));
	rule_remove(port, flow);
	assert_int_equal(collect(port, &arrival, 1), 1);
	assert_int_equal(arrival.mark, 5);
}

static void
an_rss_action_spreads_with_its_own_key_queues_and_types(void **state __rte_unused)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct port *port = port_open(&config);
	uint8_t key[RSS_KEY_SIZE], port_key[RSS_KEY_SIZE];

	port_rss_key(port, port_key);
	for (unsigned int i = 0; i < sizeof(key); i++)
		key[i] = random_below(256);
	rule_add(port, RULE({ANY(ETH), VLAN_TCI(5, 0xfff)},
			    {MARK(9), RSS(.types = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_TCP, .key = key,
					  .key_len = sizeof(key), OVER(3, 1))}));
	for (unsigned int i = 0; i < 64; i++) {
		struct shape shape = {.tags = 1, .tci = {5}};
		bool ipv6 = i & 1, tcp = i & 2;
		struct arrival arrival;

		shape.outer = random_flow(ipv6, tcp ? IPPROTO_TCP : IPPROTO_UDP);
		arrival = assert_received(port, &shape);
		assert_int_equal(arrival.hash,
				 ipv6 && !tcp ? 0 : flow_hash(key, &shape.outer, tcp));
		assert_int_equal(arrival.queue, arrival.hash % 2 ? 1 : 3);
		assert_int_equal(arrival.mark, 9);
		shape.tci[0] = 6;
		assert_int_equal(assert_received(port, &shape).hash,
				 flow_hash(port_key, &shape.outer, true));
	}
}

static void
an_rss_action_defaults_to_ip_addresses_and_takes_any_queue_count(void **state __rte_unused)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct port *port = port_open(&config);
	unsigned int shares[4] = {0};
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	rule_add(port, RULE({ANY(ETH), ANY(IPV4), ANY(UDP)},
			    {RSS(.key_len = RSS_KEY_SIZE, OVER(1, 2, 3))}));
	for (unsigned int i = 0; i < 600; i++) {
		struct shape shape = {.outer = random_flow(false, IPPROTO_UDP)};
		struct arrival arrival = assert_received(port, &shape);

		assert_int_equal(arrival.hash, flow_hash(key, &shape.outer, false));
		shares[arrival.queue]++;
	}
	assert_int_equal(shares[0], 0);
	for (unsigned int queue = 1; queue < 4; queue++)
		assert_in_range(shares[queue], 150, 250);
}

static void
assert_counted(const struct port *port, struct rte_flow *flow, bool reset, uint64_t hits,
	       uint64_t bytes)
{
	struct rte_flow_query_count count = {.reset = reset};
	struct rte_flow_action actions[2] = {COUNT};

	assert_ok(rte_flow_query(port->id, flow, actions, &count, NULL));
	assert_true(count.hits_set && count.bytes_set);
	assert_int_equal(count.hits, hits);
	assert_int_equal(count.bytes, bytes);
}

static void
counters_count_or_are_refused_by_an_old_kernel(void **state)
{
	struct port *port = open_port(state);
	struct rule rules[] = {
		{TO_PORT(7), {COUNT, QUEUE(1)}},
		{TO_PORT(8), {DROP, COUNT}},
		{{ANY(ETH), ANY(IPV6)}, {COUNT, RSS(.types = RSS_ALL, OVER(1, 2))}},
	};
	struct rte_flow *flows[3];

	if (model_is("cx5-write")) {
		log_echo(false);
		assert_null(rule_try(port, &rules[0]));
		assert_on_queue(port, FOR_PORT(7), 0);
		return;
	}
	for (unsigned int i = 0; i < 3; i++)
		flows[i] = rule_add(port, &rules[i]);
	for (unsigned int i = 0; i < 5; i++) {
		offer(port, FOR_PORT(i < 3 ? 7 : 8));
		offer(port,
		      SHAPE(.outer = {true, i % 2 ? IPPROTO_TCP : IPPROTO_UDP}, .length = 100));
	}
	offer(port, SHAPE(.outer = {true, IPPROTO_SCTP}, .length = 100));
	assert_counted(port, flows[1], false, 2, 120);
	assert_counted(port, flows[2], false, 6, 600);
	assert_counted(port, flows[0], false, 3, 180);
	assert_counted(port, flows[0], true, 3, 180);
	offer(port, FOR_PORT(7));
	assert_counted(port, flows[0], false, 1, 60);
	rule_remove(port, flows[0]);
	assert_counted(port, rule_add(port, &rules[0]), false, 0, 0);
}

static void
a_rule_without_a_counter_cannot_be_queried(void **state)
{
	struct port *port = open_port(state);
	struct rte_flow *flow = rule_add(port, RULE(TO_PORT(7), {QUEUE(1)}));
	struct rte_flow_action actions[2] = {COUNT};
	struct rte_flow_query_count count = {0};
	struct rte_flow_error error = {0};

	assert_true(rte_flow_query(port->id, flow, actions, &count, &error) < 0);
	assert_non_null(error.message);
	assert_false(count.hits_set);
}

static void
flush_and_stop_remove_every_rule(void **state)
{
	struct port *port = open_port(state);
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);

	for (unsigned int by_stop = 0; by_stop < 2; by_stop++) {
		for (unsigned int i = 0; i < 2000; i++)
			rule_add(port, RULE(TO_PORT(i), {MARK(i), QUEUE(i % 4)}));
		rule_add(port, RULE({ANY(ETH), ANY(IPV6)}, {DROP}));
		for (unsigned int i = 0; i < 2000; i += 13)
			assert_int_equal(assert_received(port, FOR_PORT(i)).mark, i);
		if (by_stop) {
			port_stop(port);
			port_start(port);
		}
		flush(port);
		assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
		assert_int_equal(assert_received(port, FOR_PORT(7)).ol_flags & ~CHECKSUM_FLAGS, 0);
		assert_received(port, SHAPE(.outer.ipv6 = true));
	}
}

static void
rules_outlast_changes_to_the_port(void **state __rte_unused)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct rte_eth_rss_conf types = {.rss_hf = RTE_ETH_RSS_IPV6};
	struct port *port = port_open(&config);
	struct shape shapes[] = {*FOR_PORT(7)};

	rule_add(port, RULE(TO_PORT(7), {MARK(1), QUEUE(3)}));
	assert_undisturbed(port, shapes, rte_eth_promiscuous_disable(port->id));
	assert_undisturbed(port, shapes, rte_eth_dev_rss_hash_update(port->id, &types));
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 3));
	assert_not_received(port, FOR_PORT(7));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 3));
	assert_on_queue(port, FOR_PORT(7), 3);
	assert_int_equal(assert_received(port, FOR_PORT(7)).mark, 1);
}

static void
adding_and_removing_a_rule_loses_and_repeats_nothing(void **state)
{
	struct port *port = open_port(state);
	struct shape shapes[] = {
		*FOR_PORT(7), {.outer.ipv6 = true}, {.outer.protocol = IPPROTO_TCP}};
	struct rule rule = {{ANY(ETH)}, {RSS(.types = RSS_ALL, OVER(1, 2))}};
	struct rte_flow *flow;

	assert_undisturbed(port, shapes, (flow = rule_try(port, &rule)) == NULL);
	assert_undisturbed(port, shapes, rte_flow_destroy(port->id, flow, NULL));
}

static void
an_isolated_port_takes_only_what_its_rules_name(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.rx_queues = 2, .filtered = true});

	log_echo(false);
	assert_ok(rte_flow_isolate(port->id, 1, NULL));
	port_configure(port);
	for (unsigned int round = 0; round < 2; round++) {
		port_start(port);
		rule_add(port, RULE(TO_PORT(7), {QUEUE(1)}));
		assert_ok(rte_eth_promiscuous_enable(port->id));
		assert_ok(rte_eth_allmulticast_enable(port->id));
		assert_on_queue(port, FOR_PORT(7), 1);
		assert_not_received(port, FOR_PORT(8));
		assert_not_received(port, TO(&broadcast_address));
		assert_true(offer(port, FOR_PORT(8)).to_kernel);
		port_stop(port);
	}
	assert_ok(rte_flow_isolate(port->id, 0, NULL));
	port_start(port);
	assert_received(port, FOR_PORT(8));
	assert_ok(rte_flow_isolate(port->id, 1, NULL));
	assert_not_received(port, FOR_PORT(8));
}

static void
a_tunnel_rule_names_the_tunnel_in_the_packet_type(void **state)
{
	struct port *port = open_port(state);
	uint32_t type;

	rule_add(port, RULE({ANY(ETH), ANY(IPV4), ANY(UDP), VXLAN_VNI(1, ALL)}, {QUEUE(1)}));
	rule_add(port, RULE({ANY(ETH), ANY(IPV4), ANY(GRE)}, {QUEUE(2)}));
	type = assert_received(port, SHAPE(.tunnel = VXLAN, .vni = 1, .inner.ipv6 = true))
		       .packet_type;
	assert_int_equal(type, RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN |
				       RTE_PTYPE_TUNNEL_VXLAN | RTE_PTYPE_L4_UDP |
				       RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN |
				       RTE_PTYPE_INNER_L4_UDP);
	type = assert_received(port, SHAPE(.tunnel = GRE)).packet_type;
	assert_int_equal(type & RTE_PTYPE_TUNNEL_MASK, RTE_PTYPE_TUNNEL_GRE);
}

static void
a_tunnel_rule_has_the_inner_checksums_checked(void **state __rte_unused)
{
	struct port *port = port_open(
		&(struct port_config){.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM});
	struct shape shape = {.tunnel = GRE, .length = 200};

	rule_add(port, RULE({ANY(ETH), ANY(IPV4), ANY(GRE)}, {QUEUE(0)}));
	assert_int_equal(assert_received(port, &shape).ol_flags, CHECKSUMS_GOOD);
	shape.inner.bad_l4_checksum = true;
	assert_int_equal(assert_received(port, &shape).ol_flags, RTE_MBUF_F_RX_IP_CKSUM_GOOD);
	shape.inner.bad_ip_checksum = true;
	assert_int_equal(assert_received(port, &shape).ol_flags, 0);
}

HARNESS_MAIN(TEST(each_field_is_matched), TEST(an_item_without_a_mask_takes_the_default_one),
	     TEST(the_lowest_priority_number_wins_in_any_order),
	     TEST(within_a_priority_the_deeper_pattern_wins),
	     TEST(a_rule_takes_frames_that_the_filters_leave),
	     TEST(a_rule_for_multicast_beats_the_filters), TEST(a_dropped_frame_reaches_nobody),
	     TEST_WITH(marks_and_flags_stay_right_under_compression, "vector", ""),
	     TEST_WITH(marks_and_flags_stay_right_under_compression, "scalar", SCALAR),
	     TEST_WITH(marks_and_flags_stay_right_under_compression, "striding", STRIDING),
	     TEST(a_waiting_frame_keeps_the_mark_of_a_rule_that_is_gone),
	     TEST(an_rss_action_spreads_with_its_own_key_queues_and_types),
	     TEST(an_rss_action_defaults_to_ip_addresses_and_takes_any_queue_count),
	     TEST(counters_count_or_are_refused_by_an_old_kernel),
	     TEST(a_rule_without_a_counter_cannot_be_queried),
	     TEST(flush_and_stop_remove_every_rule), TEST(rules_outlast_changes_to_the_port),
	     TEST(adding_and_removing_a_rule_loses_and_repeats_nothing),
	     TEST(an_isolated_port_takes_only_what_its_rules_name),
	     TEST(a_tunnel_rule_has_the_inner_checksums_checked),
	     TEST(a_tunnel_rule_names_the_tunnel_in_the_packet_type))
