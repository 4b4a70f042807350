/* SPDX-License-Identifier: BSD-3-Clause */

#include "tir.h"

#include "core/port.h"
#include "events.h"
#include "queues.h"

enum {
	RQTC_MAX_SIZE = FIELD(0xb0, 16),
	RQTC_SIZE = FIELD(0xd0, 16),
	RQTC_QUEUES = AT(0x780),

	TIRC_INDIRECT = FIELD(0x20, 4),
	TIRC_LRO = FIELD(0x94, 4),
	TIRC_RQ = FIELD(0xe8, 24),
	TIRC_TUNNEL_OFFLOADS = FIELD(0x102, 1),
	TIRC_RQT = FIELD(0x108, 24),
	TIRC_HASH = FIELD(0x120, 4),
	TIRC_HEARS_OWN = FIELD(0x126, 2),
	TIRC_KEY = AT(0x140),
	TIRC_OUTER_FIELDS = FIELD(0x280, 32),
	TIRC_INNER_FIELDS = FIELD(0x2a0, 32),
};

enum {
	MODIFY_TIR_HASH = 1 << 2,
	MODIFY_TIR_HEARS_OWN = 1 << 4,
	HASH_TOEPLITZ = 2,
};

struct rqt {
	struct object object;
	uint32_t size;
	uint32_t max_size;
	struct receive_queue *queues[];
};

struct firmware_tir {
	struct object object;
	struct rss rss;
	struct rqt *table;
	struct receive_queue *queue;
	uint32_t sender;
	uint8_t hears_own;
};

static struct rq *
rq_of(const struct receive_queue *queue)
{
	return (struct rq *)((char *)queue - offsetof(struct rq, queue));
}

static void
release_rqt(struct object *object)
{
	struct rqt *rqt = (struct rqt *)object;

	for (uint32_t i = 0; i < rqt->size; i++)
		rq_of(rqt->queues[i])->object.users--;
}

static struct rq *
listed_rq(const struct command *command, uint32_t index)
{
	return object_find(command->function, KIND_RQ,
			   load32(command->in + CONTEXT + RQTC_QUEUES + 4 * (size_t)index));
}

static bool
list_is_sound(const struct command *command, uint32_t max_size)
{
	uint32_t size = get(command->in + CONTEXT, RQTC_SIZE);

	if (size == 0 || size > max_size || max_size > 1 << MAX_TABLE_LOG || (size & (size - 1)) ||
	    CONTEXT + RQTC_QUEUES + 4 * size > command->in_size)
		return false;
	for (uint32_t i = 0; i < size; i++)
		if (listed_rq(command, i) == NULL)
			return false;
	return true;
}

static void
fill_rqt(struct rqt *rqt, const struct command *command)
{
	release_rqt(&rqt->object);
	rqt->size = get(command->in + CONTEXT, RQTC_SIZE);
	for (uint32_t i = 0; i < rqt->size; i++) {
		struct rq *rq = listed_rq(command, i);

		rq->object.users++;
		rqt->queues[i] = &rq->queue;
	}
}

enum status
create_rqt(const struct command *command)
{
	uint32_t max_size = get(command->in + CONTEXT, RQTC_MAX_SIZE);

	if (!list_is_sound(command, max_size))
		return refuse(STATUS_BAD_PARAMETER, "an RQT's size is wrong, or it names no RQ");

	struct rqt *rqt = object_create(command, KIND_RQT, sizeof(*rqt) + max_size * sizeof(void *),
					release_rqt);

	if (rqt == NULL)
		return STATUS_LIMIT;
	rqt->max_size = max_size;
	fill_rqt(rqt, command);
	return STATUS_OK;
}

enum status
modify_rqt(const struct command *command)
{
	struct rqt *rqt = object_named(command, KIND_RQT);

	if (rqt == NULL || !list_is_sound(command, rqt->max_size))
		return refuse(STATUS_BAD_PARAMETER, "an RQT's size is wrong, or it names no RQ");
	fill_rqt(rqt, command);
	return STATUS_OK;
}

