/* SPDX-License-Identifier: BSD-3-Clause */

/* Whatever a port accepts or reports is checked against the wire, with no driver as a reference. */

#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>

#include <rte_dev.h>

#include "pair.h"

#define ROUNDS 400

/* ---- Checksums and hashes ---- */

static void
assert_verdict(uint64_t flags, uint64_t good, uint64_t bad, bool is_wrong, bool is_plain)
{
	flags &= good | bad;
	assert_int_not_equal(flags, is_wrong ? good : bad);
	if (is_plain)
		assert_int_equal(flags, is_wrong ? bad : good);
}

/* Without a rule for the tunnel, the flags are about the outer headers. */
static void
checksum_flags_tell_the_truth(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state, .conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM});

	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct shape shape = random_shape(300);
		const struct datagram *ip = &shape.outer;
		uint64_t flags = assert_received(port, &shape).ol_flags;
		bool is_ip = shape.ether_type == 0;
		bool is_plain =
			is_ip && shape.tags < 2 && ip->options == 0 && ip->fragment == WHOLE;
		bool has_l4 = is_ip && shape.tunnel == NO_TUNNEL &&
			      (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP);
		bool bad_ip = is_ip && !ip->ipv6 && ip->bad_ip_checksum;

		assert_verdict(flags, RTE_MBUF_F_RX_IP_CKSUM_GOOD, RTE_MBUF_F_RX_IP_CKSUM_BAD,
			       bad_ip, is_plain && !ip->ipv6);
		/* A packet whose IP header is wrong is bad, whatever is said of the rest. */
		if (!bad_ip)
			assert_verdict(flags, RTE_MBUF_F_RX_L4_CKSUM_GOOD,
				       RTE_MBUF_F_RX_L4_CKSUM_BAD,
				       has_l4 && ip->fragment == WHOLE && ip->bad_l4_checksum,
				       is_plain && has_l4);
	}
}

/* Under a key of zeros every hash is 0. */
static void
a_frame_has_a_hash_exactly_if_it_was_hashed(void **state)
{
	for (unsigned int round = 0; round < 8; round++) {
		uint8_t key[RSS_KEY_SIZE] = {0};
		uint64_t types = round & 2 ? RTE_ETH_RSS_IPV4 : RTE_ETH_RSS_UDP;
		struct port_config config = rss_config(round & 4 ? 1 : 3, types);
		struct port *port;

		for (unsigned int i = 0; round % 2 && i < sizeof(key); i++)
			key[i] = random_below(256);
		config.devargs = *state;
		config.conf.rx_adv_conf.rss_conf.rss_key = key;
		config.conf.rx_adv_conf.rss_conf.rss_key_len = sizeof(key);
		port = port_open(&config);
		for (unsigned int i = 0; i < 6; i++) {
			struct shape shape = {.outer = random_flow(i % 2, i & 2 ? IPPROTO_TCP : 0)};
			bool hashed = types == RTE_ETH_RSS_UDP ? !(i & 2) : i % 2 == 0;
			struct arrival arrival = assert_received(port, &shape);

			assert_int_equal(!!(arrival.ol_flags & RTE_MBUF_F_RX_RSS_HASH), hashed);
			if (hashed)
				assert_int_equal(arrival.hash, flow_hash(key, &shape.outer,
									 types == RTE_ETH_RSS_UDP));
		}
		port_close(port);
	}
}

static void
a_prepared_packet_gets_the_checksums_that_it_asks_for(void **state)
{
	struct port *port = port_open(
		&(struct port_config){.devargs = *state, .conf.txmode.offloads = TX_CHECKSUMS});
	unsigned int sent = 0;

	log_echo(false);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct shape shape = {.tags = random_below(3), .length = random_between(60, 400)};
		struct rte_mbuf *packet;

		shape.tunnel = random_below(2) ? random_below(IN_MPLS_GRE + 1) : NO_TUNNEL;
		shape.label = random_below(4) == 0 ? 99 : 0;
		shape.outer = random_flow(random_below(2), random_below(2) ? IPPROTO_TCP : 0);
		shape.inner = random_flow(random_below(2), random_below(2) ? IPPROTO_TCP : 0);
		packet = mbuf_with_long_l2(port->pool, &shape);
		if (rte_eth_tx_prepare(port->id, 0, &packet, 1) == 0) {
			assert_true(shape.tunnel != NO_TUNNEL || shape.label != 0);
			rte_pktmbuf_free(packet);
			continue;
		}
		port_send(port, 0, packet);
		assert_sent(port, &shape);
		sent++;
	}
	assert_true(sent > ROUNDS / 4);
}

