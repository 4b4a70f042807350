/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow rules and their counters. */
#ifndef SIM_FLOW_H
#define SIM_FLOW_H

#include "command.h"

command_handler create_flow, destroy_flow;

struct object *flow_counters_create(struct context *context);
int flow_counters_read(struct context *context, uint32_t handle, uint64_t *values, size_t count);

#endif
