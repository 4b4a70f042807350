/* SPDX-License-Identifier: BSD-3-Clause */
/* The rte_flow operations, and steering's part in a port's life. */
#ifndef RDMAPMD_FLOW_H
#define RDMAPMD_FLOW_H

#include "port/port.h"

int rdmapmd_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);

/* Once the device is open. Closing also undoes an open that failed or never came. */
int rdmapmd_flow_open(struct rdmapmd_port *port, const struct rdmapmd_location *location);
void rdmapmd_flow_close(struct rdmapmd_port *port);

/* After port->running has changed. Stopping also undoes a start that failed, and then keeps rules.
 */
int rdmapmd_flow_start(struct rdmapmd_port *port);
void rdmapmd_flow_stop(struct rdmapmd_port *port);
void rdmapmd_flow_flush(struct rdmapmd_port *port);

/* After a running port's Rx queue has changed. Even if it fails, nothing leads to the old one. */
int rdmapmd_flow_requeue(struct rdmapmd_port *port);

#endif
