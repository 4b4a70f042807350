/* SPDX-License-Identifier: BSD-3-Clause */

/* Rules that cannot work: each is refused with an error that points at its cause. */

#include <string.h>

#include "rule.h"

static const struct rte_flow_attr ingress = {.ingress = 1};
static const struct rule good = {TO_PORT(7), {QUEUE(1)}};

static struct port *
open_port(void)
{
	log_echo(false);
	return port_open(&(struct port_config){.rx_queues = 4});
}

/* Validation and creation agree, and neither leaves anything behind. */
static struct rte_flow_error
refusal(const struct port *port, const char *name, const struct rte_flow_attr *attributes,
	const struct rte_flow_item *pattern, const struct rte_flow_action *actions)
{
	struct rte_flow_error validated = {0}, created = {0};
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);
	int error = rte_flow_validate(port->id, attributes, pattern, actions, &validated);

	if (error != -ENOTSUP && error != -EINVAL)
		fail_msg("%s: validation returns %d", name, error);
	assert_null(rte_flow_create(port->id, attributes, pattern, actions, &created));
	assert_int_equal(rte_errno, -error);
	assert_int_equal(created.type, validated.type);
	assert_ptr_equal(created.cause, validated.cause);
	assert_non_null(created.message);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
	return created;
}

static void
assert_item_refused(const struct port *port, const char *name, const struct rte_flow_item *pattern,
		    unsigned int culprit)
{
	struct rte_flow_error error = refusal(port, name, &ingress, pattern, good.actions);

	if (error.cause != &pattern[culprit] || error.type < RTE_FLOW_ERROR_TYPE_ITEM_SPEC ||
	    error.type > RTE_FLOW_ERROR_TYPE_ITEM)
		fail_msg("%s: \"%s\" does not point at item %u", name, error.message, culprit);
}

