/* SPDX-License-Identifier: BSD-3-Clause */

/* What a program sees of its port after a call. */

#include <stdio.h>
#include <string.h>

#include "program.h"

#define ID (run->port->id)
#define FRAMES 8

#define WHAT(...) snprintf(view->lines[view->count].what, sizeof(view->lines->what), __VA_ARGS__)
#define SEEN(...) snprintf(view->lines[view->count++].seen, sizeof(view->lines->seen), __VA_ARGS__)

static void
look_at_settings(const struct run *run, struct view *view)
{
	uint8_t key[RSS_KEY_SIZE] = {0};
	struct rte_eth_rss_conf rss = {.rss_key = key, .rss_key_len = sizeof(key)};
	struct rte_eth_fc_conf pause = {0};
	struct rte_ether_addr own;

	assert_ok(rte_eth_macaddr_get(ID, &own));
	assert_ok(rte_eth_dev_flow_ctrl_get(ID, &pause));
	WHAT("settings");
	SEEN("promiscuous %d, all-multicast %d, VLAN offloads %d, pause "
	     "%d, " RTE_ETHER_ADDR_PRT_FMT,
	     rte_eth_promiscuous_get(ID), rte_eth_allmulticast_get(ID),
	     rte_eth_dev_get_vlan_offload(ID), pause.mode, RTE_ETHER_ADDR_BYTES(&own));
	WHAT("the interface's MTU");
	SEEN("%u", interface_mtu(run->port->nic));
	/* An isolated port of net_mlx5's has no RSS of its own. */
	if (!run->started || run->isolated)
		return;
	assert_ok(rte_eth_dev_rss_hash_conf_get(ID, &rss));
	WHAT("the RSS key");
	SEEN("%#x", digest_of(key, sizeof(key)));
}

static struct shape
any_frame(struct run *run)
{
	struct shape shape = {.destination = addresses};

	if (draw(run, 2))
		shape.destination += draw(run, RTE_DIM(addresses) - 1);
	shape.tags = draw(run, 3) == 0;
	shape.tci[0] = PICK(run, 1, 2, 0xa001, 4095);
	shape.outer.ipv6 = draw(run, 4) == 0;
	shape.outer.protocol = PICK(run, IPPROTO_UDP, IPPROTO_UDP, IPPROTO_TCP, IPPROTO_SCTP);
	shape.outer.source = 1 + draw(run, UINT32_MAX);
	shape.outer.destination_port = PICK(run, 53, 80, 5000);
	shape.length = draw(run, 3) != 0 ? 78 : PICK(run, 800, 1200, 1514, 2040, 9014);
	return shape;
}

/* Either of two rules with one match and one priority may take a frame. */
static bool
meets_twin_rules(const struct run *run, const struct shape *shape)
{
	uint32_t match =
		(shape->outer.protocol == IPPROTO_TCP) * 2 + (shape->outer.destination_port == 80);

	for (unsigned int i = 0; i < RULES; i++)
		for (unsigned int j = 0; j < i; j++)
			if (run->rules[i].live && run->rules[j].live &&
			    run->rules[i].match == run->rules[j].match &&
			    (uint8_t)run->rules[i].match == match)
				return true;
	return false;
}

/* A frame that is too long for its buffers puts net_mlx5's queue out of action for a while. */
static bool
fits_every_queue(const struct run *run, uint32_t length)
{
	for (uint16_t queue = 0; queue < run->rx_queues; queue++)
		if (rx_queue_exists(run, queue) && length > run->longest[queue])
			return false;
	return true;
}

/* test_traffic.c compares the flags for hashes and checksums, which depend on the burst function.
 */
