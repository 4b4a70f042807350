/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the applications do. Only these functions count: the clock is read around them, and
 * callgrind collects inside those named measured_*.
 */

#include <rte_ip.h>

#include "bench.h"

#define measured __attribute__((noinline)) static unsigned int

measured
measured_rx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int done = 0, got;

	do {
		got = rte_eth_rx_burst(lane->port, lane->queue, packets + done, lane->burst);
		done += got;
	} while (done < count && got != 0);
	return done;
}

measured
measured_empty(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int polls = 0;

	while (polls < count &&
	       rte_eth_rx_burst(lane->port, lane->queue, packets, lane->burst) == 0)
		polls++;
	return polls;
}

static __rte_always_inline unsigned int
transmit(const struct lane *lane, struct rte_mbuf **packets, unsigned int count, bool prepare)
{
	unsigned int done = 0, sent;

	do {
		sent = RTE_MIN(count - done, lane->burst);
		if (prepare)
			sent = rte_eth_tx_prepare(lane->port, lane->queue, packets + done, sent);
		sent = rte_eth_tx_burst(lane->port, lane->queue, packets + done, sent);
		done += sent;
	} while (done < count && sent != 0);
	return done;
}

measured
measured_tx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return transmit(lane, packets, count, false);
}

/* As Open vSwitch sends. */
measured
measured_prepared_tx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return transmit(lane, packets, count, true);
}

/* A packet that Tx refuses is missing from the result, which fails the subject. */
static __rte_always_inline unsigned int
forward(const struct lane *lane, struct rte_mbuf **packets, unsigned int count,
	void (*work)(struct rte_mbuf **, unsigned int))
{
	unsigned int done = 0, got;

	do {
		got = rte_eth_rx_burst(lane->port, lane->queue, packets, lane->burst);
		if (work != NULL)
			work(packets, got);
		done += rte_eth_tx_burst(lane->port, lane->queue, packets, got);
	} while (done < count && got != 0);
	return done;
}

measured
measured_forward(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return forward(lane, packets, count, NULL);
}

static __rte_always_inline void
swap_addresses(struct rte_mbuf **packets, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct rte_ether_hdr *header = rte_pktmbuf_mtod(packets[i], struct rte_ether_hdr *);
		struct rte_ether_addr source = header->src_addr;

		header->src_addr = header->dst_addr;
		header->dst_addr = source;
	}
}

measured
measured_swap(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return forward(lane, packets, count, swap_addresses);
}

static __rte_always_inline void
prefetch_data(struct rte_mbuf **packets, unsigned int i, unsigned int count)
{
	if (i < count)
		rte_prefetch0(rte_pktmbuf_mtod(packets[i], void *));
}

/* testpmd's macswap prefetches four packets ahead, and sets each mbuf's fields for Tx offloads. */
static __rte_always_inline void
swap_as_testpmd(struct rte_mbuf **packets, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		prefetch_data(packets, i + 4, count);
		swap_addresses(&packets[i], 1);
		packets[i]->ol_flags &= RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL;
		packets[i]->l2_len = sizeof(struct rte_ether_hdr);
		packets[i]->l3_len = sizeof(struct rte_ipv4_hdr);
	}
}

measured
measured_testpmd(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return forward(lane, packets, count, swap_as_testpmd);
}

/* Not static, so that the compiler cannot know what a lookup gives. */
struct rte_ether_hdr next_hops[UINT8_MAX + 1];

/* l3fwd prefetches three packets ahead, looks the destination up, and rewrites the headers. */
static __rte_always_inline void
route(struct rte_mbuf **packets, unsigned int count)
{
	for (unsigned int i = 0; i < 3; i++)
		prefetch_data(packets, i, count);
	for (unsigned int i = 0; i < count; i++) {
		struct rte_ether_hdr *header = rte_pktmbuf_mtod(packets[i], struct rte_ether_hdr *);
		struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(header + 1);

		prefetch_data(packets, i + 3, count);
		if (!RTE_ETH_IS_IPV4_HDR(packets[i]->packet_type))
			continue;
		memcpy(header, &next_hops[(uint8_t)ip->dst_addr], 2 * RTE_ETHER_ADDR_LEN);
		ip->time_to_live--;
		ip->hdr_checksum++;
	}
}

measured
measured_l3fwd(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return forward(lane, packets, count, route);
}

const struct program *
program_named(const char *name)
{
	static const struct program programs[] = {
		{"empty", measured_empty},
		{"rx", measured_rx, .receives = true},
		{"tx", measured_tx, .sends = true},
		{"prepared-tx", measured_prepared_tx, .sends = true},
		{"forward", measured_forward, .receives = true, .sends = true},
		{"swap", measured_swap, .receives = true, .sends = true, .uses_data = true},
		{"testpmd", measured_testpmd, .receives = true, .sends = true, .uses_data = true},
		{"l3fwd", measured_l3fwd, .receives = true, .sends = true, .uses_data = true},
	};

	for (size_t i = 0; i < RTE_DIM(programs); i++)
		if (strcmp(name, programs[i].name) == 0)
			return &programs[i];
	return NULL;
}
