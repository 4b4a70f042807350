/* SPDX-License-Identifier: BSD-3-Clause */

/* Receive-side scaling: the hash, the key, the types and the redirection table. */

#include <string.h>

#include <rte_thash.h>
#include <rte_version.h>

#include "rule.h"

#define RETA_MAX 512

struct reta {
	uint16_t size;
	struct rte_eth_rss_reta_entry64 groups[RETA_MAX / RTE_ETH_RETA_GROUP_SIZE];
};

static uint16_t *
entry(struct reta *reta, uint32_t hash)
{
	hash %= reta->size;
	return &reta->groups[hash / RTE_ETH_RETA_GROUP_SIZE].reta[hash % RTE_ETH_RETA_GROUP_SIZE];
}

static struct reta
query_reta(const struct port *port)
{
	struct reta reta = {.size = port_info(port).reta_size};

	assert_in_range(reta.size, 1, RETA_MAX);
	for (unsigned int i = 0; i < RTE_DIM(reta.groups); i++)
		reta.groups[i].mask = UINT64_MAX;
	assert_ok(rte_eth_dev_rss_reta_query(port->id, reta.groups, reta.size));
	return reta;
}

static int
update_reta(const struct port *port, struct reta *reta)
{
	return rte_eth_dev_rss_reta_update(port->id, reta->groups, reta->size);
}

static int
update_hash(const struct port *port, uint8_t *key, uint64_t types)
{
	struct rte_eth_rss_conf conf = {.rss_hf = types};

	conf.rss_key = key;
	conf.rss_key_len = key != NULL ? RSS_KEY_SIZE : 0;
	return rte_eth_dev_rss_hash_update(port->id, &conf);
}

static void
randomize(uint8_t key[RSS_KEY_SIZE])
{
	for (unsigned int i = 0; i < RSS_KEY_SIZE; i++)
		key[i] = random_below(256);
}

static struct port *
open_rss(uint16_t queues, uint64_t types)
{
	struct port_config config = rss_config(queues, types);

	return port_open(&config);
}

/* Flows arrive as the port's own key and table say. Returns how many queues got some. */
static unsigned int
assert_spread(struct port *port, unsigned int flows)
{
	bool used[RTE_MAX_QUEUES_PER_PORT] = {false};
	struct reta reta = query_reta(port);
	unsigned int queues = 0;
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < flows; i++) {
		struct shape shape = {
			.outer = random_flow(i & 1, i & 2 ? IPPROTO_TCP : IPPROTO_UDP)};
		struct arrival arrival = assert_received(port, &shape);

		assert_int_equal(arrival.hash, flow_hash(key, &shape.outer, true));
		assert_int_equal(arrival.queue, *entry(&reta, arrival.hash));
		queues += !used[arrival.queue];
		used[arrival.queue] = true;
	}
	return queues;
}

static void
flows_spread_evenly_over_any_number_of_queues(void **state)
{
	unsigned int queues = (uintptr_t)*state, shares[RTE_MAX_QUEUES_PER_PORT] = {0};
	struct port *port = open_rss(queues, RSS_ALL);
	struct reta reta = query_reta(port);

	for (unsigned int i = 0; i < reta.size; i++)
		shares[*entry(&reta, i)]++;
	for (unsigned int i = 0; i < queues; i++)
		assert_in_range(shares[i], reta.size / queues, (reta.size + queues - 1) / queues);
	assert_int_equal(assert_spread(port, 32 * queues), queues);
}

/* From Microsoft's "Verifying the RSS hash calculation". */
static void
the_hash_matches_published_values(void **state __rte_unused)
{
	uint8_t key[RSS_KEY_SIZE] = {0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
				     0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
				     0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
				     0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa};
	struct shape shape = {.outer = {false, IPPROTO_TCP, RTE_IPV4(66, 9, 149, 187),
					RTE_IPV4(161U, 142, 100, 80), 2794, 1766}};
	struct port_config config = rss_config(4, RSS_ALL);
	struct port *port;

	config.conf.rx_adv_conf.rss_conf.rss_key = key;
	config.conf.rx_adv_conf.rss_conf.rss_key_len = sizeof(key);
	port = port_probe(&config);
	port_configure(port);
	memset(key, 0, sizeof(key));
	port_start(port);
	assert_int_equal(assert_received(port, &shape).hash, 0x51ccc178);
	shape.outer.protocol = IPPROTO_ICMP;
	assert_int_equal(assert_received(port, &shape).hash, 0x323e8fc2);
}

enum hashed {
	NOTHING,
	ADDRESSES,
	PORTS
};

