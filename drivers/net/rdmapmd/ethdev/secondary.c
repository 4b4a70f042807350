/* SPDX-License-Identifier: BSD-3-Clause */
#include "secondary.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ops.h"
#include "port/rxq.h"
#include "port/txq.h"
#include "request.h"

/* Pinning a large pool takes a while. */
#define REQUEST_SECONDS 10
#define REQUEST(kind, ...) ((struct rdmapmd_request){.type = RDMAPMD_REQUEST_##kind, __VA_ARGS__})

struct doorbell_page {
	off_t offset;
	void *address;
};

struct attachment {
	int command_fd;
	bool logged;
	struct doorbell_page pages[RDMAPMD_MAX_RETA]; /* by Tx queue */
};

static int
ask_primary(struct rdmapmd_request request, int *fd)
{
	struct rte_mp_msg message = {.name = RDMAPMD_REQUEST_NAME, .len_param = sizeof(request)};
	struct timespec timeout = {.tv_sec = REQUEST_SECONDS};
	struct rte_mp_reply reply = {0};
	int ret = -EPIPE;

	memcpy(message.param, &request, sizeof(request));
	if (rte_mp_request_sync(&message, &reply, &timeout) == 0 && reply.nb_received == 1 &&
	    reply.msgs[0].len_param == sizeof(request)) {
		memcpy(&request, reply.msgs[0].param, sizeof(request));
		ret = request.result;
		if (fd != NULL)
			*fd = reply.msgs[0].num_fds == 1 ? reply.msgs[0].fds[0] : -1;
	}
	free(reply.msgs);
	return ret;
}

static int
ask_for_mr(uint16_t port_id, struct rte_mempool *pool, struct rdmapmd_range range, bool quiet)
{
	const char *name = rte_eth_devices[port_id].data->name;
	int ret = ask_primary(REQUEST(PIN, port_id, 0, pool, range, quiet, 0), NULL);

	if (!quiet && ret == -EPIPE)
		PMD_LOG(ERR, name,
			"cannot pin memory: the primary process does not answer. Restart both.");
	else if (!quiet && ret == -EFAULT)
		PMD_LOG(ERR, name,
			"cannot pin memory that the primary process does not share. Use "
			"hugepages.");
	return ret;
}

static int
reset_rxq(uint16_t port_id, uint16_t queue_id)
{
	return ask_primary(REQUEST(RESET_RXQ, .port_id = port_id, .queue_id = queue_id), NULL);
}

static int
reset_txq(uint16_t port_id, uint16_t queue_id)
{
	return ask_primary(REQUEST(RESET_TXQ, .port_id = port_id, .queue_id = queue_id), NULL);
}

void
rdmapmd_secondary_forget_pool(struct rte_mempool *pool)
{
	ask_primary(REQUEST(FORGET_POOL, .pool = pool), NULL);
}

static bool
map_doorbell(const struct rdmapmd_txq *queue, struct attachment *attachment)
{
	struct doorbell_page *page = &attachment->pages[queue->ring.queue_id];
	void *address = mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, attachment->command_fd,
			     queue->doorbell_page);

	if (address == MAP_FAILED) {
		if (!attachment->logged)
			PMD_LOG(ERR, queue->ring.name,
				"cannot map the doorbell of Tx queue %u: %s. Send from the primary "
				"process.",
				queue->ring.queue_id, strerror(errno));
		attachment->logged = true;
		return false;
	}
	if (page->address != NULL)
		munmap(page->address, getpagesize());
	*page = (struct doorbell_page){queue->doorbell_page, address};
	return true;
}

/* The primary's membarrier() does not reach this process. */
static void
fence_gate(struct rdmapmd_tx_ring *ring)
{
	if (!(atomic_load_explicit(&ring->gate.state, memory_order_relaxed) & GATE_FENCED))
		atomic_fetch_or(&ring->gate.state, GATE_FENCED);
}

/* Make the queue usable from here. Done each time, since the primary may have restarted it. */
static bool
adopt(struct rdmapmd_txq *queue)
{
	struct rdmapmd_tx_ring *ring = &queue->ring;
	struct attachment *attachment = rte_eth_devices[ring->port_id].process_private;
	const struct doorbell_page *page = &attachment->pages[ring->queue_id];

	if (!queue->port->running ||
	    ((page->address == NULL || page->offset != queue->doorbell_page) &&
	     !map_doorbell(queue, attachment)))
		return false;
	ring->doorbell[1] = RTE_PTR_ADD(page->address, queue->doorbell_offset);
	fence_gate(ring);
	return true;
}

static uint16_t
rx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	const struct rdmapmd_port *port = ((struct rdmapmd_rxq *)queue)->port;

	return port->running ? rdmapmd_rxq_bursts[port->rx_burst].run(queue, pkts, count) : 0;
}

static uint16_t
tx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	const struct rdmapmd_port *port = ((struct rdmapmd_txq *)queue)->port;

	return adopt(queue) ? rdmapmd_tx_variants[port->tx_burst].run(queue, pkts, count) : 0;
}

static uint16_t
tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	fence_gate(queue);
	return rdmapmd_tx_prepare(queue, pkts, count);
}

static int
tx_done_cleanup(void *queue, uint32_t packets)
{
	return adopt(queue) ? rdmapmd_tx_cleanup(queue, packets) : 0;
}

/* The port itself may be gone by now. */
static int
detach(struct rte_eth_dev *dev)
{
	struct attachment *attachment = dev->process_private;

	for (size_t i = 0; i < RTE_DIM(attachment->pages); i++)
		if (attachment->pages[i].address != NULL)
			munmap(attachment->pages[i].address, getpagesize());
	close(attachment->command_fd);
	free(attachment);
	return 0;
}

static struct eth_dev_ops secondary_ops = {.dev_close = detach, .tx_done_cleanup = tx_done_cleanup};

RTE_INIT(rdmapmd_fill_secondary_ops)
{
	rdmapmd_ops_fill(&secondary_ops, false);
}

int
rdmapmd_secondary_attach(struct rte_eth_dev *dev)
{
	struct attachment *attachment = calloc(1, sizeof(*attachment));
	int ret;

	if (attachment == NULL)
		return PMD_NO_MEMORY(dev->data->name, "the port");
	ret = ask_primary(REQUEST(COMMAND_FD, .port_id = dev->data->port_id),
			  &attachment->command_fd);
	if (ret != 0) {
		free(attachment);
		return PMD_FAIL(
			-ret, dev->data->name,
			"the primary process does not hand over the port: %s. Check that it "
			"is running, with the same build of the driver.",
			strerror(-ret));
	}
	rdmapmd_upcalls = (struct rdmapmd_upcalls){ask_for_mr, reset_rxq, reset_txq, NULL};
	rdmapmd_tx_process = 1;
	dev->process_private = attachment;
	dev->dev_ops = &secondary_ops;
	dev->rx_pkt_burst = rx_burst;
	dev->tx_pkt_burst = tx_burst;
	dev->tx_pkt_prepare = tx_prepare;
	return 0;
}

void
rdmapmd_secondary_finish(struct rte_eth_dev *dev __rte_unused)
{
}
