/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Several threads send, each on its own queue and from its own pools, while the registry changes
 * under them. Each thread steps the NIC. cmocka's assertions are for the main thread only.
 */

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <rte_malloc.h>
#include <rte_pmd_rdmapmd.h>

#include "budget.h"

#define WORKERS 3
#define BURST 8
#define LENGTH 100
#define ROOM 384
#define MAIN_SLOT (RX_SLOT - 1)
#define SLOTS_EACH (MAIN_SLOT / WORKERS)
#define LEAST_PACKETS 4000

struct worker {
	pthread_t thread;
	struct port *port;
	uint16_t queue;
	unsigned int pool_count;
	struct rte_mempool *pools[SLOTS_EACH];
	uint32_t sent;
	_Atomic uint32_t seen;
	atomic_bool done;
};

static struct worker workers[WORKERS];
static atomic_uint bad_frames;
static atomic_bool stopping;

/* Relaxed, so that the test orders nothing between threads on the driver's behalf. */
#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

/* TSan cannot see DPDK's heap lock, so a lock that it can see stands beside it. */
static pthread_mutex_t heap_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void *
rte_zmalloc(const char *type, size_t size, unsigned int align)
{
	void *block;

	pthread_mutex_lock(&heap_lock);
	block = rte_zmalloc_socket(type, size, align, SOCKET_ID_ANY);
	pthread_mutex_unlock(&heap_lock);
	return block;
}

void
rte_free(void *block)
{
	void (*next)(void *) = dlsym(RTLD_NEXT, "rte_free");

	/* The driver often passes NULL, and the lock would order its threads for nothing. */
	if (block == NULL)
		return;
	pthread_mutex_lock(&heap_lock);
	next(block);
	pthread_mutex_unlock(&heap_lock);
}

static void
check_frame(void *argument __rte_unused, const void *frame, uint32_t length)
{
	uint32_t queue = frame_number(frame) >> 24;
	uint32_t seen = queue < WORKERS ? LOAD(workers[queue].seen) : 0;

	if (queue < WORKERS && length == LENGTH &&
	    frame_is_numbered(frame, queue << 24 | seen, LENGTH))
		STORE(workers[queue].seen, seen + 1);
	else
		STORE(bad_frames, LOAD(bad_frames) + 1);
}

static void
send_burst(struct worker *worker)
{
	struct rte_mbuf *packets[BURST];
	uint16_t count, sent;

	for (count = 0; count < BURST; count++) {
		uint32_t number = worker->sent + count;

		packets[count] = rte_pktmbuf_alloc(worker->pools[number % worker->pool_count]);
		if (packets[count] == NULL)
			break;
		frame_numbered(rte_pktmbuf_append(packets[count], LENGTH),
			       worker->queue << 24 | number, LENGTH);
	}
	sent = port_offer(worker->port, worker->queue, packets, count);
	worker->sent += sent;
	if (sent < BURST) {
		rte_eth_tx_done_cleanup(worker->port->id, worker->queue, 0);
		sched_yield();
	}
}

static void *
work(void *argument)
{
	struct worker *worker = argument;

	while (!LOAD(stopping) && worker->sent < 1 << 23) {
		send_burst(worker);
		STORE(worker->done, worker->sent >= LEAST_PACKETS);
	}
	return NULL;
}

static void
start_workers(struct port *port, unsigned int pools_each)
{
	STORE(stopping, false);
	STORE(bad_frames, 0);
	rdmapmd_sim_set_sink(0, check_frame, NULL);
	rdmapmd_sim_set_delay(2, 2, test_seed());
	for (uint16_t id = 0; id < WORKERS; id++) {
		workers[id] = (struct worker){.port = port, .queue = id, .pool_count = pools_each};
		for (unsigned int i = 0; i < pools_each; i++)
			workers[id].pools[i] = pool_map(i * WORKERS + id, 1, ROOM);
	}
	for (uint16_t id = 0; id < WORKERS; id++)
		assert_ok(pthread_create(&workers[id].thread, NULL, work, &workers[id]));
}

static bool
workers_need_longer(double deadline)
{
	for (unsigned int id = 0; id < WORKERS; id++)
		if (!LOAD(workers[id].done))
			return seconds_now() < deadline;
	return false;
}

static void
stop_workers(struct port *port)
{
	STORE(stopping, true);
	for (unsigned int id = 0; id < WORKERS; id++)
		pthread_join(workers[id].thread, NULL);
	rdmapmd_sim_settle();
	assert_int_equal(port_stats(port).oerrors, 0);
	assert_int_equal(LOAD(bad_frames), 0);
	for (unsigned int id = 0; id < WORKERS; id++) {
		assert_true(workers[id].sent >= LEAST_PACKETS);
		assert_int_equal(LOAD(workers[id].seen), workers[id].sent);
	}
}

static void
threads_register_their_interleaved_pools_once(void **state)
{
	unsigned int pools_each = (uintptr_t)*state;
	struct port *port = port_open_with_budget(NO_BUDGET, 8, WORKERS);
	double deadline = seconds_now() + 60;

	start_workers(port, pools_each);
	while (workers_need_longer(deadline))
		rte_delay_us_sleep(1000);
	stop_workers(port);
	assert_int_equal(port_xstat(port, "mr_registrations"), RX_CHUNKS + WORKERS * pools_each);
}

/* Each round publishes two indexes and visits every queue twice. */
static void
queues_keep_sending_while_a_pool_is_freed_and_created_again(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 2, WORKERS);
	double deadline = seconds_now() + 60;
	unsigned int failures = 0;

	start_workers(port, 4);
	for (int round = 0; round < 300 || workers_need_longer(deadline); round++) {
		struct rte_mempool *pool = pool_try_map(MAIN_SLOT, 1, ROOM);

		failures += rte_pmd_rdmapmd_register_mempool(port->id, pool, 0) != 0;
		rte_mempool_free(pool);
		failures += is_pinned(MAIN_SLOT);
	}
	stop_workers(port);
	assert_int_equal(failures, 0);
}

static void
threads_take_turns_within_a_budget(void **state __rte_unused)
{
	const unsigned int budget = 3 * WORKERS - 1;
	struct port *port = port_open_with_budget(budget, 8, WORKERS);
	double deadline = seconds_now() + 60;
	unsigned int most = 0;

	start_workers(port, 3);
	while (workers_need_longer(deadline)) {
		most = RTE_MAX(most, rdmapmd_sim_live_objects(RDMAPMD_SIM_MR));
		rte_delay_us_sleep(200);
	}
	stop_workers(port);
	assert_true(most <= RX_CHUNKS + budget);
	assert_true(port_xstat(port, "mr_deregistrations") > 0);
}

HARNESS_MAIN(TEST_WITH(threads_register_their_interleaved_pools_once, "1", 1),
	     TEST_WITH(threads_register_their_interleaved_pools_once, "8", 8),
	     TEST_WITH(threads_register_their_interleaved_pools_once, "9", 9),
	     TEST_WITH(threads_register_their_interleaved_pools_once, "64", 64),
	     TEST_WITH(threads_register_their_interleaved_pools_once, "334", 334),
	     TEST(queues_keep_sending_while_a_pool_is_freed_and_created_again),
	     TEST(threads_take_turns_within_a_budget))
