/* SPDX-License-Identifier: BSD-3-Clause */

#include "cq.h"

#include <unistd.h>

#include "core/caps.h"
#include "pin.h"
#include "process.h"

#define RECORD_ARM 1
/* No arming looks like this: its top bits are always 0. */
#define ARM_RECORD_EMPTY UINT32_MAX

static void
release_channel(struct object *object)
{
	struct channel *channel = (struct channel *)object;

	event_file_close(&channel->events);
	if (channel->fd >= 0)
		fd_set_object(channel->fd, NULL);
}

int
create_comp_channel(struct command *command)
{
	struct channel *channel =
		command_create(command, RDMAPMD_SIM_CHANNEL, sizeof(*channel), release_channel);

	if (channel == NULL)
		return -ENOMEM;
	channel->events.fd = -1;
	channel->fd = event_file_open(&channel->events, sizeof(struct ib_uverbs_comp_event_desc));

	struct ib_uverbs_create_comp_channel_resp response = {channel->fd};
	int error = channel->fd < 0 ? channel->fd : fd_set_object(channel->fd, &channel->object);

	if (error == 0) {
		WRITE_PART(command->out, response);
		return 0;
	}
	if (channel->fd >= 0)
		close(channel->fd);
	object_destroy(&channel->object);
	return error;
}

void
channel_close(struct channel *channel)
{
	fd_set_object(channel->fd, NULL);
	channel->fd = -1;
	if (channel->object.users == 0)
		object_destroy(&channel->object);
}

static void
release_cq(struct object *object)
{
	struct cq *cq = &((struct verbs_cq *)object)->cq;

	ring_unpin(&cq->ring);
	cq_release(cq);
}

/*
 * A context's CQs share one doorbell register, and here a write to it can hide the one before.
 * So the model takes each arming from its record, and marks the record as taken.
 */
static uint32_t
take_arm_record(const struct cq *cq)
{
	return be32toh(__atomic_exchange_n(&cq->ring.record[RECORD_ARM], ARM_RECORD_EMPTY,
					   __ATOMIC_ACQUIRE));
}

void
cq_take_arming(struct verbs_cq *owner)
{
	if (owner->channel == NULL || !ring_usable(&owner->cq.ring))
		return;

	uint32_t arming = take_arm_record(&owner->cq);

	if (arming != ARM_RECORD_EMPTY)
		cq_arm(&owner->cq, arming);
}

void
cq_post_event(struct cq *cq, enum cq_event event)
{
	struct verbs_cq *owner = object_find(NULL, RDMAPMD_SIM_CQ, cq->number - FIRST_NUMBER);
	struct ib_uverbs_comp_event_desc completed = {owner->user_handle};

	if (event == CQ_OVERRUN)
		context_post_event(owner->object.context, owner->user_handle, IBV_EVENT_CQ_ERR);
	else
		event_file_post(&owner->channel->events, &completed);
}

static enum mini_format
mini_format_of(const struct mlx5_ib_create_cq *driver)
{
	if (!driver->cqe_comp_en)
		return MINI_NONE;
	if (driver->cqe_comp_res_format == MLX5_IB_CQE_RES_FORMAT_HASH)
		return MINI_HASH;
	return driver->cqe_comp_res_format == MLX5_IB_CQE_RES_FORMAT_CSUM ? MINI_CHECKSUM
									  : MINI_STRIDE_INDEX;
}

static int
check_format(const struct mlx5_ib_create_cq *driver)
{
	uint8_t format = driver->cqe_comp_res_format;

	if (driver->cqe_size != sizeof(struct cqe) && driver->cqe_size != 2 * sizeof(struct cqe))
		return -EINVAL;
	WITNESS_IF(driver->cqe_size != sizeof(struct cqe), "cq.128-byte-entries");
	if (!driver->cqe_comp_en)
		return 0;
	if (format == MLX5_IB_CQE_RES_FORMAT_HASH)
		WITNESS("cq.compression.hash");
	else if (format == MLX5_IB_CQE_RES_FORMAT_CSUM)
		WITNESS("cq.compression.csum");
	else if (format == MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX && nic_profile()->striding)
		WITNESS("cq.compression.stridx");
	else
		return format == MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX ? -EOPNOTSUPP : -EINVAL;
	return 0;
}

