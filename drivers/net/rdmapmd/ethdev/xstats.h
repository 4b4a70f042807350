/* SPDX-License-Identifier: BSD-3-Clause */
/* The extended statistics: the registry, the mp2mr tables, and the port's hardware counters. */
#ifndef RDMAPMD_ETHDEV_XSTATS_H
#define RDMAPMD_ETHDEV_XSTATS_H

#include "port/port.h"

void rdmapmd_xstats_ops(struct eth_dev_ops *ops);
void rdmapmd_xstats_init(struct rdmapmd_port *port);

#endif
