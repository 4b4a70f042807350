/* SPDX-License-Identifier: BSD-3-Clause */
#include "caps.h"

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include "clock.h"
#include "wqe.h"

#define PCI_ID_CONNECTX4_FIRST 0x1013 /* ConnectX-4, 4 Lx and their virtual functions */
#define PCI_ID_CONNECTX4_LAST 0x1016

/* From DPDK's mlx5_prm.h: mlx5_ifc_query_hca_cap_in_bits and mlx5_ifc_cmd_hca_cap_bits. */
#define QUERY_HCA_CAP 0x100u
#define CURRENT_GENERAL_CAPS 1u
#define WAIT_ON_TIME_BIT 0x68cu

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
	caps->clock_khz = attr->hca_core_clock;
	caps->timestamps = attr->completion_timestamp_mask != 0;
}

/* The driver's only DevX command. Where it fails, as without DevX, the feature is just absent. */
static bool
can_wait_on_time(struct ibv_context *context)
{
	const rte_be32_t in[4] = {RTE_BE32(QUERY_HCA_CAP << 16), RTE_BE32(CURRENT_GENERAL_CAPS)};
	struct {
		uint8_t status[16];
		uint8_t page[4096];
	} out = {0};

	return mlx5dv_devx_general_cmd(context, in, sizeof(in), &out, sizeof(out)) == 0 &&
	       (out.page[WAIT_ON_TIME_BIT / 8] & 0x80 >> WAIT_ON_TIME_BIT % 8);
}

int
rdmapmd_caps_query(struct ibv_context *context, struct rdmapmd_caps *caps)
{
	struct mlx5dv_context dv = {
		.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION | MLX5DV_CONTEXT_MASK_STRIDING_RQ |
			     MLX5DV_CONTEXT_MASK_TUNNEL_OFFLOADS | MLX5DV_CONTEXT_MASK_SWP,
	};
	struct ibv_device_attr_ex attr;
	uint32_t parser = 0;
	uint64_t ticks;
	int ret = ibv_query_device_ex(context, NULL, &attr) ?: mlx5dv_query_device(context, &dv);

	if (ret != 0)
		return -ret;
	read_verbs(caps, &attr);
	caps->clock = rdmapmd_clock_read(context, &ticks) == 0;
	caps->wait_on_time = caps->clock && caps->clock_khz != 0 && can_wait_on_time(context);
	caps->empw = (dv.flags & MLX5DV_CONTEXT_FLAGS_MPW_ALLOWED) &&
		     (dv.flags & MLX5DV_CONTEXT_FLAGS_ENHANCED_MPW);
	caps->tunnels = dv.tunnel_offloads_caps != 0;
	caps->vxlan = dv.tunnel_offloads_caps & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN;
	caps->gre = dv.tunnel_offloads_caps & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE;
	if (for_raw_qps(dv.sw_parsing_caps.supported_qpts))
		parser = dv.sw_parsing_caps.sw_parsing_offloads;
	caps->swp = parser & MLX5DV_SW_PARSING;
	caps->parser_checksums = caps->swp && (parser & MLX5DV_SW_PARSING_CSUM);
	caps->parser_tso = caps->swp && (parser & MLX5DV_SW_PARSING_LSO);
	if (dv.cqe_comp_caps.max_num != 0)
		caps->mini_formats = dv.cqe_comp_caps.supported_format;
	caps->mini_hash = caps->mini_formats & MLX5DV_CQE_RES_FORMAT_HASH;
	caps->mini_checksum = caps->mini_formats & MLX5DV_CQE_RES_FORMAT_CSUM;
	caps->mini_stride = caps->mini_formats & MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX;
	caps->log_stride_size.min = dv.striding_rq_caps.min_single_stride_log_num_of_bytes;
	caps->log_stride_size.max = dv.striding_rq_caps.max_single_stride_log_num_of_bytes;
	caps->log_strides.min = dv.striding_rq_caps.min_single_wqe_log_num_of_strides;
	caps->log_strides.max = dv.striding_rq_caps.max_single_wqe_log_num_of_strides;
	caps->has_striding = for_raw_qps(dv.striding_rq_caps.supported_qpts);
	return 0;
}
