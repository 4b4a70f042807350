/* SPDX-License-Identifier: BSD-3-Clause */

/* What rules match beyond verbs' plain fields, and how they hash, pass frames on and fill up. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rule.h"

#define UNTAGGED_TO(number) {HAS_VLAN(0), ANY(IPV4), UDP_TO(number, ALL)}

static struct port *
open_port(void)
{
	log_echo(false);
	return port_open(&(struct port_config){.rx_queues = 4});
}

static void
each_field_steers_marks_and_drops(void **state __rte_unused)
{
	struct port *port = open_port();
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);

	for (unsigned int i = 0; i < 2 * fuller_case_count; i++) {
		const struct match_case *test = &fuller_cases[i / 2];
		struct rule rule = test->rule;
		bool drops = i % 2;
		struct rte_flow *flow;
		struct fate fate;

		memcpy(rule.actions,
		       drops ? RULE({}, {DROP})->actions : RULE({}, {MARK(i), QUEUE(2)})->actions,
		       sizeof(rule.actions));
		flow = rule_try(port, &rule);
		if (flow == NULL)
			fail_msg("%s: refused with errno %d", test->name, rte_errno);
		fate = offer(port, &test->hit);
		if (fate.to_kernel || fate.copies != !drops ||
		    (!drops && (fate.last.queue != 2 || fate.last.mark != i)))
			fail_msg("%s: the rule misses its frame", test->name);
		for (unsigned int j = 0; j < RTE_DIM(test->misses); j++) {
			fate = offer(port, &test->misses[j]);
			if (fate.copies != 1 || fate.last.queue != 0)
				fail_msg("%s: the rule takes stranger %u", test->name, j);
		}
		rule_remove(port, flow);
		assert_on_queue(port, &test->hit, 0);
	}
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
}

static uint32_t
near(uint32_t first, uint32_t last)
{
	const uint32_t choices[] = {first - 1, first, random_between(first, last), last, last + 1};

	return choices[random_below(RTE_DIM(choices))];
}

static void
ranges_take_exactly_their_addresses_and_ports(void **state __rte_unused)
{
	struct port *port = open_port();

	for (unsigned int round = 0; round < 12; round++) {
		uint16_t low = round % 3 ? random_between(1, 60000) : 0;
		uint16_t high = round % 4 ? low + random_between(1, 300) : UINT16_MAX;
		uint32_t first = random_below(UINT32_MAX - 100),
			 last = first + random_between(1, 99);
		struct rte_flow *flow = rule_add(port, RULE({TERM(IPV4, 12, 4, first, ALL, last),
							     TERM(UDP, 2, 2, low, ALL, high)},
							    {QUEUE(1)}));

		for (unsigned int i = 0; i < 50; i++) {
			struct datagram udp = {.source = near(first, last),
					       .destination_port = near(low, high)};

			assert_on_queue(port, SHAPE(.outer = udp),
					udp.source >= first && udp.source <= last &&
						udp.destination_port >= low &&
						udp.destination_port <= high);
		}
		rule_remove(port, flow);
	}
}

static void
a_range_of_prefixes_ends_with_its_last_prefix(void **state __rte_unused)
{
	struct port *port = open_port();

	rule_add(port, RULE({TERM(IPV4, 16, 4, 0x100, 0xffffff00, 0x300)}, {QUEUE(1)}));
	assert_on_queue(port, SHAPE(.outer.destination = 0xff), 0);
	assert_on_queue(port, SHAPE(.outer.destination = 0x3ff), 1);
	assert_on_queue(port, SHAPE(.outer.destination = 0x400), 0);
}

static void
ranges_that_need_too_many_masks_are_refused(void **state __rte_unused)
{
	assert_rule_refused(open_port(),
			    RULE({TERM(IPV4, 12, 4, 1, ALL, UINT32_MAX - 1),
				  TERM(UDP, 0, 2, 1, ALL, 65534), TERM(UDP, 2, 2, 1, ALL, 65534)},
				 {QUEUE(1)}),
			    ENOSPC, "4,096 masks");
}

static void
matcher_rules_and_verbs_rules_keep_each_other_s_priorities(void **state __rte_unused)
{
	struct port *port = open_port();
	struct rte_flow *flows[4];

	for (unsigned int i = 4; i-- != 0;)
		flows[i] = rule_add(port, i % 2 ? RULE(TO_PORT(7), {QUEUE(i)}, i)
						: RULE(UNTAGGED_TO(7), {QUEUE(i)}, i));
	for (unsigned int i = 0; i < 4; i++) {
		assert_on_queue(port, FOR_PORT(7), i);
		rule_remove(port, flows[i]);
	}
}

static void
a_matcher_rule_neither_counts_nor_copies_nor_names_a_group(void **state __rte_unused)
{
	struct port *port = open_port();

	assert_rule_refused(port, RULE(UNTAGGED_TO(7), {COUNT, QUEUE(1)}), ENOTSUP, "count");
	assert_rule_refused(port, RULE(UNTAGGED_TO(7), {PASSTHRU, QUEUE(1)}), ENOTSUP, "copy");
	assert_rule_refused(port, RULE({ETH_TO(ALL, ALL), HAS_VLAN(0)}, {QUEUE(1)}), ENOTSUP,
			    "multicast");
	/* The presence of a tag needs none. */
	rule_add(port, RULE({ETH_TO(ALL, ALL), ANY(VLAN)}, {COUNT, QUEUE(1)}));
	assert_on_queue(port, SHAPE(&broadcast_address, .tags = 1), 1);
}

