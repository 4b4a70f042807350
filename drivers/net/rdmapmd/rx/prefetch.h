/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the NIC has written is in no cache of this core, and a CQE only tells where the next one is.
 * Read in turn, each line would cost the whole latency of memory. So a burst that finds a CQE asks
 * at once for the lines of as many packets as the last bursts had. An empty poll asks for none.
 */
#ifndef RDMAPMD_RX_PREFETCH_H
#define RDMAPMD_RX_PREFETCH_H

#include "rx.h"

#define RX_EIGHT_TIMES(step) \
	(step(0), step(1), step(2), step(3), step(4), step(5), step(6), step(7))

/* With rte_prefetch0(), an address that is a sum would cost an instruction more. */
#define prefetch_to_read(base, offset) __builtin_prefetch((const char *)(base) + (offset), 0)
#define prefetch_to_write(address) __builtin_prefetch(address, 1)

/* A multiple of eight. */
static __rte_always_inline size_t
rx_expected(const struct rdmapmd_rx_ring *ring)
{
	return ring->expected < RX_PREFETCH_AHEAD ? RTE_ALIGN_FLOOR(ring->expected + 3U, 8)
						  : RX_PREFETCH_AHEAD;
}

/* It falls slowly, since asking for too many lines costs less than asking for too few. */
static __rte_always_inline void
rx_expect(struct rdmapmd_rx_ring *ring, uint32_t received)
{
	ring->expected = RTE_MAX(received, ring->expected * 7U / 8);
}

/* For writing, since each slot of a compressed run is marked invalid. */
static __rte_always_inline void
rx_prefetch_cqes(const struct rdmapmd_rx_ring *ring, size_t count)
{
	const struct hw_cqe *cqe = cq_entry(&ring->cq, ring->cq.index);

#define STEP(i) prefetch_to_write(cqe + (i))
	for (const struct hw_cqe *end = cqe + count; cqe < end; cqe += 8)
		RX_EIGHT_TIMES(STEP);
#undef STEP
}

/*
 * The next packets' CQEs, their data, and the WQEs that will be refilled. A slot that is stale or
 * past the ring's end only wastes a prefetch.
 */
static __rte_always_inline void
rx_prefetch(const struct rdmapmd_rx_ring *ring, size_t count, unsigned int features)
{
	const struct hw_data_seg *wqes = &ring->wqes[ring->consumed & ring->mask];
	struct rte_mbuf *const *mbufs = &ring->mbufs[ring->consumed & ring->mask];
	const size_t offset = ring->data_offset;

	if (count == 0)
		return;
	rx_prefetch_cqes(ring, count);
	if (features & RX_SEGMENTS)
		return;
#define STEP(i) prefetch_to_read(mbufs[i], offset)
	for (struct rte_mbuf *const *end = mbufs + count; mbufs < end; mbufs += 8, wqes += 8) {
		RX_EIGHT_TIMES(STEP);
		prefetch_to_write(wqes);
		prefetch_to_write(wqes + 4);
	}
#undef STEP
}

#endif
