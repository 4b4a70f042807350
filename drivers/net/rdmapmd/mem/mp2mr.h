/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's table of the regions that it sent from last. First in, first out. */
#ifndef RDMAPMD_MEM_MP2MR_H
#define RDMAPMD_MEM_MP2MR_H

#include <stdalign.h>

#include "registry.h"

#define RDMAPMD_MP2MR_MAX 64u
#define RDMAPMD_MP2MR_DEFAULT 8u

/*
 * An array for each field, so that a vector compares several entries. An unused entry ends at 0.
 * Entries hold no reference: a registry writer removes those whose region goes.
 */
struct rdmapmd_mp2mr {
	uint32_t size;
	uint32_t next; /* the slot to fill: unused, or the oldest */
	rte_be32_t last_lkey;
	struct rdmapmd_range last; /* a copy of the latest hit, which is tried first */
	uint64_t misses;
	uint64_t evictions;
	alignas(32) uintptr_t start[RDMAPMD_MP2MR_MAX];
	uintptr_t end[RDMAPMD_MP2MR_MAX];
	rte_be32_t lkey[RDMAPMD_MP2MR_MAX];
};

/* The slot that holds [@start, @end), or -1. */
typedef int mp2mr_scan_t(const struct rdmapmd_mp2mr *table, uintptr_t start, uintptr_t end);

static __rte_always_inline int
mp2mr_scan(const struct rdmapmd_mp2mr *table, uintptr_t start, uintptr_t end)
{
	for (size_t slot = 0; slot < table->size; slot++)
		if (start >= table->start[slot] && end <= table->end[slot])
			return (int)slot;
	return -1;
}

static __rte_always_inline uint32_t
mp2mr_insert(struct rdmapmd_mp2mr *table, const struct rdmapmd_mapping *mapping)
{
	size_t slot = table->next;

	table->evictions += table->end[slot] != 0;
	table->start[slot] = mapping->start;
	table->end[slot] = mapping->end;
	table->lkey[slot] = mapping->lkey;

	table->next = slot + 1 == table->size ? 0 : slot + 1;
	return slot;
}

/*
 * The slot for [@start, @end). -1, with the table as it was, if there is no such region. This may
 * evict the last hit, so mp2mr_set_last() must follow before that is used again.
 */
static __rte_always_inline int
mp2mr_find(struct rdmapmd_mp2mr *table, struct rdmapmd_registry *registry, uintptr_t start,
	   uintptr_t end, mp2mr_scan_t *scan)
{
	const struct rdmapmd_mapping *mapping;
	int slot = scan(table, start, end);

	if (slot >= 0)
		return slot;
	mapping = rdmapmd_index_find(atomic_load_explicit(&registry->index, memory_order_acquire),
				     start, end);
	if (unlikely(mapping == NULL))
		return -1;
	table->misses++;
	return (int)mp2mr_insert(table, mapping);
}

static __rte_always_inline void
mp2mr_set_last(struct rdmapmd_mp2mr *table, size_t slot)
{
	table->last.start = table->start[slot];
	table->last.end = table->end[slot];
	table->last_lkey = table->lkey[slot];
}

/* Make the entry for [@start, @end) the table's last hit. False if there is no such region. */
bool rdmapmd_mp2mr_select(struct rdmapmd_mp2mr *table, struct rdmapmd_registry *registry,
			  uintptr_t start, uintptr_t end);

/* Copy out the entries, oldest first, and return their number. The registry knows their pools. */
unsigned int rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
				   struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX]);

/* Keep, in their order, only the entries that are in @index. NULL keeps none. */
void rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index);

#endif
