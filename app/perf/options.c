/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

#include "perf.h"

/* As RFC 2544 asks. */
#define TRIAL_SECONDS 60

const char *const mode_names[] = {"send", "receive", "forward", "round-trip"};

static const char usage[] =
	"Usage: rdmapmd-perf EAL_OPTION... -- --mode MODE[,MODE...] [OPTION...]\n"
	"\n"
	"Measures packet rates on every port that EAL finds. Each port takes the next mode, and\n"
	"the last mode stands for the rest.\n"
	"\n"
	"Modes:\n"
	"  send        send UDP packets\n"
	"  receive     count what arrives\n"
	"  forward     pass packets between two ports, or back out of a single one\n"
	"  round-trip  send packets to a peer that forwards them back, and time them\n"
	"\n"
	"Options:\n"
	"  --size N|imix       frame size without CRC, 60 to 9600 (default: 60)\n"
	"                      IMIX is 60, 590 and 1514 bytes at 7:4:1. The MTU is raised to fit\n"
	"  --flows N           distinct source addresses (default: one for each queue)\n"
	"  --queues N          queue pairs on each port (default: 1)\n"
	"  --pools N           mempools to send from in turn; fast free needs 1 (default: 1)\n"
	"  --burst N           packets in a burst (default: 32; round-trip: 1)\n"
	"  --descriptors N     ring size (default: 1024)\n"
	"  --rate N            packets a second on each port, such as 1.5M (default: no limit)\n"
	"  --duration TIME     stop after this time, such as 10, 500ms or 1m30s (default: at "
	"Ctrl-C)\n"
	"  --count N           stop after this many packets on each port\n"
	"  --destination MAC   the peer's address. Needed for more than 1,000 packets a second,\n"
	"                      unless a port of this run receives or forwards them\n"
	"  --all-traffic       take every frame from the kernel, not just rdmapmd-perf's packets\n"
	"  --check             check sequence numbers and payloads; give it to both ends\n"
	"  --search            find the highest rate without loss (also --rfc2544). Each trial\n"
	"                      takes --duration (default: 60s), up to --rate (default: line rate)\n"
	"  --resolution N      end the search within N percent of that rate (default: 1)\n"
	"  --loss N            let a trial lose N percent of its packets (default: 0)\n"
	"  --json FILE         write the summary as JSON\n"
	"  --version           print the version\n"
	"\n"
	"Exit status: 0; 1 on an error, if a port had nothing to measure, or if --check finds a\n"
	"fault; 2 for bad usage.\n";

static const struct option known[] = {
	{"all-traffic", no_argument, NULL, 't'},
	{"burst", required_argument, NULL, 'b'},
	{"check", no_argument, NULL, 'k'},
	{"count", required_argument, NULL, 'c'},
	{"descriptors", required_argument, NULL, 'n'},
	{"destination", required_argument, NULL, 'a'},
	{"duration", required_argument, NULL, 'd'},
	{"flows", required_argument, NULL, 'f'},
	{"help", no_argument, NULL, 'h'},
	{"json", required_argument, NULL, 'j'},
	{"loss", required_argument, NULL, 'l'},
	{"mode", required_argument, NULL, 'm'},
	{"pools", required_argument, NULL, 'p'},
	{"queues", required_argument, NULL, 'q'},
	{"rate", required_argument, NULL, 'r'},
	{"resolution", required_argument, NULL, 'e'},
	{"rfc2544", no_argument, NULL, 'z'},
	{"search", no_argument, NULL, 'z'},
	{"size", required_argument, NULL, 's'},
	{"version", no_argument, NULL, 'V'},
	{0},
};

void
complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("rdmapmd-perf: ", stderr);
	vfprintf(stderr, format, arguments);
	fputs(".\n", stderr);
	va_end(arguments);
}

static _Noreturn __rte_format_printf(1, 2) void misuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("rdmapmd-perf: ", stderr);
	vfprintf(stderr, format, arguments);
	fputs(". See --help.\n", stderr);
	va_end(arguments);
	exit(EXIT_USAGE);
}

/* A number with an optional k, M or G, which are powers of 1000, and then an optional unit. */
static double
parse_number(const char *name, const char *unit, double least, double most)
{
	static const char suffixes[] = "kmg";
	static const double factors[] = {1e3, 1e6, 1e9};
	char *end;
	double value = strtod(optarg, &end);
	bool any_digits = end != optarg;
	const char *suffix;

	end += strspn(end, " ");
	suffix = *end != '\0' ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;
	if (suffix != NULL) {
		value *= factors[suffix - suffixes];
		end++;
	}
	if (!any_digits || (*end != '\0' && strcasecmp(end, unit) != 0) ||
	    !(value >= least && value <= most))
		misuse("--%s takes a number from %g to %g, not '%s'", name, least, most, optarg);
	return value;
}

static uint64_t
parse_whole(const char *name, double least, double most)
{
	double value = parse_number(name, "", least, most);
	uint64_t whole = value + 0.001;

	if (value - whole > 0.001)
		misuse("--%s takes a whole number, not '%s'", name, optarg);
	return whole;
}

