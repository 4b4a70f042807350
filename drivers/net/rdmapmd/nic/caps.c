/* SPDX-License-Identifier: BSD-3-Clause */
#include "caps.h"

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include "clock.h"
#include "wqe.h"

#define PCI_ID_CONNECTX4_FIRST 0x1013 /* ConnectX-4, 4 Lx and their virtual functions */
#define PCI_ID_CONNECTX4_LAST 0x1016

static bool
for_raw_qps(uint32_t qp_types)
{
	return ibv_is_qpt_supported(qp_types, IBV_QPT_RAW_PACKET);
}

static void
read_verbs(struct rdmapmd_caps *caps, const struct ibv_device_attr_ex *attr)
{
	rte_strscpy(caps->firmware, attr->orig_attr.fw_ver, sizeof(caps->firmware));
	caps->part_id = attr->orig_attr.vendor_part_id;
	if (caps->part_id >= PCI_ID_CONNECTX4_FIRST && caps->part_id <= PCI_ID_CONNECTX4_LAST)
		caps->min_inline = HW_L2_INLINE;
	caps->max_wqebbs = attr->orig_attr.max_qp_wr;
	caps->max_desc = RTE_MIN(caps->max_wqebbs, RDMAPMD_MAX_DESC);
	caps->max_rx_segs = rte_align32prevpow2(attr->orig_attr.max_sge);
	caps->reta_size = RTE_MIN(attr->rss_caps.max_rwq_indirection_table_size, RDMAPMD_MAX_RETA);
	caps->max_queues = RTE_MIN(attr->orig_attr.max_cq / 2, attr->orig_attr.max_qp);
	caps->max_queues = RTE_MIN(caps->max_queues, caps->reta_size);
	if (for_raw_qps(attr->tso_caps.supported_qpts))
		caps->max_tso = attr->tso_caps.max_tso;
	if (for_raw_qps(attr->packet_pacing_caps.supported_qpts)) {
		caps->min_rate = attr->packet_pacing_caps.qp_rate_limit_min;
		caps->max_rate = attr->packet_pacing_caps.qp_rate_limit_max;
	}
	caps->dual_port = attr->orig_attr.phys_port_cnt > 1 && caps->reta_size == 0;
	caps->checksums = attr->device_cap_flags_ex & IBV_DEVICE_RAW_IP_CSUM;
	caps->vlan_strip = attr->raw_packet_caps & IBV_RAW_PACKET_CAP_CVLAN_STRIPPING;
	caps->keep_crc = attr->raw_packet_caps & IBV_RAW_PACKET_CAP_SCATTER_FCS;
	caps->end_padding = attr->device_cap_flags_ex & IBV_DEVICE_PCI_WRITE_END_PADDING;
	caps->inner_rss = attr->rss_caps.rx_hash_fields_mask & IBV_RX_HASH_INNER;
	caps->timestamps = attr->completion_timestamp_mask != 0;
}

int
rdmapmd_caps_query(struct ibv_context *context, struct rdmapmd_caps *caps)
{
	struct mlx5dv_context dv = {
		.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION | MLX5DV_CONTEXT_MASK_STRIDING_RQ |
			     MLX5DV_CONTEXT_MASK_TUNNEL_OFFLOADS | MLX5DV_CONTEXT_MASK_SWP,
	};
	struct ibv_device_attr_ex attr;
	uint64_t ticks;
	int ret = ibv_query_device_ex(context, NULL, &attr) ?: mlx5dv_query_device(context, &dv);

	if (ret != 0)
		return -ret;
	read_verbs(caps, &attr);
	caps->clock = rdmapmd_clock_read(context, &ticks) == 0;
	caps->empw = (dv.flags & MLX5DV_CONTEXT_FLAGS_MPW_ALLOWED) &&
		     (dv.flags & MLX5DV_CONTEXT_FLAGS_ENHANCED_MPW);
	caps->tunnels = dv.tunnel_offloads_caps;
	if (for_raw_qps(dv.sw_parsing_caps.supported_qpts))
		caps->swp = dv.sw_parsing_caps.sw_parsing_offloads;
	if (dv.cqe_comp_caps.max_num != 0)
		caps->mini_formats = dv.cqe_comp_caps.supported_format;
	caps->mini_hash = caps->mini_formats & MLX5DV_CQE_RES_FORMAT_HASH;
	caps->mini_checksum = caps->mini_formats & MLX5DV_CQE_RES_FORMAT_CSUM;
	caps->mini_stride = caps->mini_formats & MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX;
	caps->striding = dv.striding_rq_caps;
	caps->log_stride_size.min = dv.striding_rq_caps.min_single_stride_log_num_of_bytes;
	caps->log_stride_size.max = dv.striding_rq_caps.max_single_stride_log_num_of_bytes;
	caps->log_strides.min = dv.striding_rq_caps.min_single_wqe_log_num_of_strides;
	caps->log_strides.max = dv.striding_rq_caps.max_single_wqe_log_num_of_strides;
	caps->has_striding = for_raw_qps(dv.striding_rq_caps.supported_qpts);
	return 0;
}
