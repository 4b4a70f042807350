/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Random pool creation, sends, completions, evictions and frees, with the NIC reading and
 * completing late. A simple reference says what the tables and the registry must hold.
 */

#include <errno.h>
#include <string.h>

#include <rte_pmd_rdmapmd.h>

#include "budget.h"

#define POOLS 10
#define CHUNKS 3 /* at most, in a pool */
#define QUEUES 3
#define LENGTH 100

struct reference {
	struct port *port;
	unsigned int budget;
	unsigned int table_size;
	struct rte_mempool *pools[POOLS];
	bool held[POOLS];
	bool registered[POOLS * CHUNKS];
	uint64_t registrations;
	struct queue {
		unsigned int table[64]; /* chunks, oldest first */
		unsigned int entries;
		uint64_t misses;
		uint64_t evictions;
		uint32_t sent;
		uint32_t seen;
	} queues[QUEUES];
};

static void
note_registration(struct reference *ref, unsigned int chunk)
{
	ref->registrations += !ref->registered[chunk];
	ref->registered[chunk] = true;
}

static void
note_use(struct reference *ref, struct queue *queue, unsigned int chunk)
{
	for (unsigned int i = 0; i < queue->entries; i++)
		if (queue->table[i] == chunk)
			return;
	queue->misses++;
	note_registration(ref, chunk);
	if (queue->entries == ref->table_size) {
		queue->evictions++;
		memmove(queue->table, queue->table + 1, --queue->entries * sizeof(queue->table[0]));
	}
	queue->table[queue->entries++] = chunk;
}

static void
send_some(struct reference *ref)
{
	uint16_t id = random_below(QUEUES), sent;
	struct queue *queue = &ref->queues[id];
	struct rte_mbuf *packet;

	/* One at a time: a packet that a full ring refuses may or may not have been looked up. */
	for (unsigned int tries = random_between(1, 8); tries > 0; tries--) {
		unsigned int slot = random_below(POOLS), chunk;
		struct rte_mempool *pool = ref->pools[slot];

		if (pool == NULL || rte_mempool_empty(pool) || queue->sent - queue->seen > 8)
			continue;
		packet = mbuf_numbered(pool, id << 24 | queue->sent, LENGTH);
		chunk = RTE_PTR_DIFF(packet, chunk_address(slot, 0)) / (2 * CHUNK_BYTES);
		sent = rte_eth_tx_burst(ref->port->id, id, &packet, 1);
		if (sent == 0) {
			assert_int_not_equal(ref->budget, NO_BUDGET);
			rte_pktmbuf_free(packet);
			return;
		}
		note_use(ref, queue, slot * CHUNKS + chunk);
		queue->sent++;
	}
}

static void
check_wire(struct reference *ref)
{
	uint8_t frame[LENGTH];

	while (rdmapmd_sim_capture(0, frame, sizeof(frame)) != 0) {
		uint32_t id = frame_number(frame) >> 24;

		assert_in_range(id, 0, QUEUES - 1);
		assert_true(frame_is_numbered(frame, id << 24 | ref->queues[id].seen++, LENGTH));
	}
}

static void
create_or_free(struct reference *ref, unsigned int slot)
{
	struct rte_mempool *pool = ref->pools[slot];

	if (pool == NULL) {
		ref->pools[slot] = pool_map(slot, random_between(1, CHUNKS), 0);
		return;
	}
	for (uint16_t id = 0; id < QUEUES; id++)
		rte_eth_tx_done_cleanup(ref->port->id, id, 0);
	if (!rte_mempool_full(pool))
		return;
	pool_free(pool);
	ref->pools[slot] = NULL;
	ref->held[slot] = false;
	memset(&ref->registered[slot * CHUNKS], 0, CHUNKS);
	for (struct queue *queue = ref->queues; queue < ref->queues + QUEUES; queue++) {
		unsigned int kept = 0;

		for (unsigned int i = 0; i < queue->entries; i++)
			if (queue->table[i] / CHUNKS != slot)
				queue->table[kept++] = queue->table[i];
		queue->entries = kept;
	}
}

/* Only the first pool is ever held, so that the budget always has room for one more chunk. */
static void
hold_or_release(struct reference *ref)
{
	struct rte_mempool *pool = ref->pools[0];
	int ret;

	if (pool == NULL)
		return;
	if (ref->held[0]) {
		assert_ok(rte_pmd_rdmapmd_unregister_mempool(ref->port->id, pool));
		ref->held[0] = false;
		return;
	}
	ret = rte_pmd_rdmapmd_register_mempool(ref->port->id, pool, 0);
	if (ret == -EAGAIN && ref->budget != NO_BUDGET)
		return;
	assert_ok(ret);
	ref->held[0] = true;
	for (unsigned int i = 0; i < pool->nb_mem_chunks; i++)
		note_registration(ref, i);
}

