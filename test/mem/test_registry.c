/* SPDX-License-Identifier: BSD-3-Clause */

/* What is pinned, with which rights, within which budget; and the public header. */

#include <errno.h>
#include <infiniband/verbs.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_pmd_rdmapmd.h>

#include "budget.h"

#define LENGTH 300

static void
assert_sends(struct port *port, uint16_t queue, struct rte_mempool *pool)
{
	struct rte_mbuf *packet = mbuf_numbered(pool, 1, LENGTH);

	port_send_all(port, queue, &packet, 1);
	assert_wire_numbered(port, 1, LENGTH);
}

static uint32_t
access_to(unsigned int slot)
{
	struct rdmapmd_sim_region region;

	assert_int_equal(regions_covering(chunk_address(slot, 0), &region), 1);
	return region.access;
}

static void
only_pools_in_use_are_pinned_and_only_rx_pools_are_writable(void **state __rte_unused)
{
	struct rte_mempool *sent = pool_map(0, 1, 0);
	struct port *port;

	pool_map(1, 1, 0);
	port = port_open_with_budget(NO_BUDGET, 8, 1);
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), RX_BYTES);
	assert_sends(port, 0, sent);
	assert_int_equal(access_to(0), 0);
	assert_false(is_pinned(1));
	assert_int_equal(access_to(RX_SLOT), IBV_ACCESS_LOCAL_WRITE);
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), RX_BYTES + CHUNK_BYTES);
	assert_int_equal(port_xstat(port, "mr_registrations"), RX_CHUNKS + 1);

	port_reclaim(port, 0);
	pool_free(sent);
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), RX_BYTES);
	assert_int_equal(port_xstat(port, "mr_deregistrations"), 1);
}

static void
a_tx_pool_is_registered_once_more_when_it_must_receive(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_map(0, 1, 0);
	struct port *sender = port_open_with_budget(NO_BUDGET, 8, 1), *receiver;
	struct rte_mbuf *in_flight = mbuf_numbered(pool, 7, LENGTH);

	assert_int_equal(rte_eth_tx_burst(sender->id, 0, &in_flight, 1), 1);
	receiver = port_open(&(struct port_config){
		.devargs = "mac=02:00:00:00:01:01", .filtered = true, .pool = pool, .rx_ring = 16});
	assert_int_equal(regions_covering(chunk_address(0, 0), NULL), 2);
	port_reclaim(sender, 0);
	assert_wire_numbered(sender, 7, LENGTH);
	assert_int_equal(access_to(0), IBV_ACCESS_LOCAL_WRITE);
	assert_sends(sender, 0, pool);
	assert_sends(receiver, 0, pool);
	assert_int_equal(port_xstat(sender, "mr_registrations"), RX_CHUNKS + 2);
}

static void
the_oldest_unreferenced_region_makes_room(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(3, 8, 1);

	for (unsigned int slot = 0; slot < 8; slot++) {
		assert_sends(port, 0, pool_map(slot, 1, 0));
		port_reclaim(port, 0);
		for (unsigned int other = 0; other <= slot; other++)
			assert_int_equal(is_pinned(other), slot - other < 3);
	}
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), RX_BYTES + 3 * CHUNK_BYTES);
	assert_traffic_flows(port);
}

static void
a_region_that_a_descriptor_names_is_passed_over(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(2, 8, 2);
	struct rte_mempool *oldest = pool_map(0, 1, 0);
	struct rte_mbuf *packet;

	assert_sends(port, 0, oldest);
	assert_sends(port, 0, pool_map(1, 1, 0));
	port_reclaim(port, 0);
	packet = mbuf_numbered(oldest, 2, LENGTH);
	assert_int_equal(rte_eth_tx_burst(port->id, 1, &packet, 1), 1);
	packet = mbuf_numbered(pool_map(2, 1, 0), 2, LENGTH);
	assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 1), 1);
	assert_true(is_pinned(0));
	assert_false(is_pinned(1));
	rdmapmd_sim_settle();
	assert_wire_numbered(port, 2, LENGTH);
	assert_wire_numbered(port, 2, LENGTH);
}

