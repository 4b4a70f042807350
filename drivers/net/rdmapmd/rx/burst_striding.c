/* SPDX-License-Identifier: BSD-3-Clause */
/* Receiving from striding WQEs, for the scalar burst. */
#include <rte_memcpy.h>

#include "decode.h"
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
	    (buffer->lent == 0 && !rdmapmd_striding_has_spare(ring)))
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
		if (rdmapmd_rx_get_mbufs(ring->pool, &mbuf, 1) != 0) {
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
	uint32_t wire_len = HW_STRIDING_LEN(byte_count);

	if (wire_len > ring->striding->max_copy && lend(ring, mbuf, byte_count, data))
		return 1;
	if (likely(mbuf->pkt_len <= ring->segments[0].len)) {
		rte_memcpy(rte_pktmbuf_mtod(mbuf, void *), data,
			   RTE_MIN(wire_len, ring->segments[0].len));
		return 1;
	}
	if (ring->scatter)
		return copy_chain(ring, mbuf, data) ? 1 : -1;
	ring->counters.errors++;
	ring->events[RX_EVENT_TOO_LONG]++;
	return 0;
}

static __rte_always_inline char *
current_strides(const struct rdmapmd_rx_ring *ring)
{
	return RTE_PTR_ADD(ring->striding->buffers[ring->consumed & ring->mask],
			   ring->striding->data_offset);
}

/* Turn frames into the @count mbufs of @pkts, until a CQE is missing or an error. */
static __rte_always_inline size_t
fill(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, size_t count, unsigned int features)
{
	const size_t stride_size = RTE_BIT32(ring->log_stride_size);
	const uint32_t short_frame = RTE_MIN(ring->striding->max_copy, LEAST_ROOM);
	int32_t strides_left = RTE_BIT32(ring->log_strides) - ring->striding->used_strides;
	char *strides = current_strides(ring);
	struct rte_mbuf **next = pkts;
	struct rx_completion completion;
	uint64_t flags = 0;
	uint64_t bytes = 0;

	while (next < pkts + count && rx_poll(ring, &completion, features, false)) {
		if (unlikely(completion.info.error != 0)) {
			rdmapmd_rx_error(ring, completion.info.error);
			rx_advance(ring);
			break;
		}
		if (likely(!(completion.byte_count & HW_STRIDING_FILLER))) {
			uint32_t len = HW_STRIDING_LEN(completion.byte_count) - ring->crc_len;
			char *data = strides + completion.stride * stride_size;
			struct rte_mbuf *mbuf = *next;
			int got = 1;

			prefetch_to_read(data, STRIDES_AHEAD * stride_size);
			rx_describe(ring, &completion, features, len, mbuf);
			if (likely(HW_STRIDING_LEN(completion.byte_count) <= short_frame))
				memcpy(RTE_PTR_ADD(mbuf->buf_addr, RTE_PKTMBUF_HEADROOM), data,
				       LEAST_ROOM);
			else
				got = take_data(ring, mbuf, completion.byte_count, data);
			if (unlikely(got < 0)) {
				ring->counters.no_mbuf++;
				break;
			}
			next += got;
			flags |= completion.info.ol_flags;
			bytes += got != 0 ? len : 0;
		}
		rx_advance(ring);
		strides_left -= HW_STRIDING_STRIDES(completion.byte_count);
		if (unlikely(strides_left <= 0)) {
			rdmapmd_striding_retire(ring);
			strides = current_strides(ring);
			strides_left = RTE_BIT32(ring->log_strides);
		}
	}
	ring->striding->used_strides = RTE_BIT32(ring->log_strides) - strides_left;
	ring->counters.bytes += bytes;
	if (unlikely(flags & RX_DOUBTS))
		rdmapmd_rx_verify(pkts, next - pkts);
	return next - pkts;
}

uint16_t
rdmapmd_striding_receive(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, size_t count)
{
	const char *strides = current_strides(ring);
	unsigned int features = rx_features(ring);
	size_t received = 0;

	rx_prefetch_cqes(ring, rx_expected(ring));
	for (size_t i = 0; i < RTE_MIN(ring->expected, STRIDES_AHEAD); i++)
		prefetch_to_read(strides, (ring->striding->used_strides + i)
						  << ring->log_stride_size);
	while (received < count) {
		size_t batch = RTE_MIN(count - received, MBUF_BATCH);
		struct rte_mbuf **mbufs = &pkts[received];
		size_t filled;

		if (unlikely(rdmapmd_rx_get_mbufs(ring->pool, mbufs, batch) != 0)) {
			batch = 1;
			if (rdmapmd_rx_get_mbufs(ring->pool, mbufs, 1) != 0) {
				ring->counters.no_mbuf += rx_has_completion(ring);
				break;
			}
		}
		filled = features == 0 ? fill(ring, mbufs, batch, 0)
				       : fill(ring, mbufs, batch, features);
		received += filled;
		if (filled < batch) {
			rte_mempool_put_bulk(ring->pool, (void **)&mbufs[filled], batch - filled);
			break;
		}
	}
	ring->counters.packets += received;
	rx_expect(ring, received);
	return received;
}
