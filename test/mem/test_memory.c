/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kind of memory that an mbuf can name. Runs with and without hugepages. */

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_malloc.h>

#include "variants.h"

#define LENGTH 300 /* Too long to be sent inline. */
#define PAGE 4096

static struct port *
open_variant(void **state, struct rte_mempool *pool)
{
	struct port_config config = variant_config(*state);

	config.conf.txmode.offloads &= ~FAST_FREE;
	config.pool = pool;
	config.rx_ring = config.tx_ring = 64;
	return port_open(&config);
}

/* Sends from every mbuf of the pool, and then receives into every one. */
static void
assert_pool_works(void **state, struct rte_mempool *pool)
{
	struct port *port = open_variant(state, NULL);
	struct rte_mbuf *packets[16];

	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t first = 0; first < 2 * pool->size; first += 16) {
			if (pass == 0) {
				for (uint32_t i = 0; i < 16; i++)
					packets[i] = mbuf_numbered(pool, first + i, 1514);
			} else {
				assert_int_equal(wire_inject_numbered(port, first, 16, 1514), 16);
				assert_int_equal(port_receive(port, 0, packets, 16), 16);
			}
			port_send_all(port, 0, packets, 16);
			for (uint32_t i = 0; i < 16; i++)
				assert_wire_numbered(port, first + i, 1514);
		}
		port_close(port);
		if (pass == 0)
			port = open_variant(state, pool);
	}
}

static void
a_pool_of_chunks_with_holes_sends_and_receives(void **state)
{
	assert_pool_works(state, pool_map(0, SLOT_CHUNKS, 0));
}

static struct rte_mempool *
pool_anonymous(void)
{
	struct rte_mempool *pool = pool_adopt(rte_mempool_create_empty(
		pool_name(), 300, sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE, 0,
		sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY, 0));

	assert_int_equal(rte_mempool_populate_anon(pool), 300);
	rte_pktmbuf_pool_init(pool, NULL);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

static void
a_pool_in_anonymous_memory_sends_and_receives(void **state)
{
	assert_pool_works(state, pool_anonymous());
}

static void
a_pool_in_an_external_heap_sends_and_receives(void **state)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		pool_name(), 300, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, heap_create());

	assert_pool_works(state, pool_adopt(pool));
	pool_free(pool);
	heap_destroy();
}

static void
a_pool_with_pinned_external_buffers_sends_and_receives(void **state)
{
	struct rte_pktmbuf_extmem areas[10];
	struct rte_mempool *pool;

	for (unsigned int i = 0; i < RTE_DIM(areas); i++) {
		void *chunk = chunk_map(0, i);

		areas[i] = (struct rte_pktmbuf_extmem){chunk, (uintptr_t)chunk, CHUNK_BYTES, PAGE};
	}
	pool = pool_adopt(rte_pktmbuf_pool_create_extbuf(
		pool_name(), RTE_DIM(areas) * CHUNK_BYTES / PAGE, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
		SOCKET_ID_ANY, areas, RTE_DIM(areas)));
	assert_pool_works(state, pool);
	pool_free(pool);
	for (unsigned int i = 0; i < RTE_DIM(areas); i++)
		chunk_unmap(areas[i].buf_ptr);
}

static void
a_clone_is_sent_from_the_pool_that_holds_its_data(void **state)
{
	struct rte_mempool *data = pool_map(0, 1, 0), *headers = pool_map(1, 1, 64);
	struct port *port = open_variant(state, NULL);
	struct rte_mbuf *original = mbuf_numbered(data, 5, LENGTH), *clones[20];

	for (unsigned int i = 0; i < RTE_DIM(clones); i++)
		clones[i] = rte_pktmbuf_clone(original, headers);
	rte_pktmbuf_free(original);
	port_send_all(port, 0, clones, RTE_DIM(clones));
	for (unsigned int i = 0; i < RTE_DIM(clones); i++)
		assert_wire_numbered(port, 5, LENGTH);
	assert_int_equal(regions_covering(chunk_address(0, 0), NULL), 1);
	assert_int_equal(regions_covering(chunk_address(1, 0), NULL), 0);
	port_reclaim(port, 0);
	assert_pool_full(data);
	assert_pool_full(headers);
}

