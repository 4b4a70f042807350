/* SPDX-License-Identifier: BSD-3-Clause */
/* Holding sent mbufs, and giving them back to their pools. All of it is done inside the gate. */
#ifndef RDMAPMD_TX_FREE_H
#define RDMAPMD_TX_FREE_H

#include "mem/cache.h"
#include "queue.h"

#define TX_ATTACHED_FLAGS (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL)

/* Slots, as many as fit the widest register that the file is compiled for. */
#ifdef __AVX2__
typedef uintptr_t tx_slots __attribute__((vector_size(32), aligned(1), may_alias));
#else
typedef uintptr_t tx_slots __attribute__((vector_size(16), aligned(1), may_alias));
#endif

/* Free the mbufs before @end, if any. Stops at one whose freeing may call the application. */
void rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end);

static __rte_always_inline struct rte_mbuf *
tx_mbuf_in(struct rte_mbuf *slot)
{
	return (struct rte_mbuf *)((uintptr_t)slot & ~TX_MORE_SEGS);
}

/* Is this the only reference to the mbuf and to its buffer? It can then go straight to its pool. */
static __rte_always_inline bool
tx_is_exclusive(const struct rte_mbuf *mbuf)
{
	return likely(RTE_MBUF_DIRECT(mbuf)) && likely(mbuf->refcnt == 1);
}

/* Unshared and unchained, in one test. */
static __rte_always_inline bool
tx_is_alone(const struct rte_mbuf *mbuf)
{
	uint32_t counts;

	RTE_BUILD_BUG_ON(offsetof(struct rte_mbuf, nb_segs) !=
			 offsetof(struct rte_mbuf, refcnt) + 2);
	memcpy(&counts, RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, refcnt)), sizeof(counts));
	return likely(counts == (1 << 16 | 1));
}

/* The mbufs to be held next are of @pool. */
static __rte_always_inline void
tx_expect_pool(struct rdmapmd_tx_ring *ring, struct rte_mempool *pool)
{
	if (unlikely(pool != ring->bulk_pool)) {
		ring->bulk_pool = pool;
		ring->bulk_from = ring->head;
	}
}

#define TX_COPY_STEP (4 * sizeof(tx_slots) / sizeof(void *))

static __rte_always_inline void
tx_copy_step(void **to, struct rte_mbuf *const *slots)
{
	for (size_t i = 0; i < 4; i++)
		((tx_slots *)to)[i] = ((const tx_slots *)slots)[i] & ~TX_MORE_SEGS;
}

static __rte_always_inline void
tx_copy_mbufs(void **to, struct rte_mbuf *const *slots, size_t count)
{
	if (unlikely(count < TX_COPY_STEP)) {
		while (count-- != 0) {
			to[count] = tx_mbuf_in(slots[count]);
			rte_compiler_barrier(); /* or this short loop is vectorised too */
		}
		return;
	}
	/* The last step may overlap the one before. */
	while (count > TX_COPY_STEP) {
		count -= TX_COPY_STEP;
		tx_copy_step(&to[count], &slots[count]);
	}
	tx_copy_step(to, slots);
}

/* The NIC has a copy of this segment. It joins the completed ones, and goes as the burst ends. */
static __rte_always_inline void
tx_release(struct rdmapmd_tx_ring *ring, struct rte_mbuf *seg)
{
	ring->mbufs[(ring->tail - 1) & ring->mbuf_mask] = seg;
	/* If this process is killed, the tail must cover no slot that is yet to be written. */
	rte_compiler_barrier();
	ring->tail--;
}

/* The same, but straight to its pool's cache if it can. Returns the next segment. */
static __rte_always_inline struct rte_mbuf *
tx_release_seg(struct rdmapmd_tx_ring *ring, struct rte_mbuf *seg)
{
	const unsigned int lcore = rte_lcore_id();
	struct rte_mbuf *next = seg->next;

	if (likely(rdmapmd_pool_has_cache(seg->pool, lcore)) && tx_is_exclusive(seg) &&
	    rdmapmd_cache_put_one(rdmapmd_lcore_cache(seg->pool, lcore), seg)) {
		seg->nb_segs = 1;
		seg->next = NULL;
	} else {
		tx_release(ring, seg);
	}
	return next;
}

/* The same for a run's copied packets, which go straight to their pool's cache if they can. */
static __rte_always_inline void
tx_release_all(struct rdmapmd_tx_ring *ring, struct rte_mbuf **mbufs, size_t count)
{
	void **to = ring->run.bulk ? rdmapmd_cache_put(rdmapmd_pool_cache(ring->bulk_pool), count)
				   : NULL;

	if (likely(to != NULL))
		tx_copy_mbufs(to, mbufs, count);
	while (unlikely(to == NULL) && count-- != 0)
		tx_release(ring, mbufs[count]);
}

/* Free the completed mbufs by copying them to their pool's cache. False if that cannot be done. */
static __rte_always_inline bool
tx_free_to_cache(struct rdmapmd_tx_ring *ring)
{
	uint32_t count = ring->completed - ring->tail;
	uint32_t first = ring->tail & ring->mbuf_mask;
	void **to;

	if (count == 0)
		return true;
	if (unlikely(ring->bulk_from != ring->tail || first + count - 1 > ring->mbuf_mask))
		return false;
	to = rdmapmd_cache_put(rdmapmd_pool_cache(ring->bulk_pool), count);
	if (unlikely(to == NULL))
		return false;
	ring->bulk_from = ring->tail = ring->completed;
	tx_copy_mbufs(to, &ring->mbufs[first], count);
	return true;
}

#endif
