/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending at a given time. No test asks that a packet leave soon, only that it leave no earlier. */

#include <rte_mbuf_dyn.h>

#include "observe.h"

#define TIMED RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP
#define MS(count) ((int64_t)(count) * 1000000) /* The model's ConnectX-7 ticks at 1 GHz. */
#define TOO_FAR "tx_pp_timestamp_future_errors"

static uint64_t flag;
static int field;

static uint64_t
now(const struct port *port)
{
	uint64_t ticks;

	assert_ok(rte_eth_read_clock(port->id, &ticks));
	return ticks;
}

static struct port *
open_timed(const char *devargs)
{
	return port_open(&(struct port_config){
		.devargs = devargs, .tx_queues = 2, .conf.txmode.offloads = TIMED});
}

static struct rte_mbuf *
at(uint64_t time, struct rte_mbuf *packet)
{
	packet->ol_flags |= flag;
	*RTE_MBUF_DYNFIELD(packet, field, uint64_t *) = time;
	return packet;
}

/* Returns a time at which the packet had left. */
static uint64_t
await(const struct port *port, uint32_t number)
{
	uint8_t frame[60];

	assert_eventually(rdmapmd_sim_capture(0, frame, sizeof(frame)) != 0);
	assert_true(frame_is_numbered(frame, number, 60));
	return now(port);
}

static void
it_is_offered_only_where_the_nic_says_that_it_can_wait(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	assert_int_equal((port_info(port).tx_offload_capa & TIMED) != 0, model_is("cx7"));
	port_send(port, 0, at(now(port) + MS(3000), mbuf_numbered(port->pool, 0, 60)));
	assert_wire_numbered(port, 0, 60);
}

static void
a_packet_and_those_behind_it_wait_for_its_time(void **state)
{
	struct port *port = open_timed(*state);
	uint64_t start = now(port);
	struct rte_mbuf *packets[] = {
		mbuf_numbered(port->pool, 0, 60),
		at(start + MS(30), mbuf_numbered(port->pool, 1, 60)),
		mbuf_numbered(port->pool, 2, 60),
		at(start + MS(60), mbuf_numbered(port->pool, 3, 60)),
		at(start + MS(10), mbuf_numbered(port->pool, 4, 60)),
	};
	const int64_t earliest[] = {0, MS(30), MS(30), MS(60), MS(60)};

	assert_int_equal(rte_eth_tx_burst(port->id, 0, packets, 5), 5);
	for (uint32_t i = 0; i < RTE_DIM(packets); i++)
		assert_true(await(port, i) >= start + earliest[i]);
}

static void
the_skew_moves_the_time(void **state __rte_unused)
{
	struct port *port = open_timed("tx_skew=-50000000");
	uint64_t start = now(port);

	port_send(port, 0, at(start, mbuf_numbered(port->pool, 0, 60)));
	assert_true(await(port, 0) >= start + MS(50));
}

/* The NIC's comparison is cyclic, so it would take half of these for the near future. */
static void
a_time_in_the_past_or_beyond_the_window_sends_at_once(void **state __rte_unused)
{
	struct port *port = open_timed("");
	uint64_t too_far = 0;

	for (int seconds = -40; seconds <= 100; seconds += seconds == 0 ? 60 : 1) {
		port_send(port, 0,
			  at(now(port) + MS(seconds * 1000), mbuf_numbered(port->pool, 0, 60)));
		assert_wire_numbered(port, 0, 60);
		too_far += seconds > 0;
		assert_int_equal(port_xstat(port, TOO_FAR), too_far);
	}
	assert_int_equal(port_stats(port).oerrors, 0);
}

static void
every_place_in_the_ring_takes_a_wait_and_its_packet(void **state)
{
	struct port *port = open_timed(*state);

	for (uint32_t burst = 0; burst < 120; burst++) {
		/* A new pool's first packet is taken back, with its WAIT, to be pinned. */
		struct rte_mempool *pool = burst % 8 == 0 ? pool_map(burst, 1, 400) : port->pool;
		uint32_t count = random_between(1, 40);
		struct rte_mbuf *packets[40];

		for (uint32_t i = 0; i < count; i++) {
			packets[i] = mbuf_numbered(pool, i, 60 + 300 * (i % 2));
			if (random_below(3) != 0)
				at(now(port), packets[i]);
		}
		port_send_all(port, 0, packets, count);
		for (uint32_t i = 0; i < count; i++)
			assert_wire_numbered(port, i, 60 + 300 * (i % 2));
	}
}

static void
a_dropped_packet_leaves_no_wait_behind(void **state __rte_unused)
{
	struct port *port = open_timed("");

	log_echo(false);
	port_send(port, 0, at(now(port) + MS(3500), mbuf_numbered(port->pool, 0, 1600)));
	port_send(port, 0, mbuf_numbered(port->pool, 1, 60));
	assert_wire_numbered(port, 1, 60);
}

static void
a_waiting_queue_is_not_stalled_and_can_be_stopped(void **state __rte_unused)
{
	struct port *port = open_timed("");
	struct rte_mempool *pool = pool_create(8, 0);
	uint64_t start = now(port), due = start + MS(3500);

	port_send(port, 0, at(due, mbuf_numbered(pool, 0, 60)));
	port_send(port, 1, mbuf_numbered(port->pool, 1, 60));
	while (now(port) < start + MS(1300)) {
		rte_eth_tx_done_cleanup(port->id, 0, 0);
		rte_delay_us_sleep(50000);
		rdmapmd_sim_step();
	}
	if (now(port) < due) {
		assert_int_equal(port_xstat(port, "tx_queue_stalls"), 0);
		assert_wire_numbered(port, 1, 60);
	}
	port_stop(port);
	assert_pool_full(pool);
}

#define ON_CX7(function, label, devargs) TEST_WITH(function, "cx7, " label, devargs)
#define EACH_BURST(function)                                                \
	ON_CX7(function, "vector", ""), ON_CX7(function, "inline", INLINE), \
		ON_CX7(function, "scalar", SCALAR)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(it_is_offered_only_where_the_nic_says_that_it_can_wait),
		EACH_BURST(a_packet_and_those_behind_it_wait_for_its_time),
		EACH_BURST(every_place_in_the_ring_takes_a_wait_and_its_packet),
		ON_CX7(the_skew_moves_the_time, "vector", ""),
		ON_CX7(a_time_in_the_past_or_beyond_the_window_sends_at_once, "vector", ""),
		ON_CX7(a_dropped_packet_leaves_no_wait_behind, "vector", ""),
		ON_CX7(a_waiting_queue_is_not_stalled_and_can_be_stopped, "vector", ""),
	};

	harness_init(NULL);
	/* It takes heap memory for good, so it comes before the harness looks for leaks. */
	if (rte_mbuf_dyn_tx_timestamp_register(&field, &flag) != 0)
		return 1;
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
