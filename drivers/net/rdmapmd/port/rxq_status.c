/* SPDX-License-Identifier: BSD-3-Clause */
/* What can be asked of an Rx queue without changing it. */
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
	if (rx_is_striding(ring) ? ring->started : descriptor < ring->posted - ring->consumed)
		return RTE_ETH_RX_DESC_AVAIL;
	return RTE_ETH_RX_DESC_UNAVAIL;
}

#define MONITOR_OWNER 0
#define MONITOR_PENDING 1

static int
has_arrived(const uint64_t op_own, const uint64_t opaque[RTE_POWER_MONITOR_OPAQUE_SZ])
{
	bool written = (op_own & HW_CQE_OWNER) == opaque[MONITOR_OWNER] && op_own < HW_CQE_INVALID;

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

bool
rdmapmd_rxq_ran_dry(struct rdmapmd_rxq *queue)
{
	bool now = rdmapmd_rx_may_be_dry(&queue->ring);

	return atomic_exchange(&queue->ring.ran_dry, false) || now;
}

const char *const rdmapmd_rx_event_names[RDMAPMD_RX_EVENTS] = {
	[RX_EVENT_TOO_LONG] = "rx_too_long_errors",
	[RX_EVENT_ERROR_CQE] = "rx_completion_errors",
	[RX_EVENT_LOST_TO_RESET] = "rx_reset_dropped_packets",
	[RX_EVENT_LOST_TO_STOP] = "rx_stop_dropped_packets",
	[RX_EVENT_RESET] = "rx_queue_resets",
	[RX_EVENT_RESET_REFUSED] = "rx_queue_resets_refused",
};

void
rdmapmd_rxq_events(const struct rdmapmd_rxq *queue, uint64_t values[RDMAPMD_RX_EVENTS])
{
	memcpy(values, queue->ring.events, sizeof(queue->ring.events));
}

const char *const rdmapmd_rx_index_names[RDMAPMD_RX_INDICES] = {
	"wqes", "wqes_posted", "wqes_consumed", "cqes", "cq_index", "failed"};

void
rdmapmd_rxq_indices(const struct rdmapmd_rxq *queue, uint32_t values[RDMAPMD_RX_INDICES])
{
	const struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t open = ring->cq.entries != NULL;
	const uint32_t now[RDMAPMD_RX_INDICES] = {
		open * (ring->mask + 1),    ring->posted,   ring->consumed,
		open * (ring->cq.mask + 1), ring->cq.index, ring->failed};

	memcpy(values, now, sizeof(now));
}
