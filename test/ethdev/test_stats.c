/* SPDX-License-Identifier: BSD-3-Clause */

/* Statistics, extended statistics and the private dump. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "observe.h"

static const struct rte_ether_addr group = {{1, 0, 0x5e, 0, 0, 7}};

static uint64_t
queue_xstat(const struct port *port, const char *direction, unsigned int queue, const char *what)
{
	char name[RTE_ETH_XSTATS_NAME_SIZE];

	snprintf(name, sizeof(name), "%s_q%u_%s", direction, queue, what);
	return port_xstat(port, name);
}

static void
each_queue_counts_its_packets_and_bytes(void **state)
{
	struct port_config config = rss_config(3, RSS_ALL);
	uint64_t packets[3] = {0}, bytes[3] = {0};
	struct rte_eth_stats stats;
	struct port *port;

	config.devargs = *state;
	config.tx_queues = 3;
	port = port_open(&config);
	for (unsigned int i = 0; i < 200; i++) {
		struct shape shape = {.outer = random_flow(false, 0), .length = 60 + 7 * i};
		uint16_t queue = assert_received(port, &shape).queue;

		packets[queue]++;
		bytes[queue] += shape.length;
		port_send(port, 2 - queue, mbuf_numbered(port->pool, i, shape.length));
	}
	for (unsigned int queue = 0; queue < 3; queue++) {
		assert_int_equal(queue_xstat(port, "rx", queue, "packets"), packets[queue]);
		assert_int_equal(queue_xstat(port, "rx", queue, "bytes"), bytes[queue]);
		assert_int_equal(queue_xstat(port, "tx", 2 - queue, "packets"), packets[queue]);
		assert_int_equal(queue_xstat(port, "tx", 2 - queue, "bytes"), bytes[queue]);
	}
	stats = port_stats(port);
	assert_int_equal(stats.ipackets, 200);
	assert_int_equal(stats.opackets, 200);
	assert_int_equal(stats.ibytes, bytes[0] + bytes[1] + bytes[2]);
	assert_int_equal(stats.obytes, stats.ibytes);
	assert_int_equal(stats.ierrors + stats.oerrors + stats.imissed + stats.rx_nombuf, 0);
}

static void
totals_cover_queues_that_have_no_counters_of_their_own(void **state __rte_unused)
{
	struct port_config config = rss_config(40, RSS_ALL);
	struct port *port;

	config.tx_queues = 40;
	port = port_open(&config);
	for (uint16_t i = 0; i < 200; i++) {
		assert_received(port, SHAPE(.outer = random_flow(false, 0)));
		port_send(port, i % 40, mbuf_numbered(port->pool, i, 60));
	}
	assert_int_equal(port_stats(port).ipackets, 200);
	assert_int_equal(port_stats(port).opackets, 200);
}

static void
totals_survive_a_restart_until_they_are_reset(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_eth_stats zero = {0}, stats;

	assert_traffic_flows(port);
	port_stop(port);
	assert_int_equal(port_stats(port).ipackets, 3);
	port_start(port);
	assert_traffic_flows(port);
	assert_int_equal(port_stats(port).ipackets, 6);
	assert_int_equal(port_stats(port).obytes, 600);
	assert_ok(rte_eth_stats_reset(port->id));
	stats = port_stats(port);
	assert_memory_equal(&stats, &zero, sizeof(zero));
	assert_traffic_flows(port);
	assert_int_equal(port_stats(port).opackets, 3);
}

static void
frames_that_find_no_buffer_are_missed(void **state __rte_unused)
{
	for (unsigned int round = 0; round < 2; round++) {
		struct port *port = port_open(&(struct port_config){.rx_ring = 64});

		/* The NIC's counter is never reset, and the second port must start from it. */
		assert_int_equal(port_stats(port).imissed, 0);
		assert_int_equal(wire_inject_numbered(port, 0, 100, 60), 64);
		assert_eventually(port_stats(port).imissed == 36);
		assert_int_equal(port_xstat(port, "rx_out_of_buffer"), 36);
		assert_int_equal(collect(port, NULL, 0), 64);
		assert_ok(rte_eth_stats_reset(port->id));
		assert_int_equal(port_stats(port).imissed, 0);
		port_close(port);
	}
}

static void
an_empty_pool_is_counted(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state, .rx_ring = 64, .pool = pool_create(64, 0)});
	struct rte_mbuf *packets[64];

	assert_int_equal(wire_inject_numbered(port, 0, 64, 60), 64);
	assert_int_equal(port_receive(port, 0, packets, 64), 64);
	assert_int_equal(collect(port, NULL, 0), 0);
	assert_true(port_stats(port).rx_nombuf > 0);
	rte_pktmbuf_free_bulk(packets, 64);
	assert_int_equal(collect(port, NULL, 0), 0);
	assert_ok(rte_eth_stats_reset(port->id));
	assert_received(port, SHAPE(0));
	assert_int_equal(port_stats(port).rx_nombuf, 0);
}