static void
an_idle_queue_does_not_hold_the_budget_hostage(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(1, 8, 2);

	assert_sends(port, 1, pool_map(0, 1, 0));
	assert_sends(port, 0, pool_map(1, 1, 0));
	assert_false(is_pinned(0));
	assert_int_equal(port_stats(port).oerrors, 0);
}

static void
one_burst_may_use_more_pools_than_the_budget_holds(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(2, 8, 1);
	struct rte_mempool *pools[5];
	struct rte_mbuf *packets[40];

	for (unsigned int i = 0; i < RTE_DIM(pools); i++)
		pools[i] = pool_map(i, 1, 0);
	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		packets[i] = mbuf_numbered(pools[i % RTE_DIM(pools)], i, LENGTH);
	port_send_all(port, 0, packets, RTE_DIM(packets));
	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		assert_wire_numbered(port, i, LENGTH);
}

static void
send_until_taken(struct port *port, struct rte_mbuf *packet)
{
	double deadline = seconds_now() + 60;

	while (rte_eth_tx_burst(port->id, 0, &packet, 1) == 0) {
		assert_true(seconds_now() < deadline);
		rdmapmd_sim_settle();
		rte_delay_us_sleep(1000);
	}
	rdmapmd_sim_settle();
}

static void
a_packet_that_needs_more_than_the_budget_is_dropped(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(1, 8, 1);
	struct rte_mempool *first = pool_map(0, 1, 0);
	struct rte_mbuf *packet = mbuf_numbered(first, 1, LENGTH);

	assert_ok(rte_pktmbuf_chain(packet, mbuf_numbered(pool_map(1, 1, 0), 1, LENGTH)));
	send_until_taken(port, packet);
	assert_wire_empty(port);
	assert_int_equal(port_stats(port).oerrors, 1);
	assert_logged("max_pinned");
	assert_sends(port, 0, first);
}

static void
waiting_for_room_ends_although_the_nic_has_stopped(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(1, 8, 1);
	struct rte_mempool *second = pool_map(1, 1, 0);

	rdmapmd_sim_set_stalled(0, true);
	port_send(port, 0, mbuf_numbered(pool_map(0, 1, 0), 7, LENGTH));
	send_until_taken(port, mbuf_numbered(second, 8, LENGTH));
	assert_int_equal(port_stats(port).oerrors, 1);
	assert_true(is_pinned(0));

	rdmapmd_sim_set_stalled(0, false);
	rdmapmd_sim_settle();
	assert_wire_numbered(port, 7, LENGTH);
	assert_sends(port, 0, second);
}

static void
a_packet_is_dropped_at_once_if_referenced_regions_fill_the_budget(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(1, 8, 1);
	struct rte_mempool *held = pool_map(0, 1, 0), *other = pool_map(1, 1, 0);
	struct rte_mbuf *packets[] = {mbuf_numbered(other, 1, LENGTH),
				      mbuf_numbered(other, 2, LENGTH),
				      mbuf_numbered(held, 3, LENGTH)};

	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, held, 0));
	assert_int_equal(rte_eth_tx_burst(port->id, 0, packets, 3), 3);
	rdmapmd_sim_settle();
	assert_wire_numbered(port, 3, LENGTH);
	assert_int_equal(port_stats(port).oerrors, 2);
	assert_int_equal(log_count("dropped a packet"), 1);
	assert_int_equal(log_count("cannot pin mempool \"slot1\""), 1);

	assert_ok(rte_pmd_rdmapmd_unregister_mempool(port->id, held));
	assert_sends(port, 0, other);
	assert_false(is_pinned(0));
}

