/* SPDX-License-Identifier: BSD-3-Clause */

/* A job is one trial with one burst variant. This is the child's side of running them. */
#ifndef JOB_H
#define JOB_H

#include <jansson.h>

#include "trial.h"

/* A line of the child's output that starts with this holds a check. Others are messages. */
#define RESULT_MARK '\036'

struct job {
	char name[64];
	char devargs[128];
	const char *section; /* the subject's key in the findings */
	const struct trial *trial;
	uint16_t simd;
};

/* The check for a job that was not tried. */
json_t *job_untried(const struct job *job, const char *reason);
/* The check for one that failed. A failure of net_mlx5 only leaves its job untried. */
json_t *job_failed(const struct job *job, const char *reason);

/* Prints a check for each job, on a port from check_port(), and ends the process. */
_Noreturn void run_jobs(const struct job *jobs, size_t count, const json_t *port,
			double soak_seconds);

#endif
