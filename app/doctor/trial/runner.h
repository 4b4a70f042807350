/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs trials in a child process, so that a crash or a hang costs only one of them, and so that
 * an interrupt need only end the child: the kernel then destroys its queues and rules.
 */
#ifndef RUNNER_H
#define RUNNER_H

#include <stdbool.h>

#include <jansson.h>

struct trial_plan {
	bool everything;     /* or else just the self-test */
	const char *pattern; /* unless NULL, only trials whose names match, as in a shell */
	double soak_seconds;
	/* Unless NULL, called before each trial. The findings hold all earlier results. */
	void (*on_trial)(void *argument, const char *name, size_t done, size_t count);
	void *argument;
};

/* How many trials the plan has. */
size_t count_trials(const struct trial_plan *plan);

/*
 * Tries a ready port from check_port(), and adds the subjects self_test, assumptions, soak and
 * rates to the findings. Returns true if no trial failed and some trial passed.
 */
bool run_trials(json_t *findings, const json_t *port, const struct trial_plan *plan);

/* The signal that cut the trials short, or 0. */
int trials_interrupted(void);

#endif
