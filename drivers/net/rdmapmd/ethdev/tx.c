/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations on Tx queues. */
#include "ethdev.h"

#include <rte_hexdump.h>
#include <rte_malloc.h>

#include "flow/flow.h"
#include "port/txq.h"

int
rdmapmd_op_tx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t descriptors,
			  unsigned int socket, const struct rte_eth_txconf *conf)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret = rdmapmd_txq_create(port, id, descriptors, (int)socket, conf);

	if (ret != 0 || !dev->data->dev_started)
		return ret;
	ret = rdmapmd_txq_open(rdmapmd_txq(port, id));
	if (ret == 0)
		ret = rdmapmd_flow_requeue_tx(port);
	if (ret == 0 && !conf->tx_deferred_start)
		ret = rdmapmd_txq_start(rdmapmd_txq(port, id));
	/* A burst finds the queue stopped, and another set-up may follow. */
	if (ret != 0) {
		rdmapmd_txq_close(rdmapmd_txq(port, id));
		rdmapmd_flow_requeue_tx(port);
	}
	return ret;
}

void
rdmapmd_op_tx_queue_release(struct rte_eth_dev *dev, uint16_t id)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_txq *queue = dev->data->tx_queues[id];

	/* Its egress rules go first: another process's QP may get the number that they name. */
	if (port->running) {
		dev->data->tx_queues[id] = NULL;
		rdmapmd_flow_requeue_tx(port);
		dev->data->tx_queues[id] = queue;
	}
	rdmapmd_txq_close(queue);
	rdmapmd_stats_release_txq(port, id);
	rte_free(queue);
	dev->data->tx_queues[id] = NULL;
}

int
rdmapmd_op_tx_queue_start(struct rte_eth_dev *dev, uint16_t id)
{
	struct rdmapmd_txq *queue = dev->data->tx_queues[id];

	if (!queue->attached)
		return PMD_FAIL(
			EINVAL, queue->ring.name,
			"Tx queue %u failed to be set up. Call rte_eth_tx_queue_setup() again.",
			id);
	return rdmapmd_txq_start(queue);
}

int
rdmapmd_op_tx_queue_stop(struct rte_eth_dev *dev, uint16_t id)
{
	rdmapmd_txq_flush(rdmapmd_port(dev), id, 1);
	return rdmapmd_txq_stop(dev->data->tx_queues[id]);
}

int
rdmapmd_op_tx_done_cleanup(void *queue, uint32_t packets)
{
	int freed;

	if (queue == NULL)
		return 0;
	freed = rdmapmd_tx_cleanup(queue, packets);
	rdmapmd_registry_collect(((struct rdmapmd_txq *)queue)->port->registry);
	return freed;
}

int
rdmapmd_op_set_queue_rate_limit(struct rte_eth_dev *dev, uint16_t id, uint32_t mbps)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_caps *caps = &port->device->caps;
	uint64_t kbps = mbps * UINT64_C(1000);

	if (rdmapmd_txq(port, id) == NULL)
		return PMD_FAIL(EINVAL, port->name,
				"Tx queue %u is not set up. Call rte_eth_tx_queue_setup() first.",
				id);
	if (caps->max_rate == 0)
		return mbps == 0 ? 0
				 : PMD_FAIL(ENOTSUP, port->name,
					    "this function has no packet pacing. Limit the rate in "
					    "the application.");
	if (mbps != 0 && (kbps < caps->min_rate || kbps > caps->max_rate))
		return PMD_FAIL(
			EINVAL, port->name,
			"the NIC cannot pace at %u Mbit/s. Give %u to %u, or 0 for no limit.", mbps,
			RTE_MAX((caps->min_rate + 999) / 1000, 1U), caps->max_rate / 1000);
	return rdmapmd_txq_set_rate(rdmapmd_txq(port, id), kbps);
}

/* A descriptor here is a WQEBB, and @offset counts from the ring's start. */
int
rdmapmd_op_eth_tx_descriptor_dump(const struct rte_eth_dev *dev, uint16_t id, uint16_t offset,
				  uint16_t count, FILE *file)
{
	const struct rdmapmd_txq *queue = rdmapmd_txq(rdmapmd_port(dev), id);
	const struct rdmapmd_tx_ring *ring = (const struct rdmapmd_tx_ring *)queue;

	if (queue == NULL || !queue->attached)
		return PMD_FAIL(EINVAL, dev->data->name,
				"Tx queue %u has no ring to dump. Start the port first.", id);
	if (offset > ring->wqebb_mask || count > ring->wqebb_mask + 1)
		return PMD_FAIL(EINVAL, ring->name, "Tx queue %u has only %u WQEBBs to dump.", id,
				ring->wqebb_mask + 1);
	for (uint32_t i = offset; i < offset + count; i++) {
		bool posted = ((i - ring->done) & ring->wqebb_mask) < ring->posted - ring->done;
		char title[64];

		snprintf(title, sizeof(title), "Tx queue %u, WQEBB %u (%s)", id,
			 i & ring->wqebb_mask, posted ? "posted" : "free");
		rte_hexdump(file, title, tx_wqe(ring, i), HW_WQEBB);
	}
	return 0;
}

void
rdmapmd_op_txq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_txq_info *info)
{
	const struct rdmapmd_txq *queue = dev->data->tx_queues[id];

	info->conf = queue->conf;
	info->conf.offloads = rdmapmd_txq_offloads(queue);
	info->conf.tx_rs_thresh = queue->ring.signal_every.head;
	info->nb_desc = queue->ring.size;
}

int
rdmapmd_op_tx_burst_mode_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode)
{
	const struct rdmapmd_port *port = rdmapmd_port(dev);
	const struct rdmapmd_txq *queue = rdmapmd_txq(port, id);
	bool vectors;

	if (queue == NULL)
		return -EINVAL;
	vectors = queue->ring.empw || queue->ring.min_inline == HW_L2_INLINE;
	snprintf(mode->info, sizeof(mode->info), "%s, %s%s%s",
		 rdmapmd_tx_variants[vectors ? port->tx_burst : 0].name,
		 queue->ring.empw ? "eMPW" : "SEND",
		 queue->ring.max_copy > HW_L2_INLINE ? ", inline" : "",
		 queue->ring.flags & RTE_MBUF_F_TX_OFFLOAD_MASK ? ", offloads" : "");
	return 0;
}

void
rdmapmd_tx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info)
{
	const struct rdmapmd_caps *caps = &port->device->caps;

	info->tx_queue_offload_capa = rdmapmd_tx_offloads(caps);
	info->tx_offload_capa = info->tx_queue_offload_capa;
	info->tx_desc_lim = (struct rte_eth_desc_lim){
		.nb_max = rte_align32prevpow2(RTE_MIN(caps->max_wqebbs, RDMAPMD_MAX_DESC)),
		.nb_min = 1,
		.nb_align = 1,
		.nb_seg_max = TX_MAX_SEGS,
		.nb_mtu_seg_max = TX_MAX_SEGS,
	};
	info->dev_capa |= RTE_ETH_DEV_CAPA_RUNTIME_TX_QUEUE_SETUP;
}
