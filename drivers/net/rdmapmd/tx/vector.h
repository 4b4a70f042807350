/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The vector Tx bursts, for any instruction set. They check TX_LANES mbufs at a time, a 64-bit lane
 * for each, and write their data segments. The including file first defines the lanes_*() calls.
 */
#ifndef RDMAPMD_TX_VECTOR_H
#define RDMAPMD_TX_VECTOR_H

#include "burst.h"

#define FIELD(name) offsetof(struct rte_mbuf, name)
static_assert(FIELD(buf_addr) == 0 && FIELD(data_off) == 16 && FIELD(refcnt) == 18 &&
		      FIELD(nb_segs) == 20 && FIELD(ol_flags) == 24 && FIELD(data_len) == 40 &&
		      FIELD(pool) == 56,
	      "the transposition assumes this mbuf layout");

/* In the word at data_off: the bits that are set only if refcnt or nb_segs is above 1. */
#define SHARED INT64_C(0xfffe0000)
#define CHAINED INT64_C(0xfffe00000000)

/* With more entries than this in use, a scan for each packet is faster. */
#define MIXED_ENTRIES 8u

/* Negative in the lanes where [@data, @data_end) is not all in [@start, @end). */
static __rte_always_inline tx_lanes
outside(tx_lanes data, tx_lanes data_end, tx_lanes start, tx_lanes end)
{
	return (data - start) | (end - data_end);
}

static __rte_always_inline int
scan_table(const struct rdmapmd_mp2mr *table, uintptr_t start, uintptr_t end)
{
	size_t slot = 0;

	do {
		tx_lanes low =
			outside(lanes_splat(start), lanes_splat(end),
				lanes_load(&table->start[slot]), lanes_load(&table->end[slot]));
		tx_lanes high = outside(lanes_splat(start), lanes_splat(end),
					lanes_load(&table->start[slot + TX_LANES]),
					lanes_load(&table->end[slot + TX_LANES]));

		if (!lanes_all_negative(low & high))
			return slot +
			       rte_bsf32(~(lanes_signs(low) | lanes_signs(high) << TX_LANES));
		slot += 2 * TX_LANES;
	} while (slot < table->size);
	return -1;
}

/* Try the table's entries on all the packets, for the upper halves of @lkeys. Returns as outside().
 */
static __rte_always_inline tx_lanes
find_lkeys(const struct rdmapmd_mp2mr *table, tx_lanes data, tx_lanes len, tx_lanes *lkeys)
{
	tx_lanes missing = lanes_splat(-1);

	for (size_t slot = 0; slot < MIXED_ENTRIES && lanes_any_negative(missing); slot++) {
		tx_lanes out = outside(data, data + len, lanes_splat(table->start[slot]),
				       lanes_splat(table->end[slot]));

		*lkeys = lanes_by_sign(out, *lkeys, lanes_splat_lkey(table->lkey[slot]));
		missing &= out;
	}
	return missing;
}

