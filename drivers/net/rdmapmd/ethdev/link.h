/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that belong to the kernel's interface: link, MTU and flow control. */
#ifndef RDMAPMD_ETHDEV_LINK_H
#define RDMAPMD_ETHDEV_LINK_H

#include "port/port.h"

void rdmapmd_link_ops(struct eth_dev_ops *ops, bool primary);
void rdmapmd_link_start(struct rte_eth_dev *dev);
int rdmapmd_link_configure(struct rdmapmd_port *port);
void rdmapmd_link_restore(struct rdmapmd_port *port);

#endif
