/* SPDX-License-Identifier: BSD-3-Clause */
/* A descriptor for one packet: chains, TSO, VLAN insertion, and NICs without eMPW. */
#include "tx_ring.h"

#define MAC_ADDRESSES_LEN (2 * RTE_ETHER_ADDR_LEN)

struct plan {
	uint64_t flags;
	uint32_t len;	     /* on the wire, before segmentation */
	uint32_t tag_len;    /* of an inserted VLAN tag */
	uint32_t inline_len; /* on the wire too; with TSO, the headers */
	uint32_t mss;	     /* 0 without TSO */
};

static __rte_always_inline bool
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

static __rte_always_inline enum rdmapmd_tx_stall
plan_tso(const struct rdmapmd_txq *txq, const struct rte_mbuf *mbuf, struct plan *plan)
{
	uint32_t headers = mbuf->l2_len + mbuf->l3_len + mbuf->l4_len;

	if (plan->flags & RTE_MBUF_F_TX_TUNNEL_MASK)
		headers += mbuf->outer_l2_len + mbuf->outer_l3_len;
	plan->inline_len = headers + plan->tag_len;
	if (unlikely(mbuf->tso_segsz == 0 || headers <= HW_L2_INLINE ||
		     plan->inline_len > RTE_MIN(HW_MAX_TSO_HEADER, plan->len)))
		return TX_BAD_TSO;
	/* With no payload there is nothing to segment. */
	plan->mss = plan->inline_len < plan->len ? mbuf->tso_segsz : 0;
	if (unlikely(plan->len > txq->max_tso ||
		     RTE_MIN(plan->inline_len + plan->mss, plan->len) > txq->max_len))
		return TX_TOO_LONG;
	return TX_POSTED;
}

static __rte_always_inline enum rdmapmd_tx_stall
make_plan(const struct rdmapmd_txq *txq, const struct rte_mbuf *mbuf, struct plan *plan)
{
	uint32_t len = mbuf->data_len;

	if (mbuf->nb_segs != 1) {
		if (unlikely(mbuf->nb_segs > RTE_MIN(TX_MAX_SEGS, txq->mbuf_mask + 1U)))
			return TX_TOO_MANY_SEGS;
		if (unlikely(!chain_is_sound(mbuf)))
			return TX_BAD_CHAIN;
		len = mbuf->pkt_len;
	}
	if (unlikely(len < TX_MIN_LEN))
		return TX_TOO_SHORT;
	plan->flags = mbuf->ol_flags & txq->offloads;
	plan->tag_len = plan->flags & RTE_MBUF_F_TX_VLAN ? sizeof(struct rte_vlan_hdr) : 0;
	plan->len = len + plan->tag_len;
	plan->mss = 0;
	if (plan->flags & RTE_MBUF_F_TX_TCP_SEG)
		return plan_tso(txq, mbuf, plan);
	if (unlikely(plan->len > atomic_load_explicit(&txq->max_len, memory_order_relaxed)))
		return TX_TOO_LONG;
	plan->inline_len =
		plan->len <= txq->max_inline ? plan->len : RTE_MIN(plan->len, txq->min_inline);
	if (plan->inline_len != 0 || plan->tag_len != 0)
		plan->inline_len = RTE_MAX(plan->inline_len, HW_L2_INLINE);
	return TX_POSTED;
}

enum rdmapmd_tx_stall
rdmapmd_tx_check(const struct rdmapmd_txq *txq, const struct rte_mbuf *mbuf)
{
	struct plan plan;

	return make_plan(txq, mbuf, &plan);
}

/* Copy the packet's first @len bytes. */
static __rte_always_inline void
copy_front(uint8_t *to, const struct rte_mbuf *seg, uint32_t len)
{
	if (likely(seg->data_len >= len && len >= HW_SEG)) {
		const uint8_t *from = rte_pktmbuf_mtod(seg, const uint8_t *);

		for (uint32_t at = 0; at + HW_SEG < len; at += HW_SEG)
			memcpy(to + at, from + at, HW_SEG);
		memcpy(to + len - HW_SEG, from + len - HW_SEG, HW_SEG);
		return;
	}
	for (; len != 0; seg = seg->next) {
		uint32_t part = RTE_MIN(len, seg->data_len);

		memcpy(to, rte_pktmbuf_mtod(seg, const void *), part);
		to += part;
		len -= part;
	}
}

