/* SPDX-License-Identifier: BSD-3-Clause */

/* What the kernel keeps of a QP. */
#ifndef SIM_QUEUE_PAIR_H
#define SIM_QUEUE_PAIR_H

#include "core/port.h"
#include "core/send.h"
#include "wq.h"

/* A hash QP has a table and no queues. */
struct qp {
	struct object object;
	uint32_t state;
	struct send_queue send;
	enum queue_state known_send_state; /* The kernel's copy, which an error leaves stale. */
	struct doorbell_page *page;
	int fixed_register;	  /* -1 if its page was allocated by ioctl. */
	unsigned int port_number; /* In verbs' counting, from 1. */

	struct receive_queue receive;
	struct receive_queue *only_queue; /* The table of a raw packet QP's TIR. */
	struct table *table;
	struct tir tir;
	uint8_t hears_own;
};

/* Rules can match a send queue's number, so those of all processes differ. */
static inline uint32_t
qp_number(const struct qp *qp)
{
	return site.client * MAX_OBJECTS + object_number(&qp->object);
}

static inline struct qp *
qp_find(const struct context *context, uint32_t number)
{
	return object_find(context, RDMAPMD_SIM_QP,
			   number - site.client * MAX_OBJECTS - FIRST_NUMBER);
}

#endif
