/* SPDX-License-Identifier: BSD-3-Clause */
/* A receive ring: the state that its supply of buffers, its decoder and its burst share. */
#ifndef RDMAPMD_RX_H
#define RDMAPMD_RX_H

#include <stdatomic.h>

#include <rte_mbuf.h>

#include "mem/registry.h"
#include "nic/counters.h"
#include "nic/cq.h"

/* Per-packet work that most queues can skip. Steering turns the first two on while running. */
#define RX_HASH (1u << 0)
#define RX_MARK (1u << 1)
#define RX_TIMESTAMP (1u << 2)

#define RX_TAG_FLAG HW_FLOW_TAG_MASK /* the tag of a FLAG action; a MARK's is its id plus 1 */

/* The vector refill posts WQEs in fours. */
#define RX_REFILL_STEP 4u

/* The array of mbufs has this many spare slots behind it. */
#define RX_PREFETCH_AHEAD 16u

/* Values of refill_at that are no thresholds. */
#define RX_REFILL_NOW 0u
#define RX_REFILL_NEVER UINT32_MAX

/* Where a ring's buffers come from. It is a number, which holds in every process. */
enum rdmapmd_rx_supply {
	RX_SUPPLY_MBUFS,
	RX_SUPPLY_STRIDING,
};

/* WQEs in [consumed, posted) hold buffers and belong to the NIC. The counters run free. */
struct __rte_cache_aligned rdmapmd_rx_ring {
	struct rdmapmd_cq cq;
	struct rte_mbuf **mbufs; /* by WQE, then segment */
	uint32_t consumed;
	uint32_t posted;
	uint32_t mask;
	uint32_t refill_at; /* vacant WQEs */
	uint32_t run_left;
	uint32_t run_done;
	uint32_t header_mask; /* the HW_HDR_* bits to report */
	atomic_uint features;

	/* Bytes 16 to 47 of an mbuf before the packet's own values are added. */
	struct {
		uint64_t rearm;
		uint64_t ol_flags;
		uint32_t packet_type;
		uint32_t pkt_len;  /* minus the CRC's length, if that is kept */
		uint32_t data_len; /* likewise; the VLAN tag is its upper half */
		uint32_t hash;
	} mbuf_template;
	struct mlx5_wqe_data_seg *wqes;
	volatile rte_be32_t *doorbell_record;
	struct rte_mempool *pool;
	/* From an mbuf to its data, if that is constant, in one region and all a WQE has. */
	uint32_t data_offset;
	uint32_t first_len; /* room in a packet's first mbuf */

	/* Copies from the compressed run being read, so that each CQ slot can go back at once. */
	struct hw_mini_cqe minis[HW_MINIS];
	struct hw_cqe title;
	struct rdmapmd_counters counters;
	struct rdmapmd_mapping *ranges; /* of the buffers, sorted */
	uint32_t range_count;
	uint32_t rest_len; /* room in each later mbuf, which has no headroom */
	uint32_t refill_threshold;
	_Atomic uint32_t tunnel_ptype; /* of the tunnel rules that lead here, if they agree */
	uint8_t supply;		       /* enum rdmapmd_rx_supply */
	uint8_t log_segs;
	uint8_t log_strides; /* a WQE holds so many frames at most */
	uint8_t crc_len;
	bool scatter;
	bool started;
	bool failed;
	bool logged_error;
	int timestamp_offset;
	uint64_t timestamp_flag;
	uint64_t next_reset;
	struct rdmapmd_striding *striding;
	const char *name;
	uint16_t port_id;
	uint16_t queue_id;
};

static inline rte_be32_t
rdmapmd_rx_lkey(const struct rdmapmd_rx_ring *ring, uintptr_t address)
{
	const struct rdmapmd_mapping *found = ring->ranges;

	for (uint32_t count = ring->range_count; count > 1; count -= count / 2)
		if (found[count / 2].start <= address)
			found += count / 2;
	return found->lkey;
}

static __rte_always_inline uint32_t
rx_vacant(const struct rdmapmd_rx_ring *ring)
{
	return ring->consumed + ring->mask + 1 - ring->posted;
}

static __rte_always_inline void
rx_publish(struct rdmapmd_rx_ring *ring)
{
	/* The CQ must have room, and the WQEs be written, before the NIC may use them. */
	cq_release(&ring->cq);
	rte_io_wmb();
	*ring->doorbell_record = rte_cpu_to_be_32((uint16_t)ring->posted);
}

#endif
