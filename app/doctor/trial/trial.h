/* SPDX-License-Identifier: BSD-3-Clause */

/* The trials, in tables that each end with one that has no name. */
#ifndef TRIAL_H
#define TRIAL_H

#include "rig.h"

struct trial {
	const char *name;
	/* Gets a started rig. Returns whether the trial passed, and says what it saw in the rig. */
	bool (*run)(struct rig *rig);
	struct setup setup;
	/* The feature to do without if the trial fails. */
	const char *avoid;
	/* What the devargs need, as the doctor lists it. */
	const char *capability;
	/* Without a run: why one port cannot show it. */
	const char *obstacle;
	bool in_self_test; /* an assumption that --self-test tries too */
};

/* formats.c: descriptor formats and offloads, each to be tried with each burst variant. */
extern const struct trial format_trials[];
/* queues.c and rules.c: the assumptions that doc/witness.md lists as having no witness. */
extern const struct trial queue_trials[];
extern const struct trial rule_trials[];
/* load.c */
extern const struct trial soak_trials[];
extern const struct trial rate_trials[];

#endif
