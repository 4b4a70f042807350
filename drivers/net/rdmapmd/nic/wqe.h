/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The layouts of work queue entries (WQEs). What rdma-core's mlx5dv.h has is taken from there or
 * asserted against it. The rest is from DPDK's drivers/common/mlx5/mlx5_prm.h, whose names are in
 * brackets.
 */
#ifndef RDMAPMD_NIC_WQE_H
#define RDMAPMD_NIC_WQE_H

#include <assert.h>
#include <endian.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>
#include <rte_byteorder.h>

/* A send WQE is made of 16-byte segments and starts on a 64-byte basic block (WQEBB). */
#define HW_SEG 16u
#define HW_WQEBB 64u
#define HW_SEGS_PER_WQEBB (HW_WQEBB / HW_SEG)
#define HW_HEAD_SEGS 2u /* control and Ethernet */
#define HW_MAX_SEGS 60u /* [MLX5_WQE_SIZE_MAX] */
#define HW_MAX_INLINE ((HW_MAX_SEGS - HW_HEAD_SEGS - 1) * HW_SEG)

#define HW_OPCODE_NOP MLX5_OPCODE_NOP
#define HW_OPCODE_SEND MLX5_OPCODE_SEND
#define HW_OPCODE_TSO MLX5_OPCODE_TSO
#define HW_OPCODE_EMPW 0x29u /* [MLX5_OPCODE_ENHANCED_MPSW] */

#define HW_EMPW_MAX_PACKETS 32u /* [MLX5_EMPW_MAX_PACKETS] */
#define HW_L2_INLINE 18u	/* an Ethernet header with one VLAN tag */
#define HW_MAX_TSO_HEADER 192u	/* net_mlx5's MLX5_MAX_TSO_HEADER */

/* With "first error", the WQEs flushed behind a fault stay silent [mlx5_completion_mode]. */
#define HW_COMPLETE_FIRST_ERROR (1u << 2)
#define HW_COMPLETE_ALWAYS MLX5_WQE_CTRL_CQ_UPDATE
#define HW_CQE_SENT MLX5_CQE_REQ /* the opcode of a completion without an error */

#define HW_CSUM_L3 MLX5_ETH_WQE_L3_CSUM
#define HW_CSUM_L4 MLX5_ETH_WQE_L4_CSUM
#define HW_CSUM_INNER_L3 (1u << 4) /* [MLX5_ETH_WQE_L3_INNER_CSUM] */
#define HW_CSUM_INNER_L4 (1u << 5)

/*
 * The software parser is told each header's kind [MLX5_ETH_WQE_L3_INNER_IPV6 and those after it],
 * and its offset in units of two bytes.
 */
#define HW_SWP_INNER_IPV6 (1u << 0)
#define HW_SWP_INNER_UDP (1u << 1)
#define HW_SWP_OUTER_IPV6 (1u << 4)
#define HW_SWP_OUTER_UDP (1u << 5)
#define HW_SWP_MAX_OFFSET 510u

/* [mlx5_wqe_cseg] */
struct hw_control_seg {
	/* From the top: modifier (8 bits), index (16), opcode (8), QPN (24), segments (8). */
	rte_be64_t identity;
	rte_be64_t completion; /* the mode is in bits 32 to 39 */
};

#define HW_IDENTITY_OPCODE(identity) ((uint8_t)((identity) >> 32))
#define HW_IDENTITY_SEGS(identity) (0x3fu & (identity))

/* [mlx5_wqe_eseg] */
struct hw_ethernet_seg {
	/*
	 * From the top, 8 bits each: the parser's offsets (outer L4 and L3, inner L4 and L3), the
	 * checksums and the parser's flags. Then the MSS.
	 */
	rte_be64_t offloads;
	union {
		struct {
			rte_be32_t metadata;
			rte_be16_t inline_len;
			uint8_t inline_start[2]; /* the rest runs on */
		};
		rte_be64_t inline_word;
	};
};

#define HW_CHECKSUMS(bits) ((uint64_t)(bits) << 24)

struct hw_wqe_head {
	struct hw_control_seg control;
	struct hw_ethernet_seg ethernet;
};

#define HW_INLINE_OFFSET offsetof(struct hw_wqe_head, ethernet.inline_start)

/* A pointer to data, in either direction. To the NIC, a length of 0 means 2 GiB. */
struct hw_data_seg {
	rte_be32_t byte_count;
	rte_be32_t lkey;
	rte_be64_t addr;
};

/* The byte shuffle that makes one from a little-endian address, length and lkey. */
#define HW_SEG_SWAP_LOW UINT64_C(0x0f0e0d0c08090a0b)
#define HW_SEG_SWAP_HIGH UINT64_C(0x0001020304050607)

/* In byte_count: the data itself follows, and is padded to a whole segment. */
#define HW_INLINE_DATA MLX5_INLINE_SEG
/* With a length of 0, it ends a receive WQE's list early. */
#define HW_INVALID_LKEY MLX5_INVALID_LKEY

/* Holds its queue back until the clock has passed @time, in the bits of @mask [mlx5_wqe_wseg]. */
struct hw_wait_wqe {
	struct hw_control_seg control;
	rte_be32_t condition;
	uint8_t unused[12];
	rte_be64_t time;
	rte_be64_t mask;
};

#define HW_OPCODE_WAIT 0x0fu	   /* [MLX5_OPCODE_WAIT] */
#define HW_WAIT_ON_TIME (2u << 24) /* its modifier [MLX5_OPC_MOD_WAIT_TIME] */
#define HW_WAIT_CYCLIC_SMALLER 5u  /* [MLX5_WAIT_COND_CYCLIC_SMALLER] */

static_assert(sizeof(struct hw_control_seg) == sizeof(struct mlx5_wqe_ctrl_seg), "control");
static_assert(HW_INLINE_OFFSET == HW_SEG + offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start),
	      "Ethernet");
static_assert(sizeof(struct hw_wait_wqe) == 3L * HW_SEG, "three segments");
static_assert(sizeof(struct hw_data_seg) == HW_SEG &&
		      offsetof(struct hw_data_seg, lkey) ==
			      offsetof(struct mlx5_wqe_data_seg, lkey),
	      "data");

#endif
