/* SPDX-License-Identifier: BSD-3-Clause */
/* Promiscuous mode, MAC addresses and VLANs. */
#ifndef RDMAPMD_ETHDEV_FILTER_H
#define RDMAPMD_ETHDEV_FILTER_H

#include "port/port.h"

void rdmapmd_filter_ops(struct eth_dev_ops *ops);

#endif