static void
tx_prepare_refuses_only_what_could_never_be_pinned(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(1, 8, 1);
	struct rte_mempool *first = pool_map(0, 1, 0);
	struct rte_mbuf *in_flight = mbuf_numbered(first, 1, LENGTH);
	struct rte_mbuf *packet = mbuf_numbered(pool_map(1, 1, 0), 2, LENGTH);

	assert_int_equal(rte_eth_tx_burst(port->id, 0, &in_flight, 1), 1);
	assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 1);
	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, first, 0));
	assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 0);
	assert_int_equal(rte_errno, EINVAL);
	rte_pktmbuf_free(packet);
}

static void
the_locked_memory_limit_releases_regions_as_the_budget_does(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);

	assert_ok(rdmapmd_sim_set_capability(CAP_IPC_LOCK, false));
	rdmapmd_sim_set_memlock(rdmapmd_sim_pinned_bytes() + 2 * CHUNK_BYTES);
	for (unsigned int slot = 0; slot < 6; slot++) {
		assert_sends(port, 0, pool_map(slot, 1, 0));
		for (unsigned int other = 0; other <= slot; other++)
			assert_int_equal(is_pinned(other), slot - other < 2);
	}
	assert_int_equal(port_stats(port).oerrors, 0);
}

/* If the state is true, it is the rings that keep the large pool from fitting. */
/* Were each pinned whole, every packet would evict the pool that comes next. */
static void
pools_that_do_not_all_fit_are_pinned_in_parts(void **state)
{
	enum {
		POOLS = 8,
		ROUNDS = 100,
		POOL_BYTES = 2 << 20,
		ROOM = 7 * POOL_BYTES - 1
	};
	struct port *port = port_open(&(struct port_config){
		.devargs = *state != NULL ? "max_pinned=14M" : "",
		.rx_ring = 16,
		.pool = pool_map(RX_SLOT, RX_CHUNKS, 0),
	});
	struct rte_mempool *never = pool_create(8191, 0), *pools[POOLS];

	log_echo(false);
	for (unsigned int i = 0; i < POOLS; i++)
		pools[i] = pool_create(511, 3584); /* 4 KiB for each, with any page size */
	if (*state == NULL) {
		assert_ok(rdmapmd_sim_set_capability(CAP_IPC_LOCK, false));
		rdmapmd_sim_set_memlock(rdmapmd_sim_pinned_bytes() + ROOM);
	}
	for (unsigned int round = 0; round < ROUNDS; round++) {
		for (unsigned int i = 0; i < POOLS; i++)
			assert_sends(port, 0, pools[i]);
		send_until_taken(port, mbuf_numbered(never, 2, LENGTH));
	}
	assert_int_equal(port_stats(port).oerrors, ROUNDS);
	assert_in_range(port_xstat(port, "mr_registrations"), POOLS, 2 * ROUNDS);
	assert_int_equal(log_count("pinned in parts"), 1);

	port_reclaim(port, 0);
	for (unsigned int i = 0; i < POOLS; i++)
		pool_free(pools[i]);
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), RX_BYTES);
}

static void
a_pool_that_can_never_fit_does_not_keep_evicting_the_others(void **state)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);
	struct rte_mempool *small[] = {pool_map(0, 1, 0), pool_map(1, 1, 0)};
	struct rte_mempool *large = pool_create(*state != NULL ? 128 : 1024, 0);
	const struct rte_mempool_memhdr *memory = STAILQ_FIRST(&large->mem_list);
	uintptr_t start = (uintptr_t)memory->addr;
	uint64_t large_bytes = RTE_ALIGN_CEIL(start + memory->len, getpagesize()) -
			       RTE_ALIGN_FLOOR(start, getpagesize());

	assert_int_equal(large->nb_mem_chunks, 1);
	assert_ok(rdmapmd_sim_set_capability(CAP_IPC_LOCK, false));
	rdmapmd_sim_set_memlock(rdmapmd_sim_pinned_bytes() +
				(*state != NULL ? large_bytes - 1 : large_bytes / 2));
	for (unsigned int round = 1; round <= 10; round++) {
		assert_sends(port, 0, small[0]);
		assert_sends(port, 0, small[1]);
		send_until_taken(port, mbuf_numbered(large, 2, LENGTH));
		assert_int_equal(port_stats(port).oerrors, round);
	}
	assert_int_equal(port_xstat(port, "mr_deregistrations"), *state != NULL ? 2 : 0);

	/* Once it can fit, the others do make room. */
	rdmapmd_sim_set_memlock(rdmapmd_sim_pinned_bytes() - 2 * CHUNK_BYTES + large_bytes);
	assert_sends(port, 0, large);
}

