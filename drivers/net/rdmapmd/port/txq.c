/* SPDX-License-Identifier: BSD-3-Clause */
#include "txq.h"

#include <unistd.h>

#include <rte_malloc.h>

#define DEFAULT_SIGNAL_EVERY 64u
#define DEFAULT_MAX_INLINE 268u /* net_mlx5's documented default */
#define MIN_CQ_ENTRIES 16u

#define FLUSH_STEP_US 100
#define FLUSH_MS 50
#define ABORT_MS 5

#define READER_ID(port_id, queue_id) ((uint32_t)(port_id) << 16 | (queue_id))

int
rdmapmd_txq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors, int socket,
		   const struct rte_eth_txconf *conf)
{
	uint32_t size = rte_align32pow2(descriptors);
	struct rdmapmd_txq *queue = rdmapmd_queue_alloc(
		sizeof(*queue) + (size + TX_MBUF_SLACK) * sizeof(void *), &socket);
	struct rdmapmd_tx_ring *ring;

	if (queue == NULL)
		return PMD_NO_MEMORY(port->name, "a Tx queue");
	queue->port = port;
	queue->conf = *conf;
	queue->socket = socket;
	queue->sq.port = port->ib_port;
	ring = &queue->ring;
	ring->gate.state = GATE_STOPPED;
	ring->mbufs = queue->mbufs;
	ring->mbuf_mask = size - 1;
	ring->signal_every.head =
		RTE_MIN(conf->tx_rs_thresh ? conf->tx_rs_thresh : DEFAULT_SIGNAL_EVERY, size / 4);
	ring->registry = port->registry;
	ring->mp2mr.size = port->args.mp2mr_size;
	ring->reader.gate = &ring->gate;
	ring->reader.visit = rdmapmd_tx_visit;
	ring->reader.id = READER_ID(port->data->port_id, queue_id);
	ring->name = port->name;
	ring->port_id = port->data->port_id;
	ring->queue_id = queue_id;
	port->data->tx_queues[queue_id] = queue;
	return 0;
}

static void
plan_wqes(struct rdmapmd_txq *queue)
{
	const struct rdmapmd_port *port = queue->port;
	const struct rdmapmd_caps *caps = &port->device->caps;
	const struct rdmapmd_args *args = &port->args;
	uint64_t offloads = rdmapmd_txq_offloads(queue);
	struct rdmapmd_tx_ring *ring = &queue->ring;

	ring->offloads = offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT ? RTE_MBUF_F_TX_VLAN : 0;
	if (offloads &
	    (RDMAPMD_TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM | RDMAPMD_TX_TSO))
		ring->offloads |= TX_CHECKSUM_FLAGS;
	if (offloads & RDMAPMD_TX_TSO)
		ring->offloads |= RTE_MBUF_F_TX_TCP_SEG;
	ring->max_tso = caps->max_tso;
	ring->tunnels = caps->tunnels;
	ring->max_len = port->data->mtu + RDMAPMD_FRAME_OVERHEAD;
	ring->min_inline =
		args->txq_inline_min != RDMAPMD_UNSET ? args->txq_inline_min : caps->min_inline;
	ring->empw = caps->empw && args->txq_mpw_en && ring->min_inline == 0;
	ring->max_inline = args->txq_inline_mpw != RDMAPMD_UNSET
				   ? args->txq_inline_mpw
				   : RTE_MIN(DEFAULT_MAX_INLINE, caps->max_inline);
	if (port->data->nb_tx_queues < args->txqs_min_inline)
		ring->max_inline = 0;
}

/* A WQEBB for each packet, as bursts of one need, and two where packets carry inline data. */
static uint32_t
plan_wqebbs(const struct rdmapmd_txq *queue)
{
	const struct rdmapmd_tx_ring *ring = &queue->ring;
	bool inlines = ring->max_inline != 0 || ring->min_inline > HW_L2_INLINE ||
		       (ring->offloads & RTE_MBUF_F_TX_TCP_SEG);
	uint32_t wqebbs = RTE_MAX((ring->mbuf_mask + 1U) << inlines, RDMAPMD_MIN_WQEBBS);

	return RTE_MIN(wqebbs, rte_align32prevpow2(queue->port->device->caps.max_desc));
}

