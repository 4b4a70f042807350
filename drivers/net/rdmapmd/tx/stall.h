/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets that a burst could not post: their memory is registered, or they are dropped. */
#ifndef RDMAPMD_TX_STALL_H
#define RDMAPMD_TX_STALL_H

#include "queue.h"

/* Act on ring->stall, outside the gate. TX_POSTED: try again. TX_NO_ROOM: later. Else dropped. */
enum rdmapmd_tx_stall rdmapmd_tx_resolve(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf,
					 unsigned int attempts, struct rdmapmd_range *refused);

uint16_t rdmapmd_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count);

#endif
