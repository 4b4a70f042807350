/* SPDX-License-Identifier: BSD-3-Clause */
#include "mp2mr.h"

#include <string.h>

bool
rdmapmd_mp2mr_select(struct rdmapmd_mp2mr *table, struct rdmapmd_registry *registry,
		     uintptr_t start, uintptr_t end)
{
	int slot = mp2mr_find(table, registry, start, end, mp2mr_scan);

	if (slot >= 0)
		mp2mr_set_last(table, slot);
	return slot >= 0;
}

unsigned int
rdmapmd_mp2mr_entries(const struct rdmapmd_mp2mr *table,
		      struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX])
{
	unsigned int count = 0;

	for (uint32_t age = 0; age < table->size; age++) {
		uint32_t slot = (table->next + age) % table->size;

		if (table->end[slot] != 0)
			entries[count++] = (struct rdmapmd_mapping){
				.start = table->start[slot],
				.end = table->end[slot],
				.lkey = table->lkey[slot],
			};
	}
	return count;
}

void
rdmapmd_mp2mr_purge(struct rdmapmd_mp2mr *table, const struct rdmapmd_index *index)
{
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	unsigned int count = rdmapmd_mp2mr_entries(table, entries);

	memset(table->end, 0, sizeof(table->end));
	table->next = 0;
	table->last.end = 0;
	for (unsigned int i = 0; i < count; i++) {
		const struct rdmapmd_mapping *live =
			rdmapmd_index_find(index, entries[i].start, entries[i].end);

		if (live != NULL && live->lkey == entries[i].lkey)
			mp2mr_insert(table, live);
	}
}