/* Add whole vectors of packets: @simple ones in the table's last hit, or any that the table has. */
static __rte_always_inline void
add_lanes(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, bool offloads, bool inlining,
	  bool simple)
{
	const tx_lanes checked =
		lanes_front(CHAINED | (simple ? SHARED : 0),
			    (simple ? RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL : 0) |
				    (offloads ? ring->offloads : 0));
	const tx_lanes expected = lanes_front(0, offloads ? empw->flags : 0);
	const tx_lanes min_len = lanes_splat(
		inlining ? RTE_MAX(ring->max_inline + 1, (uint32_t)TX_MIN_LEN) : TX_MIN_LEN);
	const tx_lanes max_len =
		lanes_splat(atomic_load_explicit(&ring->max_len, memory_order_relaxed));
	const tx_lanes start = lanes_splat(ring->mp2mr.last.start);
	const tx_lanes end = lanes_splat(ring->mp2mr.last.end);
	const tx_lanes simple_pool = lanes_splat(ring->simple_pool);
	/* Until now each packet took one segment and one slot. */
	struct mlx5_wqe_data_seg *segs = empw->next_seg - empw->count;
	struct rte_mbuf **slots = empw->next_slot - empw->count;
	tx_lanes lkeys = lanes_splat_lkey(ring->mp2mr.last_lkey);
	tx_lanes bytes = lanes_splat(0);
	size_t i;

	for (i = empw->count; i <= empw->limit - TX_LANES; i += TX_LANES) {
		tx_lanes data, len, pool;
		tx_lanes front = lanes_gather(&empw->pkts[i], expected, &data, &len, &pool);
		tx_lanes wrong = outside(len, len, min_len, max_len) |
				 (simple ? outside(data, data + len, start, end)
					 : find_lkeys(&ring->mp2mr, data, len, &lkeys));

		if (unlikely((simple ? !lanes_all_negative(~wrong & (pool == simple_pool))
				     : lanes_any_negative(wrong)) ||
			     lanes_share_bits(front, checked)))
			break;
		lanes_store_segs(&segs[i], len, lkeys, data);
		lanes_store(&slots[i], lanes_load(&empw->pkts[i]));
		bytes += len;
	}
	empw->next_seg = &segs[i];
	empw->next_slot = &slots[i];
	empw->count = i;
	empw->bytes += lanes_sum(bytes);
}

static __rte_always_inline void
add_vectors(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, bool offloads, bool inlining)
{
	add_lanes(ring, empw, offloads, inlining, true);
}

static __rte_always_inline void
add_mixed_vectors(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, bool offloads, bool inlining)
{
	size_t before = empw->count;
	const struct rte_mbuf *last;
	uintptr_t data;

	add_lanes(ring, empw, offloads, inlining, false);
	if (empw->count == before)
		return;
	tx_empw_end_simple(ring, empw);
	/* The next burst may be simple, and will then look for its MR here. */
	last = empw->next_slot[-1];
	data = rte_pktmbuf_mtod(last, uintptr_t);
	mp2mr_set_last(&ring->mp2mr, scan_table(&ring->mp2mr, data, data + last->data_len));
}

#define TX_VECTOR_VARIANT(add, offloads, inlining) \
	((struct tx_variant){offloads, inlining, scan_table, add, add_mixed_vectors})

/* Define the burst function @name. It picks by size between two short cuts and the whole body. */
#define TX_VECTOR_BURST(name, add, offl)                                                         \
	static __rte_noinline uint16_t name##_general(void *ring, struct rte_mbuf **pkts,        \
						      uint16_t count)                            \
	{                                                                                        \
		return tx_burst(ring, pkts, count, TX_VECTOR_VARIANT(add, offl, false));         \
	}                                                                                        \
	static __rte_noinline uint16_t name##_few(void *ring, struct rte_mbuf **pkts,            \
						  uint16_t count)                                \
	{                                                                                        \
		return tx_burst_simple(ring, pkts, count, (struct tx_variant){.offloads = offl}, \
				       name##_general);                                          \
	}                                                                                        \
	static __rte_noinline uint16_t name##_many(void *ring, struct rte_mbuf **pkts,           \
						   uint16_t count)                               \
	{                                                                                        \
		return tx_burst_simple(ring, pkts, count, TX_VECTOR_VARIANT(add, offl, false),   \
				       name##_general);                                          \
	}                                                                                        \
	tx_burst_t name;                                                                         \
	uint16_t name(void *queue, struct rte_mbuf **pkts, uint16_t count)                       \
	{                                                                                        \
		if (count - TX_VECTOR_WIDTH <= HW_EMPW_MAX_PACKETS - TX_VECTOR_WIDTH)            \
			return name##_many(queue, pkts, count);                                  \
		if (count - 1U < TX_VECTOR_WIDTH)                                                \
			return name##_few(queue, pkts, count);                                   \
		return name##_general(queue, pkts, count);                                       \
	}

#endif
