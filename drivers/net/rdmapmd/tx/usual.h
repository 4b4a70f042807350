/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The first tier: packets that are all as the memo says, or none.
 *
 * A vector has 128 bits for each of TX_LANES packets: its data's address, and then its length. The
 * including file defines tx_lanes and these for one instruction set:
 *
 * lanes_load(words): the same two words for each packet.
 * lanes_gather(pkts, &front): their addresses and lengths; in @front, bytes 16 to 31 of each mbuf.
 * lanes_add(a, b): it may overflow.
 * lanes_above(a, b): all ones in each word where a > b, as signed.
 * lanes_share_bits(a, b).
 * lanes_store(segs, stride, v): the data segment of each, from address, length and lkey.
 */
#ifndef RDMAPMD_TX_USUAL_H
#define RDMAPMD_TX_USUAL_H

#include "empw.h"

#define TX_VECTOR_PACKETS 4u

#define FIELD(name) offsetof(struct rte_mbuf, name)
static_assert(FIELD(buf_addr) == 0 && FIELD(data_off) == 16 && FIELD(refcnt) == 18 &&
		      FIELD(nb_segs) == 20 && FIELD(ol_flags) == 24 && FIELD(data_len) == 40,
	      "lanes_gather() assumes this mbuf layout");

/* The shape for packets like this one, and the lengths of data that have it too. */
static enum tx_shape
tx_shape_of(const struct rdmapmd_tx_ring *ring, const struct tx_plan *plan, uint64_t *min_len,
	    uint64_t *max_len)
{
	bool readable = !(plan->flags & ring->no_copy_flag);
	size_t max_copy = plan->header_len == 0 ? ring->max_empw_copy : ring->max_copy;

	*min_len = HW_L2_INLINE + 1 - plan->tag_len;
	*max_len = plan->len_span + TX_MIN_LEN;
	if (plan->len <= HW_L2_INLINE)
		return TX_SHAPE_NONE;
	if (readable && plan->len <= ring->max_empw_copy) {
		*max_len = RTE_MIN(*max_len, ring->max_empw_copy - plan->tag_len);
		return TX_SHAPE_COPIES;
	}
	if (readable && max_copy > HW_L2_INLINE)
		*min_len = max_copy + 1 - plan->tag_len;
	if (plan->len - plan->tag_len < *min_len)
		return TX_SHAPE_NONE;
	if (plan->header_len == 0 && ring->empw)
		return TX_SHAPE_EMPW;
	return plan->header_len == HW_L2_INLINE ? TX_SHAPE_HEADER : TX_SHAPE_NONE;
}

/* Make the memo from a packet, unless it is of a kind that this tier cannot post. */
static bool
tx_make_memo(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf, bool one_pool)
{
	static const struct rdmapmd_mapping anywhere = {.end = UINTPTR_MAX};
	const uint64_t sign = RTE_BIT64(63), refcnt = RTE_BIT64(16), nb_segs = RTE_BIT64(32);
	const struct rdmapmd_mapping *mr = &anywhere;
	uint64_t min_len, max_len, skip;
	enum tx_shape shape;
	struct tx_plan plan;
	bool exclusive;

	if (mbuf->nb_segs != 1 || (mbuf->ol_flags & ring->solo_flags & ~RTE_MBUF_F_TX_VLAN) ||
	    tx_plan(ring, mbuf, RTE_MBUF_F_TX_TCP_SEG, &plan) != TX_OK ||
	    !tx_plan_covers(&plan, mbuf))
		return false;
	shape = tx_shape_of(ring, &plan, &min_len, &max_len);
	if (shape == TX_SHAPE_EMPW && !one_pool)
		shape = TX_SHAPE_POOLS;
	if (shape == TX_SHAPE_EMPW || shape == TX_SHAPE_HEADER)
		mr = mp2mr_find(&ring->mp2mr, mbuf, rte_pktmbuf_mtod(mbuf, uintptr_t),
				mbuf->data_len);
	if (shape == TX_SHAPE_NONE || mr == NULL || mr->end - mr->start < max_len)
		return false;
	skip = plan.header_len - plan.tag_len;
	exclusive = shape != TX_SHAPE_POOLS && tx_is_exclusive(mbuf);
	/* One test does if data must start the longest packet's length before the MR's end. */
	ring->memo = (struct tx_memo){
		.bias = {sign - mr->start, sign - min_len},
		.limit = {sign + mr->end - mr->start - max_len, sign + max_len - min_len},
		.expected = {refcnt | nb_segs, plan.flags},
		.checked = {((exclusive ? refcnt : 0) | nb_segs) * UINT16_MAX, ring->flags},
		.to_seg = {skip, ((uint64_t)mr->lkey << 32) - skip},
		.offloads = plan.offloads,
		.shape = shape,
		.tag_len = plan.tag_len,
		.l2_byte = plan.l2_byte,
		.exclusive = exclusive,
	};
	return true;
}

