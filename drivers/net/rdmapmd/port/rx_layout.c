/* SPDX-License-Identifier: BSD-3-Clause */
/* The shape of a receive ring: its WQEs, their segments or strides, and its mbufs' constants. */
#include <rte_malloc.h>
#include <rte_mbuf_dyn.h>

#include "rx/striding.h"
#include "rxq.h"

/* libmlx5 makes no ring of less than 64 bytes [mlx5_calc_rwq_size]. */
#define RX_MIN_DESC 4u
/* A ring has so many WQEs at least, even if they take more mbufs than it has descriptors. */
#define RX_MIN_WQES 2u

#define DEFAULT_REFILL 32u

/* net_mlx5's documented defaults. */
#define DEFAULT_LOG_STRIDES 6u
#define DEFAULT_LOG_STRIDE_SIZE 11u
#define MIN_LOG_STRIDING_BUFFER 14u
#define MIN_STRIDING_WQES 4u

/* Strides cannot be split, and the CPU may be unable to copy to a pinned external buffer. */
static bool
can_stride(const struct rdmapmd_rxq *queue)
{
	return rdmapmd_rx_wants_striding(queue->port) && queue->split == 0 &&
	       !(queue->ring.segments[0].rearm.ol_flags & RTE_MBUF_F_EXTERNAL);
}

/* How many segments a frame of @len bytes may fill, and in *@room what they hold. */
static uint32_t
segments_for(const struct rdmapmd_rxq *queue, uint32_t len, uint32_t *room)
{
	bool scatter = rdmapmd_rxq_offloads(queue) & RTE_ETH_RX_OFFLOAD_SCATTER;
	uint32_t most = scatter ? rdmapmd_rxq_max_segs(queue->port) : RTE_MAX(queue->split, 1);
	uint32_t count = 0;

	for (*room = 0; *room < len && count < most; count++)
		*room += queue->ring.segments[count].len;
	return count;
}

/*
 * An application that asks for an MTU above its mbufs gets scatter, as from Intel's drivers. If
 * only the interface has such an MTU, a frame that does not fit is dropped and counted instead.
 */
static int
fit_mtu(struct rdmapmd_rxq *queue)
{
	uint32_t mtu = queue->port->data->dev_conf.rxmode.mtu;
	uint32_t len = mtu + RDMAPMD_FRAME_OVERHEAD;
	uint32_t stride = RTE_BIT32(queue->port->device->caps.log_stride_size.max);
	const struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t room;

	segments_for(queue, len, &room);
	if (len <= room || (can_stride(queue) && len + RTE_PKTMBUF_HEADROOM <= stride))
		return 0;
	queue->conf.offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	segments_for(queue, len, &room);
	if (len > room)
		return PMD_FAIL(ENOTSUP, ring->name,
				"MTU %u needs %u bytes for a frame, and %u mbufs of Rx queue %u "
				"hold only %u. Use larger mbufs.",
				mtu, len, rdmapmd_rxq_max_segs(queue->port), ring->queue_id, room);
	PMD_LOG(WARNING, ring->name,
		"MTU %u does not fit the buffers of Rx queue %u, so scatter is on.", mtu,
		ring->queue_id);
	return 0;
}

/* Describe every segment that a WQE could have, from @pool or the split in @conf. */
static int
lay_segments(struct rdmapmd_rxq *queue, const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;

	for (uint32_t i = 0; i < RX_MAX_SEGS; i++) {
		struct rte_eth_rxseg_split split =
			i < conf->rx_nseg ? conf->rx_seg[i].split
					  : (struct rte_eth_rxseg_split){.mp = pool};
		uint32_t offset = split.offset + (i == 0 ? RTE_PKTMBUF_HEADROOM : 0);
		uint32_t room;

		pool = split.mp;
		if (pool == NULL || split.proto_hdr != 0)
			return PMD_FAIL(
				ENOTSUP, ring->name,
				"Rx queue %u needs one mempool, or a split at fixed lengths.",
				ring->queue_id);
		room = rte_pktmbuf_data_room_size(pool);
		if (room <= offset)
			return PMD_FAIL(EINVAL, ring->name,
					"the mbufs of mempool \"%s\" have no room for data. Use "
					"larger ones.",
					pool->name);
		ring->segments[i] = (struct rdmapmd_rx_segment){
			.rearm = {offset, 1, 1, ring->port_id, 0},
			.pool = pool,
			.len = split.length != 0 ? split.length : room - offset,
		};
		ring->segments_in_pool +=
			ring->segments_in_pool == i && pool == ring->segments[0].pool;
		if (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF)
			ring->segments[i].rearm.ol_flags = RTE_MBUF_F_EXTERNAL;
	}
	ring->pool = ring->segments[0].pool;
	return fit_mtu(queue);
}

int
rdmapmd_rxq_create(struct rdmapmd_port *port, uint16_t queue_id, uint16_t descriptors, int socket,
		   const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	uint32_t size = RTE_MAX(rte_align32pow2(descriptors), RX_MIN_DESC);
	size_t slots = RTE_MAX(size, RX_MIN_WQES * RX_MAX_SEGS) + RX_PREFETCH_AHEAD;
	struct rdmapmd_rxq *queue =
		rdmapmd_queue_alloc(sizeof(*queue) + slots * sizeof(void *), &socket);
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
	ret = lay_segments(queue, conf, pool);
	if (ret != 0)
		rte_free(queue);
	else
		port->data->rx_queues[queue_id] = queue;
	return ret;
}

