/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "os/number.h"
#include "print.h"
#include "report.h"
#include "trial/runner.h"

#define EXIT_USAGE 2
#define EXIT_OUTPUT 3
#define SOAK_SECONDS 10

static const char usage[] =
	"Usage: rdmapmd-doctor [OPTION...] [IFACE]\n"
	"\n"
	"Says whether this machine is ready for rdmapmd and, if not, what to do.\n"
	"\n"
	"  IFACE            check this port only: an interface, a PCI address or a verbs device\n"
	"  --lcores LIST    the CPUs that will poll it, such as 2-5,8 (default: this process's)\n"
	"  --register SIZE  try to register that much memory, such as 512M or 2G\n"
	"  --program PATH   say whether that program would load the driver; needs no NIC\n"
	"  --self-test      loop frames back on IFACE through each burst variant and offload\n"
	"  --report FILE    run the self-test, a trial of each assumption about the NIC, a soak\n"
	"                   and packet rates on IFACE, and write FILE for a bug report\n"
	"  --trial NAME     run only that trial of the report; NAME may hold wildcards\n"
	"  --duration N     seconds for the soak (default: 10); each rate takes a tenth of it\n"
	"  --json           print the report as JSON\n"
	"  --version        print the version\n"
	"\n"
	"The trials leave the kernel its traffic, and change no setting.\n"
	"\n"
	"Exit status: 0 if IFACE, or without it some port, is ready; 1 if not, or if a trial "
	"fails\n"
	"or none could be made; 2 for bad usage; 3 if the report cannot be written.\n";

struct options {
	const char *iface;
	struct wishes wishes;
	const char *program;
	const char *report;
	bool trials;
	struct trial_plan plan;
	bool json;
};

/* A size as in the devargs, in one word and within JSON's integers. Returns 0 if bad. */
static uint64_t
parse_size(const char *text)
{
	uint64_t bytes;

	if (strchr(text, ' ') != NULL || rdmapmd_parse_size(text, &bytes) != 0 || bytes > INT64_MAX)
		return 0;
	return bytes;
}

static _Noreturn void
misuse(const char *message, const char *argument)
{
	fprintf(stderr, "rdmapmd-doctor: %s%s\n", message, argument);
	exit(EXIT_USAGE);
}

/* The status to exit with, once all output has reached its file. */
static int
finish(int status)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	fprintf(stderr, "rdmapmd-doctor: cannot write the report: %s\n", strerror(errno));
	return EXIT_OUTPUT;
}

static double
parse_seconds(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if ((*end != '\0' && strcmp(end, "s") != 0) || !(seconds > 0 && seconds <= 86400))
		misuse("--duration takes seconds, up to 86400, not ", text);
	return seconds;
}

static void
apply(struct options *options, int option)
{
	switch (option) {
	case 'h':
		fputs(usage, stdout);
		exit(finish(EXIT_SUCCESS));
	case 'V':
		puts("rdmapmd-doctor " RDMAPMD_VERSION);
		exit(finish(EXIT_SUCCESS));
	case 'd':
		options->plan.soak_seconds = parse_seconds(optarg);
		break;
	case 'j':
		options->json = true;
		break;
	case 'l':
		if (!parse_cpus(optarg, &options->wishes.lcores))
			misuse("--lcores takes a list of CPUs such as 2-5,8, not ", optarg);
		break;
	case 'o':
		options->report = optarg;
		options->trials = options->plan.everything = true;
		break;
	case 'p':
		if (options->program != NULL)
			misuse("name one program only, not also ", optarg);
		options->program = optarg;
		break;
	case 'r':
		options->wishes.register_bytes = parse_size(optarg);
		if (options->wishes.register_bytes == 0)
			misuse("--register takes a size such as 512M or 2G, not ", optarg);
		break;
	case 's':
		options->trials = true;
		break;
	case 't':
		options->plan.pattern = optarg;
		options->trials = options->plan.everything = true;
		break;
	default:
		misuse("see --help", "");
	}
}

