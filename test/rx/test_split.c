/* SPDX-License-Identifier: BSD-3-Clause */

/* Buffer split: each segment of a frame from a pool of its own. */

#include <rte_malloc.h>

#include "paths.h"

#define SPLIT(pool, bytes, skip)                                              \
	{                                                                     \
		.split = {.mp = (pool), .length = (bytes), .offset = (skip) } \
	}

static int
try_split(struct port *port, union rte_eth_rxseg *segments, uint16_t count, uint64_t offloads)
{
	struct rte_eth_rxconf conf = {.rx_seg = segments,
				      .rx_nseg = count,
				      .offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | offloads};

	return rte_eth_rx_queue_setup(port->id, 0, port->config.rx_ring, SOCKET_ID_ANY, &conf,
				      NULL);
}

static struct port *
open_split(void **state, union rte_eth_rxseg *segments, uint16_t count, uint64_t offloads)
{
	struct port *port = path_probe(
		state, (struct port_config){.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});

	port_configure(port);
	assert_ok(try_split(port, segments, count, offloads));
	path_start(state, port);
	return port;
}

/* Segments beyond those described come whole from the last pool. */
static void
assert_cut(const struct rte_mbuf *packet, const union rte_eth_rxseg *segments, unsigned int count)
{
	uint32_t left = packet->pkt_len;
	const char *reason;

	assert_ok(rte_mbuf_check(packet, 1, &reason));
	for (unsigned int i = 0; packet != NULL; i++, packet = packet->next) {
		struct rte_eth_rxseg_split split =
			i < count
				? segments[i].split
				: (struct rte_eth_rxseg_split){.mp = segments[count - 1].split.mp};
		uint32_t length = split.length ?: rte_pktmbuf_data_room_size(split.mp);

		assert_ptr_equal(packet->pool, split.mp);
		assert_int_equal(packet->data_off,
				 split.offset + (i == 0 ? RTE_PKTMBUF_HEADROOM : 0));
		assert_int_equal(packet->data_len, RTE_MIN(left, length));
		assert_int_not_equal(packet->data_len, 0);
		left -= packet->data_len;
	}
}

static void
forward_every_length(struct port *port, const union rte_eth_rxseg *segments, unsigned int count)
{
	for (uint32_t length = 60; length <= 1514; length++) {
		unsigned int frames = 1 + length % 11;
		struct rte_mbuf *packets[11];

		assert_int_equal(wire_inject_numbered(port, length, frames, length), frames);
		assert_int_equal(port_receive(port, 0, packets, frames), frames);
		for (uint32_t i = 0; i < frames; i++) {
			assert_mbuf_numbered(packets[i], length + i, length);
			assert_cut(packets[i], segments, count);
		}
		rte_pktmbuf_free_bulk(packets + 1, frames - 1);
		port_send(port, 0, packets[0]);
		assert_wire_numbered(port, length, length);
	}
}

static void
frames_are_cut_at_the_given_lengths_and_offsets(void **state)
{
	struct rte_mempool *small = pool_create(600, 128);
	union rte_eth_rxseg segments[] = {
		SPLIT(small, 42, 2), SPLIT(pool_create_cached(600), 20, 7), SPLIT(small, 100, 0),
		SPLIT(pool_create(900, 400), 300, 64)};

	forward_every_length(open_split(state, segments, 4, RTE_ETH_RX_OFFLOAD_SCATTER), segments,
			     4);
}

static void
payloads_go_to_external_memory(void **state)
{
	const size_t size = (size_t)512 * 2048;
	int socket = heap_create();
	struct rte_pktmbuf_extmem memory = {rte_malloc_socket(NULL, size, 4096, socket), 0, size,
					    2048};
	struct rte_mempool *outside;
	union rte_eth_rxseg segments[2];
	struct rte_mbuf *packet;
	struct port *port;

	assert_non_null(memory.buf_ptr);
	memory.buf_iova = (uintptr_t)memory.buf_ptr;
	outside = pool_adopt(rte_pktmbuf_pool_create_extbuf(pool_name(), 512, 0, 0, 2048,
							    SOCKET_ID_ANY, &memory, 1));
	segments[0] = (union rte_eth_rxseg)SPLIT(pool_create(512, 64), 64, 0);
	segments[1] = (union rte_eth_rxseg)SPLIT(outside, 0, 0);
	port = open_split(state, segments, 2, 0);
	forward_every_length(port, segments, 2);

	wire_inject_numbered(port, 1, 1, 500);
	assert_int_equal(port_receive(port, 0, &packet, 1), 1);
	assert_false(RTE_MBUF_HAS_EXTBUF(packet));
	assert_true(RTE_MBUF_HAS_EXTBUF(packet->next));
	assert_in_range(RTE_PTR_DIFF(packet->next->buf_addr, memory.buf_ptr), 0, size - 1);
	rte_pktmbuf_free(packet);
	port_close(port);
	pool_free(outside);
	rte_free(memory.buf_ptr);
	heap_destroy();
}

