/* SPDX-License-Identifier: BSD-3-Clause */
/* The reference Rx burst, for any CPU. It also serves scatter. */
#include "burst.h"
#include "decode.h"
#include "supply.h"

/*
 * A WQE's slots keep the mbufs that its frame did not reach, and are NULL where one was
 * taken. A WQE with a single segment is always refilled, so its slot is left stale.
 */
static __rte_always_inline void
chain_rest(struct rdmapmd_rx_ring *ring, struct rte_mbuf **slots, uint32_t left)
{
	struct rte_mbuf *head = slots[0];
	struct rte_mbuf *tail = head;

	slots[0] = NULL;
	while (left != 0) {
		struct rte_mbuf *mbuf = *++slots;

		*slots = NULL;
		rx_rearm(ring, mbuf);
		mbuf->data_off = 0;
		mbuf->data_len = RTE_MIN(left, ring->rest_len);
		left -= mbuf->data_len;
		tail->next = mbuf;
		tail = mbuf;
		head->nb_segs++;
	}
}

/* Returns 1 with a packet, 0 for an error CQE, and -1 if there is nothing to take. */
static __rte_always_inline int
receive_one(struct rdmapmd_rx_ring *ring, struct rte_mbuf **packet)
{
	struct rte_mbuf **slots = &ring->mbufs[(ring->consumed & ring->mask) << ring->log_segs];
	struct rx_completion completion;
	enum rx_poll poll = rx_poll(ring, &completion, true);
	struct rte_mbuf *mbuf = slots[0];
	uint32_t len;

	if (poll == RX_POLL_NONE)
		return -1;
	if (unlikely(poll == RX_POLL_ERROR)) {
		if (!rdmapmd_rx_error(ring, completion.cqe))
			return -1;
		rte_mempool_put(ring->pool, mbuf);
		slots[0] = NULL;
	} else {
		len = completion.byte_count - ring->crc_len;
		rx_rearm(ring, mbuf);
		rx_describe(ring, &completion, mbuf);
		mbuf->pkt_len = len;
		mbuf->data_len = RTE_MIN(len, ring->first_len);
		if (ring->log_segs != 0)
			chain_rest(ring, slots, len - mbuf->data_len);
		ring->counters.packets++;
		ring->counters.bytes += len;
		*packet = mbuf;
	}
	rx_advance(ring);
	ring->consumed++;
	return poll == RX_POLL_PACKET;
}

uint16_t
rdmapmd_rx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rx_ring *ring = queue;
	unsigned int received = 0;

	while (received < count) {
		int got = receive_one(ring, &pkts[received]);

		if (got < 0)
			break;
		received += got;
	}
	if (rx_vacant(ring) >= ring->refill_at)
		rdmapmd_rx_service(ring);
	return received;
}
