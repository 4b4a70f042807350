/* SPDX-License-Identifier: BSD-3-Clause */

#include "wq.h"

#include "core/caps.h"
#include "cq.h"
#include "pin.h"

#define TWO_BYTE_SHIFT 2
#define KNOWN_FLAGS                                                \
	(IBV_WQ_FLAGS_CVLAN_STRIPPING | IBV_WQ_FLAGS_SCATTER_FCS | \
	 IBV_WQ_FLAGS_PCI_WRITE_END_PADDING)

int
receive_queue_pin(struct receive_queue *queue, const struct context *context, uint32_t count,
		  uint32_t shift, uint64_t buffer, uint64_t record)
{
	uint32_t least = queue->strides > 0 ? 2 * SEGMENT_SIZE : SEGMENT_SIZE;

	if (count > MAX_QUEUE_ENTRIES || shift > (uint32_t)__builtin_ctz(MAX_RECEIVE_DESCRIPTOR) ||
	    1U << shift < least)
		return -EINVAL;
	queue->ring.size = count;
	queue->ring.stride = 1 << shift;
	return ring_pin(&queue->ring, context, buffer, record);
}

static void
release_wq(struct object *object)
{
	struct wq *wq = (struct wq *)object;

	cq_settle(wq->queue.cq);
	ring_unpin(&wq->queue.ring);
}

static int
set_striding(struct receive_queue *queue, const struct mlx5_ib_create_wq *driver)
{
	uint32_t size_log = driver->single_stride_log_num_of_bytes;
	uint32_t count_log = driver->single_wqe_log_num_of_strides;

	if (!nic_profile()->striding)
		return -EOPNOTSUPP;
	if (size_log < MIN_STRIDE_LOG || size_log > MAX_STRIDE_LOG || count_log < MIN_STRIDES_LOG ||
	    count_log > MAX_STRIDES_LOG)
		return -EINVAL;
	queue->stride_size = 1 << size_log;
	queue->strides = 1 << count_log;
	queue->shift = driver->two_byte_shift_en ? TWO_BYTE_SHIFT : 0;
	WITNESS("wq.striding");
	WITNESS_IF(queue->shift > 0, "wq.striding.two-byte-shift");
	return 0;
}

static int
build_wq(struct wq *wq, const struct command *command, const struct ib_uverbs_ex_create_wq *request)
{
	struct object *pd = object_find(command->context, RDMAPMD_SIM_PD, request->pd_handle);
	struct verbs_cq *cq = object_find(command->context, RDMAPMD_SIM_CQ, request->cq_handle);
	struct mlx5_ib_create_wq driver;

	READ_PART(driver, command->driver_in);
	if (pd == NULL || cq == NULL || request->wq_type != IBV_WQT_RQ)
		return -EINVAL;
	if (pd->port->kind != PORT_ETHERNET || (request->create_flags & ~KNOWN_FLAGS) ||
	    driver.flags != 0)
		return -EOPNOTSUPP;
	object_depend(&wq->object, pd);
	object_depend(&wq->object, cq);
	wq->queue = (struct receive_queue){
		.cq = &cq->cq,
		.port = pd->port,
		.number = object_number(&wq->object),
		.pd = object_number(pd),
		.user_index = driver.user_index,
		.strip_vlan = request->create_flags & IBV_WQ_FLAGS_CVLAN_STRIPPING,
		.keep_crc = request->create_flags & IBV_WQ_FLAGS_SCATTER_FCS,
		.pad_end = request->create_flags & IBV_WQ_FLAGS_PCI_WRITE_END_PADDING,
	};
	WITNESS_IF(wq->queue.strip_vlan, "wq.vlan-strip");
	WITNESS_IF(wq->queue.keep_crc, "wq.keep-crc");
	WITNESS_IF(wq->queue.pad_end, "wq.end-padding");

	int error = driver.comp_mask & MLX5_IB_CREATE_WQ_STRIDING_RQ
			    ? set_striding(&wq->queue, &driver)
			    : 0;

	if (error != 0)
		return error;
	return receive_queue_pin(&wq->queue, command->context, driver.rq_wqe_count,
				 driver.rq_wqe_shift, driver.buf_addr, driver.db_addr);
}

int
create_wq(struct command *command)
{
	struct wq *wq = command_create(command, RDMAPMD_SIM_WQ, sizeof(*wq), release_wq);
	struct ib_uverbs_ex_create_wq request;

	if (wq == NULL)
		return -ENOMEM;
	READ_PART(request, command->in);

	int error = build_wq(wq, command, &request);

	if (error != 0) {
		object_destroy(&wq->object);
		return error;
	}

	struct mlx5_ib_create_wq_resp driver_response = {.response_length =
								 sizeof(driver_response)};
	struct ib_uverbs_ex_create_wq_resp response = {
		.response_length = sizeof(response),
		.wq_handle = wq->object.handle,
		.max_wr = request.max_wr,
		.max_sge = request.max_sge,
		.wqn = object_number(&wq->object),
	};

	WRITE_PART(command->out, response);
	WRITE_PART(command->driver_out, driver_response);
	return 0;
}

