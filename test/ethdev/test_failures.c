/* SPDX-License-Identifier: BSD-3-Clause */

/* Each verbs command, and each allocation, fails in turn between a port's probe and its close. */

#include <errno.h>
#include <string.h>

#include <rte_dev.h>
#include <rte_flow.h>
#include <rte_pmd_rdmapmd.h>

#include "allocations.h"
#include "variants.h"

static struct port_config config;
static struct port *port;
static struct rte_mempool *other_pools[2];

static int
probe(void)
{
	port = port_try_probe(&config);
	return port == NULL;
}

static int
configure(void)
{
	return port_try_configure(port);
}

static int
start(void)
{
	return port_try_start(port);
}

static int
leave_promiscuous_mode(void)
{
	return rte_eth_promiscuous_disable(port->id);
}

static int
add_address(void)
{
	return rte_eth_dev_mac_addr_add(port->id, &(struct rte_ether_addr){{2, 0, 0, 0, 1, 1}}, 0);
}

static int
change_rss(void)
{
	return rte_eth_dev_rss_hash_update(port->id,
					   &(struct rte_eth_rss_conf){.rss_hf = RTE_ETH_RSS_IPV6});
}

static int
create_rule(void)
{
	static const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = RTE_FLOW_ITEM_TYPE_IPV6},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	struct rte_flow_action_rss rss = {
		.types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP,
		.queue_num = 2,
		.queue = (const uint16_t[]){1, 0},
	};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_RSS, &rss},
		{RTE_FLOW_ACTION_TYPE_END, NULL},
	};
	struct rte_flow_error error = {0};

	if (rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			    &error) != NULL)
		return 0;
	assert_non_null(error.message);
	RTE_LOG(ERR, USER1, "%s: %s: %s\n", port->name, error.message, strerror(rte_errno));
	return 1;
}

static int
register_pool(void)
{
	/* A striding queue does not pin the pool that it copies to. */
	return rte_pmd_rdmapmd_register_mempool(port->id, other_pools[0], 0)
		       ?: rte_pmd_rdmapmd_register_mempool(port->id, port->pool, 0);
}

static int
send_from_new_pool(void)
{
	uint64_t errors = port_stats(port).oerrors;
	struct rte_mbuf *packet = mbuf_numbered(other_pools[1], 1, 300);

	port_send_all(port, 1, &packet, 1);
	if (port_stats(port).oerrors != errors)
		return 1;
	assert_wire_numbered(port, 1, 300);
	return 0;
}

static int
stop_queues(void)
{
	port_reclaim(port, 0);
	return rte_eth_dev_rx_queue_stop(port->id, 0) ?: rte_eth_dev_tx_queue_stop(port->id, 0);
}

static int
start_queues(void)
{
	return rte_eth_dev_rx_queue_start(port->id, 0) ?: rte_eth_dev_tx_queue_start(port->id, 0);
}

static int
forward(void)
{
	assert_traffic_flows(port);
	return 0;
}

static int
close_port(void)
{
	port_reclaim(port, 1);
	port_close(port);
	return 0;
}

#define STEP(function) {#function, function}

static const struct {
	const char *name;
	int (*run)(void);
} steps[] = {
	STEP(probe),
	STEP(configure),
	STEP(start),
	STEP(add_address),
	STEP(leave_promiscuous_mode),
	STEP(change_rss),
	STEP(create_rule),
	STEP(register_pool),
	STEP(send_from_new_pool),
	STEP(stop_queues),
	STEP(start_queues),
	STEP(forward),
	STEP(close_port),
};

