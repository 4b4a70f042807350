/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"
#include "craft.h"

#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

#include <linux/capability.h>

#define MAX_OWNED 256
#define SEND_ENTRIES 16

struct device nic;
uint8_t rig_port = 1;
struct rdmapmd_sim_counters counters_at_start;

const uint8_t other_mac[6] = {2, 0, 0, 0, 0, 7};
const uint8_t port_mac[6] = {2, 0, 0, 0, 0xaf, 0};
const uint8_t group_mac[6] = {1, 0, 0x5e, 1, 2, 3};

/* The key of Microsoft's RSS verification suite. */
uint8_t rss_key[40] = {0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
		       0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
		       0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
		       0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa};

static struct {
	enum rdmapmd_sim_object kind;
	void *object;
} owned[MAX_OWNED];
static unsigned int owned_count;

void *
own(enum rdmapmd_sim_object kind, void *object)
{
	assert_non_null(object);
	assert_true(owned_count < MAX_OWNED);
	owned[owned_count].kind = kind;
	owned[owned_count++].object = object;
	return object;
}

static int
destroy_kind(enum rdmapmd_sim_object kind, void *object)
{
	switch (kind) {
	case RDMAPMD_SIM_CONTEXT:
		return ibv_close_device(object);
	case RDMAPMD_SIM_PD:
		return ibv_dealloc_pd(object);
	case RDMAPMD_SIM_MR:
		return ibv_dereg_mr(object);
	case RDMAPMD_SIM_CHANNEL:
		return ibv_destroy_comp_channel(object);
	case RDMAPMD_SIM_CQ:
		return ibv_destroy_cq(object);
	case RDMAPMD_SIM_QP:
		return ibv_destroy_qp(object);
	case RDMAPMD_SIM_WQ:
		return ibv_destroy_wq(object);
	case RDMAPMD_SIM_TABLE:
		return ibv_destroy_rwq_ind_table(object);
	case RDMAPMD_SIM_FLOW_MATCHER:
		return mlx5dv_destroy_flow_matcher(object);
	case RDMAPMD_SIM_FLOW_ACTION:
		return ibv_destroy_flow_action(object);
	case RDMAPMD_SIM_FLOW:
		return ibv_destroy_flow(object);
	default:
		return ibv_destroy_counters(object);
	}
}

int
destroy(void *object)
{
	for (unsigned int i = 0; i < owned_count; i++) {
		if (owned[i].object != object)
			continue;

		int error = destroy_kind(owned[i].kind, object);

		if (error == 0)
			owned[i].object = NULL;
		return error;
	}
	return ENOENT;
}

void *
map_pages(size_t count, int protection)
{
	void *pages = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	return pages;
}

struct ibv_context *
open_context(unsigned int port)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	char name[IBV_SYSFS_NAME_MAX];

	snprintf(name, sizeof(name), "_%u", port);
	for (unsigned int i = 0; devices[i] != NULL; i++)
		if (strcmp(strrchr(devices[i]->name, '_'), name) == 0)
			context = ibv_open_device(devices[i]);
	ibv_free_device_list(devices);
	return context;
}

struct device
open_device(unsigned int port)
{
	struct device device = {.context = own(RDMAPMD_SIM_CONTEXT, open_context(port))};

	device.pd = own(RDMAPMD_SIM_PD, ibv_alloc_pd(device.context));
	device.memory = map_pages(DEVICE_MEMORY / PAGE, PROT_READ | PROT_WRITE);
	device.mr = own(RDMAPMD_SIM_MR, ibv_reg_mr(device.pd, device.memory, DEVICE_MEMORY,
						   IBV_ACCESS_LOCAL_WRITE));
	return device;
}

int
rig_setup(void **state)
{
	(void)state;
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
	rig_port = 1;
	rdmapmd_sim_set_stepped(true);
	rdmapmd_sim_set_wire(0, RDMAPMD_SIM_WIRE_CAPTURE);
	rdmapmd_sim_set_kernel_capture(0, false);
	rdmapmd_sim_set_send_budget(0);
	rdmapmd_sim_set_delay(0, 0, 0);
	rdmapmd_sim_set_compression(1, 64, 0);
	counters_at_start = rdmapmd_sim_counters(0);
	nic = open_device(0);
	return 0;
}

int
rig_teardown(void **state)
{
	(void)state;
	rdmapmd_sim_set_capability(CAP_NET_RAW, true);
	rdmapmd_sim_set_capability(CAP_NET_ADMIN, true);
	rdmapmd_sim_set_capability(CAP_IPC_LOCK, true);
	rdmapmd_sim_set_stalled(0, false);
	assert_int_equal(rdmapmd_sim_clear_faults(), 0);
	while (owned_count > 0)
		if (owned[--owned_count].object != NULL)
			assert_int_equal(
				destroy_kind(owned[owned_count].kind, owned[owned_count].object),
				0);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), 0);
	assert_int_equal(rdmapmd_sim_pinned_bytes(), 0);
	assert_int_equal(rdmapmd_sim_violations(), 0);
	return 0;
}

