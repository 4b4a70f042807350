/* SPDX-License-Identifier: BSD-3-Clause */
/* Gathers the ethdev operations from the files that have them. */
#ifndef RDMAPMD_ETHDEV_OPS_H
#define RDMAPMD_ETHDEV_OPS_H

#include "port/port.h"

extern struct eth_dev_ops rdmapmd_primary_ops;

/* A secondary process gets those that only read shared memory or the kernel. */
void rdmapmd_ops_fill(struct eth_dev_ops *ops, bool primary);

#endif
