/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Do DPDK's driver headers describe the installed libraries? Their structures are no part of DPDK's
 * stable ABI. This fills each structure as the headers lay it out, and has the libraries read it
 * back through public calls. It exits 0 if all agree. It starts no EAL, and so touches no device.
 */
#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bus_driver.h>
#include <bus_pci_driver.h>
#include <bus_vdev_driver.h>
#include <ethdev_driver.h>
#include <rte_bus.h>
#include <rte_flow_driver.h>
#include <rte_version.h>

/* Not port 0, whose address would not depend on the size of struct rte_eth_dev. */
#define PORT 1
#define PCI_NAME "0000:ff:1f.7"

static struct rte_eth_dev *const dev = &rte_eth_devices[PORT];
static struct rte_eth_dev_data data;
static struct eth_dev_ops eth;
static struct rte_flow_ops flow;
#if RTE_VERSION >= RTE_VERSION_NUM(24, 3, 0, 0)
static struct rte_flow_fp_ops queued;
#else
#define queued flow
#endif
static struct rte_device *probed;
static struct rte_ether_addr macs[2], other_mac = {{2, 0, 0, 0, 0, 2}};
static jmp_buf reached;
static bool differs;

/* Stands for any argument that is only passed on. All of it is zero. */
static uint64_t any_bytes[1024];
#define ANY ((void *)any_bytes)

static void
expect(bool agrees, const char *what)
{
	if (!agrees)
		printf("The headers and the library disagree on %s.\n", what);
	differs |= !agrees;
}

static void
reach(void)
{
	longjmp(reached, 1);
}

static int
get_info(struct rte_eth_dev *port __rte_unused, struct rte_eth_dev_info *info)
{
	info->max_rx_queues = info->max_tx_queues = info->reta_size = 1;
	info->max_mac_addrs = RTE_DIM(macs);
	info->max_rx_pktlen = RTE_ETHER_MAX_LEN;
	info->max_mtu = RTE_ETHER_MTU;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_VLAN_FILTER | RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	return 0;
}

static int
get_flow_ops(struct rte_eth_dev *port __rte_unused, const struct rte_flow_ops **ops)
{
	*ops = &flow;
	return 0;
}

/* A configured, stopped port with one queue each way, and next to no operations. */
static void
reset_port(void)
{
	static void *queues[1];

	queues[0] = ANY;
	memset(any_bytes, 0, sizeof(any_bytes));
	memset(&flow, 0, sizeof(flow));
	memset(&queued, 0, sizeof(queued));
	macs[0] = (struct rte_ether_addr){{2, 0, 0, 0, 0, 1}};
	macs[1] = (struct rte_ether_addr){{0}};
	eth = (struct eth_dev_ops){.dev_infos_get = get_info, .flow_ops_get = get_flow_ops};
	data = (struct rte_eth_dev_data){
		.name = "probe",
		.port_id = PORT,
		.rx_queues = queues,
		.tx_queues = queues,
		.nb_rx_queues = 1,
		.nb_tx_queues = 1,
		.mac_addrs = macs,
		.mtu = RTE_ETHER_MTU,
		.dev_conf.rxmode = {.mq_mode = RTE_ETH_MQ_RX_RSS,
				    .offloads = RTE_ETH_RX_OFFLOAD_VLAN_FILTER},
		.dev_configured = 1,
		.flow_configured = 1,
		.dev_flags = RTE_ETH_DEV_FLOW_OPS_THREAD_SAFE,
	};
	*dev = (struct rte_eth_dev){
		.data = &data, .dev_ops = &eth, .device = probed, .state = RTE_ETH_DEV_ATTACHED};
#ifndef queued
	dev->flow_fp_ops = &queued;
#endif
}

