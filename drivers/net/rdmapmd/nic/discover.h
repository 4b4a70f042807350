/* SPDX-License-Identifier: BSD-3-Clause */
/* From what a user calls a port to its verbs device. */
#ifndef RDMAPMD_NIC_DISCOVER_H
#define RDMAPMD_NIC_DISCOVER_H

#include <net/if.h>
#include <stdbool.h>

#include <infiniband/verbs.h>
#include <rte_common.h>
#include <rte_pci.h>

/* One of the three names is set. */
struct rdmapmd_selector {
	char iface[IF_NAMESIZE];
	char pci[PCI_PRI_STR_SIZE];
	char ibdev[IBV_SYSFS_NAME_MAX];
	uint32_t port; /* from 1; 0 takes the first */
};

struct rdmapmd_location {
	struct ibv_device **list; /* keeps @device valid until ibv_free_device_list() */
	struct ibv_device *device;
	uint8_t port;
	unsigned int ifindex; /* 0: no interface in this network namespace */
	char pci[PCI_PRI_STR_SIZE];
	unsigned int pci_device_id;
	int numa_node;
	bool is_vf;
};

int rdmapmd_discover(const char *name, const struct rdmapmd_selector *selector,
		     struct rdmapmd_location *location);

/* Read a number from the file at a printf-style path. */
int rdmapmd_sysfs_read(long long *value, const char *format, ...) __rte_format_printf(2, 3);

#endif
