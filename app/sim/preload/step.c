/* SPDX-License-Identifier: BSD-3-Clause */

#include "step.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/futex.h>

#include "common/steer.h"
#include "common/topology.h"
#include "core/dma.h"
#include "cq.h"
#include "doorbell.h"
#include "pin.h"
#include "process.h"
#include "queue_pair.h"
#include "region.h"

/* Even a busy NIC rests between steps, so that it starves nobody of the lock or the CPU. */
#define SHORTEST_REST_US 10
#define LONGEST_REST_US 500

static uint32_t is_stepped;
static uint32_t thread_started;
/* Held during each of the thread's steps, and across fork(). */
static pthread_mutex_t stepping = PTHREAD_MUTEX_INITIALIZER;
static bool out_of_buffer_changed[MAX_PORTS];

/* Returns false if the frame should wait for a buffer. */
static bool
receive(unsigned int port, const struct destination *destination, uint32_t tag,
	const struct packet *packet, bool may_wait)
{
	struct qp *qp = object_find(NULL, RDMAPMD_SIM_QP, destination->handle);
	unsigned int device = shared->ports[port].device;
	struct rdmapmd_sim_counters *counters = &shared->ports[device].counters;

	if (qp == NULL || qp->object.serial != destination->serial ||
	    !context_alive(qp->object.context)) {
		counters->rx_dropped_not_ready++;
		return true;
	}

	if (tir_receive(&qp->tir, packet, tag) != RECEPTION_NO_BUFFER)
		return true;
	if (may_wait)
		return false;
	counters->rx_out_of_buffer++;
	out_of_buffer_changed[device] = true;
	return true;
}

static void
deliver(unsigned int port, const struct destination *destination, uint32_t tag,
	const struct packet *packet)
{
	receive(port, destination, tag, packet, false);
}

static unsigned int
read_inbox(void)
{
	struct inbox *inbox = &shared->inboxes[site.client];
	unsigned int count = 0;

	for (const struct letter *letter; (letter = inbox_peek(inbox)) != NULL; count++) {
		struct packet packet;

		packet_parse(&packet, letter->frame, letter->length, 0);
		if (!receive(letter->port, &letter->destination, letter->tag, &packet,
			     shared->config.lossless))
			break;
		inbox_take(inbox, letter);
	}
	return count;
}

static bool
running(const struct object *object)
{
	return context_alive(object->context) && !object->port->stalled;
}

static void
write_out_of_buffer(unsigned int port)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/class/infiniband/%s/%shw_counters/out_of_buffer",
		 shared->config.sysfs, device_name(port).text,
		 shared->config.host == HOST_SWITCHDEV ? "" : "ports/1/");

	/* The number only grows, so the file is never empty for a reader. */
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	dprintf(fd, "%" PRIu64 "\n", shared->ports[port].counters.rx_out_of_buffer);
	close(fd);
}

unsigned int
nic_publish(void)
{
	struct context *context;
	unsigned int work = 0;
	struct wq *wq;
	struct verbs_cq *cq;

	for (unsigned int port = 0; port < MAX_PORTS; port++) {
		if (out_of_buffer_changed[port])
			write_out_of_buffer(port);
		out_of_buffer_changed[port] = false;
	}
	/* The clock page comes first: it must not lag behind a timestamp that the program sees. */
	OBJECTS_FOREACH(context, RDMAPMD_SIM_CONTEXT)
		context_update(context);
	OBJECTS_FOREACH(wq, RDMAPMD_SIM_WQ)
		if (running(&wq->object))
			work += receive_queue_flush(&wq->queue);
	OBJECTS_FOREACH(cq, RDMAPMD_SIM_CQ)
		if (cq->cq.count > 0 && running(&cq->object))
			work += cq_publish(&cq->cq, false);
	dma_fence();
	return work;
}

unsigned int
nic_step(void)
{
	unsigned int work = 0;
	struct qp *qp;

	nic.step++;
	doorbells_take();
	doorbells_arm_cqs();
	OBJECTS_FOREACH(qp, RDMAPMD_SIM_QP)
		if (qp->table == NULL && running(&qp->object))
			work += send_queue_run(&qp->send) + receive_queue_flush(&qp->receive);
	work += read_inbox();
	return work + nic_publish();
}

static void *
run_freely(void *unused)
{
	unsigned int rest = SHORTEST_REST_US;

	__atomic_store_n(&thread_started, true, __ATOMIC_RELEASE);
	syscall(SYS_futex, &thread_started, FUTEX_WAKE_PRIVATE, 1);
	for (;;) {
		unsigned int work = 0;

		syscall(SYS_futex, &is_stepped, FUTEX_WAIT_PRIVATE, true, NULL);
		pthread_mutex_lock(&stepping);
		model_enter();
		if (!is_stepped)
			work = nic_step();
		model_leave();
		pthread_mutex_unlock(&stepping);
		if (work > 0)
			rest = SHORTEST_REST_US;
		else if (rest < LONGEST_REST_US)
			rest += SHORTEST_REST_US;
		usleep(rest);
	}
	return unused;
}

int
nic_start_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	sigset_t previous;

	if (thread_started)
		return 0;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);

	int error = pthread_create(&thread, &attributes, run_freely, NULL);

	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	pthread_attr_destroy(&attributes);
	if (error != 0)
		return -error;
	/* DPDK has tied the calling thread to one CPU, which it is about to keep busy. */
	pthread_setaffinity_np(thread, sizeof(shared->config.cpus), &shared->config.cpus);
	pthread_setname_np(thread, "rdmapmd-sim");
	/* A thread that is starting allocates too: see nic_pause(). */
	while (!__atomic_load_n(&thread_started, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &thread_started, FUTEX_WAIT_PRIVATE, false, NULL);
	return 0;
}

bool
nic_set_stepped(bool stepped)
{
	bool previous = is_stepped;

	__atomic_store_n(&is_stepped, stepped, __ATOMIC_RELAXED);
	if (previous && !stepped)
		syscall(SYS_futex, &is_stepped, FUTEX_WAKE_PRIVATE, 1);
	return previous;
}

void
step_init(void)
{
	nic_init(&(struct front_end){region_reach, ring_intact, cq_post_event});
	is_stepped = shared->config.stepped;
	site.steer = steer;
	site.steer_out = steer_out;
	steer_deliver = deliver;
}

void
nic_pause(void)
{
	pthread_mutex_lock(&stepping);
}

void
nic_resume(void)
{
	pthread_mutex_unlock(&stepping);
}

void
nic_forget(void)
{
	thread_started = false;
}
