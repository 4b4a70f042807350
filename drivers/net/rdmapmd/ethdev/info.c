/* SPDX-License-Identifier: BSD-3-Clause */
/* What a port and its queues say about themselves. */
#include "flow/rss.h"
#include "ops.h"
#include "port/burst.h"
#include "port/rxq.h"
#include "port/txq.h"
#include "tx/ring.h"

#define DEFAULT_RING_SIZE 1024
#define DEFAULT_BURST_SIZE 32

static uint64_t
rx_queue_offloads(const struct rdmapmd_caps *caps)
{
	return RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_RSS_HASH |
	       (caps->checksums ? RTE_ETH_RX_OFFLOAD_CHECKSUM : 0) |
	       (caps->vlan_strip ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0) |
	       (caps->keep_crc ? RTE_ETH_RX_OFFLOAD_KEEP_CRC : 0) |
	       (caps->clock ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0);
}

static uint64_t
tx_offloads(const struct rdmapmd_caps *caps)
{
	bool vxlan = caps->tunnels & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN;
	bool gre = caps->tunnels & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE;
	uint64_t offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_VLAN_INSERT |
			    RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

	if (caps->checksums)
		offloads |= RDMAPMD_TX_CHECKSUMS |
			    (vxlan || gre ? RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM : 0);
	if (caps->max_tso != 0)
		offloads |= RTE_ETH_TX_OFFLOAD_TCP_TSO |
			    (vxlan ? RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO : 0) |
			    (gre ? RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO : 0);
	return offloads;
}

int
rdmapmd_info_get(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_caps *caps = &port->device->caps;
	const struct rte_eth_desc_lim limits = {
		.nb_max = rte_align32prevpow2(caps->max_desc),
		.nb_min = RDMAPMD_MIN_DESC,
		.nb_align = 1,
	};
	const struct rte_eth_dev_portconf defaults = {DEFAULT_BURST_SIZE, DEFAULT_RING_SIZE, 1};

	info->if_index = port->ifindex;
	info->max_mtu = RDMAPMD_MAX_MTU;
	if (port->shared)
		rdmapmd_netdev_get_mtu(port->ifindex, &info->max_mtu);
	info->max_rx_pktlen = info->max_mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = RTE_ETHER_MIN_LEN;
	info->max_rx_queues = caps->max_queues;
	info->max_tx_queues = caps->max_queues;
	info->max_mac_addrs = RDMAPMD_MAX_MACS;
	info->rx_queue_offload_capa = rx_queue_offloads(caps);
	info->rx_offload_capa = info->rx_queue_offload_capa | RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	info->tx_queue_offload_capa = tx_offloads(caps);
	info->tx_offload_capa = info->tx_queue_offload_capa;
	info->reta_size = caps->reta_size;
	info->hash_key_size = RDMAPMD_RSS_KEY_LEN;
	info->flow_type_rss_offloads = RDMAPMD_RSS_TYPES;
	info->speed_capa = port->speeds;
	info->rx_desc_lim = limits;
	info->rx_desc_lim.nb_seg_max = caps->max_rx_segs;
	info->rx_desc_lim.nb_mtu_seg_max = caps->max_rx_segs;
	info->tx_desc_lim = limits;
	info->tx_desc_lim.nb_seg_max = TX_MAX_SEGS;
	info->tx_desc_lim.nb_mtu_seg_max = TX_MAX_SEGS;
	info->default_rxportconf = defaults;
	info->default_txportconf = defaults;
	info->dev_capa = 0;
	return 0;
}

int
rdmapmd_firmware_get(struct rte_eth_dev *dev, char *version, size_t size)
{
	int len = snprintf(version, size, "%s", rdmapmd_port(dev)->device->caps.firmware);

	return (size_t)len < size ? 0 : len + 1;
}

const uint32_t *
rdmapmd_ptypes_get(struct rte_eth_dev *dev __rte_unused RDMAPMD_PTYPES_COUNT_PARAM)
{
	static const uint32_t types[] = {
		RTE_PTYPE_L2_ETHER,
		RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
		RTE_PTYPE_L3_IPV6_EXT_UNKNOWN,
		RTE_PTYPE_L4_TCP,
		RTE_PTYPE_L4_UDP,
		RTE_PTYPE_L4_FRAG,
		RTE_PTYPE_L4_NONFRAG,
		RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN,
		RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN,
		RTE_PTYPE_INNER_L4_TCP,
		RTE_PTYPE_INNER_L4_UDP,
		RTE_PTYPE_INNER_L4_FRAG,
		RTE_PTYPE_INNER_L4_NONFRAG,
		RTE_PTYPE_UNKNOWN,
	};

	RDMAPMD_PTYPES_SET_COUNT(RTE_DIM(types) - 1);
	return types;
}

