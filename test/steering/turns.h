/* SPDX-License-Identifier: BSD-3-Clause */

/* Two processes with an EAL each. Only one runs at a time, and it can have the other do a job. */
#ifndef TURNS_H
#define TURNS_H

typedef void job_t(void);

extern unsigned int this_process; /* 0 or 1. */

/* Starts the second process, and EAL in both. Only the first returns. */
void turns_init(void);
void run_in(unsigned int process, job_t *job);
void run_in_both(job_t *job);

#endif
