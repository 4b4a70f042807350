/* SPDX-License-Identifier: BSD-3-Clause */
#include "striding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include <rte_malloc.h>
#include <rte_memcpy.h>

#include "decode.h"

#define BUFFERS_PER_DESCRIPTOR 4
#define MBUF_BATCH 32u

/* The queue's share of a buffer's count: more than it can attach, so attaching needs no atomic. */
#define QUEUE_SHARE (UINT32_C(1) << 30)

/* Followed by an mbuf's headroom, and the strides. */
struct rdmapmd_stride_buffer {
	struct rdmapmd_striding *owner;
	atomic_uint references;
	struct rte_mbuf_ext_shared_info shared[]; /* by stride */
};

struct rdmapmd_striding *
rdmapmd_striding_create(uint32_t descriptors, uint8_t log_strides, uint8_t log_stride_size,
			int socket)
{
	struct rdmapmd_striding *striding = rte_zmalloc_socket(
		"rdmapmd_striding", sizeof(*striding) + descriptors * sizeof(void *), 0, socket);
	size_t header = sizeof(struct rdmapmd_stride_buffer) +
			(sizeof(struct rte_mbuf_ext_shared_info) << log_strides);
	char name[RTE_MEMPOOL_NAMESIZE];

	if (striding == NULL)
		return NULL;
	striding->users = 1;
	striding->log_strides = log_strides;
	striding->log_stride_size = log_stride_size;
	striding->data_offset = RTE_CACHE_LINE_ROUNDUP(header + RTE_PKTMBUF_HEADROOM);
	snprintf(name, sizeof(name), "strides_%" PRIxPTR, (uintptr_t)striding);
	striding->buffers = rte_mempool_create(
		name, descriptors * BUFFERS_PER_DESCRIPTOR,
		striding->data_offset + RTE_BIT32(log_strides + log_stride_size), 0, 0, NULL, NULL,
		NULL, NULL, socket, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (striding->buffers != NULL)
		return striding;
	rte_free(striding);
	return NULL;
}

void
rdmapmd_striding_release(struct rdmapmd_striding *striding)
{
	if (striding == NULL || atomic_fetch_sub(&striding->users, 1) != 1)
		return;
	rte_mempool_free(striding->buffers);
	rte_free(striding);
}

static struct rdmapmd_stride_buffer *
buffer_get(struct rdmapmd_striding *striding)
{
	struct rdmapmd_stride_buffer *buffer;

	if (rte_mempool_get(striding->buffers, (void **)&buffer) != 0)
		return NULL;
	striding->users++;
	buffer->owner = striding;
	atomic_store_explicit(&buffer->references, QUEUE_SHARE, memory_order_relaxed);
	return buffer;
}

static void
buffer_put(struct rdmapmd_stride_buffer *buffer, uint32_t references)
{
	struct rdmapmd_striding *striding;

	if (buffer == NULL || atomic_fetch_sub(&buffer->references, references) != references)
		return;
	striding = buffer->owner;
	rte_mempool_put(striding->buffers, buffer);
	rdmapmd_striding_release(striding);
}

static void
attachment_freed(void *data __rte_unused, void *buffer)
{
	buffer_put(buffer, 1);
}

uint32_t
rdmapmd_striding_post(struct rdmapmd_rx_ring *ring)
{
	struct rdmapmd_striding *striding = ring->striding;

	for (; rx_vacant(ring) != 0; ring->posted++) {
		uint32_t slot = ring->posted & ring->mask;
		uintptr_t data;

		if (striding->posted[slot] == NULL)
			striding->posted[slot] = buffer_get(striding);
		if (striding->posted[slot] == NULL)
			break;
		data = (uintptr_t)striding->posted[slot] + striding->data_offset;
		((struct hw_striding_wqe *)ring->wqes)[slot].data = (struct mlx5_wqe_data_seg){
			.byte_count = rte_cpu_to_be_32(
				RTE_BIT32(striding->log_strides + striding->log_stride_size)),
			.lkey = rdmapmd_rx_lkey(ring, data),
			.addr = rte_cpu_to_be_64(data),
		};
	}
	return rx_vacant(ring);
}

/* Done with the current buffer: it stays in its slot, unless mbufs are attached to it. */
static void
retire_buffer(struct rdmapmd_rx_ring *ring)
{
	struct rdmapmd_striding *striding = ring->striding;
	struct rdmapmd_stride_buffer **slot = &striding->posted[ring->consumed & ring->mask];

	if (striding->attached != 0) {
		buffer_put(*slot, QUEUE_SHARE - striding->attached);
		*slot = striding->spare;
		striding->spare = NULL;
	}
	striding->attached = 0;
	striding->used_strides = 0;
	ring->consumed++;
}

void
rdmapmd_striding_empty(struct rdmapmd_rx_ring *ring)
{
	struct rdmapmd_striding *striding = ring->striding;

	retire_buffer(ring);
	for (uint32_t slot = 0; slot <= ring->mask; slot++) {
		buffer_put(striding->posted[slot], QUEUE_SHARE);
		striding->posted[slot] = NULL;
	}
	buffer_put(striding->spare, QUEUE_SHARE);
	striding->spare = NULL;
}

int
rdmapmd_striding_fill(struct rdmapmd_rx_ring *ring)
{
	if (rdmapmd_striding_post(ring) == 0)
		return 0;
	rdmapmd_rx_empty(ring);
	return -ENOMEM;
}

/*
 * An attached mbuf's headroom is the end of the stride before it. So a frame is attached only if
 * it leaves that much of its own last stride to the next one.
 */
static __rte_always_inline bool
attach(struct rdmapmd_rx_ring *ring, struct rte_mbuf *mbuf, struct rdmapmd_stride_buffer *buffer,
       const struct rx_completion *completion, char *data)
{
	struct rdmapmd_striding *striding = ring->striding;
	uint32_t room = HW_STRIDING_STRIDES(completion->byte_count) << striding->log_stride_size;
	struct rte_mbuf_ext_shared_info *shared = &buffer->shared[completion->stride];

	if (HW_STRIDING_LEN(completion->byte_count) + RTE_PKTMBUF_HEADROOM > room ||
	    room > UINT16_MAX || RTE_MBUF_HAS_EXTBUF(mbuf))
		return false;
	if (striding->spare == NULL)
		striding->spare = buffer_get(striding);
	if (striding->spare == NULL)
		return false;
	striding->attached++;
	shared->free_cb = attachment_freed;
	shared->fcb_opaque = buffer;
	rte_mbuf_ext_refcnt_set(shared, 1);
	data -= RTE_PKTMBUF_HEADROOM;
	/* A buffer need not be contiguous in physical memory. */
	rte_pktmbuf_attach_extbuf(
		mbuf, data, rte_eal_iova_mode() == RTE_IOVA_VA ? (uintptr_t)data : RTE_BAD_IOVA,
		room, shared);
	mbuf->data_off = RTE_PKTMBUF_HEADROOM;
	mbuf->data_len = mbuf->pkt_len;
	return true;
}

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
	if (wire_len <= striding->max_copy || !attach(ring, mbuf, buffer, completion, data)) {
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

/* Fill @pkts with up to @count fresh mbufs, and return how many. */
static __rte_always_inline unsigned int
get_mbufs(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, unsigned int count)
{
	count = RTE_MIN(count, MBUF_BATCH);
	if (rte_mempool_get_bulk(ring->pool, (void **)pkts, count) == 0)
		return count;
	return rte_mempool_get(ring->pool, (void **)pkts) == 0;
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

	while (received < count && (poll = rx_poll(ring, &completion)) != RX_POLL_NONE) {
		int got = 0;

		if (unlikely(poll == RX_POLL_ERROR)) {
			rdmapmd_rx_error(ring, completion.cqe);
			break;
		}
		if (!(completion.byte_count & HW_STRIDING_FILLER)) {
			if (received == allocated)
				allocated += get_mbufs(ring, &pkts[received], count - received);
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
		if (striding->used_strides >= RTE_BIT32(striding->log_strides))
			retire_buffer(ring);
	}
	if (allocated > received)
		rte_mempool_put_bulk(ring->pool, (void **)&pkts[received], allocated - received);
	if (rx_vacant(ring) >= ring->refill_at)
		rdmapmd_rx_service(ring);
	return received;
}
