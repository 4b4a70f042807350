/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * With several segments to a WQE, its first slots are NULL unless the ring owns their mbufs. With
 * one, slots outside [consumed, posted) are left stale. The compiler barriers keep that true at
 * every instruction, for rdmapmd_rx_orphaned().
 */
#include "supply.h"

#include "decode.h"
#include "mem/cache.h"
#include "mem/upcalls.h"
#include "striding.h"

static __rte_always_inline void
write_segment(struct hw_data_seg *wqe, const struct rdmapmd_rx_segment *segment,
	      const struct rte_mbuf *mbuf)
{
	uintptr_t data = (uintptr_t)mbuf->buf_addr + segment->rearm.data_off;

	*wqe = (struct hw_data_seg){htobe32(segment->len), rx_range(segment, data)->lkey,
				    htobe64(data)};
}

__rte_noinline int
rdmapmd_rx_get_mbufs(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count)
{
	return rte_mempool_get_bulk(pool, (void **)mbufs, count);
}

static __rte_noinline struct rte_mbuf *
get_one(struct rte_mempool *pool)
{
	void *mbuf;

	return rte_mempool_get(pool, &mbuf) == 0 ? mbuf : NULL;
}

/* Post up to @count single-segment WQEs, as far as the ring's end. */
static bool
post_bulk(struct rdmapmd_rx_ring *ring, uint32_t count)
{
	const struct rdmapmd_rx_segment segment = ring->segments[0];
	struct hw_data_seg *wqes = &ring->wqes[ring->posted & ring->mask];
	struct rte_mbuf **slots = &ring->mbufs[ring->posted & ring->mask];

	count = RTE_MIN(count, ring->mask + 1 - (ring->posted & ring->mask));
	if (rdmapmd_rx_get_mbufs(ring->pool, slots, count) != 0)
		return false;
	for (size_t i = 0; i < count; i++)
		write_segment(&wqes[i], &segment, slots[i]);
	rte_compiler_barrier();
	ring->posted += count;
	return true;
}

/* Complete the next WQE. False if a pool ran out. */
static __rte_always_inline bool
post_one(struct rdmapmd_rx_ring *ring, struct rte_mempool_cache *cache)
{
	size_t first = (ring->posted & ring->mask) << ring->log_segs;
	struct rte_mbuf **slots = &ring->mbufs[first];
	struct hw_data_seg *wqe = &ring->wqes[first];
	size_t missing = rx_missing(ring, slots);
	void **cached =
		missing <= ring->segments_in_pool ? rdmapmd_cache_take(cache, missing) : NULL;

	/* From the last, so that the empty slots stay in front. */
	while (missing-- != 0) {
		const struct rdmapmd_rx_segment *segment = &ring->segments[missing];
		struct rte_mbuf *mbuf =
			likely(cached != NULL) ? cached[missing] : get_one(segment->pool);

		if (unlikely(cached == NULL && mbuf == NULL))
			return false;
		rte_compiler_barrier();
		slots[missing] = mbuf;
		write_segment(&wqe[missing], segment, mbuf);
	}
	rte_compiler_barrier();
	ring->posted++;
	return true;
}

/* A burst finds an mbuf's data without reading the mbuf, if it is at one offset in all of them. */
static void
memoize_layout(struct rdmapmd_rx_ring *ring)
{
	const struct rdmapmd_rx_segment *segment = ring->segments;
	uintptr_t offset = RTE_PTR_DIFF(ring->mbufs[0]->buf_addr, ring->mbufs[0]);

	if (offset > ring->pool->elt_size || (segment->rearm.ol_flags & RTE_MBUF_F_EXTERNAL))
		return;
	for (uint32_t wqe = 1; wqe <= ring->mask; wqe++) {
		const struct rte_mbuf *mbuf = ring->mbufs[wqe << ring->log_segs];

		if (RTE_PTR_DIFF(mbuf->buf_addr, mbuf) != offset)
			return;
	}
	ring->data_offset = offset + segment->rearm.data_off;
	if (ring->log_segs == 0 && segment->range_count == 1)
		memcpy(&ring->len_lkey, ring->wqes, sizeof(ring->len_lkey));
}

