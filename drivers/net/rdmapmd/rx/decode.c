/* SPDX-License-Identifier: BSD-3-Clause */
#include "decode.h"

#include <pthread.h>

#include "os/log.h"

struct rdmapmd_rx_header_info rdmapmd_rx_header_infos[HW_HDR_MASK + 1 + 3];

static_assert(RTE_MBUF_F_RX_L4_CKSUM_GOOD <= UINT16_MAX, "the highest flag fits its field");

static uint16_t
packet_type_of(unsigned int headers)
{
	uint16_t type = RTE_PTYPE_L2_ETHER;
	unsigned int l4 = HW_HDR_L4(headers);

	if (HW_HDR_L3(headers) == HW_L3_IPV4)
		type |= RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	else if (HW_HDR_L3(headers) == HW_L3_IPV6)
		type |= RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	else
		return type;
	if (headers & HW_HDR_FRAGMENT)
		return type | RTE_PTYPE_L4_FRAG;
	if (l4 == HW_L4_NONE || l4 > HW_L4_LAST_TCP)
		return type | RTE_PTYPE_L4_NONFRAG;
	return type | (l4 == HW_L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_TCP);
}

/* A queue without checksum offload does not heed HW_HDR_L2_OK, and so has no doubts. */
static uint16_t
flags_of(unsigned int headers, uint16_t type)
{
	uint16_t l4 = type & RTE_PTYPE_L4_MASK;
	bool doubts = headers & HW_HDR_L2_OK;
	uint16_t flags = 0;

	if (headers & HW_HDR_VLAN_STRIPPED)
		flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	if (headers & HW_HDR_L3_OK)
		flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	else if (doubts && RTE_ETH_IS_IPV4_HDR(type))
		flags |= RTE_MBUF_F_RX_IP_CKSUM_BAD;
	if (headers & HW_HDR_L4_OK)
		flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	else if (doubts && (l4 == RTE_PTYPE_L4_TCP || l4 == RTE_PTYPE_L4_UDP))
		flags |= RTE_MBUF_F_RX_L4_CKSUM_BAD;
	return flags;
}

static void
fill_table(void)
{
	for (unsigned int headers = 0; headers <= HW_HDR_MASK; headers++) {
		uint16_t type = packet_type_of(headers);

		rdmapmd_rx_header_infos[headers] =
			(struct rdmapmd_rx_header_info){flags_of(headers, type), type};
	}
}

void
rdmapmd_rx_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, fill_table);
}

void
rdmapmd_rx_error(struct rdmapmd_rx_ring *ring, uint16_t error)
{
	uint8_t syndrome = error;
	bool too_long = syndrome == HW_SYNDROME_TOO_LONG;

	/* A flushed WQE held no frame. */
	if (syndrome != HW_SYNDROME_FLUSHED) {
		ring->counters.errors++;
		ring->events[too_long ? RX_EVENT_TOO_LONG : RX_EVENT_ERROR_CQE]++;
	}
	if (too_long && ring->events[RX_EVENT_TOO_LONG] == 1)
		PMD_LOG(WARNING, ring->name,
			"Rx queue %u dropped a frame longer than its buffers. Use larger mbufs, or "
			"enable scatter and start the port again. Later ones are only counted in "
			"ierrors.",
			ring->queue_id);
	else if (!too_long && !ring->failed && !ring->logged_error)
		PMD_LOG(ERR, ring->name,
			"Rx queue %u got an error completion (syndrome 0x%02x) and is being reset. "
			"Later ones are only counted in ierrors.",
			ring->queue_id, syndrome);
	ring->logged_error |= !too_long;
	/* A striding WQE's error does not say how many strides it used. */
	if (too_long && !rx_is_striding(ring))
		return;
	ring->failed = true;
	ring->refill_at = RX_REFILL_NOW;
}

uint32_t
rdmapmd_rx_waiting(const struct rdmapmd_rx_ring *ring, uint32_t limit)
{
	uint32_t index = ring->cq.index;
	uint32_t count = ring->run_end - index;

	if (!ring->started)
		return 0;
	limit = RTE_MIN(limit, ring->cq.mask + 1);
	while (count < limit) {
		const struct hw_cqe *cqe = cq_peek(&ring->cq, index + count);

		if (cqe == NULL)
			break;
		count += rx_run_length(ring, cqe) ?: 1;
	}
	return RTE_MIN(count, limit);
}

/* A striding frame counts as a whole WQE here, which errs on the safe side. */
bool
rdmapmd_rx_may_be_dry(const struct rdmapmd_rx_ring *ring)
{
	int32_t left = (int32_t)(ring->dry_at - ring->consumed);

	return ring->started && (left <= 0 || rdmapmd_rx_waiting(ring, left) == (uint32_t)left);
}