static void
rules_that_are_one_match_to_the_kernel_deliver_once(void **state __rte_unused)
{
	static const struct {
		struct rule rules[2];
		struct shape frame;
	} twins[] = {
		{{{TO_PORT(VXLAN_PORT)}, {{ANY(ETH), ANY(IPV4), ANY(UDP), ANY(VXLAN)}}},
		 {.tunnel = VXLAN}},
		{{{TO_PORT(6081)}, {{ANY(IPV4), ANY(UDP), ANY(GENEVE), ANY(VOID)}}},
		 {.tunnel = IN_GENEVE}},
		{{{{ANY(IPV4), ANY(GRE)}}, {{IPV4_PROTOCOL(IPPROTO_GRE), TERM(GRE, 2, 2, 0, 0)}}},
		 {.tunnel = GRE}},
		{{{{ANY(IPV6)}}, {{ETH_TYPE(RTE_ETHER_TYPE_IPV6), TERM(IPV6, 0, 1, 0x60, 0xf0)}}},
		 {.outer.ipv6 = true}},
		{{{{ANY(VLAN)}}, {{ANY(ETH), VLAN_TCI(0, 0x1000)}}}, {.tags = 1}},
		{{{TO_PORT(9)}, {{ANY(IPV4), TERM(UDP, 2, 2, 9, ALL, 11)}}},
		 {.outer.destination_port = 9}},
	};
	struct port *port = open_port();

	for (unsigned int i = 0; i < 2 * RTE_DIM(twins); i++) {
		struct rule first = twins[i / 2].rules[i % 2],
			    second = twins[i / 2].rules[1 - i % 2];
		struct rte_flow *flow;

		first.actions[0] = (struct rte_flow_action)QUEUE(1);
		second.actions[0] = (struct rte_flow_action)QUEUE(2);
		flow = rule_add(port, &first);
		rule_add(port, &second);
		assert_on_queue(port, &twins[i / 2].frame, 1);
		assert_undisturbed(port, ((struct shape[]){twins[i / 2].frame}),
				   rte_flow_destroy(port->id, flow, NULL));
		assert_on_queue(port, &twins[i / 2].frame, 2);
		assert_ok(rte_flow_flush(port->id, NULL));
	}
}

