/* SPDX-License-Identifier: BSD-3-Clause */

#include "queues.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/caps.h"
#include "core/port.h"
#include "events.h"
#include "memory.h"

enum {
	MODIFY_FROM_STATE = FIELD(0x40, 4),

	QUEUE_STATE = FIELD(0x8, 4),
	QUEUE_USER_INDEX = FIELD(0x28, 24),
	QUEUE_CQ = FIELD(0x48, 24),
	QUEUE_WQ = AT(0x180),
	SQC_RATE_INDEX = FIELD(0xf0, 16),
	SQC_TIS = FIELD(0x168, 24),
	RQC_KEEP_CRC = FIELD(0x2, 1),
	RQC_KEEP_VLAN = FIELD(0x3, 1),
	RQC_SHARED = FIELD(0x4, 4),
	RQC_COUNTER_SET = FIELD(0x60, 8),

	WQ_TYPE = FIELD(0x0, 4),
	WQ_END_PADDING = FIELD(0x5, 2),
	WQ_PAGE_OFFSET = FIELD(0x2a, 6),
	WQ_PD = FIELD(0x48, 24),
	WQ_UAR = FIELD(0x68, 24),
	WQ_RECORD = FIELD(0x80, 64),
	WQ_HARDWARE_COUNTER = FIELD(0xc0, 32),
	WQ_LOG_STRIDE = FIELD(0x10c, 4),
	WQ_LOG_PAGE_SIZE = FIELD(0x113, 5),
	WQ_LOG_SIZE = FIELD(0x11b, 5),
	WQ_RECORD_IN_UMEM = FIELD(0x120, 1),
	WQ_IN_UMEM = FIELD(0x121, 1),
	WQ_LOG_STRIDES = FIELD(0x134, 4),
	WQ_TWO_BYTE_SHIFT = FIELD(0x138, 1),
	WQ_LOG_STRIDE_SIZE = FIELD(0x13d, 3),
	WQ_RECORD_UMEM = FIELD(0x140, 32),
	WQ_UMEM = FIELD(0x160, 32),
	WQ_UMEM_OFFSET = FIELD(0x180, 64),
	WQ_PAGES = AT(0x600),

	TISC_AFFINITY = FIELD(0x4, 4),

	Q_COUNTER_CLEAR = FIELD(0xc0, 1),
	Q_COUNTER_SET = FIELD(0xf8, 8),
	Q_COUNTER_OUT_OF_BUFFER = FIELD(0x180, 32),

	RATE_INDEX = FIELD(0x50, 16),
	RATE_KBPS = FIELD(0x80, 32),
};

/* Bits of MODIFY_MASK. */
enum {
	MODIFY_SQ_RATE = 1 << 0,
	MODIFY_RQ_KEEP_VLAN = 1 << 1,
	MODIFY_RQ_KEEP_CRC = 1 << 2,
	MODIFY_RQ_COUNTER_SET = 1 << 3,
	MODIFY_TIS_AFFINITY = 1 << 2,
};

enum {
	STATE_RESET = 0,
	STATE_READY = 1,
	STATE_ERROR = 3,
	WQ_CYCLIC = 1,
	WQ_CYCLIC_STRIDING = 3,
	FIRST_LOG_STRIDES = 9,
};

uint32_t
sender_of(const struct object *domain)
{
	if (domain->uid == 0)
		return FROM_KERNEL;
	return FIRST_CONTEXT + domain->number * MAX_PORTS + domain->function->number;
}

enum status
create_tis(const struct command *command)
{
	const uint8_t *context = command->in + CONTEXT;
	struct object *domain = object_find(command->function, KIND_TRANSPORT_DOMAIN,
					    get(context, TRANSPORT_DOMAIN));

	if (domain == NULL)
		return refuse(STATUS_BAD_RESOURCE, "a TIS's transport domain does not exist");

	struct tis *tis = object_create(command, KIND_TIS, sizeof(*tis), NULL);

	if (tis == NULL)
		return STATUS_LIMIT;
	object_use(&tis->object, 0, domain);
	tis->sender = sender_of(domain);
	tis->affinity = get(context, TISC_AFFINITY);
	return STATUS_OK;
}

