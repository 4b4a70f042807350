/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The interface bond0. Many kernels have no bonding driver, so it is a bridge that forwards
 * nothing between its members.
 */
#ifndef SIM_BOND_H
#define SIM_BOND_H

#include "core/shared.h"

/* The fifth byte of the kernel interfaces' addresses. */
#define KERNEL_MAC_BYTE 0xaf

void bond_create(unsigned int mtu);

/* The kernel's own frames leave by the members that send. */
void bond_join(int index, bool sends);

/* Reads the bond's settings. */
void bond_refresh(void);

/* Gives a member those settings, in place of the promiscuity that a bridge imposes. */
void bond_impose(struct interface *member);

#endif
