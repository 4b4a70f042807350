/* SPDX-License-Identifier: BSD-3-Clause */
#include "index.h"

#define BUCKETS RTE_BIT64(RDMAPMD_INDEX_LOG_BUCKETS)

static unsigned int
class_of(const struct rdmapmd_mapping *mapping)
{
	return rte_log2_u64(mapping->end - mapping->start);
}

/* The chain that the entry's first or second node belongs in. NULL: it needs no second. */
static _Atomic(struct rdmapmd_index_node *) *
chain_of(struct rdmapmd_index *index, const struct rdmapmd_index_entry *entry, unsigned int node)
{
	const struct rdmapmd_mapping *mapping = &entry->nodes[0].mapping;
	uint64_t cell = (mapping->start >> class_of(mapping)) + node;

	return cell <= (mapping->end - 1) >> class_of(mapping)
		       ? &index->buckets[rdmapmd_index_bucket(cell)]
		       : NULL;
}

void
rdmapmd_index_entry_init(struct rdmapmd_index_entry *entry, const struct rdmapmd_mapping *mapping)
{
	for (unsigned int i = 0; i < RTE_DIM(entry->nodes); i++) {
		entry->nodes[i].mapping = *mapping;
		entry->nodes[i].entry = entry;
	}
}

static void
drop_short_cut(struct rdmapmd_index_entry *entry, void *arg)
{
	const struct rdmapmd_mapping *mapping = &entry->nodes[0].mapping;
	struct rdmapmd_index *index = arg;

	if (atomic_load(RDMAPMD_INDEX_BY_POOL(index, mapping->pool)) == mapping)
		atomic_store(RDMAPMD_INDEX_BY_POOL(index, mapping->pool), NULL);
}

void
rdmapmd_index_add(struct rdmapmd_index *index, struct rdmapmd_index_entry *entry)
{
	const struct rdmapmd_mapping *mapping = &entry->nodes[0].mapping;
	unsigned int size_class = class_of(mapping);

	for (unsigned int i = 0; i < RTE_DIM(entry->nodes); i++) {
		_Atomic(struct rdmapmd_index_node *) *head = chain_of(index, entry, i);

		if (head == NULL)
			break;
		atomic_store(&entry->nodes[i].next, atomic_load(head));
		atomic_store(head, &entry->nodes[i]);
	}
	if (index->entries[size_class]++ == 0)
		index->classes |= RTE_BIT64(RDMAPMD_INDEX_TOP_CLASS - size_class);
	/* The short cut must not win over a larger MR, which makes the last hit hold more. */
	if (mapping->pool == NULL)
		rdmapmd_index_overlaps(index, mapping->start, mapping->end, drop_short_cut, index);
	else if (rdmapmd_index_find(index, mapping->start, mapping->end) == mapping)
		atomic_store(RDMAPMD_INDEX_BY_POOL(index, mapping->pool), mapping);
}

void
rdmapmd_index_remove(struct rdmapmd_index *index, struct rdmapmd_index_entry *entry)
{
	unsigned int size_class = class_of(&entry->nodes[0].mapping);

	for (unsigned int i = 0; i < RTE_DIM(entry->nodes); i++) {
		_Atomic(struct rdmapmd_index_node *) *link = chain_of(index, entry, i);

		if (link == NULL)
			break;
		while (atomic_load(link) != &entry->nodes[i])
			link = &atomic_load(link)->next;
		atomic_store(link, atomic_load(&entry->nodes[i].next));
	}
	drop_short_cut(entry, index);
	if (--index->entries[size_class] == 0)
		index->classes &= ~RTE_BIT64(RDMAPMD_INDEX_TOP_CLASS - size_class);
}

void
rdmapmd_index_overlaps(const struct rdmapmd_index *index, uintptr_t start, uintptr_t end,
		       void (*call)(struct rdmapmd_index_entry *entry, void *arg), void *arg)
{
	for (uint64_t classes = start < end ? index->classes : 0; classes != 0;
	     classes &= classes - 1) {
		unsigned int size_class = RDMAPMD_INDEX_TOP_CLASS - rte_bsf64(classes);
		uint64_t first = start >> size_class;
		uint64_t cells = ((end - 1) >> size_class) - first + 1;

		for (uint64_t i = 0; i < RTE_MIN(cells, BUCKETS); i++) {
			struct rdmapmd_index_node *node =
				index->buckets[cells < BUCKETS ? rdmapmd_index_bucket(first + i)
							       : i];

			for (; node != NULL; node = node->next)
				if (node->mapping.start < end && node->mapping.end > start)
					call(node->entry, arg);
		}
		/* That was every bucket. */
		if (cells >= BUCKETS)
			break;
	}
}
