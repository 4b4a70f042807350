/* SPDX-License-Identifier: BSD-3-Clause */
/* The rare parts of a plan: headers that lie deep in a frame, and very long chains. */
#include "plan.h"

#define INNER_L4_FLAGS (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG)
#define TUNNELS_WITHOUT_UDP                                                           \
	(TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GRE) | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IPIP) | \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IP))

static uint16_t
word_at(const uint8_t *frame, size_t offset)
{
	return frame[offset] << 8 | frame[offset + 1];
}

/*
 * Can the frame be left to the NIC's own parser, although the mbuf puts its IP header at @offset?
 * That parser passes VLAN tags and MPLS labels (Linux's mlx5e_build_nic_netdev() relies on both).
 */
static bool
suits_own_parser(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint64_t flags,
		 size_t offset)
{
	size_t type = RTE_ETHER_HDR_LEN - RTE_ETHER_TYPE_LEN;
	uint8_t copy[HW_SWP_MAX_OFFSET];
	const uint8_t *frame;

	if (offset <= HW_L2_INLINE)
		return true;
	/* An external buffer may lie in a GPU, so read it only if its headers go inline anyway. */
	if (offset >= sizeof(copy) || (RTE_MBUF_HAS_EXTBUF(mbuf) && ring->min_inline == 0 &&
				       !(flags & RTE_MBUF_F_TX_TCP_SEG)))
		return false;
	frame = rte_pktmbuf_read(mbuf, 0, offset + 1, copy);
	/* A program for net_mlx5, which ignores the lengths, may have left stale ones. */
	if (frame == NULL ||
	    (frame[offset] != (0x40 | mbuf->l3_len / 4) && frame[offset] >> 4 != 6))
		return true;
	while (type + RTE_VLAN_HLEN < offset && (word_at(frame, type) == RTE_ETHER_TYPE_VLAN ||
						 word_at(frame, type) == RTE_ETHER_TYPE_QINQ))
		type += RTE_VLAN_HLEN;
	if (word_at(frame, type) == RTE_ETHER_TYPE_MPLS) {
		/* The last bit of a label's third byte marks the bottom of the stack. */
		do
			type += sizeof(uint32_t);
		while (type + RTE_ETHER_TYPE_LEN < offset && !(frame[type] & 1));
	}
	return type + RTE_ETHER_TYPE_LEN == offset;
}

/* The offsets and flags for the software parser, as net_mlx5's txq_mbuf_to_swp() gives them. */
static uint64_t
parser_offloads(const struct rte_mbuf *mbuf, uint64_t flags, uint64_t outer_l3, uint64_t inner_l3)
{
	bool udp = !(TX_TUNNEL(flags) & TUNNELS_WITHOUT_UDP);
	uint64_t outer_l4 = udp ? outer_l3 + mbuf->outer_l3_len : 0;
	uint64_t inner_l4 = flags & INNER_L4_FLAGS ? inner_l3 + mbuf->l3_len : 0;
	uint64_t kinds =
		(udp ? HW_SWP_OUTER_UDP : 0) |
		(flags & RTE_MBUF_F_TX_OUTER_IPV6 ? HW_SWP_OUTER_IPV6 : 0) |
		(mbuf->ol_flags & RTE_MBUF_F_TX_IPV6 ? HW_SWP_INNER_IPV6 : 0) |
		((flags & INNER_L4_FLAGS) == RTE_MBUF_F_TX_UDP_CKSUM ? HW_SWP_INNER_UDP : 0);

	if (outer_l3 < RTE_ETHER_HDR_LEN || outer_l4 == outer_l3 || inner_l4 == inner_l3 ||
	    ((outer_l3 | outer_l4 | inner_l3 | inner_l4) & ~(uint64_t)HW_SWP_MAX_OFFSET))
		return TX_UNREACHABLE;
	return (outer_l4 << 24 | outer_l3 << 16 | inner_l4 << 8 | inner_l3) / 2 << 32 | kinds << 16;
}

uint64_t
rdmapmd_tx_deep_offloads(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf,
			 uint64_t flags)
{
	const struct rdmapmd_tx_tunnels *able = &ring->tunnels;
	size_t outer_l3 = flags & TX_OUTER_FLAGS ? mbuf->outer_l2_len : RTE_ETHER_HDR_LEN;
	size_t l3 = mbuf->l2_len + (flags & TX_OUTER_FLAGS ? outer_l3 + mbuf->outer_l3_len : 0);
	size_t tag_len = flags & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0;
	uint64_t outer = flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM ? HW_CHECKSUMS(HW_CSUM_L3) : 0;
	uint64_t inner = HW_CHECKSUMS((flags & RTE_MBUF_F_TX_IP_CKSUM ? HW_CSUM_INNER_L3 : 0) |
				      (flags & INNER_L4_FLAGS ? HW_CSUM_INNER_L4 : 0));

	if (inner == 0)
		return outer;
	if (!(flags & RTE_MBUF_F_TX_TUNNEL_MASK)) {
		if (suits_own_parser(ring, mbuf, flags, l3))
			return outer | tx_checksums(flags);
		/* What lies before the header is unknown, so TSO could not mend its lengths. */
		if (flags & RTE_MBUF_F_TX_TCP_SEG)
			return TX_UNREACHABLE;
		flags |= RTE_MBUF_F_TX_TUNNEL_IP;
	}
	if (TX_TUNNEL(flags) & able->native)
		return outer | inner;
	if (!(TX_TUNNEL(flags) & (flags & RTE_MBUF_F_TX_TCP_SEG ? able->tso : able->checksums)))
		return TX_UNREACHABLE;
	return outer | inner | parser_offloads(mbuf, flags, outer_l3 + tag_len, l3 + tag_len);
}

bool
rdmapmd_tx_chain_fits(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	size_t header_len = tx_header_len(ring, mbuf, mbuf->ol_flags & ring->flags);

	return HW_INLINE_OFFSET + header_len + (size_t)mbuf->nb_segs * HW_SEG <=
	       (size_t)HW_MAX_SEGS * HW_SEG;
}
