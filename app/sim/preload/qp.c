/* SPDX-License-Identifier: BSD-3-Clause */

#include "qp.h"

#include <linux/capability.h>

#include "common/steer.h"
#include "core/caps.h"
#include "cq.h"
#include "doorbell.h"
#include "pin.h"
#include "process.h"
#include "queue_pair.h"

#define HASH_IPV4 (MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4)
#define HASH_IPV6 (MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6)
#define HASH_TCP (MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP)
#define HASH_UDP (MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP)
#define RECEIVE_FLAGS                                                       \
	(MLX5_QP_FLAG_TUNNEL_OFFLOADS | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | \
	 MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)

/* libmlx5 counts the two registers of each page that the kernel keeps for itself. */
#define REGISTER_SLOTS_PER_PAGE 4

static void
count_loopback(const struct qp *qp, int change)
{
	unsigned int port = object_port_number(&qp->object);

	if (qp->hears_own == 0)
		return;
	shared->clients[site.client].loopback_qps[port] += change;
	port_update_loopback(port);
}

static void
release_qp(struct object *object)
{
	struct qp *qp = (struct qp *)object;

	cq_settle(qp->send.cq);
	cq_settle(qp->receive.cq);
	count_loopback(qp, -1);
	if (qp->fixed_register >= 0)
		object->context->register_users[qp->fixed_register]--;
	ring_unpin(&qp->send.ring);
	ring_unpin(&qp->receive.ring);
	send_queue_release(&qp->send);
}

static int
set_receive_flags(struct qp *qp, uint32_t flags)
{
	qp->tir.rss.tunnel_offloads = flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS;
	if (qp->tir.rss.tunnel_offloads && !nic_profile()->tunnels)
		return -EOPNOTSUPP;
	if (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC)
		qp->hears_own |= HEARS_OWN_UNICAST;
	if (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)
		qp->hears_own |= HEARS_OWN_MULTICAST;
	count_loopback(qp, 1);
	WITNESS_IF(qp->tir.rss.tunnel_offloads, "qp.tunnel-offloads");
	WITNESS_IF(qp->hears_own & HEARS_OWN_UNICAST, "qp.self-loopback.unicast");
	WITNESS_IF(qp->hears_own & HEARS_OWN_MULTICAST, "qp.self-loopback.multicast");
	return 0;
}

static int
build_hash_qp(struct qp *qp, const struct command *command,
	      const struct ib_uverbs_ex_create_qp *request)
{
	struct mlx5_ib_create_qp_rss driver;

	READ_PART(driver, command->driver_in);

	uint64_t fields = driver.rx_hash_fields_mask;

	qp->table = object_find(command->context, RDMAPMD_SIM_TABLE, request->rwq_ind_tbl_handle);
	if (qp->table == NULL || request->max_recv_wr != 0)
		return -EINVAL;
	object_depend(&qp->object, qp->table);
	if (request->create_flags != 0 || request->max_send_wr != 0 ||
	    (driver.flags & ~RECEIVE_FLAGS) ||
	    driver.rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ ||
	    ((fields & MLX5_RX_HASH_INNER) && !(driver.flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS)))
		return -EOPNOTSUPP;
	if (driver.rx_key_len != TOEPLITZ_KEY_SIZE || (fields == 0 && qp->table->size != 1) ||
	    ((fields & HASH_IPV4) && (fields & HASH_IPV6)) ||
	    !!(fields & HASH_TCP) + !!(fields & HASH_UDP) + !!(fields & MLX5_RX_HASH_IPSEC_SPI) > 1)
		return -EINVAL;
	qp->tir = (struct tir){
		/* Verbs numbers the fields as the core does. */
		.rss = {.fields = (uint16_t)fields, .inner = fields & MLX5_RX_HASH_INNER},
		.queues = qp->table->queues,
		.size = qp->table->size,
	};
	memcpy(qp->tir.rss.key, driver.rx_hash_key, sizeof(qp->tir.rss.key));
	WITNESS("qp.hash");
	WITNESS_IF(fields & HASH_IPV4, "qp.hash.ipv4");
	WITNESS_IF(fields & HASH_IPV6, "qp.hash.ipv6");
	WITNESS_IF(fields & HASH_TCP, "qp.hash.tcp");
	WITNESS_IF(fields & HASH_UDP, "qp.hash.udp");
	WITNESS_IF(fields & MLX5_RX_HASH_IPSEC_SPI, "qp.hash.spi");
	WITNESS_IF(fields & MLX5_RX_HASH_INNER, "qp.hash.inner");
	return set_receive_flags(qp, driver.flags);
}