int
rdmapmd_txq_open(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	const struct mlx5dv_qp *qp = &queue->sq.ring;
	uint32_t signals = (ring->mbuf_mask + 1U) / ring->signal_every.head;
	struct rdmapmd_cq_request request = {
		.socket = queue->socket,
		.entries = rte_align32pow2(signals + MIN_CQ_ENTRIES),
	};
	int ret;

	plan_wqes(queue);
	ret = rdmapmd_queue_verbs_create(ring->name, queue->port->device, &request,
					 &queue->sq.verbs, &ring->cq);
	if (ret == 0)
		ret = rdmapmd_sq_create(ring->name, queue->port->device, &queue->sq,
					plan_wqebbs(queue));
	if (ret != 0)
		return ret;
	ring->wqes = qp->sq.buf;
	ring->wqebb_mask = qp->sq.wqe_cnt - 1;
	/* Inlined packets hold no mbufs, so only the ring's room depends on their completion. */
	ring->signal_every.posted = qp->sq.wqe_cnt / 2;
	ring->doorbell_record = &qp->dbrec[MLX5_SND_DBR];
	ring->doorbell[0] = qp->bf.reg;
	ring->qpn = queue->sq.qp->qp_num << 8;
	queue->doorbell_page = qp->uar_mmap_offset;
	queue->doorbell_offset = (uintptr_t)qp->bf.reg % getpagesize();
	ring->marks = rte_calloc_socket("rdmapmd_marks", ring->cq.mask + 1, sizeof(*ring->marks), 0,
					queue->socket);
	if (ring->marks == NULL)
		return PMD_NO_MEMORY(ring->name, "a Tx queue");
	ring->gate.state = GATE_STOPPED | rdmapmd_gate_initial_state();
	rdmapmd_tx_rewind(ring);
	rdmapmd_registry_attach(ring->registry, &ring->reader);
	queue->attached = true;
	return 0;
}

int
rdmapmd_txq_reset(struct rdmapmd_txq *queue)
{
	return rdmapmd_sq_start(&queue->sq);
}

int
rdmapmd_txq_start(struct rdmapmd_txq *queue)
{
	int ret = rdmapmd_txq_reset(queue);

	if (ret != 0)
		return rdmapmd_verbs_failure(queue->ring.name, "start a send queue", ret);
	atomic_fetch_and(&queue->ring.gate.state, ~GATE_STOPPED);
	queue->port->data->tx_queue_state[queue->ring.queue_id] = RTE_ETH_QUEUE_STATE_STARTED;
	return 0;
}

/* Has the NIC finished with the ring? If not, make sure that it will say when. */
static bool
is_flushed(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	bool flushed;

	if (!queue->attached || !rdmapmd_gate_wait(&ring->gate))
		return true;
	flushed = !tx_poll(ring) || ring->done == ring->posted;
	if (!flushed)
		rdmapmd_tx_request_completion(ring);
	rdmapmd_gate_leave(&ring->gate);
	return flushed;
}

static bool
wait_flushed(struct rdmapmd_port *port, uint16_t first, uint16_t count, unsigned int ms)
{
	uint64_t deadline = rte_get_timer_cycles() + rte_get_timer_hz() * ms / MS_PER_S;

	for (;;) {
		bool late = rte_get_timer_cycles() >= deadline || port->device->removed;
		bool flushed = true;

		for (uint16_t i = first; i < first + count; i++)
			flushed &= is_flushed(rdmapmd_txq(port, i));
		if (flushed || late)
			return flushed;
		rte_delay_us_sleep(FLUSH_STEP_US);
	}
}

