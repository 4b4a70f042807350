/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends numbered packets from one port to another over a cable, with random faults, pool churn and
 * reconfiguration, and accounts for each of them. devtools/soak runs it at full length.
 */

#include <infiniband/mlx5dv.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "variants.h"

#define FLOWS 4 /* one for each Tx queue */
#define POOLS 12
#define BURST 64
#define SERIAL_BITS 30
#define SERIAL_MASK ((1U << SERIAL_BITS) - 1)
#define PORT_OFFSET 34 /* of the UDP source port, which spreads the flows over Rx queues */
#define EMPW_PACKETS 32
#define EPOCH_PACKETS 2000000

struct soak {
	struct port *sender;
	struct port *receiver;
	struct rte_mempool *rx_pool;
	struct rte_mempool *pools[POOLS];
	uint32_t next_to_send[FLOWS];
	uint32_t next_to_receive[FLOWS];
	uint64_t sent;
	uint64_t received;
	/* Sums of the driver's counters, over ports that are closed by now. */
	uint64_t oerrors;
	uint64_t ierrors;
	uint64_t imissed;
	uint64_t tx_faults;
	uint64_t faults;
	uint64_t pools_replaced;
	uint64_t restarts;
};

static uint64_t
setting(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);

	return text != NULL ? strtoull(text, NULL, 0) : fallback;
}

static uint32_t
length_of(uint32_t number)
{
	uint32_t mixed = number * 0x9e3779b1;

	return 60 + (mixed >> 8) % (mixed >> 25 == 0 ? 1455 : 16);
}

static void
send_burst(struct soak *soak, uint16_t flow)
{
	unsigned int count = random_below(4) == 0 ? random_between(1, BURST) : BURST, built;
	bool mixed = random_below(8) == 0;
	struct rte_mempool *pool = NULL;
	struct rte_mbuf *packets[BURST];

	for (built = 0; built < count; built++) {
		uint32_t number = (uint32_t)flow << SERIAL_BITS |
				  ((soak->next_to_send[flow] + built) & SERIAL_MASK);
		uint8_t *frame;

		if (pool == NULL || mixed)
			pool = soak->pools[random_below(POOLS)];
		packets[built] = rte_pktmbuf_alloc(pool);
		if (packets[built] == NULL)
			break;
		frame = (uint8_t *)rte_pktmbuf_append(packets[built], length_of(number));
		frame_numbered(frame, number, length_of(number));
		frame[PORT_OFFSET] = flow;
	}
	count = rte_eth_tx_burst(soak->sender->id, flow, packets, built);
	rte_pktmbuf_free_bulk(packets + count, built - count);
	soak->next_to_send[flow] += count;
	soak->sent += count;
}

static void
check_packet(struct soak *soak, struct rte_mbuf *packet)
{
	uint8_t *frame = rte_pktmbuf_mtod(packet, uint8_t *);
	uint32_t number = frame_number(frame), flow = number >> SERIAL_BITS;
	uint32_t skipped = (number - soak->next_to_receive[flow]) & SERIAL_MASK;

	frame[PORT_OFFSET] ^= flow;
	if (packet->pkt_len != length_of(number) || packet->data_len != packet->pkt_len ||
	    !frame_is_numbered(frame, number, packet->pkt_len))
		fail_msg("packet %#x is corrupt", number);
	if (skipped >= soak->next_to_send[flow] - soak->next_to_receive[flow])
		fail_msg("packet %#x is a duplicate, or out of order", number);
	soak->next_to_receive[flow] += skipped + 1;
}

static unsigned int
receive_all(struct soak *soak)
{
	unsigned int total = 0;

	for (uint16_t queue = 0; queue < soak->receiver->config.rx_queues; queue++) {
		struct rte_mbuf *packets[BURST];
		uint16_t count;

		while ((count = rte_eth_rx_burst(soak->receiver->id, queue, packets, BURST)) != 0) {
			for (uint16_t i = 0; i < count; i++)
				check_packet(soak, packets[i]);
			rte_pktmbuf_free_bulk(packets, count);
			total += count;
		}
	}
	soak->received += total;
	return total;
}

static void
send_round(struct soak *soak)
{
	for (uint16_t flow = 0; flow < FLOWS; flow++)
		send_burst(soak, flow);
	rdmapmd_sim_step();
}

static void
draw_settings(struct port *port)
{
	struct rte_eth_conf *conf = &port->config.conf;

	port->config.rx_ring = 128 << random_below(4);
	port->config.tx_ring = 64 << random_below(4);
	port->config.rx_queues = random_between(1, 3);
	port->config.tx_queues = FLOWS;
	conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	conf->rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_UDP;
	conf->txmode.offloads &= ~FAST_FREE;
}

