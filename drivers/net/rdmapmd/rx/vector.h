/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The body of the vector Rx bursts. A byte shuffle turns a CQE into bytes 16 to 47 of its mbuf,
 * which hold every field that a received packet needs. Error CQEs are left to the scalar burst.
 *
 * An instruction set's file includes this last. It defines the type of those bytes (rx_fields), its
 * fields_*() operations, plain_fields(), mini_fields(), post_four() and RX_BURST.
 */
#ifndef RDMAPMD_RX_VECTOR_H
#define RDMAPMD_RX_VECTOR_H

#include "decode.h"
#include "mem/cache.h"
#include "prefetch.h"
#include "supply.h"

#define FIELDS_OFFSET 16
#define FIELD(name) (offsetof(struct rte_mbuf, name) - FIELDS_OFFSET)
#define PKT_LEN_LANE 5
#define RX_OFFLOADS (RX_HASH | RX_MARK | RX_TIMESTAMP)

static_assert(FIELD(data_off) == 0 && FIELD(ol_flags) == 8 && FIELD(packet_type) == 16 &&
		      FIELD(pkt_len) == PKT_LEN_LANE * sizeof(uint32_t) && FIELD(data_len) == 24 &&
		      FIELD(vlan_tci) == 26 && FIELD(hash.rss) == 28,
	      "the shuffles assume this mbuf layout");

/* A stretch over which neither ring wraps. */
struct span {
	struct rdmapmd_rx_ring *ring;
	struct hw_cqe *cqes;
	struct rte_mbuf **mbufs;
	struct rte_mbuf **pkts;
	size_t count;
	size_t data_offset;
	uint32_t index; /* of its first CQE */
	uint8_t plain;	/* op_own of an uncompressed packet in this pass, if it were solicited */
	unsigned int features; /* a constant: those that this code can serve */
	uint8_t no_hash;       /* 0, or a reserved hash type if the template has no flag to clear */
	rx_fields mbuf_template;
	rx_fields sum; /* of its packets' fields, for their bytes */
	rx_fields any; /* and their union, for their flags */
};

static __rte_always_inline struct rte_mbuf **
slots_at(const struct span *span, size_t i)
{
	return &span->mbufs[span->features & RX_SEGMENTS ? i << span->ring->log_segs : i];
}

static __rte_always_inline struct rte_mbuf *
fill_mbuf(struct span *span, struct rte_mbuf **slots, rx_fields fields)
{
	struct rte_mbuf *mbuf = *slots;

	/* Again if it was expected: a CPU drops some prefetches when many are in flight. */
	prefetch_to_read(mbuf, span->data_offset);
	fields_store(RTE_PTR_ADD(mbuf, FIELDS_OFFSET), fields);
	span->sum = fields_add(span->sum, fields);
	if (span->features & RX_SEGMENTS)
		rx_chain(span->ring, slots, fields_word(fields, PKT_LEN_LANE));
	return mbuf;
}

static __rte_always_inline void
take_cqe(struct span *span, size_t i, uint32_t header_mask, bool stamp)
{
	const struct hw_cqe *cqe = &span->cqes[i];
	rx_fields fields = fields_add(plain_fields(cqe, header_mask, span->features & RX_HASH),
				      span->mbuf_template);
	struct rte_mbuf *mbuf = fill_mbuf(span, slots_at(span, i), fields);

	span->pkts[i] = mbuf;
	span->any = fields_or(span->any, fields);
	if ((span->features & RX_HASH) && unlikely(cqe->hash_type == span->no_hash))
		mbuf->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	if (unlikely(cqe->tunnel & HW_TUNNEL_PRESENT))
		mbuf->packet_type = rx_tunnel_ptype(span->ring, cqe);
	if (span->features & RX_MARK)
		rx_read_mark(cqe, &mbuf->ol_flags, &mbuf->hash.fdir.hi);
	if (stamp)
		rx_stamp(span->ring, cqe, mbuf);
}

/* How the op_own at position @i differs from a plain packet's. */
static __rte_always_inline uint8_t
op_own_diff(const struct span *span, size_t i)
{
	return (cqe_op_own(&span->cqes[i]) | HW_CQE_SOLICITED) ^ span->plain;
}

/* Take uncompressed packets from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_plain(struct span *span, size_t i)
{
	const uint32_t header_mask = span->ring->header_mask;
	/* Only the variant for chains serves queues both with and without timestamps. */
	const bool stamp = span->features & RX_TIMESTAMP &
			   (span->features & RX_SEGMENTS ? rx_features(span->ring) : RX_TIMESTAMP);

	if (i < span->count && op_own_diff(span, i) != 0)
		return i;
	/* The rest of a CQE must not be read before its owner bit. On Arm that barrier is dear. */
	for (; i + 4 <= span->count && op_own_diff(span, i) == 0 && op_own_diff(span, i + 1) == 0 &&
	       op_own_diff(span, i + 2) == 0 && op_own_diff(span, i + 3) == 0;
	     i += 4) {
		rte_io_rmb();
		take_cqe(span, i, header_mask, stamp);
		take_cqe(span, i + 1, header_mask, stamp);
		take_cqe(span, i + 2, header_mask, stamp);
		take_cqe(span, i + 3, header_mask, stamp);
	}
	for (; i < span->count && op_own_diff(span, i) == 0; i++) {
		rte_io_rmb();
		take_cqe(span, i, header_mask, stamp);
	}
	return i;
}

