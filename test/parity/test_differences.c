/* SPDX-License-Identifier: BSD-3-Clause */

/* Each row of the table of differences in doc/switching.md is shown by running both drivers. */

#include "page.h"
#include "pair.h"

static const struct rte_ether_addr group = {{1, 0, 0x5e, 0, 0, 1}};

/* Each function gets a started port of either driver, with two Rx queues and RSS. */

static int
isolate_while_running(struct port *port)
{
	return rte_flow_isolate(port->id, 1, &(struct rte_flow_error){0});
}

static int
make_a_transfer_rule_while_stopped(struct port *port)
{
	const struct rte_flow_attr attr = {.ingress = 1, .transfer = 1};

	port_stop(port);
	assert_null(rte_flow_create(port->id, &attr, pattern_of(RULE({ANY(ETH)})),
				    RULE({}, {DROP})->actions, &(struct rte_flow_error){0}));
	return rte_errno;
}

static int
start_under_a_default_route(struct port *port)
{
	int ret;

	port_stop(port);
	run_command("ip route add default dev sim0");
	ret = port_try_start(port);
	run_command("ip route del default");
	return ret == 0;
}

static int
configure_without_an_mtu(struct port *port)
{
	port_stop(port);
	set_interface_mtu(0, 2000);
	port_configure(port);
	return interface_mtu(0);
}

static int
configure_jumbo_frames_without_scatter(struct port *port)
{
	port_stop(port);
	port->config.conf.rxmode.mtu = 9000;
	return port_try_configure(port) == 0;
}

static int
keep_a_queue(struct port *port)
{
	port_stop(port);
	port->config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	assert_ok(rte_eth_dev_configure(port->id, 2, 1, &port->config.conf));
	port_start(port);
	return assert_received(port, SHAPE(.tags = 1, .tci = {7})).vlan_tci;
}

static int
start_while_down(struct port *port)
{
	unsigned int copies;

	assert_ok(rte_eth_dev_set_link_down(port->id));
	port_stop(port);
	port_start(port);
	rdmapmd_sim_sync();
	copies = offer(port, SHAPE(0)).copies;
	assert_ok(rte_eth_dev_set_link_up(port->id));
	return copies;
}

static int
close_after_a_new_mtu(struct port *port)
{
	assert_ok(rte_eth_dev_set_mtu(port->id, 2000));
	port_close(port);
	return interface_mtu(0);
}

static int
change_the_interfaces_address(struct port *port)
{
	struct rte_ether_addr told;

	port_stop(port);
	run_command("ip link set sim0 address 02:00:00:00:77:01");
	rdmapmd_sim_sync();
	port_configure(port);
	port_start(port);
	assert_ok(rte_eth_macaddr_get(port->id, &told));
	run_command("ip link set sim0 address 02:00:00:00:af:00");
	rdmapmd_sim_sync();
	return told.addr_bytes[4];
}

static int
change_the_key(struct port *port)
{
	uint8_t key[RSS_KEY_SIZE] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
	struct shape shape = {.outer = random_flow(false, 0)};

	assert_ok(rte_eth_dev_rss_hash_update(
		port->id, &(struct rte_eth_rss_conf){key, sizeof(key), .rss_hf = RSS_ALL}));
	return assert_received(port, &shape).hash == flow_hash(key, &shape.outer, true);
}

static int
switch_the_vlan_filter_off(struct port *port)
{
	assert_ok(rte_eth_promiscuous_disable(port->id));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, RTE_ETH_VLAN_FILTER_OFFLOAD));
	assert_ok(rte_eth_dev_vlan_filter(port->id, 7, 1));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, 0));
	return offer(port, SHAPE(0)).copies;
}

static int
list_vlan_0(struct port *port)
{
	assert_ok(rte_eth_promiscuous_disable(port->id));
	assert_ok(rte_eth_dev_set_vlan_offload(port->id, RTE_ETH_VLAN_FILTER_OFFLOAD));
	return rte_eth_dev_vlan_filter(port->id, 0, 1) ?: (int)offer(port, SHAPE(0)).copies;
}

static int
make_twin_rules(struct port *port)
{
	rule_add(port, RULE(TO_PORT(9), {QUEUE(0)}));
	rule_add(port, RULE(TO_PORT(9), {QUEUE(1)}));
	return offer(port, FOR_PORT(9)).copies;
}

static int
destroy_a_rule_twice(struct port *port)
{
	struct rte_flow *stale = rule_add(port, RULE(TO_PORT(8), {DROP}));

	rule_remove(port, stale);
	rule_add(port, RULE(TO_PORT(9), {DROP}));
	rule_remove(port, stale);
	return offer(port, FOR_PORT(9)).copies;
}

static int
steer_a_multicast_address(struct port *port)
{
	rule_add(port, RULE({ETH_TO(0x01005e000001, ALL)}, {QUEUE(1)}));
	return offer(port, SHAPE(.destination = &group, .ether_type = RTE_ETHER_TYPE_ARP))
		.last.queue;
}

