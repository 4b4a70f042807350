/* SPDX-License-Identifier: BSD-3-Clause */

/* Several ports on one interface, whose rules are in the same tables. */

#include <stdio.h>

#include "rule.h"

#define ARP_REQUEST SHAPE(&broadcast_address, .ether_type = RTE_ETHER_TYPE_ARP)

static const struct rte_ether_addr feed = {{1, 0, 0x5e, 1, 1, 1}};

static struct port *
open_with(const char *devargs)
{
	struct port_config config = rss_config(2, RSS_ALL);

	log_echo(false);
	config.devargs = devargs;
	return port_open(&config);
}

static void
a_rule_that_another_port_has_is_refused_until_that_one_is_gone(void **state __rte_unused)
{
	const struct rule rules[] = {
		{TO_PORT(7), {QUEUE(1)}},
		{TO_PORT(7), {MARK(3), QUEUE(1)}},
		{TO_PORT(7), {FLAG, QUEUE(1)}},
		{{HAS_VLAN(0)}, {QUEUE(1)}},
	};
	struct port *ports[] = {open_with(NULL), open_with(NULL)};

	for (unsigned int i = 0; i < 2 * RTE_DIM(rules); i++) {
		struct port *first = ports[i % 2], *second = ports[1 - i % 2];
		struct rte_flow *flow = rule_add(first, &rules[i / 2]);

		assert_rule_refused(second, &rules[i / 2], EEXIST, "another port or process");
		assert_on_queue(first, FOR_PORT(7), 1);
		assert_int_equal(collect(second, NULL, 0), 0);
		rule_remove(first, flow);
		flow = rule_add(second, &rules[i / 2]);
		assert_on_queue(second, FOR_PORT(7), 1);
		rule_remove(second, flow);
	}
}

static uint64_t
commands_for_a_rule(const struct port *port, uint16_t number)
{
	uint64_t before = rdmapmd_sim_counters(0).commands;

	assert_non_null(rule_try(port, RULE(TO_PORT(number), {MARK(1), QUEUE(1)})));
	return rdmapmd_sim_counters(0).commands - before;
}

static void
a_rule_costs_one_command_with_company_too(void **state __rte_unused)
{
	struct port *first = open_with(NULL), *second = open_with(NULL);

	rule_add(first, RULE(TO_PORT(1), {QUEUE(1)}));
	rule_add(second, RULE(TO_PORT(2), {QUEUE(1)}));
	assert_int_equal(commands_for_a_rule(first, 3), 1);
	assert_int_equal(commands_for_a_rule(second, 4), 1);
}

/* Such a port no longer tells the others each of its rules. */
static void
an_equal_rule_beside_a_port_with_very_many_repeats_no_frame(void **state __rte_unused)
{
	struct port *first = open_with(NULL), *second = open_with(NULL);

	for (unsigned int i = 0; i < 300; i++)
		commands_for_a_rule(first, i);
	commands_for_a_rule(second, 7);
	commands_for_a_rule(second, 299);
	inject(first, FOR_PORT(7));
	inject(first, FOR_PORT(299));
	assert_int_equal(collect(first, NULL, 0) + collect(second, NULL, 0), 2);
}

/* The first six ports have a table of copies each, and the rest share three. */
static void
open_twelve(struct port *ports[12])
{
	struct port_config config = {.rx_ring = 64, .tx_ring = 16, .pool = pool_create(2048, 0)};
	static char devargs[12][32];

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(devargs); i++) {
		snprintf(devargs[i], sizeof(devargs[i]), "mac=02:00:00:00:01:%02x", i);
		config.devargs = devargs[i];
		ports[i] = port_open(&config);
	}
}

static void
broadcast(void *count)
{
	const struct frame *frame = craft(ARP_REQUEST);

	rdmapmd_sim_inject(0, &(struct rdmapmd_sim_frame){frame->bytes, frame->length}, 1);
	++*(unsigned int *)count;
}

static void
any_number_of_ports_get_their_copies_of_broadcast(void **state __rte_unused)
{
	struct port *ports[12];
	unsigned int sent = 0;

	open_twelve(ports);
	rdmapmd_sim_after_command(broadcast, &sent);
	for (unsigned int i = 0; i < RTE_DIM(ports); i++) {
		assert_ok(rte_eth_allmulticast_enable(ports[i]->id));
		if (i % 3 != 0)
			assert_ok(rte_eth_allmulticast_disable(ports[i]->id));
	}
	rdmapmd_sim_after_command(NULL, NULL);
	assert_true(sent >= RTE_DIM(ports));
	for (unsigned int i = 0; i < RTE_DIM(ports); i++)
		assert_int_equal(collect(ports[i], NULL, 0), sent);
	assert_true(reaches_kernel(ports[0], SHAPE(&feed)));
	for (unsigned int i = 0; i < RTE_DIM(ports); i++)
		assert_int_equal(collect(ports[i], NULL, 0), i % 3 == 0);
}