static __rte_always_inline struct rte_mbuf *
take_mini(struct span *span, struct hw_cqe *cqe, struct rte_mbuf **slots, rx_fields fields)
{
	struct rte_mbuf *mbuf = fill_mbuf(span, slots, fields);

	if (span->features & RX_MARK)
		mbuf->hash.fdir.hi = span->ring->run.mark;
	cqe->op_own = HW_CQE_INVALID; /* as in rx_advance() */
	return mbuf;
}

/* Take the packets of a whole array of mini-CQEs, straight from the CQ. */
static __rte_always_inline void
take_eight(struct span *span, size_t i, const struct hw_mini_cqe *minis, rx_fields shared)
{
	struct rte_mbuf **slots = &span->mbufs[i];
	struct hw_cqe *cqes = &span->cqes[i];
	rx_fields eight[HW_MINIS];

	/* All are read first, since marking a slot invalid spoils the array in it. */
#define STEP(j) (eight[j] = fields_add(shared, mini_fields(&minis[j])))
	RX_EIGHT_TIMES(STEP);
#undef STEP
	fields_store(&span->pkts[i], fields_load(&slots[0]));
	fields_store(&span->pkts[i + 4], fields_load(&slots[4]));
#define STEP(j) take_mini(span, &cqes[j], &slots[j], eight[j])
	RX_EIGHT_TIMES(STEP);
#undef STEP
}

/* Take packets of the current run from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_run(struct span *span, size_t i)
{
	struct rdmapmd_rx_ring *ring = span->ring;
	const rx_fields shared =
		fields_add(fields_load(&ring->mbuf_template),
			   fields_of(ring->run.ol_flags, ring->run.packet_type, ring->run.vlan));
	const size_t end = RTE_MIN(span->count, (size_t)(ring->run_end - span->index));
	uint32_t done = span->index + i - ring->run_start;

	span->any = fields_or(span->any, shared);
	do {
		rx_fields fields;

		if (done % HW_MINIS == 0) {
			for (; i + HW_MINIS <= end && !(span->features & RX_SEGMENTS);
			     i += HW_MINIS, done = HW_MINIS)
				take_eight(span, i, (const void *)&span->cqes[i + (done == 0)],
					   shared);
			if (i == end)
				break;
			memcpy(ring->minis, rx_run_minis(ring, span->index + i),
			       sizeof(ring->minis));
		}
		fields = fields_add(shared, mini_fields(&ring->minis[done++ % HW_MINIS]));
		span->pkts[i] = take_mini(span, &span->cqes[i], slots_at(span, i), fields);
	} while (++i < end);
	return i;
}

/* Take packets until the span ends, a CQE is missing or an error, or it is time to prefetch. */
static __rte_always_inline size_t
take_span(struct span *span)
{
	struct rdmapmd_rx_ring *ring = span->ring;
	size_t i = 0;

	if (unlikely(ring->run.error != 0 && rx_in_run(ring)))
		return 0;
	for (bool in_run = rx_in_run(ring); i < RTE_MIN(span->count, RX_PREFETCH_AHEAD);
	     in_run = false) {
		if (!in_run) {
			uint32_t length;

			i = take_plain(span, i);
			ring->run_end = span->index + i;
			if (i == span->count || op_own_diff(span, i) != HW_CQE_COMPRESSED)
				break;
			rte_io_rmb();
			length = rx_run_length(ring, &span->cqes[i]);
			if (unlikely(length == 0))
				break;
			rx_run_begin(ring, rx_read_info(ring, &span->cqes[i], span->features),
				     span->index + i, length);
		}
		i = take_run(span, i);
	}
	if (unlikely(fields_flags(span->any) & RX_DOUBTS))
		rdmapmd_rx_verify(span->pkts, i);
	ring->cq.index += i;
	ring->consumed += i;
	ring->counters.packets += i;
	ring->counters.bytes += (uint32_t)fields_word(span->sum, PKT_LEN_LANE);
	return i;
}

