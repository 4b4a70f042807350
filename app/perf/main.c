/* SPDX-License-Identifier: BSD-3-Clause */

#include <getopt.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_random.h>

#include "perf.h"

#define LINK_WAIT_TICKS 10000

static int
run_on_ports(struct run *run, FILE *json)
{
	int status = ports_open(run);

	if (status != EXIT_SUCCESS)
		return status;
	for (int ticks = 0; !ports_link_up(run) && !run_interrupted(); ticks++) {
		if (ticks == LINK_WAIT_TICKS) {
			complain("a link is still down. Check the cable");
			return EXIT_FAILURE;
		}
		rte_delay_us_sleep(TICK_US);
	}
	for (const struct port *port = run->ports; port < run->ports + run->port_count; port++)
		printf("Port %u has the address " RTE_ETHER_ADDR_PRT_FMT ".\n", port->id,
		       RTE_ETHER_ADDR_BYTES(&port->address));
	printf("Running on %u port(s). Ctrl-C stops.\n", run->port_count);
	fflush(stdout);
	run->first_tag = rte_rand();
	if (run->options.search)
		return search_run(run, json);
	return report_final(run, run_measure(run), json);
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
		complain("cannot write %s: %s", run.options.json, strerror(errno));
		return EXIT_FAILURE;
	}

	run_catch_signals();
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
