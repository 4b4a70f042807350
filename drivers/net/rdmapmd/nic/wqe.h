/* SPDX-License-Identifier: BSD-3-Clause */
/* The layouts of work queue entries (WQEs) that mlx5dv.h leaves out. */
#ifndef RDMAPMD_NIC_WQE_H
#define RDMAPMD_NIC_WQE_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>
#include <rte_byteorder.h>

/* A send WQE is made of 16-byte segments and starts on a 64-byte basic block (WQEBB). */
#define HW_SEG 16u
#define HW_WQEBB 64u
#define HW_SEGS_PER_WQEBB (HW_WQEBB / HW_SEG)
#define HW_HEAD_SEGS 2u /* control and Ethernet */
#define HW_MAX_SEGS 60u
#define HW_MAX_INLINE ((HW_MAX_SEGS - HW_HEAD_SEGS - 1) * HW_SEG)

#define HW_OPCODE_EMPW 0x29u
#define HW_EMPW_MAX_PACKETS 32u
#define HW_L2_INLINE 18u /* an Ethernet header with one VLAN tag */
#define HW_MAX_TSO_HEADER 192u

/* Completion modes. With "first error", the WQEs flushed behind a fault stay silent. */
#define HW_COMPLETE_FIRST_ERROR (1u << 2)
#define HW_COMPLETE_ALWAYS MLX5_WQE_CTRL_CQ_UPDATE

#define HW_CSUM_INNER_L3 (1u << 4)
#define HW_CSUM_INNER_L4 (1u << 5)

/* The software parser is told each header's kind, and its offset in units of two bytes. */
#define HW_SWP_INNER_IPV6 (1u << 0)
#define HW_SWP_INNER_UDP (1u << 1)
#define HW_SWP_OUTER_IPV6 (1u << 4)
#define HW_SWP_OUTER_UDP (1u << 5)
#define HW_SWP_MAX_OFFSET 510u

struct hw_control_seg {
	/* From the top: 0 (8 bits), index (16), opcode (8), QPN (24), segments (8). */
	rte_be64_t identity;
	rte_be64_t completion; /* the mode is in bits 32 to 39 */
};

#define HW_IDENTITY_OPCODE(identity) ((uint8_t)((identity) >> 32))
#define HW_IDENTITY_SEGS(identity) (0x3fu & (identity))

struct hw_ethernet_seg {
	/*
	 * From the top, 8 bits each: the parser's offsets (outer L4 and L3, inner L4 and L3), the
	 * checksums and the parser's flags. Then the MSS.
	 */
	rte_be64_t offloads;
	rte_be64_t inline_header; /* 0 (32), length (16), and its first bytes, which run on */
};

#define HW_INLINE_LEN(inline_header) ((uint16_t)((inline_header) >> 16))

struct hw_wqe_head {
	struct hw_control_seg control;
	struct hw_ethernet_seg ethernet;
};

#define HW_INLINE_OFFSET (sizeof(struct hw_wqe_head) - 2)

static_assert(sizeof(struct hw_wqe_head) == (size_t)HW_HEAD_SEGS * HW_SEG, "two segments");
static_assert(sizeof(struct mlx5_wqe_data_seg) == HW_SEG, "one segment");

/* A striding receive WQE. */
struct hw_striding_wqe {
	struct mlx5_wqe_srq_next_seg next;
	struct mlx5_wqe_data_seg data;
};

#endif