struct cq
make_cq(const struct device *device, int entries, struct ibv_comp_channel *channel,
	struct mlx5dv_cq_init_attr *extras)
{
	struct ibv_cq_init_attr_ex attributes = {.cqe = entries - 1, .channel = channel};
	struct cq cq = {
		own(RDMAPMD_SIM_CQ, mlx5dv_create_cq(device->context, &attributes, extras))};

	assert_int_equal(
		mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {cq.verbs, &cq.ring}}, MLX5DV_OBJ_CQ),
		0);
	assert_int_equal(cq.ring.cqe_cnt, entries);
	return cq;
}

struct mlx5_cqe64 *
cq_slot(const struct cq *cq, uint32_t index)
{
	return (struct mlx5_cqe64 *)((uint8_t *)cq->ring.buf +
				     (size_t)(index % cq->ring.cqe_cnt + 1) * cq->ring.cqe_size) -
	       1;
}

struct mlx5_cqe64 *
cq_next(struct cq *cq)
{
	struct mlx5_cqe64 *cqe = cq_slot(cq, cq->index);

	if (mlx5dv_get_cqe_opcode(cqe) == MLX5_CQE_INVALID ||
	    mlx5dv_get_cqe_owner(cqe) != (cq->index / cq->ring.cqe_cnt) % 2)
		return NULL;
	cq->index++;
	return cqe;
}

void
cq_acknowledge(const struct cq *cq)
{
	cq->ring.dbrec[0] = htobe32(cq->index);
}

void
expect_completion(struct cq *cq, uint8_t opcode, uint16_t wqe_counter)
{
	struct mlx5_cqe64 *cqe = cq_next(cq);

	assert_true(cqe != NULL && mlx5dv_get_cqe_opcode(cqe) == opcode);
	assert_int_equal(be16toh(cq_slot(cq, cq->index - 1)->wqe_counter), wqe_counter);
}

void
expect_error(struct cq *cq, uint8_t syndrome, uint16_t wqe_counter)
{
	struct mlx5_err_cqe *cqe = (struct mlx5_err_cqe *)cq_slot(cq, cq->index);

	assert_non_null(cq_next(cq));
	assert_in_range(cqe->op_own >> 4, MLX5_CQE_REQ_ERR, MLX5_CQE_RESP_ERR);
	assert_int_equal(cqe->syndrome, syndrome);
	assert_int_equal(be16toh(cqe->wqe_counter), wqe_counter);
}

struct ibv_qp *
create_send_qp(const struct device *device, struct ibv_cq *cq)
{
	return ibv_create_qp(
		device->pd,
		&(struct ibv_qp_init_attr){.send_cq = cq,
					   .recv_cq = cq,
					   .cap = {.max_send_wr = SEND_ENTRIES, .max_send_sge = 1},
					   .qp_type = IBV_QPT_RAW_PACKET});
}

int
move_qp(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state, .port_num = rig_port},
			     IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0));
}

void
start_qp(struct ibv_qp *qp)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		assert_int_equal(move_qp(qp, state), 0);
}

struct sender
make_sender(const struct device *device, int cq_entries)
{
	struct sender sender = {device, make_cq(device, cq_entries, NULL, NULL),
				.ring.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET};

	sender.qp = own(RDMAPMD_SIM_QP, create_send_qp(device, sender.cq.verbs));
	assert_int_equal(mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {sender.qp, &sender.ring}},
					 MLX5DV_OBJ_QP),
			 0);
	start_qp(sender.qp);
	return sender;
}

struct descriptor
describe(uint8_t opcode, const void *header, size_t header_size)
{
	size_t start = offsetof(struct descriptor, ethernet.inline_hdr_start);
	struct descriptor descriptor = {
		.bytes = {0}, .opcode = opcode, .segments = (start + header_size + 15) / 16};

	descriptor.control.fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE;
	descriptor.ethernet.inline_hdr_sz = htobe16(header_size);
	if (header_size > 0)
		memcpy(descriptor.bytes + start, header, header_size);
	return descriptor;
}

void
add_pointer(struct descriptor *descriptor, const void *data, uint32_t length, uint32_t lkey)
{
	mlx5dv_set_data_seg((struct mlx5_wqe_data_seg *)descriptor->bytes + descriptor->segments++,
			    length, lkey, (uintptr_t)data);
}

