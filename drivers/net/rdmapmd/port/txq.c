/* SPDX-License-Identifier: BSD-3-Clause */
#include "txq.h"

#include <unistd.h>

#include <rte_malloc.h>

#define DEFAULT_SIGNAL_EVERY 64u
#define DEFAULT_MAX_INLINE 268u /* net_mlx5's documented default */
#define INLINE_WQEBBS 2u	/* for each descriptor, at least */
#define USUAL_TSO_HEADER 82u	/* what two WQEBBs hold beside a pointer */
#define MIN_CQ_ENTRIES 16u
#define MAX_UNSIGNALLED_WQEBBS 1024u

#define FLUSH_STEP_US 100
#define FLUSH_MS 50
#define ABORT_MS 5

#define VXLAN TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_VXLAN)
#define GRE TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GRE)
/* The NIC repeats a tunnel's header in each TSO segment, so it must hold no length. GTP's does. */
#define WITHOUT_LENGTH                                                                        \
	(VXLAN | GRE | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IPIP) |                                 \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GENEVE) | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_MPLSINUDP) | \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_VXLAN_GPE) | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_IP) |     \
	 TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_UDP))

#define READER_ID(port_id, queue_id) ((uint32_t)(port_id) << 16 | (queue_id))

int
rdmapmd_txq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors, int socket,
		   const struct rte_eth_txconf *conf)
{
	uint32_t size = rte_align32pow2(descriptors);
	uint32_t slots =
		RTE_MAX(size, TX_MBUF_SLACK); /* a small ring too takes the longest chain */
	struct rdmapmd_txq *queue = rdmapmd_queue_alloc(
		sizeof(*queue) + (slots + TX_MBUF_SLACK) * sizeof(void *), &socket);
	struct rdmapmd_tx_ring *ring;

	if (queue == NULL)
		return PMD_NO_MEMORY(port->name, "a Tx queue");
	queue->port = port;
	queue->conf = *conf;
	queue->socket = socket;
	queue->sq.name = port->name;
	queue->sq.port = port->ib_port;
	ring = &queue->ring;
	ring->gate.state = GATE_STOPPED;
	ring->mbufs = queue->mbufs;
	ring->mbuf_mask = slots - 1;
	ring->size = size;
	ring->signal_every.head =
		RTE_MIN(conf->tx_rs_thresh ? conf->tx_rs_thresh : DEFAULT_SIGNAL_EVERY, size / 4);
	ring->mp2mr.index = &port->registry->lookup;
	ring->mp2mr.size = port->args.mp2mr_size;
	rdmapmd_mp2mr_purge(&ring->mp2mr, NULL);
	ring->reader.gate = &ring->gate;
	ring->reader.visit = rdmapmd_tx_visit;
	ring->reader.id = READER_ID(port->data->port_id, queue_id);
	ring->name = port->name;
	ring->port_id = port->data->port_id;
	ring->queue_id = queue_id;
	port->data->tx_queues[queue_id] = queue;
	return 0;
}

