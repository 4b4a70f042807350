/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A registry writer meets a queue in the middle of a burst. A pool whose enqueue blocks holds the
 * burst there for as long as the test likes.
 */

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "budget.h"

#define LENGTH 300

static atomic_bool blocking;
static sem_t entered, released;
static struct rte_mempool_ops ring;

static int
enqueue_slowly(struct rte_mempool *pool, void *const *objects, unsigned int count)
{
	if (atomic_exchange(&blocking, false)) {
		sem_post(&entered);
		sem_wait(&released);
	}
	return ring.enqueue(pool, objects, count);
}

static struct rte_mempool *
blocking_pool(void)
{
	if (ring.enqueue == NULL) {
		struct rte_mempool_ops ops = *rte_mempool_get_ops(pool_map(9, 1, 0)->ops_index);

		ring = ops;
		snprintf(ops.name, sizeof(ops.name), "blocking");
		ops.enqueue = enqueue_slowly;
		assert_true(rte_mempool_register_ops(&ops) >= 0);
		sem_init(&entered, 0, 0);
		sem_init(&released, 0, 0);
	}
	return pool_adopt(rte_pktmbuf_pool_create_by_ops(
		pool_name(), 8, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY, "blocking"));
}

static void *
burst(void *port)
{
	struct rte_mbuf *none = NULL;

	rte_eth_tx_burst(((struct port *)port)->id, 0, &none, 0);
	return NULL;
}

/* Leaves the pool in queue 0's table, and a thread inside that queue's burst. */
static pthread_t
hold_queue(struct port *port, struct rte_mempool *pool)
{
	pthread_t thread;

	port_send(port, 0, mbuf_numbered(pool, 1, LENGTH));
	port_reclaim(port, 0);
	port_send(port, 0, mbuf_numbered(blocking_pool(), 2, LENGTH));
	rte_eth_tx_done_cleanup(port->id, 0, 0);
	rdmapmd_sim_settle();
	assert_wire_numbered(port, 1, LENGTH);
	assert_wire_numbered(port, 2, LENGTH);
	blocking = true;
	assert_ok(pthread_create(&thread, NULL, burst, port));
	sem_wait(&entered);
	return thread;
}

static void
a_stuck_burst_keeps_its_regions_but_holds_up_no_writer_for_ever(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);
	struct rte_mempool *pool = pool_map(0, 1, 0);
	pthread_t thread = hold_queue(port, pool);
	bool pinned;

	pool_free(pool);
	pinned = is_pinned(0);
	sem_post(&released);
	pthread_join(thread, NULL);
	assert_true(pinned);
	assert_logged("has been in one burst");

	/* The table was never purged, yet must not hit on the dead region. */
	port_send(port, 0, mbuf_numbered(pool_map(0, 1, 0), 3, LENGTH));
	assert_wire_numbered(port, 3, LENGTH);
	assert_int_equal(regions_covering(chunk_address(0, 0), NULL), 1);
}

HARNESS_MAIN(TEST(a_stuck_burst_keeps_its_regions_but_holds_up_no_writer_for_ever))
