/* SPDX-License-Identifier: BSD-3-Clause */
/* What changes outside a port: its interface's link, MTU and address, and its device's removal. */
#ifndef RDMAPMD_PORT_EVENTS_H
#define RDMAPMD_PORT_EVENTS_H

#include "port.h"

int rdmapmd_events_open(struct rdmapmd_port *port);

/* The port must be unpublished by now. This may be called from an event's callback. */
void rdmapmd_events_close(struct rdmapmd_port *port);

/* Call these once port->running has changed. A stop takes the link down without an event. */
void rdmapmd_events_start(struct rte_eth_dev *dev);
void rdmapmd_events_stop(struct rte_eth_dev *dev);

/* Read the link from the kernel into the ethdev. If that fails, the last known one stands. */
int rdmapmd_link_refresh(struct rte_eth_dev *dev);
bool rdmapmd_link_is_up(struct rte_eth_dev *dev);

/* Make the interface's MTU the port's, in both directions. It needs queue_states. */
int rdmapmd_mtu_refresh(struct rdmapmd_port *port);

#endif