/* What a vector cannot see: the pool and, if checksums are asked for, where their header lies. */
static __rte_always_inline bool
tx_is_unusual(const struct rte_mbuf *mbuf, bool one_pool, const struct rte_mempool *pool,
	      bool checksums, uint8_t l2_byte)
{
	return (one_pool && unlikely(mbuf->pool != pool)) ||
	       (checksums && unlikely(TX_L2_BYTE(mbuf) != l2_byte));
}

/* As tx_write_usual(), for a multiple of four packets. */
static __rte_always_inline bool
tx_write_vectors(const struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
		 struct rte_mbuf **slots, struct hw_data_seg *segs, size_t stride, bool one_pool,
		 bool checksums, uint64_t *bytes)
{
	const struct rte_mempool *pool = ring->bulk_pool;
	const uint8_t l2_byte = ring->memo.l2_byte;
	const tx_lanes bias = lanes_load(ring->memo.bias);
	const tx_lanes limit = lanes_load(ring->memo.limit);
	const tx_lanes expected = lanes_load(ring->memo.expected);
	const tx_lanes checked = lanes_load(ring->memo.checked);
	const tx_lanes to_seg = lanes_load(ring->memo.to_seg);
	tx_lanes sums = {0}, wrong = {0};

	for (size_t i = 0; i != count; i += TX_VECTOR_PACKETS) {
		struct rte_mbuf *four[] = {pkts[i], pkts[i + 1], pkts[i + 2], pkts[i + 3]};

		for (size_t k = 0; k < TX_VECTOR_PACKETS; k++)
			if (tx_is_unusual(four[k], one_pool, pool, checksums, l2_byte))
				return false;
		for (size_t k = 0; k < TX_VECTOR_PACKETS; k += TX_LANES) {
			tx_lanes front, fields = lanes_gather(&four[k], &front);

			wrong |= (front ^ expected) | lanes_above(lanes_add(fields, bias), limit);
			lanes_store(&segs[(i + k) * stride], stride, lanes_add(fields, to_seg));
			sums = lanes_add(sums, fields);
		}
		for (size_t k = 0; k * sizeof(tx_slots) < sizeof(four); k++)
			((tx_slots *)&slots[i])[k] = ((const tx_slots *)&pkts[i])[k];
	}
	for (size_t lane = 0; lane < TX_LANES; lane++)
		*bytes += sums[2 * lane + 1];
	return !lanes_share_bits(wrong, checked);
}

/*
 * Fill @slots, write data segments @stride apart, and add up the packets' @bytes. False if
 * a packet is not as the memo says; what was written is then not part of the ring.
 */
