/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Takes the NIC from the old plan to the new. Every frame meets its old fate or its new one.
 *
 * All new rules go in first, from the first place to the last. A frame that hits one of them has
 * passed every new rule before it, so that is its new fate; otherwise the old rules are all there.
 * The old rules then come out from the last place to the first, which is the same backwards.
 * Only the first half can fail, and it is undone as the second half is done.
 */
#ifndef RDMAPMD_FLOW_APPLY_H
#define RDMAPMD_FLOW_APPLY_H

#include "plan.h"

enum rdmapmd_apply_mode {
	RDMAPMD_APPLY_WHOLE,	/* all of the change, or nothing */
	RDMAPMD_APPLY_NEW_RULE, /* the same, but a rule that another port has too is refused */
	RDMAPMD_APPLY_TRIAL,	/* only see whether the change has room */
	RDMAPMD_APPLY_FORCED,	/* the old rules go even if their replacements fail */
};

/*
 * End the plan's change: apply it, or take it back if @planned is an error. Returns the error,
 * which plan->why explains, and logs it if the NIC gave it. A port that is not running has no rule
 * in the NIC. For @release, see rdmapmd_plan_settle().
 */
int rdmapmd_apply(struct rdmapmd_port *port, int planned, enum rdmapmd_apply_mode mode,
		  rdmapmd_release_t *release);

#endif
