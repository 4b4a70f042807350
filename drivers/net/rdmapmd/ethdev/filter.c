/* SPDX-License-Identifier: BSD-3-Clause */
/* Promiscuous mode, MAC addresses and VLANs. */
#include "ethdev.h"

#include "flow/filter.h"
#include "flow/share.h"
#include "port/rxq.h"

int
rdmapmd_op_promiscuous_enable(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	if (!port->filters.promiscuous && rdmapmd_confined(port))
		PMD_LOG(NOTICE, port->name,
			"promiscuous mode is confined to what mac=, ip=, udp= or tcp= name. Bind "
			"without them to get every frame.");
	else if (!port->filters.promiscuous && port->is_vf)
		PMD_LOG(NOTICE, port->name,
			"a virtual function is promiscuous only if it is trusted (ip link set PF "
			"vf N trust on).");
	return RDMAPMD_FILTERS_SET(port, promiscuous, true);
}

int
rdmapmd_op_promiscuous_disable(struct rte_eth_dev *dev)
{
	return RDMAPMD_FILTERS_SET(rdmapmd_port(dev), promiscuous, false);
}

int
rdmapmd_op_allmulticast_enable(struct rte_eth_dev *dev)
{
	return RDMAPMD_FILTERS_SET(rdmapmd_port(dev), all_multicast, true);
}

int
rdmapmd_op_allmulticast_disable(struct rte_eth_dev *dev)
{
	return RDMAPMD_FILTERS_SET(rdmapmd_port(dev), all_multicast, false);
}

static int
check_address(const struct rdmapmd_port *port, const struct rte_ether_addr *mac)
{
	if (!rdmapmd_confined(port) || !rte_is_valid_assigned_ether_addr(mac) ||
	    rte_is_same_ether_addr(mac, &port->filters.macs[0]))
		return 0;
	return PMD_FAIL(ENOTSUP, port->name,
			"cannot take " RTE_ETHER_ADDR_PRT_FMT
			": the port is confined to one address. "
			"Add a vdev with that mac=.",
			RTE_ETHER_ADDR_BYTES(mac));
}

int
rdmapmd_op_mac_addr_add(struct rte_eth_dev *dev, struct rte_ether_addr *mac, uint32_t index,
			uint32_t pool __rte_unused)
{
	int ret = check_address(rdmapmd_port(dev), mac);

	return ret != 0 ? ret : RDMAPMD_FILTERS_SET(rdmapmd_port(dev), macs[index], *mac);
}

int
rdmapmd_op_mac_addr_set(struct rte_eth_dev *dev, struct rte_ether_addr *mac)
{
	return rdmapmd_op_mac_addr_add(dev, mac, 0, 0);
}

void
rdmapmd_op_mac_addr_remove(struct rte_eth_dev *dev, uint32_t index)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	/* ethdev forgets the address whatever happens, so all that is left is to try again. */
	memset(&port->filters.macs[index], 0, sizeof(port->filters.macs[index]));
	if (rdmapmd_filters_apply(port) != 0)
		rdmapmd_filters_apply(port);
}

int
rdmapmd_op_set_mc_addr_list(struct rte_eth_dev *dev, struct rte_ether_addr *list, uint32_t count)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_filters filters = port->filters;

	if (count > RDMAPMD_MAX_MULTICAST)
		return PMD_FAIL(
			ENOSPC, port->name,
			"the multicast list holds %u addresses, not %u. Use all-multicast mode.",
			RDMAPMD_MAX_MULTICAST, count);
	for (uint32_t i = 0; i < count; i++) {
		int ret = check_address(port, &list[i]);

		if (ret != 0)
			return ret;
		filters.multicast[i] = list[i];
	}
	filters.multicast_count = count;
	return rdmapmd_filters_change(port, &filters);
}

int
rdmapmd_op_vlan_filter_set(struct rte_eth_dev *dev, uint16_t vlan, int on)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint64_t others = port->filters.vlans[vlan / 64] & ~RTE_BIT64(vlan % 64);

	return RDMAPMD_FILTERS_SET(port, vlans[vlan / 64],
				   others | (on ? RTE_BIT64(vlan % 64) : 0));
}

static int
strip_on_all_queues(struct rdmapmd_port *port, bool on)
{
	int ret = 0;

	for (uint16_t i = 0; i < port->data->nb_rx_queues && ret == 0; i++)
		if (rdmapmd_rxq(port, i) != NULL)
			ret = rdmapmd_rxq_set_vlan_strip(rdmapmd_rxq(port, i), on);
	return ret;
}

int
rdmapmd_op_vlan_offload_set(struct rte_eth_dev *dev, int mask)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint64_t offloads = dev->data->dev_conf.rxmode.offloads;
	bool strip = offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	struct rdmapmd_filters filters = port->filters;
	int ret = mask & RTE_ETH_VLAN_STRIP_MASK ? strip_on_all_queues(port, strip) : 0;

	filters.vlan_filter = offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	if (ret == 0)
		ret = rdmapmd_filters_change(port, &filters);
	if (ret != 0 && (mask & RTE_ETH_VLAN_STRIP_MASK))
		strip_on_all_queues(port, !strip);
	return ret;
}

void
rdmapmd_op_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t id, int on)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	if (on && !port->device->caps.vlan_strip)
		PMD_LOG(ERR, port->name, "this NIC cannot strip VLAN tags. Use rte_vlan_strip().");
	else if (rdmapmd_rxq(port, id) == NULL)
		PMD_LOG(ERR, port->name,
			"Rx queue %u is not set up. Call rte_eth_rx_queue_setup().", id);
	else
		rdmapmd_rxq_set_vlan_strip(rdmapmd_rxq(port, id), on);
}
