/* SPDX-License-Identifier: BSD-3-Clause */

/* The command line. */
#ifndef SIM_OPTIONS_H
#define SIM_OPTIONS_H

#include "fault.h"

#define MAX_FAULTS 64

struct options {
	struct config config;
	struct {
		enum port_kind kind;
		int peer;
		int node_error;
	} ports[MAX_PORTS];
	unsigned int mtu;
	int numa_node;
	uint64_t dropped_capabilities; /* A bit for each. */
	bool has_memlock;
	uint64_t memlock;
	const char *kernel; /* NULL: the preloaded front end. */
	const char *report;
	bool inject; /* The faults are for a model that is already running. */
	unsigned int fault_count;
	struct fault faults[MAX_FAULTS];
	char **command;
};

/* Exits after --help or a mistake. */
void options_parse(struct options *options, int argc, char **argv);

#endif
