/* SPDX-License-Identifier: BSD-3-Clause */
/* The last tier: any one packet, in a WQE of its own. */
#ifndef RDMAPMD_TX_SEND_H
#define RDMAPMD_TX_SEND_H

#include "tx.h"

/* What is left of a packet: @segs segments, from byte @skip of @seg on. */
struct tx_rest {
	struct rte_mbuf *seg;
	size_t segs;
	size_t skip;
};

/* Move the short leading segments from @rest to @header + @len. Returns the new @len. */
static __rte_always_inline size_t
tx_copy_leading(const struct rdmapmd_tx_ring *ring, uint8_t *header, size_t len,
		struct tx_rest *rest)
{
	size_t most = (HW_MAX_SEGS - rest->segs) * HW_SEG - HW_INLINE_OFFSET;

	most = RTE_MIN(most, ring->max_copy);
	do {
		const struct rte_mbuf *seg = rest->seg;
		size_t part = seg->data_len;

		if (len + part > most || unlikely(seg->ol_flags & ring->no_copy_flag))
			break;
		tx_copy(header + len, rte_pktmbuf_mtod(seg, const uint8_t *), part);
		len += part;
		rest->seg = seg->next;
	} while (--rest->segs != 0);
	return len;
}

/* Copy exactly @len bytes, and take them off @rest. */
static __rte_always_inline void
tx_copy_bytes(uint8_t *to, size_t len, struct tx_rest *rest)
{
	for (; len != 0; rest->seg = rest->seg->next, rest->segs--) {
		size_t part = RTE_MIN(len, rest->seg->data_len);

		tx_copy(to, rte_pktmbuf_mtod(rest->seg, const uint8_t *), part);
		if (part != rest->seg->data_len) {
			rest->skip = part;
			break;
		}
		to += part;
		len -= part;
	}
}

/*
 * Write what goes inline, less the tag: the short leading segments, and at least what the plan
 * needs. Returns its length with the tag.
 */
static __rte_always_inline size_t
tx_write_inline(const struct rdmapmd_tx_ring *ring, struct hw_wqe_head *head,
		const struct tx_plan *plan, struct tx_rest *rest)
{
	uint8_t *header = (uint8_t *)head + HW_INLINE_OFFSET;
	size_t len = plan->header_len;

	if (ring->max_copy != 0 && plan->mss == 0) {
		const struct tx_rest whole = *rest;
		size_t copied = tx_copy_leading(ring, header, plan->tag_len, rest);

		if (likely(copied >= HW_L2_INLINE && copied >= len))
			return copied;
		/* Too short a header is filled up from the next segment, or left out. */
		if (copied != plan->tag_len &&
		    (copied == plan->len || !(rest->seg->ol_flags & ring->no_copy_flag)))
			len = RTE_MAX(len, HW_L2_INLINE);
		*rest = whole;
	}
	if (unlikely(len > plan->len)) {
		/* The NIC would pad so short a frame with zeros too. */
		*tx_first_seg(head) = (struct hw_data_seg){0};
		tx_copy_bytes(header + plan->tag_len, plan->len - plan->tag_len, rest);
		return RTE_MAX(plan->len, HW_L2_INLINE);
	}
	tx_copy_bytes(header + plan->tag_len, len - plan->tag_len, rest);
	return len;
}

/* Chain the segments in the slots before @end again. @next and @left - 1 more follow them. */
static __rte_noinline __rte_cold void
tx_chain_again(struct rte_mbuf **slots, struct rte_mbuf **end, struct rte_mbuf *next, size_t left)
{
	for (; end != slots; next = tx_mbuf_in(*--end)) {
		struct rte_mbuf *seg = tx_mbuf_in(end[-1]);

		left++;
		if (seg->next == NULL) {
			seg->next = next;
			seg->nb_segs = left;
		}
	}
}