/* With only this @operation set, the expression that follows must arrive there, and not return. */
#pragma GCC diagnostic ignored "-Wunused-result"
#define CALLS(operation, ...)                                           \
	do {                                                            \
		reset_port();                                           \
		(operation) = (typeof(operation))(void (*)(void))reach; \
		if (setjmp(reached) == 0) {                             \
			(void)(__VA_ARGS__);                            \
			expect(false, #operation);                      \
		}                                                       \
	} while (0)

static void
probe_port_operations(void)
{
	CALLS(eth.dev_configure, rte_eth_dev_configure(PORT, 1, 1, ANY));
	CALLS(eth.dev_start, rte_eth_dev_start(PORT));
	CALLS(eth.dev_stop, data.dev_started = 1, rte_eth_dev_stop(PORT));
	CALLS(eth.dev_set_link_up, rte_eth_dev_set_link_up(PORT));
	CALLS(eth.dev_set_link_down, rte_eth_dev_set_link_down(PORT));
	CALLS(eth.dev_close, rte_eth_dev_close(PORT));
	CALLS(eth.link_update, rte_eth_link_get(PORT, ANY));
	CALLS(eth.is_removed, rte_eth_dev_is_removed(PORT));
	CALLS(eth.promiscuous_enable, rte_eth_promiscuous_enable(PORT));
	CALLS(eth.promiscuous_disable, data.promiscuous = 1, rte_eth_promiscuous_disable(PORT));
	CALLS(eth.allmulticast_enable, rte_eth_allmulticast_enable(PORT));
	CALLS(eth.allmulticast_disable, data.all_multicast = 1, rte_eth_allmulticast_disable(PORT));
	CALLS(eth.mac_addr_remove, macs[1] = other_mac,
	      rte_eth_dev_mac_addr_remove(PORT, &other_mac));
	CALLS(eth.mac_addr_add, rte_eth_dev_mac_addr_add(PORT, &other_mac, 0));
	CALLS(eth.mac_addr_set, rte_eth_dev_default_mac_addr_set(PORT, &other_mac));
	CALLS(eth.set_mc_addr_list, rte_eth_dev_set_mc_addr_list(PORT, NULL, 0));
	CALLS(eth.mtu_set, rte_eth_dev_set_mtu(PORT, RTE_ETHER_MTU - 1));
	CALLS(eth.stats_get, rte_eth_stats_get(PORT, ANY));
	CALLS(eth.stats_reset, rte_eth_stats_reset(PORT));
	CALLS(eth.xstats_get, rte_eth_xstats_get(PORT, NULL, 0));
	CALLS(eth.xstats_reset, rte_eth_xstats_reset(PORT));
	CALLS(eth.xstats_get_names, rte_eth_xstats_get_names(PORT, NULL, 0));
	CALLS(eth.fw_version_get, rte_eth_dev_fw_version_get(PORT, ANY, 1));
	CALLS(eth.dev_supported_ptypes_get, rte_eth_dev_get_supported_ptypes(PORT, 0, NULL, 0));
	CALLS(eth.vlan_filter_set, rte_eth_dev_vlan_filter(PORT, 1, 1));
	CALLS(eth.vlan_offload_set, rte_eth_dev_set_vlan_offload(PORT, 0));
	CALLS(eth.flow_ctrl_get, rte_eth_dev_flow_ctrl_get(PORT, ANY));
	CALLS(eth.flow_ctrl_set, rte_eth_dev_flow_ctrl_set(PORT, ANY));
	CALLS(eth.rss_hash_update, rte_eth_dev_rss_hash_update(PORT, ANY));
	CALLS(eth.rss_hash_conf_get, rte_eth_dev_rss_hash_conf_get(PORT, ANY));
	CALLS(eth.reta_update, any_bytes[0] = 1, rte_eth_dev_rss_reta_update(PORT, ANY, 1));
	CALLS(eth.reta_query, any_bytes[0] = 1, rte_eth_dev_rss_reta_query(PORT, ANY, 1));
	CALLS(eth.get_module_info, rte_eth_dev_get_module_info(PORT, ANY));
	CALLS(eth.get_module_eeprom,
	      rte_eth_dev_get_module_eeprom(
		      PORT, &(struct rte_dev_eeprom_info){.data = ANY, .length = 1}));
	CALLS(eth.read_clock, rte_eth_read_clock(PORT, ANY));
	CALLS(eth.fec_get_capability, rte_eth_fec_get_capability(PORT, ANY, 1));
	CALLS(eth.fec_get, rte_eth_fec_get(PORT, ANY));
	CALLS(eth.fec_set, rte_eth_fec_set(PORT, 1));
	CALLS(eth.eth_dev_priv_dump, rte_eth_dev_priv_dump(PORT, stdout));
	/* The table's last operation in the oldest DPDK. */
	CALLS(eth.cman_config_get, rte_eth_cman_config_get(PORT, ANY));
}

static void
probe_queue_operations(void)
{
	CALLS(eth.rxq_info_get, rte_eth_rx_queue_info_get(PORT, 0, ANY));
	CALLS(eth.txq_info_get, rte_eth_tx_queue_info_get(PORT, 0, ANY));
	CALLS(eth.rx_burst_mode_get, rte_eth_rx_burst_mode_get(PORT, 0, ANY));
	CALLS(eth.tx_burst_mode_get, rte_eth_tx_burst_mode_get(PORT, 0, ANY));
	CALLS(eth.vlan_strip_queue_set, rte_eth_dev_set_vlan_strip_on_queue(PORT, 0, 1));
	CALLS(eth.rx_queue_start, data.dev_started = 1, rte_eth_dev_rx_queue_start(PORT, 0));
	CALLS(eth.tx_queue_start, data.dev_started = 1, rte_eth_dev_tx_queue_start(PORT, 0));
	CALLS(eth.rx_queue_stop, data.rx_queue_state[0] = RTE_ETH_QUEUE_STATE_STARTED,
	      rte_eth_dev_rx_queue_stop(PORT, 0));
	CALLS(eth.tx_queue_stop, data.tx_queue_state[0] = RTE_ETH_QUEUE_STATE_STARTED,
	      rte_eth_dev_tx_queue_stop(PORT, 0));
	CALLS(eth.rx_queue_intr_enable, rte_eth_dev_rx_intr_enable(PORT, 0));
	CALLS(eth.rx_queue_intr_disable, rte_eth_dev_rx_intr_disable(PORT, 0));
	CALLS(eth.tx_queue_setup, rte_eth_tx_queue_setup(PORT, 0, 1, 0, NULL));
	CALLS(eth.rx_queue_release, rte_eth_dev_internal_reset(dev));
	CALLS(eth.tx_queue_release, data.rx_queues = NULL, rte_eth_dev_internal_reset(dev));
	CALLS(eth.tx_done_cleanup, rte_eth_tx_done_cleanup(PORT, 0, 0));
	CALLS(eth.set_queue_rate_limit, rte_eth_set_queue_rate_limit(PORT, 0, 0));
	CALLS(eth.get_monitor_addr, rte_eth_get_monitor_addr(PORT, 0, ANY));
	CALLS(eth.eth_rx_descriptor_dump, rte_eth_rx_descriptor_dump(PORT, 0, 0, 1, stdout));
	CALLS(eth.eth_tx_descriptor_dump, rte_eth_tx_descriptor_dump(PORT, 0, 0, 1, stdout));
}

static void
probe_flow_operations(void)
{
	CALLS(flow.validate, rte_flow_validate(PORT, ANY, ANY, ANY, ANY));
	CALLS(flow.create, rte_flow_create(PORT, ANY, ANY, ANY, ANY));
	CALLS(flow.destroy, rte_flow_destroy(PORT, ANY, ANY));
	CALLS(flow.flush, rte_flow_flush(PORT, ANY));
	CALLS(flow.query, rte_flow_query(PORT, ANY, ANY, ANY, ANY));
	CALLS(flow.isolate, rte_flow_isolate(PORT, 1, ANY));
	CALLS(flow.dev_dump, rte_flow_dev_dump(PORT, NULL, stdout, ANY));
	CALLS(flow.info_get, rte_flow_info_get(PORT, ANY, ANY, ANY));
	CALLS(flow.configure, rte_flow_configure(PORT, ANY, 1, ANY, ANY));
	CALLS(flow.pattern_template_create, rte_flow_pattern_template_create(PORT, ANY, ANY, ANY));
	CALLS(flow.pattern_template_destroy, rte_flow_pattern_template_destroy(PORT, ANY, ANY));
	CALLS(flow.actions_template_create,
	      rte_flow_actions_template_create(PORT, ANY, ANY, ANY, ANY));
	CALLS(flow.actions_template_destroy, rte_flow_actions_template_destroy(PORT, ANY, ANY));
	CALLS(flow.template_table_create,
	      rte_flow_template_table_create(PORT, ANY, ANY, 1, ANY, 1, ANY));
	CALLS(flow.template_table_destroy, rte_flow_template_table_destroy(PORT, ANY, ANY));
	CALLS(queued.async_create,
	      rte_flow_async_create(PORT, 0, ANY, ANY, ANY, 0, ANY, 0, NULL, ANY));
	CALLS(queued.async_destroy, rte_flow_async_destroy(PORT, 0, ANY, ANY, NULL, ANY));
	CALLS(queued.push, rte_flow_push(PORT, 0, ANY));
	CALLS(queued.pull, rte_flow_pull(PORT, 0, ANY, 1, ANY));
}

static int
start_port(struct rte_eth_dev *port __rte_unused)
{
	return 0;
}

static void
probe_port_data(void)
{
	const struct rte_eth_fp_ops *bursts = &rte_eth_fp_ops[PORT];
	struct rte_eth_dev_info info = {0};
	struct rte_eth_link link = {0};
	uint16_t mtu = 0;

	reset_port();
	expect(rte_eth_dev_info_get(PORT, &info) == 0 && info.device == probed, "a port's device");
	expect(info.dev_flags == &data.dev_flags, "dev_flags");
	expect(info.nb_rx_queues == 1 && info.nb_tx_queues == 1, "the numbers of queues");
	expect(rte_eth_dev_get_mtu(PORT, &mtu) == 0 && mtu == RTE_ETHER_MTU, "mtu");
	data.promiscuous = 1;
	expect(rte_eth_promiscuous_get(PORT) == 1 && rte_eth_allmulticast_get(PORT) == 0,
	       "a port's flags");

	/* A start copies the burst functions to a public array. Each gets an address of its own. */
	dev->rx_pkt_burst = (void *)&any_bytes[1];
	dev->tx_pkt_burst = (void *)&any_bytes[2];
	dev->tx_pkt_prepare = (void *)&any_bytes[3];
	dev->rx_queue_count = (void *)&any_bytes[4];
	dev->rx_descriptor_status = (void *)&any_bytes[5];
	dev->tx_descriptor_status = (void *)&any_bytes[6];
	eth.dev_start = start_port;
	data.dev_conf.intr_conf.lsc = 1;
	expect(rte_eth_dev_start(PORT) == 0 && data.dev_started, "dev_started");
	expect(bursts->rx_pkt_burst == dev->rx_pkt_burst &&
		       bursts->tx_pkt_burst == dev->tx_pkt_burst &&
		       bursts->tx_pkt_prepare == dev->tx_pkt_prepare &&
		       bursts->rx_queue_count == dev->rx_queue_count &&
		       bursts->rx_descriptor_status == dev->rx_descriptor_status &&
		       bursts->tx_descriptor_status == dev->tx_descriptor_status,
	       "the burst functions");
	data.dev_link.link_speed = RTE_ETH_SPEED_NUM_25G;
	expect(rte_eth_link_get(PORT, &link) == 0 && link.link_speed == RTE_ETH_SPEED_NUM_25G,
	       "dev_link");
}

static int
note_vdev(struct rte_vdev_device *device)
{
	probed = &device->device;
	return 0;
}

static int
note_pci(struct rte_pci_driver *driver __rte_unused, struct rte_pci_device *device)
{
	probed = &device->device;
	return 0;
}

static void
check_device(const char *name, const struct rte_driver *driver)
{
	if (probed == NULL || strcmp(rte_dev_name(probed), name) != 0) {
		expect(false, "a bus's driver or device");
		exit(EXIT_FAILURE);
	}
	expect(rte_dev_name(probed) == probed->name && rte_dev_devargs(probed) == probed->devargs &&
		       rte_dev_numa_node(probed) == probed->numa_node &&
		       rte_dev_driver(probed) == driver && probed->driver == driver,
	       "struct rte_device");
	expect(rte_driver_name(driver) == driver->name, "struct rte_driver");
}

/* The PCI bus reads the directory that SYSFS_PCI_DEVICES names. This one holds a made-up device. */
static void
scan_made_up_bus(void)
{
	static const char *const files[] = {"vendor",		"device",	    "class",
					    "subsystem_vendor", "subsystem_device", "resource"};
	char *top = NULL;

	if (asprintf(&top, "%s/rdmapmd.XXXXXX", getenv("TMPDIR") ?: "/tmp") < 0 ||
	    mkdtemp(top) == NULL || chdir(top) != 0 || mkdir(PCI_NAME, 0700) != 0 ||
	    chdir(PCI_NAME) != 0 || symlink("../made_up", "driver") != 0) {
		printf("Cannot make a temporary directory: %s.\n", strerror(errno));
		exit(EXIT_FAILURE);
	}
	for (size_t i = 0; i < RTE_DIM(files); i++) {
		FILE *file = fopen(files[i], "w");

		for (int line = 0; file != NULL && line < PCI_MAX_RESOURCE; line++)
			fputs(i < RTE_DIM(files) - 1 ? "0x1\n" : "0x0 0x0 0x0\n", file);
		if (file != NULL)
			fclose(file);
	}
	setenv("SYSFS_PCI_DEVICES", top, 1);
	rte_bus_scan();
	for (size_t i = 0; i < RTE_DIM(files); i++)
		unlink(files[i]);
	unlink("driver");
	rmdir("../" PCI_NAME);
	rmdir(top);
	free(top);
}

static void
probe_buses(void)
{
	static const struct rte_pci_id ids[2] = {{RTE_PCI_DEVICE(1, 1)}};
	static struct rte_pci_driver pci = {
		.driver.name = "pci", .probe = note_pci, .id_table = ids};
	static struct rte_vdev_driver vdev = {.driver.name = "vdev", .probe = note_vdev};

	rte_pci_register(&pci);
	scan_made_up_bus();
	rte_bus_probe();
	check_device(PCI_NAME, &pci.driver);
	CALLS(pci.dma_map, probed->bus->dma_map(probed, ANY, 0, 1));
	CALLS(pci.dma_unmap, probed->bus->dma_unmap(probed, ANY, 0, 1));

	probed = NULL;
	rte_vdev_register(&vdev);
	rte_vdev_init("vdev0", "");
	check_device("vdev0", &vdev.driver);
	CALLS(vdev.dma_map, probed->bus->dma_map(probed, ANY, 0, 1));
	CALLS(vdev.dma_unmap, probed->bus->dma_unmap(probed, ANY, 0, 1));
	CALLS(vdev.remove, rte_vdev_uninit("vdev0"));
}

int
main(void)
{
	/* A mismatch may end in a crash. */
	setlinebuf(stdout);
	rte_log_set_global_level(RTE_LOG_EMERG);
	probe_buses();
	probe_port_operations();
	probe_queue_operations();
	probe_flow_operations();
	probe_port_data();
	return differs ? EXIT_FAILURE : EXIT_SUCCESS;
}