static uint32_t
post_mbufs(struct rdmapmd_rx_ring *ring)
{
	uint32_t goal = ring->posted + rx_vacant(ring);
	struct rte_mempool_cache *cache = rdmapmd_pool_cache(ring->pool);
	bool bulk = ring->log_segs == 0;

	/* Stop where the vector refill can go on. */
	if (ring->len_lkey != 0 && rx_vacant(ring) >= RX_REFILL_STEP)
		goal -= goal % RX_REFILL_STEP;
	while (ring->posted != goal) {
		bulk = bulk && post_bulk(ring, goal - ring->posted);
		if (!bulk && !post_one(ring, cache))
			break;
	}
	if (!ring->started && ring->posted == goal)
		memoize_layout(ring);
	return goal - ring->posted;
}

void
rdmapmd_rx_free_slot(struct rdmapmd_rx_ring *ring, size_t slot)
{
	struct rte_mbuf *mbuf = ring->mbufs[slot];

	ring->mbufs[slot] = NULL;
	rte_compiler_barrier();
	if (mbuf == NULL)
		return;
	/* A killed burst may have begun to chain it. */
	mbuf->next = NULL;
	mbuf->nb_segs = 1;
	rte_mempool_put(mbuf->pool, mbuf);
}

static void
free_mbufs(struct rdmapmd_rx_ring *ring)
{
	for (uint32_t slot = 0; slot < (ring->mask + 1) << ring->log_segs; slot++) {
		if (ring->log_segs == 0 &&
		    ((slot - ring->consumed) & ring->mask) >= ring->posted - ring->consumed)
			ring->mbufs[slot] = NULL;
		rdmapmd_rx_free_slot(ring, slot);
	}
}

/* Post the vacant WQEs. Returns how many stay without buffers. */
static uint32_t
post(struct rdmapmd_rx_ring *ring)
{
	if (!rx_is_striding(ring))
		return post_mbufs(ring);
	rdmapmd_striding_post(ring);
	return 0;
}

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

	if (rdmapmd_rx_may_be_dry(ring))
		ring->ran_dry = true;
	for (; rx_poll(ring, &completion, 0, false); rx_advance(ring)) {
		if (completion.info.error != 0)
			rdmapmd_rx_error(ring, completion.info.error);
		else
			count_missed(ring, cause, !(completion.byte_count & HW_STRIDING_FILLER));
	}
	cq_release(&ring->cq);
	if (rx_is_striding(ring))
		rdmapmd_striding_list(ring->striding);
	else
		free_mbufs(ring);
	rte_compiler_barrier();
	ring->consumed = ring->posted = 0;
}

/* Those of a run need no voiding: an emptied ring is in none. */
static void
void_memos(struct rdmapmd_rx_ring *ring)
{
	ring->data_offset = 0;
	ring->len_lkey = 0;
}

bool
rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring)
{
	empty(ring, RX_EVENT_LOST_TO_STOP);
	void_memos(ring);
	return post(ring) == 0;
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
	ring->dry_at = ring->posted;
	rx_publish(ring);
}

/* A reset leaves the NIC at WQE 0 with nothing posted, so the ring starts over. */
static void
recover(struct rdmapmd_rx_ring *ring)
{
	int ret = -EBUSY;

	if (rdmapmd_reset_is_due(ring->next_reset))
		ret = rdmapmd_upcalls.reset_rxq(ring->port_id, ring->queue_id);
	if (ret == -EBUSY)
		return;
	ring->events[ret == 0 ? RX_EVENT_RESET : RX_EVENT_RESET_REFUSED]++;
	ring->next_reset = ret == 0 ? 0 : rdmapmd_next_reset();
	if (ret != 0)
		return;
	empty(ring, RX_EVENT_LOST_TO_RESET);
	ring->counters.no_mbuf += post(ring);
	rdmapmd_rx_resume(ring);
}

void
rdmapmd_rx_service(struct rdmapmd_rx_ring *ring)
{
	if (unlikely(ring->failed)) {
		recover(ring);
		return;
	}
	ring->counters.no_mbuf += post(ring);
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
