/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's state. A packet passes it through burst.h, encode.h, ring.h and free.h. */
#ifndef RDMAPMD_TX_QUEUE_H
#define RDMAPMD_TX_QUEUE_H

#include <stdalign.h>

#include <rte_ether.h>
#include <rte_mbuf.h>
#include <rte_vect.h>

#include "mem/cache.h"
#include "mem/mp2mr.h"
#include "mem/reader.h"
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
#define TX_ATTACHED_FLAGS (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL)

/* The kind of tunnel in ol_flags, as a member of a set. No tunnel is a kind too. */
#define TX_TUNNEL(flags) (1u << (RTE_MBUF_F_TX_TUNNEL_MASK & (flags)) / RTE_MBUF_F_TX_TUNNEL_VXLAN)

enum rdmapmd_tx_event {
	/* Why a packet can never be posted. */
	TX_TOO_SHORT,
	TX_TOO_LONG,
	TX_TOO_MANY_SEGS,
	TX_BAD_CHAIN,
	TX_BAD_TSO,
	TX_BAD_TUNNEL,
	TX_UNKNOWN_MEMORY,
	TX_CANNOT_PIN,
	/* Why a posted one was lost. */
	TX_NIC_ERROR,
	TX_STOPPED,
	/* What befell the queue. */
	TX_RESET,
	TX_RESET_REFUSED,
	TX_STUCK,
	RDMAPMD_TX_EVENTS,
	/* The other ends of an attempt to post, which are not counted. */
	TX_POSTED,
	TX_NO_ROOM,
	TX_UNREGISTERED,
};

/* Where both rings stood when a completion was asked for. */
struct rdmapmd_tx_mark {
	uint32_t head;
	uint32_t posted;
};

/* WQEs that are being written, one behind the other. */
struct tx_run {
	struct hw_wqe_head *wqe; /* the next one */
	struct hw_wqe_head *last;
	const void *end;	/* of the room, or of the ring if that comes first */
	const void *inline_end; /* a WQE from here on copies no more than it must */
	uint64_t identity;	/* the next one's tx_identity() */
	struct rte_mbuf **slots;
	bool odd; /* some of its mbufs may not be simple */
	/* Of the eMPW at hand: */
	uint64_t flag_mask;
	uint64_t flags; /* its last packet's, or TX_NONE */
	uint64_t offloads;
	size_t max_inline;
};

/*
 * What vector.h holds packets against, as each pair of words lies in its vectors. It outlasts a
 * burst, since the next is usually alike. It is void when @max_len is not the ring's.
 */
struct tx_alike {
	uint64_t bias[2];	/* with this added, address and length are, as signed, */
	uint64_t limit[2][2];	/* at most this, by whether the data must be in the MR */
	uint64_t expected[2];	/* in bytes 16 to 31 of an mbuf, */
	uint64_t checked[2][2]; /* in these bits, by whether it must be simple */
	uint64_t to_seg[2];	/* added too: skips the inline bytes, and puts in the lkey */
	uint64_t offloads;
	uint32_t min_len;
	rte_be32_t lkey;
	uint16_t max_len;
	uint16_t empw_max_len; /* the same, but 0 if anything is inline */
};

/* Sets of TX_TUNNEL(). */
struct rdmapmd_tx_tunnels {
	uint16_t native;    /* the NIC finds their inner headers itself */
	uint16_t checksums; /* with the software parser's, too */
	uint16_t tso;
};

/*
 * WQEBBs in [done, posted) belong to the NIC. Of the held mbufs, a slot for each segment,
 * [tail, completed) can be freed and [completed, head) may still be read. All counters run free,
 * and @tail can be ahead of @completed after a pool was freed too early.
 *
 * From @simple on, every held mbuf is direct, unshared, unchained and from @simple_pool. A burst
 * sees that in the cache line it reads anyway, and those mbufs later go back without being touched.
 * The last @chained before them are the same, but their slots may have TX_MORE_SEGS.
 */
