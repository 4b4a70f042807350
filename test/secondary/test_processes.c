/* SPDX-License-Identifier: BSD-3-Clause */

/* Secondary processes that send, poll, stall and die, while the primary changes the port. */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_malloc.h>
#include <rte_pmd_rdmapmd.h>
#include <rte_power_intrinsics.h>

#include "remote.h"

#define PORT 0
#define THREADS 4
#define LENGTH 300
#define BURST 8
#define MANY_POOLS 80

static void
assert_wire_gets(const struct port *port, uint32_t number)
{
	uint8_t frame[LENGTH];

	WAIT_UNTIL(rdmapmd_sim_capture(port->nic, frame, sizeof(frame)) == LENGTH);
	assert_true(frame_is_numbered(frame, number, LENGTH));
}

static void
send_one(uint16_t queue, struct rte_mempool *pool, uint32_t number)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);

	frame_numbered(rte_pktmbuf_append(packet, LENGTH), number, LENGTH);
	while (rte_eth_tx_burst(PORT, queue, &packet, 1) == 0)
		rte_delay_us_sleep(100);
}

static long
send_from(long pool)
{
	send_one(0, (struct rte_mempool *)pool, 1);
	return 0;
}

/* ---- Pinning ---- */

static pthread_barrier_t together;
static struct rte_mempool **thread_pools;

static void *
send_on_queue(void *queue)
{
	pthread_barrier_wait(&together);
	for (uint32_t i = 0; i < MANY_POOLS / THREADS; i++)
		send_one((uintptr_t)queue,
			 thread_pools[i * THREADS + (i % 2 ? (uintptr_t)queue : 0)], 1);
	return NULL;
}

static long
send_from_threads(long pools)
{
	pthread_t threads[THREADS];

	thread_pools = (struct rte_mempool **)pools;
	pthread_barrier_init(&together, NULL, THREADS);
	for (uintptr_t queue = 0; queue < THREADS; queue++)
		pthread_create(&threads[queue], NULL, send_on_queue, (void *)queue);
	for (unsigned int queue = 0; queue < THREADS; queue++)
		pthread_join(threads[queue], NULL);
	return 0;
}

/* Blocks that leave the heap no room, each with the address of the one before. */
static void **
fill_heap(void)
{
	struct rte_malloc_socket_stats heap;
	void **last = NULL;

	while (rte_malloc_get_socket_stats(rte_socket_id_by_idx(0), &heap) == 0 &&
	       heap.greatest_free_size > 4096) {
		void **block = rte_malloc_socket(NULL, heap.greatest_free_size - 2048, 0,
						 rte_socket_id_by_idx(0));

		assert_non_null(block);
		*block = last;
		last = block;
	}
	return last;
}

static void
threads_that_miss_at_once_lose_nothing_although_the_heap_must_grow(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_queues = THREADS});
	struct rte_mempool **pools = rte_calloc(NULL, MANY_POOLS, sizeof(*pools), 0);
	struct remote *remote = remote_start();
	void **blocks;

	for (unsigned int i = 0; i < MANY_POOLS; i++)
		pools[i] = pool_create(THREADS, 0);
	blocks = fill_heap();
	remote_call(remote, send_from_threads, (long)pools);
	assert_int_equal(port_stats(port).oerrors, 0);
	for (unsigned int i = 0; i < MANY_POOLS; i++)
		assert_wire_gets(port, 1);
	remote_quit(remote);
	for (void **next; blocks != NULL; blocks = next) {
		next = *blocks;
		rte_free(blocks);
	}
	rte_free(pools);
}

/* ---- The primary changes the port ---- */

/* Every call that a program might make in its loop. Returns how many packets it forwarded. */
static long
poll_once(long closing)
{
	struct rte_power_monitor_cond condition;
	struct rte_mbuf *packets[BURST];
	struct rte_eth_xstat xstats[128];
	struct rte_eth_dev_info info;
	struct rte_eth_stats stats;
	uint16_t count = rte_eth_rx_burst(PORT, 0, packets, BURST);
	uint16_t sent =
		rte_eth_tx_burst(PORT, 0, packets, rte_eth_tx_prepare(PORT, 0, packets, count));
	static unsigned int turn;

	rte_pktmbuf_free_bulk(packets + sent, count - sent);
	rte_eth_rx_queue_count(PORT, 0);
	rte_eth_rx_descriptor_status(PORT, 0, 0);
	rte_eth_tx_descriptor_status(PORT, 0, 0);
	/* Before these two reach the driver, ethdev reads arrays that a close frees. */
	if (!closing) {
		rte_eth_tx_done_cleanup(PORT, 0, 0);
		rte_eth_get_monitor_addr(PORT, 0, &condition);
	}
	if (turn++ % 64 == 0) {
		rte_eth_stats_get(PORT, &stats);
		rte_eth_xstats_get(PORT, xstats, RTE_DIM(xstats));
		/* It fails once the port is closed. */
		RTE_SET_USED(!rte_eth_dev_info_get(PORT, &info));
	}
	return sent;
}

