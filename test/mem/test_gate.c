/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A registry writer meets the bursts. A pool whose enqueue blocks holds a burst for as long as the
 * test likes, and a membarrier() that blocks holds a writer.
 */

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "budget.h"

#define LENGTH 300

static atomic_bool blocking;
static sem_t entered, released;
static struct rte_mempool_ops ring;

static __thread bool pause_at_barrier;
static __thread unsigned int barriers;

RTE_INIT(create_semaphores)
{
	sem_init(&entered, 0, 0);
	sem_init(&released, 0, 0);
}

/* A sanitizer calls this while it starts, before instrumented code may run. */
__attribute__((no_sanitize("address", "undefined", "thread"))) long
syscall(long number, ...)
{
	long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[6], result;
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	result = next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
	if (number != SYS_membarrier || (int)words[0] != MEMBARRIER_CMD_PRIVATE_EXPEDITED)
		return result;
	barriers++;
	if (pause_at_barrier) {
		pause_at_barrier = false;
		sem_post(&entered);
		sem_wait(&released);
	}
	return result;
}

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

static void
assert_sends(struct port *port, struct rte_mempool *pool)
{
	port_send(port, 0, mbuf_numbered(pool, 1, LENGTH));
	assert_wire_numbered(port, 1, LENGTH);
	assert_int_equal(port_reclaim(port, 0), 1);
}

static void
pinning_and_freeing_unrelated_memory_waits_for_no_burst(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 2);
	pthread_t thread = hold_queue(port, pool_map(0, 1, 0));
	unsigned int before = barriers;

	for (unsigned int slot = 10; slot < 110; slot++)
		port_send(port, 1, mbuf_numbered(pool_map(slot, 1, 0), slot, LENGTH));
	pool_free(pool_map(1, 1, 0));
	sem_post(&released);
	pthread_join(thread, NULL);
	assert_int_equal(barriers, before);
	for (unsigned int slot = 10; slot < 110; slot++)
		assert_wire_numbered(port, slot, LENGTH);
}

static void
a_burst_that_needs_room_does_not_wait_for_another(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(2, 8, 2);
	struct rte_mbuf *packet = mbuf_numbered(pool_map(1, 1, 0), 3, LENGTH);
	pthread_t thread = hold_queue(port, pool_map(0, 1, 0));
	uint16_t taken = rte_eth_tx_burst(port->id, 1, &packet, 1);

	sem_post(&released);
	pthread_join(thread, NULL);
	assert_int_equal(taken, 0);
	assert_string_equal(log_text(), "");
	port_send(port, 1, packet);
	assert_wire_numbered(port, 3, LENGTH);
}

static void *
free_slowly(void *pool)
{
	pause_at_barrier = true;
	rte_mempool_free(pool);
	return NULL;
}

/* The writer goes on only when told to, so a call that waited for it would never return. */
static void
a_writer_that_loses_its_cpu_holds_up_no_burst(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 1);
	struct port *other = port_open(&(struct port_config){.nic = 1});
	struct rte_mempool *dying = pool_try_map(0, 1, 0), *known = pool_map(1, 1, 0);
	struct rte_mempool *fresh = pool_map(2, 1, 0);
	struct rte_mbuf *packet;
	pthread_t thread;
	uint16_t taken;

	assert_sends(port, dying);
	assert_sends(port, known);
	assert_ok(pthread_create(&thread, NULL, free_slowly, dying));
	sem_wait(&entered);
	assert_sends(port, known);
	assert_sends(other, fresh);
	packet = mbuf_numbered(fresh, 2, LENGTH);
	taken = rte_eth_tx_burst(port->id, 0, &packet, 1);
	sem_post(&released);
	pthread_join(thread, NULL);
	assert_int_equal(taken, 0);
	assert_false(is_pinned(0));
	port_send(port, 0, packet);
	assert_wire_numbered(port, 2, LENGTH);
}

/* qemu-user has none. */
static bool
has_seccomp(void)
{
	return prctl(PR_GET_SECCOMP) >= 0;
}

/* A filter binds only the thread that installs it. */
static void *
free_in_a_sandbox(void *pool)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){RTE_DIM(program), program}) == 0)
		rte_mempool_free(pool);
	return NULL;
}

static void
memory_is_unpinned_after_membarrier_is_denied(void **state __rte_unused)
{
	struct port *port = port_open_with_budget(NO_BUDGET, 8, 2);

	for (int round = 0; round < 3; round++) {
		struct rte_mempool *pool = pool_try_map(0, 1, 0);
		pthread_t thread;

		assert_sends(port, pool);
		assert_ok(pthread_create(&thread, NULL, free_in_a_sandbox, pool));
		pthread_join(thread, NULL);
		assert_false(is_pinned(0));
	}
	assert_int_equal(log_count("membarrier() fails: Permission denied"), 1);
}

HARNESS_MAIN(TEST(a_stuck_burst_keeps_its_regions_but_holds_up_no_writer_for_ever),
	     TEST(pinning_and_freeing_unrelated_memory_waits_for_no_burst),
	     TEST(a_burst_that_needs_room_does_not_wait_for_another),
	     TEST(a_writer_that_loses_its_cpu_holds_up_no_burst),
	     TEST_IF(has_seccomp(), memory_is_unpinned_after_membarrier_is_denied, "seccomp", 0))
