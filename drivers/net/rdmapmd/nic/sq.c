/* SPDX-License-Identifier: BSD-3-Clause */
#include "sq.h"

#include "destroy.h"
#include "wqe.h"

static_assert(HW_MAX_SEGS * HW_SEG <= RDMAPMD_SEND_SLACK, "a WQE fits the slack");

int
rdmapmd_sq_create(const char *name, struct rdmapmd_device *device, struct rdmapmd_sq *sq,
		  uint32_t wqebbs)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = sq->verbs.cq,
		.recv_cq = sq->verbs.cq,
		.cap = {.max_send_wr = wqebbs, .max_send_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = sq->verbs.domain,
	};
	struct mlx5dv_obj obj = {.qp.out = &sq->ring};

	sq->qp = obj.qp.in = ibv_create_qp_ex(device->context, &attr);
	if (sq->qp == NULL)
		return rdmapmd_verbs_failure(name, "create a send queue", errno);
	sq->ring.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET;
	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_QP) != 0 || sq->ring.sq.stride != HW_WQEBB ||
	    sq->ring.sq.wqe_cnt < RDMAPMD_MIN_WQEBBS || sq->ring.sq.wqe_cnt > RDMAPMD_MAX_DESC)
		return PMD_FAIL(ENOTSUP, name,
				"libmlx5 laid out the send ring in an unknown way. Use fewer "
				"descriptors.");
	return 0;
}

int
rdmapmd_sq_destroy(const char *name, struct rdmapmd_sq *sq)
{
	return PMD_DESTROY(name, ibv_destroy_qp, sq->qp);
}

int
rdmapmd_sq_set_state(struct rdmapmd_sq *sq, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = sq->port};

	return -ibv_modify_qp(sq->qp, &attr,
			      IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0));
}

int
rdmapmd_sq_start(struct rdmapmd_sq *sq)
{
	int ret = sq->qp != NULL ? 0 : -EINVAL;

	for (int state = IBV_QPS_RESET; state <= IBV_QPS_RTS && ret == 0; state++)
		if (state != IBV_QPS_RESET || sq->qp->state != IBV_QPS_RESET)
			ret = rdmapmd_sq_set_state(sq, state);
	return ret;
}
