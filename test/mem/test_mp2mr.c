/* SPDX-License-Identifier: BSD-3-Clause */

/* Each Tx queue's table of regions, and how it shares the registry. */

#include <errno.h>
#include <stdio.h>

#include "variants.h"

#define ROOM 384

static uint64_t
misses(const struct port *port)
{
	return port_xstat(port, "tx_q0_mp2mr_misses");
}

static uint64_t
evictions(const struct port *port)
{
	return port_xstat(port, "tx_q0_mp2mr_evictions");
}

static bool
send_misses(struct port *port, struct rte_mempool *pool)
{
	uint64_t before = misses(port);

	port_send(port, 0, mbuf_numbered(pool, 1, 300));
	assert_wire_numbered(port, 1, 300);
	return misses(port) != before;
}

static void
a_hit_does_not_make_an_entry_younger(void **state __rte_unused)
{
	struct rte_mempool *a = pool_map(0, 1, ROOM), *b = pool_map(1, 1, ROOM);
	struct rte_mempool *c = pool_map(2, 1, ROOM);
	struct port *port = port_open(&(struct port_config){.devargs = "mp2mr_size=2"});

	assert_true(send_misses(port, a));
	assert_true(send_misses(port, b));
	assert_false(send_misses(port, a));
	assert_int_equal(evictions(port), 0);
	assert_true(send_misses(port, c));
	assert_int_equal(evictions(port), 1);
	assert_false(send_misses(port, b));
	assert_true(send_misses(port, a));
	assert_false(send_misses(port, c));
	assert_true(send_misses(port, b));
}

static void
compare_with_a_queue(const struct variant *variant, unsigned int size)
{
	struct port_config config = variant_config(variant);
	struct rte_mempool *pools[80];
	unsigned int pool_count = size + 1 + size / 8;
	/* The count of misses, just after the one that last brought each pool in. */
	uint64_t entered[RTE_DIM(pools)] = {0}, expected = 0;
	char devargs[128];
	struct port *port;

	snprintf(devargs, sizeof(devargs), "mp2mr_size=%u%s%s", size, *variant->devargs ? "," : "",
		 variant->devargs);
	config.devargs = devargs;
	config.conf.txmode.offloads &= ~FAST_FREE;
	port = port_open(&config);
	for (unsigned int i = 0; i < pool_count; i++)
		pools[i] = pool_map(i, 1, ROOM);
	for (int round = 0; round < 100; round++) {
		unsigned int count = random_between(1, 24), pool = 0;
		struct rte_mbuf *packets[24];

		for (unsigned int i = 0; i < count; i++) {
			if (i == 0 || random_below(3) != 0)
				pool = random_below(pool_count);
			if (entered[pool] == 0 || expected - entered[pool] >= size)
				entered[pool] = ++expected;
			packets[i] = mbuf_numbered(pools[pool], i, 300);
		}
		port_send_all(port, 0, packets, count);
		port_reclaim(port, 0);
		for (unsigned int i = 0; i < count; i++)
			assert_wire_numbered(port, i, 300);
		assert_int_equal(misses(port), expected);
		assert_int_equal(evictions(port), expected > size ? expected - size : 0);
	}
	assert_int_equal(port_xstat(port, "mr_deregistrations"), 0);
	port_close(port);
	pools_free_all();
}

static void
a_table_of_any_size_is_first_in_first_out(void **state)
{
	static const unsigned int sizes[] = {1, 2, 3, 7, 8, 9, 16, 33, 64};

	for (unsigned int i = 0; i < RTE_DIM(sizes); i++)
		compare_with_a_queue(*state, sizes[i]);
}

static void
the_table_has_eight_entries_by_default(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	for (unsigned int i = 0; i < 9; i++) {
		assert_true(send_misses(port, pool_map(i, 1, ROOM)));
		assert_int_equal(evictions(port), i / 8);
	}
}

static void
evicted_region_stays_registered_until_its_packets_complete(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = "mp2mr_size=1"});
	uint64_t deregistrations = rdmapmd_sim_counters(0).deregistrations;

	for (unsigned int i = 0; i < 5; i++) {
		struct rte_mbuf *packet = mbuf_numbered(pool_map(i, 1, ROOM), i, 300);

		assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 1), 1);
	}
	assert_int_equal(evictions(port), 4);
	rdmapmd_sim_settle();
	for (unsigned int i = 0; i < 5; i++)
		assert_wire_numbered(port, i, 300);
	assert_int_equal(rdmapmd_sim_counters(0).deregistrations, deregistrations);
}

static void
a_failed_registration_leaves_the_table_as_it_was(void **state __rte_unused)
{
	struct rte_mempool *a = pool_map(0, 1, ROOM), *b = pool_map(1, 1, ROOM);
	struct port *port = port_open(&(struct port_config){.devargs = "mp2mr_size=1"});

	assert_true(send_misses(port, a));
	rdmapmd_sim_fail_command(0, EFAULT, true);
	port_send(port, 0, mbuf_numbered(b, 2, 300));
	assert_wire_empty(port);
	assert_int_equal(port_stats(port).oerrors, 1);
	assert_pool_full(b);
	assert_int_equal(evictions(port), 0);
	assert_false(send_misses(port, a));
}

