/* SPDX-License-Identifier: BSD-3-Clause */

/* With mac=, a port takes one address and leaves the rest of the interface alone. */

#include "kernel.h"
#include "rule.h"

#define MINE "mac=02:00:00:00:01:01"
#define THEIRS "mac=02:00:00:00:01:02"

static struct rte_ether_addr mine = {{2, 0, 0, 0, 1, 1}}, theirs = {{2, 0, 0, 0, 1, 2}};
static struct rte_ether_addr group = {{1, 0, 0x5e, 0, 0, 7}};

static struct port *
open_shared(const char *devargs)
{
	log_echo(false);
	return port_open(
		&(struct port_config){.devargs = devargs, .rx_queues = 2, .filtered = true});
}

static void
assert_kernel_gets(struct port *port, const struct shape *shape, unsigned int copies)
{
	struct fate fate = offer(port, shape);

	assert_true(fate.to_kernel);
	assert_int_equal(fate.copies, copies);
}

static void
assert_confined(struct port *port)
{
	assert_kernel_gets(port, TO(&sim0_address), 0);
	assert_kernel_gets(port, TO(&theirs), 0);
	assert_kernel_gets(port, TO(&broadcast_address), 1);
}

static void
a_shared_port_takes_its_address_and_copies_of_broadcast(void **state __rte_unused)
{
	struct port *port = open_shared(MINE);
	struct rte_ether_addr address;

	assert_ok(rte_eth_macaddr_get(port->id, &address));
	assert_memory_equal(&address, &mine, sizeof(mine));
	assert_received(port, TO(&mine));
	assert_confined(port);
	assert_kernel_gets(port, TO(&group), 0);
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, &group, 1));
	assert_kernel_gets(port, TO(&group), 1);
}

static void
copies_come_once_whatever_the_filters_and_hash_types(void **state __rte_unused)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct port *port;

	config.devargs = MINE;
	config.filtered = true;
	port = port_open(&config);
	log_echo(false);
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, &group, 1));
	for (unsigned int modes = 0; modes < 4; modes++) {
		assert_ok((modes & 1 ? rte_eth_allmulticast_enable
				     : rte_eth_allmulticast_disable)(port->id));
		assert_ok((modes & 2 ? rte_eth_promiscuous_enable
				     : rte_eth_promiscuous_disable)(port->id));
		for (unsigned int i = 0; i < 40; i++) {
			struct shape shape = random_shape(200);

			shape.destination = i % 2 ? &group : &broadcast_address;
			assert_kernel_gets(port, &shape, 1);
			shape.destination = &mine;
			assert_received(port, &shape);
		}
	}
}

static void
promiscuous_mode_succeeds_but_stays_confined(void **state __rte_unused)
{
	struct interface_state before = interface_state();
	struct port *port = open_shared(MINE);

	log_clear();
	assert_ok(rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_NOTICE));
	rte_log_set_global_level(RTE_LOG_NOTICE);
	assert_ok(rte_eth_promiscuous_enable(port->id));
	assert_logged("mac=");
	assert_received(port, TO(&mine));
	assert_confined(port);
	assert_interface_state(&before);
}

static void
two_ports_share_an_interface(void **state __rte_unused)
{
	struct port *first = open_shared(MINE), *second = open_shared(THEIRS);

	assert_ok(rte_eth_promiscuous_enable(first->id));
	assert_received(first, TO(&mine));
	assert_int_equal(collect(second, NULL, 0), 0);
	assert_received(second, TO(&theirs));
	assert_int_equal(collect(first, NULL, 0), 0);
	assert_kernel_gets(first, TO(&broadcast_address), 1);
	assert_int_equal(collect(second, NULL, 0), 1);
	port_close(first);
	assert_received(second, TO(&theirs));
	assert_kernel_gets(second, TO(&mine), 0);
	assert_kernel_gets(second, TO(&broadcast_address), 1);
}

