/* SPDX-License-Identifier: BSD-3-Clause */

#include "firmware.h"

#include <stdlib.h>

#include "core/hca_cap.h"
#include "events.h"
#include "memory.h"
#include "qemu.h"
#include "queues.h"
#include "registers.h"
#include "tables.h"
#include "tir.h"
#include "vport.h"

/* Offsets into a slot of the command queue, and into a mailbox. */
enum {
	SLOT_IN_SIZE = 4,
	SLOT_IN_MAILBOX = 8,
	SLOT_IN = 16,
	SLOT_OUT = 32,
	SLOT_OUT_MAILBOX = 48,
	SLOT_OUT_SIZE = 56,
	SLOT_STATUS = 63,
	SLOT_DATA_SIZE = 16,
	MAILBOX_DATA_SIZE = 512,
	MAILBOX_NEXT = 560,
	MAILBOX_SIZE = 576,
};

enum {
	OPCODE = FIELD(0x0, 16),
	UID = FIELD(0x10, 16),
	MODIFIER = FIELD(0x30, 16),
	STATUS = FIELD(0x0, 8),
	SUPPORTED_ISSI = FIELD(0x360, 32),
	ADAPTER_OUI = FIELD(0x148, 24),
	ADAPTER_BOARD = AT(0x800),
	EVENT_QUEUE_EVENTS = FIELD(0x2c0, 64),
};

#define OPCODE_CREATE_EQ 0x301
#define EVENT_COMMAND 0x0a
#define LARGEST_LAYOUT 8192
#define MAX_COMMAND_SIZE (64 << 20)
#define DELIVERY_BAD_POINTER (5 << 1)

/* It only has to succeed. */
static enum status
succeed(const struct command *command)
{
	(void)command;
	return STATUS_OK;
}

static enum status
query_hca_cap(const struct command *command)
{
	hca_cap_query(command->function->number, command->in, command->out);
	return STATUS_OK;
}

static enum status
query_adapter(const struct command *command)
{
	put(command->out, ADAPTER_OUI, MELLANOX_OUI);
	memcpy(command->out + ADAPTER_BOARD, nic_profile()->board, strlen(nic_profile()->board));
	return STATUS_OK;
}

static enum status
query_issi(const struct command *command)
{
	put(command->out, SUPPORTED_ISSI, 1 << 1);
	return STATUS_OK;
}

static enum status
reset_function(const struct command *command)
{
	/* A physical function enables and disables its VFs too. */
	if (get(command->in, OBJECT_NUMBER) != 0)
		return STATUS_OK;
	objects_destroy_all(command->function);
	vport_reset(command->function);
	return STATUS_OK;
}

#define RUN(opcode, name, handler) opcode, "firmware." name, handler
#define MAKE(opcode, name, kind) opcode, "firmware." name, NULL, kind, true
#define END(opcode, name, kind) opcode, "firmware." name, NULL, kind, false

