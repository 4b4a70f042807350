/* SPDX-License-Identifier: BSD-3-Clause */
/* A Tx queue's state. tx.h says in which order a packet passes the other files. */
#ifndef RDMAPMD_TX_QUEUE_H
#define RDMAPMD_TX_QUEUE_H

#include <stdalign.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "mem/mp2mr.h"
#include "mem/reader.h"
#include "mem/upcalls.h"
#include "nic/counters.h"
#include "nic/cq.h"
#include "nic/wqe.h"

/* What a WQE has left beside no inline header, and beside the longest. */
#define TX_LONGEST_CHAIN (HW_MAX_SEGS - HW_HEAD_SEGS)
#define TX_MAX_SEGS (TX_LONGEST_CHAIN - HW_MAX_TSO_HEADER / HW_SEG)
#define TX_MIN_LEN RTE_ETHER_HDR_LEN

/* Both rings are written past their end, and the excess is then moved to their start. */
#define TX_MBUF_SLACK 64u
static_assert(TX_MBUF_SLACK >= TX_LONGEST_CHAIN && TX_MBUF_SLACK >= HW_EMPW_MAX_PACKETS, "slack");

#define TX_MAX_RUN 256 /* mbufs */

/* Added to the slot of each segment but a packet's last. */
#define TX_MORE_SEGS ((uintptr_t)1)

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
	TX_TOO_FAR_AHEAD, /* a packet's time was, and so it did not wait */
	RDMAPMD_TX_EVENTS,
	/* The other ends of an attempt to post, which are not counted. */
	TX_OK,
	TX_NO_ROOM,
	TX_UNREGISTERED,
};

/* A place in both rings. */
struct rdmapmd_tx_mark {
	uint32_t head;
	uint32_t posted;
};

/* Sets of TX_TUNNEL(). */
struct rdmapmd_tx_tunnels {
	uint16_t native;    /* the NIC finds their inner headers itself */
	uint16_t checksums; /* with the software parser's, too */
	uint16_t tso;
};

/* The byte that holds l2_len, which is cheaper to compare than the bit field. */
#define TX_L2_BYTE(mbuf) ((uint8_t)(mbuf)->tx_offload)

/* What a packet needs. The lengths are those on the wire, with the VLAN tag. */
struct tx_plan {
	uint64_t flags;	   /* the packet's, of ring->flags */
	uint64_t offloads; /* the Ethernet segment's first word, less the MSS */
	size_t len;	   /* before segmentation */
	size_t len_span;   /* by how much a packet's data may exceed TX_MIN_LEN, without TSO */
	size_t tag_len;	   /* of the VLAN tag to insert, or 0 */
	size_t header_len; /* so much must be inline; with TSO, the headers and no more */
	size_t mss;	   /* 0 without TSO */
	int l2_byte;	   /* which, with the flags, decides on the offloads; -1 if more does */
};

/* WQEs that are being written one behind the other, and are not yet part of the ring. */
struct tx_run {
	struct hw_wqe_head *wqe; /* the next one */
	const void *stop;	 /* none may begin here: the room or the ring ends */
	uint64_t identity;	 /* of each, less tx_as_index(), its opcode and its size */
	struct rte_mbuf **slot;	 /* the next one */
	int room;		 /* for how many more mbufs */
	bool bulk;		 /* those that it holds can all be freed without a look */
	/* Of the eMPW at hand: */
	size_t max_copy;
	struct rte_mbuf **full_at; /* the packet that would be one too many */
	uint64_t offloads;
	uint64_t odd_flags; /* they end the run, or its bulk */
};

/* The NIC's clock, for a queue that sends at given times. Zeroed for any other. */
struct tx_clock {
	uint64_t flag; /* of an mbuf that has a time, */
	int field;     /* at this offset */
	uint64_t hz;
	int64_t skew; /* in ticks, as are the times below */
	double ticks_per_cycle;
	_Atomic uint64_t at_cycle_0; /* the primary process keeps it true */
	uint64_t waits_until;	     /* the time of the newest WAIT, or 0 */
};

/* When a barrier follows the doorbell. */
enum tx_flush {
	TX_FLUSH_NEVER,
	TX_FLUSH_ALWAYS,
	TX_FLUSH_LAZILY, /* after a multiple of 64 another burst is likely, which flushes both */
};

enum tx_shape {
	TX_SHAPE_NONE,	 /* the memo is void */
	TX_SHAPE_EMPW,	 /* an eMPW of pointers */
	TX_SHAPE_POOLS,	 /* the same, with an lkey for each: see the benchmark's row pools-4 */
	TX_SHAPE_COPIES, /* eMPWs of small packets */
	TX_SHAPE_HEADER, /* a WQEBB for each packet, with its Ethernet header inline */
};

/*
 * The usual packet: what tx_plan() and the mp2mr table said of one packet, as a test for those that
 * follow. Each pair of words lies as a packet does in a vector.
 */
struct tx_memo {
	alignas(16) uint64_t bias[2]; /* with this added, address and length are, as signed, */
	uint64_t limit[2];	      /* at most this */
	uint64_t expected[2];	      /* in bytes 16 to 31 of the mbuf, */
	uint64_t checked[2];	      /* in these bits */
	uint64_t to_seg[2];	      /* added too: skips the inline bytes, and puts in the lkey */
	uint64_t offloads;
	int32_t credit; /* so many more packets fit into both rings before their ends, in eMPWs */
	uint8_t wqebbs_per_signal;
	uint8_t shape;
	uint8_t tag_len;
	uint8_t l2_byte;
	bool exclusive; /* see tx_is_exclusive() */
};

