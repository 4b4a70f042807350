/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving sent mbufs back to their pools, inside the gate. */
#ifndef RDMAPMD_TX_FREE_H
#define RDMAPMD_TX_FREE_H

#include "queue.h"

/* Free the mbufs before @end, if any. Stops at one whose freeing may call the application. */
void rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end);

/* Could it go straight back to @pool, but for being chained? */
static __rte_always_inline bool
tx_is_plain(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	return mbuf->pool == pool && RTE_MBUF_DIRECT(mbuf) && mbuf->refcnt == 1;
}

/* Unshared and unchained, in one test. */
static __rte_always_inline bool
tx_is_alone(const struct rte_mbuf *mbuf)
{
	uint32_t counts;

	RTE_BUILD_BUG_ON(offsetof(struct rte_mbuf, nb_segs) !=
			 offsetof(struct rte_mbuf, refcnt) + 2);
	memcpy(&counts, RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, refcnt)), sizeof(counts));
	return counts == (1 << 16 | 1);
}

static __rte_always_inline void
tx_set_alone(struct rte_mbuf *mbuf)
{
	memcpy(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, refcnt)), &(uint32_t){1 << 16 | 1},
	       sizeof(uint32_t));
}

/* The mbufs before @end must each be looked at when they are freed. */
static __rte_always_inline void
tx_end_simple(struct rdmapmd_tx_ring *ring, uint32_t end)
{
	ring->simple = end;
	ring->chained = 0;
}

/* Free the completed mbufs by copying them to their pool's cache. False if that cannot be done. */
static __rte_always_inline bool
tx_free_simple(struct rdmapmd_tx_ring *ring)
{
	size_t count = ring->completed - ring->tail;
	size_t first = ring->tail & ring->mbuf_mask;
	void **to;

	if (count == 0)
		return true;
	if (ring->simple != ring->tail || first + count - 1 > ring->mbuf_mask)
		return false;
	to = rdmapmd_cache_put(rdmapmd_pool_cache(ring->simple_pool), count);
	if (unlikely(to == NULL))
		return false;
	ring->tail += count;
	ring->simple += count;
	tx_copy_mbufs(to, &ring->mbufs[first], count);
	return true;
}

#endif
