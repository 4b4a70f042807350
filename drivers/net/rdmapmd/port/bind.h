/* SPDX-License-Identifier: BSD-3-Clause */
/* Tying a new port to its verbs device and its kernel interface. */
#ifndef RDMAPMD_PORT_BIND_H
#define RDMAPMD_PORT_BIND_H

#include "port.h"

/* The port's data, name, args and shared are set. Unbinding also undoes a bind that failed. */
int rdmapmd_port_bind(struct rte_eth_dev *dev, const struct rdmapmd_location *location);
void rdmapmd_port_unbind(struct rdmapmd_port *port);

#endif
