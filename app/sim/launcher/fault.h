/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults given on the command line. */
#ifndef SIM_FAULT_H
#define SIM_FAULT_H

#include "common/channel.h"

enum fault_kind {
	/* These let `after` packets or commands pass once they are armed. */
	FAULT_TX_ERROR,
	FAULT_RX_ERROR,
	FAULT_CORRUPT,
	FAULT_COMMAND,
	/* These wait until the port has carried `after` frames. */
	FAULT_LINK_DOWN,
	FAULT_LINK_UP,
	FAULT_STALL,
	FAULT_RESUME,
	FAULT_FATAL,
	FAULT_REMOVE,
	FAULT_RESTORE,
};

struct fault {
	enum fault_kind kind;
	unsigned int port;
	uint64_t after;
	uint64_t at_ms;
	int syndrome;
	int error;
	bool done;
};

/* Both exit with a message if the fault makes no sense. */
void fault_parse(struct fault *fault, char *text);
void fault_check(const struct fault *fault, unsigned int port_count);

bool fault_due(const struct fault *fault, uint64_t elapsed_ms,
	       const struct rdmapmd_sim_counters *counters);

/* A fault is that call, and then that request. */
struct call fault_call(const struct fault *fault);
struct request fault_request(const struct fault *fault);

/*
 * If the fault is due, applies it to the shared state and returns true, with what the launcher
 * must then do in `request`.
 */
bool fault_strike(struct fault *fault, uint64_t elapsed_ms, struct request *request);

/* Says so on standard error if the run has ended before the fault struck. */
void fault_report_unused(const struct fault *fault);

#endif
