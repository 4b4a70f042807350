/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX2 Rx burst. */
#include "avx.h"

/* Load 16 bytes of a CQE, so that the word at @offset is in lane @lane. */
#define LOAD_WORD(cqe, offset, lane) \
	_mm_loadu_si128(             \
		(const __m128i *)((const char *)(cqe) + (offset) - (lane) * sizeof(uint32_t)))

/* Both halves get the words: header info, byte count, headers and VLAN tag, hash. */
static __rte_always_inline __m256i
plain_fields(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, 0, 1, Z, Z, Z, Z, Z, Z, 2, 3,
					       Z, Z, 7, 6, Z, Z, 7, 6, 11, 10, hash ? 15 : Z,
					       hash ? 14 : Z, hash ? 13 : Z, hash ? 12 : Z);
	__m128i words = LOAD_WORD(cqe, offsetof(struct hw_cqe, headers), 2);

	words = _mm_blend_epi32(words, LOAD_WORD(cqe, offsetof(struct hw_cqe, byte_count), 1), 2);
	words = _mm_blend_epi32(words, LOAD_WORD(rx_header_info(cqe, header_mask), 0, 0), 1);
	if (hash)
		words = _mm_blend_epi32(words, LOAD_WORD(cqe, offsetof(struct hw_cqe, hash), 3), 8);
	return _mm256_shuffle_epi8(_mm256_set_m128i(words, words), place);
}

#define RX_BURST rdmapmd_rx_burst_avx2
#include "vector.h"
