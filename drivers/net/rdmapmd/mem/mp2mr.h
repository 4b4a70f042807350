/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's table of the MRs that it sent from last. First in, first out. */
#ifndef RDMAPMD_MEM_MP2MR_H
#define RDMAPMD_MEM_MP2MR_H

#include <limits.h>

#include "index.h"
#include "ranges.h"

#define RDMAPMD_MP2MR_MAX 64u
#define RDMAPMD_MP2MR_DEFAULT 8u

/* An unused entry ends at 0. It holds no reference: a registry writer removes it if its MR goes. */
struct rdmapmd_mp2mr_entry {
	struct rdmapmd_range range;
	rte_be32_t lkey;
	uint32_t tag;
};

/* The data's address decides. @last, @hints and @tags only say which entries are worth a look. */
struct rdmapmd_mp2mr {
	const struct rdmapmd_mp2mr_entry *last; /* the latest hit */
	const struct rdmapmd_index *index;
	struct rdmapmd_mp2mr_entry *next; /* to fill: unused, or the oldest */
	struct rdmapmd_mp2mr_entry *end;
	uint32_t size;
	uint64_t misses;
	uint64_t evictions;
	uint8_t tags[UINT8_MAX + 1];  /* by a hash of an lkey, how many entries have it */
	uint8_t hints[UINT8_MAX + 1]; /* by a hash of a pool, the entry that last served it */
	struct rdmapmd_mp2mr_entry entries[RDMAPMD_MP2MR_MAX];
};

/* A hint counts in words, which an address can be scaled by. */
#define MP2MR_HINT(table, pool) ((table)->hints[rdmapmd_hash32((uintptr_t)(pool), CHAR_BIT)])
static_assert(RTE_SIZEOF_FIELD(struct rdmapmd_mp2mr, entries) <= UINT8_MAX * sizeof(uint64_t),
	      "fits");

static __rte_always_inline struct rdmapmd_mp2mr_entry *
mp2mr_hinted(struct rdmapmd_mp2mr *table, const struct rte_mempool *pool)
{
	return RTE_PTR_ADD(table->entries, MP2MR_HINT(table, pool) * sizeof(uint64_t));
}

/* The mapping's entry, new or not. */
static __rte_always_inline struct rdmapmd_mp2mr_entry *
mp2mr_admit(struct rdmapmd_mp2mr *table, const struct rdmapmd_mapping *mapping, bool is_miss)
{
	size_t tag = rdmapmd_hash32(mapping->lkey, CHAR_BIT);
	struct rdmapmd_mp2mr_entry *entry;

	if (unlikely(table->tags[tag]++ != 0)) {
		for (entry = table->entries; entry != table->end; entry++) {
			if (entry->lkey == mapping->lkey && entry->range.end == mapping->end) {
				table->tags[tag]--;
				return entry;
			}
		}
	}
	entry = table->next;
	table->next = entry + 1 != table->end ? entry + 1 : table->entries;
	table->misses += is_miss;
	if (likely(entry->range.end != 0)) {
		table->evictions++;
		table->tags[entry->tag]--;
	}
	entry->tag = tag;
	entry->lkey = mapping->lkey;
	memcpy(&entry->range, mapping, sizeof(entry->range));
	return entry;
}

static_assert(offsetof(struct rdmapmd_mapping, end) == sizeof(uintptr_t), "it starts with a range");

/* The entry for [@start, @end), of an mbuf of @pool. NULL, with the table as it was, if no MR. */
static __rte_always_inline const struct rdmapmd_mp2mr_entry *
mp2mr_find(struct rdmapmd_mp2mr *table, const struct rte_mempool *pool, uintptr_t start,
	   uintptr_t end)
{
	const struct rdmapmd_mp2mr_entry *entry = mp2mr_hinted(table, pool);
	const struct rdmapmd_mapping *mapping;

	if (likely(start >= entry->range.start) && likely(end <= entry->range.end))
		return entry;
	mapping = atomic_load_explicit(RDMAPMD_INDEX_BY_POOL(table->index, pool),
				       memory_order_acquire);
	if (unlikely(mapping == NULL || start < mapping->start || end > mapping->end)) {
		mapping = rdmapmd_index_find(table->index, start, end);
		if (mapping == NULL)
			return NULL;
	}
	entry = mp2mr_admit(table, mapping, true);
	MP2MR_HINT(table, pool) = RTE_PTR_DIFF(entry, table->entries) / sizeof(uint64_t);
	return entry;
}

/* The same, to make it the last hit. */
bool rdmapmd_mp2mr_select(struct rdmapmd_mp2mr *table, const struct rte_mempool *pool,
			  uintptr_t start, uintptr_t end);

/* Copy out the entries, oldest first, and return their number. The registry knows their pools. */
unsigned int rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
				   struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX]);

/* Keep, in order, only the entries that are in @index. NULL keeps none, and readies a table. */
void rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index);

#endif
