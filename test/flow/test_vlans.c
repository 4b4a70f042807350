/* SPDX-License-Identifier: BSD-3-Clause */

/* The VLAN filter with untagged frames, and with many addresses and ids. */

#include <string.h>

#include "observe.h"

#define IDS 4096
#define TAGGED(address, id) SHAPE((address), .tags = 1, .tci = {id})

static struct rte_ether_addr stranger = {{2, 8}}, group = {{1, 0, 0x5e, 0, 0, 7}};

static struct port *
open_hashing(const char *devargs, uint64_t types)
{
	struct port_config config = rss_config(2, types);

	log_echo(false);
	config.devargs = devargs;
	config.filtered = true;
	config.rx_ring = 4096;
	config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	return port_open(&config);
}

static struct port *
open_filtered(const char *devargs)
{
	return open_hashing(devargs, RSS_ALL);
}

static struct rte_ether_addr
address_of(unsigned int number)
{
	return number == 0 ? sim0_address : (struct rte_ether_addr){{2, 7, 0, 0, 0, number}};
}

static void
add_addresses(const struct port *port, unsigned int count)
{
	for (unsigned int i = 1; i < count; i++) {
		struct rte_ether_addr address = address_of(i);

		assert_ok(rte_eth_dev_mac_addr_add(port->id, &address, 0));
	}
}

static void
id_0_passes_untagged_frames(void **state __rte_unused)
{
	struct port *port = open_filtered(NULL);
	struct shape shape = {.outer = random_flow(false, IPPROTO_TCP)};
	uint8_t key[RSS_KEY_SIZE];

	port_rss_key(port, key);
	assert_ok(rte_eth_dev_vlan_filter(port->id, 42, 1));
	assert_not_received(port, &shape);
	assert_ok(rte_eth_dev_vlan_filter(port->id, 0, 1));
	assert_received(port, TAGGED(NULL, 42));
	assert_received(port, TAGGED(NULL, 0));
	assert_not_received(port, TAGGED(NULL, 43));
	assert_not_received(port, SHAPE(.tags = 2, .service_tag = true));
	assert_int_equal(assert_received(port, &shape).hash, flow_hash(key, &shape.outer, true));
	shape.destination = &broadcast_address;
	assert_int_equal(assert_received(port, &shape).hash, flow_hash(key, &shape.outer, true));
	assert_not_received(port, TO(&stranger));
	assert_ok(rte_eth_dev_vlan_filter(port->id, 0, 0));
	assert_not_received(port, SHAPE(0));
}

static void
a_shared_port_gets_untagged_frames_and_their_copies(void **state __rte_unused)
{
	struct port *port = open_filtered("mac=02:08:00:00:00:00");

	assert_ok(rte_eth_dev_vlan_filter(port->id, 42, 1));
	assert_not_received(port, TO(&broadcast_address));
	assert_ok(rte_eth_dev_vlan_filter(port->id, 0, 1));
	assert_received(port, TO(&stranger));
	assert_not_received(port, TAGGED(&stranger, 43));
	assert_int_equal(offer(port, TO(&broadcast_address)).copies, 1);
	assert_int_equal(offer(port, TAGGED(&broadcast_address, 42)).copies, 1);
	assert_not_received(port, TAGGED(&broadcast_address, 43));
}

static void
copies_obey_a_list_of_any_length(void **state)
{
	struct port *port = open_filtered(*state);

	for (unsigned int id = 2; id < IDS; id += 3)
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 1));
	for (unsigned int untagged = 0; untagged < 2; untagged++) {
		assert_ok(rte_eth_dev_vlan_filter(port->id, 0, untagged));
		assert_int_equal(offer(port, TO(&broadcast_address)).copies, untagged);
		for (unsigned int id = 1; id < IDS; id += 41) {
			struct fate fate = offer(port, TAGGED(&broadcast_address, id));

			assert_int_equal(fate.copies, id % 3 == 2);
			assert_true(fate.to_kernel);
		}
	}
}

static void
every_address_group_and_id_can_be_listed_at_once(void **state __rte_unused)
{
	struct port *port = open_filtered(NULL);
	unsigned int addresses = port_info(port).max_mac_addrs;
	struct rte_ether_addr groups[128];

	for (unsigned int i = 0; i < RTE_DIM(groups); i++)
		groups[i] = (struct rte_ether_addr){{1, 0, 0x5e, 1, 1, i}};
	assert_ok(rte_eth_dev_set_mc_addr_list(port->id, groups, RTE_DIM(groups)));
	add_addresses(port, addresses);
	for (unsigned int id = 2; id < IDS; id += 32)
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 1));
	/* A rule for each address and hash type, and a few for each gap between ids. */
	assert_in_range(rdmapmd_sim_live_objects(RDMAPMD_SIM_FLOW), 1, 258 * 7 + 128 * 6);
	for (unsigned int i = 0; i < addresses; i++) {
		struct rte_ether_addr address = address_of(i);

		assert_received(port, TAGGED(&address, 2 + 32 * i));
		assert_received(port, TAGGED(&groups[i], 2));
		assert_true(offer(port, TAGGED(&address, 3 + 31 * i / 2 * 2)).to_kernel);
	}
}

static void
a_long_list_takes_nothing_from_other_ports(void **state __rte_unused)
{
	struct port *port = open_hashing(NULL, 0), *other = open_filtered("mac=02:08:00:00:00:00");
	struct port *standby = port_probe(&(struct port_config){0});

	for (unsigned int id = 100; id < 500; id++)
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 1));
	assert_received(other, TO(&stranger));
	assert_int_equal(offer(other, TAGGED(&broadcast_address, 7)).copies, 1);
	port_configure(standby);
	assert_int_equal(port_try_start(standby), -EBUSY);
	assert_logged("so many VLAN ids");
}

