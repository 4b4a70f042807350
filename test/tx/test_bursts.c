/* SPDX-License-Identifier: BSD-3-Clause */

/* Every vector width, with every way to post, against what software makes of the same packets. */

#include <rte_cpuflags.h>
#include <rte_malloc.h>

#include "observe.h"

#define POOLS 11 /* More than the table has entries. */
#define MAX_BURST 70
#define OFFLOADS                                                        \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM | \
	 RTE_ETH_TX_OFFLOAD_VLAN_INSERT | RTE_ETH_TX_OFFLOAD_MULTI_SEGS)

/* What may differ between the packets of a burst. */
enum trait {
	POOL,
	CHECKSUM,
	TAG,
	CLONE,
	SHARED,
	CHAIN,
	EXTERNAL,
	TINY,
	TOO_LONG,
	TRAITS
};

static struct port *
open_at(void **state, const char *devargs)
{
	return port_open(&(struct port_config){
		.devargs = devargs, .simd = (uintptr_t)*state, .conf.txmode.offloads = OFFLOADS});
}

static void
the_burst_mode_names_the_width(void **state)
{
#ifdef RTE_ARCH_X86_64
	static const char *const names[] = {"Scalar", "Vector SSE",
					    "Vector AVX2", [4] = "Vector AVX512"};
#else
	static const char *const names[] = {"Scalar", "Vector Neon"};
#endif
	struct rte_eth_burst_mode mode;
	char expected[sizeof(mode.info)];

	snprintf(expected, sizeof(expected), "%s, %s, offloads", names[(uintptr_t)*state / 128],
		 nic_generation() == 4 || (uintptr_t)*state == 64 ? "SEND" : "eMPW");
	assert_ok(rte_eth_tx_burst_mode_get(open_at(state, "")->id, 0, &mode));
	assert_string_equal(mode.info, expected);
}

static void
free_buffer(void *buffer, void *arg __rte_unused)
{
	rte_free(buffer);
}

/* Moves the data of some of the packet's segments to buffers that have a free callback. */
static void
make_external(struct rte_mbuf *packet)
{
	for (struct rte_mbuf *seg = packet; seg != NULL; seg = seg->next) {
		uint16_t length = seg->data_len, size = length + 64;
		struct rte_mbuf_ext_shared_info *shared;
		void *buffer;

		if (random_below(3) == 0)
			continue;
		buffer = rte_malloc(NULL, size, 0);
		memcpy(buffer, rte_pktmbuf_mtod(seg, void *), length);
		shared = rte_pktmbuf_ext_shinfo_init_helper(buffer, &size, free_buffer, NULL);
		rte_pktmbuf_attach_extbuf(seg, buffer, (uintptr_t)buffer, size, shared);
		seg->data_len = length;
	}
}

static struct rte_mbuf *
make_packet(struct rte_mempool **pools, unsigned int traits, struct shape *shape)
{
	struct rte_mempool *pool = pools[traits & 1 << POOL ? random_below(POOLS) : 0];
	uint64_t flags = traits & 1 << TAG ? RTE_MBUF_F_TX_VLAN : 0;
	struct rte_mbuf *packet;

	*shape = (struct shape){.length = random_below(4) != 0 ? random_between(60, 330)
							       : random_between(1513, 1518),
				.tags = (traits & 1 << TAG) != 0,
				.tci = {random_below(UINT16_MAX)},
				.outer = random_flow(false, IPPROTO_UDP)};
	if (traits & 1 << TOO_LONG) {
		shape->length = 1519;
	} else if (traits & 1 << TINY) {
		shape->length = random_between(14, 24) + 4 * shape->tags;
		shape->ether_type = ETHER_TYPE_EXPERIMENTAL;
	}
	if (traits & 1 << CHECKSUM && shape->ether_type == 0)
		flags |= RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	packet = mbuf_to_send(pool, shape, flags, traits & 1 << CHAIN ? shape->length / 3 + 1 : 0);
	if (traits & 1 << EXTERNAL)
		make_external(packet);
	if (traits & 1 << CLONE) {
		struct rte_mbuf *direct = packet;

		packet = rte_pktmbuf_clone(direct, pools[0]);
		assert_non_null(packet);
		rte_pktmbuf_free(direct);
	}
	return packet;
}