static void
inner_rss_hashes_what_a_tunnel_carries(void **state __rte_unused)
{
	static const struct {
		struct rule rule;
		enum tunnel tunnel;
		uint32_t type;
	} tunnels[] = {
		{{{ANY(IPV4), ANY(UDP), ANY(VXLAN)}}, VXLAN, RTE_PTYPE_TUNNEL_VXLAN},
		{{{ANY(IPV4), ANY(GRE)}}, GRE, RTE_PTYPE_TUNNEL_GRE},
		{{{ANY(IPV4), ANY(NVGRE)}}, IN_NVGRE, RTE_PTYPE_TUNNEL_NVGRE},
		{{{ANY(IPV4), ANY(UDP), ANY(GENEVE)}}, IN_GENEVE, RTE_PTYPE_TUNNEL_GENEVE},
		{{{ANY(IPV4), ANY(UDP), TERM(GTP, 4, 4, 0, ALL)}}, IN_GTP, RTE_PTYPE_TUNNEL_GTPU},
	};
	static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
	struct port *port = open_port();
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < RTE_DIM(tunnels); i++) {
		struct rule rule = tunnels[i].rule;

		rule.actions[0] =
			(struct rte_flow_action)RSS(.level = 2, .types = RSS_ALL, OVER(2, 3));
		rule_add(port, &rule);
		for (unsigned int j = 0; j < 12; j++) {
			struct shape shape = {.tunnel = tunnels[i].tunnel,
					      .inner = random_flow(j & 1, protocols[j % 3])};
			struct arrival arrival = assert_received(port, &shape);

			assert_int_equal(arrival.hash, flow_hash(key, &shape.inner, j % 3 != 2));
			assert_int_equal(arrival.queue, 2 + arrival.hash % 2);
			assert_int_equal(arrival.packet_type & RTE_PTYPE_TUNNEL_MASK,
					 tunnels[i].type);
		}
		assert_ok(rte_flow_flush(port->id, NULL));
	}
}

static void
symmetric_toeplitz_gives_both_directions_one_queue(void **state __rte_unused)
{
	struct port *port = open_port();
	unsigned int shares[4] = {0};

	rule_add(port, RULE({ANY(ETH)}, {RSS(.func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ,
					     .types = RSS_ALL, OVER(0, 1, 2, 3))}));
	for (unsigned int i = 0; i < 200; i++) {
		struct datagram there = random_flow(i & 1, i & 2 ? IPPROTO_TCP : IPPROTO_UDP);
		struct datagram back = {there.ipv6,   there.protocol,	      there.destination,
					there.source, there.destination_port, there.source_port};
		struct arrival arrival = assert_received(port, SHAPE(.outer = there));

		assert_int_equal(assert_received(port, SHAPE(.outer = back)).hash, arrival.hash);
		shares[arrival.queue]++;
	}
	for (unsigned int queue = 0; queue < 4; queue++)
		assert_in_range(shares[queue], 20, 80);
}

static void
passthru_takes_one_copy_and_leaves_the_frame_to_what_follows(void **state __rte_unused)
{
	struct port *port = open_port();
	uint8_t key[RSS_KEY_SIZE];
	struct fate fate;

	port_rss_key(port, key);
	assert_ok(rte_flow_isolate(port->id, 1, NULL));
	rule_add(port, RULE({ANY(ETH)}, {PASSTHRU, RSS(.types = RSS_ALL, OVER(1, 2))}, 1));
	for (unsigned int i = 0; i < 16; i++) {
		struct shape shape = {
			.outer = random_flow(i & 1, i & 2 ? IPPROTO_TCP : IPPROTO_SCTP)};

		fate = offer(port, &shape);
		assert_true(fate.to_kernel);
		assert_int_equal(fate.copies, 1);
		assert_int_equal(fate.last.hash, flow_hash(key, &shape.outer, i & 2));
	}
	rule_add(port, RULE(TO_PORT(7), {QUEUE(3)}, 2));
	rule_add(port, RULE(TO_PORT(8), {QUEUE(3)}, 0));
	fate = offer(port, FOR_PORT(7));
	assert_int_equal(fate.copies, 2);
	assert_false(fate.to_kernel);
	assert_on_queue(port, FOR_PORT(8), 3);
}