/* Of a context's fixed registers, Linux gives a QP the least used, and keeps the first for last. */
static int
choose_page(struct qp *qp, const struct mlx5_ib_create_qp *driver)
{
	struct context *context = qp->object.context;
	uint32_t page = driver->bfreg_index;

	if ((driver->flags & MLX5_QP_FLAG_BFREG_INDEX) ||
	    context->dynamic_pages != !!(driver->flags & MLX5_QP_FLAG_UAR_PAGE_INDEX))
		return -EINVAL;
	if (!context->dynamic_pages) {
		qp->fixed_register = STATIC_REGISTERS - 1;
		for (int i = qp->fixed_register; i > 0; i--)
			if (context->register_users[i] <
			    context->register_users[qp->fixed_register])
				qp->fixed_register = i;
		context->register_users[qp->fixed_register]++;
		page = qp->fixed_register / REGISTERS_PER_PAGE;
	}
	if (page >= MAX_PAGES || context->pages[page] == NULL)
		return -EINVAL;
	qp->page = context->pages[page];
	object_depend(&qp->object, qp->page);
	return 0;
}

static int
build_raw_qp(struct qp *qp, const struct command *command,
	     const struct ib_uverbs_ex_create_qp *request, const struct object *pd)
{
	struct verbs_cq *send_cq =
		object_find(command->context, RDMAPMD_SIM_CQ, request->send_cq_handle);
	struct verbs_cq *receive_cq =
		object_find(command->context, RDMAPMD_SIM_CQ, request->recv_cq_handle);
	struct mlx5_ib_create_qp driver;

	READ_PART(driver, command->driver_in);
	if (send_cq == NULL || receive_cq == NULL || driver.sq_wqe_count > MAX_QUEUE_ENTRIES)
		return -EINVAL;
	if (request->is_srq || (driver.flags & MLX5_QP_FLAG_SIGNATURE))
		return -EOPNOTSUPP;
	object_depend(&qp->object, send_cq);
	object_depend(&qp->object, receive_cq);
	qp->send = (struct send_queue){
		.ring = {.size = driver.sq_wqe_count, .stride = BLOCK_SIZE},
		.cq = &send_cq->cq,
		.sender = command->context->id,
		.function = object_port_number(pd),
		.port = pd->port,
		.number = qp_number(qp),
		.pd = object_number(pd),
		.user_index = driver.uidx,
	};
	qp->receive = (struct receive_queue){
		.cq = &receive_cq->cq,
		.port = pd->port,
		.number = qp_number(qp),
		.pd = object_number(pd),
		.user_index = driver.uidx,
		.strip_vlan = request->create_flags & IBV_QP_CREATE_CVLAN_STRIPPING,
		.keep_crc = request->create_flags & IBV_QP_CREATE_SCATTER_FCS,
	};
	qp->only_queue = &qp->receive;
	qp->tir = (struct tir){.queues = &qp->only_queue, .size = 1};
	WITNESS_IF(driver.sq_wqe_count > 0, "qp.send-queue");
	WITNESS_IF(driver.rq_wqe_count > 0, "qp.receive-queue");

	int error = choose_page(qp, &driver);

	if (error == 0 && driver.sq_wqe_count > 0)
		error = ring_pin(&qp->send.ring, command->context, driver.sq_buf_addr,
				 driver.db_addr);
	if (error == 0 && driver.rq_wqe_count > 0)
		error = receive_queue_pin(&qp->receive, command->context, driver.rq_wqe_count,
					  driver.rq_wqe_shift, driver.buf_addr, driver.db_addr);
	/* Only a QP that can receive has anything to hear its own frames with. */
	return error != 0 || driver.rq_wqe_count == 0 ? error : set_receive_flags(qp, driver.flags);
}

