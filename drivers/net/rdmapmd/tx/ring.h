/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing to a send ring, and reading its completions. */
#ifndef RDMAPMD_TX_RING_H
#define RDMAPMD_TX_RING_H

#include <rte_io.h>

#include "encode.h"

/* CQ entries kept for the one that reports an error. */
#define TX_CQ_RESERVE 2u

static __rte_always_inline struct hw_wqe_head *
tx_descriptor(const struct rdmapmd_tx_ring *ring, uint32_t block)
{
	return (struct hw_wqe_head *)(ring->wqes + (size_t)(block & ring->wqebb_mask) * HW_WQEBB);
}

static __rte_always_inline unsigned int
tx_blocks(unsigned int segs)
{
	return (segs + HW_SEGS_PER_WQEBB - 1) / HW_SEGS_PER_WQEBB;
}

/* Free segments. One block is kept for a NOP, so this is negative while that NOP fills the ring. */
static __rte_always_inline int
tx_seg_room(const struct rdmapmd_tx_ring *ring)
{
	return (int)(ring->wqebb_mask + ring->done - ring->posted) * (int)HW_SEGS_PER_WQEBB;
}

static __rte_always_inline unsigned int
tx_mbuf_room(const struct rdmapmd_tx_ring *ring)
{
	return ring->mbuf_mask + 1 + ring->tail - ring->head;
}

/* For an mbuf that is no chain. */
static __rte_always_inline bool
tx_is_simple(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	return mbuf->pool == ring->simple_pool && RTE_MBUF_DIRECT(mbuf) &&
	       rte_mbuf_refcnt_read(mbuf) == 1;
}

static __rte_always_inline bool
tx_can_batch(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs == 1 && ring->empw &&
	       !(mbuf->ol_flags & ring->offloads & TX_HEADER_FLAGS);
}

/* Would a descriptor of this size run past the end of either ring? */
static __rte_always_inline bool
tx_wraps(const struct rdmapmd_tx_ring *ring, unsigned int blocks, unsigned int mbufs)
{
	return (ring->posted & ring->wqebb_mask) + blocks - 1 > ring->wqebb_mask ||
	       (ring->head & ring->mbuf_mask) + mbufs > ring->mbuf_mask + 1;
}

void rdmapmd_tx_wrap(struct rdmapmd_tx_ring *ring, unsigned int blocks, unsigned int mbufs);

/* Finish the descriptor at ring->posted, whose @mbufs are in the slots from ring->head on. */
static __rte_always_inline void
tx_commit(struct rdmapmd_tx_ring *ring, struct hw_wqe_head *head, uint8_t opcode, unsigned int segs,
	  unsigned int mbufs)
{
	if (unlikely(tx_wraps(ring, tx_blocks(segs), mbufs)))
		rdmapmd_tx_wrap(ring, tx_blocks(segs), mbufs);
	tx_write_control(ring, head, ring->posted, opcode, segs);
	ring->posted += tx_blocks(segs);
	ring->head += mbufs;
	ring->last = head;
}

static __rte_always_inline bool
tx_can_signal(const struct rdmapmd_tx_ring *ring)
{
	return ring->marks_head - ring->cq.index + TX_CQ_RESERVE <= ring->cq.mask;
}

/* Ask for a completion on the newest descriptor, which the NIC must not know of yet. */
static __rte_always_inline void
tx_signal(struct rdmapmd_tx_ring *ring, struct hw_wqe_head *last)
{
	last->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_ALWAYS << 32);
	ring->signalled = (struct rdmapmd_tx_mark){ring->head, ring->posted};
	ring->marks[ring->marks_head++ & ring->cq.mask] = ring->signalled;
}

static __rte_always_inline void
tx_doorbell(struct rdmapmd_tx_ring *ring, const struct hw_wqe_head *last)
{
	rte_be64_t identity = last->control.identity;
	/* The NIC may fetch a descriptor as soon as the record covers it. */
	rte_io_wmb();
	*ring->doorbell_record = rte_cpu_to_be_32((uint16_t)ring->posted);
	/* It reads the record when the register is written. The page is uncached: no flush follows.
	 */
	rte_wmb();
	rte_write64_relaxed(identity, ring->doorbell[rdmapmd_tx_process]);
}

/* Take a successful completion. */
static __rte_always_inline void
tx_complete(struct rdmapmd_tx_ring *ring)
{
	struct rdmapmd_tx_mark mark = ring->marks[ring->cq.index++ & ring->cq.mask];

	ring->completed = mark.head;
	ring->done = mark.posted;
	cq_release(&ring->cq);
}

/* Note all that the NIC has completed. False after an error. */
static inline bool
tx_poll(struct rdmapmd_tx_ring *ring)
{
	const struct hw_cqe *cqe;

	while ((cqe = cq_peek(&ring->cq, ring->cq.index)) != NULL) {
		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != MLX5_CQE_REQ)) {
			rdmapmd_tx_fail(ring, cqe);
			return false;
		}
		tx_complete(ring);
	}
	return true;
}

/* Hand the new descriptors, which end with @last, to the NIC. */
static __rte_always_inline void
tx_publish(struct rdmapmd_tx_ring *ring, struct hw_wqe_head *last, bool stalled)
{
	if ((ring->head - ring->signalled.head >= ring->signal_every.head ||
	     ring->posted - ring->signalled.posted >= ring->signal_every.posted || stalled) &&
	    likely(tx_can_signal(ring)))
		tx_signal(ring, last);
	tx_doorbell(ring, last);
}

#endif
