/* SPDX-License-Identifier: BSD-3-Clause */

#include "uverbs_ioctl.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "core/caps.h"
#include "core/hca_cap.h"
#include "flow.h"
#include "flow_action.h"
#include "pin.h"
#include "query.h"
#include "uverbs_write.h"

static struct ib_uverbs_attr *
find_attribute(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	static struct ib_uverbs_attr absent;

	for (unsigned int i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == id)
			return &header->attrs[i];
	absent = (struct ib_uverbs_attr){0};
	return &absent;
}

/* An input of up to eight bytes stands in place of the pointer. */
static struct bytes
input(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	struct ib_uverbs_attr *attribute = find_attribute(header, id);

	if (attribute->len <= sizeof(attribute->data))
		return (struct bytes){&attribute->data, attribute->len};
	return (struct bytes){(void *)(uintptr_t)attribute->data, attribute->len};
}

static struct bytes
output(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	struct ib_uverbs_attr *attribute = find_attribute(header, id);

	attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	return (struct bytes){(void *)(uintptr_t)attribute->data, attribute->len};
}

static void
put_output(struct ib_uverbs_ioctl_hdr *header, uint16_t id, const void *value, size_t size)
{
	struct bytes place = output(header, id);

	copy_extending(place.data, place.size, value, size);
}

static int
invoke_write(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct command command = {
		.context = context,
		.in = input(header, UVERBS_ATTR_CORE_IN),
		.driver_in = input(header, UVERBS_ATTR_UHW_IN),
		.out = output(header, UVERBS_ATTR_CORE_OUT),
		.driver_out = output(header, UVERBS_ATTR_UHW_OUT),
	};

	return uverbs_run(&command, find_attribute(header, UVERBS_ATTR_WRITE_CMD)->data);
}

/* With the next one, this is ibv_import_device(). */
static int
query_context(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	uint32_t vectors = COMPLETION_VECTORS;
	uint64_t core_support = 0;

	if (context->id == 0)
		return -EINVAL;
	put_output(header, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, &vectors, sizeof(vectors));
	put_output(header, UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT, &core_support,
		   sizeof(core_support));
	describe_mlx5_context(&(struct command){
		.context = context,
		.driver_out = output(header, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX),
	});
	return 0;
}

static int
alloc_async_event(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	int fd = context->id != 0 ? context_open_events(context) : -EINVAL;

	if (fd < 0)
		return fd;
	find_attribute(header, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE)->data = fd;
	return 0;
}

