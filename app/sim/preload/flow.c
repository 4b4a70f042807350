/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for flow rules and flow counters. */

#include "flow.h"

#include <linux/capability.h>

#include "flow_spec.h"
#include "process.h"
#include "queue_pair.h"

#define MAX_COUNTER_POINTS 2

struct flow_counters {
	struct object object;
	uint32_t slot; /* In the shared state; 0 until a rule first uses these counters. */
	uint32_t point_count;
	struct mlx5_ib_flow_counters_desc points[MAX_COUNTER_POINTS];
};

struct flow {
	struct object object;
	uint32_t rule; /* 0 until it is in the table. */
};

static void
release_counters(struct object *object)
{
	shared->flow_counters[((struct flow_counters *)object)->slot].taken = false;
}

struct object *
flow_counters_create(struct context *context)
{
	return object_create(context, object_port_number(&context->object),
			     RDMAPMD_SIM_FLOW_COUNTERS, sizeof(struct flow_counters),
			     release_counters);
}

int
flow_counters_read(struct context *context, uint32_t handle, uint64_t *values, size_t count)
{
	const struct flow_counters *counters =
		object_find(context, RDMAPMD_SIM_FLOW_COUNTERS, handle);

	/* Linux reads only counters that a rule is using. */
	if (counters == NULL || counters->object.users == 0)
		return -EINVAL;

	const struct volume *volume = &shared->flow_counters[counters->slot].volume;

	for (uint32_t i = 0; i < counters->point_count; i++)
		if (counters->points[i].index >= count)
			return -EINVAL;
	memset(values, 0, count * sizeof(*values));
	for (uint32_t i = 0; i < counters->point_count; i++)
		values[counters->points[i].index] +=
			counters->points[i].description == IBV_COUNTER_PACKETS ? volume->packets
									       : volume->bytes;
	return 0;
}

static uint32_t
take_counter_slot(void)
{
	static uint32_t cursor;

	for (unsigned int tries = 1; tries < MAX_FLOW_COUNTERS; tries++) {
		cursor = cursor % (MAX_FLOW_COUNTERS - 1) + 1;
		if (!shared->flow_counters[cursor].taken) {
			shared->flow_counters[cursor] =
				(struct flow_counter){.taken = true, .client = site.client};
			return cursor;
		}
	}
	return 0;
}

/* The first rule to use a set of counters says what they count. */
static int
bind_counters(struct flow_counters *counters, const struct command *command)
{
	struct mlx5_ib_create_flow header;
	struct mlx5_ib_flow_counters_data data = {0};

	READ_PART(header, command->driver_in);
	if (header.ncounters_data > 0 && command->driver_in.size >= sizeof(header) + sizeof(data))
		memcpy(&data, (uint8_t *)command->driver_in.data + sizeof(header), sizeof(data));
	if (data.ncounters > MAX_COUNTER_POINTS ||
	    (data.ncounters == 0) != (counters->object.users > 0))
		return -EINVAL;
	if (data.ncounters > 0) {
		counters->point_count = data.ncounters;
		memcpy(counters->points, data.counters_data,
		       data.ncounters * sizeof(counters->points[0]));
	}
	if (counters->slot == 0)
		counters->slot = take_counter_slot();
	return counters->slot != 0 ? 0 : -ENOMEM;
}

