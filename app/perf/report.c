/* SPDX-License-Identifier: BSD-3-Clause */

/* The live lines, the summary and its JSON. */

#include <inttypes.h>
#include <stdlib.h>

#include <rte_cycles.h>

#include "perf.h"

static const struct {
	const char *name;
	double percent;
} percentiles[] = {
	{"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100},
};

struct rates {
	double rx_mpps, rx_gbps, tx_mpps, tx_gbps, cycles_per_packet;
};

static struct totals
totals_with_drops(const struct run *run, const struct port *port)
{
	struct totals totals = port_totals(run, port);
	struct rte_eth_stats stats;

	if (rte_eth_stats_get(port->id, &stats) == 0)
		totals.drops = stats.imissed + stats.ierrors + stats.oerrors;
	return totals;
}

static struct rates
rates_of(const struct port *port, const struct totals *totals, double seconds)
{
	const uint64_t *counters = totals->counters;
	uint64_t packets = counters[mode_sends(port->mode) ? TX_PACKETS : RX_PACKETS];

	return (struct rates){
		.rx_mpps = counters[RX_PACKETS] / seconds / 1e6,
		.rx_gbps = counters[RX_BYTES] / seconds * 8 / 1e9,
		.tx_mpps = counters[TX_PACKETS] / seconds / 1e6,
		.tx_gbps = counters[TX_BYTES] / seconds * 8 / 1e9,
		.cycles_per_packet = packets != 0 ? (double)counters[BURST_CYCLES] / packets : 0,
	};
}

static void
print_rates(const struct port *port, const struct totals *totals, double seconds)
{
	struct rates rates = rates_of(port, totals, seconds);

	printf("Rx %7.3f Mpps %7.3f Gbit/s  Tx %7.3f Mpps %7.3f Gbit/s  drops %" PRIu64
	       "  %.1f cycles/packet\n",
	       rates.rx_mpps, rates.rx_gbps, rates.tx_mpps, rates.tx_gbps, totals->drops,
	       rates.cycles_per_packet);
}

void
report_live(const struct run *run, double seconds)
{
	static struct totals before[RTE_MAX_ETHPORTS];
	static double then;

	for (unsigned int i = 0; i < run->port_count; i++) {
		struct totals now = totals_with_drops(run, &run->ports[i]), change = now;

		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			change.counters[counter] -= before[i].counters[counter];
		change.drops -= before[i].drops;
		before[i] = now;
		printf("%4.0f s  port %u  ", seconds, run->ports[i].id);
		print_rates(&run->ports[i], &change, seconds - then);
	}
	then = seconds;
	fflush(stdout);
}

static json_t *
report_latency(const struct run *run, const struct port *port)
{
	struct latency latency = {0};
	json_t *json;

	for (unsigned int queue = 0; queue < run->options.queues; queue++)
		latency_merge(&latency, &port->lanes[queue].latency);
	if (latency.count == 0)
		return NULL;
	json = json_object();
	printf("  round trip, microseconds:");
	for (size_t i = 0; i < RTE_DIM(percentiles); i++) {
		double microseconds = latency_percentile(&latency, percentiles[i].percent) * 1e6 /
				      rte_get_tsc_hz();

		printf("  %s %.2f", percentiles[i].name, microseconds);
		json_object_set_new(json, percentiles[i].name, json_real(microseconds));
	}
	putchar('\n');
	return json;
}

/* Gaps cannot show losses at a flow's very start and end, so each other witness is heard too. */
static uint64_t
count_missing(const struct run *run, const struct port *port, const uint64_t *counters)
{
	uint64_t missing = counters[MISSING], own = 0, expected = 0;
	bool any_sender = false;

	for (unsigned int queue = 0; queue < run->options.queues; queue++)
		missing += packets_missing_at_end(&port->lanes[queue]);
	for (const struct port *other = run->ports; other < run->ports + run->port_count; other++) {
		const struct port *sink;
		uint64_t outstanding = port_outstanding(run, other, &sink);

		own += sink == port ? outstanding : 0;
		any_sender |= mode_sends(other->mode);
	}
	if (port->mode == MODE_ROUND_TRIP)
		expected = counters[TX_PACKETS];
	else if (!any_sender && run->port_count == 1)
		expected = run->options.count;
	if (expected > counters[RECOGNIZED])
		missing = RTE_MAX(missing, expected - counters[RECOGNIZED]);
	return RTE_MAX(missing, own);
}

static json_t *
report_check(const struct run *run, const struct port *port, const struct totals *totals,
	     bool *sound)
{
	const uint64_t *counters = totals->counters;
	uint64_t missing = count_missing(run, port, counters);

	printf("  checked %" PRIu64 ": %" PRIu64 " missing, %" PRIu64 " out of order, %" PRIu64
	       " corrupt\n",
	       counters[RECOGNIZED], missing, counters[OUT_OF_ORDER], counters[CORRUPT]);
	if (counters[RECOGNIZED] == 0 || missing + counters[OUT_OF_ORDER] + counters[CORRUPT] != 0)
		*sound = false;
	return json_pack("{sI sI sI sI}", "checked", (json_int_t)counters[RECOGNIZED], "missing",
			 (json_int_t)missing, "out_of_order", (json_int_t)counters[OUT_OF_ORDER],
			 "corrupt", (json_int_t)counters[CORRUPT]);
}

static json_t *
direction_json(uint64_t packets, uint64_t bytes, double mpps, double gbps)
{
	return json_pack("{sI sI sf sf}", "packets", (json_int_t)packets, "bytes",
			 (json_int_t)bytes, "mpps", mpps, "gbps", gbps);
}

static json_t *
report_port(const struct run *run, const struct port *port, double seconds, bool *sound)
{
	struct totals totals = totals_with_drops(run, port);
	struct rates rates = rates_of(port, &totals, seconds);
	struct rte_eth_dev_info info;
	const uint64_t *counters = totals.counters;
	json_t *check = NULL;

	if (rte_eth_dev_info_get(port->id, &info) != 0)
		info.driver_name = "";
	printf("port %u (%s, %s): received %" PRIu64 ", sent %" PRIu64 " in %.2f s\n  ", port->id,
	       info.driver_name, mode_names[port->mode], counters[RX_PACKETS], counters[TX_PACKETS],
	       seconds);
	print_rates(port, &totals, seconds);
	/* One of a forwarding pair may have had nothing to check. */
	if (run->options.check && port->mode != MODE_SEND &&
	    (port->mode != MODE_FORWARD || counters[RECOGNIZED] != 0))
		check = report_check(run, port, &totals, sound);
	return json_pack("{si ss ss so so sI sf so* so*}", "port", port->id, "driver",
			 info.driver_name, "mode", mode_names[port->mode], "rx",
			 direction_json(counters[RX_PACKETS], counters[RX_BYTES], rates.rx_mpps,
					rates.rx_gbps),
			 "tx",
			 direction_json(counters[TX_PACKETS], counters[TX_BYTES], rates.tx_mpps,
					rates.tx_gbps),
			 "drops", (json_int_t)totals.drops, "cycles_per_packet",
			 rates.cycles_per_packet, "check", check, "latency_us",
			 report_latency(run, port));
}

bool
report_json(const struct run *run, json_t *summary, FILE *file)
{
	bool written = file == NULL ||
		       (json_dumpf(summary, file, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0 &&
			fputc('\n', file) != EOF && fflush(file) == 0);

	if (!written)
		complain("cannot write %s: %s", run->options.json, strerror(errno));
	json_decref(summary);
	return written;
}

/* Of the ports that forward, one with packets is enough. */
static bool
measured_something(const struct run *run, const struct port *port)
{
	struct totals totals = port_totals(run, port);
	uint64_t forwarded = 0;

	for (const struct port *other = run->ports; other < run->ports + run->port_count; other++)
		if (other->mode == MODE_FORWARD)
			forwarded += port_totals(run, other).counters[TX_PACKETS];
	if (mode_sends(port->mode) && totals.counters[TX_PACKETS] == 0)
		complain("port %u measured nothing: it sent no packet", port->id);
	else if (port->mode == MODE_ROUND_TRIP && totals.counters[RECOGNIZED] == 0)
		complain("port %u measured nothing: no packet came back. Check the cable, the peer "
			 "and --destination",
			 port->id);
	else if (port->mode == MODE_RECEIVE ? totals.counters[RX_PACKETS] == 0
					    : port->mode == MODE_FORWARD && forwarded == 0)
		complain("port %u measured nothing: no packet arrived%s", port->id,
			 run->options.all_traffic
				 ? ""
				 : ". For those of another program than rdmapmd-perf, give "
				   "--all-traffic");
	else
		return true;
	return false;
}

int
report_final(const struct run *run, double seconds, FILE *json)
{
	json_t *ports = json_array();
	json_t *summary = json_pack("{sf so}", "seconds", seconds, "ports", ports);
	bool sound = !run->failed;

	putchar('\n');
	for (unsigned int i = 0; i < run->port_count; i++)
		json_array_append_new(ports, report_port(run, &run->ports[i], seconds, &sound));
	fflush(stdout);
	for (unsigned int i = 0; i < run->port_count; i++)
		sound &= measured_something(run, &run->ports[i]);
	return report_json(run, summary, json) && sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
