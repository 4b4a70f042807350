/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A Tx queue's table from mempools to the MRs that it sent from last. An lkey is looked for in this
 * order:
 *
 *	the last hit -> the table -> the device's index -> nowhere, and the burst pins the memory
 *
 * What the index gives replaces the table's oldest entry. The mbuf's pool says which entries to
 * look at, but the data's address decides: clones and external buffers keep their data elsewhere.
 */
#ifndef RDMAPMD_MEM_MP2MR_H
#define RDMAPMD_MEM_MP2MR_H

#include "index.h"
#include "ranges.h"

#define RDMAPMD_MP2MR_MAX 64u
#define RDMAPMD_MP2MR_DEFAULT 8u

/* An entry holds no reference: a registry writer removes it if its MR goes. */
struct rdmapmd_mp2mr {
	const struct rdmapmd_mapping *last;
	const struct rdmapmd_index *index;
	struct rdmapmd_mapping *oldest; /* or the first unused entry */
	struct rdmapmd_mapping *end;
	uint32_t size;
	uint64_t misses;
	uint64_t evictions;
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
};

static __rte_always_inline bool
mp2mr_holds(const struct rdmapmd_mapping *entry, uintptr_t data, size_t len)
{
	return likely(data >= entry->start) && likely(data + len <= entry->end);
}

static __rte_always_inline const struct rdmapmd_mapping *
mp2mr_replace_oldest(struct rdmapmd_mp2mr *table, struct rte_mempool *pool,
		     const struct rdmapmd_mapping *mapping)
{
	struct rdmapmd_mapping *entry = table->oldest;

	table->oldest = entry + 1 != table->end ? entry + 1 : table->entries;
	table->evictions += entry->end != 0;
	*entry = *mapping;
	entry->pool = pool;
	return entry;
}

/* The steps after the last hit. */
static __rte_always_inline const struct rdmapmd_mapping *
mp2mr_search(struct rdmapmd_mp2mr *table, struct rte_mempool *pool, uintptr_t data, size_t len)
{
	const struct rdmapmd_mapping *found = table->entries;

	/* The table is searched in rounds of a fixed length, which the compiler unrolls. */
	do {
		for (size_t i = 0; i < RDMAPMD_MP2MR_DEFAULT; i++)
			if (found[i].pool == pool && mp2mr_holds(&found[i], data, len))
				return table->last = &found[i];
		found += RDMAPMD_MP2MR_DEFAULT;
	} while (found < table->end);
	found = atomic_load_explicit(RDMAPMD_INDEX_BY_POOL(table->index, pool),
				     memory_order_acquire);
	if (unlikely(found == NULL || !mp2mr_holds(found, data, len)))
		found = rdmapmd_index_find(table->index, data, data + len);
	if (unlikely(found == NULL))
		return NULL;
	table->misses++;
	return table->last = mp2mr_replace_oldest(table, pool, found);
}

/* The entry for @len bytes at @data, of @mbuf. NULL, with the table as it was, if none. */
static __rte_always_inline const struct rdmapmd_mapping *
mp2mr_find(struct rdmapmd_mp2mr *table, const struct rte_mbuf *mbuf, uintptr_t data, size_t len)
{
	const struct rdmapmd_mapping *last = table->last;

	return likely(mp2mr_holds(last, data, len)) ? last
						    : mp2mr_search(table, mbuf->pool, data, len);
}

/* Copy out the entries, oldest first, and return their number. Their pools may be gone. */
unsigned int rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
				   struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX]);

/* Keep, in order, only the entries that are in @index. NULL keeps none, and readies a table. */
void rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index);

#endif
