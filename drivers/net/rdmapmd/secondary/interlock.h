/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps secondary processes out of the queues that the primary stops, and out of a port that it
 * closes. A secondary holds a queue's interlock for each call on it. The mutex is robust, so
 * whoever comes next learns if the holder was killed, and repairs the queue.
 *
 * The interlocks exist once a secondary attaches. They are not in DPDK's memory but in a file that
 * each process maps, so they outlive the port for as long as anyone may look at them.
 */
#ifndef RDMAPMD_SECONDARY_INTERLOCK_H
#define RDMAPMD_SECONDARY_INTERLOCK_H

#include <stdalign.h>

#include "port/port.h"

enum rdmapmd_guarded {
	RDMAPMD_GUARDED_RXQ,
	RDMAPMD_GUARDED_TXQ,
	RDMAPMD_GUARDED_PORT, /* one interlock, for the control operations */
};

struct rdmapmd_interlock {
	alignas(RTE_CACHE_LINE_SIZE) pthread_mutex_t mutex;
	_Atomic(void *) object;
	atomic_bool open;
	atomic_bool entered; /* the mutex's holder may be changing the object */
	uint8_t kind;
};

/* NULL in a primary that no secondary has attached to. */
struct rdmapmd_interlock *rdmapmd_interlock(uint16_t port_id, enum rdmapmd_guarded kind,
					    uint16_t id);

/* False, and not held, if it is barred. */
bool rdmapmd_interlock_enter(struct rdmapmd_interlock *interlock);
void rdmapmd_interlock_leave(struct rdmapmd_interlock *interlock);

/* Let no call in at @count interlocks, and wait for those that are. Tx queues follow Rx queues. */
#define RDMAPMD_ALL_QUEUES (RDMAPMD_GUARDED_PORT * RDMAPMD_MAX_RETA)
void rdmapmd_interlock_bar(uint16_t port_id, enum rdmapmd_guarded kind, uint16_t id,
			   uint16_t count);

/* The primary's side. The first two need the port's control lock. */

/* Open the interlocks of the queues that run. */
void rdmapmd_interlocks_admit(struct rdmapmd_port *port);

/* Lend out the interlocks' file, and a socket that ends when the port closes or this process does.
 */
int rdmapmd_interlocks_share(struct rdmapmd_port *port, int *file, int *lifeline);
void rdmapmd_interlocks_close(uint16_t port_id);

/* As rdmapmd_upcalls.rescue. */
void rdmapmd_interlock_rescue(struct rdmapmd_reader *reader);

/* A secondary's side. */
int rdmapmd_interlocks_map(uint16_t port_id, int file);
void rdmapmd_interlocks_unmap(uint16_t port_id);

#endif
