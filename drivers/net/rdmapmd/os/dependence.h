/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whether the host would be cut off without an interface. It would if that interface, or one
 * stacked on it, carries a default route of any table or family, or an SSH login. Only this network
 * namespace can be seen. Nothing is logged.
 */
#ifndef RDMAPMD_OS_DEPENDENCE_H
#define RDMAPMD_OS_DEPENDENCE_H

#include <stddef.h>
#include <stdint.h>

#define RDMAPMD_REASON_SIZE 160

/*
 * Returns 1 if the host depends on the interface, 0 if not, or a negative errno. With 1, @reason
 * is a phrase such as "the default route via 192.0.2.1 on bond0" or "the SSH login from 192.0.2.9".
 */
int rdmapmd_host_depends(unsigned int ifindex, char *reason, size_t size);

/*
 * Has any interface an address of this IP @version (0: either) that equals @address under @mask?
 * Returns 1, 0 or a negative errno.
 */
int rdmapmd_host_has_address(uint8_t version, const uint8_t *address, const uint8_t *mask);

#endif
