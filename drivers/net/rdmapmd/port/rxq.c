/* SPDX-License-Identifier: BSD-3-Clause */
#include "rxq.h"

#include <unistd.h>

#include <rte_malloc.h>

#include "nic/rq.h"
#include "os/simd.h"
#include "os/v128.h"
#include "rx/striding.h"
#include "rx/supply.h"
#include "rx_layout.h"

#define MIN_WQES 2u

static uint32_t
longest_frame(const struct rdmapmd_rxq *queue, uint16_t mtu)
{
	bool crc = rdmapmd_rxq_offloads(queue) & RTE_ETH_RX_OFFLOAD_KEEP_CRC;

	return mtu + RDMAPMD_FRAME_OVERHEAD + (crc ? RTE_ETHER_CRC_LEN : 0);
}

int
rdmapmd_rxq_check_mtu(const struct rdmapmd_rxq *queue, uint16_t mtu)
{
	const struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t len = longest_frame(queue, mtu);
	uint32_t segs = rdmapmd_rx_segments_for(ring, len);
	uint32_t most = RTE_MIN(rdmapmd_rxq_max_segs(queue->port), queue->size / MIN_WQES);
	uint32_t room = ring->segments[0].len;

	for (uint32_t i = 1; i < queue->split; i++)
		room += ring->segments[i].len;
	if (len > room && !(rdmapmd_rxq_offloads(queue) & RTE_ETH_RX_OFFLOAD_SCATTER))
		return PMD_FAIL(
			EINVAL, ring->name,
			"MTU %u needs buffers of %u bytes, and those of Rx queue %u hold %u. "
			"Enable RTE_ETH_RX_OFFLOAD_SCATTER or use larger mbufs.",
			mtu, len, ring->queue_id, room);
	if (segs > most)
		return PMD_FAIL(EINVAL, ring->name,
				"MTU %u needs %u segments on Rx queue %u, which can have %u. Use "
				"larger mbufs or more descriptors.",
				mtu, segs, ring->queue_id, most);
	if (queue->wq != NULL && ring->log_strides == 0 && segs > RTE_BIT32(ring->log_segs))
		return PMD_FAIL(
			EBUSY, ring->name,
			"MTU %u needs more segments than Rx queue %u was started with. Stop "
			"the port first.",
			mtu, ring->queue_id);
	return 0;
}

static int
check_supply(const struct rdmapmd_rxq *queue)
{
	const struct rdmapmd_rx_ring *ring = &queue->ring;

	if (queue->split != 0 && rdmapmd_rx_wants_striding(queue->port))
		return PMD_FAIL(ENOTSUP, ring->name,
				"Rx queue %u cannot split frames while striding. Set mprq_en=0.",
				ring->queue_id);
	if (queue->split == 0 && ring->pool->size < queue->size)
		return PMD_FAIL(EINVAL, ring->name,
				"mempool \"%s\" is too small: it has %u mbufs, and the ring of Rx "
				"queue %u takes %u. Use a larger pool or fewer descriptors.",
				ring->pool->name, ring->pool->size, ring->queue_id, queue->size);
	return rdmapmd_rxq_check_mtu(queue, queue->port->data->mtu);
}

int
rdmapmd_rxq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors, int socket,
		   const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	uint32_t size = rte_align32pow2(descriptors);
	struct rdmapmd_rxq *queue = rdmapmd_queue_alloc(
		sizeof(*queue) + (size + RX_PREFETCH_AHEAD) * sizeof(void *), &socket);
	int ret;

	if (queue == NULL)
		return PMD_NO_MEMORY(port->name, "an Rx queue");
	queue->port = port;
	queue->conf = *conf;
	queue->conf.rx_nseg = 0;
	queue->conf.rx_seg = NULL;
	queue->split = conf->rx_nseg;
	queue->size = size;
	queue->socket = socket;
	queue->timer = -1;
	queue->vlan_strip = (conf->offloads | port->data->dev_conf.rxmode.offloads) &
			    RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	queue->ring.mbufs = queue->mbufs;
	queue->ring.refill_at = RX_REFILL_NEVER;
	queue->ring.name = port->name;
	queue->ring.port_id = port->data->port_id;
	queue->ring.queue_id = queue_id;
	ret = rdmapmd_rx_lay_segments(&queue->ring, conf, pool);
	if (ret == 0)
		ret = check_supply(queue);
	if (ret != 0)
		rte_free(queue);
	else
		port->data->rx_queues[queue_id] = queue;
	return ret;
}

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
							  ring->supply == RX_SUPPLY_MBUFS, &ranges);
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
static uint8_t
mini_format(const struct rdmapmd_rxq *queue)
{
	bool striding = queue->ring.supply == RX_SUPPLY_STRIDING;
	uint64_t lost = RTE_ETH_RX_OFFLOAD_TIMESTAMP | (striding ? RTE_ETH_RX_OFFLOAD_RSS_HASH : 0);

	if (!queue->port->args.rxq_cqe_comp_en || (rdmapmd_rxq_offloads(queue) & lost))
		return 0;
	return queue->port->device->caps.mini_formats &
	       (striding ? MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX : MLX5DV_CQE_RES_FORMAT_HASH);
}