static int
build_cq(struct verbs_cq *cq, const struct ib_uverbs_ex_create_cq *request,
	 const struct mlx5_ib_create_cq *driver)
{
	struct context *context = cq->object.context;
	unsigned int page =
		driver->flags & MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX ? driver->uar_page_index : 0;

	if (request->comp_channel >= 0) {
		struct object *channel = fd_object(request->comp_channel);

		if (channel == NULL || channel->kind != RDMAPMD_SIM_CHANNEL ||
		    channel->context != context)
			return -EBADF;
		WITNESS("cq.channel");
		cq->channel = (struct channel *)channel;
		object_depend(&cq->object, channel);
	}
	if (page >= MAX_PAGES || context->pages[page] == NULL)
		return -EINVAL;
	cq->page = context->pages[page];
	object_depend(&cq->object, cq->page);
	cq->user_handle = request->user_handle;
	cq->cq = (struct cq){
		.ring = {.size = request->cqe + 1, .stride = driver->cqe_size},
		.port = cq->object.port,
		.number = object_number(&cq->object),
		.generation = context->generation,
		.mini_format = mini_format_of(driver),
		.ignore_overrun = request->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};
	WITNESS_IF(cq->cq.ignore_overrun, "cq.ignore-overrun");

	int error = ring_pin(&cq->cq.ring, context, driver->buf_addr, driver->db_addr);

	if (error == 0 && cq->channel != NULL)
		take_arm_record(&cq->cq);
	return error;
}

static int
create(const struct command *command, const struct ib_uverbs_ex_create_cq *request)
{
	struct mlx5_ib_create_cq driver;

	READ_PART(driver, command->driver_in);
	if (command->context->object.port->kind == PORT_FOREIGN)
		return -EOPNOTSUPP;
	if (request->cqe >= MAX_CQ_ENTRIES || request->comp_vector >= COMPLETION_VECTORS)
		return -EINVAL;

	int error = check_format(&driver);

	if (error != 0)
		return error;

	struct verbs_cq *cq = command_create(command, RDMAPMD_SIM_CQ, sizeof(*cq), release_cq);

	if (cq == NULL)
		return -ENOMEM;
	error = build_cq(cq, request, &driver);
	if (error != 0) {
		object_destroy(&cq->object);
		return error;
	}

	struct mlx5_ib_create_cq_resp driver_response = {object_number(&cq->object)};
	struct ib_uverbs_ex_create_cq_resp response = {
		.base = {.cq_handle = cq->object.handle, .cqe = request->cqe},
		.response_length = sizeof(response),
	};

	WRITE_PART(command->out, response);
	WRITE_PART(command->driver_out, driver_response);
	return 0;
}

int
create_cq(struct command *command)
{
	struct ib_uverbs_create_cq plain;

	READ_PART(plain, command->in);
	return create(command,
		      &(struct ib_uverbs_ex_create_cq){plain.user_handle, plain.cqe,
						       plain.comp_vector, plain.comp_channel});
}

int
create_cq_ex(struct command *command)
{
	struct ib_uverbs_ex_create_cq request;

	READ_PART(request, command->in);
	return create(command, &request);
}

int
destroy_cq(struct command *command)
{
	struct ib_uverbs_destroy_cq_resp response = {0};
	struct ib_uverbs_destroy_cq request;

	READ_PART(request, command->in);

	struct verbs_cq *cq = object_find(command->context, RDMAPMD_SIM_CQ, request.cq_handle);

	if (cq == NULL)
		return -EINVAL;
	if (cq->object.users > 0)
		return -EBUSY;
	/* libibverbs waits until the program has acknowledged as many events as it has read. */
	if (cq->cq.events > 0)
		response.comp_events_reported =
			cq->cq.events - event_file_withdraw(&cq->channel->events, cq->user_handle);
	if (cq->cq.overrun)
		response.async_events_reported =
			1 - event_file_withdraw(&command->context->events[0], cq->user_handle);
	object_destroy(&cq->object);
	WRITE_PART(command->out, response);
	return 0;
}