static const struct datagram kinds[] = {
	{false, IPPROTO_UDP}, {false, IPPROTO_TCP}, {false, IPPROTO_ICMP},
	{true, IPPROTO_UDP},  {true, IPPROTO_TCP},  {true, IPPROTO_SCTP},
};

static const struct {
	uint64_t types;
	enum hashed hashed[RTE_DIM(kinds)];
} selections[] = {
	{RSS_ALL, {PORTS, PORTS, ADDRESSES, PORTS, PORTS, ADDRESSES}},
	{RTE_ETH_RSS_IP, {ADDRESSES, ADDRESSES, ADDRESSES, ADDRESSES, ADDRESSES, ADDRESSES}},
	{RTE_ETH_RSS_IPV4, {ADDRESSES, ADDRESSES, ADDRESSES}},
	{RTE_ETH_RSS_IPV6, {[3] = ADDRESSES, ADDRESSES, ADDRESSES}},
	{RTE_ETH_RSS_UDP, {[0] = PORTS, [3] = PORTS}},
	{RTE_ETH_RSS_NONFRAG_IPV4_TCP, {[1] = PORTS}},
	{RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV6_TCP,
	 {ADDRESSES, ADDRESSES, ADDRESSES, [4] = PORTS}},
	{0, {NOTHING}},
};

static void
assert_selection(struct port *port, unsigned int selection)
{
	uint8_t key[RSS_KEY_SIZE];

	assert_int_equal(port_rss_key(port, key), selections[selection].types);
	for (unsigned int i = 0; i < RTE_DIM(kinds); i++) {
		struct shape shape = {.outer = random_flow(kinds[i].ipv6, kinds[i].protocol)};
		enum hashed hashed = selections[selection].hashed[i];
		struct arrival arrival = assert_received(port, &shape);

		assert_int_equal(arrival.hash,
				 hashed ? flow_hash(key, &shape.outer, hashed == PORTS) : 0);
		assert_int_equal(arrival.queue, arrival.hash % 4);
	}
	assert_int_equal(assert_received(port, SHAPE(.ether_type = RTE_ETHER_TYPE_ARP)).ol_flags,
			 0);
}

static void
the_configured_types_decide_what_is_hashed(void **state __rte_unused)
{
	for (unsigned int i = 0; i < RTE_DIM(selections); i++) {
		struct port *port = open_rss(4, selections[i].types);

		assert_selection(port, i);
		port_close(port);
	}
}

static void
the_types_change_while_running(void **state __rte_unused)
{
	struct port *port = open_rss(4, RTE_ETH_RSS_TCP);

	for (unsigned int i = 0; i <= RTE_DIM(selections); i++) {
		assert_ok(update_hash(port, NULL, selections[i % RTE_DIM(selections)].types));
		assert_selection(port, i % RTE_DIM(selections));
	}
}

static void
one_address_or_one_port_can_be_hashed_alone(void **state __rte_unused)
{
	struct shape shape = {.outer = random_flow(false, IPPROTO_UDP)};
	const struct datagram *flow = &shape.outer;
	struct {
		uint64_t types;
		uint32_t words[3];
	} cases[] = {
		{RTE_ETH_RSS_IP | RTE_ETH_RSS_L3_SRC_ONLY, {flow->source}},
		{RTE_ETH_RSS_IP | RTE_ETH_RSS_L3_DST_ONLY, {flow->destination}},
		{RTE_ETH_RSS_UDP | RTE_ETH_RSS_L4_SRC_ONLY,
		 {flow->source, flow->destination, (uint32_t)flow->source_port << 16}},
		{RTE_ETH_RSS_UDP | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_DST_ONLY,
		 {flow->destination, (uint32_t)flow->destination_port << 16}},
	};
	struct port *port = open_rss(4, RSS_ALL);
	uint32_t key[RSS_KEY_SIZE / 4];

	port_rss_key(port, (uint8_t *)key);
	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		assert_ok(update_hash(port, NULL, cases[i].types));
		assert_int_equal(assert_received(port, &shape).hash,
				 rte_softrss(cases[i].words, 3, (uint8_t *)key));
	}
}

static void
the_fragments_of_a_datagram_share_a_queue(void **state __rte_unused)
{
	struct port *port = open_rss(4, RSS_ALL);
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	for (unsigned int i = 0; i < 8; i++) {
		struct shape shape = {
			.outer = random_flow(i & 1, i & 2 ? IPPROTO_TCP : IPPROTO_UDP)};

		shape.outer.fragment = i & 4 ? FIRST_FRAGMENT : LATER_FRAGMENT;
		assert_int_equal(assert_received(port, &shape).hash,
				 flow_hash(key, &shape.outer, false));
	}
}

