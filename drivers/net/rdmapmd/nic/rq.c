/* SPDX-License-Identifier: BSD-3-Clause */
#include "rq.h"

#include <rte_bitops.h>

#include "destroy.h"
#include "wqe.h"

#define STRIP(on) ((on) ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0)

int
rdmapmd_rq_create(const char *name, const struct rdmapmd_queue_verbs *verbs,
		  const struct rdmapmd_rq_request *request, struct ibv_wq **wq,
		  struct mlx5dv_rwq *ring)
{
	bool striding = request->log_strides != 0;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = request->wqes,
		.max_sge = RTE_BIT32(request->log_segs),
		.pd = verbs->domain,
		.cq = verbs->cq,
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags = STRIP(request->vlan_strip) |
				(request->keep_crc ? IBV_WQ_FLAGS_SCATTER_FCS : 0),
	};
	struct mlx5dv_wq_init_attr dv_attr = {
		.comp_mask = striding ? MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ : 0,
		.striding_rq_attrs = {request->log_stride_size, request->log_strides, 0},
	};
	struct mlx5dv_obj obj = {.rwq.out = ring};

	obj.rwq.in = *wq = mlx5dv_create_wq(verbs->cq->context, &attr, &dv_attr);
	if (*wq == NULL)
		return rdmapmd_verbs_failure(name, "create a receive queue", errno);
	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_RWQ) != 0 || ring->wqe_cnt != request->wqes ||
	    ring->stride != (striding ? sizeof(struct hw_striding_wqe) : HW_SEG * attr.max_sge))
		return PMD_FAIL(ENOTSUP, name,
				"libmlx5 laid out the receive ring in an unknown way. Unset "
				"MLX5_RWQ_SIGNATURE.");
	return 0;
}

int
rdmapmd_rq_destroy(const char *name, struct ibv_wq **wq)
{
	return -PMD_DESTROY(name, ibv_destroy_wq, *wq);
}

int
rdmapmd_rq_start(struct ibv_wq *wq, bool can_strip, bool vlan_strip)
{
	struct ibv_wq_attr attr = {IBV_WQ_ATTR_STATE | (can_strip ? IBV_WQ_ATTR_FLAGS : 0),
				   IBV_WQS_RDY, 0, STRIP(vlan_strip), STRIP(true)};

	return wq->state == IBV_WQS_RDY ? 0 : -ibv_modify_wq(wq, &attr);
}

int
rdmapmd_rq_stop(struct ibv_wq *wq)
{
	struct ibv_wq_attr attr = {IBV_WQ_ATTR_STATE, IBV_WQS_RESET, IBV_WQS_ERR, 0, 0};
	int ret = wq->state == IBV_WQS_RESET ? 0 : ibv_modify_wq(wq, &attr);

	/* The firmware checks the old state, and the kernel does not hear of an error. */
	attr.attr_mask |= IBV_WQ_ATTR_CURR_STATE;
	return ret == EINVAL ? -ibv_modify_wq(wq, &attr) : -ret;
}

int
rdmapmd_rq_strip_vlan(struct ibv_wq *wq, bool on)
{
	struct ibv_wq_attr attr = {IBV_WQ_ATTR_FLAGS, .flags = STRIP(on), STRIP(true)};

	/* The firmware modifies a queue only on its way to RDY, so a stopped one waits for that. */
	return wq != NULL && wq->state == IBV_WQS_RDY ? -ibv_modify_wq(wq, &attr) : 0;
}