static void
a_queue_waits_for_the_pool_that_ran_out(void **state)
{
	union rte_eth_rxseg segments[] = {SPLIT(pool_create(1024, 64), 64, 0),
					  SPLIT(pool_create(140, 0), 0, 0)};
	struct port *port = open_split(state, segments, 2, 0);
	struct rte_mbuf *held[200];
	unsigned int count = 0;

	while (wire_inject_numbered(port, count, 1, 300) == 1)
		count += port_receive(port, 0, &held[count], 1);
	assert_int_equal(count, 140);
	assert_true(port_stats(port).rx_nombuf > 0);
	for (uint32_t i = 0; i < count; i++)
		assert_mbuf_numbered(held[i], i, 300);
	rte_pktmbuf_free_bulk(held, count);
	assert_arrived(port, 0, 0, 0);
	assert_int_equal(wire_inject_numbered(port, 0, 128, 300), 128);
	assert_arrived(port, 0, 128, 300);
}

static void
a_split_that_cannot_work_says_why(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	struct rte_mempool *few = pool_create(100, 0);
	union rte_eth_rxseg segments[] = {SPLIT(pool_create(512, 64), 64, 0), SPLIT(few, 0, 0)};
	char message[128];

	log_echo(false);
	port_configure(port);
	assert_ok(try_split(port, segments, 2, 0));
	assert_int_equal(port_try_start(port), -ENOMEM);
	snprintf(message, sizeof(message),
		 "\"%s\" is too small: it has 100 mbufs free, and the ring of Rx queue 0 takes 128",
		 few->name);
	assert_logged(message);
}

static void
a_split_queue_of_a_striding_port_does_not_stride(void **state __rte_unused)
{
	union rte_eth_rxseg segments[] = {SPLIT(pool_create(512, 64), 64, 0),
					  SPLIT(pool_create(512, 0), 0, 0)};
	void *path = &(struct path){"Scalar", 256, STRIDING};

	log_echo(false);
	forward_every_length(open_split(&path, segments, 2, 0), segments, 2);
	assert_logged("mprq_en is ignored");
}

static void
as_many_segments_as_advertised_can_be_described(void **state)
{
	struct port *port = path_probe(state, (struct port_config){0});
	uint16_t count = port_info(port).rx_seg_capa.max_nseg;
	struct rte_mempool *pools[] = {pool_create(512, 128), pool_create(512, 128)};
	union rte_eth_rxseg segments[64];
	struct rte_mbuf *packet;

	assert_in_range(count, 16, RTE_DIM(segments));
	for (uint16_t i = 0; i < count; i++)
		segments[i] = (union rte_eth_rxseg)SPLIT(pools[i % 2], 1518 / count + 1, i);
	port_configure(port);
	assert_ok(try_split(port, segments, count, 0));
	path_start(state, port);
	wire_inject_numbered(port, 1, 1, 1514);
	assert_int_equal(port_receive(port, 0, &packet, 1), 1);
	assert_int_equal(packet->nb_segs, count);
	assert_cut(packet, segments, count);
	assert_mbuf_numbered(packet, 1, 1514);
	rte_pktmbuf_free(packet);
}

HARNESS_MAIN(MBUF_PATHS(frames_are_cut_at_the_given_lengths_and_offsets),
	     MBUF_PATHS(payloads_go_to_external_memory),
	     MBUF_PATHS(a_queue_waits_for_the_pool_that_ran_out),
	     TEST(a_split_queue_of_a_striding_port_does_not_stride),
	     TEST(a_split_that_cannot_work_says_why),
	     MBUF_PATHS(as_many_segments_as_advertised_can_be_described))
