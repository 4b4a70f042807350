/* SPDX-License-Identifier: BSD-3-Clause */
/* The rte_flow operations. Rules exist while the port is started. */
#ifndef RDMAPMD_FLOW_H
#define RDMAPMD_FLOW_H

#include "port/port.h"

int rdmapmd_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);
void rdmapmd_flow_flush(struct rdmapmd_port *port);

#endif
