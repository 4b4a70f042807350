/* SPDX-License-Identifier: BSD-3-Clause */
#include "rxq.h"

#include <rte_malloc.h>
#include <rte_mbuf_dyn.h>

#include "nic/rq.h"
#include "os/simd.h"
#include "rx/striding.h"
#include "rx/supply.h"

#define DEFAULT_REFILL 32u
#define MIN_DESCRIPTORS 2u

/* net_mlx5's documented defaults. */
#define DEFAULT_LOG_STRIDES 6u
#define DEFAULT_LOG_STRIDE_SIZE 11u
#define MIN_LOG_STRIDING_BUFFER 14u
#define MIN_STRIDING_DESCRIPTORS 4u

static uint32_t
longest_frame(const struct rdmapmd_rxq *queue, uint16_t mtu)
{
	bool crc = rdmapmd_rxq_offloads(queue) & RTE_ETH_RX_OFFLOAD_KEEP_CRC;

	return mtu + RDMAPMD_FRAME_OVERHEAD + (crc ? RTE_ETHER_CRC_LEN : 0);
}

/* How many mbufs a descriptor needs: a power of two. */
static uint32_t
segments_for(const struct rdmapmd_rxq *queue, uint16_t mtu)
{
	uint32_t room = queue->ring.rest_len;

	return rte_align32pow2((longest_frame(queue, mtu) + RTE_PKTMBUF_HEADROOM + room - 1) /
			       room);
}

int
rdmapmd_rxq_check_mtu(const struct rdmapmd_rxq *queue, uint16_t mtu)
{
	const struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t segs = segments_for(queue, mtu);
	uint32_t most =
		RTE_MIN(queue->port->device->caps.max_rx_segs, queue->size / MIN_DESCRIPTORS);

	if (segs > 1 && !(rdmapmd_rxq_offloads(queue) & RTE_ETH_RX_OFFLOAD_SCATTER))
		return PMD_FAIL(
			EINVAL, ring->name,
			"MTU %u needs buffers of %u bytes, and those of Rx queue %u hold %u. "
			"Enable RTE_ETH_RX_OFFLOAD_SCATTER or use larger mbufs.",
			mtu, longest_frame(queue, mtu), ring->queue_id, ring->first_len);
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
check_pool(const struct rdmapmd_port *port, uint16_t queue_id, uint32_t size,
	   struct rte_mempool *pool)
{
	if (pool == NULL)
		return PMD_FAIL(ENOTSUP, port->name, "Rx queue %u needs exactly one mempool.",
				queue_id);
	if (rte_pktmbuf_data_room_size(pool) <= RTE_PKTMBUF_HEADROOM)
		return PMD_FAIL(
			EINVAL, port->name,
			"the mbufs of mempool \"%s\" have no room for data. Use larger ones.",
			pool->name);
	if (pool->size < size)
		return PMD_FAIL(EINVAL, port->name,
				"mempool \"%s\" is too small: it has %u mbufs, and the ring of Rx "
				"queue %u takes %u. Use a larger pool or fewer descriptors.",
				pool->name, pool->size, queue_id, size);
	return 0;
}

int
rdmapmd_rxq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors, int socket,
		   const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	uint32_t size = rte_align32pow2(descriptors);
	struct rdmapmd_rxq *queue;
	int ret = check_pool(port, queue_id, size, pool);

	if (ret != 0)
		return ret;
	queue = rdmapmd_queue_alloc(sizeof(*queue) + (size + RX_PREFETCH_AHEAD) * sizeof(void *),
				    &socket);
	if (queue == NULL)
		return PMD_NO_MEMORY(port->name, "an Rx queue");
	queue->port = port;
	queue->conf = *conf;
	queue->size = size;
	queue->socket = socket;
	queue->vlan_strip = (conf->offloads | port->data->dev_conf.rxmode.offloads) &
			    RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	queue->ring.mbufs = queue->mbufs;
	queue->ring.pool = pool;
	queue->ring.rest_len = rte_pktmbuf_data_room_size(pool);
	queue->ring.first_len = queue->ring.rest_len - RTE_PKTMBUF_HEADROOM;
	queue->ring.name = port->name;
	queue->ring.port_id = port->data->port_id;
	queue->ring.queue_id = queue_id;
	ret = rdmapmd_rxq_check_mtu(queue, port->data->mtu);
	if (ret != 0)
		rte_free(queue);
	else
		port->data->rx_queues[queue_id] = queue;
	return ret;
}

