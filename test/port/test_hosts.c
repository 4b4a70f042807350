/* SPDX-License-Identifier: BSD-3-Clause */

/* Each kind of host: its port is found by every name, and forwards. $MODEL names the host. */

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "observe.h"

/* The model's own number for sim0vf0, after its two ports. */
#define REPRESENTOR 2
#define FRAMES 40
#define LENGTH 200

static struct rte_ether_addr extra = {{2, 9, 0, 0, 0, 1}}, stranger = {{2, 9, 0, 0, 0, 2}};

static struct port *
open_named(const char *devargs, unsigned int nic, struct port_config config)
{
	struct port *port = port_try_probe_vdev(devargs);

	assert_non_null(port);
	port->nic = nic;
	port->config.filtered = config.filtered;
	port->config.tx_queues = config.tx_queues ?: 1;
	port->config.conf = config.conf;
	rdmapmd_sim_set_wire(nic, RDMAPMD_SIM_WIRE_CAPTURE);
	if (model_is("bond"))
		rdmapmd_sim_set_wire(1, RDMAPMD_SIM_WIRE_CAPTURE);
	port_configure(port);
	port_start(port);
	rdmapmd_sim_sync();
	return port;
}

/* Takes the frames sent on one cable. They must be those from `first` on, in order. */
static unsigned int
count_sent(unsigned int nic, uint32_t first)
{
	uint8_t frame[FRAME_MAX];
	unsigned int count = 0;

	while (rdmapmd_sim_capture(nic, frame, sizeof(frame)) != 0)
		assert_true(frame_is_numbered(frame, first + count++, LENGTH));
	return count;
}

static void
assert_forwards(struct port *port)
{
	struct rte_mbuf *packets[FRAMES];
	unsigned int sent;

	assert_int_equal(wire_inject_numbered(port, 0, FRAMES, LENGTH), FRAMES);
	assert_int_equal(port_receive(port, 0, packets, FRAMES), FRAMES);
	port_send_all(port, 0, packets, FRAMES);
	sent = model_is("bond") ? count_sent(0, 0) + count_sent(1, 0) : count_sent(port->nic, 0);
	assert_int_equal(sent, FRAMES);
	port_reclaim(port, 0);
}

static void
assert_names(const char *devargs, const char *iface, unsigned int nic)
{
	struct port *port = open_named(devargs, nic, (struct port_config){0});

	assert_int_equal(port_info(port).if_index, if_nametoindex(iface));
	assert_forwards(port);
	port_close(port);
}

static void
assert_refused(const char *devargs, const char *cause, const char *remedy)
{
	log_echo(false);
	log_clear();
	assert_null(port_try_probe_vdev(devargs));
	assert_logged(cause);
	assert_logged(remedy);
}

/* Follows the doctor's advice for a port, which it must call by that kind. */
static void
assert_advice_works(const char *iface, const char *kind, unsigned int nic)
{
	char command[128], line[512], devargs[128] = "", described[128] = "";
	FILE *doctor;

	snprintf(command, sizeof(command), "\"$RDMAPMD_BUILD\"/app/rdmapmd-doctor %s", iface);
	doctor = popen(command, "r"); /* NOLINT(cert-env33-c) */
	assert_non_null(doctor);
	while (fgets(line, sizeof(line), doctor) != NULL) {
		sscanf(line, " Use: --no-pci --vdev net_rdmapmd0,%127s", devargs);
		sscanf(line, " Kind: %127[^\n]", described);
	}
	assert_ok(pclose(doctor));
	assert_non_null(strstr(described, kind));
	assert_names(devargs, iface, nic);
}

static void
the_doctor_names_the_host_and_its_advice_forwards(void **state)
{
	assert_advice_works(model_is("bond") ? "bond0" : "sim0", *state, 0);
}

static void
every_name_finds_the_same_port(void **state)
{
	const char *iface = model_is("bond") ? "bond0" : "sim0";

	assert_names("iface=sim0", iface, 0);
	assert_names("pci=0000:af:00.0", iface, 0);
	assert_names(*state, iface, 0);
}

