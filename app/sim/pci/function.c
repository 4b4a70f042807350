/* SPDX-License-Identifier: BSD-3-Clause */

#include "function.h"

#include <stdlib.h>

/* The lowest pages of the BAR are no UARs, and 0x100 is the invalid lkey. */
#define FIRST_SMALL_NUMBER 0x10
#define FIRST_NUMBER 0x200

struct function functions[MAX_PORTS];
unsigned int function_count;

int
vport_port(const struct function *function, uint32_t vport)
{
	if (vport == VPORT_UPLINK)
		return (int)function->number;
	for (unsigned int i = function_count; i < shared->config.port_count; i++)
		if (shared->ports[i].device == function->number &&
		    shared->ports[i].representor == vport)
			return (int)i;
	return -1;
}

void *
zeroed(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (memory == NULL)
		abort();
	return memory;
}

enum status
refuse(enum status status, const char *reason)
{
	remark("firmware refuses a command: %s", reason);
	return status;
}

static uint32_t
number_limit(enum kind kind)
{
	switch (kind) {
	case KIND_EQ:
	case KIND_Q_COUNTER:
		return 1 << 8;
	case KIND_UAR:
		return 1 << 12;
	case KIND_UCTX:
		return 1 << 16;
	default:
		return 1 << 23;
	}
}

void *
object_create(const struct command *command, enum kind kind, size_t size,
	      void (*release)(struct object *object))
{
	struct objects *objects = &command->function->objects[kind];
	uint32_t limit = number_limit(kind);
	uint32_t number = MAX(objects->full, limit <= 1 << 16 ? FIRST_SMALL_NUMBER : FIRST_NUMBER);

	while (number < objects->end && objects->slots[number] != NULL)
		number++;
	if (number >= limit)
		return NULL;
	if (number >= objects->capacity) {
		struct object **slots = zeroed(2 * (size_t)number, sizeof(void *));

		if (objects->end > 0)
			memcpy(slots, objects->slots, objects->end * sizeof(void *));
		free(objects->slots);
		objects->slots = slots;
		objects->capacity = 2 * number;
	}

	struct object *object = zeroed(0, size);

	*object =
		(struct object){command->function, kind, number, command->uid, .release = release};
	objects->slots[number] = object;
	objects->full = number + 1;
	objects->end = MAX(objects->end, number + 1);
	put(command->out, OBJECT_NUMBER, number);
	return object;
}

void *
object_find(const struct function *function, enum kind kind, uint32_t number)
{
	const struct objects *objects = &function->objects[kind];

	return number < objects->end ? objects->slots[number] : NULL;
}

void *
object_next(const struct function *function, enum kind kind, uint32_t *number)
{
	const struct objects *objects = &function->objects[kind];

	if (number_limit(kind) > 1 << 16)
		*number = MAX(*number, FIRST_NUMBER);
	while (*number < objects->end)
		if (objects->slots[(*number)++] != NULL)
			return objects->slots[*number - 1];
	return NULL;
}

void
object_use(struct object *object, unsigned int slot, void *used)
{
	if (object->used[slot] != NULL)
		object->used[slot]->users--;
	object->used[slot] = used;
	if (used != NULL)
		object->used[slot]->users++;
}

static void
let_go(struct object *object)
{
	if (object->release != NULL)
		object->release(object);
	for (unsigned int slot = 0; slot < MAX_USED; slot++)
		object_use(object, slot, NULL);
}

static void
forget(struct object *object)
{
	struct objects *objects = &object->function->objects[object->kind];

	objects->slots[object->number] = NULL;
	objects->full = MIN(objects->full, object->number);
	while (objects->end > 0 && objects->slots[objects->end - 1] == NULL)
		objects->end--;
	free(object);
}

enum status
object_destroy(const struct function *function, enum kind kind, uint32_t number)
{
	struct object *object = object_find(function, kind, number);

	if (object == NULL)
		return refuse(STATUS_BAD_RESOURCE, "it destroys an object that does not exist");
	if (object->users > 0)
		return refuse(STATUS_BAD_STATE, "it destroys an object that is in use");
	let_go(object);
	forget(object);
	return STATUS_OK;
}

void
objects_destroy_all(struct function *function)
{
	struct object *object;

	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		for (uint32_t at = 0; (object = object_next(function, kind, &at)) != NULL;)
			let_go(object);
		for (uint32_t at = 0; (object = object_next(function, kind, &at)) != NULL;)
			forget(object);
	}
}
