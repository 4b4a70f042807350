/* SPDX-License-Identifier: BSD-3-Clause */
/* The shape of a receive ring: its WQEs, their segments or strides, and the mbufs' constant fields.
 */
#ifndef RDMAPMD_PORT_RX_LAYOUT_H
#define RDMAPMD_PORT_RX_LAYOUT_H

#include "port.h"
#include "rx/rx.h"

/* At set-up: describe every segment that a WQE could have, from @pool or from the split in @conf.
 */
int rdmapmd_rx_lay_segments(struct rdmapmd_rx_ring *ring, const struct rte_eth_rxconf *conf,
			    struct rte_mempool *pool);

/* How many of them a frame of @len bytes fills. It may be more than there are. */
uint32_t rdmapmd_rx_segments_for(const struct rdmapmd_rx_ring *ring, uint32_t len);

bool rdmapmd_rx_wants_striding(const struct rdmapmd_port *port);

/* At start. @size counts mbufs. */
int rdmapmd_rx_lay_offloads(struct rdmapmd_rx_ring *ring, uint64_t offloads);
void rdmapmd_rx_lay_mbufs(struct rdmapmd_rx_ring *ring, uint32_t size, uint32_t segs,
			  uint32_t free_thresh);
int rdmapmd_rx_lay_strides(struct rdmapmd_rx_ring *ring, const struct rdmapmd_port *port,
			   uint32_t size, int socket);

#endif
