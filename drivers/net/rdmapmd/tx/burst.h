/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The body of every Tx burst. A file for each instruction set defines what vector.h needs and the
 * burst's name, TX_BURST, and then includes this.
 */
#ifndef RDMAPMD_TX_BURST_H
#define RDMAPMD_TX_BURST_H

#include "stall.h"
#include "vector.h"

/* Fetching more lines than this ahead would crowd out the packets'. */
#define TX_MAX_PREFETCH 48u

static __rte_noinline unsigned int
post_pointers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, size_t done)
{
	return tx_post_empws(ring, pkts, count, done, false);
}

static __rte_noinline unsigned int
post_inline(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, size_t done)
{
	return tx_post_empws(ring, pkts, count, done, true);
}

static __rte_noinline unsigned int
post_empws(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	struct tx_run *run = tx_run_open(ring);
	size_t done;

	run->max_inline = tx_run_max_inline(ring);
	done = tx_run_add_vectors(ring, pkts, count, tx_first_seg(run->wqe), 1,
				  RTE_MAX(run->max_inline + 1, (size_t)TX_MIN_LEN), 0);
	run->flags = done != 0 ? ring->alike.expected[1] : 0;
	run->offloads = done != 0 ? ring->alike.offloads : 0;
	if (done != count)
		return run->max_inline != 0 ? post_inline(ring, pkts, count, done)
					    : post_pointers(ring, pkts, count, done);
	tx_empw_next(ring, tx_first_seg(run->wqe) + count, false);
	tx_run_close(ring, count, count, 0);
	return count;
}

/* A WQEBB for each packet, with its Ethernet header inline: for a VLAN tag, or as the NIC needs. */
static __rte_noinline unsigned int
post_headers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, size_t tag)
{
	struct tx_run run = *tx_run_open(ring);
	uint64_t offloads;

	count = tx_run_add_vectors(
		ring, pkts, RTE_MIN(count, RTE_PTR_DIFF(run.end, run.wqe) / HW_WQEBB),
		tx_first_seg(run.wqe) + 1, HW_SEGS_PER_WQEBB,
		RTE_MAX(tx_run_max_inline(ring), HW_L2_INLINE) + 1, HW_L2_INLINE - tag);
	offloads = ring->alike.offloads;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(pkts[i], const uint8_t *);
		uint8_t *header = (uint8_t *)run.wqe + HW_INLINE_OFFSET;
		uint16_t tci = pkts[i]->vlan_tci;

		tx_write_ethernet(run.wqe, offloads, HW_L2_INLINE);
		if (tag != 0) {
			memcpy(header + TX_VLAN_OFFSET + RTE_VLAN_HLEN, frame + TX_VLAN_OFFSET,
			       sizeof(rte_be16_t));
			tx_write_vlan(header, frame, tci);
		} else {
			memcpy(header, frame, HW_L2_INLINE);
		}
		tx_run_add(&run, MLX5_OPCODE_SEND, HW_SEGS_PER_WQEBB);
	}
	ring->run.last = run.last;
	ring->run.identity = run.identity;
	tx_run_close(ring, count, count, count * tag);
	return count;
}

/* The doorbell's barrier waits for the WQEs' cache lines, so fetch the next burst's early. */
static __rte_always_inline void
prefetch_wqebbs(const struct rdmapmd_tx_ring *ring, size_t count)
{
	const uint8_t *next = (const uint8_t *)tx_wqe(ring, ring->posted);

	for (const uint8_t *end = next + count * HW_WQEBB; next < end; next += 3L * HW_WQEBB) {
		rte_prefetch0_write(next);
		rte_prefetch0_write(next + HW_WQEBB);
		rte_prefetch0_write(next + 2L * HW_WQEBB);
	}
}