/* A burst is like the last one but for a few packets, since each path has its own idea of usual. */
static void
send_random_burst(struct port *port, struct rte_mempool **pools, unsigned int usual)
{
	uint16_t count = random_below(2) ? 32 : random_between(1, MAX_BURST);
	unsigned int rarity = (unsigned int[]){2, 30, 1000}[random_below(3)];
	struct rte_mbuf *packets[MAX_BURST], *kept[MAX_BURST];
	struct rte_eth_stats expected = port_stats(port);
	struct rdmapmd_sim_counters before = rdmapmd_sim_counters(0);
	unsigned int stalls = 0;
	struct shape shapes[MAX_BURST];

	for (unsigned int i = 0; i < count; i++) {
		unsigned int traits = usual ^ (random_below(rarity) == 0) << random_below(TRAITS);

		packets[i] = make_packet(pools, traits, &shapes[i]);
		kept[i] = traits & 1 << SHARED ? packets[i] : NULL;
		if (kept[i] != NULL)
			rte_pktmbuf_refcnt_update(kept[i], 1);
	}
	rdmapmd_sim_count_doorbells(true);
	port_send_all(port, 0, packets, count);
	rdmapmd_sim_count_doorbells(false);
	for (unsigned int i = 0; i < count; i++) {
		if (shapes[i].length > 1518) {
			expected.oerrors++;
			stalls++;
		} else {
			assert_sent(port, &shapes[i]);
			expected.opackets++;
			expected.obytes += shapes[i].length;
		}
		rte_pktmbuf_free(kept[i]);
	}
	assert_wire_empty(port);
	assert_int_equal(port_stats(port).opackets, expected.opackets);
	assert_int_equal(port_stats(port).obytes, expected.obytes);
	assert_int_equal(port_stats(port).oerrors, expected.oerrors);
	/*
	 * What is posted goes out before a drop, a registration or a wait for room. A region that
	 * replaces another also asks, by a NOP, when the NIC is done with that one.
	 */
	stalls += 2 * (rdmapmd_sim_counters(0).registrations - before.registrations) + 1;
	assert_in_range(rdmapmd_sim_counters(0).doorbells - before.doorbells, 0, 1 + stalls);
}

static void
any_mix_of_packets_is_sent_and_freed(void **state)
{
	static const char *const settings[] = {"",
					       INLINE,
					       "txq_mpw_en=0",
					       "txq_inline_min=18",
					       ("txq_inline_min=50," INLINE),
					       "sq_db_nc=0",
					       "sq_db_nc=2"};
	struct rte_mempool *pools[POOLS];

	log_echo(false);
	for (unsigned int i = 0; i < POOLS; i++)
		pools[i] =
			i % 2 == 0 ? pool_create_cached(i == 0 ? 1500 : 400) : pool_create(200, 0);
	for (unsigned int i = 0; i < RTE_DIM(settings); i++) {
		struct port *port = open_at(state, settings[i]);
		unsigned int usual = 0;

		for (unsigned int burst = 0; burst < (i < 2 ? 240 : 60); burst++) {
			if (burst % 4 == 0)
				usual = random_below(3) == 0 ? 0
							     : 1 << random_below(TOO_LONG) |
								       1 << random_below(TINY);
			send_random_burst(port, pools, usual);
		}
		port_close(port);
	}
}

static void
send_numbered(struct port *port, struct rte_mempool *pool, uint32_t length, bool fits)
{
	struct rte_mbuf *packets[8];

	for (uint32_t i = 0; i < RTE_DIM(packets); i++)
		packets[i] = mbuf_numbered(pool, i, length);
	port_send_all(port, 0, packets, RTE_DIM(packets));
	for (uint32_t i = 0; fits && i < RTE_DIM(packets); i++)
		assert_wire_numbered(port, i, length);
	assert_wire_empty(port);
}

static void
a_new_mtu_binds_the_very_next_burst(void **state)
{
	struct port *port = open_at(state, "");

	log_echo(false);
	for (int i = 0; i < 3; i++)
		send_numbered(port, port->pool, 1200, true);
	assert_ok(rte_eth_dev_set_mtu(port->id, 1000));
	send_numbered(port, port->pool, 1200, false);
	assert_int_equal(port_xstat(port, "tx_too_long_errors"), 8);
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	send_numbered(port, port->pool, 1200, true);
}

static void
a_pool_made_again_in_the_same_place_gets_its_new_lkey(void **state)
{
	struct port *port = open_at(state, "");

	for (int life = 0; life < 3; life++) {
		struct rte_mempool *pool = pool_map(0, 1, 100);

		/* Enough to reach the last mbufs of its memory. */
		for (unsigned int i = 0; i < pool->size / 8 + 3; i++) {
			send_numbered(port, pool, 100, true);
			port_reclaim(port, 0);
		}
		/* These ask for their own completion, so the queue still expects more like them. */
		for (int i = 0; i < 4; i++)
			send_numbered(port, pool, 100, true);
		port_reclaim(port, 0);
		pool_free(pool);
	}
	assert_int_equal(port_stats(port).oerrors, 0);
}

static bool
has_width(unsigned int width)
{
#ifdef RTE_ARCH_X86_64
	return width <= 128 || rte_cpu_get_flag_enabled(width == 256 ? RTE_CPUFLAG_AVX2
								     : RTE_CPUFLAG_AVX512VBMI) > 0;
#else
	return width <= 128;
#endif
}

#define AT_WIDTH(function, width) TEST_IF(has_width(width), function, #width, width)
#define EACH_WIDTH(function)                                                      \
	AT_WIDTH(function, 64), AT_WIDTH(function, 128), AT_WIDTH(function, 256), \
		AT_WIDTH(function, 512)

HARNESS_MAIN(EACH_WIDTH(the_burst_mode_names_the_width),
	     EACH_WIDTH(any_mix_of_packets_is_sent_and_freed),
	     EACH_WIDTH(a_new_mtu_binds_the_very_next_burst),
	     EACH_WIDTH(a_pool_made_again_in_the_same_place_gets_its_new_lkey))
