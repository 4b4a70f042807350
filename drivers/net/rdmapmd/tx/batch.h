/* SPDX-License-Identifier: BSD-3-Clause */
/* Building one eMPW: a descriptor for up to 32 unchained packets that share their checksum flags.
 */
#ifndef RDMAPMD_TX_BATCH_H
#define RDMAPMD_TX_BATCH_H

#include "ring.h"

#define TX_VECTOR_WIDTH 4u

struct tx_batch {
	struct hw_wqe_head *head;
	struct mlx5_wqe_data_seg *next_seg;
	struct rte_mbuf **next_slot;
	struct rte_mbuf **pkts;
	size_t count;
	size_t limit;
	uint64_t bytes;
	uint64_t flags; /* the first packet's, of those that the queue obeys */
};

/* The constants that a burst function is compiled with. */
struct tx_variant {
	bool offloads;
	bool inlining;

	mp2mr_scan_t *scan;
	/* Optional. As tx_batch_add_simple(), for as long as whole vectors of packets come. */
	void (*add_vectors)(struct rdmapmd_tx_ring *ring, struct tx_batch *batch, bool offloads,
			    bool inlining);
	/* Optional. The same for packets that are in the table, simple or not. */
	void (*add_mixed_vectors)(struct rdmapmd_tx_ring *ring, struct tx_batch *batch,
				  bool offloads, bool inlining);
	/* Optional. It may copy up to seven more. */
	void (*copy_mbufs)(void **to, struct rte_mbuf **from, size_t count);
};

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_batch_first_seg(const struct tx_batch *batch)
{
	return (struct mlx5_wqe_data_seg *)(batch->head + 1);
}

static __rte_always_inline struct tx_batch
tx_batch_open(const struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t limit,
	      const struct tx_variant variant)
{
	struct tx_batch batch = {
		.head = tx_descriptor(ring, ring->posted),
		.next_slot = &ring->mbufs[ring->head & ring->mbuf_mask],
		.pkts = pkts,
		.limit = limit,
		.flags = variant.offloads ? pkts[0]->ol_flags & ring->offloads : 0,
	};

	batch.next_seg = tx_batch_first_seg(&batch);
	return batch;
}

/* @spread is the longest packet's length less the shortest's. */
static __rte_always_inline bool
tx_batch_accepts(const struct rdmapmd_tx_ring *ring, const struct tx_batch *batch,
		 const struct rte_mbuf *mbuf, uint32_t spread, const struct tx_variant variant)
{
	uint64_t flags = variant.offloads ? mbuf->ol_flags & ring->offloads : 0;

	if (unlikely(mbuf->nb_segs != 1 || (uint32_t)mbuf->data_len - TX_MIN_LEN > spread))
		return false;
	return likely(flags == batch->flags) ||
	       (!(flags & TX_HEADER_FLAGS) && tx_checksums(flags) == tx_checksums(batch->flags));
}

static __rte_always_inline uint32_t
tx_length_spread(const struct rdmapmd_tx_ring *ring)
{
	return atomic_load_explicit(&ring->max_len, memory_order_relaxed) - TX_MIN_LEN;
}

/* Add the leading packets that are simple and lie in the table's last hit. */
static __rte_always_inline void
tx_batch_add_simple(struct rdmapmd_tx_ring *ring, struct tx_batch *batch,
		    const struct tx_variant variant)
{
	if (variant.add_vectors != NULL && batch->limit - batch->count >= TX_VECTOR_WIDTH)
		variant.add_vectors(ring, batch, variant.offloads, variant.inlining);
	for (; batch->count != batch->limit; batch->count++) {
		struct rte_mbuf *mbuf = batch->pkts[batch->count];
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		uint32_t len = mbuf->data_len;

		if (unlikely(
			    !tx_is_simple(ring, mbuf) ||
			    !tx_batch_accepts(ring, batch, mbuf, tx_length_spread(ring), variant) ||
			    !rdmapmd_range_holds(ring->mp2mr.last, data, data + len) ||
			    (variant.inlining && len <= ring->max_inline)))
			break;
		tx_write_pointer(batch->next_seg++, data, len, ring->mp2mr.last_lkey);
		*batch->next_slot++ = mbuf;
		batch->bytes += len;
	}
}

/* The NIC will not read an inlined mbuf, so a plain one goes straight to its pool's cache. */
static __rte_always_inline bool
tx_free_inlined(struct rte_mbuf *mbuf, const struct rte_mempool *pool,
		struct rte_mempool_cache *cache)
{
	if (mbuf->pool != pool || !RTE_MBUF_DIRECT(mbuf) || rte_mbuf_refcnt_read(mbuf) != 1 ||
	    cache->len >= RDMAPMD_CACHE_LIMIT(cache))
		return false;
	cache->objs[cache->len++] = mbuf;
	return true;
}

