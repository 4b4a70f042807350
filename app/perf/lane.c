/* SPDX-License-Identifier: BSD-3-Clause */

/* The data path: one turn of each mode, on one queue pair. */

#include <rte_cycles.h>

#include "perf.h"

/* Without --rate, a round trip waits this long for the last burst before it sends the next. */
#define REPLY_TIMEOUT_MS 200
/* Switches forget a silent station after some minutes, and then flood its packets. */
#define LEARNING_SECONDS 30

static uint64_t
bytes_in(struct rte_mbuf *const *packets, unsigned int count)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++)
		bytes += packets[i]->pkt_len;
	return bytes;
}

/* Sends what the queue takes, and keeps the rest for the next turn. */
static void
flush(struct lane *lane)
{
	uint64_t bytes = bytes_in(lane->unsent, lane->unsent_count), start = rte_rdtsc();
	uint16_t sent =
		rte_eth_tx_burst(lane->port->peer, lane->queue, lane->unsent, lane->unsent_count);

	if (sent == 0)
		return;
	lane->last_sent_at = rte_rdtsc();
	lane->unsent_count -= sent;
	memmove(lane->unsent, lane->unsent + sent, lane->unsent_count * sizeof(lane->unsent[0]));
	lane_count(lane, BURST_CYCLES, lane->last_sent_at - start);
	lane_count(lane, TX_PACKETS, sent);
	lane_count(lane, TX_BYTES, bytes - bytes_in(lane->unsent, lane->unsent_count));
}

static unsigned int
receive(struct lane *lane, struct rte_mbuf **packets)
{
	/* Some drivers return nothing to a burst below their vector width. */
	uint16_t burst =
		lane->port->mode == MODE_ROUND_TRIP ? RTE_MAX(lane->burst, 32) : lane->burst;
	uint64_t start = rte_rdtsc(), now;
	uint16_t count = rte_eth_rx_burst(lane->port->id, lane->queue, packets, burst);

	if (count == 0)
		return 0;
	now = rte_rdtsc();
	lane_count(lane, BURST_CYCLES, now - start);
	lane_count(lane, RX_PACKETS, count);
	lane_count(lane, RX_BYTES, bytes_in(packets, count));
	if (port_examines(lane->run, lane->port))
		for (unsigned int i = 0; i < count; i++)
			packet_examine(lane, packets[i], now);
	return count;
}

static bool
awaits_reply(struct lane *lane, uint64_t now)
{
	unsigned int queues = lane->run->options.queues;
	/* RSS may bring a reply to any queue, so take this lane's share of them all. */
	uint64_t back =
		(port_totals(lane->run, lane->port).counters[RECOGNIZED] + queues - 1) / queues;

	if (back + lane->written_off >= lane->made)
		return false;
	if (now - lane->last_sent_at < rte_get_tsc_hz() * REPLY_TIMEOUT_MS / MS_PER_S)
		return true;
	lane->written_off = lane->made - back;
	return false;
}

static unsigned int
packets_due(struct lane *lane, uint64_t now)
{
	uint64_t due = lane->to_make;

	if (lane->cycles_per_packet != 0)
		due = RTE_MIN(due,
			      (uint64_t)((now - lane->run->start) / lane->cycles_per_packet) + 1);
	else if (lane->port->mode == MODE_ROUND_TRIP && awaits_reply(lane, now))
		return 0;
	return due > lane->made ? RTE_MIN(due - lane->made, lane->burst) : 0;
}

static unsigned int
allocate(struct lane *lane, unsigned int count)
{
	const struct run *run = lane->run;
	unsigned int done = 0;

	if (run->options.pools == 1)
		return rte_pktmbuf_alloc_bulk(run->pools[0], lane->unsent, count) == 0 ? count : 0;
	for (; done < count; done++) {
		lane->unsent[done] =
			rte_pktmbuf_alloc(run->pools[(lane->made + done) % run->options.pools]);
		if (lane->unsent[done] == NULL)
			break;
	}
	return done;
}

static void
make_burst(struct lane *lane)
{
	uint64_t now = rte_rdtsc();
	unsigned int due = packets_due(lane, now);

	lane->unsent_count = due != 0 ? allocate(lane, due) : 0;
	for (unsigned int i = 0; i < lane->unsent_count; i++)
		packet_write(lane, lane->unsent[i], now);
}

/* Addresses packets back to their senders. */
static void
reflect(const struct lane *lane)
{
	for (unsigned int i = 0; i < lane->unsent_count; i++) {
		struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(lane->unsent[i], void *);

		ethernet->dst_addr = ethernet->src_addr;
		ethernet->src_addr = lane->port->address;
	}
}

static void
announce(struct lane *lane)
{
	uint64_t now = rte_rdtsc();
	struct rte_mbuf *packet;

	if (now < lane->announce_at || (packet = rte_pktmbuf_alloc(lane->run->pools[0])) == NULL)
		return;
	lane->announce_at = now + LEARNING_SECONDS * rte_get_tsc_hz();
	packet_write_learning(lane->port, packet);
	if (rte_eth_tx_burst(lane->port->id, lane->queue, &packet, 1) == 0)
		rte_pktmbuf_free(packet);
}

void
lane_poll(struct lane *lane, bool may_send)
{
	const struct port *port = lane->port;
	struct rte_mbuf *packets[MAX_BURST];

	if (lane->unsent_count == 0 && port->mode == MODE_FORWARD) {
		lane->unsent_count = receive(lane, lane->unsent);
		if (port->peer == port->id)
			reflect(lane);
	} else if (lane->unsent_count == 0 && may_send && mode_sends(port->mode)) {
		make_burst(lane);
	}
	if (port->mode == MODE_RECEIVE && lane->queue == 0)
		announce(lane);
	if (lane->unsent_count != 0)
		flush(lane);
	if (mode_keeps(port->mode))
		rte_pktmbuf_free_bulk(packets, receive(lane, packets));
}
