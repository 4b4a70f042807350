/* SPDX-License-Identifier: BSD-3-Clause */
#include "mp2mr.h"

#include <string.h>

bool
rdmapmd_mp2mr_select(struct rdmapmd_mp2mr *table, const struct rte_mempool *pool, uintptr_t start,
		     uintptr_t end)
{
	const struct rdmapmd_mp2mr_entry *entry = mp2mr_find(table, pool, start, end);

	if (entry != NULL)
		table->last = entry;
	return entry != NULL;
}

unsigned int
rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
		      struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX])
{
	unsigned int count = 0;

	for (uint32_t age = 0; age < table->size; age++) {
		const struct rdmapmd_mp2mr_entry *entry =
			&table->entries[(table->next - table->entries + age) % table->size];

		if (entry->range.end != 0)
			entries[count++] = (struct rdmapmd_mapping){
				entry->range.start, entry->range.end, .lkey = entry->lkey};
	}
	return count;
}

void
rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index)
{
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	unsigned int count = index != NULL ? rdmapmd_mp2mr_entries(table, entries) : 0;

	memset(table->entries, 0, table->size * sizeof(table->entries[0]));
	memset(table->tags, 0, sizeof(table->tags));
	table->last = table->entries;
	table->next = table->entries;
	table->end = &table->entries[table->size];
	for (unsigned int i = 0; i < count; i++) {
		const struct rdmapmd_mapping *live =
			rdmapmd_index_find(index, entries[i].start, entries[i].end);

		if (live != NULL && live->lkey == entries[i].lkey)
			mp2mr_admit(table, live, false);
	}
}
