/* SPDX-License-Identifier: BSD-3-Clause */
/* A WQE for any one packet, and the checks that say whether it can be sent at all. */
#include "encode.h"

#define INNER_L4_FLAGS (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG)
#define TUNNELS_WITHOUT_UDP                                                           \
	(TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GRE) | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IPIP) | \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IP))

uint8_t rdmapmd_tx_checksums[2][TX_CHECKSUM_INDEX(UINT64_MAX) + 1];

RTE_INIT(rdmapmd_tx_init_checksums)
{
	for (uint64_t index = 0; index < RTE_DIM(rdmapmd_tx_checksums[0]); index++) {
		uint64_t flags = index << TX_CHECKSUM_SHIFT;
		bool outer = flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM;
		bool l3 = flags & RTE_MBUF_F_TX_IP_CKSUM;
		bool l4 = flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG);

		rdmapmd_tx_checksums[0][index] =
			(l3 || outer) * MLX5_ETH_WQE_L3_CSUM | l4 * MLX5_ETH_WQE_L4_CSUM;
		rdmapmd_tx_checksums[1][index] = outer * MLX5_ETH_WQE_L3_CSUM |
						 l3 * HW_CSUM_INNER_L3 | l4 * HW_CSUM_INNER_L4;
	}
}

static __rte_always_inline size_t
tag_len(uint64_t flags)
{
	return flags & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0;
}

uint64_t
rdmapmd_tx_tunnel(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint64_t flags)
{
	const struct rdmapmd_tx_tunnels *able = &ring->tunnels;
	uint64_t outer_l3 = mbuf->outer_l2_len + tag_len(flags);
	uint64_t outer_l4 = outer_l3 + mbuf->outer_l3_len;
	uint64_t inner_l3 = outer_l4 + mbuf->l2_len;
	uint64_t inner_l4 = flags & INNER_L4_FLAGS ? inner_l3 + mbuf->l3_len : 0;
	bool udp = !(TX_TUNNEL(flags) & TUNNELS_WITHOUT_UDP);
	uint64_t kinds;

	if (!(flags & (INNER_L4_FLAGS | RTE_MBUF_F_TX_IP_CKSUM)))
		return tx_checksums(flags);
	if (!(TX_TUNNEL(flags) & (flags & RTE_MBUF_F_TX_TCP_SEG ? able->tso : able->checksums)))
		return TX_NONE;
	if (TX_TUNNEL(flags) & able->native)
		return tx_checksums(flags);
	if (outer_l3 < RTE_ETHER_HDR_LEN || outer_l4 == outer_l3 || inner_l4 == inner_l3 ||
	    ((outer_l3 | outer_l4 | inner_l3 | inner_l4) & ~(uint64_t)HW_SWP_MAX_OFFSET))
		return TX_NONE;
	kinds = (udp ? HW_SWP_OUTER_UDP : 0) |
		(mbuf->ol_flags & RTE_MBUF_F_TX_OUTER_IPV6 ? HW_SWP_OUTER_IPV6 : 0) |
		(mbuf->ol_flags & RTE_MBUF_F_TX_IPV6 ? HW_SWP_INNER_IPV6 : 0) |
		((flags & INNER_L4_FLAGS) == RTE_MBUF_F_TX_UDP_CKSUM ? HW_SWP_INNER_UDP : 0);
	return ((udp ? outer_l4 : 0) << 24 | outer_l3 << 16 | inner_l4 << 8 | inner_l3) / 2 << 32 |
	       tx_checksums(flags) | kinds << 16;
}

