/* SPDX-License-Identifier: BSD-3-Clause */

/* Sets up ports, pools and lanes. */

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_flow.h>
#include <rte_malloc.h>

#include "perf.h"

#define POOL_CACHE 256
/* A pool's caches take a megabyte, so beyond this many pools they go without. */
#define MAX_CACHED_POOLS 16
#define DEFAULT_BURST 32
/* So many packets, in a second or in all, do a network no harm if its switches flood them. */
#define HARMLESS_PACKETS 1000

static bool
succeeds(const struct port *port, const char *step, int result)
{
	if (result < 0)
		complain("port %u: cannot %s: %s", port->id, step, rte_strerror(-result));
	return result >= 0;
}

/* Forwarding ports pair up in order; one left over sends back out of itself. */
static bool
assign_modes(struct run *run)
{
	const struct options *options = &run->options;
	struct port *unpaired = NULL;
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id) {
		struct port *port = &run->ports[run->port_count];

		port->id = port->peer = id;
		port->mode = options->modes[RTE_MIN(run->port_count, options->mode_count - 1)];
		run->port_count++;
		if (port->mode == MODE_FORWARD && unpaired != NULL) {
			port->peer = unpaired->id;
			unpaired->peer = id;
			unpaired = NULL;
		} else if (port->mode == MODE_FORWARD) {
			unpaired = port;
		}
	}
	if (run->port_count < options->mode_count)
		complain("%u mode(s) but %u port(s). Add one with "
			 "--vdev net_rdmapmdN,iface=IFACE or -a PCI, before '--'",
			 options->mode_count, run->port_count);
	return run->port_count >= options->mode_count;
}

/* The next port of the run in that mode, or NULL. */
static const struct port *
next_in_mode(const struct run *run, const struct port *port, enum mode mode)
{
	for (unsigned int i = 1; i < run->port_count; i++) {
		const struct port *other = &run->ports[(port - run->ports + i) % run->port_count];

		if (other->mode == mode)
			return other;
	}
	return NULL;
}

/* A switch sends a frame for an address that it does not know out of all its ports. */
static bool
choose_destination(struct run *run, struct port *port)
{
	struct options *options = &run->options;
	const struct port *peer = next_in_mode(run, port, MODE_RECEIVE)
					  ?: next_in_mode(run, port, MODE_FORWARD)
					  ?: next_in_mode(run, port, MODE_ROUND_TRIP);

	port->destination = options->has_destination ? options->destination
			    : peer != NULL	     ? peer->address
						     : NOBODY;
	if (options->has_destination || peer != NULL || !mode_sends(port->mode) ||
	    (options->rate != 0 && options->rate <= HARMLESS_PACKETS) ||
	    (options->count != 0 && options->count <= HARMLESS_PACKETS))
		return true;
	if (port->mode == MODE_ROUND_TRIP && options->rate == 0 && !options->search) {
		complain("without --destination, it sends %d packets a second", HARMLESS_PACKETS);
		options->rate = HARMLESS_PACKETS;
		return true;
	}
	complain("port %u: a switch would flood these packets over its whole network. Give "
		 "--destination MAC, with the peer's address; on a direct cable any will do",
		 port->id);
	return false;
}

/* The port's MTU stays as it is, unless the frames need more. */
static uint16_t
mtu_for(const struct run *run, const struct port *port)
{
	uint16_t mtu = RTE_ETHER_MTU;

	rte_eth_dev_get_mtu(port->id, &mtu);
	return RTE_MAX((int)mtu, (int)run->options.size - RTE_ETHER_HDR_LEN);
}

/* The most mbufs that a ring may hold: drivers round the size up, to a power of two at most. */
static unsigned int
ring_capacity(const struct run *run)
{
	unsigned int most = run->options.descriptors;

	for (unsigned int i = 0; i < run->port_count; i++) {
		struct rte_eth_dev_info info;

		if (rte_eth_dev_info_get(run->ports[i].id, &info) == 0)
			most = RTE_MAX(most,
				       RTE_MAX(info.rx_desc_lim.nb_min, info.tx_desc_lim.nb_min));
	}
	return rte_align32pow2(most);
}

