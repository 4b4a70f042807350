/* SPDX-License-Identifier: BSD-3-Clause */
/* What a burst cannot do itself. The ethdev layer fills this table at probe. */
#ifndef RDMAPMD_MEM_UPCALLS_H
#define RDMAPMD_MEM_UPCALLS_H

#include <stdbool.h>

#include <rte_cycles.h>
#include <rte_mempool.h>

#include "ranges.h"

#define RDMAPMD_RESET_RETRIES_PER_SECOND 100

struct rdmapmd_reader;

/* A secondary process passes the first four on to the primary. -EBUSY: try again later. */
struct rdmapmd_upcalls {
	int (*pin)(uint16_t port_id, struct rte_mempool *pool, struct rdmapmd_range range,
		   bool quiet);
	int (*reset_rxq)(uint16_t port_id, uint16_t queue_id);
	int (*reset_txq)(uint16_t port_id, uint16_t queue_id);
	void (*forget_pool)(struct rte_mempool *pool, bool in_use);
	/* Open the gate of a Tx queue whose burst was in a process that has died. */
	void (*rescue)(struct rdmapmd_reader *reader);
};

extern struct rdmapmd_upcalls rdmapmd_upcalls;

/* Spaces out the attempts to reset a queue whose device keeps refusing. */
static inline bool
rdmapmd_reset_is_due(uint64_t not_before)
{
	return not_before == 0 || rte_get_timer_cycles() >= not_before;
}

static inline uint64_t
rdmapmd_next_reset(void)
{
	return rte_get_timer_cycles() + rte_get_timer_hz() / RDMAPMD_RESET_RETRIES_PER_SECOND;
}

#endif
