/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The primary sends numbered packets and restarts its port, a second thread makes control calls,
 * and secondaries that forward come, go and are killed at any instruction. No frame may be corrupt,
 * repeated or out of order, the primary may lose none, and no mbuf may be freed twice.
 */

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <rte_flow.h>

#include "remote.h"

#define PORT 0
#define LENGTH 300
#define BURST 16
#define STREAM_SHIFT 30
#define ROUNDS_PER_SECONDARY 16

/* Each has the Tx queue of its number. */
enum stream {
	OWN,
	FORWARDED,
	STREAMS
};

static uint32_t next_number[STREAMS] = {0, FORWARDED << STREAM_SHIFT};
static uint32_t least_expected[STREAMS];
static _Atomic uint64_t seen[STREAMS];
static atomic_uint wrong_frames, failed_calls, control_calls;
static atomic_bool ending;

static void
check_frame(void *argument __rte_unused, const void *frame, uint32_t length)
{
	uint32_t number = frame_number(frame), stream = number >> STREAM_SHIFT & 1;

	wrong_frames += length != LENGTH || !frame_is_numbered(frame, number, LENGTH) ||
			number < least_expected[stream];
	least_expected[stream] = number + 1;
	seen[stream]++;
}

static struct rte_mempool *copies;

/* The first packet goes out as a copy, from a pool that the primary must pin. */
static void
forward_burst(void)
{
	struct rte_mbuf *packets[BURST];
	uint16_t count = rte_eth_rx_burst(PORT, 0, packets, BURST), sent;
	struct rte_mbuf *copy =
		count != 0 ? rte_pktmbuf_copy(packets[0], copies, 0, UINT32_MAX) : NULL;

	if (copy != NULL) {
		rte_pktmbuf_free(packets[0]);
		packets[0] = copy;
	}
	sent = rte_eth_tx_burst(PORT, FORWARDED, packets, count);
	rte_pktmbuf_free_bulk(packets + sent, count - sent);
}

static long
forward(long pool)
{
	copies = (struct rte_mempool *)pool;
	while (!remote_interrupted()) {
		for (int i = 0; i < 256; i++)
			forward_burst();
		rte_eth_stats_get(PORT, &(struct rte_eth_stats){0});
		rte_delay_us_sleep(200);
	}
	return 0;
}

/* A signal from outside would nearly always find it idle. This comes while it has a backlog. */
static long
forward_and_die(long nanoseconds)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
	    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL) !=
		    0)
		abort();
	for (;;)
		forward_burst();
}

static int
toggle_rule(bool on)
{
	static const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = RTE_FLOW_ITEM_TYPE_IPV6},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	static const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_DROP, NULL},
		{RTE_FLOW_ACTION_TYPE_END, NULL},
	};
	struct rte_flow_error error;
	int ret = rte_flow_flush(PORT, &error);

	/* The port may be stopped just now, and then a refusal is right. */
	if (on)
		rte_flow_create(PORT, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
				&error);
	return ret;
}

static int
make_control_call(uint64_t random, FILE *nowhere)
{
	struct rte_ether_addr mac = {{2, 0, 0, 0, 1, random >> 16 & 7}};
	struct rte_eth_xstat xstats[128];
	struct rte_eth_link link;
	bool on = random >> 8 & 1;

	switch (random % 7) {
	case 0:
		return on ? rte_eth_dev_mac_addr_add(PORT, &mac, 0)
			  : rte_eth_dev_mac_addr_remove(PORT, &mac);
	case 1:
		return on ? rte_eth_allmulticast_enable(PORT) : rte_eth_allmulticast_disable(PORT);
	case 2:
		return toggle_rule(on);
	case 3:
		return rte_eth_xstats_get(PORT, xstats, RTE_DIM(xstats));
	case 4:
		return rte_eth_link_get_nowait(PORT, &link);
	case 5:
		return rte_eth_dev_priv_dump(PORT, nowhere);
	default:
		return rte_eth_dev_set_mc_addr_list(
			PORT, &(struct rte_ether_addr){{1, 0, 0x5e, 0, 0, 1}}, on);
	}
}

