/* SPDX-License-Identifier: BSD-3-Clause */
/* The port's RSS key, hash types and redirection table. */
#ifndef RDMAPMD_ETHDEV_RSS_H
#define RDMAPMD_ETHDEV_RSS_H

#include "port/port.h"

void rdmapmd_rss_ops(struct eth_dev_ops *ops, bool primary);
int rdmapmd_rss_configure(struct rdmapmd_port *port, struct rdmapmd_filters *filters);

#endif
