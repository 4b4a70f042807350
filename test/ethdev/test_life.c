/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's life from probe to removal, the burst functions that it picks, and its limits. */

#include <string.h>

#include <rte_dev.h>

#include "variants.h"

static void
a_running_port_can_be_unplugged_and_plugged_again(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_create(1024, 0);
	struct resources before = resources_now();

	for (int round = 0; round < 3; round++) {
		struct port port = {.pool = pool};
		struct rte_eth_dev_info info;

		port.config = (struct port_config){.rx_queues = 1, .tx_queues = 1, .simd = 256};
		assert_ok(rte_dev_probe("net_rdmapmd7,iface=sim0"));
		assert_ok(rte_eth_dev_get_port_by_name("net_rdmapmd7", &port.id));
		assert_ok(rte_eth_dev_info_get(port.id, &info));
		assert_string_equal(info.driver_name, "net_rdmapmd");
		port.config.rx_ring = port.config.tx_ring = 64;
		rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_CAPTURE);
		port_configure(&port);
		port_start(&port);
		assert_traffic_flows(&port);
		wire_inject_numbered(&port, 0, 10, 60);
		port_send(&port, 0, mbuf_numbered(pool, 0, 60));

		rdmapmd_sim_set_stepped(false);
		assert_ok(rte_dev_remove(info.device));
		rdmapmd_sim_set_stepped(true);
		assert_false(rte_eth_dev_is_valid_port(port.id));
		assert_pool_full(pool);
		assert_resources(&before);
	}
}

static void
a_port_closes_at_every_stage_of_its_set_up(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_create(1024, 0);
	struct resources before = resources_now();

	for (int stage = 0; stage < 4; stage++) {
		struct port *port = port_probe(&(struct port_config){0});

		if (stage > 0)
			assert_ok(rte_eth_dev_configure(port->id, 2, 2, &port->config.conf));
		if (stage > 1)
			assert_ok(rte_eth_rx_queue_setup(port->id, 1, 64, 0, NULL, pool));
		if (stage > 2)
			assert_ok(rte_eth_tx_queue_setup(port->id, 1, 64, 0, NULL));
		port_close(port);
		assert_resources(&before);
	}
}

static void
two_ports_forward_to_each_other(void **state __rte_unused)
{
	struct port *ports[] = {port_open(&(struct port_config){0}),
				port_open(&(struct port_config){.nic = 1})};
	struct rte_mbuf *packets[50];

	for (unsigned int in = 0; in < 2; in++) {
		assert_int_equal(wire_inject_numbered(ports[in], 100 * in, 50, 500), 50);
		assert_int_equal(port_receive(ports[!in], 0, packets, 50), 0);
		assert_int_equal(port_receive(ports[in], 0, packets, 50), 50);
		port_send_all(ports[!in], 0, packets, 50);
		for (uint32_t i = 0; i < 50; i++)
			assert_wire_numbered(ports[!in], 100 * in + i, 500);
		assert_wire_empty(ports[in]);
	}
}

static void
a_port_is_reconfigured_with_more_and_fewer_queues(void **state __rte_unused)
{
	static const uint16_t counts[] = {4, 1, 7, 2};
	struct port *port = port_probe(&(struct port_config){.pool = pool_create(4096, 0)});
	uint64_t sent = 0;

	for (unsigned int i = 0; i < RTE_DIM(counts); i++) {
		port->config.rx_queues = port->config.tx_queues = counts[i];
		port->config.rx_ring = port->config.tx_ring = 512 >> i;
		port_configure(port);
		port_start(port);
		assert_traffic_flows(port);
		port_send(port, counts[i] - 1, mbuf_numbered(port->pool, i, 60));
		assert_wire_numbered(port, i, 60);
		port_stop(port);
		assert_pool_full(port->pool);
		sent += 4;
		assert_int_equal(port_stats(port).opackets, sent);
	}
}

static void
a_stop_sends_what_was_posted_and_gives_the_port_back_to_the_kernel(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_mbuf *packet = mbuf_numbered(port->pool, 1, 60);
	uint64_t to_kernel = rdmapmd_sim_counters(0).rx_to_kernel;

	assert_int_equal(rte_eth_tx_burst(port->id, 0, &packet, 1), 1);
	rdmapmd_sim_step();
	port_stop(port);
	assert_wire_numbered(port, 1, 60);
	assert_int_equal(wire_inject_numbered(port, 0, 1, 60), 0);
	assert_int_equal(rdmapmd_sim_counters(0).rx_to_kernel, to_kernel + 1);
}

