/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Naming a port, and what is said when that fails. The model has two good ports on NUMA node 1,
 * then an InfiniBand port, one of another family, one that may not be opened and one without its
 * device node. A second run has no RDMA device at all.
 */

#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_malloc.h>

#include "harness.h"

/* The last tests. A run with just the two good ports leaves them out. */
#define NEED_UNUSABLE_DEVICES 2

static void
assert_binds(const char *devargs, uint8_t nic)
{
	struct port *port = port_try_probe_vdev(devargs);
	struct rte_ether_addr address;

	assert_non_null(port);
	assert_ok(rte_eth_macaddr_get(port->id, &address));
	assert_memory_equal(&address, ((uint8_t[]){2, 0, 0, 0, 0xaf, nic}), sizeof(address));
	port->nic = nic;
	rdmapmd_sim_set_wire(nic, RDMAPMD_SIM_WIRE_CAPTURE);
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
	assert_string_equal(log_text(), "");
	port_close(port);
}

static void
a_port_is_named_by_interface_pci_address_or_verbs_device(void **state __rte_unused)
{
	assert_binds("iface=sim0", 0);
	assert_binds("iface=sim1", 1);
	assert_binds("pci=0000:af:00.1", 1);
	assert_binds("pci=AF:00.0", 0);
	assert_binds("ibdev=mlx5_1", 1);
	assert_binds("ibdev=mlx5_0,port=1", 0);
	assert_binds("iface=sim1, max_pinned=2GiB,", 1);
}

static void
assert_refused(const char *devargs, const char *cause, const char *remedy)
{
	struct resources before = resources_now();

	log_clear();
	assert_null(port_try_probe_vdev(devargs));
	assert_int_equal(log_count("net_rdmapmd0: "), 1);
	assert_logged(cause);
	assert_logged(remedy);
	assert_int_equal(rte_eth_dev_count_total(), 0);
	assert_resources(&before);
}

static void
each_wrong_port_gets_its_own_message(void **state __rte_unused)
{
	assert_refused("", "no port is named", "iface=");
	assert_refused("iface=eth9", "no interface called eth9", "ip link");
	assert_refused("iface=lo", "lo is not an mlx5 port", "rdmapmd-doctor");
	assert_refused("pci=0000:01:00.0", "no RDMA device at PCI address 0000:01:00.0",
		       "rdmapmd-doctor");
	assert_refused("ibdev=mlx5_9", "no RDMA device called mlx5_9", "rdmapmd-doctor");
	assert_refused("ibdev=mlx5_0,port=2", "has no port 2", "from 1 to 1");
	assert_refused("iface=sim0,mp2mr_sise=4", "unknown devarg \"mp2mr_sise\"", "mp2mr_size=");
	assert_refused("iface=sim0,mp2mr_size=65", "mp2mr_size=65", "from 1 to 64");
}

static void
each_unusable_device_gets_its_own_message(void **state __rte_unused)
{
	assert_refused("ibdev=mlx5_2", "InfiniBand", "mlxconfig");
	assert_refused("iface=sim2", "InfiniBand", "mlxconfig");
	assert_refused("iface=sim3", "not an mlx5", "rdmapmd-doctor");
	assert_refused("iface=sim4", "no permission to open /dev/infiniband/uverbs4", "--device");
}

static void
a_missing_device_node_is_not_taken_for_a_missing_nic(void **state __rte_unused)
{
	assert_refused("iface=sim5", "/dev/infiniband", "pass");
}

static void
a_missing_capability_is_named(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});

	port_configure(port);
	assert_ok(rdmapmd_sim_set_capability(CAP_NET_RAW, false));
	assert_int_equal(port_try_start(port), -EPERM);
	assert_logged("setcap cap_net_raw");
	port_close(port);
	assert_refused("iface=sim0", "CAP_NET_RAW", "--cap-add NET_RAW");
}

static void
a_low_locked_memory_limit_is_named(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_create(8191, 0);
	struct port *port;

	assert_ok(rdmapmd_sim_set_capability(CAP_IPC_LOCK, false));
	rdmapmd_sim_set_memlock(0);
	assert_refused("iface=sim0", "limit is 0 KiB", "ulimit -l");

	rdmapmd_sim_set_memlock(8 << 20);
	port = port_probe(&(struct port_config){.pool = pool});
	port_configure(port);
	assert_int_equal(port_try_start(port), -ENOMEM);
	assert_logged(pool->name);
	assert_logged(
		"The locked-memory limit is 8 MiB. Raise it (ulimit -l) or grant CAP_IPC_LOCK");

	/* Too little even for the rings. */
	log_clear();
	rdmapmd_sim_set_memlock(8 << 10);
	assert_int_equal(port_try_start(port), -ENOMEM);
	assert_logged("limit is 8 KiB");

	rdmapmd_sim_set_memlock(64 << 20);
	port_start(port);
	assert_traffic_flows(port);
}

