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

static __rte_always_inline __m256i
minis_fields(const struct hw_mini_cqe *minis, __m256i shared, __m256i *eight)
{
	__m256i sum = _mm256_setzero_si256();

	for (size_t j = 0; j < HW_MINIS; j++) {
		eight[j] = fields_add(shared, mini_fields(&minis[j]));
		sum = fields_add(sum, eight[j]);
	}
	return sum;
}

static __rte_always_inline void
post_mbufs(void **source, struct rte_mbuf **slots, struct mlx5_wqe_data_seg *wqes, size_t count,
	   uint64_t len_lkey, uint64_t data_offset)
{
	size_t i = count % 8;

	if (i != 0)
		post_four(source, slots, wqes, len_lkey, data_offset);
	for (; i < count; i += 8) {
		post_four(&source[i], &slots[i], &wqes[i], len_lkey, data_offset);
		post_four(&source[i + 4], &slots[i + 4], &wqes[i + 4], len_lkey, data_offset);
	}
}

#define RX_BURST rdmapmd_rx_burst_avx2
#include "vector.h"
