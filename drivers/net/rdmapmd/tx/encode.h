/* SPDX-License-Identifier: BSD-3-Clause */
/* Turning packets into WQEs. Here: their pieces, and the eMPW that holds up to 32 packets. */
#ifndef RDMAPMD_TX_ENCODE_H
#define RDMAPMD_TX_ENCODE_H

#include "ring.h"

#define TX_VLAN_OFFSET ((size_t)2 * RTE_ETHER_ADDR_LEN)

/* The flags that decide on checksums lie close enough to index a table. */
#define TX_CHECKSUM_SHIFT 50
#define TX_CHECKSUM_INDEX(flags) (((flags) >> TX_CHECKSUM_SHIFT) & 0x1ff)
static_assert(TX_CHECKSUM_INDEX(TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG) << TX_CHECKSUM_SHIFT ==
		      ((TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG) & ~RTE_MBUF_F_TX_TUNNEL_MASK),
	      "the index covers them");

/* Neither ol_flags that a queue obeys nor an Ethernet segment's first word. */
#define TX_NONE UINT64_MAX

/* By whether there is a tunnel, and that index. */
extern uint8_t rdmapmd_tx_checksums[2][TX_CHECKSUM_INDEX(UINT64_MAX) + 1];

/* Post any packet in a WQE of its own. */
enum rdmapmd_tx_event rdmapmd_tx_send(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf);

/* The same for the leading packets that share a common shape, faster. Returns how many. */
unsigned int rdmapmd_tx_send_run(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
				 unsigned int count);

/* TX_POSTED if only its memory could keep the packet from being sent. */
enum rdmapmd_tx_event rdmapmd_tx_check(const struct rdmapmd_tx_ring *ring,
				       const struct rte_mbuf *mbuf);

/* tx_offloads() for a tunnel. */
uint64_t rdmapmd_tx_tunnel(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf,
			   uint64_t flags);

/* Do these flags alone, without the header lengths, decide on the Ethernet segment? */
static __rte_always_inline bool
tx_flags_suffice(const struct rdmapmd_tx_ring *ring, uint64_t flags)
{
	return likely(!(flags & RTE_MBUF_F_TX_TUNNEL_MASK)) ||
	       (ring->tunnels.native & TX_TUNNEL(flags));
}

/* If so, this is its first word. */
static __rte_always_inline uint64_t
tx_checksums(uint64_t flags)
{
	if (unlikely(flags & RTE_MBUF_F_TX_TUNNEL_MASK))
		return (uint64_t)rdmapmd_tx_checksums[1][TX_CHECKSUM_INDEX(flags)] << 24;
	return (uint64_t)rdmapmd_tx_checksums[0][TX_CHECKSUM_INDEX(flags)] << 24;
}

/* That word for any packet, less the MSS. TX_NONE if the NIC cannot reach its inner headers. */
static __rte_always_inline uint64_t
tx_offloads(const struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, uint64_t flags)
{
	if (unlikely(flags & RTE_MBUF_F_TX_TUNNEL_MASK))
		return rdmapmd_tx_tunnel(ring, mbuf, flags);
	return tx_checksums(flags);
}

static __rte_always_inline void
tx_write_ethernet(struct hw_wqe_head *head, uint64_t offloads, size_t inline_len)
{
	head->ethernet.offloads = rte_cpu_to_be_64(offloads);
	head->ethernet.inline_header = rte_cpu_to_be_64((uint64_t)inline_len << 16);
}

static __rte_always_inline void
tx_write_pointer(struct mlx5_wqe_data_seg *seg, uintptr_t data, uint32_t len, rte_be32_t lkey)
{
	seg->byte_count = rte_cpu_to_be_32(len);
	seg->lkey = lkey;
	seg->addr = rte_cpu_to_be_64(data);
}

/* Write a frame's two addresses, which may overlap @to, and a VLAN tag behind them. */
static __rte_always_inline void
tx_write_vlan(uint8_t *to, const uint8_t *frame, uint16_t tci)
{
	rte_be32_t tag = rte_cpu_to_be_32((uint32_t)RTE_ETHER_TYPE_VLAN << 16 | tci);
	uint64_t front;
	uint32_t back;

	memcpy(&front, frame, sizeof(front));
	memcpy(&back, frame + sizeof(front), sizeof(back));
	memcpy(to, &front, sizeof(front));
	memcpy(to + sizeof(front), &back, sizeof(back));
	memcpy(to + TX_VLAN_OFFSET, &tag, sizeof(tag));
}

/* Copy 8 bytes or more, reading nothing past their end. */
static __rte_always_inline void
tx_copy(uint8_t *to, const uint8_t *from, size_t len)
{
	if (likely(len >= 32)) {
		tx_copy32(to, from);
		for (size_t at = 32; at + 32 < len; at += 32) {
			tx_copy32(to + at, from + at);
			rte_compiler_barrier(); /* or the loop becomes a call */
		}
		tx_copy32(to + len - 32, from + len - 32);
	} else if (len >= 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	}
}

