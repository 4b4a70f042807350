/* SPDX-License-Identifier: BSD-3-Clause */

/* When sent mbufs go back to their pools, and in what state. */

#include <rte_malloc.h>

#include "observe.h"

#define BUFFERS 1500
#define LENGTH 400

enum reentry {
	SENDS,
	CLEANS_UP,
	ASKS_STATUS,
	STOPS
};

static struct {
	struct port *port;
	struct rte_mempool *pool;
	enum reentry reentry;
	uint8_t (*data)[LENGTH];
	struct rte_mbuf_ext_shared_info shared[BUFFERS];
	unsigned int callbacks[BUFFERS];
	unsigned int sent, reported, depth, deepest;
} lender;

static bool lend_next(void);

static void
give_back(void *address __rte_unused, void *count)
{
	++*(unsigned int *)count;
	lender.depth++;
	lender.deepest = RTE_MAX(lender.deepest, lender.depth);
	rdmapmd_sim_settle();
	if (lender.reentry == SENDS)
		lend_next();
	else if (lender.reentry == CLEANS_UP)
		lender.reported += rte_eth_tx_done_cleanup(lender.port->id, 0, 0);
	else if (lender.reentry == ASKS_STATUS)
		rte_eth_tx_descriptor_status(lender.port->id, 0, 0);
	else if (count == &lender.callbacks[5])
		assert_ok(rte_eth_dev_tx_queue_stop(lender.port->id, 0));
	lender.depth--;
}

/* Sends an external buffer. Its number is taken first, since the burst may send others. */
static bool
lend_next(void)
{
	unsigned int number = lender.sent;
	struct rte_mbuf *packet;

	if (number == BUFFERS)
		return false;
	lender.sent++;
	packet = rte_pktmbuf_alloc(lender.pool);
	assert_non_null(packet);
	frame_numbered(lender.data[number], number, LENGTH);
	lender.shared[number] =
		(struct rte_mbuf_ext_shared_info){give_back, &lender.callbacks[number], 1};
	rte_pktmbuf_attach_extbuf(packet, lender.data[number], 0, LENGTH, &lender.shared[number]);
	rte_pktmbuf_append(packet, LENGTH);
	assert_int_equal(rte_eth_tx_burst(lender.port->id, 0, &packet, 1), 1);
	return true;
}

static void
open_lender(enum reentry reentry)
{
	memset(&lender, 0, sizeof(lender));
	lender.reentry = reentry;
	lender.port = port_open(&(struct port_config){.tx_ring = 1024});
	lender.pool = pool_create(BUFFERS, 0);
	lender.data = rte_malloc(NULL, sizeof(*lender.data) * BUFFERS, 0);
}

static void
assert_each_came_back_once(void)
{
	bool seen[BUFFERS] = {false};
	uint8_t frame[LENGTH];

	for (unsigned int i = 0; i < lender.sent; i++) {
		assert_int_equal(lender.callbacks[i], 1);
		assert_int_equal(rdmapmd_sim_capture(0, frame, LENGTH), LENGTH);
		assert_true(frame_is_numbered(frame, frame_number(frame), LENGTH));
		assert_false(seen[frame_number(frame)]);
		seen[frame_number(frame)] = true;
	}
	assert_pool_full(lender.pool);
	rte_free(lender.data);
}

static void
a_free_callback_may_use_the_queue(void **state)
{
	open_lender((uintptr_t)*state);
	while (lend_next())
		if (lender.sent % 300 == 0)
			rdmapmd_sim_settle();
	port_reclaim(lender.port, 0);
	assert_in_range(lender.deepest, 2, 16);
	assert_each_came_back_once();
}

static void
cleanups_inside_one_another_count_each_packet_once(void **state __rte_unused)
{
	unsigned int outer;

	open_lender(CLEANS_UP);
	for (int i = 0; i < 200; i++)
		lend_next();
	outer = port_reclaim(lender.port, 0);
	assert_int_equal(outer + lender.reported, 200);
	assert_each_came_back_once();
}

