/* SPDX-License-Identifier: BSD-3-Clause */

#include "nic.h"

#include <time.h>

struct nic nic;

void
nic_init(const struct front_end *front_end)
{
	const struct config *config = &shared->config;

	nic = (struct nic){
		.front_end = *front_end,
		.max_read_delay = config->max_read_delay,
		.max_completion_delay = config->max_completion_delay,
		.min_run = config->min_run,
		.max_run = config->max_run,
		.delay_random = config->seed,
		.run_random = config->seed,
		.stepped = config->stepped,
	};
}

uint64_t
monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

uint64_t
nic_clock(void)
{
	uint64_t khz = nic_profile()->clock_khz;
	uint64_t ns = monotonic_ns();

	return ns / 1000000 * khz + ns % 1000000 * khz / 1000000;
}
