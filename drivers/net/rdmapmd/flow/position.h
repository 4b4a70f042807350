/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where Linux puts a rule within a table that only one port uses. The NIC searches a table by
 * position, and verbs can neither choose nor tell it. It makes no system call.
 *
 * Linux's alloc_auto_flow_group() splits a table into six large groups, each for the rules of one
 * mask, and room for single rules behind them. A rule joins a large group that has its mask and is
 * not full. Otherwise it gets the first free large group, or else the first free single place.
 */
#ifndef RDMAPMD_FLOW_POSITION_H
#define RDMAPMD_FLOW_POSITION_H

#include <string.h>

#include "nic/match.h"

#define RDMAPMD_TABLE_RULES 65536u
#define RDMAPMD_LARGE_GROUPS 6u
#define RDMAPMD_GROUP_RULES (RDMAPMD_TABLE_RULES / (RDMAPMD_LARGE_GROUPS + 1))
#define RDMAPMD_POSITIONS \
	(RDMAPMD_LARGE_GROUPS + RDMAPMD_TABLE_RULES - RDMAPMD_LARGE_GROUPS * RDMAPMD_GROUP_RULES)

/* An empty table is all zeroes. */
struct rdmapmd_positions {
	uint8_t masks[RDMAPMD_LARGE_GROUPS][HW_MATCH_SIZE];
	uint16_t rules[RDMAPMD_POSITIONS + 1];
};

/* The position of the next rule with this mask. RDMAPMD_POSITIONS means that the table is full. */
static inline int
rdmapmd_position_for(const struct rdmapmd_positions *table, const struct rdmapmd_match *match)
{
	unsigned int at;

	for (at = 0; at < RDMAPMD_LARGE_GROUPS; at++)
		if (table->rules[at] != 0 && table->rules[at] < RDMAPMD_GROUP_RULES &&
		    memcmp(table->masks[at], match->mask, HW_MATCH_SIZE) == 0)
			return at;
	for (at = 0; at < RDMAPMD_POSITIONS && table->rules[at] != 0;)
		at++;
	return at;
}

static inline int
rdmapmd_position_take(struct rdmapmd_positions *table, const struct rdmapmd_match *match)
{
	unsigned int at = rdmapmd_position_for(table, match);

	if (at < RDMAPMD_LARGE_GROUPS)
		memcpy(table->masks[at], match->mask, HW_MATCH_SIZE);
	table->rules[at]++;
	return at;
}

#endif
