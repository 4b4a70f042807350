/* SPDX-License-Identifier: BSD-3-Clause */

#include "query.h"

#include <rdma/mlx4-abi.h>

#include "common/topology.h"
#include "core/caps.h"
#include "pin.h"

#define CACHE_LINE 64
#define RAW_PACKET_QPS (1 << IBV_QPT_RAW_PACKET)

/* InfiniBand's encodings: four lanes of 25 Gbit/s, and the physical states. */
enum {
	WIDTH_4X = 2,
	SPEED_EDR = 32,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_UP = 5
};

void
describe_mlx5_context(const struct command *command)
{
	struct mlx5_ib_alloc_ucontext_resp response = {
		.qp_tab_size = MAX_OBJECTS,
		.bf_reg_size = REGISTER_SIZE,
		.tot_bfregs = command->context->dynamic_pages ? 0 : STATIC_REGISTERS,
		.cache_line_size = CACHE_LINE,
		.max_sq_desc_sz = MAX_SEND_DESCRIPTOR,
		.max_rq_desc_sz = MAX_RECEIVE_DESCRIPTOR,
		.max_send_wqebb = MAX_QUEUE_ENTRIES,
		.max_recv_wr = MAX_QUEUE_ENTRIES,
		.num_ports = device_port_count(object_port_number(&command->context->object)),
		.comp_mask = raw_clock_readable()
				     ? MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET
				     : 0,
		.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
		.response_length = RESPONSE_LENGTH(command->driver_out, response),
		.cqe_version = 1,
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE,
		.eth_min_inline = nic_profile()->min_inline > 0 ? MLX5_USER_INLINE_MODE_L2
								: MLX5_USER_INLINE_MODE_NONE,
		.log_uar_size = __builtin_ctzl(PAGE_BYTES),
		.num_uars_per_page = 1,
	};

	WRITE_PART(command->driver_out, response);
}

static int
set_up_mlx5_context(const struct command *command)
{
	struct context *context = command->context;
	struct mlx5_ib_alloc_ucontext_req_v2 request;

	READ_PART(request, command->driver_in);
	/* There are no DevX objects here. libmlx5 and net_mlx5 then ask for a plain context. */
	if (request.flags & MLX5_IB_ALLOC_UCTX_DEVX)
		return -EOPNOTSUPP;
	context->dynamic_pages =
		shared->config.ioctl_interface && (request.lib_caps & MLX5_LIB_CAP_DYN_UAR);
	for (unsigned int i = 0; i < STATIC_PAGES && !context->dynamic_pages; i++)
		if (context->pages[i] == NULL && doorbell_page_create(context) == NULL)
			return -ENOMEM;
	describe_mlx5_context(command);
	return 0;
}

int
get_context(struct command *command)
{
	struct context *context = command->context;

	if (context->object.port->kind == PORT_FOREIGN) {
		struct mlx4_ib_alloc_ucontext_resp foreign = {.qp_tab_size = MAX_OBJECTS};

		WRITE_PART(command->driver_out, foreign);
	} else {
		int error = set_up_mlx5_context(command);

		if (error != 0)
			return error;
	}

	int fd = context_open_events(context);
	struct ib_uverbs_get_context_resp response = {.async_fd = fd,
						      .num_comp_vectors = COMPLETION_VECTORS};

	if (fd < 0)
		return fd;
	context->id = FIRST_CONTEXT + shared->contexts_opened++;
	context_sign(context);
	WRITE_PART(command->out, response);
	return 0;
}

/* Linux offers none of their offloads on a RoCE device that spans two functions. */
static bool
has_raw_packets(const struct object *context)
{
	return context->port->kind == PORT_ETHERNET &&
	       (shared->config.host != HOST_DUAL_PORT || object_port_number(context) != 0);
}

static struct ib_uverbs_query_device_resp
describe_device(const struct object *context)
{
	const struct profile *profile = nic_profile();

	return (struct ib_uverbs_query_device_resp){
		.fw_ver = (uint64_t)profile->firmware[0] << 32 |
			  (uint64_t)profile->firmware[1] << 16 | profile->firmware[2],
		.node_guid = htobe64(GUID_BASE + object_port_number(context)),
		.sys_image_guid = htobe64(GUID_BASE),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = -PAGE_BYTES,
		/* Verbs gives the maker's IEEE OUI here, not its PCI id. */
		.vendor_id = MELLANOX_OUI,
		.vendor_part_id = context->port->kind == PORT_FOREIGN ? DEVICE_CONNECTX3_PRO
				  : quirk(QUIRK_FUTURE_NIC)	      ? DEVICE_CONNECTX9
								      : nic_device_id(),
		.max_qp = MAX_OBJECTS / 2,
		.max_qp_wr = MAX_QUEUE_ENTRIES,
		.device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_MANAGED_FLOW_STEERING |
				    (has_raw_packets(context) ? IBV_DEVICE_RAW_IP_CSUM : 0),
		.max_sge = MAX_SGE,
		.max_cq = MAX_OBJECTS / 2,
		.max_cqe = MAX_CQ_ENTRIES - 1,
		.max_mr = MAX_OBJECTS / 2,
		.max_pd = MAX_OBJECTS / 2,
		.max_pkeys = 1,
		.phys_port_cnt = MIN(device_port_count(object_port_number(context)), UINT8_MAX),
	};
}

