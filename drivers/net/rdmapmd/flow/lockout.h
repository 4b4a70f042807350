/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps rte_flow rules from taking the SSH of a host that depends on the interface. */
#ifndef RDMAPMD_FLOW_LOCKOUT_H
#define RDMAPMD_FLOW_LOCKOUT_H

#include "port/port.h"

/* Look at the plan's touched slots. Returns 0, or a logged -EPERM that plan->why explains. */
int rdmapmd_lockout_check(const struct rdmapmd_port *port);

#endif
