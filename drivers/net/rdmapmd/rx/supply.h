/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeping a ring supplied with buffers. */
#ifndef RDMAPMD_RX_SUPPLY_H
#define RDMAPMD_RX_SUPPLY_H

#include "rx.h"

/* Give an empty ring its buffers (false: too few), and then hand it to the NIC. */
bool rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring);
void rdmapmd_rx_resume(struct rdmapmd_rx_ring *ring);

/* Refill the ring or, after an error, try to have it reset. */
void rdmapmd_rx_service(struct rdmapmd_rx_ring *ring);

/* With the NIC stopped: count the waiting frames as missed, and then free every buffer. */
void rdmapmd_rx_halt(struct rdmapmd_rx_ring *ring);

/* A process died at any point of a burst. Have the next burst reset the ring. */
void rdmapmd_rx_orphaned(struct rdmapmd_rx_ring *ring);

/* How many mbufs the vacant WQE at @slots lacks. */
static __rte_always_inline size_t
rx_missing(const struct rdmapmd_rx_ring *ring, struct rte_mbuf *const *slots)
{
	size_t count = ring->log_segs == 0;

	while (count < RTE_BIT64(ring->log_segs) && slots[count] == NULL)
		count++;
	return count;
}

/* rte_mempool_get_bulk(), out of line. */
int rdmapmd_rx_get_mbufs(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count);

/* Free the mbuf in @slot, if it has one. */
void rdmapmd_rx_free_slot(struct rdmapmd_rx_ring *ring, size_t slot);

#endif
