/* SPDX-License-Identifier: BSD-3-Clause */

/* What rules refer to, and any process may have to use: flow counters and edits. */
#ifndef SIM_FLOW_ACTION_H
#define SIM_FLOW_ACTION_H

#include "command.h"

/* These three return a handle, or -errno. The types are those of mlx5_user_ioctl_verbs.h. */
int flow_counters_create(struct context *context);
int flow_rewrite_create(struct context *context, uint32_t table_type, struct bytes commands);
int flow_reformat_create(struct context *context, uint32_t table_type, uint32_t reformat_type,
			 struct bytes header);

int flow_counters_read(struct context *context, uint32_t handle, uint64_t *values, size_t count);

/* Both give them to a rule, and keep them for as long as its flow lives. 0 or -errno. */
int flow_use_counters(struct object *flow, struct rule *rule, uint32_t handle,
		      const struct command *command);
int flow_use_edits(struct object *flow, struct rule *rule, const uint32_t *handles, size_t count);

#endif