/* Fill the vacant WQEs before the ring's end, straight from the cache if it has enough. */
static __rte_always_inline bool
refill_regular(struct rdmapmd_rx_ring *ring)
{
	size_t first = ring->posted & ring->mask;
	size_t count = RTE_MIN((size_t)rx_vacant(ring), ring->mask + 1 - first);
	struct hw_data_seg *wqes = &ring->wqes[first];
	struct rte_mbuf **slots = &ring->mbufs[first];
	uint64_t data_offset;
	uint64_t len_lkey;
	void **source;

	count -= count % RX_REFILL_STEP;
	if (unlikely(count == 0))
		return false;
	source = rdmapmd_cache_take(rdmapmd_pool_cache(ring->pool), count);
	if (unlikely(source == NULL)) {
		source = (void **)slots;
		if (rdmapmd_rx_get_mbufs(ring->pool, slots, count) != 0)
			return false;
	}
	len_lkey = ring->len_lkey;
	data_offset = ring->data_offset;
	if (count % 8 != 0)
		post_four(source, slots, wqes, len_lkey, data_offset);
	for (size_t i = count % 8; i < count; i += 8) {
		post_four(&source[i], &slots[i], &wqes[i], len_lkey, data_offset);
		post_four(&source[i + 4], &slots[i + 4], &wqes[i + 4], len_lkey, data_offset);
	}
	rte_compiler_barrier(); /* see supply.c */
	ring->posted += count;
	rx_publish(ring);
	return true;
}

static __rte_noinline void
refill(struct rdmapmd_rx_ring *ring)
{
	do {
		if (unlikely(ring->len_lkey == 0 || ring->failed || !refill_regular(ring))) {
			rdmapmd_rx_service(ring);
			break;
		}
	} while (rx_needs_service(ring));
}

static __rte_noinline uint16_t
receive_nothing(struct rdmapmd_rx_ring *ring)
{
	refill(ring);
	return 0;
}

static __rte_always_inline struct span
next_span(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, size_t count, unsigned int features)
{
	size_t cqe = ring->cq.index & ring->cq.mask;
	size_t slot = ring->consumed & ring->mask;
	size_t to_wrap = RTE_MIN(ring->cq.mask - cqe, ring->mask - slot) + 1;
	bool hashed = features == RX_HASH || (features & RX_HASH & rx_features(ring));

	return (struct span){
		.ring = ring,
		.cqes = &ring->cq.entries[cqe],
		.mbufs = &ring->mbufs[features & RX_SEGMENTS ? slot << ring->log_segs : slot],
		.pkts = pkts,
		.count = RTE_MIN(count, to_wrap),
		.data_offset = ring->data_offset,
		.index = ring->cq.index,
		.plain = HW_CQE_RECEIVED | HW_CQE_SOLICITED | cq_owner(&ring->cq, ring->cq.index),
		.features = features,
		.no_hash = hashed ? 0 : UINT8_MAX,
		.mbuf_template = fields_add(fields_load(&ring->mbuf_template),
					    fields_of(hashed ? RTE_MBUF_F_RX_RSS_HASH : 0, 0, 0)),
	};
}

static __rte_always_inline uint16_t
receive(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, size_t count, unsigned int features)
{
	size_t received = 0;
	bool more;

	rx_prefetch(ring, rx_expected(ring), features);
	do {
		struct span span = next_span(ring, &pkts[received], count - received, features);
		size_t taken = take_span(&span);

		received += taken;
		more = rx_has_completion(ring);
		if (!more)
			break;
		if (taken >= RX_PREFETCH_AHEAD) {
			/* A backlog comes in while the application works on these packets. */
			rx_prefetch(ring, RX_PREFETCH_AHEAD, features);
		} else if (unlikely(taken < span.count)) {
			if (rdmapmd_rx_burst_scalar(ring, &pkts[received], 1) == 0)
				return received;
			received++;
		}
	} while (received < count);
	rx_expect(ring, received);
	if (rx_needs_service(ring))
		refill(ring);
	if (!more)
		rx_caught_up(ring);
	return received;
}

static __rte_noinline uint16_t
receive_plain(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, 0);
}

static __rte_noinline uint16_t
receive_hashed(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, RX_HASH);
}

static __rte_noinline uint16_t
receive_marked(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, RX_HASH | RX_MARK);
}

static __rte_noinline uint16_t
receive_stamped(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, RX_OFFLOADS);
}

static __rte_noinline uint16_t
receive_chains(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, RX_OFFLOADS | RX_SEGMENTS);
}

uint16_t
RX_BURST(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rx_ring *ring = queue;
	unsigned int features;

	if (unlikely(ring == NULL))
		return 0;
	if (!rx_has_completion(ring) || unlikely(ring->failed))
		return rx_needs_service(ring) ? receive_nothing(ring) : 0;
	features = rx_features(ring);
	if (features == 0)
		return receive_plain(ring, pkts, count);
	if (features == RX_HASH)
		return receive_hashed(ring, pkts, count);
	if (!(features & (RX_TIMESTAMP | RX_SEGMENTS)))
		return receive_marked(ring, pkts, count);
	return (features & RX_SEGMENTS ? receive_chains : receive_stamped)(ring, pkts, count);
}

#endif
