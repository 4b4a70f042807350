/* SPDX-License-Identifier: BSD-3-Clause */
/* The rte_flow operations (flow.c), and steering's part in a port's life (life.c). */
#ifndef RDMAPMD_FLOW_H
#define RDMAPMD_FLOW_H

#include "port/port.h"

int rdmapmd_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);

/* Destroy every rte_flow rule. */
void rdmapmd_flow_flush(struct rdmapmd_port *port);

/* Can the rules that were made while the port was stopped work now? If not, it logs why. */
int rdmapmd_flow_check_waiting(struct rdmapmd_port *port);

/* Once the device is open. Closing also undoes an open that failed or never came. */
int rdmapmd_flow_open(struct rdmapmd_port *port, const struct rdmapmd_location *location);
void rdmapmd_flow_close(struct rdmapmd_port *port);

/* After port->running has changed. Stopping also undoes a failed start, and then keeps rules. */
int rdmapmd_flow_start(struct rdmapmd_port *port);
void rdmapmd_flow_stop(struct rdmapmd_port *port);

/*
 * After a running port has gained an open queue, and before it destroys one that it has given up.
 * If they fail, the new queue must be given up. No rule ever names one that was.
 */
int rdmapmd_flow_requeue(struct rdmapmd_port *port);
int rdmapmd_flow_requeue_tx(struct rdmapmd_port *port);

#endif
