/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing to a send ring, and reading its completions. */
#ifndef RDMAPMD_TX_RING_H
#define RDMAPMD_TX_RING_H

#include <rte_io.h>

#include "tx.h"

/* CQ entries kept for the one that reports an error. */
#define TX_CQ_RESERVE 2u

static __rte_always_inline struct hw_send_head *
tx_descriptor(const struct rdmapmd_txq *txq, uint16_t block)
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
	return (txq->ring_mask - (uint16_t)(txq->posted - txq->done)) * (int)HW_SEGS_PER_BLOCK;
}

static __rte_always_inline unsigned int
tx_mbuf_room(const struct rdmapmd_txq *txq)
{
	return txq->mbuf_mask + 1U - (uint16_t)(txq->head - txq->tail);
}

/* For an mbuf that is no chain. */
static __rte_always_inline bool
tx_is_simple(const struct rdmapmd_txq *txq, const struct rte_mbuf *mbuf)
{
	return mbuf->pool == txq->simple_pool && RTE_MBUF_DIRECT(mbuf) &&
	       rte_mbuf_refcnt_read(mbuf) == 1;
}

static __rte_always_inline uint8_t
tx_checksums(uint64_t flags)
{
	bool l3 = flags & RTE_MBUF_F_TX_IP_CKSUM;
	bool l4 = flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG);

	if (!(flags & RTE_MBUF_F_TX_TUNNEL_MASK))
		return l3 * MLX5_ETH_WQE_L3_CSUM | l4 * MLX5_ETH_WQE_L4_CSUM;
	return (flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM ? MLX5_ETH_WQE_L3_CSUM : 0) |
	       l3 * HW_CSUM_INNER_L3 | l4 * HW_CSUM_INNER_L4;
}

void rdmapmd_tx_wrap(struct rdmapmd_txq *txq, unsigned int blocks, unsigned int mbufs);

/* Finish the descriptor at txq->posted, whose @mbufs are in the slots from txq->head on. */
static __rte_always_inline void
tx_commit(struct rdmapmd_txq *txq, struct hw_send_head *head, uint8_t opcode, unsigned int segs,
	  unsigned int mbufs)
{
	unsigned int blocks = tx_blocks(segs);

	head->control = (struct hw_control_seg){
		.index_opcode = rte_cpu_to_be_32((uint32_t)txq->posted << 8 | opcode),
		.qpn_segs = rte_cpu_to_be_32(txq->qpn | segs),
		.completion = RTE_BE32(HW_COMPLETE_FIRST_ERROR),
	};
	if (unlikely((txq->posted & txq->ring_mask) + blocks > txq->ring_mask + 1U ||
		     (txq->head & txq->mbuf_mask) + mbufs > txq->mbuf_mask + 1U))
		rdmapmd_tx_wrap(txq, blocks, mbufs);
	txq->last = txq->posted;
	txq->posted += blocks;
	txq->head += mbufs;
}

static __rte_always_inline bool
tx_can_signal(const struct rdmapmd_txq *txq)
{
	return txq->marks_head - txq->cq.index + TX_CQ_RESERVE <= txq->cq.mask;
}

/* Ask for a completion on the newest descriptor, which the NIC must not know of yet. */
static __rte_always_inline void
tx_signal(struct rdmapmd_txq *txq)
{
	tx_descriptor(txq, txq->last)->control.completion = RTE_BE32(HW_COMPLETE_ALWAYS);
	txq->signalled = (struct rdmapmd_tx_mark){txq->head, txq->posted};
	txq->marks[txq->marks_head++ & txq->cq.mask] = txq->signalled;
}

static __rte_always_inline void
tx_doorbell(struct rdmapmd_txq *txq)
{
	uint64_t control;

	memcpy(&control, tx_descriptor(txq, txq->last), sizeof(control));
	/* The NIC may fetch a descriptor as soon as the record covers it. */
	rte_io_wmb();
	*txq->record = rte_cpu_to_be_32(txq->posted);
	/* It reads the record when the register is written. The page is uncached: no flush follows.
	 */
	rte_wmb();
	rte_write64_relaxed(control, txq->doorbell[rdmapmd_tx_process]);
}

/* Note what the NIC has completed. False after an error. */
static __rte_always_inline bool
tx_poll(struct rdmapmd_txq *txq)
{
	const struct hw_cqe *cqe = cq_peek(&txq->cq, txq->cq.index);

	if (cqe == NULL)
		return true;
	do {
		struct rdmapmd_tx_mark mark = txq->marks[txq->cq.index & txq->cq.mask];

		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != MLX5_CQE_REQ)) {
			rdmapmd_tx_fail(txq, cqe);
			return false;
		}
		txq->completed = mark.head;
		txq->done = mark.posted;
		cqe = cq_peek(&txq->cq, ++txq->cq.index);
	} while (cqe != NULL);
	cq_release(&txq->cq);
	return true;
}

#endif
