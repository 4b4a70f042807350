/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Striding receive. A WQE is one large buffer, and the NIC packs frames into its strides.
 * A small frame is copied to an mbuf; a large one is attached, which keeps the buffer from reuse.
 */
#ifndef RDMAPMD_RX_STRIDING_H
#define RDMAPMD_RX_STRIDING_H

#include "rx.h"

/* Outlives its queue while the application holds attached mbufs. */
struct rdmapmd_striding {
	struct rte_mempool *buffers;
	atomic_uint users; /* the queue, and each buffer that is out of the pool */
	uint32_t data_offset;
	uint32_t max_copy;
	uint8_t log_stride_size;
	uint32_t used_strides; /* of the buffer being filled */
	uint32_t attached;     /* likewise */
	/* Takes the place of that buffer, so that attached mbufs never starve the ring. */
	struct rdmapmd_stride_buffer *spare;
	struct rdmapmd_stride_buffer *posted[];
};

struct rdmapmd_striding *rdmapmd_striding_create(uint32_t wqes, uint8_t log_strides,
						 uint8_t log_stride_size, int socket);
void rdmapmd_striding_release(struct rdmapmd_striding *striding);
uint32_t rdmapmd_striding_post(struct rdmapmd_rx_ring *ring);
void rdmapmd_striding_empty(struct rdmapmd_rx_ring *ring);

/* Lend @mbuf the frame at @data in the current buffer. False if it must be copied. */
bool rdmapmd_striding_attach(struct rdmapmd_rx_ring *ring, struct rte_mbuf *mbuf,
			     uint32_t byte_count, uint16_t stride, char *data);

/* Done with the current buffer: it stays in its slot, unless mbufs are attached to it. */
void rdmapmd_striding_retire(struct rdmapmd_rx_ring *ring);

#endif