void
rdmapmd_tx_expect(struct rdmapmd_tx_ring *ring, uint64_t flags, uint32_t min_len, uint32_t skip)
{
	const struct rdmapmd_mp2mr_entry *mr = ring->mp2mr.last;
	const uint64_t sign =
		RTE_BIT64(63); /* as a flag it is unused, and lets a wrong length show */
	const uint64_t refcnt = RTE_BIT64(16), nb_segs = RTE_BIT64(32);
	uint32_t ring_max_len = tx_max_len(ring);
	uint64_t max_len = ring_max_len - tag_len(flags);
	uint64_t size = mr->range.end - mr->range.start;

	/* Data must start the longest packet's length before the MR's end, so one test does. */
	ring->alike = (struct tx_alike){
		.bias = {sign - mr->range.start, sign - min_len},
		.limit = {{INT64_MAX, sign + max_len - min_len},
			  {sign + size - max_len, sign + max_len - min_len}},
		.expected = {refcnt | nb_segs, flags},
		.checked = {{nb_segs * UINT16_MAX, ring->offloads | sign},
			    {(refcnt | nb_segs) * UINT16_MAX,
			     ring->offloads | TX_ATTACHED_FLAGS | sign}},
		.to_seg = {skip, ((uint64_t)mr->lkey << 32) - skip},
		.offloads = tx_checksums(flags),
		.min_len = min_len,
		.lkey = mr->lkey,
		.max_len = ring_max_len,
		.empw_max_len = skip == 0 ? ring_max_len : 0,
	};
	if (size < max_len || max_len < min_len)
		tx_forget_alike(ring);
}

size_t
rdmapmd_tx_find_lkeys(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
		      struct mlx5_wqe_data_seg *seg, size_t stride)
{
	struct rdmapmd_mp2mr *table = &ring->mp2mr;
	struct rte_mbuf **next = pkts;
	uint64_t bytes = 0;

	for (; next != pkts + count; next++, seg += stride) {
		uintptr_t data = rte_pktmbuf_mtod(*next, uintptr_t);
		size_t len = (*next)->data_len;
		const struct rdmapmd_mp2mr_entry *mr =
			mp2mr_find(table, (*next)->pool, data, data + len);

		if (unlikely(mr == NULL))
			break;
		seg->lkey = mr->lkey;
		bytes += len;
	}
	ring->counters.bytes += bytes;
	return next - pkts;
}

static __rte_always_inline size_t
tso_headers(const struct rte_mbuf *mbuf, uint64_t flags)
{
	size_t headers = mbuf->l2_len + mbuf->l3_len + mbuf->l4_len;

	if (unlikely(flags & RTE_MBUF_F_TX_TUNNEL_MASK))
		headers += mbuf->outer_l2_len + mbuf->outer_l3_len;
	return headers;
}

/* How much of a frame of @len bytes on the wire goes inline, without TSO. */
static __rte_always_inline size_t
inline_len(const struct rdmapmd_tx_ring *ring, size_t len, size_t tag, size_t max_inline)
{
	size_t wanted = len <= max_inline ? len : RTE_MIN(len, ring->min_inline);

	return wanted != 0 || tag != 0 ? RTE_MAX(wanted, HW_L2_INLINE) : 0;
}

struct plan {
	uint64_t offloads;
	uint32_t len;	     /* on the wire, before segmentation */
	uint32_t tag_len;    /* of an inserted VLAN tag */
	uint32_t inline_len; /* on the wire too; with TSO, the headers */
	uint32_t mss;	     /* 0 without TSO */
};

static enum rdmapmd_tx_event
plan_tso(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, struct plan *plan)
{
	uint32_t headers = tso_headers(mbuf, mbuf->ol_flags);

	plan->inline_len = headers + plan->tag_len;
	if (unlikely(mbuf->tso_segsz == 0 || headers <= HW_L2_INLINE ||
		     plan->inline_len > RTE_MIN(HW_MAX_TSO_HEADER, plan->len)))
		return TX_BAD_TSO;
	/* With no payload there is nothing to segment. */
	plan->mss = plan->inline_len < plan->len ? mbuf->tso_segsz : 0;
	if (unlikely(plan->len > ring->max_tso ||
		     RTE_MIN(plan->inline_len + plan->mss, plan->len) > tx_max_len(ring)))
		return TX_TOO_LONG;
	return TX_POSTED;
}

