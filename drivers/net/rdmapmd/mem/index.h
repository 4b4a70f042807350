/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * From an address to an lkey: what bursts search, without a lock.
 *
 * An MR of up to 2^n bytes is of size class n. It touches at most two of the aligned cells of that
 * size, and is hashed under each. A search tries the address's cell in each class that is in use.
 *
 * One writer at a time changes the chains in place. A removed entry keeps its content and its way
 * back into the chain, so a search that was paused, however long, finds nothing wrong. Such an
 * entry may be used for another MR only once every search that began before its removal has ended.
 */
#ifndef RDMAPMD_MEM_INDEX_H
#define RDMAPMD_MEM_INDEX_H

#include <stdatomic.h>
#include <stdbool.h>

#include <rte_bitops.h>
#include <rte_byteorder.h>
#include <rte_mempool.h>

#define RDMAPMD_INDEX_LOG_BUCKETS 12
#define RDMAPMD_INDEX_TOP_CLASS 63u

/* What a WQE needs to know of an MR. */
struct rdmapmd_mapping {
	uintptr_t start;
	uintptr_t end;
	struct rte_mempool *pool; /* a hint only: the data's address decides */
	rte_be32_t lkey;
};

struct rdmapmd_index_node {
	struct rdmapmd_mapping mapping;
	_Atomic(struct rdmapmd_index_node *) next;
	struct rdmapmd_index_entry *entry;
};

struct rdmapmd_index_entry {
	struct rdmapmd_index_node nodes[2];
};

/* Empty when zeroed. */
struct rdmapmd_index {
	_Atomic uint64_t classes; /* a bit for each one in use, the largest lowest */
	_Atomic(struct rdmapmd_index_node *) buckets[1 << RDMAPMD_INDEX_LOG_BUCKETS];
	/*
	 * The one short cut: by a hash of its pool, the newest mapping, which need not hold the
	 * data. The benchmark's row pools-16 shows what it saves.
	 */
	_Atomic(const struct rdmapmd_mapping *) by_pool[1 << RDMAPMD_INDEX_LOG_BUCKETS];
	uint32_t entries[RDMAPMD_INDEX_TOP_CLASS + 1]; /* by class */
};

/* Fibonacci hashing, which spreads evenly spaced pools evenly. */
static __rte_always_inline size_t
rdmapmd_index_bucket(uint64_t cell)
{
	return cell * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RDMAPMD_INDEX_LOG_BUCKETS);
}

#define RDMAPMD_INDEX_BY_POOL(index, pool) \
	(&(index)->by_pool[rdmapmd_index_bucket((uintptr_t)(pool))])

/* A mapping that holds [@start, @end), or NULL. Larger ones, then newer ones, are tried first. */
static __rte_always_inline const struct rdmapmd_mapping *
rdmapmd_index_find(const struct rdmapmd_index *index, uintptr_t start, uintptr_t end)
{
	uint64_t classes = atomic_load_explicit(&index->classes, memory_order_acquire);

	for (; classes != 0; classes &= classes - 1) {
		uint64_t cell = start >> (RDMAPMD_INDEX_TOP_CLASS - rte_bsf64(classes));
		const struct rdmapmd_index_node *node = atomic_load_explicit(
			&index->buckets[rdmapmd_index_bucket(cell)], memory_order_acquire);

		for (; node != NULL; node = atomic_load_explicit(&node->next, memory_order_acquire))
			if (start >= node->mapping.start && end <= node->mapping.end)
				return &node->mapping;
	}
	return NULL;
}

/* The rest is for the writer. */

/* Give an entry that no search can reach its content. */
void rdmapmd_index_entry_init(struct rdmapmd_index_entry *entry,
			      const struct rdmapmd_mapping *mapping);
void rdmapmd_index_add(struct rdmapmd_index *index, struct rdmapmd_index_entry *entry);
void rdmapmd_index_remove(struct rdmapmd_index *index, struct rdmapmd_index_entry *entry);

/* Call @call, once or more, on each entry that overlaps [@start, @end). It may remove the entry. */
void rdmapmd_index_overlaps(const struct rdmapmd_index *index, uintptr_t start, uintptr_t end,
			    void (*call)(struct rdmapmd_index_entry *entry, void *arg), void *arg);

#endif
