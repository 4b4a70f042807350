/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC's limits: what it advertises, and then enforces. */
#ifndef SIM_CAPS_H
#define SIM_CAPS_H

#define MAX_QUEUE_ENTRIES 32768
#define MAX_CQ_ENTRIES (1 << 22)
#define MAX_SEND_DESCRIPTOR 1024
#define MAX_RECEIVE_DESCRIPTOR 512
#define MAX_SGE 30
#define MAX_TABLE_LOG 11
#define MAX_TSO_PAYLOAD (1 << 18)
#define MAX_COMPRESSED_RUN 64
#define MIN_STRIDE_LOG 6
#define MAX_STRIDE_LOG 13
#define MIN_STRIDES_LOG 3
#define MAX_STRIDES_LOG 16
#define COMPLETION_VECTORS 8
#define MSIX_VECTORS 16
#define PAGE_SHIFT 12
#define LOG_MAX_UNICAST 8
#define LOG_MAX_MULTICAST 9

/* The most that net_mlx5 asks for in group 0: MLX5_ROOT_TBL_MODIFY_NUM, MLX5_ENCAP_MAX_LEN. */
#define MAX_REWRITE_COMMANDS 16
#define MAX_ENCAP_HEADER 132

/* Packet pacing: the range of a rate, and how many distinct ones a function holds. */
#define MIN_RATE_KBPS 1
#define MAX_RATE_KBPS 100000000
#define MAX_RATES 127

#endif
