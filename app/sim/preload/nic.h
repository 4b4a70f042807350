/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC of this process: one step of it, and the thread that steps it when nobody else does. */
#ifndef SIM_NIC_H
#define SIM_NIC_H

#include "core/shared.h"

struct nic {
	uint64_t step;
	uint64_t received; /* Frames written to this process's buffers. */
	unsigned int max_read_delay;
	unsigned int max_completion_delay;
	unsigned int min_run;
	unsigned int max_run;
	uint64_t delay_random;
	uint64_t run_random;
};

extern struct nic nic;

void nic_init(void);

/* Returns 0 or -errno. The thread lives as long as the process. */
int nic_start_thread(void);

/* For a forked child, which has no thread. */
void nic_forget(void);

/* Returns the previous mode. */
bool nic_set_stepped(bool stepped);

/* A NIC hears a doorbell at once. Call this before a QP changes, as well as at each step. */
void nic_take_doorbells(void);

/* Both return how much work they did or still hold. */
unsigned int nic_step(void);

/* The end of a step: writes the completions that are due and raises events. */
unsigned int nic_publish(void);

/* SplitMix64. It draws nothing when there is no choice. */
static inline uint32_t
random_up_to(uint64_t *state, uint32_t max)
{
	if (max == 0)
		return 0;

	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % ((uint64_t)max + 1);
}

#endif
