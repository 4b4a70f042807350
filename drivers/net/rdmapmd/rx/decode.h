/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a receive CQE, plain or compressed, into an mbuf. */
#ifndef RDMAPMD_RX_DECODE_H
#define RDMAPMD_RX_DECODE_H

#include <rte_mbuf_dyn.h>

#include "rx.h"

struct rx_completion {
	struct rdmapmd_rx_info info;
	const struct hw_cqe *cqe; /* its slot: only a plain CQE is there */
	uint32_t byte_count;
	uint32_t hash;
	uint16_t stride;
};

/* What the HW_HDR_* bits mean for a packet that is not tunnelled. */
struct rdmapmd_rx_header_info {
	uint16_t ol_flags;
	uint16_t packet_type;
};

/* Padded, so that a 16-byte load at the last entry stays inside. */
extern struct rdmapmd_rx_header_info rdmapmd_rx_header_infos[HW_HDR_MASK + 1 + 3];

/* The table gives these flags where the NIC may have found a checksum wrong. */
#define RX_DOUBTS (RTE_MBUF_F_RX_IP_CKSUM_BAD | RTE_MBUF_F_RX_L4_CKSUM_BAD)

/* Clear those flags in whole packets, except where the checksum really is wrong. */
void rdmapmd_rx_verify(struct rte_mbuf *const *pkts, size_t count);

/* Count an error CQE, and fail the ring unless it cost only its WQE. */
void rdmapmd_rx_error(struct rdmapmd_rx_ring *ring, uint16_t error);

/* Might the NIC have used every buffer since a burst last found the CQ empty? */
bool rdmapmd_rx_may_be_dry(const struct rdmapmd_rx_ring *ring);

/* How many completions wait, counting no further than @limit. */
uint32_t rdmapmd_rx_waiting(const struct rdmapmd_rx_ring *ring, uint32_t limit);

static __rte_always_inline unsigned int
rx_features(const struct rdmapmd_rx_ring *ring)
{
	return atomic_load_explicit(&ring->features, memory_order_relaxed);
}

static __rte_always_inline bool
rx_in_run(const struct rdmapmd_rx_ring *ring)
{
	return ring->run_end != ring->cq.index;
}

static __rte_always_inline bool
rx_has_completion(const struct rdmapmd_rx_ring *ring)
{
	return rx_in_run(ring) || cq_peek(&ring->cq, ring->cq.index) != NULL;
}

/* How many packets a title stands for. 0 if @cqe is no title, or one that the CQ cannot hold. */
static __rte_always_inline uint32_t
rx_run_length(const struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe)
{
	uint32_t count = rte_be_to_cpu_32(cqe->byte_count);

	return (cqe->op_own & HW_CQE_COMPRESSED) == HW_CQE_COMPRESSED && count - 1 <= ring->cq.mask
		       ? count
		       : 0;
}

static __rte_always_inline const struct rdmapmd_rx_header_info *
rx_header_info(const struct hw_cqe *cqe, uint32_t header_mask)
{
	return &rdmapmd_rx_header_infos[rte_be_to_cpu_16(cqe->headers) & header_mask];
}

#define INNER_L4_SHIFT 16
static_assert(RTE_PTYPE_L4_TCP << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_TCP &&
		      RTE_PTYPE_L4_UDP << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_UDP &&
		      RTE_PTYPE_L4_FRAG << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_FRAG &&
		      RTE_PTYPE_L4_NONFRAG << INNER_L4_SHIFT == RTE_PTYPE_INNER_L4_NONFRAG,
	      "inner L4 types mirror the outer ones");

static __rte_always_inline uint32_t
rx_tunnel_ptype(const struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe)
{
	uint32_t inner = rx_header_info(cqe, ring->header_mask)->packet_type;
	uint32_t type = RTE_PTYPE_L2_ETHER | (inner & RTE_PTYPE_L4_MASK) << INNER_L4_SHIFT |
			atomic_load_explicit(&ring->tunnel_ptype, memory_order_relaxed);

	type |= cqe->tunnel & HW_TUNNEL_OUTER_IPV6 ? RTE_PTYPE_L3_IPV6_EXT_UNKNOWN
						   : RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	if (RTE_ETH_IS_IPV4_HDR(inner))
		return type | RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN;
	return type | (RTE_ETH_IS_IPV6_HDR(inner) ? RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN : 0);
}

static __rte_always_inline void
rx_read_mark(const struct hw_cqe *cqe, uint64_t *ol_flags, uint32_t *mark)
{
	uint32_t number = rte_le_to_cpu_32(cqe->flow_tag) >> 8;

	if (number <= RX_NUMBER_NONE)
		return;
	*ol_flags |= RTE_MBUF_F_RX_FDIR | (number != RX_NUMBER_FLAG ? RTE_MBUF_F_RX_FDIR_ID : 0);
	*mark = number - RX_NUMBER_OF_MARK_0;
}

static __rte_always_inline struct rdmapmd_rx_info
rx_read_info(const struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe, unsigned int features)
{
	const struct rdmapmd_rx_header_info *headers = rx_header_info(cqe, ring->header_mask);
	struct rdmapmd_rx_info info = {headers->ol_flags, headers->packet_type, 0,
				       rte_be_to_cpu_16(cqe->vlan), 0};

	if (unlikely(cqe->tunnel & HW_TUNNEL_PRESENT))
		info.packet_type = rx_tunnel_ptype(ring, cqe);
	if ((features & RX_HASH) && cqe->hash_type != 0)
		info.ol_flags |= RTE_MBUF_F_RX_RSS_HASH;
	if (features & RX_MARK)
		rx_read_mark(cqe, &info.ol_flags, &info.mark);
	return info;
}

