/* SPDX-License-Identifier: BSD-3-Clause */
#include "interlock.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "port/rxq.h"
#include "port/txq.h"
#include "rx/supply.h"

#define COUNT (RDMAPMD_ALL_QUEUES + 1)
#define BYTES (COUNT * sizeof(struct rdmapmd_interlock))
#define WARNING_SECONDS 2
#define LET_GO_MS 1000

static struct {
	_Atomic(struct rdmapmd_interlock *) interlocks;
	int file;	 /* the rest is the primary's */
	int lifeline[2]; /* its own end, and the one that it lends */
} ports[RTE_MAX_ETHPORTS];

struct rdmapmd_interlock *
rdmapmd_interlock(uint16_t port_id, enum rdmapmd_guarded kind, uint16_t id)
{
	struct rdmapmd_interlock *all = ports[port_id].interlocks;

	return all != NULL ? &all[kind * RDMAPMD_MAX_RETA + id] : NULL;
}

static void
repair_txq(struct rdmapmd_tx_ring *ring)
{
	/* If the dead burst is still in the gate, that keeps the registry out until all is well. */
	for (bool inside = ring->gate.busy; !inside;)
		inside = rdmapmd_gate_wait(&ring->gate);
	rdmapmd_tx_orphaned(ring);
	rdmapmd_gate_leave(&ring->gate);
}

/* Finish an attempt to lock, which gave @error. True if the mutex is now held. */
static bool
settle(struct rdmapmd_interlock *interlock, int error)
{
	if (error != EOWNERDEAD)
		return error == 0;
	if (interlock->entered && interlock->kind != RDMAPMD_GUARDED_PORT) {
		struct rdmapmd_rxq *rxq = interlock->object;
		struct rdmapmd_txq *txq = interlock->object;
		bool rx = interlock->kind == RDMAPMD_GUARDED_RXQ;

		PMD_LOG(WARNING, rx ? rxq->port->name : txq->port->name,
			"a secondary process died in a call on %s queue %u, which is being reset. "
			"Some mbufs may never return to their pools.",
			rx ? "Rx" : "Tx", rx ? rxq->ring.queue_id : txq->ring.queue_id);
		if (rx)
			rdmapmd_rx_orphaned(&rxq->ring);
		else
			repair_txq(&txq->ring);
	}
	interlock->entered = false;
	pthread_mutex_consistent(&interlock->mutex);
	return true;
}

bool
rdmapmd_interlock_enter(struct rdmapmd_interlock *interlock)
{
	/* The first test keeps a polling thread from starving the one that bars. */
	if (!interlock->open || !settle(interlock, pthread_mutex_lock(&interlock->mutex)))
		return false;
	if (!interlock->open) {
		pthread_mutex_unlock(&interlock->mutex);
		return false;
	}
	atomic_store_explicit(&interlock->entered, true, memory_order_relaxed);
	return true;
}

void
rdmapmd_interlock_leave(struct rdmapmd_interlock *interlock)
{
	atomic_store_explicit(&interlock->entered, false, memory_order_release);
	pthread_mutex_unlock(&interlock->mutex);
}

void
rdmapmd_interlock_bar(uint16_t port_id, enum rdmapmd_guarded kind, uint16_t id, uint16_t count)
{
	struct rdmapmd_interlock *interlock = rdmapmd_interlock(port_id, kind, id);
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += WARNING_SECONDS;
	for (; interlock != NULL && count != 0; interlock++, count--) {
		interlock->open = false;
		if (!settle(interlock, pthread_mutex_timedlock(&interlock->mutex, &until))) {
			PMD_LOG(WARNING, rte_eth_devices[port_id].data->name,
				"waiting for a secondary process to return from a call. If it is "
				"stopped, continue it or kill it.");
			settle(interlock, pthread_mutex_lock(&interlock->mutex));
		}
		pthread_mutex_unlock(&interlock->mutex);
	}
}

static void
admit(struct rdmapmd_interlock *interlock, void *object)
{
	if (interlock->open)
		return;
	interlock->object = object;
	interlock->open = true;
}

