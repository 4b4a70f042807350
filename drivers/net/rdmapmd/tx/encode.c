/* SPDX-License-Identifier: BSD-3-Clause */
/* A WQE for any one packet, and the checks that say whether it can be sent at all. */
#include "encode.h"

uint8_t rdmapmd_tx_checksums[2][TX_CHECKSUM_INDEX(UINT64_MAX) + 1];

RTE_INIT(rdmapmd_tx_init_checksums)
{
	for (uint64_t index = 0; index < RTE_DIM(rdmapmd_tx_checksums[0]); index++) {
		uint64_t flags = index << TX_CHECKSUM_SHIFT;
		bool outer = flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM;
		bool l3 = flags & RTE_MBUF_F_TX_IP_CKSUM;
		bool l4 = flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG);

		rdmapmd_tx_checksums[0][index] =
			l3 * MLX5_ETH_WQE_L3_CSUM | l4 * MLX5_ETH_WQE_L4_CSUM;
		rdmapmd_tx_checksums[1][index] = outer * MLX5_ETH_WQE_L3_CSUM |
						 l3 * HW_CSUM_INNER_L3 | l4 * HW_CSUM_INNER_L4;
	}
}

struct plan {
	uint64_t flags;
	uint32_t len;	     /* on the wire, before segmentation */
	uint32_t tag_len;    /* of an inserted VLAN tag */
	uint32_t inline_len; /* on the wire too; with TSO, the headers */
	uint32_t mss;	     /* 0 without TSO */
};

static enum rdmapmd_tx_stall
plan_tso(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, struct plan *plan)
{
	uint32_t headers = tx_tso_headers(mbuf, plan->flags);

	plan->inline_len = headers + plan->tag_len;
	if (unlikely(mbuf->tso_segsz == 0 || headers <= HW_L2_INLINE ||
		     plan->inline_len > RTE_MIN(HW_MAX_TSO_HEADER, plan->len)))
		return TX_BAD_TSO;
	/* With no payload there is nothing to segment. */
	plan->mss = plan->inline_len < plan->len ? mbuf->tso_segsz : 0;
	if (unlikely(plan->len > ring->max_tso ||
		     RTE_MIN(plan->inline_len + plan->mss, plan->len) > ring->max_len))
		return TX_TOO_LONG;
	return TX_POSTED;
}

static enum rdmapmd_tx_stall
make_plan(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, struct plan *plan)
{
	const struct rte_mbuf *seg = mbuf;
	uint32_t len = mbuf->data_len;
	unsigned int left = mbuf->nb_segs;

	if (left != 1) {
		if (unlikely(mbuf->nb_segs > RTE_MIN(TX_MAX_SEGS, ring->mbuf_mask + 1U)))
			return TX_TOO_MANY_SEGS;
		for (len = 0; left != 0 && seg != NULL; left--, seg = seg->next)
			len += seg->data_len;
		if (unlikely(left != 0 || seg != NULL || len != mbuf->pkt_len))
			return TX_BAD_CHAIN;
	}
	if (unlikely(len < TX_MIN_LEN))
		return TX_TOO_SHORT;
	plan->flags = mbuf->ol_flags & ring->offloads;
	plan->tag_len = plan->flags & RTE_MBUF_F_TX_VLAN ? sizeof(struct rte_vlan_hdr) : 0;
	plan->len = len + plan->tag_len;
	plan->mss = 0;
	if (plan->flags & RTE_MBUF_F_TX_TCP_SEG)
		return plan_tso(ring, mbuf, plan);
	if (unlikely(plan->len > atomic_load_explicit(&ring->max_len, memory_order_relaxed)))
		return TX_TOO_LONG;
	plan->inline_len =
		plan->len <= ring->max_inline ? plan->len : RTE_MIN(plan->len, ring->min_inline);
	if (plan->inline_len != 0 || plan->tag_len != 0)
		plan->inline_len = RTE_MAX(plan->inline_len, HW_L2_INLINE);
	return TX_POSTED;
}