static bool
create_pools(struct run *run)
{
	const struct options *options = &run->options;
	unsigned int cache = options->pools <= MAX_CACHED_POOLS ? POOL_CACHE / options->pools : 0;
	unsigned int lanes = run->port_count * options->queues;
	unsigned int rings = lanes * (ring_capacity(run) + MAX_BURST);
	unsigned int buffer = RTE_MBUF_DEFAULT_DATAROOM;

	/* Room for the Ethernet header, two tags and the CRC: every packet fits one mbuf. */
	for (unsigned int i = 0; i < run->port_count; i++)
		buffer = RTE_MAX(buffer, mtu_for(run, &run->ports[i]) + 32u);
	for (unsigned int i = 0; i < options->pools; i++) {
		/* The first pool also fills the Rx rings. */
		unsigned int mbufs = rings / options->pools + lanes +
				     2 * cache * rte_lcore_count() + (i == 0 ? rings : 0);
		char name[RTE_MEMPOOL_NAMESIZE];

		snprintf(name, sizeof(name), "perf%u", i);
		run->pools[i] = rte_pktmbuf_pool_create(name, mbufs, cache, 0,
							RTE_PKTMBUF_HEADROOM + buffer,
							rte_eth_dev_socket_id(run->ports[0].id));
		if (run->pools[i] == NULL) {
			complain("cannot create a pool of %u mbufs: %s. "
				 "Give EAL more memory (hugepages, or -m)",
				 mbufs, rte_strerror(rte_errno));
			return false;
		}
	}
	return true;
}

static bool
configure(const struct run *run, struct port *port)
{
	const struct options *options = &run->options;
	struct rte_eth_conf conf = {.rxmode.mtu = mtu_for(run, port)};
	struct rte_eth_dev_info info;
	uint16_t old_mtu = 0;

	if (!succeeds(port, "query", rte_eth_dev_info_get(port->id, &info)))
		return false;
	if (options->pools == 1)
		conf.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	if (options->queues > 1 && (info.flow_type_rss_offloads & RTE_ETH_RSS_IP) != 0) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads & RTE_ETH_RSS_IP;
	}
	rte_eth_dev_get_mtu(port->id, &old_mtu);
	if (!succeeds(port, "configure",
		      rte_eth_dev_configure(port->id, options->queues, options->queues, &conf)))
		return false;
	/* Not every driver applies the MTU that it was configured with. */
	return conf.rxmode.mtu == old_mtu ||
	       succeeds(port, "raise the MTU", rte_eth_dev_set_mtu(port->id, conf.rxmode.mtu));
}

static bool
take_test_packets(const struct run *run, const struct port *port)
{
	const struct rte_flow_item_ipv4 ip = {.hdr.dst_addr = RTE_BE32(TEST_ADDRESS)};
	const struct rte_flow_item_ipv4 ip_mask = {.hdr.dst_addr = UINT32_MAX};
	const struct rte_flow_item_udp udp = {.hdr.dst_port = RTE_BE16(TEST_PORT)};
	const struct rte_flow_item_udp udp_mask = {.hdr.dst_port = UINT16_MAX};
	const struct rte_flow_item pattern[] = {
		{RTE_FLOW_ITEM_TYPE_ETH},
		{RTE_FLOW_ITEM_TYPE_IPV4, &ip, NULL, &ip_mask},
		{RTE_FLOW_ITEM_TYPE_UDP, &udp, NULL, &udp_mask},
		{RTE_FLOW_ITEM_TYPE_END},
	};
	uint16_t queues[MAX_QUEUES];
	const struct rte_flow_action_rss rss = {
		.types = RTE_ETH_RSS_IP, .queue_num = run->options.queues, .queue = queues};
	struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}},
		{RTE_FLOW_ACTION_TYPE_END},
	};
	struct rte_flow_error error = {0};

	for (unsigned int i = 0; i < rss.queue_num; i++)
		queues[i] = i;
	if (rss.queue_num > 1)
		actions[0] = (struct rte_flow_action){RTE_FLOW_ACTION_TYPE_RSS, &rss};
	if (rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			    &error) != NULL)
		return true;
	complain("port %u: cannot take just the test packets: %s. --all-traffic needs no rule",
		 port->id, error.message ?: rte_strerror(rte_errno));
	return false;
}

static bool
start(const struct run *run, struct port *port)
{
	const struct options *options = &run->options;
	int socket = rte_eth_dev_socket_id(port->id), result;
	uint16_t rx_size = options->descriptors, tx_size = options->descriptors;

	result = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx_size, &tx_size);
	if (result == 0 && RTE_MIN(rx_size, tx_size) < options->descriptors)
		complain("port %u: its rings hold only %u (Rx) and %u (Tx)", port->id, rx_size,
			 tx_size);
	for (unsigned int queue = 0; result == 0 && queue < options->queues; queue++) {
		result = rte_eth_rx_queue_setup(port->id, queue, rx_size, socket, NULL,
						run->pools[0]);
		if (result == 0)
			result = rte_eth_tx_queue_setup(port->id, queue, tx_size, socket, NULL);
	}
	if (!succeeds(port, "set up a queue", result))
		return false;
	/* Without it the port still hears its own address, so a refusal is only reported. */
	if (port->mode == MODE_RECEIVE || port->mode == MODE_FORWARD)
		succeeds(port, "be promiscuous", rte_eth_promiscuous_enable(port->id));
	port->started = succeeds(port, "start", rte_eth_dev_start(port->id));
	return port->started;
}

