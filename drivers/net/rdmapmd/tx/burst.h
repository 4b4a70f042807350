/* SPDX-License-Identifier: BSD-3-Clause */
/* The body of every Tx burst. A variant instantiates it with constant features. */
#ifndef RDMAPMD_TX_BURST_H
#define RDMAPMD_TX_BURST_H

#include "encode.h"

tx_burst_t rdmapmd_tx_burst_scalar;

/* Deal with the packet that stalled a burst, outside the gate, and send those behind it. */
uint16_t rdmapmd_tx_unstall(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
			    unsigned int count, unsigned int sent);

/* Send packets until one stalls, with one doorbell. */
static __rte_always_inline unsigned int
tx_post(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
	const struct tx_variant variant)
{
	unsigned int sent = 0;

	if (unlikely(((!rdmapmd_gate_try(&ring->gate) || !tx_poll(ring)) &&
		      !rdmapmd_tx_enter(ring)) ||
		     (!tx_free_simple(ring) && !rdmapmd_tx_reap(ring, ring->completed)))) {
		ring->stall = TX_NO_ROOM;
		return 0;
	}
	while (sent < count) {
		unsigned int posted = 0;

		if (likely(tx_fits_empw(ring, pkts[sent])))
			posted = tx_post_empw(ring, &pkts[sent], count - sent, variant);
		else
			posted = rdmapmd_tx_send_run(ring, &pkts[sent], count - sent);
		if (posted == 0) {
			ring->stall = rdmapmd_tx_send(ring, pkts[sent]);
			if (ring->stall != TX_POSTED)
				break;
			posted = 1;
		}
		sent += posted;
	}
	if (likely(sent != 0))
		tx_publish(ring, ring->last, sent < count);
	else if (count != 0 && ring->stall == TX_NO_ROOM && ring->marks_head == ring->cq.index)
		rdmapmd_tx_request_completion(ring);
	rdmapmd_gate_leave(&ring->gate);
	return sent;
}

static __rte_always_inline uint16_t
tx_burst(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, uint16_t count,
	 const struct tx_variant variant)
{
	unsigned int sent = tx_post(ring, pkts, count, variant);

	return likely(sent == count) ? count : rdmapmd_tx_unstall(ring, pkts, count, sent);
}

/* The doorbell's barrier waits for a WQE's cache lines, so fetch the next one's early. */
static __rte_always_inline void
tx_prefetch_wqe(const uint8_t (*wqebbs)[HW_WQEBB])
{
	for (size_t i = 0; i < 3; i++) {
		rte_prefetch0_write(wqebbs[i]);
		rte_prefetch0_write(wqebbs[i + 3]);
		rte_prefetch0_write(wqebbs[i + 6]);
	}
}

/*
 * The usual burst, with no call in it: 1 to 32 simple packets, and room for them before either
 * ring's end. At the first surprise @general starts over; nothing has been posted by then.
 */
static __rte_always_inline uint16_t
tx_burst_simple(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, uint16_t count,
		const struct tx_variant variant, tx_burst_t *general)
{
	unsigned int segs = HW_HEAD_SEGS + count;
	const struct hw_cqe *cqe;
	struct tx_empw empw;

	if (unlikely((variant.offloads && (pkts[0]->ol_flags & ring->offloads & TX_HEADER_FLAGS)) ||
		     !rdmapmd_gate_try(&ring->gate) || ring->simple != ring->tail))
		return general(ring, pkts, count);
	cqe = cq_peek(&ring->cq, ring->cq.index);
	if (cqe != NULL) {
		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != MLX5_CQE_REQ))
			return general(ring, pkts, count);
		tx_complete(ring);
	}
	if (unlikely(!tx_free_simple(ring) || (int)segs > tx_seg_room(ring) ||
		     count > tx_mbuf_room(ring) || tx_wraps(ring, tx_wqebbs(segs), count)))
		return general(ring, pkts, count);
	empw = tx_empw_open(ring, pkts, count, variant);
	tx_empw_add_simple(ring, &empw, variant);
	if (unlikely(empw.count != count))
		return general(ring, pkts, count);
	tx_empw_count(ring, &empw, variant.offloads);
	tx_write_control(ring, empw.head, ring->posted,
			 count == 1 ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW, segs);
	ring->posted += tx_wqebbs(segs);
	ring->head += count;
	tx_publish(ring, empw.head, false);
	if (variant.add_vectors != NULL)
		tx_prefetch_wqe((const void *)tx_wqe(ring, ring->posted));
	rdmapmd_gate_leave(&ring->gate);
	return count;
}

#endif
