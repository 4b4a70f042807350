/* SPDX-License-Identifier: BSD-3-Clause */
#include "rx_layout.h"

#include <rte_mbuf_dyn.h>

#include "rx/striding.h"

#define DEFAULT_REFILL 32u

/* net_mlx5's documented defaults. */
#define DEFAULT_LOG_STRIDES 6u
#define DEFAULT_LOG_STRIDE_SIZE 11u
#define MIN_LOG_STRIDING_BUFFER 14u
#define MIN_STRIDING_WQES 4u

int
rdmapmd_rx_lay_segments(struct rdmapmd_rx_ring *ring, const struct rte_eth_rxconf *conf,
			struct rte_mempool *pool)
{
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
		if (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF)
			ring->segments[i].rearm.ol_flags = RTE_MBUF_F_EXTERNAL;
	}
	ring->pool = ring->segments[0].pool;
	return 0;
}

uint32_t
rdmapmd_rx_segments_for(const struct rdmapmd_rx_ring *ring, uint32_t len)
{
	uint32_t count = 0;

	for (uint32_t room = 0; room < len; count++)
		room += ring->segments[RTE_MIN(count, RX_MAX_SEGS - 1)].len;
	return count;
}

bool
rdmapmd_rx_wants_striding(const struct rdmapmd_port *port)
{
	return port->args.mprq_en && port->data->nb_rx_queues >= port->args.rxqs_min_mprq;
}

int
rdmapmd_rx_lay_offloads(struct rdmapmd_rx_ring *ring, uint64_t offloads)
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
		ring->header_mask &= ~(HW_HDR_L3_OK | HW_HDR_L4_OK);
	return 0;
}

void
rdmapmd_rx_lay_mbufs(struct rdmapmd_rx_ring *ring, uint32_t size, uint32_t segs,
		     uint32_t free_thresh)
{
	uint32_t wanted = RTE_ALIGN_CEIL(free_thresh ?: DEFAULT_REFILL, RX_REFILL_STEP);

	ring->supply = RX_SUPPLY_MBUFS;
	ring->log_strides = 0;
	ring->log_segs = rte_log2_u32(segs);
	ring->features |= segs > 1 ? RX_SEGMENTS : 0;
	ring->mask = (size >> ring->log_segs) - 1;
	ring->refill_threshold = RTE_MAX(RTE_MIN(wanted, (ring->mask + 1) / 4), 1U);
}

int
rdmapmd_rx_lay_strides(struct rdmapmd_rx_ring *ring, const struct rdmapmd_port *port, uint32_t size,
		       int socket)
{
	const struct mlx5dv_striding_rq_caps *caps = &port->device->caps.striding;
	const struct rdmapmd_args *args = &port->args;
	uint32_t log_size = args->mprq_log_stride_size;
	uint32_t log_count = args->mprq_log_stride_num;
	uint32_t wqes;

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
			EINVAL, ring->name,
			"the NIC cannot use these strides. Give mprq_log_stride_size from %u "
			"to %u and mprq_log_stride_num from %u to %u, adding up to %u or more.",
			caps->min_single_stride_log_num_of_bytes,
			caps->max_single_stride_log_num_of_bytes,
			caps->min_single_wqe_log_num_of_strides,
			caps->max_single_wqe_log_num_of_strides, MIN_LOG_STRIDING_BUFFER);
	wqes = RTE_MAX(size >> log_count, MIN_STRIDING_WQES);
	ring->striding = rdmapmd_striding_create(wqes, log_count, log_size, socket);
	if (ring->striding == NULL)
		return PMD_NO_MEMORY(ring->name, "striding buffers");
	ring->striding->max_copy = args->mprq_max_memcpy_len;
	ring->supply = RX_SUPPLY_STRIDING;
	ring->log_segs = 0;
	ring->log_strides = log_count;
	ring->log_stride_size = log_size;
	ring->mask = wqes - 1;
	ring->refill_threshold = 1;
	return 0;
}
