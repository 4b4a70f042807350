/* SPDX-License-Identifier: BSD-3-Clause */
/* What belongs to the kernel's interface: link, speed, MTU, flow control, FEC and the module. */
#ifndef RDMAPMD_ETHDEV_LINK_H
#define RDMAPMD_ETHDEV_LINK_H

#include "port/port.h"

void rdmapmd_link_ops(struct eth_dev_ops *ops, bool primary);
void rdmapmd_link_start(struct rte_eth_dev *dev);
int rdmapmd_link_configure(struct rdmapmd_port *port);

#endif
