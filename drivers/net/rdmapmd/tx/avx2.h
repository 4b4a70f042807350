/* SPDX-License-Identifier: BSD-3-Clause */
/* What vector.h needs of an instruction set, for AVX2. */
#ifndef RDMAPMD_TX_AVX2_H
#define RDMAPMD_TX_AVX2_H

#include "encode.h"

#define TX_LANES 4u
typedef __m256i tx_lanes;

/* The byte order of a data segment: its length is swapped, its lkey already is, its address too. */
#define TX_SEG_SWAP _mm_setr_epi8(3, 2, 1, 0, 4, 5, 6, 7, 15, 14, 13, 12, 11, 10, 9, 8)
#define LOW_HALVES 0x20
#define HIGH_HALVES 0x31

#define lanes_splat(value) _mm256_set1_epi64x((int64_t)(value))
#define lanes_splat_lkey(lkey) _mm256_set1_epi32((int32_t)(lkey))
#define lanes_signs(lanes) _mm256_movemask_pd((__m256d)(lanes))
#define lanes_by_sign(sign, negative, other) \
	_mm256_castpd_si256(                 \
		_mm256_blendv_pd((__m256d)(other), (__m256d)(negative), (__m256d)(sign)))
#define lanes_load(from) _mm256_loadu_si256((const __m256i *)(from))
#define lanes_store(to, lanes) _mm256_storeu_si256((__m256i *)(to), lanes)
#define lanes_all_negative(lanes) _mm256_testc_pd((__m256d)(lanes), _mm256_set1_pd(-0.0))
#define lanes_any_negative(lanes) (!_mm256_testz_pd((__m256d)(lanes), (__m256d)(lanes)))
#define lanes_share_bits(a, b) (!_mm256_testz_si256(a, b))
#define lanes_front(counts, flags) _mm256_setr_epi64x(0, 0, counts, (int64_t)(flags))

static __rte_always_inline uint64_t
lanes_sum(tx_lanes lanes)
{
	__m128i pair = _mm256_castsi256_si128(lanes) + _mm256_extracti128_si256(lanes, 1);

	return _mm_cvtsi128_si64(pair + _mm_unpackhi_epi64(pair, pair));
}

/* In the order 0, 2, 1, 3, which suits the interleave below. */
static __rte_always_inline tx_lanes
lanes_gather(struct rte_mbuf *const *pkts, tx_lanes expected, tx_lanes *data, tx_lanes *len,
	     tx_lanes *pool)
{
	const __m256i *mbufs[] = {(void *)pkts[0], (void *)pkts[1], (void *)pkts[2],
				  (void *)pkts[3]};
	__m256i even = _mm256_unpackhi_epi64(lanes_load(mbufs[0] + 1), lanes_load(mbufs[2] + 1));
	__m256i odd = _mm256_unpackhi_epi64(lanes_load(mbufs[1] + 1), lanes_load(mbufs[3] + 1));
	__m256i front[] = {lanes_load(mbufs[0]), lanes_load(mbufs[1]), lanes_load(mbufs[2]),
			   lanes_load(mbufs[3])};

	*len = _mm256_permute2x128_si256(even, odd, LOW_HALVES) & UINT16_MAX;
	*pool = _mm256_permute2x128_si256(even, odd, HIGH_HALVES);
	even = _mm256_unpacklo_epi64(front[0], front[2]);
	odd = _mm256_unpacklo_epi64(front[1], front[3]);
	*data = _mm256_permute2x128_si256(even, odd, LOW_HALVES) +
		(_mm256_permute2x128_si256(even, odd, HIGH_HALVES) & UINT16_MAX);
	return (front[0] ^ expected) | (front[1] ^ expected) | (front[2] ^ expected) |
	       (front[3] ^ expected);
}

static __rte_always_inline void
lanes_store_segs(struct mlx5_wqe_data_seg *segs, tx_lanes len, tx_lanes lkeys, tx_lanes data)
{
	const __m256i swap = _mm256_broadcastsi128_si256(TX_SEG_SWAP);
	__m256i len_lkey = _mm256_blend_epi32(len, lkeys, 0xaa);

	lanes_store(segs, _mm256_shuffle_epi8(_mm256_unpacklo_epi64(len_lkey, data), swap));
	lanes_store(segs + 2, _mm256_shuffle_epi8(_mm256_unpackhi_epi64(len_lkey, data), swap));
}

#endif
