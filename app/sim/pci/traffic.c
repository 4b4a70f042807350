/* SPDX-License-Identifier: BSD-3-Clause */

#include "traffic.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "core/wire.h"
#include "events.h"
#include "queues.h"
#include "tables.h"
#include "tir.h"

/* Tables that ignore levels can form a loop, which a NIC's hop limit ends. */
#define MAX_HOPS 255

enum {
	MATCH_SOURCE_VPORT = FIELD(0x230, 16),
	MATCH_REGISTER_C0 = FIELD(0x760, 32),
};

struct journey {
	struct packet packet;
	struct function *arrival;
	uint8_t *buffer; /* For the frame, once it is edited. */
	uint32_t sender;
	uint32_t tag;
	unsigned int hops;
};

struct waiting_frame {
	STAILQ_ENTRY(waiting_frame) link;
	struct function *function;
	uint32_t tir;
	uint32_t tag;
	uint32_t length;
	uint8_t bytes[];
};

static STAILQ_HEAD(, waiting_frame) backlog = STAILQ_HEAD_INITIALIZER(backlog);
static size_t backlog_bytes;
static bool sending;

size_t
traffic_backlog(void)
{
	return backlog_bytes;
}

/* Returns false if a test has captured the frame. */
static bool
reach_kernel(const struct journey *journey, const struct function *function)
{
	if (journey->sender == FROM_KERNEL)
		return true;
	function_port(function)->counters.rx_to_kernel++;
	return !wire_divert(TO_KERNEL(function->number), journey->packet.data,
			    journey->packet.length);
}

static void
deliver(const struct journey *journey, const struct object *tir, uint32_t tag)
{
	const struct packet *packet = &journey->packet;
	bool may_wait = shared->config.lossless && tir->uid != 0 && !sending;

	if (tir->uid == 0 && !reach_kernel(journey, tir->function))
		return;
	if (!(may_wait && backlog_bytes > 0) &&
	    tir_deliver(tir, packet, tag, journey->sender, may_wait))
		return;

	struct waiting_frame *frame = zeroed(0, sizeof(*frame) + packet->length);

	*frame = (struct waiting_frame){{NULL}, tir->function, tir->number, tag, packet->length};
	memcpy(frame->bytes, packet->data, packet->length);
	STAILQ_INSERT_TAIL(&backlog, frame, link);
	backlog_bytes += frame->length;
}

static unsigned int
deliver_backlog(void)
{
	unsigned int count = 0;

	for (struct waiting_frame *frame; (frame = STAILQ_FIRST(&backlog)) != NULL; count++) {
		const struct object *tir = object_find(frame->function, KIND_TIR, frame->tir);
		struct packet packet;

		packet_parse(&packet, frame->bytes, frame->length, 0);
		if (tir != NULL && !tir_deliver(tir, &packet, frame->tag, FROM_WIRE, true))
			break;
		STAILQ_REMOVE_HEAD(&backlog, link);
		backlog_bytes -= frame->length;
		free(frame);
	}
	return count;
}

/* The first entry that the fields hit in a table, or in those that its misses lead to. */
static const struct flow_entry *
follow_misses(struct journey *journey, struct function **function, uint32_t number)
{
	for (; journey->hops < MAX_HOPS; journey->hops++) {
		const struct flow_table *table = object_find(*function, KIND_FLOW_TABLE, number);

		if (table == NULL)
			break;

		const struct flow_entry *entry = table_lookup(table, &journey->packet.fields);

		if (entry != NULL)
			return entry;
		number = table->miss;
		if (table->parts_bond && *function != journey->arrival) {
			*function = journey->arrival;
			number = journey->arrival->receive_root;
		}
	}
	return NULL;
}

/* Does all that an entry says but drop, and returns the next table's number or 0. */
static uint32_t
apply_entry(struct journey *journey, const struct flow_entry *entry)
{
	uint32_t length = journey->packet.length;
	uint32_t next = 0;

	/* A tag stays with the frame until a later entry gives it another. */
	journey->tag = entry->tag != 0 ? entry->tag : journey->tag;
	edits_apply(entry->reformat, entry->rewrite, &journey->packet, journey->buffer);
	for (unsigned int i = 0; i < entry->destination_count; i++) {
		const struct flow_destination *to = &entry->destinations[i];

		if (to->type == TO_COUNTER)
			add_frame(&((struct firmware_counter *)to->object)->volume, length);
		else if (to->type == TO_TIR)
			deliver(journey, to->object, journey->tag);
		else if (to->type == TO_TABLE)
			next = to->number;
	}
	return next;
}

static void
receive(struct journey *journey, struct function *function)
{
	for (uint32_t next = function->receive_root; next != 0; journey->hops++) {
		const struct flow_entry *entry = follow_misses(journey, &function, next);

		if (entry == NULL) {
			/* No process took it, and the kernel's own rules did not want it. */
			reach_kernel(journey, function);
			return;
		}
		function_port(function)->counters.rx_dropped_rule +=
			!!(entry->actions & ACTION_DROP);
		next = apply_entry(journey, entry);
	}
}

