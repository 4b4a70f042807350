/* SPDX-License-Identifier: BSD-3-Clause */

#include "events.h"

#include "config.h"
#include "core/caps.h"
#include "memory.h"

#define EQE_SIZE 64
#define EQE_OWNER 63

enum {
	QUEUE_CONTEXT = AT(0x80),
	QUEUE_PAGES = AT(0x880),
	QUEUE_PAGE_OFFSET = FIELD(0x54, 6),
	QUEUE_LOG_SIZE = FIELD(0x63, 5),
	QUEUE_UAR = FIELD(0x68, 24),
	QUEUE_LOG_PAGE_SIZE = FIELD(0xc3, 5),

	EQC_VECTOR = FIELD(0xb4, 12),
	EQ_EVENTS = FIELD(0x2c0, 64),

	CQC_RECORD_IN_UMEM = FIELD(0x6, 1),
	CQC_ENTRY_SIZE = FIELD(0x8, 3),
	CQC_IGNORE_OVERRUN = FIELD(0xe, 1),
	CQC_COMPRESS = FIELD(0x11, 1),
	CQC_MINI_FORMAT = FIELD(0x12, 2),
	CQC_RECORD_UMEM = FIELD(0x20, 32),
	CQC_EQ = FIELD(0xa0, 32),
	CQC_RECORD = FIELD(0x1c0, 64),
	CQ_UMEM_OFFSET = FIELD(0x280, 64),
	CQ_UMEM = FIELD(0x2c0, 32),
	CQ_IN_UMEM = FIELD(0x2e0, 1),

	EQE_TYPE = FIELD(0x8, 8),
	EQE_SUBTYPE = FIELD(0x18, 8),
	EQE_COMMAND_SLOTS = FIELD(0x100, 32),
	EQE_FAILED_CQ = FIELD(0x100, 32),
	EQE_PORT = FIELD(0x140, 4),
	EQE_CQ_SYNDROME = FIELD(0x158, 8),
	EQE_CQ = FIELD(0x1c0, 32),
};

enum {
	EVENT_CQ_ERROR = 0x04,
	EVENT_PORT_CHANGE = 0x09,
	EVENT_COMMAND = 0x0a,
	PORT_DOWN = 1,
	PORT_ACTIVE = 4,
	SYNDROME_OVERRUN = 1,
};

struct eq {
	struct object object;
	struct ring ring;
	uint64_t events;
	uint32_t vector;
	uint32_t produced;
};

uint64_t driver_activity;

struct port *
accounted_port(const struct object *object)
{
	static struct port unaccounted;

	return object->uid != 0 ? function_port(object->function) : &unaccounted;
}

static struct ring_place
place_of(const uint8_t *context)
{
	return (struct ring_place){.pages_at = QUEUE_PAGES,
				   .page_shift = get(context, QUEUE_LOG_PAGE_SIZE),
				   .page_offset = get(context, QUEUE_PAGE_OFFSET)};
}

static void
release_eq(struct object *object)
{
	ring_unmap(&((struct eq *)object)->ring);
}

enum status
create_eq(const struct command *command)
{
	const uint8_t *context = command->in + QUEUE_CONTEXT;
	struct ring_place place = place_of(context);
	struct ring ring = {.size = 1U << get(context, QUEUE_LOG_SIZE), .stride = EQE_SIZE};

	if (get(context, EQC_VECTOR) >= MSIX_VECTORS || !ring_map(&ring, command, &place))
		return refuse(STATUS_BAD_PARAMETER, "an EQ's vector or pages are not there");

	struct eq *eq = object_create(command, KIND_EQ, sizeof(*eq), release_eq);

	if (eq == NULL) {
		ring_unmap(&ring);
		return STATUS_LIMIT;
	}
	eq->ring = ring;
	eq->events = get(command->in, EQ_EVENTS);
	eq->vector = get(context, EQC_VECTOR);
	return STATUS_OK;
}

/* Linux leaves an EQ armed whenever it is not reading it, so each event interrupts. */
static void
post(struct eq *eq, const uint8_t entry[EQE_SIZE])
{
	uint8_t *slot = ring_at(&eq->ring, eq->produced, 0);

	memcpy(slot, entry, EQE_OWNER);
	__atomic_store_n(slot + EQE_OWNER, !!(eq->produced++ & eq->ring.size), __ATOMIC_RELEASE);
	msix_raise(eq->object.function, eq->vector);
}

