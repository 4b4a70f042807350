/* SPDX-License-Identifier: BSD-3-Clause */
/* The basic statistics. */
#include "ethdev.h"

#include "port/rxq.h"
#include "port/txq.h"

/* With a margin, since Linux counts the time in jiffies. */
#define COUNTER_CACHE_MS 25
#define LOOKS 4

static struct rdmapmd_counters
tx_counters(const struct rdmapmd_txq *queue)
{
	struct rdmapmd_counters counters = queue->ring.counters;

	counters.errors += queue->ring.lost;
	return counters;
}

static void
add_since(struct rdmapmd_counters *sum, struct rdmapmd_counters now,
	  const struct rdmapmd_counters *baseline)
{
	sum->packets += now.packets - baseline->packets;
	sum->bytes += now.bytes - baseline->bytes;
	sum->errors += now.errors - baseline->errors;
	sum->no_mbuf += now.no_mbuf - baseline->no_mbuf;
	sum->missed += now.missed - baseline->missed;
}

static void
add_rxq(struct rdmapmd_counters *sum, const struct rdmapmd_rxq *queue)
{
	if (queue != NULL)
		add_since(sum, queue->ring.counters, &queue->baseline);
}

static void
add_txq(struct rdmapmd_counters *sum, const struct rdmapmd_txq *queue)
{
	if (queue != NULL)
		add_since(sum, tx_counters(queue), &queue->baseline);
}

static void
add_rx_events(uint64_t *sums, const struct rdmapmd_rxq *queue)
{
	uint64_t values[RDMAPMD_RX_EVENTS];

	if (queue == NULL)
		return;
	rdmapmd_rxq_events(queue, values);
	for (size_t i = 0; i < RTE_DIM(values); i++)
		sums[i] += values[i];
}

static void
add_tx_events(uint64_t *sums, const struct rdmapmd_txq *queue)
{
	uint64_t values[RDMAPMD_TX_EVENTS];

	if (queue == NULL)
		return;
	rdmapmd_txq_events(queue, values);
	for (size_t i = 0; i < RTE_DIM(values); i++)
		sums[RDMAPMD_RX_EVENTS + i] += values[i];
}

void
rdmapmd_stats_events(const struct rdmapmd_port *port, uint64_t sums[RDMAPMD_MAX_EVENTS])
{
	static_assert(RDMAPMD_RX_EVENTS + RDMAPMD_TX_EVENTS <= RDMAPMD_MAX_EVENTS,
		      "each has a sum");

	memcpy(sums, port->baseline.events, sizeof(port->baseline.events));
	for (int i = 0; i < RTE_MAX(port->data->nb_rx_queues, port->data->nb_tx_queues); i++) {
		add_rx_events(sums, rdmapmd_rxq(port, i));
		add_tx_events(sums, rdmapmd_txq(port, i));
	}
}

static void
note_if_dry(struct rdmapmd_port *port, struct rdmapmd_rxq *queue, uint64_t now)
{
	if (queue != NULL && rdmapmd_rxq_ran_dry(queue))
		port->baseline.dry_at = now;
}

void
rdmapmd_stats_release_rxq(struct rdmapmd_port *port, uint16_t id)
{
	note_if_dry(port, port->data->rx_queues[id], rte_get_timer_cycles());
	add_rxq(&port->baseline.released_rx, port->data->rx_queues[id]);
	add_rx_events(port->baseline.events, port->data->rx_queues[id]);
}

void
rdmapmd_stats_release_txq(struct rdmapmd_port *port, uint16_t id)
{
	add_txq(&port->baseline.released_tx, port->data->tx_queues[id]);
	add_tx_events(port->baseline.events, port->data->tx_queues[id]);
}

/*
 * The NIC counts frames that found no buffer for the whole device. They are charged to a port only
 * if one of its queues ran dry. Linux caches the counter for 10 ms [update_hw_stats],
 * so the charge goes on until a look that late.
 */
