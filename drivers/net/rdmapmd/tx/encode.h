/* SPDX-License-Identifier: BSD-3-Clause */
/* Turning packets into WQEs. Here: their pieces, and the eMPW that holds up to 32 packets. */
#ifndef RDMAPMD_TX_ENCODE_H
#define RDMAPMD_TX_ENCODE_H

#include "ring.h"

#define TX_VLAN_OFFSET ((size_t)2 * RTE_ETHER_ADDR_LEN)

/* The flags that decide on checksums lie close enough to index a table. */
#define TX_CHECKSUM_SHIFT 50
#define TX_CHECKSUM_INDEX(flags) (((flags) >> TX_CHECKSUM_SHIFT) & 0x1ff)
static_assert(TX_CHECKSUM_INDEX(TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG) << TX_CHECKSUM_SHIFT ==
		      ((TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG) & ~RTE_MBUF_F_TX_TUNNEL_MASK),
	      "the index covers them");

/* By whether there is a tunnel, and that index. */
extern uint8_t rdmapmd_tx_checksums[2][TX_CHECKSUM_INDEX(UINT64_MAX) + 1];

static __rte_always_inline uint8_t
tx_checksums(uint64_t flags)
{
	if (unlikely(flags & RTE_MBUF_F_TX_TUNNEL_MASK))
		return rdmapmd_tx_checksums[1][TX_CHECKSUM_INDEX(flags)];
	return rdmapmd_tx_checksums[0][TX_CHECKSUM_INDEX(flags)];
}

static __rte_always_inline void
tx_write_ethernet(struct hw_wqe_head *head, uint8_t checksums, uint16_t mss, uint16_t inline_len)
{
	head->ethernet.offloads = rte_cpu_to_be_64((uint64_t)checksums << 24 | mss);
	head->ethernet.inline_header = rte_cpu_to_be_64((uint64_t)inline_len << 16);
}

static __rte_always_inline void
tx_write_pointer(struct mlx5_wqe_data_seg *seg, uintptr_t data, uint32_t len, rte_be32_t lkey)
{
	seg->byte_count = rte_cpu_to_be_32(len);
	seg->lkey = lkey;
	seg->addr = rte_cpu_to_be_64(data);
}

static __rte_always_inline uint32_t
tx_tso_headers(const struct rte_mbuf *mbuf, uint64_t flags)
{
	uint32_t headers = mbuf->l2_len + mbuf->l3_len + mbuf->l4_len;

	if (flags & RTE_MBUF_F_TX_TUNNEL_MASK)
		headers += mbuf->outer_l2_len + mbuf->outer_l3_len;
	return headers;
}

/* Write a frame's two addresses, which may overlap @to, and a VLAN tag behind them. */
static __rte_always_inline void
tx_write_vlan(uint8_t *to, const uint8_t *frame, uint16_t tci)
{
	rte_be32_t tag = rte_cpu_to_be_32((uint32_t)RTE_ETHER_TYPE_VLAN << 16 | tci);
	uint64_t front;
	uint32_t back;

	memcpy(&front, frame, sizeof(front));
	memcpy(&back, frame + sizeof(front), sizeof(back));
	memcpy(to, &front, sizeof(front));
	memcpy(to + sizeof(front), &back, sizeof(back));
	memcpy(to + TX_VLAN_OFFSET, &tag, sizeof(tag));
}

/* Copy 8 bytes or more, reading nothing past their end. */
static __rte_always_inline void
tx_copy(uint8_t *to, const uint8_t *from, size_t len)
{
	if (likely(len >= 32)) {
		tx_copy32(to, from);
		for (size_t at = 32; at + 32 < len; at += 32) {
			tx_copy32(to + at, from + at);
			rte_compiler_barrier(); /* or the loop becomes a call */
		}
		tx_copy32(to + len - 32, from + len - 32);
	} else if (len >= 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	}
}

static __rte_always_inline bool
tx_fits_empw(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs == 1 && ring->empw &&
	       !(mbuf->ol_flags & ring->offloads & TX_HEADER_FLAGS);
}

#define TX_VECTOR_WIDTH 4u

struct tx_empw {
	struct hw_wqe_head *head;
	struct mlx5_wqe_data_seg *next_seg;
	struct rte_mbuf **next_slot;
	struct rte_mbuf **pkts;
	size_t count;
	size_t limit;
	uint64_t bytes;
	uint64_t flags; /* the first packet's, of those that the queue obeys */
};

/* The constants that a burst function is compiled with. */
struct tx_variant {
	bool offloads;
	bool inlining;

