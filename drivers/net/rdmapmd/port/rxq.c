/* SPDX-License-Identifier: BSD-3-Clause */
#include "rxq.h"

#include <unistd.h>

#include <rte_malloc.h>

#include "os/simd.h"
#include "os/v128.h"
#include "rx/striding.h"
#include "rx/supply.h"

/* A segment shares the ranges of the one before it, if they have one pool. */
static bool
owns_ranges(const struct rdmapmd_rx_ring *ring, uint32_t i)
{
	return i == 0 || ring->segments[i].pool != ring->segments[i - 1].pool;
}

static struct rdmapmd_pin
pin_of(const struct rdmapmd_rx_ring *ring, uint32_t i)
{
	struct rte_mempool *pool =
		ring->striding != NULL ? ring->striding->pool : ring->segments[i].pool;

	return (struct rdmapmd_pin){
		.name = ring->name, .pool = pool, .holder = RDMAPMD_HOLDER_RX, .writable = true};
}

static int
pin_buffers(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	struct rdmapmd_mapping *ranges = NULL;
	int count = 0;

	for (uint32_t i = 0; i < RTE_BIT32(ring->log_segs); i++) {
		struct rdmapmd_pin pin = pin_of(ring, i);

		if (owns_ranges(ring, i))
			count = rdmapmd_registry_pin_pool(queue->port->registry, &pin,
							  !rx_is_striding(ring), &ranges);
		if (count < 0)
			return count;
		ring->segments[i].ranges = ranges;
		ring->segments[i].range_count = count;
	}
	return 0;
}

static void
forget_buffers(struct rdmapmd_rxq *queue, bool unpin)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;

	for (uint32_t i = 0; i < RX_MAX_SEGS && ring->segments[i].ranges != NULL; i++) {
		struct rdmapmd_pin pin = pin_of(ring, i);

		if (owns_ranges(ring, i) && unpin)
			rdmapmd_registry_unpin_pool(queue->port->registry, &pin);
		if (owns_ranges(ring, i))
			rte_free(ring->segments[i].ranges);
		ring->segments[i].ranges = NULL;
	}
	rdmapmd_striding_release(unpin ? ring->striding : NULL);
	ring->striding = NULL;
}

/* A compressed run shares one timestamp, and a striding mini-CQE has no room for the hash. */
static enum rdmapmd_mini_format
mini_format(const struct rdmapmd_rxq *queue)
{
	const struct rdmapmd_caps *caps = &queue->port->device->caps;
	uint64_t offloads = rdmapmd_rxq_offloads(queue);

	/* The formats that 2 to 4 name need DevX. Without it, net_mlx5 takes them for 1 too. */
	if (queue->port->args.rxq_cqe_comp_en == 0 || (offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP))
		return RDMAPMD_MINI_NONE;
	if (!rx_is_striding(&queue->ring))
		return caps->mini_hash ? RDMAPMD_MINI_HASH : RDMAPMD_MINI_NONE;
	return caps->mini_stride && !(offloads & RTE_ETH_RX_OFFLOAD_RSS_HASH) ? RDMAPMD_MINI_STRIDE
									      : RDMAPMD_MINI_NONE;
}

static int
create_rq(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_port *port = queue->port;
	struct rdmapmd_rx_ring *ring = &queue->ring;
	const struct rdmapmd_rq_request request = {
		.cq.socket = queue->socket,
		/* One entry for each frame that the ring can hold, so the CQ cannot overrun. */
		.cq.entries = (ring->mask + 1) << ring->log_strides,
		.cq.mini_format = mini_format(queue),
		.cq.interrupts = port->data->dev_conf.intr_conf.rxq,
		.wqes = ring->mask + 1,
		.log_segs = ring->log_segs,
		.log_strides = ring->log_strides,
		.log_stride_size = ring->log_stride_size,
		.vlan_strip = queue->vlan_strip,
		.keep_crc = ring->crc_len != 0,
		.pad_end = port->args.rxq_pkt_pad_en && port->device->caps.end_padding,
	};
	int ret = rdmapmd_rq_create(&queue->rq, port->name, port->device, &request, &ring->cq);

	if (port->args.rxq_pkt_pad_en && !request.pad_end && ring->queue_id == 0)
		PMD_LOG(WARNING, port->name,
			"rxq_pkt_pad_en is ignored: this NIC cannot pad frames.");
	queue->compressed = request.cq.mini_format != RDMAPMD_MINI_NONE;
	ring->wqes = queue->rq.wqes;
	ring->doorbell_record = queue->rq.doorbell_record;
	return ret;
}

int
rdmapmd_rxq_build(struct rdmapmd_rxq *queue)
{
	return pin_buffers(queue) ?: create_rq(queue);
}

/* For a queue that the NIC has let go of. */
static void
take_back_buffers(struct rdmapmd_rxq *queue)
{
	if (queue->ring.started)
		rdmapmd_rx_halt(&queue->ring);
	queue->port->data->rx_queue_state[queue->ring.queue_id] = RTE_ETH_QUEUE_STATE_STOPPED;
}