void
add_inline(struct descriptor *descriptor, const void *data, uint32_t length)
{
	uint8_t *at = descriptor->bytes + (size_t)descriptor->segments * 16;
	uint32_t flagged = htobe32(MLX5_INLINE_SEG | length);

	memcpy(at, &flagged, sizeof(flagged));
	memcpy(at + sizeof(flagged), data, length);
	descriptor->segments += (sizeof(flagged) + length + 15) / 16;
}

void
post(struct sender *sender, struct descriptor *descriptor)
{
	descriptor->control.opmod_idx_opcode =
		htobe32(descriptor->modifier << 24 | sender->index << 8 | descriptor->opcode);
	descriptor->control.qpn_ds = htobe32(sender->qp->qp_num << 8 | descriptor->segments);
	memcpy(&sender->doorbell, descriptor->bytes, sizeof(sender->doorbell));
	for (size_t at = 0; at < (size_t)descriptor->segments * 16; at += MLX5_SEND_WQE_BB)
		memcpy((uint8_t *)sender->ring.sq.buf +
			       (size_t)(sender->index++ % sender->ring.sq.wqe_cnt) *
				       MLX5_SEND_WQE_BB,
		       descriptor->bytes + at, MLX5_SEND_WQE_BB);
}

void
write_record(const struct sender *sender)
{
	__atomic_store_n(&sender->ring.dbrec[MLX5_SND_DBR], htobe32(sender->index),
			 __ATOMIC_RELEASE);
}

void
write_doorbell(const struct sender *sender)
{
	__atomic_store_n((uint64_t *)sender->ring.bf.reg, sender->doorbell, __ATOMIC_RELEASE);
}

void
post_buffer(struct sender *sender, const void *data, uint32_t length, uint32_t lkey)
{
	struct descriptor descriptor = describe(MLX5_OPCODE_SEND, NULL, 0);

	add_pointer(&descriptor, data, length, lkey);
	post(sender, &descriptor);
}

void
ring_and_run(const struct sender *sender)
{
	write_record(sender);
	write_doorbell(sender);
	rdmapmd_sim_settle();
}

void
expect_on_wire(const void *frame, size_t length)
{
	uint8_t captured[BUFFER_SIZE];

	assert_int_equal(rdmapmd_sim_capture(0, captured, sizeof(captured)), length);
	assert_memory_equal(captured, frame, length);
}

void
expect_silence(void)
{
	assert_int_equal(rdmapmd_sim_capture(0, NULL, 0), 0);
}

struct ibv_qp *
create_hash_qp(const struct device *device, struct ibv_rwq_ind_table *table, uint64_t fields,
	       uint32_t flags)
{
	struct ibv_qp_init_attr_ex attributes = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = device->pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(rss_key), rss_key, fields},
	};

	return mlx5dv_create_qp(
		device->context, &attributes,
		&(struct mlx5dv_qp_init_attr){.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
					      .create_flags = flags});
}

int
move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(
		wq, &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state});
}

struct receiver
make_receiver(const struct device *device, struct receiver_options options)
{
	struct receiver receiver = {
		device, make_cq(device, options.cq_entries ? (int)options.cq_entries : 64,
				options.channel, options.cq_extras)};
	struct ibv_wq_init_attr attributes = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = options.entries ? options.entries : 16,
		.max_sge = options.segments,
		.pd = device->pd,
		.cq = receiver.cq.verbs,
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags = options.wq_flags,
	};

	receiver.wq = own(RDMAPMD_SIM_WQ,
			  mlx5dv_create_wq(device->context, &attributes, options.wq_extras));
	assert_int_equal(mlx5dv_init_obj(&(struct mlx5dv_obj){.rwq = {receiver.wq, &receiver.ring}},
					 MLX5DV_OBJ_RWQ),
			 0);
	assert_int_equal(move_wq(receiver.wq, IBV_WQS_RDY), 0);
	receiver.table =
		own(RDMAPMD_SIM_TABLE,
		    ibv_create_rwq_ind_table(device->context, &(struct ibv_rwq_ind_table_init_attr){
								      .ind_tbl = &receiver.wq}));
	receiver.qp = own(RDMAPMD_SIM_QP, create_hash_qp(device, receiver.table,
							 options.hash_fields, options.qp_flags));
	return receiver;
}

struct mlx5_wqe_data_seg *
post_descriptor(struct receiver *receiver)
{
	size_t slot = receiver->index++ % receiver->ring.wqe_cnt;

	*receiver->ring.dbrec = htobe32(receiver->index);
	return (struct mlx5_wqe_data_seg *)((uint8_t *)receiver->ring.buf +
					    slot * receiver->ring.stride);
}

