/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx limits of dev_info, and the dump of a ring. */

#include <stdio.h>
#include <stdlib.h>

#include "paths.h"

/* The smallest mbufs that are allowed, and as many of them to a frame as are. */
static void
a_frame_can_have_the_most_segments_of_the_least_size(void **state)
{
	struct port *port = path_probe(
		state, (struct port_config){.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER});
	struct rte_eth_dev_info info = port_info(port);
	uint32_t length =
		info.rx_desc_lim.nb_seg_max * (info.min_rx_bufsize + RTE_PKTMBUF_HEADROOM) -
		RTE_PKTMBUF_HEADROOM - RTE_VLAN_HLEN;
	struct rte_mbuf *packet;

	port->pool = pool_create(1024, info.min_rx_bufsize);
	port->config.conf.rxmode.mtu = length - RTE_ETHER_HDR_LEN;
	port_configure(port);
	path_start(state, port);
	assert_int_equal(wire_inject_numbered(port, 1, 1, length), 1);
	assert_int_equal(port_receive(port, 0, &packet, 1), 1);
	assert_mbuf_numbered(packet, 1, length);
	assert_int_equal(packet->nb_segs, info.rx_desc_lim.nb_mtu_seg_max);
	rte_pktmbuf_free(packet);
}

static void
the_longest_frame_fits_the_smallest_ring(void **state)
{
	struct port *port = path_probe(
		state, (struct port_config){.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER |
								    RTE_ETH_RX_OFFLOAD_KEEP_CRC});
	struct rte_eth_dev_info info = port_info(port);
	uint32_t length = info.max_rx_pktlen - RTE_ETHER_CRC_LEN;

	port->config.rx_ring = info.rx_desc_lim.nb_min;
	port->config.conf.rxmode.mtu = info.max_mtu;
	port_configure(port);
	path_start(state, port);
	for (uint32_t i = 0; i < 100; i += 2) {
		assert_int_equal(wire_inject_numbered(port, i, 2, length), 2);
		assert_arrived(port, i, 2, length);
	}
}

static void
every_small_ring_holds_as_many_frames_as_asked(void **state)
{
	for (uint16_t size = 1; size <= 17; size++) {
		struct port *port =
			path_open(state, (struct port_config){.rx_ring = size,
							      .pool = pool_create_cached(512)});

		for (uint32_t i = 0, count = size; i < 40; i++, count = 1 + i % ((size + 1) / 2)) {
			assert_int_equal(wire_inject_numbered(port, i, count, 60), count);
			assert_arrived(port, i, count, 60);
		}
		port_close(port);
	}
}

static void
an_mtu_above_the_mbufs_turns_scatter_on(void **state)
{
	struct port *port;

	log_echo(false);
	port = path_open(state, (struct port_config){.conf.rxmode.mtu = 2031});
	assert_int_equal(log_count("scatter is on"), !path_strides(state));
	assert_int_equal(assert_received(port, SHAPE(.tags = 1, .length = 2049)).length, 2049);
	port_stop(port);

	port->pool = pool_create(1024, 128);
	port->config.conf.rxmode.mtu = 9000;
	assert_int_equal(port_try_configure(port), -ENOTSUP);
	assert_logged("Use larger mbufs");
}

