/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames the port takes: addresses, multicast, promiscuous mode and VLANs. */

#include <string.h>

#include "observe.h"

static struct rte_ether_addr unicast[] = {{{2, 9, 0, 0, 0, 1}}, {{2, 9, 0, 0, 0, 2}}};
static struct rte_ether_addr groups[] = {{{1, 0, 0x5e, 0, 0, 7}}, {{1, 0, 0x5e, 0, 0, 8}}};
static const struct rte_ether_addr neighbour_discovery = {{0x33, 0x33, 0xff, 0, 0, 1}};
static const uint16_t vlans[] = {1, 4094};

static struct port *
open_filtered(uint64_t offloads)
{
	struct port_config config = rss_config(2, RSS_ALL);

	config.filtered = true;
	config.rx_ring = 2048;
	config.conf.rxmode.offloads |= offloads;
	return port_open(&config);
}

static void
restart(struct port *port)
{
	port_stop(port);
	port_start(port);
}

static void
a_port_takes_its_address_and_broadcast_and_leaves_the_rest(void **state __rte_unused)
{
	struct port *port = open_filtered(0);
	struct rte_ether_addr address;

	assert_ok(rte_eth_macaddr_get(port->id, &address));
	assert_memory_equal(&address, &sim0_address, sizeof(address));
	assert_received(port, TO(&sim0_address));
	assert_received(port, SHAPE(.tags = 1, .tci = {5}));
	assert_received(port, TO(&broadcast_address));
	assert_received(port, TO(&neighbour_discovery));
	assert_not_received(port, TO(&unicast[0]));
	assert_not_received(port, TO(&groups[0]));
	port_stop(port);
	assert_true(reaches_kernel(port, TO(&sim0_address)));
}

static void
the_default_address_can_be_replaced(void **state __rte_unused)
{
	struct port *port = open_filtered(0);
	struct rte_ether_addr address;

	assert_ok(rte_eth_dev_default_mac_addr_set(port->id, &unicast[0]));
	for (unsigned int round = 0; round < 2; round++) {
		assert_ok(rte_eth_macaddr_get(port->id, &address));
		assert_memory_equal(&address, &unicast[0], sizeof(address));
		assert_received(port, TO(&unicast[0]));
		assert_not_received(port, TO(&sim0_address));
		restart(port);
	}
}

static void
every_advertised_address_slot_works(void **state __rte_unused)
{
	struct port *port = open_filtered(0);
	uint32_t slots = port_info(port).max_mac_addrs;
	struct rte_ether_addr address = {{2, 7}};

	log_echo(false);
	assert_in_range(slots, 64, 255);
	for (uint32_t i = 1; i <= slots; i++) {
		address.addr_bytes[5] = i;
		assert_int_equal(rte_eth_dev_mac_addr_add(port->id, &address, 0),
				 i < slots ? 0 : -ENOSPC);
	}
	for (uint32_t i = 1; i <= slots; i++) {
		address.addr_bytes[5] = i;
		assert_int_equal(offer(port, TO(&address)).copies, i < slots);
	}
}

static void
a_multicast_list_that_is_refused_leaves_the_old_one(void **state __rte_unused)
{
	struct port *port = open_filtered(0);
	struct rte_ether_addr twice[] = {groups[0], groups[0]}, many[4096];

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(many); i++)
		many[i] = (struct rte_ether_addr){{1, 0, 0x5e, 1, i >> 8, i}};
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, twice, 2));
	assert_true(rte_eth_dev_set_mc_addr_list(port->id, many, RTE_DIM(many)) < 0);
	assert_received(port, TO(&groups[0]));
	assert_not_received(port, TO(&many[0]));
	many[0] = unicast[0];
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, many, 100));
	assert_received(port, TO(&many[99]));
	assert_received(port, TO(&unicast[0]));
}

static void
every_address_is_spread_also_after_an_update(void **state __rte_unused)
{
	struct port *port = open_filtered(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
	const struct rte_ether_addr *addresses[] = {&unicast[0], &groups[0], &broadcast_address,
						    &neighbour_discovery};
	struct shape shape = {.tags = 1, .tci = {vlans[0]}};
	uint8_t key[RSS_KEY_SIZE];
	struct rte_eth_rss_conf hash = {
		.rss_key = key, .rss_key_len = sizeof(key), .rss_hf = RSS_ALL};

	port_rss_key(port, key);
	assert_ok(rte_eth_dev_mac_addr_add(port->id, &unicast[0], 0));
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, groups, 1));
	for (unsigned int step = 0; step < 4; step++) {
		key[0]++;
		if (step % 2 == 1)
			assert_ok(rte_eth_dev_rss_hash_update(port->id,
							      &(struct rte_eth_rss_conf){0}));
		assert_ok(step == 0   ? rte_eth_dev_vlan_filter(port->id, vlans[0], 1)
			  : step == 2 ? rte_eth_allmulticast_enable(port->id)
				      : rte_eth_dev_rss_hash_update(port->id, &hash));
		port_rss_key(port, key);
		for (unsigned int i = 0; i < 16; i++) {
			shape.destination = addresses[i / 4];
			shape.outer = random_flow(i & 1, i & 2 ? IPPROTO_TCP : IPPROTO_UDP);
			assert_int_equal(assert_received(port, &shape).hash,
					 flow_hash(key, &shape.outer, true));
		}
	}
}

