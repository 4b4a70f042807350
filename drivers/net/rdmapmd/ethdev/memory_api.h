/* SPDX-License-Identifier: BSD-3-Clause */
/* Where DPDK and the application tell the driver about memory. */
#ifndef RDMAPMD_ETHDEV_MEMORY_API_H
#define RDMAPMD_ETHDEV_MEMORY_API_H

#include "port/port.h"

/* Listen for pools and heap pages that go away. Once is enough; more does no harm. */
int rdmapmd_memory_watch(const char *name);

/* Pin every pool that exists, until it is freed or the device closes. */
int rdmapmd_pin_all_pools(struct rdmapmd_port *port);

/* As rte_dev_dma_map() and its undoing: 0, or -1 and rte_errno. */
int rdmapmd_device_dma(struct rte_device *device, void *address, size_t len, bool mapped);

#endif
