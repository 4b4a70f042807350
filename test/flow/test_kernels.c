/* SPDX-License-Identifier: BSD-3-Clause */

/* Steering on a bond and in switchdev mode, and with kernels and firmware that lack something. */

#include <stdlib.h>

#include "rule.h"

#define REPRESENTOR 2 /* The model's port for sim0vf0. */

static const struct rte_ether_addr slow_protocols = {{1, 0x80, 0xc2, 0, 0, 2}};
static const struct shape lacp = {&slow_protocols, .ether_type = RTE_ETHER_TYPE_SLOW};

static struct port *
open_named(const char *devargs, unsigned int nic)
{
	struct port *port = port_try_probe_vdev(devargs);

	assert_non_null(port);
	port->nic = nic;
	port->config = (struct port_config){.rx_queues = 2,
					    .tx_queues = 1,
					    .rx_ring = 256,
					    .tx_ring = 256,
					    .simd = 256,
					    .filtered = true};
	port_configure(port);
	port_start(port);
	return port;
}

static void
assert_lacp_is_left(struct port *port)
{
	for (port->nic = 2; port->nic-- != 0;) {
		struct fate fate = offer(port, &lacp);

		assert_true(fate.to_kernel);
		assert_int_equal(fate.copies, 0);
	}
	port->nic = 0;
}

static void
a_bond_keeps_its_lacp_frames_unless_the_user_takes_them(void **state __rte_unused)
{
	struct port *port = open_named("iface=bond0", 0);
	struct disturbance seen;

	traffic_begin(port, &lacp, 1);
	assert_ok(rte_eth_promiscuous_enable(port->id));
	assert_ok(rte_eth_promiscuous_disable(port->id));
	assert_ok(rte_eth_allmulticast_enable(port->id));
	seen = traffic_end();
	assert_true(seen.offered > 0);
	assert_int_equal(seen.lost, seen.offered);
	assert_lacp_is_left(port);
	assert_ok(rte_eth_promiscuous_enable(port->id));
	assert_lacp_is_left(port);
	assert_received(port, SHAPE(&slow_protocols, .ether_type = ETHER_TYPE_EXPERIMENTAL));
	assert_ok(rte_flow_isolate(port->id, 1, NULL));
	rule_add(port, RULE({ANY(ETH)}, {RSS(OVER(0, 1))}));
	rule_add(port, RULE({ETH_TYPE(RTE_ETHER_TYPE_SLOW)}, {DROP}));
	assert_lacp_is_left(port);
	port_close(port);
	port = open_named("iface=bond0,lacp_by_user=1", 0);
	assert_ok(rte_eth_promiscuous_enable(port->id));
	assert_received(port, &lacp);
}

static void
a_rule_on_an_uplink_or_a_representor_sees_only_that_port(void **state __rte_unused)
{
	struct port *uplink = open_named("iface=sim0", 0);
	struct port *function = open_named("iface=sim0vf0", REPRESENTOR);
	const struct rule rules[] = {{TO_PORT(7), {QUEUE(1)}}, {{HAS_VLAN(0)}, {QUEUE(1)}}};
	struct shape shape = {&(struct rte_ether_addr){{2, 8}}, .outer.destination_port = 7};

	for (unsigned int i = 0; i < RTE_DIM(rules); i++) {
		struct rte_flow *flow = rule_add(uplink, &rules[i]);

		assert_not_received(function, &shape);
		assert_int_equal(collect(uplink, NULL, 0), 0);
		rule_add(function, &rules[i]);
		assert_on_queue(uplink, &shape, 1);
		assert_on_queue(function, &shape, 1);
		rule_remove(uplink, flow);
		assert_not_received(uplink, &shape);
		assert_int_equal(collect(function, NULL, 0), 0);
		assert_ok(rte_flow_flush(function->id, NULL));
	}
	log_echo(false);
	assert_rule_invalid(
		uplink,
		RULE({ANY(IPV4), ANY(UDP), ANY(VXLAN)}, {ACTION(VXLAN_DECAP, NULL), QUEUE(1)}),
		ENOTSUP, "switchdev");
}

static void
without_ioctls_a_matcher_rule_names_the_kernel_that_it_needs(void **state __rte_unused)
{
	struct port *port = open_named("iface=sim0", 0);

	log_echo(false);
	assert_rule_invalid(port, RULE({HAS_VLAN(0)}, {QUEUE(1)}), ENOTSUP, "Linux 5.8");
	rule_add(port, RULE({HAS_VLAN(1), ANY(IPV4), TERM(UDP, 2, 2, 5, ALL, 9)}, {QUEUE(1)}));
	assert_on_queue(port, SHAPE(.tags = 1, .outer.destination_port = 9), 1);
}

static void
fields_that_the_firmware_does_not_parse_name_its_setting(void **state __rte_unused)
{
	struct rule rule = {{ANY(IPV4), ANY(UDP), TERM(GTP, 4, 4, 1, ALL)}, {QUEUE(1)}};
	struct port *port = port_probe(&(struct port_config){.rx_queues = 2});

	log_echo(false);
	port_configure(port);
	assert_rule_invalid(port, &rule, ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE");
	port_start(port);
	assert_rule_invalid(port, &rule, ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE");
	assert_rule_invalid(port, RULE({ANY(IPV4), ANY(UDP), ANY(GENEVE), ANY(IPV6)}, {QUEUE(1)}),
			    ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE");
	rule_add(port, RULE({ANY(IPV4), ANY(UDP), ANY(GENEVE)}, {QUEUE(1)}));
	rule_add(port, RULE({ANY(IPV4), TERM(TCP, 13, 1, 2, 2)}, {QUEUE(1)}));
}

static void
assert_start_refused(const char *devargs, const char *words)
{
	struct port *port = port_probe(&(struct port_config){.devargs = devargs});

	log_echo(false);
	log_clear();
	port_configure(port);
	assert_int_equal(port_try_start(port), -ENOTSUP);
	assert_logged(words);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), 0);
	port_close(port);
}

static void
firmware_that_cannot_copy_is_named_as_the_cause(void **state __rte_unused)
{
	assert_start_refused("mac=02:00:00:00:01:01", "nic_rx_multi_path_tirs");
	assert_start_refused("copy=1", "nic_rx_multi_path_tirs");
	assert_received(open_named("iface=sim0,udp=53", 0), FOR_PORT(53));
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *model;
		struct CMUnitTest test;
	} tests[] = {
		{"bond", TEST(a_bond_keeps_its_lacp_frames_unless_the_user_takes_them)},
		{"switchdev", TEST(a_rule_on_an_uplink_or_a_representor_sees_only_that_port)},
		{"cx5-write", TEST(without_ioctls_a_matcher_rule_names_the_kernel_that_it_needs)},
		{"no-flex-parser", TEST(fields_that_the_firmware_does_not_parse_name_its_setting)},
		{"no-multi-path-tirs", TEST(firmware_that_cannot_copy_is_named_as_the_cause)},
	};

	harness_init(NULL);
	let_kernel_hear_all(model_is("bond") ? "bond0" : "sim0");
	for (unsigned int i = 0; i < RTE_DIM(tests); i++)
		if (model_is(tests[i].model))
			return harness_run(argc, argv, &tests[i].test, 1);
	print_error("Set MODEL to one of the names in meson.build.\n");
	return EXIT_FAILURE;
}
