/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX-512 Rx burst. A CQE is one vector, and one permute picks its bytes. */
#include "avx.h"

/* Which of the 32 bytes of fields come from where. */
#define INFO_BYTES 0x00030300u
#define LENGTH_BYTES 0x03300000u
#define VLAN_BYTES 0x0c000000u
#define HASH_BYTES 0xf0000000u

static __rte_always_inline __m256i
plain_fields(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	const char count = offsetof(struct hw_cqe, byte_count);
	const char vlan = offsetof(struct hw_cqe, vlan);
	const char rss = offsetof(struct hw_cqe, hash);
	const __m256i from_cqe = _mm256_set_m128i(
		_mm_setr_epi8(0, 0, 0, 0, count + 3, count + 2, 0, 0, count + 3, count + 2,
			      vlan + 1, vlan, rss + 3, rss + 2, rss + 1, rss),
		_mm_setzero_si128());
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

#define RX_BURST rdmapmd_rx_burst_avx512
#include "vector.h"
