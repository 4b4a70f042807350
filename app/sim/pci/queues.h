/* SPDX-License-Identifier: BSD-3-Clause */

/* Send and receive queues, and what leads to them: TISes, RQTs and TIRs. */
#ifndef SIM_QUEUES_H
#define SIM_QUEUES_H

#include "core/receive.h"
#include "core/send.h"
#include "function.h"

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

/* A write to one of a UAR's send registers, in host order. */
void sq_doorbell(struct function *function, uint32_t uar, uint64_t doorbell);

/* Returns false, with nothing counted, if `may_wait` and the queue has no buffer. */
bool tir_deliver(const struct object *tir, const struct packet *packet, uint32_t tag,
		 uint32_t sender, bool may_wait);

command_handler create_tis, modify_tis, query_tis, create_sq, modify_sq, query_sq, set_rate_limit;
command_handler create_rq, modify_rq, query_rq, alloc_q_counter, query_q_counter;
command_handler create_rqt, modify_rqt, create_tir, modify_tir;

#endif
