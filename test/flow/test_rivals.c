/* SPDX-License-Identifier: BSD-3-Clause */

/* Several ports on one interface, whose rules are in the same tables. */

#include <stdio.h>

#include "rule.h"

#define ARP_REQUEST SHAPE(&broadcast_address, .ether_type = RTE_ETHER_TYPE_ARP)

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

/* The first four ports have a table of copies each, and the rest share three. */
static void
any_number_of_ports_get_their_copies_of_broadcast(void **state __rte_unused)
{
	struct port_config config = {.rx_ring = 16, .tx_ring = 16, .pool = pool_create(512, 0)};
	struct port *ports[12];
	char devargs[RTE_DIM(ports)][32];

	for (unsigned int i = 0; i < RTE_DIM(ports); i++) {
		snprintf(devargs[i], sizeof(devargs[i]), "mac=02:00:00:00:01:%02x", i);
		config.devargs = devargs[i];
		ports[i] = port_open(&config);
		if (i % 3 == 0)
			assert_ok(rte_eth_allmulticast_enable(ports[i]->id));
	}
	rule_add(ports[10], RULE({ETH_TYPE(RTE_ETHER_TYPE_ARP)}, {MARK(10), QUEUE(0)}));
	assert_true(reaches_kernel(ports[0], ARP_REQUEST));
	for (unsigned int i = 0; i < RTE_DIM(ports); i++) {
		struct arrival arrival;

		assert_int_equal(collect(ports[i], &arrival, 1), 1);
		assert_int_equal(arrival.mark, i == 10 ? i : 0);
	}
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
an_eleventh_port_for_copies_is_refused_until_one_closes(void **state __rte_unused)
{
	struct port_config config = {
		.devargs = "copy=1", .rx_ring = 16, .tx_ring = 16, .pool = pool_create(512, 0)};
	struct port *first = port_open(&config), *eleventh;

	log_echo(false);
	for (unsigned int i = 1; i < 10; i++)
		port_open(&config);
	eleventh = port_probe(&config);
	port_configure(eleventh);
	assert_int_equal(port_try_start(eleventh), -ENOSPC);
	assert_logged("ten ports");
	port_close(first);
	port_start(eleventh);
	assert_int_equal(offer(eleventh, FOR_PORT(7)).copies, 1);
}

HARNESS_MAIN(TEST(a_rule_that_another_port_has_is_refused_until_that_one_is_gone),
	     TEST(a_rule_costs_one_command_with_company_too),
	     TEST(an_equal_rule_beside_a_port_with_very_many_repeats_no_frame),
	     TEST(any_number_of_ports_get_their_copies_of_broadcast),
	     TEST_WITH(a_second_port_for_the_same_frames_stands_by_and_takes_over, "whole", ""),
	     TEST_WITH(a_second_port_for_the_same_frames_stands_by_and_takes_over, "udp", "udp=53"),
	     TEST(ports_with_claims_of_their_own_and_a_watcher_share_one_address),
	     TEST(no_port_s_copies_hide_another_s),
	     TEST(an_eleventh_port_for_copies_is_refused_until_one_closes))
