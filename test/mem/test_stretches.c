/* SPDX-License-Identifier: BSD-3-Clause */

/* mr_mempool_reg_en=0: one region for each stretch of DPDK's heap. With and without hugepages. */

#include <linux/capability.h>
#include <sys/mman.h>

#include <rte_malloc.h>

#include "harness.h"

#define STRETCHES "mr_mempool_reg_en=0"
#define LENGTH 300 /* Too long to be sent inline. */
#define POOLS 40
#define BLOCK_BYTES ((size_t)16 << 20)
#define BLOCK_MBUFS 7000 /* A pool of about that size. */

static struct port *
open_port(const char *devargs)
{
	/* In the heap, the Rx pool's own region would cover its neighbours in a huge page. */
	return port_open(&(struct port_config){
		.devargs = devargs, .rx_ring = 16, .pool = pool_map(SLOTS - 1, 4, 0)});
}

static const void *
memory_of(const struct rte_mempool *pool)
{
	return STAILQ_FIRST(&pool->mem_list)->addr;
}

static void
assert_sends(struct port *port, struct rte_mempool **pools, unsigned int count)
{
	struct rte_mbuf *packets[POOLS];

	for (uint32_t i = 0; i < count; i++)
		packets[i] = mbuf_numbered(pools[i], i, LENGTH);
	port_send_all(port, 0, packets, count);
	for (uint32_t i = 0; i < count; i++)
		assert_wire_numbered(port, i, LENGTH);
	port_reclaim(port, 0);
}

static void
create_pools(struct rte_mempool *pools[POOLS])
{
	for (unsigned int i = 0; i < POOLS; i++)
		pools[i] = pool_create(8, 0);
}

static void
many_pools_share_one_read_only_region(void **state __rte_unused)
{
	struct port *port = open_port(STRETCHES);
	struct rdmapmd_sim_region region;
	struct rte_mempool *pools[POOLS];

	create_pools(pools);
	for (int round = 0; round < 3; round++)
		assert_sends(port, pools, POOLS);
	assert_int_equal(port_xstat(port, "tx_q0_mp2mr_evictions"), 0);
	assert_int_equal(regions_covering(memory_of(pools[POOLS - 1]), &region), 1);
	assert_int_equal(region.access, 0);
	assert_true(region.length > POOLS * pools[0]->size * pools[0]->elt_size);
	assert_traffic_flows(port);
	assert_string_equal(log_text(), "");
}

static void
the_pools_of_rx_queues_share_it_too(void **state __rte_unused)
{
	struct rte_mempool *pools[] = {pool_create(300, 0), pool_create(300, 0)};
	struct port *port = port_probe(
		&(struct port_config){.devargs = STRETCHES, .rx_queues = 2, .pool = pools[0]});
	uint64_t registrations;

	port_configure(port);
	assert_ok(rte_eth_rx_queue_setup(port->id, 1, 256, SOCKET_ID_ANY, NULL, pools[1]));
	port_start(port);
	registrations = port_xstat(port, "mr_registrations");
	assert_sends(port, pools, RTE_DIM(pools));
	assert_int_equal(port_xstat(port, "tx_q0_mp2mr_misses"), 1);
	assert_int_equal(port_xstat(port, "mr_registrations"), registrations);
}

static void
pools_outside_the_heap_are_pinned_alone(void **state __rte_unused)
{
	struct port *port = open_port(STRETCHES);

	for (int round = 0; round < 2; round++) {
		struct rte_mempool *pool = pool_map(0, 1, 0);
		struct rdmapmd_sim_region region;

		assert_sends(port, &pool, 1);
		assert_int_equal(regions_covering(chunk_address(0, 0), &region), 1);
		assert_int_equal(region.length, CHUNK_BYTES);
		pool_free(pool);
		assert_int_equal(regions_covering(chunk_address(0, 0), NULL), 0);
	}
}

/* The limit is the budget if the state is true, and otherwise the kernel's. */
static void
a_stretch_over_the_limit_is_reported_once_and_costs_no_packet(void **state)
{
	void *ballast = rte_malloc(NULL, BLOCK_BYTES, 0);
	struct rte_mempool *pools[POOLS];
	struct port *port;

	create_pools(pools);
	if (*state == NULL) {
		rdmapmd_sim_set_capability(CAP_IPC_LOCK, false);
		rdmapmd_sim_set_memlock(BLOCK_BYTES / 2);
	}
	port = open_port(*state != NULL ? STRETCHES ",max_pinned=8M" : STRETCHES);
	assert_sends(port, pools, POOLS);
	assert_int_equal(log_count("pools are pinned one by one"), 1);
	assert_int_equal(port_xstat(port, "mr_deregistrations"), 0);
	assert_true(port_xstat(port, "mr_pinned_bytes") <= BLOCK_BYTES / 2);
	rte_free(ballast);
}

