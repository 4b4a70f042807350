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

/* Make ring->alike describe packets with these flags, and @skip bytes inline, in the last hit. */
void rdmapmd_tx_expect(struct rdmapmd_tx_ring *ring, uint64_t flags, uint32_t min_len,
		       uint32_t skip);

/* Give data segments, @stride apart, their lkeys, and count their bytes. Returns how many. */
size_t rdmapmd_tx_find_lkeys(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
			     struct mlx5_wqe_data_seg *seg, size_t stride);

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

/* Begin ring->run at the ring's head. */
static __rte_always_inline struct tx_run *
tx_run_open(struct rdmapmd_tx_ring *ring)
{
	struct tx_run *run = &ring->run;
	ptrdiff_t room = tx_wqebb_room(ring);

	run->wqe = tx_wqe(ring, ring->posted);
	run->end = RTE_PTR_ADD(
		run->wqe, RTE_MIN(room, tx_until_end(ring->posted, ring->wqebb_mask)) * HW_WQEBB);
	run->inline_end = RTE_PTR_ADD(run->wqe, (room - ring->reserve) * HW_WQEBB);
	run->identity = tx_identity(ring);
	run->slots = &ring->mbufs[ring->head & ring->mbuf_mask];
	return run;
}

static __rte_always_inline uint32_t
tx_run_max_inline(const struct rdmapmd_tx_ring *ring)
{
	return (const void *)ring->run.wqe < ring->run.inline_end ? ring->max_inline : 0;
}

/* Finish the next WQE. Its index cannot wrap, since a run ends where the ring does. */
static __rte_always_inline void
tx_run_add(struct tx_run *run, uint8_t opcode, size_t segs)
{
	struct hw_wqe_head *wqe = run->wqe;
	uint64_t identity = run->identity;

	run->last = wqe;
	run->wqe = RTE_PTR_ADD(wqe, tx_wqebbs(segs) * HW_WQEBB);
	run->identity = identity + (tx_wqebbs(segs) << 40);
	tx_write_control(wqe, identity, opcode, segs);
}

/* The run's first @mbufs must be freed with care. Those of @pool that follow may be simple. */
static __rte_always_inline void
tx_run_end_simple(struct rdmapmd_tx_ring *ring, size_t mbufs, struct rte_mempool *pool)
{
	tx_end_simple(ring, ring->head + mbufs);
	ring->simple_pool = pool;
}

/* Find which of the run's slots in [@first, @end) are simple, if none is chained. */
static __rte_always_inline void
tx_run_classify(struct rdmapmd_tx_ring *ring, size_t first, size_t end)
{
	struct rte_mbuf **slots = ring->run.slots;
	struct rte_mempool *pool;

	if (first == end)
		return;
	pool = slots[end - 1]->pool;
	while (end != first && tx_is_plain(slots[end - 1], pool))
		end--;
	if (end != first || pool != ring->simple_pool)
		tx_run_end_simple(ring, end, pool);
}

static __rte_always_inline void
tx_run_close(struct rdmapmd_tx_ring *ring, int mbufs, uint64_t frames, uint64_t bytes)
{
	int wqebbs = (uint16_t)((ring->run.identity >> 40) - ring->posted);

	ring->counters.packets += frames;
	ring->counters.bytes += bytes;
	if (unlikely(wqebbs > tx_until_end(ring->posted, ring->wqebb_mask) ||
		     mbufs > tx_until_end(ring->head, ring->mbuf_mask)))
		rdmapmd_tx_wrap(ring, wqebbs, mbufs);
	tx_advance(ring, wqebbs, mbufs);
}

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_first_seg(struct hw_wqe_head *head)
{
	return (struct mlx5_wqe_data_seg *)(head + 1);
}

/* Finish the eMPW that ends at @seg, unless it is empty. Returns the next one's first segment. */
static __rte_always_inline struct mlx5_wqe_data_seg *
tx_empw_next(struct rdmapmd_tx_ring *ring, struct mlx5_wqe_data_seg *seg, bool inlining)
{
	struct tx_run *run = &ring->run;
	size_t segs = RTE_PTR_DIFF(seg, run->wqe) / HW_SEG;

	if (likely(segs != HW_HEAD_SEGS)) {
		tx_write_ethernet(run->wqe, run->offloads, 0);
		tx_run_add(run, segs == HW_HEAD_SEGS + 1 ? MLX5_OPCODE_SEND : HW_OPCODE_EMPW, segs);
	}
	if (inlining)
		run->max_inline = tx_run_max_inline(ring);
	return tx_first_seg(run->wqe);
}

