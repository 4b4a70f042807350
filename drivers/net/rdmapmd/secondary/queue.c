/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue.h"

#include <sys/mman.h>
#include <unistd.h>

#include "port/rxq.h"
#include "port/txq.h"

static _Atomic(struct rdmapmd_handles *) installed[RTE_MAX_ETHPORTS];

/* The queue, or NULL if it does not run. */
static void *
enter(struct rdmapmd_handle *handle)
{
	if (atomic_load_explicit(&handle->thread, memory_order_relaxed) != rte_gettid()) {
		if (!rdmapmd_interlock_enter(handle->interlock))
			return NULL;
		atomic_store_explicit(&handle->thread, rte_gettid(), memory_order_relaxed);
	}
	handle->depth++;
	return handle->interlock->object;
}

static int
leave(struct rdmapmd_handle *handle, int result)
{
	if (--handle->depth == 0) {
		atomic_store_explicit(&handle->thread, 0, memory_order_relaxed);
		rdmapmd_interlock_leave(handle->interlock);
	}
	return result;
}

static void
unmap_doorbell(struct rdmapmd_handle *handle)
{
	if (handle->doorbell_page != NULL)
		munmap(handle->doorbell_page, getpagesize());
	handle->doorbell_page = NULL;
}

static bool
map_doorbell(struct rdmapmd_handle *handle, const struct rdmapmd_txq *queue)
{
	void *page = mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, handle->all->command_fd,
			  queue->doorbell_page);

	if (page == MAP_FAILED) {
		if (!handle->all->logged)
			PMD_LOG(ERR, queue->port->name,
				"cannot map the doorbell of Tx queue %u: %s. Send from the primary "
				"process.",
				queue->ring.queue_id, strerror(errno));
		handle->all->logged = true;
		return false;
	}
	unmap_doorbell(handle);
	handle->doorbell_page = page;
	handle->doorbell_offset = queue->doorbell_page;
	return true;
}

/* Also make the queue usable from here. Done each time: another process may have used it since. */
static struct rdmapmd_txq *
enter_txq(struct rdmapmd_handle *handle)
{
	struct rdmapmd_txq *queue = enter(handle);

	if (queue == NULL)
		return NULL;
	if ((handle->doorbell_page == NULL || handle->doorbell_offset != queue->doorbell_page) &&
	    !map_doorbell(handle, queue)) {
		leave(handle, 0);
		return NULL;
	}
	queue->ring.doorbell[1] = RTE_PTR_ADD(handle->doorbell_page, queue->doorbell_offset);
	/* The primary's membarrier() does not reach this process. */
	if (!(atomic_load_explicit(&queue->ring.gate.state, memory_order_relaxed) & GATE_FENCED))
		atomic_fetch_or(&queue->ring.gate.state, GATE_FENCED);
	return queue;
}

static uint16_t
rx_burst(void *handle, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rxq *queue = enter(handle);

	return queue != NULL
		       ? leave(handle,
			       rdmapmd_rxq_bursts[queue->port->rx_burst].run(queue, pkts, count))
		       : 0;
}

static rdmapmd_queue_count_t
rx_queue_count(void *handle)
{
	void *queue = enter(handle);

	return queue != NULL ? leave(handle, (int)rdmapmd_rx_queue_count(queue)) : 0;
}

static int
rx_descriptor_status(void *handle, uint16_t offset)
{
	void *queue = enter(handle);

	return queue != NULL ? leave(handle, rdmapmd_rx_descriptor_status(queue, offset))
			     : RTE_ETH_RX_DESC_UNAVAIL;
}

static uint16_t
tx_burst(void *handle, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_txq *queue = enter_txq(handle);

	return queue != NULL
		       ? leave(handle,
			       rdmapmd_tx_variants[queue->port->tx_burst].run(queue, pkts, count))
		       : 0;
}

/* Nothing is wrong with the packets if the queue does not run: the burst will return 0. */
static uint16_t
tx_prepare(void *handle, struct rte_mbuf **pkts, uint16_t count)
{
	void *queue = enter_txq(handle);

	return queue != NULL ? leave(handle, rdmapmd_tx_prepare(queue, pkts, count)) : count;
}

static int
tx_descriptor_status(void *handle, uint16_t offset)
{
	void *queue = enter_txq(handle);

	return queue != NULL ? leave(handle, rdmapmd_tx_descriptor_status(queue, offset))
			     : RTE_ETH_TX_DESC_UNAVAIL;
}

/* By its address alone, since the queue may be gone. */
static struct rdmapmd_handle *
find_handle(enum rdmapmd_guarded kind, const void *queue)
{
	for (uint16_t id = 0; id < RDMAPMD_MAX_RETA; id++) {
		for (uint16_t port_id = 0; port_id < RTE_MAX_ETHPORTS; port_id++) {
			struct rdmapmd_handles *all = installed[port_id];
			struct rdmapmd_handle *handle =
				all != NULL ? &all->handles[kind][id] : NULL;

			if (handle != NULL && handle->interlock->open &&
			    handle->interlock->object == queue)
				return handle;
		}
	}
	return NULL;
}

int
rdmapmd_handle_tx_done_cleanup(void *shared, uint32_t packets)
{
	struct rdmapmd_handle *handle = find_handle(RDMAPMD_GUARDED_TXQ, shared);
	void *queue = handle != NULL ? enter_txq(handle) : NULL;

	return queue != NULL ? leave(handle, rdmapmd_tx_cleanup(queue, packets)) : 0;
}

int
rdmapmd_handle_monitor_addr(void *shared, struct rte_power_monitor_cond *condition)
{
	struct rdmapmd_handle *handle = find_handle(RDMAPMD_GUARDED_RXQ, shared);
	void *queue = handle != NULL ? enter(handle) : NULL;

	return queue != NULL ? leave(handle, rdmapmd_rx_monitor_addr(queue, condition)) : -EINVAL;
}

void
rdmapmd_handles_install(struct rdmapmd_handles *all, uint16_t port_id)
{
	struct rte_eth_fp_ops *fast = &rte_eth_fp_ops[port_id];

	for (int kind = 0; kind < RDMAPMD_GUARDED_PORT; kind++) {
		for (uint16_t id = 0; id < RDMAPMD_MAX_RETA; id++) {
			all->handles[kind][id].interlock = rdmapmd_interlock(port_id, kind, id);
			all->handles[kind][id].all = all;
			all->pointers[kind][id] = &all->handles[kind][id];
		}
	}
	installed[port_id] = all;
	fast->rxq.data = all->pointers[RDMAPMD_GUARDED_RXQ];
	fast->txq.data = all->pointers[RDMAPMD_GUARDED_TXQ];
	fast->rx_pkt_burst = rx_burst;
	fast->rx_queue_count = rx_queue_count;
	fast->rx_descriptor_status = rx_descriptor_status;
	fast->tx_pkt_burst = tx_burst;
	fast->tx_pkt_prepare = tx_prepare;
	fast->tx_descriptor_status = tx_descriptor_status;
}

void
rdmapmd_handles_remove(uint16_t port_id)
{
	installed[port_id] = NULL;
}

void
rdmapmd_handles_unmap_doorbells(struct rdmapmd_handles *all)
{
	for (uint16_t id = 0; id < RDMAPMD_MAX_RETA; id++)
		unmap_doorbell(&all->handles[RDMAPMD_GUARDED_TXQ][id]);
}
