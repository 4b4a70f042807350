/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a port: configure, start, stop and close. */
#ifndef RDMAPMD_ETHDEV_H
#define RDMAPMD_ETHDEV_H

#include "port/port.h"

void rdmapmd_life_ops(struct eth_dev_ops *ops);
int rdmapmd_close(struct rte_eth_dev *dev);

#endif