enum rdmapmd_tx_stall
rdmapmd_tx_check(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	struct plan plan;

	return make_plan(ring, mbuf, &plan);
}

/* Copy the packet's first @len bytes. */
static void
copy_front(uint8_t *to, const struct rte_mbuf *seg, uint32_t len)
{
	for (; len != 0; seg = seg->next) {
		uint32_t part = RTE_MIN(len, seg->data_len);

		memcpy(to, rte_pktmbuf_mtod(seg, const void *), part);
		to += part;
		len -= part;
	}
}

/* Write the inline header, and return how many of the mbuf's bytes it holds. */
static uint32_t
write_inline(uint8_t *to, const struct rte_mbuf *mbuf, const struct plan *plan)
{
	uint32_t taken = RTE_MIN(plan->inline_len, plan->len) - plan->tag_len;

	/* The NIC would pad so short a frame with zeros too. */
	if (unlikely(plan->len < plan->inline_len))
		memset(to, 0, HW_L2_INLINE);
	copy_front(to + plan->tag_len, mbuf, taken);
	if (plan->tag_len != 0)
		tx_write_vlan(to, to + plan->tag_len, mbuf->vlan_tci);
	return taken;
}

/* Hold each segment, and point at what lies after @skip bytes. NULL if some is unregistered. */
static struct mlx5_wqe_data_seg *
write_pointers(struct rdmapmd_tx_ring *ring, struct mlx5_wqe_data_seg *pointer,
	       struct rte_mbuf *seg, uint32_t skip)
{
	struct rte_mbuf **slot = &ring->mbufs[ring->head & ring->mbuf_mask];

	for (unsigned int left = seg->nb_segs;; seg = seg->next) {
		uint32_t skipped = RTE_MIN(skip, seg->data_len);
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t) + skipped;
		uint32_t len = seg->data_len - skipped;

		*slot++ = seg;
		skip -= skipped;
		/* To the NIC, a length of 0 means 2 GiB. */
		if (len != 0) {
			if (!rdmapmd_range_holds(ring->mp2mr.last, data, data + len) &&
			    !rdmapmd_mp2mr_select(&ring->mp2mr, ring->registry, data, data + len))
				return NULL;
			tx_write_pointer(pointer++, data, len, ring->mp2mr.last_lkey);
		}
		if (--left == 0)
			return pointer;
	}
}

enum rdmapmd_tx_stall
rdmapmd_tx_send(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf)
{
	struct hw_wqe_head *head = tx_wqe(ring, ring->posted);
	struct mlx5_wqe_data_seg *segs = (struct mlx5_wqe_data_seg *)head;
	struct mlx5_wqe_data_seg *end;
	uint32_t inlined = 0;
	uint32_t frames = 1;
	unsigned int first;
	struct plan plan;
	enum rdmapmd_tx_stall stall = make_plan(ring, mbuf, &plan);

	if (unlikely(stall != TX_POSTED))
		return stall;
	first = tx_inline_segs(plan.inline_len);
	if (unlikely(mbuf->nb_segs > tx_mbuf_room(ring) ||
		     (int)RTE_MIN(first + mbuf->nb_segs, HW_MAX_SEGS) > tx_seg_room(ring)))
		return TX_NO_ROOM;
	tx_write_ethernet(head, tx_checksums(plan.flags), plan.mss, plan.inline_len);
	if (plan.inline_len != 0)
		inlined = write_inline((uint8_t *)segs + HW_INLINE_OFFSET, mbuf, &plan);
	end = write_pointers(ring, &segs[first], mbuf, inlined);
	if (unlikely(end == NULL))
		return TX_UNREGISTERED;
	tx_commit(ring, head, plan.mss != 0 ? MLX5_OPCODE_TSO : MLX5_OPCODE_SEND, end - segs,
		  mbuf->nb_segs);
	if (mbuf->nb_segs != 1 || !tx_is_simple(ring, mbuf)) {
		ring->simple = ring->head;
		ring->simple_pool = mbuf->pool;
	}
	if (plan.mss != 0)
		frames = (plan.len - plan.inline_len + plan.mss - 1) / plan.mss;
	ring->counters.packets += frames;
	ring->counters.bytes += plan.len + (uint64_t)(frames - 1) * plan.inline_len;
	return TX_POSTED;
}