struct rdmapmd_tx_tunnels
rdmapmd_txq_tunnels(const struct rdmapmd_caps *caps)
{
	uint32_t parser = caps->swp & MLX5DV_SW_PARSING ? caps->swp : 0;
	uint16_t native =
		(caps->tunnels & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN ? VXLAN : 0) |
		(caps->tunnels & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE ? GRE : 0);

	return (struct rdmapmd_tx_tunnels){
		.native = native,
		.checksums =
			native | (parser & MLX5DV_SW_PARSING_CSUM
					  ? WITHOUT_LENGTH | TX_TUNNEL(RTE_MBUF_F_TX_TUNNEL_GTP)
					  : 0),
		.tso = native | (parser & MLX5DV_SW_PARSING_LSO ? WITHOUT_LENGTH : 0),
	};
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
	ring->tunnels = rdmapmd_txq_tunnels(caps);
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

/*
 * Each descriptor has the WQEBBs that a packet sent alone must have. Small packets are copied only
 * into the room beyond that, so the ring takes as many packets with inlining as without.
 */
static uint32_t
plan_wqebbs(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	uint64_t tso = rdmapmd_txq_offloads(queue) & RDMAPMD_TX_TSO;
	uint32_t header = tso == RTE_ETH_TX_OFFLOAD_TCP_TSO ? USUAL_TSO_HEADER
							    : (tso != 0) * HW_MAX_TSO_HEADER;
	uint32_t needed =
		ring->size * tx_wqebbs(tx_inline_segs(RTE_MAX(header, ring->min_inline)) + 1);
	uint32_t most = RTE_MIN(queue->port->device->caps.max_wqebbs, RDMAPMD_MAX_DESC);
	uint32_t wqebbs = needed + (ring->max_inline != 0 ? INLINE_WQEBBS * ring->size : 0);

	wqebbs = rte_align32pow2(RTE_MAX(wqebbs, RDMAPMD_MIN_WQEBBS));
	wqebbs = RTE_MIN(wqebbs, rte_align32prevpow2(most));
	/* The last WQE that copies may be of the largest size. */
	ring->reserve = needed + tx_wqebbs(HW_MAX_SEGS);
	if (wqebbs <= ring->reserve + 1)
		ring->max_inline = 0;
	/* Inlined packets hold no mbufs, so only the ring's room depends on their completion. */
	ring->signal_every.posted =
		ring->max_inline != 0 ? RTE_MIN(wqebbs / 4, MAX_UNSIGNALLED_WQEBBS) : wqebbs / 2;
	return wqebbs;
}

int
rdmapmd_txq_open(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	const struct mlx5dv_qp *qp = &queue->sq.ring;
	uint8_t db_mode = queue->port->device->db_mode;
	struct rdmapmd_cq_request request = {.socket = queue->socket};
	uint32_t wqebbs;
	int ret;

	plan_wqes(queue);
	wqebbs = plan_wqebbs(queue);
	request.entries = rte_align32pow2(
		RTE_MAX(ring->size / ring->signal_every.head, wqebbs / ring->signal_every.posted) +
		MIN_CQ_ENTRIES);
	ret = rdmapmd_queue_verbs_create(ring->name, queue->port->device, &request,
					 &queue->sq.verbs, &ring->cq);
	if (ret == 0)
		ret = rdmapmd_sq_create(&queue->sq, queue->port->device, wqebbs);
	if (ret != 0)
		return ret;
	ring->wqes = qp->sq.buf;
	ring->wqebb_mask = qp->sq.wqe_cnt - 1;
	ring->flush_mask = db_mode == RDMAPMD_DB_UNCACHED ? 0 : UINT16_MAX;
	/* After a burst that is a multiple of 64 another is likely, whose barrier flushes both. */
	if (db_mode == RDMAPMD_DB_COMBINING_LAZY)
		ring->flush_mask = 64 - 1;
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
	rdmapmd_registry_attach(queue->port->registry, &ring->reader);
	queue->attached = true;
	return 0;
}

/* @action is logged with the remedy for @error. */
static int
state_failure(const struct rdmapmd_txq *queue, const char *action, int error)
{
	if (error != -ENOSPC || queue->sq.rate == 0)
		return rdmapmd_verbs_failure(queue->ring.name, action, error);
	return PMD_FAIL(ENOSPC, queue->ring.name,
			"cannot %s: the NIC's table of rate limits is full. Use a rate that "
			"another queue has.",
			action);
}

int
rdmapmd_txq_reset(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	int ret = rdmapmd_sq_start(&queue->sq);

	ring->events[ret == 0 ? TX_RESET : TX_RESET_REFUSED]++;
	if (ret != 0 && !queue->reset_refused)
		state_failure(
			queue,
			"reset a failed send queue, which takes no packet until a later burst can",
			ret);
	queue->reset_refused = ret != 0;
	return ret;
}

int
rdmapmd_txq_start(struct rdmapmd_txq *queue)
{
	int ret = rdmapmd_sq_start(&queue->sq);

	if (ret != 0)
		return state_failure(queue, "start a send queue", ret);
	atomic_fetch_and(&queue->ring.gate.state, ~GATE_STOPPED);
	queue->port->data->tx_queue_state[queue->ring.queue_id] = RTE_ETH_QUEUE_STATE_STARTED;
	return 0;
}

void
rdmapmd_txq_set_mtu(struct rdmapmd_txq *queue, uint16_t mtu)
{
	if (atomic_exchange(&queue->ring.max_len, mtu + RDMAPMD_FRAME_OVERHEAD) !=
	    mtu + RDMAPMD_FRAME_OVERHEAD)
		atomic_fetch_or(&queue->ring.gate.state, GATE_STALE);
}

static void
poll_ring(struct rdmapmd_reader *reader, void *arg __rte_unused)
{
	rdmapmd_tx_poll(container_of(reader, struct rdmapmd_tx_ring, reader));
}

/* No burst may have read the error CQE yet, and one may be running. */
static bool
has_failed(struct rdmapmd_txq *queue)
{
	rdmapmd_registry_inspect(queue->port->registry,
				 READER_ID(queue->ring.port_id, queue->ring.queue_id), poll_ring,
				 NULL);
	return queue->ring.gate.state & GATE_FAILED;
}

int
rdmapmd_txq_set_rate(struct rdmapmd_txq *queue, uint32_t kbps)
{
	uint32_t before = queue->sq.rate;
	int ret = 0;

	queue->sq.rate = kbps;
	if (queue->sq.qp != NULL && queue->sq.qp->state == IBV_QPS_RTS)
		ret = rdmapmd_sq_set_state(&queue->sq, IBV_QPS_RTS);
	/* The reset of a failed queue will put the rate in force. */
	if (ret != 0 && ret != -ENOSPC && has_failed(queue)) {
		ret = 0;
	} else if (ret != 0) {
		ret = state_failure(queue, "limit a send queue's rate", ret);
		queue->sq.rate = before;
	}
	return ret;
}

/* Has the NIC finished with the ring? If not, make sure that it will say when. */
static bool
is_flushed(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = (struct rdmapmd_tx_ring *)queue;
	bool flushed;

	if (queue == NULL || !queue->attached || !rdmapmd_gate_wait(&ring->gate))
		return true;
	flushed = !rdmapmd_tx_poll(ring) || ring->done == ring->posted;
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
	rdmapmd_tx_poll(ring);
	rdmapmd_tx_abandon(ring, ring->done);
}

/* Once the NIC has let go of the ring: free its mbufs, and leave the gate. */
static void
free_mbufs(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	uint8_t callbacks = ring->callbacks;

	rdmapmd_tx_rewind(ring);
	rdmapmd_mp2mr_purge(&ring->mp2mr, NULL);
	ring->callbacks = 0; /* one of them may be stopping the queue */
	while (!rdmapmd_tx_reap(ring, ring->head) && ring->tail != ring->head)
		hold_gate(ring);
	ring->callbacks = callbacks;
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
	rdmapmd_registry_collect(queue->port->registry);
	return 0;
}

void
rdmapmd_txq_close(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = (struct rdmapmd_tx_ring *)queue;
	int error;

	if (queue == NULL)
		return;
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
	error = rdmapmd_sq_destroy(&queue->sq);
	if (queue->attached) {
		hold_gate(ring);
		if (error != 0) {
			PMD_LOG(ERR, ring->name,
				"Tx queue %u cannot be destroyed, so its mbufs stay with the NIC.",
				ring->queue_id);
			ring->tail = ring->head;
			tx_end_simple(ring, ring->head);
		}
		free_mbufs(queue);
		rdmapmd_registry_detach(queue->port->registry, &ring->reader);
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

const char *const rdmapmd_tx_event_names[RDMAPMD_TX_EVENTS] = {
	[TX_TOO_SHORT] = "tx_too_short_errors",
	[TX_TOO_LONG] = "tx_too_long_errors",
	[TX_TOO_MANY_SEGS] = "tx_too_many_segments_errors",
	[TX_BAD_CHAIN] = "tx_bad_chain_errors",
	[TX_BAD_TSO] = "tx_bad_tso_errors",
	[TX_BAD_TUNNEL] = "tx_bad_tunnel_errors",
	[TX_UNKNOWN_MEMORY] = "tx_unknown_memory_errors",
	[TX_CANNOT_PIN] = "tx_cannot_pin_errors",
	[TX_NIC_ERROR] = "tx_reset_dropped_packets",
	[TX_STOPPED] = "tx_stop_dropped_packets",
	[TX_RESET] = "tx_queue_resets",
	[TX_RESET_REFUSED] = "tx_queue_resets_refused",
	[TX_STUCK] = "tx_queue_stalls",
};

void
rdmapmd_txq_events(const struct rdmapmd_txq *queue, uint64_t values[RDMAPMD_TX_EVENTS])
{
	memcpy(values, queue->ring.events, sizeof(queue->ring.events));
}

const char *const rdmapmd_tx_index_names[RDMAPMD_TX_INDICES] = {
	"descriptors",	 "mbufs_posted",     "mbufs_completed", "mbufs_freed", "wqebbs",
	"wqebbs_posted", "wqebbs_completed", "cq_index",	"cqes_due",    "failed"};

void
rdmapmd_txq_indices(const struct rdmapmd_txq *queue, uint32_t values[RDMAPMD_TX_INDICES])
{
	const struct rdmapmd_tx_ring *ring = &queue->ring;
	uint32_t open = queue->attached;
	const uint32_t now[RDMAPMD_TX_INDICES] = {ring->size,
						  ring->head,
						  ring->completed,
						  ring->tail,
						  open * (ring->wqebb_mask + 1),
						  ring->posted,
						  ring->done,
						  ring->cq.index,
						  open * (ring->marks_head - ring->cq.index),
						  (ring->gate.state & GATE_FAILED) != 0};

	memcpy(values, now, sizeof(now));
}
