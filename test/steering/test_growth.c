/* SPDX-License-Identifier: BSD-3-Clause */

/* A change costs verbs commands in proportion to the rules that it touches, not to those there are.
 */

#include <stdio.h>

#include "rule.h"

#define USUAL 40
#define LARGE (10 * USUAL)

/* Adds or removes the thing with this number. */
typedef void step_t(const struct port *port, unsigned int number, bool add);

static struct rte_flow *flows[LARGE];

static void
step_vlan(const struct port *port, unsigned int number, bool add)
{
	assert_ok(rte_eth_dev_vlan_filter(port->id, 1 + number * 7 % 4093, add));
}

/* Rules of eight masks and two priorities, in no order. */
static void
step_rule_in(const struct port *port, unsigned int number, bool add, uint32_t group)
{
	const struct rte_flow_attr attributes = {group, random_below(2), .ingress = 1};
	const struct rule *rule = RULE(
		{ANY(ETH), IPV4_FROM(0, 0xffffffff << random_below(8)), UDP_FROM(1 + number, ALL)},
		{MARK(number), QUEUE(number % 4)});
	struct rte_flow_error error = {0};

	if (!add) {
		rule_remove(port, flows[number]);
		return;
	}
	flows[number] =
		rte_flow_create(port->id, &attributes, pattern_of(rule), rule->actions, &error);
	if (flows[number] == NULL)
		fail_msg("rule %u is refused: %s", number, error.message);
}

static void
step_rule(const struct port *port, unsigned int number, bool add)
{
	step_rule_in(port, number, add, 0);
}

static void
step_rule_in_group(const struct port *port, unsigned int number, bool add)
{
	if (add && number == 0)
		rule_add(port, RULE({ANY(ETH)}, {ACTION(JUMP, &(struct rte_flow_action_jump){1})}));
	step_rule_in(port, number, add, 1);
}

static uint64_t
commands_for(const char *devargs, step_t *step, unsigned int count)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct port *port;
	uint64_t commands;

	config.devargs = devargs;
	config.filtered = true;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	port = port_open(&config);
	commands = rdmapmd_sim_counters(0).commands;
	for (unsigned int i = 0; i < 2 * count; i++)
		step(port, i % count, i < count);
	commands = rdmapmd_sim_counters(0).commands - commands;
	port_close(port);
	return commands;
}

static void
assert_linear(const char *devargs, step_t *step)
{
	uint64_t usual = commands_for(devargs, step, USUAL);
	uint64_t large = commands_for(devargs, step, LARGE);

	printf("%u take %" PRIu64 " commands, and %u take %" PRIu64 "\n", USUAL, usual, LARGE,
	       large);
	assert_in_range(large, 1, 15 * usual);
}

static void
ten_times_the_vlans_take_ten_times_the_commands(void **state)
{
	assert_linear(*state, step_vlan);
}

static void
ten_times_the_rules_take_ten_times_the_commands(void **state)
{
	assert_linear(*state, step_rule);
}

static void
ten_times_the_rules_in_a_group_take_ten_times_the_commands(void **state)
{
	assert_linear(*state, step_rule_in_group);
}

#define ON_TAKING_PORTS(test)                                                          \
	TEST_WITH(test, "whole", ""), TEST_WITH(test, "mac", "mac=02:00:00:00:0a:01"), \
		TEST_WITH(test, "udp", "udp=53")
#define ON_ALL_PORTS(test) ON_TAKING_PORTS(test), TEST_WITH(test, "copy", "copy=1")

HARNESS_MAIN(ON_ALL_PORTS(ten_times_the_vlans_take_ten_times_the_commands),
	     ON_ALL_PORTS(ten_times_the_rules_take_ten_times_the_commands),
	     ON_TAKING_PORTS(ten_times_the_rules_in_a_group_take_ten_times_the_commands))
