/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The reference Tx burst, for any CPU. It uses only the last tier, so each packet gets a WQE of its
 * own. The vector bursts must put the same frames on the wire, and count and free the same.
 */
#include "send.h"

/* Post packets until one meets a @stall. Returns how many were posted. */
static unsigned int
post(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int count,
     enum rdmapmd_tx_event *stall)
{
	unsigned int sent;

	*stall = TX_OK;
	for (sent = 0; sent < count; sent++) {
		if (!rdmapmd_tx_open_run(ring, pkts[sent])) {
			*stall = TX_NO_ROOM;
			break;
		}
		if (pkts[sent]->ol_flags & ring->clock.flag)
			*stall = rdmapmd_tx_send_timed(ring, pkts[sent]);
		else
			*stall = tx_send(ring, pkts[sent], 0);
		rdmapmd_tx_close_run(ring);
		if (*stall != TX_OK)
			break;
	}
	return sent;
}

uint16_t
rdmapmd_tx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_tx_ring *ring = queue;
	struct tx_retry retry = {0};
	unsigned int sent = 0;

	if (ring == NULL)
		return 0;
	/* Each round passes the gate, and frees the mbufs that the NIC is done with. */
	while (rdmapmd_tx_begin(ring)) {
		enum rdmapmd_tx_event stall;
		unsigned int some = post(ring, &pkts[sent], count - sent, &stall);

		/* One doorbell covers all that was posted. */
		rdmapmd_tx_end(ring, some, stall);
		sent += some;
		if (stall == TX_OK)
			break;
		/*
		 * Pinning memory and dropping a packet can wait for other queues' gates, so they
		 * are done outside this one. A full ring ends the burst.
		 */
		if (!rdmapmd_tx_unstall(ring, pkts, &sent, stall, &retry))
			break;
	}
	return sent;
}
