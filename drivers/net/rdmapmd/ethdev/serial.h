/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes a port's control operations safe from any thread, by running each under the port's lock,
 * and from any process, by the interlocks.
 */
#ifndef RDMAPMD_ETHDEV_SERIAL_H
#define RDMAPMD_ETHDEV_SERIAL_H

#include "port/port.h"

/* Replace those of @ops that touch a port's changing state. The data path's are left alone. */
void rdmapmd_ops_serialize(struct eth_dev_ops *ops, bool primary);

#endif
