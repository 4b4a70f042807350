/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets that a burst could not post: their memory is registered, or they are dropped. */
#ifndef RDMAPMD_TX_STALL_H
#define RDMAPMD_TX_STALL_H

#include "queue.h"

typedef unsigned int tx_post_t(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
			       unsigned int count);

/* Deal with the packet that stalled a burst, outside the gate, and @post those behind it. */
uint16_t rdmapmd_tx_unstall(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
			    unsigned int count, unsigned int sent, tx_post_t *post);

uint16_t rdmapmd_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count);

#endif
