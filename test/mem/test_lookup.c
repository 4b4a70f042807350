/* SPDX-License-Identifier: BSD-3-Clause */

/* The searches that give a buffer its lkey, at every edge of every range. */

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "mem/mp2mr.h"
#include "os/number.h"

#define MOST 40

struct table {
	struct rdmapmd_index index;
	struct rdmapmd_index_entry entries[MOST];
	bool present[MOST];
};

static void
add(struct table *table, uint32_t i, uintptr_t start, uintptr_t length, uint32_t lkey)
{
	rdmapmd_index_entry_init(&table->entries[i],
				 &(struct rdmapmd_mapping){start, start + length, NULL, lkey});
	rdmapmd_index_add(&table->index, &table->entries[i]);
	table->present[i] = true;
}

static void
mark(struct rdmapmd_index_entry *entry, void *marks)
{
	*(uint64_t *)marks |= RTE_BIT64(entry->nodes[0].mapping.lkey);
}

static void
compare_with_a_scan(const struct table *table, uintptr_t start, uintptr_t end)
{
	const struct rdmapmd_mapping *found = rdmapmd_index_find(&table->index, start, end);
	uint64_t holding = 0, overlapping = 0, marks = 0;

	for (uint32_t i = 0; i < MOST; i++) {
		const struct rdmapmd_mapping *mapping = &table->entries[i].nodes[0].mapping;

		if (table->present[i] && start >= mapping->start && end <= mapping->end)
			holding |= RTE_BIT64(i);
		if (table->present[i] && start < mapping->end && end > mapping->start)
			overlapping |= RTE_BIT64(i);
	}
	assert_true(found != NULL ? holding >> found->lkey & 1 : holding == 0);
	rdmapmd_index_overlaps(&table->index, start, end, mark, &marks);
	assert_int_equal(marks, overlapping);
}

static void
the_index_finds_what_a_scan_finds(void **state __rte_unused)
{
	static struct table table;
	unsigned int seed = 1;

	for (int round = 0; round < 400; round++) {
		uint32_t i = rand_r(&seed) % MOST;

		if (table.present[i]) {
			rdmapmd_index_remove(&table.index, &table.entries[i]);
			table.present[i] = false;
		} else {
			add(&table, i, 1 + rand_r(&seed) % 300, 1 + rand_r(&seed) % (1 << i % 8),
			    i);
		}
		for (uintptr_t start = 0; start < 450; start++)
			compare_with_a_scan(&table, start, start + 1 + rand_r(&seed) % 16);
		compare_with_a_scan(&table, round, 1 << 20);
	}
}

static void
a_purge_keeps_the_survivors_in_their_order(void **state __rte_unused)
{
	struct rdmapmd_mp2mr table = {.size = 4};
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	static struct table all;
	struct rdmapmd_index *index = &all.index;

	for (uint32_t i = 1; i <= 6; i++)
		add(&all, i, i * 40, 30, i);
	table.index = index;
	rdmapmd_mp2mr_purge(&table, NULL);
	for (uint32_t i = 6; i > 0; i--) {
		assert_true(mp2mr_search(&table, NULL, i * 40, 30) != NULL);
		assert_int_equal(table.last->lkey, i);
	}
	/* The same addresses, registered again. */
	rdmapmd_index_remove(index, &all.entries[3]);
	add(&all, 3, 3 * 40, 30, 99);
	rdmapmd_mp2mr_purge(&table, index);
	assert_int_equal(rdmapmd_mp2mr_entries(&table, entries), 3);
	assert_int_equal(entries[0].lkey, 4);
	assert_int_equal(entries[1].lkey, 2);
	assert_int_equal(entries[2].lkey, 1);

	assert_true(mp2mr_search(&table, NULL, 3 * 40, 1) != NULL);
	assert_int_equal(table.last->lkey, 99);
	assert_int_equal(table.evictions, 2);
	rdmapmd_mp2mr_purge(&table, NULL);
	assert_int_equal(rdmapmd_mp2mr_entries(&table, entries), 0);
}

static void
a_size_in_a_message_is_never_rounded_down(void **state __rte_unused)
{
	char text[RDMAPMD_SIZE_TEXT];

	assert_string_equal(rdmapmd_size_text(text, 0), "0 KiB");
	assert_string_equal(rdmapmd_size_text(text, 1), "1 KiB");
	assert_string_equal(rdmapmd_size_text(text, 1 << 20), "1 MiB");
	assert_string_equal(rdmapmd_size_text(text, (1 << 20) + 1), "1025 KiB");
	assert_string_equal(rdmapmd_size_text(text, (8 << 20) + 1), "9 MiB");
	assert_string_equal(rdmapmd_size_text(text, UINT64_MAX), "17592186044416 MiB");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_index_finds_what_a_scan_finds),
		cmocka_unit_test(a_purge_keeps_the_survivors_in_their_order),
		cmocka_unit_test(a_size_in_a_message_is_never_rounded_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