static void
without_rss_mode_everything_arrives_on_the_first_queue(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){
		.rx_queues = 4,
		.conf.rx_adv_conf.rss_conf.rss_hf = RSS_ALL,
	});

	for (unsigned int i = 0; i < 32; i++) {
		struct arrival arrival =
			assert_received(port, SHAPE(.outer = random_flow(i & 1, 0)));

		assert_int_equal(arrival.queue, 0);
		assert_int_equal(arrival.ol_flags & ~CHECKSUM_FLAGS, 0);
	}
}

static void
a_new_key_takes_effect_and_survives_a_restart(void **state __rte_unused)
{
	struct port *port = open_rss(5, RSS_ALL);
	uint8_t key[RSS_KEY_SIZE], reported[RSS_KEY_SIZE];

	assert_int_equal(port_info(port).hash_key_size, RSS_KEY_SIZE);
	for (unsigned int round = 0; round < 3; round++) {
		randomize(key);
		if (round == 1)
			port_stop(port);
		assert_ok(update_hash(port, key, RSS_ALL));
		if (round == 2)
			port_stop(port);
		if (round != 0)
			port_start(port);
		port_rss_key(port, reported);
		assert_memory_equal(reported, key, sizeof(key));
		assert_spread(port, 64);
	}
}

static void
a_new_table_takes_effect_and_survives_a_restart(void **state)
{
	unsigned int queues = (uintptr_t)*state;
	struct port *port = open_rss(queues, RSS_ALL);
	struct reta reta = query_reta(port), reported;

	for (unsigned int round = 0; round < 3; round++) {
		for (unsigned int i = 0; i < reta.size; i++)
			*entry(&reta, i) = round == 0 ? queues - 1 : random_between(1, queues - 1);
		if (round == 1)
			port_stop(port);
		assert_ok(update_reta(port, &reta));
		if (round == 2)
			port_stop(port);
		if (round != 0)
			port_start(port);
		reported = query_reta(port);
		assert_memory_equal(reported.groups, reta.groups, sizeof(reta.groups));
		assert_in_range(assert_spread(port, 200), 1, queues - 1);
	}
}

static void
only_masked_entries_are_read_and_written(void **state __rte_unused)
{
	struct port *port = open_rss(3, RSS_ALL);
	struct reta expected = query_reta(port), change = {.size = expected.size}, reported;

	memset(change.groups[0].reta, 0xff, sizeof(change.groups[0].reta));
	change.groups[0].mask = RTE_BIT64(0) | RTE_BIT64(63);
	*entry(&change, 0) = *entry(&expected, 0) = 2;
	*entry(&change, 63) = *entry(&expected, 63) = 1;
	assert_ok(update_reta(port, &change));
	reported = query_reta(port);
	assert_memory_equal(reported.groups, expected.groups, sizeof(expected.groups));
	assert_ok(rte_eth_dev_rss_reta_query(port->id, change.groups, change.size));
	assert_int_equal(*entry(&change, 1), UINT16_MAX);
}

static void
reconfiguring_gives_a_table_for_the_new_queues(void **state __rte_unused)
{
	struct port *port = open_rss(7, RSS_ALL);
	static const uint16_t counts[] = {2, 6, 1, 7};

	for (unsigned int i = 0; i < RTE_DIM(counts); i++) {
		port_stop(port);
		port->config.rx_queues = counts[i];
		port_configure(port);
		port_start(port);
		assert_int_equal(assert_spread(port, 200), counts[i]);
	}
}

static void
a_refused_update_changes_nothing(void **state __rte_unused)
{
	struct port *port = open_rss(3, RSS_ALL);
	struct reta before = query_reta(port), bad = before, after;
	uint8_t key[RSS_KEY_SIZE], other[RSS_KEY_SIZE] = {1};
	struct rte_eth_rss_conf short_key = {
		.rss_key = other, .rss_key_len = 20, .rss_hf = RSS_ALL};

	log_echo(false);
	port_rss_key(port, key);
	*entry(&bad, 0) = 2;
	*entry(&bad, 1) = 3;
	assert_int_equal(update_reta(port, &bad), -EINVAL);
	*entry(&bad, 1) = 2;
	bad.size = 0;
	assert_int_equal(update_reta(port, &bad), -EINVAL);
	assert_int_equal(rte_eth_dev_rss_hash_update(port->id, &short_key), -EINVAL);
	assert_int_equal(update_hash(port, other, RTE_ETH_RSS_SCTP), -EINVAL);

	after = query_reta(port);
	assert_memory_equal(after.groups, before.groups, sizeof(before.groups));
	assert_int_equal(port_rss_key(port, other), RSS_ALL);
	assert_memory_equal(other, key, sizeof(key));
	assert_int_equal(assert_spread(port, 100), 3);
}

