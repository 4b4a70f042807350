/* SPDX-License-Identifier: BSD-3-Clause */
#include "steer.h"

#include <rte_bitops.h>
#include <rte_common.h>

#include "destroy.h"

/* net_mlx5's drop queue is the same (mlx5_rxq_ibv_obj_drop_create). */
static int
use_sink(struct rdmapmd_tables *tables, struct rdmapmd_hash_qp *tir)
{
	struct rdmapmd_device *device = tables->device;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ, .max_wr = 1, .max_sge = 1, .pd = device->pd};

	if (tir->uses_sink)
		return 0;
	tir->uses_sink = true;
	if (tables->sink.users++ != 0)
		return 0;
	attr.cq = tables->sink.cq = ibv_create_cq(device->context, 1, NULL, NULL, 0);
	if (attr.cq != NULL)
		tables->sink.wq = ibv_create_wq(device->context, &attr);
	if (tables->sink.wq == NULL)
		return rdmapmd_verbs_failure(tables->name, "create a queue for drops", errno);
	return 0;
}

int
rdmapmd_tir_create(struct rdmapmd_tables *tables, const struct rdmapmd_tir_attr *attr,
		   const struct rdmapmd_rq *const *rqs, struct rdmapmd_hash_qp *tir)
{
	struct rdmapmd_device *device = tables->device;
	struct ibv_wq *wqs[RDMAPMD_MAX_RETA];
	struct ibv_rwq_ind_table_init_attr rqt = {rte_log2_u32(attr->rqt_size), wqs, 0};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = device->pd,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(attr->key),
				 (uint8_t *)(uintptr_t)attr->key, attr->fields},
	};
	struct mlx5dv_qp_init_attr dv = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = (attr->tunnel ? MLX5DV_QP_CREATE_TUNNEL_OFFLOADS : 0) |
				(attr->loopback ? MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC : 0),
	};

	for (uint32_t i = 0; i < attr->rqt_size; i++) {
		int ret = rqs[i] == NULL ? use_sink(tables, tir) : 0;

		if (ret != 0)
			return ret;
		wqs[i] = rqs[i] != NULL ? rqs[i]->wq : tables->sink.wq;
	}
	tir->rqt = ibv_create_rwq_ind_table(device->context, &rqt);
	if (tir->rqt == NULL)
		return rdmapmd_verbs_failure(tables->name, "create an indirection table", errno);
	qp.rwq_ind_tbl = tir->rqt;
	tir->qp = mlx5dv_create_qp(device->context, &qp, &dv);
	if (tir->qp == NULL)
		return rdmapmd_verbs_failure(tables->name, "create a hash QP", errno);
	PMD_LOG(DEBUG, tables->name, "created a TIR that hashes %#x over an RQT of %u.",
		attr->fields, attr->rqt_size);
	return 0;
}

void
rdmapmd_tir_destroy(struct rdmapmd_tables *tables, struct rdmapmd_hash_qp *tir)
{
	PMD_LOG(DEBUG, tables->name, "destroying a TIR and its RQT.");
	PMD_DESTROY(tables->name, ibv_destroy_qp, tir->qp);
	PMD_DESTROY(tables->name, ibv_destroy_rwq_ind_table, tir->rqt);
	if (!tir->uses_sink || --tables->sink.users != 0)
		return;
	PMD_DESTROY(tables->name, ibv_destroy_wq, tables->sink.wq);
	PMD_DESTROY(tables->name, ibv_destroy_cq, tables->sink.cq);
}
