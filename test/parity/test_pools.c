/* SPDX-License-Identifier: BSD-3-Clause */

/* A pool that is large enough for net_mlx5's Tx queues is large enough for rdmapmd's. */

#include "pair.h"

#define GENERATORS 40
#define ROUNDS 24

struct generator {
	uint16_t queues;
	uint16_t busy_queues; /* The others fall idle half way. */
	uint16_t ring;
	uint16_t burst;
	uint16_t length;
	uint16_t mbufs;
	uint16_t cache;
	uint64_t offloads;
};

/* Whether it could send a whole burst on each busy queue in each of its last rounds. */
static bool
keeps_sending(const struct generator *generator, bool mlx5)
{
	struct rte_mempool *pool = pool_adopt(rte_pktmbuf_pool_create(
		pool_name(), generator->mbufs, generator->cache, 0, 640, SOCKET_ID_ANY));
	struct port *port = port_probe(&(struct port_config){
		.mlx5 = mlx5,
		.tx_queues = generator->queues,
		.tx_ring = generator->ring,
		.pool = pool,
		.conf.txmode.offloads = generator->offloads,
	});
	bool starved = false;

	port->config.rx_queues = 0;
	port_configure(port);
	port_start(port);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	for (unsigned int round = 0; round < ROUNDS; round++, rdmapmd_sim_settle()) {
		uint16_t queues = round < ROUNDS / 2 ? generator->queues : generator->busy_queues;

		for (uint16_t queue = 0; queue < queues; queue++) {
			struct rte_mbuf *packets[64];
			uint16_t sent;

			if (rte_pktmbuf_alloc_bulk(pool, packets, generator->burst) != 0) {
				starved |= round >= ROUNDS * 3 / 4;
				continue;
			}
			for (uint16_t i = 0; i < generator->burst; i++)
				memset(rte_pktmbuf_append(packets[i], generator->length), 2, 14);
			sent = rte_eth_tx_burst(port->id, queue, packets, generator->burst);
			rte_pktmbuf_free_bulk(packets + sent, generator->burst - sent);
		}
	}
	port_close(port);
	pool_free(pool);
	return !starved;
}

static void
a_generator_that_keeps_sending_with_net_mlx5_does_with_rdmapmd(void **state __rte_unused)
{
	static const uint16_t bursts[] = {1, 7, 16, 32, 32, 64};
	unsigned int compared = 0, faults = 0;

	require_net_mlx5();
	log_echo(false);
	for (unsigned int i = 0; i < GENERATORS; i++) {
		struct generator generator = {.queues = random_between(1, 24)};

		generator.busy_queues = random_between(1, generator.queues);
		generator.ring = 128 << random_below(5);
		generator.burst = bursts[random_below(RTE_DIM(bursts))];
		generator.length = random_below(4) ? 300 : 64;
		generator.mbufs = 64 + generator.queues * random_between(32, 96);
		generator.cache = random_below(2) * 32;
		generator.offloads = random_below(2) ? RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE : 0;
		if (!keeps_sending(&generator, true))
			continue;
		compared++;
		if (keeps_sending(&generator, false))
			continue;
		print_error(
			"dry: %u queues (%u stay busy) of %u, bursts of %u x %u bytes, %u mbufs, "
			"cache %u, offloads %#" PRIx64 "\n",
			generator.queues, generator.busy_queues, generator.ring, generator.burst,
			generator.length, generator.mbufs, generator.cache, generator.offloads);
		faults++;
	}
	assert_int_equal(faults, 0);
	assert_true(compared >= GENERATORS / 2);
}

HARNESS_MAIN(TEST(a_generator_that_keeps_sending_with_net_mlx5_does_with_rdmapmd))