static void
all_4096_ids_can_be_listed(void **state __rte_unused)
{
	struct port *port = open_filtered(NULL);

	for (unsigned int id = 0; id < IDS; id++)
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 1));
	assert_ok(rte_eth_dev_vlan_filter(port->id, 77, 0));
	for (unsigned int id = 0; id < IDS; id += 7)
		assert_int_equal(offer(port, TAGGED(NULL, id)).copies, id != 77);
	assert_received(port, TAGGED(NULL, IDS - 1));
}

/* With the filler below, the number of ids crosses the point where the driver changes its method.
 */
static const uint16_t ids[] = {0, 1, 63, 64, 100, 2048, 4094, 4095};

/* 32 addresses, broadcast and IPv6 multicast included, and room for four more ids. */
static void
fill_nearly_to_the_gate(const struct port *port)
{
	add_addresses(port, 30);
	for (unsigned int id = 1000; id < 1028; id++)
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 1));
}

static void
assert_filters(struct port *port, unsigned int listed, bool all_multicast)
{
	bool untagged = listed & 1;
	struct rte_ether_addr address = address_of(random_below(30));

	for (unsigned int i = 0; i < RTE_DIM(ids); i++) {
		bool passes = listed == 0 || (listed >> i & 1);
		struct fate fate = offer(port, TAGGED(&address, 0xe000 | ids[i]));

		assert_int_equal(fate.copies, passes);
		assert_int_equal(fate.to_kernel, !passes);
		assert_int_equal(offer(port, TAGGED(&broadcast_address, ids[i])).copies,
				 passes || all_multicast);
		assert_int_equal(offer(port, TAGGED(&group, ids[i])).copies, all_multicast);
		assert_not_received(port, TAGGED(&stranger, ids[i]));
	}
	assert_int_equal(offer(port, TO(&address)).copies, listed == 0 || untagged);
	assert_int_equal(offer(port, TAGGED(&address, 2)).copies, listed == 0);
	assert_int_equal(offer(port, SHAPE(&address, .tags = 2, .service_tag = true)).copies,
			 listed == 0);
}

static void
the_filter_stays_exact_and_loses_nothing_as_it_grows_and_shrinks(void **state __rte_unused)
{
	struct port *port = open_hashing(NULL, 0);
	struct shape bystanders[] = {*TAGGED(NULL, 100)};
	unsigned int listed = 1 << 4;
	bool all_multicast = false;

	fill_nearly_to_the_gate(port);
	assert_ok(rte_eth_dev_vlan_filter(port->id, 100, 1));
	for (unsigned int round = 0; round < 16; round++) {
		unsigned int which = random_below(RTE_DIM(ids));

		if (which == 4) {
			all_multicast = !all_multicast;
			assert_undisturbed(port, bystanders,
					   (all_multicast
						    ? rte_eth_allmulticast_enable
						    : rte_eth_allmulticast_disable)(port->id));
		} else {
			listed ^= 1 << which;
			assert_undisturbed(
				port, bystanders,
				rte_eth_dev_vlan_filter(port->id, ids[which], listed >> which & 1));
		}
		assert_filters(port, listed, all_multicast);
	}
	for (unsigned int id = 1000; id < 1028; id++)
		assert_ok(rte_eth_dev_vlan_filter(port->id, id, 0));
	for (unsigned int i = 0; i < RTE_DIM(ids); i++)
		if (i != 4)
			assert_undisturbed(port, bystanders,
					   rte_eth_dev_vlan_filter(port->id, ids[i], 0));
	assert_filters(port, 1 << 4, all_multicast);
	assert_undisturbed(port, bystanders, rte_eth_promiscuous_enable(port->id));
	assert_received(port, TAGGED(&stranger, 2));
}

static void
a_change_of_method_that_the_kernel_fails_leaves_the_old_filter(void **state __rte_unused)
{
	struct port *port = open_hashing(NULL, RTE_ETH_RSS_IPV4);
	unsigned int failures = 0;

	fill_nearly_to_the_gate(port);
	for (unsigned int i = 1; i <= 4; i++)
		assert_ok(rte_eth_dev_vlan_filter(port->id, ids[i], 1));
	for (unsigned int after = 0;; after = 2 * after + 1, failures++) {
		int error;

		rdmapmd_sim_fail_command(after, ENOMEM, true);
		error = rte_eth_dev_vlan_filter(port->id, ids[5], 1);
		rdmapmd_sim_clear_faults();
		assert_filters(port, error == 0 ? 0x3e : 0x1e, false);
		if (error == 0 && after > 1)
			break;
		if (error == 0)
			assert_ok(rte_eth_dev_vlan_filter(port->id, ids[5], 0));
	}
	assert_true(failures > 5);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(id_0_passes_untagged_frames),
		TEST(the_filter_stays_exact_and_loses_nothing_as_it_grows_and_shrinks),
		TEST(a_shared_port_gets_untagged_frames_and_their_copies),
		TEST(every_address_group_and_id_can_be_listed_at_once),
		TEST(a_long_list_takes_nothing_from_other_ports),
		TEST_WITH(copies_obey_a_list_of_any_length, "copy", "copy=1"),
		TEST_WITH(copies_obey_a_list_of_any_length, "mac", "mac=02:08:00:00:00:00"),
		TEST(all_4096_ids_can_be_listed),
		TEST(a_change_of_method_that_the_kernel_fails_leaves_the_old_filter),
	};

	harness_init(NULL);
	let_kernel_hear_all("sim0");
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
