/* SPDX-License-Identifier: BSD-3-Clause */
#include "port.h"

static struct rdmapmd_port *ports[RTE_MAX_ETHPORTS];
static pthread_rwlock_t ports_lock = PTHREAD_RWLOCK_INITIALIZER;

void
rdmapmd_port_init(struct rdmapmd_port *port)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&port->control, &attr);
	pthread_mutexattr_destroy(&attr);
}

/* A secondary that dies in a call leaves nothing half-done: it only reads, or moves baselines. */
void
rdmapmd_port_enter(struct rdmapmd_port *port)
{
	if (pthread_mutex_lock(&port->control) == EOWNERDEAD)
		pthread_mutex_consistent(&port->control);
}

void
rdmapmd_port_leave(struct rdmapmd_port *port)
{
	pthread_mutex_unlock(&port->control);
}

void
rdmapmd_port_publish(uint16_t port_id, struct rdmapmd_port *port)
{
	pthread_rwlock_wrlock(&ports_lock);
	ports[port_id] = port;
	pthread_rwlock_unlock(&ports_lock);
}

struct rdmapmd_port *
rdmapmd_port_lock(uint16_t port_id)
{
	pthread_rwlock_rdlock(&ports_lock);
	if (port_id < RTE_DIM(ports) && ports[port_id] != NULL)
		return ports[port_id];
	pthread_rwlock_unlock(&ports_lock);
	return NULL;
}

void
rdmapmd_port_unlock(void)
{
	pthread_rwlock_unlock(&ports_lock);
}
