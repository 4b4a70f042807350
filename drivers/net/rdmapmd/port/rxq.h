/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An Rx queue's life. Set-up only records what is wanted. The port's start opens the queue, which
 * creates its verbs objects, and then starts it, which gives it buffers.
 */
#ifndef RDMAPMD_PORT_RXQ_H
#define RDMAPMD_PORT_RXQ_H

#include <stdalign.h>

#include "nic/match.h"
#include "port.h"
#include "rx/rx.h"

struct rdmapmd_rxq {
	struct rdmapmd_rx_ring ring;
	struct rdmapmd_port *port;
	struct rte_eth_rxconf conf; /* its offloads come on top of the port's */
	uint32_t size;
	int socket;
	uint16_t split; /* segments that the application described */
	bool vlan_strip;
	bool reset_refused;
	bool timer_set;
	bool compressed;
	struct rdmapmd_rq rq;
	int timer; /* wakes a sleeping thread for a ring that needs polling, or is -1 */
	uint32_t tunnel_rules[RDMAPMD_TUNNELS];
	struct rdmapmd_counters baseline;
	alignas(RTE_CACHE_LINE_SIZE) struct rte_mbuf *mbufs[];
};

static inline struct rdmapmd_rxq *
rdmapmd_rxq(const struct rdmapmd_port *port, uint16_t queue_id)
{
	return queue_id < port->data->nb_rx_queues ? port->data->rx_queues[queue_id] : NULL;
}

static inline uint64_t
rdmapmd_rxq_offloads(const struct rdmapmd_rxq *queue)
{
	uint64_t offloads = queue->conf.offloads | queue->port->data->dev_conf.rxmode.offloads;

	return (offloads & ~RTE_ETH_RX_OFFLOAD_VLAN_STRIP) |
	       (queue->vlan_strip ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0);
}

static inline uint32_t
rdmapmd_rxq_max_segs(const struct rdmapmd_port *port)
{
	return RTE_MIN(port->device->caps.max_rx_segs, RX_MAX_SEGS);
}

static inline bool
rdmapmd_rx_wants_striding(const struct rdmapmd_port *port)
{
	return port->args.mprq_en && port->device->caps.has_striding &&
	       port->data->nb_rx_queues >= port->args.rxqs_min_mprq;
}

int rdmapmd_rxq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors,
		       int socket, const struct rte_eth_rxconf *conf, struct rte_mempool *pool);

/* Closing also undoes an open that failed half-way. No steering may lead to the queue by then. */
int rdmapmd_rxq_open(struct rdmapmd_rxq *queue);
void rdmapmd_rxq_close(struct rdmapmd_rxq *queue);

/* The second half of opening: pin the buffers of a ring that is laid out, and create its RQ. */
int rdmapmd_rxq_build(struct rdmapmd_rxq *queue);

int rdmapmd_rxq_start(struct rdmapmd_rxq *queue);
int rdmapmd_rxq_stop(struct rdmapmd_rxq *queue);

/* Take the work queue out of its error state. The ring is the burst's to refill. */
int rdmapmd_rxq_reset(struct rdmapmd_rxq *queue);

int rdmapmd_rxq_set_vlan_strip(struct rdmapmd_rxq *queue, bool on);

/* These have ethdev's signatures, and belong to the thread that polls the queue. */
rdmapmd_queue_count_t rdmapmd_rx_queue_count(void *queue);
int rdmapmd_rx_descriptor_status(void *queue, uint16_t offset);
int rdmapmd_rx_monitor_addr(void *queue, struct rte_power_monitor_cond *condition);

/* May the NIC have found the queue without a buffer since the last call, or could it now? */
bool rdmapmd_rxq_ran_dry(struct rdmapmd_rxq *queue);

/* The causes of a queue's drops, and its resets. They only grow. */
extern const char *const rdmapmd_rx_event_names[RDMAPMD_RX_EVENTS];
void rdmapmd_rxq_events(const struct rdmapmd_rxq *queue, uint64_t values[RDMAPMD_RX_EVENTS]);

#define RDMAPMD_RX_INDICES 6
extern const char *const rdmapmd_rx_index_names[RDMAPMD_RX_INDICES];
void rdmapmd_rxq_indices(const struct rdmapmd_rxq *queue, uint32_t values[RDMAPMD_RX_INDICES]);

/* A port stores an index into this table, which holds in every process. */
extern const struct rdmapmd_rx_burst {
	const char *name;
	eth_rx_burst_t run;
	uint16_t width; /* of its vectors */
} rdmapmd_rxq_bursts[];

/* The fastest burst that serves any queue that the port can have. */
uint8_t rdmapmd_rxq_choose_burst(const struct rdmapmd_port *port);

#endif
