/* SPDX-License-Identifier: BSD-3-Clause */

#include "inject.h"

#include <stdlib.h>
#include <unistd.h>

#include "guest/call.h"
#include "guest/remote.h"
#include "util.h"

static void
inject_from_guest(const struct fault *fault, uint64_t *elapsed_ms)
{
	struct request request = fault_request(fault);
	struct call call = fault_call(fault);
	struct rdmapmd_sim_counters counters;

	fault_check(fault, remote_run(&(struct call){CALL_PORT_COUNT}, NULL, 0, 0));
	for (;; ++*elapsed_ms) {
		remote_run(&(struct call){CALL_COUNTERS, fault->port}, &counters, 0,
			   sizeof(counters));
		if (fault_due(fault, *elapsed_ms, &counters))
			break;
		usleep(1000);
	}
	remote_run(&call, NULL, 0, 0);
	remote_request(request.kind, request.port);
}

static void
inject_directly(int channel, struct fault *fault, uint64_t *elapsed_ms)
{
	struct request request;

	if (channel < 0)
		fail(EXIT_USAGE, "--inject works only within a command that rdmapmd-sim runs");
	fault_check(fault, shared->config.port_count);
	for (; !fault_strike(fault, *elapsed_ms, &request); ++*elapsed_ms)
		usleep(1000);
	if (channel_request(channel, request.kind, request.port) < 0)
		fail(EXIT_SETUP, "the model has ended");
}

int
inject_faults(struct options *options)
{
	int channel = channel_connect();
	uint64_t elapsed_ms = 0;

	for (unsigned int i = 0; i < options->fault_count; i++) {
		if (guest_present())
			inject_from_guest(&options->faults[i], &elapsed_ms);
		else
			inject_directly(channel, &options->faults[i], &elapsed_ms);
	}
	return EXIT_SUCCESS;
}