static void
charge_port(struct rdmapmd_port *port, uint32_t growth)
{
	struct rdmapmd_baseline *baseline = &port->baseline;
	uint64_t now = rte_get_timer_cycles();

	/* A burst that runs meanwhile can hide its backlog from one look. */
	for (int look = 0; look < (growth != 0 ? LOOKS : 1) && baseline->dry_at != now; look++)
		for (uint16_t i = 0; i < port->data->nb_rx_queues; i++)
			note_if_dry(port, rdmapmd_rxq(port, i), now);
	if (baseline->dry_at != 0)
		baseline->missed += growth;
	if (now - baseline->dry_at > rte_get_timer_hz() * COUNTER_CACHE_MS / MS_PER_S)
		baseline->dry_at = 0;
}

/* Frames that found no buffer, on the whole device, since the last reset. */
int
rdmapmd_out_of_buffer(struct rdmapmd_port *port, uint64_t *count)
{
	struct rdmapmd_baseline *baseline = &port->baseline;
	long long counter;
	int ret = rdmapmd_sysfs_read(&counter, "%s/ports/%u/hw_counters/out_of_buffer",
				     port->device->sysfs, port->ib_port);

	/* In switchdev mode the counters are the whole device's. */
	if (ret == -ENOENT)
		ret = rdmapmd_sysfs_read(&counter, "%s/hw_counters/out_of_buffer",
					 port->device->sysfs);
	if (ret == 0) {
		uint32_t growth = counter - baseline->out_of_buffer;

		baseline->out_of_buffer += growth;
		charge_port(port, growth);
	}
	*count = baseline->out_of_buffer - baseline->out_of_buffer_base;
	return ret;
}

int rdmapmd_op_stats_get RDMAPMD_STATS_PARAMS
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_counters rx = port->baseline.released_rx;
	struct rdmapmd_counters tx = port->baseline.released_tx;
	rdmapmd_queue_stats_t *by_queue = RDMAPMD_QUEUE_STATS;
	uint64_t out_of_buffer;

	rdmapmd_out_of_buffer(port, &out_of_buffer);
	stats->imissed = port->baseline.missed;
	for (int i = 0; i < RTE_MAX(dev->data->nb_rx_queues, dev->data->nb_tx_queues); i++) {
		struct rdmapmd_counters rx_before = rx;
		struct rdmapmd_counters tx_before = tx;

		add_rxq(&rx, rdmapmd_rxq(port, i));
		add_txq(&tx, rdmapmd_txq(port, i));
		if (by_queue == NULL || i >= RTE_ETHDEV_QUEUE_STAT_CNTRS)
			continue;
		by_queue->q_ipackets[i] = rx.packets - rx_before.packets;
		by_queue->q_ibytes[i] = rx.bytes - rx_before.bytes;
		by_queue->q_errors[i] = rx.errors - rx_before.errors;
		by_queue->q_opackets[i] = tx.packets - tx_before.packets;
		by_queue->q_obytes[i] = tx.bytes - tx_before.bytes;
	}
	stats->imissed += rx.missed;
	stats->ipackets = rx.packets;
	stats->ibytes = rx.bytes;
	stats->ierrors = rx.errors;
	stats->rx_nombuf = rx.no_mbuf;
	stats->opackets = tx.packets;
	stats->obytes = tx.bytes;
	stats->oerrors = tx.errors;
	return 0;
}

int
rdmapmd_op_stats_reset(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint64_t out_of_buffer;

	for (int i = 0; i < RTE_MAX(dev->data->nb_rx_queues, dev->data->nb_tx_queues); i++) {
		struct rdmapmd_rxq *rx = rdmapmd_rxq(port, i);
		struct rdmapmd_txq *tx = rdmapmd_txq(port, i);

		if (rx != NULL)
			rx->baseline = rx->ring.counters;
		if (tx != NULL)
			tx->baseline = tx_counters(tx);
	}
	port->baseline.released_rx = (struct rdmapmd_counters){0};
	port->baseline.released_tx = (struct rdmapmd_counters){0};
	rdmapmd_out_of_buffer(port, &out_of_buffer);
	port->baseline.out_of_buffer_base += out_of_buffer;
	port->baseline.missed = 0;
	return 0;
}
