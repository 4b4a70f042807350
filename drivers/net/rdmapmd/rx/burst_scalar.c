/* SPDX-License-Identifier: BSD-3-Clause */
/* The reference Rx burst, for any CPU. The vector bursts leave error CQEs and striding to it. */
#include "decode.h"
#include "prefetch.h"
#include "striding.h"
#include "supply.h"

static __rte_always_inline uint16_t
receive(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count, unsigned int features)
{
	struct rx_completion completion;
	unsigned int received = 0;
	uint64_t flags = 0;

	rx_prefetch(ring, rx_expected(ring), features);
	while (received < count && rx_poll(ring, &completion, features, true)) {
		size_t slot = (ring->consumed & ring->mask) << ring->log_segs;
		uint32_t len = completion.byte_count - ring->crc_len;
		struct rte_mbuf *mbuf = ring->mbufs[slot];

		if (unlikely(completion.info.error != 0)) {
			rdmapmd_rx_error(ring, completion.info.error);
			rx_advance(ring);
			if (ring->failed)
				break;
			rdmapmd_rx_free_slot(ring, slot);
			ring->consumed++;
			continue;
		}
		prefetch_to_read(mbuf, ring->data_offset);
		rx_describe(ring, &completion, features, len, mbuf);
		if (features & RX_SEGMENTS)
			rx_chain(ring, &ring->mbufs[slot], len);
		pkts[received++] = mbuf;
		flags |= completion.info.ol_flags;
		ring->counters.bytes += len;
		rx_advance(ring);
		ring->consumed++;
	}
	if (unlikely(flags & RX_DOUBTS))
		rdmapmd_rx_verify(pkts, received);
	ring->counters.packets += received;
	rx_expect(ring, received);
	return received;
}

uint16_t
rdmapmd_rx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rx_ring *ring = queue;
	uint16_t received = 0;

	if (unlikely(ring == NULL))
		return 0;
	if (rx_has_completion(ring) && !ring->failed) {
		if (rx_is_striding(ring))
			received = rdmapmd_striding_receive(ring, pkts, count);
		else if (rx_features(ring) == 0)
			received = receive(ring, pkts, count, 0);
		else
			received = receive(ring, pkts, count, rx_features(ring));
	}
	if (rx_needs_service(ring))
		rdmapmd_rx_service(ring);
	if (received != 0 && !rx_has_completion(ring))
		rx_caught_up(ring);
	return received;
}
