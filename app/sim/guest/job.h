/* SPDX-License-Identifier: BSD-3-Clause */

/* The processes that the agent starts in the guest. */
#ifndef SIM_JOB_H
#define SIM_JOB_H

#include <sys/types.h>

#include "mailbox.h"

/* Says why on the console, and ends the guest. */
_Noreturn void die(const char *what);

/* Starts the user's command. `streams` gets the other end of its descriptors 0, 1 and 2, or -1. */
pid_t job_start(struct job *job, int streams[3]);

/* Runs the script `ports` to its end. */
void job_run_ports(const char *action, unsigned int port);

#endif