static void
a_shared_mbuf_loses_one_reference_for_each_send(void **state)
{
	struct port *port = open_variant(state, NULL);
	struct rte_mbuf *shared = mbuf_numbered(port->pool, 5, LENGTH), *packets[40];

	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		packets[i] = i % 4 != 0 ? shared : mbuf_numbered(port->pool, 5, LENGTH);
	rte_mbuf_refcnt_update(shared, 30);
	port_send_all(port, 0, packets, RTE_DIM(packets));
	port_reclaim(port, 0);
	for (unsigned int i = 0; i < RTE_DIM(packets); i++)
		assert_wire_numbered(port, 5, LENGTH);
	assert_int_equal(rte_mbuf_refcnt_read(shared), 1);
	rte_pktmbuf_free(shared);
}

static unsigned int buffers_attached;

static void
detach_buffer(void *buffer __rte_unused, void *shared)
{
	buffers_attached--;
	free(shared);
}

static struct rte_mbuf *
mbuf_external(struct rte_mempool *pool, void *buffer, uint32_t number)
{
	struct rte_mbuf_ext_shared_info *shared = calloc(1, sizeof(*shared));
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);

	shared->free_cb = detach_buffer;
	shared->fcb_opaque = shared;
	rte_mbuf_ext_refcnt_set(shared, 1);
	rte_pktmbuf_attach_extbuf(packet, buffer, (uintptr_t)buffer, LENGTH, shared);
	frame_numbered(rte_pktmbuf_append(packet, LENGTH), number, LENGTH);
	buffers_attached++;
	return packet;
}

static void
assert_buffer_is_sent(struct port *port, void *buffer, uint32_t number)
{
	struct rte_mbuf *packet = mbuf_external(port->pool, buffer, number);

	assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 1);
	port_send(port, 0, packet);
	assert_wire_numbered(port, number, LENGTH);
	port_reclaim(port, 0);
	assert_int_equal(buffers_attached, 0);
}

static void
assert_buffer_is_refused(struct port *port, void *buffer)
{
	struct rte_mbuf *packet = mbuf_external(port->pool, buffer, 0);
	uint64_t errors = port_stats(port).oerrors;

	assert_int_equal(rte_eth_tx_prepare(port->id, 0, &packet, 1), 0);
	port_send(port, 0, packet);
	assert_wire_empty(port);
	assert_int_equal(port_stats(port).oerrors, errors + 1);
	port_reclaim(port, 0);
	assert_int_equal(buffers_attached, 0);
}

static void
buffers_from_rte_malloc_are_sent_wherever_they_lie(void **state)
{
	const size_t size = 24 << 20, step = 1 << 20;
	struct port *port = open_variant(state, NULL);
	uint8_t *block = rte_malloc(NULL, size, step);

	assert_non_null(block);
	/* Across each boundary that a page or a region could end at. */
	for (size_t offset = step; offset < size; offset += step) {
		assert_buffer_is_sent(port, block + offset - LENGTH, offset);
		assert_buffer_is_sent(port, block + offset - LENGTH / 2, offset + 1);
		assert_buffer_is_sent(port, block + offset, offset + 2);
	}
	rte_free(block);
}

static void
heap_memory_that_was_returned_to_the_system_is_registered_again(void **state)
{
	struct rdmapmd_sim_region region;
	uint8_t *first = NULL;
	struct port *port;

	port = open_variant(state, NULL);
	for (uint32_t round = 0; round < 4; round++) {
		uint8_t *block = rte_malloc(NULL, 32 << 20, 0);
		/* Its address is looked up after the free, which GCC would take for a use. */
		uint8_t *volatile middle = block + (16 << 20);

		assert_non_null(block);
		first = first ?: block;
		assert_ptr_equal(block, first);
		assert_buffer_is_sent(port, middle, round);
		assert_int_equal(regions_covering(middle, &region), 1);
		assert_false(region.stale);
		rte_free(block);
		assert_int_equal(regions_covering(middle, NULL), 0);
		assert_traffic_flows(port);
	}
}

static void
announced_memory_is_sent_until_it_is_withdrawn(void **state)
{
	struct port *port = open_variant(state, NULL);

	for (uint32_t round = 0; round < 3; round++) {
		uint8_t *chunk = chunk_map(0, 0);

		assert_ok(rte_extmem_register(chunk, CHUNK_BYTES, NULL, 0, PAGE));
		assert_ok(rte_dev_dma_map(port->device, chunk, (uintptr_t)chunk, CHUNK_BYTES));
		assert_buffer_is_sent(port, chunk, round);
		assert_buffer_is_sent(port, chunk + CHUNK_BYTES - LENGTH, round);
		assert_ok(rte_dev_dma_unmap(port->device, chunk, (uintptr_t)chunk, CHUNK_BYTES));
		assert_int_equal(regions_covering(chunk, NULL), 0);
		assert_ok(rte_extmem_unregister(chunk, CHUNK_BYTES));
		assert_buffer_is_refused(port, chunk);
		chunk_unmap(chunk);
	}
}

