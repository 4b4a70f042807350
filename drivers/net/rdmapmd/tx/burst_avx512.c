/* SPDX-License-Identifier: BSD-3-Clause */
/* The Tx burst with AVX-512: four packets in a vector, and an mbuf's first line in one load. */
#include <rte_vect.h>

#include "tx.h"

#define TX_BURST rdmapmd_tx_burst_avx512
#define TX_LANES 4
typedef __m512i tx_lanes;

#define lanes_of(low, high) _mm512_broadcast_i32x4(_mm_set_epi64x((int64_t)(high), (int64_t)(low)))
#define lanes_load(words) _mm512_broadcast_i32x4(_mm_load_si128((const __m128i *)(words)))
#define lanes_add _mm512_add_epi64
#define lanes_above(a, b) _mm512_maskz_set1_epi64(_mm512_cmpgt_epi64_mask(a, b), -1)
#define lanes_share_bits(a, b) (_mm512_test_epi64_mask(a, b) != 0)

/* Of two mbufs: buf_addr and the word with data_len of each, and then the front of each. */
static __rte_always_inline __m512i
load_pair(struct rte_mbuf *const *pkts)
{
	return _mm512_permutex2var_epi64(_mm512_loadu_si512(pkts[0]),
					 _mm512_setr_epi64(0, 5, 8, 13, 2, 3, 10, 11),
					 _mm512_loadu_si512(pkts[1]));
}

static __rte_always_inline tx_lanes
lanes_gather(struct rte_mbuf *const *pkts, tx_lanes *front)
{
	__m512i first = load_pair(pkts);
	__m512i second = load_pair(pkts + 2);

	*front = _mm512_shuffle_i64x2(first, second, _MM_SHUFFLE(3, 2, 3, 2));
	return (_mm512_shuffle_i64x2(first, second, _MM_SHUFFLE(1, 0, 1, 0)) &
		lanes_of(UINT64_MAX, UINT16_MAX)) +
	       (*front & lanes_of(UINT16_MAX, 0));
}

static __rte_always_inline void
lanes_store(struct hw_data_seg *segs, size_t stride, tx_lanes lanes)
{
	lanes = _mm512_shuffle_epi8(lanes, lanes_of(HW_SEG_SWAP_LOW, HW_SEG_SWAP_HIGH));
	if (stride == 1) {
		_mm512_storeu_si512(segs, lanes);
		return;
	}
	_mm256_storeu2_m128i((__m128i *)&segs[stride], (__m128i *)segs,
			     _mm512_castsi512_si256(lanes));
	_mm256_storeu2_m128i((__m128i *)&segs[3 * stride], (__m128i *)&segs[2 * stride],
			     _mm512_extracti64x4_epi64(lanes, 1));
}

#include "burst.h"
