/* SPDX-License-Identifier: BSD-3-Clause */
/* A send queue: a raw packet QP and its CQ. The caller lays out the WQEs, not libmlx5. */
#ifndef RDMAPMD_NIC_SQ_H
#define RDMAPMD_NIC_SQ_H

#include "queue.h"

#define RDMAPMD_MIN_WQEBBS 64u /* several WQEs of the largest size */

struct rdmapmd_sq {
	const char *name;
	struct rdmapmd_queue_verbs verbs;
	struct ibv_qp *qp;
	struct mlx5dv_qp ring;
	uint32_t rate; /* kbit/s, or 0 for no limit */
	uint8_t port;
};

/* Add the QP to sq->verbs, which the caller creates and destroys. */
int rdmapmd_sq_create(struct rdmapmd_sq *sq, struct rdmapmd_device *device, uint32_t wqebbs);
int rdmapmd_sq_destroy(struct rdmapmd_sq *sq);

/* From any state to sending, from WQEBB 0. */
int rdmapmd_sq_start(struct rdmapmd_sq *sq);
/*
 * IBV_QPS_RESET takes the ring from the NIC. In IBV_QPS_ERR it reports the first unsent WQE.
 * IBV_QPS_RTS also puts sq->rate in force.
 */
int rdmapmd_sq_set_state(struct rdmapmd_sq *sq, enum ibv_qp_state state);

#endif