static void
drop_the_right_to_pin(void)
{
	assert_ok(rdmapmd_sim_set_capability(CAP_IPC_LOCK, false));
	rdmapmd_sim_set_memlock(4 * CHUNK_BYTES);
}

static void
pin_all_pools_serves_a_program_that_drops_its_privileges(void **state __rte_unused)
{
	struct rte_mempool *pools[] = {pool_map(0, 2, 0), pool_create(512, 0)};
	struct rte_mempool *empty =
		rte_mempool_create_empty(pool_name(), 8, 64, 0, 0, SOCKET_ID_ANY, 0);
	/* Its private data would claim pinned external buffers, if its objects were mbufs. */
	struct rte_mempool *other = rte_mempool_create(pool_name(), 8, 8, 0, 64, NULL, NULL, NULL,
						       NULL, SOCKET_ID_ANY, 0);
	struct port *port;

	memset(rte_mempool_get_priv(other), 0xff, 64);
	port = port_open(&(struct port_config){.devargs = "pin_all_pools=1"});
	port_stop(port);
	port_start(port);
	drop_the_right_to_pin();
	send_until_taken(port, mbuf_numbered(pool_map(1, 1, 0), 2, LENGTH));
	assert_int_equal(port_stats(port).oerrors, 1);
	for (unsigned int i = 0; i < RTE_DIM(pools); i++)
		assert_sends(port, 0, pools[i]);
	port_reclaim(port, 0);
	pool_free(pools[0]);
	assert_false(is_pinned(0));
	rte_mempool_free(empty);
	rte_mempool_free(other);
}

static void
a_program_that_dropped_its_privileges_is_told_of_pin_all_pools(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	drop_the_right_to_pin();
	send_until_taken(port, mbuf_numbered(pool_map(0, 1, 0), 2, LENGTH));
	assert_logged("drops CAP_IPC_LOCK after start, give pin_all_pools=1");
}

static void
pin_all_pools_fails_the_start_if_a_pool_does_not_fit(void **state __rte_unused)
{
	struct port *port =
		port_probe(&(struct port_config){.devargs = "pin_all_pools=1,max_pinned=192k",
						 .pool = pool_map(0, 2, 0),
						 .rx_ring = 16});

	pool_map(1, 2, 0);
	port_configure(port);
	assert_int_equal(port_try_start(port), -ENOSPC);
	assert_logged("\"slot1\"");
	assert_logged("pin_all_pools=1 needs room");
}

static void
the_kernels_errno_is_passed_on(void **state __rte_unused)
{
	static const int errors[] = {EACCES, EPERM, EINVAL, EIO, EOPNOTSUPP, ENOMEM};
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mempool *pool = pool_map(0, 1, 0);

	for (unsigned int i = 0; i < RTE_DIM(errors); i++) {
		rdmapmd_sim_fail_command(0, errors[i], true);
		assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id, pool, 0), -errors[i]);
		assert_logged(strerror(errors[i]));
	}
}

