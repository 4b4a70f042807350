/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the vector Tx bursts. They check four mbufs at a time and write their segments. */
#ifndef RDMAPMD_TX_VECTOR_H
#define RDMAPMD_TX_VECTOR_H

#include "burst.h"

#define FIELD(name) offsetof(struct rte_mbuf, name)
static_assert(FIELD(buf_addr) == 0 && FIELD(data_off) == 16 && FIELD(refcnt) == 18 &&
		      FIELD(nb_segs) == 20 && FIELD(ol_flags) == 24 && FIELD(data_len) == 40 &&
		      FIELD(pool) == 56,
	      "the transposition assumes this mbuf layout");

/* In the word at data_off: the bits that are set only if refcnt or nb_segs is above 1. */
#define SHARED INT64_C(0xfffe0000)
#define CHAINED INT64_C(0xfffe00000000)

/* With more entries than this in use, a scan for each packet is faster. */
#define MIXED_ENTRIES 8u

#define ALL_LANES 0xfu
#define LOW_HALVES 0x20
#define HIGH_HALVES 0x31

static __rte_always_inline __m256i
load_half(const struct rte_mbuf *mbuf, size_t half)
{
	return _mm256_loadu_si256((const __m256i *)mbuf + half);
}

static __rte_always_inline unsigned int
signs(__m256i lanes)
{
	return _mm256_movemask_pd(_mm256_castsi256_pd(lanes));
}

static __rte_always_inline int
scan_table(const struct rdmapmd_mp2mr *table, uintptr_t start, uintptr_t end)
{
	const __m256i starts = _mm256_set1_epi64x((int64_t)start);
	const __m256i ends = _mm256_set1_epi64x((int64_t)end);
	size_t slot = 0;

	do {
		/* A difference is negative where the entry does not hold the data. */
		__m256i low = _mm256_or_si256(
			_mm256_sub_epi64(starts,
					 _mm256_loadu_si256((const __m256i *)&table->start[slot])),
			_mm256_sub_epi64(_mm256_loadu_si256((const __m256i *)&table->end[slot]),
					 ends));
		__m256i high = _mm256_or_si256(
			_mm256_sub_epi64(starts, _mm256_loadu_si256(
							 (const __m256i *)&table->start[slot + 4])),
			_mm256_sub_epi64(_mm256_loadu_si256((const __m256i *)&table->end[slot + 4]),
					 ends));

		if (signs(low & high) != ALL_LANES)
			return (int)slot + __builtin_ctz(~(signs(low) | signs(high) << 4));
		slot += 8;
	} while (slot < table->size);
	return -1;
}

/* Four mbufs, a field to a vector, in the order 0, 2, 1, 3 that suits the final interleave. */
struct quad {
	__m256i data;
	__m256i len;
	__m256i pool;
	__m256i odd_bits; /* bytes 0 to 31 of all four, each XORed with what is expected, ORed */
};

static __rte_always_inline struct quad
load_quad(struct rte_mbuf *const *pkts, __m256i expected)
{
	const __m256i word = _mm256_set1_epi64x(UINT16_MAX);
	__m256i front[4] = {load_half(pkts[0], 0), load_half(pkts[1], 0), load_half(pkts[2], 0),
			    load_half(pkts[3], 0)};
	__m256i even = _mm256_unpacklo_epi64(front[0], front[2]);
	__m256i odd = _mm256_unpacklo_epi64(front[1], front[3]);
	struct quad quad;

	quad.data = _mm256_add_epi64(
		_mm256_permute2x128_si256(even, odd, LOW_HALVES),
		_mm256_and_si256(_mm256_permute2x128_si256(even, odd, HIGH_HALVES), word));
	quad.odd_bits = (front[0] ^ expected) | (front[1] ^ expected) | (front[2] ^ expected) |
			(front[3] ^ expected);
	even = _mm256_unpackhi_epi64(load_half(pkts[0], 1), load_half(pkts[2], 1));
	odd = _mm256_unpackhi_epi64(load_half(pkts[1], 1), load_half(pkts[3], 1));
	quad.len = _mm256_and_si256(_mm256_permute2x128_si256(even, odd, LOW_HALVES), word);
	quad.pool = _mm256_permute2x128_si256(even, odd, HIGH_HALVES);
	return quad;
}

static __rte_always_inline void
store_segs(struct mlx5_wqe_data_seg *segs, const struct quad *quad, __m256i lkey)
{
	/* The length is swapped, the lkey already is, and so is the address. */
	const __m256i swap = _mm256_setr_epi8(3, 2, 1, 0, 4, 5, 6, 7, 15, 14, 13, 12, 11, 10, 9, 8,
					      3, 2, 1, 0, 4, 5, 6, 7, 15, 14, 13, 12, 11, 10, 9, 8);
	__m256i len_lkey = _mm256_blend_epi32(quad->len, lkey, 0xaa);

	_mm256_storeu_si256((__m256i *)segs,
			    _mm256_shuffle_epi8(_mm256_unpacklo_epi64(len_lkey, quad->data), swap));
	_mm256_storeu_si256((__m256i *)segs + 1,
			    _mm256_shuffle_epi8(_mm256_unpackhi_epi64(len_lkey, quad->data), swap));
}