/* Without a handler, a command makes or ends an object that is only a number. */
static const struct opcode {
	uint16_t opcode;
	const char *name;
	command_handler *handler;
	enum kind kind;
	bool makes;
} opcodes[] = {
	{RUN(OPCODE_QUERY_HCA_CAP, "query-hca-cap", query_hca_cap)},
	{RUN(0x101, "query-adapter", query_adapter)},
	{RUN(0x102, "init-hca", succeed)},
	{RUN(0x103, "teardown-hca", succeed)},
	{RUN(0x104, "enable-hca", reset_function)},
	{RUN(0x105, "disable-hca", reset_function)},
	{RUN(0x107, "query-pages", succeed)},
	{RUN(0x108, "manage-pages", succeed)},
	{RUN(0x109, "set-hca-cap", succeed)},
	{RUN(0x10a, "query-issi", query_issi)},
	{RUN(0x10b, "set-issi", succeed)},
	{RUN(0x200, "create-mkey", create_mkey)},
	{RUN(0x202, "destroy-mkey", destroy_mkey)},
	{RUN(0x203, "query-special-contexts", query_special_contexts)},
	{RUN(0x301, "create-eq", create_eq)},
	{END(0x302, "destroy-eq", KIND_EQ)},
	{RUN(0x400, "create-cq", create_cq)},
	{END(0x401, "destroy-cq", KIND_CQ)},
	{RUN(0x403, "modify-cq", succeed)},
	/* mlx5_ib readies two QPs of its own, and posts nothing that they must send. */
	{MAKE(0x500, "create-qp", KIND_QP)},
	{END(0x501, "destroy-qp", KIND_QP)},
	{RUN(0x502, "rst2init-qp", succeed)},
	{RUN(0x503, "init2rtr-qp", succeed)},
	{RUN(0x504, "rtr2rts-qp", succeed)},
	{RUN(0x507, "2err-qp", succeed)},
	{RUN(0x50a, "2rst-qp", succeed)},
	{MAKE(0x705, "create-xrc-srq", KIND_SRQ)},
	{END(0x706, "destroy-xrc-srq", KIND_SRQ)},
	{RUN(0x740, "query-esw-functions", succeed)},
	{RUN(0x750, "query-vport-state", query_vport_state)},
	{RUN(0x751, "modify-vport-state", modify_vport_state)},
	{RUN(0x752, "query-esw-vport-context", succeed)},
	{RUN(0x753, "modify-esw-vport-context", succeed)},
	{RUN(0x754, "query-nic-vport-context", query_vport_context)},
	{RUN(0x755, "modify-nic-vport-context", modify_vport_context)},
	{RUN(0x761, "set-roce-address", succeed)},
	{RUN(0x765, "query-hca-vport-pkey", succeed)},
	{RUN(0x76f, "query-vnic-env", succeed)},
	{RUN(0x770, "query-vport-counter", query_vport_counter)},
	{RUN(0x771, "alloc-q-counter", alloc_q_counter)},
	{END(0x772, "dealloc-q-counter", KIND_Q_COUNTER)},
	{RUN(0x773, "query-q-counter", query_q_counter)},
	{RUN(0x780, "set-pp-rate-limit", set_rate_limit)},
	{MAKE(0x800, "alloc-pd", KIND_PD)},
	{END(0x801, "dealloc-pd", KIND_PD)},
	{MAKE(0x802, "alloc-uar", KIND_UAR)},
	{END(0x803, "dealloc-uar", KIND_UAR)},
	{RUN(0x805, "access-reg", access_register)},
	{RUN(0x80d, "nop", succeed)},
	{MAKE(0x80e, "alloc-xrcd", KIND_XRCD)},
	{END(0x80f, "dealloc-xrcd", KIND_XRCD)},
	{MAKE(0x816, "alloc-transport-domain", KIND_TRANSPORT_DOMAIN)},
	{END(0x817, "dealloc-transport-domain", KIND_TRANSPORT_DOMAIN)},
	{RUN(0x827, "add-vxlan-udp-dport", succeed)},
	{RUN(0x828, "delete-vxlan-udp-dport", succeed)},
	{RUN(0x829, "set-l2-table-entry", succeed)},
	{RUN(0x82b, "delete-l2-table-entry", succeed)},
	{RUN(0x840, "create-lag", create_lag)},
	{RUN(0x841, "modify-lag", modify_lag)},
	{RUN(0x842, "query-lag", query_lag)},
	{RUN(0x843, "destroy-lag", destroy_lag)},
	{RUN(0x844, "create-vport-lag", succeed)},
	{RUN(0x845, "destroy-vport-lag", succeed)},
	{RUN(0x900, "create-tir", create_tir)},
	{RUN(0x901, "modify-tir", modify_tir)},
	{END(0x902, "destroy-tir", KIND_TIR)},
	{RUN(0x904, "create-sq", create_sq)},
	{RUN(0x905, "modify-sq", modify_sq)},
	{END(0x906, "destroy-sq", KIND_SQ)},
	{RUN(0x907, "query-sq", query_sq)},
	{RUN(0x908, "create-rq", create_rq)},
	{RUN(0x909, "modify-rq", modify_rq)},
	{END(0x90a, "destroy-rq", KIND_RQ)},
	{RUN(0x90b, "query-rq", query_rq)},
	{MAKE(0x90c, "create-rmp", KIND_SRQ)},
	{END(0x90e, "destroy-rmp", KIND_SRQ)},
	{RUN(0x912, "create-tis", create_tis)},
	{RUN(0x913, "modify-tis", modify_tis)},
	{END(0x914, "destroy-tis", KIND_TIS)},
	{RUN(0x915, "query-tis", query_tis)},
	{RUN(0x916, "create-rqt", create_rqt)},
	{RUN(0x917, "modify-rqt", modify_rqt)},
	{END(0x918, "destroy-rqt", KIND_RQT)},
	{RUN(0x92f, "set-flow-table-root", set_flow_table_root)},
	{RUN(0x930, "create-flow-table", create_flow_table)},
	{RUN(0x931, "destroy-flow-table", destroy_flow_table)},
	{RUN(0x933, "create-flow-group", create_flow_group)},
	{RUN(0x934, "destroy-flow-group", destroy_flow_group)},
	{RUN(0x936, "set-flow-table-entry", set_flow_entry)},
	{RUN(0x938, "delete-flow-table-entry", delete_flow_entry)},
	{RUN(0x939, "alloc-flow-counter", alloc_flow_counter)},
	{END(0x93a, "dealloc-flow-counter", KIND_FLOW_COUNTER)},
	{RUN(0x93b, "query-flow-counter", query_flow_counter)},
	{RUN(0x93c, "modify-flow-table", modify_flow_table)},
	{RUN(0x93d, "alloc-packet-reformat-context", alloc_reformat)},
	{END(0x93e, "dealloc-packet-reformat-context", KIND_REFORMAT)},
	{RUN(0x940, "alloc-modify-header-context", alloc_modify_header)},
	{END(0x941, "dealloc-modify-header-context", KIND_MODIFY_HEADER)},
	{MAKE(0xa04, "create-uctx", KIND_UCTX)},
	{END(0xa06, "destroy-uctx", KIND_UCTX)},
	{RUN(0xa08, "create-umem", create_umem)},
	{END(0xa0a, "destroy-umem", KIND_UMEM)},
};

