/* SPDX-License-Identifier: BSD-3-Clause */
/* The Rx burst for striding WQEs. */
#include <rte_memcpy.h>

#include "burst.h"
#include "decode.h"
#include "mbufs.h"
#include "prefetch.h"
#include "striding.h"
#include "supply.h"

#define MBUF_BATCH 32u
#define LEAST_ROOM 64u /* of a stride, and of an mbuf */
#define STRIDES_AHEAD 8u

/*
 * A lent frame's headroom is the end of the stride before it. So a frame is lent only if it leaves
 * that much of its own last stride to the next one.
 */
static __rte_always_inline bool
lend(struct rdmapmd_rx_ring *ring, struct rte_mbuf *mbuf, uint32_t byte_count, char *data)
{
	const struct rdmapmd_striding *striding = ring->striding;
	struct rdmapmd_stride_buffer *buffer = striding->buffers[ring->consumed & ring->mask];
	uint32_t room = HW_STRIDING_STRIDES(byte_count) << ring->log_stride_size;
	struct rte_mbuf_ext_shared_info *loan = &buffer->loans[buffer->lent];

	if (HW_STRIDING_LEN(byte_count) + RTE_PKTMBUF_HEADROOM > room || room > UINT16_MAX ||
	    RTE_MBUF_HAS_EXTBUF(mbuf) || (buffer->lent == 0 && !rdmapmd_striding_has_spare(ring)))
		return false;
	rte_mbuf_ext_refcnt_set(loan, 2);
	buffer->lent++;
	mbuf->buf_addr = data - RTE_PKTMBUF_HEADROOM;
	/* A buffer need not be contiguous in physical memory. */
	rte_mbuf_iova_set(mbuf, striding->iova_is_va ? (uintptr_t)mbuf->buf_addr : RTE_BAD_IOVA);
	mbuf->buf_len = room;
	mbuf->ol_flags |= RTE_MBUF_F_EXTERNAL;
	mbuf->shinfo = loan;
	return true;
}

/* Copy a frame that needs several mbufs. False, with @head alone again, if they are not there. */
static bool
copy_chain(struct rdmapmd_rx_ring *ring, struct rte_mbuf *head, const char *data)
{
	struct rte_mbuf *tail = head;
	struct rte_mbuf *mbuf;

	head->data_len = ring->segments[0].len;
	memcpy(rte_pktmbuf_mtod(head, void *), data, head->data_len);
	for (uint32_t copied = head->data_len; copied < head->pkt_len; tail = mbuf) {
		if (rdmapmd_mbufs_get(ring->pool, &mbuf, 1) != 0) {
			rte_pktmbuf_free(head->next);
			head->next = NULL;
			head->nb_segs = 1;
			return false;
		}
		rx_append(&ring->segments[1], tail, mbuf, head->pkt_len - copied);
		memcpy(mbuf->buf_addr, data + copied, mbuf->data_len);
		copied += mbuf->data_len;
		head->nb_segs++;
	}
	return true;
}

/* Give @mbuf a frame's data. Returns 1, 0 if the frame is dropped, or -1 if it must wait. */
static __rte_always_inline int
take_data(struct rdmapmd_rx_ring *ring, struct rte_mbuf *mbuf, uint32_t byte_count, char *data)
{
	char *to = RTE_PTR_ADD(mbuf->buf_addr, RTE_PKTMBUF_HEADROOM);
	uint32_t wire_len = HW_STRIDING_LEN(byte_count);
	uint32_t room = ring->segments[0].len;

	if (wire_len > ring->striding->max_copy && lend(ring, mbuf, byte_count, data))
		return 1;
	if (wire_len <= LEAST_ROOM) {
		memcpy(to, data, LEAST_ROOM);
	} else if (likely(mbuf->pkt_len <= room)) {
		rte_memcpy(to, data, RTE_MIN(wire_len, room));
	} else if (ring->scatter) {
		return copy_chain(ring, mbuf, data) ? 1 : -1;
	} else {
		ring->counters.errors++;
		ring->events[RX_EVENT_TOO_LONG]++;
		return 0;
	}
	return 1;
}

/* Fill @pkts with up to @count fresh mbufs, and return how many. */
static unsigned int
get_mbufs(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	count = RTE_MIN(count, MBUF_BATCH);
	if (rdmapmd_mbufs_get(ring->pool, pkts, count) == 0)
		return count;
	return rdmapmd_mbufs_get(ring->pool, pkts, 1) == 0;
}

static __rte_noinline uint16_t
receive(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	struct rdmapmd_striding *striding = ring->striding;
	const size_t stride_size = RTE_BIT32(ring->log_stride_size);
	unsigned int features = rx_features(ring);
	struct rx_completion completion;
	char *strides =
		RTE_PTR_ADD(striding->buffers[ring->consumed & ring->mask], striding->data_offset);
	size_t allocated = 0;
	size_t received = 0;

	rx_prefetch_cqes(ring, rx_expected(ring));
	for (size_t i = 0; i < RTE_MIN(ring->expected, STRIDES_AHEAD); i++)
		rte_prefetch0(strides + (striding->used_strides + i) * stride_size);
	while (received < count && rx_poll(ring, &completion, features, false)) {
		if (unlikely(completion.info.error != 0)) {
			rdmapmd_rx_error(ring, completion.info.error);
			rx_advance(ring);
			break;
		}
		if (likely(!(completion.byte_count & HW_STRIDING_FILLER))) {
			uint32_t len = HW_STRIDING_LEN(completion.byte_count) - ring->crc_len;
			char *data = strides + completion.stride * stride_size;
			int got = -1;

			rte_prefetch0(data + STRIDES_AHEAD * stride_size);
			if (unlikely(received == allocated))
				allocated += get_mbufs(ring, &pkts[received], count - received);
			if (likely(received < allocated)) {
				rx_describe(ring, &completion, features, len, pkts[received]);
				got = take_data(ring, pkts[received], completion.byte_count, data);
			}
			if (unlikely(got < 0)) {
				ring->counters.no_mbuf++;
				break;
			}
			received += got;
			ring->counters.bytes += got != 0 ? len : 0;
		}
		rx_advance(ring);
		striding->used_strides += HW_STRIDING_STRIDES(completion.byte_count);
		if (unlikely(striding->used_strides >> ring->log_strides != 0)) {
			rdmapmd_striding_retire(ring);
			strides = RTE_PTR_ADD(striding->buffers[ring->consumed & ring->mask],
					      striding->data_offset);
		}
	}
	if (allocated > received)
		rte_mempool_put_bulk(ring->pool, (void **)&pkts[received], allocated - received);
	ring->counters.packets += received;
	ring->expected = received;
	return received;
}

uint16_t
rdmapmd_rx_burst_striding(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rx_ring *ring = queue;
	uint16_t received =
		rx_has_completion(ring) && !ring->failed ? receive(ring, pkts, count) : 0;

	if (rx_needs_service(ring))
		rdmapmd_rx_service(ring);
	return received;
}