static void
a_buffer_that_runs_past_its_region_is_refused(void **state)
{
	struct port *port = open_variant(state, NULL);
	uint8_t *chunk = chunk_map(0, 0);

	assert_ok(rte_extmem_register(chunk, CHUNK_BYTES, NULL, 0, PAGE));
	assert_ok(rte_dev_dma_map(port->device, chunk, (uintptr_t)chunk, PAGE));
	assert_buffer_is_sent(port, chunk + PAGE - LENGTH, 1);
	assert_buffer_is_refused(port, chunk + PAGE - LENGTH + 1);
	assert_ok(rte_dev_dma_unmap(port->device, chunk, (uintptr_t)chunk, PAGE));
	assert_ok(rte_extmem_unregister(chunk, CHUNK_BYTES));
	chunk_unmap(chunk);
}

static void
memory_that_dpdk_does_not_know_is_refused(void **state)
{
	struct port *port = open_variant(state, NULL);
	void *buffer = malloc(LENGTH);

	assert_buffer_is_refused(port, buffer);
	assert_buffer_is_refused(port, buffer);
	assert_int_equal(log_count("rte_dev_dma_map"), 1);
	assert_traffic_flows(port);
	free(buffer);
}

static void
one_packet_may_span_more_pools_than_the_table_has_entries(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_mbuf *packet = NULL;
	uint8_t frame[1200];
	struct port *port;

	config.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port = port_open(&config);
	frame_numbered(frame, 9, sizeof(frame));
	for (unsigned int i = 0; i < 12; i++) {
		struct rte_mbuf *segment = mbuf_from(pool_map(i, 1, 0), frame + 100 * i, 100);

		if (packet == NULL)
			packet = segment;
		else
			assert_ok(rte_pktmbuf_chain(packet, segment));
	}
	port_send(port, 0, packet);
	assert_wire_numbered(port, 9, sizeof(frame));
}

enum kind {
	POOL_IN_HEAP,
	POOL_WITH_HOLES,
	POOL_IN_ANONYMOUS_MEMORY,
	POOL_IN_EXTERNAL_HEAP,
	PINNED_EXTERNAL_BUFFERS,
	BUFFER_FROM_HEAP,
	MAPPED_BUFFER,
	KINDS
};

enum shape {
	DIRECT,
	CLONE,
	IN_CHAIN,
	CLONE_IN_CHAIN,
	SHAPES
};

/* Sends the mbuf, which holds a whole numbered frame. */
static void
assert_shape_is_sent(struct port *port, struct rte_mbuf *packet, enum shape shape)
{
	const uint16_t head_length = 64;

	if (shape == CLONE || shape == CLONE_IN_CHAIN) {
		struct rte_mbuf *original = packet;

		packet = rte_pktmbuf_clone(original, port->pool);
		rte_pktmbuf_free(original);
	}
	if (shape == IN_CHAIN || shape == CLONE_IN_CHAIN) {
		struct rte_mbuf *head =
			mbuf_from(port->pool, rte_pktmbuf_mtod(packet, void *), head_length);

		rte_pktmbuf_adj(packet, head_length);
		assert_ok(rte_pktmbuf_chain(head, packet));
		packet = head;
	}
	port_send(port, 0, packet);
	assert_wire_numbered(port, 7, LENGTH);
	port_reclaim(port, 0);
}

