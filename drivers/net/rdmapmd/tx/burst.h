/* SPDX-License-Identifier: BSD-3-Clause */
/* The body of every Tx burst. A variant instantiates it with constant features. */
#ifndef RDMAPMD_TX_BURST_H
#define RDMAPMD_TX_BURST_H

#include "batch.h"

/* Free the completed mbufs by copying them to their pool's cache. False if that cannot be done. */
static __rte_always_inline bool
tx_free_simple(struct rdmapmd_txq *txq, const struct tx_variant variant)
{
	uint32_t count = txq->completed - txq->tail;
	uint32_t first = txq->tail & txq->mbuf_mask;
	struct rte_mempool_cache *cache;

	if (count == 0)
		return true;
	if (variant.copy_mbufs == NULL || txq->simple != txq->tail ||
	    first + count - 1 > txq->mbuf_mask)
		return false;
	cache = rdmapmd_pool_cache(txq->simple_pool);
	if (unlikely(cache == NULL || cache->len + count > RDMAPMD_CACHE_LIMIT(cache)))
		return false;
	txq->tail += count;
	txq->simple += count;
	cache->len += count;
	variant.copy_mbufs(&cache->objs[cache->len - count], &txq->mbufs[first], count);
	return true;
}

/* Pass the gate and make room. False, outside the gate, if the queue cannot send. */
static __rte_always_inline bool
tx_begin(struct rdmapmd_txq *txq, const struct tx_variant variant)
{
	if (unlikely(!rdmapmd_gate_try(&txq->gate) || !tx_poll(txq)) && !rdmapmd_tx_enter(txq))
		return false;
	return tx_free_simple(txq, variant) || rdmapmd_tx_free(txq, txq->completed);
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
		unsigned int posted = 0;

		if (likely(tx_can_batch(txq, pkts[sent])))
			posted = tx_post_batch(txq, &pkts[sent], count - sent, variant);
		else
			posted = rdmapmd_tx_send_run(txq, &pkts[sent], count - sent);
		if (posted == 0) {
			txq->stall = rdmapmd_tx_send(txq, pkts[sent]);
			if (txq->stall != TX_POSTED)
				break;
			posted = 1;
		}
		sent += posted;
	}
	if (likely(sent != 0))
		tx_publish(txq, txq->last, sent < count);
	else if (count != 0 && txq->stall == TX_NO_ROOM && txq->marks_head == txq->cq.index)
		rdmapmd_tx_request_completion(txq);
	rdmapmd_gate_leave(&txq->gate);
	return sent;
}

static __rte_always_inline uint16_t
tx_burst(struct rdmapmd_txq *txq, struct rte_mbuf **pkts, uint16_t count,
	 const struct tx_variant variant)
{
	unsigned int sent = tx_post(txq, pkts, count, variant);

	return likely(sent == count) ? count : rdmapmd_tx_unstall(txq, pkts, count, sent);
}

/* The doorbell's barrier waits for the descriptor's cache lines, so fetch the next one's early. */
static __rte_always_inline void
tx_prefetch_ring(const struct rdmapmd_txq *txq)
{
	const uint8_t *next = (const uint8_t *)tx_descriptor(txq, txq->posted);

#pragma GCC unroll 9
	for (size_t block = 0; block < tx_blocks(HW_HEAD_SEGS + HW_EMPW_MAX_PACKETS); block++)
		__builtin_prefetch(next + block * HW_BLOCK, 1);
}

/*
 * The usual burst, with no call in it: 1 to 32 simple packets, and room for them before either
 * ring's end. At the first surprise @general starts over; nothing has been posted by then.
 */
static __rte_always_inline uint16_t
tx_burst_simple(struct rdmapmd_txq *txq, struct rte_mbuf **pkts, uint16_t count,
		const struct tx_variant variant,
		uint16_t (*general)(struct rdmapmd_txq *, struct rte_mbuf **, uint16_t))
{
	unsigned int segs = HW_HEAD_SEGS + count;
	const struct hw_cqe *cqe;
	struct tx_batch batch;

	if (unlikely((variant.offloads && (pkts[0]->ol_flags & txq->offloads & TX_HEADER_FLAGS)) ||
		     !rdmapmd_gate_try(&txq->gate) || txq->simple != txq->tail))
		return general(txq, pkts, count);
	cqe = cq_peek(&txq->cq, txq->cq.index);
	if (cqe != NULL) {
		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != MLX5_CQE_REQ))
			return general(txq, pkts, count);
		tx_complete(txq);
	}
	if (unlikely(!tx_free_simple(txq, variant) || (int)segs > tx_seg_room(txq) ||
		     count > tx_mbuf_room(txq) || tx_wraps(txq, tx_blocks(segs), count)))
		return general(txq, pkts, count);
	batch = tx_batch_open(txq, pkts, count, variant);
	tx_batch_add_simple(txq, &batch, variant);
	if (unlikely(batch.count != count))
		return general(txq, pkts, count);
	tx_batch_count(txq, &batch);
	tx_write_control(txq, batch.head, txq->posted,
			 count == 1 ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW, segs);
	txq->posted += tx_blocks(segs);
	txq->head += count;
	tx_publish(txq, batch.head, false);
	if (variant.add_vectors != NULL)
		tx_prefetch_ring(txq);
	rdmapmd_gate_leave(&txq->gate);
	return count;
}

#endif
