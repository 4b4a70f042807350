/* SPDX-License-Identifier: BSD-3-Clause */
#include "free.h"

#define BATCH 64u

/* Mbufs on their way to a pool that has no cache on this core. */
struct batch {
	struct rte_mempool *pool;
	size_t count;
	void *mbufs[BATCH];
};

static __rte_noinline void
put_bulk(struct rte_mempool *pool, void *const *mbufs, unsigned int count)
{
	rte_mempool_put_bulk(pool, mbufs, count);
}

static __rte_always_inline void
batch_flush(struct batch *batch)
{
	if (batch->count != 0 && RDMAPMD_DIRECT_CACHE)
		rte_mempool_ops_enqueue_bulk(batch->pool, batch->mbufs, batch->count);
	else if (batch->count != 0)
		put_bulk(batch->pool, batch->mbufs, batch->count);
	batch->count = 0;
}

static __rte_always_inline void
put_uncached(struct batch *batch, struct rte_mempool *pool, struct rte_mbuf *mbuf)
{
	if (batch->pool != pool || batch->count == BATCH)
		batch_flush(batch);
	batch->pool = pool;
	batch->mbufs[batch->count++] = mbuf;
}

static __rte_noinline struct rte_mbuf *
prefree_shared(struct rte_mbuf *mbuf)
{
	return rte_pktmbuf_prefree_seg(mbuf);
}

/* Free the mbufs in [@slot, @end) one by one. Stops at an external one, and returns its slot. */
static __rte_always_inline struct rte_mbuf **
free_slots(struct rte_mbuf **slot, struct rte_mbuf **end, unsigned int lcore)
{
	struct rte_mempool_cache *cache = NULL;
	struct rte_mempool *pool = NULL;
	struct batch batch;

	batch.pool = NULL;
	batch.count = 0;
	for (; slot != end; slot++) {
		struct rte_mbuf *mbuf = *slot;

		if (unlikely(mbuf == NULL))
			continue;
		if (unlikely(!RTE_MBUF_DIRECT(mbuf) || mbuf->refcnt != 1)) {
			if (RTE_MBUF_HAS_EXTBUF(mbuf) && !RTE_MBUF_HAS_PINNED_EXTBUF(mbuf))
				break;
			mbuf = prefree_shared(mbuf);
			if (mbuf == NULL)
				continue;
		} else if (mbuf->next != NULL) {
			mbuf->next = NULL;
			mbuf->nb_segs = 1;
		}
		if (mbuf->pool != pool) {
			if (unlikely(!rdmapmd_pool_has_cache(mbuf->pool, lcore))) {
				put_uncached(&batch, mbuf->pool, mbuf);
				continue;
			}
			pool = mbuf->pool;
			cache = rdmapmd_lcore_cache(pool, lcore);
		}
		if (unlikely(!rdmapmd_cache_put_one(cache, mbuf)))
			put_bulk(pool, (void *[]){mbuf}, 1);
	}
	batch_flush(&batch);
	return slot;
}

struct rte_mbuf *
rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end)
{
	while (ring->tail != end) {
		struct rte_mbuf **first = &ring->mbufs[ring->tail & ring->mbuf_mask];
		uint32_t count = RTE_MIN(end - ring->tail, (~ring->tail & ring->mbuf_mask) + 1);
		unsigned int lcore = rte_lcore_id();
		struct rte_mbuf **stop;

		if (ring->tail == ring->simple) {
			put_bulk(ring->simple_pool, (void **)first, count);
			ring->tail += count;
			ring->simple += count;
			continue;
		}
		count = RTE_MIN(count, ring->simple - ring->tail);
		/* Two copies, so that neither tests the lcore for each mbuf. */
		stop = lcore < RTE_MAX_LCORE ? free_slots(first, first + count, lcore)
					     : free_slots(first, first + count, LCORE_ID_ANY);
		ring->tail += stop - first + (stop != first + count);
		if (stop != first + count)
			return *stop;
	}
	return NULL;
}