bool
traffic_steer_out(const struct source *source, struct rdmapmd_sim_frame *frame,
		  uint8_t buffer[MAX_EDITED_FRAME])
{
	struct function *function = &functions[source->function];
	const struct flow_entry *entry = NULL;

	if (function->transmit_root == 0)
		return true;

	struct journey journey = {.arrival = function, .buffer = buffer};

	packet_parse(&journey.packet, frame->data, frame->length, 0);
	match_set_source_sqn(&journey.packet.fields, source->queue_number);
	for (uint32_t next = function->transmit_root; next != 0; journey.hops++) {
		entry = follow_misses(&journey, &function, next);
		next = entry != NULL ? apply_entry(&journey, entry) : 0;
	}
	*frame = (struct rdmapmd_sim_frame){journey.packet.data, journey.packet.length};
	return entry == NULL || !(entry->actions & ACTION_DROP);
}

/* A vport's ingress ACL notes in register C0 where a frame enters the e-switch. */
static void
enter_switch(struct journey *journey, uint32_t vport, uint32_t acl)
{
	struct function *function = journey->arrival;
	uint8_t *fields = (uint8_t *)&journey->packet.fields;

	put(fields, MATCH_SOURCE_VPORT, vport);

	const struct flow_entry *entry = follow_misses(journey, &function, acl);

	if (entry != NULL && (entry->actions & ACTION_MODIFY_HEADER))
		put(fields, MATCH_REGISTER_C0, entry->metadata);
}

void
traffic_steer(unsigned int port, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	static uint8_t buffer[MAX_EDITED_FRAME];
	struct journey journey = {.buffer = buffer, .sender = sender};

	journey.arrival = &functions[port < function_count ? port : shared->ports[port].device];
	packet_parse(&journey.packet, frame, length, 0);
	/* With no offloaded rule, the e-switch hands its manager every frame. */
	if (shared->config.host == HOST_SWITCHDEV)
		enter_switch(&journey, shared->ports[port].representor ?: VPORT_UPLINK,
			     journey.arrival->ingress_roots[port]);
	receive(&journey, port == 1 && functions[0].bonded ? &functions[0] : journey.arrival);
}

/* The e-switch has a rule for each SQ of a representor, which names its vport. */
static unsigned int
switched_port(const struct sq *sq)
{
	struct function *function = sq->object.function;
	struct journey journey = {.arrival = function};

	match_set_source_sqn(&journey.packet.fields, sq->object.number);
	enter_switch(&journey, 0, function->own_ingress_root);
	for (uint32_t next = function->fdb_root; next != 0; journey.hops++) {
		const struct flow_entry *entry = follow_misses(&journey, &function, next);

		if (entry == NULL || entry->destination_count == 0)
			break;

		const struct flow_destination *to = entry->destinations;

		if (to->type == TO_VPORT && vport_port(function, to->number) >= 0)
			return vport_port(function, to->number);
		next = to->type == TO_TABLE ? to->number : 0;
	}
	return function->number;
}

static unsigned int
out_port(const struct sq *sq)
{
	const struct function *function = sq->object.function;

	if (function->bonded && sq->tis != NULL && sq->tis->affinity != 0)
		return function->affinity[(sq->tis->affinity - 1) % 2] == 2;
	return shared->config.host == HOST_SWITCHDEV ? switched_port(sq) : function->number;
}

static unsigned int
run_sends(bool of_processes)
{
	struct function *function;
	unsigned int work = 0;
	struct sq *sq;

	FUNCTIONS_FOREACH(function)
	{
		for (uint32_t at = 0; (sq = object_next(function, KIND_SQ, &at)) != NULL;) {
			if ((sq->object.uid != 0) != of_processes || !cq_running(sq->queue.cq) ||
			    sq->queue.done == sq->queue.posted)
				continue;
			sq->queue.out_port = out_port(sq);
			work += send_queue_run(&sq->queue);
		}
	}
	return work;
}

static unsigned int
publish(bool of_processes)
{
	struct function *function;
	struct firmware_cq *cq;
	unsigned int work = 0;
	struct rq *rq;

	FUNCTIONS_FOREACH(function)
	{
		for (uint32_t at = 0; (rq = object_next(function, KIND_RQ, &at)) != NULL;)
			if ((rq->object.uid != 0) == of_processes && cq_running(rq->queue.cq))
				work += receive_queue_flush(&rq->queue);
		for (uint32_t at = 0; (cq = object_next(function, KIND_CQ, &at)) != NULL;)
			if ((cq->object.uid != 0) == of_processes && cq->cq.count > 0 &&
			    cq_running(&cq->cq))
				work += cq_publish(&cq->cq, !of_processes);
	}
	return work;
}

unsigned int
traffic_publish(void)
{
	return publish(true);
}

unsigned int
traffic_step(void)
{
	nic.step++;
	sending = true;

	unsigned int work = run_sends(true);

	sending = false;
	work += deliver_backlog();
	return work + publish(true);
}

void
traffic_run_kernel(void)
{
	unwitnessed = true;
	run_sends(false);
	publish(false);
	unwitnessed = false;
}