static long
poll_until_told(long closing)
{
	long sent = 0;

	while (!remote_interrupted())
		for (int i = 0; i < 64; i++)
			sent += poll_once(closing);
	return sent;
}

static void
assert_forwarding(struct port *port)
{
	uint64_t before = rdmapmd_sim_counters(0).tx_frames;

	WAIT_UNTIL((wire_inject_numbered(port, 0, 4, LENGTH),
		    rdmapmd_sim_counters(0).tx_frames > before + BURST));
}

enum change {
	RESTART,
	SET_UP_AGAIN,
	RESTART_QUEUES,
	CHANGES
};

static void
a_secondary_polls_on_while_the_primary_restarts_the_port_and_its_queues(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct remote *remote = remote_start();

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	remote_begin(remote, poll_until_told, false);
	for (int round = 0; round < 10 * CHANGES; round++) {
		assert_forwarding(port);
		wire_inject_numbered(port, 0, 200, LENGTH);
		if (round % CHANGES == RESTART_QUEUES) {
			assert_ok(rte_eth_dev_rx_queue_stop(PORT, 0));
			assert_ok(rte_eth_dev_tx_queue_stop(PORT, 0));
			assert_ok(rte_eth_dev_tx_queue_start(PORT, 0));
			assert_ok(rte_eth_dev_rx_queue_start(PORT, 0));
			continue;
		}
		port_stop(port);
		port->config.rx_ring = port->config.tx_ring = 64 << round % 4;
		if (round % CHANGES == SET_UP_AGAIN)
			port_configure(port);
		port_start(port);
	}
	assert_true(remote_interrupt(remote) > 0);
	remote_quit(remote);
}

/* How many of this process's descriptors and mappings are of the verbs device. */
static long
count_verbs_files(long inheritable_only)
{
	DIR *directory = opendir("/proc/self/fd");
	FILE *maps = fopen("/proc/self/maps", "r");
	struct dirent *entry;
	char text[PATH_MAX];
	long count = 0;

	while ((entry = readdir(directory)) != NULL) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		memset(text, 0, sizeof(text));
		if (readlinkat(dirfd(directory), entry->d_name, text, sizeof(text) - 1) > 0 &&
		    strstr(text, "uverbs") != NULL)
			count += !inheritable_only || fcntl(fd, F_GETFD) != FD_CLOEXEC;
	}
	while (!inheritable_only && fgets(text, sizeof(text), maps) != NULL)
		count += strstr(text, "uverbs") != NULL;
	closedir(directory);
	fclose(maps);
	return count;
}

static long
get_stats(long unused __rte_unused)
{
	return rte_eth_stats_get(PORT, &(struct rte_eth_stats){0});
}

