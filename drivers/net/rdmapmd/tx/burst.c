/* SPDX-License-Identifier: BSD-3-Clause */
/* The reference Tx burst, for any CPU. The others end in it when a packet stalls. */
#include "burst.h"

#include "stall.h"

static __rte_noinline unsigned int
post_scalar(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	const struct tx_variant scalar = {.offloads = true, .inlining = true, .scan = mp2mr_scan};

	return tx_post(ring, pkts, count, scalar);
}

uint16_t
rdmapmd_tx_unstall(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
		   unsigned int sent)
{
	struct rdmapmd_range refused = {0};

	for (unsigned int attempts = 0; sent < count;) {
		enum rdmapmd_tx_stall stall =
			rdmapmd_tx_resolve(ring, pkts[sent], attempts, &refused);
		unsigned int done = stall != TX_POSTED;

		if (stall == TX_NO_ROOM)
			break;
		done += post_scalar(ring, &pkts[sent + done], count - sent - done);
		attempts = done != 0 ? 0 : attempts + 1;
		sent += done;
	}
	return sent;
}

uint16_t
rdmapmd_tx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return rdmapmd_tx_unstall(queue, pkts, count, post_scalar(queue, pkts, count));
}
