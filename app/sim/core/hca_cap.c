/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_cap.h"

#include "caps.h"
#include "layout.h"
#include "shared.h"

#define CAP(name, offset, width, value) put(page, FIELD(offset, width), value)
#define LOG2(number) __builtin_ctz(number)
/* Geneve, MPLS over GRE and over UDP, VXLAN-GPE, both ICMPs, and GTP-U with its TEID. */
#define FLEX_PROTOCOLS (1 << 3 | 3 << 4 | 1 << 7 | 3 << 8 | 1 << 11 | 1 << 19)

enum {
	PAGE_GENERAL = 0,
	PAGE_ETHERNET = 1,
	PAGE_ROCE = 4,
	PAGE_FLOW_TABLES = 7,
	PAGE_ESWITCH_FLOW_TABLES = 8,
	PAGE_ESWITCH = 9,
	PAGE_QOS = 12,
};

enum {
	QUERY_PAGE = FIELD(0x30, 15),
	QUERY_FUNCTION = FIELD(0x50, 16),
	ANSWER_PAGE = AT(0x80),
};

static bool
has_flex_parser(void)
{
	return nic_profile()->tunnels && !quirk(QUIRK_NO_FLEX_PARSER);
}

static void
describe_limits(uint8_t *page)
{
	CAP(log_max_srq_sz, 0x80, 8, 15);
	CAP(log_max_qp_sz, 0x88, 8, LOG2(MAX_QUEUE_ENTRIES));
	CAP(log_max_qp, 0x9b, 5, 18);
	CAP(log_max_srq, 0xab, 5, 23);
	CAP(log_max_cq_sz, 0xc8, 8, LOG2(MAX_CQ_ENTRIES));
	CAP(log_max_cq, 0xdb, 5, 23);
	CAP(log_max_eq_sz, 0xe0, 8, 22);
	CAP(log_max_mkey, 0xea, 6, 23);
	CAP(log_max_eq, 0xfc, 4, LOG2(MSIX_VECTORS));
	CAP(log_max_mrw_sz, 0x109, 7, 64);
	CAP(log_max_klm_list_size, 0x11a, 6, 16);
	CAP(max_qp_cnt, 0x186, 10, shared->config.hw_counters ? 128 : 0);
	CAP(log_max_msg, 0x1c3, 5, 30);
	CAP(log_pg_sz, 0x258, 8, PAGE_SHIFT);
	CAP(log_bf_reg_size, 0x26b, 5, 9);
	CAP(max_wqe_sz_sq, 0x290, 16, MAX_SEND_DESCRIPTOR);
	CAP(max_wqe_sz_rq, 0x2b0, 16, MAX_RECEIVE_DESCRIPTOR);
	CAP(log_max_transport_domain, 0x323, 5, 16);
	CAP(log_max_pd, 0x32b, 5, 23);
	CAP(log_max_xrcd, 0x33b, 5, 23);
	CAP(max_flow_counter_15_0, 0x350, 16, UINT16_MAX);
	CAP(log_max_rq, 0x363, 5, 23);
	CAP(log_max_sq, 0x36b, 5, 23);
	CAP(log_max_tir, 0x373, 5, 16);
	CAP(log_max_tis, 0x37b, 5, 23);
	CAP(log_max_rmp, 0x383, 5, 23);
	CAP(log_max_rqt, 0x38b, 5, 16);
	CAP(log_max_rqt_size, 0x393, 5, MAX_TABLE_LOG);
	CAP(log_max_wq_sz, 0x3db, 5, LOG2(MAX_QUEUE_ENTRIES));
	CAP(log_max_vlan_list, 0x3eb, 5, 12);
	CAP(log_max_current_mc_list, 0x3f3, 5, LOG_MAX_MULTICAST);
	CAP(log_max_current_uc_list, 0x3fb, 5, LOG_MAX_UNICAST);
	CAP(log_max_uctx, 0x463, 5, quirk(QUIRK_NO_DEVX) ? 0 : 16);
	CAP(log_max_umem, 0x46b, 5, 23);
	CAP(log_max_l2_table, 0x483, 5, 10);
}

