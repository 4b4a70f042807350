/* SPDX-License-Identifier: BSD-3-Clause */

/* What can happen between any two instructions of an Rx burst: frames arrive, or the process dies.
 */

#include <infiniband/mlx5dv.h>

#include "paths.h"
#include "port/rxq.h"
#include "rx/supply.h"

#ifdef RTE_ARCH_X86_64

struct trial {
	struct port *port;
	uint32_t sent;
	uint32_t length;
	uint16_t count;
	struct rte_mbuf *packets[16];
	sigjmp_buf death;
};

static void
burst(void *argument)
{
	struct trial *trial = argument;

	trial->count =
		rte_eth_rx_burst(trial->port->id, 0, trial->packets, RTE_DIM(trial->packets));
}

static void
arrive(struct trial *trial, unsigned int count, unsigned int run)
{
	rdmapmd_sim_set_compression(run, run, 1);
	assert_int_equal(wire_inject_numbered(trial->port, trial->sent, count, trial->length),
			 count);
	trial->sent += count;
}

static void
arrive_plain(void *trial)
{
	arrive(trial, 4, 1);
}

static void
arrive_compressed(void *trial)
{
	arrive(trial, 3, 3);
}

/* Each trial has another length, so that a field read before its owner bit is a stale one. */
static void
frames_may_arrive_between_any_two_reads_of_the_cq(void **state)
{
	struct trial trial = {.port = path_open(state, (struct port_config){.rx_ring = 64})};
	const struct rdmapmd_rx_ring *ring = rte_eth_fp_ops[trial.port->id].rxq.data[0];

	rdmapmd_sim_interleave_on(ring->cq.entries, (ring->cq.mask + 1) * sizeof(struct hw_cqe));
	for (int kind = 0; kind < 4; kind++) {
		bool compressed = kind & 1;
		unsigned int step = 0;

		for (int struck = 1; struck == 1; step++) {
			uint32_t first = trial.sent;

			trial.length = 60 + trial.sent % 61;
			arrive(&trial, kind & 2 ? 2 : 1, 2);
			struck = rdmapmd_sim_interleave(
				burst, compressed ? arrive_compressed : arrive_plain, &trial, step);
			for (uint16_t i = 0; i < trial.count; i++)
				assert_mbuf_numbered(trial.packets[i], first++, trial.length);
			rte_pktmbuf_free_bulk(trial.packets, trial.count);
			assert_arrived(trial.port, first, trial.sent - first, trial.length);
		}
		assert_true(step > 4);
	}
	rdmapmd_sim_interleave_on(NULL, 0);
}

static void
die(void *trial)
{
	siglongjmp(((struct trial *)trial)->death, 1);
}

static bool
survives(struct trial *trial, unsigned int step)
{
	if (sigsetjmp(trial->death, 1) != 0)
		return false;
	rdmapmd_sim_interleave(burst, die, trial, step);
	rte_pktmbuf_free_bulk(trial->packets, trial->count);
	return true;
}

static void
count_lost(struct rte_mempool *pool __rte_unused, void *lost, void *mbuf,
	   unsigned int index __rte_unused)
{
	struct rte_mbuf *packet = mbuf;

	*(unsigned int *)lost += packet->hash.usr != UINT32_MAX;
}

/* Takes every mbuf, none of which may come twice. Returns how many are missing. */
static unsigned int
audit(struct rte_mempool *pool)
{
	unsigned int lost = 0;
	struct rte_mbuf *mbuf;

	while (rte_mempool_get(pool, (void **)&mbuf) == 0) {
		assert_int_not_equal(mbuf->hash.usr, UINT32_MAX);
		assert_null(mbuf->next);
		mbuf->hash.usr = UINT32_MAX;
	}
	rte_mempool_obj_iter(pool, count_lost, &lost);
	return lost;
}

/*
 * The seed chooses the points, as stepping is slow. Mbufs come from the cache: a process that dies
 * inside a mempool's ring blocks it for all.
 */
