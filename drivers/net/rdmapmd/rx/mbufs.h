/* SPDX-License-Identifier: BSD-3-Clause */
/* The plain supply: each segment of a WQE is an mbuf's buffer. */
#ifndef RDMAPMD_RX_MBUFS_H
#define RDMAPMD_RX_MBUFS_H

#include "rx.h"

uint32_t rdmapmd_mbufs_post(struct rdmapmd_rx_ring *ring);
void rdmapmd_mbufs_empty(struct rdmapmd_rx_ring *ring);
int rdmapmd_mbufs_get(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count);

#endif