/* Returns how many of the calls succeed. */
static long
read_settings(long unused __rte_unused)
{
	struct rte_eth_rss_reta_entry64 reta[RTE_ETH_RSS_RETA_SIZE_512 / RTE_ETH_RETA_GROUP_SIZE] =
		{{.mask = 1}};
	struct rte_eth_xstat_name names[128];
	struct rte_eth_dev_info info = {0};
	FILE *nowhere = fopen("/dev/null", "w");
	struct rte_eth_link link;
	char text[128];
	long good = 0;

	good += rte_eth_dev_info_get(PORT, &info) == 0;
	good += rte_eth_link_get_nowait(PORT, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
	good += rte_eth_dev_fw_version_get(PORT, text, sizeof(text)) == 0;
	good += rte_eth_dev_flow_ctrl_get(PORT, &(struct rte_eth_fc_conf){0}) == 0;
	good += rte_eth_dev_rss_hash_conf_get(PORT, &(struct rte_eth_rss_conf){0}) == 0;
	good += rte_eth_dev_rss_reta_query(PORT, reta, info.reta_size) == 0;
	good += rte_eth_xstats_get_names(PORT, names, RTE_DIM(names)) > 0;
	good += rte_eth_xstats_reset(PORT) == 0;
	good += rte_eth_rx_queue_info_get(PORT, 0, &(struct rte_eth_rxq_info){0}) == 0;
	good += rte_eth_tx_queue_info_get(PORT, 0, &(struct rte_eth_txq_info){0}) == 0;
	good += rte_eth_rx_burst_mode_get(PORT, 0, &(struct rte_eth_burst_mode){0}) == 0;
	good += rte_eth_tx_burst_mode_get(PORT, 0, &(struct rte_eth_burst_mode){0}) == 0;
	good += rte_eth_rx_descriptor_dump(PORT, 0, 0, 1, nowhere) == 0;
	good += rte_eth_tx_descriptor_dump(PORT, 0, 0, 1, nowhere) == 0;
	good += rte_eth_dev_priv_dump(PORT, nowhere) == 0;
	good += rte_eth_fec_get(PORT, &(uint32_t){0}) == 0;
	good += rte_eth_dev_get_module_info(PORT, &(struct rte_eth_dev_module_info){0}) == 0;
	fclose(nowhere);
	return good;
}

static long
read_clock(long unused __rte_unused)
{
	uint64_t ticks;
	int ret = rte_eth_read_clock(PORT, &ticks);

	return ret != 0 ? ret : (long)ticks;
}

static long
to_ns(long ticks)
{
	uint64_t ns;
	int ret = rte_pmd_rdmapmd_timestamps_to_ns(PORT, &(uint64_t){ticks}, &ns, 1);

	return ret != 0 ? ret : (long)ns;
}

static long
clean_up(long unused __rte_unused)
{
	return rte_eth_tx_done_cleanup(PORT, 0, 0);
}

static void
a_secondary_outlives_the_close_and_lets_go_of_the_device(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct remote *remote = remote_start();

	assert_true(remote_call(remote, read_clock, 0) > 0);
	assert_int_equal(remote_call(remote, read_settings, 0), read_settings(0));
	remote_call(remote, send_from, (long)port->pool);
	assert_true(remote_call(remote, count_verbs_files, false) >= 2);
	assert_int_equal(remote_call(remote, count_verbs_files, true), 0);
	remote_begin(remote, poll_until_told, true);
	assert_forwarding(port);
	port_stop(port);
	assert_ok(rte_eth_dev_close(PORT));
	remote_interrupt(remote);
	WAIT_UNTIL(remote_call(remote, count_verbs_files, false) == 0);
	assert_int_equal(remote_call(remote, poll_once, true), 0);
	assert_true(remote_call(remote, get_stats, 0) < 0);
	assert_int_equal(remote_call(remote, read_settings, 0), 0);
	assert_true(remote_call(remote, read_clock, 0) < 0);
	assert_true(remote_call(remote, clean_up, 0) < 0);
	remote_quit(remote);
}

static void
a_secondary_reads_the_primarys_clock(void **state __rte_unused)
{
	struct remote *remote;
	long before, ticks;

	port_open(&(struct port_config){0});
	remote = remote_start();
	before = read_clock(0);
	WAIT_UNTIL((ticks = remote_call(remote, read_clock, 0)) != before);
	assert_in_range(ticks, before, read_clock(0));
	assert_in_range(remote_call(remote, to_ns, ticks), to_ns(before), to_ns(ticks) + 1000);
	assert_true(to_ns(ticks) > 0);
	remote_quit(remote);
}

static void
send_again(void *buffer __rte_unused, void *pool)
{
	send_one(0, pool, 2);
	rte_eth_tx_done_cleanup(PORT, 0, 0);
}

static long
send_with_callback(long pool)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc((struct rte_mempool *)pool);
	struct rte_mbuf_ext_shared_info shared = {.free_cb = send_again,
						  .fcb_opaque = (void *)pool};
	void *buffer = rte_malloc(NULL, LENGTH, 0);
	long sent;

	rte_mbuf_ext_refcnt_set(&shared, 1);
	rte_pktmbuf_attach_extbuf(packet, buffer, (uintptr_t)buffer, LENGTH, &shared);
	frame_numbered(rte_pktmbuf_append(packet, LENGTH), 1, LENGTH);
	sent = rte_eth_tx_burst(PORT, 0, &packet, 1);
	while (!rte_mempool_full((struct rte_mempool *)pool))
		rte_eth_tx_done_cleanup(PORT, 0, 0);
	rte_free(buffer);
	return sent;
}