/* The memory is new each time, so that this very packet must have it pinned. */
static void
assert_kind_is_sent(struct port *port, enum kind kind, enum shape shape)
{
	void *chunk = chunk_map(1, 0), *block = rte_malloc(NULL, LENGTH, 0);
	struct rte_pktmbuf_extmem area = {chunk, (uintptr_t)chunk, CHUNK_BYTES, PAGE};
	struct rte_mempool *pool = NULL;

	if (kind == POOL_IN_HEAP)
		pool = pool_create(8, 0);
	else if (kind == POOL_WITH_HOLES)
		pool = pool_map(0, 3, 0);
	else if (kind == POOL_IN_ANONYMOUS_MEMORY)
		pool = pool_anonymous();
	else if (kind == POOL_IN_EXTERNAL_HEAP)
		pool = pool_adopt(
			rte_pktmbuf_pool_create(pool_name(), 8, 0, 0, PAGE, heap_create()));
	else if (kind == PINNED_EXTERNAL_BUFFERS)
		pool = pool_adopt(rte_pktmbuf_pool_create_extbuf(pool_name(), 8, 0, 0, PAGE,
								 SOCKET_ID_ANY, &area, 1));
	if (kind == MAPPED_BUFFER) {
		assert_ok(rte_extmem_register(chunk, CHUNK_BYTES, NULL, 0, PAGE));
		assert_ok(rte_dev_dma_map(port->device, chunk, 0, CHUNK_BYTES));
	}
	assert_shape_is_sent(
		port,
		pool != NULL ? mbuf_numbered(pool, 7, LENGTH)
			     : mbuf_external(port->pool, kind == MAPPED_BUFFER ? chunk : block, 7),
		shape);
	assert_int_equal(buffers_attached, 0);
	if (pool != NULL)
		pool_free(pool);
	if (kind == POOL_IN_EXTERNAL_HEAP)
		heap_destroy();
	if (kind == MAPPED_BUFFER) {
		assert_ok(rte_dev_dma_unmap(port->device, chunk, 0, CHUNK_BYTES));
		assert_ok(rte_extmem_unregister(chunk, CHUNK_BYTES));
	}
	assert_int_equal(regions_covering(chunk, NULL), 0);
	chunk_unmap(chunk);
	rte_free(block);
}

static void
every_kind_of_memory_is_sent_directly_as_a_clone_and_in_a_chain(void **state)
{
	struct port_config config = variant_config(*state);

	config.conf.txmode.offloads &= ~FAST_FREE;
	config.conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	config.pool = pool_map(2, 4, 0);
	config.rx_ring = 16;
	for (enum shape shape = 0; shape < SHAPES; shape++) {
		struct port *port = port_open(&config);

		for (enum kind kind = 0; kind < KINDS; kind++)
			assert_kind_is_sent(port, kind, shape);
		port_close(port);
	}
}

static void
a_pool_created_again_at_the_same_address_sends_its_new_pages(void **state)
{
	struct port *port = open_variant(state, NULL);

	for (uint32_t round = 0; round < 5; round++) {
		struct rte_mempool *pool = pool_map(0, 1 + round % 2, 0);

		port_send(port, 0, mbuf_numbered(pool, round, LENGTH));
		assert_wire_numbered(port, round, LENGTH);
		port_reclaim(port, 0);
		pool_free(pool);
		assert_int_equal(regions_covering(chunk_address(0, 0), NULL), 0);
	}
}

/* The pool's pages are unmapped, so touching one of its mbufs would crash the test. */
static void
a_pool_freed_under_a_queue_is_reported_and_never_touched(void **state)
{
	struct rte_mempool *pool = pool_try_map(0, 1, 0);
	struct port *port = open_variant(state, NULL);
	struct rte_mbuf *packets[6];

	for (uint32_t i = 0; i < RTE_DIM(packets); i++)
		packets[i] = mbuf_numbered(i % 2 ? pool : port->pool, i, LENGTH);
	port_send_all(port, 0, packets, RTE_DIM(packets));
	rte_mempool_free(pool);
	assert_logged("slot0");
	for (uint32_t i = 0; i < RTE_DIM(packets); i++)
		assert_wire_numbered(port, i, LENGTH);
	assert_traffic_flows(port);
	assert_int_equal(regions_covering(chunk_address(0, 0), NULL), 0);
}

static void
a_freed_pool_may_hold_either_half_of_a_sent_clone(void **state)
{
	struct port *port = open_variant(state, NULL);
	struct rte_mempool *lasting = pool_create(8, 0);

	for (int data_dies = 0; data_dies < 2; data_dies++) {
		struct rte_mempool *dying = pool_try_map(0, 1, 0);
		struct rte_mbuf *original = mbuf_numbered(data_dies ? dying : lasting, 1, LENGTH);

		for (int i = 0; i < 2; i++) {
			port_send(port, 0,
				  rte_pktmbuf_clone(original, data_dies ? lasting : dying));
			assert_wire_numbered(port, 1, LENGTH);
		}
		rte_pktmbuf_free(original);
		log_clear();
		rte_mempool_free(dying);
		assert_logged("still held 2 of its mbufs");
		port_reclaim(port, 0);
		assert_pool_full(lasting);
	}
}

static void
unmap_buffer(void *chunk, void *port)
{
	assert_ok(rte_dev_dma_unmap(((struct port *)port)->device, chunk, 0, CHUNK_BYTES));
	assert_ok(rte_extmem_unregister(chunk, CHUNK_BYTES));
	chunk_unmap(chunk);
	buffers_attached--;
}

