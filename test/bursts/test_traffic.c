/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames pass whole and in order through every burst variant. Runs on each NIC profile. */

#include <stdlib.h>

#include "variants.h"

#define LENGTHS (1514 - 60 + 1)

/* Each length in turn, now and then; short frames between, to reach the wraps quickly. */
static uint32_t
length_of(uint32_t number)
{
	return number / LENGTHS % 8 == 0 ? 60 + number % LENGTHS : 60 + number % 23;
}

static struct port *
open_with_cache(const struct variant *variant, uint16_t rx_ring)
{
	struct port_config config = variant_config(variant);

	config.rx_ring = rx_ring;
	config.pool = pool_create_cached(rx_ring + 1280);
	return port_open(&config);
}

static void
forward(struct port *port, uint32_t first, unsigned int count)
{
	static uint8_t data[64][1514];
	struct rdmapmd_sim_frame frames[64] = {0};
	struct rte_mbuf *packets[64];

	for (unsigned int i = 0; i < count; i++) {
		frames[i] = (struct rdmapmd_sim_frame){data[i], length_of(first + i)};
		frame_numbered(data[i], first + i, frames[i].length);
	}
	assert_int_equal(rdmapmd_sim_inject(port->nic, frames, count), count);
	assert_int_equal(port_receive(port, 0, packets, 64), count);
	for (unsigned int i = 0; i < count; i++) {
		assert_int_equal(packets[i]->port, port->id);
		assert_mbuf_numbered(packets[i], first + i, frames[i].length);
	}
	port_send_all(port, 0, packets, count);
	for (unsigned int i = 0; i < count; i++)
		assert_wire_numbered(port, first + i, frames[i].length);
}

static void
every_length_is_forwarded_past_the_wrap_of_the_16_bit_counters(void **state)
{
	const uint64_t past_wrap = 65536 + 2048;
	struct port *port = open_with_cache(*state, 256);
	uint64_t first_block = rdmapmd_sim_counters(0).tx_descriptor_bytes / 64, bytes = 0;
	struct rte_eth_stats stats;
	uint32_t number = 0;

	while (number < past_wrap ||
	       rdmapmd_sim_counters(0).tx_descriptor_bytes / 64 - first_block < past_wrap) {
		unsigned int count = random_between(1, random_below(8) == 0 ? 64 : 4);

		forward(port, number, count);
		while (count-- > 0)
			bytes += length_of(number++);
	}
	assert_wire_empty(port);
	stats = port_stats(port);
	assert_int_equal(stats.ipackets, number);
	assert_int_equal(stats.opackets, number);
	assert_int_equal(stats.ibytes, bytes);
	assert_int_equal(stats.obytes, bytes);
	assert_int_equal(stats.ierrors + stats.oerrors + stats.imissed + stats.rx_nombuf, 0);
}

/* The array ends where the burst does, so that ASan sees a vector that reaches beyond it. */
static void
pass_one_burst(struct port *port, uint16_t size, unsigned int waiting)
{
	struct rte_mbuf **packets = malloc(size * sizeof(*packets) + 1);
	unsigned int received = 0;

	assert_int_equal(wire_inject_numbered(port, 0, waiting, 60), waiting);
	while (received < waiting) {
		uint16_t count = rte_eth_rx_burst(port->id, 0, packets, size);

		assert_in_range(count, 1, size);
		for (uint16_t i = 0; i < count; i++)
			assert_mbuf_numbered(packets[i], received + i, 60);
		port_send_all(port, 0, packets, count);
		while (count-- > 0)
			assert_wire_numbered(port, received++, 60);
	}
	assert_int_equal(rte_eth_rx_burst(port->id, 0, packets, size), 0);
	free(packets);
}

static void
any_burst_size_works(void **state)
{
	static const uint16_t large[] = {127, 128, 129, 255, 256, 257, 1023, 32767, 32768, 65535};
	struct port *port = open_with_cache(*state, 1024);

	for (uint16_t size = 1; size <= 70; size++) {
		pass_one_burst(port, size, size);
		pass_one_burst(port, size, 2 * size + 1);
	}
	for (unsigned int i = 0; i < RTE_DIM(large); i++)
		pass_one_burst(port, large[i], 600);
}

