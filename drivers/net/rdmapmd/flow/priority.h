/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lends the NIC's 16 priorities to the places of a plan, in order. It makes no system call. All
 * ports on an interface have their rules in the same tables, so each kind of place has its range:
 *
 *	 0 to  7	rte_flow rules
 *	 8 to 10	the filters of ports with mac=, ip=, udp= or tcp=
 *	11		the gate, or the marked filters, of a port that has the whole interface
 *	12 to 14	its filters
 *	15		the filters of ports that stand by
 *
 * The rules of a port that has the whole interface go on to 11, if it has no neighbour there.
 */
#ifndef RDMAPMD_FLOW_PRIORITY_H
#define RDMAPMD_FLOW_PRIORITY_H

#include "plan.h"

/*
 * A frame hits one rule of a table, so a port's copies need a table that no other port uses. Only
 * the three from this one are shared, by ports whose copies are equal or do not overlap.
 */
#define RDMAPMD_SHARED_COPY_PRIORITY 8u

/* What ports compete for has a bit each: a table of copies by its priority, and rules after 7. */
#define RDMAPMD_OWN_COPY_PRIORITIES 0x18ffu /* 0 to 7, 11 and 12 */
#define RDMAPMD_LATE_RULES_BIT 15u

/* Has a place no priority yet? */
bool rdmapmd_priorities_needed(const struct rdmapmd_plan *plan);

/* Give each place a priority, and touch those that have to move. It may use what is @available. */
int rdmapmd_priorities_lend(struct rdmapmd_plan *plan, uint16_t available);

/* What the plan uses of all that ports compete for. */
uint16_t rdmapmd_priorities_held(const struct rdmapmd_plan *plan);

#endif
