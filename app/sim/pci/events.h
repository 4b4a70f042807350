/* SPDX-License-Identifier: BSD-3-Clause */

/* Event queues, and the completion queues that report to them. */
#ifndef SIM_EVENTS_H
#define SIM_EVENTS_H

#include "core/cq.h"
#include "function.h"

struct firmware_cq {
	struct object object;
	struct cq cq;
	uint32_t eq;
	uint32_t uar;
};

/* Grows with each event for the kernel's driver. */
extern uint64_t driver_activity;

/* The port whose counters and faults apply to a queue: none do to the kernel's own. */
struct port *accounted_port(const struct object *object);

/* False once the port has failed under a process's CQ, and while it is stalled. */
static inline bool
cq_running(const struct cq *cq)
{
	return cq->generation == cq->port->generation && !cq->port->stalled;
}

void event_commands_done(struct function *function, uint32_t slots);
void event_link(struct function *function, bool up);
void event_cq(struct cq *cq, enum cq_event event);

/* A write to a UAR's CQ register, in host order. */
void cq_doorbell(struct function *function, uint32_t uar, uint64_t doorbell);

command_handler create_eq, create_cq;

#endif
