/* SPDX-License-Identifier: BSD-3-Clause */
/* Vectors of 128 bits, for SSE4.2 and NEON alike. Lanes count from the lowest address. */
#ifndef RDMAPMD_OS_V128_H
#define RDMAPMD_OS_V128_H

#include <rte_byteorder.h>
#include <rte_vect.h>

#if defined(RTE_ARCH_X86_64)
#define RDMAPMD_HAS_V128
#define RDMAPMD_V128_NAME "SSE"
typedef __m128i v128;
#define v128_load(address) _mm_loadu_si128((const __m128i *)(address))
#define v128_load64(address) _mm_loadl_epi64((const __m128i *)(address))
#define v128_store(address, v) _mm_storeu_si128((__m128i *)(address), v)
#define v128_from64(low, high) _mm_set_epi64x(high, low)
#define v128_lane32 _mm_extract_epi32
#define v128_with32 _mm_insert_epi32
#define v128_add32 _mm_add_epi32
#define v128_add64 _mm_add_epi64
#define v128_shuffle _mm_shuffle_epi8
#define v128_zip_lo64 _mm_unpacklo_epi64
#define v128_zip_hi64 _mm_unpackhi_epi64
#elif defined(RTE_ARCH_ARM64) && RTE_BYTE_ORDER == RTE_LITTLE_ENDIAN
#define RDMAPMD_HAS_V128
#define RDMAPMD_V128_NAME "Neon"
typedef uint8x16_t v128;
#define v128_load(address) vld1q_u8((const uint8_t *)(address))
#define v128_load64(address) vcombine_u8(vld1_u8((const uint8_t *)(address)), vdup_n_u8(0))
#define v128_store(address, v) vst1q_u8((uint8_t *)(address), v)
#define v128_from64(low, high) vcombine_u8(vcreate_u8(low), vcreate_u8(high))
#define v128_lane32(v, lane) vgetq_lane_u32((uint32x4_t)(v), lane)
#define v128_with32(v, word, lane) ((v128)vsetq_lane_u32(word, (uint32x4_t)(v), lane))
#define v128_add32(a, b) ((v128)vaddq_u32((uint32x4_t)(a), (uint32x4_t)(b)))
#define v128_add64(a, b) ((v128)vaddq_u64((uint64x2_t)(a), (uint64x2_t)(b)))
#define v128_shuffle vqtbl1q_u8
#define v128_zip_lo64(a, b) ((v128)vzip1q_u64((uint64x2_t)(a), (uint64x2_t)(b)))
#define v128_zip_hi64(a, b) ((v128)vzip2q_u64((uint64x2_t)(a), (uint64x2_t)(b)))
#endif

/* A constant. As an index of v128_shuffle(), -1 gives zero. */
struct v128_constant {
	int8_t bytes[16];
};
#define v128_bytes(...)                           \
	v128_load((&(const struct v128_constant){ \
		.bytes = {__VA_ARGS__},           \
	}))

#endif
