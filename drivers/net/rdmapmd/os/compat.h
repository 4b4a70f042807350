/* SPDX-License-Identifier: BSD-3-Clause */
/* Every difference between the supported DPDK versions. */
#ifndef RDMAPMD_OS_COMPAT_H
#define RDMAPMD_OS_COMPAT_H

#include <rte_common.h>
#include <rte_thread.h>
#include <rte_version.h>

#define RDMAPMD_DPDK_SINCE(year, month) (RTE_VERSION_NUM(year, month, 0, 0) <= RTE_VERSION)

/* Since 25.07 DPDK's build finds exports by this name in the source. It installs no header. */
#if __has_include("eal_export.h")
#include <eal_export.h>
#else
#define RTE_EXPORT_SYMBOL(symbol)
#endif

#if RDMAPMD_DPDK_SINCE(23, 3)
#define RDMAPMD_TEL_ADD_UINT rte_tel_data_add_dict_uint
#else
#define RDMAPMD_TEL_ADD_UINT rte_tel_data_add_dict_u64
#endif

/* Before 23.11 such a thread runs on its creator's CPUs. Join it with rte_thread_join(). */
#if RDMAPMD_DPDK_SINCE(23, 11)
#define RDMAPMD_CONTROL_THREAD rte_thread_create_internal_control
#else
#define RDMAPMD_CONTROL_THREAD(thread, name, run, arg) rte_thread_create(thread, NULL, run, arg)
#endif

/* The element that links a PCI driver into the bus's list, and a bus's search of its devices. */
#if RDMAPMD_DPDK_SINCE(26, 7)
#define rdmapmd_pci_link rte_driver
#define RDMAPMD_PCI_LINK(pci_driver) (&(pci_driver)->driver)
#define RDMAPMD_PCI_DRIVER(link) container_of(link, struct rte_pci_driver, driver)
#define RDMAPMD_FIND_DEVICE(bus, ...) (bus)->find_device(bus, NULL, __VA_ARGS__)
#else
#define rdmapmd_pci_link rte_pci_driver
#define RDMAPMD_PCI_LINK(pci_driver) (pci_driver)
#define RDMAPMD_PCI_DRIVER(link) (link)
#define RDMAPMD_FIND_DEVICE(bus, ...) (bus)->find_device(NULL, __VA_ARGS__)
#endif

/* clang-format off */
#if RDMAPMD_DPDK_SINCE(24, 3)
#define RDMAPMD_PTYPES_PARAMS (struct rte_eth_dev *dev __rte_unused, size_t *ptypes_count)
#define RDMAPMD_PTYPES_SET_COUNT(n) (*ptypes_count = (n))
#else
#define RDMAPMD_PTYPES_PARAMS (struct rte_eth_dev *dev __rte_unused)
#define RDMAPMD_PTYPES_SET_COUNT(n) ((void)0)
#endif

#if RDMAPMD_DPDK_SINCE(25, 11)
typedef struct eth_queue_stats rdmapmd_queue_stats_t;
#define RDMAPMD_STATS_PARAMS \
	(struct rte_eth_dev *dev, struct rte_eth_stats *stats, struct eth_queue_stats *queues)
#define RDMAPMD_STATS_ARGS (dev, stats, queues)
#define RDMAPMD_QUEUE_STATS queues
typedef int rdmapmd_queue_count_t;
#else
typedef struct rte_eth_stats rdmapmd_queue_stats_t;
#define RDMAPMD_STATS_PARAMS (struct rte_eth_dev *dev, struct rte_eth_stats *stats)
#define RDMAPMD_STATS_ARGS (dev, stats)
#define RDMAPMD_QUEUE_STATS stats
typedef uint32_t rdmapmd_queue_count_t;
#endif
/* clang-format on */

#endif