static __rte_always_inline uint64_t
sum_lanes(__m256i lanes)
{
	__m128i pair =
		_mm_add_epi64(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));

	return _mm_cvtsi128_si64(_mm_add_epi64(pair, _mm_unpackhi_epi64(pair, pair)));
}

/* What a quad must be like, apart from its memory. */
struct bounds {
	__m256i checked; /* bits of bytes 0 to 31 */
	__m256i expected;
	__m256i min_len;
	__m256i max_len;
};

static __rte_always_inline struct bounds
load_bounds(const struct rdmapmd_tx_ring *ring, const struct tx_batch *batch, bool offloads,
	    bool inlining, bool simple)
{
	uint64_t flags = (simple ? RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL : 0) |
			 (offloads ? ring->offloads : 0);

	return (struct bounds){
		_mm256_setr_epi64x(0, 0, CHAINED | (simple ? SHARED : 0), (int64_t)flags),
		_mm256_setr_epi64x(0, 0, 0, offloads ? (int64_t)batch->flags : 0),
		_mm256_set1_epi64x(inlining ? RTE_MAX(ring->max_inline + 1, (uint32_t)TX_MIN_LEN)
					    : TX_MIN_LEN),
		_mm256_set1_epi64x(atomic_load_explicit(&ring->max_len, memory_order_relaxed)),
	};
}

/* Its memory is right if no lane of @outside is negative, and every lane of @placed is. */
static __rte_always_inline bool
quad_is_good(const struct quad *quad, const struct bounds *bounds, __m256i outside, __m256i placed)
{
	__m256i broken = outside | (quad->len - bounds->min_len) | (bounds->max_len - quad->len);

	return _mm256_testc_pd(_mm256_castsi256_pd(_mm256_andnot_si256(broken, placed)),
			       _mm256_set1_pd(-0.0)) &&
	       _mm256_testz_si256(quad->odd_bits, bounds->checked);
}

/* Negative in the lanes whose data is not all in the range. */
static __rte_always_inline __m256i
quad_outside(const struct quad *quad, __m256i start, __m256i end)
{
	return (quad->data - start) | (end - (quad->data + quad->len));
}

/* A batch that is being extended by vectors. Until then each packet took one segment and slot. */
struct cursor {
	struct mlx5_wqe_data_seg *segs;
	struct rte_mbuf **slots;
	__m256i bytes;
};

static __rte_always_inline struct cursor
cursor_open(const struct tx_batch *batch)
{
	return (struct cursor){batch->next_seg - batch->count, batch->next_slot - batch->count,
			       _mm256_setzero_si256()};
}

static __rte_always_inline void
cursor_add(struct cursor *cursor, const struct tx_batch *batch, size_t i, const struct quad *quad,
	   __m256i lkeys)
{
	store_segs(&cursor->segs[i], quad, lkeys);
	_mm256_storeu_si256((__m256i *)&cursor->slots[i],
			    _mm256_loadu_si256((const __m256i *)&batch->pkts[i]));
	cursor->bytes += quad->len;
}

static __rte_always_inline void
cursor_close(const struct cursor *cursor, struct tx_batch *batch, size_t count)
{
	batch->next_seg = &cursor->segs[count];
	batch->next_slot = &cursor->slots[count];
	batch->count = count;
	batch->bytes += sum_lanes(cursor->bytes);
}

static __rte_always_inline void
add_vectors(struct rdmapmd_tx_ring *ring, struct tx_batch *batch, bool offloads, bool inlining)
{
	const struct bounds bounds = load_bounds(ring, batch, offloads, inlining, true);
	const __m256i start = _mm256_set1_epi64x((int64_t)ring->mp2mr.last.start);
	const __m256i end = _mm256_set1_epi64x((int64_t)ring->mp2mr.last.end);
	const __m256i lkey = _mm256_set1_epi32((int32_t)ring->mp2mr.last_lkey);
	const __m256i pool = _mm256_set1_epi64x((intptr_t)ring->simple_pool);
	struct cursor cursor = cursor_open(batch);
	size_t i;

	for (i = batch->count; i <= batch->limit - TX_VECTOR_WIDTH; i += TX_VECTOR_WIDTH) {
		struct quad quad = load_quad(&batch->pkts[i], bounds.expected);

		if (unlikely(!quad_is_good(&quad, &bounds, quad_outside(&quad, start, end),
					   _mm256_cmpeq_epi64(quad.pool, pool))))
			break;
		cursor_add(&cursor, batch, i, &quad, lkey);
	}
	cursor_close(&cursor, batch, i);
}

