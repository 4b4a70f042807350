/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether a packet can be sent, and what it needs of its WQE. */
#ifndef RDMAPMD_TX_PLAN_H
#define RDMAPMD_TX_PLAN_H

#include "queue.h"

/* With one of these, an mbuf's l2_len counts from the end of the outer IP header. */
#define TX_OUTER_FLAGS                                                                         \
	(RTE_MBUF_F_TX_TUNNEL_MASK | RTE_MBUF_F_TX_OUTER_IP_CKSUM | RTE_MBUF_F_TX_OUTER_IPV4 | \
	 RTE_MBUF_F_TX_OUTER_IPV6)
#define TX_CHECKSUM_FLAGS (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | TX_OUTER_FLAGS)

#define TX_UNREACHABLE UINT64_MAX

/* plan.offloads for headers that are not shallow, or TX_UNREACHABLE. */
uint64_t rdmapmd_tx_deep_offloads(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf,
				  uint64_t flags);

/* Does a pointer for each segment fit in a WQE, beside the inline header? */
__attribute__((pure)) __rte_cold bool rdmapmd_tx_chain_fits(const struct rdmapmd_tx_ring *ring,
							    const struct rte_mbuf *mbuf);

/* For the first IP header, which the NIC finds itself. */
static __rte_always_inline uint64_t
tx_checksums(uint64_t flags)
{
	static const uint32_t by_flags[] = {
		0,
		[1 ... 3] = HW_CHECKSUMS(HW_CSUM_L4),
		HW_CHECKSUMS(HW_CSUM_L3),
		[5 ... 7] = HW_CHECKSUMS(HW_CSUM_L3 | HW_CSUM_L4),
	};

	RTE_BUILD_BUG_ON((RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK) !=
			 7 * RTE_MBUF_F_TX_TCP_CKSUM);
	return by_flags[flags / RTE_MBUF_F_TX_TCP_CKSUM % RTE_DIM(by_flags)] |
	       (flags & RTE_MBUF_F_TX_TCP_SEG ? HW_CHECKSUMS(HW_CSUM_L4) : 0);
}

static __rte_always_inline bool
tx_chain_adds_up(const struct rte_mbuf *mbuf)
{
	size_t left = mbuf->nb_segs;
	size_t len = mbuf->pkt_len;

	do {
		len -= mbuf->data_len;
		mbuf = mbuf->next;
	} while (--left != 0 && mbuf != NULL);
	return (left | len | (uintptr_t)mbuf) == 0;
}

/* So many bytes of a packet, with its tag, must be inline. */
static __rte_always_inline size_t
tx_header_len(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint64_t flags)
{
	const size_t tag_len = flags & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0;

	if (!(flags & RTE_MBUF_F_TX_TCP_SEG))
		return tag_len != 0 ? RTE_MAX(ring->min_inline, HW_L2_INLINE) : ring->min_inline;
	return tag_len + mbuf->l2_len + mbuf->l3_len + mbuf->l4_len +
	       (unlikely(flags & RTE_MBUF_F_TX_TUNNEL_MASK)
			? mbuf->outer_l2_len + mbuf->outer_l3_len
			: 0);
}

static __rte_always_inline enum rdmapmd_tx_event
tx_plan_tso(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, size_t max_len,
	    struct tx_plan *plan)
{
	if (unlikely(mbuf->tso_segsz == 0 || plan->header_len - plan->tag_len <= HW_L2_INLINE ||
		     plan->header_len > HW_MAX_TSO_HEADER || plan->header_len > plan->len))
		return TX_BAD_TSO;
	/* With no payload there is nothing to segment. */
	plan->mss = plan->header_len < plan->len ? mbuf->tso_segsz : 0;
	if (unlikely(plan->len > ring->max_tso ||
		     RTE_MIN(plan->header_len + plan->mss, plan->len) > max_len))
		return TX_TOO_LONG;
	return TX_OK;
}

/*
 * TX_OK if only its memory could keep the packet from being sent. The caller may name flags that it
 * knows to be @absent, so that the compiler leaves their code out.
 */
static __rte_always_inline enum rdmapmd_tx_event
tx_plan(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint64_t absent,
	struct tx_plan *plan)
{
	const uint64_t all_flags = mbuf->ol_flags & ring->flags, flags = all_flags & ~absent;
	const size_t max_len = atomic_load_explicit(&ring->max_len, memory_order_relaxed);
	const size_t tag_len = flags & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0;
	size_t len = mbuf->data_len;

	if (mbuf->nb_segs != 1) {
		if (unlikely(mbuf->nb_segs > TX_MAX_SEGS) && !rdmapmd_tx_chain_fits(ring, mbuf))
			return TX_TOO_MANY_SEGS;
		if (unlikely(!tx_chain_adds_up(mbuf)))
			return TX_BAD_CHAIN;
		len = mbuf->pkt_len;
	}
	if (unlikely(len < TX_MIN_LEN))
		return TX_TOO_SHORT;
	plan->flags = all_flags;
	plan->offloads = 0;
	plan->len = len + tag_len;
	plan->len_span = max_len - tag_len - TX_MIN_LEN;
	plan->tag_len = tag_len;
	plan->header_len = tx_header_len(ring, mbuf, flags);
	plan->mss = 0;
	plan->l2_byte = 0;
	if (flags & (TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG)) {
		plan->l2_byte = TX_L2_BYTE(mbuf);
		/* Behind one VLAN tag or MPLS label at most, the NIC finds the IP header itself. */
		if (likely(!(flags & TX_OUTER_FLAGS)) && likely(mbuf->l2_len <= HW_L2_INLINE)) {
			plan->offloads = tx_checksums(flags);
		} else {
			plan->offloads = rdmapmd_tx_deep_offloads(ring, mbuf, flags);
			if (unlikely(plan->offloads == TX_UNREACHABLE))
				return TX_BAD_TUNNEL;
			if (!(TX_TUNNEL(flags) & ring->tunnels.native))
				plan->l2_byte = -1;
		}
		if (flags & RTE_MBUF_F_TX_TCP_SEG)
			return tx_plan_tso(ring, mbuf, max_len, plan);
	}
	return unlikely(plan->len > max_len) ? TX_TOO_LONG : TX_OK;
}

/* Does an unchained packet with the plan's flags, which are not TSO's, need just the same? */
static __rte_always_inline bool
tx_plan_covers(const struct tx_plan *plan, const struct rte_mbuf *mbuf)
{
	return likely((size_t)mbuf->data_len - TX_MIN_LEN <= plan->len_span) &&
	       (plan->offloads == 0 || likely(TX_L2_BYTE(mbuf) == plan->l2_byte));
}

#endif
