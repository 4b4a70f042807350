/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the NIC has written is in no cache of this core, and a CQE only tells where the next one is.
 * So a burst starts by asking for the lines of as many packets as the last one had, and an idle
 * or light queue asks for none. A core has about two dozen misses to its first-level cache in
 * flight. More would make the burst wait, also for an application that never reads the data.
 */
#ifndef RDMAPMD_RX_PREFETCH_H
#define RDMAPMD_RX_PREFETCH_H

#include <rte_prefetch.h>

#include "rx.h"

#define RX_EIGHT_TIMES(step) \
	(step(0), step(1), step(2), step(3), step(4), step(5), step(6), step(7))

#define RX_EARLY_DATA 16u

static __rte_always_inline size_t
rx_expected(const struct rdmapmd_rx_ring *ring)
{
	return ring->expected < RX_PREFETCH_AHEAD ? RTE_ALIGN_FLOOR(ring->expected + 3U, 8)
						  : RX_PREFETCH_AHEAD;
}

/* For writing, since each slot of a compressed run is marked invalid. */
static __rte_always_inline void
rx_prefetch_cqes(const struct rdmapmd_rx_ring *ring, size_t count)
{
	const struct hw_cqe *cqe = cq_entry(&ring->cq, ring->cq.index);

#define STEP(i) rte_prefetch0_write(cqe + (i))
	for (const struct hw_cqe *end = cqe + count; cqe < end; cqe += 8)
		RX_EIGHT_TIMES(STEP);
#undef STEP
}

/* Before a burst of plain mbufs. Returns how many packets' data it asked for. */
static __rte_always_inline size_t
rx_prefetch_early(const struct rdmapmd_rx_ring *ring, unsigned int features)
{
	const size_t count = rx_expected(ring);
	const struct hw_data_seg *wqes = &ring->wqes[ring->posted & ring->mask];
	struct rte_mbuf *const *mbufs = &ring->mbufs[ring->consumed & ring->mask];

	if (ring->expected <= 4)
		return 0;
	rx_prefetch_cqes(ring, count);
	if (features & RX_SEGMENTS)
		return 0;
#define STEP(i) rte_prefetch0_write(&wqes[4 * (i)])
	if (count == RX_PREFETCH_AHEAD)
		RX_EIGHT_TIMES(STEP);
#undef STEP
#define STEP(i) rte_prefetch0(RTE_PTR_ADD(mbufs[i], ring->data_offset))
	RX_EIGHT_TIMES(STEP);
	if (count < RX_EARLY_DATA)
		return 8;
	mbufs += 8;
	RX_EIGHT_TIMES(STEP);
#undef STEP
	return RX_EARLY_DATA;
}

/* After it, for the data of packets [@i, @count): eight more, and the rest to the second level. */
static __rte_always_inline void
rx_prefetch_late(const struct rdmapmd_rx_ring *ring, struct rte_mbuf *const *pkts, size_t i,
		 size_t count)
{
	const size_t offset = ring->data_offset;

	if (i + 8 <= count) {
#define STEP(j) rte_prefetch0(RTE_PTR_ADD(pkts[i + (j)], offset))
		RX_EIGHT_TIMES(STEP);
#undef STEP
#define STEP(j) rte_prefetch1(RTE_PTR_ADD(pkts[i + (j)], offset))
		for (i += 8; i + 8 <= count; i += 8)
			RX_EIGHT_TIMES(STEP);
#undef STEP
	}
	for (; i < count; i++)
		rte_prefetch0(RTE_PTR_ADD(pkts[i], offset));
}

#endif
