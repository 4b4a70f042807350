/* SPDX-License-Identifier: BSD-3-Clause */
#include "sq.h"

#include "destroy.h"
#include "wqe.h"

static_assert(HW_MAX_SEGS * HW_SEG <= RDMAPMD_SEND_SLACK, "a WQE fits the slack");

int
rdmapmd_sq_create(struct rdmapmd_sq *sq, struct rdmapmd_device *device, uint32_t wqebbs)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = sq->verbs.cq,
		.recv_cq = sq->verbs.cq,
		.cap = {.max_send_wr = wqebbs, .max_send_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = sq->verbs.domain,
	};
	struct mlx5dv_qp ring = {.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET};
	struct mlx5dv_obj obj = {.qp.out = &ring};

	sq->qp = obj.qp.in = ibv_create_qp_ex(device->context, &attr);
	if (sq->qp == NULL)
		return rdmapmd_verbs_failure(sq->name, "create a send queue", errno);
	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_QP) != 0 || ring.sq.stride != HW_WQEBB ||
	    ring.sq.wqe_cnt < wqebbs || ring.sq.wqe_cnt > RDMAPMD_MAX_DESC)
		return PMD_FAIL(ENOTSUP, sq->name,
				"libmlx5 laid out the send ring in an unknown way. Use fewer "
				"descriptors.");
	sq->number = sq->qp->qp_num;
	sq->wqebbs = ring.sq.wqe_cnt;
	sq->wqes = ring.sq.buf;
	sq->doorbell_record = &ring.dbrec[MLX5_SND_DBR];
	sq->doorbell = ring.bf.reg;
	sq->doorbell_page = ring.uar_mmap_offset;
	PMD_LOG(DEBUG, sq->name, "created send QP %#x with %u WQEBBs.", sq->number, sq->wqebbs);
	return 0;
}

int
rdmapmd_sq_destroy(struct rdmapmd_sq *sq)
{
	if (sq->qp != NULL)
		PMD_LOG(DEBUG, sq->name, "destroying send QP %#x.", sq->qp->qp_num);
	return PMD_DESTROY(sq->name, ibv_destroy_qp, sq->qp);
}

static int
set_state(struct rdmapmd_sq *sq, enum ibv_qp_state state)
{
	static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", [IBV_QPS_ERR] = "ERR"};
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = sq->port, .rate_limit = sq->rate};
	/* A QP that was reset has no rate limit. */
	bool paces = state == IBV_QPS_RTS && (sq->rate != 0 || sq->qp->state == IBV_QPS_RTS);
	int error;

	/*
	 * The kernel tells the firmware which state the queue leaves, and learns of an error only
	 * from a query. Firmware that ignores the old state needs none, so a failed query stops
	 * nothing.
	 */
	if (state == IBV_QPS_RESET || state == IBV_QPS_ERR)
		ibv_query_qp(sq->qp, &(struct ibv_qp_attr){0}, IBV_QP_STATE,
			     &(struct ibv_qp_init_attr){0});
	error = ibv_modify_qp(sq->qp, &attr,
			      IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0) |
				      (paces ? IBV_QP_RATE_LIMIT : 0));
	PMD_LOG(DEBUG, sq->name, "send QP %#x to %s, rate limit %u kbit/s: %s.", sq->qp->qp_num,
		names[state], sq->rate, strerror(error));
	return -error;
}

int
rdmapmd_sq_start(struct rdmapmd_sq *sq)
{
	int ret = sq->qp != NULL ? 0 : -EINVAL;

	for (int state = IBV_QPS_RESET; state <= IBV_QPS_RTS && ret == 0; state++)
		if (state != IBV_QPS_RESET || sq->qp->state != IBV_QPS_RESET)
			ret = set_state(sq, state);
	return ret;
}

int
rdmapmd_sq_stop(struct rdmapmd_sq *sq)
{
	return set_state(sq, IBV_QPS_RESET);
}

int
rdmapmd_sq_abort(struct rdmapmd_sq *sq)
{
	return set_state(sq, IBV_QPS_ERR);
}

int
rdmapmd_sq_apply_rate(struct rdmapmd_sq *sq)
{
	return sq->qp != NULL && sq->qp->state == IBV_QPS_RTS ? set_state(sq, IBV_QPS_RTS) : 0;
}