/*
 * Point at the rest, and put its segments in the next slots. Those that nobody shares are unchained
 * now, while the CPU has them cached. NULL, with the packet as it was, if some is unregistered.
 */
static __rte_always_inline struct hw_data_seg *
tx_write_pointers(struct rdmapmd_tx_ring *ring, struct hw_data_seg *pointer, struct tx_rest rest)
{
	struct rte_mbuf **slot = ring->run.slot;
	struct rte_mbuf *seg = rest.seg;
	uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t) + rest.skip;
	size_t len = seg->data_len - rest.skip;

	for (;; data = rte_pktmbuf_mtod(seg, uintptr_t), len = seg->data_len) {
		struct rte_mbuf *next = seg->next;

		if (likely(len != 0)) {
			const struct rdmapmd_mapping *mr = mp2mr_find(&ring->mp2mr, seg, data, len);

			if (unlikely(mr == NULL)) {
				tx_chain_again(ring->run.slot, slot, seg, rest.segs);
				return NULL;
			}
			tx_write_pointer(pointer++, data, len, mr->lkey);
		}
		if (likely(seg->pool == ring->bulk_pool) && tx_is_exclusive(seg)) {
			seg->nb_segs = 1;
			seg->next = NULL;
		} else {
			ring->run.bulk = false;
		}
		if (--rest.segs == 0)
			break;
		*slot++ = RTE_PTR_ADD(seg, TX_MORE_SEGS);
		seg = next;
	}
	*slot = seg;
	ring->run.slot = slot + 1;
	return pointer;
}

/* Add a packet to the run, or else change nothing. For @absent, see tx_plan(). */
static __rte_always_inline enum rdmapmd_tx_event
tx_send(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf, uint64_t absent)
{
	struct hw_wqe_head *head = ring->run.wqe;
	struct hw_data_seg *seg = tx_first_seg(head);
	const size_t mbufs = mbuf->nb_segs;
	struct tx_rest rest = {mbuf, mbufs, 0};
	size_t inlined = 0;
	struct tx_plan plan;
	enum rdmapmd_tx_event stall = tx_plan(ring, mbuf, absent, &plan);

	if (unlikely(stall != TX_OK))
		return stall;
	if (unlikely((void *)head >= ring->run.stop || (int)mbufs > ring->run.room))
		return TX_NO_ROOM;
	if (likely((plan.header_len | ring->max_copy) == 0)) {
		tx_write_ethernet(head, plan.offloads, 0);
		if (unlikely((seg = tx_write_pointers(ring, seg, rest)) == NULL))
			return TX_UNREGISTERED;
	} else {
		uint8_t *header = (uint8_t *)head + HW_INLINE_OFFSET;

		tx_write_ethernet(head, plan.offloads | plan.mss, 0);
		inlined = tx_write_inline(ring, head, &plan, &rest);
		head->ethernet.inline_len = htobe16(inlined);
		if (plan.tag_len != 0)
			tx_write_vlan(header, header + plan.tag_len, mbuf->vlan_tci);
		seg = (struct hw_data_seg *)head + tx_inline_segs(inlined);
		if (rest.segs != 0 && unlikely((seg = tx_write_pointers(ring, seg, rest)) == NULL))
			return TX_UNREGISTERED;
		for (size_t copied = mbufs - rest.segs; copied != 0; copied--)
			mbuf = tx_release_seg(ring, mbuf);
	}
	tx_add_wqe(ring, plan.mss != 0 ? HW_OPCODE_TSO : HW_OPCODE_SEND, seg);
	ring->run.room -= (int)mbufs;
	ring->counters.packets++;
	ring->counters.bytes += plan.len;
	if (plan.mss != 0) {
		size_t more_frames = (uint32_t)(plan.len - inlined - 1) / (uint32_t)plan.mss;

		ring->counters.packets += more_frames;
		ring->counters.bytes += more_frames * inlined;
	}
	return TX_OK;
}

#endif