static void
describe_general(uint8_t *page, unsigned int port)
{
	const struct profile *profile = nic_profile();

	describe_limits(page);
	CAP(relaxed_ordering_write, 0xe8, 1, 1);
	CAP(relaxed_ordering_read, 0xe9, 1, 1);
	CAP(end_pad, 0x160, 1, 1);
	CAP(cache_line_128byte, 0x164, 1, 1);
	CAP(vport_counters, 0x181, 1, 1);
	CAP(modify_rq_counter_set_id, 0x184, 1, 1);
	CAP(vport_group_manager, 0x1a0, 1, shared->config.function == PHYSICAL_FUNCTION);
	CAP(nic_flow_table, 0x1a6, 1, 1);
	CAP(eswitch_manager, 0x1a7, 1, shared->config.host == HOST_SWITCHDEV);
	CAP(pcam_reg, 0x1aa, 1, 1);
	CAP(port_type, 0x1b6, 2, 1);
	CAP(num_ports, 0x1b8, 8, 1);
	CAP(cqe_version, 0x1fc, 4, 1);
	/* Without umr_ptr_rlky, mlx5e keeps to plain rings, which need no UMR descriptor. */
	CAP(striding_rq, 0x201, 1, profile->striding);
	CAP(ext_stride_num_range, 0x3a0, 1, profile->striding);
	CAP(mini_cqe_resp_stride_index, 0x5bc, 1, profile->striding);
	/* With this, mlx5_ib registers memory by command, and not by UMR descriptor. */
	CAP(umr_modify_entity_size_disabled, 0x207, 1, 1);
	CAP(qos, 0x21b, 1, profile->pacing);
	CAP(eth_net_offloads, 0x21c, 1, 1);
	CAP(roce, 0x21d, 1, 1);
	CAP(cq_oi, 0x220, 1, 1);
	CAP(xrc, 0x23c, 1, 1);
	CAP(lag_master, 0x27b, 1, shared->config.host == HOST_BOND && port < 2);
	CAP(num_lag_ports, 0x27c, 4, shared->config.host == HOST_BOND ? 2 : 0);
	CAP(disable_local_lb_uc, 0x3e1, 1, 1);
	CAP(disable_local_lb_mc, 0x3e2, 1, 1);
	CAP(device_frequency_mhz, 0x4c0, 32, profile->clock_khz / 1000);
	CAP(device_frequency_khz, 0x4e0, 32, profile->clock_khz);
	CAP(flex_parser_protocols, 0x540, 32, has_flex_parser() ? FLEX_PROTOCOLS : 0);
	CAP(cqe_128_always, 0x5bd, 1, 1);
	CAP(cqe_compression_128, 0x5be, 1, 1);
	CAP(cqe_compression, 0x5bf, 1, 1);
	CAP(cqe_compression_max_num, 0x5d0, 16, MAX_COMPRESSED_RUN);
	CAP(wait_on_time, 0x68c, 1, profile->waits);
	CAP(uctx_cap, 0x6a0, 32, 1);
}

static void
describe_ethernet(uint8_t *page)
{
	const struct profile *profile = nic_profile();

	CAP(csum_cap, 0x0, 1, 1);
	CAP(vlan_cap, 0x1, 1, 1);
	CAP(self_lb_en_modifiable, 0x8, 1, 1);
	CAP(max_lso_cap, 0xb, 5, LOG2(MAX_TSO_PAYLOAD));
	CAP(multi_pkt_send_wqe, 0x10, 2, profile->empw);
	/* As the vport says, or none. */
	CAP(wqe_inline_mode, 0x12, 2, profile->min_inline > 0 ? 1 : 2);
	CAP(rss_ind_tbl_cap, 0x14, 4, MAX_TABLE_LOG);
	CAP(scatter_fcs, 0x19, 1, 1);
	CAP(enhanced_multi_pkt_send_wqe, 0x1a, 1, profile->empw);
	CAP(tunnel_stateless_gre, 0x1e, 1, profile->tunnels);
	CAP(tunnel_stateless_vxlan, 0x1f, 1, profile->tunnels);
	CAP(swp, 0x20, 1, profile->tunnels);
	CAP(swp_csum, 0x21, 1, profile->tunnels);
	CAP(swp_lso, 0x22, 1, profile->tunnels);
	CAP(cqe_checksum_full, 0x23, 1, 1);
	CAP(tunnel_stateless_gtp, 0x2b, 1, has_flex_parser());
	CAP(tunnel_stateless_geneve_rx, 0x3f, 1, has_flex_parser());
}

