/* SPDX-License-Identifier: BSD-3-Clause */

/* The launcher's loop: it serves the processes under it and carries the kernel's frames. */
#ifndef SIM_SERVER_H
#define SIM_SERVER_H

#include "options.h"

struct server {
	int memory; /* The shared state. */
	int listener;
	int changes; /* Readable when an interface has changed. */
	int signals;
	pid_t command;
	struct fault *faults;
	unsigned int fault_count;
};

/* Applies the faults that are due. Returns true if others are still waiting. */
bool server_strike(struct server *server, uint64_t elapsed_ms);

/* Returns the command's exit status once it has ended. */
int server_run(struct server *server);

#endif