static void
a_later_mtu_only_drops_what_does_not_fit(void **state)
{
	struct port *port = path_open(state, (struct port_config){.conf.rxmode.mtu = 2030});

	log_echo(false);
	assert_int_equal(assert_received(port, SHAPE(.tags = 1, .length = 2048)).length, 2048);
	assert_ok(rte_eth_dev_set_mtu(port->id, 9000));
	assert_not_received(port, SHAPE(.length = 2049));
	assert_int_equal(port_xstat(port, "rx_too_long_errors"), 1);
	port_stop(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
the_largest_ring_can_be_filled_and_read_in_one_burst(void **state)
{
	struct port *port =
		path_probe(state, (struct port_config){.conf.rxmode.mtu = RTE_ETHER_MIN_MTU});
	uint16_t size = port_info(port).rx_desc_lim.nb_max;
	struct rte_mbuf **packets = calloc(size, sizeof(*packets));

	port->config.rx_ring = size;
	port->pool = pool_create(size, 128);
	port_configure(port);
	path_start(state, port);
	for (int pass = 0; pass < 3; pass++) {
		for (uint32_t i = 0; i < size; i += 128)
			assert_int_equal(wire_inject_numbered(port, i, 128, 60), 128);
		assert_int_equal(rte_eth_rx_queue_count(port->id, 0), size);
		assert_int_equal(rte_eth_rx_descriptor_status(port->id, 0, size - 1),
				 RTE_ETH_RX_DESC_DONE);
		assert_int_equal(rte_eth_rx_burst(port->id, 0, packets, size), size);
		for (uint32_t i = 0; i < size; i++)
			assert_int_equal(frame_number(rte_pktmbuf_mtod(packets[i], void *)), i);
		rte_pktmbuf_free_bulk(packets, size);
		assert_arrived(port, 0, 0, 0);
	}
	free(packets);
}

static int
dump(const struct port *port, uint16_t offset, uint16_t count, char *text, size_t size)
{
	FILE *file = fmemopen(text, size, "w");
	int result = rte_eth_rx_descriptor_dump(port->id, 0, offset, count, file);

	fclose(file);
	return result;
}

static void
the_dump_shows_where_the_next_frames_go(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mbuf *packets[3];
	char text[2048], line[128];

	wire_inject_numbered(port, 0, 5, 60);
	assert_arrived(port, 0, 5, 60);
	wire_inject_numbered(port, 0, 3, 60);
	assert_ok(dump(port, 2, 1, text, sizeof(text)));
	assert_int_equal(port_receive(port, 0, packets, 3), 3);
	snprintf(line, sizeof(line), "WQE 7 segment 0: posted, address %p, length 2048,",
		 rte_pktmbuf_mtod(packets[2], void *));
	assert_ptr_equal(strstr(text, line), text);
	assert_non_null(strstr(text, "CQ index 5, with 3 completions waiting"));
	rte_pktmbuf_free_bulk(packets, 3);
	assert_ok(dump(port, 255, 1, text, sizeof(text)));
	assert_non_null(strstr(text, "WQE 7 segment 0: vacant"));

	log_echo(false);
	assert_int_equal(dump(port, 255, 2, text, sizeof(text)), -EINVAL);
	assert_logged("only 256 descriptors");
	port_stop(port);
	assert_int_equal(dump(port, 0, 1, text, sizeof(text)), -EINVAL);
	assert_logged("Start it first");
}

static void
the_dump_shows_a_striding_buffer(void **state)
{
	char text[2048];

	assert_ok(dump(path_open(state, (struct port_config){0}), 0, 4, text, sizeof(text)));
	assert_non_null(strstr(text, "WQE 3 segment 0: posted"));
	assert_non_null(strstr(text, "length 131072,"));
}

#define SMALL_STRIDES STRIDING ",mprq_log_stride_size=6,mprq_log_stride_num=9"
#define COPYING STRIDING ",mprq_max_memcpy_len=65535"

HARNESS_MAIN(MBUF_PATHS(a_frame_can_have_the_most_segments_of_the_least_size),
	     PATH(true, a_frame_can_have_the_most_segments_of_the_least_size, "striding",
		  "Striding", 256, COPYING),
	     ALL_PATHS(every_small_ring_holds_as_many_frames_as_asked),
	     ALL_PATHS(an_mtu_above_the_mbufs_turns_scatter_on),
	     MBUF_PATHS(a_later_mtu_only_drops_what_does_not_fit),
	     ALL_PATHS(the_longest_frame_fits_the_smallest_ring),
	     MBUF_PATHS(the_largest_ring_can_be_filled_and_read_in_one_burst),
	     PATH(true, the_largest_ring_can_be_filled_and_read_in_one_burst, "striding",
		  "Striding", 256, SMALL_STRIDES),
	     TEST(the_dump_shows_where_the_next_frames_go),
	     STRIDING_PATH(the_dump_shows_a_striding_buffer))
