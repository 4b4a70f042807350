/* SPDX-License-Identifier: BSD-3-Clause */

#include "device.h"

#include "config.h"
#include "core/port.h"
#include "events.h"
#include "firmware.h"
#include "memory.h"
#include "queues.h"
#include "tables.h"
#include "traffic.h"
#include "vport.h"

/* Offsets into the BAR. Page n from FIRST_UAR on is UAR n. */
enum {
	FIRMWARE_VERSION = 0x0,
	INTERFACE_VERSION = 0x4,
	COMMAND_QUEUE_HIGH = 0x10,
	COMMAND_QUEUE_LOW = 0x14,
	COMMAND_DOORBELL = 0x18,
	CLOCK_HIGH = 0x1000,
	CLOCK_LOW = 0x1004,
	HEALTH_COUNTER = 0x1010,
	FIRST_UAR = 0x10000,
	UAR_CQ_DOORBELL = 0x20,
	UAR_SEND_REGISTERS = 0x800,
	SEND_REGISTER_HALF = 0x100,
};

#define COMMAND_INTERFACE 5

void
device_init(void)
{
	struct function *function;

	nic_init(&(struct front_end){.reach = mkey_reach, .cq_event = event_cq});
	site.steer = traffic_steer;
	site.steer_out = traffic_steer_out;
	while (function_count < shared->config.port_count &&
	       shared->ports[function_count].representor == 0)
		function_count++;
	FUNCTIONS_FOREACH(function)
	{
		function->number = function - functions;
		config_init_nic(function);
		vport_reset(function);
	}
}

static uint32_t
read_register(const struct function *function, uint32_t offset)
{
	static uint32_t heartbeat;
	const uint16_t *version = nic_profile()->firmware;

	switch (offset) {
	case FIRMWARE_VERSION:
		return version[1] << 16 | version[0];
	case INTERFACE_VERSION:
		return COMMAND_INTERFACE << 16 | version[2];
	case COMMAND_QUEUE_LOW:
		return (uint32_t)function->command_queue | LOG_COMMAND_SLOTS << 4 |
		       LOG_COMMAND_SIZE;
	case CLOCK_HIGH:
		return nic_clock() >> 32;
	case CLOCK_LOW:
		return nic_clock();
	case HEALTH_COUNTER:
		return ++heartbeat;
	default:
		return 0;
	}
}

static void
write_register(struct function *function, uint32_t offset, uint32_t value)
{
	if (offset == COMMAND_QUEUE_HIGH)
		function->command_queue = (uint64_t)value << 32;
	else if (offset == COMMAND_QUEUE_LOW)
		function->command_queue = (function->command_queue >> 32 << 32) | (value & -4096);
	else if (offset == COMMAND_DOORBELL)
		firmware_run(function, value);
}

/* The rest of a BlueFlame copy says nothing that is not in the ring, and EQs are always armed. */
static void
write_uar(struct function *function, uint32_t offset, const struct access *access)
{
	uint32_t uar = offset >> PAGE_SHIFT;
	uint32_t place = offset - (uar << PAGE_SHIFT);
	bool sends = place >= UAR_SEND_REGISTERS && place % SEND_REGISTER_HALF == 0;

	if (!sends && place != UAR_CQ_DOORBELL)
		return;
	if (access->size != sizeof(uint64_t))
		violation("bad-doorbell", "a doorbell is written %u bytes at a time, and not 8",
			  access->size);
	else if (sends)
		sq_doorbell(function, uar, be64toh(access->value));
	else
		cq_doorbell(function, uar, be64toh(access->value));
}

uint64_t
device_access(struct function *function, const struct access *access)
{
	uint32_t offset = config_bar_offset(function, access->address);

	if (access->config)
		return config_access(function, access);
	if (offset - MSIX_TABLE < sizeof(function->msix))
		return msix_access(function, offset - MSIX_TABLE, access);
	if (!access->write)
		return htobe32(read_register(function, offset & -4)) >> offset % 4 * 8;
	if (offset >= FIRST_UAR)
		write_uar(function, offset, access);
	else
		write_register(function, offset, be32toh(access->value));
	return 0;
}

/* Firmware cannot tell a process's flow counters from the kernel's, nor see its channels. */
static unsigned int
count_objects(const struct function *function, enum rdmapmd_sim_object wanted)
{
	static const struct {
		enum kind kind;
		enum rdmapmd_sim_object seen_as;
	} kinds[] = {
		{KIND_PD, RDMAPMD_SIM_PD},	  {KIND_MKEY, RDMAPMD_SIM_MR},
		{KIND_CQ, RDMAPMD_SIM_CQ},	  {KIND_SQ, RDMAPMD_SIM_QP},
		{KIND_TIR, RDMAPMD_SIM_QP},	  {KIND_RQ, RDMAPMD_SIM_WQ},
		{KIND_RQT, RDMAPMD_SIM_TABLE},	  {KIND_UAR, RDMAPMD_SIM_DOORBELL_PAGE},
		{KIND_UCTX, RDMAPMD_SIM_CONTEXT},
	};
	bool any = wanted == RDMAPMD_SIM_ANY_OBJECT;
	unsigned int count = any || wanted == RDMAPMD_SIM_FLOW ? tables_count_rules(function) : 0;
	const struct object *object;

	count += any || wanted == RDMAPMD_SIM_FLOW_ACTION ? tables_count_edits(function) : 0;
	for (unsigned int i = 0; i < ARRAY_SIZE(kinds); i++) {
		enum kind kind = kinds[i].kind;

		if (!any && wanted != kinds[i].seen_as)
			continue;
		for (uint32_t at = 0; (object = object_next(function, kind, &at)) != NULL;)
			count += object->uid != 0 || kind == KIND_UCTX;
		/* mlx5_ib keeps a context of its own. */
		count -= kind == KIND_UCTX && function->objects[kind].end > 0;
	}
	return count;
}

unsigned int
device_live_objects(enum rdmapmd_sim_object kind)
{
	const struct function *function;
	unsigned int count = 0;

	FUNCTIONS_FOREACH(function)
	count += count_objects(function, kind);
	return count;
}
