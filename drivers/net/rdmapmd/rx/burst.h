/* SPDX-License-Identifier: BSD-3-Clause */
/* The Rx bursts. The queue is NULL after a refused set-up on a running port. */
#ifndef RDMAPMD_RX_BURST_H
#define RDMAPMD_RX_BURST_H

#include "rx.h"

uint16_t rdmapmd_rx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_striding(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_128(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_avx512(void *queue, struct rte_mbuf **pkts, uint16_t count);

#endif
