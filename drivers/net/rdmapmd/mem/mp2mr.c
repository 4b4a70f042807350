/* SPDX-License-Identifier: BSD-3-Clause */
#include "mp2mr.h"

#include <string.h>

unsigned int
rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
		      struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX])
{
	unsigned int count = 0;

	for (uint32_t age = 0; age < table->size; age++) {
		const struct rdmapmd_mapping *entry =
			&table->entries[(table->oldest - table->entries + age) % table->size];

		if (entry->end != 0)
			entries[count++] = *entry;
	}
	return count;
}

void
rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index)
{
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	unsigned int count = index != NULL ? rdmapmd_mp2mr_entries(table, entries) : 0;

	memset(table->entries, 0, table->size * sizeof(table->entries[0]));
	table->last = table->entries;
	table->oldest = table->entries;
	table->end = &table->entries[table->size];
	for (unsigned int i = 0; i < count; i++) {
		const struct rdmapmd_mapping *live =
			rdmapmd_index_find(index, entries[i].start, entries[i].end);

		if (live != NULL && live->lkey == entries[i].lkey)
			mp2mr_replace_oldest(table, entries[i].pool, live);
	}
}
