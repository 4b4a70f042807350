/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving sent mbufs back to their pools. */
#include "ring.h"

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

/* The cache that took the last mbuf. Its length is kept here too, so that a run need not reload it.
 */
struct recent {
	const struct rte_mempool *pool;
	struct rte_mempool_cache *cache;
	uint32_t len;
};

static __rte_always_inline void
put_one(struct recent *recent, struct batch *batch, struct rte_mbuf *mbuf, unsigned int lcore)
{
	struct rte_mempool *pool = mbuf->pool;

	if (pool != recent->pool) {
		if (unlikely(!rdmapmd_pool_has_cache(pool, lcore))) {
			if (batch->pool != pool || batch->count == BATCH)
				batch_flush(batch);
			batch->pool = pool;
			batch->mbufs[batch->count++] = mbuf;
			return;
		}
		*recent = (struct recent){pool, &pool->local_cache[lcore],
					  pool->local_cache[lcore].len};
	}
	if (likely(recent->len < RDMAPMD_CACHE_LIMIT(recent->cache))) {
		recent->cache->objs[recent->len++] = mbuf;
		recent->cache->len = recent->len;
	} else {
		put_bulk(pool, (void *[]){mbuf}, 1);
		recent->len = recent->cache->len;
	}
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
	struct recent recent = {0};
	struct batch batch;

	batch.pool = NULL;
	batch.count = 0;
	for (; slot != end; slot++) {
		struct rte_mbuf *mbuf = *slot;

		if (unlikely(mbuf == NULL))
			continue;
		if (unlikely(!RTE_MBUF_DIRECT(mbuf) || rte_mbuf_refcnt_read(mbuf) != 1)) {
			if (RTE_MBUF_HAS_EXTBUF(mbuf) && !RTE_MBUF_HAS_PINNED_EXTBUF(mbuf))
				break;
			/* Detaching a clone puts another mbuf in some cache. */
			recent.pool = NULL;
			mbuf = prefree_shared(mbuf);
			if (mbuf == NULL)
				continue;
		} else if (mbuf->next != NULL) {
			mbuf->next = NULL;
			mbuf->nb_segs = 1;
		}
		put_one(&recent, &batch, mbuf, lcore);
	}
	batch_flush(&batch);
	return slot;
}

/* Free @count mbufs, which do not wrap. Stops after taking out an external one, and returns it. */
static struct rte_mbuf *
free_each(struct rdmapmd_tx_ring *ring, uint32_t count)
{
	struct rte_mbuf **first = &ring->mbufs[ring->tail & ring->mbuf_mask];
	unsigned int lcore = rte_lcore_id();
	/* Two copies, so that neither tests the lcore for each mbuf. */
	struct rte_mbuf **stop = lcore < RTE_MAX_LCORE
					 ? free_slots(first, first + count, lcore)
					 : free_slots(first, first + count, LCORE_ID_ANY);

	ring->tail += stop - first;
	if (stop == first + count)
		return NULL;
	ring->tail++;
	return *stop;
}

bool
rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end)
{
	while (ring->tail != end) {
		uint32_t first = ring->tail & ring->mbuf_mask;
		uint32_t count = RTE_MIN(end - ring->tail, ring->mbuf_mask + 1 - first);
		struct rte_mbuf *external;

		if (ring->tail == ring->simple) {
			put_bulk(ring->simple_pool, (void **)&ring->mbufs[first], count);
			ring->tail += count;
			ring->simple += count;
			continue;
		}
		external = free_each(ring, RTE_MIN(count, ring->simple - ring->tail));
		if (external == NULL)
			continue;
		/* Its callback may free or unmap memory, which waits for every queue's gate. */
		rdmapmd_gate_leave(&ring->gate);
		rte_pktmbuf_free_seg(external);
		if (!rdmapmd_gate_try(&ring->gate) && !rdmapmd_gate_wait(&ring->gate))
			return false;
	}
	/* A writer may have come by, and found an error or given up. */
	return likely(!(ring->gate.state & (GATE_FAILED | GATE_STALE))) || rdmapmd_tx_enter(ring);
}

int
rdmapmd_tx_cleanup(void *queue, uint32_t packets)
{
	struct rdmapmd_tx_ring *ring = queue;
	uint32_t freed = 0;
	uint32_t end;

	if (!rdmapmd_tx_enter(ring))
		return 0;
	for (end = ring->tail; end != ring->completed && (packets == 0 || freed < packets); end++) {
		const struct rte_mbuf *mbuf = ring->mbufs[end & ring->mbuf_mask];

		freed += mbuf != NULL && mbuf->next == NULL;
	}
	if (rdmapmd_tx_free(ring, end)) {
		if (packets == 0 || freed < packets)
			rdmapmd_tx_request_completion(ring);
		rdmapmd_gate_leave(&ring->gate);
	}
	return (int)freed;
}
