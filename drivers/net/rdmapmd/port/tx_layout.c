/* SPDX-License-Identifier: BSD-3-Clause */
#include "tx_layout.h"

#include <rte_mbuf_dyn.h>

/*
 * These are net_mlx5's MLX5_EMPW_DEF_INLINE_LEN, MLX5_SEND_DEF_INLINE_LEN and
 * MLX5_TX_COMP_THRESH_INLINE_DIV, so that a queue asks no more of the NIC than there.
 */
#define DEFAULT_EMPW_COPY 268u
#define DEFAULT_COPY 290u
#define SIGNALS_PER_LAP 8u
#define NO_COPY_FLAG "mlx5_fine_granularity_inline"

#define USUAL_TSO_HEADER 82u /* what two WQEBBs hold beside a pointer */
#define MIN_WQEBBS 256u	     /* so that TX_WQEBB_RESERVE takes nothing from a small ring */

#define CHECKSUM_OFFLOADS                                               \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM | \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM)
#define PARSED_TSO_OFFLOADS                                                    \
	(RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO | RTE_ETH_TX_OFFLOAD_IPIP_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_IP_TNL_TSO | RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO)
#define TSO_OFFLOADS                                                     \
	(RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO | PARSED_TSO_OFFLOADS)

#define VXLAN TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_VXLAN)
#define GRE TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GRE)
/* The NIC repeats a tunnel's header in each TSO segment, so it must hold no length. GTP's does. */
#define WITHOUT_LENGTH                                                                        \
	(VXLAN | GRE | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IPIP) |                                 \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GENEVE) | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_MPLSINUDP) | \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_VXLAN_GPE) | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IP) |     \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_UDP))

static struct rdmapmd_tx_tunnels
tunnels_of(const struct rdmapmd_caps *caps)
{
	uint16_t native = (caps->vxlan ? VXLAN : 0) | (caps->gre ? GRE : 0);
	uint16_t parsed = WITHOUT_LENGTH | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GTP);

	return (struct rdmapmd_tx_tunnels){
		.native = native,
		.checksums = native | (caps->parser_checksums ? parsed : 0),
		.tso = native | (caps->parser_tso ? WITHOUT_LENGTH : 0),
	};
}

uint64_t
rdmapmd_tx_offloads(const struct rdmapmd_caps *caps)
{
	struct rdmapmd_tx_tunnels tunnels = tunnels_of(caps);
	uint64_t offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_VLAN_INSERT |
			    RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

	if (caps->wait_on_time)
		offloads |= RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP;
	if (caps->checksums)
		offloads |= CHECKSUM_OFFLOADS |
			    (tunnels.checksums != 0 ? RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM : 0);
	if (caps->max_tso != 0)
		offloads |= RTE_ETH_TX_OFFLOAD_TCP_TSO |
			    (tunnels.tso & TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_VXLAN)
				     ? RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO
				     : 0) |
			    (tunnels.tso & TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GRE)
				     ? RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO
				     : 0) |
			    (tunnels.tso & TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_UDP) ? PARSED_TSO_OFFLOADS
									       : 0);
	return offloads;
}

static void
plan_offloads(struct rdmapmd_tx_ring *ring, const struct rdmapmd_caps *caps, uint64_t offloads)
{
	int no_copy_bit = rte_mbuf_dynflag_lookup(NO_COPY_FLAG, NULL);

	ring->no_copy_flag = no_copy_bit >= 0 ? RTE_BIT64(no_copy_bit) : 0;
	ring->flags = TX_ATTACHED_FLAGS | ring->no_copy_flag | ring->clock.flag;
	if (offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT)
		ring->flags |= RTE_MBUF_F_TX_VLAN;
	if (offloads & (CHECKSUM_OFFLOADS | RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM | TSO_OFFLOADS))
		ring->flags |= TX_CHECKSUM_FLAGS;
	if (offloads & TSO_OFFLOADS)
		ring->flags |= RTE_MBUF_F_TX_TCP_SEG;
	ring->max_tso = caps->max_tso;
	ring->tunnels = tunnels_of(caps);
}

