/* SPDX-License-Identifier: BSD-3-Clause */
/* A receive ring: the state that its supply of buffers, its decoder and its burst share. */
#ifndef RDMAPMD_RX_RX_H
#define RDMAPMD_RX_RX_H

#include <stdatomic.h>

#include <rte_mbuf.h>

#include "mem/registry.h"
#include "nic/counters.h"
#include "nic/rq.h"
#include "os/trace.h"

/* Per-packet work that most queues can skip. Steering turns the first two on while running. */
#define RX_HASH (1u << 0)
#define RX_MARK (1u << 1)
#define RX_TIMESTAMP (1u << 2)
#define RX_SEGMENTS (1u << 3) /* a WQE has several */

/*
 * A rule's flow tag holds a number with its three bytes reversed: 0 or 1 for no mark, 2 for a FLAG
 * action, or a MARK action's id plus 16. So the tag for no mark ends in 16 zero bits, which are
 * the ones that Linux gives to its copy of a frame as skb->mark.
 */
#define RX_NUMBER_NONE 1u
#define RX_NUMBER_FLAG 2u
#define RX_NUMBER_OF_MARK_0 16u
#define RX_REVERSED(number) (RTE_STATIC_BSWAP32(number) >> 8)
#define RX_TAG_NONE RX_REVERSED(RX_NUMBER_NONE)
#define RX_TAG_FLAG RX_REVERSED(RX_NUMBER_FLAG)
#define RX_TAG_OF_MARK(id) RX_REVERSED((id) + RX_NUMBER_OF_MARK_0)
#define RX_MARK_OF_TAG(tag) (RX_REVERSED(tag) - RX_NUMBER_OF_MARK_0)

#define RX_MAX_SEGS 32u

/* The vector refill posts WQEs in fours. */
#define RX_REFILL_STEP 4u

/* A burst prefetches for so many packets at most. The array of mbufs has as many spare slots. */
#define RX_PREFETCH_AHEAD 32u

/* Values of refill_at that are no thresholds. */
#define RX_REFILL_NOW 0u
#define RX_REFILL_NEVER UINT32_MAX

/* The first two add up to a queue's errors, and the next two to what it missed. */
enum rdmapmd_rx_event {
	RX_EVENT_TOO_LONG,
	RX_EVENT_ERROR_CQE,
	RX_EVENT_LOST_TO_RESET,
	RX_EVENT_LOST_TO_STOP,
	RX_EVENT_RESET,
	RX_EVENT_RESET_REFUSED,
	RDMAPMD_RX_EVENTS
};

/* One place in a WQE's scatter list. */
struct rdmapmd_rx_segment {
	/* Bytes 16 to 31 of its mbufs. */
	struct {
		uint16_t data_off;
		uint16_t refcnt;
		uint16_t nb_segs;
		uint16_t port;
		uint64_t ol_flags;
	} rearm;
	struct rte_mempool *pool;
	struct rdmapmd_mapping *ranges; /* of the buffers, sorted */
	uint32_t range_count;
	uint32_t len;
};

static_assert(offsetof(struct rte_mbuf, port) - offsetof(struct rte_mbuf, data_off) == 6, "rearm");

/* What a CQE says besides length, hash and time. The packets of a compressed run share it. */
struct rdmapmd_rx_info {
	uint64_t ol_flags;
	uint32_t packet_type;
	uint32_t mark;
	uint16_t vlan;
	uint16_t error; /* 0, or RX_ERROR and the syndrome */
};

#define RX_ERROR 0x100u

/*
 * WQEs in [consumed, posted) hold buffers and belong to the NIC. CQEs in [cq.index, run_end) are
 * the rest of a compressed run. The counters run free.
 */
struct __rte_cache_aligned rdmapmd_rx_ring {
	/* Hot. An empty poll reads only the first cache line. */
	struct rdmapmd_cq cq;
	struct rte_mbuf **mbufs; /* by WQE, then segment */
	uint32_t consumed;
	uint32_t posted;
	uint32_t mask;
	uint32_t refill_at; /* vacant WQEs */
	uint32_t run_start;
	uint32_t run_end;
	atomic_uint features;
	uint16_t expected; /* packets in the next burst that finds any */
	bool failed;
	uint8_t log_segs;
	/* Bytes 16 to 47 of an mbuf before the packet's own values are added. */
	struct {
		uint64_t rearm;
		uint64_t ol_flags;
		uint32_t packet_type;
		uint32_t pkt_len;  /* minus the CRC's length, if that is kept */
		uint32_t data_len; /* likewise; the VLAN tag is its upper half */
		uint32_t hash;
	} mbuf_template;
	struct hw_data_seg *wqes;
	volatile rte_be32_t *doorbell_record;
	struct rte_mempool *pool; /* of the first segment */
	uint32_t header_mask;	  /* the HW_HDR_* bits to heed */
	uint32_t dry_at;	  /* see rx_caught_up() */
	struct rdmapmd_counters counters;
	_Atomic uint32_t tunnel_ptype; /* of the tunnel rules that lead here, if they agree */
	int timestamp_offset;

