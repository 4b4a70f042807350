/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC of this process: one step of it, and the thread that steps it when nobody else does. */
#ifndef SIM_STEP_H
#define SIM_STEP_H

#include <stdbool.h>

void step_init(void);

/* Returns 0 or -errno. The thread lives as long as the process. */
int nic_start_thread(void);

/*
 * Around fork(), in both processes. AddressSanitizer does not guard its allocator there, so a child
 * would inherit for ever any lock that the thread held.
 */
void nic_pause(void);
void nic_resume(void);

/* For a forked child, which has no thread. */
void nic_forget(void);

/* Returns the previous mode. */
bool nic_set_stepped(bool stepped);

/* Both return how much work they did or still hold. */
unsigned int nic_step(void);

/* The end of a step: writes the completions that are due and raises events. */
unsigned int nic_publish(void);

#endif
