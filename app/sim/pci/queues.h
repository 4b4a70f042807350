/* SPDX-License-Identifier: BSD-3-Clause */

/* Send and receive queues, with their TISes, rates and counters. */
#ifndef SIM_QUEUES_H
#define SIM_QUEUES_H

#include "core/receive.h"
#include "core/send.h"
#include "function.h"

/* Commands for queues, TISes, RQTs and TIRs share these places. */
enum {
	CONTEXT = AT(0x100),
	MODIFY_MASK = FIELD(0x80, 64),
	TRANSPORT_DOMAIN = FIELD(0x128, 24),
};

struct tis {
	struct object object;
	uint32_t sender;
	uint8_t affinity; /* In a bond: its port, from 1. */
};

struct sq {
	struct object object;
	struct send_queue queue;
	const struct tis *tis;
	uint32_t uar;
};

struct rq {
	struct object object;
	struct receive_queue queue;
	uint8_t counter_set;
};

struct q_counter {
	struct object object;
	uint32_t out_of_buffer;
};

/* A write to one of a UAR's send registers, in host order. */
void sq_doorbell(struct function *function, uint32_t uar, uint64_t doorbell);

/* What port_send() calls a transport domain. */
uint32_t sender_of(const struct object *domain);

command_handler create_tis, modify_tis, query_tis, create_sq, modify_sq, query_sq, set_rate_limit;
command_handler create_rq, modify_rq, query_rq, alloc_q_counter, query_q_counter;

#endif
