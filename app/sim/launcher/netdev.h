/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel interfaces simN and wireN: taps whose other side is the model. */
#ifndef SIM_NETDEV_H
#define SIM_NETDEV_H

/* Creates every port's interfaces. Returns a socket that is readable when any has changed. */
int netdev_create(unsigned int mtu);

/* Reads the interfaces' state into the shared ports, and works out each link. */
void netdev_refresh(void);

/* Deletes simN, and makes it again with the same descriptor. */
void netdev_remove(unsigned int number);
void netdev_restore(unsigned int number);

#endif