enum status
modify_tis(const struct command *command)
{
	struct tis *tis = object_named(command, KIND_TIS);

	if (tis == NULL)
		return STATUS_BAD_RESOURCE;
	if (get(command->in, MODIFY_MASK) & MODIFY_TIS_AFFINITY)
		tis->affinity = get(command->in + CONTEXT, TISC_AFFINITY);
	return STATUS_OK;
}

enum status
query_tis(const struct command *command)
{
	const struct tis *tis = object_named(command, KIND_TIS);

	if (tis == NULL)
		return STATUS_BAD_RESOURCE;
	put(command->out + AT(0x80), TISC_AFFINITY, tis->affinity);
	put(command->out + AT(0x80), TRANSPORT_DOMAIN, tis->object.used[0]->number);
	return STATUS_OK;
}

static struct ring_place
place_of(const uint8_t *wq)
{
	return (struct ring_place){
		.pages_at = CONTEXT + QUEUE_WQ + WQ_PAGES,
		.page_shift = get(wq, WQ_LOG_PAGE_SIZE),
		.page_offset = get(wq, WQ_PAGE_OFFSET),
		.has_record = true,
		.record = get(wq, WQ_RECORD),
		.record_in_umem = get(wq, WQ_RECORD_IN_UMEM),
		.record_umem = get(wq, WQ_RECORD_UMEM),
		.in_umem = get(wq, WQ_IN_UMEM),
		.umem = get(wq, WQ_UMEM),
		.umem_offset = get(wq, WQ_UMEM_OFFSET),
	};
}

static struct ring
shape_of(const uint8_t *wq)
{
	return (struct ring){.size = 1U << get(wq, WQ_LOG_SIZE),
			     .stride = 1U << get(wq, WQ_LOG_STRIDE)};
}

static void
release_sq(struct object *object)
{
	struct send_queue *queue = &((struct sq *)object)->queue;

	send_queue_set_state(queue, QUEUE_RESET);
	send_queue_release(queue);
	ring_unmap(&queue->ring);
}

enum status
create_sq(const struct command *command)
{
	struct function *function = command->function;
	const uint8_t *context = command->in + CONTEXT;
	const uint8_t *wq = context + QUEUE_WQ;
	struct firmware_cq *cq = object_find(function, KIND_CQ, get(context, QUEUE_CQ));
	struct tis *tis = object_find(function, KIND_TIS, get(context, SQC_TIS));
	struct ring_place place = place_of(wq);
	struct ring ring = shape_of(wq);

	/* The kernel's queue for its own interrupts sends nothing, and has no TIS. */
	if (cq == NULL || (tis == NULL && command->uid != 0))
		return refuse(STATUS_BAD_RESOURCE, "an SQ's CQ or TIS does not exist");
	if (ring.size > MAX_QUEUE_ENTRIES || ring.stride != BLOCK_SIZE ||
	    !ring_map(&ring, command, &place))
		return refuse(STATUS_BAD_PARAMETER,
			      "an SQ is too large, or its pages are not there");

	struct sq *sq = object_create(command, KIND_SQ, sizeof(*sq), release_sq);

	if (sq == NULL) {
		ring_unmap(&ring);
		return STATUS_LIMIT;
	}
	object_use(&sq->object, 0, cq);
	object_use(&sq->object, 1, tis);
	ring_use_umems(&sq->object, &place);
	sq->tis = tis;
	sq->uar = get(wq, WQ_UAR);
	sq->queue = (struct send_queue){
		.ring = ring,
		.cq = &cq->cq,
		.port = accounted_port(&sq->object),
		.function = function->number,
		.number = sq->object.number,
		.pd = global_pd(function, get(wq, WQ_PD)),
		.sender = tis != NULL ? tis->sender : FROM_KERNEL,
		.user_index = get(context, QUEUE_USER_INDEX),
	};
	return STATUS_OK;
}

static enum queue_state
core_state(uint64_t state)
{
	if (state == STATE_RESET)
		return QUEUE_RESET;
	return state == STATE_READY ? QUEUE_READY : QUEUE_ERROR;
}

static uint64_t
firmware_state(enum queue_state state)
{
	return state == QUEUE_ERROR ? STATE_ERROR : state == QUEUE_READY;
}

