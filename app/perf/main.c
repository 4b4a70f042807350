/* SPDX-License-Identifier: BSD-3-Clause */

/* Shares the lanes among the lcores, and decides when the run ends. */

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include "perf.h"

#define TICK_US 1000
#define LINK_WAIT_TICKS 10000
/* After sending stops, the run ends when nothing has moved for one time, or else at the other. */
#define QUIET_SECONDS 0.3
#define DRAIN_SECONDS 2.0

static volatile sig_atomic_t interrupted;

static void
interrupt(int signal __rte_unused)
{
	interrupted = 1;
}

/* Polls every step'th lane, from the first. */
static void
poll_lanes(struct run *run, unsigned int first, unsigned int step, enum phase phase)
{
	unsigned int queues = run->options.queues;

	for (unsigned int i = first; i < run->port_count * queues; i += step)
		lane_poll(&run->ports[i / queues].lanes[i % queues], phase == PHASE_RUN);
}

static int
work(void *argument)
{
	unsigned int index = 0, lcore;
	struct run *run = argument;
	enum phase phase;

	RTE_LCORE_FOREACH_WORKER (lcore)
		index += lcore < rte_lcore_id();
	while ((phase = __atomic_load_n(&run->phase, __ATOMIC_RELAXED)) != PHASE_END)
		poll_lanes(run, index, rte_lcore_count() - 1, phase);
	return 0;
}

/* Lets a moment pass, in which a lone lcore does the work itself. Returns the run's age. */
static double
tick(struct run *run)
{
	uint64_t end = rte_rdtsc() + rte_get_tsc_hz() * TICK_US / US_PER_S;

	if (rte_lcore_count() > 1)
		rte_delay_us_sleep(TICK_US);
	while (rte_lcore_count() == 1 && rte_rdtsc() < end)
		poll_lanes(run, 0, 1, run->phase);
	return (double)(rte_rdtsc() - run->start) / rte_get_tsc_hz();
}

/* Every sending port has sent its count or, if none sends, some port has received it. */
static bool
count_reached(const struct run *run)
{
	bool any_sender = false, all_sent = true, any_received = false;

	for (const struct port *port = run->ports; port < run->ports + run->port_count; port++) {
		struct totals totals = port_totals(run, port);

		if (mode_sends(port->mode)) {
			any_sender = true;
			all_sent &= totals.counters[TX_PACKETS] >= run->options.count;
		}
		any_received |= totals.counters[RX_PACKETS] >= run->options.count;
	}
	return run->options.count != 0 && (any_sender ? all_sent : any_received);
}

/* Gives the packets that are still on their way time to arrive. */
static void
drain(struct run *run, double start)
{
	double now = start, last_change = start;
	uint64_t before = 0;

	__atomic_store_n(&run->phase, PHASE_DRAIN, __ATOMIC_RELAXED);
	while (now - last_change < QUIET_SECONDS && now - start < DRAIN_SECONDS) {
		uint64_t moved = 0;

		now = tick(run);
		for (unsigned int i = 0; i < run->port_count; i++)
			moved += port_totals(run, &run->ports[i]).counters[BURST_CYCLES];
		if (moved != before)
			last_change = now;
		before = moved;
	}
}

/* Returns how long the run lasted. */
static double
measure(struct run *run)
{
	double duration = run->options.duration, now;
	unsigned int lines = 0;
	bool any_sender = false;

	for (unsigned int i = 0; i < run->port_count; i++)
		any_sender |= mode_sends(run->ports[i].mode);
	run->start = rte_rdtsc();
	rte_eal_mp_remote_launch(work, run, SKIP_MAIN);
	do {
		now = tick(run);
		if (now >= lines + 1) {
			report_live(run, now);
			lines = now;
		}
	} while (!interrupted && (duration == 0 || now < duration) && !count_reached(run));
	if (any_sender)
		drain(run, now);
	__atomic_store_n(&run->phase, PHASE_END, __ATOMIC_RELAXED);
	rte_eal_mp_wait_lcore();
	return now;
}

static int
run_on_ports(struct run *run, FILE *json)
{
	if (!ports_open(run))
		return EXIT_FAILURE;
	for (int ticks = 0; !ports_link_up(run) && !interrupted; ticks++) {
		if (ticks == LINK_WAIT_TICKS) {
			fprintf(stderr, "rdmapmd-perf: a link is still down. Check the cable.\n");
			return EXIT_FAILURE;
		}
		rte_delay_us_sleep(TICK_US);
	}
	printf("Running on %u port(s). Ctrl-C stops.\n", run->port_count);
	fflush(stdout);
	return report_final(run, measure(run), json);
}

int
main(int argc, char **argv)
{
	static struct run run;
	char *program = argv[0];
	int eal_argc = 1, status;
	FILE *json = NULL;

	/* Our options come first, so that a mistake in them shows before any port is touched. */
	while (eal_argc < argc && strcmp(argv[eal_argc], "--") != 0)
		eal_argc++;
	if (eal_argc == argc)
		eal_argc = 0;
	argv[eal_argc] = program;
	options_parse(&run.options, argc - eal_argc, argv + eal_argc);
	if (run.options.json != NULL && (json = fopen(run.options.json, "w")) == NULL) {
		fprintf(stderr, "rdmapmd-perf: cannot write %s: %s\n", run.options.json,
			strerror(errno));
		return EXIT_FAILURE;
	}

	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	optind = 0;
	if (rte_eal_init(RTE_MAX(eal_argc, 1), argv) < 0)
		rte_exit(EXIT_FAILURE, "cannot start EAL: %s\n", rte_strerror(rte_errno));
	status = run_on_ports(&run, json);
	ports_close(&run);
	rte_eal_cleanup();
	if (json != NULL)
		fclose(json);
	return status;
}
