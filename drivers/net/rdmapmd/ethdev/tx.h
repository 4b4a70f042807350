/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations on Tx queues. */
#ifndef RDMAPMD_ETHDEV_TX_H
#define RDMAPMD_ETHDEV_TX_H

#include "port/port.h"

void rdmapmd_tx_ops(struct eth_dev_ops *ops, bool primary);
void rdmapmd_tx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info);

#endif
