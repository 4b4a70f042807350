/* SPDX-License-Identifier: BSD-3-Clause */

/* Rules before a start, over a stop, and from several threads. */

#include <pthread.h>

#include "kernel.h"
#include "rule.h"

#define KEEP "keep_flows=1"
#define TURNS 300

static const struct rte_flow_attr ingress = {.ingress = 1};

static struct port *
probe_port(const char *devargs)
{
	log_echo(false);
	return port_probe(&(struct port_config){.devargs = devargs, .rx_queues = 4});
}

static void
a_rule_is_valid_before_its_queue_exists(void **state __rte_unused)
{
	struct rule rule = {{ETH_TYPE(RTE_ETHER_TYPE_SLOW)}, {QUEUE(4)}};
	struct port *port = probe_port(NULL);

	assert_ok(rte_flow_validate(port->id, &ingress, pattern_of(&rule), rule.actions, NULL));
	port_configure(port);
	assert_ok(rte_flow_validate(port->id, &ingress, pattern_of(&rule), rule.actions, NULL));
	assert_rule_refused(port, &rule, EINVAL, "no such Rx queue");
	rule.actions[0] = (struct rte_flow_action)QUEUE(UINT16_MAX);
	assert_int_equal(
		rte_flow_validate(port->id, &ingress, pattern_of(&rule), rule.actions, NULL),
		-EINVAL);
}

static void
rules_made_before_the_first_start_wait_for_it(void **state)
{
	struct port *port = probe_port(*state);

	rule_add(port, RULE(TO_PORT(7), {MARK(1), QUEUE(3)}));
	port_configure(port);
	rule_add(port, RULE({HAS_VLAN(0), ANY(IPV6)}, {DROP}));
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), 0);
	assert_true(reaches_kernel(port, FOR_PORT(7)));
	port_start(port);
	assert_on_queue(port, FOR_PORT(7), 3);
	assert_int_equal(assert_received(port, FOR_PORT(7)).mark, 1);
	assert_not_received(port, SHAPE(.outer.ipv6 = true));
}

static void
only_keep_flows_advertises_that_rules_are_kept(void **state __rte_unused)
{
	assert_false(port_info(probe_port(NULL)).dev_capa & RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP);
	assert_true(port_info(probe_port(KEEP)).dev_capa & RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP);
}

static uint64_t
hits(const struct port *port, struct rte_flow *flow)
{
	struct rte_flow_query_count count = {0};

	assert_ok(rte_flow_query(port->id, flow, (struct rte_flow_action[2]){COUNT}, &count, NULL));
	return count.hits;
}

static void
kept_rules_and_their_counts_outlast_stops_and_new_queues(void **state __rte_unused)
{
	struct port *port = probe_port(KEEP);
	struct rte_flow *flow = rule_add(port, RULE(TO_PORT(7), {COUNT, MARK(4), QUEUE(2)}));

	for (unsigned int round = 0; round < 3; round++) {
		assert_int_equal(hits(port, flow), round);
		rule_add(port, RULE(TO_PORT(100 + round), {RSS(OVER(1, 1))}));
		port_configure(port);
		port_start(port);
		assert_int_equal(assert_received(port, FOR_PORT(7)).mark, 4);
		assert_on_queue(port, FOR_PORT(100), 1);
		port_stop(port);
		assert_true(reaches_kernel(port, FOR_PORT(7)));
		assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), 0);
	}
	rule_remove(port, flow);
	port_start(port);
	assert_on_queue(port, FOR_PORT(7), 0);
}

static void
a_start_without_a_rule_s_queue_fails_and_keeps_the_rule(void **state)
{
	struct port *port = probe_port(*state);

	port_configure(port);
	rule_add(port, RULE(TO_PORT(7), {QUEUE(3)}));
	port->config.rx_queues = 3;
	port_configure(port);
	assert_int_equal(port_try_start(port), -EINVAL);
	assert_logged("names Rx queue 3");
	port->config.rx_queues = 4;
	port_configure(port);
	port_start(port);
	assert_on_queue(port, FOR_PORT(7), 3);
}

static void
a_start_that_the_kernel_fails_keeps_the_rules(void **state __rte_unused)
{
	struct port *port = probe_port(KEEP);
	unsigned int after = 0;

	port_configure(port);
	rule_add(port, RULE({ANY(IPV4)}, {RSS(.types = RTE_ETH_RSS_UDP, OVER(3))}));
	rdmapmd_sim_set_stepped(false);
	for (;; after++) {
		rdmapmd_sim_fail_command(after, ENOMEM, true);
		if (port_try_start(port) == 0)
			break;
		assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), 0);
	}
	rdmapmd_sim_clear_faults();
	rdmapmd_sim_set_stepped(true);
	assert_true(after > 6);
	assert_on_queue(port, FOR_PORT(7), 3);
}

static void
set_interface_address(const char *address)
{
	char command[64];

	snprintf(command, sizeof(command), "ip link set sim0 address %s", address);
	run_command(command);
	rdmapmd_sim_sync();
}

static void
a_kept_rule_follows_a_claim_to_the_interface_s_new_address(void **state __rte_unused)
{
	struct rte_ether_addr fresh = {{2, 0, 0, 0, 0x77, 1}};
	struct port *port = probe_port(KEEP ",udp=7");
	char old[RTE_ETHER_ADDR_FMT_SIZE];
	struct fate fate;

	rte_ether_format_addr(old, sizeof(old), &sim0_address);
	port_configure(port);
	rule_add(port, RULE({ANY(ETH)}, {QUEUE(2)}));
	set_interface_address("02:00:00:00:77:01");
	port_start(port);
	fate = offer(port, SHAPE(&fresh, .outer.destination_port = 7));
	set_interface_address(old);
	assert_int_equal(fate.copies, 1);
	assert_int_equal(fate.last.queue, 2);
	assert_not_received(port, FOR_PORT(7));
}