void
rdmapmd_interlocks_admit(struct rdmapmd_port *port)
{
	const struct rte_eth_dev_data *data = port->data;

	if (ports[data->port_id].interlocks == NULL || !port->running)
		return;
	for (uint16_t id = 0; id < data->nb_rx_queues; id++)
		if (data->rx_queue_state[id] == RTE_ETH_QUEUE_STATE_STARTED)
			admit(rdmapmd_interlock(data->port_id, RDMAPMD_GUARDED_RXQ, id),
			      data->rx_queues[id]);
	for (uint16_t id = 0; id < data->nb_tx_queues; id++)
		if (data->tx_queue_state[id] == RTE_ETH_QUEUE_STATE_STARTED)
			admit(rdmapmd_interlock(data->port_id, RDMAPMD_GUARDED_TXQ, id),
			      data->tx_queues[id]);
}

void
rdmapmd_interlock_rescue(struct rdmapmd_reader *reader)
{
	const struct rdmapmd_tx_ring *ring = container_of(reader, struct rdmapmd_tx_ring, reader);
	struct rdmapmd_interlock *interlock =
		rdmapmd_interlock(ring->port_id, RDMAPMD_GUARDED_TXQ, ring->queue_id);

	if (interlock != NULL && settle(interlock, pthread_mutex_trylock(&interlock->mutex)))
		pthread_mutex_unlock(&interlock->mutex);
}

static struct rdmapmd_interlock *
map(int file)
{
	void *address = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	return address != MAP_FAILED ? address : NULL;
}

int
rdmapmd_interlocks_map(uint16_t port_id, int file)
{
	ports[port_id].interlocks = map(file);
	return ports[port_id].interlocks != NULL ? 0 : -errno;
}

void
rdmapmd_interlocks_unmap(uint16_t port_id)
{
	void *all = atomic_exchange(&ports[port_id].interlocks, NULL);

	if (all != NULL)
		munmap(all, BYTES);
}

static int
create(struct rdmapmd_port *port)
{
	uint16_t port_id = port->data->port_id;
	int file = memfd_create("rdmapmd_interlocks", MFD_CLOEXEC);
	struct rdmapmd_interlock *all = file >= 0 && ftruncate(file, BYTES) == 0 ? map(file) : NULL;
	pthread_mutexattr_t attr;

	if (all == NULL ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ports[port_id].lifeline) != 0) {
		int error = errno;

		if (all != NULL)
			munmap(all, BYTES);
		if (file >= 0)
			close(file);
		return -error;
	}
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	for (unsigned int i = 0; i < COUNT; i++) {
		pthread_mutex_init(&all[i].mutex, &attr);
		all[i].kind = i / RDMAPMD_MAX_RETA;
	}
	pthread_mutexattr_destroy(&attr);
	ports[port_id].file = file;
	ports[port_id].interlocks = all;
	admit(rdmapmd_interlock(port_id, RDMAPMD_GUARDED_PORT, 0), port);
	rdmapmd_interlocks_admit(port);
	return 0;
}

int
rdmapmd_interlocks_share(struct rdmapmd_port *port, int *file, int *lifeline)
{
	uint16_t port_id = port->data->port_id;
	int ret = ports[port_id].interlocks == NULL ? create(port) : 0;

	*file = ports[port_id].file;
	*lifeline = ports[port_id].lifeline[1];
	return ret;
}

void
rdmapmd_interlocks_close(uint16_t port_id)
{
	struct pollfd lifeline = {.fd = ports[port_id].lifeline[0], .events = POLLIN};

	if (ports[port_id].interlocks == NULL)
		return;
	rdmapmd_interlock_bar(port_id, RDMAPMD_GUARDED_RXQ, 0, COUNT);
	/* Each secondary closes its copy of the other end once it has let go of the port. */
	close(ports[port_id].lifeline[1]);
	shutdown(lifeline.fd, SHUT_WR);
	poll(&lifeline, 1, LET_GO_MS);
	close(lifeline.fd);
	close(ports[port_id].file);
	rdmapmd_interlocks_unmap(port_id);
}
