/* SPDX-License-Identifier: BSD-3-Clause */

/* PCI functions that RDMAPMD_PORTS names, hot-plugged beside those that it leaves to net_mlx5. */

#include <stdlib.h>

#include <rte_bus.h>
#include <rte_dev.h>

#include "harness.h"

enum {
	BY_INTERFACE,
	UNLISTED,
	RENAMED,
};

/* Each goes to the PCI bus as an application of net_mlx5 would ask for it. */
static struct port *
open_function(unsigned int nic)
{
	return port_open(&(struct port_config){.mlx5 = true, .nic = nic});
}

static struct rte_eth_dev_info
info_of(const struct port *port)
{
	struct rte_eth_dev_info info;

	assert_ok(rte_eth_dev_info_get(port->id, &info));
	return info;
}

static void
a_listed_function_keeps_its_name_bus_and_node(void **state __rte_unused)
{
	struct port *port = open_function(BY_INTERFACE);

	assert_string_equal(info_of(port).driver_name, "net_rdmapmd");
	assert_string_equal(rte_dev_name(port->device), "0000:af:00.0");
	assert_string_equal(rte_bus_name(rte_dev_bus(port->device)), "pci");
	assert_int_equal(rte_eth_dev_socket_id(port->id), 0);
	assert_int_equal(log_count("compete"), 0);
	assert_traffic_flows(port);
}

static void
the_entrys_devargs_are_obeyed(void **state __rte_unused)
{
	struct rte_eth_burst_mode mode;

	assert_ok(rte_eth_rx_burst_mode_get(open_function(BY_INTERFACE)->id, 0, &mode));
	assert_non_null(strstr(mode.info, "Scalar"));
}

static void
an_unlisted_function_stays_with_net_mlx5_which_can_probe_it_again(void **state __rte_unused)
{
	struct port *ours = open_function(BY_INTERFACE);
	struct port *theirs = open_function(UNLISTED);

	assert_string_equal(info_of(theirs).driver_name, "mlx5_pci");
	assert_ok(rte_log_set_level_pattern("pmd.net.mlx5", RTE_LOG_DEBUG));
	log_echo(false);
	rte_dev_probe("0000:af:00.1," WITHOUT_DEVX);
	assert_ok(rte_log_set_level_pattern("pmd.net.mlx5", RTE_LOG_NOTICE));
	assert_logged("mlx5_net: PCI information matches for device \"mlx5_1\"");
	assert_traffic_flows(ours);
}

static void
a_second_probe_makes_no_second_port(void **state __rte_unused)
{
	struct port *port = open_function(BY_INTERFACE);

	rte_dev_probe("0000:af:00.0");
	assert_int_equal(rte_eth_dev_count_total(), 1);
	assert_traffic_flows(port);
}

static void
a_closed_port_comes_back_with_another_probe(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.mlx5 = true});

	assert_ok(rte_eth_dev_close(port->id));
	assert_ok(rte_dev_probe("0000:af:00.0"));
	assert_string_equal(info_of(port).driver_name, "net_rdmapmd");
}

static void
the_driver_can_go_by_net_mlx5s_name(void **state __rte_unused)
{
	struct port *port = open_function(RENAMED);

	assert_string_equal(info_of(port).driver_name, "net_mlx5");
	assert_int_equal(port_xstat(port, "mr_registrations"), 1);
	assert_null(port_try_probe_vdev("iface=sim0,driver_name=net_mlx5"));
	assert_logged("Bind the port with RDMAPMD_PORTS");
}

static void
the_programs_own_devargs_count_unless_the_entry_has_the_key(void **state __rte_unused)
{
	struct port *port = port_open(
		&(struct port_config){.mlx5 = true, .devargs = "rx_vec_en=1,txq_mpw_en=0"});
	struct rte_eth_burst_mode mode;

	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &mode));
	assert_non_null(strstr(mode.info, "Scalar"));
	assert_ok(rte_eth_tx_burst_mode_get(port->id, 0, &mode));
	assert_null(strstr(mode.info, "eMPW"));
}

static void
devargs_that_only_net_mlx5_can_obey_are_refused(void **state)
{
	assert_null(port_try_probe(&(struct port_config){.mlx5 = true, .devargs = *state}));
	assert_logged("only net_mlx5 can obey the devarg");
}

static void
memory_is_mapped_through_the_pci_device(void **state __rte_unused)
{
	struct port *port = open_function(BY_INTERFACE);
	void *chunk = chunk_map(0, 0);
	struct rdmapmd_sim_region region;

	assert_ok(rte_extmem_register(chunk, CHUNK_BYTES, NULL, 0, 4096));
	assert_ok(rte_dev_dma_map(port->device, chunk, 0, CHUNK_BYTES));
	assert_int_equal(regions_covering(chunk, &region), 1);
	assert_ok(rte_dev_dma_unmap(port->device, chunk, 0, CHUNK_BYTES));
	assert_int_equal(regions_covering(chunk, &region), 0);
	assert_ok(rte_extmem_unregister(chunk, CHUNK_BYTES));
	chunk_unmap(chunk);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_listed_function_keeps_its_name_bus_and_node),
		TEST(the_entrys_devargs_are_obeyed),
		TEST(a_second_probe_makes_no_second_port),
		TEST(a_closed_port_comes_back_with_another_probe),
		TEST(the_driver_can_go_by_net_mlx5s_name),
		TEST(the_programs_own_devargs_count_unless_the_entry_has_the_key),
		TEST_WITH(devargs_that_only_net_mlx5_can_obey_are_refused, "representor",
			  "representor=[0,1]"),
		TEST_WITH(devargs_that_only_net_mlx5_can_obey_are_refused, "class", "class=vdpa"),
		TEST(memory_is_mapped_through_the_pci_device),
		TEST(an_unlisted_function_stays_with_net_mlx5_which_can_probe_it_again),
	};

	setenv("RDMAPMD_PORTS", " sim0 , rx_vec_en=0 ;AF:00.2,driver_name=net_mlx5;", 1);
	harness_init(NULL);
	rte_log_set_global_level(RTE_LOG_DEBUG);
	rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_NOTICE);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