static uint32_t
or_default(uint32_t argument, uint32_t otherwise)
{
	return argument != RDMAPMD_UNSET ? argument : otherwise;
}

/* What goes into a WQE, if a packet may take @wqebbs. */
static void
plan_inlining(struct rdmapmd_tx_ring *ring, const struct rdmapmd_port *port, bool vectors,
	      uint32_t wqebbs)
{
	const struct rdmapmd_args *args = &port->args;
	const struct rdmapmd_caps *caps = &port->device->caps;
	uint32_t most = RTE_MIN(wqebbs * HW_WQEBB - HW_INLINE_OFFSET - HW_SEG, caps->max_inline);

	ring->min_inline = or_default(args->txq_inline_min, caps->min_inline);
	if (ring->min_inline != 0)
		ring->min_inline = RTE_MAX(ring->min_inline, HW_L2_INLINE);
	ring->empw = caps->empw && args->txq_mpw_en && ring->min_inline == 0 && vectors;
	if (port->data->nb_tx_queues < args->txqs_min_inline || args->txq_inline_max == 0 ||
	    most <= HW_L2_INLINE)
		most = 0;
	ring->max_copy = RTE_MIN(most, or_default(args->txq_inline_max,
						  or_default(args->txq_inline_mpw, DEFAULT_COPY)));
	ring->max_empw_copy =
		ring->empw ? RTE_MIN(most, or_default(args->txq_inline_mpw, DEFAULT_EMPW_COPY)) : 0;
	/* With VLAN insertion, net_mlx5 copies a first segment that is only an Ethernet header. */
	if ((ring->flags & RTE_MBUF_F_TX_VLAN) && args->txq_inline_max != 0)
		ring->max_copy = RTE_MAX(ring->max_copy, HW_L2_INLINE);
	ring->solo_flags = ring->flags & (RTE_MBUF_F_TX_TCP_SEG | ring->clock.flag |
					  (ring->max_empw_copy == 0 ? RTE_MBUF_F_TX_VLAN : 0));
}

/* Each descriptor gets the WQEBBs of a packet that is sent alone, with its WAIT and its copy. */
uint32_t
rdmapmd_tx_lay_out(struct rdmapmd_tx_ring *ring, const struct rdmapmd_port *port, uint64_t offloads,
		   bool vectors)
{
	uint64_t tso = offloads & TSO_OFFLOADS;
	uint32_t most =
		rte_align32prevpow2(RTE_MIN(port->device->caps.max_wqebbs, RDMAPMD_MAX_DESC));
	uint32_t inlined = tso == RTE_ETH_TX_OFFLOAD_TCP_TSO ? USUAL_TSO_HEADER
							     : (tso != 0) * HW_MAX_TSO_HEADER;
	uint32_t copied, wqebbs;

	plan_offloads(ring, &port->device->caps, offloads);
	plan_inlining(ring, port, vectors, most / ring->size);
	copied = RTE_MAX(ring->max_copy, ring->max_empw_copy);
	inlined = RTE_MAX(inlined, ring->min_inline);
	inlined = RTE_MAX(inlined, copied);
	wqebbs = tx_wqebbs(tx_inline_segs(inlined) + 1) + (ring->clock.flag != 0 ? 1 : 0);
	wqebbs = rte_align32pow2(ring->size * wqebbs);
	wqebbs = RTE_MAX(wqebbs, MIN_WQEBBS);
	wqebbs = RTE_MIN(wqebbs, most);
	/* Copied packets hold no mbufs, so only the ring's room depends on their completion. */
	ring->signal_every.posted = wqebbs / (copied > HW_L2_INLINE ? SIGNALS_PER_LAP : 2);
	return wqebbs;
}
