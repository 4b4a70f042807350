/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing to a send ring, and reading its completions. */
#ifndef RDMAPMD_TX_RING_H
#define RDMAPMD_TX_RING_H

#include <rte_io.h>

#include "free.h"
#include "os/trace.h"

/* CQEs kept for the one that reports an error. */
#define TX_CQ_RESERVE 2u
#define TX_BACKLOG_CQES 6u
#define TX_MAX_PREFETCH 48u /* WQEBBs; a CPU drops prefetches beyond about so many */
/* A WQE is begun only with room for the largest, and for a NOP behind it. */
#define TX_WQEBB_RESERVE (HW_MAX_SEGS / HW_SEGS_PER_WQEBB + 1)

/* 0 in the primary process, 1 in a secondary: each maps the doorbell page for itself. */
extern unsigned int rdmapmd_tx_process __attribute__((visibility("hidden")));

/* Pass the gate, reset a failed ring, and free what is complete. False if the queue cannot send. */
bool rdmapmd_tx_begin(struct rdmapmd_tx_ring *ring);

/* Hand the NIC the @sent packets that were posted since, up to a @stall, and leave the gate. */
void rdmapmd_tx_end(struct rdmapmd_tx_ring *ring, unsigned int sent, enum rdmapmd_tx_event stall);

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

/* Begin ring->run, which @first is to lead. False if there is no room for that packet. */
bool rdmapmd_tx_open_run(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *first);

/* Make the run part of the ring. */
void rdmapmd_tx_close_run(struct rdmapmd_tx_ring *ring);

static __rte_always_inline struct hw_wqe_head *
tx_wqe(const struct rdmapmd_tx_ring *ring, uint32_t wqebb)
{
	return (struct hw_wqe_head *)(ring->wqes + (size_t)(wqebb & ring->wqebb_mask) * HW_WQEBB);
}