static void
a_full_table_is_enospc_and_other_priorities_still_have_room(void **state __rte_unused)
{
	struct port *port = open_port();
	unsigned int count = 0;

	for (unsigned int mask = 1; mask <= 6; mask++)
		rule_add(port, RULE({ANY(IPV6), TCP_FROM(0, mask)}, {QUEUE(1)}));
	while (count < 10000 && rule_try(port, RULE(TO_PORT(count), {QUEUE(1)})) != NULL)
		count++;
	assert_int_equal(count, 9364);
	assert_rule_refused(port, RULE(TO_PORT(count), {QUEUE(1)}), ENOSPC,
			    "table for this priority is full");
	assert_on_queue(port, FOR_PORT(count - 1), 1);
	rule_add(port, RULE(TO_PORT(count), {QUEUE(2)}, 1));
	assert_on_queue(port, FOR_PORT(count), 2);
}

static char *
dump(const struct port *port, struct rte_flow *flow)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	assert_ok(rte_flow_dev_dump(port->id, flow, file, NULL));
	fclose(file);
	return text;
}

static void
the_dump_and_the_debug_log_show_the_rules_in_force(void **state __rte_unused)
{
	static const char line[] = "rte_flow priority 2: queues 2, mark 5; match ip_version=4 "
				   "ipv4_dst=10.0.0.0/255.0.0.0 ip_protocol=17 udp_dst=4789 "
				   "inner_dst_mac=02:00:00:00:00:09\n";
	struct port *port = open_port();
	int level = rte_log_get_global_level();
	struct rte_flow *flow;
	FILE *full = fopen("/dev/full", "w");
	char *text;

	rte_log_set_global_level(RTE_LOG_DEBUG);
	assert_ok(rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_DEBUG));
	flow = rule_add(port, RULE({IPV4_TO(0x0a000000, 0xff000000), ANY(UDP), ANY(VXLAN),
				    ETH_TO(0x020000000009, ALL)},
				   {MARK(5), QUEUE(2)}, 1));
	text = dump(port, flow);
	assert_string_equal(text, line);
	free(text);
	text = dump(port, NULL);
	assert_memory_equal(text, line, strlen(line));
	assert_string_equal(text + strlen(line), "filter priority 14: queues 0; match\n");
	free(text);
	assert_int_equal(rte_flow_dev_dump(port->id, NULL, full, NULL), -ENOSPC);
	fclose(full);
	rule_remove(port, flow);
	rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_NOTICE);
	rte_log_set_global_level(level);
	assert_int_equal(log_count(line), 2);
	assert_logged("removing rte_flow priority 2");
	assert_int_equal(rte_flow_dev_dump(port->id, flow, stdout, NULL), -ENOENT);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(each_field_steers_marks_and_drops),
		TEST(ranges_take_exactly_their_addresses_and_ports),
		TEST(a_range_of_prefixes_ends_with_its_last_prefix),
		TEST(ranges_that_need_too_many_masks_are_refused),
		TEST(matcher_rules_and_verbs_rules_keep_each_other_s_priorities),
		TEST(a_matcher_rule_neither_counts_nor_copies_nor_names_a_group),
		TEST(rules_that_are_one_match_to_the_kernel_deliver_once),
		TEST(inner_rss_hashes_what_a_tunnel_carries),
		TEST(symmetric_toeplitz_gives_both_directions_one_queue),
		TEST(passthru_takes_one_copy_and_leaves_the_frame_to_what_follows),
		TEST(the_dump_and_the_debug_log_show_the_rules_in_force),
		/* Linux walks all groups for each lone rule, which takes minutes on an emulated
		   CPU. */
		TEST(a_full_table_is_enospc_and_other_priorities_still_have_room),
	};

	harness_init(NULL);
	let_kernel_hear_all("sim0");
	return harness_run(argc, argv, tests, RTE_DIM(tests) - rdmapmd_sim_real_kernel());
}