void
rdmapmd_txq_flush(struct rdmapmd_port *port, uint16_t first, uint16_t count)
{
	if (wait_flushed(port, first, count, FLUSH_MS))
		return;
	for (uint16_t i = first; i < first + count; i++) {
		struct rdmapmd_txq *queue = rdmapmd_txq(port, i);

		if (is_flushed(queue))
			continue;
		atomic_fetch_or(&queue->ring.gate.state, GATE_STOPPED);
		rdmapmd_sq_set_state(&queue->sq, IBV_QPS_ERR);
	}
	wait_flushed(port, first, count, ABORT_MS);
}

static void
hold_gate(struct rdmapmd_tx_ring *ring)
{
	while (!rdmapmd_gate_wait(&ring->gate))
		;
}

/* Inside the gate: read the ring for the last time. */
static void
retire_ring(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;

	atomic_fetch_or(&ring->gate.state, GATE_STOPPED);
	/* A stuck or removed NIC says nothing more, so what it has not completed counts as lost. */
	if (tx_poll(ring))
		rdmapmd_tx_abandon(ring, ring->done);
}

/* Once the NIC has let go of the ring: free its mbufs, and leave the gate. */
static void
free_mbufs(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;

	rdmapmd_tx_rewind(ring);
	rdmapmd_mp2mr_purge(&ring->mp2mr, NULL);
	while (!rdmapmd_tx_reap(ring, ring->head) && ring->tail != ring->head)
		hold_gate(ring);
	rdmapmd_gate_leave(&ring->gate);
	queue->port->data->tx_queue_state[ring->queue_id] = RTE_ETH_QUEUE_STATE_STOPPED;
}

int
rdmapmd_txq_stop(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	int ret;

	hold_gate(ring);
	ret = rdmapmd_sq_set_state(&queue->sq, IBV_QPS_RESET);
	if (ret != 0) {
		/* It stays started, and its next burst resets it if the flush gave up on it. */
		atomic_fetch_and(&ring->gate.state, ~GATE_STOPPED);
		rdmapmd_gate_leave(&ring->gate);
		return rdmapmd_verbs_failure(ring->name, "stop a send queue", ret);
	}
	retire_ring(queue);
	free_mbufs(queue);
	rdmapmd_registry_collect(ring->registry);
	return 0;
}

void
rdmapmd_txq_close(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	int error;

	/*
	 * Destroying the QP frees DPDK memory, so it cannot be done inside the gate. The reset
	 * stops the NIC from reading before a writer could take the ring for finished.
	 */
	if (queue->attached) {
		hold_gate(ring);
		if (ring->done != ring->posted)
			rdmapmd_sq_set_state(&queue->sq, IBV_QPS_RESET);
		retire_ring(queue);
		rdmapmd_gate_leave(&ring->gate);
	}
	error = rdmapmd_sq_destroy(ring->name, &queue->sq);
	if (queue->attached) {
		hold_gate(ring);
		if (error != 0) {
			PMD_LOG(ERR, ring->name,
				"Tx queue %u cannot be destroyed, so its mbufs stay with the NIC.",
				ring->queue_id);
			ring->tail = ring->head;
			ring->simple = ring->head;
		}
		free_mbufs(queue);
		rdmapmd_registry_detach(ring->registry, &ring->reader);
	}
	queue->attached = false;
	rdmapmd_queue_verbs_destroy(ring->name, &queue->sq.verbs, &ring->cq);
	rte_free(ring->marks);
	ring->marks = NULL;
}

struct table_copy {
	struct rdmapmd_mapping *entries;
	unsigned int count;
};

static void
copy_table(struct rdmapmd_reader *reader, void *arg)
{
	struct table_copy *copy = arg;

	copy->count = rdmapmd_mp2mr_entries(
		&container_of(reader, struct rdmapmd_tx_ring, reader)->mp2mr, copy->entries);
}

int
rdmapmd_txq_table(struct rdmapmd_port *port, uint16_t queue_id,
		  struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX])
{
	struct table_copy copy = {entries, 0};
	int ret = rdmapmd_registry_inspect(port->registry, READER_ID(port->data->port_id, queue_id),
					   copy_table, &copy);

	return ret == -ETIMEDOUT ? ret : (int)copy.count;
}