void
rdmapmd_rxq_close(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring;
	bool stuck;

	if (queue == NULL)
		return;
	ring = &queue->ring;
	stuck = !rdmapmd_rq_destroy(&queue->rq) && ring->started;
	if (stuck) {
		PMD_LOG(ERR, ring->name,
			"Rx queue %u cannot be destroyed, so its buffers stay with the NIC.",
			ring->queue_id);
		memset(queue->mbufs, 0, ((ring->mask + 1) << ring->log_segs) * sizeof(void *));
		ring->started = ring->failed = false;
		ring->refill_at = RX_REFILL_NEVER;
	}
	take_back_buffers(queue);
	rdmapmd_queue_verbs_destroy(ring->name, &queue->rq.verbs, &ring->cq);
	ring->run_end = ring->cq.index;
	forget_buffers(queue, !stuck);
	if (queue->timer >= 0)
		close(queue->timer);
	queue->timer = -1;
}

static int
report_shortage(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	struct rte_mbuf **slots = &ring->mbufs[ring->posted << ring->log_segs];
	struct rte_mempool *pool = ring->segments[rx_missing(ring, slots) - 1].pool;
	uint32_t wanted = 0;

	for (uint32_t i = 0; i < RTE_BIT32(ring->log_segs); i++)
		wanted += ring->segments[i].pool == pool ? ring->mask + 1 : 0;
	rdmapmd_rx_halt(ring);
	return PMD_FAIL(ENOMEM, ring->name,
			"mempool \"%s\" is too small: it has %u mbufs free, and the ring of "
			"Rx queue %u takes %u. Use a larger pool or fewer descriptors.",
			pool->name, rte_mempool_avail_count(pool), ring->queue_id, wanted);
}

/* An application may have pointed its mbufs at buffers of its own, which the NIC cannot reach. */
static bool
buffers_are_pinned(const struct rdmapmd_rx_ring *ring)
{
	uint32_t slots = rx_is_striding(ring) ? 0 : (ring->mask + 1) << ring->log_segs;

	for (uint32_t i = 0; i < slots; i++) {
		const struct rdmapmd_rx_segment *segment =
			&ring->segments[i % RTE_BIT32(ring->log_segs)];
		uintptr_t data = (uintptr_t)ring->mbufs[i]->buf_addr + segment->rearm.data_off;
		const struct rdmapmd_mapping *range = rx_range(segment, data);

		if (data < range->start || data + segment->len > range->end)
			return false;
	}
	return true;
}

int
rdmapmd_rxq_start(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	int ret;

	if (!rdmapmd_rx_fill(ring))
		return report_shortage(queue);
	if (!buffers_are_pinned(ring)) {
		rdmapmd_rx_halt(ring);
		return PMD_FAIL(
			ENOTSUP, ring->name,
			"the mbufs of Rx queue %u point at buffers outside their mempool. "
			"Make a pool for such buffers with rte_pktmbuf_pool_create_extbuf().",
			ring->queue_id);
	}
	ret = rdmapmd_rq_start(&queue->rq, queue->vlan_strip);
	if (ret != 0) {
		rdmapmd_rq_stop(&queue->rq);
		rdmapmd_rx_halt(ring);
		return rdmapmd_verbs_failure(ring->name, "start a receive queue", ret);
	}
	rdmapmd_rx_resume(ring);
	queue->port->data->rx_queue_state[ring->queue_id] = RTE_ETH_QUEUE_STATE_STARTED;
	return 0;
}

int
rdmapmd_rxq_stop(struct rdmapmd_rxq *queue)
{
	int ret = rdmapmd_rq_stop(&queue->rq);

	if (ret != 0)
		return rdmapmd_verbs_failure(queue->ring.name, "stop a receive queue", ret);
	take_back_buffers(queue);
	return 0;
}

int
rdmapmd_rxq_reset(struct rdmapmd_rxq *queue)
{
	int ret = rdmapmd_rq_stop(&queue->rq);

	if (ret == 0)
		ret = rdmapmd_rq_start(&queue->rq, queue->vlan_strip);
	if (ret != 0 && !queue->reset_refused)
		PMD_LOG(ERR, queue->ring.name,
			"the device refuses to reset Rx queue %u: %s. The queue receives nothing "
			"while its bursts keep trying. If that lasts, stop and start the port.",
			queue->ring.queue_id, strerror(-ret));
	queue->reset_refused = ret != 0;
	return ret;
}

int
rdmapmd_rxq_set_vlan_strip(struct rdmapmd_rxq *queue, bool on)
{
	/* A queue that is stopped or has failed learns of it when its RQ next starts. */
	int ret = queue->ring.started && !queue->ring.failed ? rdmapmd_rq_strip_vlan(&queue->rq, on)
							     : 0;

	if (ret != 0)
		return rdmapmd_verbs_failure(queue->ring.name, "change VLAN stripping", ret);
	queue->vlan_strip = on;
	return 0;
}

const struct rdmapmd_rx_burst rdmapmd_rxq_bursts[] = {
	{"Scalar", rdmapmd_rx_burst_scalar, 0},
#ifdef RDMAPMD_HAS_V128
	{"Vector " RDMAPMD_V128_NAME, rdmapmd_rx_burst_128, 128},
#endif
#ifdef RTE_ARCH_X86_64
	{"Vector AVX2", rdmapmd_rx_burst_avx2, 256},
	{"Vector AVX512", rdmapmd_rx_burst_avx512, 512},
#endif
};

uint8_t
rdmapmd_rxq_choose_burst(const struct rdmapmd_port *port)
{
	bool vectors = port->args.rx_vec_en && !rdmapmd_rx_wants_striding(port);
	unsigned int width = vectors ? rdmapmd_simd_width() : 0;
	uint8_t best = RTE_DIM(rdmapmd_rxq_bursts) - 1;

	while (rdmapmd_rxq_bursts[best].width > width)
		best--;
	return best;
}
