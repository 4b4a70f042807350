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

static void
asking_for_a_rival_s_rule_loses_repeats_and_marks_no_frame(void **state __rte_unused)
{
	struct port *port = open_with(NULL);
	struct arrival arrivals[16];
	struct shape shapes[] = {*FOR_PORT(7)};
	unsigned int count;

	open_with("mac=02:00:00:00:01:01");
	rule_add(port, RULE(TO_PORT(8), {MARK(1), QUEUE(1)}));
	assert_undisturbed(port, shapes, rule_try(port, RULE(TO_PORT(7), {QUEUE(1)})) == NULL);
	inject(port, FOR_PORT(7));
	count = collect(port, arrivals, RTE_DIM(arrivals));
	assert_int_equal(count, 1);
	assert_false(arrivals[0].ol_flags & RTE_MBUF_F_RX_FDIR);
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
	assert_int_equal(assert_received(second, &shape).hash, flow_hash(key, &shape.outer, true));
	assert_int_equal(collect(third, NULL, 0), 0);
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
	assert_logged("eight ports");
	port_close(first);
	port_start(ninth);
	assert_int_equal(offer(ninth, FOR_PORT(7)).copies, 1);
}

HARNESS_MAIN(TEST(a_rule_that_another_port_has_is_refused_until_that_one_is_gone),
	     TEST(asking_for_a_rival_s_rule_loses_repeats_and_marks_no_frame),
	     TEST_WITH(a_second_port_for_the_same_frames_stands_by_and_takes_over, "whole", ""),
	     TEST_WITH(a_second_port_for_the_same_frames_stands_by_and_takes_over, "udp", "udp=53"),
	     TEST(ports_with_claims_of_their_own_and_a_watcher_share_one_address),
	     TEST(no_port_s_copies_hide_another_s),
	     TEST(a_ninth_port_for_copies_is_refused_until_one_closes))