static void
an_rx_pool_over_the_budget_fails_the_start(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){
		.devargs = "max_pinned=192k", .pool = pool_map(0, 4, 0), .rx_ring = 16});

	port_configure(port);
	assert_int_equal(port_try_start(port), -ENOSPC);
	assert_logged("\"slot0\"");
	assert_logged("max_pinned is 192 KiB");

	port->pool = pool_map(1, 3, 0);
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
vdevs_of_a_device_share_the_lowest_budget(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);

	for (unsigned int slot = 0; slot < 3; slot++)
		assert_sends(port, 0, pool_map(slot, 1, 0));
	port_reclaim(port, 0);
	assert_null(port_try_probe_vdev("iface=sim0,mac=02:00:00:00:01:01,max_pinned=64k"));
	assert_logged("share one budget");
	assert_non_null(port_try_probe_vdev("iface=sim0,mac=02:00:00:00:01:01,max_pinned=192k"));
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), RX_BYTES + CHUNK_BYTES);
	assert_true(is_pinned(2));
}

static void
a_pool_registered_ahead_is_sent_without_privileges_or_verbs(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);
	struct rte_mempool *pool = pool_map(0, 3, 0);
	uint64_t commands;

	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, pool, 0));
	assert_int_equal(access_to(0), 0);
	assert_ok(rdmapmd_sim_set_capability(CAP_NET_RAW, false));
	assert_ok(rdmapmd_sim_set_capability(CAP_IPC_LOCK, false));
	rdmapmd_sim_set_memlock(0);
	commands = rdmapmd_sim_counters(0).commands;
	for (unsigned int i = 0; i < 2 * pool->size; i++)
		assert_sends(port, 0, pool);
	assert_traffic_flows(port);
	assert_int_equal(rdmapmd_sim_counters(0).commands, commands);
}

static void
a_pool_registered_ahead_for_rx_is_not_registered_at_start(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_map(0, 2, 0);
	struct port *port = port_probe(&(struct port_config){.pool = pool, .rx_ring = 16});

	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, pool, RTE_PMD_RDMAPMD_RX));
	assert_int_equal(access_to(0), IBV_ACCESS_LOCAL_WRITE);
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
	assert_int_equal(port_xstat(port, "mr_registrations"), 2);
}

static void
registrations_are_counted_and_a_failed_one_holds_nothing(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(2, 8, 1);
	struct rte_mempool *small = pool_map(0, 2, 0), *large = pool_map(1, 3, 0);

	assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id, large, 0), -ENOSPC);
	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, small, 0));
	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, small, 0));
	assert_ok(rte_pmd_rdmapmd_unregister_mempool(port->id, small));
	assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id, pool_map(2, 1, 0), 0), -ENOSPC);
	assert_ok(rte_pmd_rdmapmd_unregister_mempool(port->id, small));
	assert_int_equal(rte_pmd_rdmapmd_unregister_mempool(port->id, small), -ENOENT);
	assert_int_equal(rte_pmd_rdmapmd_unregister_mempool(port->id, port->pool), -ENOENT);
}

static void
freeing_a_pool_ends_its_registration(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);
	struct rte_mempool *pool = pool_map(0, 1, 0);

	assert_ok(rte_pmd_rdmapmd_register_mempool(port->id, pool, 0));
	pool_free(pool);
	assert_false(is_pinned(0));
	pool = pool_map(0, 1, 0);
	assert_int_equal(rte_pmd_rdmapmd_unregister_mempool(port->id, pool), -ENOENT);
	assert_sends(port, 0, pool);
}

static void
the_public_functions_refuse_bad_arguments(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mempool *empty =
		rte_mempool_create_empty(pool_name(), 8, 2048, 0, 0, SOCKET_ID_ANY, 0);
	struct port *foreign;

	assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id + 1, port->pool, 0), -ENODEV);
	assert_int_equal(rte_pmd_rdmapmd_unregister_mempool(UINT16_MAX, port->pool), -ENODEV);
	assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id, NULL, 0), -EINVAL);
	assert_int_equal(rte_pmd_rdmapmd_unregister_mempool(port->id, NULL), -EINVAL);
	assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id, port->pool, 0x80), -EINVAL);
	assert_int_equal(rte_pmd_rdmapmd_register_mempool(port->id, empty, 0), -EINVAL);
	rte_mempool_free(empty);
	foreign = port_probe(&(struct port_config){.mlx5 = true, .nic = 1});
	assert_int_equal(rte_pmd_rdmapmd_register_mempool(foreign->id, port->pool, 0), -ENODEV);
}