static void
a_function_in_a_guest_hears_the_addresses_that_it_adds(void **state __rte_unused)
{
	struct port *port = open_named("iface=sim0", 0, (struct port_config){.filtered = true});

	assert_ok(rte_eth_dev_mac_addr_add(port->id, &extra, 0));
	assert_eventually((rdmapmd_sim_sync(), offer(port, TO(&extra)).copies == 1));
	assert_not_received(port, TO(&stranger));
	assert_ok(rte_eth_promiscuous_enable(port->id));
	if (model_is("untrusted-vf"))
		assert_not_received(port, TO(&stranger));
	else
		assert_eventually((rdmapmd_sim_sync(), offer(port, TO(&stranger)).copies == 1));
	assert_received(port, TO(&extra));
}

static void
a_representor_forwards_its_function_s_frames(void **state __rte_unused)
{
	assert_advice_works("sim0vf0", "representor", REPRESENTOR);
	assert_names("ibdev=mlx5_0,port=2", "sim0vf0", REPRESENTOR);
}

static void
an_uplink_and_a_representor_keep_their_frames_apart(void **state __rte_unused)
{
	struct port *uplink = open_named("iface=sim0", 0, (struct port_config){0});
	struct port *function = open_named("iface=sim0vf0", REPRESENTOR, (struct port_config){0});

	assert_forwards(uplink);
	assert_int_equal(collect(function, NULL, 0), 0);
	assert_wire_empty(function);
	assert_forwards(function);
	assert_int_equal(collect(uplink, NULL, 0), 0);
	assert_wire_empty(uplink);
}

static void
a_port_with_no_function_behind_it_is_refused(void **state __rte_unused)
{
	assert_refused("ibdev=mlx5_0,port=1", "has no interface", "name another port");
}

static void
either_member_stands_for_the_bond(void **state __rte_unused)
{
	assert_names("iface=sim1", "bond0", 0);
	assert_names("pci=0000:af:00.1", "bond0", 0);
}

static void
a_bond_receives_and_sends_on_both_cables(void **state __rte_unused)
{
	struct port *port = open_named("iface=bond0", 0, (struct port_config){.tx_queues = 2});

	for (port->nic = 0; port->nic < 2; port->nic++)
		assert_forwards(port);
	port->nic = 0;
	for (uint16_t queue = 0; queue < 2; queue++)
		port_send(port, queue, mbuf_numbered(port->pool, 7, LENGTH));
	assert_int_equal(count_sent(0, 7), 1);
	assert_int_equal(count_sent(1, 7), 1);
}

static void
a_bond_s_mtu_is_set_on_the_bond_and_put_back(void **state __rte_unused)
{
	struct port *port = open_named("iface=bond0", 0, (struct port_config){0});

	assert_ok(rte_eth_dev_set_mtu(port->id, 2000));
	run_command("ip link show bond0 | grep -q 'mtu 2000'");
	rdmapmd_sim_sync();
	assert_received(port, SHAPE(.length = 2014));
	port_close(port);
	run_command("ip link show bond0 | grep -q 'mtu 1500'");
}

static void
a_bond_is_known_after_udev_has_renamed_its_device(void **state __rte_unused)
{
	run_command("rdma dev set mlx5_bond_0 name rocep175s0f0");
	assert_names("iface=bond0", "bond0", 0);
	run_command("rdma dev set rocep175s0f0 name mlx5_bond_0");
}

static void
a_master_that_the_nic_has_not_taken_over_is_refused(void **state __rte_unused)
{
	run_command("ip link add both type bridge && ip link set sim0 master both && "
		    "ip link set sim1 master both");
	assert_refused("iface=both", "has not taken over", "Name a member");
	assert_names("iface=sim0", "sim0", 0);
	run_command("ip link del both");
}

static void
a_sub_function_gets_the_vector_bursts_and_its_parent_s_node(void **state __rte_unused)
{
	struct port *port;
	struct rte_eth_burst_mode rx, tx;

	run_command("echo 1 >\"$SYSFS_PCI_DEVICES\"/0000:af:00.0/numa_node");
	port = open_named("iface=sim0", 0, (struct port_config){0});
	assert_int_equal(rte_eth_dev_socket_id(port->id), 1);
	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &rx));
	assert_ok(rte_eth_tx_burst_mode_get(port->id, 0, &tx));
	assert_non_null(strstr(rx.info, "Vector"));
	assert_non_null(strstr(tx.info, "Vector"));
	assert_non_null(strstr(tx.info, "MPW"));
	assert_forwards(port);
}

