/* SPDX-License-Identifier: BSD-3-Clause */
#include "txq.h"

#include <unistd.h>

#include <rte_alarm.h>
#include <rte_malloc.h>
#include <rte_mbuf_dyn.h>

#include "nic/clock.h"

/* net_mlx5's MLX5_TX_COMP_THRESH. With more, idle queues could drain a pool that it leaves fed. */
#define SIGNAL_EVERY 32u
#define MIN_CQ_ENTRIES 16u

#define FLUSH_STEP_US 100
#define FLUSH_MS 50
#define ABORT_MS 5

#define READER_ID(port_id, queue_id) ((uint32_t)(port_id) << 16 | (queue_id))

const struct rdmapmd_tx_variant rdmapmd_tx_variants[] = {
	{"Scalar", rdmapmd_tx_burst_scalar},
#if defined(RTE_ARCH_X86_64)
	{"Vector SSE", rdmapmd_tx_burst_128},
	{"Vector AVX2", rdmapmd_tx_burst_avx2},
	[512 / 128] = {"Vector AVX512", rdmapmd_tx_burst_avx512},
#elif defined(RTE_ARCH_ARM64)
	{"Vector Neon", rdmapmd_tx_burst_128},
#endif
};

int
rdmapmd_txq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors, int socket,
		   const struct rte_eth_txconf *conf)
{
	uint32_t size = rte_align32pow2(RTE_MAX(descriptors, RDMAPMD_MIN_DESC));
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
	ring->signal_every.head = RTE_MIN(SIGNAL_EVERY, size / 2);
	if (conf->tx_rs_thresh != 0 && conf->tx_rs_thresh < ring->signal_every.head)
		ring->signal_every.head = conf->tx_rs_thresh;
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

/* The two clocks drift apart, so this runs every second for as long as the queue is open. */
static void
follow_clock(void *arg)
{
	struct rdmapmd_txq *queue = arg;
	struct tx_clock *clock = &queue->ring.clock;
	uint64_t ticks;

	if (rdmapmd_clock_read(queue->port->device->context, &ticks) == 0)
		clock->at_cycle_0 += ticks - tx_clock_now(clock);
	if (rte_eal_alarm_set(US_PER_S, follow_clock, queue) != 0)
		PMD_LOG(WARNING, queue->ring.name,
			"Tx queue %u cannot follow the NIC's clock. Restart the port.",
			queue->ring.queue_id);
}

static int
set_up_clock(struct rdmapmd_txq *queue)
{
	struct tx_clock *clock = &queue->ring.clock;

	*clock = (struct tx_clock){0};
	if (!(rdmapmd_txq_offloads(queue) & RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP))
		return 0;
	if (rte_mbuf_dyn_tx_timestamp_register(&clock->field, &clock->flag) != 0)
		return PMD_FAIL(rte_errno, queue->ring.name,
				"mbufs have no room left for a timestamp. Register fewer dynamic "
				"fields and flags.");
	clock->hz = queue->port->device->caps.clock_khz * UINT64_C(1000);
	clock->skew = queue->port->args.tx_skew * (int64_t)clock->hz / NS_PER_S;
	clock->ticks_per_cycle = (double)clock->hz / (double)rte_get_timer_hz();
	follow_clock(queue);
	return 0;
}

int
rdmapmd_txq_open(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	const struct rdmapmd_sq *sq = &queue->sq;
	uint8_t db_mode = queue->port->device->db_mode;
	struct rdmapmd_cq_request request = {.socket = queue->socket};
	uint32_t wqebbs;
	int ret;

	ret = set_up_clock(queue);
	if (ret != 0)
		return ret;
	ring->max_len = queue->port->data->mtu + RDMAPMD_FRAME_OVERHEAD;
	wqebbs = rdmapmd_tx_lay_out(ring, queue->port, rdmapmd_txq_offloads(queue),
				    rdmapmd_txq_choose_burst(queue->port) != 0);
	request.entries = rte_align32pow2(
		RTE_MAX(ring->size / ring->signal_every.head, wqebbs / ring->signal_every.posted) +
		MIN_CQ_ENTRIES);
	ret = rdmapmd_queue_verbs_create(ring->name, queue->port->device, &request,
					 &queue->sq.verbs, &ring->cq);
	if (ret == 0)
		ret = rdmapmd_sq_create(&queue->sq, queue->port->device, wqebbs);
	if (ret != 0)
		return ret;
	ring->wqes = sq->wqes;
	ring->wqebb_mask = sq->wqebbs - 1;
	ring->flush = db_mode == RDMAPMD_DB_UNCACHED	? TX_FLUSH_NEVER
		      : db_mode == RDMAPMD_DB_COMBINING ? TX_FLUSH_ALWAYS
							: TX_FLUSH_LAZILY;
	ring->doorbell_record = sq->doorbell_record;
	ring->doorbell[0] = sq->doorbell;
	ring->qpn = sq->number << 8;
	queue->doorbell_page = sq->doorbell_page;
	queue->doorbell_offset = (uintptr_t)sq->doorbell % getpagesize();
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
	uint32_t max_len = mtu + RDMAPMD_FRAME_OVERHEAD;

	/* A stale queue voids its memo, which holds the old length. */
	if (atomic_exchange(&queue->ring.max_len, max_len) != max_len)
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
	int ret;

	queue->sq.rate = kbps;
	ret = rdmapmd_sq_apply_rate(&queue->sq);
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
		rdmapmd_sq_abort(&queue->sq);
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
	ret = rdmapmd_sq_stop(&queue->sq);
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
	if (ring->clock.flag != 0)
		rte_eal_alarm_cancel(follow_clock, queue);
	/*
	 * Destroying the QP frees DPDK memory, so it cannot be done inside the gate. The reset
	 * stops the NIC from reading before a writer could take the ring for finished.
	 */
	if (queue->attached) {
		hold_gate(ring);
		if (ring->done != ring->posted)
			rdmapmd_sq_stop(&queue->sq);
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
			ring->bulk_from = ring->tail = ring->head;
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
	[TX_TOO_FAR_AHEAD] = "tx_pp_timestamp_future_errors",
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
