/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include <rte_version.h>

#include "doctor.h"
#include "os/number.h"

#define EXIT_USAGE 2
#define EXIT_OUTPUT 3

static const char usage[] =
	"Usage: rdmapmd-doctor [OPTION...] [IFACE]\n"
	"\n"
	"Says whether this machine is ready for rdmapmd and, if not, what to do.\n"
	"\n"
	"  IFACE            check this port only: an interface, a PCI address or a verbs device\n"
	"  --lcores LIST    the CPUs that will poll it, such as 2-5,8 (default: this process's)\n"
	"  --register SIZE  try to register that much memory, such as 512M or 2G\n"
	"  --self-test      loop frames back on IFACE through each burst variant and offload\n"
	"  --json           print the report as JSON\n"
	"  --version        print the version\n"
	"\n"
	"Exit status: 0 if IFACE, or without it some port, is ready; 1 if not; 2 for bad usage;\n"
	"3 if the report cannot be written.\n";

struct options {
	const char *iface;
	struct wishes wishes;
	bool self_test;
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

static struct options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"help", no_argument, NULL, 'h'},
		{"json", no_argument, NULL, 'j'},
		{"register", required_argument, NULL, 'r'},
		{"self-test", no_argument, NULL, 's'},
		{"lcores", required_argument, NULL, 'l'},
		{"version", no_argument, NULL, 'V'},
		{0},
	};
	struct options options = {0};
	int option;

	sched_getaffinity(0, sizeof(options.wishes.lcores), &options.wishes.lcores);
	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 'h':
			fputs(usage, stdout);
			exit(finish(EXIT_SUCCESS));
		case 'V':
			puts("rdmapmd-doctor " RDMAPMD_VERSION);
			exit(finish(EXIT_SUCCESS));
		case 'l':
			if (!parse_cpus(optarg, &options.wishes.lcores))
				misuse("--lcores takes a list of CPUs such as 2-5,8, not ", optarg);
			break;
		case 'j':
			options.json = true;
			break;
		case 'r':
			options.wishes.register_bytes = parse_size(optarg);
			if (options.wishes.register_bytes == 0)
				misuse("--register takes a size such as 512M or 2G, not ", optarg);
			break;
		case 's':
			options.self_test = true;
			break;
		default:
			misuse("see --help", "");
		}
	}
	if (argc - optind > 1)
		misuse("name one interface only, not also ", argv[optind + 1]);
	options.iface = argv[optind];
	if (options.self_test && options.iface == NULL)
		misuse("--self-test needs an interface", "");
	return options;
}

static json_t *
describe_host(void)
{
	struct utsname system = {0};

	uname(&system);
	return json_pack("{ss ss so s[]}", "rdmapmd", RDMAPMD_VERSION, "dpdk", rte_version(),
			 "kernel", json_sprintf("Linux %s %s", system.release, system.machine),
			 "checks");
}

int
main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	json_t *host = describe_host(), *results = json_array();
	json_t *report = json_pack("{sb so so}", "ready", false, "host", host, "ports", results);
	bool ready = false;

	/* The driver will ask for this, and after our own use of verbs that would be too late. */
	if (options.self_test)
		ibv_fork_init();
	survey(host, results, options.iface, &options.wishes);
	check_host(host, options.wishes.register_bytes != 0);
	for (size_t i = 0; i < json_array_size(results); i++) {
		json_t *port = json_array_get(results, i);
		bool port_ready = !has_failure(host) && !has_failure(port);

		json_object_set_new(port, "ready", json_boolean(port_ready));
		ready |= port_ready;
	}
	if (options.self_test && ready) {
		json_t *subject = json_pack("{s[]}", "checks");

		self_test(subject, json_array_get(results, 0));
		ready = !has_failure(subject);
		json_object_set_new(report, "self_test", subject);
	}
	json_object_set_new(report, "ready", json_boolean(ready));
	if (options.json) {
		json_dumpf(report, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		print_report(report);
	}
	json_decref(report);
	return finish(ready ? EXIT_SUCCESS : EXIT_FAILURE);
}
