/* SPDX-License-Identifier: BSD-3-Clause */
#include "bind.h"

static int
read_interface(struct rdmapmd_port *port)
{
	struct rte_ether_addr *mac = &port->filters.macs[0];
	struct rte_eth_link link = {0};
	int ret = rdmapmd_netdev_get_mac(port->ifindex, mac);

	ret = ret ?: rdmapmd_netdev_get_mtu(port->ifindex, &port->data->mtu);
	ret = ret ?: rdmapmd_netdev_get_link(port->ifindex, &link, &port->speeds);
	if (ret != 0)
		return rdmapmd_host_failure(&port->host, "read the interface's settings", ret);
	if (rte_is_same_ether_addr(mac, &port->args.mac) && !rdmapmd_args_claim(&port->args) &&
	    !port->args.copy)
		PMD_LOG(WARNING, port->name,
			"mac= is the interface's own address, so the kernel will lose its unicast "
			"traffic. Give another one to share the port.");
	if (!rte_is_zero_ether_addr(&port->args.mac))
		*mac = port->args.mac;
	port->data->mac_addrs[0] = *mac;
	return 0;
}

int
rdmapmd_port_bind(struct rte_eth_dev *dev, const struct rdmapmd_location *at)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret;

	if (at->port > UINT8_MAX)
		return PMD_FAIL(ERANGE, port->name,
				"this is port %u of %s. " RDMAPMD_HIGH_PORT_REMEDY ".", at->port,
				at->ibdev);
	port->ifindex = at->ifindex;
	port->ib_port = at->port;
	port->is_vf = at->is_vf;
	dev->data->numa_node = at->numa_node;
	ret = rdmapmd_adapter_get(port->name, at, port->args.sq_db_nc, &port->device,
				  &port->registry);
	if (ret == 0 && at->ifindex == 0)
		ret = PMD_FAIL(ENODEV, port->name,
			       "port %u of %s has no interface in this network namespace. Move it "
			       "here with ip link set IFACE netns, or name another port.",
			       at->port, at->ibdev);
	ret = ret ?: rdmapmd_host_hold(&port->host, port->name, at, port->shared);
	return ret ?: read_interface(port);
}

void
rdmapmd_port_unbind(struct rdmapmd_port *port)
{
	rdmapmd_host_release(&port->host);
	rdmapmd_adapter_put(port->device);
}
