/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs objects that every queue has. */
#ifndef RDMAPMD_NIC_QUEUE_H
#define RDMAPMD_NIC_QUEUE_H

#include "cq.h"
#include "device.h"

struct rdmapmd_queue_verbs {
	struct ibv_pd *domain;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	void *cq_page; /* where the CQ is armed */
	uint32_t cq_number;
	uint32_t events;
};

/* What a compressed CQE keeps besides the length. */
enum rdmapmd_mini_format {
	RDMAPMD_MINI_NONE,
	RDMAPMD_MINI_HASH = MLX5DV_CQE_RES_FORMAT_HASH,
	RDMAPMD_MINI_STRIDE = MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX,
};

struct rdmapmd_cq_request {
	int socket;
	uint32_t entries;
	enum rdmapmd_mini_format mini_format;
	bool interrupts;
};

int rdmapmd_queue_verbs_create(const char *name, struct rdmapmd_device *device,
			       const struct rdmapmd_cq_request *request,
			       struct rdmapmd_queue_verbs *verbs, struct rdmapmd_cq *cq);
void rdmapmd_queue_verbs_destroy(const char *name, struct rdmapmd_queue_verbs *verbs,
				 struct rdmapmd_cq *cq);

/* The descriptor that the CQ's events make readable, or -1 if it has none. */
static inline int
rdmapmd_queue_event_fd(const struct rdmapmd_queue_verbs *verbs)
{
	return verbs->channel != NULL ? verbs->channel->fd : -1;
}

/* Acknowledge the CQ's events and, if asked, have the next CQE raise one. */
void rdmapmd_queue_arm(struct rdmapmd_queue_verbs *verbs, struct rdmapmd_cq *cq, bool arm);

/* Zeroed DPDK memory on *@socket. A socket that has none at all is changed to SOCKET_ID_ANY. */
void *rdmapmd_queue_alloc(size_t size, int *socket);

#endif