static void
a_change_that_would_repeat_shared_copies_needs_a_stop(void **state __rte_unused)
{
	const struct rule *arp = RULE({ETH_TYPE(RTE_ETHER_TYPE_ARP)}, {MARK(10), QUEUE(0)});
	struct rte_ether_addr listed = feed;
	struct port *ports[12], *port;

	open_twelve(ports);
	port = ports[10];
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, &listed, 1));
	assert_int_equal(rte_eth_allmulticast_enable(port->id), -EBUSY);
	assert_logged("while the port is stopped");
	assert_null(rule_try(port, arp));
	assert_int_equal(rte_errno, EBUSY);
	assert_int_equal(offer(port, SHAPE(&feed)).copies, 1);
	assert_int_equal(offer(port, ARP_REQUEST).copies, 1);

	assert_ok(rte_eth_dev_stop(port->id));
	assert_ok(rte_eth_allmulticast_enable(port->id));
	port_start(port);
	assert_int_equal(offer(port, SHAPE(&feed)).copies, 1);
}

static void
a_claimed_group_is_copied_for_ports_that_share_tables(void **state __rte_unused)
{
	struct shape shape = {&feed, .outer.destination = RTE_IPV4(239U, 1, 1, 1)};
	struct port *ports[12], *owner = open_with("ip=239.1.1.1");
	struct rte_ether_addr listed = feed;

	open_twelve(ports);
	assert_ok(rte_eth_dev_set_mc_addr_list(ports[11]->id, &listed, 1));
	assert_received(owner, &shape);
	assert_int_equal(collect(ports[11], NULL, 0), 1);
}

/* Each takes one of the NIC's priorities. Only the last matches a frame for UDP port 7. */
static struct rte_flow *
try_nth_priority(const struct port *port, unsigned int n, unsigned int last)
{
	struct rule rule = {{ETH_TYPE(RTE_ETHER_TYPE_IPV4), IPV4_FROM(1, ALL), UDP_TO(7, ALL)},
			    {MARK(n + 1), QUEUE(1)},
			    n / 3};

	if (n != last)
		rule.pattern[0] = (struct term)VLAN_TCI(9, ALL);
	rule.pattern[3 - n % 3].type = RTE_FLOW_ITEM_TYPE_END;
	return rule_try(port, &rule);
}

static void
rules_beside_a_neighbour_get_eight_priorities(void **state __rte_unused)
{
	struct port *confined = open_with("udp=7"), *whole = open_with(NULL);

	for (unsigned int n = 0; n < 8; n++)
		assert_non_null(try_nth_priority(whole, n, 7));
	assert_null(try_nth_priority(whole, 8, 7));
	assert_int_equal(rte_errno, ENOSPC);
	assert_logged("8 beside another");
	assert_int_equal(
		assert_received(whole, SHAPE(.outer = {.source = 1, .destination_port = 7})).mark,
		8);
	assert_received(confined, SHAPE(.outer = {.source = 2, .destination_port = 7}));
}

static void
no_neighbour_starts_beside_rules_with_more_priorities(void **state __rte_unused)
{
	struct port *whole = open_with(NULL);
	struct port *confined = port_probe(&(struct port_config){.devargs = "udp=7"});

	for (unsigned int n = 0; n < 9; n++)
		assert_non_null(try_nth_priority(whole, n, 8));
	port_configure(confined);
	assert_int_equal(port_try_start(confined), -EBUSY);
	assert_logged("Start this port before those rules are made");
	assert_int_equal(assert_received(whole, FOR_PORT(7)).mark, 9);
	assert_ok(rte_flow_flush(whole->id, NULL));
	port_start(confined);
	assert_received(confined, FOR_PORT(7));
}

/* The rule has the last priority before the confined ports' filters. */
static void
a_confined_port_s_marks_take_nothing_from_another_s_rule(void **state __rte_unused)
{
	struct port *confined = open_with("udp=7"), *whole = open_with(NULL);

	rule_add(confined, RULE({ANY(IPV4)}, {PASSTHRU, MARK(1)}, 0));
	rule_add(confined, RULE({ANY(IPV6)}, {PASSTHRU, MARK(2)}, 1));
	assert_rule_refused(confined, RULE({ANY(ETH)}, {PASSTHRU, MARK(3)}, 2), ENOSPC, "two");
	assert_int_equal(assert_received(confined, FOR_PORT(7)).mark, 1);
	rule_add(whole, RULE({ANY(IPV4)}, {QUEUE(1)}, 3));
	assert_on_queue(whole, FOR_PORT(7), 1);
}