static void
a_free_callback_may_stop_the_queue(void **state __rte_unused)
{
	struct rte_mbuf *packet;

	open_lender(STOPS);
	for (int i = 0; i < 128; i++)
		lend_next();
	rdmapmd_sim_settle();
	packet = mbuf_numbered(lender.port->pool, 0, 60);
	assert_int_equal(rte_eth_tx_burst(lender.port->id, 0, &packet, 1), 0);
	rte_pktmbuf_free(packet);
	assert_each_came_back_once();
}

static void
send_many(struct port *port, struct rte_mempool *pool, unsigned int count, uint32_t length)
{
	struct rte_mbuf *packets[32];

	for (uint32_t i = 0; i < count; i++)
		packets[i] = mbuf_numbered(pool, i, length);
	assert_int_equal(rte_eth_tx_burst(port->id, 0, packets, count), count);
}

static void
polling_the_status_of_an_idle_queue_frees_everything(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.tx_ring = 2048});
	struct rte_mempool *pool = pool_create(2000, 0);

	for (int i = 0; i < 50; i++)
		send_many(port, pool, 31, 300);
	rdmapmd_sim_settle();
	/* The first of these asks for a completion, and the second is too short to. */
	send_many(port, pool, 32, 300);
	send_many(port, pool, 31, 300);
	rdmapmd_sim_settle();
	assert_int_equal(rte_eth_tx_descriptor_status(port->id, 0, 2047), RTE_ETH_TX_DESC_FULL);
	assert_in_range(rte_mempool_in_use_count(pool), 1, 31);
	for (int i = 0; i < 40; i++) {
		rte_eth_tx_descriptor_status(port->id, 0, 0);
		rdmapmd_sim_settle();
	}
	assert_int_equal(rte_eth_tx_descriptor_status(port->id, 0, 2047), RTE_ETH_TX_DESC_DONE);
	assert_pool_full(pool);
}

static void
asking_the_status_between_bursts_rings_no_doorbell(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	uint64_t wqes = rdmapmd_sim_counters(0).tx_descriptors;

	for (int burst = 0; burst < 20; burst++) {
		send_many(port, port->pool, 5, 60);
		for (uint16_t offset = 240; offset < 256; offset++)
			rte_eth_tx_descriptor_status(port->id, 0, offset);
		rdmapmd_sim_settle();
	}
	assert_int_equal(rdmapmd_sim_counters(0).tx_descriptors - wqes, 20);
}

static void
a_busy_queue_holds_few_completed_mbufs(void **state)
{
	struct port *port = port_open(&(struct port_config){.devargs = *state, .tx_ring = 8192});
	struct rte_mempool *pool = pool_create_cached(5000);

	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_DISCARD);
	/* A backlog, whose completions all come at once. */
	for (int i = 0; i < 128; i++)
		send_many(port, pool, 32, 400);
	for (unsigned int i = 0; i < 600; i++) {
		rdmapmd_sim_settle();
		send_many(port, pool, 32, i < 100 || i % 10 == 0 ? 400 : 60);
		assert_in_range(rte_mempool_in_use_count(pool), 0, i == 0 ? 63 + 32 : 31 + 32);
	}
}

/* A header before a chain whose last segment was cut off: the middle one keeps nb_segs 2. */
static struct rte_mbuf *
trimmed_chain(struct rte_mempool *pool)
{
	struct rte_mbuf *head = mbuf_numbered(pool, 0, 60);
	struct rte_mbuf *body = mbuf_numbered(pool, 1, 60);

	assert_ok(rte_pktmbuf_chain(head, body));
	body->nb_segs = 2;
	return head;
}

