/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for receive work queues and indirection tables. */
#ifndef SIM_WQ_H
#define SIM_WQ_H

#include "command.h"
#include "core/receive.h"

struct wq {
	struct object object;
	bool dead; /* QUIRK_DEAD_STOPPED_WQ has struck. */
	struct receive_queue queue;
	uint32_t state; /* As the kernel knows it: it does not hear of the NIC's errors. */
};

struct table {
	struct object object;
	uint32_t size;
	struct receive_queue *queues[];
};

command_handler create_wq, modify_wq, destroy_wq, create_table, destroy_table;

/* Pins a receive ring, whose entries are 1 << shift bytes long. */
int receive_queue_pin(struct receive_queue *queue, const struct context *context, uint32_t count,
		      uint32_t shift, uint64_t buffer, uint64_t record);

#endif
