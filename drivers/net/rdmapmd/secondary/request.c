/* SPDX-License-Identifier: BSD-3-Clause */
#include "request.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_errno.h>
#include <rte_string_fns.h>
#include <rte_thread.h>

#include "interlock.h"
#include "os/trace.h"
#include "port/rxq.h"
#include "port/txq.h"

static int
pin_for_burst(uint16_t port_id, struct rte_mempool *pool, struct rdmapmd_range range, bool quiet)
{
	struct rdmapmd_port *port = rdmapmd_port(&rte_eth_devices[port_id]);
	struct rdmapmd_pin request = {port->name, pool, RDMAPMD_HOLDER_NONE, false, quiet};
	int ret = rdmapmd_registry_pin(port->registry, &request, range, NULL);

	rdmapmd_trace_upcall(port_id, 0, "pin", ret);
	return ret;
}

/* A request may outlive its sender, and then the queue may have been started again. */
static int
reset_failed_queue(uint16_t port_id, uint16_t queue_id, bool rx)
{
	struct rdmapmd_port *port = rdmapmd_port(&rte_eth_devices[port_id]);
	struct rdmapmd_rxq *rxq;
	struct rdmapmd_txq *txq;
	int ret;

	if (!rdmapmd_port_try_queues(port))
		return -EBUSY;
	rxq = rx ? rdmapmd_rxq(port, queue_id) : NULL;
	txq = rx ? NULL : rdmapmd_txq(port, queue_id);
	if (rxq != NULL && rxq->ring.failed)
		ret = rdmapmd_rxq_reset(rxq);
	else if (txq != NULL && (txq->ring.gate.state & GATE_FAILED))
		ret = rdmapmd_txq_reset(txq);
	else
		ret = -EINVAL;
	rdmapmd_port_leave_queues(port);
	rdmapmd_trace_upcall(port_id, queue_id, rx ? "reset_rxq" : "reset_txq", ret);
	return ret;
}

static int
reset_rxq(uint16_t port_id, uint16_t queue_id)
{
	return reset_failed_queue(port_id, queue_id, true);
}

static int
reset_txq(uint16_t port_id, uint16_t queue_id)
{
	return reset_failed_queue(port_id, queue_id, false);
}

/* An address means the same in two processes only in DPDK's memory. */
static bool
is_shared(uintptr_t start, uintptr_t end)
{
	const struct rte_memseg *first = rte_mem_virt2memseg((void *)start, NULL);
	const struct rte_memseg *last = rte_mem_virt2memseg((void *)(end - 1), NULL);

	return start < end && first != NULL && first->addr != NULL && last != NULL &&
	       last->addr != NULL;
}

static bool
is_pool(const struct rte_mempool *pool)
{
	return rte_is_aligned((void *)(uintptr_t)pool, RTE_CACHE_LINE_SIZE) &&
	       is_shared((uintptr_t)pool, (uintptr_t)pool + sizeof(*pool)) &&
	       memchr(pool->name, '\0', sizeof(pool->name)) != NULL;
}

/* The reply leaves after the port is unlocked, and may close, so it needs descriptors of its own.
 */
static int
attach(struct rdmapmd_port *port, struct rte_mp_msg *reply)
{
	int fds[RDMAPMD_ATTACH_FDS] = {[RDMAPMD_FD_COMMAND] = port->device->command_fd};
	int ret;

	rdmapmd_port_enter(port);
	ret = rdmapmd_interlocks_share(port, &fds[RDMAPMD_FD_INTERLOCKS],
				       &fds[RDMAPMD_FD_LIFELINE]);
	rdmapmd_port_leave(port);
	while (ret == 0 && reply->num_fds < RDMAPMD_ATTACH_FDS) {
		reply->fds[reply->num_fds] = fcntl(fds[reply->num_fds], F_DUPFD_CLOEXEC, 0);
		if (reply->fds[reply->num_fds] < 0)
			ret = -errno;
		else
			reply->num_fds++;
	}
	while (ret != 0 && reply->num_fds != 0)
		close(reply->fds[--reply->num_fds]);
	return ret;
}