static void
memory_that_cannot_be_pinned_is_not_mapped(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);
	void *chunk = chunk_map(0, 0), *beyond = RTE_PTR_ADD(chunk, CHUNK_BYTES);
	int empty = memfd_create("empty", MFD_CLOEXEC);

	/* Linux 6.1 pins PROT_NONE pages for reading, but none past the end of a file. */
	assert_ptr_equal(mmap(beyond, CHUNK_BYTES, PROT_NONE, MAP_SHARED | MAP_FIXED, empty, 0),
			 beyond);
	close(empty);
	assert_ok(rte_extmem_register(chunk, 2 * CHUNK_BYTES, NULL, 0, RTE_PGSIZE_4K));
	assert_int_not_equal(rte_dev_dma_map(port->device, chunk, 0, 2 * CHUNK_BYTES), 0);
	assert_logged("must be mapped");
	assert_int_not_equal(rte_dev_dma_unmap(port->device, chunk, 0, CHUNK_BYTES), 0);
	assert_false(is_pinned(0));

	assert_ok(mprotect(chunk, CHUNK_BYTES, PROT_READ));
	assert_ok(rte_dev_dma_map(port->device, chunk, 0, CHUNK_BYTES));
	assert_int_equal(access_to(0), 0);
	port_close(port);
	assert_false(is_pinned(0));
	assert_ok(rte_extmem_unregister(chunk, 2 * CHUNK_BYTES));
	chunk_unmap(chunk);
	chunk_unmap(beyond);
}

HARNESS_MAIN(TEST(only_pools_in_use_are_pinned_and_only_rx_pools_are_writable),
	     TEST(a_tx_pool_is_registered_once_more_when_it_must_receive),
	     TEST(the_oldest_unreferenced_region_makes_room),
	     TEST(a_region_that_a_descriptor_names_is_passed_over),
	     TEST(an_idle_queue_does_not_hold_the_budget_hostage),
	     TEST(one_burst_may_use_more_pools_than_the_budget_holds),
	     TEST(a_packet_that_needs_more_than_the_budget_is_dropped),
	     TEST(waiting_for_room_ends_although_the_nic_has_stopped),
	     TEST(a_packet_is_dropped_at_once_if_referenced_regions_fill_the_budget),
	     TEST(tx_prepare_refuses_only_what_could_never_be_pinned),
	     TEST(the_locked_memory_limit_releases_regions_as_the_budget_does),
	     TEST_WITH(a_pool_that_can_never_fit_does_not_keep_evicting_the_others, "by far", 0),
	     TEST_WITH(a_pool_that_can_never_fit_does_not_keep_evicting_the_others, "barely", 1),
	     TEST_WITH(pools_that_do_not_all_fit_are_pinned_in_parts, "memlock", 0),
	     TEST_WITH(pools_that_do_not_all_fit_are_pinned_in_parts, "max_pinned", 1),
	     TEST(pin_all_pools_serves_a_program_that_drops_its_privileges),
	     TEST(a_program_that_dropped_its_privileges_is_told_of_pin_all_pools),
	     TEST(pin_all_pools_fails_the_start_if_a_pool_does_not_fit),
	     TEST(the_kernels_errno_is_passed_on), TEST(an_rx_pool_over_the_budget_fails_the_start),
	     TEST(vdevs_of_a_device_share_the_lowest_budget),
	     TEST(a_pool_registered_ahead_is_sent_without_privileges_or_verbs),
	     TEST(a_pool_registered_ahead_for_rx_is_not_registered_at_start),
	     TEST(registrations_are_counted_and_a_failed_one_holds_nothing),
	     TEST(freeing_a_pool_ends_its_registration),
	     TEST(memory_that_cannot_be_pinned_is_not_mapped),
	     TEST(the_public_functions_refuse_bad_arguments))