static enum rdmapmd_tx_event
make_plan(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint32_t max_inline,
	  struct plan *plan)
{
	uint64_t flags = mbuf->ol_flags & ring->offloads;
	const struct rte_mbuf *seg = mbuf;
	uint32_t len = mbuf->data_len;
	unsigned int left = mbuf->nb_segs;

	if (left != 1) {
		if (unlikely(left > TX_MAX_SEGS))
			return TX_TOO_MANY_SEGS;
		for (len = 0; left != 0 && seg != NULL; left--, seg = seg->next)
			len += seg->data_len;
		if (unlikely(left != 0 || seg != NULL || len != mbuf->pkt_len))
			return TX_BAD_CHAIN;
	}
	if (unlikely(len < TX_MIN_LEN))
		return TX_TOO_SHORT;
	*plan = (struct plan){tx_offloads(ring, mbuf, flags), len + tag_len(flags),
			      .tag_len = tag_len(flags)};
	if (unlikely(plan->offloads == TX_NONE))
		return TX_BAD_TUNNEL;
	if (flags & RTE_MBUF_F_TX_TCP_SEG)
		return plan_tso(ring, mbuf, plan);
	plan->inline_len = inline_len(ring, plan->len, plan->tag_len, max_inline);
	return plan->len > tx_max_len(ring) ? TX_TOO_LONG : TX_POSTED;
}

enum rdmapmd_tx_event
rdmapmd_tx_check(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	struct plan plan;

	return make_plan(ring, mbuf, 0, &plan);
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
	       struct rte_mbuf **slot, struct rte_mbuf *seg, uint32_t skip)
{
	for (unsigned int left = seg->nb_segs;; seg = seg->next) {
		uint32_t skipped = RTE_MIN(skip, seg->data_len);
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t) + skipped;
		uint32_t len = seg->data_len - skipped;

		*slot++ = seg;
		skip -= skipped;
		/* To the NIC, a length of 0 means 2 GiB. */
		if (len != 0) {
			if (!rdmapmd_mp2mr_select(&ring->mp2mr, seg->pool, data, data + len))
				return NULL;
			tx_write_pointer(pointer++, data, len, ring->mp2mr.last->lkey);
		}
		if (--left == 0)
			return pointer;
	}
}

/* Unchain what passed for simple among the run's first @mbufs, while the CPU has it cached. */
static void
hold_chains(struct rdmapmd_tx_ring *ring, size_t mbufs)
{
	struct rte_mbuf **slot = ring->run.slots + RTE_MAX((int32_t)(ring->simple - ring->head), 0);
	uint32_t end = ring->head + mbufs;

	for (struct rte_mbuf **slots_end = ring->run.slots + mbufs; slot != slots_end; slot++) {
		struct rte_mbuf *mbuf = *slot;

		*slot = RTE_PTR_ADD(mbuf, mbuf->next != NULL ? TX_MORE_SEGS : 0);
		tx_set_alone(mbuf);
		mbuf->next = NULL;
	}
	ring->chained = RTE_MIN(ring->chained + end - ring->simple, end - ring->tail);
	ring->simple = end;
}

enum rdmapmd_tx_event
rdmapmd_tx_send(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf)
{
	struct tx_run *run = tx_run_open(ring);
	struct mlx5_wqe_data_seg *segs = (struct mlx5_wqe_data_seg *)run->wqe;
	struct mlx5_wqe_data_seg *end;
	int mbufs = mbuf->nb_segs;
	uint32_t inlined = 0;
	uint32_t frames = 1;
	size_t first;
	struct plan plan;
	enum rdmapmd_tx_event stall = make_plan(ring, mbuf, tx_run_max_inline(ring), &plan);

	if (unlikely(stall != TX_POSTED))
		return stall;
	first = tx_inline_segs(plan.inline_len);
	if (unlikely((mbufs > tx_mbuf_room(ring) && ring->head != ring->tail) ||
		     (int)tx_wqebbs(RTE_MIN(first + mbufs, HW_MAX_SEGS)) > tx_wqebb_room(ring)))
		return TX_NO_ROOM;
	tx_write_ethernet(run->wqe, plan.offloads | plan.mss, plan.inline_len);
	if (plan.inline_len != 0)
		inlined = write_inline((uint8_t *)segs + HW_INLINE_OFFSET, mbuf, &plan);
	end = write_pointers(ring, &segs[first], run->slots, mbuf, inlined);
	if (unlikely(end == NULL))
		return TX_UNREGISTERED;
	tx_run_add(run, plan.mss != 0 ? MLX5_OPCODE_TSO : MLX5_OPCODE_SEND, end - segs);
	tx_run_classify(ring, 0, mbufs);
	if (mbufs != 1)
		hold_chains(ring, mbufs);
	if (plan.mss != 0)
		frames = (plan.len - plan.inline_len + plan.mss - 1) / plan.mss;
	tx_run_close(ring, mbufs, frames, plan.len + (uint64_t)(frames - 1) * plan.inline_len);
	return TX_POSTED;
}

