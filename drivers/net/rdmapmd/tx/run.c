/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs of packets that each need a descriptor of their own, in the three common shapes. These loops
 * keep the ring's state in registers, and leave any surprise to rdmapmd_tx_send(): a wrap, another
 * region, an empty segment, a packet that is wrong.
 */
#include "ring.h"

struct run {
	uint8_t *block;
	const uint8_t *blocks_end;
	struct rte_mbuf **slot;
	struct rte_mbuf **slots_end;
	struct hw_wqe_head *last;
	uint32_t posted;
	uint64_t frames;
	uint64_t bytes;
};

static __rte_always_inline struct run
run_open(const struct rdmapmd_tx_ring *ring)
{
	uint32_t first_slot = ring->head & ring->mbuf_mask;
	int blocks = RTE_MIN(tx_seg_room(ring) / (int)HW_SEGS_PER_WQEBB,
			     (int)(ring->wqebb_mask + 1 - (ring->posted & ring->wqebb_mask)));
	struct run run = {
		.block = (uint8_t *)tx_descriptor(ring, ring->posted),
		.slot = &ring->mbufs[first_slot],
		.posted = ring->posted,
	};

	run.blocks_end = run.block + (size_t)RTE_MAX(blocks, 0) * HW_WQEBB;
	run.slots_end = run.slot + RTE_MIN(tx_mbuf_room(ring), ring->mbuf_mask + 1 - first_slot);
	return run;
}

static __rte_always_inline void
run_add(const struct rdmapmd_tx_ring *ring, struct run *run, uint8_t opcode, unsigned int segs,
	unsigned int mbufs)
{
	run->last = (struct hw_wqe_head *)run->block;
	tx_write_control(ring, run->last, run->posted, opcode, segs);
	run->block += (size_t)tx_blocks(segs) * HW_WQEBB;
	run->posted += tx_blocks(segs);
	run->slot += mbufs;
}

static __rte_always_inline void
run_close(struct rdmapmd_tx_ring *ring, const struct run *run, bool simple)
{
	if (run->posted == ring->posted)
		return;
	ring->head += run->slot - &ring->mbufs[ring->head & ring->mbuf_mask];
	ring->posted = run->posted;
	ring->last = run->last;
	ring->counters.packets += run->frames;
	ring->counters.bytes += run->bytes;
	if (!simple) {
		ring->simple = ring->head;
		ring->simple_pool = run->slot[-1]->pool;
	}
}

/* Unchained packets whose Ethernet header is inline: for a VLAN tag, or because the NIC needs it.
 */
static __rte_noinline unsigned int
post_inline_headers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	const uint32_t max_len = atomic_load_explicit(&ring->max_len, memory_order_relaxed);
	const uint32_t min_len = RTE_MAX(HW_L2_INLINE, ring->max_inline) + 1;
	struct run run = run_open(ring);
	bool simple = true;
	size_t i;

	count = RTE_MIN(count, (unsigned int)((run.blocks_end - run.block) / HW_WQEBB));
	count = RTE_MIN(count, (unsigned int)(run.slots_end - run.slot));
	for (i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = pkts[i];
		uint64_t flags = mbuf->ol_flags & ring->offloads;
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		uintptr_t end = data + mbuf->data_len;
		uint8_t *header = run.block + HW_INLINE_OFFSET;
		uint32_t len = mbuf->data_len + (flags & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0);

		if (unlikely(mbuf->nb_segs != 1 || (flags & RTE_MBUF_F_TX_TCP_SEG) ||
			     len < min_len || len > max_len ||
			     !rdmapmd_range_holds(ring->mp2mr.last, data, end) ||
			     (!(flags & RTE_MBUF_F_TX_VLAN) && ring->min_inline == 0)))
			break;
		tx_write_ethernet((struct hw_wqe_head *)run.block, tx_checksums(flags), 0,
				  HW_L2_INLINE);
		if (flags & RTE_MBUF_F_TX_VLAN) {
			memcpy(header + TX_VLAN_OFFSET + RTE_VLAN_HLEN,
			       (const uint8_t *)data + TX_VLAN_OFFSET, sizeof(rte_be16_t));
			tx_write_vlan(header, (const uint8_t *)data, mbuf->vlan_tci);
		} else {
			memcpy(header, (const uint8_t *)data, HW_L2_INLINE);
		}
		tx_write_pointer((struct mlx5_wqe_data_seg *)(header + HW_L2_INLINE),
				 end - (len - HW_L2_INLINE), len - HW_L2_INLINE,
				 ring->mp2mr.last_lkey);
		*run.slot = mbuf;
		if (unlikely(!tx_is_simple(ring, mbuf)))
			simple = false;
		run.bytes += len;
		run_add(ring, &run, MLX5_OPCODE_SEND, HW_SEGS_PER_WQEBB, 1);
	}
	run.frames = i;
	run_close(ring, &run, simple);
	return i;
}