static __rte_always_inline bool
tx_write_usual(const struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
	       struct rte_mbuf **slots, struct hw_data_seg *segs, size_t stride, bool one_pool,
	       uint64_t *bytes)
{
	const struct tx_memo *memo = &ring->memo;
	size_t i = RTE_ALIGN_FLOOR(count, TX_VECTOR_PACKETS);

	if (i != 0 && !(memo->offloads != 0 ? tx_write_vectors(ring, pkts, i, slots, segs, stride,
							       one_pool, true, bytes)
					    : tx_write_vectors(ring, pkts, i, slots, segs, stride,
							       one_pool, false, bytes)))
		return false;
	for (; i != count; i++) {
		const struct rte_mbuf *mbuf = pkts[i];
		uint64_t data = rte_pktmbuf_mtod(mbuf, uintptr_t), len = mbuf->data_len, front;

		memcpy(&front, &mbuf->rearm_data, sizeof(front));
		if (unlikely(((front ^ memo->expected[0]) & memo->checked[0]) ||
			     (mbuf->ol_flags & memo->checked[1]) != memo->expected[1] ||
			     (int64_t)(data + memo->bias[0]) > (int64_t)memo->limit[0] ||
			     (int64_t)(len + memo->bias[1]) > (int64_t)memo->limit[1]) ||
		    tx_is_unusual(mbuf, one_pool, ring->bulk_pool, memo->offloads != 0,
				  memo->l2_byte))
			return false;
		tx_write_pointer(&segs[i * stride], data + memo->to_seg[0], len - memo->to_seg[0],
				 (len + memo->to_seg[1]) >> 32);
		slots[i] = pkts[i];
		*bytes += len;
	}
	return true;
}

/* Returns how many leading packets are registered, and takes the others' @bytes off. */
static __rte_always_inline size_t
tx_write_lkeys(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count,
	       struct hw_data_seg *seg, uint64_t *bytes)
{
	size_t i;

	for (i = 0; i != count; i++, seg++) {
		const struct rdmapmd_mapping *mr =
			mp2mr_find(&ring->mp2mr, pkts[i], be64toh(seg->addr), pkts[i]->data_len);

		if (unlikely(mr == NULL))
			break;
		seg->lkey = mr->lkey;
	}
	while (unlikely(count != i))
		*bytes -= pkts[--count]->data_len;
	return i;
}

/* Each of the next three adds leading packets of one shape to the run, and returns how many. */
static __rte_always_inline size_t
tx_add_pointers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, bool one_pool)
{
	struct tx_run *run = &ring->run;
	size_t done = 0;

	do {
		struct hw_data_seg *segs = tx_first_seg(run->wqe);
		size_t some = RTE_MIN(count - done, HW_EMPW_MAX_PACKETS);
		uint64_t bytes = 0;

		if (!tx_write_usual(ring, &pkts[done], some, run->slot, segs, 1, one_pool,
				    &bytes) ||
		    (!one_pool &&
		     (some = tx_write_lkeys(ring, &pkts[done], some, segs, &bytes)) == 0))
			break;
		tx_write_ethernet(run->wqe, ring->memo.offloads, 0);
		tx_add_wqe(ring, HW_OPCODE_EMPW, segs + some);
		ring->counters.bytes += bytes;
		run->slot += some;
		done += some;
	} while (done != count && (void *)run->wqe < run->stop);
	return done;
}