/*
 * A command names the state that it expects, and after an error completion Linux names a stale
 * one. No source says whether firmware minds, so QUIRK_STRICT_SQ_STATE gives the other reading.
 */
enum status
modify_sq(const struct command *command)
{
	struct sq *sq = object_named(command, KIND_SQ);
	enum queue_state from = core_state(get(command->in, MODIFY_FROM_STATE));
	enum queue_state to = core_state(get(command->in + CONTEXT, QUEUE_STATE));
	uint32_t rate = get(command->in + CONTEXT, SQC_RATE_INDEX);

	if (sq == NULL)
		return STATUS_BAD_RESOURCE;
	if (from != sq->queue.state &&
	    (sq->queue.state != QUEUE_ERROR || quirk(QUIRK_STRICT_SQ_STATE)))
		return refuse(STATUS_BAD_STATE, "an SQ is not in the state that MODIFY_SQ names");
	if (from == QUEUE_ERROR && to == QUEUE_READY)
		return refuse(STATUS_BAD_STATE, "an SQ in error must be reset first");
	if (rate >= ARRAY_SIZE(command->function->rates))
		return refuse(STATUS_BAD_PARAMETER, "an SQ's rate is not in the table");
	if (get(command->in, MODIFY_MASK) & MODIFY_SQ_RATE)
		sq->queue.rate = command->function->rates[rate];
	if (to != from)
		send_queue_set_state(&sq->queue, to);
	return STATUS_OK;
}

enum status
query_sq(const struct command *command)
{
	const struct sq *sq = object_named(command, KIND_SQ);

	if (sq == NULL)
		return STATUS_BAD_RESOURCE;
	put(command->out + CONTEXT, QUEUE_STATE, firmware_state(sq->queue.state));
	put(command->out + CONTEXT + QUEUE_WQ, WQ_HARDWARE_COUNTER, sq->queue.done);
	return STATUS_OK;
}

enum status
set_rate_limit(const struct command *command)
{
	uint32_t index = get(command->in, RATE_INDEX);

	if (index == 0 || index >= ARRAY_SIZE(command->function->rates))
		return refuse(STATUS_BAD_PARAMETER, "the table of rates has no such entry");
	command->function->rates[index] = get(command->in, RATE_KBPS);
	return STATUS_OK;
}

void
sq_doorbell(struct function *function, uint32_t uar, uint64_t doorbell)
{
	struct sq *sq = object_find(function, KIND_SQ, doorbell_queue_number(doorbell));

	if (sq == NULL || sq->uar != uar) {
		violation("bad-doorbell",
			  "doorbell %#" PRIx64
			  " names SQ %#x, which does not send through that page",
			  doorbell, doorbell_queue_number(doorbell));
		return;
	}
	sq->queue.port->counters.doorbells++;
	send_queue_check_doorbell(&sq->queue, doorbell);

	unsigned int delay = nic.max_read_delay;

	nic.max_read_delay = sq->object.uid != 0 ? delay : 0;
	send_queue_ring(&sq->queue);
	nic.max_read_delay = delay;
}

static void
release_rq(struct object *object)
{
	struct receive_queue *queue = &((struct rq *)object)->queue;

	receive_queue_set_state(queue, QUEUE_RESET);
	ring_unmap(&queue->ring);
}

static void
set_strides(struct receive_queue *queue, const uint8_t *wq)
{
	/* The count's four bits are signed. */
	queue->strides = 1U << ((FIRST_LOG_STRIDES - 1 + get(wq, WQ_LOG_STRIDES)) % 16 + 1);
	queue->stride_size = 1U << (MIN_STRIDE_LOG + get(wq, WQ_LOG_STRIDE_SIZE));
	queue->shift = 2 * get(wq, WQ_TWO_BYTE_SHIFT);
}

