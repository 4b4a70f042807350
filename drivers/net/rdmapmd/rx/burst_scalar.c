/* SPDX-License-Identifier: BSD-3-Clause */
/* The reference Rx burst, for any CPU. It also serves scatter. */
#include "decode.h"

/*
 * A descriptor's slots keep the mbufs that its frame did not reach, and are NULL where one was
 * taken. A descriptor with a single segment is always refilled, so its slot is left stale.
 */
static __rte_always_inline void
chain_rest(struct rdmapmd_rxq *rxq, struct rte_mbuf **slots, uint32_t left)
{
	struct rte_mbuf *head = slots[0];
	struct rte_mbuf *tail = head;

	slots[0] = NULL;
	while (left != 0) {
		struct rte_mbuf *mbuf = *++slots;

		*slots = NULL;
		rx_rearm(rxq, mbuf);
		mbuf->data_off = 0;
		mbuf->data_len = RTE_MIN(left, rxq->rest_len);
		left -= mbuf->data_len;
		tail->next = mbuf;
		tail = mbuf;
		head->nb_segs++;
	}
}

static __rte_always_inline int
receive_one(struct rdmapmd_rxq *rxq, struct rte_mbuf **packet)
{
	struct rte_mbuf **slots = &rxq->mbufs[(rxq->consumed & rxq->mask) << rxq->log_segs];
	struct rx_completion completion;
	enum rx_poll poll = rx_poll(rxq, &completion);
	struct rte_mbuf *mbuf = slots[0];
	uint32_t len;

	if (poll == RX_POLL_NONE)
		return -1;
	if (unlikely(poll == RX_POLL_ERROR)) {
		if (!rdmapmd_rx_error(rxq, completion.cqe))
			return -1;
		rte_mempool_put(rxq->pool, mbuf);
		slots[0] = NULL;
	} else {
		len = completion.byte_count - rxq->crc_len;
		rx_rearm(rxq, mbuf);
		rx_describe(rxq, &completion, mbuf);
		mbuf->pkt_len = len;
		mbuf->data_len = RTE_MIN(len, rxq->first_len);
		if (rxq->log_segs != 0)
			chain_rest(rxq, slots, len - mbuf->data_len);
		rxq->counters.packets++;
		rxq->counters.bytes += len;
		*packet = mbuf;
	}
	rx_advance(rxq);
	rxq->consumed++;
	return poll == RX_POLL_PACKET;
}

int
rdmapmd_rx_one(struct rdmapmd_rxq *rxq, struct rte_mbuf **packet)
{
	return receive_one(rxq, packet);
}

uint16_t
rdmapmd_rx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rxq *rxq = queue;
	unsigned int received = 0;

	while (received < count) {
		int got = receive_one(rxq, &pkts[received]);

		if (got < 0)
			break;
		received += got;
	}
	if (rx_vacant(rxq) >= rxq->refill_at)
		rdmapmd_rx_service(rxq);
	return received;
}