/*
 * WQEBBs in [done, posted) belong to the NIC. Of the held mbufs, a slot for each segment,
 * [tail, completed) can be freed and [completed, head) may still be read. All counters run free,
 * and @tail can be ahead of @completed after a pool was freed too early.
 *
 * From @bulk_from on, every held mbuf is direct, unshared, unchained and of @bulk_pool. A burst
 * sees that in the cache line that it reads anyway, and those mbufs later go back without being
 * touched.
 */
struct __rte_cache_aligned rdmapmd_tx_ring {
	/* Hot: what every burst uses. */
	struct rdmapmd_gate gate;
	uint8_t cqe_unwritten; /* the op_own of @cqe before the NIC writes it */
	uint8_t flush;	       /* enum tx_flush */
	uint32_t qpn;	       /* shifted to its place in the control segment */
	uint32_t head;
	uint32_t completed;
	uint32_t tail;
	uint32_t bulk_from;
	uint32_t mbuf_mask;
	uint32_t size; /* the mbufs that it may hold, unless they are one chain */
	uint32_t posted;
	uint32_t done;
	uint32_t wqebb_mask;
	uint32_t marks_head;
	uint8_t *wqes;
	struct rte_mbuf **mbufs;
	struct rte_mempool *bulk_pool;
	const struct hw_cqe *cqe;	  /* the next one */
	struct rdmapmd_tx_mark signalled; /* where a completion was last asked for */
	struct rdmapmd_tx_mark signal_every;
	struct rdmapmd_tx_mark *marks; /* of the completions that are due, by CQ index */
	void *doorbell[2];	       /* by rdmapmd_tx_process */
	volatile rte_be32_t *doorbell_record;
	struct rdmapmd_cq cq;
	struct rdmapmd_counters counters;

	/* The memo, which only tx_void_memo() voids. */
	alignas(RTE_CACHE_LINE_MIN_SIZE) struct tx_memo memo;

	/* Warm: what packets that are not as the memo says use. */
	struct hw_wqe_head *last_wqe;
	struct tx_run run;
	uint32_t unusual_bursts; /* in a row */
	uint32_t burst_wqebbs;	 /* of the last one */
	uint32_t burst_posted;	 /* @posted as the burst began */
	uint64_t flags;		 /* the ol_flags that bear on how a packet is sent and freed */
	uint64_t solo_flags;	 /* those that rule out an eMPW */
	uint64_t no_copy_flag;	 /* the CPU should not read this mbuf's data */
	_Atomic uint32_t max_len;
	uint32_t max_tso;
	uint32_t min_inline;	/* the NIC needs so many bytes of each packet in the WQE */
	uint32_t max_copy;	/* so many are copied into a packet's own WQE, to save a read */
	uint32_t max_empw_copy; /* and a packet of so many into an eMPW */
	struct rdmapmd_tx_tunnels tunnels;
	bool empw;
	struct tx_clock clock;
	struct rdmapmd_mp2mr mp2mr;

	/* Cold. */
	struct rdmapmd_reader reader;
	uint64_t next_reset;
	uint64_t pin_wait_since; /* for the budget to have room */
	uint32_t pin_wait_tail;
	uint32_t awaited; /* the CQ index that has been due since @awaited_since */
	uint32_t awaited_polls;
	uint64_t awaited_since;
	uint32_t idle_head; /* the head that the last @idle_polls descriptor status calls saw */
	uint32_t idle_polls;
	uint8_t callbacks; /* free callbacks under way, one inside the other */
	bool logged_pin;
	atomic_uint logged; /* a bit for each enum rdmapmd_tx_event */
	uint64_t events[RDMAPMD_TX_EVENTS];
	_Atomic uint64_t lost; /* after posting; a registry writer may find that too */
	const char *name;
	uint16_t port_id;
	uint16_t queue_id;
};

static_assert(offsetof(struct rdmapmd_tx_ring, bulk_pool) == 1 * RTE_CACHE_LINE_MIN_SIZE &&
		      offsetof(struct rdmapmd_tx_ring, memo) == 3 * RTE_CACHE_LINE_MIN_SIZE &&
		      offsetof(struct rdmapmd_tx_ring, last_wqe) <= 5 * RTE_CACHE_LINE_MIN_SIZE,
	      "the usual burst touches five lines of the ring");

/* Call it on changing what the memo rests on: the MRs, the MTU or the ring's room. */
static inline void
tx_void_memo(struct rdmapmd_tx_ring *ring)
{
	ring->memo.shape = TX_SHAPE_NONE;
	ring->memo.credit = 0;
}

/* An estimate, since reading the clock takes a trip over the bus. */
static inline uint64_t
tx_clock_now(const struct tx_clock *clock)
{
	return clock->at_cycle_0 +
	       (uint64_t)((double)rte_get_timer_cycles() * clock->ticks_per_cycle);
}

/* Does a WAIT explain why the NIC completes nothing? */
static inline bool
tx_is_waiting(const struct rdmapmd_tx_ring *ring)
{
	return ring->clock.waits_until != 0 &&
	       (int64_t)(ring->clock.waits_until - tx_clock_now(&ring->clock)) > 0;
}

/* A queue logs each kind of fault once. */
static inline bool
tx_first_time(struct rdmapmd_tx_ring *ring, enum rdmapmd_tx_event event)
{
	return !(atomic_fetch_or(&ring->logged, RTE_BIT32(event)) & RTE_BIT32(event));
}

#endif
