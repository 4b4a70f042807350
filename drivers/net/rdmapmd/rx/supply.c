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

bool
rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring)
{
	ring->consumed = ring->posted = ring->data_offset = 0;
	return supplies[ring->supply].post(ring) == 0;
}

void
rdmapmd_rx_empty(struct rdmapmd_rx_ring *ring)
{
	supplies[ring->supply].empty(ring);
	ring->consumed = ring->posted = 0;
	ring->refill_at = RX_REFILL_NEVER;
	ring->started = false;
}

void
rdmapmd_rx_drain(struct rdmapmd_rx_ring *ring)
{
	struct rx_completion completion;
	/* The completion that failed the queue is still the next one. */
	bool counted = ring->failed;
	enum rx_poll poll;

	while ((poll = rx_poll(ring, &completion, false)) != RX_POLL_NONE) {
		ring->counters.missed +=
			poll == RX_POLL_PACKET && !(completion.byte_count & HW_STRIDING_FILLER);
		ring->counters.errors += poll == RX_POLL_ERROR && !counted &&
					 completion.cqe->syndrome != MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
		counted = false;
		rx_advance(ring);
	}
	cq_release(&ring->cq);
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
	if (!rdmapmd_reset_is_due(ring->next_reset))
		return false;
	if (rdmapmd_upcalls.reset_rxq(ring->port_id, ring->queue_id) != 0) {
		ring->next_reset = rdmapmd_next_reset();
		return false;
	}
	ring->next_reset = 0;
	rdmapmd_rx_drain(ring);
	rdmapmd_rx_empty(ring);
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