/* Returns how many steps failed. Each must say why, and succeed at the second try. */
static unsigned int
live_one_life(uint64_t turn)
{
	unsigned int failures = 0;

	for (unsigned int i = 0; i < RTE_DIM(steps); i++) {
		log_clear();
		if (steps[i].run() == 0)
			continue;
		failures++;
		if (log_count("net_rdmapmd0: ") == 0)
			fail_msg("failure %" PRIu64 ": %s gave no cause", turn, steps[i].name);
		if (steps[i].run() != 0)
			fail_msg("failure %" PRIu64 ": %s failed again:\n%s", turn, steps[i].name,
				 log_text());
	}
	return failures;
}

static void
fail_in_turn(const struct variant *variant, void (*arm)(uint64_t), bool (*disarm)(void))
{
	struct resources before;
	unsigned int failures = 0;
	bool spared = false;

	config = variant_config(variant);
	config.rx_queues = config.tx_queues = 2;
	config.rx_ring = config.tx_ring = 32;
	config.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	config.conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IPV4;
	config.conf.txmode.offloads &= ~FAST_FREE;
	config.conf.intr_conf.rxq = variant == &variants[VARIANT_avx2];
	config.pool = pool_map(0, 4, 0);
	other_pools[0] = pool_map(1, 2, 0);
	other_pools[1] = pool_map(2, 1, 0);
	log_echo(false);
	before = resources_now();
	for (uint64_t turn = 0; !spared; turn++) {
		arm(turn);
		failures += live_one_life(turn);
		spared = disarm();
		assert_resources(&before);
		assert_pool_full(config.pool);
		assert_pool_full(other_pools[1]);
	}
	print_message("%u failures were reported and recovered from\n", failures);
	assert_true(failures > 30);
}

static void
arm_command(uint64_t after)
{
	rdmapmd_sim_fail_command(after, ENOMEM, false);
}

static bool
disarm_command(void)
{
	return rdmapmd_sim_clear_faults() != 0;
}

static void
each_verbs_command_fails_in_turn(void **state)
{
	fail_in_turn(*state, arm_command, disarm_command);
}

static void
each_allocation_fails_in_turn(void **state)
{
	fail_in_turn(*state, allocations_fail, allocations_disarm);
}

static void
a_burst_neither_allocates_nor_calls_verbs(void **state)
{
	struct port_config settings = variant_config(*state);
	uint64_t allocations = allocations_made(), commands;

	port = port_open(&settings);
	assert_true(allocations_made() > allocations);
	/* That registers the pool, which a striding queue has not done yet. */
	assert_traffic_flows(port);
	commands = rdmapmd_sim_counters(0).commands;
	for (uint32_t round = 0; round < 200; round++) {
		unsigned int count = random_between(1, 64);
		struct rte_mbuf *packets[64];

		wire_inject_numbered(port, 0, count, random_between(60, 1514));
		allocations = allocations_made();
		assert_int_equal(port_receive(port, 0, packets, 64), count);
		count -= rte_eth_tx_burst(port->id, 0, packets, count);
		assert_int_equal(allocations_made(), allocations);
		assert_int_equal(count, 0);
		rdmapmd_sim_settle();
		allocations = allocations_made();
		rte_eth_tx_done_cleanup(port->id, 0, 0);
		assert_int_equal(allocations_made(), allocations);
	}
	assert_int_equal(rdmapmd_sim_counters(0).commands, commands);
}

static int
disarm_and_tear_down(void **state)
{
	allocations_disarm();
	return harness_teardown(state);
}

#define TEST_FAILURES(function, name)                                            \
	{#function "[" #name "]", function, harness_setup, disarm_and_tear_down, \
	 (void *)(uintptr_t)&variants[VARIANT_##name]}

/* clang-format off */
HARNESS_MAIN(
	TEST_EACH_VARIANT(a_burst_neither_allocates_nor_calls_verbs)
	TEST_FAILURES(each_verbs_command_fails_in_turn, avx2),
	TEST_FAILURES(each_verbs_command_fails_in_turn, striding),
	TEST_FAILURES(each_allocation_fails_in_turn, avx2),
	TEST_FAILURES(each_allocation_fails_in_turn, striding))
