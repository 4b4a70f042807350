/* SPDX-License-Identifier: BSD-3-Clause */

/* Pools at chosen addresses, in memory that is unmapped when they are freed. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_malloc.h>

#include "harness.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

#define HEAP_BYTES (4 << 20)

static uint8_t *arena;
static void *heap;

RTE_INIT(reserve_arena)
{
	arena = mmap(NULL, 2 * CHUNK_BYTES * SLOT_CHUNKS * SLOTS, PROT_NONE, ANONYMOUS, -1, 0);
	if (arena == MAP_FAILED)
		abort();
}

void *
chunk_address(unsigned int slot, unsigned int chunk)
{
	return arena + 2 * CHUNK_BYTES * (slot * SLOT_CHUNKS + chunk);
}

static void *
replace_pages(void *chunk, int protection)
{
	if (mmap(chunk, CHUNK_BYTES, protection, ANONYMOUS | MAP_FIXED, -1, 0) != chunk)
		abort();
	return chunk;
}

void *
chunk_map(unsigned int slot, unsigned int chunk)
{
	return replace_pages(chunk_address(slot, chunk), PROT_READ | PROT_WRITE);
}

/* The addresses stay reserved, so that nothing else moves in, and any touch is a crash. */
void
chunk_unmap(void *chunk)
{
	replace_pages(chunk, PROT_NONE);
}

static void
free_chunk(struct rte_mempool_memhdr *header, void *argument __rte_unused)
{
	chunk_unmap(header->addr);
}

struct rte_mempool *
pool_try_map(unsigned int slot, unsigned int chunks, uint16_t room)
{
	const unsigned int flags = RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG;
	uint32_t size = sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + (room ?: 2048);
	unsigned int per_chunk = CHUNK_BYTES / rte_mempool_calc_obj_size(size, flags, NULL);
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "slot%u", slot);
	pool = rte_mempool_create_empty(name, chunks * per_chunk, size, 0,
					sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY,
					flags);
	if (pool == NULL)
		return NULL;
	rte_mempool_set_ops_byname(pool, "ring_mp_mc", NULL);
	rte_pktmbuf_pool_init(pool, NULL);
	for (unsigned int i = 0; i < chunks; i++) {
		char *chunk = chunk_map(slot, i);

		if (rte_mempool_populate_iova(pool, chunk, (uintptr_t)chunk, CHUNK_BYTES,
					      free_chunk, NULL) != (int)per_chunk) {
			rte_mempool_free(pool);
			return NULL;
		}
	}
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

struct rte_mempool *
pool_map(unsigned int slot, unsigned int chunks, uint16_t room)
{
	return pool_adopt(pool_try_map(slot, chunks, room));
}

unsigned int
regions_covering(const void *address, struct rdmapmd_sim_region *newest)
{
	static struct rdmapmd_sim_region regions[2 * SLOTS];
	unsigned int total = rdmapmd_sim_regions(regions, RTE_DIM(regions)), count = 0;

	assert_true(total <= RTE_DIM(regions));
	for (unsigned int i = 0; i < total; i++) {
		if ((uintptr_t)address - regions[i].address < regions[i].length) {
			count++;
			if (newest != NULL)
				*newest = regions[i];
		}
	}
	return count;
}

int
heap_create(void)
{
	rte_iova_t pages[HEAP_BYTES / RTE_PGSIZE_4K];

	heap = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (unsigned int i = 0; i < RTE_DIM(pages); i++)
		pages[i] = (uintptr_t)heap + i * RTE_PGSIZE_4K;
	assert_ok(rte_malloc_heap_create("external"));
	assert_ok(rte_malloc_heap_memory_add("external", heap, HEAP_BYTES, pages, RTE_DIM(pages),
					     RTE_PGSIZE_4K));
	return rte_malloc_heap_get_socket("external");
}

void
heap_destroy(void)
{
	assert_ok(rte_malloc_heap_memory_remove("external", heap, HEAP_BYTES));
	assert_ok(rte_malloc_heap_destroy("external"));
	munmap(heap, HEAP_BYTES);
}