static void
a_port_may_only_send_or_only_receive(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.pool = pool_create(512, 0)});
	struct rte_mbuf *packet;

	assert_ok(rte_eth_dev_configure(port->id, 0, 1, &port->config.conf));
	assert_ok(rte_eth_tx_queue_setup(port->id, 0, 64, 0, NULL));
	port_start(port);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), 0);
	port_send(port, 0, mbuf_numbered(port->pool, 1, 60));
	assert_wire_numbered(port, 1, 60);
	port_stop(port);

	assert_ok(rte_eth_dev_configure(port->id, 1, 0, &port->config.conf));
	assert_ok(rte_eth_rx_queue_setup(port->id, 0, 64, 0, NULL, port->pool));
	port_start(port);
	wire_inject_numbered(port, 2, 1, 60);
	assert_int_equal(port_receive(port, 0, &packet, 1), 1);
	assert_mbuf_numbered(packet, 2, 60);
	rte_pktmbuf_free(packet);
}

static void
a_pool_too_small_for_its_rings_is_named(void **state __rte_unused)
{
	struct rte_mempool *pool = pool_create(300, 0);
	struct port *port = port_probe(&(struct port_config){.pool = pool, .rx_ring = 512});

	port_configure(port);
	assert_int_equal(port_try_start(port), -ENOMEM);
	assert_logged(pool->name);
	assert_logged(
		"it has 300 mbufs free, and the ring of Rx queue 0 takes 512. Use a larger pool");

	port->config.rx_ring = 256;
	port->config.rx_queues = 2;
	port_configure(port);
	assert_int_equal(port_try_start(port), -ENOMEM);
	assert_logged("it has 44 mbufs free, and the ring of Rx queue 1 takes 256");
	assert_pool_full(pool);

	port->config.rx_ring = 128;
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
}

static void
the_advertised_limits_work_and_one_more_is_refused(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.pool = pool_create(33000, 1536)});
	struct rte_eth_conf *conf = &port->config.conf;
	struct rte_eth_dev_info info;

	assert_ok(rte_eth_dev_info_get(port->id, &info));
	assert_int_equal(rte_eth_dev_configure(port->id, info.max_rx_queues + 1, 1, conf), -EINVAL);
	assert_int_equal(rte_eth_dev_configure(port->id, 1, info.max_tx_queues + 1, conf), -EINVAL);
	port->config.rx_queues = info.max_rx_queues;
	port->config.tx_queues = info.max_tx_queues;
	port->config.rx_ring = info.rx_desc_lim.nb_min;
	port->config.tx_ring = info.tx_desc_lim.nb_min;
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
	port_send(port, info.max_tx_queues - 1, mbuf_numbered(port->pool, 1, 600));
	assert_wire_numbered(port, 1, 600);
	port_stop(port);

	port->config.rx_queues = port->config.tx_queues = 1;
	port->config.rx_ring = info.rx_desc_lim.nb_max + 1;
	assert_int_equal(port_try_configure(port), -EINVAL);
	port->config.rx_ring--;
	port->config.tx_ring = info.tx_desc_lim.nb_max + 1;
	assert_int_equal(port_try_configure(port), -EINVAL);
	port->config.tx_ring--;
	port_configure(port);
	port_start(port);
	assert_traffic_flows(port);
}