static int
receive_a_wrong_checksum(struct port *port)
{
	port_stop(port);
	port->config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
	port_configure(port);
	port_start(port);
	return assert_received(port, SHAPE(.outer.bad_l4_checksum = true)).ol_flags &
	       RTE_MBUF_F_RX_L4_CKSUM_MASK;
}

static int
send_behind_a_long_l2_header(struct port *port)
{
	const struct shape shape = {.tunnel = VXLAN, .length = 200};
	uint8_t frame[FRAME_MAX];

	port_stop(port);
	port->config.conf.txmode.offloads = TX_CHECKSUMS;
	port_configure(port);
	port_start(port);
	port_send(port, 0, mbuf_with_long_l2(port->pool, &shape));
	assert_int_equal(rdmapmd_sim_capture(0, frame, sizeof(frame)), shape.length);
	return memcmp(frame, craft(&shape)->bytes, shape.length) == 0;
}

static int
receive_an_unhashed_frame(struct port *port)
{
	return assert_received(port, SHAPE(.ether_type = RTE_ETHER_TYPE_ARP)).ol_flags;
}

static int
count_a_kept_crc(struct port *port)
{
	port_stop(port);
	port->config.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_KEEP_CRC;
	port_configure(port);
	port_start(port);
	assert_int_equal(assert_received(port, SHAPE(0)).length, 60);
	return port_stats(port).ibytes;
}

static int
send_too_many_segments(struct port *port)
{
	struct rte_mbuf *packets[2];

	port_stop(port);
	port->config.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port_configure(port);
	port_start(port);
	packets[0] = mbuf_to_send(port->pool, SHAPE(.length = 1500), 0, 20);
	packets[1] = mbuf_to_send(port->pool, SHAPE(0), 0, 0);
	return port_offer(port, 0, packets, 2);
}

static const struct difference {
	const char *title;
	int (*show)(struct port *port);
	int ours;
	int theirs;
} differences[] = {
	{"The host depends on the interface", start_under_a_default_route, false, true},
	{"A configuration names no MTU", configure_without_an_mtu, 2000, 1500},
	{"The configured MTU exceeds the mbufs", configure_jumbo_frames_without_scatter, true,
	 false},
	{"A queue is kept over a configuration", keep_a_queue, 7, 0},
	{"A start while the interface is down", start_while_down, 1, 0},
	{"The port closes", close_after_a_new_mtu, 1500, 2000},
	{"The host changes the MAC address", change_the_interfaces_address, 0x77, 0xaf},
	{"A call that net_mlx5 refuses", isolate_while_running, 0, -EBUSY},
	{"A call that both refuse", make_a_transfer_rule_while_stopped, ENOTSUP, ENODEV},
	{"A new RSS key while running", change_the_key, true, false},
	{"The VLAN filter is switched off", switch_the_vlan_filter_off, 1, 0},
	{"VLAN id 0 is listed", list_vlan_0, 1, -EINVAL},
	{"Two rules or filters are alike", make_twin_rules, 1, 2},
	{"A rule is destroyed twice", destroy_a_rule_twice, 0, 1},
	{"A multicast rule, when promiscuous", steer_a_multicast_address, 1, 0},
	{"A wrong checksum", receive_a_wrong_checksum, RTE_MBUF_F_RX_L4_CKSUM_BAD, 0},
	{"Checksums behind a long `l2_len`", send_behind_a_long_l2_header, true, false},
	{"A frame that was not hashed", receive_an_unhashed_frame, 0, RTE_MBUF_F_RX_RSS_HASH},
	{"A kept CRC", count_a_kept_crc, 60, 64},
	{"A packet that can never be sent", send_too_many_segments, 2, 0},
};

static int
show(const struct difference *difference, bool mlx5)
{
	struct port_config config = rss_config(2, RSS_ALL);
	struct port *port;
	int result;

	config.mlx5 = mlx5;
	port = port_open(&config);
	result = difference->show(port);
	ports_close_all();
	set_interface_mtu(0, RTE_ETHER_MTU);
	return result;
}

static void
each_listed_difference_is_real(void **state __rte_unused)
{
	unsigned int untrue = 0;

	require_net_mlx5();
	log_echo(false);
	for (const struct difference *row = differences; row < differences + RTE_DIM(differences);
	     row++) {
		int ours = show(row, false),
		    theirs = IS_REFERENCE_RELEASE ? show(row, true) : row->theirs;

		if (listed(row->title) && ours == row->ours && theirs == row->theirs)
			continue;
		print_error("%s: rdmapmd gives %d, and net_mlx5 %d\n", row->title, ours, theirs);
		untrue++;
	}
	assert_int_equal(untrue, 0);
	/* The row on patterns is about net_mlx5's DevX engine, which needs a real kernel. */
	assert_int_equal(table_row_count("Differences"), RTE_DIM(differences) + listed("Patterns"));
}

HARNESS_MAIN(TEST(each_listed_difference_is_real))
