/* SPDX-License-Identifier: BSD-3-Clause */

/* Sharing the host's own address: ip=, udp=, tcp= and copy=, and rules for ARP and multicast. */

#include "rule.h"

#define MINE "mac=02:00:00:00:01:01"
#define HOST RTE_IPV4(192U, 0, 2, 1)
#define FEED RTE_IPV4(239U, 1, 1, 7)
#define PACKET(...) SHAPE(.outer = {__VA_ARGS__})
#define IS_TCP .protocol = IPPROTO_TCP
#define ARP_TO(address) SHAPE((address), .ether_type = RTE_ETHER_TYPE_ARP)
#define ARP_RULE {ETH_TYPE(RTE_ETHER_TYPE_ARP)}

static struct rte_ether_addr mine = {{2, 0, 0, 0, 1, 1}}, stranger = {{2, 8}};
static struct rte_ether_addr group = {{1, 0, 0x5e, 1, 1, 7}};

/* Promiscuous, as stock programs are. */
static struct port *
open_with(const char *devargs)
{
	struct port_config config = rss_config(4, RSS_ALL);

	log_echo(false);
	config.devargs = devargs;
	return port_open(&config);
}

static void
assert_left(struct port *port, const struct shape *shape)
{
	struct fate fate = offer(port, shape);

	assert_true(fate.to_kernel);
	assert_int_equal(fate.copies, 0);
}

static struct arrival
assert_copied(struct port *port, const struct shape *shape)
{
	struct fate fate = offer(port, shape);

	assert_true(fate.to_kernel);
	assert_int_equal(fate.copies, 1);
	return fate.last;
}

static void
udp_and_tcp_take_their_ports_with_rss_and_leave_the_rest(void **state __rte_unused)
{
	struct port *port = open_with("udp=5000-5010,udp=53,tcp=80");
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < 40; i++) {
		struct datagram flow = random_flow(i & 1, IPPROTO_UDP);

		flow.destination_port = 4995 + i / 2;
		if (flow.destination_port >= 5000 && flow.destination_port <= 5010)
			assert_int_equal(assert_received(port, SHAPE(.outer = flow)).hash,
					 flow_hash(key, &flow, true));
		else
			assert_left(port, SHAPE(.outer = flow));
	}
	assert_received(port, FOR_PORT(53));
	assert_received(port, PACKET(IS_TCP, .destination_port = 80));
	assert_left(port, FOR_PORT(80));
	assert_left(port, PACKET(IS_TCP, .destination_port = 22));
	assert_left(port, PACKET(.source_port = 53));
	assert_left(port, PACKET(.protocol = IPPROTO_ICMP));
	assert_left(port, ARP_TO(&broadcast_address));
	assert_left(port, ARP_TO(NULL));
	assert_left(port, SHAPE(&stranger, .outer.destination_port = 53));
	port_stop(port);
	assert_true(reaches_kernel(port, FOR_PORT(53)));
}

static void
ip_takes_every_protocol_for_its_addresses(void **state __rte_unused)
{
	struct port *port = open_with("ip=192.0.2.1,ip=2001:db8::7");
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < 8; i++) {
		struct datagram flow = random_flow(i & 1, i & 2 ? IPPROTO_TCP : IPPROTO_ICMP);

		assert_left(port, SHAPE(.outer = flow));
		flow.destination = flow.ipv6 ? 7 : HOST;
		assert_int_equal(assert_received(port, SHAPE(.outer = flow)).hash,
				 flow_hash(key, &flow, i & 2));
	}
	assert_left(port, PACKET(.source = HOST));
	assert_left(port, ARP_TO(&broadcast_address));
}

