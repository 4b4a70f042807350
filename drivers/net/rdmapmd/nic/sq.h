/* SPDX-License-Identifier: BSD-3-Clause */
/* A send queue: a raw packet QP and its CQ. The caller lays out the WQEs, not libmlx5. */
#ifndef RDMAPMD_NIC_SQ_H
#define RDMAPMD_NIC_SQ_H

#include "queue.h"

struct rdmapmd_sq {
	const char *name;
	struct rdmapmd_queue_verbs verbs;
	struct ibv_qp *qp;
	uint32_t rate; /* kbit/s, or 0 for no limit */
	uint8_t port;
	/* The ring, once the QP exists. */
	uint32_t number; /* of the QP, and of its send queue */
	uint32_t wqebbs;
	uint8_t *wqes;
	volatile rte_be32_t *doorbell_record;
	void *doorbell;
	off_t doorbell_page; /* where another process maps it from the command descriptor */
};

/* Add the QP to sq->verbs, which the caller creates and destroys. */
int rdmapmd_sq_create(struct rdmapmd_sq *sq, struct rdmapmd_device *device, uint32_t wqebbs);
int rdmapmd_sq_destroy(struct rdmapmd_sq *sq);

/* From any state to sending, from WQEBB 0. */
int rdmapmd_sq_start(struct rdmapmd_sq *sq);
/* Take the ring from the NIC. */
int rdmapmd_sq_stop(struct rdmapmd_sq *sq);
/* Have the NIC give up, and report the first WQE that it has not sent. */
int rdmapmd_sq_abort(struct rdmapmd_sq *sq);
/* Put sq->rate in force now, if the queue is started. Each start does so too. */
int rdmapmd_sq_apply_rate(struct rdmapmd_sq *sq);

#endif