int
rdmapmd_read_clock(struct rte_eth_dev *dev, uint64_t *clock)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	if (ibv_query_rt_values_ex(rdmapmd_port(dev)->device->context, &values) != 0)
		return -ENOTSUP;
	*clock = values.raw_clock.tv_nsec; /* ticks, whatever the field's name */
	return 0;
}

int
rdmapmd_is_removed(struct rte_eth_dev *dev)
{
	return rdmapmd_port(dev)->device->removed;
}

void
rdmapmd_rxq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_rxq_info *info)
{
	const struct rdmapmd_rxq *queue = dev->data->rx_queues[id];

	info->mp = queue->ring.pool;
	info->conf = queue->conf;
	info->conf.offloads = rdmapmd_rxq_offloads(queue);
	info->conf.rx_drop_en = 1;
	info->scattered_rx = (info->conf.offloads & RTE_ETH_RX_OFFLOAD_SCATTER) != 0;
	info->nb_desc = queue->size;
	info->rx_buf_size = queue->ring.first_len;
}

void
rdmapmd_txq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_txq_info *info)
{
	const struct rdmapmd_txq *queue = dev->data->tx_queues[id];

	info->conf = queue->conf;
	info->conf.offloads = rdmapmd_txq_offloads(queue);
	info->conf.tx_rs_thresh = queue->ring.signal_every.head;
	info->nb_desc = queue->ring.mbuf_mask + 1;
}

int
rdmapmd_rx_burst_mode(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_rxq *queue = rdmapmd_rxq(port, id);

	if (queue == NULL)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s%s%s", rdmapmd_rx_bursts[port->rx_burst].name,
		 queue->ring.log_segs != 0 ? ", scatter" : "",
		 queue->compressed ? ", compressed" : "");
	return 0;
}

int
rdmapmd_tx_burst_mode(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_txq *queue = rdmapmd_txq(port, id);

	if (queue == NULL)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s, %s%s%s",
		 rdmapmd_tx_bursts[port->tx_burst].name, queue->ring.empw ? "eMPW" : "SEND",
		 queue->ring.max_inline != 0 ? ", inline" : "",
		 queue->ring.offloads != 0 ? ", offloads" : "");
	return 0;
}

rdmapmd_queue_count_t
rdmapmd_rx_queue_count(void *queue)
{
	const struct rdmapmd_rxq *rx = queue;

	/* In the unit of nb_desc, which counts mbufs. */
	return RTE_MIN(rdmapmd_rx_waiting(&rx->ring, UINT32_MAX) << rx->ring.log_segs, rx->size);
}

int
rdmapmd_rx_descriptor_status(void *queue, uint16_t offset)
{
	const struct rdmapmd_rxq *rx = queue;
	const struct rdmapmd_rx_ring *ring = &rx->ring;
	uint32_t descriptor = offset >> ring->log_segs;

	if (offset >= rx->size)
		return -EINVAL;
	if (descriptor < rdmapmd_rx_waiting(ring, descriptor + 1))
		return RTE_ETH_RX_DESC_DONE;
	if (ring->striding != NULL ? ring->started : descriptor < ring->posted - ring->consumed)
		return RTE_ETH_RX_DESC_AVAIL;
	return RTE_ETH_RX_DESC_UNAVAIL;
}

/* Offset 0 is the slot that the next packet will take, so the newest packet's is the last. */
int
rdmapmd_tx_descriptor_status(void *queue, uint16_t offset)
{
	struct rdmapmd_tx_ring *ring = queue;
	uint32_t in_flight;

	if (offset > ring->mbuf_mask)
		return -EINVAL;
	if (!rdmapmd_gate_wait(&ring->gate))
		return RTE_ETH_TX_DESC_UNAVAIL;
	if (ring->done != ring->posted)
		tx_poll(ring);
	in_flight = ring->head - ring->completed;
	rdmapmd_gate_leave(&ring->gate);
	return offset + in_flight > ring->mbuf_mask ? RTE_ETH_TX_DESC_FULL : RTE_ETH_TX_DESC_DONE;
}
