/* SPDX-License-Identifier: BSD-3-Clause */

/* Shares the lanes among the lcores, and decides when a run ends. */

#include <signal.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include "perf.h"

/* After sending stops, the run ends when nothing has moved for one time, or else at the other. */
#define QUIET_SECONDS 0.3
#define DRAIN_SECONDS 2.0
#define WATCH_SECONDS 0.1
/* After this long without a packet, a lone lcore that is only waiting sleeps between polls. */
#define IDLE_SECONDS 0.02
/* A count that has made no progress for this long will never be reached. */
#define STUCK_SECONDS 5.0

struct watch {
	double last_look;
	double last_progress;
	uint64_t sent;
	bool stuck;
};

static volatile sig_atomic_t interrupted;

static void
interrupt(int signal __rte_unused)
{
	interrupted = 1;
}

void
run_catch_signals(void)
{
	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
}

bool
run_interrupted(void)
{
	return interrupted;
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

	RTE_LCORE_FOREACH_WORKER(lcore)
		index += lcore < rte_lcore_id();
	while ((phase = __atomic_load_n(&run->phase, __ATOMIC_RELAXED)) != PHASE_END)
		poll_lanes(run, index, rte_lcore_count() - 1, phase);
	return 0;
}

/* Lets a moment pass, in which a lone lcore does the work itself. Returns the run's age. */
static double
tick(struct run *run, bool idle)
{
	uint64_t end = rte_rdtsc() + rte_get_tsc_hz() * TICK_US / US_PER_S;

	if (rte_lcore_count() > 1 || idle)
		rte_delay_us_sleep(TICK_US);
	if (rte_lcore_count() == 1)
		do
			poll_lanes(run, 0, 1, run->phase);
		while (rte_rdtsc() < end);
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

/* Now and then, looks for a reason why the run cannot go on. */
static void
look_for_trouble(struct run *run, struct watch *watch, double now)
{
	const struct options *options = &run->options;
	double pause = options->rate != 0 ? options->queues / options->rate : 0;
	bool unfinished = false;
	uint64_t sent = 0;

	if (now - watch->last_look < WATCH_SECONDS)
		return;
	watch->last_look = now;
	for (const struct port *port = run->ports; port < run->ports + run->port_count; port++) {
		uint64_t own = port_totals(run, port).counters[TX_PACKETS];

		if (rte_eth_dev_is_removed(port->id)) {
			complain("port %u: its device was removed or has failed", port->id);
			run->failed = true;
		}
		if (mode_sends(port->mode)) {
			sent += own;
			unfinished |= own < options->count && options->duration == 0;
		}
	}
	if (sent != watch->sent)
		watch->last_progress = now;
	watch->sent = sent;
	watch->stuck = unfinished && now - watch->last_progress > WATCH_SECONDS + pause;
	if (unfinished && now - watch->last_progress > STUCK_SECONDS + pause) {
		complain("no port has taken a packet for %g s. Check its log and its xstats",
			 STUCK_SECONDS);
		run->failed = true;
	}
}

/* Whether packets of this run may yet come back to one of its ports. */
static bool
awaits_packets(const struct run *run)
{
	bool any_keeps = false, any_outstanding = false;

	for (const struct port *port = run->ports; port < run->ports + run->port_count; port++) {
		any_keeps |= mode_keeps(port->mode) && port_examines(run, port);
		any_outstanding |= port_outstanding(run, port, NULL) != 0;
	}
	return any_keeps && any_outstanding;
}

/* Gives the packets that are still on their way time to arrive. */
static void
drain(struct run *run, double start)
{
	double now = start, last_change = start;
	uint64_t before = 0;

	__atomic_store_n(&run->phase, PHASE_DRAIN, __ATOMIC_RELAXED);
	while ((now - last_change < QUIET_SECONDS || awaits_packets(run)) &&
	       now - start < DRAIN_SECONDS) {
		uint64_t moved = 0;

		now = tick(run, now - last_change > IDLE_SECONDS);
		for (unsigned int i = 0; i < run->port_count; i++)
			moved += port_totals(run, &run->ports[i]).counters[BURST_CYCLES];
		if (moved != before)
			last_change = now;
		before = moved;
	}
}

double
run_measure(struct run *run)
{
	double duration = run->options.duration, now;
	struct watch watch = {0};
	unsigned int lines = 0;
	bool any_sender = false;

	for (unsigned int i = 0; i < run->port_count; i++)
		any_sender |= mode_sends(run->ports[i].mode);
	ports_reset_lanes(run);
	/* So that stragglers from an earlier trial are not taken for this one's. */
	run->first_tag += run->port_count;
	run->phase = PHASE_RUN;
	run->start = rte_rdtsc();
	rte_eal_mp_remote_launch(work, run, SKIP_MAIN);
	do {
		now = tick(run, watch.stuck);
		look_for_trouble(run, &watch, now);
		if (now >= lines + 1 && !run->options.search) {
			report_live(run, now);
			lines = now;
		}
	} while (!interrupted && !run->failed && (duration == 0 || now < duration) &&
		 !count_reached(run));
	if (any_sender && !run->failed)
		drain(run, now);
	__atomic_store_n(&run->phase, PHASE_END, __ATOMIC_RELAXED);
	rte_eal_mp_wait_lcore();
	/* A device may also have gone since the last look. */
	if (!run->failed)
		look_for_trouble(run, &(struct watch){0}, WATCH_SECONDS);
	return now;
}