static struct options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"duration", required_argument, NULL, 'd'},
		{"help", no_argument, NULL, 'h'},
		{"json", no_argument, NULL, 'j'},
		{"lcores", required_argument, NULL, 'l'},
		{"program", required_argument, NULL, 'p'},
		{"register", required_argument, NULL, 'r'},
		{"report", required_argument, NULL, 'o'},
		{"self-test", no_argument, NULL, 's'},
		{"trial", required_argument, NULL, 't'},
		{"version", no_argument, NULL, 'V'},
		{0},
	};
	struct options options = {.plan.soak_seconds = SOAK_SECONDS};
	int option;

	sched_getaffinity(0, sizeof(options.wishes.lcores), &options.wishes.lcores);
	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1)
		apply(&options, option);
	if (argc - optind > 1)
		misuse("name one interface only, not also ", argv[optind + 1]);
	options.iface = argv[optind];
	if (options.report != NULL && options.iface == NULL)
		misuse("--report needs an interface after the file, as in: --report FILE IFACE",
		       "");
	if (options.trials && options.iface == NULL)
		misuse("a trial or the self-test needs an interface", "");
	if (options.trials && count_trials(&options.plan) == 0)
		misuse("a report lists the trials' names, and none is ", options.plan.pattern);
	return options;
}

/* Returns whether some port is ready. */
static bool
check_ports(json_t *host, json_t *ports, const struct options *options)
{
	bool any_ready = false;

	survey(host, ports, options->iface, &options->wishes);
	check_host(host, options->wishes.register_bytes != 0);
	for (size_t i = 0; i < json_array_size(ports); i++) {
		json_t *port = json_array_get(ports, i);
		bool ready = !has_failure(host) && !has_failure(port);

		json_object_set_new(port, "ready", json_boolean(ready));
		any_ready |= ready;
	}
	return any_ready;
}

/* Returns whether each can load the driver. The trials need no program but the doctor. */
static bool
check_programs(json_t *programs, const struct options *options)
{
	bool ready = true;

	if (options->program != NULL)
		check_program(programs, options->program);
	else if (!options->trials)
		check_stock_programs(programs);
	for (size_t i = 0; i < json_array_size(programs); i++)
		ready &= !has_failure(json_array_get(programs, i));
	return ready;
}

struct progress {
	const json_t *findings;
	FILE *report; /* or NULL */
};

static void
show_progress(void *argument, const char *name, size_t done, size_t count)
{
	const struct progress *progress = argument;

	if (progress->report != NULL)
		write_report(progress->report, progress->findings, name);
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\033[K[%zu/%zu] %s\r", done + 1, count, name);
	else if (progress->report != NULL)
		fprintf(stderr, "[%zu/%zu] %s\n", done + 1, count, name);
}

static bool
try_port(json_t *findings, const json_t *port, struct trial_plan plan, FILE *report)
{
	struct progress progress = {findings, report};
	bool passed;

	plan.on_trial = show_progress;
	plan.argument = &progress;
	passed = run_trials(findings, port, &plan);
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
	return passed;
}

static json_t *
examine(const struct options *options, FILE *report)
{
	json_t *host = describe_host(), *ports = json_array(), *programs = json_array();
	json_t *findings = json_pack("{sb so so so}", "ready", false, "host", host, "programs",
				     programs, "ports", ports);
	bool ready = !has_failure(host);

	/* The driver will ask for this, and after our own use of verbs that would be too late. */
	if (options->trials)
		ibv_fork_init();
	if (options->program == NULL || options->iface != NULL)
		ready = check_ports(host, ports, options);
	if (options->trials && ready)
		ready = try_port(findings, json_array_get(ports, 0), options->plan, report);
	ready &= check_programs(programs, options);
	if (report != NULL)
		add_kernel_log(findings);
	json_object_set_new(findings, "ready", json_boolean(ready));
	return findings;
}

static int
cannot_write(const char *path)
{
	fprintf(stderr, "rdmapmd-doctor: cannot write %s: %s\n", path, strerror(errno));
	return EXIT_OUTPUT;
}

int
main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	FILE *report = options.report != NULL ? fopen(options.report, "we") : NULL;
	json_t *findings;
	bool ready;
	int status;

	if (options.report != NULL && report == NULL)
		return cannot_write(options.report);
	findings = examine(&options, report);
	ready = json_is_true(json_object_get(findings, "ready"));
	status = ready ? EXIT_SUCCESS : EXIT_FAILURE;
	/* The file comes first: the terminal may be gone. */
	if (report != NULL && !write_report(report, findings, NULL))
		status = cannot_write(options.report);
	if (report != NULL)
		fclose(report);
	if (options.json) {
		json_dumpf(findings, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		print_findings(stdout, findings);
		printf("\n%s\n", ready ? "Ready." : "Not ready.");
	}
	json_decref(findings);
	status = finish(status);
	if (report != NULL && status != EXIT_OUTPUT)
		fprintf(stderr, "The report is in %s, with addresses and names masked.\n",
			options.report);
	if (trials_interrupted()) {
		signal(trials_interrupted(), SIG_DFL);
		raise(trials_interrupted());
	}
	return status;
}
