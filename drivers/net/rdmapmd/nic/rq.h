/* SPDX-License-Identifier: BSD-3-Clause */
/* A receive queue (RQ), which verbs calls a WQ. */
#ifndef RDMAPMD_NIC_RQ_H
#define RDMAPMD_NIC_RQ_H

#include "queue.h"

struct rdmapmd_rq_request {
	uint32_t wqes;
	uint8_t log_segs;
	uint8_t log_strides; /* 0: not striding */
	uint8_t log_stride_size;
	bool vlan_strip;
	bool keep_crc;
	bool pad_end; /* of each frame, to a whole cache line */
};

int rdmapmd_rq_create(const char *name, const struct rdmapmd_queue_verbs *verbs,
		      const struct rdmapmd_rq_request *request, struct ibv_wq **wq,
		      struct mlx5dv_rwq *ring);
int rdmapmd_rq_destroy(const char *name, struct ibv_wq **wq);

/* These return a negative errno and log no error. A stopped RQ starts again at WQE 0. */
int rdmapmd_rq_start(const char *name, struct ibv_wq *wq);
int rdmapmd_rq_stop(const char *name, struct ibv_wq *wq);
int rdmapmd_rq_strip_vlan(const char *name, struct ibv_wq *wq, bool on);

#endif