/* A 16-bit counter has no bit to spare here. */
static void
the_largest_rings_fill_and_drain(void **state)
{
	static struct rte_mbuf *packets[32768];
	struct port_config config = variant_config(*state);
	struct port *port = port_probe(&config);
	struct rte_eth_dev_info info;
	unsigned int size;

	assert_ok(rte_eth_dev_info_get(port->id, &info));
	size = info.rx_desc_lim.nb_max;
	assert_in_range(size, 8192, RTE_DIM(packets));
	port->config.rx_ring = size;
	port->config.tx_ring = info.tx_desc_lim.nb_max;
	port->pool = pool_create(2 * size, 1536);
	port_configure(port);
	port_start(port);
	for (int round = 0; round < 3; round++) {
		unsigned int count = wire_inject_numbered(port, 0, size + 1, 60), sent = 0;

		assert_in_range(count, size - 64, size);
		assert_int_equal(port_receive(port, 0, packets, count), count);
		while (sent < count && rte_eth_tx_burst(port->id, 0, packets + sent, 1) == 1)
			sent++;
		assert_true(sent > port->config.tx_ring / 2U - 64);
		port_send_all(port, 0, packets + sent, count - sent);
		port_reclaim(port, 0);
		for (uint32_t i = 0; i < count; i++)
			assert_wire_numbered(port, i, 60);
	}
}

static void
a_ring_size_is_rounded_up_to_a_power_of_two(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.rx_ring = 300, .tx_ring = 17});
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;

	assert_ok(rte_eth_rx_queue_info_get(port->id, 0, &rx));
	assert_ok(rte_eth_tx_queue_info_get(port->id, 0, &tx));
	assert_int_equal(rx.nb_desc, 512);
	assert_int_equal(tx.nb_desc, 32);
	assert_int_equal(wire_inject_numbered(port, 0, 600, 60), 512);
}

#ifdef RTE_ARCH_X86_64
#define VECTOR_128 "Vector SSE"
#define VECTOR_DEFAULT "Vector AVX2"
#else
#define VECTOR_128 "Vector Neon"
#define VECTOR_DEFAULT VECTOR_128
#endif

/* Without this, the other tests could all be running the same code. */
static void
a_variant_selects_the_code_that_it_is_named_for(void **state)
{
	static const char *const modes[][2] = {
		[VARIANT_reference] = {"Scalar", "Scalar, SEND"},
		[VARIANT_scalar] = {"Scalar, compressed", "Scalar, SEND"},
		[VARIANT_scalar_inline] = {"Scalar, compressed", "Scalar, SEND, inline"},
		[VARIANT_v128] = {VECTOR_128 ", compressed", VECTOR_128 ", eMPW"},
		[VARIANT_v128_offloads] = {VECTOR_128, VECTOR_128 ", eMPW, offloads"},
		[VARIANT_avx2] = {"Vector AVX2, compressed", "Vector AVX2, eMPW"},
		[VARIANT_avx2_fast_free] = {"Vector AVX2, compressed", "Vector AVX2, eMPW"},
		[VARIANT_avx2_plain] = {"Vector AVX2", "Scalar, SEND"},
		[VARIANT_avx2_inline] = {"Vector AVX2, compressed", "Vector AVX2, eMPW, inline"},
		[VARIANT_avx2_offloads] = {"Vector AVX2", "Vector AVX2, eMPW, offloads"},
		[VARIANT_avx512] = {"Vector AVX512, compressed", "Vector AVX512, eMPW"},
		[VARIANT_avx512_offloads] = {"Vector AVX512", "Vector AVX512, eMPW, offloads"},
		[VARIANT_striding] = {"Striding, compressed", VECTOR_DEFAULT ", eMPW"},
	};
	const char *const *expected = modes[(const struct variant *)*state - variants];
	struct port_config config = variant_config(*state);
	struct port *port = port_open(&config);
	uint64_t compressed = rdmapmd_sim_counters(0).rx_compressed;
	struct rte_eth_burst_mode mode;

	RTE_BUILD_BUG_ON(RTE_DIM(modes) != RTE_DIM(variants));
	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &mode));
	assert_string_equal(mode.info, expected[0]);
	wire_inject_numbered(port, 0, 200, 60);
	assert_int_equal(rdmapmd_sim_counters(0).rx_compressed != compressed,
			 strstr(mode.info, "compressed") != NULL);
	assert_ok(rte_eth_tx_burst_mode_get(port->id, 0, &mode));
	assert_string_equal(mode.info, expected[1]);
}

static uint64_t
buffer_reads_for(const char *devargs, uint16_t queues, uint32_t length)
{
	struct port *port =
		port_open(&(struct port_config){.devargs = devargs, .tx_queues = queues});
	uint64_t reads = rdmapmd_sim_counters(0).tx_buffer_reads;

	port_send(port, 0, mbuf_numbered(port->pool, 1, length));
	assert_wire_numbered(port, 1, length);
	port_close(port);
	return rdmapmd_sim_counters(0).tx_buffer_reads - reads;
}