/* The firmware knows RESET to RDY, RDY to any state, and ERR to RESET. */
static bool
transition_allowed(const struct wq *wq, uint32_t to)
{
	switch (to) {
	case IBV_WQS_RESET:
		return wq->state != IBV_WQS_RESET &&
		       !(quirk(QUIRK_STUCK_WQ_ERROR) && wq->queue.state == QUEUE_ERROR);
	case IBV_WQS_RDY:
		return wq->queue.state != QUEUE_ERROR;
	case IBV_WQS_ERR:
		return wq->state == IBV_WQS_RDY;
	default:
		return false;
	}
}

int
modify_wq(struct command *command)
{
	struct ib_uverbs_ex_modify_wq request;

	READ_PART(request, command->in);

	struct wq *wq = object_find(command->context, RDMAPMD_SIM_WQ, request.wq_handle);

	if (wq == NULL || request.attr_mask == 0)
		return -EINVAL;

	uint32_t state = request.attr_mask & IBV_WQ_ATTR_STATE ? request.wq_state : wq->state;
	uint32_t flags_mask = request.attr_mask & IBV_WQ_ATTR_FLAGS ? request.flags_mask : 0;

	if (flags_mask & IBV_WQ_FLAGS_PCI_WRITE_END_PADDING)
		return -EOPNOTSUPP;
	if (!transition_allowed(wq, state))
		return -EINVAL;
	/* On the way to RDY, Linux overwrites the firmware's mask with that of the counter set. */
	if ((wq->state == IBV_WQS_RESET && state == IBV_WQS_RDY) || quirk(QUIRK_FIXED_VLAN_STRIP))
		flags_mask = 0;
	if (flags_mask & IBV_WQ_FLAGS_CVLAN_STRIPPING) {
		WITNESS("wq.vlan-strip.modify");
		wq->queue.strip_vlan = request.flags & IBV_WQ_FLAGS_CVLAN_STRIPPING;
	}
	WITNESS_IF(state == IBV_WQS_RESET, "wq.to-reset");
	WITNESS_IF(state == IBV_WQS_ERR, "wq.to-error");
	wq->dead |= quirk(QUIRK_DEAD_STOPPED_WQ) && state == IBV_WQS_RESET &&
		    wq->queue.state == QUEUE_READY;
	wq->state = state;
	if (state == IBV_WQS_RDY)
		receive_queue_set_state(&wq->queue, wq->dead ? QUEUE_RESET : QUEUE_READY);
	else
		receive_queue_set_state(&wq->queue,
					state == IBV_WQS_RESET ? QUEUE_RESET : QUEUE_ERROR);
	return 0;
}

int
destroy_wq(struct command *command)
{
	struct ib_uverbs_ex_destroy_wq_resp response = {.response_length = sizeof(response)};
	struct ib_uverbs_ex_destroy_wq request;

	READ_PART(request, command->in);
	WRITE_PART(command->out, response);
	return object_destroy_handle(command->context, RDMAPMD_SIM_WQ, request.wq_handle);
}

static void
release_table(struct object *object)
{
	struct table *table = (struct table *)object;

	for (uint32_t i = 0; i < table->size; i++) {
		struct object *wq =
			object_find(NULL, RDMAPMD_SIM_WQ, table->queues[i]->number - FIRST_NUMBER);

		wq->users--;
	}
}

int
create_table(struct command *command)
{
	const struct ib_uverbs_ex_create_rwq_ind_table *request = command->in.data;

	if (command->in.size < sizeof(*request) || request->log_ind_tbl_size > MAX_TABLE_LOG)
		return -EINVAL;

	size_t size = (size_t)1 << request->log_ind_tbl_size;

	if (command->in.size < sizeof(*request) + size * sizeof(request->wq_handles[0]))
		return -EINVAL;

	struct table *table = command_create(command, RDMAPMD_SIM_TABLE,
					     sizeof(*table) + size * sizeof(struct receive_queue *),
					     release_table);

	if (table == NULL)
		return -ENOMEM;
	for (; table->size < size; table->size++) {
		struct wq *wq = object_find(command->context, RDMAPMD_SIM_WQ,
					    request->wq_handles[table->size]);

		if (wq == NULL) {
			object_destroy(&table->object);
			return -EINVAL;
		}
		wq->object.users++;
		table->queues[table->size] = &wq->queue;
	}

	struct ib_uverbs_ex_create_rwq_ind_table_resp response = {
		.response_length = sizeof(response),
		.ind_tbl_handle = table->object.handle,
		.ind_tbl_num = object_number(&table->object),
	};

	WRITE_PART(command->out, response);
	return 0;
}

int
destroy_table(struct command *command)
{
	struct ib_uverbs_ex_destroy_rwq_ind_table request;

	READ_PART(request, command->in);
	return object_destroy_handle(command->context, RDMAPMD_SIM_TABLE, request.ind_tbl_handle);
}
