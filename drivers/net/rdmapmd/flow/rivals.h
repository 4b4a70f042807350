/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The other ports on the same NIC port, in any process, whose rules are in the same tables. They
 * know of each other by locks on the device's directory in sysfs, which end with their process.
 */
#ifndef RDMAPMD_FLOW_RIVALS_H
#define RDMAPMD_FLOW_RIVALS_H

#include "port/port.h"

int rdmapmd_rivals_join(struct rdmapmd_port *port);
void rdmapmd_rivals_leave(struct rdmapmd_port *port);

/* False if the port is alone. Otherwise the others add no rule until rdmapmd_rivals_resume(). */
bool rdmapmd_rivals_pause(const struct rdmapmd_port *port);
void rdmapmd_rivals_resume(const struct rdmapmd_port *port);

/* A frame hits one rule of a table, so copies need a table for each port. Sets copy_priority. */
int rdmapmd_rivals_reserve_copies(struct rdmapmd_port *port);

#endif