void
post_buffers(struct receiver *receiver, unsigned int count)
{
	while (count-- > 0) {
		uint8_t *buffer = receiver->device->memory +
				  (size_t)(receiver->index % receiver->ring.wqe_cnt) * BUFFER_SIZE;

		mlx5dv_set_data_seg(post_descriptor(receiver), BUFFER_SIZE,
				    receiver->device->mr->lkey, (uintptr_t)buffer);
	}
}

static void
add_spec(struct ibv_flow_attr *attributes, const void *spec, size_t size)
{
	memcpy((uint8_t *)attributes + attributes->size, spec, size);
	attributes->size += size;
	attributes->num_of_specs++;
}

struct ibv_flow *
create_rule(struct ibv_qp *qp, struct rule rule)
{
	struct ibv_flow_spec_eth eth = {IBV_FLOW_SPEC_ETH, sizeof(eth)};
	struct ibv_flow_spec_action_tag tag = {IBV_FLOW_SPEC_ACTION_TAG, sizeof(tag), rule.tag};
	struct ibv_flow_spec_action_drop drop = {IBV_FLOW_SPEC_ACTION_DROP, sizeof(drop)};
	struct ibv_flow_spec_counter_action count = {IBV_FLOW_SPEC_ACTION_COUNT, sizeof(count),
						     rule.counters};
	struct ibv_flow_spec_action_handle action = {IBV_FLOW_SPEC_ACTION_HANDLE, sizeof(action),
						     rule.action};
	union {
		struct ibv_flow_attr attributes;
		uint8_t room[256];
	} request = {.attributes = {.type = rule.type,
				    .size = sizeof(request.attributes),
				    .priority = rule.priority,
				    .port = rig_port,
				    .flags = rule.flags}};

	if (rule.mac != NULL) {
		memcpy(eth.val.dst_mac, rule.mac, sizeof(eth.val.dst_mac));
		memset(eth.mask.dst_mac, 0xff, sizeof(eth.mask.dst_mac));
	}
	add_spec(&request.attributes, &eth, sizeof(eth));
	if (rule.tag != 0)
		add_spec(&request.attributes, &tag, sizeof(tag));
	if (rule.drop)
		add_spec(&request.attributes, &drop, sizeof(drop));
	if (rule.action != NULL)
		add_spec(&request.attributes, &action, sizeof(action));
	if (rule.counters != NULL)
		add_spec(&request.attributes, &count, sizeof(count));
	return ibv_create_flow(qp, &request.attributes);
}

struct ibv_flow *
add_rule(const struct receiver *receiver, struct rule rule)
{
	return own(RDMAPMD_SIM_FLOW, create_rule(receiver->qp, rule));
}

struct receiver
listen_with(const struct device *device, struct receiver_options options, struct rule rule)
{
	struct receiver receiver = make_receiver(device, options);

	post_buffers(&receiver, receiver.ring.wqe_cnt);
	add_rule(&receiver, rule);
	return receiver;
}

unsigned int
drain(struct receiver *receiver)
{
	unsigned int count = 0;

	while (cq_next(&receiver->cq) != NULL)
		count++;
	cq_acknowledge(&receiver->cq);
	post_buffers(receiver, count);
	return count;
}

uint8_t *
fill_frame(uint8_t *frame, size_t length, const uint8_t *destination, unsigned int seed)
{
	struct rte_ether_addr to, from = {{2, 0, 0, 0, 0, 1}};
	struct shape shape = {&to, &from, .ether_type = ETHER_TYPE_EXPERIMENTAL, .sequence = seed,
			      .length = length};

	memcpy(&to, destination, sizeof(to));
	return memcpy(frame, craft(&shape)->bytes, length);
}

unsigned int
inject_one(const void *frame, uint32_t length)
{
	return rdmapmd_sim_inject(0, &(struct rdmapmd_sim_frame){frame, length}, 1);
}

unsigned int
inject_to(const uint8_t *destination, unsigned int count)
{
	struct rdmapmd_sim_frame frames[64];
	uint8_t frame[FRAME_SIZE + 64];

	/* Frame i is FRAME_SIZE + i bytes long. */
	fill_frame(frame, sizeof(frame), destination, 0);
	for (unsigned int i = 0; i < count; i++)
		frames[i] = (struct rdmapmd_sim_frame){frame, FRAME_SIZE + i};
	return rdmapmd_sim_inject(0, frames, count);
}

bool
readable(int fd)
{
	return poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1;
}

void
expect_event(struct ibv_context *context, enum ibv_event_type type)
{
	struct ibv_async_event event;

	assert_true(readable(context->async_fd));
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	ibv_ack_async_event(&event);
	assert_int_equal(event.event_type, type);
}