struct __rte_cache_aligned rdmapmd_tx_ring {
	struct rdmapmd_gate gate;
	_Atomic uint16_t max_len;
	uint32_t shortcut; /* the longest burst for which tx_burst_simple() is worth a try */
	int32_t credit;	   /* how many more packets it may post without a look at the rings' room */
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
	uint64_t offloads;	  /* the ol_flags to obey */
	const struct hw_cqe *cqe; /* the next one */
	uint8_t cqe_unwritten;	  /* its op_own before the NIC writes it */
	uint8_t stall;		  /* why the last attempt to post ended */
	uint16_t flush_mask;	  /* flush the doorbell if the burst's size has one of these bits */
	uint32_t size;		  /* the mbufs that it may hold, unless they are one chain */
	struct rdmapmd_tx_mark signalled;
	struct rdmapmd_tx_mark signal_every;
	void *doorbell[2]; /* by rdmapmd_tx_process */

	volatile rte_be32_t *doorbell_record;
	struct rdmapmd_cq cq;
	struct rdmapmd_tx_mark *marks; /* by CQ index */
	uint32_t marks_head;
	uint32_t chained;
	struct rdmapmd_counters counters;
	uint32_t min_inline;
	uint32_t max_inline; /* packets up to this long are copied into the WQE, room permitting */
	uint32_t reserve;    /* the WQEBBs that such copies leave for @size packets without */
	uint32_t max_tso;
	struct rdmapmd_tx_tunnels tunnels;
	bool empw;
	uint8_t callbacks; /* free callbacks under way, one inside the other */
	alignas(16) struct tx_alike alike;
	struct tx_run run;
	struct rdmapmd_mp2mr mp2mr;

	struct rdmapmd_reader reader;
	uint64_t next_reset;
	uint64_t waiting_since; /* for the budget to have room */
	uint32_t waiting_tail;
	uint32_t awaited; /* the CQ index that has been due since @awaited_since */
	uint64_t awaited_since;
	uint32_t idle_head; /* the head that the last @idle_polls descriptor status calls saw */
	uint32_t idle_polls;
	bool logged_pin;
	atomic_uint logged; /* a bit for each enum rdmapmd_tx_event */
	uint64_t events[RDMAPMD_TX_EVENTS];
	_Atomic uint64_t lost; /* after posting; a registry writer may find that too */
	const char *name;
	uint16_t port_id;
	uint16_t queue_id;
};

/* The shuffle that turns an address, a length and an lkey into a data segment. */
#define TX_SWAP_LOW UINT64_C(0x0f0e0d0c08090a0b)
#define TX_SWAP_HIGH UINT64_C(0x0001020304050607)

typedef uint16_t tx_burst_t(void *queue, struct rte_mbuf **pkts, uint16_t count);

static inline void
tx_forget_alike(struct rdmapmd_tx_ring *ring)
{
	ring->alike.max_len = 0;
	ring->alike.empw_max_len = 0;
}

/* Added to a slot whose mbuf was unchained from the one that followed it in its packet. */
#define TX_MORE_SEGS 1u

static __rte_always_inline struct rte_mbuf *
tx_mbuf_in(struct rte_mbuf *slot)
{
	return (struct rte_mbuf *)((uintptr_t)slot & ~(uintptr_t)TX_MORE_SEGS);
}

/* A queue logs each kind of fault once. */
static inline bool
tx_first_time(struct rdmapmd_tx_ring *ring, enum rdmapmd_tx_event event)
{
	return !(atomic_fetch_or(&ring->logged, RTE_BIT32(event)) & RTE_BIT32(event));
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

static __rte_always_inline void
tx_copy_mbufs(void **to, struct rte_mbuf *const *from, size_t count)
{
	if (unlikely(count < 16)) {
		while (count-- != 0) {
			to[count] = from[count];
			rte_compiler_barrier(); /* or the loop becomes a call */
		}
		return;
	}
	/* The last round may overlap the one before. */
	for (ptrdiff_t i = count - 16;; i = RTE_MAX(i - 16, 0)) {
		tx_copy32(&to[i], &from[i]);
		tx_copy32(&to[i + 4], &from[i + 4]);
		tx_copy32(&to[i + 8], &from[i + 8]);
		tx_copy32(&to[i + 12], &from[i + 12]);
		if (i == 0)
			break;
	}
}

#endif
