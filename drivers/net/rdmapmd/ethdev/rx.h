/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations on Rx queues. */
#ifndef RDMAPMD_ETHDEV_RX_H
#define RDMAPMD_ETHDEV_RX_H

#include "port/port.h"

void rdmapmd_rx_ops(struct eth_dev_ops *ops, bool primary);
rdmapmd_queue_count_t rdmapmd_rx_queue_count(void *queue);
int rdmapmd_rx_descriptor_status(void *queue, uint16_t offset);
void rdmapmd_rx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info);

#endif
