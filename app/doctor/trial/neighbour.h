/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A plain raw packet QP on the rig's port, in a verbs context of its own. It stands for another
 * program, and it reaches states that no ethdev call can bring about.
 */
#ifndef NEIGHBOUR_H
#define NEIGHBOUR_H

#include <infiniband/verbs.h>

#include "rig.h"

#define NEIGHBOUR_DEPTH 128

struct neighbour {
	struct rig *rig; /* it gets the reason for any failure */
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *region;
	struct sample frame;
};

/* Runs a trial with a neighbour whose frames the rig has been seen to hear. */
bool with_neighbour(struct rig *rig, bool (*trial)(struct neighbour *));

/* Takes the QP from any state through RESET to RTS, until the rig hears it. */
bool neighbour_restart(struct neighbour *neighbour);
/* Posts neighbour->frame. */
bool neighbour_post(struct neighbour *neighbour, uint32_t lkey);
/* Waits for a completion. Returns its status, or -1 if none comes. */
int neighbour_complete(struct neighbour *neighbour);
/* As rig_route(). */
bool neighbour_route(struct neighbour *neighbour, const struct sample *sample,
		     struct arrivals *arrivals);

#endif