int
query_device(struct command *command)
{
	struct ib_uverbs_query_device_resp response = describe_device(&command->context->object);

	WRITE_PART(command->out, response);
	return 0;
}

static struct mlx5_ib_query_device_resp
describe_offloads(void)
{
	const struct profile *profile = nic_profile();
	struct mlx5_ib_query_device_resp offloads = {
		.tso_caps = {MAX_TSO_PAYLOAD, RAW_PACKET_QPS},
		.rss_caps = {.rx_hash_fields_mask = UINT8_MAX,
			     .rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ},
		.cqe_comp_caps = {MAX_COMPRESSED_RUN,
				  MLX5_IB_CQE_RES_FORMAT_HASH | MLX5_IB_CQE_RES_FORMAT_CSUM},
		.mlx5_ib_support_multi_pkt_send_wqes =
			profile->empw ? MLX5_IB_ALLOW_MPW | MLX5_IB_SUPPORT_EMPW : 0,
		.flags = MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP |
			 MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD,
	};

	if (profile->striding) {
		offloads.cqe_comp_caps.supported_format |= MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX;
		offloads.striding_rq_caps = (struct mlx5_ib_striding_rq_caps){
			MIN_STRIDE_LOG, MAX_STRIDE_LOG, MIN_STRIDES_LOG, MAX_STRIDES_LOG,
			RAW_PACKET_QPS};
	}
	if (profile->pacing)
		offloads.packet_pacing_caps = (struct mlx5_packet_pacing_caps){
			MIN_RATE_KBPS, MAX_RATE_KBPS, RAW_PACKET_QPS, MLX5_IB_PP_SUPPORT_BURST};
	if (profile->tunnels) {
		offloads.rss_caps.rx_hash_fields_mask |= MLX5_RX_HASH_INNER;
		offloads.tunnel_offloads_caps =
			MLX5_IB_TUNNELED_OFFLOADS_VXLAN | MLX5_IB_TUNNELED_OFFLOADS_GRE;
		offloads.sw_parsing_caps = (struct mlx5_ib_sw_parsing_caps){
			MLX5_IB_SW_PARSING | MLX5_IB_SW_PARSING_CSUM | MLX5_IB_SW_PARSING_LSO,
			RAW_PACKET_QPS};
	}
	return offloads;
}

int
query_device_ex(struct command *command)
{
	const struct object *context = &command->context->object;
	struct mlx5_ib_query_device_resp offloads = {0};
	struct ib_uverbs_ex_query_device_resp response = {
		.base = describe_device(context),
		.response_length = RESPONSE_LENGTH(command->out, response),
		.timestamp_mask = INT64_MAX,
		.hca_core_clock = nic_profile()->clock_khz,
	};

	response.device_cap_flags_ex = response.base.device_cap_flags;
	if (has_raw_packets(context)) {
		response.device_cap_flags_ex |=
			IBV_DEVICE_RAW_SCATTER_FCS | IBV_DEVICE_PCI_WRITE_END_PADDING;
		response.rss_caps = (struct ib_uverbs_rss_caps){RAW_PACKET_QPS, MAX_OBJECTS / 2,
								1 << MAX_TABLE_LOG};
		response.max_wq_type_rq = MAX_OBJECTS / 2;
		response.raw_packet_caps = IBV_RAW_PACKET_CAP_CVLAN_STRIPPING |
					   IBV_RAW_PACKET_CAP_SCATTER_FCS |
					   IBV_RAW_PACKET_CAP_IP_CSUM;
		offloads = describe_offloads();
		offloads.response_length = RESPONSE_LENGTH(command->driver_out, offloads);
	}
	WRITE_PART(command->out, response);
	WRITE_PART(command->driver_out, offloads);
	return 0;
}

int
query_port(struct command *command)
{
	const struct port *port = command->context->object.port;
	struct ib_uverbs_query_port request;

	READ_PART(request, command->in);

	bool up = device_link_up(port_number(port), request.port_num);
	struct ib_uverbs_query_port_resp response = {
		.max_msg_sz = 1 << 30,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
		.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_1024,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_EDR,
		.phys_state = up ? PHYSICAL_UP : PHYSICAL_DISABLED,
		.link_layer = port->kind == PORT_INFINIBAND ? IBV_LINK_LAYER_INFINIBAND
							    : IBV_LINK_LAYER_ETHERNET,
	};

	if (request.port_num < 1 || request.port_num > device_port_count(port_number(port)))
		return -EINVAL;
	WRITE_PART(command->out, response);
	return 0;
}