static void
ip_and_udp_together_take_what_both_name(void **state __rte_unused)
{
	struct port *port = open_with("ip=192.0.2.1,ip=239.1.1.7,udp=53");

	assert_received(port, PACKET(.destination = HOST, .destination_port = 53));
	assert_received(port,
			SHAPE(&group, .outer = {.destination = FEED, .destination_port = 53}));
	assert_left(port, PACKET(.destination = HOST, .destination_port = 54));
	assert_left(port, PACKET(.destination = HOST + 1, .destination_port = 53));
	assert_left(port, PACKET(.ipv6 = true, .destination_port = 53));
}

static void
fragments_go_with_an_address_but_not_with_a_port(void **state __rte_unused)
{
	for (unsigned int by_port = 0; by_port < 2; by_port++) {
		struct port *port = open_with(by_port ? "udp=53" : "ip=192.0.2.1");

		for (enum fragment part = FIRST_FRAGMENT; part <= LATER_FRAGMENT; part++) {
			struct fate fate =
				offer(port, PACKET(.destination = HOST, .destination_port = 53,
						   .fragment = part));

			assert_int_equal(fate.copies, !by_port);
			assert_int_equal(fate.to_kernel, by_port);
		}
		port_close(port);
	}
}

static void
with_mac_the_claims_are_on_that_address(void **state __rte_unused)
{
	struct port *port = open_with(MINE ",udp=53");

	assert_received(port, SHAPE(&mine, .outer.destination_port = 53));
	assert_left(port, FOR_PORT(53));
	assert_copied(port, ARP_TO(&broadcast_address));
}

static void
rules_stay_within_the_claims_or_are_refused(void **state __rte_unused)
{
	struct port *port = open_with("udp=5000-5010");

	rule_add(port, RULE({ANY(ETH)}, {DROP}, 1));
	rule_add(port, RULE({ANY(IPV4), TERM(UDP, 2, 2, 5009, ALL, 6000)}, {QUEUE(3)}));
	assert_on_queue(port, FOR_PORT(5010), 3);
	assert_false(offer(port, FOR_PORT(5008)).to_kernel);
	assert_not_received(port, FOR_PORT(5008));
	assert_left(port, FOR_PORT(5011));
	assert_left(port, TO(&broadcast_address));
	assert_rule_refused(port, RULE(TO_PORT(22), {QUEUE(1)}), ENOTSUP, "matches nothing");
	assert_rule_refused(port, RULE({ANY(IPV4), ANY(TCP)}, {QUEUE(1)}), ENOTSUP,
			    "matches nothing");
	assert_rule_refused(port, RULE({HAS_FRAGMENT(1)}, {QUEUE(1)}), ENOTSUP, "matches nothing");
	assert_rule_refused(port, RULE(ARP_RULE, {DROP}), ENOTSUP, "drop none");
	rule_add(port, RULE(ARP_RULE, {QUEUE(2)}));
	assert_int_equal(assert_copied(port, ARP_TO(&broadcast_address)).queue, 2);
	assert_int_equal(assert_copied(port, ARP_TO(NULL)).queue, 2);
}

static void
what_a_shared_port_cannot_do_is_unsupported_and_not_denied(void **state)
{
	struct port *port = open_with(*state);

	assert_int_equal(rte_eth_dev_mac_addr_add(port->id, &stranger, 0), -ENOTSUP);
	assert_int_equal(rte_eth_dev_default_mac_addr_set(port->id, &stranger), -ENOTSUP);
	assert_rule_refused(port, RULE({ETH_TO(0x020800000000, ALL)}, {QUEUE(1)}), ENOTSUP, "mac=");
}