static struct port *
open_any(struct soak *soak, unsigned int nic)
{
	static char devargs[2][128];
	const struct variant *drawn = &variants[random_below(RTE_DIM(variants))];
	const struct variant *variant = variant_runs_here(drawn) ? drawn : variants;
	struct port_config config = variant_config(variant);
	struct port *port;

	snprintf(devargs[nic], sizeof(devargs[nic]), "mp2mr_size=%u%s%s", 1 << random_below(7),
		 *variant->devargs ? "," : "", variant->devargs);
	config.nic = nic;
	config.devargs = devargs[nic];
	config.pool = soak->rx_pool;
	port = port_probe(&config);
	draw_settings(port);
	port_configure(port);
	port_start(port);
	rdmapmd_sim_set_wire(nic, RDMAPMD_SIM_WIRE_CABLE);
	return port;
}

static void
reconfigure(struct soak *soak, struct port *port)
{
	/* While the sender stops, the NIC runs by itself, which no seed could repeat. */
	rdmapmd_sim_settle();
	port_stop(port);
	draw_settings(port);
	port_configure(port);
	port_start(port);
	soak->restarts++;
}

static void
replace_pool(struct soak *soak, unsigned int slot)
{
	for (uint16_t flow = 0; flow < FLOWS; flow++)
		port_reclaim(soak->sender, flow);
	pool_free(soak->pools[slot]);
	soak->pools[slot] = pool_map(slot, random_between(2, 8), 0);
	soak->pools_replaced++;
}

static void
exhaust_rx_pool(struct soak *soak)
{
	static void *held[8192];
	unsigned int count = 0;

	while (rte_mempool_get(soak->rx_pool, &held[count]) == 0)
		count++;
	for (int round = 0; round < 3; round++) {
		send_round(soak);
		receive_all(soak);
	}
	rte_mempool_put_bulk(soak->rx_pool, held, count);
}