/* Try the table's entries on all four packets. Returns as quad_outside(). */
static __rte_always_inline __m256i
find_lkeys(const struct rdmapmd_mp2mr *table, const struct quad *quad, __m256i *lkeys)
{
	const __m256d all = _mm256_set1_pd(-0.0);
	__m256d missing = all;
	__m256d found = all;

	for (size_t slot = 0; slot < MIXED_ENTRIES; slot++) {
		__m256d outside = _mm256_castsi256_pd(
			quad_outside(quad, _mm256_set1_epi64x((int64_t)table->start[slot]),
				     _mm256_set1_epi64x((int64_t)table->end[slot])));

		found = _mm256_blendv_pd(
			_mm256_castsi256_pd(_mm256_set1_epi32((int32_t)table->lkey[slot])), found,
			outside);
		missing = _mm256_and_pd(missing, outside);
		if (_mm256_testz_pd(missing, all))
			break;
	}
	*lkeys = _mm256_castpd_si256(found);
	return _mm256_castpd_si256(missing);
}

static __rte_always_inline void
add_mixed_vectors(struct rdmapmd_tx_ring *ring, struct tx_batch *batch, bool offloads,
		  bool inlining)
{
	const struct bounds bounds = load_bounds(ring, batch, offloads, inlining, false);
	struct cursor cursor = cursor_open(batch);
	uintptr_t data;
	size_t i;

	for (i = batch->count; i <= batch->limit - TX_VECTOR_WIDTH; i += TX_VECTOR_WIDTH) {
		struct quad quad = load_quad(&batch->pkts[i], bounds.expected);
		__m256i lkeys;

		if (!quad_is_good(&quad, &bounds, find_lkeys(&ring->mp2mr, &quad, &lkeys),
				  _mm256_set1_epi64x(-1)))
			break;
		cursor_add(&cursor, batch, i, &quad, lkeys);
	}
	if (i == batch->count)
		return;
	cursor_close(&cursor, batch, i);
	tx_batch_end_simple(ring, batch);
	/* The next burst may be simple, and will then look for its region here. */
	data = rte_pktmbuf_mtod(batch->pkts[i - 1], uintptr_t);
	mp2mr_set_last(&ring->mp2mr,
		       scan_table(&ring->mp2mr, data, data + batch->pkts[i - 1]->data_len));
}

/* Copies whole vectors: the mbuf ring and a mempool cache both have slack behind them. */
static __rte_always_inline void
copy_mbufs(void **to, struct rte_mbuf **from, size_t count)
{
	size_t i = 0;

	do {
		__m256i low = _mm256_loadu_si256((const __m256i *)&from[i]);
		__m256i high = _mm256_loadu_si256((const __m256i *)&from[i + 4]);

		_mm256_storeu_si256((__m256i *)&to[i], low);
		_mm256_storeu_si256((__m256i *)&to[i + 4], high);
		i += 8;
	} while (i < count);
}

static_assert(RTE_SIZEOF_FIELD(struct rte_mempool_cache, objs) >=
		      (RTE_MEMPOOL_CACHE_MAX_SIZE * 3 / 2 + 8) * sizeof(void *),
	      "a full cache has slack");

#define TX_VECTOR_VARIANT(add, offloads, inlining) \
	((struct tx_variant){offloads, inlining, scan_table, add, add_mixed_vectors, copy_mbufs})

/* Define the burst function @name. It picks by size between two short cuts and the whole body. */
#define TX_VECTOR_BURST(name, add, offloads)                                                       \
	static __rte_noinline uint16_t name##_general(struct rdmapmd_tx_ring *ring,                \
						      struct rte_mbuf **pkts, uint16_t count)      \
	{                                                                                          \
		return tx_burst(ring, pkts, count, TX_VECTOR_VARIANT(add, offloads, false));       \
	}                                                                                          \
	static __rte_noinline uint16_t name##_few(struct rdmapmd_tx_ring *ring,                    \
						  struct rte_mbuf **pkts, uint16_t count)          \
	{                                                                                          \
		return tx_burst_simple(ring, pkts, count,                                          \
				       (struct tx_variant){offloads, .copy_mbufs = copy_mbufs},    \
				       name##_general);                                            \
	}                                                                                          \
	static __rte_noinline uint16_t name##_many(struct rdmapmd_tx_ring *ring,                   \
						   struct rte_mbuf **pkts, uint16_t count)         \
	{                                                                                          \
		return tx_burst_simple(ring, pkts, count, TX_VECTOR_VARIANT(add, offloads, false), \
				       name##_general);                                            \
	}                                                                                          \
	uint16_t name(void *queue, struct rte_mbuf **pkts, uint16_t count)                         \
	{                                                                                          \
		if (count - TX_VECTOR_WIDTH <= HW_EMPW_MAX_PACKETS - TX_VECTOR_WIDTH)              \
			return name##_many(queue, pkts, count);                                    \
		if (count - 1U < TX_VECTOR_WIDTH)                                                  \
			return name##_few(queue, pkts, count);                                     \
		return name##_general(queue, pkts, count);                                         \
	}

#endif