static int
describe_packets(struct rdmapmd_rxq *queue)
{
	uint64_t offloads = rdmapmd_rxq_offloads(queue);
	struct rdmapmd_rx_ring *ring = &queue->ring;
	struct rte_mbuf mbuf_template = {.data_off = RTE_PKTMBUF_HEADROOM, .nb_segs = 1};
	bool pinned = rte_pktmbuf_priv_flags(ring->pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF;

	mbuf_template.port = ring->port_id;
	rte_mbuf_refcnt_set(&mbuf_template, 1);
	memcpy(&ring->mbuf_template.rearm,
	       RTE_PTR_ADD(&mbuf_template, offsetof(struct rte_mbuf, data_off)),
	       sizeof(ring->mbuf_template.rearm));
	ring->mbuf_template.ol_flags = pinned ? RTE_MBUF_F_EXTERNAL : 0;
	ring->crc_len = offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC ? RTE_ETHER_CRC_LEN : 0;
	ring->mbuf_template.pkt_len = -(uint32_t)ring->crc_len;
	ring->mbuf_template.data_len = -(uint32_t)ring->crc_len;
	ring->scatter = offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	ring->header_mask = HW_HDR_MASK;
	if (!(offloads & RTE_ETH_RX_OFFLOAD_CHECKSUM))
		ring->header_mask &= ~(HW_HDR_L3_OK | HW_HDR_L4_OK);
	ring->features = offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP ? RX_TIMESTAMP : 0;
	if (ring->features != 0 &&
	    rte_mbuf_dyn_rx_timestamp_register(&ring->timestamp_offset, &ring->timestamp_flag) != 0)
		return PMD_FAIL(ENOSPC, ring->name,
				"mbufs have no room left for a timestamp. Register fewer dynamic "
				"fields, or turn RTE_ETH_RX_OFFLOAD_TIMESTAMP off.");
	return 0;
}

static int
plan_striding(struct rdmapmd_rxq *queue, struct rdmapmd_rq_request *rq,
	      struct rdmapmd_cq_request *cq)
{
	const struct mlx5dv_striding_rq_caps *caps = &queue->port->device->caps.striding;
	const struct rdmapmd_args *args = &queue->port->args;
	uint32_t log_size = args->mprq_log_stride_size;
	uint32_t log_count = args->mprq_log_stride_num;
	uint32_t descriptors;

	if (log_size == RDMAPMD_UNSET)
		log_size = DEFAULT_LOG_STRIDE_SIZE;
	if (log_count == RDMAPMD_UNSET) {
		log_count = RTE_MAX(DEFAULT_LOG_STRIDES, caps->min_single_wqe_log_num_of_strides);
		log_count = RTE_MAX(log_count, MIN_LOG_STRIDING_BUFFER - log_size);
	}
	if (log_size < caps->min_single_stride_log_num_of_bytes ||
	    log_size > caps->max_single_stride_log_num_of_bytes ||
	    log_count < caps->min_single_wqe_log_num_of_strides ||
	    log_count > caps->max_single_wqe_log_num_of_strides ||
	    log_size + log_count < MIN_LOG_STRIDING_BUFFER)
		return PMD_FAIL(
			EINVAL, queue->ring.name,
			"the NIC cannot use these strides. Give mprq_log_stride_size from %u "
			"to %u and mprq_log_stride_num from %u to %u, adding up to %u or more.",
			caps->min_single_stride_log_num_of_bytes,
			caps->max_single_stride_log_num_of_bytes,
			caps->min_single_wqe_log_num_of_strides,
			caps->max_single_wqe_log_num_of_strides, MIN_LOG_STRIDING_BUFFER);
	descriptors = RTE_MAX(queue->size >> log_count, MIN_STRIDING_DESCRIPTORS);
	queue->ring.striding =
		rdmapmd_striding_create(descriptors, log_count, log_size, queue->socket);
	if (queue->ring.striding == NULL)
		return PMD_NO_MEMORY(queue->ring.name, "striding buffers");
	queue->ring.striding->max_copy = args->mprq_max_memcpy_len;
	queue->ring.supply = RX_SUPPLY_STRIDING;
	queue->ring.log_segs = 0;
	queue->ring.log_strides = log_count;
	queue->ring.mask = descriptors - 1;
	queue->ring.refill_threshold = 1;
	queue->pin.pool = queue->ring.striding->buffers;
	rq->log_stride_size = log_size;
	/* Its mini-CQE has no room for the hash. */
	cq->mini_format =
		queue->port->filters.rss_types == 0 ? MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX : 0;
	return 0;
}

static void
plan_mbufs(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t wanted =
		RTE_ALIGN_CEIL(queue->conf.rx_free_thresh ?: DEFAULT_REFILL, RX_REFILL_STEP);

	ring->supply = RX_SUPPLY_MBUFS;
	ring->log_strides = 0;
	ring->log_segs = rte_log2_u32(segments_for(queue, queue->port->data->mtu));
	ring->mask = (queue->size >> ring->log_segs) - 1;
	ring->refill_threshold = RTE_MAX(RTE_MIN(wanted, (ring->mask + 1) / 4), 1U);
}

static bool
wants_striding(const struct rdmapmd_port *port)
{
	return port->args.mprq_en && port->data->nb_rx_queues >= port->args.rxqs_min_mprq;
}

int
rdmapmd_rxq_open(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_port *port = queue->port;
	struct rdmapmd_rx_ring *ring = &queue->ring;
	struct rdmapmd_cq_request cq = {queue->socket, 0, MLX5DV_CQE_RES_FORMAT_HASH,
					port->data->dev_conf.intr_conf.rxq};
	struct rdmapmd_rq_request rq = {.vlan_strip = queue->vlan_strip};
	struct mlx5dv_rwq wqes = {0};
	int ret = rdmapmd_rxq_check_mtu(queue, port->data->mtu) ?: describe_packets(queue);

	ring->refill_at = RX_REFILL_NEVER;
	queue->pin =
		(struct rdmapmd_pin){ring->name, ring->pool, RDMAPMD_HOLDER_RX, .writable = true};
	plan_mbufs(queue);
	if (ret == 0 && wants_striding(port))
		ret = plan_striding(queue, &rq, &cq);
	ret = ret
		      ?: rdmapmd_registry_pin_pool(port->registry, &queue->pin,
						   queue->pin.pool == ring->pool, &ring->ranges);
	if (ret < 0)
		return ret;
	ring->range_count = ret;
	rq.wqes = ring->mask + 1;
	rq.log_segs = ring->log_segs;
	rq.log_strides = ring->log_strides;
	rq.keep_crc = ring->crc_len != 0;
	/* One entry for each frame that the ring can hold, so the CQ cannot overrun. */
	cq.entries = rq.wqes << rq.log_strides;
	cq.mini_format &= port->device->caps.mini_formats;
	/* A compressed run shares one timestamp. */
	if (!port->args.rxq_cqe_comp_en || (ring->features & RX_TIMESTAMP))
		cq.mini_format = 0;
	queue->compressed = cq.mini_format != 0;
	ret = rdmapmd_queue_verbs_create(port->name, port->device, &cq, &queue->verbs, &ring->cq)
		      ?: rdmapmd_rq_create(port->name, &queue->verbs, &rq, &queue->wq, &wqes);
	ring->wqes = wqes.buf;
	ring->doorbell_record = wqes.dbrec;
	return ret;
}

/* For a queue that the NIC has let go of. */
static void
take_back_buffers(struct rdmapmd_rxq *queue)
{
	if (queue->ring.started) {
		rdmapmd_rx_drain(&queue->ring);
		rdmapmd_rx_empty(&queue->ring);
	}
	queue->port->data->rx_queue_state[queue->ring.queue_id] = RTE_ETH_QUEUE_STATE_STOPPED;
}

void
rdmapmd_rxq_close(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;

	if (rdmapmd_rq_destroy(ring->name, &queue->wq) != 0 && ring->started) {
		PMD_LOG(ERR, ring->name,
			"Rx queue %u cannot be destroyed, so its buffers stay with the NIC.",
			ring->queue_id);
		memset(queue->mbufs, 0, queue->size * sizeof(void *));
		ring->started = false;
		ring->run_left = 0;
		ring->striding = NULL;
		ring->range_count = 0;
	}
	take_back_buffers(queue);
	rdmapmd_queue_verbs_destroy(ring->name, &queue->verbs, &ring->cq);
	if (ring->range_count != 0)
		rdmapmd_registry_unpin_pool(queue->port->registry, &queue->pin);
	rte_free(ring->ranges);
	ring->ranges = NULL;
	ring->range_count = 0;
	rdmapmd_striding_release(ring->striding);
	ring->striding = NULL;
}

int
rdmapmd_rxq_start(struct rdmapmd_rxq *queue)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	int ret;

	rdmapmd_rx_drain(ring);
	if (!rdmapmd_rx_fill(ring)) {
		rdmapmd_rx_empty(ring);
		return PMD_FAIL(
			ENOMEM, ring->name,
			"mempool \"%s\" is too small: it has %u mbufs free, and the ring of "
			"Rx queue %u takes %u. Use a larger pool or fewer descriptors.",
			ring->pool->name, rte_mempool_avail_count(ring->pool), ring->queue_id,
			queue->size);
	}
	ret = rdmapmd_rq_start(queue->wq, queue->port->device->caps.vlan_strip, queue->vlan_strip);
	if (ret != 0) {
		rdmapmd_rx_empty(ring);
		return rdmapmd_verbs_failure(ring->name, "start a receive queue", ret);
	}
	rdmapmd_rx_resume(ring);
	queue->port->data->rx_queue_state[ring->queue_id] = RTE_ETH_QUEUE_STATE_STARTED;
	return 0;
}

