/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving sent mbufs back to their pools, inside the gate. */
#ifndef RDMAPMD_TX_FREE_H
#define RDMAPMD_TX_FREE_H

#include "queue.h"

/* Free the mbufs before @end, if any. Stops at one whose freeing may call the application. */
void rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end);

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
	struct rte_mbuf **from = &ring->mbufs[first];
	void **to;

	if (count == 0)
		return true;
	if (count < 8 || ring->simple != ring->tail || first + count - 1 > ring->mbuf_mask)
		return false;
	to = rdmapmd_cache_put(rdmapmd_pool_cache(ring->simple_pool), count);
	if (unlikely(to == NULL))
		return false;
	ring->tail += count;
	ring->simple += count;
	for (size_t i = 0; i < count - 8; i += 8) {
		tx_copy32(&to[i], &from[i]);
		tx_copy32(&to[i + 4], &from[i + 4]);
	}
	tx_copy32(&to[count - 8], &from[count - 8]);
	tx_copy32(&to[count - 4], &from[count - 4]);
	return true;
}

#endif
