/* SPDX-License-Identifier: BSD-3-Clause */

#include "fault.h"

#include <errno.h>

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

static enum request_kind
apply(const struct fault *fault, struct port *port)
{
	switch (fault->kind) {
	case FAULT_TX_ERROR:
	case FAULT_RX_ERROR:
		port->fail[fault->kind == FAULT_TX_ERROR ? TX : RX] =
			(struct countdown){true, fault->syndrome, fault->after};
		break;
	case FAULT_CORRUPT:
		port->corrupt = (struct countdown){true, 0, fault->after};
		break;
	case FAULT_COMMAND:
		shared->fail_command = (struct countdown){true, fault->error, fault->after};
		shared->spare_teardown = false;
		break;
	case FAULT_LINK_DOWN:
	case FAULT_LINK_UP:
		port->unplugged = fault->kind == FAULT_LINK_DOWN;
		break;
	case FAULT_STALL:
	case FAULT_RESUME:
		port->stalled = fault->kind == FAULT_STALL;
		break;
	case FAULT_FATAL:
		port_kill_contexts(fault->port);
		break;
	case FAULT_REMOVE:
		return REQUEST_REMOVE;
	case FAULT_RESTORE:
		return REQUEST_RESTORE;
	}
	return REQUEST_SYNC;
}

bool
fault_strike(struct fault *fault, uint64_t elapsed_ms, struct request *request)
{
	struct port *port = &shared->ports[fault->port];

	if (fault->done || elapsed_ms < fault->at_ms)
		return false;
	shared_lock();
	fault->done = fault->kind <= FAULT_COMMAND ||
		      port->counters.rx_frames + port->counters.tx_frames >= fault->after;
	if (fault->done)
		*request = (struct request){apply(fault, port), fault->port};
	shared_unlock();
	return fault->done;
}