static void
a_rule_for_arp_gets_one_copy_of_each_request(void **state)
{
	struct port *port = open_with(MINE);
	bool isolated = *state != NULL;
	struct rte_flow *flow;

	assert_ok(rte_flow_isolate(port->id, isolated, NULL));
	/* One with the broadcast filter's mask, which must not drag that filter ahead of others. */
	rule_add(port, RULE({ETH_TO(0x01005e010107, ALL)}, {QUEUE(3)}));
	flow = rule_add(port, RULE(ARP_RULE, {MARK(8), QUEUE(1)}, 2));
	assert_int_equal(assert_copied(port, ARP_TO(&broadcast_address)).mark, 8);
	assert_int_equal(assert_copied(port, TO(&group)).queue, 3);
	assert_on_queue(port, ARP_TO(&mine), 1);
	assert_left(port, ARP_TO(NULL));
	assert_int_equal(offer(port, TO(&broadcast_address)).copies, !isolated);
	assert_ok(rte_eth_allmulticast_enable(port->id));
	assert_int_equal(assert_copied(port, ARP_TO(&broadcast_address)).queue, 1);
	rule_remove(port, flow);
	assert_int_equal(offer(port, ARP_TO(&broadcast_address)).copies, !isolated);
}

static void
rules_for_multicast_get_their_copies_by_priority_whatever_their_masks(void **state __rte_unused)
{
	struct port *port = open_with(MINE);
	struct shape feed = {&group, .outer.destination = FEED};
	struct rte_flow *first;

	assert_ok(rte_eth_allmulticast_enable(port->id));
	rule_add(port, RULE({IPV4_TO(FEED, 0xff000000)},
			    {MARK(100), RSS(.types = RSS_ALL, OVER(1, 2))}, 3));
	assert_int_equal(assert_copied(port, &feed).mark, 100);
	/* More masks than a table has large groups, each twice. */
	for (unsigned int i = 0; i < 16; i++)
		rule_add(port, RULE({IPV4_TO(FEED, ALL), UDP_TO((1 + i % 2) << i / 2, 3 << i / 2),
				     UDP_FROM(i, ALL)},
				    {MARK(i), QUEUE(3)}, 1));
	for (unsigned int i = 0; i < 16; i++) {
		feed.outer.destination_port = (1 + i % 2) << i / 2;
		feed.outer.source_port = i;
		assert_int_equal(assert_copied(port, &feed).mark, i);
	}
	first = rule_add(port, RULE({IPV4_TO(FEED, ALL)}, {MARK(200), QUEUE(3)}));
	assert_int_equal(assert_copied(port, &feed).mark, 200);
	rule_remove(port, first);
	assert_int_equal(assert_copied(port, &feed).mark, 15);
	rule_add(port, RULE({ANY(IPV6), ANY(ICMP6)}, {QUEUE(2)}));
	assert_int_equal(assert_copied(port, SHAPE(&group, .outer = {true, IPPROTO_ICMPV6})).queue,
			 2);
	assert_rule_refused(port, RULE({IPV4_TO(FEED, ALL), TERM(IPV4, 8, 1, 1, ALL)}, {QUEUE(1)}),
			    ENOTSUP, "copy");
}

/* The driver matches any tag as a range too. */
static void
a_rule_with_a_range_gets_its_copies(void **state __rte_unused)
{
	struct port *port = open_with("ip=239.1.1.7,udp=53");
	struct shape feed = {&group, .outer.destination = RTE_IPV4(239U, 1, 1, 7), .tags = 1};

	rule_add(port,
		 RULE({ANY(VLAN), IPV4_TO(feed.outer.destination, ALL)}, {MARK(1), QUEUE(1)}));
	assert_int_equal(assert_copied(port, &feed).mark, 1);
	rule_add(port, RULE({TERM(ETH, 0, 6, 0x01005e010100, ALL, 0x01005e010109)},
			    {MARK(2), QUEUE(1)}, 1));
	assert_int_equal(assert_copied(port, TO(&group)).mark, 2);
}

static void
a_rule_for_copies_that_the_kernel_fails_leaves_the_others_in_place(void **state __rte_unused)
{
	struct port *port = open_with(MINE);
	unsigned int after = 0;

	rule_add(port, RULE({IPV4_TO(FEED, ALL)}, {QUEUE(3)}, 1));
	for (;; after++) {
		rdmapmd_sim_fail_command(after, ENOMEM, true);
		if (rule_try(port, RULE(ARP_RULE, {QUEUE(1)})) != NULL)
			break;
		assert_int_equal(assert_copied(port, ARP_TO(&broadcast_address)).queue, 0);
		assert_int_equal(
			assert_copied(port, SHAPE(&group, .outer.destination = FEED)).queue, 3);
	}
	rdmapmd_sim_clear_faults();
	assert_true(after > 2);
}

