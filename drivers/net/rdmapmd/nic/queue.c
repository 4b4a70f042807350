/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue.h"

#include <fcntl.h>

#include <rte_io.h>
#include <rte_malloc.h>

#include "destroy.h"

void *
rdmapmd_queue_alloc(size_t size, int *socket)
{
	void *memory = rte_zmalloc_socket("rdmapmd_queue", size, RTE_CACHE_LINE_SIZE, *socket);
	struct rte_malloc_socket_stats heap;

	if (memory != NULL || *socket == SOCKET_ID_ANY ||
	    (rte_malloc_get_socket_stats(*socket, &heap) == 0 && heap.heap_totalsz_bytes != 0))
		return memory;
	*socket = SOCKET_ID_ANY;
	return rte_zmalloc("rdmapmd_queue", size, RTE_CACHE_LINE_SIZE);
}

static int
create_cq(const char *name, struct rdmapmd_device *device, const struct rdmapmd_cq_request *request,
	  struct rdmapmd_queue_verbs *verbs, struct rdmapmd_cq *cq)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = request->entries - 1, /* libmlx5 adds one */
		.channel = verbs->channel,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = verbs->domain,
	};
	struct mlx5dv_cq_init_attr dv_attr = {
		.comp_mask =
			MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE |
			(request->mini_format != 0 ? MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE : 0),
		.cqe_size = sizeof(struct hw_cqe),
		.cqe_comp_res_format = request->mini_format,
	};
	struct ibv_cq_ex *created = mlx5dv_create_cq(device->context, &attr, &dv_attr);
	struct mlx5dv_cq ring = {0};
	struct mlx5dv_obj obj = {.cq.out = &ring};
	int ret;

	if (created == NULL)
		return rdmapmd_verbs_failure(name, "create a completion queue", errno);
	verbs->cq = ibv_cq_ex_to_cq(created);
	obj.cq.in = verbs->cq;
	ret = mlx5dv_init_obj(&obj, MLX5DV_OBJ_CQ);
	if (ret != 0)
		return rdmapmd_verbs_failure(name, "map a completion queue", ret);
	*cq = (struct rdmapmd_cq){ring.buf, ring.dbrec, 0, ring.cqe_cnt - 1};
	verbs->cq_page = ring.cq_uar;
	verbs->cq_number = ring.cqn;
	verbs->events = 0;
	PMD_LOG(DEBUG, name, "created CQ %#x: %u CQEs, mini-CQE format %u%s.", ring.cqn,
		ring.cqe_cnt, request->mini_format, request->interrupts ? ", with a channel" : "");
	return 0;
}

int
rdmapmd_queue_verbs_create(const char *name, struct rdmapmd_device *device,
			   const struct rdmapmd_cq_request *request,
			   struct rdmapmd_queue_verbs *verbs, struct rdmapmd_cq *cq)
{
	verbs->domain = rdmapmd_device_domain(device, request->socket);
	if (verbs->domain == NULL)
		return rdmapmd_verbs_failure(name, "allocate a protection domain", errno);
	if (request->interrupts) {
		verbs->channel = ibv_create_comp_channel(device->context);
		if (verbs->channel == NULL || fcntl(verbs->channel->fd, F_SETFL, O_NONBLOCK) != 0)
			return rdmapmd_verbs_failure(name, "create a completion channel", errno);
	}
	return create_cq(name, device, request, verbs, cq);
}

void
rdmapmd_queue_verbs_destroy(const char *name, struct rdmapmd_queue_verbs *verbs,
			    struct rdmapmd_cq *cq)
{
	*cq = (struct rdmapmd_cq){0};
	PMD_DESTROY(name, ibv_destroy_cq, verbs->cq);
	PMD_DESTROY(name, ibv_destroy_comp_channel, verbs->channel);
	PMD_DESTROY(name, ibv_dealloc_pd, verbs->domain);
}

/* ibv_req_notify_cq() would arm at libmlx5's own index, which never moves. */
void
rdmapmd_queue_arm(struct rdmapmd_queue_verbs *verbs, struct rdmapmd_cq *cq, bool arm)
{
	struct ibv_cq *raised;
	uint32_t request;
	void *context;

	for (; ibv_get_cq_event(verbs->channel, &raised, &context) == 0; verbs->events++)
		ibv_ack_cq_events(raised, 1);
	if (!arm)
		return;
	request = HW_CQ_ARM_SEQUENCE(verbs->events) | MLX5_CQ_DB_REQ_NOT |
		  (cq->index & HW_CQ_INDEX_MASK);
	cq_release(cq);
	cq->doorbell_record[HW_CQ_RECORD_ARM] = rte_cpu_to_be_32(request);
	/* The NIC reads the record when the register is written [rdma-core's mlx5_arm_cq]. */
	rte_wmb();
	rte_write64_relaxed(rte_cpu_to_be_64((uint64_t)request << 32 | verbs->cq_number),
			    RTE_PTR_ADD(verbs->cq_page, MLX5_CQ_DOORBELL));
}
