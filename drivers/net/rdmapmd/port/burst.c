/* SPDX-License-Identifier: BSD-3-Clause */
#include "burst.h"

#include <rte_cpuflags.h>
#include <rte_vect.h>

#include "rx/striding.h"
#include "rxq.h"
#include "txq.h"

enum {
	TX_SCALAR,
	TX_AVX2,
	TX_AVX2_OFFLOADS,
	TX_AVX2_INLINE,
	TX_AVX512,
	TX_AVX512_OFFLOADS
};

const struct rdmapmd_burst rdmapmd_tx_bursts[] = {
	[TX_SCALAR] = {"Scalar", rdmapmd_tx_burst_scalar},
#ifdef RTE_ARCH_X86_64
	[TX_AVX2] = {"Vector AVX2", rdmapmd_tx_burst_avx2},
	[TX_AVX2_OFFLOADS] = {"Vector AVX2", rdmapmd_tx_burst_avx2_offloads},
	[TX_AVX2_INLINE] = {"Vector AVX2", rdmapmd_tx_burst_avx2_inline},
	[TX_AVX512] = {"Vector AVX512", rdmapmd_tx_burst_avx512},
	[TX_AVX512_OFFLOADS] = {"Vector AVX512", rdmapmd_tx_burst_avx512_offloads},
#endif
};

static bool
may_use_avx2(void)
{
#ifdef RTE_ARCH_X86_64
	return rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_BMI1) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_MOVBE) == 1;
#else
	return false;
#endif
}

static bool
may_use_avx512(void)
{
#ifdef RTE_ARCH_X86_64
	return rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_512 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX512F) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX512BW) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX512VL) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX512VBMI) == 1;
#else
	return false;
#endif
}

static uint8_t
choose_tx(const struct rdmapmd_port *port)
{
	bool offloads = false;

	if (!port->args.tx_vec_en || !may_use_avx2())
		return TX_SCALAR;
	for (uint16_t i = 0; i < port->data->nb_tx_queues; i++) {
		const struct rdmapmd_tx_ring *ring = &rdmapmd_txq(port, i)->ring;

		if (!ring->empw)
			return TX_SCALAR;
		if (ring->max_inline != 0)
			return TX_AVX2_INLINE;
		offloads |= ring->offloads != 0;
	}
	if (may_use_avx512())
		return offloads ? TX_AVX512_OFFLOADS : TX_AVX512;
	return offloads ? TX_AVX2_OFFLOADS : TX_AVX2;
}

void
rdmapmd_burst_choose(struct rdmapmd_port *port)
{
	port->rx_burst = rdmapmd_rxq_choose_burst(port);
	port->tx_burst = choose_tx(port);
}
