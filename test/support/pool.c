/* SPDX-License-Identifier: BSD-3-Clause */

/* Pools that are checked for lost and twice-freed mbufs when they are freed. */

#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

static struct rte_mempool *pools[2048];
static unsigned int pool_count;

const char *
pool_name(void)
{
	static char name[RTE_MEMPOOL_NAMESIZE];
	static unsigned int serial;

	snprintf(name, sizeof(name), "pool%u", serial++);
	return name;
}

struct rte_mempool *
pool_adopt(struct rte_mempool *pool)
{
	assert_non_null(pool);
	assert_true(pool_count < RTE_DIM(pools));
	pools[pool_count++] = pool;
	return pool;
}

struct rte_mempool *
pool_create(unsigned int mbufs, uint16_t room)
{
	uint16_t size = RTE_PKTMBUF_HEADROOM + (room != 0 ? room : RTE_MBUF_DEFAULT_DATAROOM);

	return pool_adopt(rte_pktmbuf_pool_create(pool_name(), mbufs, 0, 0, size, SOCKET_ID_ANY));
}

struct rte_mempool *
pool_create_cached(unsigned int mbufs)
{
	return pool_adopt(rte_pktmbuf_pool_create(pool_name(), mbufs, 128, 0,
						  RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY));
}

static int
compare_pointers(const void *a, const void *b)
{
	uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;

	return (left > right) - (left < right);
}

/* Drivers rely on DPDK's rule that an mbuf in a pool is one segment with one reference. */
static bool
is_clean(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	return mbuf->pool == pool && mbuf->next == NULL && mbuf->nb_segs == 1 &&
	       rte_mbuf_refcnt_read(mbuf) == 1 && !RTE_MBUF_CLONED(mbuf);
}

/* A count alone would let one mbuf freed twice hide another that was lost. */
void
assert_pool_full(struct rte_mempool *pool)
{
	unsigned int size = pool->populated_size, taken = 0, twice = 0, dirty = 0;
	void **mbufs = calloc(size + 1, sizeof(*mbufs));

	assert_non_null(mbufs);
	for (unsigned int lcore = 0; pool->cache_size != 0 && lcore < RTE_MAX_LCORE; lcore++)
		rte_mempool_cache_flush(rte_mempool_default_cache(pool, lcore), pool);
	while (taken <= size && rte_mempool_generic_get(pool, &mbufs[taken], 1, NULL) == 0)
		taken++;
	qsort(mbufs, taken, sizeof(*mbufs), compare_pointers);
	for (unsigned int i = 0; i < taken; i++) {
		twice += i > 0 && mbufs[i] == mbufs[i - 1];
		dirty += !is_clean(mbufs[i], pool);
	}
	if (taken != 0)
		rte_mempool_generic_put(pool, mbufs, taken, NULL);
	free(mbufs);
	if (taken != size || twice != 0 || dirty != 0)
		fail_msg("%s holds %u of its %u mbufs; %u are there twice, and %u are not reset",
			 pool->name, taken, size, twice, dirty);
}

void
pool_disown(struct rte_mempool *pool)
{
	for (unsigned int i = pool_count; i-- > 0;) {
		if (pools[i] == pool) {
			pools[i] = pools[--pool_count];
			break;
		}
	}
}

void
pool_free(struct rte_mempool *pool)
{
	pool_disown(pool);
	assert_pool_full(pool);
	rte_mempool_free(pool);
}

void
pools_free_all(void)
{
	unsigned int count = pool_count;

	/* If one fails its check, the next test must not meet the rest. */
	pool_count = 0;
	while (count-- > 0)
		pool_free(pools[count]);
}
