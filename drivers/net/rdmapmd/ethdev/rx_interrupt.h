/* SPDX-License-Identifier: BSD-3-Clause */
/* Waiting for packets without polling: Rx interrupts, and an address for the CPU to monitor. */
#ifndef RDMAPMD_ETHDEV_RX_INTERRUPT_H
#define RDMAPMD_ETHDEV_RX_INTERRUPT_H

#include "port/port.h"

void rdmapmd_rx_interrupt_ops(struct eth_dev_ops *ops, bool primary);
int rdmapmd_rx_intr_open(struct rte_eth_dev *dev);
void rdmapmd_rx_intr_close(struct rte_eth_dev *dev);

/* Have the interrupt of queue @id listen to the CQ that it has now. */
int rdmapmd_rx_intr_watch(struct rte_eth_dev *dev, uint16_t id);

#endif