static __rte_always_inline struct rte_mbuf **
tx_next_slot(const struct rdmapmd_tx_ring *ring)
{
	return &ring->mbufs[ring->head & ring->mbuf_mask];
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

/* At how many of the next WQEBBs a WQE may begin. It can be negative. */
static __rte_always_inline int
tx_wqebb_room(const struct rdmapmd_tx_ring *ring)
{
	return (int)(ring->wqebb_mask + 1 - TX_WQEBB_RESERVE + ring->done - ring->posted);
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

/* Make the WQEs from ring->posted on, and their @mbufs from ring->head on, part of the ring. */
static __rte_always_inline void
tx_advance(struct rdmapmd_tx_ring *ring, int wqebbs, int mbufs, bool bulk)
{
	/* If this process is killed, the head must cover no slot that is yet to be written. */
	rte_compiler_barrier();
	ring->posted += wqebbs;
	ring->head += mbufs;
	if (unlikely(!bulk))
		ring->bulk_from = ring->head;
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
	head->control.identity = htobe64(identity + (opcode << 32) + segs);
	head->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_FIRST_ERROR << 32);
}

/* A WQE's address, shifted so that the count of WQEBBs falls on the index in tx_identity(). */
static __rte_always_inline uint64_t
tx_as_index(const struct hw_wqe_head *wqe)
{
	return (uintptr_t)wqe * (RTE_BIT64(40) / HW_WQEBB);
}

/* Finish the run's next WQE, which ends at @end. Its index cannot wrap, as a run ends with the
 * ring. */
static __rte_always_inline void
tx_add_wqe(struct rdmapmd_tx_ring *ring, uint64_t opcode, void *end)
{
	struct hw_wqe_head *wqe = ring->run.wqe;

	tx_write_control(wqe, ring->run.identity + tx_as_index(wqe), opcode,
			 RTE_PTR_DIFF(end, wqe) / HW_SEG);
	ring->last_wqe = wqe;
	ring->run.wqe = RTE_PTR_ALIGN(end, HW_WQEBB);
}

static __rte_always_inline struct hw_data_seg *
tx_first_seg(struct hw_wqe_head *head)
{
	return (struct hw_data_seg *)(head + 1);
}

static __rte_always_inline void
tx_write_ethernet(struct hw_wqe_head *head, uint64_t offloads, size_t inline_len)
{
	head->ethernet.offloads = htobe64(offloads);
	head->ethernet.inline_word = htobe64((uint64_t)inline_len << 16);
}

/* Unlike DPDK's swaps, which are assembly, libc's let the compiler swap and store in one step. */
static __rte_always_inline void
tx_write_pointer(struct hw_data_seg *seg, uintptr_t data, uint32_t len, rte_be32_t lkey)
{
	*seg = (struct hw_data_seg){htobe32(len), lkey, htobe64(data)};
}

/* Copy, reading nothing past the end. A call of memcpy() would cost more. */
static __rte_always_inline void
tx_copy(uint8_t *to, const uint8_t *from, size_t len)
{
	const size_t step = sizeof(tx_slots);

	if (likely(len >= step)) {
		*(tx_slots *)to = *(const tx_slots *)from;
		for (size_t at = step; unlikely(at + step < len); at += step) {
			*(tx_slots *)(to + at) = *(const tx_slots *)(from + at);
			rte_compiler_barrier(); /* or the loop becomes that call */
		}
		*(tx_slots *)(to + len - step) = *(const tx_slots *)(from + len - step);
	} else if (len >= 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else if (len >= 8) {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	} else {
		while (len-- != 0) {
			to[len] = from[len];
			rte_compiler_barrier();
		}
	}
}

/* Write a frame's two addresses, which may overlap @to, and a VLAN tag behind them. */
static __rte_always_inline void
tx_write_vlan(uint8_t *to, const uint8_t *frame, uint16_t tci)
{
	rte_be32_t tag = htobe32((uint32_t)RTE_ETHER_TYPE_VLAN << 16 | tci);
	uint64_t front;
	uint32_t back;

	memcpy(&front, frame, sizeof(front));
	memcpy(&back, frame + sizeof(front), sizeof(back));
	memcpy(to, &front, sizeof(front));
	memcpy(to + sizeof(front), &back, sizeof(back));
	memcpy(to + sizeof(front) + sizeof(back), &tag, sizeof(tag));
}

/* Do enough mbufs wait for a completion? A NIC that is far behind is asked for half as many. */
static __rte_always_inline bool
tx_wants_signal(const struct rdmapmd_tx_ring *ring)
{
	uint32_t unsignalled = ring->head - ring->signalled.head;

	return unsignalled >= ring->signal_every.head &&
	       (likely(ring->marks_head - ring->cq.index < TX_BACKLOG_CQES) ||
		unsignalled >= 2 * ring->signal_every.head);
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

/*
 * Hand the new WQEs, which hold @packets and end with @last, to the NIC. The order and the barriers
 * are those of libmlx5's post_send_db() and net_mlx5's mlx5_doorbell_ring().
 */
static __rte_always_inline void
tx_doorbell(struct rdmapmd_tx_ring *ring, const struct hw_wqe_head *last, uint16_t packets)
{
	rte_be64_t identity = last->control.identity;
	rte_be32_t posted = htobe32((uint16_t)ring->posted);

	/* The NIC may fetch a WQE, and its data, as soon as the record covers it. */
	rte_io_wmb();
	*ring->doorbell_record = posted;
	/* It reads the record when the register is written. */
	rte_wmb();
	rte_write64_relaxed(identity, ring->doorbell[rdmapmd_tx_process]);
	/* A write to a write-combining page could otherwise wait in the CPU for the next one. */
	if (ring->flush != TX_FLUSH_NEVER && (ring->flush == TX_FLUSH_ALWAYS || packets % 64 != 0))
		rte_wmb();
	rdmapmd_trace_tx_doorbell(ring->port_id, ring->queue_id, ring->posted, ring->done);
}

/* The doorbell's barrier waits for the WQEs' cache lines, so they are fetched a burst ahead. */
static __rte_always_inline void
tx_prefetch_wqebbs(const struct rdmapmd_tx_ring *ring, uint32_t first, size_t count)
{
	const uint8_t *next = (const uint8_t *)tx_wqe(ring, first);

	for (const uint8_t *end = next + count * HW_WQEBB; next < end; next += 3L * HW_WQEBB) {
		rte_prefetch0_write(next);
		rte_prefetch0_write(next + HW_WQEBB);
		rte_prefetch0_write(next + 2L * HW_WQEBB);
	}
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
		struct rdmapmd_tx_mark mark;

		if (((op_own ^ cq_owner(&ring->cq, ring->cq.index)) & 1) ||
		    op_own >= HW_CQE_INVALID) {
			ring->cqe_unwritten = op_own;
			return true;
		}
		if (unlikely(HW_CQE_OPCODE(op_own) != HW_CQE_SENT)) {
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
