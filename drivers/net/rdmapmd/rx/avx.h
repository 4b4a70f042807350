/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps of vector.h that AVX2 and AVX-512 share. */
#ifndef RDMAPMD_RX_AVX_H
#define RDMAPMD_RX_AVX_H

#include <rte_vect.h>

#include "decode.h"

typedef __m256i rx_fields;

#define Z (-1) /* a shuffle index that gives zero */
#define fields_load(address) _mm256_loadu_si256((const __m256i *)(address))
#define fields_store(address, fields) _mm256_storeu_si256((__m256i *)(address), fields)
#define fields_add _mm256_add_epi32
#define fields_or _mm256_or_si256
#define fields_flags(fields) _mm256_extract_epi32(fields, 2)
#define fields_word _mm256_extract_epi32
#define SWAP_ADDRESSES               \
	_mm256_broadcastsi128_si256( \
		_mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8))

static __rte_always_inline __m256i
fields_of(uint64_t ol_flags, uint32_t packet_type, uint16_t vlan)
{
	return _mm256_setr_epi64x(0, ol_flags, packet_type, (uint64_t)vlan << 16);
}

static __rte_always_inline __m256i
mini_fields(const struct hw_mini_cqe *mini)
{
	return _mm256_shuffle_epi8(_mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)mini)),
				   _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z,
						    Z, Z, Z, Z, 7, 6, Z, Z, 7, 6, Z, Z, 3, 2, 1,
						    0));
}

static __rte_always_inline void
post_four(void **source, struct rte_mbuf **slots, struct hw_data_seg *wqes, uint64_t len_lkey,
	  uint64_t data_offset)
{
	__m256i mbufs = fields_load(source);
	__m256i data = _mm256_shuffle_epi8(mbufs + _mm256_set1_epi64x(data_offset), SWAP_ADDRESSES);

	data = _mm256_permute4x64_epi64(data, _MM_SHUFFLE(3, 1, 2, 0));
	fields_store(slots, mbufs);
	fields_store(&wqes[0], _mm256_unpacklo_epi64(_mm256_set1_epi64x(len_lkey), data));
	fields_store(&wqes[2], _mm256_unpackhi_epi64(_mm256_set1_epi64x(len_lkey), data));
}

#endif