static void
answer_creation(const struct command *command, const struct qp *qp,
		const struct ib_uverbs_ex_create_qp *request)
{
	struct mlx5_ib_create_qp_resp driver_response = {0};
	struct ib_uverbs_ex_create_qp_resp response = {
		.base = {qp->object.handle, qp_number(qp), request->max_send_wr,
			 request->max_recv_wr, request->max_send_sge, request->max_recv_sge,
			 request->max_inline_data},
		.response_length = sizeof(response),
	};

	if (qp->fixed_register >= 0)
		driver_response.bfreg_index = qp->page->index * REGISTER_SLOTS_PER_PAGE +
					      qp->fixed_register % REGISTERS_PER_PAGE;
	WRITE_PART(command->out, response);
	WRITE_PART(command->driver_out, driver_response);
}

static int
create(const struct command *command, const struct ib_uverbs_ex_create_qp *request)
{
	struct object *pd = object_find(command->context, RDMAPMD_SIM_PD, request->pd_handle);

	if (request->qp_type == IBV_QPT_RAW_PACKET && !process_capable(CAP_NET_RAW))
		return -EPERM;
	if (request->qp_type != IBV_QPT_RAW_PACKET ||
	    command->context->object.port->kind != PORT_ETHERNET)
		return -EOPNOTSUPP;
	if (pd == NULL)
		return -EINVAL;

	struct qp *qp = command_create(command, RDMAPMD_SIM_QP, sizeof(*qp), release_qp);

	if (qp == NULL)
		return -ENOMEM;
	qp->fixed_register = -1;
	object_depend(&qp->object, pd);

	int error = request->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE
			    ? build_hash_qp(qp, command, request)
			    : build_raw_qp(qp, command, request, pd);

	if (error != 0)
		object_destroy(&qp->object);
	else
		answer_creation(command, qp, request);
	return error;
}

int
create_qp(struct command *command)
{
	struct ib_uverbs_ex_create_qp request;

	/* After its response pointer, the plain command is the start of the extended one. */
	copy_extending(&request, sizeof(request), (uint8_t *)command->in.data + sizeof(uint64_t),
		       sizeof(struct ib_uverbs_create_qp) - sizeof(uint64_t));
	return create(command, &request);
}

int
create_qp_ex(struct command *command)
{
	struct ib_uverbs_ex_create_qp request;

	READ_PART(request, command->in);
	return create(command, &request);
}

/* The rows for raw packet QPs in Linux's qp_state_table. */
static bool
transition_allowed(uint32_t from, uint32_t to, uint32_t mask)
{
	uint32_t others = mask & ~(IBV_QP_STATE | IBV_QP_CUR_STATE);

	if (from == IBV_QPS_RESET && to == IBV_QPS_INIT)
		return others == IBV_QP_PORT;
	if (others != 0 && (to != IBV_QPS_RTS || others != IBV_QP_RATE_LIMIT))
		return false;
	switch (to) {
	case IBV_QPS_RESET:
		return true;
	case IBV_QPS_INIT:
	case IBV_QPS_RTR:
		return from == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return from == IBV_QPS_RTR || from == IBV_QPS_RTS;
	case IBV_QPS_ERR:
		return from != IBV_QPS_RESET;
	default:
		return false;
	}
}

static void
move_send_queue(struct qp *qp, enum queue_state state)
{
	send_queue_set_state(&qp->send, state);
	qp->known_send_state = state;
	if (state != QUEUE_READY)
		qp->send.rate = 0;
}

static void
move_qp(struct qp *qp, uint32_t state)
{
	if (state == IBV_QPS_RESET || state == IBV_QPS_ERR) {
		WITNESS_IF(state == IBV_QPS_RESET, "qp.to-reset");
		WITNESS_IF(state == IBV_QPS_ERR, "qp.to-error");
		move_send_queue(qp, state == IBV_QPS_RESET ? QUEUE_RESET : QUEUE_ERROR);
		receive_queue_set_state(&qp->receive,
					state == IBV_QPS_RESET ? QUEUE_RESET : QUEUE_ERROR);
	} else if (qp->state == IBV_QPS_RESET) {
		receive_queue_set_state(&qp->receive, QUEUE_READY);
	} else if (qp->state == IBV_QPS_RTR) {
		move_send_queue(qp, QUEUE_READY);
	}
	qp->state = state;
}

