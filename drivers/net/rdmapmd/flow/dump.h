/* SPDX-License-Identifier: BSD-3-Clause */
/* NIC rules as lines of text. The lists are declared in rule.h. */
#ifndef RDMAPMD_FLOW_DUMP_H
#define RDMAPMD_FLOW_DUMP_H

#include "slot.h"

/* Put a slot's rule in the debug log, unless it is NULL. */
void rdmapmd_slot_log(const struct rdmapmd_port *port, const char *change,
		      const struct rdmapmd_slot *slot, const struct rdmapmd_installed *installed);

#endif
