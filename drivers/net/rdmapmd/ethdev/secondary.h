/* SPDX-License-Identifier: BSD-3-Clause */
/* A port in a secondary process. It shares the queues, and asks the primary for the rest. */
#ifndef RDMAPMD_ETHDEV_SECONDARY_H
#define RDMAPMD_ETHDEV_SECONDARY_H

#include "port/port.h"

int rdmapmd_secondary_attach(struct rte_eth_dev *dev);

/* Call after rte_eth_dev_probing_finish(), which sets up a fast path that this replaces. */
void rdmapmd_secondary_finish(struct rte_eth_dev *dev);

/* Tell the primary that this process is freeing @pool. */
void rdmapmd_secondary_forget_pool(struct rte_mempool *pool);

#endif
