/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A secondary process that test_secondary.py steers. It reads a command and two numbers from each
 * line, and answers "= N".
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>

#define POOL_SIZE 4095
#define FRAME_LENGTH 1000
#define BURST 32
#define PATIENCE_S 30

static struct rte_mempool *pool;
static uint8_t frames_sent;

static uint64_t
deadline(void)
{
	return rte_get_timer_cycles() + PATIENCE_S * rte_get_timer_hz();
}

static bool
before(uint64_t end)
{
	rte_delay_us_sleep(100);
	return rte_get_timer_cycles() < end;
}

/* Answers with the address of the pool's memory. */
static long
create_pool(uint16_t port __rte_unused, long count __rte_unused)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "secondary%d", getpid());
	pool = rte_pktmbuf_pool_create(name, POOL_SIZE, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	return pool == NULL ? -1 : (long)STAILQ_FIRST(&pool->mem_list)->addr;
}

/* Answers with the number of mbufs that the port would not give back. */
static long
reclaim(uint16_t port, long count __rte_unused)
{
	uint64_t end = deadline();

	while (!rte_mempool_full(pool) && before(end))
		rte_eth_tx_done_cleanup(port, 0, 0);
	return rte_mempool_in_use_count(pool);
}

static long
free_pool(uint16_t port, long count)
{
	long missing = reclaim(port, count);

	rte_mempool_free(pool);
	pool = NULL;
	return missing;
}

static uint16_t
send_all(uint16_t port, struct rte_mbuf **packets, uint16_t count)
{
	uint64_t end = deadline();
	uint16_t sent = 0;

	do
		sent += rte_eth_tx_burst(port, 0, packets + sent, count - sent);
	while (sent < count && before(end));
	rte_pktmbuf_free_bulk(packets + sent, count - sent);
	return sent;
}

/* Every byte of a frame but its type is its number in this process, which is even. */
static long
send_frames(uint16_t port, long count)
{
	long sent = 0;

	while (count-- > 0) {
		struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);

		if (packet == NULL)
			break;
		memset(rte_pktmbuf_append(packet, FRAME_LENGTH), frames_sent, FRAME_LENGTH);
		rte_pktmbuf_mtod(packet, struct rte_ether_hdr *)->ether_type = 0xffff;
		frames_sent += 2;
		sent += send_all(port, &packet, 1);
	}
	return sent;
}

/* One burst of one packet. */
static long
offer(uint16_t port, long count __rte_unused)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);

	rte_pktmbuf_append(packet, FRAME_LENGTH);
	return rte_eth_tx_burst(port, 0, &packet, 1);
}

static long
process_id(uint16_t port __rte_unused, long count __rte_unused)
{
	return getpid();
}

static void
die(int signal __rte_unused)
{
	raise(SIGKILL);
}

/* The driver trips over the second packet, so the process is killed inside the burst. */
static long
die_in_burst(uint16_t port, long count __rte_unused)
{
	struct rte_mbuf *packets[] = {
		rte_pktmbuf_alloc(pool),
		mmap(NULL, sizeof(struct rte_mbuf), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	};

	rte_pktmbuf_append(packets[0], FRAME_LENGTH);
	signal(SIGSEGV, die);
	return rte_eth_tx_burst(port, 0, packets, RTE_DIM(packets));
}

static long
forward(uint16_t port, long count)
{
	struct rte_mbuf *packets[BURST];
	uint64_t end = deadline();
	long sent = 0;

	while (sent < count && before(end))
		sent += send_all(port ^ 1, packets, rte_eth_rx_burst(port, 0, packets, BURST));
	return sent;
}

static long
received_packets(uint16_t port, long count __rte_unused)
{
	struct rte_eth_stats stats;

	return rte_eth_stats_get(port, &stats) == 0 ? (long)stats.ipackets : -1;
}

static long
send_errors(uint16_t port, long count __rte_unused)
{
	struct rte_eth_stats stats;

	return rte_eth_stats_get(port, &stats) == 0 ? (long)stats.oerrors : -1;
}

static const struct {
	const char *name;
	long (*run)(uint16_t port, long count);
} commands[] = {
	{"create", create_pool},
	{"free", free_pool},
	{"send", send_frames},
	{"forward", forward},
	{"ipackets", received_packets},
	{"oerrors", send_errors},
	{"die", die_in_burst},
	{"reclaim", reclaim},
	{"offer", offer},
	{"pid", process_id},
};

static void
obey(char *line)
{
	const char *name = strsep(&line, " ");
	uint16_t port = strtol(line, &line, 0);
	long count = strtol(line, NULL, 0);

	for (size_t i = 0; i < RTE_DIM(commands); i++)
		if (strcmp(name, commands[i].name) == 0)
			printf("= %ld\n", commands[i].run(port, count));
}

int
main(int argc, char **argv)
{
	char line[80];

	if (rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	printf("ports: %u\n", rte_eth_dev_count_avail());
	while (fgets(line, sizeof(line), stdin) != NULL && strchr(line, ' ') != NULL)
		obey(line);
	return rte_eal_cleanup() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
