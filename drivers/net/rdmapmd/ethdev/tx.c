/* SPDX-License-Identifier: BSD-3-Clause */
#include "tx.h"

#include <rte_malloc.h>

#include "port/txq.h"
#include "stats.h"

static int
tx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t descriptors, unsigned int socket,
	       const struct rte_eth_txconf *conf)
{
	return rdmapmd_txq_create(rdmapmd_port(dev), id, descriptors, (int)socket, conf);
}

static void
tx_queue_release(struct rte_eth_dev *dev, uint16_t id)
{
	rdmapmd_stats_release_txq(rdmapmd_port(dev), id);
	rte_free(dev->data->tx_queues[id]);
	dev->data->tx_queues[id] = NULL;
}

static int
tx_queue_start(struct rte_eth_dev *dev, uint16_t id)
{
	return rdmapmd_txq_start(dev->data->tx_queues[id]);
}

static int
tx_queue_stop(struct rte_eth_dev *dev, uint16_t id)
{
	rdmapmd_txq_flush(rdmapmd_port(dev), id, 1);
	return rdmapmd_txq_stop(dev->data->tx_queues[id]);
}

static int
tx_done_cleanup(void *queue, uint32_t packets)
{
	int freed = rdmapmd_tx_cleanup(queue, packets);

	rdmapmd_registry_collect(((struct rdmapmd_tx_ring *)queue)->registry);
	return freed;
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

static void
txq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_txq_info *info)
{
	const struct rdmapmd_txq *queue = dev->data->tx_queues[id];

	info->conf = queue->conf;
	info->conf.offloads = rdmapmd_txq_offloads(queue);
	info->conf.tx_rs_thresh = queue->ring.signal_every.head;
	info->nb_desc = queue->ring.mbuf_mask + 1;
}

static int
tx_burst_mode(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_txq *queue = rdmapmd_txq(port, id);

	if (queue == NULL)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s, %s%s%s",
		 rdmapmd_tx_variants[port->tx_burst].name, queue->ring.empw ? "eMPW" : "SEND",
		 queue->ring.max_inline != 0 ? ", inline" : "",
		 queue->ring.offloads != 0 ? ", offloads" : "");
	return 0;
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

void
rdmapmd_tx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info)
{
	const struct rdmapmd_caps *caps = &port->device->caps;

	info->tx_queue_offload_capa = tx_offloads(caps);
	info->tx_offload_capa = info->tx_queue_offload_capa;
	info->tx_desc_lim = (struct rte_eth_desc_lim){
		.nb_max = rte_align32prevpow2(caps->max_desc),
		.nb_min = RDMAPMD_MIN_DESC,
		.nb_align = 1,
		.nb_seg_max = TX_MAX_SEGS,
		.nb_mtu_seg_max = TX_MAX_SEGS,
	};
	info->default_txportconf = RDMAPMD_QUEUE_DEFAULTS;
}

void
rdmapmd_tx_ops(struct eth_dev_ops *ops, bool primary)
{
	ops->txq_info_get = txq_info_get;
	ops->tx_burst_mode_get = tx_burst_mode;
	if (!primary)
		return;
	ops->tx_queue_setup = tx_queue_setup;
	ops->tx_queue_release = tx_queue_release;
	ops->tx_queue_start = tx_queue_start;
	ops->tx_queue_stop = tx_queue_stop;
	ops->tx_done_cleanup = tx_done_cleanup;
}
