/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames that do not simply fill one mbuf: scattered over several, or attached to a stride. */

#include <string.h>

#include "variants.h"

static struct port *
open_scattering(const char *devargs, uint16_t room, uint16_t mtu, unsigned int mbufs)
{
	return port_open(&(struct port_config){
		.devargs = devargs,
		.pool = pool_create(mbufs, room),
		.conf.rxmode = {.mtu = mtu, .offloads = RTE_ETH_RX_OFFLOAD_SCATTER},
		.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});
}

static void
every_jumbo_length_is_scattered_and_sent_again(void **state)
{
	struct port *port = open_scattering(*state, 600, 9000, 1024);

	for (uint32_t length = 60; length <= 9018; length++) {
		unsigned int count = 1 + length % 3;
		struct rte_mbuf *packets[3];

		assert_int_equal(wire_inject_numbered(port, length, count, length), count);
		assert_int_equal(port_receive(port, 0, packets, count), count);
		for (uint32_t i = 0; i < count; i++)
			assert_mbuf_numbered(packets[i], length + i, length);
		port_send_all(port, 0, packets, count);
		for (uint32_t i = 0; i < count; i++)
			assert_wire_numbered(port, length + i, length);
	}
}

static void
scatter_waits_for_mbufs_and_loses_none(void **state)
{
	struct port *port = open_scattering(*state, 256, 1500, 302);
	struct rte_mbuf *held[200];
	unsigned int taken = 0, count = 0;

	for (int round = 0; round < 100; round++) {
		taken += wire_inject_numbered(port, taken, 1, 1400);
		count += port_receive(port, 0, held + count, 1);
	}
	assert_in_range(count, 1, 99);
	assert_true(port_stats(port).rx_nombuf > 0);
	for (uint32_t i = 0; i < count; i++)
		assert_mbuf_numbered(held[i], i, 1400);
	rte_pktmbuf_free_bulk(held, count);

	assert_int_equal(port_receive(port, 0, held, RTE_DIM(held)), taken - count);
	for (uint32_t i = 0; i < taken - count; i++)
		assert_mbuf_numbered(held[i], count + i, 1400);
	rte_pktmbuf_free_bulk(held, taken - count);
	assert_traffic_flows(port);
}

static void
small_frames_are_copied_and_large_ones_attached(void **state __rte_unused)
{
	struct port *port =
		port_open(&(struct port_config){.devargs = STRIDING ",mprq_max_memcpy_len=200"});

	for (uint32_t length = 200; length <= 201; length++) {
		struct rte_mbuf *packet;

		wire_inject_numbered(port, 1, 1, length);
		assert_int_equal(port_receive(port, 0, &packet, 1), 1);
		assert_mbuf_numbered(packet, 1, length);
		assert_int_equal(RTE_MBUF_HAS_EXTBUF(packet) != 0, length > 200);
		rte_pktmbuf_free(packet);
	}
}

/* An application may write all over an mbuf's headroom and tailroom. */
static void
attached_mbufs_do_not_overlap(void **state)
{
	struct port *port = port_open(&(struct port_config){.devargs = *state});

	for (uint32_t first = 60; first <= 1514 - 16; first += 16) {
		struct rte_mbuf *packets[16];

		for (uint32_t i = 0; i < 16; i++) {
			assert_int_equal(wire_inject_numbered(port, i, 1, first + i), 1);
			assert_int_equal(port_receive(port, 0, &packets[i], 1), 1);
		}
		for (uint32_t i = 0; i < 16; i++) {
			assert_int_equal(rte_pktmbuf_headroom(packets[i]), RTE_PKTMBUF_HEADROOM);
			memset(packets[i]->buf_addr, 0xee, RTE_PKTMBUF_HEADROOM);
			memset(rte_pktmbuf_mtod_offset(packets[i], void *, first + i), 0xee,
			       rte_pktmbuf_tailroom(packets[i]));
		}
		for (uint32_t i = 0; i < 16; i++)
			assert_mbuf_numbered(packets[i], i, first + i);
		rte_pktmbuf_free_bulk(packets, 16);
	}
}

