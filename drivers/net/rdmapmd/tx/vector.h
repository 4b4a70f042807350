/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Data segments for four packets at a time, with any instruction set. A vector has 128 bits for
 * each of TX_LANES packets: its data's address, and then its length. Without TX_LANES there is no
 * vector code. With it, the including file defines tx_lanes and:
 *
 * lanes_of(low, high)        the same two words for each packet
 * lanes_gather(pkts, &front) their addresses and lengths, and in @front bytes 16 to 31 of each mbuf
 * lanes_add(a, b)
 * lanes_above(a, b)          all ones in each word where a > b, after LANES_BIAS was added to both
 * lanes_share_bits(a, b)
 * lanes_store(segs, stride, v) the byte-swapped data segment of each, from address, length and lkey
 */
#ifndef RDMAPMD_TX_VECTOR_H
#define RDMAPMD_TX_VECTOR_H

#include "encode.h"

#define TX_VECTOR_WIDTH 4u

/* Packets that are alike, and where their data segments go. */
struct tx_alike {
	struct rte_mbuf **pkts;
	size_t count;
	uint64_t flags;
	size_t min_len;
	size_t max_len;
	size_t skip; /* the bytes of each that are inline */
	struct mlx5_wqe_data_seg *segs;
	size_t stride; /* in segments */
	struct rte_mbuf **slots;
	uint64_t bytes;
};

#ifdef TX_LANES

#define FIELD(name) offsetof(struct rte_mbuf, name)
static_assert(FIELD(buf_addr) == 0 && FIELD(data_off) == 16 && FIELD(refcnt) == 18 &&
		      FIELD(nb_segs) == 20 && FIELD(ol_flags) == 24 && FIELD(data_len) == 40,
	      "lanes_gather() assumes this mbuf layout");

/* In the word at data_off. */
#define REFCNT(value) ((uint64_t)(value) << 16)
#define NB_SEGS(value) ((uint64_t)(value) << 32)

/*
 * Hold the unchained packets from number @i on that lie in the table's last hit and, if asked, are
 * simple. Returns the number of the first that is left.
 */
static __rte_always_inline size_t
tx_add_vectors(const struct rdmapmd_tx_ring *ring, struct tx_alike *alike, size_t i, bool simple)
{
	const struct rdmapmd_mp2mr_entry *mr = ring->mp2mr.last;
	const struct rte_mempool *pool = ring->simple_pool;
	/* Only data that the longest packet would not take past the MR's end: one test does both.
	 */
	const int64_t data_range = mr->range.end - mr->range.start - alike->max_len;
	const int64_t len_range = alike->max_len - alike->min_len;
	const tx_lanes bias = lanes_of(LANES_BIAS - mr->range.start, LANES_BIAS - alike->min_len);
	const tx_lanes limit = lanes_of(LANES_BIAS + data_range, LANES_BIAS + len_range);
	const tx_lanes expected = lanes_of(REFCNT(1) | NB_SEGS(1), alike->flags);
	/* The top flag is unused. It lets a wrong length show. */
	const tx_lanes checked =
		lanes_of(NB_SEGS(UINT16_MAX) | (simple ? REFCNT(UINT16_MAX) : 0),
			 ring->offloads | (simple ? TX_ATTACHED_FLAGS : 0) | RTE_BIT64(63));
	const tx_lanes to_seg = lanes_of(alike->skip, ((uint64_t)mr->lkey << 32) - alike->skip);
	tx_lanes sums = lanes_of(0, 0);

	if (unlikely((data_range | len_range) < 0))
		return i;
	for (; i + TX_VECTOR_WIDTH <= alike->count; i += TX_VECTOR_WIDTH) {
		struct rte_mbuf *pkts[] = {alike->pkts[i], alike->pkts[i + 1], alike->pkts[i + 2],
					   alike->pkts[i + 3]};
		tx_lanes fields[TX_VECTOR_WIDTH / TX_LANES];
		tx_lanes wrong = lanes_of(0, 0);

		if (simple && unlikely(pkts[0]->pool != pool || pkts[1]->pool != pool ||
				       pkts[2]->pool != pool || pkts[3]->pool != pool))
			break;
		for (size_t v = 0; v < RTE_DIM(fields); v++) {
			tx_lanes front;

			fields[v] = lanes_gather(&pkts[v * TX_LANES], &front);
			wrong |=
				(front ^ expected) | lanes_above(lanes_add(fields[v], bias), limit);
		}
		if (unlikely(lanes_share_bits(wrong, checked)))
			break;
		tx_copy32(&alike->slots[i], &alike->pkts[i]);
		for (size_t v = 0; v < RTE_DIM(fields); v++) {
			lanes_store(&alike->segs[(i + v * TX_LANES) * alike->stride], alike->stride,
				    lanes_add(fields[v], to_seg));
			sums = lanes_add(sums, fields[v]);
		}
	}
	for (size_t lane = 0; lane < TX_LANES; lane++)
		alike->bytes += sums[2 * lane + 1];
	return i;
}

#else
#define TX_LANES 0
#define tx_add_vectors(ring, alike, i, simple) (i)
#endif

/* The same for the leading packets of a run, simple or not, with the first one's pool and MR. */
static __rte_always_inline size_t
tx_run_add_vectors(struct rdmapmd_tx_ring *ring, struct tx_run *run, struct tx_alike *alike)
{
	const struct rte_mbuf *first = alike->pkts[0];
	uintptr_t data = rte_pktmbuf_mtod(first, uintptr_t);
	size_t simple = 0, all;

	if (TX_LANES == 0 || alike->count < TX_VECTOR_WIDTH || first->data_len < alike->min_len ||
	    first->data_len > alike->max_len || !tx_flags_suffice(ring, alike->flags) ||
	    ((first->ol_flags ^ alike->pkts[1]->ol_flags) |
	     (first->ol_flags ^ alike->pkts[3]->ol_flags) |
	     (first->ol_flags ^ alike->pkts[2]->ol_flags)) &
		    ring->offloads ||
	    (!rdmapmd_range_holds(ring->mp2mr.last->range, data, data + first->data_len) &&
	     !rdmapmd_mp2mr_select(&ring->mp2mr, ring->index, first->pool, data,
				   data + first->data_len)))
		return 0;
	if (first->pool != ring->simple_pool)
		tx_run_end_simple(ring, run, first->pool);
	if (tx_is_plain(first, alike->pkts[1]->pool))
		simple = tx_add_vectors(ring, alike, 0, true);
	all = simple + TX_VECTOR_WIDTH <= alike->count ? tx_add_vectors(ring, alike, simple, false)
						       : simple;
	run->slot += all;
	run->bytes += alike->bytes;
	if (all != simple)
		tx_run_end_simple(ring, run, alike->pkts[all - 1]->pool);
	return all;
}

#endif
