/* SPDX-License-Identifier: BSD-3-Clause */
#include "rx_interrupt.h"

#include <rte_interrupts.h>
#include <rte_power_intrinsics.h>

#include "port/rxq.h"

int
rdmapmd_rx_intr_open(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint16_t count = dev->data->nb_rx_queues;
	struct rte_intr_handle *handle;

	if (!dev->data->dev_conf.intr_conf.rxq || count == 0)
		return 0;
	handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	dev->intr_handle = handle;
	if (handle == NULL || rte_intr_vec_list_alloc(handle, NULL, count) != 0)
		return PMD_NO_MEMORY(port->name, "Rx interrupts");
	/* With this type EAL leaves reading the descriptors to us. */
	rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT);
	rte_intr_fd_set(handle, -1);
	rte_intr_nb_efd_set(handle, count);
	for (uint16_t i = 0; i < count; i++) {
		rte_intr_vec_list_index_set(handle, i, RTE_INTR_VEC_RXTX_OFFSET + i);
		rte_intr_efds_index_set(handle, i, rdmapmd_rxq(port, i)->verbs.channel->fd);
	}
	return 0;
}

void
rdmapmd_rx_intr_close(struct rte_eth_dev *dev)
{
	if (dev->intr_handle == NULL)
		return;
	rte_intr_free_epoll_fd(dev->intr_handle);
	rte_intr_vec_list_free(dev->intr_handle);
	rte_intr_instance_free(dev->intr_handle);
	dev->intr_handle = NULL;
}

static int
arm(struct rdmapmd_rxq *queue, bool on)
{
	if (queue->verbs.channel == NULL)
		return PMD_FAIL(
			EINVAL, queue->ring.name,
			"Rx queue %u has no interrupt. Set intr_conf.rxq and start the port.",
			queue->ring.queue_id);
	rdmapmd_queue_arm(&queue->verbs, &queue->ring.cq, on);
	return 0;
}

static int
rx_intr_disable(struct rte_eth_dev *dev, uint16_t id)
{
	return arm(dev->data->rx_queues[id], false);
}

static int
rx_intr_enable(struct rte_eth_dev *dev, uint16_t id)
{
	return arm(dev->data->rx_queues[id], true);
}

#define MONITOR_OWNER 0
#define MONITOR_PENDING 1

static int
has_arrived(const uint64_t op_own, const uint64_t opaque[RTE_POWER_MONITOR_OPAQUE_SZ])
{
	bool written =
		(op_own & MLX5_CQE_OWNER_MASK) == opaque[MONITOR_OWNER] && op_own < HW_CQE_INVALID;

	return written || opaque[MONITOR_PENDING] ? -1 : 0;
}

static int
monitor_addr_get(void *queue, struct rte_power_monitor_cond *condition)
{
	const struct rdmapmd_rx_ring *ring = queue;

	if (ring->cq.entries == NULL)
		return -EINVAL;
	condition->addr = &cq_entry(&ring->cq, ring->cq.index)->op_own;
	condition->size = sizeof(uint8_t);
	condition->fn = has_arrived;
	condition->opaque[MONITOR_OWNER] = cq_owner(&ring->cq, ring->cq.index);
	/* The rest of a compressed run is already there, and a starved ring needs polling. */
	condition->opaque[MONITOR_PENDING] =
		ring->run_left != 0 || rx_vacant(ring) >= ring->refill_at;
	return 0;
}

void
rdmapmd_rx_interrupt_ops(struct eth_dev_ops *ops, bool primary)
{
	ops->get_monitor_addr = monitor_addr_get;
	if (!primary)
		return;
	ops->rx_queue_intr_disable = rx_intr_disable;
	ops->rx_queue_intr_enable = rx_intr_enable;
}
