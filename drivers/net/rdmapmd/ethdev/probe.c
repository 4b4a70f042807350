/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a port of a device on any bus, and removes it. */
#include "ethdev.h"

#include <rte_malloc.h>

#include "flow/flow.h"
#include "memory_api.h"
#include "port/events.h"
#include "port/rxq.h"
#include "secondary/request.h"
#include "secondary/secondary.h"
#include "tx/tx.h"

static void
warn_of_other_holders(const struct rdmapmd_port *port, const struct rdmapmd_location *location)
{
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		const struct rte_eth_dev *dev = &rte_eth_devices[id];
		const struct rdmapmd_port *other;

		if (dev->state == RTE_ETH_DEV_UNUSED || dev->device == NULL ||
		    dev->data == port->data)
			continue;
		other = dev->dev_ops == &rdmapmd_primary_ops ? rdmapmd_port(dev) : NULL;
		if (other == NULL && strcmp(dev->device->name, location->pci) == 0)
			PMD_LOG(WARNING, port->name,
				"net_mlx5 holds %s too, as port %u, and the two will compete for "
				"its traffic. Pass --no-pci or -b %s.",
				location->pci, id, location->pci);
		if (other != NULL && other->ifindex == port->ifindex && !other->args.copy &&
		    !port->args.copy && !rdmapmd_args_claim(&other->args) &&
		    !rdmapmd_args_claim(&port->args) &&
		    rte_is_same_ether_addr(&other->args.mac, &port->args.mac))
			PMD_LOG(WARNING, port->name,
				"%s takes the same frames, and only one of the two will get them. "
				"Give each its own mac=, or copy=1.",
				other->name);
	}
}

/* What net_mlx5 adjusts to the NIC is adjusted here too. */
static int
fit_args(struct rdmapmd_port *port)
{
	const struct rdmapmd_caps *caps = &port->device->caps;
	struct rdmapmd_args *args = &port->args;

	/* It sets up clock queues, which a NIC that can wait does without. */
	if (args->tx_pp != 0 && !caps->wait_on_time)
		return PMD_FAIL(ENOTSUP, port->name,
				"only net_mlx5 can obey the devarg tx_pp on this NIC. Remove it, "
				"or leave this function to net_mlx5.");
	if (args->mprq_en && !caps->has_striding) {
		PMD_LOG(WARNING, port->name, "this NIC has no striding Rx, so mprq_en is off.");
		args->mprq_en = 0;
	}
	if (args->txq_inline_mpw != RDMAPMD_UNSET && args->txq_inline_mpw > caps->max_inline) {
		PMD_LOG(NOTICE, port->name, "txq_inline_mpw is %u, the most that this NIC takes.",
			caps->max_inline);
		args->txq_inline_mpw = caps->max_inline;
	}
	/* Bit 0 is about ordinary queues. Without DevX, net_mlx5 goes on in the same way. */
	if (args->delay_drop & 1)
		PMD_LOG(WARNING, port->name,
			"delay_drop has no effect: a frame that finds no buffer is dropped at "
			"once. Give the queues more descriptors.");
	if (args->txq_inline_min < caps->min_inline)
		PMD_LOG(WARNING, port->name,
			"this NIC may need %u bytes inline. If packets are lost, remove "
			"txq_inline_min.",
			caps->min_inline);
	return 0;
}

