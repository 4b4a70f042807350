/* SPDX-License-Identifier: BSD-3-Clause */
#include "supply.h"

#include "decode.h"
#include "mbufs.h"
#include "mem/upcalls.h"
#include "striding.h"

static const struct {
	/* Post the vacant WQEs. Returns how many stay without buffers. */
	uint32_t (*post)(struct rdmapmd_rx_ring *ring);
	void (*empty)(struct rdmapmd_rx_ring *ring);
} supplies[] = {
	[RX_SUPPLY_MBUFS] = {rdmapmd_mbufs_post, rdmapmd_mbufs_empty},
	[RX_SUPPLY_STRIDING] = {rdmapmd_striding_post, rdmapmd_striding_empty},
};

static void
count_missed(struct rdmapmd_rx_ring *ring, enum rdmapmd_rx_event cause, uint32_t frames)
{
	ring->counters.missed += frames;
	ring->events[cause] += frames;
}

static void
empty(struct rdmapmd_rx_ring *ring, enum rdmapmd_rx_event cause)
{
	struct rx_completion completion;

	for (; rx_poll(ring, &completion, 0, false); rx_advance(ring)) {
		if (completion.info.error != 0)
			rdmapmd_rx_error(ring, completion.info.error);
		else
			count_missed(ring, cause, !(completion.byte_count & HW_STRIDING_FILLER));
	}
	cq_release(&ring->cq);
	supplies[ring->supply].empty(ring);
	rte_compiler_barrier();
	ring->consumed = ring->posted = 0;
}

bool
rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring)
{
	empty(ring, RX_EVENT_LOST_TO_STOP);
	ring->data_offset = 0;
	ring->len_lkey = 0;
	return supplies[ring->supply].post(ring) == 0;
}

void
rdmapmd_rx_halt(struct rdmapmd_rx_ring *ring)
{
	empty(ring, ring->failed ? RX_EVENT_LOST_TO_RESET : RX_EVENT_LOST_TO_STOP);
	ring->refill_at = RX_REFILL_NEVER;
	ring->started = false;
	ring->failed = false;
}

void
rdmapmd_rx_resume(struct rdmapmd_rx_ring *ring)
{
	ring->failed = false;
	ring->started = true;
	ring->refill_at = ring->refill_threshold;
	rx_publish(ring);
}

/* A reset leaves the NIC at WQE 0 with nothing posted, so the ring starts over. */
static bool
recover(struct rdmapmd_rx_ring *ring)
{
	int ret;

	if (!rdmapmd_reset_is_due(ring->next_reset))
		return false;
	ret = rdmapmd_upcalls.reset_rxq(ring->port_id, ring->queue_id);
	if (ret != 0) {
		/* Busy: a control call holds the port. */
		ring->events[RX_EVENT_RESET_REFUSED] += ret != -EBUSY;
		ring->next_reset = rdmapmd_next_reset();
		return false;
	}
	ring->next_reset = 0;
	ring->events[RX_EVENT_RESET]++;
	empty(ring, RX_EVENT_LOST_TO_RESET);
	rdmapmd_rx_resume(ring);
	return true;
}

void
rdmapmd_rx_service(struct rdmapmd_rx_ring *ring)
{
	if (unlikely(ring->failed) && !recover(ring))
		return;
	ring->counters.no_mbuf += supplies[ring->supply].post(ring);
	rx_publish(ring);
}

/*
 * The application has seen no mbuf that the ring still counts as its own. But the index may lag
 * behind slots that are invalid already, up to the end of the last run that was begun.
 */
void
rdmapmd_rx_orphaned(struct rdmapmd_rx_ring *ring)
{
	if (!ring->started)
		return;
	ring->failed = true;
	ring->refill_at = RX_REFILL_NOW;
	if ((int32_t)(ring->run_end - ring->cq.index) < 0)
		ring->run_end = ring->cq.index;
	count_missed(ring, RX_EVENT_LOST_TO_RESET, ring->run_end - ring->cq.index);
	while (rx_in_run(ring))
		rx_advance(ring);
}