/* Returns the rule's table, or -errno. */
static int
place_rule(const struct ib_uverbs_flow_attr *attributes, struct flow_description *description)
{
	bool dont_trap = attributes->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP;

	if (attributes->priority >=
	    (quirk(QUIRK_OLD_KERNEL) ? RULE_PRIORITIES / 2 : RULE_PRIORITIES))
		return -ENOMEM;
	if (attributes->flags & ~(IBV_FLOW_ATTR_FLAGS_DONT_TRAP | IBV_FLOW_ATTR_FLAGS_EGRESS))
		return -EINVAL;
	if ((attributes->flags & IBV_FLOW_ATTR_FLAGS_EGRESS) ||
	    attributes->type == IBV_FLOW_ATTR_SNIFFER)
		return -EOPNOTSUPP;
	if (attributes->type == IBV_FLOW_ATTR_NORMAL) {
		if (dont_trap && !description->drop && quirk(QUIRK_NO_MULTI_PATH_TIRS))
			return -EOPNOTSUPP;
		WITNESS_IF(dont_trap, "flow.dont-trap");
		if (description->multicast_only && !dont_trap)
			return TABLE_MULTICAST;
		return 2 * attributes->priority + !dont_trap;
	}
	if (attributes->type > IBV_FLOW_ATTR_SNIFFER || dont_trap)
		return -EINVAL;
	/* Linux puts a match of its own in place of the caller's. */
	*description = (struct flow_description){.value.words = {0}, .mask.words = {0}};
	if (attributes->type == IBV_FLOW_ATTR_MC_DEFAULT)
		description->value.outer.destination_mac[0] =
			description->mask.outer.destination_mac[0] = 1;
	WITNESS("flow.default");
	return TABLE_LEFTOVERS;
}

static int
build_flow(struct flow *flow, const struct command *command,
	   const struct ib_uverbs_create_flow *request)
{
	const struct ib_uverbs_flow_attr *attributes = &request->flow_attr;
	struct qp *qp = object_find(command->context, RDMAPMD_SIM_QP, request->qp_handle);
	const struct port *port = context_port(command->context, attributes->port);
	struct flow_description description;

	if (port == NULL || qp == NULL || (qp->table == NULL && qp->receive.ring.size == 0) ||
	    command->in.size < sizeof(*request) + attributes->size)
		return -EINVAL;

	int error = flow_describe(&description, (const uint8_t *)(request + 1), attributes->size,
				  attributes->num_of_specs);
	int table = error != 0 ? error : place_rule(attributes, &description);

	if (table < 0)
		return table;

	struct rule rule = {
		.value = description.value,
		.destination = {command->context->id, qp->object.handle, qp->object.serial,
				site.client, qp->hears_own},
		.tag = description.tag,
		.port = port_number(port),
		.table = table,
		.has_tag = description.has_tag,
		.drop = description.drop,
	};

	if (description.has_counters) {
		struct flow_counters *counters = object_find(
			command->context, RDMAPMD_SIM_FLOW_COUNTERS, description.counters_handle);

		error = counters != NULL ? bind_counters(counters, command) : -EINVAL;
		if (error != 0)
			return error;
		rule.counter = counters->slot;
		object_depend(&flow->object, counters);
	}
	object_depend(&flow->object, qp);
	return steering_add(&shared->steering, &rule, &description.mask);
}

static void
release_flow(struct object *object)
{
	struct flow *flow = (struct flow *)object;

	/* A dead context's rules went with it. */
	if (flow->rule != 0 && context_alive(object->context))
		steering_remove(&shared->steering, flow->rule);
}

int
create_flow(struct command *command)
{
	if (command->in.size < sizeof(struct ib_uverbs_create_flow))
		return -EINVAL;
	if (!process_capable(CAP_NET_RAW))
		return -EPERM;

	struct flow *flow = command_create(command, RDMAPMD_SIM_FLOW, sizeof(*flow), release_flow);

	if (flow == NULL)
		return -ENOMEM;

	struct ib_uverbs_create_flow_resp response = {.flow_handle = flow->object.handle};
	int rule = build_flow(flow, command, command->in.data);

	if (rule < 0) {
		object_destroy(&flow->object);
		return rule;
	}
	flow->rule = rule;
	WRITE_PART(command->out, response);
	return 0;
}

int
destroy_flow(struct command *command)
{
	struct ib_uverbs_destroy_flow request;

	READ_PART(request, command->in);
	return object_destroy_handle(command->context, RDMAPMD_SIM_FLOW, request.flow_handle);
}
