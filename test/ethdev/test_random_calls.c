/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Seeded random sequences of ethdev calls, legal and illegal. Whatever they return, frames must
 * stay whole, the port must work afterwards, and nothing may be left behind.
 */

#include <stdio.h>
#include <stdlib.h>

#include <rte_flow.h>

#include "variants.h"

#define SEQUENCES 40
#define CALLS 250
#define QUEUES 4

#define PICK(...)                                        \
	__extension__({                                  \
		const uint64_t among_[] = {__VA_ARGS__}; \
		among_[random_below(RTE_DIM(among_))];   \
	})

static struct port *port;
static struct rte_mempool *pools[3];
static struct rte_eth_dev_info info;
static bool started;
static uint64_t received, sent;

static bool
rarely(void)
{
	return random_below(12) == 0;
}

static uint16_t
any_queue(uint16_t count)
{
	return rarely() || count == 0 ? PICK(count, 0, UINT16_MAX) : random_below(count);
}

static uint16_t
any_ring(void)
{
	return rarely() ? PICK(0, 1, 15, 17, 40000, UINT16_MAX) : 16U << random_below(4);
}

static uint64_t
some_of(uint64_t bits)
{
	uint64_t state = random_below(UINT32_MAX);

	return (random_below(150) == 0 ? UINT64_MAX : bits) & random_next(&state) &
	       random_next(&state);
}

static struct rte_ether_addr
any_address(void)
{
	return (struct rte_ether_addr){{PICK(2, 2, 2, 1, 0), 0, 0, 0, 0, random_below(4)}};
}

static int
set_up_rx_queue(uint16_t queue)
{
	struct rte_eth_rxconf conf = info.default_rxconf;

	conf.rx_deferred_start = rarely();
	conf.rx_free_thresh = rarely() ? PICK(1, 31, 1000) : 0;
	conf.offloads = rarely() ? some_of(info.rx_queue_offload_capa) : 0;
	return rte_eth_rx_queue_setup(port->id, queue, any_ring(), rarely() ? 0 : SOCKET_ID_ANY,
				      &conf, pools[rarely() ? 2 : random_below(2)]);
}

static int
set_up_tx_queue(uint16_t queue)
{
	struct rte_eth_txconf conf = info.default_txconf;

	conf.tx_deferred_start = rarely();
	conf.tx_free_thresh = rarely() ? PICK(1, 31, 1000) : 0;
	conf.tx_rs_thresh = rarely() ? PICK(1, 31, 1000) : 0;
	return rte_eth_tx_queue_setup(port->id, queue, any_ring(), SOCKET_ID_ANY, &conf);
}

static int
set_up_queue(void)
{
	return random_below(2) ? set_up_rx_queue(any_queue(info.nb_rx_queues))
			       : set_up_tx_queue(any_queue(info.nb_tx_queues));
}

static int
configure(void)
{
	uint16_t rx = random_between(!rarely(), QUEUES), tx = random_between(!rarely(), QUEUES);
	struct rte_eth_conf conf = {0};
	int ret;

	conf.rxmode.offloads = some_of(info.rx_offload_capa & ~RTE_ETH_RX_OFFLOAD_KEEP_CRC);
	conf.txmode.offloads = some_of(info.tx_offload_capa) & ~FAST_FREE;
	conf.rxmode.mq_mode = rarely() ? RTE_ETH_MQ_RX_DCB : PICK(0, RTE_ETH_MQ_RX_RSS);
	conf.rx_adv_conf.rss_conf.rss_hf = some_of(info.flow_type_rss_offloads);
	conf.rxmode.mtu = rarely() ? PICK(1, 600, 9000, 70000) : 0;
	conf.intr_conf.rxq = rarely();
	conf.intr_conf.lsc = rarely();
	conf.lpbk_mode = rarely() ? random_below(3) : 0;
	ret = rte_eth_dev_configure(port->id, random_below(150) == 0 ? 2000 : rx, tx, &conf);
	if (started)
		assert_int_not_equal(ret, 0);
	for (uint16_t queue = 0; ret == 0 && queue < rx; queue++)
		if (!rarely() && set_up_rx_queue(queue) != 0)
			set_up_rx_queue(queue);
	for (uint16_t queue = 0; ret == 0 && queue < tx; queue++)
		if (!rarely() && set_up_tx_queue(queue) != 0)
			set_up_tx_queue(queue);
	return ret;
}

static int
start(void)
{
	int ret = port_try_start(port);

	started = ret == 0;
	return ret;
}

static int
stop_port(void)
{
	port_stop(port);
	started = false;
	return 0;
}

static int
reconfigure(void)
{
	return stop_port() ?: configure() ?: start();
}