static void
a_bad_item_is_pointed_at(void **state __rte_unused)
{
	static const struct {
		const char *name;
		unsigned int culprit;
		struct rule rule;
	} cases[] = {
		{"SCTP", 2, {{ANY(ETH), ANY(IPV4), ANY(SCTP)}}},
		{"ICMP over IPv6", 2, {{ANY(ETH), ANY(IPV6), ANY(ICMP)}}},
		{"Geneve on another port", 3, {{ANY(ETH), ANY(IPV4), UDP_TO(9, ALL), ANY(GENEVE)}}},
		{"Ethernet in GTP", 3, {{ANY(IPV4), ANY(UDP), ANY(GTP), ANY(ETH)}}},
		{"IP behind plain MPLS", 2, {{ANY(ETH), ANY(MPLS), ANY(IPV4)}}},
		{"ARP in GRE as IP", 2, {{ANY(IPV4), GRE_PROTOCOL(RTE_ETHER_TYPE_ARP), ANY(IPV4)}}},
		{"SPI in a tunnel", 3, {{ANY(IPV4), ANY(GRE), ANY(IPV4), TERM(ESP, 0, 4, 1, ALL)}}},
		{"don't fragment", 1, {{ANY(ETH), TERM(IPV4, 6, 2, 0, ALL)}}},
		{"first fragment", 1, {{ANY(ETH), TERM(IPV4, 6, 2, 0x2000, 0x3fff)}}},
		{"ports of a fragment", 2, {{ANY(IPV6), ANY(IPV6_FRAG_EXT), UDP_TO(9, ALL)}}},
		{"tunnel in a fragment", 2, {{ANY(IPV6), ANY(IPV6_FRAG_EXT), ANY(GRE)}}},
		{"extension header", 1, {{ANY(ETH), IPV6_PROTOCOL(IPPROTO_ROUTING)}}},
		{"UDP length", 2, {{ANY(ETH), ANY(IPV4), TERM(UDP, 4, 2, 8, ALL)}}},
		{"VXLAN flags", 3, {{ANY(ETH), ANY(IPV4), ANY(UDP), TERM(VXLAN, 0, 1, 8, ALL)}}},
		{"three tags", 4, {{ANY(VLAN), ANY(VOID), ANY(VLAN), ANY(VOID), ANY(VLAN)}}},
		{"a tag after ARP", 1, {{ETH_TYPE(RTE_ETHER_TYPE_ARP), ANY(VLAN)}}},
		{"two Ethernet headers", 2, {{ANY(ETH), ANY(VOID), ANY(ETH)}}},
		{"a tag after IP", 2, {{ANY(ETH), ANY(IPV4), VLAN_TCI(1, 0xfff)}}},
		{"IP in IP in IP", 3, {{ANY(ETH), ANY(IPV4), ANY(IPV6), ANY(IPV4)}}},
		{"IPv6 in TCP", 2, {{ANY(ETH), IPV4_PROTOCOL(IPPROTO_TCP), ANY(IPV6)}}},
		{"UDP without IP", 1, {{ANY(ETH), ANY(UDP)}}},
		{"UDP after TCP", 3, {{ANY(ETH), ANY(IPV4), ANY(TCP), ANY(UDP)}}},
		{"VXLAN over TCP", 3, {{ANY(ETH), ANY(IPV4), ANY(TCP), VXLAN_VNI(1, ALL)}}},
		{"GRE without IP", 1, {{ANY(ETH), ANY(GRE)}}},
		{"two tunnels", 4, {{ANY(ETH), ANY(IPV4), ANY(GRE), ANY(IPV4), ANY(GRE)}}},
		{"IPv4 as ARP", 1, {{ETH_TYPE(RTE_ETHER_TYPE_ARP), ANY(IPV4)}}},
		{"UDP as TCP", 2, {{ANY(ETH), IPV4_PROTOCOL(IPPROTO_TCP), ANY(UDP)}}},
		{"GRE as TCP", 2, {{ANY(ETH), IPV6_PROTOCOL(IPPROTO_TCP), ANY(GRE)}}},
	};
	struct port *port = open_port();

	for (unsigned int i = 0; i < RTE_DIM(cases); i++)
		assert_item_refused(port, cases[i].name, pattern_of(&cases[i].rule),
				    cases[i].culprit);
}

static void
a_range_that_runs_backwards_or_has_holes_in_its_mask_is_refused(void **state __rte_unused)
{
	struct rte_flow_item_udp last = {.hdr.dst_port = RTE_BE16(6)};
	struct rte_flow_item *pattern = pattern_of(&good);
	struct port *port = open_port();

	pattern[2].last = &last;
	assert_item_refused(port, "backwards", pattern, 2);
	pattern = pattern_of(RULE({ANY(ETH), ANY(IPV4), UDP_TO(1, 0xff0f)}));
	pattern[2].last = &last;
	assert_item_refused(port, "holes", pattern, 2);
}

