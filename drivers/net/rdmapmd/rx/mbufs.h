/* SPDX-License-Identifier: BSD-3-Clause */
/* The plain supply: each segment of a WQE is an mbuf's buffer, from that segment's pool. */
#ifndef RDMAPMD_RX_MBUFS_H
#define RDMAPMD_RX_MBUFS_H

#include "rx.h"

uint32_t rdmapmd_mbufs_post(struct rdmapmd_rx_ring *ring);
void rdmapmd_mbufs_empty(struct rdmapmd_rx_ring *ring);

/* rte_mempool_get_bulk(), out of line. */
int rdmapmd_mbufs_get(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count);

/* Free the mbuf in @slot, if it has one. */
void rdmapmd_mbufs_put(struct rdmapmd_rx_ring *ring, size_t slot);

#endif
