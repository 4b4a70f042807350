/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations on Rx queues. */
#include "ethdev.h"

#include <rte_hexdump.h>
#include <rte_malloc.h>

#include "flow/flow.h"
#include "port/rxq.h"
#include "rx/decode.h"

/* An RQT cannot be changed, so on a running port the steering is rebuilt around the queue. */
void
rdmapmd_op_rx_queue_release(struct rte_eth_dev *dev, uint16_t id)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_rxq *queue = dev->data->rx_queues[id];

	rdmapmd_stats_release_rxq(port, id);
	dev->data->rx_queues[id] = NULL;
	if (port->running && queue != NULL)
		rdmapmd_flow_requeue(port);
	rdmapmd_rxq_close(queue);
	rte_free(queue);
}

int
rdmapmd_op_rx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t descriptors,
			  unsigned int socket, const struct rte_eth_rxconf *conf,
			  struct rte_mempool *pool)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret = rdmapmd_rxq_create(port, id, descriptors, (int)socket, conf, pool);

	if (ret != 0 || !port->running)
		return ret;
	ret = rdmapmd_rxq_open(rdmapmd_rxq(port, id));
	if (ret == 0)
		ret = rdmapmd_rx_intr_watch(dev, id);
	if (ret == 0)
		ret = rdmapmd_flow_requeue(port);
	if (ret == 0)
		dev->data->scattered_rx |= rdmapmd_rxq(port, id)->ring.log_segs != 0;
	else
		rdmapmd_op_rx_queue_release(dev, id);
	return ret;
}

int
rdmapmd_op_rx_queue_start(struct rte_eth_dev *dev, uint16_t id)
{
	return rdmapmd_rxq_start(dev->data->rx_queues[id]);
}

int
rdmapmd_op_rx_queue_stop(struct rte_eth_dev *dev, uint16_t id)
{
	return rdmapmd_rxq_stop(dev->data->rx_queues[id]);
}

static uint64_t
rx_queue_offloads(const struct rdmapmd_caps *caps)
{
	return RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT |
	       RTE_ETH_RX_OFFLOAD_RSS_HASH | (caps->checksums ? RTE_ETH_RX_OFFLOAD_CHECKSUM : 0) |
	       (caps->vlan_strip ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0) |
	       (caps->keep_crc ? RTE_ETH_RX_OFFLOAD_KEEP_CRC : 0) |
	       (caps->timestamps ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0);
}

const uint32_t *rdmapmd_op_dev_supported_ptypes_get RDMAPMD_PTYPES_PARAMS
{
	static const uint32_t types[] = {
		RTE_PTYPE_L2_ETHER,
		RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
		RTE_PTYPE_L3_IPV6_EXT_UNKNOWN,
		RTE_PTYPE_L4_TCP,
		RTE_PTYPE_L4_UDP,
		RTE_PTYPE_L4_FRAG,
		RTE_PTYPE_L4_NONFRAG,
		RTE_PTYPE_TUNNEL_IP,
		RTE_PTYPE_TUNNEL_GRE,
		RTE_PTYPE_TUNNEL_VXLAN,
		RTE_PTYPE_TUNNEL_NVGRE,
		RTE_PTYPE_TUNNEL_GENEVE,
		RTE_PTYPE_TUNNEL_GTPU,
		RTE_PTYPE_TUNNEL_VXLAN_GPE,
		RTE_PTYPE_TUNNEL_MPLS_IN_GRE,
		RTE_PTYPE_TUNNEL_MPLS_IN_UDP,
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

void
rdmapmd_op_rxq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_rxq_info *info)
{
	const struct rdmapmd_rxq *queue = dev->data->rx_queues[id];

	info->mp = queue->ring.pool;
	info->conf = queue->conf;
	info->conf.offloads = rdmapmd_rxq_offloads(queue);
	info->conf.rx_drop_en = 1;
	info->scattered_rx = (info->conf.offloads & RTE_ETH_RX_OFFLOAD_SCATTER) != 0;
	info->nb_desc = queue->size;
	info->rx_buf_size = queue->ring.segments[0].len;
}

int
rdmapmd_op_rx_burst_mode_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode)
{
	const struct rdmapmd_rxq *queue = rdmapmd_rxq(rdmapmd_port(dev), id);

	if (queue == NULL)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s%s%s",
		 rx_is_striding(&queue->ring) ? "Striding"
					      : rdmapmd_rxq_bursts[queue->port->rx_burst].name,
		 queue->ring.log_segs != 0 ? ", scatter" : "",
		 queue->compressed ? ", compressed" : "");
	return 0;
}

/* From the WQE that the next frame is in, or will be. */
int
rdmapmd_op_eth_rx_descriptor_dump(const struct rte_eth_dev *dev, uint16_t id, uint16_t offset,
				  uint16_t count, FILE *file)
{
	const struct rdmapmd_rxq *queue = rdmapmd_rxq(rdmapmd_port(dev), id);
	const struct rdmapmd_rx_ring *ring = queue != NULL ? &queue->ring : NULL;

	if (ring == NULL || !ring->started)
		return PMD_FAIL(EINVAL, dev->data->name,
				"Rx queue %u has no descriptors to dump. Start it first.", id);
	if ((uint32_t)offset + count > (ring->mask + 1) << ring->log_segs)
		return PMD_FAIL(EINVAL, ring->name, "Rx queue %u has only %u descriptors to dump.",
				id, (ring->mask + 1) << ring->log_segs);
	for (uint32_t i = offset; i < (uint32_t)offset + count; i++) {
		uint32_t ahead = i >> ring->log_segs;
		uint32_t wqe = (ring->consumed + ahead) & ring->mask;
		uint32_t place = i - (ahead << ring->log_segs);
		const struct hw_data_seg *data =
			rx_is_striding(ring) ? &((struct hw_stride_wqe *)ring->wqes)[wqe].data
					     : &ring->wqes[(wqe << ring->log_segs) + place];

		fprintf(file, "WQE %u segment %u: %s, address %#" PRIx64 ", length %u, lkey %#x\n",
			wqe, place, ahead < ring->posted - ring->consumed ? "posted" : "vacant",
			rte_be_to_cpu_64(data->addr), rte_be_to_cpu_32(data->byte_count),
			rte_be_to_cpu_32(data->lkey));
	}
	fprintf(file, "CQ index %u, with %u completions waiting\n", ring->cq.index,
		rdmapmd_rx_waiting(ring, UINT32_MAX));
	rte_hexdump(file, "next CQE", cq_entry(&ring->cq, ring->cq.index), sizeof(struct hw_cqe));
	return 0;
}

void
rdmapmd_rx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info)
{
	const struct rdmapmd_caps *caps = &port->device->caps;

	info->rx_queue_offload_capa = rx_queue_offloads(caps);
	info->rx_offload_capa = info->rx_queue_offload_capa | RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	info->rx_desc_lim = (struct rte_eth_desc_lim){
		.nb_max = rte_align32prevpow2(caps->max_desc),
		.nb_min = 1,
		.nb_align = 1,
		.nb_seg_max = rdmapmd_rxq_max_segs(port),
		.nb_mtu_seg_max = rdmapmd_rxq_max_segs(port),
	};
	info->rx_seg_capa = (struct rte_eth_rxseg_capa){
		.multi_pools = 1, .offset_allowed = 1, .max_nseg = rdmapmd_rxq_max_segs(port)};
	info->dev_capa |= RTE_ETH_DEV_CAPA_RUNTIME_RX_QUEUE_SETUP;
}