static void
describe_table(uint8_t *page)
{
	bool edits = nic_profile()->edits;

	CAP(ft_support, 0x0, 1, 1);
	CAP(flow_counter, 0x2, 1, 1);
	CAP(flow_modify_en, 0x3, 1, 1);
	CAP(modify_root, 0x4, 1, 1);
	CAP(identified_miss_table_mode, 0x5, 1, 1);
	CAP(flow_table_modify, 0x6, 1, 1);
	CAP(reformat, 0x7, 1, edits);
	CAP(decap, 0x8, 1, edits);
	CAP(reformat_l3_tunnel_to_l2, 0x12, 1, edits);
	CAP(reformat_l2_to_l3_tunnel, 0x13, 1, edits);
	CAP(reformat_and_modify_action, 0x14, 1, edits);
	CAP(table_miss_action_domain, 0x17, 1, 1);
	CAP(log_max_ft_size, 0x22, 6, 16);
	CAP(max_modify_header_actions, 0x30, 8, edits ? MAX_REWRITE_COMMANDS : 0);
	CAP(max_ft_level, 0x38, 8, UINT8_MAX);
	CAP(log_max_ft_num, 0x78, 8, 16);
	CAP(log_max_flow_counter, 0x90, 8, 3);
	CAP(log_max_destination, 0x98, 8, 8);
	CAP(log_max_flow, 0xb8, 8, 24);
	CAP(outer_and_inner_fields, 0x100, 64, UINT64_MAX);
	CAP(mpls_fields, 0x145, 16, nic_profile()->tunnels ? UINT16_MAX : 0);
	CAP(outer_esp_spi, 0x157, 1, 1);
}

static void
describe_nic_tables(uint8_t *page)
{
	bool edits = nic_profile()->edits;

	CAP(nic_rx_multi_path_tirs, 0x0, 1, !quirk(QUIRK_NO_MULTI_PATH_TIRS));
	CAP(encap_general_header, 0x20, 1, edits);
	CAP(log_max_packet_reformat_context, 0x2b, 5, edits ? 16 : 0);
	CAP(max_encap_header_size, 0x36, 10, edits ? MAX_ENCAP_HEADER : 0);
	describe_table(page + AT(0x200));
	if (shared->config.host == HOST_SWITCHDEV)
		describe_table(page + AT(0x400));
	describe_table(page + AT(0x800));
}

void
hca_cap_query(unsigned int port, const uint8_t *in, uint8_t *out)
{
	uint8_t *page = out + ANSWER_PAGE;

	switch (get(in, QUERY_PAGE)) {
	case PAGE_GENERAL:
		describe_general(page, port);
		CAP(vhca_id, 0x30, 16, get(in, QUERY_FUNCTION) * MAX_PORTS + port);
		break;
	case PAGE_ETHERNET:
		describe_ethernet(page);
		break;
	case PAGE_ROCE:
		CAP(l3_type, 0x8c, 4, 6);
		CAP(roce_version, 0x98, 8, 5);
		CAP(roce_address_table_size, 0xf0, 16, 32);
		break;
	case PAGE_FLOW_TABLES:
		describe_nic_tables(page);
		break;
	case PAGE_ESWITCH_FLOW_TABLES:
		CAP(fdb_to_vport_reg_c_id, 0x0, 8, shared->config.profile != PROFILE_CX4);
		CAP(flow_source, 0x17, 1, 1);
		describe_table(page + AT(0x200));
		describe_table(page + AT(0x400));
		describe_table(page + AT(0x600));
		break;
	case PAGE_ESWITCH:
		CAP(esw_uplink_ingress_acl, 0x8, 1, 1);
		break;
	case PAGE_QOS:
		CAP(packet_pacing, 0x0, 1, 1);
		CAP(packet_pacing_burst_bound, 0x5, 1, 1);
		CAP(packet_pacing_typical_size, 0x6, 1, 1);
		CAP(packet_pacing_max_rate, 0x40, 32, MAX_RATE_KBPS);
		CAP(packet_pacing_min_rate, 0x60, 32, MIN_RATE_KBPS);
		CAP(packet_pacing_rate_table_size, 0x90, 16, MAX_RATES + 1);
		break;
	default:
		break;
	}
}