static void
disturb(struct soak *soak)
{
	uint32_t choice = random_below(20);

	soak->faults += choice < 11;
	if (choice < 3) {
		rdmapmd_sim_fail_tx(0, random_below(500), MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
		soak->tx_faults++;
	} else if (choice < 7) {
		rdmapmd_sim_fail_rx(1, random_below(500),
				    choice < 5 ? MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR
					       : MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	} else if (choice < 9) {
		rdmapmd_sim_set_stalled(choice - 7, true);
		for (int round = 0; round < 5; round++)
			send_round(soak);
		rdmapmd_sim_set_stalled(choice - 7, false);
	} else if (choice == 9) {
		exhaust_rx_pool(soak);
	} else if (choice == 10) {
		for (int round = 0; round < 8; round++)
			send_round(soak);
	} else if (choice < 15) {
		replace_pool(soak, random_below(POOLS));
	} else if (choice == 15) {
		reconfigure(soak, random_below(2) ? soak->sender : soak->receiver);
	} else {
		bool late = random_below(8) == 0;

		rdmapmd_sim_settle();
		rdmapmd_sim_set_delay(late * 2, late * 2, random_below(UINT32_MAX));
		rdmapmd_sim_set_compression(1, random_between(1, 64), random_below(UINT32_MAX));
	}
}

static void
flap_link(struct soak *soak)
{
	rdmapmd_sim_set_link(0, false);
	send_round(soak);
	rdmapmd_sim_set_link(0, true);
	rdmapmd_sim_sync();
	soak->faults++;
}

/* From the probe of both ports to their removal. */
static void
run_epoch(struct soak *soak, uint64_t until)
{
	struct rte_eth_stats stats;

	soak->sender = open_any(soak, 0);
	soak->receiver = open_any(soak, 1);
	for (uint64_t round = 1; soak->sent < until; round++) {
		send_round(soak);
		receive_all(soak);
		if (random_below(32) == 0)
			disturb(soak);
		if (round == 100)
			flap_link(soak);
	}
	rdmapmd_sim_clear_faults();
	rdmapmd_sim_settle();
	port_stop(soak->sender);
	port_stop(soak->receiver);
	soak->oerrors += port_stats(soak->sender).oerrors;
	/* The kernel caches the count of frames that found no buffer for 10 ms. */
	rte_delay_us_sleep(30000);
	stats = port_stats(soak->receiver);
	soak->ierrors += stats.ierrors;
	soak->imissed += stats.imissed;
	assert_int_equal(soak->ierrors, rdmapmd_sim_counters(1).rx_dropped_error);
	ports_close_all();
	assert_pool_full(soak->rx_pool);
}

static void
settle_accounts(const struct soak *soak)
{
	struct rdmapmd_sim_counters tx = rdmapmd_sim_counters(0), rx = rdmapmd_sim_counters(1);
	uint64_t never_left = soak->sent - tx.tx_frames - tx.tx_dropped;
	uint64_t unseen = tx.tx_dropped + rx.rx_dropped_link + rx.rx_dropped_not_ready;

	printf("%12" PRIu64 " sent\n%12" PRIu64 " received\n", soak->sent, soak->received);
	printf("%12" PRIu64 " lost to Tx errors (oerrors: %" PRIu64 ")\n", never_left,
	       soak->oerrors);
	printf("%12" PRIu64 " ierrors\n%12" PRIu64 " imissed\n", soak->ierrors, soak->imissed);
	printf("%12" PRIu64 " dropped by the NIC: link down, stalled, or a queue in error\n",
	       unseen);
	printf("%" PRIu64 " faults, %" PRIu64 " pools replaced, %" PRIu64 " reconfigurations\n",
	       soak->faults, soak->pools_replaced, soak->restarts);
	assert_int_equal(soak->sent,
			 soak->received + never_left + soak->ierrors + soak->imissed + unseen);
	/* The NIC does not say how far into a failing descriptor it got. */
	assert_in_range(soak->oerrors, never_left,
			never_left + soak->tx_faults * (EMPW_PACKETS - 1));
	assert_true(soak->received > soak->sent / 2);
}

/* The C heap has caches that fill over time. A leak would grow with the length of the run. */
static void
assert_c_heap_is_flat(size_t early)
{
	size_t now = mallinfo2().uordblks;

	printf("C heap: %zu bytes after the first tenth, %zu at the end\n", early, now);
	assert_true(now <= early + (128 << 10));
}

static void
every_packet_is_accounted_for(void **state __rte_unused)
{
	uint64_t packets = setting("RDMAPMD_SOAK_PACKETS", 3000000);
	uint64_t epochs = RTE_MAX(packets / EPOCH_PACKETS, UINT64_C(10));
	struct soak soak = {0};
	struct resources idle;
	size_t early = 0;

	log_echo(false);
	soak.rx_pool = pool_adopt(rte_pktmbuf_pool_create(
		pool_name(), 8000, 256, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY));
	idle = resources_now();
	for (uint64_t epoch = 1; epoch <= epochs; epoch++) {
		for (unsigned int slot = 0; slot < POOLS; slot++)
			soak.pools[slot] = pool_map(slot, 8, 0);
		run_epoch(&soak, packets * epoch / epochs);
		for (unsigned int slot = 0; slot < POOLS; slot++)
			pool_free(soak.pools[slot]);
		assert_resources(&idle);
		if (epoch == epochs / 10)
			early = mallinfo2().uordblks;
		if (epoch % 25 == 0)
			printf("%" PRIu64 " packets so far\n", soak.sent);
	}
	settle_accounts(&soak);
	assert_c_heap_is_flat(early);
}

static void
pass_packets(struct soak *soak)
{
	send_burst(soak, 0);
	rdmapmd_sim_settle();
	assert_true(receive_all(soak) > 0);
}

static void
repeat(uint64_t cycles, bool probe)
{
	struct soak soak = {.rx_pool = pool_create(8000, 0)};
	struct resources first = {0};
	size_t early = 0;

	for (unsigned int slot = 0; slot < POOLS; slot++)
		soak.pools[slot] = soak.rx_pool;
	for (uint64_t cycle = 0; cycle < cycles; cycle++) {
		if (probe || cycle == 0) {
			soak.sender = open_any(&soak, 0);
			soak.receiver = open_any(&soak, 1);
		} else {
			port_start(soak.sender);
			port_start(soak.receiver);
		}
		pass_packets(&soak);
		port_reclaim(soak.sender, 0);
		port_stop(soak.sender);
		port_stop(soak.receiver);
		if (probe)
			ports_close_all();
		if (cycle == 0)
			first = resources_now();
		assert_resources(&first);
		assert_true(rte_mempool_full(soak.rx_pool));
		if (cycle == cycles / 10)
			early = mallinfo2().uordblks;
	}
	printf("%" PRIu64 " cycles of two ports, %" PRIu64 " packets\n", cycles, soak.received);
	assert_int_equal(soak.received, soak.sent);
	assert_c_heap_is_flat(early);
}

static void
starting_and_stopping_leaves_nothing_behind(void **state __rte_unused)
{
	repeat(setting("RDMAPMD_SOAK_STARTS", 100), false);
}

static void
probing_and_removing_leaves_nothing_behind(void **state __rte_unused)
{
	repeat(setting("RDMAPMD_SOAK_PROBES", 20), true);
}

HARNESS_MAIN(TEST(every_packet_is_accounted_for), TEST(starting_and_stopping_leaves_nothing_behind),
	     TEST(probing_and_removing_leaves_nothing_behind))