static int
alloc_uar(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct doorbell_page *page = context->dynamic_pages ? doorbell_page_create(context) : NULL;

	if (page == NULL)
		return -ENOMEM;

	uint64_t offset = doorbell_page_offset(page);
	uint32_t length = PAGE_BYTES;

	find_attribute(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE)->data = page->object.handle;
	put_output(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
	put_output(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length, sizeof(length));
	put_output(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &page->index, sizeof(page->index));
	return 0;
}

static int
destroy_uar(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	uint32_t handle = find_attribute(header, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE)->data;
	int error = object_destroy_handle(context, RDMAPMD_SIM_DOORBELL_PAGE, handle);

	/* Linux lets a page go while queues name it. Here it stays until the context closes. */
	return error == -EBUSY ? 0 : error;
}

/* Hands back a new object's handle, or passes on an error. */
static int
put_handle(struct ib_uverbs_ioctl_hdr *header, uint16_t id, int handle)
{
	if (handle < 0)
		return handle;
	find_attribute(header, id)->data = handle;
	return 0;
}

static int
create_counters(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return put_handle(header, UVERBS_ATTR_CREATE_COUNTERS_HANDLE,
			  flow_counters_create(context));
}

static int
destroy_counters(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return object_destroy_handle(
		context, RDMAPMD_SIM_FLOW_COUNTERS,
		find_attribute(header, UVERBS_ATTR_DESTROY_COUNTERS_HANDLE)->data);
}

static int
read_counters(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct bytes values = output(header, UVERBS_ATTR_READ_COUNTERS_BUFF);

	return flow_counters_read(context,
				  find_attribute(header, UVERBS_ATTR_READ_COUNTERS_HANDLE)->data,
				  values.data, values.size / sizeof(uint64_t));
}

/* The low half of an attribute's data: a number, or a handle. NULL if it is absent. */
static const uint32_t *
optional(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	struct ib_uverbs_attr *attribute = find_attribute(header, id);

	return attribute->attr_id == id ? (const uint32_t *)&attribute->data : NULL;
}

static int
create_matcher(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct bytes mask = input(header, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_MASK);
	uint8_t criteria = find_attribute(header, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_CRITERIA)->data;
	uint16_t priority = find_attribute(header, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_TYPE)->data;
	const uint32_t *flags = optional(header, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_FLAGS);
	const uint32_t *type = optional(header, MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE);

	if (mask.size == 0 || mask.size > sizeof(struct mlx5_ib_match_params) ||
	    (flags != NULL && (type != NULL || (*flags & ~IBV_FLOW_ATTR_FLAGS_EGRESS))))
		return -EINVAL;
	/* Only the NIC's own tables are modelled. */
	if (type != NULL && *type > MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX)
		return -EOPNOTSUPP;

	bool egress = (flags != NULL && *flags != 0) || (type != NULL && *type != 0);

	return put_handle(header, MLX5_IB_ATTR_FLOW_MATCHER_CREATE_HANDLE,
			  flow_matcher_create(context, mask, criteria, priority, egress));
}

static int
destroy_matcher(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return object_destroy_handle(
		context, RDMAPMD_SIM_FLOW_MATCHER,
		find_attribute(header, MLX5_IB_ATTR_FLOW_MATCHER_DESTROY_HANDLE)->data);
}

static int
create_matcher_flow(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct matcher_rule request = {
		.value = input(header, MLX5_IB_ATTR_CREATE_FLOW_MATCH_VALUE),
		.qp = optional(header, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP),
		.tag = optional(header, MLX5_IB_ATTR_CREATE_FLOW_TAG),
		.actions = input(header, MLX5_IB_ATTR_CREATE_FLOW_ARR_FLOW_ACTIONS),
		.matcher = find_attribute(header, MLX5_IB_ATTR_CREATE_FLOW_MATCHER)->data,
		.flags = find_attribute(header, MLX5_IB_ATTR_CREATE_FLOW_FLAGS)->data,
	};

	return put_handle(header, MLX5_IB_ATTR_CREATE_FLOW_HANDLE,
			  flow_matcher_add_rule(context, &request));
}

static int
create_rewrite(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	uint32_t table = find_attribute(header, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_FT_TYPE)->data;
	struct bytes commands = input(header, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_ACTIONS_PRM);

	return put_handle(header, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_HANDLE,
			  flow_rewrite_create(context, table, commands));
}

static int
create_reformat(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	uint32_t table = find_attribute(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_FT_TYPE)->data;
	uint32_t type = find_attribute(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_TYPE)->data;
	struct bytes data = input(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_DATA_BUF);

	return put_handle(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_HANDLE,
			  flow_reformat_create(context, table, type, data));
}

static int
destroy_action(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return object_destroy_handle(
		context, RDMAPMD_SIM_FLOW_ACTION,
		find_attribute(header, UVERBS_ATTR_DESTROY_FLOW_ACTION_HANDLE)->data);
}

/* Linux lets even a context without DevX ask this one question (devx_is_whitelist_cmd). */
static int
query_hca_cap(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct bytes question = input(header, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
	uint8_t answer[QUERY_HCA_CAP_OUT] = {0};

	if (quirk(QUIRK_NO_DEVX))
		return -EPROTONOSUPPORT;
	if (question.size < QUERY_HCA_CAP_IN || load16(question.data) != OPCODE_QUERY_HCA_CAP)
		return -EINVAL;

	int error = command_admit(context, "query_hca_cap", false);

	if (error != 0)
		return error;
	hca_cap_query(object_port_number(&context->object), question.data, answer);
	put_output(header, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, answer, sizeof(answer));
	return 0;
}

static int
query_vport(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	uint32_t number = find_attribute(header, MLX5_IB_ATTR_QUERY_PORT_PORT_NUM)->data;
	const struct port *port = context_port(context, number);
	struct mlx5_ib_uapi_query_port info = {0};

	if (shared->config.host == HOST_SWITCHDEV) {
		if (port == NULL)
			return -EOPNOTSUPP;
		info.flags = MLX5_IB_UAPI_QUERY_PORT_VPORT | MLX5_IB_UAPI_QUERY_PORT_VPORT_REG_C0;
		info.vport = port->representor != 0 ? port->representor : UINT16_MAX;
		info.reg_c0 =
			(struct mlx5_ib_uapi_reg){VPORT_TAG(port_number(port)), VPORT_TAG_MASK};
	}
	put_output(header, MLX5_IB_ATTR_QUERY_PORT, &info, sizeof(info));
	return 0;
}

static const struct {
	uint16_t object;
	uint16_t method;
	bool teardown;
	const char *name; /* NULL: the handler admits the command. */
	int (*handler)(struct context *context, struct ib_uverbs_ioctl_hdr *header);
} methods[] = {
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, false, NULL, invoke_write},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT, false, "query_context", query_context},
	{UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, false, "alloc_async_event",
	 alloc_async_event},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, false, "alloc_uar", alloc_uar},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, true, "destroy_uar", destroy_uar},
	{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_CREATE, false, "create_counters",
	 create_counters},
	{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY, true, "destroy_counters",
	 destroy_counters},
	{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_READ, false, "read_counters",
	 read_counters},
	{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_CREATE, false, "create_matcher",
	 create_matcher},
	{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_DESTROY, true, "destroy_matcher",
	 destroy_matcher},
	{UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_CREATE_FLOW, false, "create_matcher_flow",
	 create_matcher_flow},
	{UVERBS_OBJECT_FLOW_ACTION, MLX5_IB_METHOD_FLOW_ACTION_CREATE_MODIFY_HEADER, false,
	 "create_modify_header", create_rewrite},
	{UVERBS_OBJECT_FLOW_ACTION, MLX5_IB_METHOD_FLOW_ACTION_CREATE_PACKET_REFORMAT, false,
	 "create_packet_reformat", create_reformat},
	{UVERBS_OBJECT_FLOW_ACTION, UVERBS_METHOD_FLOW_ACTION_DESTROY, true, "destroy_flow_action",
	 destroy_action},
	{MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, false, NULL, query_hca_cap},
	{UVERBS_OBJECT_DEVICE, MLX5_IB_METHOD_QUERY_PORT, false, "query_vport", query_vport},
};

int
uverbs_ioctl(struct context *context, void *argument)
{
	struct ib_uverbs_ioctl_hdr *header = argument;

	if (!shared->config.ioctl_interface)
		return -ENOTTY;
	for (unsigned int i = 0; i < ARRAY_SIZE(methods); i++) {
		if (methods[i].object != header->object_id ||
		    methods[i].method != header->method_id)
			continue;

		int error = methods[i].name != NULL
				    ? command_admit(context, methods[i].name, methods[i].teardown)
				    : 0;

		return error != 0 ? error : methods[i].handler(context, header);
	}
	return -EPROTONOSUPPORT;
}
