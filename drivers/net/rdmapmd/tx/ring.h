/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing to a send ring, and reading its completions. */
#ifndef RDMAPMD_TX_RING_H
#define RDMAPMD_TX_RING_H

#include <rte_io.h>

#include "free.h"
#include "os/trace.h"

/* CQEs kept for the one that reports an error. */
#define TX_CQ_RESERVE 2u

/* 0 in the primary process, 1 in a secondary: each maps the doorbell page for itself. */
extern unsigned int rdmapmd_tx_process;

/* Pass the gate, resetting a failed ring on the way. False if the queue cannot send. */
bool rdmapmd_tx_enter(struct rdmapmd_tx_ring *ring);

/* As rte_eth_tx_done_cleanup() and rte_eth_tx_descriptor_status(). */
int rdmapmd_tx_cleanup(void *queue, uint32_t packets);
int rdmapmd_tx_descriptor_status(void *queue, uint16_t offset);

/* The functions below are for the thread that is inside the gate, or has claimed it. */

/* Note all that the NIC has completed. False after an error: the ring is then GATE_FAILED. */
bool rdmapmd_tx_poll(struct rdmapmd_tx_ring *ring);

/* Count the packets from the WQE at @wqebb on as lost. */
void rdmapmd_tx_abandon(struct rdmapmd_tx_ring *ring, uint32_t wqebb);

/* Make sure that a completion will come for everything posted. */
void rdmapmd_tx_request_completion(struct rdmapmd_tx_ring *ring);

/* The application waits for the NIC: say so, once, if a completion is long overdue. */
void rdmapmd_tx_watch(struct rdmapmd_tx_ring *ring);

/*
 * Free the mbufs before @end. For a free callback it steps outside the gate, and the callback may
 * use the queue. False, outside the gate, if the queue cannot send.
 */
bool rdmapmd_tx_reap(struct rdmapmd_tx_ring *ring, uint32_t end);

/* The NIC was reset: every held mbuf is complete, and the ring starts at WQEBB 0. */
void rdmapmd_tx_rewind(struct rdmapmd_tx_ring *ring);

/* A process died inside the gate. What it may have freed is forgotten, and the ring is reset. */
void rdmapmd_tx_orphaned(struct rdmapmd_tx_ring *ring);

void rdmapmd_tx_visit(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit);

/* Move what @wqebbs and @mbufs more would put past the end of each ring to its start. */
void rdmapmd_tx_wrap(struct rdmapmd_tx_ring *ring, unsigned int wqebbs, unsigned int mbufs);

static __rte_always_inline struct hw_wqe_head *
tx_wqe(const struct rdmapmd_tx_ring *ring, uint32_t wqebb)
{
	return (struct hw_wqe_head *)(ring->wqes + (size_t)(wqebb & ring->wqebb_mask) * HW_WQEBB);
}

static __rte_always_inline size_t
tx_wqebbs(size_t segs)
{
	return (segs + HW_SEGS_PER_WQEBB - 1) / HW_SEGS_PER_WQEBB;
}

/* The segments before the first pointer, in a WQE with this many bytes of header inline. */
static __rte_always_inline size_t
tx_inline_segs(size_t len)
{
	return (HW_INLINE_OFFSET + len + HW_SEG - 1) / HW_SEG;
}

/* One WQEBB is kept for a NOP, so this is negative while that NOP fills the ring. */
static __rte_always_inline int
tx_wqebb_room(const struct rdmapmd_tx_ring *ring)
{
	return (int)(ring->wqebb_mask + ring->done - ring->posted);
}

/* Negative while a chain is held that is longer than the ring. */
static __rte_always_inline int
tx_mbuf_room(const struct rdmapmd_tx_ring *ring)
{
	return (int)(ring->size + ring->tail - ring->head);
}

/* How many places there are from @index to the end of its ring. */
static __rte_always_inline int
tx_until_end(uint32_t index, uint32_t mask)
{
	return (int)(~index & mask) + 1;
}