static void
hardware_counters_go_by_the_names_that_net_mlx5_uses(void **state __rte_unused)
{
	static const struct {
		const char *name;
		uint64_t value;
	} expected[] = {
		{"rx_unicast_packets", 3},   {"rx_unicast_bytes", 300},
		{"rx_multicast_packets", 1}, {"rx_multicast_bytes", 70},
		{"rx_broadcast_packets", 1}, {"rx_broadcast_bytes", 60},
		{"tx_unicast_packets", 3},   {"tx_unicast_bytes", 300},
		{"tx_multicast_packets", 0}, {"tx_broadcast_packets", 0},
		{"rx_phy_packets", 5},	     {"tx_phy_packets", 3},
		{"tx_phy_bytes", 312},	     {"rx_phy_crc_errors", 0},
		{"rx_good_packets", 5},
	};
	struct port *port = port_open(&(struct port_config){0});

	for (unsigned int round = 0; round < 2; round++) {
		for (unsigned int i = 0; i < RTE_DIM(expected); i++)
			assert_int_equal(port_xstat(port, expected[i].name), 0);
		assert_traffic_flows(port);
		assert_received(port, SHAPE(&group, .length = 70));
		assert_received(port, TO(&broadcast_address));
		for (unsigned int i = 0; i < RTE_DIM(expected); i++)
			assert_int_equal(port_xstat(port, expected[i].name), expected[i].value);
		assert_ok(rte_eth_xstats_reset(port->id));
	}
	/* That one is a level, and no count. */
	assert_true(port_xstat(port, "mr_pinned_bytes") > 0);
}

static void
assert_xstats_are_consistent(const struct port *port)
{
	static struct rte_eth_xstat_name names[512];
	static struct rte_eth_xstat values[512];
	int count = rte_eth_xstats_get_names(port->id, NULL, 0);

	assert_in_range(count, 20, RTE_DIM(names));
	assert_int_equal(rte_eth_xstats_get(port->id, NULL, 0), count);
	assert_int_equal(rte_eth_xstats_get(port->id, values, count - 1), count);
	assert_int_equal(rte_eth_xstats_get_names(port->id, names, count - 1), count);
	assert_int_equal(rte_eth_xstats_get_names(port->id, names, count), count);
	assert_int_equal(rte_eth_xstats_get(port->id, values, count), count);
	for (int i = 0; i < count; i++) {
		assert_int_equal(values[i].id, i);
		assert_int_equal(port_xstat(port, names[i].name), values[i].value);
		for (int j = 0; j < i; j++)
			assert_string_not_equal(names[i].name, names[j].name);
	}
}

static void
xstats_can_be_read_in_every_state(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.rx_queues = 2, .tx_queues = 3});

	assert_xstats_are_consistent(port);
	assert_ok(rte_eth_dev_configure(port->id, 2, 3, &port->config.conf));
	assert_xstats_are_consistent(port);
	assert_ok(rte_eth_xstats_reset(port->id));
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
	assert_xstats_are_consistent(port);
	port_stop(port);
	assert_xstats_are_consistent(port);
}

static void
the_private_dump_shows_the_device_and_its_memory(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	assert_ok(rte_eth_dev_priv_dump(port->id, file));
	port_configure(port);
	assert_ok(rte_eth_dev_priv_dump(port->id, file));
	port_start(port);
	assert_traffic_flows(port);
	assert_ok(rte_eth_dev_priv_dump(port->id, file));
	fclose(file);
	assert_non_null(strstr(text, "mlx5_0"));
	assert_non_null(strstr(text, "sim0"));
	assert_non_null(strstr(text, port->pool->name));
	free(text);
}

static void
a_port_is_not_charged_with_its_neighbours_overflow(void **state __rte_unused)
{
	static const struct rte_ether_addr other = {{2, 0, 0, 0, 0xb, 2}};
	struct port *ports[] = {
		port_open(&(struct port_config){.devargs = "mac=02:00:00:00:0b:01", .rx_ring = 64}),
		port_open(&(struct port_config){.devargs = "mac=02:00:00:00:0b:02", .rx_ring = 64}),
	};
	unsigned int total = 0;

	for (unsigned int flooded = 0; flooded < 2; flooded++) {
		struct rte_ether_addr full = other, busy = other;
		unsigned int lost = 164;

		full.addr_bytes[5] = 1 + flooded;
		busy.addr_bytes[5] = 2 - flooded;
		for (int i = 0; i < 164; i++) {
			inject(ports[0], TO(&full));
			assert_received(ports[!flooded], TO(&busy));
		}
		lost -= collect(ports[flooded], NULL, 0);
		assert_in_range(lost, 100, 132);
		assert_eventually(port_stats(ports[flooded]).imissed == lost);
		assert_int_equal(port_stats(ports[!flooded]).imissed, total);
		total += lost;
		/* Until the counter's cache has expired, a drop could still be this port's. */
		rte_delay_us_sleep(50000);
		port_stats(ports[flooded]);
	}
	assert_int_equal(port_xstat(ports[0], "rx_out_of_buffer"), total);
}

HARNESS_MAIN(TEST(a_port_is_not_charged_with_its_neighbours_overflow),
	     TEST_WITH(each_queue_counts_its_packets_and_bytes, "vector", ""),
	     TEST_WITH(each_queue_counts_its_packets_and_bytes, "scalar", SCALAR),
	     TEST_WITH(each_queue_counts_its_packets_and_bytes, "striding", STRIDING "," INLINE),
	     TEST(totals_cover_queues_that_have_no_counters_of_their_own),
	     TEST(totals_survive_a_restart_until_they_are_reset),
	     TEST(frames_that_find_no_buffer_are_missed),
	     TEST_WITH(an_empty_pool_is_counted, "vector", ""),
	     TEST_WITH(an_empty_pool_is_counted, "scalar", SCALAR),
	     TEST(hardware_counters_go_by_the_names_that_net_mlx5_uses),
	     TEST(xstats_can_be_read_in_every_state),
	     TEST(the_private_dump_shows_the_device_and_its_memory))