/* Write the inline header, and return how many of the mbuf's bytes it holds. */
static __rte_always_inline uint32_t
write_inline(uint8_t *to, const struct rte_mbuf *mbuf, const struct plan *plan)
{
	uint32_t taken = RTE_MIN(plan->inline_len, plan->len) - plan->tag_len;

	/* The NIC would pad so short a frame with zeros too. */
	if (unlikely(plan->len < plan->inline_len))
		memset(to, 0, HW_L2_INLINE);
	copy_front(to + plan->tag_len, mbuf, taken);
	if (plan->tag_len != 0) {
		rte_be16_t tag[] = {RTE_BE16(RTE_ETHER_TYPE_VLAN),
				    rte_cpu_to_be_16(mbuf->vlan_tci)};
		uint8_t addresses[MAC_ADDRESSES_LEN];

		memcpy(addresses, to + sizeof(tag), sizeof(addresses));
		memcpy(to, addresses, sizeof(addresses));
		memcpy(to + sizeof(addresses), tag, sizeof(tag));
	}
	return taken;
}

/* Hold each segment, and point at what lies after @skip bytes. NULL if some is unregistered. */
static __rte_always_inline struct mlx5_wqe_data_seg *
write_pointers(struct rdmapmd_txq *txq, struct mlx5_wqe_data_seg *pointer, struct rte_mbuf *seg,
	       uint32_t skip)
{
	struct rte_mbuf **slot = &txq->mbufs[txq->head & txq->mbuf_mask];

	for (unsigned int left = seg->nb_segs;; seg = seg->next) {
		uint32_t skipped = RTE_MIN(skip, seg->data_len);
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t) + skipped;
		uint32_t len = seg->data_len - skipped;

		*slot++ = seg;
		skip -= skipped;
		/* To the NIC, a length of 0 means 2 GiB. */
		if (len != 0) {
			if (!mp2mr_lookup(&txq->mp2mr, txq->registry, data, len, &pointer->lkey,
					  mp2mr_scan))
				return NULL;
			pointer->byte_count = rte_cpu_to_be_32(len);
			pointer->addr = rte_cpu_to_be_64(data);
			pointer++;
		}
		if (--left == 0)
			return pointer;
	}
}

enum rdmapmd_tx_stall
rdmapmd_tx_send(struct rdmapmd_txq *txq, struct rte_mbuf *mbuf)
{
	struct hw_send_head *head = tx_descriptor(txq, txq->posted);
	struct mlx5_wqe_data_seg *segs = (struct mlx5_wqe_data_seg *)head;
	struct mlx5_wqe_data_seg *end;
	uint32_t inlined = 0;
	uint32_t frames = 1;
	unsigned int first;
	struct plan plan;
	enum rdmapmd_tx_stall stall = make_plan(txq, mbuf, &plan);

	if (unlikely(stall != TX_POSTED))
		return stall;
	first = (offsetof(struct hw_send_head, ethernet.inline_start) + plan.inline_len + HW_SEG -
		 1) /
		HW_SEG;
	if (unlikely(mbuf->nb_segs > tx_mbuf_room(txq) ||
		     (int)RTE_MIN(first + mbuf->nb_segs, HW_MAX_SEGS) > tx_seg_room(txq)))
		return TX_NO_ROOM;
	head->ethernet = (struct hw_ethernet_seg){
		.checksums = plan.flags != 0 ? tx_checksums(plan.flags) : 0,
		.mss = rte_cpu_to_be_16(plan.mss),
		.inline_len = rte_cpu_to_be_16(plan.inline_len),
	};
	if (plan.inline_len != 0)
		inlined = write_inline((uint8_t *)segs +
					       offsetof(struct hw_send_head, ethernet.inline_start),
				       mbuf, &plan);
	end = write_pointers(txq, &segs[first], mbuf, inlined);
	if (unlikely(end == NULL))
		return TX_UNREGISTERED;
	tx_commit(txq, head, plan.mss != 0 ? MLX5_OPCODE_TSO : MLX5_OPCODE_SEND, end - segs,
		  mbuf->nb_segs);
	if (mbuf->nb_segs != 1 || !tx_is_simple(txq, mbuf)) {
		txq->simple = txq->head;
		txq->simple_pool = mbuf->pool;
	}
	if (plan.mss != 0)
		frames = (plan.len - plan.inline_len + plan.mss - 1) / plan.mss;
	txq->counters.packets += frames;
	txq->counters.bytes += plan.len + (uint64_t)(frames - 1) * plan.inline_len;
	return TX_POSTED;
}
