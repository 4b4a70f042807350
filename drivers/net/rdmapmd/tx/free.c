/* SPDX-License-Identifier: BSD-3-Clause */
#include "free.h"

#define BATCH 64u

/* Where freed mbufs go: to their pool's cache, or else together to the pool itself. */
struct sink {
	unsigned int lcore;
	struct rte_mempool *pool;
	size_t count;
	void **batch;
};

static __rte_noinline void
put_bulk(struct rte_mempool *pool, void *const *mbufs, unsigned int count)
{
	rte_mempool_put_bulk(pool, mbufs, count);
}

static __rte_always_inline void
sink_flush(struct sink *sink)
{
	if (sink->count != 0 && RDMAPMD_DIRECT_CACHE)
		rte_mempool_ops_enqueue_bulk(sink->pool, sink->batch, sink->count);
	else if (sink->count != 0)
		put_bulk(sink->pool, sink->batch, sink->count);
	sink->count = 0;
}

static __rte_always_inline void
sink_put(struct sink *sink, struct rte_mbuf *mbuf)
{
	struct rte_mempool *pool = mbuf->pool;

	if (unlikely(mbuf->next != NULL))
		mbuf->next = NULL;
	if (likely(rdmapmd_pool_has_cache(pool, sink->lcore))) {
		if (unlikely(!rdmapmd_cache_put_one(rdmapmd_lcore_cache(pool, sink->lcore), mbuf)))
			put_bulk(pool, (void *[]){mbuf}, 1);
		return;
	}
	if (sink->pool != pool || sink->count == BATCH)
		sink_flush(sink);
	sink->pool = pool;
	sink->batch[sink->count++] = mbuf;
}

static __rte_noinline struct rte_mbuf *
prefree_shared(struct rte_mbuf *mbuf)
{
	return rte_pktmbuf_prefree_seg(mbuf);
}

/* As rte_pktmbuf_detach(), whose way of freeing the direct mbuf costs as much as all the rest. */
static __rte_always_inline void
detach_clone(struct sink *sink, struct rte_mbuf *clone)
{
	struct rte_mbuf *direct = rte_mbuf_from_indirect(clone);
	size_t priv_size = rte_pktmbuf_priv_size(clone->pool);

	clone->buf_len = rte_pktmbuf_data_room_size(clone->pool);
	clone->priv_size = priv_size;
	clone->buf_addr = (char *)(clone + 1) + priv_size;
	rte_mbuf_iova_set(clone, rte_mempool_virt2iova(clone) + sizeof(*clone) + priv_size);
	rte_pktmbuf_reset_headroom(clone);
	clone->data_len = 0;
	clone->ol_flags = 0;
	if (rte_mbuf_refcnt_read(direct) != 1) {
		if (rte_mbuf_refcnt_update(direct, -1) != 0)
			return;
		rte_mbuf_refcnt_set(direct, 1);
	}
	direct->nb_segs = 1;
	sink_put(sink, direct);
}

/* Free the mbufs in [@slot, @end) one by one. Stops at an external one, and returns its slot. */
static __rte_always_inline struct rte_mbuf **
free_slots(struct rte_mbuf **slot, struct rte_mbuf **end, unsigned int lcore)
{
	void *batch[BATCH];
	struct sink sink = {.lcore = lcore, .batch = batch};

	for (; slot != end; slot++) {
		struct rte_mbuf *mbuf = tx_mbuf_in(*slot);

		if (unlikely(!RTE_MBUF_DIRECT(mbuf) || !tx_is_alone(mbuf))) {
			if (RDMAPMD_DIRECT_CACHE && RTE_MBUF_CLONED(mbuf) && mbuf->refcnt == 1)
				detach_clone(&sink, mbuf);
			else if (RTE_MBUF_HAS_EXTBUF(mbuf) && !RTE_MBUF_HAS_PINNED_EXTBUF(mbuf))
				break;
			else if (!tx_is_plain(mbuf, mbuf->pool) && prefree_shared(mbuf) == NULL)
				continue;
			mbuf->nb_segs = 1;
		}
		sink_put(&sink, mbuf);
	}
	sink_flush(&sink);
	return slot;
}

static __rte_noinline uint32_t
free_each(struct rte_mbuf **first, uint32_t count)
{
	unsigned int lcore = rte_lcore_id();

	/* Two copies, so that neither tests the lcore for each mbuf. */
	return (lcore < RTE_MAX_LCORE ? free_slots(first, first + count, lcore)
				      : free_slots(first, first + count, LCORE_ID_ANY)) -
	       first;
}

static __rte_always_inline void
free_plain(struct rte_mempool *pool, struct rte_mbuf **slots, size_t count)
{
	void **restrict to = rdmapmd_cache_put(rdmapmd_pool_cache(pool), count);

	if (likely(to != NULL)) {
		for (size_t i = 0; i < count; i++)
			to[i] = tx_mbuf_in(slots[i]);
		return;
	}
	for (size_t i = 0; i < count; i++)
		slots[i] = tx_mbuf_in(slots[i]);
	put_bulk(pool, (void **)slots, count);
}

void
rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end)
{
	while ((int32_t)(end - ring->tail) > 0) {
		struct rte_mbuf **first = &ring->mbufs[ring->tail & ring->mbuf_mask];
		uint32_t count = RTE_MIN(end - ring->tail, (~ring->tail & ring->mbuf_mask) + 1);
		uint32_t not_simple = ring->simple - ring->tail;

		if (not_simple > ring->chained) {
			uint32_t odd = RTE_MIN(count, not_simple - ring->chained);

			count = free_each(first, odd);
			ring->tail += count;
			if (count != odd)
				return;
			continue;
		}
		ring->tail += count;
		if (count > not_simple)
			ring->simple = ring->tail;
		free_plain(ring->simple_pool, first, count);
	}
}
