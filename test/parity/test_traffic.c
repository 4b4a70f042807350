/* SPDX-License-Identifier: BSD-3-Clause */

/* rdmapmd and net_mlx5 give the same results for the same calls and traffic. */

#include <sched.h>
#include <string.h>
#include <sys/mount.h>

#include <infiniband/mlx5dv.h>
#include <rte_epoll.h>

#include "pair.h"

#define RX_USUAL (RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_STRIP)

struct reception {
	const char *devargs;
	uint16_t queues;
	uint64_t types;
	uint64_t offloads;
	uint16_t mtu;
	uint16_t simd;
};

static void
received_mbufs_are_equal(void **state)
{
	const struct reception *test = *state;
	struct port_config config = rss_config(test->queues, test->types);

	if (test->types == 0)
		config.conf = (struct rte_eth_conf){0};
	config.devargs = test->devargs;
	config.simd = test->simd;
	config.rx_ring = 512;
	config.conf.rxmode.offloads |= test->offloads;
	config.conf.rxmode.mtu = test->mtu;
	open_both(config);
	assert_int_equal(compare_reception(60, (test->mtu ?: 1500) + 14, NULL), 60 * BURST);
	/* net_mlx5's vector code counts a kept CRC. */
	if (!(test->offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC))
		assert_int_equal(port_stats(ports[0]).ibytes, port_stats(ports[1]).ibytes);
}

static void
a_new_table_spreads_alike(void **state __rte_unused)
{
	struct rte_eth_rss_reta_entry64 table[8];
	struct port_config config = rss_config(5, RSS_ALL);

	config.rx_ring = 256;
	open_both(config);
	for (unsigned int i = 0; i < 512; i++) {
		table[i / 64].mask = UINT64_MAX;
		table[i / 64].reta[i % 64] = random_below(5);
	}
	assert_both_ok(rte_eth_dev_rss_reta_update(id, table, 512));
	assert_int_equal(compare_reception(20, 200, NULL), 20 * BURST);
}

