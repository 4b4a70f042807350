/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * With several segments to a WQE, a slot is NULL unless the ring owns its mbuf. With one, slots
 * outside [consumed, posted) are left stale. The compiler barriers keep that true at every
 * instruction, for rdmapmd_rx_orphaned().
 */
#include "mbufs.h"

#include "mem/cache.h"

static __rte_always_inline void
write_segment(struct mlx5_wqe_data_seg *wqe, const struct rdmapmd_rx_segment *segment,
	      const struct rte_mbuf *mbuf)
{
	uintptr_t data = (uintptr_t)mbuf->buf_addr + segment->rearm.data_off;

	*wqe = (struct mlx5_wqe_data_seg){rte_cpu_to_be_32(segment->len), rx_lkey(segment, data),
					  rte_cpu_to_be_64(data)};
}

__rte_noinline int
rdmapmd_mbufs_get(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count)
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
	struct mlx5_wqe_data_seg *wqes = &ring->wqes[ring->posted & ring->mask];
	struct rte_mbuf **slots = &ring->mbufs[ring->posted & ring->mask];

	count = RTE_MIN(count, ring->mask + 1 - (ring->posted & ring->mask));
	if (rdmapmd_mbufs_get(ring->pool, slots, count) != 0)
		return false;
	for (size_t i = 0; i < count; i++)
		write_segment(&wqes[i], &segment, slots[i]);
	rte_compiler_barrier();
	ring->posted += count;
	return true;
}

/* Complete the next WQE, one mbuf at a time. False if a pool ran out. */
static __rte_always_inline bool
post_one(struct rdmapmd_rx_ring *ring, struct rte_mempool_cache *cache)
{
	size_t first = (ring->posted & ring->mask) << ring->log_segs;
	struct rte_mbuf **slot = &ring->mbufs[first];
	struct rte_mbuf **end = slot + RTE_BIT32(ring->log_segs);
	struct mlx5_wqe_data_seg *wqe = &ring->wqes[first];
	const struct rte_mempool *cached = ring->pool;

	if (ring->log_segs == 0)
		*slot = NULL;
	for (const struct rdmapmd_rx_segment *segment = ring->segments; slot < end;
	     slot++, segment++, wqe++) {
		struct rte_mbuf *mbuf;
		void **source;

		if (*slot != NULL)
			continue;
		source = likely(segment->pool == cached) ? rdmapmd_cache_take(cache, 1) : NULL;
		mbuf = likely(source != NULL) ? *source : get_one(segment->pool);
		if (unlikely(mbuf == NULL))
			return false;
		rte_compiler_barrier();
		*slot = mbuf;
		write_segment(wqe, segment, mbuf);
	}
	rte_compiler_barrier();
	ring->posted++;
	return true;
}

/* A burst finds an mbuf's data without reading the mbuf, if the pool is that regular. */
static void
find_regularity(struct rdmapmd_rx_ring *ring)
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

uint32_t
rdmapmd_mbufs_post(struct rdmapmd_rx_ring *ring)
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
		find_regularity(ring);
	return goal - ring->posted;
}

void
rdmapmd_mbufs_put(struct rdmapmd_rx_ring *ring, size_t slot)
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

void
rdmapmd_mbufs_empty(struct rdmapmd_rx_ring *ring)
{
	for (uint32_t slot = 0; slot < (ring->mask + 1) << ring->log_segs; slot++) {
		if (ring->log_segs == 0 &&
		    ((slot - ring->consumed) & ring->mask) >= ring->posted - ring->consumed)
			ring->mbufs[slot] = NULL;
		rdmapmd_mbufs_put(ring, slot);
	}
}
