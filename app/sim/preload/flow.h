/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow rules. */
#ifndef SIM_FLOW_H
#define SIM_FLOW_H

#include "command.h"

command_handler create_flow, destroy_flow;

/* What mlx5dv_create_flow() asks for. */
struct matcher_rule {
	uint32_t matcher;
	struct bytes value;
	const uint32_t *qp; /* These two are NULL if absent. */
	const uint32_t *tag;
	struct bytes actions; /* Their handles. */
	uint32_t flags;	      /* enum mlx5_ib_create_flow_flags */
};

/* These return a handle, or -errno. */
int flow_matcher_create(struct context *context, struct bytes mask, uint8_t criteria,
			uint16_t priority, bool egress);
int flow_matcher_add_rule(struct context *context, const struct matcher_rule *request);

/* What register C0 holds for a frame from that port, in switchdev mode. */
#define VPORT_TAG(port) (((port) + 1) << 16)
#define VPORT_TAG_MASK 0xffff0000

#endif
