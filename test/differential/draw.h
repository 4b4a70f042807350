/* SPDX-License-Identifier: BSD-3-Clause */

/* Random frames and rules, from so few values that they often meet. */
#ifndef TEST_DIFFERENTIAL_DRAW_H
#define TEST_DIFFERENTIAL_DRAW_H

#include "rig.h"

#define MAX_FRAME 256
#define MATCH_BYTES 256

void draw_seed(uint64_t seed);
uint32_t draw_below(uint32_t bound);

/* Returns its length. */
uint32_t draw_frame(uint8_t frame[MAX_FRAME]);

union verbs_rule {
	struct ibv_flow_attr attributes;
	uint8_t bytes[1024];
};

/* A few of these are malformed, or ask for what the NIC cannot match. */
void draw_verbs_rule(union verbs_rule *rule);

/* In the NIC's own match layout. */
struct matcher_rule {
	uint16_t priority;
	uint8_t mask[MATCH_BYTES];
	uint8_t value[MATCH_BYTES];
	enum mlx5dv_flow_action_type fate;
	uint32_t tag; /* 0: none. */
};

void draw_matcher_rule(struct matcher_rule *rule);

#endif
