/* SPDX-License-Identifier: BSD-3-Clause */
/* The Tx burst with AVX2: two packets in a vector. */
#include <rte_vect.h>

#include "tx.h"

#define TX_BURST rdmapmd_tx_burst_avx2
#define TX_LANES 2
typedef __m256i tx_lanes;

#define lanes_load(words) _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)(words)))
#define lanes_add _mm256_add_epi64
#define lanes_above _mm256_cmpgt_epi64
#define lanes_share_bits(a, b) (!_mm256_testz_si256(a, b))

static __rte_always_inline tx_lanes
load_both(struct rte_mbuf *const *pkts, size_t part)
{
	return _mm256_loadu2_m128i((const __m128i *)pkts[1] + part,
				   (const __m128i *)pkts[0] + part);
}

static __rte_always_inline tx_lanes
lanes_gather(struct rte_mbuf *const *pkts, tx_lanes *front)
{
	*front = load_both(pkts, 1);
	return (load_both(pkts, 0) & _mm256_setr_epi64x(-1, 0, -1, 0)) +
	       (_mm256_blend_epi32(load_both(pkts, 2), *front, 0x33) & UINT16_MAX);
}

static __rte_always_inline void
lanes_store(struct hw_data_seg *segs, size_t stride, tx_lanes lanes)
{
	lanes = _mm256_shuffle_epi8(lanes, _mm256_setr_epi64x(HW_SEG_SWAP_LOW, HW_SEG_SWAP_HIGH,
							      HW_SEG_SWAP_LOW, HW_SEG_SWAP_HIGH));
	if (stride == 1)
		_mm256_storeu_si256((__m256i *)segs, lanes);
	else
		_mm256_storeu2_m128i((__m128i *)&segs[stride], (__m128i *)segs, lanes);
}

#include "burst.h"
