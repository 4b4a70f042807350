/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's registry, held against the kernel's own count of pinned memory. */

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "mem/registry.h"
#include "pinning.h"

#define REGISTRY_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

static struct rdmapmd_registry registry;
static const struct rdmapmd_pin for_sending = {.name = "test", .holder = RDMAPMD_HOLDER_NONE};
static const struct rdmapmd_pin for_receiving = {
	.name = "test",
	.holder = RDMAPMD_HOLDER_RX,
	.writable = true,
};

static int
setup(void **state)
{
	pinning_setup(state);
	memset(&registry, 0, sizeof(registry));
	rdmapmd_registry_create(&registry, "test", pd);
	return 0;
}

static int
teardown(void **state)
{
	rdmapmd_registry_destroy(&registry);
	return pinning_teardown(state);
}

static struct rdmapmd_range
bytes_at(size_t offset, size_t length)
{
	return (struct rdmapmd_range){(uintptr_t)memory + offset,
				      (uintptr_t)memory + offset + length};
}

static struct rdmapmd_range
megabyte(unsigned int number)
{
	return bytes_at(number * MIB, MIB);
}

static int
pin(const struct rdmapmd_pin *purpose, struct rdmapmd_range range)
{
	int ret = rdmapmd_registry_pin(&registry, purpose, range, NULL);

	assert_int_equal(registry.pinned_bytes, kernel_pinned_bytes());
	return ret;
}

/* A bit for each megabyte that a burst would find. */
static unsigned int
registered_megabytes(void)
{
	unsigned int found = 0;

	for (unsigned int i = 0; i < MEMORY_SIZE / MIB; i++)
		if (rdmapmd_index_find(registry.index, megabyte(i).start, megabyte(i).end) != NULL)
			found |= 1U << i;
	return found;
}

static void
unaligned_and_overlapping_ranges_count_as_in_the_kernel(void **state __rte_unused)
{
	for (size_t i = 0; i < 100; i++)
		assert_int_equal(pin(&for_sending, bytes_at(i * 3001, 1 + i * 997)), 0);
	assert_int_equal(registry.registrations, 100);
}

static void
a_range_is_registered_once_and_once_more_for_writing(void **state __rte_unused)
{
	for (int i = 0; i < 2; i++)
		assert_int_equal(pin(&for_sending, megabyte(0)), 0);
	assert_int_equal(registry.registrations, 1);
	for (int i = 0; i < 2; i++)
		assert_int_equal(pin(&for_receiving, megabyte(0)), 0);
	assert_int_equal(registry.registrations, 2);
	assert_int_equal(kernel_pinned_bytes(), MIB);
}

static void
assert_room_for_three_megabytes(int error_when_full)
{
	assert_int_equal(pin(&for_receiving, megabyte(0)), 0);
	for (unsigned int i = 1; i < 5; i++)
		assert_int_equal(pin(&for_sending, megabyte(i)), 0);
	assert_int_equal(registered_megabytes(), 1 << 0 | 1 << 3 | 1 << 4);
	assert_int_equal(pin(&for_receiving, megabyte(5)), 0);
	assert_int_equal(pin(&for_receiving, megabyte(6)), 0);
	assert_int_equal(pin(&for_sending, megabyte(7)), -error_when_full);
	assert_int_equal(registered_megabytes(), 1 << 0 | 1 << 5 | 1 << 6);
	assert_int_equal(rdmapmd_registry_unpin(&registry, &for_receiving, megabyte(5)), 0);
	assert_int_equal(pin(&for_sending, megabyte(7)), 0);
}

static void
the_budget_releases_the_oldest_unreferenced_region(void **state __rte_unused)
{
	assert_int_equal(rdmapmd_registry_limit(&registry, "test", 3 * MIB), 0);
	assert_room_for_three_megabytes(ENOSPC);
}

static void
the_kernels_limit_releases_the_oldest_unreferenced_region(void **state __rte_unused)
{
	limit_locked_memory(3 * MIB);
	assert_room_for_three_megabytes(ENOMEM);
}

static void
a_refused_range_changes_nothing(void **state __rte_unused)
{
	assert_int_equal(pin(&for_sending, megabyte(0)), 0);
	assert_int_equal(munmap(memory + MIB + PAGE, PAGE), 0);
	assert_int_equal(pin(&for_sending, megabyte(1)), -EFAULT);
	limit_locked_memory(0);
	assert_int_equal(pin(&for_sending, megabyte(2)), -EPERM);
	assert_int_equal(registered_megabytes(), 1 << 0);
}

static void
memory_for_sending_may_be_read_only(void **state __rte_unused)
{
	memset(memory, 1, MIB);
	assert_int_equal(mprotect(memory, MIB, PROT_READ), 0);
	assert_int_equal(pin(&for_sending, megabyte(0)), 0);
	assert_int_equal(pin(&for_receiving, megabyte(0)), -EFAULT);
	assert_int_equal(registered_megabytes(), 1 << 0);
}

static void
forgotten_memory_is_unpinned_and_its_address_registered_anew(void **state __rte_unused)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	assert_int_equal(pin(&for_sending, megabyte(0)), 0);
	assert_int_equal(pin(&for_sending, megabyte(1)), 0);
	rdmapmd_registry_forget_range(bytes_at(PAGE, PAGE));
	assert_int_equal(kernel_pinned_bytes(), MIB);
	assert_int_equal(registered_megabytes(), 1 << 1);
	assert_ptr_equal(mmap(memory, MIB, PROT_READ | PROT_WRITE, flags, -1, 0), memory);
	assert_int_equal(pin(&for_sending, megabyte(0)), 0);
	assert_int_equal(registry.registrations, 3);
}

int
run_registry_tests(void)
{
	const struct CMUnitTest regions[] = {
		REGISTRY_TEST(unaligned_and_overlapping_ranges_count_as_in_the_kernel),
		REGISTRY_TEST(a_range_is_registered_once_and_once_more_for_writing),
		REGISTRY_TEST(the_budget_releases_the_oldest_unreferenced_region),
		REGISTRY_TEST(the_kernels_limit_releases_the_oldest_unreferenced_region),
		REGISTRY_TEST(a_refused_range_changes_nothing),
		REGISTRY_TEST(memory_for_sending_may_be_read_only),
		REGISTRY_TEST(forgotten_memory_is_unpinned_and_its_address_registered_anew),
	};

	return cmocka_run_group_tests(regions, NULL, NULL);
}
