/* SPDX-License-Identifier: BSD-3-Clause */
#include "free.h"

#define BATCH 64u

/* One operation on each pool, for as long as that pays. It reorders @mbufs. */
static __rte_noinline void
put_by_pool(struct rte_mbuf **mbufs, size_t count)
{
	for (size_t same = count; count != 0; mbufs += same, count -= same) {
		struct rte_mempool *pool = mbufs[0]->pool;
		size_t searched = same > 1 ? count : 1;

		same = 1;
		for (size_t i = 1; i < searched; i++) {
			struct rte_mbuf *mbuf = mbufs[i];

			if (mbuf->pool == pool) {
				mbufs[i] = mbufs[same];
				mbufs[same++] = mbuf;
			}
		}
		rte_mempool_put_bulk(pool, (void **)mbufs, same);
	}
}

/* Into its pool's cache, or else onto the list that ends at @rest. Returns the list's new end. */
static __rte_always_inline struct rte_mbuf **
put(struct rte_mbuf *mbuf, unsigned int lcore, struct rte_mbuf **rest)
{
	if (unlikely(mbuf->next != NULL))
		mbuf->next = NULL;
	if (unlikely(!rdmapmd_pool_has_cache(mbuf->pool, lcore) ||
		     !rdmapmd_cache_put_one(rdmapmd_lcore_cache(mbuf->pool, lcore), mbuf)))
		*rest++ = mbuf;
	return rest;
}

static __rte_noinline struct rte_mbuf *
prefree_shared(struct rte_mbuf *mbuf)
{
	return rte_pktmbuf_prefree_seg(mbuf);
}

/*
 * As rte_pktmbuf_detach(), whose way of freeing the direct mbuf costs as much as all the rest.
 * Returns that mbuf if the clone had the last reference to it.
 */
static __rte_always_inline struct rte_mbuf *
detach_clone(struct rte_mbuf *clone)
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
			return NULL;
		rte_mbuf_refcnt_set(direct, 1);
	}
	direct->nb_segs = 1;
	return direct;
}

/* Free up to BATCH mbufs one by one. Stops at an external one, and returns how many went. */
static __rte_always_inline size_t
free_each(struct rte_mbuf **slots, size_t count, unsigned int lcore)
{
	struct rte_mbuf *uncached[2 * BATCH];
	struct rte_mbuf **rest = uncached;
	struct rte_mbuf **slot = slots;

	for (; slot != slots + count; slot++) {
		struct rte_mbuf *mbuf = tx_mbuf_in(*slot);

		if (unlikely(!RTE_MBUF_DIRECT(mbuf) || !tx_is_alone(mbuf))) {
			if (RDMAPMD_DIRECT_CACHE && RTE_MBUF_CLONED(mbuf) && mbuf->refcnt == 1) {
				struct rte_mbuf *direct = detach_clone(mbuf);

				rest = direct != NULL ? put(direct, lcore, rest) : rest;
			} else if (RTE_MBUF_HAS_EXTBUF(mbuf) && !RTE_MBUF_HAS_PINNED_EXTBUF(mbuf)) {
				break;
			} else if (!tx_is_exclusive(mbuf) && prefree_shared(mbuf) == NULL) {
				continue;
			}
			mbuf->nb_segs = 1;
		}
		rest = put(mbuf, lcore, rest);
	}
	if (rest != uncached)
		put_by_pool(uncached, rest - uncached);
	return slot - slots;
}

void
rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end)
{
	unsigned int lcore = rte_lcore_id();

	while ((int32_t)(end - ring->tail) > 0) {
		struct rte_mbuf **slots = &ring->mbufs[ring->tail & ring->mbuf_mask];
		uint32_t count = RTE_MIN(end - ring->tail, (~ring->tail & ring->mbuf_mask) + 1);
		uint32_t freed;

		if (ring->bulk_from == ring->tail) {
			ring->bulk_from = ring->tail += count;
			tx_copy_mbufs((void **)slots, slots, count);
			rte_mempool_put_bulk(ring->bulk_pool, (void **)slots, count);
			continue;
		}
		count = RTE_MIN(count, ring->bulk_from - ring->tail);
		count = RTE_MIN(count, BATCH);
		/* Two copies, so that neither tests the lcore for each mbuf. */
		freed = lcore < RTE_MAX_LCORE ? free_each(slots, count, lcore)
					      : free_each(slots, count, LCORE_ID_ANY);
		ring->tail += freed;
		if (freed != count)
			return;
	}
}