static void
a_bad_action_is_pointed_at(void **state __rte_unused)
{
	static const uint8_t key[RSS_KEY_SIZE] = {1};
	const struct {
		const char *name;
		unsigned int culprit;
		struct rte_flow_action actions[4];
	} cases[] = {
		{"jump to group 0", 0, {JUMP(0)}},
		{"jump without a group", 0, {ACTION(JUMP, NULL)}},
		{"count a jump", 1, {COUNT, JUMP(1)}},
		{"mark for the kernel", 1, {MARK(1), TO_KERNEL}},
		{"pop a tag", 1, {QUEUE(1), ACTION(OF_POP_VLAN, NULL)}},
		{"pass on and drop", 1, {ACTION(PASSTHRU, NULL), DROP}},
		{"no such queue", 0, {QUEUE(4)}},
		{"queue without a number", 0, {ACTION(QUEUE, NULL)}},
		{"two fates", 1, {QUEUE(1), DROP}},
		{"two marks", 1, {MARK(1), MARK(2), QUEUE(1)}},
		{"mark and drop", 1, {MARK(1), DROP}},
		{"two counters", 1, {COUNT, COUNT, DROP}},
		{"mark and flag", 1, {MARK(1), FLAG, QUEUE(1)}},
		{"mark too large", 0, {MARK(0xffffff), QUEUE(1)}},
		{"mark without an id", 0, {ACTION(MARK, NULL), QUEUE(1)}},
		{"RSS without settings", 0, {ACTION(RSS, NULL)}},
		{"RSS without queues", 0, {RSS(.types = RSS_ALL)}},
		{"RSS to no such queue", 0, {RSS(OVER(1, 4))}},
		{"inner RSS without a tunnel", 0, {RSS(.level = 2, OVER(0, 1))}},
		{"symmetric with a lopsided key",
		 0,
		 {RSS(.func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ, .key = key,
		      .key_len = sizeof(key), OVER(0, 1))}},
		{"symmetric over one address",
		 0,
		 {RSS(.func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ,
		      .types = RTE_ETH_RSS_IP | RTE_ETH_RSS_L3_SRC_ONLY, OVER(0, 1))}},
		{"short key", 0, {RSS(.key = key, .key_len = 20, OVER(0, 1))}},
		{"another function",
		 0,
		 {RSS(.func = RTE_ETH_HASH_FUNCTION_SIMPLE_XOR, OVER(0, 1))}},
		{"unknown type", 0, {RSS(.types = RTE_ETH_RSS_SCTP, OVER(0, 1))}},
	};
	struct port *port = open_port();

	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		const struct rte_flow_action *culprit = &cases[i].actions[cases[i].culprit];
		struct rte_flow_error error =
			refusal(port, cases[i].name, &ingress, pattern_of(&good), cases[i].actions);

		if (error.cause != culprit || error.type < RTE_FLOW_ERROR_TYPE_ACTION_CONF)
			fail_msg("%s: \"%s\" does not point at the action", cases[i].name,
				 error.message);
	}
}

static void
a_rule_needs_a_fate(void **state __rte_unused)
{
	struct port *port = open_port();

	refusal(port, "no action", &ingress, pattern_of(&good), (struct rte_flow_action[1]){{0}});
	refusal(port, "mark alone", &ingress, pattern_of(&good),
		(struct rte_flow_action[2]){MARK(1)});
}

static void
a_bad_attribute_is_named(void **state __rte_unused)
{
	static const struct {
		struct rte_flow_attr attributes;
		enum rte_flow_error_type type;
	} cases[] = {
		{{.ingress = 1, .group = 1, .priority = 21844}, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY},
		{{.ingress = 1, .priority = 4}, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY},
		{{.ingress = 1, .egress = 1}, RTE_FLOW_ERROR_TYPE_ATTR_EGRESS},
		{{.transfer = 1}, RTE_FLOW_ERROR_TYPE_ATTR_TRANSFER},
		{{.ingress = 0}, RTE_FLOW_ERROR_TYPE_ATTR_INGRESS},
	};
	struct port *port = open_port();

	for (unsigned int i = 0; i < RTE_DIM(cases); i++)
		assert_int_equal(refusal(port, "attribute", &cases[i].attributes, pattern_of(&good),
					 good.actions)
					 .type,
				 cases[i].type);
}

/* The kernel would merge the two, and give each frame to both. */
static void
of_two_rules_with_one_match_the_older_serves(void **state __rte_unused)
{
	struct port *port = open_port();
	struct rte_flow *first = rule_add(port, &good);
	struct rte_flow *second = rule_add(port, RULE({ANY(IPV4), UDP_TO(7, ALL)}, {DROP}));
	struct rte_flow *third = rule_add(port, &good);

	rule_add(port, RULE(TO_PORT(7), {MARK(4), QUEUE(2)}));
	rule_remove(port, third);
	assert_on_queue(port, FOR_PORT(7), 1);
	rule_remove(port, first);
	assert_not_received(port, FOR_PORT(7));
	rule_remove(port, second);
	assert_int_equal(assert_received(port, FOR_PORT(7)).mark, 4);
}

