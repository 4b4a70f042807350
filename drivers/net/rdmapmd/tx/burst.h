/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The body of every vector burst. A file for each instruction set defines what usual.h needs and
 * the burst's name, TX_BURST, and then includes this.
 */
#ifndef RDMAPMD_TX_BURST_H
#define RDMAPMD_TX_BURST_H

#include "send.h"
#include "usual.h"

/* Of so many bursts in a row that are not usual, only the first two are given to the first tier. */
#define USUAL_RETRY 32u

static __rte_noinline unsigned int
post_pointers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	return tx_post_empws(ring, pkts, count, TX_BY_POINTER);
}

static __rte_noinline unsigned int
post_copies(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	return ring->flags & RTE_MBUF_F_TX_VLAN ? tx_post_empws(ring, pkts, count, TX_COPY_AND_TAG)
						: tx_post_empws(ring, pkts, count, TX_COPY_SMALL);
}

/* The first packet, and those behind it that an eMPW cannot hold either. */
static __rte_noinline unsigned int
post_solos(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
	   enum rdmapmd_tx_event *stall)
{
	struct rte_mbuf **next = pkts;
	enum rdmapmd_tx_event event;

	do {
		/* Following a chain waits for each mbuf in turn, so start on a later one. */
		if (likely(next + 2 < pkts + count))
			rte_prefetch0(next[2]->next);
		if (((*next)->ol_flags & ring->flags) == 0)
			event = tx_send(ring, *next, UINT64_MAX);
		else if (unlikely((*next)->ol_flags & ring->clock.flag))
			event = rdmapmd_tx_send_timed(ring, *next);
		else
			event = tx_send(ring, *next, 0);
	} while (likely(event == TX_OK) && ++next != pkts + count &&
		 !(tx_suits_empw(ring, *next) && ring->empw));
	/* Behind others it may only have met the ring's end, so it gets a run of its own first. */
	if (next == pkts)
		*stall = event;
	return next - pkts;
}

/* Give each packet to the first tier that takes it, until one meets a @stall. */
static __rte_always_inline unsigned int
post(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
     enum rdmapmd_tx_event *stall)
{
	bool usual = ring->unusual_bursts % USUAL_RETRY < 2;
	unsigned int sent = 0;

	for (*stall = TX_OK; sent < count && *stall == TX_OK; rdmapmd_tx_close_run(ring)) {
		unsigned int some = 0;

		if (unlikely(!rdmapmd_tx_open_run(ring, pkts[sent]))) {
			*stall = TX_NO_ROOM;
			break;
		}
		if (usual)
			some = tx_post_usual(ring, &pkts[sent], count - sent);
		if (some == 0) {
			usual = false;
			tx_void_memo(ring);
		}
		if (some == 0 && tx_suits_empw(ring, pkts[sent]) && ring->empw)
			some = ring->max_empw_copy != 0
				       ? post_copies(ring, &pkts[sent], count - sent)
				       : post_pointers(ring, &pkts[sent], count - sent);
		if (some == 0)
			some = post_solos(ring, &pkts[sent], count - sent, stall);
		sent += some;
	}
	ring->unusual_bursts = usual ? 0 : ring->unusual_bursts + 1;
	return sent;
}

static __rte_noinline uint16_t
burst_any(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	struct tx_retry retry = {0};
	unsigned int sent = 0;

	while (rdmapmd_tx_begin(ring)) {
		enum rdmapmd_tx_event stall;
		unsigned int some = post(ring, &pkts[sent], count - sent, &stall);

		rdmapmd_tx_end(ring, some, stall);
		sent += some;
		if (stall == TX_OK || stall == TX_NO_ROOM ||
		    !rdmapmd_tx_unstall(ring, pkts, &sent, stall, &retry))
			break;
	}
	return sent;
}

static __rte_noinline uint16_t
free_and_leave(struct rdmapmd_tx_ring *ring, uint16_t sent)
{
	if (rdmapmd_tx_reap(ring, ring->completed))
		rdmapmd_gate_leave(&ring->gate);
	return sent;
}

