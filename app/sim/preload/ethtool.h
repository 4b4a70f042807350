/* SPDX-License-Identifier: BSD-3-Clause */

/* SIOCETHTOOL on simN, answered as mlx5's kernel driver does and not as a tap would. */
#ifndef SIM_ETHTOOL_H
#define SIM_ETHTOOL_H

#include "ethtool_link.h"

/* Returns 0, -errno, or ETHTOOL_ASK_KERNEL. */
int ethtool_run(unsigned int number, void *request);

#endif