static void
a_burst_of_none_does_nothing(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	uint64_t doorbells = rdmapmd_sim_counters(0).doorbells;
	struct rte_mbuf *packet = NULL;

	wire_inject_numbered(port, 1, 1, 60);
	assert_int_equal(rte_eth_rx_burst(port->id, 0, &packet, 0), 0);
	assert_null(packet);
	assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 0), 0);
	rdmapmd_sim_settle();
	assert_int_equal(rdmapmd_sim_counters(0).doorbells, doorbells);
	assert_int_equal(rte_eth_rx_burst(port->id, 0, &packet, 1), 1);
	assert_mbuf_numbered(packet, 1, 60);
	rte_pktmbuf_free(packet);
}

static void
a_send_of_65535_takes_what_fits_and_leaves_the_rest(void **state)
{
	static struct rte_mbuf *packets[UINT16_MAX];
	struct port_config config = variant_config(*state);
	struct rte_mempool *pool = pool_create(UINT16_MAX, 64);
	struct port *port;
	uint16_t sent;

	config.tx_ring = 4096;
	port = port_open(&config);
	for (uint32_t i = 0; i < UINT16_MAX; i++)
		packets[i] = mbuf_numbered(pool, i, 60);
	sent = rte_eth_tx_burst(port->id, 0, packets, UINT16_MAX);
	assert_in_range(sent, 1024, UINT16_MAX - 1);
	port_send_all(port, 0, packets + sent, UINT16_MAX - sent);
	for (uint32_t i = 0; i < UINT16_MAX; i++)
		assert_wire_numbered(port, i, 60);
}

static void
a_full_send_ring_refuses_packets_and_then_resumes(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_mbuf *packet;
	struct port *port;
	uint32_t taken = 0;

	config.tx_ring = 64;
	port = port_open(&config);
	for (;; taken++) {
		packet = mbuf_numbered(port->pool, taken, 300);
		if (rte_eth_tx_burst(port->id, 0, &packet, 1) == 0)
			break;
	}
	assert_in_range(taken, 32, 512);
	assert_mbuf_numbered(packet, taken, 300);
	rdmapmd_sim_settle();
	port_send(port, 0, packet);
	for (uint32_t i = 0; i <= taken; i++)
		assert_wire_numbered(port, i, 300);
	assert_int_equal(port_stats(port).opackets, taken + 1);
	assert_int_equal(port_stats(port).oerrors, 0);
}

static void
the_smallest_rings_never_jam(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port;
	uint32_t number = 0;

	config.rx_ring = config.tx_ring = 16;
	port = port_open(&config);
	while (number < 2 * LENGTHS) {
		unsigned int count = random_between(1, 8);

		forward(port, number, count);
		number += count;
	}
}

static void
cleanup_returns_the_last_mbufs_of_an_idle_queue(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_mempool *pool = pool_create(128, 0);
	struct port *port = port_open(&config);
	struct rte_mbuf *packets[100];

	for (unsigned int count = 1; count <= RTE_DIM(packets); count += 3) {
		for (unsigned int i = 0; i < count; i++)
			packets[i] = mbuf_numbered(pool, i, 1000);
		assert_int_equal(rte_eth_tx_burst(port->id, 0, packets, count), count);
		assert_int_equal(rte_eth_tx_done_cleanup(port->id, 0, 0), 0);
		assert_int_equal(rte_mempool_in_use_count(pool), count);
		assert_int_equal(port_reclaim(port, 0), count);
		assert_pool_full(pool);
		for (unsigned int i = 0; i < count; i++)
			assert_wire_numbered(port, i, 1000);
		assert_wire_empty(port);
	}
}

/* Late reads show an mbuf that is freed, and so used again, before its completion. */
static void
buffers_outlive_a_slow_nic(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_mempool *pool = pool_create(400, 0);
	struct port *port = port_open(&config);
	uint32_t number = 0;

	rdmapmd_sim_set_delay(5, 5, test_seed());
	while (number < 5000) {
		struct rte_mbuf *packets[40];
		uint16_t count = random_between(1, RTE_DIM(packets));

		for (uint16_t i = 0; i < count; i++)
			packets[i] = mbuf_numbered(pool, number + i, 60 + (number + i) % 400);
		number += port_offer(port, 0, packets, count);
	}
	rdmapmd_sim_settle();
	for (uint32_t i = 0; i < number; i++)
		assert_wire_numbered(port, i, 60 + i % 400);
}

