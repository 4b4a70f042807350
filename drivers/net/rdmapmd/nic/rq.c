/* SPDX-License-Identifier: BSD-3-Clause */
#include "rq.h"

#include <rte_bitops.h>

#include "destroy.h"

#define STRIP(on) ((on) ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0)

static int
create_wq(struct rdmapmd_rq *rq, const struct rdmapmd_rq_request *request)
{
	bool striding = request->log_strides != 0;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = request->wqes,
		.max_sge = RTE_BIT32(request->log_segs),
		.pd = rq->verbs.domain,
		.cq = rq->verbs.cq,
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags = STRIP(request->vlan_strip) |
				(request->keep_crc ? IBV_WQ_FLAGS_SCATTER_FCS : 0) |
				(request->pad_end ? IBV_WQ_FLAGS_PCI_WRITE_END_PADDING : 0),
	};
	struct mlx5dv_wq_init_attr dv_attr = {
		.comp_mask = striding ? MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ : 0,
		.striding_rq_attrs = {request->log_stride_size, request->log_strides, 0},
	};
	struct mlx5dv_rwq ring = {0};
	struct mlx5dv_obj obj = {.rwq.out = &ring};

	obj.rwq.in = rq->wq = mlx5dv_create_wq(rq->verbs.cq->context, &attr, &dv_attr);
	if (rq->wq == NULL)
		return rdmapmd_verbs_failure(rq->name, "create a receive queue", errno);
	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_RWQ) != 0 || ring.wqe_cnt != request->wqes ||
	    ring.stride != (striding ? sizeof(struct hw_stride_wqe) : HW_SEG * attr.max_sge))
		return PMD_FAIL(ENOTSUP, rq->name,
				"libmlx5 laid out the receive ring in an unknown way. Unset "
				"MLX5_RWQ_SIGNATURE.");
	rq->wqes = ring.buf;
	rq->doorbell_record = ring.dbrec;
	PMD_LOG(DEBUG, rq->name, "created RQ %#x on CQ %#x: %u WQEs of %u bytes, flags %#x.",
		rq->wq->wq_num, rq->verbs.cq_number, ring.wqe_cnt, ring.stride, attr.create_flags);
	return 0;
}

int
rdmapmd_rq_create(struct rdmapmd_rq *rq, const char *name, struct rdmapmd_device *device,
		  const struct rdmapmd_rq_request *request, struct rdmapmd_cq *cq)
{
	*rq = (struct rdmapmd_rq){.name = name, .strips = request->vlan_strip};
	return rdmapmd_queue_verbs_create(name, device, &request->cq, &rq->verbs, cq)
		       ?: create_wq(rq, request);
}

bool
rdmapmd_rq_destroy(struct rdmapmd_rq *rq)
{
	return PMD_DESTROY(rq->name, ibv_destroy_wq, rq->wq) == 0;
}

static int
modify(struct rdmapmd_rq *rq, struct ibv_wq_attr attr, const char *what)
{
	int ret = ibv_modify_wq(rq->wq, &attr);

	PMD_LOG(DEBUG, rq->name, "RQ %#x %s: %s.", rq->wq->wq_num, what, strerror(ret));
	return -ret;
}

/* The kernel loses VLAN stripping in the command that starts an RQ [mlx5_ib_modify_wq]. */
int
rdmapmd_rq_start(struct rdmapmd_rq *rq, bool vlan_strip)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY};
	int ret = rq->wq->state == IBV_WQS_RDY ? 0 : modify(rq, attr, "to RDY");

	return ret ?: rdmapmd_rq_strip_vlan(rq, vlan_strip);
}

int
rdmapmd_rq_stop(struct rdmapmd_rq *rq)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RESET};
	int ret = rq->wq->state == IBV_WQS_RESET ? 0 : modify(rq, attr, "to RESET");

	/* The firmware checks the old state, and the kernel does not hear of an error. */
	attr.attr_mask |= IBV_WQ_ATTR_CURR_STATE;
	attr.curr_wq_state = IBV_WQS_ERR;
	return ret == -EINVAL ? modify(rq, attr, "from ERR to RESET") : ret;
}

int
rdmapmd_rq_strip_vlan(struct rdmapmd_rq *rq, bool on)
{
	struct ibv_wq_attr attr = {IBV_WQ_ATTR_FLAGS, .flags = STRIP(on), STRIP(true)};
	int ret = rq->strips == on ? 0
				   : modify(rq, attr, on ? "strips VLAN tags" : "keeps VLAN tags");

	if (ret == 0)
		rq->strips = on;
	return ret;
}