/* The header goes inline for a VLAN tag, or as ConnectX-4 needs. */
static __rte_always_inline size_t
tx_add_headers(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	const size_t tag_len = ring->memo.tag_len, type = RTE_ETHER_HDR_LEN - RTE_ETHER_TYPE_LEN;
	const uint64_t offloads = ring->memo.offloads;
	struct hw_wqe_head *wqe = ring->run.wqe;
	uint64_t identity = ring->run.identity + tx_as_index(wqe);
	uint64_t bytes = 0;

	count = RTE_MIN(count, RTE_PTR_DIFF(ring->run.stop, wqe) / HW_WQEBB);
	if (!tx_write_usual(ring, pkts, count, ring->run.slot, tx_first_seg(wqe) + 1,
			    HW_SEGS_PER_WQEBB, true, &bytes))
		return 0;
	for (size_t i = 0; i < count; i++, identity += RTE_BIT64(40)) {
		const uint8_t *frame = rte_pktmbuf_mtod(pkts[i], const uint8_t *);
		uint8_t *header = (uint8_t *)wqe + HW_INLINE_OFFSET;
		uint16_t tci = pkts[i]->vlan_tci;

		tx_write_control(wqe, identity, HW_OPCODE_SEND, HW_SEGS_PER_WQEBB);
		tx_write_ethernet(wqe, offloads, HW_L2_INLINE);
		if (tag_len != 0) {
			memcpy(header + type + RTE_VLAN_HLEN, frame + type, RTE_ETHER_TYPE_LEN);
			tx_write_vlan(header, frame, tci);
		} else {
			memcpy(header, frame, HW_L2_INLINE);
		}
		wqe = RTE_PTR_ADD(wqe, HW_WQEBB);
	}
	ring->last_wqe = RTE_PTR_SUB(wqe, HW_WQEBB);
	ring->run.wqe = wqe;
	ring->run.slot += count;
	ring->counters.bytes += bytes + count * tag_len;
	return count;
}

/* The packets are freed at once, so the first pass serves only to check them. */
static __rte_always_inline size_t
tx_add_copies(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count, size_t tag_len)
{
	struct hw_data_seg *seg = tx_first_seg(ring->run.wqe);
	const struct hw_data_seg *end = seg + TX_EMPW_SEGS;
	size_t i, bytes = 0;

	if (!tx_write_usual(ring, pkts, count, ring->run.slot, &(struct hw_data_seg){0}, 0, true,
			    &(uint64_t){0}))
		return 0;
	ring->run.offloads = ring->memo.offloads;
	for (i = 0; i != count; i++) {
		size_t len = pkts[i]->data_len + tag_len;

		/* Each takes two segments or more, so an eMPW is full before it has 32. */
		if (unlikely(seg + tx_copy_segs(len) > end)) {
			if (!tx_next_empw(ring, &seg, &pkts[i]))
				break;
			end = seg + TX_EMPW_SEGS;
		}
		tx_write_copy(seg, pkts[i], len, tag_len);
		seg += tx_copy_segs(len);
		bytes += len;
	}
	tx_next_empw(ring, &seg, &pkts[i]);
	tx_release_all(ring, pkts, i);
	ring->counters.bytes += bytes;
	return i;
}

/* A guess, which only chooses the shape. */
static __rte_always_inline bool
tx_seems_one_pool(struct rte_mbuf **pkts, size_t count)
{
	return pkts[count > 1]->pool == pkts[0]->pool && pkts[count - 1]->pool == pkts[0]->pool;
}

/* Make a run of leading packets. Returns how many. */
static __rte_noinline unsigned int
tx_post_usual(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	const struct tx_memo *memo = &ring->memo;
	struct tx_run *run = &ring->run;

	count = RTE_MIN(count, (size_t)run->room);
	if (memo->shape == TX_SHAPE_POOLS && tx_seems_one_pool(pkts, count))
		tx_void_memo(ring);
	if (memo->shape == TX_SHAPE_NONE &&
	    !tx_make_memo(ring, pkts[0], tx_seems_one_pool(pkts, count)))
		return 0;
	run->bulk = memo->exclusive;
	if (memo->shape == TX_SHAPE_EMPW) {
		count = tx_add_pointers(ring, pkts, count, true);
	} else if (memo->shape == TX_SHAPE_POOLS) {
		count = tx_add_pointers(ring, pkts, count, false);
	} else if (memo->shape == TX_SHAPE_HEADER) {
		count = tx_add_headers(ring, pkts, count);
	} else {
		count = memo->tag_len == 0 ? tx_add_copies(ring, pkts, count, 0)
					   : tx_add_copies(ring, pkts, count, RTE_VLAN_HLEN);
	}
	ring->counters.packets += count;
	return count;
}

#endif
