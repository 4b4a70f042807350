/* SPDX-License-Identifier: BSD-3-Clause */

/* Control calls as real programs make them: repeated, in any state, with odd sizes. */

#include <stdio.h>
#include <string.h>

#include "program.h"

#define ID (run->port->id)
#define IS_MLX5 (run->port->config.mlx5)
#define TELL(...) snprintf(run->call, sizeof(run->call), __VA_ARGS__)
/* A call with one or two numbers, which are drawn in order. */
#define CALL0(name) (TELL(#name), rte_eth_##name(ID))
#define CALL1(name, a)                  \
	__extension__({                 \
		int a_ = (a);           \
		TELL(#name " %d", a_);  \
		rte_eth_##name(ID, a_); \
	})
#define CALL2(name, a, b)                     \
	__extension__({                       \
		int a_ = (a), b_ = (b);       \
		TELL(#name " %d %d", a_, b_); \
		rte_eth_##name(ID, a_, b_);   \
	})

#define RX_OFFLOADS                                                    \
	(RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_STRIP | \
	 RTE_ETH_RX_OFFLOAD_VLAN_FILTER | RTE_ETH_RX_OFFLOAD_SCATTER)
#define TX_OFFLOADS                                                                      \
	(TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_VLAN_INSERT | RTE_ETH_TX_OFFLOAD_MULTI_SEGS | \
	 RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE)

/* The first is both ports' own. */
const struct rte_ether_addr addresses[] = {
	{{2, 0, 0, 0, 0xaf, 0}},
	{{2, 9, 0, 0, 0, 1}},
	{{2, 9, 0, 0, 0, 2}},
	{{1, 0, 0x5e, 0, 0, 1}},
	{{1, 0, 0x5e, 0, 0, 2}},
	{{0x33, 0x33, 0, 0, 0, 1}},
	{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
	{{0}},
};

uint32_t
draw(struct run *run, uint32_t bound)
{
	return (random_next(&run->seed) >> 32) * bound >> 32;
}

bool
rarely(struct run *run)
{
	return draw(run, 16) == 0;
}

static uint64_t
some_of(struct run *run, uint64_t bits)
{
	return bits & random_next(&run->seed);
}

static uint16_t
any_queue(struct run *run, uint16_t count)
{
	return rarely(run) ? count : draw(run, count);
}

static uint16_t
any_ring(struct run *run)
{
	return rarely(run) ? PICK(run, 0, 1, 8, 15, 33, 100, 250) : 32U << draw(run, 3);
}

static uint64_t
any_rss_types(struct run *run)
{
	return PICK(run, 0, RTE_ETH_RSS_IP, RTE_ETH_RSS_UDP, RTE_ETH_RSS_IPV4, RSS_ALL, RSS_ALL);
}

bool
rx_queue_exists(const struct run *run, uint16_t queue)
{
	return rte_eth_rx_queue_info_get(ID, queue, &(struct rte_eth_rxq_info){0}) == 0;
}

bool
tx_queue_exists(const struct run *run, uint16_t queue)
{
	return rte_eth_tx_queue_info_get(ID, queue, &(struct rte_eth_txq_info){0}) == 0;
}

/* Several of net_mlx5's calls follow a null pointer, or loop for ever, when an Rx queue is missing.
 */
static bool
mlx5_lacks_a_queue(const struct run *run)
{
	for (uint16_t queue = 0; IS_MLX5 && queue < run->rx_queues; queue++)
		if (!rx_queue_exists(run, queue))
			return true;
	return false;
}

/* ---- The life of a port ---- */

int
configure(struct run *run)
{
	static uint8_t key[64] = "any key will do, as long as it has forty bytes";
	uint16_t rx = 1 + draw(run, QUEUES), tx = 1 + draw(run, QUEUES);
	struct rte_eth_conf conf = {0};
	struct rte_eth_rss_conf *rss = &conf.rx_adv_conf.rss_conf;
	int ret;

	if (rarely(run))
		*(draw(run, 2) ? &rx : &tx) = 0;
	conf.rxmode.mq_mode = rarely(run) ? PICK(run, RTE_ETH_MQ_RX_VMDQ_RSS, RTE_ETH_MQ_RX_DCB_RSS)
					  : PICK(run, 0, RTE_ETH_MQ_RX_RSS, RTE_ETH_MQ_RX_RSS);
	conf.rxmode.offloads = some_of(run, RX_OFFLOADS);
	conf.txmode.offloads = some_of(run, TX_OFFLOADS);
	conf.rxmode.mtu = draw(run, 4) == 0 ? PICK(run, 800, 1500, 1518, 2030, 9000) : 0;
	conf.link_speeds = rarely(run) ? RTE_ETH_LINK_SPEED_10M : 0;
	conf.intr_conf.lsc = rarely(run);
	conf.intr_conf.rxq = rarely(run);
	rss->rss_hf = any_rss_types(run);
	rss->rss_key = draw(run, 4) == 0 ? key : NULL;
	rss->rss_key_len = rarely(run) ? PICK(run, 0, 52) : RSS_KEY_SIZE;
	TELL("configure %u Rx and %u Tx queues, mode %u, offloads %#" PRIx64 " and %#" PRIx64
	     ", MTU %u, speeds %u, lsc %u, rxq %u, types %#" PRIx64 ", key %d of %u",
	     rx, tx, conf.rxmode.mq_mode, conf.rxmode.offloads, conf.txmode.offloads,
	     conf.rxmode.mtu, conf.link_speeds, conf.intr_conf.lsc, conf.intr_conf.rxq, rss->rss_hf,
	     rss->rss_key != NULL, rss->rss_key_len);
	ret = rte_eth_dev_configure(ID, rx, tx, &conf);
	run->rx_queues = port_info(run->port).nb_rx_queues;
	run->tx_queues = port_info(run->port).nb_tx_queues;
	if (ret != 0)
		return ret;
	for (uint16_t queue = 0; queue < QUEUES; queue++)
		run->old_rx[queue] = run->old_tx[queue] = true;
	run->tx_offloads = conf.txmode.offloads;
	run->named_no_mtu = conf.rxmode.mtu == 0 || conf.rxmode.mtu == RTE_ETHER_MTU;
	return 0;
}

int
set_up_rx_queue(struct run *run, uint16_t queue)
{
	struct rte_eth_rxconf conf = port_info(run->port).default_rxconf;
	struct rte_mempool *pool = run->rx_pools[draw(run, 4) == 0 ? draw(run, RX_POOLS) : 0];
	uint32_t room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
	uint16_t ring = any_ring(run);
	int ret;

	conf.rx_free_thresh = rarely(run) ? PICK(run, 1, 31, 1000) : 0;
	conf.rx_drop_en = draw(run, 2);
	conf.offloads = rarely(run) ? PICK(run, RTE_ETH_RX_OFFLOAD_VLAN_STRIP,
					   RTE_ETH_RX_OFFLOAD_QINQ_STRIP)
				    : 0;
	TELL("rx_queue_setup %u, ring %u, room %u, threshold %u, offloads %#" PRIx64, queue, ring,
	     room, conf.rx_free_thresh, conf.offloads);
	ret = rte_eth_rx_queue_setup(ID, queue, ring, PICK(run, 0, SOCKET_ID_ANY), &conf, pool);
	if (ret != 0)
		return ret;
	run->longest[queue] = RTE_MAX(room, mtu_of(run->port) + (uint32_t)RTE_ETHER_HDR_LEN);
	run->old_rx[queue] = false;
	return 0;
}

int
set_up_tx_queue(struct run *run, uint16_t queue)
{
	struct rte_eth_txconf conf = port_info(run->port).default_txconf;
	uint16_t ring = any_ring(run);
	int ret;

	conf.tx_free_thresh = rarely(run) ? PICK(run, 1, 31, 1000) : 0;
	conf.tx_rs_thresh = rarely(run) ? PICK(run, 1, 31, 1000) : 0;
	conf.offloads = rarely(run) && draw(run, 2) ? RTE_ETH_TX_OFFLOAD_QINQ_INSERT : 0;
	TELL("tx_queue_setup %u, ring %u, thresholds %u and %u, offloads %#" PRIx64, queue, ring,
	     conf.tx_free_thresh, conf.tx_rs_thresh, conf.offloads);
	ret = rte_eth_tx_queue_setup(ID, queue, ring, PICK(run, 0, SOCKET_ID_ANY), &conf);
	if (ret == 0)
		run->old_tx[queue] = false;
	return ret;
}

static int
set_up_queue(struct run *run)
{
	return draw(run, 2) ? set_up_rx_queue(run, any_queue(run, run->rx_queues))
			    : set_up_tx_queue(run, any_queue(run, run->tx_queues));
}

int
start(struct run *run)
{
	int ret;

	/* net_mlx5 then starts without a burst function. */
	if (IS_MLX5 && run->tx_queues != 0 && !tx_queue_exists(run, 0))
		return SPARED;
	for (uint16_t queue = 0; IS_MLX5 && queue < QUEUES; queue++)
		if (((run->old_rx[queue] && rx_queue_exists(run, queue)) ||
		     (run->old_tx[queue] && tx_queue_exists(run, queue))) &&
		    listed("A queue is kept over a configuration"))
			return SPARED;
	ret = CALL0(dev_start);
	if (IS_MLX5 && ret == 0 && !run->started && listed("A start while the interface is down"))
		assert_ok(rte_eth_dev_set_link_up(ID));
	run->started |= ret == 0;
	return ret;
}

int
stop_port(struct run *run)
{
	TELL("dev_stop");
	port_stop(run->port);
	for (unsigned int i = 0; run->started && i < RULES; i++)
		run->rules[i].live = false;
	run->started = false;
	memset(run->tx_stopped, 0, sizeof(run->tx_stopped));
	return 0;
}

static int
reset(struct run *run)
{
	int ret;

	rdmapmd_sim_set_stepped(false);
	ret = CALL0(dev_reset);
	rdmapmd_sim_set_stepped(true);
	/* ethdev stops the port first, whatever comes of the reset. */
	run->started &= ret == -ENOTSUP;
	return ret;
}

static int
switch_queue(struct run *run)
{
	uint16_t rx = any_queue(run, run->rx_queues), tx = any_queue(run, run->tx_queues);
	unsigned int choice = draw(run, 8);
	int ret;

	/* Without DevX, net_mlx5 leaves an Rx queue broken when it fails to stop it. */
	if (choice == 0 && IS_MLX5)
		return SPARED;
	rdmapmd_sim_set_stepped(false);
	ret = choice == 0   ? CALL1(dev_rx_queue_stop, rx)
	      : choice <= 2 ? CALL1(dev_rx_queue_start, rx)
	      : choice <= 4 ? CALL1(dev_tx_queue_stop, tx)
			    : CALL1(dev_tx_queue_start, tx);
	rdmapmd_sim_set_stepped(true);
	if (ret == 0 && choice > 2 && run->started)
		run->tx_stopped[tx] = choice <= 4;
	return ret;
}

/* ---- Filters and RSS ---- */

static int
change_mode(struct run *run)
{
	switch (draw(run, 4)) {
	case 0:
		return CALL0(promiscuous_enable);
	case 1:
		return CALL0(promiscuous_disable);
	case 2:
		return CALL0(allmulticast_enable);
	default:
		return CALL0(allmulticast_disable);
	}
}

static int
change_address(struct run *run)
{
	unsigned int first = draw(run, RTE_DIM(addresses)), count = draw(run, 3);
	struct rte_ether_addr list[] = {addresses[first], addresses[3 + draw(run, 2)]};

	switch (draw(run, 4)) {
	case 0:
		TELL("mac_addr_add of address %u", first);
		return rte_eth_dev_mac_addr_add(ID, list, 0);
	case 1:
		TELL("mac_addr_remove of address %u", first);
		return rte_eth_dev_mac_addr_remove(ID, list);
	case 2:
		TELL("default_mac_addr_set to address %u", first);
		return rte_eth_dev_default_mac_addr_set(ID, list);
	default:
		TELL("set_mc_addr_list of %u from address %u", count, first);
		return rte_eth_dev_set_mc_addr_list(ID, count != 0 ? list : NULL, count);
	}
}

static int
change_vlans(struct run *run)
{
	unsigned int choice = draw(run, 4);

	if (choice <= 1) {
		int ret = CALL2(dev_vlan_filter, PICK(run, 1, 2, 4095, 4096), draw(run, 3));

		run->listed_a_vlan |= ret == 0;
		return ret;
	}
	if (mlx5_lacks_a_queue(run))
		return SPARED;
	if (choice == 2)
		return CALL1(dev_set_vlan_offload, draw(run, rarely(run) ? 16 : 4));
	return CALL2(dev_set_vlan_strip_on_queue, any_queue(run, run->rx_queues), draw(run, 2));
}

static int
change_hash(struct run *run)
{
	uint8_t key[64] = {draw(run, 256), 0x5a, 0x6d, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25};
	struct rte_eth_rss_conf conf = {.rss_key = draw(run, 2) ? key : NULL};
	int ret;

	conf.rss_key_len = rarely(run) ? PICK(run, 0, 52) : RSS_KEY_SIZE;
	conf.rss_hf = any_rss_types(run);
	TELL("rss_hash_update to types %#" PRIx64 ", key %d of %u", conf.rss_hf,
	     conf.rss_key != NULL, conf.rss_key_len);
	if (mlx5_lacks_a_queue(run))
		return SPARED;
	ret = rte_eth_dev_rss_hash_update(ID, &conf);
	/* A change of mode has net_mlx5 make its rules anew. */
	for (int i = 0; i < 2 && IS_MLX5 && listed("A new RSS key while running"); i++)
		assert_ok(rte_eth_allmulticast_get(ID) ? rte_eth_allmulticast_disable(ID)
						       : rte_eth_allmulticast_enable(ID));
	return ret;
}

static int
change_table(struct run *run)
{
	struct rte_eth_rss_reta_entry64 table[16];
	uint16_t size = PICK(run, 512, 512, 128, 64, 4, 100, 3, 0, 1024);

	for (unsigned int i = 0; i < RTE_DIM(table) * 64; i++) {
		table[i / 64].mask = UINT64_MAX;
		table[i / 64].reta[i % 64] = draw(run, run->rx_queues);
	}
	TELL("rss_reta_update of %u", size);
	/* net_mlx5 loses its filters when it refuses a table for its size. */
	if (mlx5_lacks_a_queue(run) || (IS_MLX5 && size > 512))
		return SPARED;
	return rte_eth_dev_rss_reta_update(ID, table, size);
}

/* ---- Rules ---- */

static int
make_rule(struct run *run)
{
	uint16_t queues[] = {any_queue(run, run->rx_queues), any_queue(run, run->rx_queues)};
	uint64_t types = any_rss_types(run);
	unsigned int slot = draw(run, RULES), match = draw(run, 4), fate = draw(run, 6);
	const struct rule fates[] = {
		{{}, {QUEUE(queues[0])}},
		{{}, {MARK(slot), QUEUE(queues[0])}},
		{{}, {FLAG, RSS(.types = types, .queue = queues, .queue_num = 2)}},
		{{}, {RSS(.types = types, .queue = queues, .queue_num = 2)}},
		{{}, {COUNT, QUEUE(queues[0])}},
		{{}, {DROP}},
	};
	struct rte_flow_attr attr = {.ingress = 1};
	struct rte_flow_item *pattern =
		pattern_of(match < 2 ? RULE({ANY(ETH), ANY(IPV4), UDP_TO(match ? 80 : 53, ALL)})
				     : RULE({ANY(IPV4), TCP_TO(match & 1 ? 80 : 53, ALL)}));
	bool trial = draw(run, 4) == 0 || run->rules[slot].live;
	struct rte_flow_error error;

	attr.priority = PICK(run, 0, 0, 1, 2);
	TELL("flow_%s %u: match %u, priority %u, fate %u, queues %u and %u, types %#" PRIx64,
	     trial ? "validate" : "create", slot, match, attr.priority, fate, queues[0], queues[1],
	     types);
	if (trial)
		return rte_flow_validate(ID, &attr, pattern, fates[fate].actions, &error);
	run->rules[slot].handle = rte_flow_create(ID, &attr, pattern, fates[fate].actions, &error);
	run->rules[slot].live = run->rules[slot].handle != NULL;
	run->rules[slot].match = attr.priority << 8 | match;
	return run->rules[slot].live ? 0 : -rte_errno;
}

static int
destroy_rule(struct run *run)
{
	unsigned int slot = draw(run, RULES);
	struct rte_flow *handle = run->rules[slot].handle;

	TELL("flow_destroy of %s rule %u",
	     run->rules[slot].live ? "the live"
	     : handle != NULL	   ? "the stale"
				   : "the null",
	     slot);
	if (IS_MLX5 && !run->rules[slot].live && handle != NULL &&
	    listed("A rule is destroyed twice"))
		return 0;
	run->rules[slot].live = false;
	return rte_flow_destroy(ID, handle, &(struct rte_flow_error){0});
}

static int
change_all_rules(struct run *run)
{
	struct rte_flow_error error;
	int on = draw(run, 2), ret;

	if (draw(run, 3) == 0) {
		TELL("flow_isolate %d", on);
		ret = rte_flow_isolate(ID, on, &error);
		run->isolated = ret == 0 ? on : run->isolated;
		return ret;
	}
	TELL("flow_flush");
	for (unsigned int i = 0; i < RULES; i++)
		run->rules[i].live = false;
	return rte_flow_flush(ID, &error);
}

/* ---- The link, and the rest ---- */

static int
change_mtu(struct run *run)
{
	uint16_t mtu = PICK(run, 68, 800, 1500, 1500, 2030, 2100, 9000, 9000, 0, 65535);

	if (draw(run, 3) != 0 || mtu == 0 || mtu == UINT16_MAX)
		return CALL1(dev_set_mtu, mtu);
	TELL("ip link set mtu %u", mtu);
	set_interface_mtu(run->port->nic, mtu);
	if (!IS_MLX5)
		assert_eventually(mtu_of(run->port) == mtu);
	return 0;
}

static int
change_link(struct run *run)
{
	struct rte_eth_fc_conf pause = {.mode = draw(run, 4)};

	if (draw(run, 2) == 0)
		return draw(run, 3) == 0 ? CALL0(dev_set_link_down) : CALL0(dev_set_link_up);
	TELL("flow_ctrl_set to mode %d", pause.mode);
	return rte_eth_dev_flow_ctrl_set(ID, &pause);
}

static int
ask_something(struct run *run)
{
	struct rte_eth_udp_tunnel tunnel = {PICK(run, VXLAN_PORT, 4790), 1 + draw(run, 7)};
	uint16_t queue = any_queue(run, run->rx_queues);
	uint32_t types[4];
	char text[64];

	switch (draw(run, 10)) {
	case 0:
		return CALL0(stats_reset);
	case 1:
		return CALL0(xstats_reset);
	case 2:
	case 3:
		TELL("udp_tunnel_port_add of type %u at %u", tunnel.prot_type, tunnel.udp_port);
		return rte_eth_dev_udp_tunnel_port_add(ID, &tunnel);
	case 4:
		TELL("set_ptypes");
		return rte_eth_dev_set_ptypes(ID, RTE_PTYPE_UNKNOWN, types, RTE_DIM(types));
	case 5:
		TELL("fw_version_get");
		return rte_eth_dev_fw_version_get(ID, text, PICK(run, 0, 3, sizeof(text)));
	case 6:
		return reset(run);
	case 7:
		return CALL2(dev_set_vlan_pvid, 1, 1);
	case 8:
		return CALL1(dev_rx_intr_enable, queue);
	default:
		return CALL1(dev_rx_intr_disable, queue);
	}
}

int
any_call(struct run *run)
{
	static call_fn *const calls[] = {
		configure,    set_up_queue, start,	  start,	  stop_port,
		switch_queue, change_mode,  change_mode,  change_address, change_address,
		change_vlans, change_vlans, change_hash,  change_table,	  make_rule,
		make_rule,    make_rule,    destroy_rule, destroy_rule,	  change_all_rules,
		change_mtu,   change_mtu,   change_link,  ask_something,
	};

	return calls[draw(run, RTE_DIM(calls))](run);
}
