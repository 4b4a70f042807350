/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a port of a device on any bus, and removes it. */
#ifndef RDMAPMD_ETHDEV_PROBE_H
#define RDMAPMD_ETHDEV_PROBE_H

#include "port/port.h"

/* The port takes the device's name. A secondary process attaches to it, and needs no @args. */
int rdmapmd_probe(struct rte_device *device, const struct rdmapmd_args *args);
int rdmapmd_remove(struct rte_device *device);

#endif
