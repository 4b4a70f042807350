/* SPDX-License-Identifier: BSD-3-Clause */

/* Verbs objects: their handles, and who uses whom. Each kind's structure starts with one. */
#ifndef SIM_OBJECT_H
#define SIM_OBJECT_H

#include <sys/queue.h>

#include "core/shared.h"

#define MAX_OBJECTS (1 << 18)
#define MAX_DEPENDENCIES 4

/* The numbers below are reserved on a real NIC, and 0x100 is the invalid lkey. */
#define FIRST_NUMBER 0x200

struct context;

struct object {
	enum rdmapmd_sim_object kind;
	uint32_t handle; /* Unique in the process, whatever the context. */
	uint32_t serial; /* Counts the objects that have had this handle. */
	uint32_t users;
	struct context *context;
	struct port *port;
	void (*release)(struct object *object);
	struct object *dependencies[MAX_DEPENDENCIES];
	TAILQ_ENTRY(object) link;
};

TAILQ_HEAD(object_list, object);

/* This process's objects of a kind, oldest first. */
struct object_list *objects_of(enum rdmapmd_sim_object kind);

#define OBJECTS_FOREACH(variable, kind)                                              \
	for ((variable) = (void *)TAILQ_FIRST(objects_of(kind)); (variable) != NULL; \
	     (variable) = (void *)TAILQ_NEXT(&(variable)->object, link))

/*
 * Returns a zeroed structure, or NULL. `release`, if not NULL, undoes what the caller adds, and
 * must accept a half-built object. A context passes NULL for itself.
 */
void *object_create(struct context *context, unsigned int port, enum rdmapmd_sim_object kind,
		    size_t size, void (*release)(struct object *object));
void object_destroy(struct object *object);

/* For a destroy command: -EINVAL for a bad handle, -EBUSY if the object is in use. */
int object_destroy_handle(struct context *context, enum rdmapmd_sim_object kind, uint32_t handle);

/* Keeps the dependency, which may be NULL, busy for as long as the object lives. */
void object_depend(struct object *object, void *dependency);

/* NULL unless the handle names an object of that kind, and of that context if one is given. */
void *object_find(const struct context *context, enum rdmapmd_sim_object kind, uint32_t handle);

/* Destroys all of a context's objects, users first. */
void objects_destroy_all(struct context *context);

/* For a forked child. */
void objects_forget(void);

/* Its WQ or CQ number. */
static inline uint32_t
object_number(const struct object *object)
{
	return FIRST_NUMBER + object->handle;
}

static inline unsigned int
object_port_number(const struct object *object)
{
	return object->port - shared->ports;
}

#endif
