/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX2 Rx burst. */
#include "os/simd.h"

VECTOR_BEGIN(VECTOR_AVX2)
#include "vector.h"

static __rte_always_inline __m256i
plain_fields(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, 0, 1, Z, Z, Z, Z, Z, Z, 2, 3,
					       Z, Z, 7, 6, Z, Z, 7, 6, 11, 10, hash ? 15 : Z,
					       hash ? 14 : Z, hash ? 13 : Z, hash ? 12 : Z);

	return _mm256_shuffle_epi8(gather_words(cqe, header_mask, hash), place);
}

static __rte_always_inline void
take_minis(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, __m256i shared,
	   __m256i *sum, unsigned int features)
{
#pragma GCC unroll 8
	for (size_t j = 0; j < HW_MINIS; j++)
		take_mini(ring, span, i + j, &ring->run.minis[j], shared, sum, features);
}

static __rte_always_inline void
post_mbufs(const struct refill *refill, size_t count)
{
#pragma GCC unroll 2
	for (size_t i = 0; i < count; i += RX_REFILL_STEP)
		post_four(refill, i);
}

uint16_t
rdmapmd_rx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return rx_burst(queue, pkts, count);
}

VECTOR_END
