/* SPDX-License-Identifier: BSD-3-Clause */
/* All that the driver knows of the inside of a mempool's per-core cache. */
#ifndef RDMAPMD_MEM_CACHE_H
#define RDMAPMD_MEM_CACHE_H

#include <stdbool.h>

#include <rte_mempool.h>

#include "os/compat.h"

/* How many objects a mempool cache may hold. */
#if RDMAPMD_DPDK_SINCE(26, 7)
#define RDMAPMD_CACHE_LIMIT(cache) ((cache)->size)
#else
#define RDMAPMD_CACHE_LIMIT(cache) ((cache)->flushthresh)
#endif

/* Builds that account for each object need every get and put to go through the library. */
#if defined(RTE_LIBRTE_MEMPOOL_DEBUG) || defined(RTE_LIBRTE_MEMPOOL_STATS) || \
	defined(RTE_LIBRTE_MBUF_DEBUG) || defined(RTE_MBUF_HISTORY_DEBUG)
#define RDMAPMD_DIRECT_CACHE 0
#else
#define RDMAPMD_DIRECT_CACHE 1
#endif

/* May a burst on @lcore move objects in and out of rdmapmd_lcore_cache() directly? */
static __rte_always_inline bool
rdmapmd_pool_has_cache(const struct rte_mempool *pool, unsigned int lcore)
{
	return RDMAPMD_DIRECT_CACHE && lcore < RTE_MAX_LCORE && pool->cache_size != 0;
}

#define rdmapmd_lcore_cache(pool, lcore) (&(pool)->local_cache[lcore])

/* This thread's cache, or NULL. */
static __rte_always_inline struct rte_mempool_cache *
rdmapmd_pool_cache(struct rte_mempool *pool)
{
	unsigned int lcore = rte_lcore_id();

	return rdmapmd_pool_has_cache(pool, lcore) ? rdmapmd_lcore_cache(pool, lcore) : NULL;
}

/* Places for exactly @count objects, which the caller fills at once. NULL if there is no room. */
static __rte_always_inline void **
rdmapmd_cache_put(struct rte_mempool_cache *cache, unsigned int count)
{
	if (unlikely(cache == NULL || cache->len + count > RDMAPMD_CACHE_LIMIT(cache)))
		return NULL;
	cache->len += count;
	return &cache->objs[cache->len - count];
}

/* @cache is not NULL. False if it is full. */
static __rte_always_inline bool
rdmapmd_cache_put_one(struct rte_mempool_cache *cache, void *object)
{
	if (unlikely(cache->len >= RDMAPMD_CACHE_LIMIT(cache)))
		return false;
	cache->objs[cache->len++] = object;
	return true;
}

/* Take @count objects. The array is valid until the cache is next used. NULL if it has too few. */
static __rte_always_inline void **
rdmapmd_cache_take(struct rte_mempool_cache *cache, unsigned int count)
{
	if (unlikely(cache == NULL || cache->len < count))
		return NULL;
	cache->len -= count;
	return &cache->objs[cache->len];
}

#endif
