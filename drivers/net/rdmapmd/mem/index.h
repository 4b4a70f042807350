/* SPDX-License-Identifier: BSD-3-Clause */
/* From an address to an lkey: what bursts search, without a lock. */
#ifndef RDMAPMD_MEM_INDEX_H
#define RDMAPMD_MEM_INDEX_H

#include <rte_bitops.h>
#include <rte_byteorder.h>
#include <rte_malloc.h>
#include <rte_mempool.h>

/* What a WQE needs to know of an MR. */
struct rdmapmd_mapping {
	uintptr_t start;
	uintptr_t end;
	struct rte_mempool *pool; /* for reports only: the data's address decides */
	rte_be32_t lkey;
};

/* Sorted by start. No mapping lies inside another, so they are sorted by end too. */
struct rdmapmd_index {
	struct rdmapmd_index *retired; /* older ones that a stuck burst may still read */
	uint32_t capacity;
	uint32_t count;
	struct rdmapmd_mapping mappings[];
};

static inline struct rdmapmd_index *
rdmapmd_index_create(uint32_t capacity)
{
	struct rdmapmd_index *index = rte_zmalloc(
		"rdmapmd_index", sizeof(*index) + capacity * sizeof(index->mappings[0]), 0);

	if (index != NULL)
		index->capacity = capacity;
	return index;
}

static inline void
rdmapmd_index_free(struct rdmapmd_index *index)
{
	while (index != NULL) {
		struct rdmapmd_index *older = index->retired;

		rte_free(index);
		index = older;
	}
}

/* The mapping that holds [@start, @end), or NULL. */
static __rte_always_inline const struct rdmapmd_mapping *
rdmapmd_index_find(const struct rdmapmd_index *index, uintptr_t start, uintptr_t end)
{
	const struct rdmapmd_mapping *found;
	size_t step;

	if (unlikely(index == NULL || index->count == 0))
		return NULL;
	/* A binary search without branches. Its first probe leaves a power of two either way. */
	step = sizeof(*found) << (rte_fls_u32((index->count - 1) | 1) - 1);
	found = RTE_PTR_SUB(&index->mappings[index->count], step);
	found = found->start <= start ? found : index->mappings;
	for (step /= 2; step >= sizeof(*found); step /= 2) {
		const struct rdmapmd_mapping *middle = RTE_PTR_ADD(found, step);

		found = middle->start <= start ? middle : found;
	}
	return start >= found->start && end <= found->end ? found : NULL;
}

#endif