static void
an_update_that_the_kernel_fails_leaves_the_old_setting_at_work(void **state __rte_unused)
{
	struct port *port = open_rss(3, RSS_ALL);
	struct reta reta = query_reta(port);
	uint8_t key[RSS_KEY_SIZE], reported[RSS_KEY_SIZE];

	log_echo(false);
	randomize(key);
	memset(reta.groups[0].reta, 0, sizeof(reta.groups[0].reta));
	for (unsigned int table = 0; table < 2; table++) {
		for (unsigned int after = 0;; after++) {
			struct reta now;
			int error;

			rdmapmd_sim_fail_command(after, ENOMEM, true);
			error = table ? update_reta(port, &reta) : update_hash(port, key, RSS_ALL);
			/* A failure after the new rules are in place does no harm. */
			assert_true(error == 0 || error == -ENOMEM);
			assert_true(rdmapmd_sim_clear_faults() == 0 || error == 0);
			port_rss_key(port, reported);
			now = query_reta(port);
			assert_int_equal(table ? *entry(&now, 1) == 0
					       : memcmp(reported, key, sizeof(key)) == 0,
					 error == 0);
			assert_spread(port, 16);
			if (error == 0)
				break;
		}
	}
}

static void
assert_no_third_fate(struct port *port, const struct shape *shapes, unsigned int count,
		     struct reta *reta, uint8_t *key)
{
	struct disturbance seen;

	traffic_begin(port, shapes, count);
	assert_ok(reta != NULL ? update_reta(port, reta) : update_hash(port, key, RSS_ALL));
	seen = traffic_end();
	assert_true(seen.commands > 0);
	assert_int_equal(seen.lost + seen.duplicated + seen.rehashed, 0);
}

static void
during_an_update_each_frame_has_its_old_hash_or_its_new_one(void **state)
{
	struct port_config config = rss_config(4, RSS_ALL);
	struct shape shapes[RTE_DIM(kinds) + 1] = {{.ether_type = RTE_ETHER_TYPE_ARP}};
	uint8_t key[RSS_KEY_SIZE];
	unsigned int rules;
	struct port *port;
	struct reta reta;

	config.rx_ring = 2048;
	config.filtered = *state != NULL;
	port = port_open(&config);
	rules = rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW);
	for (unsigned int i = 0; i < RTE_DIM(kinds); i++)
		shapes[i + 1].outer = random_flow(kinds[i].ipv6, kinds[i].protocol);
	randomize(key);
	assert_no_third_fate(port, shapes, RTE_DIM(shapes), NULL, key);
	reta = query_reta(port);
	*entry(&reta, 0) = 3;
	assert_no_third_fate(port, shapes, RTE_DIM(shapes), &reta, NULL);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), rules);
}

static void
a_table_of_any_size_is_repeated_until_the_next_configure(void **state __rte_unused)
{
	struct port *port = open_rss(4, RSS_ALL);
	struct reta reta = {.size = 3, .groups[0] = {7, {3, 1, 2}}};

	assert_ok(update_reta(port, &reta));
	reta = query_reta(port);
	assert_int_equal(*entry(&reta, 100), 1);
	assert_int_equal(assert_spread(port, 100), 3);
	port_stop(port);
	port_configure(port);
	port_start(port);
	assert_int_equal(assert_spread(port, 100), 4);
}

static uint32_t
hash_of_spi(struct port *port, bool ipv6, uint8_t protocol, uint32_t source, uint32_t spi)
{
	return assert_received(port, SHAPE(.outer = {ipv6, protocol, source,
						     .destination_port = 4500, .words = {spi, 1}}))
		.hash;
}