static int
serve_port(struct rdmapmd_port *port, const struct rdmapmd_request *request,
	   struct rte_mp_msg *reply)
{
	switch (request->type) {
	case RDMAPMD_REQUEST_ATTACH:
		return attach(port, reply);
	case RDMAPMD_REQUEST_PIN:
		if (!is_shared(request->range.start, request->range.end) ||
		    (request->pool != NULL && !is_pool(request->pool)))
			return -EFAULT;
		return pin_for_burst(request->port_id, request->pool, request->range,
				     request->quiet);
	case RDMAPMD_REQUEST_RESET_RXQ:
		return reset_rxq(request->port_id, request->queue_id);
	case RDMAPMD_REQUEST_RESET_TXQ:
		return reset_txq(request->port_id, request->queue_id);
	default:
		return -EINVAL;
	}
}

static int
serve(const struct rdmapmd_request *request, struct rte_mp_msg *reply)
{
	struct rdmapmd_port *port;
	int ret;

	if (request->type == RDMAPMD_REQUEST_FORGET_POOL) {
		if (request->pool == NULL || !is_pool(request->pool))
			return -EFAULT;
		rdmapmd_registry_forget_pool(request->pool, request->in_use);
		return 0;
	}
	port = rdmapmd_port_lock(request->port_id);
	if (port == NULL)
		return -ENODEV;
	ret = serve_port(port, request, reply);
	rdmapmd_port_unlock();
	return ret;
}

void
rdmapmd_request_serve(const struct rte_mp_msg *message, struct rte_mp_msg *reply)
{
	struct rdmapmd_request request;

	memset(reply, 0, sizeof(*reply));
	rte_strscpy(reply->name, RDMAPMD_REQUEST_NAME, sizeof(reply->name));
	memcpy(&request, message->param, sizeof(request));
	request.result = message->len_param == sizeof(request) ? serve(&request, reply) : -EPROTO;
	memcpy(reply->param, &request, sizeof(request));
	reply->len_param = sizeof(request);
}

static int
answer(const struct rte_mp_msg *message, const char *peer)
{
	struct rte_mp_msg reply;
	int ret;

	rdmapmd_request_serve(message, &reply);
	ret = rte_mp_reply(&reply, peer);
	for (int i = 0; i < reply.num_fds; i++)
		close(reply.fds[i]);
	return ret;
}

struct deferred {
	struct rte_mp_msg message;
	char peer[];
};

static uint32_t
answer_in_thread(void *arg)
{
	struct deferred *deferred = arg;

	answer(&deferred->message, deferred->peer);
	free(deferred);
	return 0;
}

/*
 * DPDK's heap cannot grow while this callback runs, since that needs the secondaries' replies.
 * So what may allocate, or wait for a thread that does, gets a thread of its own if there is one.
 */
static int
on_message(const struct rte_mp_msg *message, const void *peer)
{
	size_t peer_size = strlen(peer) + 1;
	struct rdmapmd_request request;
	struct deferred *deferred = NULL;
	rte_thread_t thread;

	memcpy(&request, message->param, sizeof(request));
	if (request.type == RDMAPMD_REQUEST_ATTACH || request.type == RDMAPMD_REQUEST_PIN)
		deferred = malloc(sizeof(*deferred) + peer_size);
	if (deferred != NULL) {
		deferred->message = *message;
		memcpy(deferred->peer, peer, peer_size);
		if (RDMAPMD_CONTROL_THREAD(&thread, "rdma-serve", answer_in_thread, deferred) == 0)
			return rte_thread_detach(thread);
	}
	free(deferred);
	return answer(message, peer);
}

int
rdmapmd_requests_open(const char *name)
{
	if (rdmapmd_upcalls.pin == NULL)
		rdmapmd_upcalls = (struct rdmapmd_upcalls){pin_for_burst, reset_rxq, reset_txq,
							   rdmapmd_registry_forget_pool,
							   rdmapmd_interlock_rescue};
	/* ENOTSUP: this process can have no secondaries. */
	if (rte_mp_action_register(RDMAPMD_REQUEST_NAME, on_message) != 0 && rte_errno != EEXIST &&
	    rte_errno != ENOTSUP)
		return PMD_FAIL(rte_errno, name, "cannot listen for secondary processes: %s.",
				strerror(rte_errno));
	return 0;
}