static int
create_verbs(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_port *port = queue->port;
	struct rdmapmd_rx_ring *ring = &queue->ring;
	/* One entry for each frame that the ring can hold, so the CQ cannot overrun. */
	struct rdmapmd_cq_request cq = {
		.socket = queue->socket,
		.entries = (ring->mask + 1) << ring->log_strides,
		.mini_format = mini_format(queue),
		.interrupts = port->data->dev_conf.intr_conf.rxq,
	};
	struct rdmapmd_rq_request rq = {
		.wqes = ring->mask + 1,
		.log_segs = ring->log_segs,
		.log_strides = ring->log_strides,
		.log_stride_size = ring->log_stride_size,
		.vlan_strip = queue->vlan_strip,
		.keep_crc = ring->crc_len != 0,
		.pad_end = port->args.rxq_pkt_pad_en && port->device->caps.end_padding,
	};
	struct mlx5dv_rwq wqes = {0};
	int ret =
		rdmapmd_queue_verbs_create(port->name, port->device, &cq, &queue->verbs, &ring->cq);

	if (port->args.rxq_pkt_pad_en && !rq.pad_end && ring->queue_id == 0)
		PMD_LOG(WARNING, port->name,
			"rxq_pkt_pad_en is ignored: this NIC cannot pad frames.");
	if (ret == 0)
		ret = rdmapmd_rq_create(port->name, &queue->verbs, &rq, &queue->wq, &wqes);
	queue->compressed = cq.mini_format != 0;
	queue->wq_strips = queue->vlan_strip;
	ring->wqes = wqes.buf;
	ring->doorbell_record = wqes.dbrec;
	return ret;
}

int
rdmapmd_rxq_open(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_port *port = queue->port;
	struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t segs = rdmapmd_rx_segments_for(ring, longest_frame(queue, port->data->mtu));
	int ret = check_supply(queue);

	if (ret == 0)
		ret = rdmapmd_rx_lay_offloads(ring, rdmapmd_rxq_offloads(queue));
	if (ret == 0 && rdmapmd_rx_wants_striding(port))
		ret = rdmapmd_rx_lay_strides(ring, port, queue->size, queue->socket);
	else if (ret == 0)
		rdmapmd_rx_lay_mbufs(ring, queue->size, segs, queue->conf.rx_free_thresh);
	if (ret == 0)
		ret = pin_buffers(queue);
	return ret != 0 ? ret : create_verbs(queue);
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
	stuck = rdmapmd_rq_destroy(ring->name, &queue->wq) != 0 && ring->started;
	if (stuck) {
		PMD_LOG(ERR, ring->name,
			"Rx queue %u cannot be destroyed, so its buffers stay with the NIC.",
			ring->queue_id);
		memset(queue->mbufs, 0, queue->size * sizeof(void *));
		ring->started = ring->failed = false;
		ring->refill_at = RX_REFILL_NEVER;
	}
	take_back_buffers(queue);
	rdmapmd_queue_verbs_destroy(ring->name, &queue->verbs, &ring->cq);
	ring->run_end = ring->cq.index;
	forget_buffers(queue, !stuck);
	if (queue->timer >= 0)
		close(queue->timer);
	queue->timer = -1;
}

/* The kernel loses VLAN stripping in the command that starts an RQ, so it follows on its own. */
static int
start_rq(struct rdmapmd_rxq *queue)
{
	int ret = rdmapmd_rq_start(queue->ring.name, queue->wq);

	if (ret == 0 && queue->wq_strips != queue->vlan_strip)
		ret = rdmapmd_rq_strip_vlan(queue->ring.name, queue->wq, queue->vlan_strip);
	if (ret == 0)
		queue->wq_strips = queue->vlan_strip;
	return ret;
}

