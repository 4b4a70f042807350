/* SPDX-License-Identifier: BSD-3-Clause */

#include "nic.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>
#include <linux/futex.h>

#include "core/caps.h"
#include "core/wire.h"
#include "process.h"
#include "queue.h"

#define SEND_REGISTERS_OFFSET 0x800
/* Either half of a register takes a doorbell. */
#define SEND_DOORBELLS (2 * REGISTERS_PER_PAGE)

/* Even a busy NIC rests between steps, so that it starves nobody of the lock or the CPU. */
#define SHORTEST_REST_US 10
#define LONGEST_REST_US 500

struct nic nic;

static uint32_t is_stepped;
static bool thread_started;
static bool out_of_buffer_changed[MAX_PORTS];

/* Returns false if the frame should wait for a buffer. */
static bool
receive(unsigned int port, const struct destination *destination, uint32_t tag,
	const struct packet *packet, bool may_wait)
{
	struct qp *qp = object_find(NULL, RDMAPMD_SIM_QP, destination->handle);
	struct rdmapmd_sim_counters *counters = &shared->ports[port].counters;

	if (qp == NULL || qp->object.serial != destination->serial ||
	    !context_alive(qp->object.context)) {
		counters->rx_dropped_not_ready++;
		return true;
	}

	enum reception reception = qp_receive(qp, packet, tag);

	nic.received += reception == RECEIVED;
	if (reception != RECEPTION_NO_BUFFER)
		return true;
	if (may_wait)
		return false;
	counters->rx_out_of_buffer++;
	out_of_buffer_changed[port] = true;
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

		packet_parse(&packet, letter->frame, letter->length, false);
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

static uint64_t
take_register(uint8_t *address)
{
	uint64_t *word = (uint64_t *)address;

	return __atomic_load_n(word, __ATOMIC_RELAXED) == 0
		       ? 0
		       : be64toh(__atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE));
}

/* A doorbell is the start of a descriptor: its index, its opcode, its QP and its size. */
static void
check_doorbell(const struct doorbell_page *page, uint64_t doorbell)
{
	uint32_t number = (uint32_t)doorbell >> 8;
	uint16_t index = doorbell >> 40;
	struct qp *qp = object_find(page->object.context, RDMAPMD_SIM_QP, number - FIRST_NUMBER);

	if (qp == NULL || qp->send.page != page || qp->send.ring.size == 0) {
		violation("bad-doorbell",
			  "doorbell %#" PRIx64
			  " names QP %#x, which does not send through that page",
			  doorbell, number);
	} else if (qp->send.state == QUEUE_READY && ring_usable(&qp->send.ring)) {
		uint16_t record = ring_read_record(&qp->send.ring, MLX5_SND_DBR);

		/* That descriptor may be done already, and the ring filled again behind it. */
		if ((uint16_t)(record - index - 1) >=
		    qp->send.ring.size + MAX_SEND_DESCRIPTOR / BLOCK_SIZE)
			violation("bad-doorbell",
				  "QP %#x: the doorbell is for descriptor %u, which the record "
				  "(%u) does not cover",
				  number, index, record);
	}
}

void
nic_take_doorbells(void)
{
	struct doorbell_page *page;
	struct qp *qp;

	OBJECTS_FOREACH (page, RDMAPMD_SIM_DOORBELL_PAGE) {
		page->rung = false;
		if (page->memory == NULL || !context_alive(page->object.context))
			continue;
		page->cq_rung |= take_register(page->memory + MLX5_CQ_DOORBELL) != 0;
		for (size_t i = 0; i < SEND_DOORBELLS; i++) {
			uint64_t doorbell = take_register(page->memory + SEND_REGISTERS_OFFSET +
							  i * REGISTER_SIZE / 2);

			if (doorbell == 0)
				continue;
			page->rung = true;
			page->object.port->counters.doorbells++;
			check_doorbell(page, doorbell);
		}
	}
	/* The register is plain memory, in which one QP's doorbell may have replaced another's. */
	OBJECTS_FOREACH (qp, RDMAPMD_SIM_QP)
		if (qp->send.page != NULL && qp->send.page->rung)
			send_queue_ring(&qp->send);
}

static void
take_armings(void)
{
	struct doorbell_page *page;
	struct cq *cq;

	OBJECTS_FOREACH (cq, RDMAPMD_SIM_CQ)
		if (cq->page->cq_rung)
			cq_take_arming(cq);
	OBJECTS_FOREACH (page, RDMAPMD_SIM_DOORBELL_PAGE)
		page->cq_rung = false;
}

static void
write_out_of_buffer(unsigned int port)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path),
		 "%s/class/infiniband/mlx5_%u/ports/1/hw_counters/out_of_buffer",
		 shared->config.sysfs, port);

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
	struct cq *cq;

	for (unsigned int port = 0; port < MAX_PORTS; port++) {
		if (out_of_buffer_changed[port])
			write_out_of_buffer(port);
		out_of_buffer_changed[port] = false;
	}
	/* The clock page comes first: it must not lag behind a timestamp that the program sees. */
	OBJECTS_FOREACH (context, RDMAPMD_SIM_CONTEXT)
		context_update(context);
	OBJECTS_FOREACH (wq, RDMAPMD_SIM_WQ)
		if (running(&wq->object))
			work += receive_queue_flush(&wq->queue);
	OBJECTS_FOREACH (cq, RDMAPMD_SIM_CQ)
		if (cq->count > 0 && running(&cq->object))
			work += cq_publish(cq, false);
	return work;
}

unsigned int
nic_step(void)
{
	unsigned int work = 0;
	struct qp *qp;

	nic.step++;
	nic_take_doorbells();
	take_armings();
	OBJECTS_FOREACH (qp, RDMAPMD_SIM_QP)
		if (qp->table == NULL && running(&qp->object))
			work += send_queue_run(&qp->send) + receive_queue_flush(&qp->receive);
	work += read_inbox();
	return work + nic_publish();
}

static void *
run_freely(void *unused)
{
	unsigned int rest = SHORTEST_REST_US;

	for (;;) {
		unsigned int work = 0;

		syscall(SYS_futex, &is_stepped, FUTEX_WAIT_PRIVATE, true, NULL);
		model_enter();
		if (!is_stepped)
			work = nic_step();
		model_leave();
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
	thread_started = true;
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
nic_init(void)
{
	const struct config *config = &shared->config;

	nic = (struct nic){
		.max_read_delay = config->max_read_delay,
		.max_completion_delay = config->max_completion_delay,
		.min_run = config->min_run,
		.max_run = config->max_run,
		.delay_random = config->seed,
		.run_random = config->seed,
	};
	is_stepped = config->stepped;
	site.deliver = deliver;
	site.divert = wire_divert;
}

void
nic_forget(void)
{
	thread_started = false;
}
