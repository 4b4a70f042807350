/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing to a send ring, and reading its completions. */
#ifndef RDMAPMD_TX_RING_H
#define RDMAPMD_TX_RING_H

#include <rte_io.h>

#include "encode.h"

/* CQ entries kept for the one that reports an error. */
#define TX_CQ_RESERVE 2u

static __rte_always_inline struct hw_send_head *
tx_descriptor(const struct rdmapmd_txq *txq, uint32_t block)
{
	return (struct hw_send_head *)(txq->ring + (size_t)(block & txq->ring_mask) * HW_BLOCK);
}

static __rte_always_inline unsigned int
tx_blocks(unsigned int segs)
{
	return (segs + HW_SEGS_PER_BLOCK - 1) / HW_SEGS_PER_BLOCK;
}

/* Free segments. One block is kept for a NOP, so this is negative while that NOP fills the ring. */
static __rte_always_inline int
tx_seg_room(const struct rdmapmd_txq *txq)
{
	return (int)(txq->ring_mask + txq->done - txq->posted) * (int)HW_SEGS_PER_BLOCK;
}

static __rte_always_inline unsigned int
tx_mbuf_room(const struct rdmapmd_txq *txq)
{
	return txq->mbuf_mask + 1 + txq->tail - txq->head;
}

/* For an mbuf that is no chain. */
static __rte_always_inline bool
tx_is_simple(const struct rdmapmd_txq *txq, const struct rte_mbuf *mbuf)
{
	return mbuf->pool == txq->simple_pool && RTE_MBUF_DIRECT(mbuf) &&
	       rte_mbuf_refcnt_read(mbuf) == 1;
}

static __rte_always_inline bool
tx_can_batch(const struct rdmapmd_txq *txq, const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs == 1 && txq->empw &&
	       !(mbuf->ol_flags & txq->offloads & TX_HEADER_FLAGS);
}

/* Would a descriptor of this size run past the end of either ring? */
static __rte_always_inline bool
tx_wraps(const struct rdmapmd_txq *txq, unsigned int blocks, unsigned int mbufs)
{
	return (txq->posted & txq->ring_mask) + blocks - 1 > txq->ring_mask ||
	       (txq->head & txq->mbuf_mask) + mbufs > txq->mbuf_mask + 1;
}

void rdmapmd_tx_wrap(struct rdmapmd_txq *txq, unsigned int blocks, unsigned int mbufs);

/* Finish the descriptor at txq->posted, whose @mbufs are in the slots from txq->head on. */
static __rte_always_inline void
tx_commit(struct rdmapmd_txq *txq, struct hw_send_head *head, uint8_t opcode, unsigned int segs,
	  unsigned int mbufs)
{
	if (unlikely(tx_wraps(txq, tx_blocks(segs), mbufs)))
		rdmapmd_tx_wrap(txq, tx_blocks(segs), mbufs);
	tx_write_control(txq, head, txq->posted, opcode, segs);
	txq->posted += tx_blocks(segs);
	txq->head += mbufs;
	txq->last = head;
}

static __rte_always_inline bool
tx_can_signal(const struct rdmapmd_txq *txq)
{
	return txq->marks_head - txq->cq.index + TX_CQ_RESERVE <= txq->cq.mask;
}

/* Ask for a completion on the newest descriptor, which the NIC must not know of yet. */
static __rte_always_inline void
tx_signal(struct rdmapmd_txq *txq, struct hw_send_head *last)
{
	last->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_ALWAYS << 32);
	txq->signalled = (struct rdmapmd_tx_mark){txq->head, txq->posted};
	txq->marks[txq->marks_head++ & txq->cq.mask] = txq->signalled;
}

static __rte_always_inline void
tx_doorbell(struct rdmapmd_txq *txq, const struct hw_send_head *last)
{
	rte_be64_t identity = last->control.identity;
	/* The NIC may fetch a descriptor as soon as the record covers it. */
	rte_io_wmb();
	*txq->record = rte_cpu_to_be_32((uint16_t)txq->posted);
	/* It reads the record when the register is written. The page is uncached: no flush follows.
	 */
	rte_wmb();
	rte_write64_relaxed(identity, txq->doorbell[rdmapmd_tx_process]);
}

/* Take a successful completion. */
static __rte_always_inline void
tx_complete(struct rdmapmd_txq *txq)
{
	struct rdmapmd_tx_mark mark = txq->marks[txq->cq.index++ & txq->cq.mask];

	txq->completed = mark.head;
	txq->done = mark.posted;
	cq_release(&txq->cq);
}

/* Note all that the NIC has completed. False after an error. */
static inline bool
tx_poll(struct rdmapmd_txq *txq)
{
	const struct hw_cqe *cqe;

	while ((cqe = cq_peek(&txq->cq, txq->cq.index)) != NULL) {
		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != MLX5_CQE_REQ)) {
			rdmapmd_tx_fail(txq, cqe);
			return false;
		}
		tx_complete(txq);
	}
	return true;
}

/* Hand the new descriptors, which end with @last, to the NIC. */
static __rte_always_inline void
tx_publish(struct rdmapmd_txq *txq, struct hw_send_head *last, bool stalled)
{
	if ((txq->head - txq->signalled.head >= txq->signal_every.head ||
	     txq->posted - txq->signalled.posted >= txq->signal_every.posted || stalled) &&
	    likely(tx_can_signal(txq)))
		tx_signal(txq, last);
	tx_doorbell(txq, last);
}

#endif