/*
 * Runs of packets that each need a WQE of their own, in three shapes. They leave any surprise to
 * rdmapmd_tx_send(): a wrap, a miss, an empty segment, split headers, a packet that is wrong.
 */
enum shape {
	POINTERS,
	HEADER, /* some of the frame is inline */
	TSO,
};

/* Hold a chain, and point at its data from byte @skip of its first segment on. */
static __rte_always_inline bool
write_chain(struct rdmapmd_tx_ring *ring, struct mlx5_wqe_data_seg *pointer, struct rte_mbuf **slot,
	    struct rte_mbuf **end, struct rte_mbuf *seg, size_t skip, uint64_t *all_flags)
{
	const struct rdmapmd_mp2mr_entry *mr = ring->mp2mr.last;
	size_t left = seg->pkt_len - skip;

	do {
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t) + skip;
		size_t len = seg->data_len - skip;

		if (unlikely(!rdmapmd_range_holds(mr->range, data, data + len))) {
			mr = mp2mr_hinted(&ring->mp2mr, seg->pool);
			if (!rdmapmd_range_holds(mr->range, data, data + len))
				return false;
		}
		if (unlikely(len == 0))
			return false;
		tx_write_pointer(pointer++, data, len, mr->lkey);
		*slot++ = seg;
		*all_flags |= seg->ol_flags;
		if (unlikely(seg->pool != ring->simple_pool) || unlikely(seg->refcnt != 1))
			ring->run.odd = true;
		left -= len;
		skip = 0;
		seg = seg->next;
		if (slot == end)
			return seg == NULL && left == 0;
	} while (likely(seg != NULL));
	return false;
}

/* Is a frame of @len bytes, @inlined of them inline, of @shape and within the limits? */
static __rte_always_inline bool
has_shape(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint64_t flags,
	  size_t len, size_t inlined, enum shape shape)
{
	if (shape == TSO)
		return (flags & RTE_MBUF_F_TX_TCP_SEG) && mbuf->tso_segsz != 0 &&
		       inlined - tag_len(flags) > HW_L2_INLINE && inlined <= HW_MAX_TSO_HEADER &&
		       inlined + mbuf->tso_segsz <= tx_max_len(ring) && len <= ring->max_tso;
	if (len > tx_max_len(ring) ||
	    (unlikely(mbuf->nb_segs == 1) && !(flags & RTE_MBUF_F_TX_VLAN) && ring->empw))
		return false;
	if (shape == POINTERS)
		return !(flags & TX_HEADER_FLAGS) && len > ring->run.max_inline;
	return !(flags & RTE_MBUF_F_TX_TCP_SEG) && inlined != 0 && len >= HW_L2_INLINE;
}

