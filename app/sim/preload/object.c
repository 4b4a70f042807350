/* SPDX-License-Identifier: BSD-3-Clause */

#include "object.h"

#include <errno.h>
#include <stdlib.h>

#include "core/port.h"

struct slot {
	struct object *object;
	uint32_t serial;
	uint32_t next_free;
};

/* Handle 0 is never used, so that 0 ends the free list. */
static struct slot slots[MAX_OBJECTS];
static uint32_t high_water;
static uint32_t first_free;
static struct object_list lists[RDMAPMD_SIM_ANY_OBJECT];

struct object_list *
objects_of(enum rdmapmd_sim_object kind)
{
	if (lists[kind].tqh_last == NULL)
		TAILQ_INIT(&lists[kind]);
	return &lists[kind];
}

static uint32_t *
live_count(const struct object *object)
{
	return &shared->clients[site.client].objects[object_port_number(object)][object->kind];
}

void *
object_create(struct context *context, unsigned int port, enum rdmapmd_sim_object kind, size_t size,
	      void (*release)(struct object *object))
{
	if (first_free == 0 && high_water + 1 == MAX_OBJECTS - FIRST_NUMBER)
		return NULL;

	struct object *object = calloc(1, size);

	if (object == NULL)
		return NULL;

	uint32_t handle = first_free != 0 ? first_free : ++high_water;

	first_free = slots[handle].next_free;
	slots[handle].object = object;
	*object = (struct object){
		.kind = kind,
		.handle = handle,
		.serial = ++slots[handle].serial,
		.context = context != NULL ? context : (struct context *)object,
		.port = &shared->ports[port],
		.release = release,
	};
	TAILQ_INSERT_TAIL(objects_of(kind), object, link);
	++*live_count(object);
	return object;
}

void
object_destroy(struct object *object)
{
	--*live_count(object);
	if (object->release != NULL)
		object->release(object);
	for (unsigned int i = 0; i < MAX_DEPENDENCIES && object->dependencies[i] != NULL; i++)
		object->dependencies[i]->users--;
	TAILQ_REMOVE(objects_of(object->kind), object, link);
	slots[object->handle].object = NULL;
	slots[object->handle].next_free = first_free;
	first_free = object->handle;
	free(object);
}

int
object_destroy_handle(struct context *context, enum rdmapmd_sim_object kind, uint32_t handle)
{
	struct object *object = object_find(context, kind, handle);

	if (object == NULL)
		return -EINVAL;
	if (object->users > 0)
		return -EBUSY;
	object_destroy(object);
	return 0;
}

void
object_depend(struct object *object, void *dependency)
{
	unsigned int i = 0;

	if (dependency == NULL)
		return;
	while (object->dependencies[i] != NULL)
		i++;
	object->dependencies[i] = dependency;
	object->dependencies[i]->users++;
}

void *
object_find(const struct context *context, enum rdmapmd_sim_object kind, uint32_t handle)
{
	struct object *object = handle <= high_water ? slots[handle].object : NULL;

	if (object == NULL || object->kind != kind ||
	    (context != NULL && object->context != context))
		return NULL;
	return object;
}

void
objects_destroy_all(struct context *context)
{
	static const enum rdmapmd_sim_object order[] = {
		RDMAPMD_SIM_FLOW,	 RDMAPMD_SIM_FLOW_MATCHER, RDMAPMD_SIM_FLOW_COUNTERS,
		RDMAPMD_SIM_FLOW_ACTION, RDMAPMD_SIM_QP,	   RDMAPMD_SIM_TABLE,
		RDMAPMD_SIM_WQ,		 RDMAPMD_SIM_CQ,	   RDMAPMD_SIM_CHANNEL,
		RDMAPMD_SIM_MR,		 RDMAPMD_SIM_PD,	   RDMAPMD_SIM_DOORBELL_PAGE,
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(order); i++) {
		struct object *next;

		for (struct object *object = TAILQ_FIRST(objects_of(order[i])); object != NULL;
		     object = next) {
			next = TAILQ_NEXT(object, link);
			if (object->context != context)
				continue;
			/* Doorbell pages are libmlx5's own, and it leaves them to the kernel. */
			object->port->counters.objects_left_at_close +=
				object->kind != RDMAPMD_SIM_DOORBELL_PAGE;
			object_destroy(object);
		}
	}
}

void
objects_forget(void)
{
	/* Still pointed to, so that a leak checker does not blame the child for them. */
	static struct object_list inherited[RDMAPMD_SIM_ANY_OBJECT] __attribute__((used));

	memcpy(inherited, lists, sizeof(lists));
	memset(lists, 0, sizeof(lists));
	memset(slots, 0, (high_water + 1) * sizeof(slots[0]));
	high_water = first_free = 0;
}