static int
report_shortage(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	struct rte_mbuf **slots = &ring->mbufs[ring->posted << ring->log_segs];
	struct rte_mempool *pool;
	uint32_t wanted = 0;
	uint32_t i = 0;

	while (i < RTE_BIT32(ring->log_segs) - 1 && slots[i] != NULL)
		i++;
	pool = ring->segments[i].pool;
	for (i = 0; i < RTE_BIT32(ring->log_segs); i++)
		wanted += ring->segments[i].pool == pool ? ring->mask + 1 : 0;
	rdmapmd_rx_halt(ring);
	return PMD_FAIL(ENOMEM, ring->name,
			"mempool \"%s\" is too small: it has %u mbufs free, and the ring of "
			"Rx queue %u takes %u. Use a larger pool or fewer descriptors.",
			pool->name, rte_mempool_avail_count(pool), ring->queue_id, wanted);
}

int
rdmapmd_rxq_start(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	int ret;

	if (!rdmapmd_rx_fill(ring))
		return report_shortage(queue);
	ret = start_rq(queue);
	if (ret != 0) {
		rdmapmd_rq_stop(ring->name, queue->wq);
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
	int ret = rdmapmd_rq_stop(queue->ring.name, queue->wq);

	if (ret != 0)
		return rdmapmd_verbs_failure(queue->ring.name, "stop a receive queue", ret);
	take_back_buffers(queue);
	return 0;
}

int
rdmapmd_rxq_reset(struct rdmapmd_rxq *queue)
{
	int ret = queue->wq != NULL ? rdmapmd_rq_stop(queue->ring.name, queue->wq) : -EINVAL;

	if (ret == 0)
		ret = start_rq(queue);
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
	/* The firmware modifies only a queue that is ready. Any other waits for start_rq(). */
	if (queue->ring.started && !queue->ring.failed && queue->wq_strips != on) {
		int ret = rdmapmd_rq_strip_vlan(queue->ring.name, queue->wq, on);

		if (ret != 0)
			return rdmapmd_verbs_failure(queue->ring.name, "change VLAN stripping",
						     ret);
		queue->wq_strips = on;
	}
	queue->vlan_strip = on;
	return 0;
}

const char *const rdmapmd_rx_event_names[RDMAPMD_RX_EVENTS] = {
	[RX_EVENT_TOO_LONG] = "rx_too_long_errors",
	[RX_EVENT_ERROR_CQE] = "rx_completion_errors",
	[RX_EVENT_LOST_TO_RESET] = "rx_reset_dropped_packets",
	[RX_EVENT_LOST_TO_STOP] = "rx_stop_dropped_packets",
	[RX_EVENT_RESET] = "rx_queue_resets",
	[RX_EVENT_RESET_REFUSED] = "rx_queue_resets_refused",
};

void
rdmapmd_rxq_events(const struct rdmapmd_rxq *queue, uint64_t values[RDMAPMD_RX_EVENTS])
{
	memcpy(values, queue->ring.events, sizeof(queue->ring.events));
}

const char *const rdmapmd_rx_index_names[RDMAPMD_RX_INDICES] = {
	"wqes", "wqes_posted", "wqes_consumed", "cqes", "cq_index", "failed"};

void
rdmapmd_rxq_indices(const struct rdmapmd_rxq *queue, uint32_t values[RDMAPMD_RX_INDICES])
{
	const struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t open = ring->cq.entries != NULL;
	const uint32_t now[RDMAPMD_RX_INDICES] = {
		open * (ring->mask + 1),    ring->posted,   ring->consumed,
		open * (ring->cq.mask + 1), ring->cq.index, ring->failed};

	memcpy(values, now, sizeof(now));
}

const struct rdmapmd_rx_burst rdmapmd_rxq_bursts[] = {
	{"Scalar", rdmapmd_rx_burst_scalar, 0, RX_SUPPLY_MBUFS},
	{"Striding", rdmapmd_rx_burst_striding, 0, RX_SUPPLY_STRIDING},
#ifdef RDMAPMD_HAS_V128
	{"Vector " RDMAPMD_V128_NAME, rdmapmd_rx_burst_128, 128, RX_SUPPLY_MBUFS},
#endif
#ifdef RTE_ARCH_X86_64
	{"Vector AVX2", rdmapmd_rx_burst_avx2, 256, RX_SUPPLY_MBUFS},
	{"Vector AVX512", rdmapmd_rx_burst_avx512, 512, RX_SUPPLY_MBUFS},
#endif
};

uint8_t
rdmapmd_rxq_choose_burst(const struct rdmapmd_port *port)
{
	unsigned int width = port->args.rx_vec_en ? rdmapmd_simd_width() : 0;
	uint8_t supply = rdmapmd_rx_wants_striding(port) ? RX_SUPPLY_STRIDING : RX_SUPPLY_MBUFS;
	uint8_t best = RTE_DIM(rdmapmd_rxq_bursts) - 1;

	while (rdmapmd_rxq_bursts[best].width > width || rdmapmd_rxq_bursts[best].supply != supply)
		best--;
	return best;
}
