/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Prints how the cost of filters and rules grows with their number. It is a benchmark, and no test:
 *
 *	build/app/rdmapmd-sim -- build/test/flow/steering_scale
 */

#include <float.h>
#include <stdio.h>
#include <time.h>

#include "workloads.h"

#define RUNS 3

static double
cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void
measure(const struct workload *workload, unsigned int calls)
{
	double best = DBL_MAX;
	uint64_t commands = 0;

	for (unsigned int run = 0; run < RUNS; run++) {
		struct port *port = workload_port(workload);
		uint64_t before = rdmapmd_sim_counters(0).commands;
		double start = cpu_seconds();

		for (unsigned int i = 0; i < calls; i++)
			workload->add(port, i);
		best = RTE_MIN(best, cpu_seconds() - start);
		commands = rdmapmd_sim_counters(0).commands - before;
		ports_close_all();
		pools_free_all();
	}
	printf("%-40s %6u %9.1f %13.1f\n", workload->name, calls, (double)commands / calls,
	       best * 1e6 / calls);
}

int
main(void)
{
	harness_init(NULL);
	printf("For each call: CPU time, the model's share included (best of %u runs)\n", RUNS);
	printf("%-40s %6s %9s %13s\n", "", "calls", "commands", "microseconds");
	for (unsigned int i = 0; i < RTE_DIM(workloads); i++) {
		measure(&workloads[i], workloads[i].calls);
		measure(&workloads[i], 10 * workloads[i].calls);
	}
	return rte_eal_cleanup() != 0;
}