static int
open_port(struct rte_eth_dev *dev, const struct rdmapmd_args *args,
	  const struct rdmapmd_location *location)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret;

	rdmapmd_port_init(port);
	port->data = dev->data;
	port->name = dev->data->name;
	port->args = *args;
	port->shared = rdmapmd_args_share(args);
	dev->data->mac_addrs = rte_calloc(NULL, RDMAPMD_MAX_MACS, sizeof(struct rte_ether_addr), 0);
	if (dev->data->mac_addrs == NULL)
		return PMD_NO_MEMORY(port->name, "the port");
	ret = rdmapmd_port_bind(dev, location);
	if (ret == 0)
		ret = fit_args(port);
	if (ret == 0)
		ret = rdmapmd_flow_open(port, location);
	if (ret == 0)
		ret = rdmapmd_registry_limit(port->registry, port->name, args->max_pinned);
	if (ret != 0)
		return ret;
	if (!args->mr_mempool_reg_en)
		port->registry->pins_stretches = true;
	rdmapmd_xstats_init(port);
	warn_of_other_holders(port, location);
	ret = rdmapmd_events_open(port);
	if (ret != 0)
		return ret;
	dev->device->numa_node = location->numa_node;
	dev->data->dev_flags |=
		RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_INTR_RMV | RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->dev_ops = &rdmapmd_primary_ops;
	dev->rx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_prepare = rdmapmd_tx_prepare;
	rdmapmd_port_publish(dev->data->port_id, port);
	return 0;
}

static int
probe_primary(struct rte_device *device, const struct rdmapmd_args *args,
	      struct rte_eth_dev **created)
{
	struct rdmapmd_location location;
	struct rte_eth_dev *dev;
	int ret = rdmapmd_requests_open(device->name);

	if (ret != 0)
		return ret;
	rdmapmd_verbs_init();
	ret = rdmapmd_discover(device->name, &args->selector, &location);
	if (ret != 0)
		return ret;
	dev = rte_eth_dev_allocate(device->name);
	*created = dev;
	if (dev == NULL)
		return PMD_FAIL(ENOMEM, device->name,
				"out of port numbers or of memory. Close a port, or give DPDK more "
				"memory (-m, or hugepages).");
	dev->device = device;
	dev->data->dev_private = rte_zmalloc(device->name, sizeof(struct rdmapmd_port), 0);
	if (dev->data->dev_private == NULL)
		return PMD_NO_MEMORY(device->name, "the port");
	ret = open_port(dev, args, &location);
	if (ret != 0)
		rdmapmd_op_dev_close(dev);
	return ret;
}

static int
probe_secondary(struct rte_device *device, struct rte_eth_dev **attached)
{
	*attached = rte_eth_dev_attach_secondary(device->name);
	if (*attached == NULL)
		return PMD_FAIL(ENODEV, device->name,
				"the primary process has no such port. Probe it there.");
	(*attached)->device = device;
	(*attached)->dev_ops = &rdmapmd_secondary_ops;
	return rdmapmd_secondary_attach(*attached);
}

int
rdmapmd_probe(struct rte_device *device, const struct rdmapmd_args *args)
{
	struct rte_eth_dev *dev = NULL;
	int ret = rdmapmd_memory_watch(device->name);

	rdmapmd_rx_init();
	if (ret == 0)
		ret = rte_eal_process_type() == RTE_PROC_PRIMARY ? probe_primary(device, args, &dev)
								 : probe_secondary(device, &dev);
	if (ret != 0 || dev == NULL) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	dev->rx_queue_count = rdmapmd_rx_queue_count;
	dev->rx_descriptor_status = rdmapmd_rx_descriptor_status;
	dev->tx_descriptor_status = rdmapmd_tx_descriptor_status;
	rdmapmd_telemetry_init();
	rte_eth_dev_probing_finish(dev);
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		rdmapmd_secondary_finish(dev);
	return 0;
}

/* By device, not by name: in a secondary, the primary may have wiped the shared data. */
int
rdmapmd_remove(struct rte_device *device)
{
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		struct rte_eth_dev *dev = &rte_eth_devices[id];

		if (dev->state == RTE_ETH_DEV_UNUSED || dev->device != device)
			continue;
		if (rte_eal_process_type() == RTE_PROC_PRIMARY && dev->data->dev_started)
			rte_eth_dev_stop(id);
		dev->dev_ops->dev_close(dev);
		rte_eth_dev_release_port(dev);
	}
	return 0;
}