static void *
control(void *unused __rte_unused)
{
	FILE *nowhere = fopen("/dev/null", "w");
	uint64_t state = test_seed();

	for (; !ending; control_calls++) {
		failed_calls += make_control_call(random_next(&state), nowhere) < 0;
		rte_delay_us_sleep(1000);
	}
	fclose(nowhere);
	return NULL;
}

/* From a new pool, which is freed again, so that the registry must visit the secondary's queue. */
static void
send_own(unsigned int slot)
{
	struct rte_mempool *pool = pool_map(slot, 1, 0);

	for (int i = 0; i < BURST; i++) {
		struct rte_mbuf *packet = mbuf_numbered(pool, next_number[OWN]++, LENGTH);

		WAIT_UNTIL(rte_eth_tx_burst(PORT, OWN, &packet, 1) == 1);
	}
	WAIT_UNTIL((rte_eth_tx_done_cleanup(PORT, OWN, 0), rte_mempool_full(pool)));
	pool_free(pool);
}

static void
offer(const struct port *port)
{
	wire_inject_numbered(port, next_number[FORWARDED], BURST, LENGTH);
	next_number[FORWARDED] += BURST;
}

static void
run_secondary(struct port *port, struct rte_mempool *spare, bool killed, uint64_t *random)
{
	struct remote *remote = remote_start();
	uint64_t before = seen[FORWARDED];

	remote_begin(remote, forward, (long)spare);
	WAIT_UNTIL((offer(port), seen[FORWARDED] > before));
	for (int round = 0; round < ROUNDS_PER_SECONDARY; round++) {
		offer(port);
		send_own(round % 4);
		if (random_next(random) % 8 != 0)
			continue;
		port_stop(port);
		port_start(port);
	}
	remote_interrupt(remote);
	if (!killed) {
		remote_quit(remote);
		return;
	}
	for (int i = 0; i < 14; i++)
		offer(port);
	remote_begin(remote, forward_and_die, (long)(1 + random_next(random) % 40000));
	remote_await_signal(remote, SIGKILL);
}

/* A ring would never move again if a process were killed in it. */
static struct rte_mempool *
lock_free_pool(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create_by_ops(
		pool_name(), 2047, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY, "lf_stack");

	assert_non_null(pool);
	return pool;
}

/* The pools last for a few secondaries only, since each kill may cost them mbufs. */
static void
run_epoch(unsigned int secondaries, uint64_t *random)
{
	struct rte_mempool *spare = lock_free_pool(), *rx_pool = lock_free_pool();
	struct port *port =
		port_probe(&(struct port_config){.tx_queues = STREAMS, .pool = rx_pool});
	pthread_t thread;

	port_configure(port);
	port_start(port);
	rdmapmd_sim_set_sink(0, check_frame, NULL);
	ending = false;
	assert_ok(pthread_create(&thread, NULL, control, NULL));
	for (unsigned int i = 0; i < secondaries; i++)
		run_secondary(port, spare, i % 3 != 2, random);
	ending = true;
	assert_ok(pthread_join(thread, NULL));
	port_close(port);
	pool_free_leaky(spare);
	pool_free_leaky(rx_pool);
	assert_int_equal(wrong_frames, 0);
	assert_int_equal(failed_calls, 0);
	assert_int_equal(seen[OWN], next_number[OWN]);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), 0);
}

static void
secondaries_and_a_control_thread_corrupt_nothing(void **state __rte_unused)
{
	const unsigned int total = strtoul(getenv("RDMAPMD_SOAK_SECONDARIES") ?: "3", NULL, 0);
	uint64_t random = test_seed();

	log_echo(false);
	for (unsigned int done = 0; done < total; done += 6)
		run_epoch(RTE_MIN(total - done, 6U), &random);
	printf("%u secondaries forwarded %" PRIu64 " packets; the primary sent %" PRIu64
	       ", beside %u control calls\n",
	       total, (uint64_t)seen[FORWARDED], (uint64_t)seen[OWN], (unsigned int)control_calls);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		REMOTE_TEST(secondaries_and_a_control_thread_corrupt_nothing)};

	remote_init(argc, argv);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