static int
compare_opcodes(const void *wanted, const void *entry)
{
	return *(const uint16_t *)wanted - ((const struct opcode *)entry)->opcode;
}

static enum status
dispatch(const struct command *command)
{
	uint16_t wanted = get(command->in, OPCODE);
	const struct opcode *opcode =
		bsearch(&wanted, opcodes, ARRAY_SIZE(opcodes), sizeof(*opcodes), compare_opcodes);

	if (opcode == NULL) {
		++*tally(&shared->used, "firmware.unknown");
		return STATUS_BAD_OPCODE;
	}
	++*tally(&shared->used, opcode->name);
	if (opcode->handler != NULL)
		return opcode->handler(command);
	if (!opcode->makes)
		return object_destroy(command->function, opcode->kind,
				      get(command->in, OBJECT_NUMBER));
	return object_create(command, opcode->kind, sizeof(struct object), NULL) != NULL
		       ? STATUS_OK
		       : STATUS_LIMIT;
}

/* A message's first bytes lie in the slot, and the rest in a chain of mailboxes. */
static bool
copy_message(uint8_t *message, uint32_t size, uint8_t *start, uint64_t next, bool inward)
{
	uint8_t *part = start;

	for (uint32_t done = 0, room = SLOT_DATA_SIZE; part != NULL; room = MAILBOX_DATA_SIZE) {
		uint32_t length = MIN(room, size - done);

		memcpy(inward ? message + done : part, inward ? part : message + done, length);
		done += length;
		if (done == size)
			return true;
		part = guest_memory(part == start ? next : load64(part + MAILBOX_NEXT),
				    MAILBOX_SIZE);
	}
	return false;
}

/* Returns true if the driver expects an event. It polls for the EQ that is to carry them. */
static bool
run_slot(struct function *function, uint8_t *slot)
{
	uint32_t in_size = MIN(load32(slot + SLOT_IN_SIZE), MAX_COMMAND_SIZE);
	uint32_t out_size = MIN(load32(slot + SLOT_OUT_SIZE), MAX_COMMAND_SIZE);
	uint8_t *in = zeroed(in_size + LARGEST_LAYOUT, 1);
	uint8_t *out = zeroed(out_size + LARGEST_LAYOUT, 1);
	bool delivered =
		copy_message(in, in_size, slot + SLOT_IN, load64(slot + SLOT_IN_MAILBOX), true);
	bool polled = get(in, OPCODE) == OPCODE_CREATE_EQ &&
		      (get(in, EVENT_QUEUE_EVENTS) >> EVENT_COMMAND & 1);

	if (delivered) {
		put(out, STATUS,
		    dispatch(&(struct command){function, in, out, in_size, out_size,
					       get(in, MODIFIER), get(in, UID)}));
		delivered = copy_message(out, out_size, slot + SLOT_OUT,
					 load64(slot + SLOT_OUT_MAILBOX), false);
	}
	__atomic_store_n(slot + SLOT_STATUS, delivered ? 0 : DELIVERY_BAD_POINTER,
			 __ATOMIC_RELEASE);
	free(in);
	free(out);
	return !polled;
}

void
firmware_run(struct function *function, uint32_t slots)
{
	uint8_t *queue =
		guest_memory(function->command_queue, 1 << (LOG_COMMAND_SLOTS + LOG_COMMAND_SIZE));

	for (size_t i = 0; queue != NULL && i < 1 << LOG_COMMAND_SLOTS; i++)
		if ((slots >> i & 1) && run_slot(function, queue + (i << LOG_COMMAND_SIZE)))
			event_commands_done(function, 1U << i);
}
