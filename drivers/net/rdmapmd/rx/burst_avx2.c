/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX2 Rx burst. */
#include "avx.h"

static __rte_always_inline __m256i
plain_fields(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, 0, 1, Z, Z, Z, Z, Z, Z, 2, 3,
					       Z, Z, 7, 6, Z, Z, 7, 6, 11, 10, hash ? 15 : Z,
					       hash ? 14 : Z, hash ? 13 : Z, hash ? 12 : Z);

	return _mm256_shuffle_epi8(gather_words(cqe, header_mask, hash), place);
}

#define RX_BURST rdmapmd_rx_burst_avx2
#include "vector.h"