static void
both_ports_of_a_dual_port_device_get_its_remedy(void **state __rte_unused)
{
	assert_refused("iface=sim0", "dual-port RoCE", "MULTI_PORT_VHCA_EN=0");
	assert_refused("iface=sim1", "dual-port RoCE", "MULTI_PORT_VHCA_EN=0");
	assert_refused("pci=0000:af:00.1", "dual-port RoCE", "MULTI_PORT_VHCA_EN=0");
	assert_refused("ibdev=mlx5_0,port=2", "dual-port RoCE", "MULTI_PORT_VHCA_EN=0");
}

static void
a_port_above_255_is_refused_and_not_taken_for_another(void **state __rte_unused)
{
	assert_refused("iface=sim0", "port 304 of mlx5_0", "no port above 255");
	assert_refused("pci=0000:af:00.0", "port 304 of mlx5_0", "NUM_OF_VFS");
	assert_refused("ibdev=mlx5_0,port=258", "port 258 of mlx5_0", "no port above 255");
}

static void
switchdev_without_rdma_netlink_says_what_is_missing(void **state __rte_unused)
{
	assert_refused("iface=sim0", "RDMA netlink", "NETLINK_RDMA");
}

#define ON(model, function, argument) {model, TEST_WITH(function, model, argument)}

int
main(int argc, char **argv)
{
	const struct {
		const char *model;
		struct CMUnitTest test;
	} all[] = {
		ON("pf", the_doctor_names_the_host_and_its_advice_forwards, "physical function"),
		ON("pf", every_name_finds_the_same_port, "ibdev=mlx5_0"),
		ON("pf", a_master_that_the_nic_has_not_taken_over_is_refused, NULL),
		ON("trusted-vf", the_doctor_names_the_host_and_its_advice_forwards, "virtual"),
		ON("trusted-vf", a_function_in_a_guest_hears_the_addresses_that_it_adds, NULL),
		ON("untrusted-vf", the_doctor_names_the_host_and_its_advice_forwards, "virtual"),
		ON("untrusted-vf", a_function_in_a_guest_hears_the_addresses_that_it_adds, NULL),
		ON("switchdev", the_doctor_names_the_host_and_its_advice_forwards, "uplink"),
		ON("switchdev", every_name_finds_the_same_port, "ibdev=mlx5_0"),
		ON("switchdev", a_representor_forwards_its_function_s_frames, NULL),
		ON("switchdev", an_uplink_and_a_representor_keep_their_frames_apart, NULL),
		ON("switchdev", a_port_with_no_function_behind_it_is_refused, NULL),
		ON("bond", the_doctor_names_the_host_and_its_advice_forwards, "bond"),
		ON("bond", every_name_finds_the_same_port, "ibdev=mlx5_bond_0"),
		ON("bond", either_member_stands_for_the_bond, NULL),
		ON("bond", a_bond_receives_and_sends_on_both_cables, NULL),
		ON("bond", a_bond_s_mtu_is_set_on_the_bond_and_put_back, NULL),
		ON("sf", the_doctor_names_the_host_and_its_advice_forwards, "sub-function"),
		ON("sf", a_sub_function_gets_the_vector_bursts_and_its_parent_s_node, NULL),
		ON("dual-port", both_ports_of_a_dual_port_device_get_its_remedy, NULL),
		ON("high-port", a_port_above_255_is_refused_and_not_taken_for_another, NULL),
		ON("no-netlink", every_name_finds_the_same_port, "ibdev=mlx5_0"),
		ON("switchdev-no-netlink", switchdev_without_rdma_netlink_says_what_is_missing,
		   NULL),
	};
	struct CMUnitTest tests[RTE_DIM(all)];
	size_t count = 0;

	for (size_t i = 0; i < RTE_DIM(all); i++)
		if (model_is(all[i].model))
			tests[count++] = all[i].test;
	/* The preloaded model cannot rename a device. */
	if (model_is("bond") && rdmapmd_sim_real_kernel())
		tests[count++] =
			(struct CMUnitTest)TEST(a_bond_is_known_after_udev_has_renamed_its_device);
	if (count == 0) {
		fputs("MODEL names no kind of host\n", stderr);
		return EXIT_FAILURE;
	}
	harness_init(NULL);
	return harness_run(argc, argv, tests, count);
}
