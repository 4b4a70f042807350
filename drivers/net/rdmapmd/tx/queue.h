/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's state. A packet passes it through burst.h, encode.h, ring.h and free.h. */
#ifndef RDMAPMD_TX_QUEUE_H
#define RDMAPMD_TX_QUEUE_H

#include <rte_ether.h>
#include <rte_mbuf.h>
#include <rte_vect.h>

#include "mem/cache.h"
#include "mem/mp2mr.h"
#include "mem/upcalls.h"
#include "nic/counters.h"
#include "nic/cq.h"
#include "nic/wqe.h"

/* What a WQE has left beside the longest inline header. */
#define TX_MAX_SEGS (HW_MAX_SEGS - HW_HEAD_SEGS - HW_MAX_TSO_HEADER / HW_SEG)
#define TX_MIN_LEN RTE_ETHER_HDR_LEN

/* Both rings are written past their end, and the excess is then moved to their start. */
#define TX_MBUF_SLACK 64u
static_assert(TX_MBUF_SLACK >= TX_MAX_SEGS && TX_MBUF_SLACK >= HW_EMPW_MAX_PACKETS, "slack");

#define TX_CHECKSUM_FLAGS                                                                \
	(RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_OUTER_IP_CKSUM | \
	 RTE_MBUF_F_TX_TUNNEL_MASK)
/* These edit the packet's header, which rules out eMPW. */
#define TX_HEADER_FLAGS (RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_VLAN)

/* Why a packet was not posted. From TX_TOO_SHORT on, it never will be. */
enum rdmapmd_tx_stall {
	TX_POSTED,
	TX_NO_ROOM,
	TX_UNREGISTERED,
	TX_TOO_SHORT,
	TX_TOO_LONG,
	TX_TOO_MANY_SEGS,
	TX_BAD_CHAIN,
	TX_BAD_TSO,
	TX_UNKNOWN_MEMORY,
	TX_CANNOT_PIN,
	TX_NIC_ERROR,
};

/* Where both rings stood when a completion was asked for. */
struct rdmapmd_tx_mark {
	uint32_t head;
	uint32_t posted;
};

/*
 * WQEBBs in [done, posted) belong to the NIC. Of the held mbufs, a slot for each segment,
 * [tail, completed) can be freed and [completed, head) may still be read. All counters run free.
 *
 * From @simple on, every held mbuf is direct, unshared, unchained and from @simple_pool. A burst
 * sees that in the cache line it reads anyway, and those mbufs later go back without being touched.
 */
struct __rte_cache_aligned rdmapmd_tx_ring {
	struct rdmapmd_gate gate;
	_Atomic uint16_t max_len;
	uint32_t head;
	uint32_t completed;
	uint32_t tail;
	uint32_t simple;
	uint32_t mbuf_mask;
	uint32_t posted;
	uint32_t done;
	uint32_t wqebb_mask;
	uint32_t qpn; /* shifted to its place in the control segment */
	uint8_t *wqes;
	struct rte_mbuf **mbufs;
	struct rte_mempool *simple_pool;

	struct rdmapmd_cq cq;
	struct rdmapmd_tx_mark signalled;
	struct rdmapmd_tx_mark signal_every;
	volatile rte_be32_t *doorbell_record;
	void *doorbell[2]; /* by rdmapmd_tx_process */

	struct rdmapmd_tx_mark *marks; /* by CQ index */
	uint32_t marks_head;
	uint32_t max_inline; /* packets up to this long are copied into the WQE */
	uint64_t offloads;   /* the ol_flags to obey */
	struct rdmapmd_counters counters;
	struct rdmapmd_registry *registry;
	uint32_t max_tso;
	uint32_t tunnels; /* enum mlx5dv_tunnel_offloads */
	uint32_t min_inline;
	bool empw;
	uint8_t stall;
	struct hw_wqe_head *last; /* the newest WQE */
	struct rdmapmd_mp2mr mp2mr;

	struct rdmapmd_reader reader;
	uint64_t next_reset;
	uint64_t waiting_since; /* for the budget to have room */
	uint32_t waiting_tail;
	bool logged_pin;
	atomic_uint logged;    /* a bit for each enum rdmapmd_tx_stall */
	_Atomic uint64_t lost; /* to error completions, which a registry writer may find too */
	const char *name;
	uint16_t port_id;
	uint16_t queue_id;
};

typedef uint16_t tx_burst_t(void *queue, struct rte_mbuf **pkts, uint16_t count);

/* A queue logs each kind of fault once. */
static inline bool
tx_first_time(struct rdmapmd_tx_ring *ring, enum rdmapmd_tx_stall cause)
{
	return !(atomic_fetch_or(&ring->logged, RTE_BIT32(cause)) & RTE_BIT32(cause));
}

/* With the widest registers that the file is compiled for, which memcpy() would not use. */
static __rte_always_inline void
tx_copy32(void *to, const void *from)
{
#ifdef __AVX2__
	_mm256_storeu_si256(to, _mm256_loadu_si256(from));
#else
	memcpy(to, from, 32);
#endif
}

#endif
