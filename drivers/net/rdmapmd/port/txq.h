/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's life. It has the same steps as an Rx queue's. */
#ifndef RDMAPMD_PORT_TXQ_H
#define RDMAPMD_PORT_TXQ_H

#include <stdalign.h>

#include "nic/sq.h"
#include "os/simd.h"
#include "tx_layout.h"

struct rdmapmd_tx_variant {
	const char *name;
	eth_tx_burst_t run;
};

/* By the width of their vectors in bits, over 128. Each serves any queue, in any process. */
extern const struct rdmapmd_tx_variant rdmapmd_tx_variants[];

struct rdmapmd_txq {
	struct rdmapmd_tx_ring ring;
	struct rdmapmd_port *port;
	struct rte_eth_txconf conf;
	int socket;
	bool attached;
	bool reset_refused;
	struct rdmapmd_sq sq;
	off_t doorbell_page; /* for mmap() */
	size_t doorbell_offset;
	struct rdmapmd_counters baseline;
	uint64_t misses_baseline;
	uint64_t evictions_baseline;
	alignas(RTE_CACHE_LINE_SIZE) struct rte_mbuf *mbufs[];
};

static inline struct rdmapmd_txq *
rdmapmd_txq(const struct rdmapmd_port *port, uint16_t queue_id)
{
	return queue_id < port->data->nb_tx_queues ? port->data->tx_queues[queue_id] : NULL;
}

/* The number of the queue's QP, which flow rules know as source_sqn. 0 while it has none. */
static inline uint32_t
rdmapmd_txq_number(const struct rdmapmd_txq *queue)
{
	return queue != NULL && queue->attached ? queue->sq.number : 0;
}

static inline uint64_t
rdmapmd_txq_offloads(const struct rdmapmd_txq *queue)
{
	return queue->conf.offloads | queue->port->data->dev_conf.txmode.offloads;
}

static inline uint8_t
rdmapmd_txq_choose_burst(const struct rdmapmd_port *port)
{
	return port->args.tx_vec_en ? rdmapmd_simd_width() / 128 : 0;
}

int rdmapmd_txq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors,
		       int socket, const struct rte_eth_txconf *conf);

int rdmapmd_txq_open(struct rdmapmd_txq *queue);
void rdmapmd_txq_close(struct rdmapmd_txq *queue);

/* Give the NIC a bounded time to send what these queues hold. Comes before stopping or closing. */
void rdmapmd_txq_flush(struct rdmapmd_port *port, uint16_t first, uint16_t count);

int rdmapmd_txq_start(struct rdmapmd_txq *queue);
int rdmapmd_txq_stop(struct rdmapmd_txq *queue);

/* Take the QP out of its error state. The ring is the burst's to rewind. */
int rdmapmd_txq_reset(struct rdmapmd_txq *queue);

/* Any thread may call this beside a running burst. The next burst obeys it. */
void rdmapmd_txq_set_mtu(struct rdmapmd_txq *queue, uint16_t mtu);

/* 0 is no limit. It holds until the queue is set up again. */
int rdmapmd_txq_set_rate(struct rdmapmd_txq *queue, uint32_t kbps);

extern const char *const rdmapmd_tx_event_names[RDMAPMD_TX_EVENTS];
void rdmapmd_txq_events(const struct rdmapmd_txq *queue, uint64_t values[RDMAPMD_TX_EVENTS]);

#define RDMAPMD_TX_INDICES 10
extern const char *const rdmapmd_tx_index_names[RDMAPMD_TX_INDICES];
void rdmapmd_txq_indices(const struct rdmapmd_txq *queue, uint32_t values[RDMAPMD_TX_INDICES]);

/* Copy a queue's mp2mr table, oldest entry first, from any thread. Returns how many there are. */
int rdmapmd_txq_table(struct rdmapmd_port *port, uint16_t queue_id,
		      struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX]);

#endif
