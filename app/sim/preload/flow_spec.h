/* SPDX-License-Identifier: BSD-3-Clause */

/* From verbs flow specifications to the fields that the NIC matches. */
#ifndef SIM_FLOW_SPEC_H
#define SIM_FLOW_SPEC_H

#include "core/packet.h"

#define TAG_LIMIT (1 << 24)
#define MAX_RULE_ACTIONS 2

/* What a command's list of specifications says. */
struct flow_description {
	union match value;
	union match mask;
	uint32_t tag;
	uint32_t counters_handle;
	uint32_t actions[MAX_RULE_ACTIONS]; /* Their handles. */
	unsigned int action_count;
	bool has_tag;
	bool has_counters;
	bool drop;
	bool multicast_only;
};

/* Returns 0, or the error that Linux's mlx5 driver gives. */
int flow_describe(struct flow_description *description, const uint8_t *specs, size_t size,
		  unsigned int count);

#endif
