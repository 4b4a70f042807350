/* SPDX-License-Identifier: BSD-3-Clause */
#include "queued.h"

#include <stdlib.h>

#include "template.h"

#define MAX_QUEUES 1024
#define MAX_QUEUE_SIZE 65536
#define DEFAULT_QUEUE_SIZE 1024

struct queue {
	uint32_t size, first, count;
	void **user_data; /* a ring, of the calls whose results are not pulled yet */
};

struct rdmapmd_flow_queues {
	uint32_t count;
	struct queue all[];
};

void
rdmapmd_flow_queues_free(struct rdmapmd_flow_queues *queues)
{
	for (uint32_t i = 0; queues != NULL && i < queues->count; i++)
		free(queues->all[i].user_data);
	free(queues);
}

/* It makes one queue more: DPDK's flow_filtering asks for one, and uses the next. */
static struct rdmapmd_flow_queues *
queues_create(const struct rte_flow_queue_attr *attrs[], uint32_t count)
{
	struct rdmapmd_flow_queues *queues =
		calloc(1, sizeof(*queues) + (count + 1) * sizeof(struct queue));

	for (uint32_t i = 0; queues != NULL && i <= count; i++) {
		struct queue *queue = &queues->all[queues->count++];

		queue->size = (i < count ? attrs[i]->size : 0) ?: DEFAULT_QUEUE_SIZE;
		queue->user_data = calloc(queue->size, sizeof(void *));
		if (queue->user_data == NULL) {
			rdmapmd_flow_queues_free(queues);
			return NULL;
		}
	}
	return queues;
}

int
rdmapmd_flow_info(struct rte_eth_dev *dev __rte_unused, struct rte_flow_port_info *port_info,
		  struct rte_flow_queue_info *queue_info, struct rte_flow_error *error __rte_unused)
{
	/* Each rule makes its own counter, so none is set aside. */
	*port_info =
		(struct rte_flow_port_info){.max_nb_queues = MAX_QUEUES,
					    .max_nb_counters = UINT32_MAX,
					    .supported_flags = RTE_FLOW_PORT_FLAG_STRICT_QUEUE};
	if (queue_info != NULL)
		queue_info->max_size = MAX_QUEUE_SIZE;
	return 0;
}

int
rdmapmd_flow_configure(struct rte_eth_dev *dev, const struct rte_flow_port_attr *attr,
		       uint16_t count, const struct rte_flow_queue_attr *queue_attrs[],
		       struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct rdmapmd_flow_queues *queues;
	bool too_large = count > MAX_QUEUES;

	if (attr->nb_aging_objects != 0 || attr->nb_meters != 0 || attr->nb_conn_tracks != 0 ||
	    (attr->flags & ~RTE_FLOW_PORT_FLAG_STRICT_QUEUE) != 0)
		return rdmapmd_flow_fail(
			error, ENOTSUP,
			"there are no aging, meters, connection tracking or shared "
			"objects: ask for none");
	for (uint16_t i = 0; i < count && !too_large; i++)
		too_large = queue_attrs[i]->size > MAX_QUEUE_SIZE;
	if (too_large)
		return rdmapmd_flow_fail(error, EINVAL,
					 "there can be 1,024 flow queues, of 65,536 entries each");
	queues = queues_create(queue_attrs, count);
	if (queues == NULL)
		return rdmapmd_flow_fail(error, ENOMEM, "out of memory");
	rdmapmd_flow_queues_free(port->steering.flow_queues);
	port->steering.flow_queues = queues;
#if RDMAPMD_DPDK_SINCE(24, 3)
	static const struct rte_flow_fp_ops queued_ops = {RDMAPMD_QUEUED_OPS};

	dev->flow_fp_ops = &queued_ops;
#endif
	return 0;
}

/* Returns NULL if there is no such queue, or if it must have room for a result and has none. */
static struct queue *
find_queue(struct rdmapmd_port *port, uint32_t id, bool needs_room, struct rte_flow_error *error)
{
	struct rdmapmd_flow_queues *queues = port->steering.flow_queues;

	if (queues == NULL || id >= queues->count)
		rdmapmd_flow_fail(error, EINVAL,
				  "rte_flow_configure() has made no such flow queue");
	else if (needs_room && queues->all[id].count == queues->all[id].size)
		rdmapmd_flow_fail(error, EAGAIN, "the flow queue is full: pull its results");
	else
		return &queues->all[id];
	return NULL;
}

static void
add_result(struct queue *queue, void *user_data)
{
	queue->user_data[(queue->first + queue->count++) % queue->size] = user_data;
}

struct rte_flow *
rdmapmd_queued_create(struct rte_eth_dev *dev, uint32_t queue_id,
		      const struct rte_flow_op_attr *attr __rte_unused,
		      struct rte_flow_template_table *table, const struct rte_flow_item items[],
		      uint8_t pattern_index, const struct rte_flow_action actions[],
		      uint8_t actions_index, void *user_data, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct queue *queue = find_queue(port, queue_id, true, error);
	struct rte_flow *flow;

	if (queue == NULL)
		return NULL;
	flow = rdmapmd_table_rule_create(dev, table, items, pattern_index, actions, actions_index,
					 error);
	if (flow != NULL)
		add_result(queue, user_data);
	return flow;
}

int
rdmapmd_queued_destroy(struct rte_eth_dev *dev, uint32_t queue_id,
		       const struct rte_flow_op_attr *attr __rte_unused, struct rte_flow *flow,
		       void *user_data, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct queue *queue = find_queue(port, queue_id, true, error);
	int ret = queue != NULL ? rdmapmd_flow_ops(dev)->destroy(dev, flow, error) : -rte_errno;

	if (ret == 0)
		add_result(queue, user_data);
	return ret;
}

int
rdmapmd_queued_push(struct rte_eth_dev *dev, uint32_t queue_id, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	return find_queue(port, queue_id, false, error) != NULL ? 0 : -rte_errno;
}

/* A call that fails says so at once, so each result is a success. */
int
rdmapmd_queued_pull(struct rte_eth_dev *dev, uint32_t queue_id, struct rte_flow_op_result results[],
		    uint16_t max, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct queue *queue = find_queue(port, queue_id, false, error);
	int pulled = 0;

	if (queue == NULL)
		return -rte_errno;
	for (; pulled < max && queue->count > 0; queue->count--) {
		results[pulled++] = (struct rte_flow_op_result){
			.status = RTE_FLOW_OP_SUCCESS, .user_data = queue->user_data[queue->first]};
		queue->first = (queue->first + 1) % queue->size;
	}
	return pulled;
}