/* Post some leading packets in the fastest way that suits the first. 0 if there is none. */
static __rte_always_inline unsigned int
post_some(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, int count)
{
	uint64_t edits = pkts[0]->ol_flags & ring->offloads & TX_HEADER_FLAGS;
	int room = RTE_MIN(tx_mbuf_room(ring), tx_wqebb_room(ring));
	int some = RTE_MIN(count, (int)HW_EMPW_MAX_PACKETS);
	unsigned int posted = 0;

	some = RTE_MIN(some, room);
	if (likely(pkts[0]->nb_segs == 1 && some > 0)) {
		if (likely(edits == 0 && ring->empw))
			return post_empws(ring, pkts, some);
		if (TX_LANES != 0 && some >= (int)TX_VECTOR_WIDTH &&
		    ring->min_inline <= HW_L2_INLINE &&
		    (edits == RTE_MBUF_F_TX_VLAN || (edits == 0 && ring->min_inline != 0)))
			posted = post_headers(ring, pkts, some, edits != 0 ? RTE_VLAN_HLEN : 0);
	}
	return posted != 0 ? posted : rdmapmd_tx_send_run(ring, pkts, count);
}

/* Send packets until one stalls, with one doorbell. */
static __rte_noinline unsigned int
post(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	unsigned int sent = 0;
	uint32_t head, posted;

	if (unlikely(((!rdmapmd_gate_try(&ring->gate) ||
		       (tx_has_cqe(ring) && !tx_take_cqes(ring))) &&
		      !rdmapmd_tx_enter(ring)) ||
		     (!tx_free_simple(ring) && !rdmapmd_tx_reap(ring, ring->completed)))) {
		ring->stall = TX_NO_ROOM;
		return 0;
	}
	ring->credit = 0;
	head = ring->head;
	posted = ring->posted;
	while (sent < count) {
		unsigned int some = post_some(ring, &pkts[sent], count - sent);

		if (unlikely(some == 0)) {
			ring->stall = rdmapmd_tx_send(ring, pkts[sent]);
			if (ring->stall != TX_POSTED)
				break;
			some = 1;
		}
		sent += some;
	}
	if (ring->alike.lkey != ring->mp2mr.last->lkey)
		tx_forget_alike(ring);
	if (likely(sent != 0)) {
		if (ring->head - ring->signalled.head >= ring->signal_every.head ||
		    ring->posted - ring->signalled.posted >= ring->signal_every.posted ||
		    sent < count)
			tx_signal(ring, ring->run.last);
		tx_doorbell(ring, ring->run.last, sent);
		/* The next burst is likely to be like this one. */
		posted = ring->posted - posted;
		ring->shortcut = 0;
		if (ring->empw && ring->max_inline == 0 && (int32_t)(ring->simple - head) <= 0 &&
		    posted == tx_wqebbs(HW_HEAD_SEGS + sent))
			ring->shortcut = HW_EMPW_MAX_PACKETS;
		prefetch_wqebbs(ring, RTE_MIN(posted, TX_MAX_PREFETCH));
	} else if (count != 0 && ring->stall == TX_NO_ROOM) {
		if (ring->marks_head == ring->cq.index)
			rdmapmd_tx_request_completion(ring);
		rdmapmd_tx_watch(ring);
	}
	rdmapmd_gate_leave(&ring->gate);
	return sent;
}

static __rte_noinline uint16_t
burst_general(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	unsigned int sent = post(ring, pkts, count);

	return likely(sent == count) ? count : rdmapmd_tx_unstall(ring, pkts, count, sent, post);
}

/* Is there room for an eMPW before the end of either ring? A packet takes a WQEBB at most. */
static __rte_always_inline bool
has_credit(struct rdmapmd_tx_ring *ring, int count)
{
	int wqebbs, mbufs;

	ring->credit -= count;
	if (likely(ring->credit >= 0))
		return true;
	wqebbs = RTE_MIN(tx_wqebb_room(ring), tx_until_end(ring->posted, ring->wqebb_mask));
	mbufs = RTE_MIN(tx_mbuf_room(ring), tx_until_end(ring->head, ring->mbuf_mask));
	ring->credit = RTE_MIN(wqebbs - (int)tx_wqebbs(HW_HEAD_SEGS + count), mbufs - count);
	return ring->credit >= 0;
}

