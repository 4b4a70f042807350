/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_memcpy.h>

#include "burst.h"
#include "decode.h"
#include "mbufs.h"
#include "striding.h"
#include "supply.h"

#define MBUF_BATCH 32u

/* Copy what the first mbuf had no room for. False, with @head alone again, without mbufs. */
static bool
copy_rest(struct rdmapmd_rx_ring *ring, struct rte_mbuf *head, const char *data)
{
	struct rte_mbuf *tail = head;

	for (uint32_t copied = head->data_len; copied < head->pkt_len; copied += tail->data_len) {
		tail->next = rte_pktmbuf_alloc(ring->pool);
		if (tail->next == NULL) {
			rte_pktmbuf_free(head->next);
			head->next = NULL;
			head->nb_segs = 1;
			return false;
		}
		tail = tail->next;
		tail->data_off = 0;
		tail->data_len = RTE_MIN(head->pkt_len - copied, ring->rest_len);
		memcpy(tail->buf_addr, data + copied, tail->data_len);
		head->nb_segs++;
	}
	return true;
}

/* Put a frame in @mbuf. Returns 1, 0 if the frame is dropped, or -1 if it must wait for mbufs. */
static __rte_always_inline int
take_frame(struct rdmapmd_rx_ring *ring, const struct rx_completion *completion,
	   struct rte_mbuf *mbuf)
{
	struct rdmapmd_striding *striding = ring->striding;
	struct rdmapmd_stride_buffer *buffer = striding->posted[ring->consumed & ring->mask];
	char *data = RTE_PTR_ADD(buffer, striding->data_offset + ((uint32_t)completion->stride
								  << striding->log_stride_size));
	uint32_t wire_len = HW_STRIDING_LEN(completion->byte_count);

	rx_rearm(ring, mbuf);
	mbuf->pkt_len = wire_len - ring->crc_len;
	if (wire_len <= striding->max_copy ||
	    !rdmapmd_striding_attach(ring, mbuf, completion->byte_count, completion->stride,
				     data)) {
		if (unlikely(mbuf->pkt_len > ring->first_len && !ring->scatter)) {
			ring->counters.errors++;
			return 0;
		}
		mbuf->data_len = RTE_MIN(mbuf->pkt_len, ring->first_len);
		rte_memcpy(rte_pktmbuf_mtod(mbuf, void *), data,
			   RTE_MIN(wire_len, ring->first_len));
		if (unlikely(mbuf->data_len < mbuf->pkt_len) && !copy_rest(ring, mbuf, data))
			return -1;
	}
	rx_describe(ring, completion, mbuf);
	ring->counters.packets++;
	ring->counters.bytes += mbuf->pkt_len;
	return 1;
}

uint16_t
rdmapmd_rx_burst_striding(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rx_ring *ring = queue;
	struct rdmapmd_striding *striding = ring->striding;
	struct rx_completion completion;
	unsigned int allocated = 0;
	unsigned int received = 0;
	enum rx_poll poll;

	while (received < count && (poll = rx_poll(ring, &completion, false)) != RX_POLL_NONE) {
		int got = 0;

		if (unlikely(poll == RX_POLL_ERROR)) {
			rdmapmd_rx_error(ring, completion.cqe);
			break;
		}
		if (!(completion.byte_count & HW_STRIDING_FILLER)) {
			unsigned int batch = RTE_MIN(count - received, MBUF_BATCH);

			if (received == allocated &&
			    rdmapmd_mbufs_get(ring->pool, &pkts[received], batch) == 0)
				allocated += batch;
			else if (received == allocated)
				allocated += rdmapmd_mbufs_get(ring->pool, &pkts[received], 1) == 0;
			got = received < allocated ? take_frame(ring, &completion, pkts[received])
						   : -1;
		}
		if (unlikely(got < 0)) {
			ring->counters.no_mbuf++;
			break;
		}
		received += got;
		rx_advance(ring);
		striding->used_strides += HW_STRIDING_STRIDES(completion.byte_count);
		if (striding->used_strides >= RTE_BIT32(ring->log_strides))
			rdmapmd_striding_retire(ring);
	}
	if (allocated > received)
		rte_mempool_put_bulk(ring->pool, (void **)&pkts[received], allocated - received);
	if (rx_vacant(ring) >= ring->refill_at)
		rdmapmd_rx_service(ring);
	return received;
}