/* ---- Settings, whoever made them ---- */

/* Returns the MTU that the interface must now have at least. */
static uint16_t
configure_mtu(struct port *port, uint16_t mtu)
{
	int ret;

	port_stop(port);
	port->config.conf.rxmode.mtu = mtu;
	ret = port_try_configure(port);
	if (ret != 0) {
		port->config.conf.rxmode.mtu = interface_mtu(0);
		port_configure(port);
	}
	port_start(port);
	/* ethdev cannot tell a configuration of 1,500 from one that names no MTU. */
	return ret == 0 && mtu != RTE_ETHER_MTU ? mtu : 0;
}

/* By `ip link`, a call or a configuration, with or without the right to change the interface. */
static void
the_mtu_that_a_port_reports_is_the_one_in_force(void **state)
{
	static const uint16_t mtus[] = {600, 800, 1500, 4000, 9000};
	struct port *port = port_open(&(struct port_config){
		.devargs = *state, .rx_ring = 32, .pool = pool_create(128, 9216)});

	log_echo(false);
	for (unsigned int round = 0; round < 40; round++) {
		uint16_t mtu = mtus[random_below(RTE_DIM(mtus))];
		unsigned int way = random_below(3);

		if (way == 0)
			set_interface_mtu(0, mtu);
		assert_ok(rdmapmd_sim_set_capability(CAP_NET_ADMIN, random_below(2)));
		if (way == 1 && rte_eth_dev_set_mtu(port->id, mtu) == 0)
			assert_int_equal(interface_mtu(0), mtu);
		if (way == 2) {
			mtu = configure_mtu(port, mtu);
			assert_true(mtu <= interface_mtu(0));
		}
		assert_ok(rdmapmd_sim_set_capability(CAP_NET_ADMIN, true));
		mtu = interface_mtu(0);
		assert_eventually(mtu_of(port) == mtu);
		assert_received(port, SHAPE(.length = mtu + RTE_ETHER_HDR_LEN));
		assert_not_received(port, SHAPE(.length = mtu + 100));
		port_send(port, 0, mbuf_numbered(port->pool, round, mtu + RTE_ETHER_HDR_LEN));
		assert_wire_numbered(port, round, mtu + RTE_ETHER_HDR_LEN);
	}
	port_close(port);
	set_interface_mtu(0, RTE_ETHER_MTU);
}

static void
the_address_that_a_port_reports_is_the_interfaces(void **state __rte_unused)
{
	const struct rte_ether_addr changed = {{2, 0, 0, 0, 0x77, 1}};
	struct port *port = port_open(&(struct port_config){.filtered = true});
	struct rte_ether_addr told;
	unsigned int copies;

	run_command("ip link set sim0 address 02:00:00:00:77:01");
	rdmapmd_sim_sync();
	port_stop(port);
	port_configure(port);
	port_start(port);
	assert_ok(rte_eth_macaddr_get(port->id, &told));
	copies = offer(port, TO(&changed)).copies;
	run_command("ip link set sim0 address 02:00:00:00:af:00");
	rdmapmd_sim_sync();
	assert_memory_equal(&told, &changed, sizeof(told));
	assert_int_equal(copies, 1);
}

static void
point_elsewhere(struct rte_mempool *pool __rte_unused, void *buffers, void *object,
		unsigned int index)
{
	struct rte_mbuf *mbuf = object;

	mbuf->buf_addr = RTE_PTR_ADD(buffers, index * 4096);
	rte_mbuf_iova_set(mbuf, (uintptr_t)mbuf->buf_addr);
}

static void
a_port_that_starts_on_the_programs_own_buffers_receives_into_them(void **state __rte_unused)
{
	const size_t size = 128 * 4096;
	void *buffers =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct port *port =
		port_probe(&(struct port_config){.rx_ring = 64, .pool = pool_create(128, 0)});

	assert_ok(rte_extmem_register(buffers, size, NULL, 0, 4096));
	assert_ok(rte_dev_dma_map(port->device, buffers, (uintptr_t)buffers, size));
	rte_mempool_obj_iter(port->pool, point_elsewhere, buffers);
	if (port_try_configure(port) == 0 && port_try_start(port) == 0)
		assert_traffic_flows(port);
	port_stop(port);
	assert_ok(rte_dev_dma_unmap(port->device, buffers, (uintptr_t)buffers, size));
	port_close(port);
	assert_ok(rte_extmem_unregister(buffers, size));
	munmap(buffers, size);
}