static void
a_free_callback_in_a_secondary_may_use_its_queue(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct remote *remote = remote_start();

	assert_int_equal(remote_call(remote, send_with_callback, (long)pool_create(8, 0)), 1);
	assert_wire_gets(port, 1);
	assert_wire_gets(port, 2);
	remote_quit(remote);
}

/* ---- A secondary stops or dies inside a burst ---- */

static void *trap;
static int trap_signal;

static void
spring_trap(int signal __rte_unused)
{
	raise(trap_signal);
	mprotect(trap, getpagesize(), PROT_READ | PROT_WRITE);
}

/* The array of packets is closed, so the burst gets the signal when it first uses that. */
static long
trip(long pool, int signal_number)
{
	struct rte_mbuf **packets = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pool != 0) {
		packets[0] = rte_pktmbuf_alloc((struct rte_mempool *)pool);
		frame_numbered(rte_pktmbuf_append(packets[0], LENGTH), 1, LENGTH);
	}
	trap = packets;
	trap_signal = signal_number;
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = spring_trap}, NULL);
	mprotect(trap, getpagesize(), PROT_NONE);
	return pool != 0 ? rte_eth_tx_burst(PORT, 0, packets, 1)
			 : rte_eth_rx_burst(PORT, 0, packets, BURST);
}

static long
die_in_burst(long tx_pool)
{
	return trip(tx_pool, SIGKILL);
}

static long
stop_in_burst(long tx_pool)
{
	return trip(tx_pool, SIGSTOP);
}

static atomic_bool stopped;

static void *
stop_port(void *unused __rte_unused)
{
	stopped = rte_eth_dev_stop(PORT) == 0;
	return NULL;
}

static void
a_stop_waits_for_a_secondary_that_is_in_a_burst(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct remote *remote = remote_start();
	pthread_t thread;

	remote_begin(remote, stop_in_burst, (long)port->pool);
	remote_await_signal(remote, SIGSTOP);
	assert_ok(pthread_create(&thread, NULL, stop_port, NULL));
	WAIT_UNTIL(stopped || log_count("waiting for a secondary process") != 0);
	assert_false(stopped);
	assert_ok(kill(remote->pid, SIGCONT));
	assert_int_equal(remote_result(remote), 1);
	assert_ok(pthread_join(thread, NULL));
	assert_true(stopped);
	assert_wire_gets(port, 1);
	remote_quit(remote);
}

static void
a_secondary_killed_in_a_burst_blocks_neither_unpinning_nor_its_successor(void **state __rte_unused)
{
	struct rte_mempool *leaky = rte_pktmbuf_pool_create(
		"leaky", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	struct port *port = port_open(&(struct port_config){.pool = leaky});
	struct rte_mempool *other = pool_create(8, 0);
	uint64_t pinned = port_xstat(port, "mr_pinned_bytes");
	struct remote *remote = remote_start();

	remote_call(remote, send_from, (long)other);
	WAIT_UNTIL((remote_call(remote, clean_up, 0), rte_mempool_full(other)));
	remote_call(remote, send_from, (long)leaky);
	remote_begin(remote, die_in_burst, (long)leaky);
	remote_await_signal(remote, SIGKILL);
	pool_free(other);
	assert_int_equal(port_xstat(port, "mr_pinned_bytes"), pinned);

	remote = remote_start();
	assert_int_equal(wire_inject_numbered(port, 0, BURST, LENGTH), BURST);
	remote_begin(remote, die_in_burst, 0);
	remote_await_signal(remote, SIGKILL);

	remote = remote_start();
	remote_begin(remote, poll_until_told, false);
	assert_forwarding(port);
	remote_interrupt(remote);
	remote_quit(remote);
	port_close(port);
	pool_free_leaky(leaky);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		REMOTE_TEST(threads_that_miss_at_once_lose_nothing_although_the_heap_must_grow),
		REMOTE_TEST(
			a_secondary_polls_on_while_the_primary_restarts_the_port_and_its_queues),
		REMOTE_TEST(a_secondary_outlives_the_close_and_lets_go_of_the_device),
		REMOTE_TEST(a_secondary_reads_the_primarys_clock),
		REMOTE_TEST(a_free_callback_in_a_secondary_may_use_its_queue),
		REMOTE_TEST(a_stop_waits_for_a_secondary_that_is_in_a_burst),
		REMOTE_TEST(
			a_secondary_killed_in_a_burst_blocks_neither_unpinning_nor_its_successor),
	};

	remote_init(argc, argv);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
