/* SPDX-License-Identifier: BSD-3-Clause */
/* What a port says about itself. */
#include "ethdev.h"

#include <rte_vxlan.h>

#include "flow/rss.h"

#define MIN_RX_BUFFER 32

/* The figures are net_mlx5's, since programs size their pools for what they got there. */
static struct rte_eth_dev_portconf
default_queues(const struct rdmapmd_port *port)
{
	bool fast = port->speeds >= RTE_ETH_LINK_SPEED_100G;
	bool many = RTE_MAX(port->data->nb_rx_queues, port->data->nb_tx_queues) > 2;

	return (struct rte_eth_dev_portconf){
		.burst_size = 64,
		.ring_size = !many  ? 256
			     : fast ? 2048
				    : 4096,
		.nb_queues = fast ? 16 : 8,
	};
}

int
rdmapmd_op_dev_infos_get(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_caps *caps = &port->device->caps;

	info->if_index = port->ifindex;
	info->min_mtu = RTE_ETHER_MIN_MTU;
	info->max_mtu = RDMAPMD_MAX_MTU;
	/* ethdev asks for 1,500 on behalf of an application that names no MTU. */
	if (port->shared && rdmapmd_netdev_get_mtu(port->ifindex, &info->max_mtu) == 0)
		info->max_mtu = RTE_MAX(info->max_mtu, RTE_ETHER_MTU);
	info->max_rx_pktlen = info->max_mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = MIN_RX_BUFFER;
	info->max_rx_queues = caps->max_queues;
	info->max_tx_queues = caps->max_queues;
	info->max_mac_addrs = RDMAPMD_MAX_MACS;
	info->reta_size = caps->reta_size;
	info->hash_key_size = RDMAPMD_RSS_KEY_LEN;
	info->flow_type_rss_offloads = RDMAPMD_RSS_TYPES;
#if RDMAPMD_DPDK_SINCE(23, 11)
	info->rss_algo_capa = RTE_ETH_HASH_ALGO_CAPA_MASK(DEFAULT) |
			      RTE_ETH_HASH_ALGO_CAPA_MASK(TOEPLITZ) |
			      RTE_ETH_HASH_ALGO_CAPA_MASK(SYMMETRIC_TOEPLITZ);
#endif
	info->speed_capa = port->speeds;
	info->dev_capa = port->args.keep_flows ? RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP : 0;
	rdmapmd_rx_describe(port, info);
	rdmapmd_tx_describe(port, info);
	info->default_rxportconf = default_queues(port);
	info->default_txportconf = info->default_rxportconf;
	return 0;
}

int
rdmapmd_op_fw_version_get(struct rte_eth_dev *dev, char *version, size_t size)
{
	int len = snprintf(version, size, "%s", rdmapmd_port(dev)->device->caps.firmware);

	return (size_t)len < size ? 0 : len + 1;
}

/* Marks and flags always reach the mbuf. */
int
rdmapmd_op_rx_metadata_negotiate(struct rte_eth_dev *dev __rte_unused, uint64_t *features)
{
	*features &= RTE_ETH_RX_METADATA_USER_FLAG | RTE_ETH_RX_METADATA_USER_MARK;
	return 0;
}

/* The NIC knows these tunnels on their registered ports without being told. */
int
rdmapmd_op_udp_tunnel_port_add(struct rte_eth_dev *dev, struct rte_eth_udp_tunnel *tunnel)
{
	if ((tunnel->prot_type == RTE_ETH_TUNNEL_TYPE_VXLAN &&
	     tunnel->udp_port == RTE_VXLAN_DEFAULT_PORT) ||
	    (tunnel->prot_type == RTE_ETH_TUNNEL_TYPE_VXLAN_GPE &&
	     tunnel->udp_port == RTE_VXLAN_GPE_DEFAULT_PORT))
		return 0;
	return PMD_FAIL(
		ENOTSUP, dev->data->name,
		"cannot add a tunnel on UDP port %u. Use 4789 for VXLAN and 4790 for VXLAN-GPE.",
		tunnel->udp_port);
}
