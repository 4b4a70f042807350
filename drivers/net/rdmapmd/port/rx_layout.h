/* SPDX-License-Identifier: BSD-3-Clause */
/* The shape of a receive ring: its WQEs, their segments or strides, and its mbufs' constants. */
#ifndef RDMAPMD_PORT_RX_LAYOUT_H
#define RDMAPMD_PORT_RX_LAYOUT_H

#include "rxq.h"

/* libmlx5 makes no ring of less than 64 bytes [mlx5_calc_rwq_size]. */
#define RX_MIN_DESC 4u
/* A ring has so many WQEs at least, even if they take more mbufs than it has descriptors. */
#define RX_MIN_WQES 2u

/* At set-up: describe every segment that a WQE could have, from @pool or the split in @conf. */
int rdmapmd_rx_lay_segments(struct rdmapmd_rxq *queue, const struct rte_eth_rxconf *conf,
			    struct rte_mempool *pool);

/* At start: the rest, for the MTU and the offloads that the port has by then. */
int rdmapmd_rx_lay_ring(struct rdmapmd_rxq *queue);

bool rdmapmd_rx_wants_striding(const struct rdmapmd_port *port);

#endif