enum status
create_rq(const struct command *command)
{
	const uint8_t *context = command->in + CONTEXT;
	const uint8_t *wq = context + QUEUE_WQ;
	struct firmware_cq *cq = object_find(command->function, KIND_CQ, get(context, QUEUE_CQ));
	bool striding = get(wq, WQ_TYPE) == WQ_CYCLIC_STRIDING && nic_profile()->striding;
	struct ring_place place = place_of(wq);
	struct ring ring = shape_of(wq);

	if (cq == NULL)
		return refuse(STATUS_BAD_RESOURCE, "an RQ's CQ does not exist");
	if (get(context, RQC_SHARED) || (!striding && get(wq, WQ_TYPE) != WQ_CYCLIC))
		return refuse(STATUS_BAD_PARAMETER, "the model has no such type of RQ");
	if (ring.size > MAX_QUEUE_ENTRIES || ring.stride > MAX_RECEIVE_DESCRIPTOR ||
	    ring.stride < (striding ? 2 : 1) * SEGMENT_SIZE || !ring_map(&ring, command, &place))
		return refuse(STATUS_BAD_PARAMETER,
			      "an RQ is too large, or its pages are not there");

	struct rq *rq = object_create(command, KIND_RQ, sizeof(*rq), release_rq);

	if (rq == NULL) {
		ring_unmap(&ring);
		return STATUS_LIMIT;
	}
	object_use(&rq->object, 0, cq);
	ring_use_umems(&rq->object, &place);
	rq->counter_set = get(context, RQC_COUNTER_SET);
	rq->queue = (struct receive_queue){
		.ring = ring,
		.cq = &cq->cq,
		.port = accounted_port(&rq->object),
		.number = rq->object.number,
		.pd = global_pd(command->function, get(wq, WQ_PD)),
		.user_index = get(context, QUEUE_USER_INDEX),
		.strip_vlan = !get(context, RQC_KEEP_VLAN),
		.keep_crc = get(context, RQC_KEEP_CRC),
		.pad_end = get(wq, WQ_END_PADDING) != 0,
		.sums_frames = command->uid == 0,
	};
	if (striding)
		set_strides(&rq->queue, wq);
	return STATUS_OK;
}

enum status
modify_rq(const struct command *command)
{
	struct rq *rq = object_named(command, KIND_RQ);
	const uint8_t *context = command->in + CONTEXT;
	enum queue_state from = core_state(get(command->in, MODIFY_FROM_STATE));
	enum queue_state to = core_state(get(context, QUEUE_STATE));
	uint64_t mask = get(command->in, MODIFY_MASK);

	if (rq == NULL)
		return STATUS_BAD_RESOURCE;
	if (from != rq->queue.state && rq->queue.state != QUEUE_ERROR)
		return refuse(STATUS_BAD_STATE, "an RQ is not in the state that MODIFY_RQ names");
	if (from == QUEUE_ERROR && to == QUEUE_READY)
		return refuse(STATUS_BAD_STATE, "an RQ in error must be reset first");
	if (mask & MODIFY_RQ_KEEP_VLAN)
		rq->queue.strip_vlan = !get(context, RQC_KEEP_VLAN);
	if (mask & MODIFY_RQ_KEEP_CRC)
		rq->queue.keep_crc = get(context, RQC_KEEP_CRC);
	if (mask & MODIFY_RQ_COUNTER_SET)
		rq->counter_set = get(context, RQC_COUNTER_SET);
	if (to != from)
		receive_queue_set_state(&rq->queue, to);
	return STATUS_OK;
}

enum status
query_rq(const struct command *command)
{
	const struct rq *rq = object_named(command, KIND_RQ);

	if (rq == NULL)
		return STATUS_BAD_RESOURCE;
	put(command->out + CONTEXT, QUEUE_STATE, firmware_state(rq->queue.state));
	put(command->out + CONTEXT, RQC_COUNTER_SET, rq->counter_set);
	return STATUS_OK;
}

enum status
alloc_q_counter(const struct command *command)
{
	return object_create(command, KIND_Q_COUNTER, sizeof(struct q_counter), NULL) != NULL
		       ? STATUS_OK
		       : STATUS_LIMIT;
}

enum status
query_q_counter(const struct command *command)
{
	struct q_counter *counter =
		object_find(command->function, KIND_Q_COUNTER, get(command->in, Q_COUNTER_SET));

	if (counter == NULL)
		return STATUS_BAD_RESOURCE;
	put(command->out, Q_COUNTER_OUT_OF_BUFFER, counter->out_of_buffer);
	if (get(command->in, Q_COUNTER_CLEAR))
		counter->out_of_buffer = 0;
	return STATUS_OK;
}