static void
rules_follow_a_queue_that_is_set_up_again(void **state __rte_unused)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct port *port = port_open(&config);
	unsigned int objects, shares[4] = {0};
	struct arrival arrival;

	rule_add(port, RULE({ANY(IPV4), ANY(GRE)}, {MARK(6), QUEUE(2)}));
	rule_add(port, RULE({HAS_VLAN(0), ANY(IPV6)}, {RSS(OVER(2, 2))}));
	objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 2));
	assert_ok(rte_eth_rx_queue_setup(port->id, 2, 128, SOCKET_ID_ANY, NULL, port->pool));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 2));
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
	arrival = assert_received(port, SHAPE(.tunnel = GRE));
	assert_int_equal(arrival.queue, 2);
	assert_int_equal(arrival.mark, 6);
	assert_int_equal(arrival.packet_type & RTE_PTYPE_TUNNEL_MASK, RTE_PTYPE_TUNNEL_GRE);
	assert_on_queue(port, SHAPE(.outer.ipv6 = true), 2);
	for (unsigned int i = 0; i < 64; i++)
		shares[assert_received(port, SHAPE(.outer = random_flow(false, IPPROTO_UDP)))
			       .queue]++;
	assert_true(shares[2] > 0);
}

/* With six masks in use, the table has room for 9,364 more rules. */
static void
a_nearly_full_table_follows_its_queue_too(void **state __rte_unused)
{
	struct port *port = probe_port(NULL);

	port_configure(port);
	port_start(port);
	for (unsigned int mask = 1; mask <= 6; mask++)
		rule_add(port, RULE({ANY(IPV6), TCP_FROM(0, mask)}, {QUEUE(1)}));
	for (unsigned int i = 0; i < 4000; i++)
		assert_non_null(rule_try(port, RULE(TO_PORT(i), {QUEUE(2)})));
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 2));
	assert_ok(rte_eth_rx_queue_setup(port->id, 2, 128, SOCKET_ID_ANY, NULL, port->pool));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 2));
	for (unsigned int i = 0; i < 4000; i += 93)
		assert_on_queue(port, FOR_PORT(i), 2);
}

struct worker {
	pthread_t thread;
	uint16_t port;
	uint16_t number;
	unsigned int failures;
};

static void *
churn_rules(void *argument)
{
	struct worker *worker = argument;
	struct rte_flow_item_udp udp = {.hdr.dst_port = worker->number};
	struct rte_flow_item pattern[] = {
		{RTE_FLOW_ITEM_TYPE_IPV4}, {RTE_FLOW_ITEM_TYPE_UDP, &udp}, {0}};
	struct rte_flow_action actions[] = {RSS(.types = RSS_ALL, OVER(0, 1, 2, 3)), {0}};

	for (unsigned int i = 0; i < TURNS; i++) {
		struct rte_flow *flow =
			rte_flow_create(worker->port, &ingress, pattern, actions, NULL);

		worker->failures += flow == NULL || rte_flow_destroy(worker->port, flow, NULL) != 0;
	}
	return NULL;
}

static void
rules_and_filters_change_from_several_threads(void **state __rte_unused)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct rte_ether_addr address = {{2, 9}};
	struct worker workers[2];
	unsigned int objects;
	struct port *port;

	config.filtered = true;
	port = port_open(&config);
	assert_true(*port_info(port).dev_flags & RTE_ETH_DEV_FLOW_OPS_THREAD_SAFE);
	objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);
	for (unsigned int i = 0; i < RTE_DIM(workers); i++) {
		workers[i] = (struct worker){.port = port->id, .number = i + 1};
		assert_ok(pthread_create(&workers[i].thread, NULL, churn_rules, &workers[i]));
	}
	for (unsigned int i = 0; i < TURNS; i++) {
		assert_ok(rte_eth_dev_mac_addr_add(port->id, &address, 0));
		assert_ok(rte_eth_dev_mac_addr_remove(port->id, &address));
	}
	for (unsigned int i = 0; i < RTE_DIM(workers); i++) {
		assert_ok(pthread_join(workers[i].thread, NULL));
		assert_int_equal(workers[i].failures, 0);
	}
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
}

HARNESS_MAIN(TEST(a_rule_is_valid_before_its_queue_exists),
	     TEST_WITH(rules_made_before_the_first_start_wait_for_it, "default", ""),
	     TEST_WITH(rules_made_before_the_first_start_wait_for_it, "kept", KEEP),
	     TEST(only_keep_flows_advertises_that_rules_are_kept),
	     TEST(kept_rules_and_their_counts_outlast_stops_and_new_queues),
	     TEST_WITH(a_start_without_a_rule_s_queue_fails_and_keeps_the_rule, "default", ""),
	     TEST_WITH(a_start_without_a_rule_s_queue_fails_and_keeps_the_rule, "kept", KEEP),
	     TEST(a_start_that_the_kernel_fails_keeps_the_rules),
	     TEST(a_kept_rule_follows_a_claim_to_the_interface_s_new_address),
	     TEST(rules_follow_a_queue_that_is_set_up_again),
	     TEST(a_nearly_full_table_follows_its_queue_too),
	     TEST(rules_and_filters_change_from_several_threads))
