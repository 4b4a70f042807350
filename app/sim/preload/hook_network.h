/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel interface simN, where a tap differs from a NIC or the model must hear of a change. */
#ifndef SIM_HOOK_NETWORK_H
#define SIM_HOOK_NETWORK_H

#include "object.h"

/* Stands for each packet socket whose closing will end memberships on a port. */
extern struct object membership_socket;

/* An ioctl on a network interface. Returns as libc does. */
int interface_ioctl(int fd, unsigned long request, void *argument,
		    int (*next)(int, unsigned long, ...));

/* Returns once the NIC follows what was just done to an interface. */
void interfaces_changed(void);

#endif
