/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A benchmark: the driver's CPU time for each change to the MRs, by how many there are. The time
 * that verbs takes is left out. Run it under rdmapmd-sim.
 */

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include <rte_dev.h>

#include "harness.h"

#define PAGE ((size_t)4096)
#define MOST 10000
#define ROUNDS 200

static double in_verbs;

static double
cpu_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3 - in_verbs;
}

struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
	double start = cpu_now();
	__typeof__(ibv_reg_mr_iova2) *next = dlsym(RTLD_NEXT, "ibv_reg_mr_iova2");
	struct ibv_mr *mr = next(pd, addr, length, iova, access);

	in_verbs += cpu_now() - start;
	return mr;
}

int
ibv_dereg_mr(struct ibv_mr *mr)
{
	double start = cpu_now();
	__typeof__(ibv_dereg_mr) *next = dlsym(RTLD_NEXT, "ibv_dereg_mr");
	int ret = next(mr);

	in_verbs += cpu_now() - start;
	return ret;
}

/* Microseconds for the first burst from a pool, and for freeing that. */
static double
time_pool(struct port *port)
{
	double total = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct rte_mempool *pool = pool_create(8, 0);
		struct rte_mbuf *packet = mbuf_numbered(pool, 0, 300);
		double start = cpu_now();

		assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 1), 1);
		total += cpu_now() - start;
		port_reclaim(port, 0);
		pool_disown(pool);
		start = cpu_now();
		rte_mempool_free(pool);
		total += cpu_now() - start;
	}
	return total / ROUNDS;
}

static void
measure(uint8_t *memory, unsigned int count)
{
	struct port *port = port_open(&(struct port_config){.tx_queues = 4});
	double start = cpu_now(), map, pool;

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	for (unsigned int i = 0; i < count; i++)
		assert_ok(rte_dev_dma_map(port->device, memory + i * PAGE, 0, PAGE));
	map = (cpu_now() - start) / count;
	pool = time_pool(port);
	start = cpu_now();
	for (unsigned int i = 0; i < count; i++)
		assert_ok(rte_dev_dma_unmap(port->device, memory + i * PAGE, 0, PAGE));
	printf("%6u %8.1f %8.1f %8.1f\n", count, map, (cpu_now() - start) / count, pool);
	port_close(port);
}

int
main(void)
{
	uint8_t *memory =
		mmap(NULL, MOST * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	harness_init(NULL);
	assert_ok(rte_extmem_register(memory, MOST * PAGE, NULL, 0, PAGE));
	printf("   MRs      map    unmap     pool  (microseconds each)\n");
	for (unsigned int count = MOST / 100; count <= MOST; count *= 10)
		measure(memory, count);
	return rte_eal_cleanup();
}