int
rdmapmd_rxq_stop(struct rdmapmd_rxq *queue)
{
	int ret = rdmapmd_rq_stop(queue->wq);

	if (ret != 0)
		return rdmapmd_verbs_failure(queue->ring.name, "stop a receive queue", ret);
	take_back_buffers(queue);
	return 0;
}

int
rdmapmd_rxq_reset(struct rdmapmd_rxq *queue)
{
	int ret = queue->wq != NULL ? rdmapmd_rq_stop(queue->wq) : -EINVAL;

	return ret != 0 ? ret
			: rdmapmd_rq_start(queue->wq, queue->port->device->caps.vlan_strip,
					   queue->vlan_strip);
}

int
rdmapmd_rxq_set_vlan_strip(struct rdmapmd_rxq *queue, bool on)
{
	int ret = queue->vlan_strip != on ? rdmapmd_rq_strip_vlan(queue->wq, on) : 0;

	if (ret != 0)
		return rdmapmd_verbs_failure(queue->ring.name, "change VLAN stripping", ret);
	queue->vlan_strip = on;
	return 0;
}

const struct rdmapmd_rx_burst rdmapmd_rxq_bursts[] = {
	{"Scalar", rdmapmd_rx_burst_scalar, 0, RX_SUPPLY_MBUFS},
	{"Striding", rdmapmd_rx_burst_striding, 0, RX_SUPPLY_STRIDING},
#ifdef RTE_ARCH_X86_64
	{"Vector AVX2", rdmapmd_rx_burst_avx2, 256, RX_SUPPLY_MBUFS},
	{"Vector AVX512", rdmapmd_rx_burst_avx512, 512, RX_SUPPLY_MBUFS},
#endif
};

uint8_t
rdmapmd_rxq_choose_burst(const struct rdmapmd_port *port)
{
	unsigned int width =
		port->args.rx_vec_en && !port->data->scattered_rx ? rdmapmd_simd_width() : 0;
	uint8_t supply = wants_striding(port) ? RX_SUPPLY_STRIDING : RX_SUPPLY_MBUFS;
	uint8_t best = RTE_DIM(rdmapmd_rxq_bursts) - 1;

	while (rdmapmd_rxq_bursts[best].width > width || rdmapmd_rxq_bursts[best].supply != supply)
		best--;
	return best;
}
