/* SPDX-License-Identifier: BSD-3-Clause */
#include "tx.h"

const struct rdmapmd_tx_variant rdmapmd_tx_variants[] = {
	{"Scalar", rdmapmd_tx_burst_scalar},
#ifdef RTE_ARCH_X86_64
	{"Vector SSE", rdmapmd_tx_burst_128},
	{"Vector AVX2", rdmapmd_tx_burst_avx2},
	[512 / 128] = {"Vector AVX512", rdmapmd_tx_burst_avx512},
#else
	{"Vector Neon", rdmapmd_tx_burst_128},
#endif
};