/* ---- Counters ---- */

/* Two ports of one function, of which only the first is ever offered more than it can hold. */
static void
each_port_counts_its_own_frames(void **state __rte_unused)
{
	static const struct rte_ether_addr own[] = {{{2, 9, 0, 0, 0, 1}}, {{2, 9, 0, 0, 0, 2}}};
	static const char *const devargs[] = {"mac=02:09:00:00:00:01", "mac=02:09:00:00:00:02"};
	uint64_t offered[2] = {0}, received[2] = {0}, bytes[2] = {0};

	for (unsigned int i = 0; i < 2; i++)
		ports[i] = port_open(&(struct port_config){.devargs = devargs[i], .rx_ring = 32});
	for (unsigned int round = 0; round < 16; round++) {
		unsigned int i = round % 2, length = random_between(60, 1514), got;

		for (unsigned int left = random_below(i == 0 ? 80 : 16); left > 0; left--) {
			inject(ports[i], SHAPE(.destination = &own[i], .length = length));
			offered[i]++;
		}
		got = collect(ports[i], NULL, 0);
		received[i] += got;
		bytes[i] += (uint64_t)got * length;
	}
	assert_true(received[0] < offered[0]);
	for (unsigned int i = 0; i < 2; i++) {
		assert_int_equal(port_stats(ports[i]).ipackets, received[i]);
		assert_int_equal(port_stats(ports[i]).ibytes, bytes[i]);
		/* The kernel reads the NIC's counter only now and then. */
		assert_eventually(port_stats(ports[i]).imissed == offered[i] - received[i]);
	}
}

/* Each packet that a burst takes is on the wire and counted as sent, or counted as an error. */
static void
the_tx_counters_agree_with_the_wire(void **state)
{
	struct port *port = port_open(&(struct port_config){
		.devargs = *state,
		.conf.txmode.offloads =
			RTE_ETH_TX_OFFLOAD_VLAN_INSERT | RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});
	struct rdmapmd_sim_counters before = rdmapmd_sim_counters(0), after;
	struct rte_eth_stats stats;

	log_echo(false);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct shape shape = {.tags = random_below(2), .length = random_between(64, 1800)};

		port_send(port, 0,
			  mbuf_to_send(port->pool, &shape, shape.tags ? RTE_MBUF_F_TX_VLAN : 0,
				       random_below(2) * 500));
	}
	after = rdmapmd_sim_counters(0);
	stats = port_stats(port);
	assert_int_equal(stats.opackets, after.tx_frames - before.tx_frames);
	assert_int_equal(stats.obytes, after.tx_bytes - before.tx_bytes);
	assert_int_equal(stats.opackets + stats.oerrors, ROUNDS);
}

#define EACH_RX_PATH(test)                                                \
	TEST_WITH(test, "vector", ""), TEST_WITH(test, "scalar", SCALAR), \
		TEST_WITH(test, "striding", STRIDING)
#define EACH_TX_PATH(test)                                                \
	TEST_WITH(test, "vector", ""), TEST_WITH(test, "scalar", SCALAR), \
		TEST_WITH(test, "inline", INLINE)

HARNESS_MAIN(EACH_RX_PATH(checksum_flags_tell_the_truth),
	     EACH_RX_PATH(a_frame_has_a_hash_exactly_if_it_was_hashed),
	     EACH_TX_PATH(a_prepared_packet_gets_the_checksums_that_it_asks_for),
	     TEST_WITH(the_mtu_that_a_port_reports_is_the_one_in_force, "whole port", ""),
	     TEST_WITH(the_mtu_that_a_port_reports_is_the_one_in_force, "shared",
		       "mac=02:00:00:00:af:00"),
	     TEST(the_address_that_a_port_reports_is_the_interfaces),
	     TEST(a_port_that_starts_on_the_programs_own_buffers_receives_into_them),
	     TEST(each_port_counts_its_own_frames),
	     EACH_TX_PATH(the_tx_counters_agree_with_the_wire))