/* The callback runs inside a burst, and unmapping waits for every burst to end. */
static void
a_free_callback_may_unmap_its_buffer(void **state)
{
	struct port *port = open_variant(state, NULL);
	struct rte_mbuf_ext_shared_info shared = {.free_cb = unmap_buffer, .fcb_opaque = port};
	struct rte_mbuf *packet = rte_pktmbuf_alloc(port->pool);
	void *chunk = chunk_map(0, 0);

	assert_ok(rte_extmem_register(chunk, CHUNK_BYTES, NULL, 0, PAGE));
	assert_ok(rte_dev_dma_map(port->device, chunk, 0, CHUNK_BYTES));
	rte_mbuf_ext_refcnt_set(&shared, 1);
	rte_pktmbuf_attach_extbuf(packet, chunk, (uintptr_t)chunk, LENGTH, &shared);
	frame_numbered(rte_pktmbuf_append(packet, LENGTH), 0, LENGTH);
	buffers_attached++;
	port_send(port, 0, packet);
	for (uint32_t i = 1; i < 100; i++)
		port_send(port, 0, mbuf_numbered(port->pool, i, LENGTH));
	for (uint32_t i = 0; i < 100; i++)
		assert_wire_numbered(port, i, LENGTH);
	assert_int_equal(buffers_attached, 0);
	assert_int_equal(regions_covering(chunk, NULL), 0);
	assert_string_equal(log_text(), "");
}

static void
traffic_goes_on_across_fork(void **state)
{
	struct port *port = open_variant(state, pool_map(0, SLOT_CHUNKS, 0));
	int gate[2], status;
	pid_t child;
	char byte;

	assert_traffic_flows(port);
	assert_ok(pipe(gate));
	child = fork();
	if (child == 0) {
		close(gate[1]);
		_exit(read(gate[0], &byte, 1));
	}
	/* While the child lives, a write to an unprotected page would move the parent off it. */
	for (int i = 0; i < 200; i++)
		assert_traffic_flows(port);
	close(gate[0]);
	close(gate[1]);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_traffic_flows(port);
}

#define TEST_PATHS(function)                                                                \
	TEST_VARIANT(function, reference), TEST_VARIANT(function, avx2),                    \
		TEST_VARIANT(function, avx2_inline), TEST_VARIANT(function, avx2_offloads), \
		TEST_VARIANT(function, avx512)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST_PATHS(a_pool_of_chunks_with_holes_sends_and_receives),
		TEST_VARIANT(a_pool_of_chunks_with_holes_sends_and_receives, striding),
		TEST_PATHS(a_pool_in_anonymous_memory_sends_and_receives),
		TEST_PATHS(a_pool_in_an_external_heap_sends_and_receives),
		TEST_PATHS(a_pool_with_pinned_external_buffers_sends_and_receives),
		TEST_VARIANT(a_pool_with_pinned_external_buffers_sends_and_receives, striding),
		TEST_PATHS(a_clone_is_sent_from_the_pool_that_holds_its_data),
		TEST_PATHS(a_shared_mbuf_loses_one_reference_for_each_send),
		TEST_PATHS(buffers_from_rte_malloc_are_sent_wherever_they_lie),
		TEST_PATHS(announced_memory_is_sent_until_it_is_withdrawn),
		TEST_PATHS(a_buffer_that_runs_past_its_region_is_refused),
		TEST_PATHS(memory_that_dpdk_does_not_know_is_refused),
		TEST_PATHS(one_packet_may_span_more_pools_than_the_table_has_entries),
		TEST_PATHS(every_kind_of_memory_is_sent_directly_as_a_clone_and_in_a_chain),
		TEST_PATHS(a_pool_created_again_at_the_same_address_sends_its_new_pages),
		TEST_PATHS(a_pool_freed_under_a_queue_is_reported_and_never_touched),
		TEST_PATHS(a_freed_pool_may_hold_either_half_of_a_sent_clone),
		TEST_PATHS(a_free_callback_may_unmap_its_buffer),
		TEST_VARIANT(traffic_goes_on_across_fork, avx2),
		/* Last, because it is left out without hugepages: DPDK then returns no memory. */
		TEST_VARIANT(heap_memory_that_was_returned_to_the_system_is_registered_again, avx2),
	};

	harness_init(NULL);
	return harness_run(argc, argv, tests, RTE_DIM(tests) - !rte_eal_has_hugepages());
}