static __rte_always_inline uint32_t
tx_max_len(const struct rdmapmd_tx_ring *ring)
{
	return atomic_load_explicit(&ring->max_len, memory_order_relaxed);
}

/* Could it go straight back to @pool, but for being chained? */
static __rte_always_inline bool
tx_is_plain(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	return mbuf->pool == pool && RTE_MBUF_DIRECT(mbuf) && mbuf->refcnt == 1;
}

/* WQEs that are being written one behind the other. It keeps the ring's state in registers. */
struct tx_run {
	struct hw_wqe_head *wqe; /* the next one */
	struct hw_wqe_head *last;
	const void *end;	/* of the room, or of the ring if that comes first */
	const void *inline_end; /* a WQE from here on copies no more than it must */
	uint64_t identity;	/* tx_identity(), less the WQE's address in the index's place */
	struct rte_mbuf **slot;
	struct rte_mbuf **odd_end;     /* behind the last mbuf that is not plain, or NULL */
	struct rte_mbuf **chained_end; /* behind the last chain, or NULL */
	uint64_t bytes;
};

#define TX_ADDRESS_TO_INDEX(wqe) ((uint64_t)(uintptr_t)(wqe) << (40 - 6))

static __rte_always_inline struct tx_run
tx_run_open(const struct rdmapmd_tx_ring *ring)
{
	struct hw_wqe_head *wqe = tx_wqe(ring, ring->posted);
	ptrdiff_t room = tx_wqebb_room(ring);

	return (struct tx_run){
		.wqe = wqe,
		.end = RTE_PTR_ADD(wqe,
				   RTE_MIN(room, tx_until_end(ring->posted, ring->wqebb_mask)) *
					   HW_WQEBB),
		.inline_end = RTE_PTR_ADD(wqe, (room - ring->reserve) * HW_WQEBB),
		.identity = tx_identity(ring) - TX_ADDRESS_TO_INDEX(wqe),
		.slot = &ring->mbufs[ring->head & ring->mbuf_mask],
	};
}

static __rte_always_inline uint32_t
tx_run_max_inline(const struct rdmapmd_tx_ring *ring, const struct tx_run *run)
{
	return (const void *)run->wqe < run->inline_end ? ring->max_inline : 0;
}

/* Finish the next WQE. The index cannot wrap, since a run ends where the ring does. */
static __rte_always_inline void
tx_run_add(struct tx_run *run, uint8_t opcode, size_t segs)
{
	run->last = run->wqe;
	tx_write_control(run->wqe, run->identity + TX_ADDRESS_TO_INDEX(run->wqe), opcode, segs);
	run->wqe = RTE_PTR_ADD(run->wqe, tx_wqebbs(segs) * HW_WQEBB);
}

/* The mbufs so far must be freed with care. Those of @pool that follow may be simple. */
static __rte_always_inline void
tx_run_end_simple(struct rdmapmd_tx_ring *ring, struct tx_run *run, struct rte_mempool *pool)
{
	run->odd_end = run->slot;
	ring->simple_pool = pool;
}

static __rte_always_inline void
tx_run_close(struct rdmapmd_tx_ring *ring, const struct tx_run *run, uint64_t frames)
{
	struct rte_mbuf **first = &ring->mbufs[ring->head & ring->mbuf_mask];
	int wqebbs = RTE_PTR_DIFF(run->wqe, tx_wqe(ring, ring->posted)) / HW_WQEBB;
	int mbufs = run->slot - first;

	if (run->odd_end != NULL)
		tx_end_simple(ring, ring->head + (run->odd_end - first));
	if ((uintptr_t)run->chained_end > (uintptr_t)run->odd_end) {
		uint32_t end = ring->head + (run->chained_end - first);

		ring->chained = RTE_MIN(ring->chained + end - ring->simple, end - ring->tail);
		ring->simple = end;
	}
	if (unlikely(wqebbs == 0))
		return;
	ring->last = run->last;
	ring->counters.packets += frames;
	ring->counters.bytes += run->bytes;
	if (unlikely(wqebbs > tx_until_end(ring->posted, ring->wqebb_mask) ||
		     mbufs > tx_until_end(ring->head, ring->mbuf_mask)))
		rdmapmd_tx_wrap(ring, wqebbs, mbufs);
	tx_advance(ring, wqebbs, mbufs);
}

/* The eMPW at the end of a run: its packets share their offloads, and are unchained. */
struct tx_empw {
	struct mlx5_wqe_data_seg *seg; /* the next one */
	uint64_t flags;		       /* of the last packet, or TX_NONE */
	uint64_t offloads;
	uint32_t max_inline;
};

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_first_seg(struct hw_wqe_head *head)
{
	return (struct mlx5_wqe_data_seg *)(head + 1);
}

