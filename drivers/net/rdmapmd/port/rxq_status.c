/* SPDX-License-Identifier: BSD-3-Clause */
/* What an application may ask of an Rx queue between two bursts. */
#include <rte_power_intrinsics.h>

#include "rx/decode.h"
#include "rxq.h"

rdmapmd_queue_count_t
rdmapmd_rx_queue_count(void *queue)
{
	const struct rdmapmd_rxq *rx = queue;

	if (rx == NULL)
		return 0;
	/* In the unit of nb_desc, which counts mbufs. */
	return RTE_MIN(rdmapmd_rx_waiting(&rx->ring, UINT32_MAX) << rx->ring.log_segs, rx->size);
}

int
rdmapmd_rx_descriptor_status(void *queue, uint16_t offset)
{
	const struct rdmapmd_rxq *rx = queue;
	const struct rdmapmd_rx_ring *ring = queue;
	uint32_t descriptor;

	if (rx == NULL || offset >= rx->size)
		return -EINVAL;
	descriptor = offset >> ring->log_segs;
	if (descriptor < rdmapmd_rx_waiting(ring, descriptor + 1))
		return RTE_ETH_RX_DESC_DONE;
	if (ring->log_strides != 0 ? ring->started : descriptor < ring->posted - ring->consumed)
		return RTE_ETH_RX_DESC_AVAIL;
	return RTE_ETH_RX_DESC_UNAVAIL;
}

#define MONITOR_OWNER 0
#define MONITOR_PENDING 1

static int
has_arrived(const uint64_t op_own, const uint64_t opaque[RTE_POWER_MONITOR_OPAQUE_SZ])
{
	bool written =
		(op_own & MLX5_CQE_OWNER_MASK) == opaque[MONITOR_OWNER] && op_own < HW_CQE_INVALID;

	return written || opaque[MONITOR_PENDING] ? -1 : 0;
}

int
rdmapmd_rx_monitor_addr(void *queue, struct rte_power_monitor_cond *condition)
{
	const struct rdmapmd_rx_ring *ring = queue;

	if (ring == NULL || ring->cq.entries == NULL)
		return -EINVAL;
	condition->addr = &cq_entry(&ring->cq, ring->cq.index)->op_own;
	condition->size = sizeof(uint8_t);
	condition->fn = has_arrived;
	condition->opaque[MONITOR_OWNER] = cq_owner(&ring->cq, ring->cq.index);
	/* The rest of a compressed run is already there, and a starved ring needs polling. */
	condition->opaque[MONITOR_PENDING] = rx_in_run(ring) || rx_needs_service(ring);
	return 0;
}
