/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A restricted pod: a virtual function without hw_counters, and only CAP_NET_RAW and CAP_IPC_LOCK.
 */

#include "kernel.h"
#include "observe.h"

static struct rte_ether_addr extra = {{2, 9, 0, 0, 0, 1}}, stranger = {{2, 9, 0, 0, 0, 2}};
static struct rte_ether_addr group = {{1, 0, 0x5e, 0, 0, 7}};

static bool
trusted(void)
{
	return model_is("trusted");
}

/* A pod is told its function's PCI address. */
static struct port *
open_function(void)
{
	struct port *port = port_try_probe_vdev("pci=0000:af:00.0");

	assert_non_null(port);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_CAPTURE);
	port->config.filtered = true;
	port_configure(port);
	port_start(port);
	return port;
}

/* The function's filter is the kernel's, and the model learns of some changes a little later. */
static unsigned int
copies_of(struct port *port, const struct rte_ether_addr *address)
{
	rdmapmd_sim_sync();
	return offer(port, TO(address)).copies;
}

static bool
function_hears(struct port *port, const struct rte_ether_addr *address)
{
	uint64_t filtered = rdmapmd_sim_counters(0).rx_dropped_filter;

	copies_of(port, address);
	return rdmapmd_sim_counters(0).rx_dropped_filter == filtered;
}

static void
traffic_flows_and_is_counted(void **state __rte_unused)
{
	struct port *port = open_function();
	uint64_t id;

	assert_traffic_flows(port);
	assert_int_equal(port_stats(port).ipackets, 3);
	assert_int_equal(port_stats(port).imissed, 0);
	assert_int_equal(port_xstat(port, "rx_unicast_packets"), 3);
	assert_ok(rte_eth_xstats_reset(port->id));
	assert_int_equal(port_xstat(port, "rx_phy_packets"), 0);
	assert_int_equal(rte_eth_xstats_get_id_by_name(port->id, "rx_out_of_buffer", &id), -EINVAL);
}

static void
added_addresses_reach_the_function(void **state __rte_unused)
{
	struct port *port = open_function();

	assert_ok(rte_eth_dev_mac_addr_add(port->id, &extra, 0));
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, &group, 1));
	for (unsigned int round = 0; round < 2; round++) {
		assert_int_equal(copies_of(port, &extra), 1);
		assert_int_equal(copies_of(port, &group), 1);
		assert_int_equal(copies_of(port, &stranger), 0);
		port_stop(port);
		port_start(port);
	}
	assert_ok(rte_eth_dev_mac_addr_remove(port->id, &extra));
	assert_false(function_hears(port, &extra));
}

static void
a_new_default_address_reaches_the_function(void **state __rte_unused)
{
	struct port *port = open_function();

	assert_ok(rte_eth_dev_default_mac_addr_set(port->id, &extra));
	assert_int_equal(copies_of(port, &extra), 1);
}

static void
a_change_disturbs_no_other_address(void **state __rte_unused)
{
	struct port *port = open_function();
	struct shape bystanders[] = {{&sim0_address}, {&extra}};

	assert_ok(rte_eth_dev_mac_addr_add(port->id, &extra, 0));
	assert_undisturbed(port, bystanders, rte_eth_dev_set_mc_addr_list(port->id, &group, 1));
	assert_undisturbed(port, bystanders, rte_eth_promiscuous_enable(port->id));
	assert_undisturbed(port, bystanders, rte_eth_promiscuous_disable(port->id));
}

static void
only_a_trusted_function_becomes_promiscuous(void **state __rte_unused)
{
	struct port *port = open_function();

	assert_ok(rte_eth_allmulticast_enable(port->id));
	assert_int_equal(copies_of(port, &group), trusted());
	assert_ok(rte_eth_dev_mac_addr_add(port->id, &extra, 0));
	assert_ok(rte_eth_promiscuous_enable(port->id));
	assert_int_equal(copies_of(port, &stranger), trusted());
	assert_int_equal(copies_of(port, &extra), 1);
	assert_ok(rte_eth_promiscuous_disable(port->id));
	assert_false(function_hears(port, &stranger));
	assert_ok(rte_eth_promiscuous_enable(port->id));
	port_close(port);
	assert_int_equal(interface_state().promiscuity, 0);
}

static void
with_vf_nl_en_off_the_kernels_interface_is_left_alone(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = "vf_nl_en=0"});

	assert_ok(rte_eth_dev_mac_addr_add(port->id, &extra, 0));
	assert_int_equal(interface_state().promiscuity, 0);
	assert_int_equal(copies_of(port, &extra), 0);
	assert_int_equal(copies_of(port, &sim0_address), 1);
}

static void
a_shared_function_takes_its_address_without_becoming_promiscuous(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = "mac=02:09:00:00:00:01"});

	assert_int_equal(copies_of(port, &extra), 1);
	assert_int_equal(copies_of(port, &sim0_address), 0);
	assert_false(function_hears(port, &stranger));
}

static void
shared_ports_of_one_process_hear_each_other_only_in_loopback_mode(void **state __rte_unused)
{
	struct port *sender = port_open(&(struct port_config){.devargs = "mac=02:09:00:00:00:02"});

	for (uint32_t mode = 0; mode < 2; mode++) {
		struct port *port = port_open(&(struct port_config){
			.devargs = "mac=02:09:00:00:00:01", .conf.lpbk_mode = mode});

		port_send(sender, 0, mbuf_to_send(sender->pool, SHAPE(&extra, &stranger), 0, 0));
		assert_int_equal(collect(port, NULL, 0), mode);
		port_close(port);
	}
}

static void
the_mtu_can_be_confirmed_but_not_changed(void **state __rte_unused)
{
	struct port *port = open_function();

	log_echo(false);
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	assert_ok(rte_eth_dev_set_link_up(port->id));
	assert_int_equal(rte_eth_dev_set_mtu(port->id, 2000), -EPERM);
	assert_logged("CAP_NET_ADMIN");
	assert_traffic_flows(port);
}

HARNESS_MAIN(TEST(traffic_flows_and_is_counted), TEST(added_addresses_reach_the_function),
	     TEST(a_new_default_address_reaches_the_function),
	     TEST(a_change_disturbs_no_other_address),
	     TEST(only_a_trusted_function_becomes_promiscuous),
	     TEST(with_vf_nl_en_off_the_kernels_interface_is_left_alone),
	     TEST(a_shared_function_takes_its_address_without_becoming_promiscuous),
	     TEST(shared_ports_of_one_process_hear_each_other_only_in_loopback_mode),
	     TEST(the_mtu_can_be_confirmed_but_not_changed))