static void
a_stretch_follows_the_heap_as_it_grows_and_shrinks(void **state __rte_unused)
{
	struct port *port = open_port(STRETCHES);
	struct rte_mempool *first = pool_create(8, 0), *pools[4];
	const void *addresses[RTE_DIM(pools)];

	for (int round = 0; round < 2; round++) {
		for (unsigned int i = 0; i < RTE_DIM(pools); i++) {
			pools[i] = pool_create(BLOCK_MBUFS, 0);
			addresses[i] = RTE_PTR_ADD(memory_of(pools[i]), BLOCK_BYTES / 2);
			assert_sends(port, pools, i + 1);
			assert_int_equal(regions_covering(memory_of(first), NULL), 1);
		}
		for (unsigned int i = 0; i < RTE_DIM(pools); i++) {
			pool_free(pools[i]);
			assert_sends(port, &pools[i + 1], RTE_DIM(pools) - i - 1);
			assert_sends(port, &first, 1);
			assert_int_equal(regions_covering(addresses[i], NULL), 0);
		}
	}
}

/* The state holds devargs. Under a limit, what a pool pins matters more than its page size. */
static void
a_pool_in_a_huge_page_is_pinned_from_the_start_of_a_large_page(void **state)
{
	const size_t page = (size_t)32 << 20;
	char *area =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *start = RTE_PTR_ALIGN(area, page);
	struct port *port = open_port(*state);

	assert_ok(rte_malloc_heap_create("huge"));
	assert_ok(rte_malloc_heap_memory_add("huge", start, page, &(rte_iova_t){(uintptr_t)start},
					     1, page));
	for (unsigned int mbufs = 100; mbufs <= 1500; mbufs *= 15) {
		struct rte_mempool *pool = pool_adopt(
			rte_pktmbuf_pool_create(pool_name(), mbufs, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
						rte_malloc_heap_get_socket("huge")));
		size_t grain = mbufs == 100 ? RTE_PGSIZE_2M : 2 * RTE_PGSIZE_2M;
		struct rdmapmd_sim_region region;

		assert_sends(port, &pool, 1);
		assert_int_equal(regions_covering(memory_of(pool), &region), 1);
		if (*(const char *)*state == '\0')
			assert_true(region.address % grain == 0 && region.length <= 2 * grain);
		else
			assert_int_equal(region.length, STAILQ_FIRST(&pool->mem_list)->len);
		pool_free(pool);
	}
	assert_ok(rte_malloc_heap_memory_remove("huge", start, page));
	assert_ok(rte_malloc_heap_destroy("huge"));
	munmap(area, 2 * page);
}

static struct rte_mempool *bystander;

static void
send_during_free(enum rte_mem_event event, const void *address __rte_unused,
		 size_t length __rte_unused, void *port)
{
	if (event == RTE_MEM_EVENT_FREE)
		assert_sends(port, &bystander, 1);
}

/* DPDK runs the callbacks in order, so this one pins between the driver's and the unmapping. */
static void
pages_that_were_pinned_as_they_went_are_never_sent(void **state __rte_unused)
{
	struct port *port = open_port(STRETCHES);
	struct rdmapmd_sim_region region;
	struct rte_mempool *pool;
	const void *address;

	/* Too large for the pages that are pinned already. */
	bystander = pool_create(BLOCK_MBUFS, 0);
	pool = pool_create(BLOCK_MBUFS, 0);
	address = RTE_PTR_ADD(memory_of(pool), BLOCK_BYTES / 2);
	assert_ok(rte_mem_event_callback_register("test", send_during_free, port));
	pool_free(pool);
	assert_ok(rte_mem_event_callback_unregister("test", port));
	assert_int_equal(regions_covering(address, &region), 1);
	/* The firmware cannot tell. There, only the frame below shows it. */
	assert_true(region.stale || rdmapmd_sim_real_kernel());

	pool = pool_create(BLOCK_MBUFS, 0);
	assert_true(RTE_PTR_DIFF(address, memory_of(pool)) < STAILQ_FIRST(&pool->mem_list)->len);
	assert_sends(port, &pool, 1);
	assert_int_equal(regions_covering(address, &region), 1);
	assert_false(region.stale);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(many_pools_share_one_read_only_region),
		TEST(the_pools_of_rx_queues_share_it_too),
		TEST(pools_outside_the_heap_are_pinned_alone),
		TEST_WITH(a_pool_in_a_huge_page_is_pinned_from_the_start_of_a_large_page,
			  "no limit", ""),
		TEST_WITH(a_pool_in_a_huge_page_is_pinned_from_the_start_of_a_large_page, "budget",
			  "max_pinned=64M"),
		TEST_WITH(a_stretch_over_the_limit_is_reported_once_and_costs_no_packet, "budget",
			  1),
		TEST_WITH(a_stretch_over_the_limit_is_reported_once_and_costs_no_packet, "memlock",
			  0),
		/* Last, because they are left out without hugepages: the heap then keeps its size.
		 */
		TEST(a_stretch_follows_the_heap_as_it_grows_and_shrinks),
		TEST(pages_that_were_pinned_as_they_went_are_never_sent),
	};

	harness_init(NULL);
	return harness_run(argc, argv, tests, RTE_DIM(tests) - (rte_eal_has_hugepages() ? 0 : 2));
}
