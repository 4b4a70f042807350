/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Striding receive. A WQE is one large buffer, and the NIC packs frames into its strides. A small
 * frame is copied to an mbuf; a large one is lent to it, which keeps the buffer from reuse.
 *
 * A free callback would be an address in one process only. So the queue keeps a reference to each
 * loan for good, and a count that is back at 1 says that its mbufs are gone.
 */
#ifndef RDMAPMD_RX_STRIDING_H
#define RDMAPMD_RX_STRIDING_H

#include "rx.h"

/* Followed by an mbuf's headroom, and the strides. */
struct rdmapmd_stride_buffer {
	uint32_t lent;
	struct rte_mbuf_ext_shared_info loans[];
};

struct rdmapmd_striding {
	struct rte_mempool *pool;
	SLIST_ENTRY(rdmapmd_striding) link;
	uint32_t data_offset;
	uint32_t max_copy;
	uint32_t used_strides; /* of the buffer being filled */
	uint32_t spare; /* the one that replaces it if it is lent, so that the ring never starves */
	bool iova_is_va;
	struct rdmapmd_stride_buffer *buffers[]; /* by WQE, and then the spare ones */
};

/* For the primary process. The memory goes at the first release of any after its last loan ends. */
struct rdmapmd_striding *rdmapmd_striding_create(uint32_t wqes, uint8_t log_strides,
						 uint8_t log_stride_size, int socket);
void rdmapmd_striding_release(struct rdmapmd_striding *striding);

/* Start over, with free buffers for the WQEs. Returns whether the spare ones are free too. */
bool rdmapmd_striding_list(struct rdmapmd_striding *striding);
void rdmapmd_striding_post(struct rdmapmd_rx_ring *ring);

/* The body of a burst, for a ring that has a completion. */
uint16_t rdmapmd_striding_receive(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts,
				  size_t count);

/* May the current buffer be lent? */
bool rdmapmd_striding_has_spare(struct rdmapmd_rx_ring *ring);

/* Done with the current buffer. */
void rdmapmd_striding_retire(struct rdmapmd_rx_ring *ring);

#endif
