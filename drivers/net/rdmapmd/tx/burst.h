/* SPDX-License-Identifier: BSD-3-Clause */
/* The body of every Tx burst. A variant instantiates it with constant features. */
#ifndef RDMAPMD_TX_BURST_H
#define RDMAPMD_TX_BURST_H

#include "batch.h"

/* Free the completed mbufs by copying them to their pool's cache. False if that cannot be done. */
static __rte_always_inline bool
tx_free_simple(struct rdmapmd_tx_ring *ring, const struct tx_variant variant)
{
	uint32_t count = ring->completed - ring->tail;
	uint32_t first = ring->tail & ring->mbuf_mask;
	struct rte_mempool_cache *cache;

	if (count == 0)
		return true;
	if (variant.copy_mbufs == NULL || ring->simple != ring->tail ||
	    first + count - 1 > ring->mbuf_mask)
		return false;
	cache = rdmapmd_pool_cache(ring->simple_pool);
	if (unlikely(cache == NULL || cache->len + count > RDMAPMD_CACHE_LIMIT(cache)))
		return false;
	ring->tail += count;
	ring->simple += count;
	cache->len += count;
	variant.copy_mbufs(&cache->objs[cache->len - count], &ring->mbufs[first], count);
	return true;
}

/* Pass the gate and make room. False, outside the gate, if the queue cannot send. */
static __rte_always_inline bool
tx_begin(struct rdmapmd_tx_ring *ring, const struct tx_variant variant)
{
	if (unlikely(!rdmapmd_gate_try(&ring->gate) || !tx_poll(ring)) && !rdmapmd_tx_enter(ring))
		return false;
	return tx_free_simple(ring, variant) || rdmapmd_tx_free(ring, ring->completed);
}

/* Send packets until one stalls, with one doorbell. */
static __rte_always_inline unsigned int
tx_post(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
	const struct tx_variant variant)
{
	unsigned int sent = 0;

	if (unlikely(!tx_begin(ring, variant))) {
		ring->stall = TX_NO_ROOM;
		return 0;
	}
	while (sent < count) {
		unsigned int posted = 0;

		if (likely(tx_can_batch(ring, pkts[sent])))
			posted = tx_post_batch(ring, &pkts[sent], count - sent, variant);
		else
			posted = rdmapmd_tx_send_run(ring, &pkts[sent], count - sent);
		if (posted == 0) {
			ring->stall = rdmapmd_tx_send(ring, pkts[sent]);
			if (ring->stall != TX_POSTED)
				break;
			posted = 1;
		}
		sent += posted;
	}
	if (likely(sent != 0))
		tx_publish(ring, ring->last, sent < count);
	else if (count != 0 && ring->stall == TX_NO_ROOM && ring->marks_head == ring->cq.index)
		rdmapmd_tx_request_completion(ring);
	rdmapmd_gate_leave(&ring->gate);
	return sent;
}

static __rte_always_inline uint16_t
tx_burst(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, uint16_t count,
	 const struct tx_variant variant)
{
	unsigned int sent = tx_post(ring, pkts, count, variant);

	return likely(sent == count) ? count : rdmapmd_tx_unstall(ring, pkts, count, sent);
}

/* The doorbell's barrier waits for the descriptor's cache lines, so fetch the next one's early. */
static __rte_always_inline void
tx_prefetch_ring(const struct rdmapmd_tx_ring *ring)
{
	const uint8_t *next = (const uint8_t *)tx_descriptor(ring, ring->posted);

#pragma GCC unroll 9
	for (size_t block = 0; block < tx_blocks(HW_HEAD_SEGS + HW_EMPW_MAX_PACKETS); block++)
		__builtin_prefetch(next + block * HW_WQEBB, 1);
}

/*
 * The usual burst, with no call in it: 1 to 32 simple packets, and room for them before either
 * ring's end. At the first surprise @general starts over; nothing has been posted by then.
 */
static __rte_always_inline uint16_t
tx_burst_simple(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, uint16_t count,
		const struct tx_variant variant,
		uint16_t (*general)(struct rdmapmd_tx_ring *, struct rte_mbuf **, uint16_t))
{
	unsigned int segs = HW_HEAD_SEGS + count;
	const struct hw_cqe *cqe;
	struct tx_batch batch;

	if (unlikely((variant.offloads && (pkts[0]->ol_flags & ring->offloads & TX_HEADER_FLAGS)) ||
		     !rdmapmd_gate_try(&ring->gate) || ring->simple != ring->tail))
		return general(ring, pkts, count);
	cqe = cq_peek(&ring->cq, ring->cq.index);
	if (cqe != NULL) {
		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != MLX5_CQE_REQ))
			return general(ring, pkts, count);
		tx_complete(ring);
	}
	if (unlikely(!tx_free_simple(ring, variant) || (int)segs > tx_seg_room(ring) ||
		     count > tx_mbuf_room(ring) || tx_wraps(ring, tx_blocks(segs), count)))
		return general(ring, pkts, count);
	batch = tx_batch_open(ring, pkts, count, variant);
	tx_batch_add_simple(ring, &batch, variant);
	if (unlikely(batch.count != count))
		return general(ring, pkts, count);
	tx_batch_count(ring, &batch);
	tx_write_control(ring, batch.head, ring->posted,
			 count == 1 ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW, segs);
	ring->posted += tx_blocks(segs);
	ring->head += count;
	tx_publish(ring, batch.head, false);
	if (variant.add_vectors != NULL)
		tx_prefetch_ring(ring);
	rdmapmd_gate_leave(&ring->gate);
	return count;
}

#endif
