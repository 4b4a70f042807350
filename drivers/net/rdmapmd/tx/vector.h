/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Data segments for four packets at a time, with any instruction set. A vector has 128 bits for
 * each of TX_LANES packets: its data's address, and then its length. Without TX_LANES there is no
 * vector code. With it, the including file defines tx_lanes and:
 *
 * lanes_load(words)          the same two words for each packet
 * lanes_gather(pkts, &front) their addresses and lengths, and in @front bytes 16 to 31 of each mbuf
 * lanes_add(a, b)
 * lanes_above(a, b)          all ones in each word where a > b, as signed
 * lanes_share_bits(a, b)
 * lanes_store(segs, stride, v) the byte-swapped data segment of each, from address, length and lkey
 */
#ifndef RDMAPMD_TX_VECTOR_H
#define RDMAPMD_TX_VECTOR_H

#include "encode.h"

#define TX_VECTOR_WIDTH 4u

#ifdef TX_LANES

#define FIELD(name) offsetof(struct rte_mbuf, name)
static_assert(FIELD(buf_addr) == 0 && FIELD(data_off) == 16 && FIELD(refcnt) == 18 &&
		      FIELD(nb_segs) == 20 && FIELD(ol_flags) == 24 && FIELD(data_len) == 40,
	      "lanes_gather() assumes this mbuf layout");

/*
 * Hold the leading packets that are as ring->alike says and, if asked, simple and in its MR. Write
 * their data segments @stride apart, count their bytes in @bytes, and return how many they are.
 */
static __rte_always_inline size_t
tx_add_vectors(const struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
	       struct rte_mbuf **slots, struct mlx5_wqe_data_seg *segs, size_t stride, bool simple,
	       bool in_mr, uint64_t *bytes)
{
	const struct rte_mempool *pool = ring->simple_pool;
	const tx_lanes bias = lanes_load(ring->alike.bias);
	const tx_lanes limit = lanes_load(ring->alike.limit[in_mr]);
	const tx_lanes expected = lanes_load(ring->alike.expected);
	const tx_lanes checked = lanes_load(ring->alike.checked[simple]);
	const tx_lanes to_seg = lanes_load(ring->alike.to_seg);
	const size_t end = RTE_ALIGN_FLOOR(count, TX_VECTOR_WIDTH);
	tx_lanes sums = {0};
	size_t i = 0;

	do {
		struct rte_mbuf *four[] = {pkts[i], pkts[i + 1], pkts[i + 2], pkts[i + 3]};
		tx_lanes fields[TX_VECTOR_WIDTH / TX_LANES];
		tx_lanes wrong = {0};

		if (simple && (unlikely(four[0]->pool != pool) || unlikely(four[1]->pool != pool) ||
			       unlikely(four[2]->pool != pool) || unlikely(four[3]->pool != pool)))
			break;
		for (size_t v = 0; v < RTE_DIM(fields); v++) {
			tx_lanes front;

			fields[v] = lanes_gather(&four[v * TX_LANES], &front);
			wrong |=
				(front ^ expected) | lanes_above(lanes_add(fields[v], bias), limit);
		}
		if (unlikely(lanes_share_bits(wrong, checked)))
			break;
		tx_copy32(&slots[i], &pkts[i]);
		for (size_t v = 0; v < RTE_DIM(fields); v++) {
			lanes_store(&segs[(i + v * TX_LANES) * stride], stride,
				    lanes_add(fields[v], to_seg));
			sums = lanes_add(sums, fields[v]);
		}
		i += TX_VECTOR_WIDTH;
	} while (likely(i != end));
	for (size_t lane = 0; lane < TX_LANES; lane++)
		*bytes += sums[2 * lane + 1];
	return i;
}

#else
#define TX_LANES 0
#define tx_add_vectors(ring, pkts, count, slots, segs, ...) ((void)(slots), (void)(segs), (size_t)0)
#endif

/* Does ring->alike fit the packet, as it is or made anew? Its MR counts only if @in_mr. */
static __rte_always_inline bool
tx_expect(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint32_t min_len,
	  uint32_t skip, bool in_mr)
{
	const struct tx_alike *alike = &ring->alike;
	uint64_t flags = mbuf->ol_flags & ring->offloads;
	uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
	uintptr_t end = data + mbuf->data_len;

	if (likely(alike->expected[1] == flags && alike->min_len == min_len &&
		   alike->max_len == tx_max_len(ring) &&
		   (!in_mr || (rdmapmd_range_holds(ring->mp2mr.last->range, data, end) &&
			       alike->lkey == ring->mp2mr.last->lkey))))
		return true;
	if (mbuf->data_len > tx_max_len(ring) || !tx_flags_suffice(ring, flags) ||
	    !rdmapmd_mp2mr_select(&ring->mp2mr, mbuf->pool, data, end))
		return false;
	rdmapmd_tx_expect(ring, flags, min_len, skip);
	return alike->max_len != 0;
}

/* Begin a run with the leading packets that are like the first, of any pool and any MR. */
static __rte_always_inline size_t
tx_run_add_vectors(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
		   struct mlx5_wqe_data_seg *segs, size_t stride, uint32_t min_len, uint32_t skip)
{
	struct rdmapmd_range last;
	struct rte_mbuf **slots;
	size_t simple = 0, others;
	uint64_t bytes = 0;
	bool in_mr;

	/* A glance at the first two packets saves most attempts that would fail. */
	if (TX_LANES == 0 || count < TX_VECTOR_WIDTH || pkts[0]->data_len < min_len ||
	    ((pkts[0]->ol_flags ^ pkts[1]->ol_flags) & ring->offloads))
		return 0;
	slots = ring->run.slots;
	last = ring->mp2mr.last->range;
	in_mr = pkts[0]->pool == pkts[1]->pool ||
		RTE_MAX((uintptr_t)pkts[0]->buf_addr - last.start,
			(uintptr_t)pkts[1]->buf_addr - last.start) < last.end - last.start;
	if (!tx_expect(ring, pkts[0], min_len, skip, in_mr))
		return 0;
	if (tx_is_plain(pkts[0], pkts[1]->pool)) {
		if (pkts[0]->pool != ring->simple_pool)
			tx_run_end_simple(ring, 0, pkts[0]->pool);
		simple = tx_add_vectors(ring, pkts, count, slots, segs, stride, true, true,
					&ring->counters.bytes);
		if (count - simple < TX_VECTOR_WIDTH)
			return simple;
		in_mr = false;
	}
	segs += simple * stride;
	others = tx_add_vectors(ring, &pkts[simple], count - simple, &slots[simple], segs, stride,
				false, in_mr, &bytes);
	if (in_mr)
		ring->counters.bytes += bytes;
	else
		others = rdmapmd_tx_find_lkeys(ring, &pkts[simple], others, segs, stride);
	tx_run_classify(ring, simple, simple + others);
	return simple + others;
}

#endif
