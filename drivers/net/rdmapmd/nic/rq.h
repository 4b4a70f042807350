/* SPDX-License-Identifier: BSD-3-Clause */
/* A receive queue (RQ), which verbs calls a WQ, with its CQ. */
#ifndef RDMAPMD_NIC_RQ_H
#define RDMAPMD_NIC_RQ_H

#include "queue.h"
#include "wqe.h"

/* A striding WQE [mlx5_wqe_mprq in DPDK's mlx5_prm.h]. Any other is only data segments. */
struct hw_stride_wqe {
	struct mlx5_wqe_srq_next_seg next;
	struct hw_data_seg data;
};

struct rdmapmd_rq {
	void *wqes;
	volatile rte_be32_t *doorbell_record;
	/* The rest is for nic/ alone. */
	struct rdmapmd_queue_verbs verbs;
	struct ibv_wq *wq;
	const char *name;
	bool strips;
};

struct rdmapmd_rq_request {
	struct rdmapmd_cq_request cq;
	uint32_t wqes;
	uint8_t log_segs;
	uint8_t log_strides; /* 0: not striding */
	uint8_t log_stride_size;
	bool vlan_strip;
	bool keep_crc;
	bool pad_end; /* of each frame, to a whole cache line */
};

int rdmapmd_rq_create(struct rdmapmd_rq *rq, const char *name, struct rdmapmd_device *device,
		      const struct rdmapmd_rq_request *request, struct rdmapmd_cq *cq);

/* Accepts a half-built one, and leaves the CQ. False if the NIC still has the RQ and its buffers.
 */
bool rdmapmd_rq_destroy(struct rdmapmd_rq *rq);

/* These return a negative errno and log no error. A stopped RQ starts again at WQE 0. */
int rdmapmd_rq_start(struct rdmapmd_rq *rq, bool vlan_strip);
int rdmapmd_rq_stop(struct rdmapmd_rq *rq);

/* The firmware changes this only in an RQ that is started and has had no error. */
int rdmapmd_rq_strip_vlan(struct rdmapmd_rq *rq, bool on);

#endif
