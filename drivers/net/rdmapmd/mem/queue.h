/* SPDX-License-Identifier: BSD-3-Clause */
/* What Rx and Tx queues have in common on the data path. */
#ifndef RDMAPMD_MEM_QUEUE_H
#define RDMAPMD_MEM_QUEUE_H

#include <stdbool.h>

#include <rte_cycles.h>
#include <rte_mempool.h>

#include "os/compat.h"
#include "ranges.h"

#define RDMAPMD_RESET_RETRIES_PER_SECOND 100

/* Written by the queue's burst alone. A reset of the statistics moves a baseline instead. */
struct rdmapmd_counters {
	uint64_t packets;
	uint64_t bytes;
	uint64_t errors;
	uint64_t no_mbuf;
	uint64_t missed;
};

/* What a burst cannot do itself. A secondary process passes these on to the primary. */
struct rdmapmd_upcalls {
	int (*pin)(uint16_t port_id, struct rte_mempool *pool, struct rdmapmd_range range,
		   bool quiet);
	int (*reset_rxq)(uint16_t port_id, uint16_t queue_id);
	int (*reset_txq)(uint16_t port_id, uint16_t queue_id);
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

/* May a burst on @lcore move objects in and out of pool->local_cache[lcore] directly? */
static __rte_always_inline bool
rdmapmd_pool_has_cache(const struct rte_mempool *pool, unsigned int lcore)
{
	return RDMAPMD_DIRECT_CACHE && lcore < RTE_MAX_LCORE && pool->cache_size != 0;
}

/* That cache, or NULL. */
static __rte_always_inline struct rte_mempool_cache *
rdmapmd_pool_cache(struct rte_mempool *pool)
{
	unsigned int lcore = rte_lcore_id();

	return rdmapmd_pool_has_cache(pool, lcore) ? &pool->local_cache[lcore] : NULL;
}

#endif
