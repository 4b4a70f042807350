/* SPDX-License-Identifier: BSD-3-Clause */

/* Timestamps as wall-clock time, also where the NIC's clock cannot be read. */

#include <time.h>

#include <rte_mbuf_dyn.h>
#include <rte_pmd_rdmapmd.h>

#include "observe.h"

#define FRAMES 2
#define PAUSE_NS 20000000
/* The two clocks start apart by the time that it takes to read both, and then drift. */
#define OFFSET_NS 2000000000

static uint64_t
wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static struct port *
open_stamping(void)
{
	return port_open(
		&(struct port_config){.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_TIMESTAMP});
}

static uint64_t
stamp_a_frame(struct port *port)
{
	struct rte_mbuf *packet;
	uint64_t flag, stamp;
	int offset;

	assert_ok(rte_mbuf_dyn_rx_timestamp_register(&offset, &flag));
	wire_inject_numbered(port, 0, 1, 60);
	assert_int_equal(port_receive(port, 0, &packet, 1), 1);
	assert_true(packet->ol_flags & flag);
	stamp = *RTE_MBUF_DYNFIELD(packet, offset, rte_mbuf_timestamp_t *);
	rte_pktmbuf_free(packet);
	return stamp;
}

static void
timestamps_convert_to_the_time_of_arrival(void **state __rte_unused)
{
	struct port *port = open_stamping();
	uint64_t before = wall_clock(), after, times[FRAMES];

	times[0] = stamp_a_frame(port);
	rte_delay_us_sleep(PAUSE_NS / 1000);
	times[1] = stamp_a_frame(port);
	after = wall_clock();
	assert_ok(rte_pmd_rdmapmd_timestamps_to_ns(port->id, times, times, FRAMES));
	assert_in_range(times[0], before - OFFSET_NS, after + OFFSET_NS);
	assert_in_range(times[1] - times[0], PAUSE_NS * 0.99, (after - before) * 1.01);
}

static void
the_clock_counts_the_ticks_of_timestamps_or_says_that_it_cannot(void **state __rte_unused)
{
	struct port *port = open_stamping();
	uint64_t before, after, stamp;

	if (model_is("no-raw-clock")) {
		assert_int_equal(rte_eth_read_clock(port->id, &before), -ENOTSUP);
		return;
	}
	assert_ok(rte_eth_read_clock(port->id, &before));
	stamp = stamp_a_frame(port);
	assert_ok(rte_eth_read_clock(port->id, &after));
	assert_in_range(stamp, before, after);
}

static void
a_conversion_that_cannot_be_made_is_refused(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	uint64_t stamp = 1, ns = 7;

	assert_int_equal(rte_pmd_rdmapmd_timestamps_to_ns(port->id + 1, &stamp, &ns, 1), -ENODEV);
	assert_int_equal(rte_pmd_rdmapmd_timestamps_to_ns(UINT16_MAX, &stamp, &ns, 1), -ENODEV);
	assert_int_equal(rte_pmd_rdmapmd_timestamps_to_ns(port->id, NULL, &ns, 1), -EINVAL);
	assert_int_equal(rte_pmd_rdmapmd_timestamps_to_ns(port->id, &stamp, NULL, 1), -EINVAL);
	assert_int_equal(ns, 7);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_conversion_that_cannot_be_made_is_refused),
		TEST(the_clock_counts_the_ticks_of_timestamps_or_says_that_it_cannot),
		TEST(timestamps_convert_to_the_time_of_arrival),
	};

	harness_init(NULL);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