static void
copy_gets_each_frame_once_with_rss_and_the_kernel_gets_it_too(void **state __rte_unused)
{
	struct rte_eth_rss_conf hash = {.rss_hf = RTE_ETH_RSS_IP};
	struct port *port = open_with("copy=1");
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int step = 0; step < 4; step++) {
		for (unsigned int i = 0; i < 24; i++) {
			struct shape shape = {i % 3 ? NULL : &broadcast_address,
					      .outer = random_flow(i & 1, IPPROTO_TCP)};

			assert_int_equal(assert_copied(port, &shape).hash,
					 flow_hash(key, &shape.outer, step != 1));
		}
		assert_copied(port, ARP_TO(NULL));
		assert_int_equal(offer(port, TO(&stranger)).copies, step != 3);
		hash.rss_hf = step == 0 ? RTE_ETH_RSS_IP : RSS_ALL;
		assert_ok(step < 2 ? rte_eth_dev_rss_hash_update(port->id, &hash)
				   : rte_eth_promiscuous_disable(port->id));
	}
}

static void
with_copy_a_rule_chooses_the_queue_of_the_one_copy_and_cannot_drop(void **state __rte_unused)
{
	struct port *port = open_with("copy=1");

	rule_add(port, RULE({ANY(ETH)},
			    {MARK(1), RSS(.func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ,
					  .types = RSS_ALL, OVER(0, 1))},
			    1));
	rule_add(port, RULE(TO_PORT(7), {QUEUE(3)}));
	assert_int_equal(assert_copied(port, FOR_PORT(7)).queue, 3);
	assert_int_equal(assert_copied(port, FOR_PORT(8)).mark, 1);
	assert_rule_refused(port, RULE(TO_PORT(8), {DROP}), ENOTSUP, "copy=1");
}

static void
copy_with_a_claim_watches_only_that(void **state __rte_unused)
{
	struct port *port = open_with("copy=1,tcp=22");

	assert_copied(port, PACKET(IS_TCP, .destination_port = 22));
	assert_left(port, FOR_PORT(22));
	assert_left(port, TO(&broadcast_address));
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(udp_and_tcp_take_their_ports_with_rss_and_leave_the_rest),
		TEST(ip_takes_every_protocol_for_its_addresses),
		TEST(ip_and_udp_together_take_what_both_name),
		TEST(fragments_go_with_an_address_but_not_with_a_port),
		TEST(with_mac_the_claims_are_on_that_address),
		TEST(rules_stay_within_the_claims_or_are_refused),
		TEST_WITH(what_a_shared_port_cannot_do_is_unsupported_and_not_denied, "mac", MINE),
		TEST_WITH(what_a_shared_port_cannot_do_is_unsupported_and_not_denied, "udp",
			  "udp=53"),
		TEST_WITH(a_rule_for_arp_gets_one_copy_of_each_request, "filters", 0),
		TEST_WITH(a_rule_for_arp_gets_one_copy_of_each_request, "isolated", 1),
		TEST(rules_for_multicast_get_their_copies_by_priority_whatever_their_masks),
		TEST(a_rule_with_a_range_gets_its_copies),
		TEST(a_rule_for_copies_that_the_kernel_fails_leaves_the_others_in_place),
		TEST(copy_gets_each_frame_once_with_rss_and_the_kernel_gets_it_too),
		TEST(with_copy_a_rule_chooses_the_queue_of_the_one_copy_and_cannot_drop),
		TEST(copy_with_a_claim_watches_only_that),
	};

	harness_init(NULL);
	let_kernel_hear_all("sim0");
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
