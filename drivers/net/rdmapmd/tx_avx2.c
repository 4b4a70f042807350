/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX2 Tx burst: it checks four mbufs at a time and writes their data segments. */
#include "avx2.h"

#include "tx_burst.h"

#define FIELD(name) offsetof(struct rte_mbuf, name)
static_assert(FIELD(buf_addr) == 0 && FIELD(data_off) == 16 && FIELD(refcnt) == 18 &&
		      FIELD(nb_segs) == 20 && FIELD(ol_flags) == 24 && FIELD(data_len) == 40 &&
		      FIELD(pool) == 56,
	      "the transposition assumes this mbuf layout");

/* In the word at data_off: the bits that are set only if refcnt or nb_segs is above 1. */
#define SHARED_OR_CHAINED INT64_C(0x0000fffefffe0000)
#define LOW_HALVES 0x20
#define HIGH_HALVES 0x31

static __rte_always_inline __m256i
load_half(const struct rte_mbuf *mbuf, size_t half)
{
	return _mm256_loadu_si256((const __m256i *)mbuf + half);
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
		unsigned int hits = 0xff ^ (_mm256_movemask_pd(_mm256_castsi256_pd(low)) |
					    _mm256_movemask_pd(_mm256_castsi256_pd(high)) << 4);

		if (hits != 0)
			return (int)slot + __builtin_ctz(hits);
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

static __rte_always_inline void
add_vectors(struct rdmapmd_txq *txq, struct tx_batch *batch, bool offloads, bool inlining)
{
	const struct rdmapmd_mp2mr *table = &txq->mp2mr;
	const uint64_t flags =
		RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL | (offloads ? txq->offloads : 0);
	const __m256i checked = _mm256_setr_epi64x(0, 0, SHARED_OR_CHAINED, (int64_t)flags);
	const __m256i expected = _mm256_setr_epi64x(0, 0, 0, offloads ? (int64_t)batch->flags : 0);
	const __m256i start = _mm256_set1_epi64x((int64_t)table->start[table->last]);
	const __m256i end = _mm256_set1_epi64x((int64_t)table->end[table->last]);
	const __m256i lkey = _mm256_set1_epi32((int32_t)table->lkey[table->last]);
	const __m256i pool = _mm256_set1_epi64x((intptr_t)txq->simple_pool);
	const __m256i min_len = _mm256_set1_epi64x(
		inlining ? RTE_MAX(txq->max_inline + 1, TX_MIN_LEN) : TX_MIN_LEN);
	const __m256i max_len =
		_mm256_set1_epi64x(atomic_load_explicit(&txq->max_len, memory_order_relaxed));
	struct mlx5_wqe_data_seg *segs = batch->next_seg - batch->count;
	__m256i bytes = _mm256_setzero_si256();
	size_t last = batch->limit - TX_VECTOR_WIDTH;
	size_t i;

	for (i = batch->count; i <= last; i += TX_VECTOR_WIDTH) {
		struct quad quad = load_quad(&batch->pkts[i], expected);
		/* A difference is negative where a bound is broken. */
		__m256i broken = (quad.data - start) | (end - quad.data - quad.len) |
				 (quad.len - min_len) | (max_len - quad.len);
		__m256i good = _mm256_andnot_si256(broken, _mm256_cmpeq_epi64(quad.pool, pool));

		if (unlikely(_mm256_movemask_pd(_mm256_castsi256_pd(good)) != 0xf ||
			     !_mm256_testz_si256(quad.odd_bits, checked)))
			break;
		store_segs(&segs[i], &quad, lkey);
		memcpy(&batch->slots[i], &batch->pkts[i], sizeof(__m256i));
		bytes = _mm256_add_epi64(bytes, quad.len);
	}
	batch->next_seg = &segs[i];
	batch->count = i;
	batch->bytes += sum_lanes(bytes);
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

#define VARIANT(offloads, inlining) \
	((struct tx_variant){offloads, inlining, scan_table, add_vectors, copy_mbufs})

uint16_t
rdmapmd_tx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return tx_burst(queue, pkts, count, VARIANT(false, false));
}

uint16_t
rdmapmd_tx_burst_avx2_offloads(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return tx_burst(queue, pkts, count, VARIANT(true, false));
}

uint16_t
rdmapmd_tx_burst_avx2_inline(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return tx_burst(queue, pkts, count, VARIANT(true, true));
}

AVX2_END