static void
esp_is_spread_by_its_spi_with_or_without_the_addresses(void **state __rte_unused)
{
	struct port *port = open_rss(4, RTE_ETH_RSS_ESP);
	uint32_t key[RSS_KEY_SIZE / 4];
	uint32_t spi = 0x1234567;

	port_rss_key(port, (uint8_t *)key);
	for (unsigned int ipv6 = 0; ipv6 < 2; ipv6++)
		assert_int_equal(hash_of_spi(port, ipv6, IPPROTO_ESP, 9, spi),
				 rte_softrss(&spi, 1, (uint8_t *)key));
	assert_int_equal(hash_of_spi(port, false, IPPROTO_UDP, 9, spi), 0);
	rule_add(port, RULE({ANY(IPV4), ANY(UDP), ANY(ESP)},
			    {RSS(.types = RTE_ETH_RSS_ESP, OVER(0, 1, 2, 3))}));
	assert_int_equal(hash_of_spi(port, false, IPPROTO_UDP, 9, spi),
			 rte_softrss(&spi, 1, (uint8_t *)key));
	assert_ok(update_hash(port, NULL, RSS_ALL | RTE_ETH_RSS_ESP));
	assert_int_not_equal(hash_of_spi(port, true, IPPROTO_ESP, 9, spi),
			     hash_of_spi(port, true, IPPROTO_ESP, 8, spi));
	assert_int_not_equal(hash_of_spi(port, true, IPPROTO_ESP, 9, spi),
			     hash_of_spi(port, true, IPPROTO_ESP, 9, spi + 1));
}

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
static void
the_symmetric_algorithm_gives_both_directions_one_hash(void **state __rte_unused)
{
	struct rte_eth_rss_conf conf = {.rss_hf = RSS_ALL,
					.algorithm = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ};
	struct port_config config = rss_config(4, RSS_ALL);
	uint8_t key[RSS_KEY_SIZE];
	struct port *port;

	randomize(key);
	config.conf.rx_adv_conf.rss_conf = conf;
	port = port_open(&config);
	for (unsigned int round = 0; round < 3; round++) {
		struct datagram there = random_flow(round & 1, IPPROTO_TCP), back = there;
		struct rte_eth_rss_conf reported = {0};

		RTE_SWAP(back.source, back.destination);
		RTE_SWAP(back.source_port, back.destination_port);
		assert_int_equal(assert_received(port, SHAPE(.outer = there)).hash ==
					 assert_received(port, SHAPE(.outer = back)).hash,
				 round != 1);
		assert_ok(rte_eth_dev_rss_hash_conf_get(port->id, &reported));
		assert_int_equal(reported.algorithm == conf.algorithm, round != 1);
		assert_ok(round == 0 ? update_hash(port, key, RSS_ALL)
				     : rte_eth_dev_rss_hash_update(port->id, &conf));
	}
	log_echo(false);
	conf.rss_key = key;
	conf.rss_key_len = sizeof(key);
	assert_int_equal(rte_eth_dev_rss_hash_update(port->id, &conf), -EINVAL);
	assert_logged("repeats every two bytes");
}
#define SYMMETRIC_TEST TEST(the_symmetric_algorithm_gives_both_directions_one_hash),
#else
#define SYMMETRIC_TEST
#endif

#define QUEUES(function, count) TEST_WITH(function, #count " queues", count)

HARNESS_MAIN(QUEUES(flows_spread_evenly_over_any_number_of_queues, 1),
	     QUEUES(flows_spread_evenly_over_any_number_of_queues, 2),
	     QUEUES(flows_spread_evenly_over_any_number_of_queues, 3),
	     QUEUES(flows_spread_evenly_over_any_number_of_queues, 16),
	     QUEUES(flows_spread_evenly_over_any_number_of_queues, 64),
	     QUEUES(flows_spread_evenly_over_any_number_of_queues, 100),
	     TEST(the_hash_matches_published_values),
	     TEST(the_configured_types_decide_what_is_hashed), TEST(the_types_change_while_running),
	     TEST(one_address_or_one_port_can_be_hashed_alone),
	     TEST(the_fragments_of_a_datagram_share_a_queue),
	     TEST(without_rss_mode_everything_arrives_on_the_first_queue),
	     TEST(a_new_key_takes_effect_and_survives_a_restart),
	     QUEUES(a_new_table_takes_effect_and_survives_a_restart, 4),
	     QUEUES(a_new_table_takes_effect_and_survives_a_restart, 6),
	     TEST(only_masked_entries_are_read_and_written),
	     TEST(reconfiguring_gives_a_table_for_the_new_queues),
	     TEST(a_refused_update_changes_nothing),
	     TEST(an_update_that_the_kernel_fails_leaves_the_old_setting_at_work),
	     TEST(a_table_of_any_size_is_repeated_until_the_next_configure),
	     SYMMETRIC_TEST TEST(esp_is_spread_by_its_spi_with_or_without_the_addresses),
	     TEST_WITH(during_an_update_each_frame_has_its_old_hash_or_its_new_one, "promiscuous",
		       0),
	     TEST_WITH(during_an_update_each_frame_has_its_old_hash_or_its_new_one, "filtered", 1))
