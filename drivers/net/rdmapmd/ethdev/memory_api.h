/* SPDX-License-Identifier: BSD-3-Clause */
/* Where DPDK and the application tell the driver about memory. */
#ifndef RDMAPMD_ETHDEV_MEMORY_API_H
#define RDMAPMD_ETHDEV_MEMORY_API_H

#include <bus_vdev_driver.h>

/* Listen for pools and heap pages that go away. Once is enough; more does no harm. */
int rdmapmd_memory_watch(const char *name);

/* As rte_dev_dma_map() and its undoing: 0, or -1 and rte_errno. */
int rdmapmd_device_dma(struct rte_device *device, void *address, size_t len, bool mapped);
int rdmapmd_dma_map(struct rte_vdev_device *vdev, void *address, uint64_t iova, size_t len);
int rdmapmd_dma_unmap(struct rte_vdev_device *vdev, void *address, uint64_t iova, size_t len);

#endif