static void
running_out_of_file_descriptors_leaks_nothing(void **state __rte_unused)
{
	struct resources before = resources_now();
	struct rlimit usual, low;
	struct port *port = NULL;
	int lowest = dup(STDIN_FILENO);

	close(lowest);
	assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
	log_echo(false);
	for (low = (struct rlimit){lowest, usual.rlim_max}; port == NULL; low.rlim_cur++) {
		assert_true(low.rlim_cur < (rlim_t)lowest + 32);
		assert_resources(&before);
		log_clear();
		assert_ok(setrlimit(RLIMIT_NOFILE, &low));
		port = port_try_probe_vdev("iface=sim0");
		assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
		if (port == NULL)
			assert_logged("open files");
	}
}

static size_t
heap_in_use(int socket)
{
	struct rte_malloc_socket_stats stats;

	assert_ok(rte_malloc_get_socket_stats(socket, &stats));
	return stats.heap_allocsz_bytes;
}

static void
set_up_queues_on(struct port *port, int socket)
{
	assert_ok(rte_eth_rx_queue_setup(port->id, 0, 1024, socket, NULL, port->pool));
	assert_ok(rte_eth_tx_queue_setup(port->id, 0, 1024, socket, NULL));
}

static void
a_port_reports_its_node_and_works_without_memory_there(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});

	assert_int_equal(rte_eth_dev_socket_id(port->id), 1);
	port_configure(port);
	set_up_queues_on(port, rte_eth_dev_socket_id(port->id));
	port_start(port);
	assert_traffic_flows(port);
}

/* An external heap stands in for a second NUMA node: DPDK gives it a socket id of its own. */
static void
rings_come_from_the_socket_of_their_queue(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	int socket = heap_create();
	uint64_t pinned;
	size_t elsewhere;

	port_stop(port);
	set_up_queues_on(port, socket);
	elsewhere = resources_now().heap_bytes;
	pinned = rdmapmd_sim_pinned_bytes();
	port_start(port);
	assert_traffic_flows(port);
	/* The receive ring and its CQ, and the send ring. Each doorbell record pins a page too. */
	assert_true(heap_in_use(socket) > 1024 * (16 + 64 + 64));
	assert_true(rdmapmd_sim_pinned_bytes() - pinned < heap_in_use(socket) + 8 * 4096);
	assert_true(resources_now().heap_bytes - elsewhere < 1024);
	port_close(port);
	assert_int_equal(heap_in_use(socket), 0);
	heap_destroy();
}

static void
a_second_vdev_for_the_same_frames_draws_a_warning(void **state __rte_unused)
{
	port_probe(&(struct port_config){0});
	port_probe(&(struct port_config){.nic = 1});
	port_probe(&(struct port_config){.devargs = "mac=02:00:00:00:01:01"});
	assert_string_equal(log_text(), "");
	port_probe(&(struct port_config){0});
	assert_logged("net_rdmapmd0 takes the same frames");
}

static void
net_mlx5_on_the_same_function_draws_a_warning(void **state __rte_unused)
{
	port_probe(&(struct port_config){.mlx5 = true});
	port_probe(&(struct port_config){.nic = 1});
	assert_int_equal(log_count("net_mlx5 holds"), 0);
	port_probe(&(struct port_config){0});
	assert_logged("net_mlx5 holds 0000:af:00.0");
	assert_logged("--no-pci");
}

static void
a_machine_without_rdma_is_told_so(void **state __rte_unused)
{
	assert_refused("iface=lo", "No RDMA device is visible", "mlx5_ib");
	assert_refused("pci=0000:af:00.0", "No RDMA device is visible", "/dev/infiniband");
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest without_devices[] = {TEST(a_machine_without_rdma_is_told_so)};
	const struct CMUnitTest tests[] = {
		TEST(a_port_is_named_by_interface_pci_address_or_verbs_device),
		TEST(each_wrong_port_gets_its_own_message),
		TEST(a_missing_capability_is_named),
		TEST(a_low_locked_memory_limit_is_named),
		TEST(running_out_of_file_descriptors_leaks_nothing),
		TEST(a_port_reports_its_node_and_works_without_memory_there),
		TEST(rings_come_from_the_socket_of_their_queue),
		TEST(a_second_vdev_for_the_same_frames_draws_a_warning),
		TEST(net_mlx5_on_the_same_function_draws_a_warning),
		TEST(each_unusable_device_gets_its_own_message),
		TEST(a_missing_device_node_is_not_taken_for_a_missing_nic),
	};

	harness_init(NULL);
	if (rdmapmd_sim_port_count() == 0)
		return harness_run(argc, argv, without_devices, RTE_DIM(without_devices));
	return harness_run(argc, argv, tests,
			   RTE_DIM(tests) -
				   (rdmapmd_sim_port_count() == 2 ? NEED_UNUSABLE_DEVICES : 0));
}