static void
a_rule_that_meets_the_expansion_of_another_repeats_no_frame(void **state __rte_unused)
{
	struct port *port = open_port();

	rule_add(port, RULE({ANY(ETH)}, {RSS(.types = RSS_ALL, OVER(1, 2))}));
	rule_try(port, RULE({ANY(ETH), ANY(IPV4), ANY(UDP)}, {QUEUE(3)}));
	rule_try(port, RULE({ANY(ETH), IPV4_PROTOCOL(IPPROTO_TCP)}, {QUEUE(3)}));
	assert_received(port, SHAPE(0));
	assert_received(port, SHAPE(.outer.protocol = IPPROTO_TCP));
}

static void
a_stale_handle_can_be_destroyed_and_harms_no_later_rule(void **state __rte_unused)
{
	struct port *port = open_port();
	struct rte_flow *flow = rule_add(port, &good);
	struct rte_flow_error error;

	port_stop(port);
	port_start(port);
	rule_add(port, &good);
	rule_remove(port, flow);
	rule_remove(port, flow);
	rule_remove(port, NULL);
	assert_on_queue(port, FOR_PORT(7), 1);
	assert_int_equal(rte_flow_dev_dump(port->id, flow, stdout, &error), -ENOENT);
	assert_int_equal(rte_flow_destroy(port->id, (struct rte_flow *)&error, &error), -ENOENT);
	assert_int_equal(error.type, RTE_FLOW_ERROR_TYPE_HANDLE);
}

static void
a_stopped_port_takes_no_rule(void **state __rte_unused)
{
	struct port *port = open_port();

	port_stop(port);
	assert_null(rule_try(port, &good));
	assert_ok(rte_flow_flush(port->id, NULL));
	port_start(port);
	assert_on_queue(port, FOR_PORT(7), 0);
}

static void
a_rule_that_the_kernel_fails_leaves_nothing(void **state)
{
	struct term first[] = {ANY(ETH), HAS_VLAN(0)};
	struct rule rule = {{first[*state != NULL]}, {MARK(1), RSS(.types = RSS_ALL, OVER(2, 3))}};
	struct port *port = open_port();
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), after = 0;

	/* Matchers exist by ioctl only. */
	if (*state != NULL && model_is("cx5-write")) {
		assert_null(rule_try(port, &rule));
		assert_int_equal(rte_errno, ENOTSUP);
		assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
		return;
	}
	for (;; after++) {
		rdmapmd_sim_fail_command(after, ENOMEM, true);
		if (rule_try(port, &rule) != NULL)
			break;
		assert_int_equal(rte_errno, ENOMEM);
		assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
		assert_on_queue(port, SHAPE(0), 0);
	}
	assert_int_equal(rdmapmd_sim_clear_faults(), 1);
	assert_true(after >= (*state != NULL ? 12 : 7));
	assert_int_equal(assert_received(port, SHAPE(0)).mark, 1);
}

HARNESS_MAIN(TEST(a_bad_item_is_pointed_at),
	     TEST(a_range_that_runs_backwards_or_has_holes_in_its_mask_is_refused),
	     TEST(a_bad_action_is_pointed_at), TEST(a_rule_needs_a_fate),
	     TEST(a_bad_attribute_is_named), TEST(of_two_rules_with_one_match_the_older_serves),
	     TEST(a_rule_that_meets_the_expansion_of_another_repeats_no_frame),
	     TEST(a_stopped_port_takes_no_rule),
	     TEST(a_stale_handle_can_be_destroyed_and_harms_no_later_rule),
	     TEST_WITH(a_rule_that_the_kernel_fails_leaves_nothing, "verbs", 0),
	     TEST_WITH(a_rule_that_the_kernel_fails_leaves_nothing, "matcher", 1))
