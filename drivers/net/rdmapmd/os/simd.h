/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All between VECTOR_BEGIN() and VECTOR_END is compiled for an instruction set, the inline
 * functions of the headers included there too. The rest of the driver keeps to DPDK's baseline CPU.
 */
#ifndef RDMAPMD_OS_SIMD_H
#define RDMAPMD_OS_SIMD_H

#include <immintrin.h>

/* DPDK's own inline code stays as the rest of the driver sees it. */
#include <rte_ethdev.h>
#include <rte_mbuf.h>

/* burst.c checks the CPU for the same extensions. */
#define VECTOR_AVX2 "avx2,bmi,movbe"
#define VECTOR_AVX512 "avx2,bmi,movbe,avx512f,avx512bw,avx512vl,avx512vbmi"

#define VECTOR_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define VECTOR_BEGIN(set) \
	VECTOR_PRAGMA(clang attribute push(__attribute__((target(set))), apply_to = function))
#define VECTOR_END VECTOR_PRAGMA(clang attribute pop)
#else
#define VECTOR_BEGIN(set) VECTOR_PRAGMA(GCC target(set))
#define VECTOR_END
#endif

#endif
