/* SPDX-License-Identifier: BSD-3-Clause */
/* The reference Tx burst, for any CPU. */
#include "burst.h"

unsigned int
rdmapmd_tx_post_scalar(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	const struct tx_variant scalar = {.offloads = true, .inlining = true, .scan = mp2mr_scan};

	return tx_post(ring, pkts, count, scalar);
}

uint16_t
rdmapmd_tx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return rdmapmd_tx_unstall(queue, pkts, count, rdmapmd_tx_post_scalar(queue, pkts, count));
}
