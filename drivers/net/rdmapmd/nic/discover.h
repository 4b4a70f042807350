/* SPDX-License-Identifier: BSD-3-Clause */
/* From what a user calls a port to its verbs device. Nothing is opened, and anyone may look. */
#ifndef RDMAPMD_NIC_DISCOVER_H
#define RDMAPMD_NIC_DISCOVER_H

#include <net/if.h>
#include <stdbool.h>

#include <infiniband/verbs.h>
#include <rte_pci.h>

#include "os/sysfs.h"

#define RDMAPMD_HIGH_PORT_REMEDY                                                                 \
	"Verbs can name no port above 255: configure fewer functions (mlxconfig set NUM_OF_VFS " \
	"and PF_TOTAL_SF), or use a sub-function"

/* One of the three names is set. */
struct rdmapmd_selector {
	char iface[IF_NAMESIZE];
	char pci[PCI_PRI_STR_SIZE];
	char ibdev[IBV_SYSFS_NAME_MAX];
	uint32_t port; /* from 1; 0 takes the uplink, or else the first */
};

enum rdmapmd_host_kind {
	RDMAPMD_HOST_PF,
	RDMAPMD_HOST_VF,
	RDMAPMD_HOST_SF,
	RDMAPMD_HOST_UPLINK, /* of a PF in switchdev mode */
	RDMAPMD_HOST_REPRESENTOR,
	RDMAPMD_HOST_BOND,
};

struct rdmapmd_location {
	char ibdev[IBV_SYSFS_NAME_MAX];
	char sysfs[IBV_SYSFS_PATH_MAX];
	char node[IBV_SYSFS_NAME_MAX]; /* in /dev; empty without ib_uverbs */
	char pci[PCI_PRI_STR_SIZE];    /* empty for a sub-function */
	uint32_t port;
	uint32_t ports;
	uint32_t ifindex;  /* 0: none in this network namespace. If @bonded, the bond's. */
	uint32_t master;   /* the bond or bridge that the port's own interface is in */
	int netlink_error; /* why RDMA netlink could not name the interfaces, or 0 */
	int numa_node;
	enum rdmapmd_host_kind kind;
	bool bonded; /* the NIC runs both its ports as one */
	bool is_vf;  /* a VF or SF, whose frames pass a filter that the kernel's interface sets */
};

/* Every port of every RDMA device, in an array to free. Returns how many, or a negative errno. */
int rdmapmd_discover_all(struct rdmapmd_location **ports);

/* The index of the port that @selector names. If there is none, says why in @error. */
#define RDMAPMD_DISCOVER_ERROR_SIZE 320
int rdmapmd_discover_select(const struct rdmapmd_location *ports, int count,
			    const struct rdmapmd_selector *selector,
			    char error[RDMAPMD_DISCOVER_ERROR_SIZE]);

/*
 * libibverbs leaves out of its list, in silence, each device that it has no provider for or whose
 * files it may not look at. We bring the provider for mlx5 with us. So of a device that is left
 * out, this tells whether it was for want of permission.
 */
bool rdmapmd_discover_denied(const struct rdmapmd_location *at);
#define RDMAPMD_DENIED_REMEDY                                                                   \
	"Let this process read /sys and /dev/infiniband: check their modes, and any policy of " \
	"SELinux, AppArmor or seccomp"

/* Both steps, with a failure logged. */
int rdmapmd_discover(const char *name, const struct rdmapmd_selector *selector,
		     struct rdmapmd_location *location);

#endif
