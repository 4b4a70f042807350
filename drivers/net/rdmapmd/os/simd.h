/* SPDX-License-Identifier: BSD-3-Clause */
/* The choice of an instruction set. meson.build gives the vector files the same extensions. */
#ifndef RDMAPMD_OS_SIMD_H
#define RDMAPMD_OS_SIMD_H

#include <rte_cpuflags.h>
#include <rte_vect.h>

#define CPU_HAS(flag) (rte_cpu_get_flag_enabled(RTE_CPUFLAG_##flag) == 1)

/* The widest vectors, in bits, that EAL allows and this CPU has. 0: none. */
static inline unsigned int
rdmapmd_simd_width(void)
{
	unsigned int width = 0;

#ifdef RTE_ARCH_X86_64
	width = CPU_HAS(AVX2) && CPU_HAS(BMI1) && CPU_HAS(MOVBE) ? 256 : 128;
	if (width == 256 && CPU_HAS(AVX512F) && CPU_HAS(AVX512BW) && CPU_HAS(AVX512VL) &&
	    CPU_HAS(AVX512VBMI))
		width = 512;
#elif defined(RTE_ARCH_ARM64)
	width = 128;
#endif
	width = RTE_MIN(width, rte_vect_get_max_simd_bitwidth());
	return width >= 128 ? width : 0;
}

#endif