static int
lay_offloads(struct rdmapmd_rx_ring *ring, uint64_t offloads)
{
	uint64_t stamped = 0;

	if ((offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) &&
	    rte_mbuf_dyn_rx_timestamp_register(&ring->timestamp_offset, &stamped) != 0)
		return PMD_FAIL(ENOSPC, ring->name,
				"mbufs have no room left for a timestamp. Register fewer dynamic "
				"fields, or turn RTE_ETH_RX_OFFLOAD_TIMESTAMP off.");
	ring->features = stamped != 0 ? RX_TIMESTAMP : 0;
	memcpy(&ring->mbuf_template.rearm, &ring->segments[0].rearm,
	       sizeof(ring->mbuf_template.rearm));
	ring->mbuf_template.ol_flags = ring->segments[0].rearm.ol_flags | stamped;
	ring->crc_len = offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC ? RTE_ETHER_CRC_LEN : 0;
	ring->mbuf_template.pkt_len = -(uint32_t)ring->crc_len;
	ring->mbuf_template.data_len = -(uint32_t)ring->crc_len;
	ring->scatter = offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	ring->header_mask = HW_HDR_MASK;
	if (!(offloads & RTE_ETH_RX_OFFLOAD_CHECKSUM))
		ring->header_mask &= ~HW_HDR_L2_OK;
	return 0;
}

static void
lay_mbufs(struct rdmapmd_rxq *queue, uint32_t frame_len)
{
	struct rdmapmd_rx_ring *ring = &queue->ring;
	uint32_t wanted =
		RTE_ALIGN_CEIL(queue->conf.rx_free_thresh ?: DEFAULT_REFILL, RX_REFILL_STEP);
	uint32_t room;

	ring->log_strides = 0;
	ring->log_segs = rte_log2_u32(segments_for(queue, frame_len, &room));
	ring->features |= ring->log_segs != 0 ? RX_SEGMENTS : 0;
	ring->mask = RTE_MAX(queue->size >> ring->log_segs, RX_MIN_WQES) - 1;
	ring->refill_threshold = RTE_MAX(RTE_MIN(wanted, (ring->mask + 1) / 4), 1U);
}

/* As net_mlx5 does, it replaces a value that the NIC cannot use. */
static uint32_t
choose_log(const struct rdmapmd_rx_ring *ring, const char *key, uint32_t asked, uint32_t usual,
	   struct rdmapmd_log_range range)
{
	if (asked >= range.min && asked <= range.max)
		return asked;
	usual = RTE_MIN(RTE_MAX(usual, range.min), range.max);
	if (asked != RDMAPMD_UNSET && ring->queue_id == 0)
		PMD_LOG(WARNING, ring->name, "%s must be from %u to %u here, so %u is used.", key,
			range.min, range.max, usual);
	return usual;
}

/* Without scatter, a frame that is longer than an mbuf must be lent, and so needs a long stride. */
static int
lay_strides(struct rdmapmd_rxq *queue, uint32_t frame_len)
{
	const struct rdmapmd_caps *caps = &queue->port->device->caps;
	const struct rdmapmd_args *args = &queue->port->args;
	struct rdmapmd_rx_ring *ring = &queue->ring;
	bool must_lend = !ring->scatter && frame_len > ring->segments[0].len;
	uint32_t usual = must_lend ? rte_log2_u32(frame_len + RTE_PKTMBUF_HEADROOM)
				   : DEFAULT_LOG_STRIDE_SIZE;
	uint32_t log_size = choose_log(ring, "mprq_log_stride_size", args->mprq_log_stride_size,
				       usual, caps->log_stride_size);
	struct rdmapmd_log_range counts = caps->log_strides;

	counts.min = RTE_MAX(counts.min + log_size, MIN_LOG_STRIDING_BUFFER) - log_size;
	ring->log_stride_size = log_size;
	ring->log_strides = choose_log(ring, "mprq_log_stride_num", args->mprq_log_stride_num,
				       DEFAULT_LOG_STRIDES, counts);
	ring->log_segs = 0;
	ring->mask = RTE_MAX(queue->size >> ring->log_strides, MIN_STRIDING_WQES) - 1;
	ring->refill_threshold = 1;
	ring->striding =
		rdmapmd_striding_create(ring->mask + 1, ring->log_strides, log_size, queue->socket);
	if (ring->striding == NULL)
		return PMD_NO_MEMORY(ring->name, "striding buffers");
	ring->striding->max_copy =
		RTE_MIN(args->mprq_max_memcpy_len, must_lend ? ring->segments[0].len : UINT16_MAX);
	return 0;
}

/* For the MTU and the offloads that the port has at its start. */
static int
lay_ring(struct rdmapmd_rxq *queue)
{
	int ret = lay_offloads(&queue->ring, rdmapmd_rxq_offloads(queue));
	uint32_t frame_len = queue->port->data->mtu + RDMAPMD_FRAME_OVERHEAD + queue->ring.crc_len;

	if (ret != 0)
		return ret;
	if (can_stride(queue))
		return lay_strides(queue, frame_len);
	if (queue->port->args.mprq_en && queue->ring.queue_id == 0)
		PMD_LOG(WARNING, queue->ring.name,
			"mprq_en is ignored. It needs a NIC that strides, rxqs_min_mprq queues, "
			"and mbufs that are neither split nor external.");
	lay_mbufs(queue, frame_len);
	return 0;
}

int
rdmapmd_rxq_open(struct rdmapmd_rxq *queue)
{
	return lay_ring(queue) ?: rdmapmd_rxq_build(queue);
}