static __rte_always_inline void
rx_run_begin(struct rdmapmd_rx_ring *ring, struct rdmapmd_rx_info info, uint32_t index,
	     uint32_t length)
{
	ring->run = info;
	ring->run_start = index;
	ring->run_end = index + length;
	/* rdmapmd_rx_orphaned() must know of a run before its title is overwritten. */
	rte_compiler_barrier();
}

/* Eight mini-CQEs lie in the slot of the first of their packets, unless the title is there. */
static __rte_always_inline const struct hw_mini_cqe *
rx_run_minis(const struct rdmapmd_rx_ring *ring, uint32_t index)
{
	return (const void *)cq_entry(&ring->cq, index + (index == ring->run_start));
}

/* Look at the next completion, if there is one. It stays the next one until rx_advance(). */
static __rte_always_inline bool
rx_poll(struct rdmapmd_rx_ring *ring, struct rx_completion *completion, unsigned int features,
	bool minis_have_hash)
{
	uint32_t index = ring->cq.index;
	const struct hw_mini_cqe *mini;

	if (!rx_in_run(ring)) {
		const struct hw_cqe *cqe = cq_peek(&ring->cq, index);

		if (cqe == NULL)
			return false;
		*completion = (struct rx_completion){
			rx_read_info(ring, cqe, features), cqe, rte_be_to_cpu_32(cqe->byte_count),
			rte_be_to_cpu_32(cqe->hash), rte_be_to_cpu_16(cqe->index)};
		if (likely((cqe->op_own & ~(HW_CQE_OWNER | HW_CQE_SOLICITED)) == HW_CQE_RECEIVED))
			return true;
		if (unlikely(HW_CQE_OPCODE(cqe->op_own) != HW_CQE_OPCODE(HW_CQE_RECEIVED)))
			completion->info.error = RX_ERROR | cqe->syndrome;
		if (unlikely(rx_run_length(ring, cqe) == 0)) {
			completion->info.error |= RX_ERROR;
			return true;
		}
		if (!minis_have_hash)
			completion->info.ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
		rx_run_begin(ring, completion->info, index, completion->byte_count);
	}
	if ((index - ring->run_start) % HW_MINIS == 0)
		memcpy(ring->minis, rx_run_minis(ring, index), sizeof(ring->minis));
	mini = &ring->minis[(index - ring->run_start) % HW_MINIS];
	*completion = (struct rx_completion){
		ring->run, cq_entry(&ring->cq, index), rte_be_to_cpu_32(mini->byte_count),
		minis_have_hash ? rte_be_to_cpu_32(mini->hash) : 0, rte_be_to_cpu_16(mini->stride)};
	return true;
}

static __rte_always_inline void
rx_advance(struct rdmapmd_rx_ring *ring)
{
	uint32_t index = ring->cq.index;

	/* A run's slot holds no owner bit of this pass, and could look valid in the next. */
	if (rx_in_run(ring))
		cq_entry(&ring->cq, index)->op_own = HW_CQE_INVALID;
	else
		ring->run_end = index + 1;
	ring->cq.index = index + 1;
}

/* A queue with timestamps has no compression, and its template has their flag. */
static __rte_always_inline void
rx_stamp(const struct rdmapmd_rx_ring *ring, const struct hw_cqe *cqe, struct rte_mbuf *mbuf)
{
	*RTE_MBUF_DYNFIELD(mbuf, ring->timestamp_offset, rte_mbuf_timestamp_t *) =
		rte_be_to_cpu_64(cqe->timestamp);
}

/* Make an mbuf from the pool the head of the packet, with all of it in that one segment. */
static __rte_always_inline void
rx_describe(const struct rdmapmd_rx_ring *ring, const struct rx_completion *completion,
	    unsigned int features, uint32_t len, struct rte_mbuf *mbuf)
{
	if (unlikely(features != 0)) {
		mbuf->hash.rss = completion->hash;
		mbuf->hash.fdir.hi = completion->info.mark;
		if (features & RX_TIMESTAMP)
			rx_stamp(ring, completion->cqe, mbuf);
	}
	memcpy(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, data_off)), &ring->mbuf_template.rearm,
	       sizeof(ring->mbuf_template.rearm));
	mbuf->ol_flags = ring->mbuf_template.ol_flags | completion->info.ol_flags;
	mbuf->packet_type = completion->info.packet_type;
	mbuf->pkt_len = len;
	mbuf->data_len = len;
	mbuf->vlan_tci = completion->info.vlan;
}

/* Make an mbuf from the pool a later segment, with as much of @left as it holds. Returns that. */
static __rte_always_inline uint32_t
rx_append(const struct rdmapmd_rx_segment *segment, struct rte_mbuf *tail, struct rte_mbuf *mbuf,
	  uint32_t left)
{
	uint32_t len = RTE_MIN(left, segment->len);

	memcpy(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, data_off)), &segment->rearm,
	       sizeof(segment->rearm));
	mbuf->data_len = len;
	tail->next = mbuf;
	return len;
}

/* Spread a packet over the mbufs of its WQE. The slots that it does not reach keep theirs. */
static __rte_always_inline void
rx_chain(const struct rdmapmd_rx_ring *ring, struct rte_mbuf **slots, uint32_t len)
{
	const struct rdmapmd_rx_segment *segment = ring->segments;
	struct rte_mbuf *head = slots[0];
	struct rte_mbuf *tail = head;
	size_t count = 1;

	slots[0] = NULL;
	if (len <= segment->len)
		return;
	head->data_len = segment->len;
	for (len -= segment->len; len != 0; count++) {
		struct rte_mbuf *mbuf = slots[count];

		slots[count] = NULL;
		len -= rx_append(++segment, tail, mbuf, len);
		tail = mbuf;
	}
	head->nb_segs = count;
}

#endif
