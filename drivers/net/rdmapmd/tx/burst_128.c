/* SPDX-License-Identifier: BSD-3-Clause */
/* The Tx burst with 128-bit vectors, a packet in each: SSE4.2 or NEON. */
#include <rte_vect.h>

#include "tx.h"

#define TX_BURST rdmapmd_tx_burst_128
#define TX_LANES 1

#ifdef RTE_ARCH_X86_64
typedef __m128i tx_lanes;

#define lanes_of(low, high) _mm_set_epi64x((int64_t)(high), (int64_t)(low))
#define lanes_load(words) _mm_load_si128((const __m128i *)(words))
#define lanes_add _mm_add_epi64
#define lanes_above _mm_cmpgt_epi64
#define lanes_share_bits(a, b) (!_mm_testz_si128(a, b))
#define lanes_store(segs, stride, lanes) \
	_mm_storeu_si128((void *)(segs), \
			 _mm_shuffle_epi8(lanes, lanes_of(HW_SEG_SWAP_LOW, HW_SEG_SWAP_HIGH)))

static __rte_always_inline tx_lanes
lanes_gather(struct rte_mbuf *const *pkts, tx_lanes *front)
{
	const __m128i *mbuf = (const __m128i *)pkts[0];

	*front = mbuf[1];
	return _mm_loadl_epi64(mbuf) +
	       (_mm_blend_epi16(mbuf[2], *front, 1) & lanes_of(UINT16_MAX, UINT16_MAX));
}

#else
typedef uint64x2_t tx_lanes;

#define lanes_of(low, high) vcombine_u64(vcreate_u64(low), vcreate_u64(high))
#define lanes_load vld1q_u64
#define lanes_add vaddq_u64
#define lanes_above(a, b) vcgtq_s64((int64x2_t)(a), (int64x2_t)(b))
#define lanes_share_bits(a, b)                                                                 \
	(vgetq_lane_u64(vreinterpretq_u64_u32(                                                 \
				vpmaxq_u32((uint32x4_t)((a) & (b)), (uint32x4_t)((a) & (b)))), \
			0) != 0)
#define lanes_store(segs, stride, lanes)         \
	vst1q_u8((uint8_t *)(segs),              \
		 vqtbl1q_u8((uint8x16_t)(lanes), \
			    (uint8x16_t)lanes_of(HW_SEG_SWAP_LOW, HW_SEG_SWAP_HIGH)))

static __rte_always_inline tx_lanes
lanes_gather(struct rte_mbuf *const *pkts, tx_lanes *front)
{
	const uint8_t *mbuf = (const uint8_t *)pkts[0];
	uint8x16_t counts = vld1q_u8(mbuf + 16);
	uint16x8_t words =
		vcopyq_laneq_u16((uint16x8_t)vld1q_u8(mbuf + 32), 0, (uint16x8_t)counts, 0);

	*front = (tx_lanes)counts;
	return lanes_of((uintptr_t)pkts[0]->buf_addr, 0) + ((tx_lanes)words & UINT16_MAX);
}
#endif

#include "burst.h"
