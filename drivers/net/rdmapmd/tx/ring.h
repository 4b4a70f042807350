/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing to a send ring, and reading its completions. */
#ifndef RDMAPMD_TX_RING_H
#define RDMAPMD_TX_RING_H

#include <rte_io.h>

#include "free.h"

/* CQEs kept for the one that reports an error. */
#define TX_CQ_RESERVE 2u

/* 0 in the primary process, 1 in a secondary: each maps the doorbell page for itself. */
extern unsigned int rdmapmd_tx_process;

/* Pass the gate, resetting a failed ring on the way. False if the queue cannot send. */
bool rdmapmd_tx_enter(struct rdmapmd_tx_ring *ring);

/* The functions below are for the thread that is inside the gate, or has claimed it. */

/* Count the packets from the WQE at @wqebb on as lost. */
void rdmapmd_tx_abandon(struct rdmapmd_tx_ring *ring, uint32_t wqebb);

/* Handle an error completion. The ring is then GATE_FAILED. */
void rdmapmd_tx_fail(struct rdmapmd_tx_ring *ring, const struct hw_cqe *cqe);

/* Make sure that a completion will come for everything posted. */
void rdmapmd_tx_request_completion(struct rdmapmd_tx_ring *ring);

/* Free the mbufs before @end. It may step outside the gate; false if it could not get back. */
bool rdmapmd_tx_reap(struct rdmapmd_tx_ring *ring, uint32_t end);

/* The NIC was reset: every held mbuf is complete, and the ring starts at WQEBB 0. */
void rdmapmd_tx_rewind(struct rdmapmd_tx_ring *ring);

void rdmapmd_tx_visit(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit);

/* As rte_eth_tx_done_cleanup(). */
int rdmapmd_tx_cleanup(void *queue, uint32_t packets);

static __rte_always_inline void
tx_write_control(const struct rdmapmd_tx_ring *ring, struct hw_wqe_head *head, uint16_t index,
		 uint8_t opcode, unsigned int segs)
{
	head->control.identity = rte_cpu_to_be_64((uint64_t)index << 40 | (uint64_t)opcode << 32 |
						  (ring->qpn | segs));
	head->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_FIRST_ERROR << 32);
}

/* The segments before the first pointer, in a WQE with this many bytes of header inline. */
static __rte_always_inline unsigned int
tx_inline_segs(uint32_t len)
{
	return (HW_INLINE_OFFSET + len + HW_SEG - 1) / HW_SEG;
}

static __rte_always_inline struct hw_wqe_head *
tx_wqe(const struct rdmapmd_tx_ring *ring, uint32_t wqebb)
{
	return (struct hw_wqe_head *)(ring->wqes + (size_t)(wqebb & ring->wqebb_mask) * HW_WQEBB);
}

static __rte_always_inline unsigned int
tx_wqebbs(unsigned int segs)
{
	return (segs + HW_SEGS_PER_WQEBB - 1) / HW_SEGS_PER_WQEBB;
}

/* Free segments. One WQEBB is kept for a NOP, so this is negative while that NOP fills the ring. */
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

/* Would a WQE of this size run past the end of either ring? */
static __rte_always_inline bool
tx_wraps(const struct rdmapmd_tx_ring *ring, unsigned int wqebbs, unsigned int mbufs)
{
	return (ring->posted & ring->wqebb_mask) + wqebbs - 1 > ring->wqebb_mask ||
	       (ring->head & ring->mbuf_mask) + mbufs > ring->mbuf_mask + 1;
}

void rdmapmd_tx_wrap(struct rdmapmd_tx_ring *ring, unsigned int wqebbs, unsigned int mbufs);

/* Finish the WQE at ring->posted, whose @mbufs are in the slots from ring->head on. */
static __rte_always_inline void
tx_commit(struct rdmapmd_tx_ring *ring, struct hw_wqe_head *head, uint8_t opcode, unsigned int segs,
	  unsigned int mbufs)
{
	if (unlikely(tx_wraps(ring, tx_wqebbs(segs), mbufs)))
		rdmapmd_tx_wrap(ring, tx_wqebbs(segs), mbufs);
	tx_write_control(ring, head, ring->posted, opcode, segs);
	ring->posted += tx_wqebbs(segs);
	ring->head += mbufs;
	ring->last = head;
}

static __rte_always_inline bool
tx_can_signal(const struct rdmapmd_tx_ring *ring)
{
	return ring->marks_head - ring->cq.index + TX_CQ_RESERVE <= ring->cq.mask;
}

/* Ask for a completion on the newest WQE, which the NIC must not know of yet. */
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
	/* The NIC may fetch a WQE as soon as the record covers it. */
	rte_io_wmb();
	*ring->doorbell_record = rte_cpu_to_be_32((uint16_t)ring->posted);
	/* It reads the record when the register is written, which is uncached: no flush follows. */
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

/* Hand the new WQEs, which end with @last, to the NIC. */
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