static void
a_second_port_for_the_same_frames_stands_by_and_takes_over(void **state)
{
	struct port *first = open_with(*state), *second = open_with(*state),
		    *third = open_with(*state);
	struct shape shape = {.outer = {.source = 1, .destination_port = 53}};
	uint8_t key[RSS_KEY_SIZE];

	assert_logged("another port already takes the same frames");
	port_rss_key(second, key);
	assert_received(first, &shape);
	assert_int_equal(collect(second, NULL, 0) + collect(third, NULL, 0), 0);
	port_close(first);
	inject(second, &shape);
	assert_int_equal(collect(second, NULL, 0) + collect(third, NULL, 0), 1);
	port_close(second);
	assert_int_equal(assert_received(third, &shape).hash, flow_hash(key, &shape.outer, true));
}

static void
ports_with_claims_of_their_own_and_a_watcher_share_one_address(void **state __rte_unused)
{
	struct port *dns = open_with("udp=53"), *watcher = open_with("copy=1"),
		    *time = open_with("udp=123");

	assert_received(dns, FOR_PORT(53));
	assert_received(time, FOR_PORT(123));
	assert_true(reaches_kernel(dns, FOR_PORT(22)));
	assert_int_equal(collect(watcher, NULL, 0), 3);
	assert_int_equal(collect(dns, NULL, 0) + collect(time, NULL, 0), 0);
}

static void
no_port_s_copies_hide_another_s(void **state __rte_unused)
{
	struct port *ports[] = {open_with("copy=1"), open_with("mac=02:00:00:00:01:01"),
				open_with("mac=02:00:00:00:01:02"),
				open_with("mac=02:00:00:00:01:03"), open_with("copy=1")};

	rule_add(ports[1], RULE({ETH_TYPE(RTE_ETHER_TYPE_ARP)}, {MARK(1), QUEUE(1)}));
	rule_add(ports[2], RULE({ETH_TYPE(RTE_ETHER_TYPE_ARP)}, {MARK(2), QUEUE(1)}));
	assert_true(reaches_kernel(ports[0], ARP_REQUEST));
	for (unsigned int i = 0; i < RTE_DIM(ports); i++) {
		struct arrival arrival;

		assert_int_equal(collect(ports[i], &arrival, 1), 1);
		assert_int_equal(arrival.mark, i == 1 || i == 2 ? i : 0);
	}
}

static void
a_ninth_port_for_copies_is_refused_until_one_closes(void **state __rte_unused)
{
	struct port_config config = {
		.devargs = "copy=1", .rx_ring = 16, .tx_ring = 16, .pool = pool_create(512, 0)};
	struct port *first = port_open(&config), *ninth;

	log_echo(false);
	for (unsigned int i = 1; i < 8; i++)
		port_open(&config);
	ninth = port_probe(&config);
	port_configure(ninth);
	assert_int_equal(port_try_start(ninth), -ENOSPC);
	assert_logged("eight tables");
	port_close(first);
	port_start(ninth);
	assert_int_equal(offer(ninth, FOR_PORT(7)).copies, 1);
}

HARNESS_MAIN(TEST(a_rule_that_another_port_has_is_refused_until_that_one_is_gone),
	     TEST(a_rule_costs_one_command_with_company_too),
	     TEST(an_equal_rule_beside_a_port_with_very_many_repeats_no_frame),
	     TEST(any_number_of_ports_get_their_copies_of_broadcast),
	     TEST(a_change_that_would_repeat_shared_copies_needs_a_stop),
	     TEST(a_claimed_group_is_copied_for_ports_that_share_tables),
	     TEST(rules_beside_a_neighbour_get_eight_priorities),
	     TEST(no_neighbour_starts_beside_rules_with_more_priorities),
	     TEST(a_confined_port_s_marks_take_nothing_from_another_s_rule),
	     TEST_WITH(a_second_port_for_the_same_frames_stands_by_and_takes_over, "whole", ""),
	     TEST_WITH(a_second_port_for_the_same_frames_stands_by_and_takes_over, "udp", "udp=53"),
	     TEST(ports_with_claims_of_their_own_and_a_watcher_share_one_address),
	     TEST(no_port_s_copies_hide_another_s),
	     TEST(a_ninth_port_for_copies_is_refused_until_one_closes))