static void
small_packets_go_inline_as_the_devargs_say(void **state __rte_unused)
{
	/* Without eMPW, txq_inline_max is the limit. */
	uint32_t longest = nic_generation() == 4 ? 290 : 268;

	assert_int_equal(buffer_reads_for(NULL, 7, 60), 1);
	assert_int_equal(buffer_reads_for(NULL, 8, longest), 0);
	assert_int_equal(buffer_reads_for(NULL, 8, longest + 1), 1);
	assert_int_equal(buffer_reads_for(INLINE ",txq_inline_mpw=0", 1, 60), 1);
	assert_int_equal(buffer_reads_for(INLINE ",txq_inline_mpw=400", 1, 400), 0);
	assert_int_equal(buffer_reads_for("txq_inline_min=192", 1, 192), 0);
	assert_int_equal(buffer_reads_for("txq_inline_min=192", 1, 193), 1);
}

static void
the_largest_inline_size_that_the_nic_allows_works(void **state __rte_unused)
{
	struct port *port = NULL;
	char devargs[64];
	uint32_t size;

	log_echo(false);
	for (size = 1024; port == NULL; size -= 4) {
		snprintf(devargs, sizeof(devargs), INLINE ",txq_inline_mpw=%u", size);
		log_clear();
		port = port_try_probe(&(struct port_config){.devargs = devargs, .tx_ring = 16});
		if (port == NULL)
			assert_logged("txq_inline_mpw=");
	}
	port_configure(port);
	port_start(port);
	for (uint32_t length = size - 40; length < size + 40; length++) {
		struct rte_mbuf *packets[] = {mbuf_numbered(port->pool, 1, length),
					      mbuf_numbered(port->pool, 2, length)};

		port_send_all(port, 0, packets, 2);
		assert_wire_numbered(port, 1, length);
		assert_wire_numbered(port, 2, length);
	}
}

static void
a_connectx4_gets_its_header_inline_and_no_striding(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_eth_burst_mode mode;

	assert_ok(rte_eth_tx_burst_mode_get(port->id, 0, &mode));
	assert_string_equal(mode.info, VECTOR_DEFAULT ", SEND");
	port_close(port_open(&(struct port_config){.nic = 1, .devargs = STRIDING}));
	assert_logged("mprq_en is off");
	port_probe(&(struct port_config){.nic = 1, .devargs = "txq_inline_min=0"});
	assert_logged("may need 18 bytes inline");
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest on_cx4[] = {
		TEST(a_connectx4_gets_its_header_inline_and_no_striding),
		TEST(small_packets_go_inline_as_the_devargs_say),
		TEST(the_largest_inline_size_that_the_nic_allows_works),
	};
	const struct CMUnitTest tests[] = {
		TEST(a_running_port_can_be_unplugged_and_plugged_again),
		TEST(a_port_closes_at_every_stage_of_its_set_up),
		TEST(two_ports_forward_to_each_other),
		TEST(a_port_is_reconfigured_with_more_and_fewer_queues),
		TEST(a_stop_sends_what_was_posted_and_gives_the_port_back_to_the_kernel),
		TEST(a_port_may_only_send_or_only_receive),
		TEST(a_pool_too_small_for_its_rings_is_named),
		TEST(the_advertised_limits_work_and_one_more_is_refused),
		TEST_VARIANT(the_largest_rings_fill_and_drain, reference),
		TEST_VARIANT(the_largest_rings_fill_and_drain, avx2),
		TEST_VARIANT(the_largest_rings_fill_and_drain, avx2_inline),
		TEST_VARIANT(the_largest_rings_fill_and_drain, avx512),
		TEST(a_ring_size_is_rounded_up_to_a_power_of_two),
		TEST(small_packets_go_inline_as_the_devargs_say),
		TEST(the_largest_inline_size_that_the_nic_allows_works),
		TEST_EACH_VARIANT(a_variant_selects_the_code_that_it_is_named_for)};

	harness_init(NULL);
	if (nic_generation() == 4)
		return harness_run(argc, argv, on_cx4, RTE_DIM(on_cx4));
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
