/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The layouts of completion queue entries (CQEs). What rdma-core's mlx5dv.h has is taken from there
 * or asserted against it. The rest is from Linux's include/linux/mlx5/device.h and DPDK's
 * drivers/common/mlx5/mlx5_prm.h, whose names are in brackets.
 */
#ifndef RDMAPMD_NIC_CQE_H
#define RDMAPMD_NIC_CQE_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>
#include <rte_byteorder.h>

/* A striding CQE's byte count [mpwrq_cqe_bc]. */
#define HW_STRIDING_LEN(count) ((count) & 0xffffu)
#define HW_STRIDING_STRIDES(count) (((count) >> 16) & 0x3fffu)
#define HW_STRIDING_FILLER (1u << 31)

/* [mlx5_cqe64] */
struct hw_cqe {
	uint8_t tunnel; /* HW_TUNNEL_* */
	uint8_t unused0[11];
	rte_be32_t hash;
	uint8_t hash_type; /* 0: there is no hash [rss_hash_type] */
	uint8_t unused1[11];
	rte_be16_t headers; /* HW_HDR_* */
	rte_be16_t vlan;
	uint8_t unused2[12];
	rte_be32_t byte_count; /* in a title: the packets of the run */
	union {
		rte_be64_t timestamp;
		struct {
			uint8_t unused3[7];
			uint8_t syndrome;
		};
	};
	rte_be32_t flow_tag; /* its low 24 bits [sop_drop_qpn] */
	rte_be16_t index;
	uint8_t unused4;
	uint8_t op_own;
};

static_assert(sizeof(struct hw_cqe) == sizeof(struct mlx5_cqe64), "CQE size");
static_assert(offsetof(struct hw_cqe, vlan) == offsetof(struct mlx5_cqe64, vlan_info), "CQE");
static_assert(offsetof(struct hw_cqe, byte_count) == offsetof(struct mlx5_cqe64, byte_cnt), "CQE");
static_assert(offsetof(struct hw_cqe, syndrome) == offsetof(struct mlx5_err_cqe, syndrome), "CQE");
static_assert(offsetof(struct hw_cqe, index) == offsetof(struct mlx5_cqe64, wqe_counter), "CQE");

/* [MLX5_CQE_RX_TUNNEL_PACKET, and net_mlx5's rxq_cq_to_pkt_type] */
#define HW_TUNNEL_PRESENT (1u << 0) /* then "headers" describes the inner packet */
#define HW_TUNNEL_OUTER_IPV6 (1u << 1)

/* [MLX5_CQE_VLAN_STRIPPED and those after it] */
#define HW_HDR_VLAN_STRIPPED (1u << 0)
#define HW_HDR_L3(headers) (((headers) >> 2) & 3u)
#define HW_HDR_L4(headers) (((headers) >> 4) & 7u)
#define HW_HDR_FRAGMENT (1u << 7)
#define HW_HDR_L2_OK (1u << 8)
#define HW_HDR_L3_OK (1u << 9)
#define HW_HDR_L4_OK (1u << 10)
#define HW_HDR_MASK 0x7ffu
#define HW_L3_IPV4 MLX5_CQE_L3_HDR_TYPE_IPV4
#define HW_L3_IPV6 MLX5_CQE_L3_HDR_TYPE_IPV6
#define HW_L4_NONE 0u /* [CQE_L4_HDR_TYPE_NONE and those after it] */
#define HW_L4_UDP 2u
#define HW_L4_LAST_TCP 4u /* 1, 3 and 4 are TCP, by its acknowledgment */

#define HW_CQE_OPCODE(op_own) ((op_own) >> 4)
#define HW_CQE_OWNER MLX5_CQE_OWNER_MASK
#define HW_CQE_SOLICITED 2u /* means nothing for a frame [mlx5dv_get_cqe_se] */
#define HW_CQE_RECEIVED (MLX5_CQE_RESP_SEND << 4)
#define HW_CQE_COMPRESSED (3u << 2) /* [MLX5_COMPRESSED] */
#define HW_CQE_INVALID (MLX5_CQE_INVALID << 4)

#define HW_SYNDROME_TOO_LONG MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR
#define HW_SYNDROME_FLUSHED MLX5_CQE_SYNDROME_WR_FLUSH_ERR

/* One packet of a compressed run. Eight fill a CQE's slot [mlx5_mini_cqe8]. */
struct hw_mini_cqe {
	union {
		rte_be32_t hash;
		struct {
			rte_be16_t checksum;
			rte_be16_t stride;
		};
	};
	rte_be32_t byte_count;
};

#define HW_MINIS (sizeof(struct hw_cqe) / sizeof(struct hw_mini_cqe))

/* A CQ's doorbell record [rdma-core's mlx5_arm_cq]. */
#define HW_CQ_RECORD_INDEX 0
#define HW_CQ_RECORD_ARM 1
#define HW_CQ_INDEX_MASK 0xffffffu
#define HW_CQ_ARM_SEQUENCE(events) (((events) % 4u) << 28)

#endif