static __rte_always_inline unsigned int
post_run(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count, enum shape shape)
{
	struct tx_run *run = tx_run_open(ring);
	struct rte_mbuf **slots_end =
		run->slots + RTE_MIN(tx_mbuf_room(ring), tx_until_end(ring->head, ring->mbuf_mask) +
								 (int)TX_MBUF_SLACK);
	struct rte_mbuf **slot = run->slots;
	struct rte_mbuf **next = pkts;
	struct rte_mbuf **last_but_two = pkts + RTE_MAX(count, 2U) - 2;
	uint64_t more_frames = 0;
	uint64_t all_flags = 0;
	uint64_t bytes = 0;

	run->odd = shape == HEADER; /* what is wholly inline passes no test */
	run->max_inline = RTE_MAX(tx_run_max_inline(ring), (uint32_t)TX_MIN_LEN);
	for (; next != pkts + count; next++) {
		struct rte_mbuf *mbuf = *next;
		uint64_t flags = mbuf->ol_flags & ring->offloads;
		size_t tag = shape != POINTERS ? tag_len(flags) : 0;
		size_t len = mbuf->pkt_len + tag;
		size_t inlined = shape == TSO ? tso_headers(mbuf, flags) + tag
				 : shape == HEADER
					 ? inline_len(ring, len, tag, tx_run_max_inline(ring))
					 : 0;
		bool whole = shape == HEADER && inlined == len;
		uint64_t offloads = flags != 0 ? tx_offloads(ring, mbuf, flags) : 0;
		size_t mbufs = mbuf->nb_segs;
		size_t first = tx_inline_segs(inlined);
		size_t segs = first + (whole ? 0 : mbufs);

		/* Following a chain waits for each mbuf in turn, so start on a later one. */
		if (likely(next < last_but_two)) {
			rte_prefetch0(next[2]->next);
			rte_prefetch0(RTE_PTR_ADD(next[2]->next, RTE_CACHE_LINE_MIN_SIZE));
		}
		if (unlikely(!has_shape(ring, mbuf, flags, len, inlined, shape) ||
			     offloads == TX_NONE || mbufs - 1 >= (whole ? 1 : TX_MAX_SEGS) ||
			     slot + mbufs > slots_end || inlined - tag > mbuf->data_len ||
			     (const void *)RTE_PTR_ADD(run->wqe, segs * HW_SEG) > run->end))
			break;
		tx_write_ethernet(run->wqe, offloads | (shape == TSO ? mbuf->tso_segsz : 0),
				  inlined);
		if (shape != POINTERS) {
			uint8_t *header = (uint8_t *)run->wqe + HW_INLINE_OFFSET;
			const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);

			tx_copy(header + tag, frame, inlined - tag);
			if (tag != 0)
				tx_write_vlan(header, frame, mbuf->vlan_tci);
		}
		if (whole && mbuf->data_len == mbuf->pkt_len)
			*slot = mbuf;
		else if (unlikely(whole ||
				  !write_chain(ring, (struct mlx5_wqe_data_seg *)run->wqe + first,
					       slot, slot + mbufs, mbuf, inlined - tag,
					       &all_flags)))
			break;
		if (shape == TSO) {
			size_t more = (uint32_t)(len - inlined - 1) / mbuf->tso_segsz;

			more_frames += more;
			bytes += more * inlined;
		}
		bytes += len;
		slot += mbufs;
		tx_run_add(run, shape == TSO ? MLX5_OPCODE_TSO : MLX5_OPCODE_SEND, segs);
	}
	if (run->odd || (all_flags & TX_ATTACHED_FLAGS))
		tx_run_classify(ring, 0, slot - run->slots);
	if (slot - run->slots != next - pkts)
		hold_chains(ring, slot - run->slots);
	tx_run_close(ring, slot - run->slots, next - pkts + more_frames, bytes);
	return next - pkts;
}

unsigned int
rdmapmd_tx_send_run(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	uint64_t flags = pkts[0]->ol_flags & ring->offloads;

	if (flags & RTE_MBUF_F_TX_TCP_SEG)
		return post_run(ring, pkts, count, TSO);
	if ((flags & RTE_MBUF_F_TX_VLAN) || ring->min_inline != 0 ||
	    pkts[0]->pkt_len <= ring->max_inline)
		return post_run(ring, pkts, count, HEADER);
	return post_run(ring, pkts, count, POINTERS);
}
