/* SPDX-License-Identifier: BSD-3-Clause */
#include "port.h"

#include <pthread.h>

static struct rdmapmd_port *ports[RTE_MAX_ETHPORTS];
static pthread_mutex_t ports_lock = PTHREAD_MUTEX_INITIALIZER;

void
rdmapmd_port_publish(uint16_t port_id, struct rdmapmd_port *port)
{
	pthread_mutex_lock(&ports_lock);
	ports[port_id] = port;
	pthread_mutex_unlock(&ports_lock);
}

struct rdmapmd_port *
rdmapmd_port_lock(uint16_t port_id)
{
	pthread_mutex_lock(&ports_lock);
	if (port_id < RTE_DIM(ports) && ports[port_id] != NULL)
		return ports[port_id];
	pthread_mutex_unlock(&ports_lock);
	return NULL;
}

void
rdmapmd_port_unlock(void)
{
	pthread_mutex_unlock(&ports_lock);
}