/* Linux's mlx5_rl_add_rate(). A queue gives up its old rate only once it has the new one. */
static int
check_rate(const struct qp *qp, uint32_t rate)
{
	uint32_t rates[MAX_RATES];
	const struct qp *peer;
	unsigned int count = 0;

	if (rate == 0)
		return 0;
	if (!nic_profile()->pacing)
		return -EOPNOTSUPP;
	if (rate < MIN_RATE_KBPS || rate > MAX_RATE_KBPS)
		return -EINVAL;
	WITNESS("qp.rate-limit");
	OBJECTS_FOREACH(peer, RDMAPMD_SIM_QP) {
		uint32_t other = peer->send.rate;
		unsigned int known = 0;

		if (other == 0 ||
		    object_port_number(&peer->object) != object_port_number(&qp->object))
			continue;
		if (other == rate)
			return 0;
		while (known < count && rates[known] != other)
			known++;
		if (known == count && count < MAX_RATES)
			rates[count++] = other;
	}
	return count < MAX_RATES ? 0 : -ENOSPC;
}

/* The plain command is the extended one without a rate. */
int
modify_qp(struct command *command)
{
	struct ib_uverbs_ex_modify_qp extended;

	READ_PART(extended, command->in);

	const struct ib_uverbs_modify_qp request = extended.base;
	struct qp *qp = object_find(command->context, RDMAPMD_SIM_QP, request.qp_handle);

	if (qp == NULL)
		return -EINVAL;
	if (qp->table != NULL)
		return -ENOSYS;

	uint32_t state = request.attr_mask & IBV_QP_STATE ? request.qp_state : qp->state;

	if (!transition_allowed(qp->state, state, request.attr_mask))
		return -EINVAL;
	/* MODIFY_SQ names the state that the kernel remembers. Firmware may or may not mind. */
	if (quirk(QUIRK_STRICT_SQ_STATE) && qp->known_send_state != qp->send.state)
		return -EINVAL;
	if (quirk(QUIRK_STUCK_SQ_ERROR) && qp->send.state == QUEUE_ERROR &&
	    qp->state != IBV_QPS_ERR)
		return -EINVAL;
	if (request.attr_mask & IBV_QP_RATE_LIMIT) {
		int error = check_rate(qp, extended.rate_limit);

		if (error != 0)
			return error;
		qp->send.rate = extended.rate_limit;
	}
	if (request.attr_mask & IBV_QP_PORT) {
		struct port *port = context_send_port(command->context, request.port_num);

		if (port == NULL)
			return -EINVAL;
		qp->send.port = port;
		qp->send.out_port = port_number(port);
		qp->port_number = request.port_num;
	}
	doorbells_take();
	move_qp(qp, state);
	return 0;
}

int
query_qp(struct command *command)
{
	struct ib_uverbs_query_qp request;

	READ_PART(request, command->in);

	struct qp *qp = object_find(command->context, RDMAPMD_SIM_QP, request.qp_handle);

	if (qp == NULL)
		return -EINVAL;

	struct ib_uverbs_query_qp_resp response = {
		.max_send_wr = qp->send.ring.size,
		.max_recv_wr = qp->receive.ring.size,
		.qp_state = qp->state,
		.port_num = qp->port_number,
	};

	qp->known_send_state = qp->send.state;
	/* Of a QP that only sends, Linux reports the state that it remembers, even after an error.
	 */
	if (qp->receive.ring.size > 0 && qp->receive.state == QUEUE_ERROR)
		response.qp_state = IBV_QPS_ERR;
	else if (qp->receive.ring.size > 0 && qp->send.state == QUEUE_ERROR)
		response.qp_state = IBV_QPS_SQE;
	response.cur_qp_state = response.qp_state;
	WRITE_PART(command->out, response);
	return 0;
}

int
destroy_qp(struct command *command)
{
	struct ib_uverbs_destroy_qp_resp response = {0};
	struct ib_uverbs_destroy_qp request;

	READ_PART(request, command->in);
	WRITE_PART(command->out, response);

	const struct qp *qp = object_find(command->context, RDMAPMD_SIM_QP, request.qp_handle);

	if (qp != NULL && qp->table == NULL)
		doorbells_take();
	return object_destroy_handle(command->context, RDMAPMD_SIM_QP, request.qp_handle);
}
