/* SPDX-License-Identifier: BSD-3-Clause */

/* The part of sysfs through which rdma-core and DPDK find devices. */
#ifndef SIM_SYSFS_H
#define SIM_SYSFS_H

/* Makes the tree at shared->config.sysfs, with no device in it. */
void sysfs_create(int numa_node);
void sysfs_add_port(unsigned int number);
void sysfs_remove_port(unsigned int number);
void sysfs_rename_interface(unsigned int number, const char *from, const char *to);

#endif