static void
check_regions(const struct reference *ref)
{
	struct rdmapmd_sim_region regions[RX_CHUNKS + POOLS * CHUNKS];
	unsigned int count = rdmapmd_sim_regions(regions, RTE_DIM(regions));
	bool pinned[POOLS * CHUNKS] = {false};

	assert_in_range(count, RX_CHUNKS, RX_CHUNKS + (ref->budget ?: POOLS * CHUNKS));
	for (unsigned int i = RX_CHUNKS; i < count; i++) {
		size_t at =
			(regions[i].address - (uintptr_t)chunk_address(0, 0)) / (2 * CHUNK_BYTES);
		size_t chunk = at / SLOT_CHUNKS * CHUNKS + at % SLOT_CHUNKS;

		assert_false(regions[i].stale);
		assert_int_equal(regions[i].length, CHUNK_BYTES);
		assert_non_null(ref->pools[chunk / CHUNKS]);
		assert_false(pinned[chunk]);
		pinned[chunk] = true;
	}
	for (unsigned int i = 0; ref->held[0] && i < ref->pools[0]->nb_mem_chunks; i++)
		assert_true(pinned[i]);
	if (ref->budget == NO_BUDGET)
		assert_memory_equal(pinned, ref->registered, sizeof(pinned));
}

static void
check_counters(const struct reference *ref)
{
	const struct port *port = ref->port;
	unsigned int live = rdmapmd_sim_live_objects(RDMAPMD_SIM_MR);
	uint64_t registrations = port_xstat(port, "mr_registrations");
	char name[RTE_ETH_XSTATS_NAME_SIZE];

	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), live * CHUNK_BYTES);
	assert_int_equal(registrations - port_xstat(port, "mr_deregistrations"), live);
	assert_int_equal(port_stats(port).oerrors, 0);
	if (ref->budget != NO_BUDGET)
		return;
	assert_int_equal(registrations, RX_CHUNKS + ref->registrations);
	for (unsigned int id = 0; id < QUEUES; id++) {
		snprintf(name, sizeof(name), "tx_q%u_mp2mr_misses", id);
		assert_int_equal(port_xstat(port, name), ref->queues[id].misses);
		snprintf(name, sizeof(name), "tx_q%u_mp2mr_evictions", id);
		assert_int_equal(port_xstat(port, name), ref->queues[id].evictions);
	}
}

static void
act(struct reference *ref)
{
	uint32_t choice = random_below(100);

	if (choice < 40)
		send_some(ref);
	else if (choice < 75)
		rdmapmd_sim_step();
	else if (choice < 85)
		rte_eth_tx_done_cleanup(ref->port->id, random_below(QUEUES), 0);
	else if (choice < 97)
		create_or_free(ref, random_below(POOLS));
	else
		hold_or_release(ref);
}

static void
run(unsigned int budget, unsigned int table_size)
{
	struct reference ref = {
		.port = port_open_with_budget(budget, table_size, QUEUES),
		.budget = budget,
		.table_size = table_size,
	};

	log_echo(false);
	rdmapmd_sim_set_delay(4, 4, random_below(UINT32_MAX));
	for (int step = 1; step <= 5000; step++) {
		act(&ref);
		check_wire(&ref);
		check_regions(&ref);
		if (step % 250 == 0)
			check_counters(&ref);
	}
	rdmapmd_sim_settle();
	check_wire(&ref);
	for (unsigned int id = 0; id < QUEUES; id++)
		assert_int_equal(ref.queues[id].seen, ref.queues[id].sent);
	/* The run means something only if regions came and went. */
	assert_true(port_xstat(ref.port, "mr_deregistrations") > 20);
	port_close(ref.port);
	pools_free_all();
}

static void
tables_and_registry_follow_the_reference(void **state __rte_unused)
{
	run(NO_BUDGET, 1);
	run(NO_BUDGET, 3);
	run(NO_BUDGET, 8);
	run(NO_BUDGET, 17);
}

static void
the_budget_holds_and_no_packet_is_lost(void **state __rte_unused)
{
	run(CHUNKS + 1, 1);
	run(CHUNKS + 1, 8);
	run(CHUNKS + 4, 2);
	run(CHUNKS + 9, 64);
}

HARNESS_MAIN(TEST(tables_and_registry_follow_the_reference),
	     TEST(the_budget_holds_and_no_packet_is_lost))