/*
 * Runs of packets that each need a WQE of their own, in the three common shapes. These loops keep
 * the ring's state in registers, and leave any surprise to rdmapmd_tx_send(): a wrap, another MR,
 * an empty segment, a packet that is wrong.
 */
struct run {
	uint8_t *wqebb;
	const uint8_t *wqebbs_end;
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
	int wqebbs = RTE_MIN(tx_seg_room(ring) / (int)HW_SEGS_PER_WQEBB,
			     (int)(ring->wqebb_mask + 1 - (ring->posted & ring->wqebb_mask)));
	struct run run = {
		.wqebb = (uint8_t *)tx_wqe(ring, ring->posted),
		.slot = &ring->mbufs[first_slot],
		.posted = ring->posted,
	};

	run.wqebbs_end = run.wqebb + (size_t)RTE_MAX(wqebbs, 0) * HW_WQEBB;
	run.slots_end = run.slot + RTE_MIN(tx_mbuf_room(ring), ring->mbuf_mask + 1 - first_slot);
	return run;
}

static __rte_always_inline void
run_add(const struct rdmapmd_tx_ring *ring, struct run *run, uint8_t opcode, unsigned int segs,
	unsigned int mbufs)
{
	run->last = (struct hw_wqe_head *)run->wqebb;
	tx_write_control(ring, run->last, run->posted, opcode, segs);
	run->wqebb += (size_t)tx_wqebbs(segs) * HW_WQEBB;
	run->posted += tx_wqebbs(segs);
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

/* Unchained packets whose Ethernet header is inline: for a VLAN tag, or as the NIC needs. */
static __rte_noinline unsigned int
post_inline_headers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	const uint32_t max_len = atomic_load_explicit(&ring->max_len, memory_order_relaxed);
	const uint32_t min_len = RTE_MAX(HW_L2_INLINE, ring->max_inline) + 1;
	struct run run = run_open(ring);
	bool simple = true;
	size_t i;

	count = RTE_MIN(count, (unsigned int)((run.wqebbs_end - run.wqebb) / HW_WQEBB));
	count = RTE_MIN(count, (unsigned int)(run.slots_end - run.slot));
	for (i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = pkts[i];
		uint64_t flags = mbuf->ol_flags & ring->offloads;
		uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		uintptr_t end = data + mbuf->data_len;
		uint8_t *header = run.wqebb + HW_INLINE_OFFSET;
		uint32_t len = mbuf->data_len + (flags & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0);

		if (unlikely(mbuf->nb_segs != 1 || (flags & RTE_MBUF_F_TX_TCP_SEG) ||
			     len < min_len || len > max_len ||
			     !rdmapmd_range_holds(ring->mp2mr.last, data, end) ||
			     (!(flags & RTE_MBUF_F_TX_VLAN) && ring->min_inline == 0)))
			break;
		tx_write_ethernet((struct hw_wqe_head *)run.wqebb, tx_checksums(flags), 0,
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
	       (ptrdiff_t)segs * HW_SEG <= run->wqebbs_end - run->wqebb;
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
		struct hw_wqe_head *head = (struct hw_wqe_head *)run.wqebb;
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
			     !write_chain(ring, (struct mlx5_wqe_data_seg *)run.wqebb + first,
					  run.slot, mbuf, headers)))
			break;
		tx_write_ethernet((struct hw_wqe_head *)run.wqebb, tx_checksums(flags), mss,
				  headers);
		tx_copy(run.wqebb + HW_INLINE_OFFSET, rte_pktmbuf_mtod(mbuf, const uint8_t *),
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
