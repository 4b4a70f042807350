/* SPDX-License-Identifier: BSD-3-Clause */
#include "decode.h"

#include "os/log.h"

struct rdmapmd_rx_header_info rdmapmd_rx_header_infos[HW_HDR_MASK + 1 + 3];

static_assert(RTE_MBUF_F_RX_L4_CKSUM_GOOD <= UINT16_MAX, "the highest flag fits its field");

static uint16_t
packet_type_of(unsigned int headers)
{
	uint16_t type = RTE_PTYPE_L2_ETHER;
	unsigned int l4 = HW_HDR_L4(headers);

	if (HW_HDR_L3(headers) == MLX5_CQE_L3_HDR_TYPE_IPV4)
		type |= RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	else if (HW_HDR_L3(headers) == MLX5_CQE_L3_HDR_TYPE_IPV6)
		type |= RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	else
		return type;
	if (headers & HW_HDR_FRAGMENT)
		return type | RTE_PTYPE_L4_FRAG;
	if (l4 == HW_L4_NONE || l4 > HW_L4_LAST_TCP)
		return type | RTE_PTYPE_L4_NONFRAG;
	return type | (l4 == HW_L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_TCP);
}

RTE_INIT(rdmapmd_rx_init_header_infos)
{
	for (unsigned int headers = 0; headers <= HW_HDR_MASK; headers++) {
		struct rdmapmd_rx_header_info *info = &rdmapmd_rx_header_infos[headers];

		info->packet_type = packet_type_of(headers);
		if (headers & HW_HDR_VLAN_STRIPPED)
			info->ol_flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
		/* A clear bit may mean "wrong" or "not checked", so it never gives BAD. */
		if (headers & HW_HDR_L3_OK)
			info->ol_flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
		if (headers & HW_HDR_L4_OK)
			info->ol_flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	}
}

#define INNER_L4_SHIFT 16
static_assert(RTE_PTYPE_L4_TCP << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_TCP &&
		      RTE_PTYPE_L4_UDP << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_UDP &&
		      RTE_PTYPE_L4_FRAG << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_FRAG &&
		      RTE_PTYPE_L4_NONFRAG << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_NONFRAG,
	      "inner L4 types mirror the outer ones");

uint32_t
rdmapmd_rx_tunnel_ptype(const struct rdmapmd_rx_ring *ring, uint8_t tunnel, uint32_t inner)
{
	uint32_t type = RTE_PTYPE_L2_ETHER | ring->tunnel_ptype |
			(inner & RTE_PTYPE_L4_MASK) << INNER_L4_SHIFT;

	type |= tunnel & HW_TUNNEL_OUTER_IPV6 ? RTE_PTYPE_L3_IPV6_EXT_UNKNOWN
					      : RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	if (RTE_ETH_IS_IPV4_HDR(inner))
		type |= RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN;
	else if (RTE_ETH_IS_IPV6_HDR(inner))
		type |= RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN;
	return type;
}

bool
rdmapmd_rx_error(struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe)
{
	bool too_long = cqe->syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;

	if (ring->failed)
		return false;
	/* A flushed WQE held no frame. */
	ring->counters.errors += cqe->syndrome != MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	if (!ring->logged_error && too_long)
		PMD_LOG(WARNING, ring->name,
			"Rx queue %u dropped a frame longer than its buffers. Set the MTU and use "
			"larger mbufs or scatter. Later ones are only counted in ierrors.",
			ring->queue_id);
	else if (!ring->logged_error)
		PMD_LOG(ERR, ring->name,
			"Rx queue %u got an error completion (syndrome 0x%02x) and is being reset. "
			"Later ones are only counted in ierrors.",
			ring->queue_id, cqe->syndrome);
	ring->logged_error = true;
	/* A striding WQE's error does not say how many strides it used. */
	if (too_long && ring->log_strides == 0)
		return true;
	ring->failed = true;
	ring->refill_at = RX_REFILL_NOW;
	return false;
}

uint32_t
rdmapmd_rx_waiting(const struct rdmapmd_rx_ring *ring, uint32_t limit)
{
	uint32_t count = ring->run_left;

	if (!ring->started)
		return 0;
	limit = RTE_MIN(limit, ring->cq.mask + 1);
	while (count < limit) {
		const struct hw_cqe *cqe = cq_peek(&ring->cq, ring->cq.index + count);

		if (cqe == NULL)
			break;
		count += rx_is_title(cqe) ? RTE_MAX(rte_be_to_cpu_32(cqe->byte_count), 1U) : 1;
	}
	return RTE_MIN(count, limit);
}
