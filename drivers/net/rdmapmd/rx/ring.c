/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeping a receive ring supplied with buffers, for any pool and any number of segments. */
#include <errno.h>

#include "decode.h"
#include "striding.h"

rte_be32_t
rdmapmd_rx_lkey(const struct rdmapmd_rx_ring *ring, uintptr_t address)
{
	const struct rdmapmd_mapping *found = ring->ranges;

	for (uint32_t count = ring->range_count; count > 1; count -= count / 2)
		if (found[count / 2].start <= address)
			found += count / 2;
	return found->lkey;
}

static __rte_always_inline void
describe_slot(struct rdmapmd_rx_ring *ring, size_t slot, bool first)
{
	uint32_t len = first ? ring->first_len : ring->rest_len;
	uintptr_t data = (uintptr_t)ring->mbufs[slot]->buf_addr + ring->rest_len - len;

	ring->wqes[slot] = (struct mlx5_wqe_data_seg){
		.byte_count = rte_cpu_to_be_32(len),
		.lkey = likely(ring->range_count == 1) ? ring->ranges->lkey
						       : rdmapmd_rx_lkey(ring, data),
		.addr = rte_cpu_to_be_64(data),
	};
}

static __rte_noinline struct rte_mbuf *
take_from_pool(struct rte_mempool *pool)
{
	return rte_mbuf_raw_alloc(pool);
}

/* Complete the next descriptor, one mbuf at a time. False if the pool ran out. */
static __rte_always_inline bool
post_one(struct rdmapmd_rx_ring *ring, struct rte_mempool_cache *cache)
{
	size_t first = (ring->posted & ring->mask) << ring->log_segs;
	size_t end = first + RTE_BIT32(ring->log_segs);
	struct rte_mbuf **slots = ring->mbufs;

	if (ring->log_segs == 0)
		slots[first] = NULL;
	for (size_t slot = first; slot < end; slot++) {
		if (slots[slot] != NULL)
			continue;
		slots[slot] = cache != NULL && cache->len != 0 ? cache->objs[--cache->len]
							       : take_from_pool(ring->pool);
		if (slots[slot] == NULL)
			return false;
		describe_slot(ring, slot, slot == first);
	}
	ring->posted++;
	return true;
}

/* Post up to @count single-segment descriptors, as far as the ring's end. */
static bool
post_bulk(struct rdmapmd_rx_ring *ring, uint32_t count)
{
	uint32_t first = ring->posted & ring->mask;

	count = RTE_MIN(count, ring->mask + 1 - first);
	if (rte_mempool_get_bulk(ring->pool, (void **)&ring->mbufs[first], count) != 0)
		return false;
	for (uint32_t slot = first; slot < first + count; slot++)
		describe_slot(ring, slot, true);
	ring->posted += count;
	return true;
}

/* Returns how many descriptors stay without buffers because the pool ran out. */
static uint32_t
post_vacant(struct rdmapmd_rx_ring *ring)
{
	uint32_t goal = ring->posted + rx_vacant(ring);
	struct rte_mempool_cache *cache = rdmapmd_pool_cache(ring->pool);
	bool bulk = ring->log_segs == 0;

	/* Stop where the vector refill can go on. */
	if (ring->data_offset != 0 && rx_vacant(ring) >= RX_REFILL_STEP)
		goal -= goal % RX_REFILL_STEP;
	while (ring->posted != goal) {
		bulk = bulk && post_bulk(ring, goal - ring->posted);
		if (!bulk && !post_one(ring, cache))
			break;
	}
	return goal - ring->posted;
}

/* The vector refill finds an mbuf's data without reading the mbuf, if the pool is that regular. */
static uint32_t
constant_data_offset(const struct rdmapmd_rx_ring *ring)
{
	uintptr_t offset = RTE_PTR_DIFF(ring->mbufs[0]->buf_addr, ring->mbufs[0]);

	if (ring->log_segs != 0 || ring->range_count != 1 || offset > ring->pool->elt_size ||
	    (ring->mbuf_template.ol_flags & RTE_MBUF_F_EXTERNAL))
		return 0;
	for (uint32_t slot = 1; slot <= ring->mask; slot++)
		if (RTE_PTR_DIFF(ring->mbufs[slot]->buf_addr, ring->mbufs[slot]) != offset)
			return 0;
	return offset + ring->rest_len - ring->first_len;
}

int
rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring)
{
	ring->consumed = 0;
	ring->posted = 0;
	ring->data_offset = 0;
	if (ring->striding != NULL)
		return rdmapmd_striding_fill(ring);
	if (post_vacant(ring) != 0) {
		rdmapmd_rx_empty(ring);
		return -ENOMEM;
	}
	ring->data_offset = constant_data_offset(ring);
	return 0;
}

/* Is the mbuf in @slot ours? */
static bool
slot_is_held(const struct rdmapmd_rx_ring *ring, uint32_t slot)
{
	if (ring->log_segs != 0)
		return ring->mbufs[slot] != NULL;
	return ((slot - ring->consumed) & ring->mask) < ring->posted - ring->consumed;
}

void
rdmapmd_rx_empty(struct rdmapmd_rx_ring *ring)
{
	if (ring->striding != NULL) {
		rdmapmd_striding_empty(ring);
	} else {
		for (uint32_t slot = 0; slot < (ring->mask + 1) << ring->log_segs; slot++) {
			if (slot_is_held(ring, slot))
				rte_mempool_put(ring->pool, ring->mbufs[slot]);
			ring->mbufs[slot] = NULL;
		}
	}
	ring->consumed = 0;
	ring->posted = 0;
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

	while ((poll = rx_poll(ring, &completion)) != RX_POLL_NONE) {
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

/* A reset leaves the NIC at descriptor 0 with nothing posted, so the ring starts over. */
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
	ring->counters.no_mbuf +=
		ring->striding != NULL ? rdmapmd_striding_post(ring) : post_vacant(ring);
	rx_publish(ring);
}
