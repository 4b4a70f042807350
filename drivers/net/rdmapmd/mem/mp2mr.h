/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's table of the MRs that it sent from last. First in, first out. */
#ifndef RDMAPMD_MEM_MP2MR_H
#define RDMAPMD_MEM_MP2MR_H

#include "index.h"
#include "ranges.h"

#define RDMAPMD_MP2MR_MAX 64u
#define RDMAPMD_MP2MR_DEFAULT 8u

/* An unused entry ends at 0. It holds no reference: a registry writer removes it if its MR goes. */
struct rdmapmd_mp2mr_entry {
	struct rdmapmd_range range;
	rte_be32_t lkey;
};

/* The data's address decides. @last, @hints and @tags only say which entries are worth a look. */
struct rdmapmd_mp2mr {
	const struct rdmapmd_mp2mr_entry *last; /* the latest hit */
	uint32_t size;
	uint32_t next; /* the slot to fill: unused, or the oldest */
	uint64_t misses;
	uint64_t evictions;
	union {
		uint8_t tags[RDMAPMD_MP2MR_MAX]; /* a hash of each slot's lkey */
		uint64_t tag_words[RDMAPMD_MP2MR_MAX / 8];
	};
	uint8_t hints[UINT8_MAX + 1]; /* by a hash of a pool, the slot that last served it */
	struct rdmapmd_mp2mr_entry entries[RDMAPMD_MP2MR_MAX];
};

static __rte_always_inline size_t
mp2mr_hash(uint32_t key)
{
	return key * UINT32_C(0x9e3779b1) >> 24;
}

static __rte_always_inline const struct rdmapmd_mp2mr_entry *
mp2mr_hint(const struct rdmapmd_mp2mr *table, const struct rte_mempool *pool)
{
	return &table->entries[table->hints[mp2mr_hash((uintptr_t)pool)]];
}

static __rte_always_inline size_t
mp2mr_insert(struct rdmapmd_mp2mr *table, const struct rdmapmd_mapping *mapping)
{
	size_t slot = table->next;

	if (likely(table->entries[slot].range.end != 0))
		table->evictions++;
	table->next = slot + 1 == table->size ? 0 : slot + 1;
	memcpy(&table->entries[slot].range, &mapping->start, sizeof(struct rdmapmd_range));
	table->entries[slot].lkey = mapping->lkey;
	table->tags[slot] = mp2mr_hash(mapping->lkey);
	return slot;
}

static_assert(offsetof(struct rdmapmd_mapping, end) == sizeof(uintptr_t), "it starts with a range");

/* The mapping's slot, new or not. A word of tags rules out eight slots at once. */
static __rte_always_inline size_t
mp2mr_admit(struct rdmapmd_mp2mr *table, const struct rdmapmd_mapping *mapping)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	uint64_t tags = mp2mr_hash(mapping->lkey) * ones;
	uint32_t first = 0;

	do {
		uint64_t differences = table->tag_words[first / 8] ^ tags;

		if (unlikely((differences - ones) & ~differences & ones << 7))
			for (size_t slot = first; slot < first + 8; slot++)
				if (table->entries[slot].lkey == mapping->lkey &&
				    table->entries[slot].range.end == mapping->end &&
				    table->entries[slot].range.start == mapping->start)
					return slot;
		first += 8;
	} while (unlikely(first < table->size));
	table->misses++;
	return mp2mr_insert(table, mapping);
}

/* The entry for [@start, @end), of an mbuf of @pool. NULL, with the table as it was, if no MR. */
static __rte_always_inline const struct rdmapmd_mp2mr_entry *
mp2mr_find(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index,
	   const struct rte_mempool *pool, uintptr_t start, uintptr_t end)
{
	const struct rdmapmd_mp2mr_entry *entry = mp2mr_hint(table, pool);
	const struct rdmapmd_mapping *mapping;
	size_t slot;

	if (rdmapmd_range_holds(entry->range, start, end))
		return entry;
	mapping = rdmapmd_index_find(index, start, end);
	if (unlikely(mapping == NULL))
		return NULL;
	slot = mp2mr_admit(table, mapping);
	table->hints[mp2mr_hash((uintptr_t)pool)] = slot;
	return &table->entries[slot];
}

/* The same, to make it the last hit. */
bool rdmapmd_mp2mr_select(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index,
			  const struct rte_mempool *pool, uintptr_t start, uintptr_t end);

/* Copy out the entries, oldest first, and return their number. The registry knows their pools. */
unsigned int rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
				   struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX]);

/* Keep, in their order, only the entries that are in @index. NULL keeps none, and readies a table.
 */
void rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index);

#endif