static struct rte_mbuf *
split_randomly(struct rte_mempool *pool, uint32_t number, uint32_t length, unsigned int segments)
{
	struct rte_mbuf *packet = NULL;
	uint8_t frame[1514];
	uint32_t offset = 0;

	frame_numbered(frame, number, length);
	while (segments-- > 0) {
		uint32_t left = length - offset;
		/* Often empty, or shorter than the header that a ConnectX-4 needs inline. */
		uint32_t most = random_below(2) == 0 ? RTE_MIN(left, 9U) : left / 2;
		uint32_t part = segments == 0 ? left : random_between(0, most);
		struct rte_mbuf *segment = mbuf_from(pool, frame + offset, part);

		offset += part;
		if (packet == NULL)
			packet = segment;
		else
			assert_ok(rte_pktmbuf_chain(packet, segment));
	}
	return packet;
}

static void
packets_split_anywhere_are_sent_whole(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_eth_dev_info info;
	struct port *port;

	config.conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port = port_open(&config);
	assert_ok(rte_eth_dev_info_get(port->id, &info));
	for (uint32_t number = 0; number < 1500; number += 4) {
		struct rte_mbuf *packets[4];

		for (uint32_t i = 0; i < 4; i++) {
			uint32_t most = random_below(4) ? 3 : info.tx_desc_lim.nb_mtu_seg_max;

			packets[i] =
				split_randomly(port->pool, number + i, 60 + (number + i) % LENGTHS,
					       random_between(1, most));
		}
		port_send_all(port, 0, packets, 4);
		for (uint32_t i = number; i < number + 4; i++)
			assert_wire_numbered(port, i, 60 + i % LENGTHS);
	}
}

static void
frames_shorter_than_60_bytes_are_sent(void **state)
{
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	uint8_t frame[60], sent[60];

	frame_numbered(frame, 1, sizeof(frame));
	for (uint32_t length = RTE_ETHER_HDR_LEN; length < 60; length++) {
		port_send(port, 0, mbuf_from(port->pool, frame, length));
		assert_in_range(rdmapmd_sim_capture(0, sent, sizeof(sent)), length, 60);
		assert_memory_equal(sent, frame, length);
	}
}

static void
each_queue_sends_its_own_packets_with_one_doorbell_a_burst(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_queues = 20});

	for (uint16_t queue = 0; queue < 20; queue++) {
		uint64_t doorbells = rdmapmd_sim_counters(0).doorbells;
		struct rte_mbuf *packets[48];

		for (unsigned int i = 0; i < RTE_DIM(packets); i++)
			packets[i] = mbuf_numbered(port->pool, queue * 100 + i, 60 + queue);
		port_send_all(port, queue, packets, RTE_DIM(packets));
		assert_int_equal(rdmapmd_sim_counters(0).doorbells, doorbells + 1);
		for (unsigned int i = 0; i < RTE_DIM(packets); i++)
			assert_wire_numbered(port, queue * 100 + i, 60 + queue);
		port_reclaim(port, queue);
	}
}

/* clang-format off */
HARNESS_MAIN(
	TEST_EACH_VARIANT(every_length_is_forwarded_past_the_wrap_of_the_16_bit_counters)
	TEST_EACH_VARIANT(any_burst_size_works)
	TEST_EACH_VARIANT(a_burst_of_none_does_nothing)
	TEST_EACH_VARIANT(a_send_of_65535_takes_what_fits_and_leaves_the_rest)
	TEST_EACH_VARIANT(a_full_send_ring_refuses_packets_and_then_resumes)
	TEST_EACH_VARIANT(the_smallest_rings_never_jam)
	TEST_EACH_VARIANT(cleanup_returns_the_last_mbufs_of_an_idle_queue)
	TEST_EACH_VARIANT(buffers_outlive_a_slow_nic)
	TEST_EACH_VARIANT(packets_split_anywhere_are_sent_whole)
	TEST_EACH_VARIANT(frames_shorter_than_60_bytes_are_sent)
	TEST(each_queue_sends_its_own_packets_with_one_doorbell_a_burst))
