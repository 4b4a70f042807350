/* SPDX-License-Identifier: BSD-3-Clause */
/* The receive data path. */
#ifndef RDMAPMD_RX_H
#define RDMAPMD_RX_H

#include <stdatomic.h>

#include <rte_mbuf.h>

#include "mem/cache.h"
#include "mem/registry.h"
#include "mem/upcalls.h"
#include "nic/counters.h"
#include "nic/cq.h"
#include "nic/wqe.h"

/* Per-packet work that most queues can skip. Steering turns the first two on while running. */
#define RX_HASH (1u << 0)
#define RX_MARK (1u << 1)
#define RX_TIMESTAMP (1u << 2)

#define RX_TAG_FLAG HW_FLOW_TAG_MASK /* the tag of a FLAG action; a MARK's is its id plus 1 */

/* The vector refill posts descriptors in fours. */
#define RX_REFILL_STEP 4u

/* The array of mbufs has this many spare slots behind it. */
#define RX_PREFETCH_AHEAD 16u

/* Values of refill_at that are no thresholds. */
#define RX_REFILL_NOW 0u
#define RX_REFILL_NEVER UINT32_MAX

/*
 * The compressed run being read. It takes a CQ slot for each packet. The title and the current
 * eight mini-CQEs are copied here, so that a slot is given back as soon as its packet is read.
 */
struct rdmapmd_rx_run {
	struct hw_mini_cqe minis[HW_MINIS];
	struct hw_cqe title;
};

struct rdmapmd_striding;

/* Descriptors in [consumed, posted) hold buffers and belong to the NIC. The counters run free. */
struct rdmapmd_rx_ring {
	struct rdmapmd_cq cq;
	struct rte_mbuf **mbufs; /* by descriptor, then segment */
	uint32_t consumed;
	uint32_t posted;
	uint32_t mask;
	uint32_t refill_at; /* vacant descriptors */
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
	/* From an mbuf to its data, if that is constant, in one region and all a descriptor has. */
	uint32_t data_offset;
	uint32_t first_len; /* room in a packet's first mbuf */

	struct rdmapmd_rx_run run;
	struct rdmapmd_counters counters;
	struct rdmapmd_mapping *ranges; /* of the pool, sorted */
	uint32_t range_count;
	uint32_t rest_len; /* room in each later mbuf, which has no headroom */
	uint32_t refill_threshold;
	_Atomic uint32_t tunnel_ptype; /* of the tunnel rules that lead here, if they agree */
	uint8_t log_segs;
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
} __rte_cache_aligned;

/* What the HW_HDR_* bits mean for a packet that is not tunnelled. */
struct rdmapmd_rx_header_info {
	uint16_t ol_flags;
	uint16_t packet_type;
};

/* Padded, so that a 16-byte load at the last entry stays inside. */
extern struct rdmapmd_rx_header_info rdmapmd_rx_header_infos[HW_HDR_MASK + 1 + 3];

uint16_t rdmapmd_rx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count);

uint16_t rdmapmd_rx_burst_avx512(void *queue, struct rte_mbuf **pkts, uint16_t count);

/* Take one completion. Returns 1 with a packet, 0 if it was an error, -1 if there is none. */
int rdmapmd_rx_one(struct rdmapmd_rx_ring *ring, struct rte_mbuf **packet);

/* Count an error completion. True if it cost one descriptor and the queue runs on. */
bool rdmapmd_rx_error(struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe);

/* Refill the ring or, after an error, try to have it reset. */
void rdmapmd_rx_service(struct rdmapmd_rx_ring *ring);

/* Give an empty ring its buffers, and then hand it to the NIC. */
int rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring);
void rdmapmd_rx_resume(struct rdmapmd_rx_ring *ring);

/* With the NIC stopped: count the waiting frames as missed, and then free every buffer. */
void rdmapmd_rx_drain(struct rdmapmd_rx_ring *ring);
void rdmapmd_rx_empty(struct rdmapmd_rx_ring *ring);

/* How many completions wait, counting no further than @limit. */
uint32_t rdmapmd_rx_waiting(const struct rdmapmd_rx_ring *ring, uint32_t limit);

rte_be32_t rdmapmd_rx_lkey(const struct rdmapmd_rx_ring *ring, uintptr_t address);

static __rte_always_inline uint32_t
rx_vacant(const struct rdmapmd_rx_ring *ring)
{
	return ring->consumed + ring->mask + 1 - ring->posted;
}

static __rte_always_inline void
rx_publish(struct rdmapmd_rx_ring *ring)
{
	/* The CQ must have room, and the descriptors be written, before the NIC may use them. */
	cq_release(&ring->cq);
	rte_io_wmb();
	*ring->doorbell_record = rte_cpu_to_be_32((uint16_t)ring->posted);
}

#endif
