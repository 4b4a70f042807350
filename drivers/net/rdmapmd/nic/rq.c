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
				(request->keep_crc ? IBV_WQ_FLAGS_SCATTER_FCS : 0) |
				(request->pad_end ? IBV_WQ_FLAGS_PCI_WRITE_END_PADDING : 0),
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
	PMD_LOG(DEBUG, name, "created RQ %#x on CQ %#x: %u WQEs of %u bytes, flags %#x.",
		(*wq)->wq_num, verbs->cq_number, ring->wqe_cnt, ring->stride, attr.create_flags);
	return 0;
}

int
rdmapmd_rq_destroy(const char *name, struct ibv_wq **wq)
{
	return -PMD_DESTROY(name, ibv_destroy_wq, *wq);
}

static int
modify(const char *name, struct ibv_wq *wq, struct ibv_wq_attr attr, const char *what)
{
	int ret = ibv_modify_wq(wq, &attr);

	PMD_LOG(DEBUG, name, "RQ %#x %s: %s.", wq->wq_num, what, strerror(ret));
	return -ret;
}

int
rdmapmd_rq_start(const char *name, struct ibv_wq *wq)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY};

	return wq->state == IBV_WQS_RDY ? 0 : modify(name, wq, attr, "to RDY");
}

int
rdmapmd_rq_stop(const char *name, struct ibv_wq *wq)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RESET};
	int ret = wq->state == IBV_WQS_RESET ? 0 : modify(name, wq, attr, "to RESET");

	/* The firmware checks the old state, and the kernel does not hear of an error. */
	attr.attr_mask |= IBV_WQ_ATTR_CURR_STATE;
	attr.curr_wq_state = IBV_WQS_ERR;
	return ret == -EINVAL ? modify(name, wq, attr, "from ERR to RESET") : ret;
}

int
rdmapmd_rq_strip_vlan(const char *name, struct ibv_wq *wq, bool on)
{
	struct ibv_wq_attr attr = {IBV_WQ_ATTR_FLAGS, .flags = STRIP(on), STRIP(true)};

	return modify(name, wq, attr, on ? "strips VLAN tags" : "keeps VLAN tags");
}