static void
the_vlan_filter_passes_listed_ids_at_any_priority(void **state __rte_unused)
{
	struct port *port = open_filtered(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);

	assert_ok(rte_eth_dev_vlan_filter(port->id, 100, 1));
	assert_received(port, SHAPE(.tags = 1, .tci = {100}));
	assert_received(port, SHAPE(.tags = 1, .tci = {0xe000 | 100}));
	assert_received(port, SHAPE(.tags = 2, .tci = {100, 5}));
	assert_received(port, SHAPE(.tags = 1, .tci = {100}, .destination = &broadcast_address));
	assert_not_received(port, SHAPE(.tags = 1, .tci = {101}));
	assert_not_received(port, SHAPE(.tags = 2, .tci = {5, 100}));
	assert_not_received(port, SHAPE(.tags = 1, .tci = {100}, .destination = &unicast[0]));
}

static void
the_vlan_filter_can_be_switched_off_and_on(void **state __rte_unused)
{
	struct port *port = open_filtered(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);

	assert_ok(rte_eth_dev_vlan_filter(port->id, 100, 1));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, 0));
	assert_received(port, SHAPE(.tags = 1, .tci = {101}));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, RTE_ETH_VLAN_FILTER_OFFLOAD));
	assert_not_received(port, SHAPE(.tags = 1, .tci = {101}));
	assert_received(port, SHAPE(.tags = 1, .tci = {100}));
}

/* A port's filters, as a set of switches. */
enum {
	PROMISCUOUS,
	ALL_MULTICAST,
	UNICAST_0,
	UNICAST_1,
	GROUP_0,
	GROUP_1,
	VLAN_0,
	VLAN_1,
	SWITCHES,
};

#define IS_ON(filters, which) (((filters) >> (which)) & 1)

static int
apply(const struct port *port, unsigned int filters, unsigned int which)
{
	bool on = IS_ON(filters, which);

	switch (which) {
	case PROMISCUOUS:
		return (on ? rte_eth_promiscuous_enable : rte_eth_promiscuous_disable)(port->id);
	case ALL_MULTICAST:
		return (on ? rte_eth_allmulticast_enable : rte_eth_allmulticast_disable)(port->id);
	case UNICAST_0:
	case UNICAST_1:
		return on ? rte_eth_dev_mac_addr_add(port->id, &unicast[which - UNICAST_0], 0)
			  : rte_eth_dev_mac_addr_remove(port->id, &unicast[which - UNICAST_0]);
	case GROUP_0:
	case GROUP_1:
		return rte_eth_dev_set_mc_addr_list(port->id, &groups[!IS_ON(filters, GROUP_0)],
						    IS_ON(filters, GROUP_0) +
							    IS_ON(filters, GROUP_1));
	default:
		return rte_eth_dev_vlan_filter(port->id, vlans[which - VLAN_0], on);
	}
}

/* An empty VLAN list filters nothing, and all-multicast ignores the list. */
static bool
passes(unsigned int filters, const struct shape *shape)
{
	bool vlan = !IS_ON(filters, VLAN_0) && !IS_ON(filters, VLAN_1);
	bool address = true;

	for (unsigned int i = 0; i < 2; i++) {
		vlan |= IS_ON(filters, VLAN_0 + i) && shape->tags != 0 && shape->tci[0] == vlans[i];
		if (shape->destination == &unicast[i])
			address = IS_ON(filters, UNICAST_0 + i);
		if (shape->destination == &groups[i])
			address = IS_ON(filters, GROUP_0 + i);
	}
	return IS_ON(filters, PROMISCUOUS) || (address && vlan) ||
	       (IS_ON(filters, ALL_MULTICAST) && rte_is_multicast_ether_addr(shape->destination));
}

#define PROBES 21

static struct shape
probe(unsigned int number)
{
	const struct rte_ether_addr *const addresses[] = {
		&sim0_address, &broadcast_address, &neighbour_discovery, &unicast[0],
		&unicast[1],   &groups[0],	   &groups[1],
	};
	struct shape shape = {.destination = addresses[number / 3], .tags = number % 3 != 2};

	shape.tci[0] = vlans[number % 3 == 1];
	shape.outer = random_flow(random_below(2), random_below(2) ? IPPROTO_TCP : IPPROTO_UDP);
	return shape;
}