	mp2mr_scan_t *scan;
	/* Optional. As tx_empw_add_simple(), for as long as whole vectors of packets come. */
	void (*add_vectors)(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, bool offloads,
			    bool inlining);
	/* Optional. The same for packets that are in the table, simple or not. */
	void (*add_mixed_vectors)(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, bool offloads,
				  bool inlining);
};

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_empw_first_seg(const struct tx_empw *empw)
{
	return (struct mlx5_wqe_data_seg *)(empw->head + 1);
}

static __rte_always_inline struct tx_empw
tx_empw_open(const struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t limit,
	     const struct tx_variant variant)
{
	struct tx_empw empw = {
		.head = tx_wqe(ring, ring->posted),
		.next_slot = &ring->mbufs[ring->head & ring->mbuf_mask],
		.pkts = pkts,
		.limit = limit,
		.flags = variant.offloads ? pkts[0]->ol_flags & ring->offloads : 0,
	};

	empw.next_seg = tx_empw_first_seg(&empw);
	return empw;
}

/* @len_range is the longest packet's length less the shortest's. */
static __rte_always_inline bool
tx_empw_accepts(const struct rdmapmd_tx_ring *ring, const struct tx_empw *empw,
		const struct rte_mbuf *mbuf, uint32_t len_range, const struct tx_variant variant)
{
	uint64_t flags = variant.offloads ? mbuf->ol_flags & ring->offloads : 0;

	if (unlikely(mbuf->nb_segs != 1 || (uint32_t)mbuf->data_len - TX_MIN_LEN > len_range))
		return false;
	return likely(flags == empw->flags) ||
	       (!(flags & TX_HEADER_FLAGS) && tx_checksums(flags) == tx_checksums(empw->flags));
}

static __rte_always_inline uint32_t
tx_len_range(const struct rdmapmd_tx_ring *ring)
{
	return atomic_load_explicit(&ring->max_len, memory_order_relaxed) - TX_MIN_LEN;
}

/* Add the leading packets that are simple and lie in the table's last hit. */
static __rte_always_inline void
tx_empw_add_simple(struct rdmapmd_tx_ring *ring, struct tx_empw *empw,
		   const struct tx_variant variant)
{
	if (variant.add_vectors != NULL && empw->limit - empw->count >= TX_VECTOR_WIDTH)
		variant.add_vectors(ring, empw, variant.offloads, variant.inlining);
	for (; empw->count != empw->limit; empw->count++) {
		struct rte_mbuf *mbuf = empw->pkts[empw->count];
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		uint32_t len = mbuf->data_len;

		if (unlikely(!tx_is_simple(ring, mbuf) ||
			     !tx_empw_accepts(ring, empw, mbuf, tx_len_range(ring), variant) ||
			     !rdmapmd_range_holds(ring->mp2mr.last, data, data + len) ||
			     (variant.inlining && len <= ring->max_inline)))
			break;
		tx_write_pointer(empw->next_seg++, data, len, ring->mp2mr.last_lkey);
		*empw->next_slot++ = mbuf;
		empw->bytes += len;
	}
}

/* The NIC will not read an inlined mbuf, so a plain one goes straight to its pool's cache. */
static __rte_always_inline bool
tx_free_inlined(struct rte_mbuf *mbuf, const struct rte_mempool *pool,
		struct rte_mempool_cache *cache)
{
	return mbuf->pool == pool && RTE_MBUF_DIRECT(mbuf) && rte_mbuf_refcnt_read(mbuf) == 1 &&
	       rdmapmd_cache_put_one(cache, mbuf);
}

/* What is held so far must be freed with care; the next simple mbufs are of the latest pool. */
static __rte_always_inline void
tx_empw_end_simple(struct rdmapmd_tx_ring *ring, const struct tx_empw *empw)
{
	ring->simple = ring->head + (empw->next_slot - &ring->mbufs[ring->head & ring->mbuf_mask]);
	ring->simple_pool = empw->next_slot[-1]->pool;
}