static struct rte_ether_addr addresses[] = {
	{{2, 0, 0, 0, 0xaf, 0}},       {{2, 9, 0, 0, 0, 2}},
	{{2, 9, 0, 0, 0, 3}},	       {{1, 0, 0x5e, 0, 0, 1}},
	{{1, 0, 0x5e, 0, 0, 2}},       {{0x33, 0x33, 0, 0, 0, 1}},
	{{0x33, 0x33, 0xff, 0, 0, 9}}, {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
};

static void
readdress(struct shape *shape)
{
	shape->destination = &addresses[random_below(RTE_DIM(addresses))];
	shape->tci[0] = (shape->tci[0] & 0xf000) | random_between(1, 3);
}

static int
change_filters(uint16_t id, unsigned int step)
{
	switch (step) {
	case 0:
		return 0;
	case 1:
		return rte_eth_dev_mac_addr_add(id, &addresses[1], 0);
	case 2:
		return rte_eth_dev_set_mc_addr_list(id, &addresses[3], 1);
	case 3:
		return rte_eth_dev_vlan_filter(id, 2, 1);
	case 4:
		return rte_eth_allmulticast_enable(id);
	case 5:
		return rte_eth_promiscuous_enable(id);
	case 6:
		return rte_eth_promiscuous_disable(id) ?: rte_eth_allmulticast_disable(id);
	default:
		return rte_eth_dev_vlan_filter(id, 2, 0)
			       ?: rte_eth_dev_mac_addr_remove(id, &addresses[1]);
	}
}

static void
filters_pass_the_same_frames(void **state __rte_unused)
{
	struct port_config config;

	if (RTE_VERSION >= RTE_VERSION_NUM(24, 11, 0, 0)) {
		print_message("Skipped: from 24.11, net_mlx5's filters are no reference.\n");
		skip();
	}
	config = rss_config(2, RSS_ALL);
	config.rx_ring = 256;
	config.filtered = true;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	open_both(config);
	for (unsigned int step = 0; step < 8; step++) {
		assert_both_ok(change_filters(id, step));
		assert_true(compare_reception(16, 200, readdress) > 0);
	}
}

static void
add_to_both(const struct rule *rule)
{
	rule_add(ports[0], rule);
	rule_add(ports[1], rule);
}

static void
compare_rule(const struct match_case *test, const struct rte_flow_action actions[2])
{
	struct shape shapes[] = {test->hit, test->misses[0], test->misses[1]};
	struct rule rule = test->rule;

	/* Neither driver takes a tunnel rule on a NIC without tunnel offloads. */
	if (test->hit.tunnel != NO_TUNNEL && nic_generation() == 4)
		return;
	memcpy(rule.actions, actions, 2 * sizeof(*actions));
	add_to_both(&rule);
	assert_same_arrivals(shapes, RTE_DIM(shapes));
	compare_reception(2, 200, NULL);
	assert_both_ok(rte_flow_flush(id, NULL));
}

static void
each_rule_steers_alike(void **state)
{
	const struct rte_flow_action fates[][2] = {
		{MARK(77), QUEUE(3)},
		{FLAG, RSS(.types = RSS_ALL, OVER(3, 1, 2))},
		{DROP},
	};
	struct port_config config = rss_config(4, RSS_ALL);

	config.devargs = *state;
	config.rx_ring = 256;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
	open_both(config);
	for (unsigned int i = 0; i < match_case_count; i++)
		for (unsigned int fate = 0; fate < RTE_DIM(fates); fate++)
			compare_rule(&match_cases[i], fates[fate]);
}

/* These are the differences that doc/switching.md lists under "Patterns". */
static bool
differs_by_design(const char *name)
{
	static const char *const names[] = {"no tag", "one tag only", "a second tag by its flag",
					    "GRE key"};

	for (unsigned int i = 0; i < RTE_DIM(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* With DevX, which only a real kernel gives it, net_mlx5 makes matcher rules as rdmapmd does. */
static void
each_fuller_rule_that_both_take_steers_alike(void **state __rte_unused)
{
	unsigned int compared = 0;

	log_echo(false);
	net_mlx5_devargs = "dv_flow_en=1,l3_vxlan_en=1,rx_vec_en=0";
	open_both((struct port_config){.rx_queues = 2});
	for (unsigned int i = 0; i < fuller_case_count; i++) {
		const struct match_case *test = &fuller_cases[i];
		struct shape shapes[] = {test->hit, test->misses[0], test->misses[1]};
		struct rule rule = test->rule;

		memcpy(rule.actions, RULE({}, {MARK(i), QUEUE(1)})->actions, sizeof(rule.actions));
		if (differs_by_design(test->name) || rule_try(ports[1], &rule) == NULL)
			continue;
		print_message("%s\n", test->name);
		rule_add(ports[0], &rule);
		for (unsigned int j = 0; j < RTE_DIM(shapes); j++) {
			struct arrival ours = assert_received(ports[0], &shapes[j]);
			struct arrival theirs = assert_received(ports[1], &shapes[j]);

			forget_listed_flags(ports[0], &ours, 1);
			forget_listed_flags(ports[1], &theirs, 1);
			/* net_mlx5 names some of these tunnels GRE or IP. */
			if (ours.packet_type & RTE_PTYPE_TUNNEL_MASK) {
				ours.packet_type |= RTE_PTYPE_TUNNEL_MASK | RTE_PTYPE_L4_MASK;
				theirs.packet_type |= RTE_PTYPE_TUNNEL_MASK | RTE_PTYPE_L4_MASK;
			}
			assert_memory_equal(&ours, &theirs, sizeof(ours));
		}
		assert_both_ok(rte_flow_flush(id, NULL));
		compared++;
	}
	assert_true(compared >= 19);
}

static void
inner_rss_spreads_alike(void **state __rte_unused)
{
	const struct rule rules[] = {
		{{ANY(ETH), ANY(IPV4), UDP_TO(VXLAN_PORT, ALL), VXLAN_VNI(0, ALL)},
		 {RSS(.level = 2, .types = RSS_ALL, OVER(1, 2))}},
		{{ANY(ETH), ANY(IPV4), ANY(GRE), ANY(IPV4)},
		 {RSS(.level = 2, .types = RSS_ALL, OVER(2, 3))}},
	};
	struct port_config config = rss_config(4, RSS_ALL);

	open_both(config);
	add_to_both(&rules[0]);
	add_to_both(&rules[1]);
	for (unsigned int i = 0; i < 48; i++) {
		struct shape shape = {
			.tunnel = i & 4 ? GRE : VXLAN,
			.inner = random_flow(i % 8 == 1, i & 2 ? IPPROTO_TCP : IPPROTO_UDP)};

		assert_int_equal(assert_same_arrivals(&shape, 1), 1);
	}
}

static void
overlapping_rules_steer_alike(void **state __rte_unused)
{
	const struct rule rules[] = {
		{{ANY(ETH)}, {MARK(1), RSS(.types = RTE_ETH_RSS_IP, OVER(0, 1))}, 3},
		{{ANY(ETH), VLAN_TCI(0x801, 0x801)}, {MARK(2), QUEUE(1)}, 2},
		{{ANY(ETH), IPV4_FROM(1, 1)}, {MARK(3), RSS(.types = RSS_ALL, OVER(2, 3))}, 1},
		{{ANY(ETH), ANY(IPV6), TCP_TO(0, 3)}, {DROP}, 1},
		{{ANY(ETH), IPV4_TO(0, 7)}, {FLAG, QUEUE(2)}, 0},
		{{ANY(ETH), ANY(IPV4), UDP_FROM(0, 3)}, {MARK(4), QUEUE(3)}, 0},
	};
	struct port_config config = rss_config(4, RSS_ALL);

	config.rx_ring = 256;
	open_both(config);
	for (unsigned int i = 0; i < RTE_DIM(rules); i++)
		add_to_both(&rules[i]);
	assert_in_range(compare_reception(60, 200, NULL), 50 * BURST, 60 * BURST - 1);
}

struct sending {
	const char *devargs;
	uint64_t offloads;
	uint16_t mtu;
	uint16_t simd;
};

static void
sent_frames_are_equal(void **state)
{
	const struct sending *test = *state;

	open_both((struct port_config){
		.devargs = test->devargs,
		.simd = test->simd,
		.tx_ring = 1024,
		.conf.txmode.offloads = test->offloads,
		.conf.rxmode = {.mtu = test->mtu, .offloads = RTE_ETH_RX_OFFLOAD_SCATTER},
	});
	compare_sending(2000, (test->mtu ?: 1500) + 14);
	assert_int_equal(port_stats(ports[0]).opackets, port_stats(ports[1]).opackets);
}

static void
stripping_is_switched_alike(void **state __rte_unused)
{
	open_both((struct port_config){.devargs = "rx_vec_en=0"});
	for (int strips = 1; strips >= 0; strips--) {
		assert_both_ok(
			rte_eth_dev_set_vlan_offload(id, strips ? RTE_ETH_VLAN_STRIP_OFFLOAD : 0));
		compare_reception(10, 200, NULL);
	}
}

static void
a_tx_queue_restarts_alike(void **state __rte_unused)
{
	open_both((struct port_config){0});
	compare_sending(100, 200);
	rdmapmd_sim_set_stepped(false);
	assert_both_ok(rte_eth_dev_tx_queue_stop(id, 0));
	rdmapmd_sim_set_stepped(true);
	assert_both_ok(rte_eth_dev_tx_queue_start(id, 0));
	compare_sending(1000, 200);
}

/* After an error completion, net_mlx5 writes a file there. */
static void
hide_system_log_directory(void)
{
	assert_ok(unshare(CLONE_NEWNS));
	assert_ok(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	assert_ok(mount("tmpfs", "/var/log", "tmpfs", 0, NULL));
}

static void
an_rx_queue_recovers_alike(void **state __rte_unused)
{
	log_echo(false);
	hide_system_log_directory();
	open_both((struct port_config){.devargs = "rx_vec_en=0"});
	for (unsigned int i = 0; i < DRIVERS; i++) {
		rdmapmd_sim_fail_rx(i, 0, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		assert_not_received(ports[i], SHAPE(0));
		assert_eventually(offer(ports[i], SHAPE(0)).copies == 1);
	}
	assert_int_equal(compare_reception(20, 200, NULL), 20 * BURST);
}

static void
interrupts_wake_alike(void **state __rte_unused)
{
	struct rte_epoll_event events[DRIVERS];

	open_both((struct port_config){.conf.intr_conf.rxq = 1});
	assert_both_ok(
		rte_eth_dev_rx_intr_ctl_q(id, 0, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_ADD, NULL));
	for (unsigned int round = 0; round < 10; round++) {
		int woken = 0;

		assert_both_ok(rte_eth_dev_rx_intr_enable(id, 0));
		rdmapmd_sim_settle();
		assert_int_equal(rte_epoll_wait(RTE_EPOLL_PER_THREAD, events, DRIVERS, 0), 0);
		compare_reception(1, 200, NULL);
		assert_eventually((woken += rte_epoll_wait(RTE_EPOLL_PER_THREAD, events, DRIVERS,
							   0)) >= DRIVERS);
		assert_int_equal(woken, DRIVERS);
		assert_both_ok(rte_eth_dev_rx_intr_disable(id, 0));
	}
}

static void
counters_count_alike(void **state __rte_unused)
{
	struct rule rule = {{ANY(ETH), ANY(IPV4)}, {COUNT, QUEUE(0)}};
	struct rte_flow_query_count counts[DRIVERS] = {0};
	struct rte_flow *flows[DRIVERS];

	open_both((struct port_config){0});
	for (unsigned int i = 0; i < DRIVERS; i++)
		flows[i] = rule_add(ports[i], &rule);
	compare_reception(10, 1514, NULL);
	for (unsigned int i = 0; i < DRIVERS; i++)
		assert_ok(rte_flow_query(ports[i]->id, flows[i], (struct rte_flow_action[2]){COUNT},
					 &counts[i], NULL));
	assert_true(counts[0].hits > 100);
	assert_int_equal(counts[0].hits, counts[1].hits);
	assert_int_equal(counts[0].bytes, counts[1].bytes);
}

static void
loopback_returns_the_same_unicast_frames(void **state __rte_unused)
{
	struct arrival arrivals[DRIVERS];

	open_both((struct port_config){.conf.lpbk_mode = 1,
				       .conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM});
	for (unsigned int i = 0; i < DRIVERS; i++) {
		port_send(ports[i], 0,
			  mbuf_to_send(ports[i]->pool, SHAPE(.source = &sim0_address), 0, 0));
		assert_int_equal(collect(ports[i], &arrivals[i], 1), 1);
	}
	assert_memory_equal(&arrivals[0], &arrivals[1], sizeof(arrivals[0]));
}

#define TX_ALL (~RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE)
#define RECEPTION(label, ...) \
	TEST_WITH(received_mbufs_are_equal, label, (&(struct reception){__VA_ARGS__}))
#define SENDING(label, ...) \
	TEST_WITH(sent_frames_are_equal, label, (&(struct sending){__VA_ARGS__}))

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		RECEPTION("plain", "", 1, 0, 0),
		RECEPTION("offloads", "", 4, RSS_ALL, RX_USUAL),
		RECEPTION("three queues", "", 3, RTE_ETH_RSS_IP, RTE_ETH_RX_OFFLOAD_CHECKSUM),
		RECEPTION("UDP only", "", 2, RTE_ETH_RSS_UDP, RTE_ETH_RX_OFFLOAD_VLAN_STRIP),
		RECEPTION("widest vectors", "", 4, RSS_ALL, RX_USUAL, 0, 512),
		RECEPTION("end padding", "rxq_pkt_pad_en=1", 2, RSS_ALL, RX_USUAL),
		RECEPTION("scalar", "rx_vec_en=0", 4, RSS_ALL, RX_USUAL),
		RECEPTION("uncompressed", "rxq_cqe_comp_en=0", 4, RSS_ALL, RX_USUAL),
		RECEPTION("CRC", "", 2, RSS_ALL, RX_USUAL | RTE_ETH_RX_OFFLOAD_KEEP_CRC),
		RECEPTION("jumbo", "", 2, RSS_ALL, RX_USUAL | RTE_ETH_RX_OFFLOAD_SCATTER, 9000),
		RECEPTION("striding", STRIDING, 1, 0, RX_USUAL),
		RECEPTION("striding RSS", STRIDING ",rxq_cqe_comp_en=0", 2, RSS_ALL, RX_USUAL),
		TEST(a_new_table_spreads_alike),
		TEST(filters_pass_the_same_frames),
		TEST_WITH(each_rule_steers_alike, "vector", ""),
		TEST_WITH(each_rule_steers_alike, "scalar", "rx_vec_en=0"),
		TEST(overlapping_rules_steer_alike),
		TEST(counters_count_alike),
		RECEPTION("timestamps", "", 2, RSS_ALL, RTE_ETH_RX_OFFLOAD_TIMESTAMP),
		TEST(stripping_is_switched_alike),
		TEST(a_tx_queue_restarts_alike),
		TEST(an_rx_queue_recovers_alike),
		TEST(interrupts_wake_alike),
		TEST(loopback_returns_the_same_unicast_frames),
		SENDING("plain", "", 0),
		SENDING("fast free", "", RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE),
		SENDING("checksums", "", TX_CHECKSUMS),
		SENDING("inline", INLINE, TX_CHECKSUMS),
		SENDING("every offload", "", TX_ALL),
		SENDING("every offload, inline", INLINE, TX_ALL),
		SENDING("widest vectors", "", 0, 0, 512),
		SENDING("every offload, widest vectors", "", TX_ALL, 0, 512),
		SENDING("no eMPW", "txq_mpw_en=0", TX_ALL),
		SENDING("jumbo", "", TX_ALL, 9000),
		/* A ConnectX-4 looks into no tunnel, and the last needs a real kernel. */
		TEST(inner_rss_spreads_alike),
		TEST(each_fuller_rule_that_both_take_steers_alike),
	};

	harness_init(NULL);
	return harness_run(argc, argv, tests,
			   RTE_DIM(tests) - (model_is("cx4") ? 2 : !rdmapmd_sim_real_kernel()));
}