/*
 * Do @count packets in @needed WQEBBs fit into both rings before their ends? The credit counts a
 * WQEBB for each packet, which no eMPW exceeds.
 */
static __rte_always_inline bool
take_credit(struct rdmapmd_tx_ring *ring, int count, int needed)
{
	if (unlikely(ring->memo.credit < count)) {
		int wqebbs, mbufs;

		if (ring->memo.shape != TX_SHAPE_EMPW)
			return false;
		wqebbs = RTE_MIN(tx_wqebb_room(ring), tx_until_end(ring->posted, ring->wqebb_mask));
		mbufs = RTE_MIN(tx_mbuf_room(ring), tx_until_end(ring->head, ring->mbuf_mask));
		if (wqebbs < needed || mbufs < count)
			return false;
		wqebbs = RTE_MAX(wqebbs, count);
		ring->memo.credit = RTE_MIN(wqebbs, mbufs);
	}
	ring->memo.credit -= count;
	return true;
}

/*
 * The usual burst, with no call in it: one eMPW from the first tier. At the first surprise
 * burst_any() starts over; nothing has been posted by then.
 */
static __rte_always_inline uint16_t
burst_usual(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, int count)
{
	const int wqebbs = (int)tx_wqebbs(HW_HEAD_SEGS + count);
	struct hw_wqe_head *head;
	uint64_t bytes = 0;
	bool completions;

	if (unlikely(!rdmapmd_gate_try(&ring->gate) || !take_credit(ring, count, wqebbs)))
		return burst_any(ring, pkts, count);
	/*
	 * Lines that the NIC has touched are not in the cache. Those of the WQEs up to the next
	 * completion come together with this one's, so that the bursts in between wait for none.
	 */
	rte_prefetch0(ring->cqe);
	rte_prefetch0_write((const void *)(uintptr_t)ring->doorbell_record);
	if (ring->head == ring->signalled.head)
		tx_prefetch_wqebbs(ring, ring->posted + wqebbs, ring->memo.wqebbs_per_signal);
	head = tx_wqe(ring, ring->posted);
	if (unlikely(!tx_write_usual(ring, pkts, count, tx_next_slot(ring), tx_first_seg(head), 1,
				     true, &bytes))) {
		tx_void_memo(ring);
		return burst_any(ring, pkts, count);
	}
	tx_write_control(head, tx_identity(ring), HW_OPCODE_EMPW, HW_HEAD_SEGS + count);
	tx_write_ethernet(head, ring->memo.offloads, 0);
	completions = tx_has_cqe(ring);
	if (completions && unlikely(!tx_take_cqes(ring)))
		return burst_any(ring, pkts, count);
	ring->counters.packets += count;
	ring->counters.bytes += bytes;
	tx_advance(ring, wqebbs, count, ring->memo.exclusive);
	if (tx_wants_signal(ring)) {
		ring->memo.wqebbs_per_signal =
			RTE_MIN(ring->posted - ring->signalled.posted, TX_MAX_PREFETCH);
		tx_signal(ring, head);
	}
	tx_doorbell(ring, head, count);
	if (completions && !tx_free_to_cache(ring))
		return free_and_leave(ring, count);
	rdmapmd_gate_leave(&ring->gate);
	return count;
}

/* A copy of its own needs no vector registers, and so has less to save and set up. */
static __rte_noinline uint16_t
burst_of_one(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts)
{
	return burst_usual(ring, pkts, 1);
}

static __rte_noinline uint16_t
burst_of_some(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, int count)
{
	return burst_usual(ring, pkts, count);
}

uint16_t
TX_BURST(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	if (unlikely(queue == NULL))
		return 0;
	if (count - 2U < HW_EMPW_MAX_PACKETS - 1)
		return burst_of_some(queue, pkts, count);
	return count == 1 ? burst_of_one(queue, pkts) : burst_any(queue, pkts, count);
}

#endif
