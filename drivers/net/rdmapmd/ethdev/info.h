/* SPDX-License-Identifier: BSD-3-Clause */
/* What a port says about itself. */
#ifndef RDMAPMD_ETHDEV_INFO_H
#define RDMAPMD_ETHDEV_INFO_H

#include "port/port.h"

void rdmapmd_info_ops(struct eth_dev_ops *ops);

#endif