/* Add packets of any pool, up to @limit in all, whose segments end by @end. */
static __rte_always_inline void
tx_empw_add_any(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, size_t limit,
		const struct mlx5_wqe_data_seg *end, const struct tx_variant variant)
{
	struct rte_mempool *pool = variant.inlining ? empw->pkts[empw->count]->pool : NULL;
	struct rte_mempool_cache *cache = variant.inlining ? rdmapmd_pool_cache(pool) : NULL;
	struct rte_mbuf **first_slot = empw->next_slot;
	uint32_t len_range = tx_len_range(ring);
	int hit = -1;

	if (cache == NULL)
		pool = NULL;
	for (; empw->count != limit; empw->count++) {
		struct rte_mbuf *mbuf = empw->pkts[empw->count];
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		struct mlx5_wqe_data_seg *seg = empw->next_seg;
		size_t len = mbuf->data_len;
		int slot;

		if (!tx_empw_accepts(ring, empw, mbuf, len_range, variant))
			break;
		if (variant.inlining && len <= ring->max_inline) {
			size_t segs = (sizeof(seg->byte_count) + len + HW_SEG - 1) / HW_SEG;

			if (seg + segs > end)
				break;
			seg->byte_count = rte_cpu_to_be_32(len | MLX5_INLINE_SEG);
			tx_copy((uint8_t *)seg + sizeof(seg->byte_count), (const uint8_t *)data,
				len);
			empw->next_seg += segs;
			empw->bytes += len;
			if (!tx_free_inlined(mbuf, pool, cache))
				*empw->next_slot++ = mbuf;
			continue;
		}
		if (variant.inlining && seg == end)
			break;
		slot = mp2mr_find(&ring->mp2mr, ring->registry, data, data + len, variant.scan);
		if (unlikely(slot < 0))
			break;
		hit = slot;
		tx_write_pointer(empw->next_seg++, data, len, ring->mp2mr.lkey[(unsigned int)slot]);
		*empw->next_slot++ = mbuf;
		empw->bytes += len;
	}
	if (hit >= 0)
		mp2mr_set_last(&ring->mp2mr, hit);
	if (empw->next_slot != first_slot)
		tx_empw_end_simple(ring, empw);
}

static __rte_always_inline void
tx_empw_count(struct rdmapmd_tx_ring *ring, const struct tx_empw *empw, bool offloads)
{
	tx_write_ethernet(empw->head, offloads ? tx_checksums(empw->flags) : 0, 0, 0);
	ring->counters.packets += empw->count;
	ring->counters.bytes += empw->bytes;
}

/* Post the leading packets that fit one eMPW, and return how many. The first can be batched. */
static __rte_always_inline unsigned int
tx_post_empw(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
	     const struct tx_variant variant)
{
	int room = RTE_MIN(tx_seg_room(ring), (int)HW_MAX_SEGS) - (int)HW_HEAD_SEGS;
	unsigned int limit = RTE_MIN(count, HW_EMPW_MAX_PACKETS);
	bool inlines = variant.inlining && pkts[0]->data_len <= ring->max_inline;
	struct rte_mbuf **first_slot;
	struct mlx5_wqe_data_seg *end;
	struct tx_empw empw;

	limit = RTE_MIN(limit, tx_mbuf_room(ring));
	if (unlikely(room <= 0 || limit == 0))
		return 0;
	empw = tx_empw_open(ring, pkts, RTE_MIN(limit, (unsigned int)room), variant);
	first_slot = empw.next_slot;
	end = empw.next_seg + room;
	if (!inlines) {
		/* A burst from a new pool is simple from its second packet on. */
		if (pkts[0]->pool != ring->simple_pool &&
		    pkts[0]->pool == pkts[empw.limit > 1]->pool)
			tx_empw_add_any(ring, &empw, 1, end, variant);
		if (empw.count != empw.limit && tx_is_simple(ring, pkts[empw.count]))
			tx_empw_add_simple(ring, &empw, variant);
		if (variant.add_mixed_vectors != NULL && empw.limit - empw.count >= TX_VECTOR_WIDTH)
			variant.add_mixed_vectors(ring, &empw, variant.offloads, variant.inlining);
	}
	if (empw.count != empw.limit)
		tx_empw_add_any(ring, &empw, empw.limit, end, variant);
	if (unlikely(empw.count == 0))
		return 0;
	tx_empw_count(ring, &empw, variant.offloads);
	tx_commit(ring, empw.head, empw.count == 1 && !inlines ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW,
		  HW_HEAD_SEGS + (empw.next_seg - tx_empw_first_seg(&empw)),
		  empw.next_slot - first_slot);
	return empw.count;
}

/* Post any packet in a WQE of its own. */
enum rdmapmd_tx_stall rdmapmd_tx_send(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf);

/* The same for the leading packets that share a common shape, faster. Returns how many. */
unsigned int rdmapmd_tx_send_run(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
				 unsigned int count);

/* TX_POSTED if only its memory could keep the packet from being sent. */
enum rdmapmd_tx_stall rdmapmd_tx_check(const struct rdmapmd_tx_ring *ring,
				       const struct rte_mbuf *mbuf);

#endif