/*
 * The usual burst, with no call in it: one eMPW of simple packets with the same flags and the same
 * MR. At the first surprise burst_general() starts over; nothing has been posted by then.
 */
static __rte_always_inline uint16_t
tx_burst_simple(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, bool vectors,
		bool singles)
{
	struct rte_mbuf **slots;
	struct hw_wqe_head *head;
	uint64_t bytes = 0;
	uint64_t flags;
	size_t i = 0;

	if (unlikely(!rdmapmd_gate_try(&ring->gate) ||
		     (tx_has_cqe(ring) && (!tx_take_cqes(ring) || !tx_free_simple(ring))) ||
		     !has_credit(ring, count)))
		return burst_general(ring, pkts, count);
	head = tx_wqe(ring, ring->posted);
	slots = &ring->mbufs[ring->head & ring->mbuf_mask];
	if (vectors) {
		if (unlikely(ring->alike.empw_max_len != tx_max_len(ring)))
			return burst_general(ring, pkts, count);
		i = tx_add_vectors(ring, pkts, count, slots, tx_first_seg(head), 1, true, true,
				   &bytes);
		if (!singles && unlikely(i != count))
			return burst_general(ring, pkts, count);
		flags = ring->alike.expected[1];
		tx_write_ethernet(head, ring->alike.offloads, 0);
	} else {
		flags = pkts[0]->ol_flags & ring->offloads;
		if (flags != 0 &&
		    unlikely((flags & TX_HEADER_FLAGS) || !tx_flags_suffice(ring, flags)))
			return burst_general(ring, pkts, count);
		tx_write_ethernet(head, flags != 0 ? tx_checksums(flags) : 0, 0);
	}
	for (; singles && i != count; i++) {
		const struct rdmapmd_mp2mr_entry *mr = ring->mp2mr.last;
		struct rte_mbuf *mbuf = pkts[i];
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		size_t len = mbuf->data_len;

		if (unlikely(mbuf->pool != ring->simple_pool || !tx_is_alone(mbuf) ||
			     (mbuf->ol_flags & (ring->offloads | TX_ATTACHED_FLAGS)) != flags ||
			     len < TX_MIN_LEN || len > tx_max_len(ring) ||
			     !rdmapmd_range_holds(mr->range, data, data + len)))
			return burst_general(ring, pkts, count);
		tx_write_pointer(tx_first_seg(head) + i, data, len, mr->lkey);
		slots[i] = mbuf;
		bytes += len;
	}
	tx_write_control(head, tx_identity(ring),
			 !vectors && count == 1 ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW,
			 HW_HEAD_SEGS + count);
	ring->counters.packets += count;
	ring->counters.bytes += bytes;
	tx_advance(ring, tx_wqebbs(HW_HEAD_SEGS + count), count);
	if (ring->head - ring->signalled.head >= ring->signal_every.head)
		tx_signal(ring, head);
	tx_doorbell(ring, head, count);
	if (vectors)
		prefetch_wqebbs(ring, tx_wqebbs(HW_HEAD_SEGS + HW_EMPW_MAX_PACKETS));
	rdmapmd_gate_leave(&ring->gate);
	return count;
}

static __rte_noinline uint16_t
burst_singles(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	return tx_burst_simple(ring, pkts, count, false, true);
}

static __rte_noinline uint16_t
burst_both(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	return tx_burst_simple(ring, pkts, count, true, true);
}

static __rte_noinline uint16_t
burst_vectors(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	return tx_burst_simple(ring, pkts, count, true, false);
}

tx_burst_t TX_BURST;

uint16_t
TX_BURST(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_tx_ring *ring = queue;

	if (count - 1U >= ring->shortcut)
		return burst_general(ring, pkts, count);
	if (TX_LANES != 0 && count % TX_VECTOR_WIDTH == 0)
		return burst_vectors(ring, pkts, count);
	if (TX_LANES != 0 && count > TX_VECTOR_WIDTH)
		return burst_both(ring, pkts, count);
	return burst_singles(ring, pkts, count);
}

#endif
