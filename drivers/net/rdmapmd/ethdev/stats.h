/* SPDX-License-Identifier: BSD-3-Clause */
/* The basic statistics. */
#ifndef RDMAPMD_ETHDEV_STATS_H
#define RDMAPMD_ETHDEV_STATS_H

#include "port/port.h"

void rdmapmd_stats_ops(struct eth_dev_ops *ops);
void rdmapmd_stats_release_rxq(struct rdmapmd_port *port, uint16_t id);
void rdmapmd_stats_release_txq(struct rdmapmd_port *port, uint16_t id);

/* The drops by cause and the resets of all queues since the last reset: first Rx, then Tx. */
void rdmapmd_stats_events(const struct rdmapmd_port *port, uint64_t sums[RDMAPMD_MAX_EVENTS]);
int rdmapmd_out_of_buffer(struct rdmapmd_port *port, uint64_t *count);
int rdmapmd_stats_reset(struct rte_eth_dev *dev);

#endif
