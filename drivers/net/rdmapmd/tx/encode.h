/* SPDX-License-Identifier: BSD-3-Clause */
/* The pieces of a send descriptor. */
#ifndef RDMAPMD_TX_ENCODE_H
#define RDMAPMD_TX_ENCODE_H

#include "tx.h"

#define TX_VLAN_OFFSET ((size_t)2 * RTE_ETHER_ADDR_LEN)

/* The flags that decide on checksums lie close enough to index a table. */
#define TX_CHECKSUM_SHIFT 50
#define TX_CHECKSUM_INDEX(flags) (((flags) >> TX_CHECKSUM_SHIFT) & 0x1ff)
static_assert(TX_CHECKSUM_INDEX(TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG) << TX_CHECKSUM_SHIFT ==
		      ((TX_CHECKSUM_FLAGS | RTE_MBUF_F_TX_TCP_SEG) & ~RTE_MBUF_F_TX_TUNNEL_MASK),
	      "the index covers them");

/* By whether there is a tunnel, and that index. */
extern uint8_t rdmapmd_tx_checksums[2][TX_CHECKSUM_INDEX(UINT64_MAX) + 1]
	__attribute__((visibility("hidden")));

static __rte_always_inline uint8_t
tx_checksums(uint64_t flags)
{
	if (__builtin_constant_p(flags) && flags == 0)
		return 0;
	if (unlikely(flags & RTE_MBUF_F_TX_TUNNEL_MASK))
		return rdmapmd_tx_checksums[1][TX_CHECKSUM_INDEX(flags)];
	return rdmapmd_tx_checksums[0][TX_CHECKSUM_INDEX(flags)];
}

static __rte_always_inline void
tx_write_ethernet(struct hw_wqe_head *head, uint8_t checksums, uint16_t mss, uint16_t inline_len)
{
	head->ethernet.offloads = rte_cpu_to_be_64((uint64_t)checksums << 24 | mss);
	head->ethernet.inline_header = rte_cpu_to_be_64((uint64_t)inline_len << 16);
}

static __rte_always_inline void
tx_write_pointer(struct mlx5_wqe_data_seg *seg, uintptr_t data, uint32_t len, rte_be32_t lkey)
{
	seg->byte_count = rte_cpu_to_be_32(len);
	seg->lkey = lkey;
	seg->addr = rte_cpu_to_be_64(data);
}

static __rte_always_inline void
tx_write_control(const struct rdmapmd_tx_ring *ring, struct hw_wqe_head *head, uint16_t index,
		 uint8_t opcode, unsigned int segs)
{
	head->control.identity = rte_cpu_to_be_64((uint64_t)index << 40 | (uint64_t)opcode << 32 |
						  (ring->qpn | segs));
	head->control.completion = RTE_BE64((uint64_t)HW_COMPLETE_FIRST_ERROR << 32);
}

/* The segments before the first pointer, in a descriptor with this many bytes of header inline. */
static __rte_always_inline unsigned int
tx_inline_segs(uint32_t len)
{
	return (HW_INLINE_OFFSET + len + HW_SEG - 1) / HW_SEG;
}

static __rte_always_inline uint32_t
tx_tso_headers(const struct rte_mbuf *mbuf, uint64_t flags)
{
	uint32_t headers = mbuf->l2_len + mbuf->l3_len + mbuf->l4_len;

	if (flags & RTE_MBUF_F_TX_TUNNEL_MASK)
		headers += mbuf->outer_l2_len + mbuf->outer_l3_len;
	return headers;
}

/* Write a frame's two addresses, which may overlap @to, and a VLAN tag behind them. */
static __rte_always_inline void
tx_write_vlan(uint8_t *to, const uint8_t *frame, uint16_t tci)
{
	rte_be32_t tag = rte_cpu_to_be_32((uint32_t)RTE_ETHER_TYPE_VLAN << 16 | tci);
	uint64_t front;
	uint32_t back;

	memcpy(&front, frame, sizeof(front));
	memcpy(&back, frame + sizeof(front), sizeof(back));
	memcpy(to, &front, sizeof(front));
	memcpy(to + sizeof(front), &back, sizeof(back));
	memcpy(to + TX_VLAN_OFFSET, &tag, sizeof(tag));
}

/* With the widest registers that the caller is compiled for, which memcpy() would not use. */
static __rte_always_inline void
tx_copy32(uint8_t *to, const uint8_t *from)
{
	typedef uint8_t chunk __attribute__((vector_size(32), aligned(1), may_alias));

	*(chunk *)to = *(const chunk *)from;
}

/* Copy 8 bytes or more, reading nothing past their end. */
static __rte_always_inline void
tx_copy(uint8_t *to, const uint8_t *from, size_t len)
{
	if (likely(len >= 32)) {
		tx_copy32(to, from);
		for (size_t at = 32; at + 32 < len; at += 32) {
			tx_copy32(to + at, from + at);
			rte_compiler_barrier(); /* or the loop becomes a call */
		}
		tx_copy32(to + len - 32, from + len - 32);
	} else if (len >= 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	}
}

#endif
