/* SPDX-License-Identifier: BSD-3-Clause */

/* The searches that give a buffer its lkey, at every edge of every range. */

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "mem/mp2mr.h"
#include "os/number.h"
#include "rx/rx.h"

#define MOST 40

/* Ranges of 30 bytes, every 20 bytes where they overlap and every 40 where they do not. */
static struct rdmapmd_index *
index_create(uint32_t count, uintptr_t step)
{
	struct rdmapmd_index *index =
		calloc(1, sizeof(*index) + count * sizeof(index->mappings[0]));

	assert_non_null(index);
	index->capacity = index->count = count;
	for (uint32_t i = 0; i < count; i++)
		index->mappings[i] = (struct rdmapmd_mapping){
			.start = (i + 1) * step, .end = (i + 1) * step + 30, .lkey = i + 1};
	return index;
}

static void
compare_with_a_scan(const struct rdmapmd_index *index, uintptr_t start, uintptr_t end)
{
	const struct rdmapmd_mapping *found = rdmapmd_index_find(index, start, end);
	bool exists = false;

	for (uint32_t i = 0; i < index->count; i++)
		exists |= start >= index->mappings[i].start && end <= index->mappings[i].end;
	assert_int_equal(found != NULL, exists);
	assert_true(found == NULL || (start >= found->start && end <= found->end));
}

static void
the_index_finds_what_a_scan_finds(void **state __rte_unused)
{
	assert_null(rdmapmd_index_find(NULL, 1, 2));
	for (uintptr_t step = 20; step <= 40; step += 20) {
		for (uint32_t count = 0; count <= MOST; count++) {
			struct rdmapmd_index *index = index_create(count, step);

			for (uintptr_t start = 0; start < (count + 3) * step; start++)
				for (uintptr_t length = 1; length <= 31; length += 5)
					compare_with_a_scan(index, start, start + length);
			free(index);
		}
	}
}

static void
a_purge_keeps_the_survivors_in_their_order(void **state __rte_unused)
{
	static struct rdmapmd_registry registry;
	struct rdmapmd_mp2mr table = {.size = 4};
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	struct rdmapmd_index *index = index_create(6, 40);

	registry.index = index;
	for (uint32_t i = 6; i > 0; i--) {
		assert_true(rdmapmd_mp2mr_select(&table, &registry, i * 40, i * 40 + 30));
		assert_int_equal(table.last_lkey, i);
	}
	/* The same addresses, registered again. */
	index->mappings[2].lkey = 99;
	rdmapmd_mp2mr_purge(&table, index);
	assert_int_equal(rdmapmd_mp2mr_entries(&table, entries), 3);
	assert_int_equal(entries[0].lkey, 4);
	assert_int_equal(entries[1].lkey, 2);
	assert_int_equal(entries[2].lkey, 1);

	assert_true(rdmapmd_mp2mr_select(&table, &registry, 3 * 40, 3 * 40 + 1));
	assert_int_equal(table.last_lkey, 99);
	assert_int_equal(table.evictions, 2);
	rdmapmd_mp2mr_purge(&table, NULL);
	assert_int_equal(rdmapmd_mp2mr_entries(&table, entries), 0);
	free(index);
}

static void
an_rx_buffer_gets_the_lkey_of_its_range(void **state __rte_unused)
{
	struct rdmapmd_mapping ranges[MOST];
	struct rdmapmd_rx_ring rxq = {.ranges = ranges};

	for (uint32_t i = 0; i < MOST; i++) {
		ranges[i] = (struct rdmapmd_mapping){i * 30, i * 30 + 30, NULL, i};
		rxq.range_count = i + 1;
		for (uintptr_t address = 0; address < rxq.range_count * 30; address++)
			assert_int_equal(rdmapmd_rx_lkey(&rxq, address), address / 30);
	}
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
		cmocka_unit_test(an_rx_buffer_gets_the_lkey_of_its_range),
		cmocka_unit_test(a_size_in_a_message_is_never_rounded_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