/* For a packet whose flags are not the last one's: the next segment of an eMPW that it can join. */
static __rte_always_inline bool
tx_empw_admit(struct rdmapmd_tx_ring *ring, struct mlx5_wqe_data_seg **seg,
	      const struct rte_mbuf *mbuf, uint64_t flags, bool inlining)
{
	struct tx_run *run = &ring->run;
	uint64_t offloads;

	run->flags = flags;
	if (likely(!(flags & (TX_HEADER_FLAGS | RTE_MBUF_F_TX_TUNNEL_MASK | TX_ATTACHED_FLAGS)))) {
		offloads = (uint64_t)rdmapmd_tx_checksums[0][flags >> TX_CHECKSUM_SHIFT] << 24;
	} else {
		run->odd |= (flags & TX_ATTACHED_FLAGS) != 0;
		offloads = tx_offloads(ring, mbuf, flags);
		if ((flags & TX_HEADER_FLAGS) || offloads == TX_NONE)
			return false;
		if (!tx_flags_suffice(ring, flags))
			run->flags = TX_NONE;
	}
	if (offloads == run->offloads)
		return true;
	*seg = tx_empw_next(ring, *seg, inlining);
	run->offloads = offloads;
	return (const void *)run->wqe < run->end;
}

/*
 * End the run with unchained packets of any memory and any checksums, in as many eMPWs as it takes.
 * The first @done are in the one at hand. Each has a slot and a WQEBB. Returns how many are posted.
 */
static __rte_always_inline size_t
tx_post_empws(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, size_t done,
	      bool inlining)
{
	struct tx_run *run = &ring->run;
	const struct rdmapmd_mp2mr_entry *mr = ring->mp2mr.last;
	struct rte_mempool *pool = pkts[done]->pool;
	struct rte_mempool_cache *cache = inlining ? rdmapmd_pool_cache(pool) : NULL;
	const size_t len_range = tx_max_len(ring) - TX_MIN_LEN;
	struct mlx5_wqe_data_seg *seg = tx_first_seg(run->wqe) + done;
	struct rte_mbuf **next = &pkts[done];
	size_t held = done;
	uint64_t bytes = 0;

	run->flag_mask = ring->offloads | TX_ATTACHED_FLAGS;
	run->odd = inlining && cache == NULL;
	for (; next != &pkts[count]; next++) {
		struct rte_mbuf *mbuf = *next;
		uint64_t flags = mbuf->ol_flags & run->flag_mask;
		uintptr_t data;
		size_t len;

		if (unlikely(flags != run->flags) &&
		    !tx_empw_admit(ring, &seg, mbuf, flags, inlining))
			break;
		len = mbuf->data_len;
		if (unlikely(len - TX_MIN_LEN > len_range))
			break;
		if (unlikely(!tx_is_alone(mbuf) || mbuf->pool != pool)) {
			if (mbuf->nb_segs != 1)
				break;
			run->odd = true;
		}
		if (inlining &&
		    unlikely(RTE_PTR_DIFF(seg, run->wqe) + (len <= run->max_inline ? len : 0) >
			     (size_t)HW_MAX_SEGS * HW_SEG - sizeof(seg->byte_count))) {
			seg = tx_empw_next(ring, seg, inlining);
			if ((const void *)run->wqe >= run->end)
				break;
		}
		data = rte_pktmbuf_mtod(mbuf, uintptr_t);
		if (inlining && len <= run->max_inline) {
			seg->byte_count = rte_cpu_to_be_32(len | MLX5_INLINE_SEG);
			tx_copy((uint8_t *)seg + sizeof(seg->byte_count), (const uint8_t *)data,
				len);
			seg += (sizeof(seg->byte_count) + len + HW_SEG - 1) / HW_SEG;
			bytes += len;
			/* The NIC will not read the mbuf, so a plain one is freed now. */
			if (unlikely((run->odd && (cache == NULL || !tx_is_plain(mbuf, pool))) ||
				     !rdmapmd_cache_put_one(cache, mbuf)))
				run->slots[held++] = mbuf;
			continue;
		}
		if (!rdmapmd_range_holds(mr->range, data, data + len)) {
			mr = mp2mr_find(&ring->mp2mr, mbuf->pool, data, data + len);
			if (unlikely(mr == NULL))
				break;
		}
		tx_write_pointer(seg++, data, len, mr->lkey);
		bytes += len;
		if (inlining)
			run->slots[held++] = mbuf;
	}
	if (mr != NULL)
		ring->mp2mr.last = mr;
	count = next - pkts;
	if (!inlining) {
		tx_copy_mbufs((void **)run->slots, pkts, count);
		held = count;
	}
	tx_empw_next(ring, seg, false);
	if (run->odd || pool != ring->simple_pool)
		tx_run_classify(ring, done, held);
	tx_run_close(ring, held, count, bytes);
	return count;
}

#endif
