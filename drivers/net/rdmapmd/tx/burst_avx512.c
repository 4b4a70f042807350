/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX-512 Tx bursts: as the AVX2 ones, but an mbuf's first cache line is one vector. */
#include "avx2.h"
#include "vector.h"

/* Two mbufs side by side, in 32-bit words: length, segments and address of each, then the rest. */
static __rte_always_inline __m512i
load_pair(struct rte_mbuf *const *pkts)
{
	const __m512i words =
		_mm512_setr_epi32(10, 5, 0, 1, 26, 21, 16, 17, 7, 14, 4, 15, 23, 30, 20, 31);

	return _mm512_permutex2var_epi32(_mm512_loadu_si512(pkts[0]), words,
					 _mm512_loadu_si512(pkts[1]));
}

/* The same four words for each packet. */
static __rte_always_inline __m512i
repeat(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	return _mm512_broadcast_i32x4(_mm_setr_epi32((int)a, (int)b, (int)c, (int)d));
}

static __rte_always_inline __m512i
repeat_wide(uint64_t low, uint64_t high)
{
	return _mm512_broadcast_i32x4(_mm_set_epi64x((int64_t)high, (int64_t)low));
}

/* Each packet has 16 bytes in each of two vectors. One of them becomes its data segment. */
static __rte_always_inline void
add_wide(struct rdmapmd_tx_ring *ring, struct tx_empw *empw, bool offloads,
	 bool inlining __rte_unused)
{
	const uint64_t pool = (uintptr_t)ring->simple_pool;
	const uint64_t flags =
		RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL | (offloads ? ring->offloads : 0);
	/* The rest: upper flags, half of the pool, data_off and refcnt, the other half. */
	const __m512i expected =
		repeat(offloads ? empw->flags >> 32 : 0, pool, 1U << 16, pool >> 32);
	const __m512i checked =
		repeat(flags >> 32, UINT32_MAX, (uint32_t)UINT16_MAX << 16, UINT32_MAX);
	/* The segment count lies above the length, so that one comparison checks both. */
	const uint64_t one_segment = UINT64_C(1) << 32;
	const __m512i lowest = repeat_wide(one_segment | TX_MIN_LEN, ring->mp2mr.last.start);
	const __m512i highest = repeat_wide(
		one_segment | atomic_load_explicit(&ring->max_len, memory_order_relaxed),
		ring->mp2mr.last.end);
	const __m512i lkey = _mm512_set1_epi32((int32_t)ring->mp2mr.last_lkey);
	const __m512i swap = _mm512_broadcast_i32x4(TX_SEG_SWAP);
	const __m512i len_up = _mm512_broadcast_i32x4(
		_mm_setr_epi8(-1, -1, -1, -1, -1, -1, -1, -1, 0, 1, -1, -1, -1, -1, -1, -1));
	struct mlx5_wqe_data_seg *segs = empw->next_seg - empw->count;
	struct rte_mbuf **slots = empw->next_slot - empw->count;
	__m512i bytes = _mm512_setzero_si512();
	size_t i;

	for (i = empw->count; i <= empw->limit - TX_VECTOR_WIDTH; i += TX_VECTOR_WIDTH) {
		__m512i first = load_pair(&empw->pkts[i]);
		__m512i second = load_pair(&empw->pkts[i + 2]);
		__m512i seg = _mm512_shuffle_i64x2(first, second, _MM_SHUFFLE(1, 0, 1, 0));
		__m512i rest = _mm512_shuffle_i64x2(first, second, _MM_SHUFFLE(3, 2, 3, 2));
		__m512i len;
		__mmask8 good;

		seg = (seg & repeat(UINT16_MAX, UINT16_MAX, UINT32_MAX, UINT32_MAX)) +
		      (rest & repeat(0, 0, UINT16_MAX, 0));
		len = _mm512_shuffle_epi8(seg, len_up);
		good = _mm512_testn_epi64_mask(rest ^ expected, checked);
		good = _mm512_mask_cmpge_epu64_mask(good, seg, lowest);
		good = _mm512_mask_cmple_epu64_mask(good, seg + len, highest);
		if (unlikely(good != UINT8_MAX))
			break;
		_mm512_storeu_si512(
			&segs[i],
			_mm512_shuffle_epi8(_mm512_mask_mov_epi32(seg, 0x2222, lkey), swap));
		lanes_store(&slots[i], lanes_load(&empw->pkts[i]));
		bytes += len;
	}
	empw->next_seg = &segs[i];
	empw->next_slot = &slots[i];
	empw->count = i;
	empw->bytes += _mm512_reduce_add_epi64(bytes);
}

TX_VECTOR_BURST(rdmapmd_tx_burst_avx512, add_wide, false)
TX_VECTOR_BURST(rdmapmd_tx_burst_avx512_offloads, add_wide, true)
