/* SPDX-License-Identifier: BSD-3-Clause */
#include "striding.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include <rte_malloc.h>

#define BUFFERS_PER_WQE 4

/* Those whose queues are gone, while the application still holds their mbufs. */
static SLIST_HEAD(, rdmapmd_striding) released;
static pthread_mutex_t released_lock = PTHREAD_MUTEX_INITIALIZER;

static bool
is_free(struct rdmapmd_stride_buffer *buffer)
{
	uint32_t lent = buffer->lent;

	while (lent != 0 && rte_mbuf_ext_refcnt_read(&buffer->loans[lent - 1]) == 1)
		lent--;
	/* The borrowers' accesses come before whatever the buffer is used for next. */
	atomic_thread_fence(memory_order_acquire);
	buffer->lent = lent;
	return lent == 0;
}

/* List the free buffers from the front, and the lent ones from the back. */
static void
list_buffer(struct rte_mempool *pool, void *arg, void *buffer, unsigned int index)
{
	struct rdmapmd_striding *striding = arg;
	uint32_t place =
		is_free(buffer) ? striding->spare++ : pool->size - 1 - (index - striding->spare);

	striding->buffers[place] = buffer;
}

/* There is a free buffer for each WQE, since none is lent without a spare. */
bool
rdmapmd_striding_list(struct rdmapmd_striding *striding)
{
	bool all_free;

	striding->spare = 0;
	rte_mempool_obj_iter(striding->pool, list_buffer, striding);
	all_free = striding->spare == striding->pool->size;
	striding->spare = striding->pool->size / BUFFERS_PER_WQE;
	striding->used_strides = 0;
	return all_free;
}

static void
clear_buffer(struct rte_mempool *pool __rte_unused, void *arg __rte_unused, void *buffer,
	     unsigned int index __rte_unused)
{
	((struct rdmapmd_stride_buffer *)buffer)->lent = 0;
}

struct rdmapmd_striding *
rdmapmd_striding_create(uint32_t wqes, uint8_t log_strides, uint8_t log_stride_size, int socket)
{
	uint32_t count = wqes * BUFFERS_PER_WQE;
	struct rdmapmd_striding *striding = rte_zmalloc_socket(
		"rdmapmd_striding", sizeof(*striding) + count * sizeof(void *), 0, socket);
	size_t header = sizeof(struct rdmapmd_stride_buffer) +
			(sizeof(struct rte_mbuf_ext_shared_info) << log_strides);
	char name[RTE_MEMPOOL_NAMESIZE];

	if (striding == NULL)
		return NULL;
	striding->iova_is_va = rte_eal_iova_mode() == RTE_IOVA_VA;
	striding->data_offset = RTE_CACHE_LINE_ROUNDUP(header + RTE_PKTMBUF_HEADROOM);
	snprintf(name, sizeof(name), "strides_%" PRIxPTR, (uintptr_t)striding);
	striding->pool = rte_mempool_create(
		name, count, striding->data_offset + RTE_BIT32(log_strides + log_stride_size), 0, 0,
		NULL, NULL, clear_buffer, NULL, socket, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (striding->pool == NULL) {
		rte_free(striding);
		return NULL;
	}
	rdmapmd_striding_list(striding);
	return striding;
}

void
rdmapmd_striding_release(struct rdmapmd_striding *striding)
{
	pthread_mutex_lock(&released_lock);
	if (striding != NULL)
		SLIST_INSERT_HEAD(&released, striding, link);
	for (struct rdmapmd_striding **next = &SLIST_FIRST(&released); *next != NULL;) {
		striding = *next;
		if (rdmapmd_striding_list(striding)) {
			*next = SLIST_NEXT(striding, link);
			rte_mempool_free(striding->pool);
			rte_free(striding);
		} else {
			next = &SLIST_NEXT(striding, link);
		}
	}
	pthread_mutex_unlock(&released_lock);
}

void
rdmapmd_striding_post(struct rdmapmd_rx_ring *ring)
{
	const struct rdmapmd_striding *striding = ring->striding;

	for (; rx_vacant(ring) != 0; ring->posted++) {
		uint32_t slot = ring->posted & ring->mask;
		uintptr_t data = (uintptr_t)striding->buffers[slot] + striding->data_offset;

		((struct hw_stride_wqe *)ring->wqes)[slot].data = (struct hw_data_seg){
			htobe32(RTE_BIT32(ring->log_strides + ring->log_stride_size)),
			rx_range(ring->segments, data)->lkey, htobe64(data)};
	}
}

static void
next_spare(struct rdmapmd_rx_ring *ring)
{
	if (++ring->striding->spare == (ring->mask + 1) * BUFFERS_PER_WQE)
		ring->striding->spare = ring->mask + 1;
}

/* It looks at one buffer only, so that a frame's cost is bounded while all are lent. */
bool
rdmapmd_striding_has_spare(struct rdmapmd_rx_ring *ring)
{
	if (is_free(ring->striding->buffers[ring->striding->spare]))
		return true;
	next_spare(ring);
	return false;
}

void
rdmapmd_striding_retire(struct rdmapmd_rx_ring *ring)
{
	struct rdmapmd_striding *striding = ring->striding;
	struct rdmapmd_stride_buffer *buffer = striding->buffers[ring->consumed & ring->mask];

	if (buffer->lent != 0) {
		striding->buffers[ring->consumed & ring->mask] = striding->buffers[striding->spare];
		striding->buffers[striding->spare] = buffer;
		next_spare(ring);
	}
	ring->consumed++;
}
