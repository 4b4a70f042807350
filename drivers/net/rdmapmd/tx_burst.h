/* SPDX-License-Identifier: BSD-3-Clause */
/* The body of every Tx burst. A variant instantiates it with constant features. */
#ifndef RDMAPMD_TX_BURST_H
#define RDMAPMD_TX_BURST_H

#include "tx_ring.h"

#define TX_VECTOR_WIDTH 4u

/* An eMPW under construction: packets that share their checksum flags. */
struct tx_batch {
	struct mlx5_wqe_data_seg *next_seg;
	struct rte_mbuf **slots;
	struct rte_mbuf **pkts;
	size_t count;
	size_t limit;
	uint64_t bytes;
	uint64_t flags; /* the first packet's, of those that the queue obeys */
};

struct tx_variant {
	bool offloads;
	bool inlining;
	mp2mr_scan_t *scan;
	/* Optional. Adds simple mbufs from the table's last hit, while whole vectors of them come.
	 */
	void (*add_vectors)(struct rdmapmd_txq *txq, struct tx_batch *batch, bool offloads,
			    bool inlining);
	void (*copy_mbufs)(void **to, struct rte_mbuf **from, size_t count);
};

/* Copy a packet of at least TX_MIN_LEN bytes, reading nothing past its end. */
static __rte_always_inline void
tx_copy(uint8_t *to, const uint8_t *from, size_t len)
{
	if (likely(len >= 32)) {
		for (size_t at = 0; at + 32 < len; at += 32)
			memcpy(to + at, from + at, 32);
		memcpy(to + len - 32, from + len - 32, 32);
	} else {
		for (size_t at = 0; at + 8 < len; at += 8)
			memcpy(to + at, from + at, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	}
}

/* Add the next packet, whose segments must end by @end. False if it cannot join. */
static __rte_always_inline bool
tx_batch_add(struct rdmapmd_txq *txq, struct tx_batch *batch, const struct mlx5_wqe_data_seg *end,
	     uint32_t max_len, const struct tx_variant variant)
{
	struct rte_mbuf *mbuf = batch->pkts[batch->count];
	uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
	struct mlx5_wqe_data_seg *seg = batch->next_seg;
	uint32_t len = mbuf->data_len;

	if (unlikely(mbuf->nb_segs != 1 || len - TX_MIN_LEN > max_len - TX_MIN_LEN))
		return false;
	if (variant.offloads && unlikely((mbuf->ol_flags & txq->offloads) != batch->flags) &&
	    ((mbuf->ol_flags & txq->offloads & TX_HEADER_FLAGS) ||
	     tx_checksums(mbuf->ol_flags & txq->offloads) != tx_checksums(batch->flags)))
		return false;
	if (variant.inlining && len <= txq->max_inline) {
		size_t segs = (sizeof(seg->byte_count) + len + HW_SEG - 1) / HW_SEG;

		if (seg + segs > end)
			return false;
		seg->byte_count = rte_cpu_to_be_32(len | MLX5_INLINE_SEG);
		tx_copy((uint8_t *)seg + sizeof(seg->byte_count), (const uint8_t *)data, len);
		batch->next_seg += segs;
	} else {
		if ((variant.inlining && seg == end) ||
		    !mp2mr_lookup(&txq->mp2mr, txq->registry, data, len, &seg->lkey, variant.scan))
			return false;
		seg->byte_count = rte_cpu_to_be_32(len);
		seg->addr = rte_cpu_to_be_64(data);
		batch->next_seg++;
	}
	batch->slots[batch->count++] = mbuf;
	batch->bytes += len;
	if (!tx_is_simple(txq, mbuf)) {
		txq->simple = txq->head + batch->count;
		txq->simple_pool = mbuf->pool;
	}
	return true;
}

/* Post the leading packets that fit one eMPW, and return how many. */
static __rte_always_inline unsigned int
tx_post_batch(struct rdmapmd_txq *txq, struct rte_mbuf **pkts, unsigned int count,
	      const struct tx_variant variant)
{
	struct hw_send_head *head = tx_descriptor(txq, txq->posted);
	struct mlx5_wqe_data_seg *first = (struct mlx5_wqe_data_seg *)(head + 1);
	int room = RTE_MIN(tx_seg_room(txq), (int)HW_MAX_SEGS) - (int)HW_HEAD_SEGS;
	struct tx_batch batch = {
		.next_seg = first,
		.slots = &txq->mbufs[txq->head & txq->mbuf_mask],
		.pkts = pkts,
		.flags = variant.offloads ? pkts[0]->ol_flags & txq->offloads : 0,
	};
	bool alone;

	if (unlikely(room <= 0 || (batch.flags & TX_HEADER_FLAGS)))
		return 0;
	count = RTE_MIN(count, HW_EMPW_MAX_PACKETS);
	count = RTE_MIN(count, (unsigned int)room);
	batch.limit = RTE_MIN(count, tx_mbuf_room(txq));
	if (variant.add_vectors != NULL && batch.limit >= TX_VECTOR_WIDTH)
		variant.add_vectors(txq, &batch, variant.offloads, variant.inlining);
	if (batch.count != batch.limit) {
		uint32_t max_len = atomic_load_explicit(&txq->max_len, memory_order_relaxed);

		/* A burst from another pool than the last one's fails the vectors only once. */
		if (variant.add_vectors != NULL && !variant.inlining &&
		    batch.limit - batch.count > TX_VECTOR_WIDTH &&
		    tx_batch_add(txq, &batch, first + room, max_len, variant))
			variant.add_vectors(txq, &batch, variant.offloads, false);
		while (batch.count != batch.limit &&
		       tx_batch_add(txq, &batch, first + room, max_len, variant))
			;
	}
	if (unlikely(batch.count == 0))
		return 0;
	alone = batch.count == 1 && (!variant.inlining || batch.bytes > txq->max_inline);
	head->ethernet = (struct hw_ethernet_seg){.checksums = tx_checksums(batch.flags)};
	tx_commit(txq, head, alone ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW,
		  HW_HEAD_SEGS + (batch.next_seg - first), batch.count);
	txq->counters.packets += batch.count;
	txq->counters.bytes += batch.bytes;
	return batch.count;
}

/* Free the completed mbufs. Simple ones are copied to the cache, if it has room. */
static __rte_always_inline bool
tx_free_completed(struct rdmapmd_txq *txq, const struct tx_variant variant)
{
	size_t count = (uint16_t)(txq->completed - txq->tail);
	size_t first = txq->tail & txq->mbuf_mask;
	struct rte_mempool_cache *cache;

	if (variant.copy_mbufs == NULL || txq->simple != txq->tail ||
	    first + count > txq->mbuf_mask + 1U)
		return rdmapmd_tx_free(txq, txq->completed);
	cache = rdmapmd_pool_cache(txq->simple_pool, rte_lcore_id());
	if (unlikely(cache == NULL || cache->len + count > RDMAPMD_CACHE_LIMIT(cache)))
		return rdmapmd_tx_free(txq, txq->completed);
	variant.copy_mbufs(&cache->objs[cache->len], &txq->mbufs[first], count);
	cache->len += count;
	txq->tail = txq->completed;
	txq->simple = txq->completed;
	return true;
}

/* Pass the gate and make room. False, outside the gate, if the queue cannot send. */
static __rte_always_inline bool
tx_begin(struct rdmapmd_txq *txq, const struct tx_variant variant)
{
	if (unlikely(!rdmapmd_gate_try(&txq->gate) || !tx_poll(txq)) && !rdmapmd_tx_enter(txq))
		return false;
	return txq->completed == txq->tail || tx_free_completed(txq, variant);
}

/* Send packets until one stalls, with one doorbell. */
static __rte_always_inline unsigned int
tx_post(struct rdmapmd_txq *txq, struct rte_mbuf **pkts, unsigned int count,
	const struct tx_variant variant)
{
	unsigned int sent = 0;

	if (unlikely(!tx_begin(txq, variant))) {
		txq->stall = TX_NO_ROOM;
		return 0;
	}
	while (sent < count) {
		unsigned int batched = 0;

		if (likely(txq->empw && pkts[sent]->nb_segs == 1))
			batched = tx_post_batch(txq, &pkts[sent], count - sent, variant);
		if (batched == 0) {
			txq->stall = rdmapmd_tx_send(txq, pkts[sent]);
			if (txq->stall != TX_POSTED)
				break;
			batched = 1;
		}
		sent += batched;
	}
	if (likely(sent != 0)) {
		if (((uint16_t)(txq->head - txq->signalled.head) >= txq->signal_every.head ||
		     (uint16_t)(txq->posted - txq->signalled.posted) >= txq->signal_every.posted ||
		     unlikely(sent < count)) &&
		    likely(tx_can_signal(txq)))
			tx_signal(txq);
		tx_doorbell(txq);
	} else if (count != 0 && txq->stall == TX_NO_ROOM && txq->marks_head == txq->cq.index) {
		rdmapmd_tx_request_completion(txq);
	}
	rdmapmd_gate_leave(&txq->gate);
	return sent;
}

static __rte_always_inline uint16_t
tx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count, const struct tx_variant variant)
{
	unsigned int sent = tx_post(queue, pkts, count, variant);

	return likely(sent == count) ? count : rdmapmd_tx_unstall(queue, pkts, count, sent);
}

#endif