static bool
create_lanes(const struct run *run, struct port *port)
{
	port->lanes =
		rte_zmalloc(NULL, run->options.queues * sizeof(*port->lanes), RTE_CACHE_LINE_SIZE);
	if (port->lanes == NULL)
		complain("cannot allocate the queues' state. Give EAL more memory (hugepages, or "
			 "-m)");
	return port->lanes != NULL;
}

static void
reset_lane(const struct run *run, const struct port *port, unsigned int queue)
{
	const struct options *options = &run->options;
	unsigned int burst = port->mode == MODE_ROUND_TRIP && !options->search ? 1 : DEFAULT_BURST;
	struct lane *lane = &port->lanes[queue];

	rte_pktmbuf_free_bulk(lane->unsent, lane->unsent_count);
	memset(lane, 0, sizeof(*lane));
	lane->run = run;
	lane->port = port;
	lane->queue = queue;
	lane->burst = options->burst != 0 ? options->burst : burst;
	lane->to_make =
		options->count == 0 ? UINT64_MAX : (options->count + queue) / options->queues;
	if (options->rate != 0)
		lane->cycles_per_packet = rte_get_tsc_hz() / options->rate * options->queues;
}

void
ports_reset_lanes(struct run *run)
{
	for (unsigned int i = 0; i < run->port_count; i++)
		for (unsigned int queue = 0; queue < run->options.queues; queue++)
			reset_lane(run, &run->ports[i], queue);
}

/* A driver that cannot isolate a port shares it with no kernel. */
static bool
open_port(const struct run *run, struct port *port)
{
	bool isolated = !run->options.all_traffic && rte_flow_isolate(port->id, 1, NULL) == 0;

	return create_lanes(run, port) && configure(run, port) && start(run, port) &&
	       (!isolated || port->mode == MODE_SEND || take_test_packets(run, port));
}

int
ports_open(struct run *run)
{
	struct port *port, *end;

	if (!assign_modes(run))
		return EXIT_FAILURE;
	end = run->ports + run->port_count;
	for (port = run->ports; port < end; port++)
		if (!succeeds(port, "read the address",
			      rte_eth_macaddr_get(port->id, &port->address)))
			return EXIT_FAILURE;
	for (port = run->ports; port < end; port++)
		if (!choose_destination(run, port))
			return EXIT_USAGE;
	if (!create_pools(run))
		return EXIT_FAILURE;
	for (port = run->ports; port < end; port++)
		if (!open_port(run, port))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

bool
ports_link_up(const struct run *run)
{
	struct rte_eth_link link;

	for (unsigned int i = 0; i < run->port_count; i++)
		if (rte_eth_link_get_nowait(run->ports[i].id, &link) == 0 && !link.link_status)
			return false;
	return true;
}

struct totals
port_totals(const struct run *run, const struct port *port)
{
	struct totals totals = {0};

	for (unsigned int queue = 0; queue < run->options.queues; queue++)
		for (int i = 0; i < COUNTER_COUNT; i++)
			totals.counters[i] +=
				__atomic_load_n(&port->lanes[queue].counters[i], __ATOMIC_RELAXED);
	return totals;
}

uint64_t
port_outstanding(const struct run *run, const struct port *port, const struct port **sink)
{
	uint64_t sent = mode_sends(port->mode) ? port_totals(run, port).counters[TX_PACKETS] : 0;
	uint64_t returned = 0, most = 0;

	if (sink != NULL)
		*sink = NULL;
	for (const struct port *other = run->ports; other < run->ports + run->port_count; other++) {
		uint64_t here = 0;

		for (unsigned int queue = 0; queue < run->options.queues; queue++)
			here += __atomic_load_n(&other->lanes[queue].returned[port - run->ports],
						__ATOMIC_RELAXED);
		if (!mode_keeps(other->mode))
			continue;
		returned += here;
		if (here > most && sink != NULL)
			*sink = other;
		most = RTE_MAX(most, here);
	}
	return sent > returned ? sent - returned : 0;
}

void
ports_close(struct run *run)
{
	for (struct port *port = run->ports; port < run->ports + run->port_count; port++) {
		for (unsigned int queue = 0; port->lanes && queue < run->options.queues; queue++)
			rte_pktmbuf_free_bulk(port->lanes[queue].unsent,
					      port->lanes[queue].unsent_count);
		if (port->started)
			succeeds(port, "stop", rte_eth_dev_stop(port->id));
		succeeds(port, "close", rte_eth_dev_close(port->id));
		rte_free(port->lanes);
	}
	for (unsigned int i = 0; i < run->options.pools; i++)
		rte_mempool_free(run->pools[i]);
}