static void
assert_filters(struct port *port, unsigned int filters)
{
	for (unsigned int i = 0; i < PROBES; i++) {
		struct shape shape = probe(i);
		unsigned int copies = offer(port, &shape).copies;

		if (copies != passes(filters, &shape))
			fail_msg("filters %#x: probe %u came %u times", filters, i, copies);
	}
}

static void
filters_change_under_traffic_and_survive_restarts(void **state __rte_unused)
{
	struct port *port = open_filtered(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
	unsigned int filters = 0, commands = 0;

	for (unsigned int round = 0; round < 150; round++) {
		unsigned int which = random_below(SWITCHES), count = 0;
		unsigned int next = filters ^ 1U << which;
		struct shape bystanders[PROBES];
		struct disturbance seen;

		if (round % 10 == 9) {
			port_stop(port);
			assert_ok(apply(port, next, which));
			port_start(port);
			assert_filters(port, filters = next);
			continue;
		}
		for (unsigned int i = 0; i < PROBES && count < 6; i++) {
			bystanders[count] = probe((i * 4 + round) % PROBES);
			count += passes(filters, &bystanders[count]) &&
				 passes(next, &bystanders[count]);
		}
		traffic_begin(port, bystanders, count);
		assert_ok(apply(port, next, which));
		seen = traffic_end();
		if (seen.lost != 0 || seen.duplicated != 0)
			fail_msg("from filters %#x to %#x: %u lost, %u duplicated", filters, next,
				 seen.lost, seen.duplicated);
		commands += seen.commands;
		assert_filters(port, filters = next);
	}
	assert_true(commands > 150);
}

static void
replacing_the_default_address_disturbs_no_other(void **state __rte_unused)
{
	struct port *port = open_filtered(0);
	struct shape bystanders[] = {{&broadcast_address}, {&unicast[1]}};

	assert_ok(rte_eth_dev_mac_addr_add(port->id, &unicast[1], 0));
	assert_undisturbed(port, bystanders,
			   rte_eth_dev_default_mac_addr_set(port->id, &unicast[0]));
}

static void
a_change_that_the_kernel_fails_leaves_the_old_filters(void **state __rte_unused)
{
	static const unsigned int changes[] = {UNICAST_0,   GROUP_1,	 VLAN_0, ALL_MULTICAST,
					       PROMISCUOUS, PROMISCUOUS, VLAN_0};
	struct port *port = open_filtered(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
	unsigned int filters = 0;

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(changes); i++) {
		unsigned int next = filters ^ 1U << changes[i];

		for (unsigned int after = 0; filters != next; after += 1 + after / 4) {
			int error;

			rdmapmd_sim_fail_command(after, ENOMEM, true);
			error = apply(port, next, changes[i]);
			assert_int_equal(error, rdmapmd_sim_clear_faults() != 0 ? 0 : -ENOMEM);
			filters = error == 0 ? next : filters;
			assert_filters(port, filters);
		}
	}
	restart(port);
	assert_filters(port, filters);
}

static void
a_port_hears_its_own_unicast_frames_only_in_loopback_mode(void **state __rte_unused)
{
	for (uint32_t mode = 0; mode < 2; mode++) {
		struct port *port = port_open(&(struct port_config){.conf.lpbk_mode = mode});

		port_send(port, 0, mbuf_to_send(port->pool, TO(&broadcast_address), 0, 0));
		assert_int_equal(collect(port, NULL, 0), 0);
		port_send(port, 0, mbuf_to_send(port->pool, TO(&sim0_address), 0, 0));
		assert_int_equal(collect(port, NULL, 0), mode);
		port_close(port);
	}
}

HARNESS_MAIN(TEST(a_port_takes_its_address_and_broadcast_and_leaves_the_rest),
	     TEST(the_default_address_can_be_replaced), TEST(every_advertised_address_slot_works),
	     TEST(a_multicast_list_that_is_refused_leaves_the_old_one),
	     TEST(every_address_is_spread_also_after_an_update),
	     TEST(the_vlan_filter_passes_listed_ids_at_any_priority),
	     TEST(the_vlan_filter_can_be_switched_off_and_on),
	     TEST(filters_change_under_traffic_and_survive_restarts),
	     TEST(replacing_the_default_address_disturbs_no_other),
	     TEST(a_change_that_the_kernel_fails_leaves_the_old_filters),
	     TEST(a_port_hears_its_own_unicast_frames_only_in_loopback_mode))
