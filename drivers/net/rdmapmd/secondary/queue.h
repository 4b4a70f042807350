/* SPDX-License-Identifier: BSD-3-Clause */
/* The data path in a secondary process: the primary's bursts, each inside the queue's interlock. */
#ifndef RDMAPMD_SECONDARY_QUEUE_H
#define RDMAPMD_SECONDARY_QUEUE_H

#include "interlock.h"

/* What this process hands to a burst in place of the queue, which the primary may free any time. */
struct rdmapmd_handle {
	struct rdmapmd_interlock *interlock;
	struct rdmapmd_handles *all;
	atomic_int thread; /* that holds the interlock: a free callback may call in again */
	unsigned int depth;
	off_t doorbell_offset; /* in the command descriptor */
	void *doorbell_page;
};

struct rdmapmd_handles {
	int command_fd;
	bool logged;
	struct rdmapmd_handle handles[RDMAPMD_GUARDED_PORT][RDMAPMD_MAX_RETA];
	void *pointers[RDMAPMD_GUARDED_PORT][RTE_MAX_QUEUES_PER_PORT];
};

/* Point ethdev's fast path at the handles. */
void rdmapmd_handles_install(struct rdmapmd_handles *all, uint16_t port_id);
void rdmapmd_handles_remove(uint16_t port_id);

/* Once no burst can run. */
void rdmapmd_handles_unmap_doorbells(struct rdmapmd_handles *all);

/* The operations to which ethdev passes a queue from its shared array, and not a handle. */
int rdmapmd_handle_tx_done_cleanup(void *shared, uint32_t packets);
int rdmapmd_handle_monitor_addr(void *shared, struct rte_power_monitor_cond *condition);

#endif