/* What is held so far must be freed with care; the next simple mbufs are of the latest pool. */
static __rte_always_inline void
tx_batch_end_simple(struct rdmapmd_tx_ring *ring, const struct tx_batch *batch)
{
	ring->simple = ring->head + (batch->next_slot - &ring->mbufs[ring->head & ring->mbuf_mask]);
	ring->simple_pool = batch->next_slot[-1]->pool;
}

/* Add packets of any pool, up to @limit in all, whose segments end by @end. */
static __rte_always_inline void
tx_batch_add_any(struct rdmapmd_tx_ring *ring, struct tx_batch *batch, size_t limit,
		 const struct mlx5_wqe_data_seg *end, const struct tx_variant variant)
{
	struct rte_mempool *pool = variant.inlining ? batch->pkts[batch->count]->pool : NULL;
	struct rte_mempool_cache *cache = variant.inlining ? rdmapmd_pool_cache(pool) : NULL;
	struct rte_mbuf **first_slot = batch->next_slot;
	uint32_t spread = tx_length_spread(ring);
	int hit = -1;

	if (cache == NULL)
		pool = NULL;
	for (; batch->count != limit; batch->count++) {
		struct rte_mbuf *mbuf = batch->pkts[batch->count];
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		struct mlx5_wqe_data_seg *seg = batch->next_seg;
		size_t len = mbuf->data_len;
		int slot;

		if (!tx_batch_accepts(ring, batch, mbuf, spread, variant))
			break;
		if (variant.inlining && len <= ring->max_inline) {
			size_t segs = (sizeof(seg->byte_count) + len + HW_SEG - 1) / HW_SEG;

			if (seg + segs > end)
				break;
			seg->byte_count = rte_cpu_to_be_32(len | MLX5_INLINE_SEG);
			tx_copy((uint8_t *)seg + sizeof(seg->byte_count), (const uint8_t *)data,
				len);
			batch->next_seg += segs;
			batch->bytes += len;
			if (!tx_free_inlined(mbuf, pool, cache))
				*batch->next_slot++ = mbuf;
			continue;
		}
		if (variant.inlining && seg == end)
			break;
		slot = mp2mr_find(&ring->mp2mr, ring->registry, data, data + len, variant.scan);
		if (unlikely(slot < 0))
			break;
		hit = slot;
		tx_write_pointer(batch->next_seg++, data, len,
				 ring->mp2mr.lkey[(unsigned int)slot]);
		*batch->next_slot++ = mbuf;
		batch->bytes += len;
	}
	if (hit >= 0)
		mp2mr_set_last(&ring->mp2mr, hit);
	if (batch->next_slot != first_slot)
		tx_batch_end_simple(ring, batch);
}

static __rte_always_inline void
tx_batch_count(struct rdmapmd_tx_ring *ring, const struct tx_batch *batch)
{
	tx_write_ethernet(batch->head, tx_checksums(batch->flags), 0, 0);
	ring->counters.packets += batch->count;
	ring->counters.bytes += batch->bytes;
}

/* Post the leading packets that fit one eMPW, and return how many. The first can be batched. */
static __rte_always_inline unsigned int
tx_post_batch(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
	      const struct tx_variant variant)
{
	int room = RTE_MIN(tx_seg_room(ring), (int)HW_MAX_SEGS) - (int)HW_HEAD_SEGS;
	unsigned int limit = RTE_MIN(count, HW_EMPW_MAX_PACKETS);
	bool inlines = variant.inlining && pkts[0]->data_len <= ring->max_inline;
	struct rte_mbuf **first_slot;
	struct mlx5_wqe_data_seg *end;
	struct tx_batch batch;

	limit = RTE_MIN(limit, tx_mbuf_room(ring));
	if (unlikely(room <= 0 || limit == 0))
		return 0;
	batch = tx_batch_open(ring, pkts, RTE_MIN(limit, (unsigned int)room), variant);
	first_slot = batch.next_slot;
	end = batch.next_seg + room;
	if (!inlines) {
		/* A burst from another pool than the last one's is simple from its second packet
		 * on. */
		if (pkts[0]->pool != ring->simple_pool &&
		    pkts[0]->pool == pkts[batch.limit > 1]->pool)
			tx_batch_add_any(ring, &batch, 1, end, variant);
		if (batch.count != batch.limit && tx_is_simple(ring, pkts[batch.count]))
			tx_batch_add_simple(ring, &batch, variant);
		if (variant.add_mixed_vectors != NULL &&
		    batch.limit - batch.count >= TX_VECTOR_WIDTH)
			variant.add_mixed_vectors(ring, &batch, variant.offloads, variant.inlining);
	}
	if (batch.count != batch.limit)
		tx_batch_add_any(ring, &batch, batch.limit, end, variant);
	if (unlikely(batch.count == 0))
		return 0;
	tx_batch_count(ring, &batch);
	tx_commit(ring, batch.head,
		  batch.count == 1 && !inlines ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW,
		  HW_HEAD_SEGS + (batch.next_seg - tx_batch_first_seg(&batch)),
		  batch.next_slot - first_slot);
	return batch.count;
}

#endif
