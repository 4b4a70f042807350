/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow rules and their counters. */
#ifndef SIM_FLOW_H
#define SIM_FLOW_H

#include "context.h"

/* What a command's list of specifications says. */
struct flow_description {
	union match value;
	union match mask;
	uint32_t tag;
	uint32_t counters_handle;
	bool has_tag;
	bool has_counters;
	bool drop;
	bool multicast_only;
};

/* Returns 0, or the error that Linux's mlx5 driver gives. */
int flow_describe(struct flow_description *description, const uint8_t *specs, size_t size,
		  unsigned int count);

struct object *flow_counters_create(struct context *context);
int flow_counters_read(struct context *context, uint32_t handle, uint64_t *values, size_t count);

#endif
