/* SPDX-License-Identifier: BSD-3-Clause */

#include "uverbs_write.h"

#include "cq.h"
#include "flow.h"
#include "qp.h"
#include "query.h"
#include "region.h"
#include "wq.h"

struct method {
	uint32_t number;
	const char *name;
	command_handler *handler;
	/* A plain command's header gives only the totals, so its core parts have fixed sizes. */
	size_t in_size;
	size_t out_size;
	bool teardown;
};

#define PLAIN(id, name, out_size, teardown) \
	IB_USER_VERBS_CMD_##id, #name, name, sizeof(struct ib_uverbs_##name), out_size, teardown
#define ANSWERED(id, name, teardown) \
	PLAIN(id, name, sizeof(struct ib_uverbs_##name##_resp), teardown)
#define EXTENDED(id, name, handler, teardown) \
	IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##id, name, handler, 0, 0, teardown

/* The plain and the extended form of a command go by one name: libibverbs chooses between them. */
static const struct method methods[] = {
	{ANSWERED(GET_CONTEXT, get_context, false)},
	{ANSWERED(QUERY_DEVICE, query_device, false)},
	{ANSWERED(QUERY_PORT, query_port, false)},
	{ANSWERED(ALLOC_PD, alloc_pd, false)},
	{PLAIN(DEALLOC_PD, dealloc_pd, 0, true)},
	{ANSWERED(REG_MR, reg_mr, false)},
	{PLAIN(DEREG_MR, dereg_mr, 0, true)},
	{ANSWERED(CREATE_COMP_CHANNEL, create_comp_channel, false)},
	{ANSWERED(CREATE_CQ, create_cq, false)},
	{ANSWERED(DESTROY_CQ, destroy_cq, true)},
	{ANSWERED(CREATE_QP, create_qp, false)},
	{ANSWERED(QUERY_QP, query_qp, false)},
	{PLAIN(MODIFY_QP, modify_qp, 0, false)},
	{ANSWERED(DESTROY_QP, destroy_qp, true)},
	{EXTENDED(QUERY_DEVICE, "query_device", query_device_ex, false)},
	{EXTENDED(CREATE_CQ, "create_cq", create_cq_ex, false)},
	{EXTENDED(CREATE_QP, "create_qp", create_qp_ex, false)},
	{EXTENDED(MODIFY_QP, "modify_qp", modify_qp, false)},
	{EXTENDED(CREATE_FLOW, "create_flow", create_flow, false)},
	{EXTENDED(DESTROY_FLOW, "destroy_flow", destroy_flow, true)},
	{EXTENDED(CREATE_WQ, "create_wq", create_wq, false)},
	{EXTENDED(MODIFY_WQ, "modify_wq", modify_wq, false)},
	{EXTENDED(DESTROY_WQ, "destroy_wq", destroy_wq, true)},
	{EXTENDED(CREATE_RWQ_IND_TBL, "create_rwq_ind_table", create_table, false)},
	{EXTENDED(DESTROY_RWQ_IND_TBL, "destroy_rwq_ind_table", destroy_table, true)},
};

static const struct method *
find_method(uint32_t number)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(methods); i++)
		if (methods[i].number == number)
			return &methods[i];
	return NULL;
}

int
uverbs_run(struct command *command, uint32_t number)
{
	const struct method *method = find_method(number);

	if (method == NULL)
		return -EOPNOTSUPP;
	/* libibverbs sends an empty query to learn whether an ioctl may carry commands. */
	if (command->in.size < method->in_size || command->out.size < method->out_size)
		return -ENOSPC;
	if ((command->context->id == 0) != (method->handler == get_context))
		return -EINVAL;

	int error = command_admit(command->context, method->name, method->teardown);

	return error != 0 ? error : method->handler(command);
}

static int
split(struct bytes whole, size_t core_size, struct bytes *core, struct bytes *driver)
{
	if (whole.size < core_size)
		return -ENOSPC;
	*core = (struct bytes){whole.data, core_size};
	if (whole.size > core_size)
		*driver = (struct bytes){(uint8_t *)whole.data + core_size, whole.size - core_size};
	return 0;
}

int
uverbs_write(struct context *context, const void *data, size_t size)
{
	struct command command = {.context = context};
	struct {
		struct ib_uverbs_cmd_hdr plain;
		struct ib_uverbs_ex_cmd_hdr
			extended; /* A plain command too starts with `response`. */
	} header;

	copy_extending(&header, sizeof(header), data, size);

	const struct method *method = find_method(header.plain.command);
	bool extended = header.plain.command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	size_t header_size = extended ? sizeof(header) : sizeof(header.plain);

	if (size < header_size)
		return -EINVAL;
	if (method == NULL)
		return -EOPNOTSUPP;

	struct bytes in = {(uint8_t *)data + header_size, size - header_size};
	struct bytes out = {(void *)(uintptr_t)header.extended.response, 0};
	size_t in_size = extended ? header.plain.in_words * sizeof(uint64_t) : method->in_size;
	size_t out_size = extended ? header.plain.out_words * sizeof(uint64_t) : method->out_size;

	if (extended)
		out.size = out_size + header.extended.provider_out_words * sizeof(uint64_t);
	else if (out_size > 0)
		out.size = header.plain.out_words * sizeof(uint32_t);
	if (split(in, in_size, &command.in, &command.driver_in) != 0 ||
	    split(out, out_size, &command.out, &command.driver_out) != 0)
		return -ENOSPC;
	return uverbs_run(&command, header.plain.command);
}
