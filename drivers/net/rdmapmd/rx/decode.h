/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a receive completion, plain or compressed, into an mbuf. */
#ifndef RDMAPMD_RX_DECODE_H
#define RDMAPMD_RX_DECODE_H

#include <rte_mbuf_dyn.h>

#include "rx.h"

struct rx_completion {
	const struct hw_cqe *cqe; /* the packet's own, or its run's title */
	uint32_t byte_count;
	uint32_t hash;
	uint16_t stride;
};

enum rx_poll {
	RX_POLL_NONE,
	RX_POLL_PACKET,
	RX_POLL_ERROR,
};

/* What the HW_HDR_* bits mean for a packet that is not tunnelled. */
struct rdmapmd_rx_header_info {
	uint16_t ol_flags;
	uint16_t packet_type;
};

/* Padded, so that a 16-byte load at the last entry stays inside. */
extern struct rdmapmd_rx_header_info rdmapmd_rx_header_infos[HW_HDR_MASK + 1 + 3];

/* Count an error CQE. True if it cost one WQE and the queue runs on. */
bool rdmapmd_rx_error(struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe);

/* How many completions wait, counting no further than @limit. */
uint32_t rdmapmd_rx_waiting(const struct rdmapmd_rx_ring *ring, uint32_t limit);

uint32_t rdmapmd_rx_tunnel_ptype(const struct rdmapmd_rx_ring *ring, uint8_t tunnel,
				 uint32_t inner);

static __rte_always_inline bool
rx_is_title(const struct hw_cqe *cqe)
{
	return (cqe->op_own & HW_CQE_COMPRESSED) == HW_CQE_COMPRESSED;
}

static __rte_always_inline void
rx_run_begin(struct rdmapmd_rx_ring *ring, const struct hw_cqe *title)
{
	ring->title = *title;
	ring->run_left = rte_be_to_cpu_32(title->byte_count);
	ring->run_done = 0;
}

/* Eight mini-CQEs lie in the slot of the first of their packets, unless the title is there. */
static __rte_always_inline void
rx_run_fetch(struct rdmapmd_rx_ring *ring, uint32_t index, uint32_t run_done)
{
	if (run_done % HW_MINIS == 0)
		memcpy(ring->minis, cq_entry(&ring->cq, index + (run_done == 0)),
		       sizeof(ring->minis));
}

/* Look at the next completion. It stays the next one until rx_advance(). */
static __rte_always_inline enum rx_poll
rx_poll(struct rdmapmd_rx_ring *ring, struct rx_completion *completion, bool minis_have_hash)
{
	const struct hw_mini_cqe *mini;

	if (ring->run_left == 0) {
		const struct hw_cqe *cqe = cq_peek(&ring->cq, ring->cq.index);

		if (cqe == NULL)
			return RX_POLL_NONE;
		if (!rx_is_title(cqe)) {
			*completion = (struct rx_completion){
				cqe,
				rte_be_to_cpu_32(cqe->byte_count),
				rte_be_to_cpu_32(cqe->hash),
				rte_be_to_cpu_16(cqe->index),
			};
			return likely(HW_CQE_OPCODE(cqe->op_own) == MLX5_CQE_RESP_SEND)
				       ? RX_POLL_PACKET
				       : RX_POLL_ERROR;
		}
		rx_run_begin(ring, cqe);
	}
	rx_run_fetch(ring, ring->cq.index, ring->run_done);
	mini = &ring->minis[ring->run_done % HW_MINIS];
	*completion = (struct rx_completion){
		&ring->title,
		rte_be_to_cpu_32(mini->byte_count),
		minis_have_hash ? rte_be_to_cpu_32(mini->hash) : 0,
		rte_be_to_cpu_16(mini->stride),
	};
	return RX_POLL_PACKET;
}

static __rte_always_inline void
rx_advance(struct rdmapmd_rx_ring *ring)
{
	if (ring->run_left != 0) {
		/* The slot holds no owner bit of this pass, and could look valid in the next. */
		cq_entry(&ring->cq, ring->cq.index)->op_own = HW_CQE_INVALID;
		ring->run_left--;
		ring->run_done++;
	}
	ring->cq.index++;
}

static __rte_always_inline const struct rdmapmd_rx_header_info *
rx_header_info(const struct hw_cqe *cqe, uint32_t header_mask)
{
	return &rdmapmd_rx_header_infos[rte_be_to_cpu_16(cqe->headers) & header_mask];
}

static __rte_always_inline void
rx_describe_extras(const struct rdmapmd_rx_ring *ring, unsigned int features,
		   const struct hw_cqe *cqe, struct rte_mbuf *mbuf)
{
	uint32_t tag = rte_be_to_cpu_32(cqe->flow_tag) & HW_FLOW_TAG_MASK;

	if ((features & RX_MARK) && tag != 0) {
		mbuf->ol_flags |= RTE_MBUF_F_RX_FDIR;
		if (tag != RX_TAG_FLAG) {
			mbuf->ol_flags |= RTE_MBUF_F_RX_FDIR_ID;
			mbuf->hash.fdir.hi = tag - 1;
		}
	}
	if (features & RX_TIMESTAMP) {
		*RTE_MBUF_DYNFIELD(mbuf, ring->timestamp_offset, rte_mbuf_timestamp_t *) =
			rte_be_to_cpu_64(cqe->timestamp);
		mbuf->ol_flags |= ring->timestamp_flag;
	}
}

/* Fill in what the NIC found out about the packet, adding to mbuf->ol_flags. */
static __rte_always_inline void
rx_describe(struct rdmapmd_rx_ring *ring, const struct rx_completion *completion,
	    struct rte_mbuf *mbuf)
{
	unsigned int features = atomic_load_explicit(&ring->features, memory_order_relaxed);
	const struct hw_cqe *cqe = completion->cqe;
	const struct rdmapmd_rx_header_info *info = rx_header_info(cqe, ring->header_mask);

	mbuf->ol_flags |= info->ol_flags;
	mbuf->packet_type = info->packet_type;
	if (unlikely(cqe->tunnel & HW_TUNNEL_PRESENT))
		mbuf->packet_type = rdmapmd_rx_tunnel_ptype(ring, cqe->tunnel, info->packet_type);
	mbuf->vlan_tci = rte_be_to_cpu_16(cqe->vlan);
	mbuf->hash.rss = completion->hash;
	if ((features & RX_HASH) && completion->hash != 0)
		mbuf->ol_flags |= RTE_MBUF_F_RX_RSS_HASH;
	if (features & (RX_MARK | RX_TIMESTAMP))
		rx_describe_extras(ring, features, cqe, mbuf);
}

/* Set the offset, reference count, segment count, port and flags of an mbuf from the pool. */
static __rte_always_inline void
rx_rearm(const struct rdmapmd_rx_ring *ring, struct rte_mbuf *mbuf)
{
	memcpy(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, data_off)), &ring->mbuf_template.rearm,
	       sizeof(ring->mbuf_template.rearm));
	mbuf->ol_flags = ring->mbuf_template.ol_flags;
}

#endif
