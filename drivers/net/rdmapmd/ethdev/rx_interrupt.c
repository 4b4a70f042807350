/* SPDX-License-Identifier: BSD-3-Clause */
#include "rx_interrupt.h"

#include <rte_interrupts.h>
#include <rte_io.h>
#include <rte_power_intrinsics.h>

#include "port/rxq.h"

#define ARM_SEQUENCE_MASK 3u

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

/* Each event must be acknowledged, and moves the sequence number of the next arming on. */
static int
rx_intr_disable(struct rte_eth_dev *dev, uint16_t id)
{
	struct rdmapmd_rxq *queue = dev->data->rx_queues[id];
	struct ibv_cq *cq;
	void *context;

	if (queue->verbs.channel == NULL)
		return PMD_FAIL(
			EINVAL, queue->ring.name,
			"Rx queue %u has no interrupt. Set intr_conf.rxq and start the port.", id);
	while (ibv_get_cq_event(queue->verbs.channel, &cq, &context) == 0) {
		ibv_ack_cq_events(cq, 1);
		queue->arm_sequence++;
	}
	return 0;
}

/* ibv_req_notify_cq() would arm at libmlx5's own index, which never moves. */
static int
rx_intr_enable(struct rte_eth_dev *dev, uint16_t id)
{
	struct rdmapmd_rxq *queue = dev->data->rx_queues[id];
	struct rdmapmd_cq *cq = &queue->ring.cq;
	int ret = rx_intr_disable(dev, id);
	uint32_t request;

	if (ret != 0)
		return ret;
	request = (queue->arm_sequence & ARM_SEQUENCE_MASK) << HW_CQ_ARM_SEQUENCE_SHIFT |
		  MLX5_CQ_DB_REQ_NOT | (cq->index & HW_CQ_INDEX_MASK);
	cq_release(cq);
	cq->doorbell_record[HW_CQ_RECORD_ARM] = rte_cpu_to_be_32(request);
	/* The NIC reads the record when the register is written. */
	rte_wmb();
	rte_write64_relaxed(rte_cpu_to_be_64((uint64_t)request << 32 | queue->verbs.cq_number),
			    RTE_PTR_ADD(queue->verbs.cq_page, MLX5_CQ_DOORBELL));
	return 0;
}

enum {
	MONITOR_OWNER,
	MONITOR_PENDING
};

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
