/* SPDX-License-Identifier: BSD-3-Clause */
/* The AVX2 Tx bursts. */
#include "avx2.h"
#include "vector.h"

TX_VECTOR_BURST(rdmapmd_tx_burst_avx2, add_vectors, false)
TX_VECTOR_BURST(rdmapmd_tx_burst_avx2_offloads, add_vectors, true)

tx_burst_t rdmapmd_tx_burst_avx2_inline;
uint16_t
rdmapmd_tx_burst_avx2_inline(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return tx_burst(queue, pkts, count, TX_VECTOR_VARIANT(add_vectors, true, true));
}
