/* SPDX-License-Identifier: BSD-3-Clause */
/* From what a user calls a port to its verbs device. Nothing is opened, and anyone may look. */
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
	char ibdev[IBV_SYSFS_NAME_MAX];
	char sysfs[IBV_SYSFS_PATH_MAX];
	char node[IBV_SYSFS_PATH_MAX]; /* in /dev; empty without ib_uverbs */
	char pci[PCI_PRI_STR_SIZE];
	uint32_t port;
	unsigned int ifindex; /* 0: no interface in this network namespace */
	int numa_node;
	bool is_vf;
};

/* Every port of every RDMA device, in an array to free. Returns how many, or a negative errno. */
int rdmapmd_discover_all(struct rdmapmd_location **ports);
int rdmapmd_discover(const char *name, const struct rdmapmd_selector *selector,
		     struct rdmapmd_location *location);

/* Read a number from the file at a printf-style path. */
int rdmapmd_sysfs_read(long long *value, const char *format, ...) __rte_format_printf(2, 3);

#endif