/* Finish it, unless it is empty, and begin another. False if the run has no room for that. */
static __rte_always_inline bool
tx_empw_next(const struct rdmapmd_tx_ring *ring, struct tx_run *run, struct tx_empw *empw,
	     bool inlining)
{
	size_t segs = RTE_PTR_DIFF(empw->seg, run->wqe) / HW_SEG;

	if (likely(segs != HW_HEAD_SEGS)) {
		tx_write_ethernet(run->wqe, empw->offloads, 0);
		tx_run_add(run, segs == HW_HEAD_SEGS + 1 ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW, segs);
		empw->seg = tx_first_seg(run->wqe);
	}
	if (inlining)
		empw->max_inline = tx_run_max_inline(ring, run);
	return (const void *)run->wqe < run->end;
}

/* Make it one that the packet can join. */
static __rte_always_inline bool
tx_empw_admit(const struct rdmapmd_tx_ring *ring, struct tx_run *run, struct tx_empw *empw,
	      const struct rte_mbuf *mbuf, bool inlining)
{
	uint64_t flags = mbuf->ol_flags & ring->offloads;
	uint64_t offloads;

	if (likely(flags == empw->flags))
		return true;
	empw->flags = flags;
	if (likely(!(flags & (TX_HEADER_FLAGS | RTE_MBUF_F_TX_TUNNEL_MASK)))) {
		offloads = tx_checksums(flags);
	} else {
		offloads = tx_offloads(ring, mbuf, flags);
		if ((flags & TX_HEADER_FLAGS) || offloads == TX_NONE)
			return false;
		if (!tx_flags_suffice(ring, flags))
			empw->flags = TX_NONE;
	}
	if (offloads != empw->offloads && !tx_empw_next(ring, run, empw, inlining))
		return false;
	empw->offloads = offloads;
	return true;
}

/*
 * Add packets of any memory and any checksums, in as many eMPWs as it takes, and return the first
 * that is left. Each must have a slot and a WQEBB, and the eMPW at hand must be able to hold all.
 */
static __rte_always_inline struct rte_mbuf **
tx_empw_add(struct rdmapmd_tx_ring *ring, struct tx_run *run, struct tx_empw *empw,
	    struct rte_mbuf **pkts, struct rte_mbuf **end, bool inlining)
{
	const struct rdmapmd_mp2mr_entry *mr = ring->mp2mr.last;
	struct rte_mempool_cache *cache = inlining ? rdmapmd_pool_cache(pkts[0]->pool) : NULL;
	const struct rte_mempool *pool = cache != NULL ? pkts[0]->pool : NULL;
	const size_t len_range = tx_max_len(ring) - TX_MIN_LEN;

	for (; pkts != end; pkts++) {
		struct rte_mbuf *mbuf = *pkts;
		size_t len = mbuf->data_len;
		uintptr_t data;

		if (unlikely(mbuf->nb_segs != 1 || len - TX_MIN_LEN > len_range ||
			     !tx_empw_admit(ring, run, empw, mbuf, inlining)))
			break;
		data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		if (inlining &&
		    RTE_PTR_DIFF(empw->seg, run->wqe) + sizeof(rte_be32_t) +
				    (len <= empw->max_inline ? len : 0) >
			    (size_t)HW_MAX_SEGS * HW_SEG &&
		    !tx_empw_next(ring, run, empw, inlining))
			break;
		if (inlining && len <= empw->max_inline) {
			empw->seg->byte_count = rte_cpu_to_be_32(len | MLX5_INLINE_SEG);
			tx_copy((uint8_t *)empw->seg + sizeof(rte_be32_t), (const uint8_t *)data,
				len);
			empw->seg += (sizeof(rte_be32_t) + len + HW_SEG - 1) / HW_SEG;
			run->bytes += len;
			/* The NIC will not read the mbuf, so a plain one goes straight to its
			 * cache. */
			if (likely(tx_is_plain(mbuf, pool) && rdmapmd_cache_put_one(cache, mbuf)))
				continue;
		} else {
			if (!rdmapmd_range_holds(mr->range, data, data + len)) {
				mr = mp2mr_find(&ring->mp2mr, ring->index, mbuf->pool, data,
						data + len);
				if (unlikely(mr == NULL))
					return pkts;
			}
			tx_write_pointer(empw->seg++, data, len, mr->lkey);
			run->bytes += len;
		}
		*run->slot++ = mbuf;
		if (!tx_is_plain(mbuf, ring->simple_pool))
			tx_run_end_simple(ring, run, mbuf->pool);
	}
	ring->mp2mr.last = mr;
	return pkts;
}

#endif