static void
a_cleanup_counts_packets_and_not_segments(void **state __rte_unused)
{
	struct port *port = port_open(
		&(struct port_config){.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct rte_mempool *pools[] = {pool_create(100, 0), pool_create(100, 0)};

	/* The change of pool has the first ones freed one by one, and the others in bulk. */
	for (int i = 0; i < 14; i++)
		port_send(port, 0, trimmed_chain(pools[i / 7]));
	assert_int_equal(rte_eth_tx_done_cleanup(port->id, 0, 0), 0);
	rdmapmd_sim_settle();
	assert_int_equal(rte_eth_tx_done_cleanup(port->id, 0, 9), 9);
	assert_pool_full(pools[0]);
	assert_int_equal(rte_mempool_in_use_count(pools[1]), 2 * 5);
	assert_int_equal(rte_eth_tx_done_cleanup(port->id, 0, 0), 5);
}

static void
assert_as_new(struct rte_mempool *pool, void *arg __rte_unused, void *object,
	      unsigned int index __rte_unused)
{
	struct rte_mbuf *mbuf = object;
	size_t offset = sizeof(*mbuf) + rte_pktmbuf_priv_size(pool);

	assert_int_equal(mbuf->nb_segs, 1);
	assert_null(mbuf->next);
	assert_int_equal(rte_mbuf_refcnt_read(mbuf), 1);
	assert_true(RTE_MBUF_DIRECT(mbuf));
	assert_ptr_equal(mbuf->buf_addr, (char *)mbuf + offset);
	assert_int_equal(rte_mbuf_iova_get(mbuf), rte_mempool_virt2iova(mbuf) + offset);
	assert_int_equal(mbuf->buf_len, rte_pktmbuf_data_room_size(pool));
	assert_int_equal(mbuf->priv_size, rte_pktmbuf_priv_size(pool));
}

static void
every_freed_mbuf_is_as_the_library_leaves_it(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state, .conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct rte_mempool *data = pool_create_cached(600);
	struct rte_mempool *clones =
		pool_adopt(rte_pktmbuf_pool_create(pool_name(), 600, 32, 24, 0, SOCKET_ID_ANY));

	for (unsigned int kind = 0; kind < 4; kind++) {
		for (unsigned int i = 0; i < 100; i++) {
			struct rte_mbuf *packet = trimmed_chain(data);
			struct rte_mbuf *other = NULL;

			if (kind & 1) {
				other = packet;
				packet = rte_pktmbuf_clone(other, clones);
				packet->next->nb_segs = 2;
			} else if (kind & 2) {
				other = packet;
				rte_pktmbuf_refcnt_update(packet, 1);
			}
			port_send(port, 0, packet);
			if (kind == 3)
				port_reclaim(port, 0);
			/* Some versions of the library leave it as it is. */
			if (other != NULL && rte_mbuf_refcnt_read(other->next) == 1)
				other->next->nb_segs = 1;
			rte_pktmbuf_free(other);
		}
		port_reclaim(port, 0);
		rte_mempool_obj_iter(data, assert_as_new, NULL);
		rte_mempool_obj_iter(clones, assert_as_new, NULL);
	}
}

HARNESS_MAIN(TEST_WITH(a_free_callback_may_use_the_queue, "burst", SENDS),
	     TEST_WITH(a_free_callback_may_use_the_queue, "cleanup", CLEANS_UP),
	     TEST_WITH(a_free_callback_may_use_the_queue, "status", ASKS_STATUS),
	     TEST(cleanups_inside_one_another_count_each_packet_once),
	     TEST(a_free_callback_may_stop_the_queue),
	     TEST(polling_the_status_of_an_idle_queue_frees_everything),
	     TEST(a_cleanup_counts_packets_and_not_segments),
	     TEST(asking_the_status_between_bursts_rings_no_doorbell),
	     TEST_WITH(a_busy_queue_holds_few_completed_mbufs, "pointers", ""),
	     TEST_WITH(a_busy_queue_holds_few_completed_mbufs, "inline", INLINE),
	     TEST_WITH(every_freed_mbuf_is_as_the_library_leaves_it, "pointers", ""),
	     TEST_WITH(every_freed_mbuf_is_as_the_library_leaves_it, "inline", INLINE))