	/* Memos of the pool's layout. 0 is always right, and only slower. */
	uint32_t data_offset; /* from an mbuf to its data */
	uint64_t len_lkey;    /* the first half of every WQE */
	/* Memos of the compressed run being read, so that each CQ slot can go back at once. */
	struct hw_mini_cqe minis[HW_MINIS];
	struct rdmapmd_rx_info run;

	/* Cold, except for the scalar and striding bursts. */
	struct rdmapmd_striding *striding;
	uint32_t refill_threshold;
	uint8_t log_strides; /* a WQE holds so many frames at most */
	uint8_t log_stride_size;
	uint8_t crc_len;
	uint8_t segments_in_pool; /* how many, from the first on, take mbufs from its pool */
	bool scatter;
	bool started;
	bool logged_error;
	atomic_bool ran_dry;
	uint16_t port_id;
	uint16_t queue_id;
	uint64_t next_reset;
	const char *name;
	struct rdmapmd_rx_segment segments[RX_MAX_SEGS];
	uint64_t events[RDMAPMD_RX_EVENTS];
};

#define RX_LINE(field) (offsetof(struct rdmapmd_rx_ring, field) / RTE_CACHE_LINE_MIN_SIZE)
static_assert(RX_LINE(log_segs) == 0 && RX_LINE(mbuf_template) == 1 && RX_LINE(dry_at) == 1, "hot");
static_assert(RX_LINE(counters) == 2 && RX_LINE(len_lkey) == 2 && RX_LINE(minis) == 3, "memos");
static_assert(RX_LINE(run) == 4 && RX_LINE(name) == 4 && RX_LINE(segments) == 5, "cold");

/* Each process calls this at probe, before its first burst. */
void rdmapmd_rx_init(void);

/* The bursts. The queue is NULL if its set-up was refused, or never made. */
uint16_t rdmapmd_rx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_128(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_rx_burst_avx512(void *queue, struct rte_mbuf **pkts, uint16_t count);

static __rte_always_inline bool
rx_is_striding(const struct rdmapmd_rx_ring *ring)
{
	return ring->log_strides != 0;
}

/* The range that holds @address, if one does. */
static inline const struct rdmapmd_mapping *
rx_range(const struct rdmapmd_rx_segment *segment, uintptr_t address)
{
	const struct rdmapmd_mapping *found = segment->ranges;

	for (uint32_t count = segment->range_count; unlikely(count > 1); count -= count / 2)
		if (found[count / 2].start <= address)
			found += count / 2;
	return found;
}

static __rte_always_inline uint32_t
rx_vacant(const struct rdmapmd_rx_ring *ring)
{
	return ring->consumed + ring->mask + 1 - ring->posted;
}

/* If this still holds after a burst, the ring lacks mbufs or a reset: only polling can help it. */
static __rte_always_inline bool
rx_needs_service(const struct rdmapmd_rx_ring *ring)
{
	return rx_vacant(ring) >= ring->refill_at;
}

/*
 * A burst found the CQ empty. Before the NIC can lack a buffer, it must use all that are posted
 * now, so the next such burst can tell whether that may have happened.
 */
static __rte_always_inline void
rx_caught_up(struct rdmapmd_rx_ring *ring)
{
	if (unlikely((int32_t)(ring->consumed - ring->dry_at) >= 0))
		atomic_store_explicit(&ring->ran_dry, true, memory_order_relaxed);
	ring->dry_at = ring->posted;
}

static __rte_always_inline void
rx_publish(struct rdmapmd_rx_ring *ring)
{
	cq_release(&ring->cq);
	/*
	 * The NIC may use a WQE as soon as the record covers it. By then the WQE must be written
	 * [rdma-core's mlx5_post_wq_recv], and the CQ have room for its completion.
	 */
	rte_io_wmb();
	*ring->doorbell_record = htobe32((uint16_t)ring->posted);
	rdmapmd_trace_rx_doorbell(ring->port_id, ring->queue_id, ring->posted, ring->cq.index);
}

#endif