static unsigned int
collect_from_all(struct run *run, struct arrival *arrival)
{
	unsigned int count = 0;

	for (uint16_t queue = 0; run->started && queue < run->rx_queues; queue++) {
		struct rte_mbuf *packets[8];
		uint8_t bytes[FRAME_MAX];
		unsigned int got;

		if (run->port->config.mlx5 && !rx_queue_exists(run, queue))
			continue;
		got = port_receive(run->port, queue, packets, RTE_DIM(packets));
		if (got != 0)
			*arrival = (struct arrival){
				.ol_flags = packets[0]->ol_flags &
					    ~(RTE_MBUF_F_RX_RSS_HASH | CHECKSUM_FLAGS),
				.mark = packets[0]->ol_flags & RTE_MBUF_F_RX_FDIR_ID
						? packets[0]->hash.fdir.hi
						: 0,
				.digest = digest_of(
					rte_pktmbuf_read(packets[0], 0, packets[0]->pkt_len, bytes),
					packets[0]->pkt_len),
				.queue = queue,
			};
		rte_pktmbuf_free_bulk(packets, got);
		count += got;
	}
	return count;
}

static void
look_at_reception(struct run *run, struct view *view, bool alone)
{
	for (unsigned int i = 0; i < FRAMES; i++) {
		struct shape shape = any_frame(run);
		struct arrival arrival = {0};
		unsigned int copies;
		bool to_kernel;

		if (!alone &&
		    (!fits_every_queue(run, shape.length) ||
		     (meets_twin_rules(run, &shape) && listed("Two rules or filters are alike"))))
			continue;
		to_kernel = reaches_kernel(run->port, &shape);
		copies = collect_from_all(run, &arrival);
		if (!run->port->config.mlx5)
			assert_in_range(copies + to_kernel, 0, 1);
		else if (copies > 1 && listed("Two rules or filters are alike"))
			copies = 1;
		WHAT("a frame of %u bytes to address %td, tag %#x, IPv%d, protocol %u, port %u",
		     shape.length, shape.destination - addresses, shape.tags ? shape.tci[0] : 0,
		     shape.outer.ipv6 ? 6 : 4, shape.outer.protocol, shape.outer.destination_port);
		SEEN("%u to the port, %d to the kernel; queue %u, flags %#" PRIx64
		     ", mark %u, digest %#x",
		     copies, to_kernel, arrival.queue, arrival.ol_flags, arrival.mark,
		     arrival.digest);
	}
}

static void
look_at_sending(struct run *run, struct view *view, uint16_t queue)
{
	struct shape shape = any_frame(run);
	uint8_t bytes[FRAME_MAX];
	struct rte_mbuf *packet;
	uint64_t flags = 0;
	size_t length;

	if (shape.tags != 0 && (run->tx_offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT))
		flags |= RTE_MBUF_F_TX_VLAN;
	if (!shape.outer.ipv6 && (run->tx_offloads & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM))
		flags |= RTE_MBUF_F_TX_IP_CKSUM;
	packet = mbuf_to_send(run->tx_pool, &shape, flags, 0);
	/* Only rdmapmd is asked to survive a burst on a queue that is missing or stopped. */
	if (run->port->config.mlx5 && (!tx_queue_exists(run, queue) || run->tx_stopped[queue]))
		rte_pktmbuf_free(packet);
	else
		port_offer(run->port, queue, &packet, 1);
	rdmapmd_sim_settle();
	length = rdmapmd_sim_capture(run->port->nic, bytes, sizeof(bytes));
	WHAT("a packet of %u bytes with flags %#" PRIx64 " on Tx queue %u", shape.length, flags,
	     queue);
	SEEN("%zu bytes on the wire, digest %#x", length, digest_of(bytes, length));
	assert_wire_empty(run->port);
}

void
look(struct run *run, struct view *view, bool alone)
{
	view->count = 0;
	rdmapmd_sim_sync();
	look_at_settings(run, view);
	look_at_reception(run, view, alone);
	for (uint16_t queue = 0; run->started && queue < run->tx_queues; queue++)
		look_at_sending(run, view, queue);
}
