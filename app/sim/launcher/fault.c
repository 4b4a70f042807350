/* SPDX-License-Identifier: BSD-3-Clause */

#include "fault.h"

#include <errno.h>
#include <stdio.h>

#include <infiniband/mlx5dv.h>

#include "util.h"

#define MAX_ERRNO 4095

static const char *const kinds[] = {"tx-error",	 "rx-error", "corrupt", "command",
				    "link-down", "link-up",  "stall",	"resume",
				    "fatal",	 "remove",   "restore", NULL};

enum key {
	KEY_PORT,
	KEY_AFTER,
	KEY_AT,
	KEY_SYNDROME,
	KEY_ERRNO
};

static const char *const keys[] = {"port", "after", "at", "syndrome", "errno", NULL};

void
fault_parse(struct fault *fault, char *text)
{
	*fault = (struct fault){
		.kind = parse_choice("a fault", strsep(&text, ","), kinds),
		.syndrome = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
		.error = ENOMEM,
	};
	for (char *value; (value = strsep(&text, ",")) != NULL;) {
		const char *name = strsep(&value, "=");
		enum key key = parse_choice("a fault's key", name, keys);

		if (value == NULL)
			fail(EXIT_USAGE, "a fault's %s needs a value, as in %s=1", name, name);
		if (key == KEY_PORT)
			fault->port = parse_number(name, value, MAX_PORTS - 1);
		else if (key == KEY_AFTER)
			fault->after = parse_number(name, value, UINT64_MAX);
		else if (key == KEY_AT)
			fault->at_ms = parse_number(name, value, UINT32_MAX);
		else if (key == KEY_SYNDROME)
			fault->syndrome = (int)parse_number(name, value, UINT8_MAX);
		else
			fault->error = (int)parse_number(name, value, MAX_ERRNO);
	}
	if (fault->syndrome == 0 || fault->error == 0)
		fail(EXIT_USAGE, "a fault's syndrome and errno cannot be 0");
}

void
fault_check(const struct fault *fault, unsigned int port_count)
{
	if (fault->port >= port_count)
		fail(EXIT_USAGE, "the fault %s names port %u, which does not exist",
		     kinds[fault->kind], fault->port);
}

struct call
fault_call(const struct fault *fault)
{
	unsigned int port = fault->port;

	switch (fault->kind) {
	case FAULT_TX_ERROR:
		return (struct call){CALL_FAIL_TX, port, {fault->after, fault->syndrome}};
	case FAULT_RX_ERROR:
		return (struct call){CALL_FAIL_RX, port, {fault->after, fault->syndrome}};
	case FAULT_CORRUPT:
		return (struct call){CALL_CORRUPT, port, {fault->after}};
	case FAULT_COMMAND:
		return (struct call){CALL_FAIL_COMMAND, port, {fault->after, fault->error}};
	case FAULT_LINK_DOWN:
	case FAULT_LINK_UP:
		return (struct call){CALL_SET_UNPLUGGED, port, {fault->kind == FAULT_LINK_DOWN}};
	case FAULT_STALL:
	case FAULT_RESUME:
		return (struct call){CALL_SET_STALLED, port, {fault->kind == FAULT_STALL}};
	case FAULT_FATAL:
		return (struct call){CALL_FATAL, port};
	default:
		/* The request does it all. */
		return (struct call){CALL_PORT_COUNT};
	}
}

struct request
fault_request(const struct fault *fault)
{
	if (fault->kind == FAULT_REMOVE || fault->kind == FAULT_RESTORE)
		return (struct request){fault->kind == FAULT_REMOVE ? REQUEST_REMOVE
								    : REQUEST_RESTORE,
					fault->port};
	return (struct request){REQUEST_SYNC, fault->port};
}

bool
fault_due(const struct fault *fault, uint64_t elapsed_ms,
	  const struct rdmapmd_sim_counters *counters)
{
	return elapsed_ms >= fault->at_ms &&
	       (fault->kind <= FAULT_COMMAND ||
		counters->rx_frames + counters->tx_frames >= fault->after);
}

bool
fault_strike(struct fault *fault, uint64_t elapsed_ms, struct request *request)
{
	struct call call = fault_call(fault);

	if (fault->done)
		return false;
	shared_lock();
	fault->done = fault_due(fault, elapsed_ms, &shared->ports[fault->port].counters);
	if (fault->done) {
		control_run(&call, NULL, &(struct control_ops){.fatal = port_kill_contexts});
		*request = fault_request(fault);
	}
	shared_unlock();
	return fault->done;
}

void
fault_report_unused(const struct fault *fault)
{
	const struct port *port = &shared->ports[fault->port];
	const struct countdown *countdowns[] = {
		[FAULT_TX_ERROR] = &port->fail[TX],
		[FAULT_RX_ERROR] = &port->fail[RX],
		[FAULT_CORRUPT] = &port->corrupt,
		[FAULT_COMMAND] = &shared->fail_command,
	};

	if (!fault->done || (fault->kind <= FAULT_COMMAND && countdowns[fault->kind]->armed))
		fprintf(stderr, "rdmapmd-sim: the command ended before the fault %s struck\n",
			kinds[fault->kind]);
}
