/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's registry, held against the kernel's own count of pinned memory. */

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "mem/registry.h"
#include "nic/mr.h"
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
		if (rdmapmd_index_find(&registry.lookup, megabyte(i).start, megabyte(i).end) !=
		    NULL)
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

static void
ignore_visit(struct rdmapmd_reader *reader __rte_unused,
	     const struct rdmapmd_visit *visit __rte_unused)
{
}

/* The test plays a burst that is paused between finding a mapping and reading its lkey. */
static void
a_paused_burst_keeps_its_lkey_after_the_writer_has_given_up(void **state __rte_unused)
{
	struct rdmapmd_gate gate = {0};
	struct rdmapmd_reader reader = {.gate = &gate, .visit = ignore_visit};
	const struct rdmapmd_mapping *found;
	struct rdmapmd_mapping before;

	rdmapmd_registry_attach(&registry, &reader);
	gate.state = rdmapmd_gate_initial_state();
	for (unsigned int i = 0; i < 3; i++)
		assert_int_equal(pin(&for_sending, megabyte(i)), 0);
	assert_true(rdmapmd_gate_wait(&gate));
	found = rdmapmd_index_find(&registry.lookup, megabyte(1).start, megabyte(1).end);
	before = *found;
	rdmapmd_registry_forget_range(bytes_at(0, 2 * MIB));
	for (size_t i = 0; i < 100; i++) {
		assert_int_equal(pin(&for_sending, bytes_at(i * PAGE, PAGE)), 0);
		rdmapmd_registry_forget_range(bytes_at(i * PAGE, PAGE));
	}
	assert_true(found->start == before.start && found->end == before.end &&
		    found->lkey == before.lkey);
	assert_int_equal(registry.deregistrations, 0);
	assert_true(gate.state & GATE_STALE);

	rdmapmd_gate_leave(&gate);
	rdmapmd_registry_collect(&registry);
	assert_int_equal(kernel_pinned_bytes(), MIB);
	rdmapmd_registry_detach(&registry, &reader);
}

static void
relaxed_ordering_is_left_out_on_haswell_and_broadwell_only(void **state __rte_unused)
{
	/* Core i7-4770, Xeon E5 v3, two Haswell laptops; Broadwell U and H, Xeon E5 v4 and D. */
	static const uint32_t slow[] = {0x306c3, 0x306f2, 0x40651, 0x40661,
					0x306d4, 0x40671, 0x406f1, 0x50663};
	/* Ivy Bridge, Skylake, Skylake-SP, Ice Lake-SP, Sapphire Rapids; model 0x3c of family 15.
	 */
	static const uint32_t fine[] = {0x306e4, 0x406e3, 0x50654, 0x606a6, 0x806f8, 0x30fc0};

	for (size_t i = 0; i < RTE_DIM(slow); i++) {
		assert_true(rdmapmd_relaxed_ordering_is_slow(true, slow[i]));
		assert_false(rdmapmd_relaxed_ordering_is_slow(false, slow[i]));
	}
	for (size_t i = 0; i < RTE_DIM(fine); i++)
		assert_false(rdmapmd_relaxed_ordering_is_slow(true, fine[i]));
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
		REGISTRY_TEST(a_paused_burst_keeps_its_lkey_after_the_writer_has_given_up),
		cmocka_unit_test(relaxed_ordering_is_left_out_on_haswell_and_broadwell_only),
	};

	return cmocka_run_group_tests(regions, NULL, NULL);
}
