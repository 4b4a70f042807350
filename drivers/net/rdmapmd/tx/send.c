/* SPDX-License-Identifier: BSD-3-Clause */
/* A descriptor for any one packet, and the checks that say whether it can be sent at all. */
#include "ring.h"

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

static bool
chain_is_sound(const struct rte_mbuf *mbuf)
{
	const struct rte_mbuf *seg = mbuf;
	uint32_t len = 0;

	for (unsigned int left = mbuf->nb_segs; left != 0; left--, seg = seg->next) {
		if (unlikely(seg == NULL))
			return false;
		len += seg->data_len;
	}
	return seg == NULL && len == mbuf->pkt_len;
}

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
	uint32_t len = mbuf->data_len;

	if (mbuf->nb_segs != 1) {
		if (unlikely(mbuf->nb_segs > RTE_MIN(TX_MAX_SEGS, ring->mbuf_mask + 1U)))
			return TX_TOO_MANY_SEGS;
		if (unlikely(!chain_is_sound(mbuf)))
			return TX_BAD_CHAIN;
		len = mbuf->pkt_len;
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
	struct hw_wqe_head *head = tx_descriptor(ring, ring->posted);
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
