/* SPDX-License-Identifier: BSD-3-Clause */
#include "request.h"

#include <rte_errno.h>
#include <rte_string_fns.h>

#include "port/rxq.h"
#include "port/txq.h"

static int
pin(uint16_t port_id, struct rte_mempool *pool, struct rdmapmd_range range, bool quiet)
{
	struct rdmapmd_port *port = rdmapmd_port(&rte_eth_devices[port_id]);
	struct rdmapmd_pin request = {port->name, pool, RDMAPMD_HOLDER_NONE, false, quiet};

	return rdmapmd_registry_pin(port->registry, &request, range, NULL);
}

static int
reset_rxq(uint16_t port_id, uint16_t queue_id)
{
	struct rdmapmd_rxq *queue = rdmapmd_rxq(rdmapmd_port(&rte_eth_devices[port_id]), queue_id);

	return queue != NULL ? rdmapmd_rxq_reset(queue) : -EINVAL;
}

static int
reset_txq(uint16_t port_id, uint16_t queue_id)
{
	struct rdmapmd_txq *queue = rdmapmd_txq(rdmapmd_port(&rte_eth_devices[port_id]), queue_id);

	return queue != NULL ? rdmapmd_txq_reset(queue) : -EINVAL;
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

static int
serve_port(const struct rdmapmd_port *port, const struct rdmapmd_request *request,
	   struct rte_mp_msg *reply)
{
	switch (request->type) {
	case RDMAPMD_REQUEST_COMMAND_FD:
		reply->fds[reply->num_fds++] = port->device->command_fd;
		return 0;
	case RDMAPMD_REQUEST_PIN:
		if (!is_shared(request->range.start, request->range.end))
			return -EFAULT;
		return pin(request->port_id, request->pool, request->range, request->quiet);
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
	const struct rdmapmd_port *port;
	int ret;

	if (request->pool != NULL && !is_pool(request->pool))
		return -EFAULT;
	if (request->type == RDMAPMD_REQUEST_FORGET_POOL && request->pool != NULL) {
		rdmapmd_registry_forget_pool(request->pool, true);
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
on_message(const struct rte_mp_msg *message, const void *peer)
{
	struct rte_mp_msg reply;

	rdmapmd_request_serve(message, &reply);
	return rte_mp_reply(&reply, peer);
}

int
rdmapmd_requests_open(const char *name)
{
	if (rdmapmd_upcalls.pin == NULL)
		rdmapmd_upcalls = (struct rdmapmd_upcalls){pin, reset_rxq, reset_txq, NULL};
	/* ENOTSUP: this process can have no secondaries. */
	if (rte_mp_action_register(RDMAPMD_REQUEST_NAME, on_message) != 0 && rte_errno != EEXIST &&
	    rte_errno != ENOTSUP)
		return PMD_NO_MEMORY(name, "the secondary processes' handler");
	return 0;
}