static void
die_here_and_there(void **state, uint16_t room, unsigned int stride)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		pool_name(), 6000, 512, 0, RTE_PKTMBUF_HEADROOM + room, SOCKET_ID_ANY);
	/* A stride that is lent to a lost mbuf would be lost too. */
	struct trial trial = {.length = path_strides(state) ? 100 : 700};
	unsigned int deaths = 0, step = 0;

	trial.port = path_open(
		state, (struct port_config){.rx_ring = 64,
					    .pool = pool,
					    .conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER});
	for (;; deaths++) {
		struct rte_mbuf *stock[256];

		assert_ok(rte_pktmbuf_alloc_bulk(pool, stock, RTE_DIM(stock)));
		rte_pktmbuf_free_bulk(stock, RTE_DIM(stock));
		arrive(&trial, 1, 1);
		arrive(&trial, 9, 9);
		arrive(&trial, 6, 3);
		step += random_between(1, 2 * stride);
		if (survives(&trial, step))
			break;
		rdmapmd_rx_orphaned(rte_eth_fp_ops[trial.port->id].rxq.data[0]);
		assert_arrived(trial.port, 0, 0, 0);
		arrive(&trial, 12, 5);
		assert_arrived(trial.port, trial.sent - 12, 12, trial.length);
		assert_ok(rte_eth_dev_rx_queue_stop(trial.port->id, 0));
		assert_ok(rte_eth_dev_rx_queue_start(trial.port->id, 0));
	}
	assert_true(deaths > 2);
	port_close(trial.port);
	assert_true(audit(pool) <= deaths * 32);
	rte_mempool_free(pool);
}

static void
a_ring_recovers_from_a_death_at_any_point_of_a_burst(void **state)
{
	die_here_and_there(state, 2048, path_strides(state) ? 400 : 100);
	if (!path_strides(state))
		die_here_and_there(state, 500, 250);
}

#endif

static void
a_buffer_gets_the_lkey_of_its_range(void **state __rte_unused)
{
	struct rdmapmd_mapping ranges[70];
	struct rdmapmd_rx_segment segment = {.ranges = ranges};

	for (uint32_t i = 0; i < RTE_DIM(ranges); i++) {
		ranges[i] =
			(struct rdmapmd_mapping){.start = i * 30, .end = i * 30 + 30, .lkey = i};
		segment.range_count = i + 1;
		for (uintptr_t address = 0; address < segment.range_count * 30; address++)
			assert_int_equal(rx_range(&segment, address)->lkey, address / 30);
	}
}

static void
a_queue_tells_whether_the_nic_may_have_lacked_a_buffer(void **state)
{
	struct port *port = path_open(state, (struct port_config){0});
	struct rdmapmd_rxq *queue = rte_eth_fp_ops[port->id].rxq.data[0];

	for (int polled = 0; polled < 2; polled++) {
		for (uint32_t i = 0; i < 40; i++) {
			assert_int_equal(wire_inject_numbered(port, i, 32, 60), 32);
			assert_arrived(port, i, 32, 60);
			assert_false(rdmapmd_rxq_ran_dry(queue));
		}
		while (wire_inject_numbered(port, 0, 32, 60) == 32)
			continue;
		if (polled)
			collect(port, NULL, 0);
		assert_true(rdmapmd_rxq_ran_dry(queue));
		collect(port, NULL, 0);
		assert_int_equal(rdmapmd_rxq_ran_dry(queue), !polled);
	}
	while (wire_inject_numbered(port, 0, 32, 60) == 32)
		continue;
	assert_ok(rte_eth_dev_rx_queue_stop(port->id, 0));
	assert_true(rdmapmd_rxq_ran_dry(queue));
	assert_ok(rte_eth_dev_rx_queue_start(port->id, 0));
	assert_false(rdmapmd_rxq_ran_dry(queue));
}

#ifdef RTE_ARCH_X86_64
HARNESS_MAIN(ALL_PATHS(a_queue_tells_whether_the_nic_may_have_lacked_a_buffer),
	     ALL_PATHS(frames_may_arrive_between_any_two_reads_of_the_cq),
	     ALL_PATHS(a_ring_recovers_from_a_death_at_any_point_of_a_burst),
	     TEST(a_buffer_gets_the_lkey_of_its_range))
#else
HARNESS_MAIN(ALL_PATHS(a_queue_tells_whether_the_nic_may_have_lacked_a_buffer),
	     TEST(a_buffer_gets_the_lkey_of_its_range))
#endif