static void
a_pool_is_registered_once_for_all_queues_and_vdevs_of_a_device(void **state __rte_unused)
{
	struct rte_mempool *rx = pool_create(2048, 0), *tx = pool_map(0, 1, ROOM);
	struct port_config config = {.tx_queues = 3, .rx_queues = 2, .pool = rx, .filtered = true};
	uint64_t registrations = rdmapmd_sim_counters(0).registrations;
	struct port *ports[2];

	config.devargs = "mac=02:00:00:00:01:01";
	ports[0] = port_open(&config);
	config.devargs = "mac=02:00:00:00:01:02";
	ports[1] = port_open(&config);
	for (unsigned int i = 0; i < 6; i++) {
		port_send(ports[i % 2], i / 2, mbuf_numbered(tx, i, 300));
		port_send(ports[i % 2], i / 2, mbuf_numbered(rx, i, 300));
		assert_wire_numbered(ports[0], i, 300);
		assert_wire_numbered(ports[0], i, 300);
	}
	assert_int_equal(rdmapmd_sim_counters(0).registrations, registrations + 2);

	port_close(ports[0]);
	assert_false(send_misses(ports[1], tx));
	assert_int_equal(rdmapmd_sim_counters(0).registrations, registrations + 2);
}

static void
each_device_registers_a_pool_for_itself(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_map(0, 1, ROOM);

	for (unsigned int nic = 0; nic < 2; nic++) {
		assert_true(send_misses(port_open(&(struct port_config){.nic = nic}), pool));
		assert_int_equal(regions_covering(chunk_address(0, 0), NULL), nic + 1);
	}
}

static void
interleave(struct port *port, struct rte_mempool **pools, unsigned int count)
{
	unsigned int next = 0;

	for (uint32_t first = 0; first < RTE_MAX(count, 128U); first += 32) {
		struct rte_mbuf *packets[32];

		for (uint32_t i = 0; i < 32; i++) {
			packets[i] = mbuf_numbered(pools[next], first + i, 300);
			next = next + 1 < count ? next + 1 : 0;
		}
		port_send_all(port, 0, packets, 32);
		port_reclaim(port, 0);
		for (uint32_t i = 0; i < 32; i++)
			assert_wire_numbered(port, first + i, 300);
	}
}

static void
interleaved_pools_need_no_verbs_call_once_warm(void **state)
{
	static struct rte_mempool *pools[SLOTS];
	unsigned int count = (uintptr_t)*state;
	struct port *port = port_open(&(struct port_config){0});
	uint64_t registrations = port_xstat(port, "mr_registrations"), commands, cold_misses;

	/* Out of address order, which is the order that the registry keeps. */
	for (unsigned int i = 0; i < count; i++)
		pools[i] = pool_map(i * 389 % SLOTS, 1, ROOM);
	interleave(port, pools, count);
	assert_int_equal(port_xstat(port, "mr_registrations"), registrations + count);
	assert_int_equal(port_stats(port).obytes, port_stats(port).opackets * 300);
	cold_misses = misses(port);

	commands = rdmapmd_sim_counters(0).commands;
	interleave(port, pools, count);
	assert_int_equal(rdmapmd_sim_counters(0).commands, commands);
	if (count <= 8)
		assert_int_equal(misses(port), count);
	else
		assert_true(misses(port) >= 2 * cold_misses - 8);
}

HARNESS_MAIN(TEST(a_hit_does_not_make_an_entry_younger),
	     TEST_VARIANT(a_table_of_any_size_is_first_in_first_out, reference),
	     TEST_VARIANT(a_table_of_any_size_is_first_in_first_out, scalar),
	     TEST_VARIANT(a_table_of_any_size_is_first_in_first_out, avx2),
	     TEST_VARIANT(a_table_of_any_size_is_first_in_first_out, avx512),
	     TEST(the_table_has_eight_entries_by_default),
	     TEST(evicted_region_stays_registered_until_its_packets_complete),
	     TEST(a_failed_registration_leaves_the_table_as_it_was),
	     TEST(a_pool_is_registered_once_for_all_queues_and_vdevs_of_a_device),
	     TEST(each_device_registers_a_pool_for_itself),
	     TEST_WITH(interleaved_pools_need_no_verbs_call_once_warm, "1", 1),
	     TEST_WITH(interleaved_pools_need_no_verbs_call_once_warm, "8", 8),
	     TEST_WITH(interleaved_pools_need_no_verbs_call_once_warm, "9", 9),
	     TEST_WITH(interleaved_pools_need_no_verbs_call_once_warm, "64", 64),
	     TEST_WITH(interleaved_pools_need_no_verbs_call_once_warm, "1000", 1000))