static int
switch_queue(void)
{
	uint16_t rx = any_queue(info.nb_rx_queues), tx = any_queue(info.nb_tx_queues);
	int ret;

	rdmapmd_sim_set_stepped(false);
	switch (random_below(6)) {
	case 0:
		ret = rte_eth_dev_rx_queue_stop(port->id, rx);
		break;
	case 1:
		ret = rte_eth_dev_tx_queue_stop(port->id, tx);
		break;
	case 2:
	case 3:
		ret = rte_eth_dev_rx_queue_start(port->id, rx);
		break;
	default:
		ret = rte_eth_dev_tx_queue_start(port->id, tx);
	}
	rdmapmd_sim_set_stepped(true);
	return ret;
}

static int
change_filter(void)
{
	struct rte_ether_addr addresses[] = {any_address(), any_address()};

	switch (random_below(10)) {
	case 0:
		return rte_eth_promiscuous_disable(port->id);
	case 1:
		return rte_eth_allmulticast_enable(port->id);
	case 2:
		return rte_eth_allmulticast_disable(port->id);
	case 3:
		return rte_eth_dev_mac_addr_add(port->id, addresses, 0);
	case 4:
		return rte_eth_dev_mac_addr_remove(port->id, addresses);
	case 5:
		return rte_eth_dev_default_mac_addr_set(port->id, addresses);
	case 6:
		return rte_eth_dev_set_mc_addr_list(port->id, addresses, random_below(3));
	case 7:
		return rte_eth_dev_vlan_filter(port->id, PICK(0, 1, 2, 4095, 4096),
					       random_below(2));
	default:
		return rte_eth_promiscuous_enable(port->id);
	}
}

static int
change_setting(void)
{
	struct rte_eth_rss_reta_entry64 table[8];
	uint8_t key[64] = {random_below(256)};

	switch (random_below(6)) {
	case 0:
		return rte_eth_dev_set_mtu(port->id, PICK(0, 68, 1500, 1500, 2100, 9000, 65535));
	case 1:
		return rte_eth_dev_set_vlan_offload(port->id, random_below(rarely() ? 16 : 4));
	case 2:
		return rte_eth_dev_set_vlan_strip_on_queue(port->id, any_queue(info.nb_rx_queues),
							   random_below(2));
	case 3:
		return rte_eth_dev_rss_hash_update(
			port->id, &(struct rte_eth_rss_conf){
					  .rss_key = rarely() ? NULL : key,
					  .rss_key_len = rarely() ? 52 : 40,
					  .rss_hf = some_of(info.flow_type_rss_offloads),
				  });
	case 4:
		for (unsigned int i = 0; i < RTE_DIM(table) * 64; i++) {
			table[i / 64].mask = UINT64_C(0x5555555555555555) << (key[0] & 1);
			table[i / 64].reta[i % 64] = random_below(info.nb_rx_queues);
		}
		return rte_eth_dev_rss_reta_update(port->id, table,
						   rarely() ? 100 : RTE_MIN(info.reta_size, 512));
	default:
		return (random_below(2) ? rte_eth_dev_rx_intr_enable : rte_eth_dev_rx_intr_disable)(
			port->id, any_queue(info.nb_rx_queues));
	}
}

static int
change_rules(void)
{
	uint16_t queues[] = {any_queue(info.nb_rx_queues), any_queue(info.nb_rx_queues)};
	struct rte_flow_action_rss rss = {.queue = queues, .queue_num = random_below(3)};
	const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = PICK(RTE_FLOW_ITEM_TYPE_IPV4, RTE_FLOW_ITEM_TYPE_IPV6)},
		{.type = PICK(RTE_FLOW_ITEM_TYPE_UDP, RTE_FLOW_ITEM_TYPE_TCP,
			      RTE_FLOW_ITEM_TYPE_END)},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action fates[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){queues[0]}},
		{RTE_FLOW_ACTION_TYPE_RSS, &rss},
		{RTE_FLOW_ACTION_TYPE_DROP, NULL},
	};
	const struct rte_flow_action actions[] = {
		{PICK(RTE_FLOW_ACTION_TYPE_VOID, RTE_FLOW_ACTION_TYPE_FLAG), NULL},
		fates[random_below(RTE_DIM(fates))],
		{RTE_FLOW_ACTION_TYPE_END, NULL},
	};
	struct rte_flow_attr attr = {.ingress = 1, .priority = random_below(5)};
	struct rte_flow_error error;

	if (rarely())
		return rte_flow_isolate(port->id, rarely(), &error);
	if (rarely())
		return rte_flow_flush(port->id, &error);
	return rte_flow_create(port->id, &attr, pattern, actions, &error) != NULL ? 0 : -rte_errno;
}

static int
look(void)
{
	static struct rte_eth_xstat_name names[256];
	static struct rte_eth_xstat values[256];
	struct rte_eth_burst_mode mode;
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;
	struct rte_eth_link link;
	unsigned int room = PICK(0, 3, RTE_DIM(names));
	FILE *nowhere = fopen("/dev/null", "w");

	assert_int_equal(rte_eth_xstats_get(port->id, room ? values : NULL, room),
			 rte_eth_xstats_get_names(port->id, room ? names : NULL, room));
	rte_eth_rx_queue_info_get(port->id, any_queue(info.nb_rx_queues), &rx);
	rte_eth_tx_queue_info_get(port->id, any_queue(info.nb_tx_queues), &tx);
	rte_eth_rx_burst_mode_get(port->id, any_queue(info.nb_rx_queues), &mode);
	rte_eth_tx_burst_mode_get(port->id, any_queue(info.nb_tx_queues), &mode);
	rte_eth_dev_priv_dump(port->id, nowhere);
	fclose(nowhere);
	if (rarely())
		assert_ok(rte_eth_xstats_reset(port->id));
	return rte_eth_link_get_nowait(port->id, &link);
}

