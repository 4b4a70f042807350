/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Prints the time to create a rule as a port fills up with them. It is a benchmark, and no test:
 *
 *	build/app/rdmapmd-sim -- build/test/flow/flow_insertion
 */

#include <float.h>
#include <stdio.h>
#include <time.h>

#include "rule.h"

#define STEP 1000
#define STEPS 10
#define RUNS 5

/* Unlike the wall clock, this stands still while another program has the CPU. */
static double
cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Lowers each of the times, in seconds per rule, that this run beats. */
static void
fill(const struct port *port, double best[STEPS])
{
	struct rte_flow_item_udp udp = {0};
	struct rule rule = {TO_PORT(0), {QUEUE(1)}};
	struct rte_flow_item *pattern = pattern_of(&rule);
	struct rte_flow_attr attributes = {.ingress = 1};
	struct rte_flow_error error;

	pattern[2].spec = &udp;
	for (unsigned int step = 0; step < STEPS; step++) {
		double start = cpu_seconds();

		for (unsigned int i = 0; i < STEP; i++) {
			udp.hdr.dst_port = rte_cpu_to_be_16(step * STEP + i);
			assert_non_null(rte_flow_create(port->id, &attributes, pattern,
							rule.actions, &error));
		}
		start = (cpu_seconds() - start) / STEP;
		best[step] = RTE_MIN(best[step], start);
	}
	assert_ok(rte_flow_flush(port->id, &error));
}

int
main(void)
{
	double best[2][STEPS];
	struct port *ports[2];

	harness_init(NULL);
	for (unsigned int i = 0; i < 2; i++) {
		ports[i] = port_open(&(struct port_config){.mlx5 = i, .nic = i, .rx_queues = 2});
		for (unsigned int step = 0; step < STEPS; step++)
			best[i][step] = DBL_MAX;
	}
	for (unsigned int run = 0; run < 2 * RUNS; run++)
		fill(ports[run % 2], best[run % 2]);
	printf("CPU microseconds per rule, the model's share included (best of %u runs)\n", RUNS);
	printf("%8s %9s %9s\n", "rules", "rdmapmd", "net_mlx5");
	for (unsigned int step = 0; step < STEPS; step++)
		printf("%8u %9.2f %9.2f\n", (step + 1) * STEP, best[0][step] * 1e6,
		       best[1][step] * 1e6);
	ports_close_all();
	pools_free_all();
	return rte_eal_cleanup() != 0;
}
