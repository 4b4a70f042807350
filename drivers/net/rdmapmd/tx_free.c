/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving sent mbufs back to their pools. */
#include "tx_ring.h"

#define BATCH 64u

/* Mbufs on their way to a pool that has no cache on this core, or a full one. */
struct batch {
	struct rte_mempool *pool;
	unsigned int count;
	void *mbufs[BATCH];
};

static __rte_noinline void
batch_flush(struct batch *batch)
{
	if (batch->count != 0)
		rte_mempool_put_bulk(batch->pool, batch->mbufs, batch->count);
	batch->count = 0;
}

static __rte_always_inline void
put_one(struct batch *batch, struct rte_mbuf *mbuf, unsigned int lcore)
{
	struct rte_mempool_cache *cache = rdmapmd_pool_cache(mbuf->pool, lcore);

	if (likely(cache != NULL && cache->len < RDMAPMD_CACHE_LIMIT(cache))) {
		cache->objs[cache->len++] = mbuf;
		return;
	}
	if (batch->pool != mbuf->pool || batch->count == BATCH)
		batch_flush(batch);
	batch->pool = mbuf->pool;
	batch->mbufs[batch->count++] = mbuf;
}

/* Free mbufs one by one, up to @end. Stops after taking out an external one, and returns it. */
static struct rte_mbuf *
free_each(struct rdmapmd_txq *txq, uint16_t end)
{
	struct rte_mbuf *const *slots = txq->mbufs;
	unsigned int lcore = rte_lcore_id();
	struct rte_mbuf *external = NULL;
	uint16_t mask = txq->mbuf_mask;
	uint16_t tail = txq->tail;
	struct batch batch;

	batch.pool = NULL;
	batch.count = 0;
	while (tail != end) {
		struct rte_mbuf *mbuf = slots[tail++ & mask];

		if (unlikely(mbuf == NULL))
			continue;
		if (unlikely(RTE_MBUF_HAS_EXTBUF(mbuf)) && !RTE_MBUF_HAS_PINNED_EXTBUF(mbuf)) {
			external = mbuf;
			break;
		}
		mbuf = rte_pktmbuf_prefree_seg(mbuf);
		if (likely(mbuf != NULL))
			put_one(&batch, mbuf, lcore);
	}
	batch_flush(&batch);
	txq->tail = tail;
	return external;
}

static void
free_simple(struct rdmapmd_txq *txq, uint16_t end)
{
	while (txq->tail != end) {
		unsigned int first = txq->tail & txq->mbuf_mask;
		unsigned int count = (uint16_t)(end - txq->tail);

		count = RTE_MIN(count, txq->mbuf_mask + 1U - first);
		rte_mempool_put_bulk(txq->simple_pool, (void **)&txq->mbufs[first], count);
		txq->tail += count;
	}
	txq->simple = end;
}

bool
rdmapmd_tx_free(struct rdmapmd_txq *txq, uint16_t end)
{
	while (txq->tail != end && txq->tail != txq->simple) {
		bool all = (uint16_t)(end - txq->tail) <= (uint16_t)(txq->simple - txq->tail);
		struct rte_mbuf *external = free_each(txq, all ? end : txq->simple);

		if (external == NULL)
			continue;
		/* Its callback may free or unmap memory, which waits for every queue's gate. */
		rdmapmd_gate_leave(&txq->gate);
		rte_pktmbuf_free_seg(external);
		if (!rdmapmd_gate_try(&txq->gate) && !rdmapmd_gate_wait(&txq->gate))
			return false;
	}
	if (txq->tail != end)
		free_simple(txq, end);
	/* A writer may have come by, and found an error or given up. */
	return likely(!(txq->gate.state & (GATE_FAILED | GATE_STALE))) || rdmapmd_tx_enter(txq);
}

int
rdmapmd_tx_cleanup(void *queue, uint32_t packets)
{
	struct rdmapmd_txq *txq = queue;
	uint32_t freed = 0;
	uint16_t end;

	if (!rdmapmd_tx_enter(txq))
		return 0;
	for (end = txq->tail; end != txq->completed && (packets == 0 || freed < packets); end++) {
		const struct rte_mbuf *mbuf = txq->mbufs[end & txq->mbuf_mask];

		freed += mbuf != NULL && mbuf->next == NULL;
	}
	if (rdmapmd_tx_free(txq, end)) {
		if (packets == 0 || freed < packets)
			rdmapmd_tx_request_completion(txq);
		rdmapmd_gate_leave(&txq->gate);
	}
	return (int)freed;
}
