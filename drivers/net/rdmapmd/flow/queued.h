/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The asynchronous rte_flow API. A queued call creates or destroys its rule at once, so only the
 * call's result waits in the queue, for rte_flow_pull().
 */
#ifndef RDMAPMD_FLOW_QUEUED_H
#define RDMAPMD_FLOW_QUEUED_H

#include "op.h"
#include "os/compat.h"

void rdmapmd_flow_queues_free(struct rdmapmd_flow_queues *queues);

RDMAPMD_FLOW_OP(info_get) rdmapmd_flow_info;
RDMAPMD_FLOW_OP(configure) rdmapmd_flow_configure;

/* Since 24.03, the queued operations have a table of their own. */
#if RDMAPMD_DPDK_SINCE(24, 3)
#define RDMAPMD_QUEUED_OP(name) typeof(*((struct rte_flow_fp_ops *)NULL)->name)
#else
#define RDMAPMD_QUEUED_OP RDMAPMD_FLOW_OP
#endif

RDMAPMD_QUEUED_OP(async_create) rdmapmd_queued_create;
RDMAPMD_QUEUED_OP(async_destroy) rdmapmd_queued_destroy;
RDMAPMD_QUEUED_OP(push) rdmapmd_queued_push;
RDMAPMD_QUEUED_OP(pull) rdmapmd_queued_pull;

#define RDMAPMD_QUEUED_OPS                                                              \
	.async_create = rdmapmd_queued_create, .async_destroy = rdmapmd_queued_destroy, \
	.push = rdmapmd_queued_push, .pull = rdmapmd_queued_pull

#endif