static void
held_mbufs_starve_no_ring_and_outlive_their_port(void **state __rte_unused)
{
	static struct rte_mbuf *held[3000];
	struct port *port =
		port_open(&(struct port_config){.devargs = STRIDING, .pool = pool_create(4096, 0)});
	struct port *other = port_open(&(struct port_config){.nic = 1});

	for (uint32_t i = 0; i < RTE_DIM(held); i += 50) {
		assert_int_equal(wire_inject_numbered(port, i, 50, 1000), 50);
		assert_int_equal(port_receive(port, 0, held + i, 50), 50);
	}
	assert_true(RTE_MBUF_HAS_EXTBUF(held[0]));
	assert_false(RTE_MBUF_HAS_EXTBUF(held[RTE_DIM(held) - 1]));
	port_close(port);

	/* The last of them frees the strides from inside the other port's burst. */
	port_send_all(other, 0, held, RTE_DIM(held));
	for (uint32_t i = 0; i < RTE_DIM(held); i++)
		assert_wire_numbered(other, i, 1000);
	assert_int_equal(log_count("net_rdmapmd"), 0);
}

static void
strides_that_the_nic_cannot_use_are_replaced(void **state __rte_unused)
{
	log_echo(false);
	assert_traffic_flows(port_open(&(struct port_config){
		.devargs = STRIDING ",mprq_log_stride_num=6,mprq_log_stride_size=6"}));
	assert_logged("mprq_log_stride_num must be from ");
}

static void
without_scatter_a_long_frame_is_lent_in_one_stride(void **state)
{
	struct port *port =
		port_open(&(struct port_config){.devargs = *state, .conf.rxmode.mtu = 8000});

	for (uint32_t length = 2000; length <= 8014; length += 97) {
		struct rte_mbuf *packet;

		assert_int_equal(wire_inject_numbered(port, length, 1, length), 1);
		assert_int_equal(port_receive(port, 0, &packet, 1), 1);
		assert_int_equal(packet->nb_segs, 1);
		assert_mbuf_numbered(packet, length, length);
		rte_pktmbuf_free(packet);
	}
}

#define COPYING STRIDING ",mprq_max_memcpy_len=65535"
#define SMALL_STRIDES STRIDING ",mprq_log_stride_size=6"
#define ODD_STRIDES STRIDING ",mprq_log_stride_size=9,mprq_max_memcpy_len=0"

HARNESS_MAIN(TEST_WITH(every_jumbo_length_is_scattered_and_sent_again, "compressed", ""),
	     TEST_WITH(every_jumbo_length_is_scattered_and_sent_again, "plain", PLAIN),
	     TEST_WITH(every_jumbo_length_is_scattered_and_sent_again, "attaching", STRIDING),
	     TEST_WITH(every_jumbo_length_is_scattered_and_sent_again, "copying", COPYING),
	     TEST_WITH(every_jumbo_length_is_scattered_and_sent_again, "64 bytes", SMALL_STRIDES),
	     TEST_WITH(scatter_waits_for_mbufs_and_loses_none, "descriptors", ""),
	     TEST_WITH(scatter_waits_for_mbufs_and_loses_none, "copying", COPYING),
	     TEST(small_frames_are_copied_and_large_ones_attached),
	     TEST_WITH(attached_mbufs_do_not_overlap, "2048 bytes", STRIDING),
	     TEST_WITH(attached_mbufs_do_not_overlap, "512 bytes", ODD_STRIDES),
	     TEST(held_mbufs_starve_no_ring_and_outlive_their_port),
	     TEST(strides_that_the_nic_cannot_use_are_replaced),
	     TEST_WITH(without_scatter_a_long_frame_is_lent_in_one_stride, "copying", COPYING))
