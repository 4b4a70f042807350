/* SPDX-License-Identifier: BSD-3-Clause */
#include "striding.h"

#include <inttypes.h>
#include <stdio.h>

#include <rte_malloc.h>

#include "nic/wqe.h"

#define BUFFERS_PER_WQE 4

/* The queue's share of a buffer's count: more than it can attach, so attaching needs no atomic. */
#define QUEUE_SHARE (UINT32_C(1) << 30)

/* Followed by an mbuf's headroom, and the strides. */
struct rdmapmd_stride_buffer {
	struct rdmapmd_striding *owner;
	atomic_uint references;
	struct rte_mbuf_ext_shared_info shared[]; /* by stride */
};

struct rdmapmd_striding *
rdmapmd_striding_create(uint32_t wqes, uint8_t log_strides, uint8_t log_stride_size, int socket)
{
	struct rdmapmd_striding *striding = rte_zmalloc_socket(
		"rdmapmd_striding", sizeof(*striding) + wqes * sizeof(void *), 0, socket);
	size_t header = sizeof(struct rdmapmd_stride_buffer) +
			(sizeof(struct rte_mbuf_ext_shared_info) << log_strides);
	char name[RTE_MEMPOOL_NAMESIZE];

	if (striding == NULL)
		return NULL;
	striding->users = 1;
	striding->log_stride_size = log_stride_size;
	striding->data_offset = RTE_CACHE_LINE_ROUNDUP(header + RTE_PKTMBUF_HEADROOM);
	snprintf(name, sizeof(name), "strides_%" PRIxPTR, (uintptr_t)striding);
	striding->buffers = rte_mempool_create(
		name, wqes * BUFFERS_PER_WQE,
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
				RTE_BIT32(ring->log_strides + striding->log_stride_size)),
			.lkey = rdmapmd_rx_lkey(ring, data),
			.addr = rte_cpu_to_be_64(data),
		};
	}
	return rx_vacant(ring);
}

void
rdmapmd_striding_retire(struct rdmapmd_rx_ring *ring)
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

	rdmapmd_striding_retire(ring);
	for (uint32_t slot = 0; slot <= ring->mask; slot++) {
		buffer_put(striding->posted[slot], QUEUE_SHARE);
		striding->posted[slot] = NULL;
	}
	buffer_put(striding->spare, QUEUE_SHARE);
	striding->spare = NULL;
}

/*
 * An attached mbuf's headroom is the end of the stride before it. So a frame is attached only if
 * it leaves that much of its own last stride to the next one.
 */
bool
rdmapmd_striding_attach(struct rdmapmd_rx_ring *ring, struct rte_mbuf *mbuf, uint32_t byte_count,
			uint16_t stride, char *data)
{
	struct rdmapmd_striding *striding = ring->striding;
	struct rdmapmd_stride_buffer *buffer = striding->posted[ring->consumed & ring->mask];
	uint32_t room = HW_STRIDING_STRIDES(byte_count) << striding->log_stride_size;
	struct rte_mbuf_ext_shared_info *shared = &buffer->shared[stride];

	if (HW_STRIDING_LEN(byte_count) + RTE_PKTMBUF_HEADROOM > room || room > UINT16_MAX ||
	    RTE_MBUF_HAS_EXTBUF(mbuf))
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
