/* SPDX-License-Identifier: BSD-3-Clause */
/* The second tier: unchained packets of any memory and any checksums, in a run of eMPWs. */
#ifndef RDMAPMD_TX_EMPW_H
#define RDMAPMD_TX_EMPW_H

#include "tx.h"

#define TX_EMPW_SEGS (HW_MAX_SEGS - HW_HEAD_SEGS)

enum tx_copying {
	TX_BY_POINTER,
	TX_COPY_SMALL,
	TX_COPY_AND_TAG, /* a VLAN tag can only be inserted into a copy */
};

static __rte_always_inline bool
tx_suits_empw(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	return likely(mbuf->nb_segs == 1) && likely(!(mbuf->ol_flags & ring->solo_flags));
}

/*
 * Finish the eMPW that ends at *@seg, unless it is empty, and move *@seg to the next one, which
 * @next is to lead. False if the run has no room for that.
 */
static __rte_always_inline bool
tx_next_empw(struct rdmapmd_tx_ring *ring, struct hw_data_seg **seg, struct rte_mbuf **next)
{
	struct tx_run *run = &ring->run;

	if (likely(*seg != tx_first_seg(run->wqe))) {
		tx_write_ethernet(run->wqe, run->offloads, 0);
		tx_add_wqe(ring, HW_OPCODE_EMPW, *seg);
	}
	*seg = tx_first_seg(run->wqe);
	run->full_at = next + HW_EMPW_MAX_PACKETS;
	return likely((void *)run->wqe < run->stop);
}

/* Make sure that the eMPW at *@seg has room for so many more segments. */
static __rte_always_inline bool
tx_fit(struct rdmapmd_tx_ring *ring, struct hw_data_seg **seg, struct rte_mbuf **next, size_t segs)
{
	return likely(*seg + segs <= tx_first_seg(ring->run.wqe) + TX_EMPW_SEGS) ||
	       tx_next_empw(ring, seg, next);
}

/* Move *@stop on from @next, as far as no eMPW can get too many packets. False at the run's end. */
static __rte_always_inline bool
tx_move_stop(struct rdmapmd_tx_ring *ring, struct hw_data_seg **seg, struct rte_mbuf **next,
	     struct rte_mbuf **end, struct rte_mbuf ***stop)
{
	if (next == end || (next == ring->run.full_at && !tx_next_empw(ring, seg, next)))
		return false;
	*stop = RTE_MIN(end, ring->run.full_at);
	return true;
}

/* A copied packet has its length in front, and is padded to whole segments. */
static __rte_always_inline size_t
tx_copy_segs(size_t len)
{
	return (sizeof(rte_be32_t) + len + HW_SEG - 1) / HW_SEG;
}

/* Copy a whole packet to @seg. It is @len bytes long with its tag. */
static __rte_always_inline void
tx_write_copy(struct hw_data_seg *seg, const struct rte_mbuf *mbuf, size_t len, size_t tag_len)
{
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	uint8_t *to = (uint8_t *)seg + sizeof(seg->byte_count);

	seg->byte_count = htobe32(len | HW_INLINE_DATA);
	tx_copy(to + tag_len, frame, len - tag_len);
	if (tag_len != 0)
		tx_write_vlan(to, frame, mbuf->vlan_tci);
}

/* Add leading packets to the run. Returns how many. */
static __rte_always_inline size_t
tx_post_empws(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
	      enum tx_copying copying)
{
	const uint64_t absent =
		RTE_MBUF_F_TX_TCP_SEG | (copying == TX_COPY_AND_TAG ? 0 : RTE_MBUF_F_TX_VLAN);
	struct tx_run *run = &ring->run;
	struct hw_data_seg *seg = tx_first_seg(run->wqe);
	struct rte_mbuf **next = pkts, **end = pkts + RTE_MIN(count, (size_t)run->room);
	struct rte_mbuf *copied[TX_MAX_RUN], **copied_end = copied;
	struct tx_plan plan = {.flags = UINT64_MAX};
	size_t bytes = 0;

	run->full_at = pkts + HW_EMPW_MAX_PACKETS;
	run->odd_flags = ring->solo_flags | TX_ATTACHED_FLAGS;
	for (struct rte_mbuf **stop = pkts;
	     likely(next != stop) || tx_move_stop(ring, &seg, next, end, &stop); next++) {
		struct rte_mbuf *mbuf = *next;
		size_t len;

		if (unlikely((mbuf->ol_flags & ring->flags) != plan.flags ||
			     !tx_plan_covers(&plan, mbuf))) {
			if (unlikely(mbuf->ol_flags & run->odd_flags)) {
				if (mbuf->ol_flags & ring->solo_flags)
					break;
				run->bulk = false;
			}
			if (unlikely(mbuf->nb_segs != 1) ||
			    unlikely(tx_plan(ring, mbuf, absent, &plan) != TX_OK) ||
			    (plan.offloads != run->offloads && !tx_next_empw(ring, &seg, next)))
				break;
			run->offloads = plan.offloads;
			if (copying)
				run->max_copy =
					plan.flags & ring->no_copy_flag ? 0 : ring->max_empw_copy;
		}
		if (unlikely(!tx_is_alone(mbuf) || mbuf->pool != ring->bulk_pool)) {
			if (unlikely(mbuf->nb_segs != 1))
				break;
			run->bulk = false;
		}
		len = mbuf->data_len + (copying == TX_COPY_AND_TAG ? plan.tag_len : 0);
		if (copying && len <= run->max_copy) {
			if (!tx_fit(ring, &seg, next, tx_copy_segs(len)))
				break;
			tx_write_copy(seg, mbuf, len,
				      copying == TX_COPY_AND_TAG ? plan.tag_len : 0);
			*copied_end++ = mbuf;
			seg += tx_copy_segs(len);
		} else {
			uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
			const struct rdmapmd_mapping *mr;

			if ((copying == TX_COPY_AND_TAG && plan.tag_len != 0) ||
			    (copying && !tx_fit(ring, &seg, next, 1)) ||
			    unlikely((mr = mp2mr_find(&ring->mp2mr, mbuf, data, len)) == NULL))
				break;
			tx_write_pointer(seg++, data, len, mr->lkey);
			if (copying)
				*run->slot++ = mbuf;
		}
		bytes += len;
	}
	tx_next_empw(ring, &seg, next);
	if (copying) {
		tx_release_all(ring, copied, copied_end - copied);
	} else {
		tx_copy_mbufs((void **)run->slot, pkts, next - pkts);
		run->slot += next - pkts;
	}
	ring->counters.packets += next - pkts;
	ring->counters.bytes += bytes;
	return next - pkts;
}

#endif
