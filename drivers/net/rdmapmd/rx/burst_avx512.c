/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX-512 Rx burst. A CQE, or eight mini-CQEs, is a vector: one permute picks its bytes. */
#include "avx.h"

/* Which of the 32 bytes of fields come from where. */
#define INFO_BYTES 0x00030300u
#define LENGTH_BYTES 0x03300000u
#define VLAN_BYTES 0x0c000000u
#define HASH_BYTES 0xf0000000u

/* The permute for fields whose big-endian sources start at these offsets. */
static __rte_always_inline __m256i
sources(char count, char vlan, char hash)
{
	return _mm256_set_m128i(_mm_setr_epi8(0, 0, 0, 0, count + 3, count + 2, 0, 0, count + 3,
					      count + 2, vlan + 1, vlan, hash + 3, hash + 2,
					      hash + 1, hash),
				_mm_setzero_si128());
}

static __rte_always_inline __m256i
plain_fields(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	const __m256i from_cqe =
		sources(offsetof(struct hw_cqe, byte_count), offsetof(struct hw_cqe, vlan),
			offsetof(struct hw_cqe, hash));
	const __m256i from_info =
		_mm256_setr_epi16(0, 0, 0, 0, 0x0100, 0, 0, 0, 0x0302, 0, 0, 0, 0, 0, 0, 0);
	__m512i fields = _mm512_maskz_permutexvar_epi8(
		LENGTH_BYTES | VLAN_BYTES | (hash ? HASH_BYTES : 0),
		_mm512_castsi256_si512(from_cqe), _mm512_load_si512(cqe));
	int32_t info;

	memcpy(&info, rx_header_info(cqe, header_mask), sizeof(info));
	return _mm256_mask_shuffle_epi8(_mm512_castsi512_si256(fields), INFO_BYTES,
					_mm256_set1_epi32(info), from_info);
}

static __rte_always_inline __m256i
mini_sources(size_t mini)
{
	size_t start = mini * sizeof(struct hw_mini_cqe);

	return sources((char)(start + offsetof(struct hw_mini_cqe, byte_count)), 0,
		       (char)(start + offsetof(struct hw_mini_cqe, hash)));
}

static __rte_always_inline __m256i
minis_fields(const struct hw_mini_cqe *minis, __m256i shared, __m256i *eight)
{
	const __mmask64 bytes = (LENGTH_BYTES | HASH_BYTES) * (RTE_BIT64(32) + 1);
	__m512i sums = _mm512_setzero_si512();

	for (size_t j = 0; j < HW_MINIS; j += 2) {
		__m512i from = _mm512_inserti64x4(_mm512_castsi256_si512(mini_sources(j)),
						  mini_sources(j + 1), 1);
		__m512i pair = _mm512_add_epi32(
			_mm512_broadcast_i64x4(shared),
			_mm512_maskz_permutexvar_epi8(bytes, from, _mm512_loadu_si512(minis)));

		sums = _mm512_add_epi32(sums, pair);
		eight[j] = _mm512_castsi512_si256(pair);
		eight[j + 1] = _mm512_extracti64x4_epi64(pair, 1);
	}
	return fields_add(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64(sums, 1));
}

static __rte_always_inline void
post_eight(void **source, struct rte_mbuf **slots, struct hw_data_seg *wqes, uint64_t len_lkey,
	   uint64_t data_offset)
{
	const __mmask8 addresses = 0xaa;
	const __m512i rest = _mm512_set1_epi64(len_lkey);
	const __m512i low = _mm512_setr_epi64(0, 0, 0, 1, 0, 2, 0, 3);
	const __m512i high = _mm512_setr_epi64(0, 4, 0, 5, 0, 6, 0, 7);
	__m512i mbufs = _mm512_loadu_si512(source);
	__m512i data = _mm512_shuffle_epi8(mbufs + _mm512_set1_epi64(data_offset),
					   _mm512_broadcast_i64x4(SWAP_ADDRESSES));

	_mm512_storeu_si512(slots, mbufs);
	_mm512_storeu_si512(&wqes[0], _mm512_mask_permutexvar_epi64(rest, addresses, low, data));
	_mm512_storeu_si512(&wqes[4], _mm512_mask_permutexvar_epi64(rest, addresses, high, data));
}

#define RX_BY_EIGHTS
#define RX_BURST rdmapmd_rx_burst_avx512
#include "vector.h"
