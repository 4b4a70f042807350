/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Include this first, and end the file with AVX2_END: all in between is compiled for AVX2, the
 * inline functions of other headers too. Every CPU with AVX2 has the other two extensions.
 */
#ifndef RDMAPMD_AVX2_H
#define RDMAPMD_AVX2_H

#include <immintrin.h>

/* DPDK's own inline code stays as the rest of the driver sees it. */
#include <rte_ethdev.h>
#include <rte_mbuf.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,bmi,movbe"))), apply_to = function)
#define AVX2_END _Pragma("clang attribute pop")
#else
#pragma GCC target("avx2,bmi,movbe")
#define AVX2_END
#endif

#endif
