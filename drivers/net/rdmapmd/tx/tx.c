/* SPDX-License-Identifier: BSD-3-Clause */
#include "tx.h"

enum {
	SCALAR,
	AVX2, /* and then its twin with offloads */
	AVX2_INLINE = 3,
	AVX512
};

const struct rdmapmd_tx_variant rdmapmd_tx_variants[] = {
	{"Scalar", rdmapmd_tx_burst_scalar},
#ifdef RTE_ARCH_X86_64
	{"Vector AVX2", rdmapmd_tx_burst_avx2},
	{"Vector AVX2", rdmapmd_tx_burst_avx2_offloads},
	{"Vector AVX2", rdmapmd_tx_burst_avx2_inline},
	{"Vector AVX512", rdmapmd_tx_burst_avx512},
	{"Vector AVX512", rdmapmd_tx_burst_avx512_offloads},
#endif
};

uint8_t
rdmapmd_tx_choose(void *const *queues, uint16_t count, unsigned int width)
{
	bool offloads = false;

	if (width < 256)
		return SCALAR;
	for (uint16_t i = 0; i < count; i++) {
		const struct rdmapmd_tx_ring *ring = queues[i];

		if (!ring->empw || ring->max_inline != 0)
			return ring->empw ? AVX2_INLINE : SCALAR;
		offloads |= ring->offloads != 0;
	}
	return (width == 512 ? AVX512 : AVX2) + offloads;
}
