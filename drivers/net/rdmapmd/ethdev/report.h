/* SPDX-License-Identifier: BSD-3-Clause */
/* The registry and the mp2mr tables, for telemetry and for a port's private dump. */
#ifndef RDMAPMD_ETHDEV_REPORT_H
#define RDMAPMD_ETHDEV_REPORT_H

#include "port/port.h"

void rdmapmd_report_ops(struct eth_dev_ops *ops);

#endif
