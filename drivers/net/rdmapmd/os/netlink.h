/* SPDX-License-Identifier: BSD-3-Clause */
/* What only netlink tells. These return 0 or a negative errno, and log nothing. */
#ifndef RDMAPMD_OS_NETLINK_H
#define RDMAPMD_OS_NETLINK_H

#include <stdint.h>

/* Call @found for each RDMA port that has an interface in this network namespace. */
typedef void rdmapmd_port_found_t(const char *ibdev, uint32_t port, uint32_t ifindex, void *arg);
int rdmapmd_netlink_rdma_ports(rdmapmd_port_found_t *found, void *arg);

/* The bond or bridge that an interface belongs to, or 0. */
int rdmapmd_netlink_master(uint32_t ifindex, uint32_t *master);

#endif