static void
announce(const struct function *function, uint8_t type, uint8_t entry[EQE_SIZE])
{
	struct eq *eq;

	put(entry, EQE_TYPE, type);
	driver_activity++;
	for (uint32_t at = 0; (eq = object_next(function, KIND_EQ, &at)) != NULL;)
		if (eq->events >> type & 1)
			post(eq, entry);
}

void
event_commands_done(struct function *function, uint32_t slots)
{
	uint8_t entry[EQE_SIZE] = {0};

	put(entry, EQE_COMMAND_SLOTS, slots);
	announce(function, EVENT_COMMAND, entry);
}

void
event_link(struct function *function, bool up)
{
	uint8_t entry[EQE_SIZE] = {0};

	put(entry, EQE_SUBTYPE, up ? PORT_ACTIVE : PORT_DOWN);
	put(entry, EQE_PORT, 1);
	announce(function, EVENT_PORT_CHANGE, entry);
}

void
event_cq(struct cq *core, enum cq_event event)
{
	struct firmware_cq *cq = (void *)((char *)core - offsetof(struct firmware_cq, cq));
	uint8_t entry[EQE_SIZE] = {0};

	if (event == CQ_OVERRUN) {
		put(entry, EQE_FAILED_CQ, core->number);
		put(entry, EQE_CQ_SYNDROME, SYNDROME_OVERRUN);
		announce(cq->object.function, EVENT_CQ_ERROR, entry);
		return;
	}

	struct eq *eq = object_find(cq->object.function, KIND_EQ, cq->eq);

	put(entry, EQE_CQ, core->number);
	driver_activity++;
	if (eq != NULL)
		post(eq, entry);
}

static void
release_cq(struct object *object)
{
	struct cq *cq = &((struct firmware_cq *)object)->cq;

	cq_release(cq);
	ring_unmap(&cq->ring);
}

enum status
create_cq(const struct command *command)
{
	static const enum mini_format formats[] = {MINI_HASH, MINI_CHECKSUM, MINI_NONE,
						   MINI_STRIDE_INDEX};
	const uint8_t *context = command->in + QUEUE_CONTEXT;
	struct ring_place place = place_of(context);
	struct ring ring = {.size = 1U << get(context, QUEUE_LOG_SIZE),
			    .stride = get(context, CQC_ENTRY_SIZE) == 0 ? 64 : 128};

	place.has_record = true;
	place.record = get(context, CQC_RECORD);
	place.record_in_umem = get(context, CQC_RECORD_IN_UMEM);
	place.record_umem = get(context, CQC_RECORD_UMEM);
	place.in_umem = get(command->in, CQ_IN_UMEM);
	place.umem = get(command->in, CQ_UMEM);
	place.umem_offset = get(command->in, CQ_UMEM_OFFSET);
	if (object_find(command->function, KIND_EQ, get(context, CQC_EQ)) == NULL)
		return refuse(STATUS_BAD_RESOURCE, "a CQ's EQ does not exist");
	if (ring.size > MAX_CQ_ENTRIES || !ring_map(&ring, command, &place))
		return refuse(STATUS_BAD_PARAMETER,
			      "a CQ is too large, or its pages are not there");

	struct firmware_cq *cq = object_create(command, KIND_CQ, sizeof(*cq), release_cq);

	if (cq == NULL) {
		ring_unmap(&ring);
		return STATUS_LIMIT;
	}
	ring_use_umems(&cq->object, &place);
	cq->eq = get(context, CQC_EQ);
	cq->uar = get(context, QUEUE_UAR);
	cq->cq.ring = ring;
	cq->cq.port = accounted_port(&cq->object);
	cq->cq.number = cq->object.number;
	cq->cq.generation = cq->cq.port->generation;
	cq->cq.ignore_overrun = get(context, CQC_IGNORE_OVERRUN);
	if (get(context, CQC_COMPRESS))
		cq->cq.mini_format = formats[get(context, CQC_MINI_FORMAT)];
	return STATUS_OK;
}

void
cq_doorbell(struct function *function, uint32_t uar, uint64_t doorbell)
{
	struct firmware_cq *cq = object_find(function, KIND_CQ, doorbell & 0xffffff);

	if (cq == NULL || cq->uar != uar) {
		violation("bad-doorbell", "an arming names CQ %#x, which does not use that page",
			  (uint32_t)doorbell);
		return;
	}
	unwitnessed = cq->object.uid == 0;
	cq_arm(&cq->cq, doorbell >> 32);
	unwitnessed = false;
}
