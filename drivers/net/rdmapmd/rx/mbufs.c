/* SPDX-License-Identifier: BSD-3-Clause */
#include "mbufs.h"

#include "mem/cache.h"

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

__rte_noinline int
rdmapmd_mbufs_get(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count)
{
	return rte_mempool_get_bulk(pool, (void **)mbufs, count);
}

/* Complete the next WQE, one mbuf at a time. False if the pool ran out. */
static __rte_always_inline bool
post_one(struct rdmapmd_rx_ring *ring, struct rte_mempool_cache *cache)
{
	size_t first = (ring->posted & ring->mask) << ring->log_segs;
	size_t end = first + RTE_BIT32(ring->log_segs);
	struct rte_mbuf **slots = ring->mbufs;

	if (ring->log_segs == 0)
		slots[first] = NULL;
	for (size_t slot = first; slot < end; slot++) {
		void **cached;

		if (slots[slot] != NULL)
			continue;
		cached = rdmapmd_cache_take(cache, 1);
		if (cached != NULL)
			slots[slot] = *cached;
		else if (rdmapmd_mbufs_get(ring->pool, &slots[slot], 1) != 0)
			return false;
		describe_slot(ring, slot, slot == first);
	}
	ring->posted++;
	return true;
}

/* Post up to @count single-segment WQEs, as far as the ring's end. */
static bool
post_bulk(struct rdmapmd_rx_ring *ring, uint32_t count)
{
	uint32_t first = ring->posted & ring->mask;

	count = RTE_MIN(count, ring->mask + 1 - first);
	if (rdmapmd_mbufs_get(ring->pool, &ring->mbufs[first], count) != 0)
		return false;
	for (uint32_t slot = first; slot < first + count; slot++)
		describe_slot(ring, slot, true);
	ring->posted += count;
	return true;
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

uint32_t
rdmapmd_mbufs_post(struct rdmapmd_rx_ring *ring)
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
	if (!ring->started && ring->posted == goal)
		ring->data_offset = constant_data_offset(ring);
	return goal - ring->posted;
}

void
rdmapmd_mbufs_empty(struct rdmapmd_rx_ring *ring)
{
	for (uint32_t slot = 0; slot < (ring->mask + 1) << ring->log_segs; slot++) {
		bool posted =
			((slot - ring->consumed) & ring->mask) < ring->posted - ring->consumed;

		if (ring->log_segs != 0 ? ring->mbufs[slot] != NULL : posted)
			rte_mempool_put(ring->pool, ring->mbufs[slot]);
		ring->mbufs[slot] = NULL;
	}
}