static void
check_frame(const void *frame, uint32_t length)
{
	assert_true(frame_is_numbered(frame, length, length));
}

/* A burst needs a started port. A stopped queue of one must simply do nothing. */
static int
receive(void)
{
	uint32_t length = random_between(60, 600);
	uint8_t frame[FRAME_MAX];

	frame_numbered(frame, length, length);
	for (unsigned int count = random_below(40); count > 0; count--)
		wire_inject(port, frame, length);
	for (uint16_t queue = 0; started && queue < info.nb_rx_queues; queue++) {
		struct rte_mbuf *packets[64];
		uint16_t count;

		rte_eth_rx_queue_count(port->id, queue);
		rte_eth_rx_descriptor_status(port->id, queue, random_below(300));
		count = rte_eth_rx_burst(port->id, queue, packets, random_below(64));
		for (uint16_t i = 0; i < count; i++)
			check_frame(rte_pktmbuf_read(packets[i], 0, packets[i]->pkt_len, frame),
				    packets[i]->pkt_len);
		rte_pktmbuf_free_bulk(packets, count);
		received += count;
	}
	return 0;
}

static int
transmit(void)
{
	uint16_t count = random_below(40), queue = random_below(info.nb_tx_queues), taken;
	struct rte_mbuf *packets[40];
	uint8_t frame[FRAME_MAX];
	size_t length;

	if (!started || info.nb_tx_queues == 0)
		return 0;
	for (uint16_t i = 0; i < count; i++) {
		length = random_between(60, 600);
		packets[i] = mbuf_numbered(pools[random_below(2)], length, length);
	}
	taken = rte_eth_tx_burst(port->id, queue, packets, count);
	rte_pktmbuf_free_bulk(packets + taken, count - taken);
	rte_eth_tx_descriptor_status(port->id, queue, random_below(300));
	if (!rarely())
		rdmapmd_sim_step();
	if (rarely())
		rte_eth_tx_done_cleanup(port->id, queue, random_below(20));
	for (; (length = rdmapmd_sim_capture(0, frame, sizeof(frame))) != 0; sent++)
		check_frame(frame, length);
	return 0;
}

static int (*const calls[])(void) = {
	configure,	set_up_queue, set_up_queue, start,	   start,	  stop_port,
	reconfigure,	switch_queue, switch_queue, change_filter, change_filter, change_setting,
	change_setting, change_rules, change_rules, look,	   receive,	  receive,
	receive,	transmit,     transmit,	    transmit,
};

static void
assert_port_still_works(void)
{
	struct rte_flow_error error;

	stop_port();
	assert_ok(
		rte_flow_flush(port->id, &error)); /* Rules made while stopped wait for a start. */
	assert_ok(rte_flow_isolate(port->id, 0, &error));
	port_configure(port);
	port_start(port);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_CAPTURE);
	assert_traffic_flows(port);
}

static void
no_sequence_of_calls_breaks_a_port(void **state __rte_unused)
{
	const char *count = getenv("RDMAPMD_SEQUENCES");
	unsigned long sequences = count != NULL ? strtoul(count, NULL, 0) : SEQUENCES;
	unsigned int refused = 0;

	pools[0] = pool_create(4096, 0);
	pools[1] = pool_adopt(rte_pktmbuf_pool_create(pool_name(), 4096, 32, 16, 1152, 0));
	pools[2] = pool_create(40, 256);
	log_echo(false);
	for (unsigned long sequence = 0; sequence < sequences; sequence++) {
		const struct variant *variant = &variants[random_below(RTE_DIM(variants))];

		port = port_probe(&(struct port_config){
			.devargs = variant->devargs, .simd = variant->simd, .pool = pools[0]});
		started = false;
		for (int call = 0; call < CALLS; call++) {
			int ret;

			log_clear();
			assert_ok(rte_eth_dev_info_get(port->id, &info));
			ret = calls[random_below(RTE_DIM(calls))]();
			assert_true(ret <= 0);
			refused += ret != 0;
		}
		assert_port_still_works();
		port_close(port);
		for (unsigned int i = 0; i < RTE_DIM(pools); i++)
			assert_pool_full(pools[i]);
	}
	print_message("%u calls refused; %" PRIu64 " frames received, %" PRIu64 " sent\n", refused,
		      received, sent);
	assert_true(refused > sequences && received > sequences && sent > sequences);
}

HARNESS_MAIN(TEST(no_sequence_of_calls_breaks_a_port))