/* Returns the seconds in the unit of that length, or 0. A "k" is a thousand seconds. */
static double
unit_seconds(const char *unit, size_t length)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{"seconds", 1},	 {"secs", 1},	{"minutes", 60}, {"mins", 60}, {"ms", 1e-3},
		{"hours", 3600}, {"hrs", 3600}, {"days", 86400}, {"k", 1e3},
	};

	/* Any start of a name will do, and the first that fits wins. */
	for (size_t i = 0; i < RTE_DIM(units); i++)
		if (strncasecmp(unit, units[i].name, length) == 0)
			return units[i].seconds;
	return 0;
}

/* Seconds, or a sum such as 1h30m. */
static double
parse_time(const char *name)
{
	double seconds = 0;
	bool sound;
	char *next = optarg;

	do {
		char *start = next;
		double value = strtod(start, &next);
		size_t length = 0;

		sound = next != start && value >= 0;
		next += strspn(next, " ");
		while (isalpha((unsigned char)next[length]))
			length++;
		/* "1h30" could mean minutes or seconds. */
		sound &= length != 0 || (start == optarg && *next == '\0');
		sound &= unit_seconds(next, length) != 0;
		seconds += value * unit_seconds(next, length);
		next += length;
	} while (sound && *next != '\0');
	if (!sound || !(seconds >= 0.001 && seconds <= 1e9))
		misuse("--%s takes a time of 1ms or more, such as 10, 90s, 5m or 1h30m, not '%s'",
		       name, optarg);
	return seconds;
}

static void
parse_modes(struct options *options, char *list)
{
	options->mode_count = 0;
	for (char *name; (name = strsep(&list, ",")) != NULL;) {
		unsigned int mode = 0;

		while (mode < RTE_DIM(mode_names) && strcmp(name, mode_names[mode]) != 0)
			mode++;
		if (mode == RTE_DIM(mode_names))
			misuse("no mode '%s': use send, receive, forward or round-trip", name);
		if (options->mode_count == RTE_DIM(options->modes))
			misuse("there are more modes than DPDK has ports");
		options->modes[options->mode_count++] = mode;
	}
}

static void
apply(struct options *options, int option, const char *name)
{
	switch (option) {
	case 'a':
		if (rte_ether_unformat_addr(optarg, &options->destination) != 0)
			misuse("--%s takes a MAC address, not '%s'", name, optarg);
		options->has_destination = true;
		break;
	case 'b':
		options->burst = parse_whole(name, 1, MAX_BURST);
		break;
	case 'c':
		options->count = parse_whole(name, 1, MAX_COUNT);
		break;
	case 'd':
		options->duration = parse_time(name);
		break;
	case 'e':
		options->resolution = parse_number(name, "%", 0.001, 50);
		break;
	case 'f':
		options->flows = parse_whole(name, 1, MAX_FLOWS);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'j':
		options->json = optarg;
		break;
	case 'k':
		options->check = true;
		break;
	case 'l':
		options->loss = parse_number(name, "%", 0, 50);
		break;
	case 'm':
		parse_modes(options, optarg);
		break;
	case 'n':
		options->descriptors = parse_whole(name, 16, 32768);
		break;
	case 'p':
		options->pools = parse_whole(name, 1, MAX_POOLS);
		break;
	case 'q':
		options->queues = parse_whole(name, 1, MAX_QUEUES);
		break;
	case 'r':
		options->rate = parse_number(name, "pps", 1, MAX_RATE);
		break;
	case 's':
		options->size = strcasecmp(optarg, "imix") == 0
					? IMIX
					: parse_whole(name, MIN_FRAME, MAX_FRAME);
		break;
	case 't':
		options->all_traffic = true;
		break;
	case 'V':
		puts("rdmapmd-perf " PERF_VERSION);
		exit(EXIT_SUCCESS);
	case 'z':
		options->search = true;
		break;
	default:
		misuse("EAL's options go before '--', and this program's after it");
	}
}

static void
settle_search(struct options *options)
{
	if (!options->search && (options->resolution != 0 || options->loss != 0))
		misuse("--resolution and --loss are for --search");
	if (options->search && options->count != 0)
		misuse("a trial of --search ends by --duration, not by --count");
	if (options->search && options->duration == 0)
		options->duration = TRIAL_SECONDS;
	if (options->resolution == 0)
		options->resolution = 1;
}

void
options_parse(struct options *options, int argc, char **argv)
{
	int option, index = 0;

	*options = (struct options){
		.size = MIN_FRAME,
		.queues = 1,
		.pools = 1,
		.descriptors = 1024,
	};
	while ((option = getopt_long(argc, argv, "h", known, &index)) != -1)
		apply(options, option, known[index].name);
	if (optind < argc)
		misuse("unexpected argument '%s'", argv[optind]);
	if (options->mode_count == 0)
		misuse("--mode is required");
	settle_search(options);
	if (options->flows == 0)
		options->flows = options->queues;
	if (options->flows < options->queues)
		misuse("%u queues need at least %u flows", options->queues, options->queues);
}
