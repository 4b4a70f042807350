/* SPDX-License-Identifier: BSD-3-Clause */
/* What a burst or a secondary process asks of the primary, which alone can call verbs. */
#ifndef RDMAPMD_SECONDARY_REQUEST_H
#define RDMAPMD_SECONDARY_REQUEST_H

#include <rte_eal.h>

#include "port/port.h"

#define RDMAPMD_REQUEST_NAME "net_rdmapmd"

enum rdmapmd_request_type {
	RDMAPMD_REQUEST_ATTACH,
	RDMAPMD_REQUEST_PIN,
	RDMAPMD_REQUEST_FORGET_POOL,
	RDMAPMD_REQUEST_RESET_RXQ,
	RDMAPMD_REQUEST_RESET_TXQ,
};

/* The descriptors in the reply to RDMAPMD_REQUEST_ATTACH. */
enum {
	RDMAPMD_FD_COMMAND,
	RDMAPMD_FD_INTERLOCKS,
	RDMAPMD_FD_LIFELINE,
	RDMAPMD_ATTACH_FDS,
};

struct rdmapmd_request {
	uint32_t type;
	uint16_t port_id;
	uint16_t queue_id;
	struct rte_mempool *pool;
	struct rdmapmd_range range;
	uint16_t quiet;
	uint16_t in_use;
	uint32_t serial;
	int32_t result; /* in the reply */
};

/* In the primary: serve this process's bursts, and listen for secondaries. */
int rdmapmd_requests_open(const char *name);

/* Check a secondary's message, carry it out, and fill in the reply. Its descriptors are copies. */
void rdmapmd_request_serve(const struct rte_mp_msg *message, struct rte_mp_msg *reply);

#endif
