/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ring without buffers, or one that waits for its reset, gets no CQE and so no event. A timer
 * must wake its thread instead. So the descriptor that DPDK gets for a queue is an epoll set of
 * both, which also lets it outlast a new set-up of the queue.
 */
#include "ethdev.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_interrupts.h>

#include "port/rxq.h"
#include "rx/decode.h"

#define RETRY_NANOSECONDS 1000000

static int
watch(const struct rte_eth_dev *dev, uint16_t id, int fd)
{
	int set = rte_intr_efds_index_get(dev->intr_handle, id);
	struct epoll_event event = {.events = EPOLLIN};

	if (fd >= 0 && epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0)
		return 0;
	return rdmapmd_verbs_failure(dev->data->name, "prepare an Rx queue's interrupt", errno);
}

/* -1 unless the queue is set up, and its port runs with intr_conf.rxq. */
static int
event_fd(const struct rte_eth_dev *dev, uint16_t id)
{
	const struct rdmapmd_rxq *queue = dev->data->rx_queues[id];

	return queue != NULL ? rdmapmd_queue_event_fd(&queue->rq.verbs) : -1;
}

int
rdmapmd_rx_intr_watch(struct rte_eth_dev *dev, uint16_t id)
{
	int fd = event_fd(dev, id);

	return fd >= 0 ? watch(dev, id, fd) : 0;
}

int
rdmapmd_rx_intr_open(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint16_t count = dev->data->nb_rx_queues;
	struct rte_intr_handle *handle;
	int ret = 0;

	if (!dev->data->dev_conf.intr_conf.rxq || count == 0)
		return 0;
	handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	dev->intr_handle = handle;
	if (handle == NULL || rte_intr_vec_list_alloc(handle, NULL, count) != 0)
		return PMD_NO_MEMORY(port->name, "Rx interrupts");
	/* With this type EAL leaves reading the descriptors to us. */
	rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT);
	rte_intr_fd_set(handle, -1);
	for (uint16_t i = 0; i < count && ret == 0; i++) {
		int set = epoll_create1(EPOLL_CLOEXEC);

		if (set < 0)
			return rdmapmd_verbs_failure(port->name, "create an Rx queue's interrupt",
						     errno);
		rte_intr_nb_efd_set(handle, i + 1);
		rte_intr_vec_list_index_set(handle, i, RTE_INTR_VEC_RXTX_OFFSET + i);
		rte_intr_efds_index_set(handle, i, set);
		ret = rdmapmd_rx_intr_watch(dev, i);
	}
	return ret;
}

void
rdmapmd_rx_intr_close(struct rte_eth_dev *dev)
{
	if (dev->intr_handle == NULL)
		return;
	rte_intr_free_epoll_fd(dev->intr_handle);
	for (int i = 0; i < rte_intr_nb_efd_get(dev->intr_handle); i++)
		close(rte_intr_efds_index_get(dev->intr_handle, i));
	rte_intr_vec_list_free(dev->intr_handle);
	rte_intr_instance_free(dev->intr_handle);
	dev->intr_handle = NULL;
}

static int
arm(struct rte_eth_dev *dev, uint16_t id, bool on)
{
	struct rdmapmd_rxq *queue = dev->data->rx_queues[id];
	int ret = 0;
	bool retry;

	/* As with net_mlx5, a queue without an interrupt has nothing to do. */
	if (event_fd(dev, id) < 0)
		return queue != NULL ? 0 : -EINVAL;
	retry = on && rx_needs_service(&queue->ring);
	if (retry && queue->timer < 0) {
		queue->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
		ret = watch(dev, id, queue->timer);
		if (ret != 0 && queue->timer >= 0)
			close(queue->timer);
		if (ret != 0)
			queue->timer = -1;
	}
	/* Setting the timer also takes back an expiry. */
	if (queue->timer >= 0 && (retry || queue->timer_set))
		timerfd_settime(
			queue->timer, 0,
			&(struct itimerspec){.it_value.tv_nsec = retry ? RETRY_NANOSECONDS : 0},
			NULL);
	queue->timer_set = retry;
	rdmapmd_queue_arm(&queue->rq.verbs, &queue->ring.cq, on);
	return ret;
}

int
rdmapmd_op_rx_queue_intr_disable(struct rte_eth_dev *dev, uint16_t id)
{
	return arm(dev, id, false);
}

int
rdmapmd_op_rx_queue_intr_enable(struct rte_eth_dev *dev, uint16_t id)
{
	return arm(dev, id, true);
}
