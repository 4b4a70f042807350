/* SPDX-License-Identifier: BSD-3-Clause */
/* What a port says about itself. */
#include "ethdev.h"

#include "flow/rss.h"

int
rdmapmd_op_dev_infos_get(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_caps *caps = &port->device->caps;

	info->if_index = port->ifindex;
	info->max_mtu = RDMAPMD_MAX_MTU;
	/* ethdev asks for 1,500 on behalf of an application that names no MTU. */
	if (port->shared && rdmapmd_netdev_get_mtu(port->ifindex, &info->max_mtu) == 0)
		info->max_mtu = RTE_MAX(info->max_mtu, RTE_ETHER_MTU);
	info->max_rx_pktlen = info->max_mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = RTE_ETHER_MIN_LEN;
	info->max_rx_queues = caps->max_queues;
	info->max_tx_queues = caps->max_queues;
	info->max_mac_addrs = RDMAPMD_MAX_MACS;
	info->reta_size = caps->reta_size;
	info->hash_key_size = RDMAPMD_RSS_KEY_LEN;
	info->flow_type_rss_offloads = RDMAPMD_RSS_TYPES;
	info->speed_capa = port->speeds;
	info->dev_capa = port->args.keep_flows ? RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP : 0;
	rdmapmd_rx_describe(port, info);
	rdmapmd_tx_describe(port, info);
	return 0;
}

int
rdmapmd_op_fw_version_get(struct rte_eth_dev *dev, char *version, size_t size)
{
	int len = snprintf(version, size, "%s", rdmapmd_port(dev)->device->caps.firmware);

	return (size_t)len < size ? 0 : len + 1;
}