/* The first word of a control segment at ring->posted, to which opcode and size must be added. */
static __rte_always_inline uint64_t
tx_identity(const struct rdmapmd_tx_ring *ring)
{
	return (uint64_t)(uint16_t)ring->posted << 40 | ring->qpn;
}

static __rte_always_inline void
tx_write_control(struct hw_wqe_head *head, uint64_t identity, uint64_t opcode, size_t segs)
{
	head->control.identity = rte_cpu_to_be_64(identity + (opcode << 32) + segs);
	head->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_FIRST_ERROR << 32);
}

/* Make the WQEs from ring->posted on, and their @mbufs from ring->head on, part of the ring. */
static __rte_always_inline void
tx_advance(struct rdmapmd_tx_ring *ring, unsigned int wqebbs, unsigned int mbufs)
{
	/* If this process is killed, the head must cover no slot that is yet to be written. */
	rte_compiler_barrier();
	ring->posted += wqebbs;
	ring->head += mbufs;
}

/* Ask for a completion on the newest WQE, which the NIC must not know of yet. */
static __rte_always_inline bool
tx_signal(struct rdmapmd_tx_ring *ring, struct hw_wqe_head *last)
{
	struct rdmapmd_tx_mark mark = {ring->head, ring->posted};

	if (unlikely(ring->marks_head - ring->cq.index + TX_CQ_RESERVE > ring->cq.mask))
		return false;
	ring->signalled = mark;
	ring->marks[ring->marks_head++ & ring->cq.mask] = mark;
	last->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_ALWAYS << 32);
	return true;
}

/* Hand the new WQEs, which hold @packets and end with @last, to the NIC. */
static __rte_always_inline void
tx_doorbell(struct rdmapmd_tx_ring *ring, const struct hw_wqe_head *last, uint16_t packets)
{
	rte_be64_t identity = last->control.identity;
	rte_be32_t posted = rte_cpu_to_be_32((uint16_t)ring->posted);

	/* The NIC may fetch a WQE, and its data, as soon as the record covers it. */
	rte_io_wmb();
	*ring->doorbell_record = posted;
	/* It reads the record when the register is written. */
	rte_wmb();
	rte_write64_relaxed(identity, ring->doorbell[rdmapmd_tx_process]);
	/* A write to a write-combining page could otherwise wait in the CPU for the next one. */
	if (packets & ring->flush_mask)
		rte_wmb();
	rdmapmd_trace_tx_doorbell(ring->port_id, ring->queue_id, ring->posted, ring->done);
}

/* Whatever the NIC writes to a CQE changes its owner bit or its opcode. */
static __rte_always_inline bool
tx_has_cqe(const struct rdmapmd_tx_ring *ring)
{
	return cqe_op_own(ring->cqe) != ring->cqe_unwritten;
}

/* Take the successful completions. False if ring->cqe is then an error, for rdmapmd_tx_poll(). */
static __rte_always_inline bool
tx_take_cqes(struct rdmapmd_tx_ring *ring)
{
	for (;;) {
		uint8_t op_own = cqe_op_own(ring->cqe);
		uint8_t bits = op_own ^ cq_owner(&ring->cq, ring->cq.index);
		struct rdmapmd_tx_mark mark;

		if ((bits & MLX5_CQE_OWNER_MASK) || op_own >= HW_CQE_INVALID) {
			ring->cqe_unwritten = op_own;
			return true;
		}
		if (unlikely(HW_CQE_OPCODE(op_own) != MLX5_CQE_REQ)) {
			ring->cqe_unwritten = ~op_own;
			return false;
		}
		mark = ring->marks[ring->cq.index++ & ring->cq.mask];
		ring->cqe = cq_entry(&ring->cq, ring->cq.index);
		/* Its read barrier also keeps the reuse of WQEs and mbufs behind the read above. */
		cq_release(&ring->cq);
		ring->completed = mark.head;
		ring->done = mark.posted;
	}
}

#endif