static void
rules_stay_confined(void **state __rte_unused)
{
	struct port *port = open_shared(MINE);
	struct rule rules[] = {
		{{ANY(ETH)}, {QUEUE(1)}},
		{{ANY(IPV4)}, {RSS(.types = RSS_ALL, OVER(1))}},
		{{ETH_TO(0x020000000100, 0xffffffffff00)}, {QUEUE(1)}},
		{{ETH_TO(0x020000000101, ALL)}, {QUEUE(1)}},
	};

	for (unsigned int i = 0; i < RTE_DIM(rules); i++) {
		struct rte_flow *flow = rule_add(port, &rules[i]);

		assert_on_queue(port, TO(&mine), 1);
		assert_confined(port);
		rule_remove(port, flow);
	}
	rule_add(port, RULE({ANY(ETH)}, {DROP}));
	assert_not_received(port, TO(&mine));
	assert_confined(port);
}

static void
a_rule_for_another_address_is_refused(void **state __rte_unused)
{
	struct port *port = open_shared(MINE);

	assert_null(rule_try(port, RULE({ETH_TO(0x02000000af00, ALL)}, {QUEUE(1)})));
	assert_null(rule_try(port, RULE({ETH_TO(ALL, ALL)}, {DROP})));
	assert_confined(port);
}

static void
the_port_cannot_take_another_unicast_address(void **state __rte_unused)
{
	struct port *port = open_shared(MINE);
	struct rte_ether_addr kernel = sim0_address;

	assert_true(rte_eth_dev_mac_addr_add(port->id, &theirs, 0) < 0);
	assert_true(rte_eth_dev_default_mac_addr_set(port->id, &kernel) < 0);
	assert_ok(rte_eth_dev_default_mac_addr_set(port->id, &mine));
	assert_received(port, TO(&mine));
	assert_confined(port);
}

static void
changes_to_the_whole_interface_are_refused(void **state __rte_unused)
{
	struct interface_state before = interface_state();
	struct rte_eth_fc_conf pause;
	struct port *port = open_shared(MINE);

	assert_ok(rte_eth_dev_flow_ctrl_get(port->id, &pause));
	pause.mode ^= RTE_ETH_FC_RX_PAUSE;
	log_clear();
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	assert_ok(rte_eth_dev_set_link_up(port->id));
	assert_true(rte_eth_dev_set_mtu(port->id, 2000) < 0);
	assert_true(rte_eth_dev_set_mtu(port->id, 1400) < 0);
	assert_true(rte_eth_dev_set_link_down(port->id) < 0);
	assert_true(rte_eth_dev_flow_ctrl_set(port->id, &pause) < 0);
	assert_int_equal(log_count("the port is shared"), 3);
	assert_interface_state(&before);
}

/* Stock programs ask for an MTU of 1,500 without meaning to. */
static void
a_default_configuration_starts_on_a_jumbo_interface(void **state __rte_unused)
{
	struct port *port;

	interface_set_mtu(9000);
	port = open_shared(MINE);
	assert_received(port, TO(&mine));
	assert_not_received(port, SHAPE(&mine, .length = 5000));
	assert_received(port, TO(&mine));
	port_close(port);
	assert_int_equal(interface_state().mtu, 9000);
	interface_set_mtu(1500);
}

HARNESS_MAIN(TEST(a_shared_port_takes_its_address_and_copies_of_broadcast),
	     TEST(copies_come_once_whatever_the_filters_and_hash_types),
	     TEST(promiscuous_mode_succeeds_but_stays_confined), TEST(two_ports_share_an_interface),
	     TEST(rules_stay_confined), TEST(a_rule_for_another_address_is_refused),
	     TEST(the_port_cannot_take_another_unicast_address),
	     TEST(changes_to_the_whole_interface_are_refused),
	     TEST(a_default_configuration_starts_on_a_jumbo_interface))