/* Point at a chain's data from byte @skip of its first segment on. False at a surprise. */
static __rte_always_inline bool
write_chain(const struct rdmapmd_tx_ring *ring, struct mlx5_wqe_data_seg *pointer,
	    struct rte_mbuf **slot, struct rte_mbuf *seg, uint32_t skip)
{
	struct rte_mbuf **end = slot + seg->nb_segs;
	uint32_t left = seg->pkt_len - skip;

	do {
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t) + skip;
		size_t len = seg->data_len - skip;

		if (unlikely(len == 0 || !rdmapmd_range_holds(ring->mp2mr.last, data, data + len)))
			return false;
		tx_write_pointer(pointer++, data, len, ring->mp2mr.last_lkey);
		*slot++ = seg;
		left -= len;
		skip = 0;
		seg = seg->next;
	} while (seg != NULL && slot != end);
	return seg == NULL && slot == end && left == 0;
}

static __rte_always_inline bool
chain_fits(const struct run *run, const struct rte_mbuf *mbuf, unsigned int segs)
{
	return mbuf->nb_segs - 1U < TX_MAX_SEGS && mbuf->nb_segs <= run->slots_end - run->slot &&
	       (ptrdiff_t)segs * HW_SEG <= run->blocks_end - run->block;
}

/* Packets with nothing inline. */
static __rte_noinline unsigned int
post_chains(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	const uint32_t max_len = atomic_load_explicit(&ring->max_len, memory_order_relaxed);
	const uint32_t min_len = RTE_MAX(ring->max_inline + 1, (uint32_t)TX_MIN_LEN);
	struct run run = run_open(ring);
	size_t i;

	for (i = 0; i < count; i++) {
		struct hw_wqe_head *head = (struct hw_wqe_head *)run.block;
		struct rte_mbuf *mbuf = pkts[i];
		uint64_t flags = mbuf->ol_flags & ring->offloads;
		unsigned int mbufs = mbuf->nb_segs;

		if (unlikely((flags & TX_HEADER_FLAGS) || (mbufs == 1 && ring->empw) ||
			     mbuf->pkt_len < min_len || mbuf->pkt_len > max_len ||
			     !chain_fits(&run, mbuf, HW_HEAD_SEGS + mbufs) ||
			     !write_chain(ring, (struct mlx5_wqe_data_seg *)(head + 1), run.slot,
					  mbuf, 0)))
			break;
		tx_write_ethernet(head, flags != 0 ? tx_checksums(flags) : 0, 0, 0);
		run.bytes += mbuf->pkt_len;
		run_add(ring, &run, MLX5_OPCODE_SEND, HW_HEAD_SEGS + mbufs, mbufs);
	}
	run.frames = i;
	run_close(ring, &run, false);
	return i;
}

/* TSO packets whose first segment holds the headers and some payload. */
static __rte_noinline unsigned int
post_tso(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	const uint32_t max_len = atomic_load_explicit(&ring->max_len, memory_order_relaxed);
	struct run run = run_open(ring);
	size_t i;

	for (i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = pkts[i];
		uint64_t flags = mbuf->ol_flags & ring->offloads;
		uint32_t headers = tx_tso_headers(mbuf, flags);
		unsigned int first = tx_inline_segs(headers);
		uint32_t mss = mbuf->tso_segsz;
		uint32_t frames;

		if (unlikely((flags & TX_HEADER_FLAGS) != RTE_MBUF_F_TX_TCP_SEG || mss == 0 ||
			     headers <= HW_L2_INLINE || headers > HW_MAX_TSO_HEADER ||
			     headers >= mbuf->data_len || headers + mss > max_len ||
			     mbuf->pkt_len > ring->max_tso ||
			     !chain_fits(&run, mbuf, first + mbuf->nb_segs) ||
			     !write_chain(ring, (struct mlx5_wqe_data_seg *)run.block + first,
					  run.slot, mbuf, headers)))
			break;
		tx_write_ethernet((struct hw_wqe_head *)run.block, tx_checksums(flags), mss,
				  headers);
		tx_copy(run.block + HW_INLINE_OFFSET, rte_pktmbuf_mtod(mbuf, const uint8_t *),
			headers);
		frames = (mbuf->pkt_len - headers + mss - 1) / mss;
		run.frames += frames;
		run.bytes += mbuf->pkt_len + (frames - 1) * headers;
		run_add(ring, &run, MLX5_OPCODE_TSO, first + mbuf->nb_segs, mbuf->nb_segs);
	}
	run_close(ring, &run, false);
	return i;
}

unsigned int
rdmapmd_tx_send_run(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	uint64_t flags = pkts[0]->ol_flags & ring->offloads;

	if (flags & RTE_MBUF_F_TX_TCP_SEG)
		return post_tso(ring, pkts, count);
	if (!(flags & RTE_MBUF_F_TX_VLAN) && ring->min_inline == 0)
		return post_chains(ring, pkts, count);
	return ring->min_inline <= HW_L2_INLINE ? post_inline_headers(ring, pkts, count) : 0;
}
