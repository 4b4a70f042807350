/* SPDX-License-Identifier: BSD-3-Clause */

#include "neighbour.h"

#include <rte_cycles.h>

/* On a bond, each restart ties the QP to the next member, and only one member loops back. */
#define RESTARTS 4

bool
neighbour_post(struct neighbour *neighbour, uint32_t lkey)
{
	struct ibv_sge piece = {(uintptr_t)neighbour->frame.bytes, neighbour->frame.length, lkey};
	struct ibv_send_wr request = {
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	struct ibv_send_wr *refused;

	return rig_step(neighbour->rig, "post to a QP",
			-ibv_post_send(neighbour->qp, &request, &refused));
}

int
neighbour_complete(struct neighbour *neighbour)
{
	double deadline = seconds_now() + PATIENCE_SECONDS;
	struct ibv_wc completion;
	int count;

	while ((count = ibv_poll_cq(neighbour->cq, 1, &completion)) == 0 &&
	       seconds_now() < deadline)
		rte_delay_us_sleep(500);
	return count == 1 ? (int)completion.status : -1;
}

bool
neighbour_route(struct neighbour *neighbour, const struct sample *sample, struct arrivals *arrivals)
{
	neighbour->frame = *sample;
	if (!neighbour_post(neighbour, neighbour->region->lkey))
		return false;
	if (neighbour_complete(neighbour) != IBV_WC_SUCCESS)
		return rig_fail(neighbour->rig, "a plain QP does not send its frame");
	return rig_collect(neighbour->rig, arrivals);
}

static bool
move_to(struct neighbour *neighbour, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = neighbour->rig->target->ib_port};
	int fields = IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0);

	return rig_step(neighbour->rig, state == IBV_QPS_RESET ? "reset a QP" : "start a QP",
			-ibv_modify_qp(neighbour->qp, &attr, fields));
}

bool
neighbour_restart(struct neighbour *neighbour)
{
	const struct sample sample = rig_sample(neighbour->rig, DISCARD_PORT, MIN_FRAME);
	struct arrivals arrivals;

	for (int i = 0; i < RESTARTS; i++) {
		if ((neighbour->qp->state != IBV_QPS_RESET && !move_to(neighbour, IBV_QPS_RESET)) ||
		    !move_to(neighbour, IBV_QPS_INIT) || !move_to(neighbour, IBV_QPS_RTR) ||
		    !move_to(neighbour, IBV_QPS_RTS) ||
		    !neighbour_route(neighbour, &sample, &arrivals))
			return false;
		if (arrivals.on_queue[0] + arrivals.on_queue[1] != 0)
			return true;
	}
	return rig_fail(neighbour->rig, "the frames of a plain QP do not reach the port");
}

static struct ibv_context *
open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	errno = ENODEV;
	for (int i = 0; devices != NULL && devices[i] != NULL && context == NULL; i++)
		if (strcmp(ibv_get_device_name(devices[i]), name) == 0)
			context = ibv_open_device(devices[i]);
	if (devices != NULL)
		ibv_free_device_list(devices);
	return context;
}

/* Returns 0 or a negative errno. */
static int
create(struct neighbour *neighbour)
{
	struct ibv_qp_init_attr attr = {
		.cap = {.max_send_wr = NEIGHBOUR_DEPTH, .max_send_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
	};

	neighbour->context = open_device(neighbour->rig->target->ibdev);
	if (neighbour->context != NULL)
		neighbour->pd = ibv_alloc_pd(neighbour->context);
	if (neighbour->pd != NULL)
		neighbour->region =
			ibv_reg_mr(neighbour->pd, &neighbour->frame, sizeof(neighbour->frame), 0);
	if (neighbour->region != NULL)
		neighbour->cq = ibv_create_cq(neighbour->context, NEIGHBOUR_DEPTH, NULL, NULL, 0);
	attr.send_cq = attr.recv_cq = neighbour->cq;
	if (neighbour->cq != NULL)
		neighbour->qp = ibv_create_qp(neighbour->pd, &attr);
	return neighbour->qp != NULL ? 0 : -(errno ?: EIO);
}

static void
destroy(struct neighbour *neighbour)
{
	if (neighbour->qp != NULL)
		ibv_destroy_qp(neighbour->qp);
	if (neighbour->cq != NULL)
		ibv_destroy_cq(neighbour->cq);
	if (neighbour->region != NULL)
		ibv_dereg_mr(neighbour->region);
	if (neighbour->pd != NULL)
		ibv_dealloc_pd(neighbour->pd);
	if (neighbour->context != NULL)
		ibv_close_device(neighbour->context);
}

bool
with_neighbour(struct rig *rig, bool (*trial)(struct neighbour *))
{
	struct neighbour neighbour = {rig};
	int result = create(&neighbour);
	bool passed = neighbour.qp != NULL ? neighbour_restart(&neighbour) && trial(&neighbour)
					   : rig_step(rig, "create a plain QP", result);

	destroy(&neighbour);
	return passed;
}