/* Only mlx5e asks for another function than Toeplitz, and with one CPU it has one queue. */
static void
set_hash(struct rss *rss, const uint8_t *context)
{
	uint32_t inner = get(context, TIRC_INNER_FIELDS);
	uint32_t selector = inner != 0 ? inner : get(context, TIRC_OUTER_FIELDS);
	bool ipv6 = selector >> 31;
	bool udp = selector >> 30 & 1;

	rss->inner = inner != 0;
	rss->fields = (selector & 3) * (ipv6 ? RSS_SOURCE_IPV6 : RSS_SOURCE_IPV4) |
		      (selector >> 2 & 3) * (udp ? RSS_SOURCE_UDP : RSS_SOURCE_TCP) |
		      (selector >> 4 & 1) * RSS_SPI;
	if (get(context, TIRC_HASH) != HASH_TOEPLITZ)
		rss->fields = 0;
	memcpy(rss->key, context + TIRC_KEY, sizeof(rss->key));
}

enum status
create_tir(const struct command *command)
{
	struct function *function = command->function;
	const uint8_t *context = command->in + CONTEXT;
	bool indirect = get(context, TIRC_INDIRECT);
	void *target = indirect ? object_find(function, KIND_RQT, get(context, TIRC_RQT))
				: object_find(function, KIND_RQ, get(context, TIRC_RQ));
	struct object *domain =
		object_find(function, KIND_TRANSPORT_DOMAIN, get(context, TRANSPORT_DOMAIN));

	/* net_mlx5 leaves the domain at 0. */
	if (target == NULL || (domain == NULL && get(context, TRANSPORT_DOMAIN) != 0))
		return refuse(STATUS_BAD_RESOURCE,
			      "a TIR's queues or transport domain do not exist");
	if (get(context, TIRC_LRO))
		return refuse(STATUS_BAD_PARAMETER, "the model has no LRO");

	struct firmware_tir *tir = object_create(command, KIND_TIR, sizeof(*tir), NULL);

	if (tir == NULL)
		return STATUS_LIMIT;
	object_use(&tir->object, 0, target);
	object_use(&tir->object, 1, domain);
	if (indirect)
		tir->table = target;
	else
		tir->queue = &((struct rq *)target)->queue;
	tir->sender = domain != NULL ? sender_of(domain) : FIRST_CONTEXT;
	/* Linux calls these bits self_lb_block, and sets them to allow. */
	tir->hears_own = get(context, TIRC_HEARS_OWN);
	tir->rss.tunnel_offloads = get(context, TIRC_TUNNEL_OFFLOADS);
	set_hash(&tir->rss, context);
	return STATUS_OK;
}

enum status
modify_tir(const struct command *command)
{
	struct firmware_tir *tir = object_named(command, KIND_TIR);
	uint64_t mask = get(command->in, MODIFY_MASK);

	if (tir == NULL)
		return STATUS_BAD_RESOURCE;
	if (mask & MODIFY_TIR_HASH)
		set_hash(&tir->rss, command->in + CONTEXT);
	if (mask & MODIFY_TIR_HEARS_OWN)
		tir->hears_own = get(command->in + CONTEXT, TIRC_HEARS_OWN);
	return STATUS_OK;
}

bool
tir_deliver(const struct object *object, const struct packet *packet, uint32_t tag, uint32_t sender,
	    bool may_wait)
{
	const struct firmware_tir *tir = (const struct firmware_tir *)object;
	struct receive_queue *only = tir->queue;
	struct tir core = {.rss = tir->rss, .queues = &only, .size = 1};

	if (sender == tir->sender && !(tir->hears_own >> is_multicast(packet->data) & 1))
		return true;
	if (tir->table != NULL) {
		core.queues = tir->table->queues;
		core.size = tir->table->size;
	}
	if (object->uid != 0 && !cq_running(core.queues[0]->cq)) {
		core.queues[0]->port->counters.rx_dropped_not_ready++;
		return true;
	}

	bool was_unwitnessed = unwitnessed;
	uint64_t received = nic.received;

	unwitnessed = object->uid == 0;

	enum reception reception = tir_receive(&core, packet, tag);

	unwitnessed = was_unwitnessed;
	if (object->uid == 0)
		nic.received = received;
	if (reception != RECEPTION_NO_BUFFER)
		return true;
	if (may_wait)
		return false;

	/* Drivers give all the queues of a table one set of counters. */
	struct q_counter *counter =
		object_find(object->function, KIND_Q_COUNTER, rq_of(core.queues[0])->counter_set);

	core.queues[0]->port->counters.rx_out_of_buffer++;
	if (counter != NULL)
		counter->out_of_buffer++;
	return true;
}
