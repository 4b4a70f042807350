/* SPDX-License-Identifier: BSD-3-Clause */

/* RFC 2544's throughput: the highest rate at which every packet that is sent comes back. */

#include <inttypes.h>
#include <stdlib.h>

#include "bisect.h"
#include "perf.h"

/* The CRC, the preamble and the gap between frames. */
#define WIRE_OVERHEAD 24

struct trial {
	/* For each sending port. */
	double asked;
	double offered;
	/* For all of them. */
	uint64_t sent;
	uint64_t lost;
};

static double
wire_bits(const struct options *options)
{
	return 8 * (packet_mean_size(options) + WIRE_OVERHEAD);
}

/* Of the slowest sending port, or MAX_RATE if no port tells its speed. */
static double
line_rate(const struct run *run)
{
	double rate = MAX_RATE;

	for (const struct port *port = run->ports; port < run->ports + run->port_count; port++) {
		struct rte_eth_link link;

		if (mode_sends(port->mode) && rte_eth_link_get_nowait(port->id, &link) == 0 &&
		    link.link_speed != RTE_ETH_SPEED_NUM_NONE &&
		    link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
			rate = RTE_MIN(rate, link.link_speed * 1e6 / wire_bits(&run->options));
	}
	return rate;
}

static struct trial
run_trial(struct run *run, double rate)
{
	struct trial trial = {.asked = rate};
	double seconds = run->options.duration;
	unsigned int senders = 0;

	run->options.rate = rate;
	run->options.count = RTE_MIN(RTE_MAX(rate * seconds, 1.0), MAX_COUNT);
	seconds = RTE_MAX(seconds, run_measure(run));
	for (unsigned int i = 0; i < run->port_count; i++) {
		if (!mode_sends(run->ports[i].mode))
			continue;
		senders++;
		trial.sent += port_totals(run, &run->ports[i]).counters[TX_PACKETS];
		trial.lost += port_outstanding(run, &run->ports[i], NULL);
	}
	trial.offered = RTE_MIN(rate, trial.sent / seconds / RTE_MAX(senders, 1u));
	return trial;
}

static json_t *
report_trial(const struct trial *trial, bool passed, size_t number)
{
	printf("trial %2zu  asked %.0f pps  offered %.0f pps  sent %" PRIu64 "  lost %" PRIu64
	       "  %s\n",
	       number, trial->asked, trial->offered, trial->sent, trial->lost,
	       passed ? "passed" : "failed");
	fflush(stdout);
	return json_pack("{sf sf sI sI sb}", "asked_pps", trial->asked, "offered_pps",
			 trial->offered, "sent", (json_int_t)trial->sent, "lost",
			 (json_int_t)trial->lost, "passed", passed);
}

/* Returns what set the limit, or NULL, having said why, if the search did not reach its end. */
static const char *
run_trials(struct run *run, struct bisection *search, json_t *trials)
{
	const char *limit = run->options.rate != 0 ? "--rate" : "line rate";

	for (double rate = search->ceiling; rate != 0;) {
		struct trial trial = run_trial(run, rate);
		bool passed = 100.0 * trial.lost <= run->options.loss * trial.sent;
		double ceiling = search->ceiling;

		if (run->failed || run_interrupted()) {
			complain("the search was cut short");
			return NULL;
		}
		passed &= trial.sent != 0;
		json_array_append_new(trials,
				      report_trial(&trial, passed, json_array_size(trials) + 1));
		if (trial.lost == trial.sent && json_array_size(trials) == 1) {
			complain(
				"no packet came back. Check the cable, the peer and --destination");
			return NULL;
		}
		rate = bisection_next(search, rate, trial.offered, passed);
		if (!passed)
			limit = "loss";
		else if (search->ceiling != ceiling)
			limit = "sender";
	}
	if (search->passed != 0)
		return limit;
	complain("packets are lost at every rate");
	return NULL;
}

static bool
has_loop(const struct run *run)
{
	bool sends = false, takes = false;

	for (unsigned int i = 0; i < run->port_count; i++) {
		sends |= mode_sends(run->ports[i].mode);
		takes |= mode_keeps(run->ports[i].mode);
	}
	if (!sends || !takes)
		complain("--search must see its packets again: use --mode round-trip, or "
			 "--mode send,receive on two ports");
	return sends && takes;
}

int
search_run(struct run *run, FILE *file)
{
	const struct options *options = &run->options;
	double line = line_rate(run);
	struct bisection search = {
		.ceiling = options->rate != 0 ? options->rate : line,
		.resolution = options->resolution / 100,
		.least = 1 / options->duration,
	};
	json_t *trials, *result;
	const char *limit;

	if (!has_loop(run))
		return EXIT_USAGE;
	printf("Each trial takes %g s.\n", options->duration);
	fflush(stdout);
	trials = json_array();
	limit = run_trials(run, &search, trials);
	if (limit != NULL) {
		printf("\nThroughput: %.0f pps on each sending port, %.3f Gbit/s on the wire",
		       search.passed, search.passed * wire_bits(options) / 1e9);
		if (line != MAX_RATE)
			printf(", %.2f%% of line rate", 100 * search.passed / line);
		printf(". Limited by: %s.\n", limit);
	}
	result = json_pack("{sf s{sb so* ss* sf sf so}}", "seconds", options->duration, "search",
			   "complete", limit != NULL, "pps",
			   limit != NULL ? json_real(search.passed) : NULL, "limited_by", limit,
			   "frame_bytes", packet_mean_size(options), "allowed_loss_percent",
			   options->loss, "trials", trials);
	return report_json(run, result, file) && limit != NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}
