/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow_action.h"

#include "core/port.h"

#define MAX_COUNTER_POINTS 2
/* Linux makes nothing in the NIC to decapsulate, so all such actions are equal. */
#define DECAP_PLACE (MAX_FLOW_ACTIONS - 1)

struct flow_counters {
	struct object object;
	uint32_t place; /* In the shared state; 0 until a rule first uses these counters. */
	uint32_t point_count;
	struct mlx5_ib_flow_counters_desc points[MAX_COUNTER_POINTS];
};

struct flow_edit {
	struct object object;
	uint32_t place;
	bool egress;
};

/* Returns one of the places from 1 to count - 1, or 0 if all have owners. */
static uint32_t
take_place(uint8_t *owners, size_t count)
{
	uint8_t *owner = memchr(owners + 1, 0, count - 1);

	if (owner == NULL)
		return 0;
	*owner = site.client + 1;
	return owner - owners;
}

static void
release_counters(struct object *object)
{
	shared->counter_owners[((struct flow_counters *)object)->place] = 0;
}

int
flow_counters_create(struct context *context)
{
	struct object *counters = object_create(context, object_port_number(&context->object),
						RDMAPMD_SIM_FLOW_COUNTERS,
						sizeof(struct flow_counters), release_counters);

	return counters != NULL ? (int)counters->handle : -ENOMEM;
}

int
flow_counters_read(struct context *context, uint32_t handle, uint64_t *values, size_t count)
{
	const struct flow_counters *counters =
		object_find(context, RDMAPMD_SIM_FLOW_COUNTERS, handle);

	/* Linux reads only counters that a rule is using. */
	if (counters == NULL || counters->object.users == 0)
		return -EINVAL;

	const struct volume *volume = &shared->flow_counters[counters->place];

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

/* The first rule to use a set of counters says what they count. */
int
flow_use_counters(struct object *flow, struct rule *rule, uint32_t handle,
		  const struct command *command)
{
	struct flow_counters *counters =
		object_find(flow->context, RDMAPMD_SIM_FLOW_COUNTERS, handle);
	struct mlx5_ib_create_flow header;
	struct mlx5_ib_flow_counters_data data = {0};

	READ_PART(header, command->driver_in);
	if (header.ncounters_data > 0 && command->driver_in.size >= sizeof(header) + sizeof(data))
		memcpy(&data, (uint8_t *)command->driver_in.data + sizeof(header), sizeof(data));
	if (counters == NULL || data.ncounters > MAX_COUNTER_POINTS ||
	    (data.ncounters == 0) != (counters->object.users > 0))
		return -EINVAL;
	if (data.ncounters > 0) {
		counters->point_count = data.ncounters;
		memcpy(counters->points, data.counters_data,
		       data.ncounters * sizeof(counters->points[0]));
	}
	if (counters->place == 0) {
		counters->place = take_place(shared->counter_owners, MAX_FLOW_COUNTERS);
		shared->flow_counters[counters->place] = (struct volume){0};
	}
	rule->counter = counters->place;
	object_depend(flow, counters);
	return counters->place != 0 ? 0 : -ENOMEM;
}

static int
refuse(const char *reason)
{
	remark("firmware refuses a command: %s", reason);
	return -EINVAL;
}

static void
release_edit(struct object *object)
{
	shared->edit_owners[((struct flow_edit *)object)->place] = 0;
}

static int
create_edit(struct context *context, enum edit_kind kind, bool egress, struct bytes data)
{
	struct edit edit;
	const char *mistake = edit_init(&edit, kind, data.data, data.size);

	if (mistake != NULL)
		return refuse(mistake);

	struct flow_edit *action =
		object_create(context, object_port_number(&context->object),
			      RDMAPMD_SIM_FLOW_ACTION, sizeof(*action), release_edit);

	if (action == NULL)
		return -ENOMEM;
	action->egress = egress;
	action->place =
		kind == EDIT_DECAP ? DECAP_PLACE : take_place(shared->edit_owners, DECAP_PLACE);
	if (action->place == 0) {
		object_destroy(&action->object);
		return -ENOMEM;
	}
	shared->edits[action->place] = edit;
	return (int)action->object.handle;
}

/* Linux's mlx5_ib_create_modify_header() and mlx5_cmd_modify_header_alloc(). */
int
flow_rewrite_create(struct context *context, uint32_t table_type, struct bytes commands)
{
	if (commands.size == 0 || commands.size % REWRITE_COMMAND_SIZE != 0)
		return -EINVAL;
	if (!nic_profile()->edits || table_type > MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX ||
	    commands.size / REWRITE_COMMAND_SIZE > MAX_REWRITE_COMMANDS)
		return -EOPNOTSUPP;
	return create_edit(context, EDIT_REWRITE, table_type == MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX,
			   commands);
}

/* Linux's mlx5_ib_flow_action_packet_reformat_valid(). */
int
flow_reformat_create(struct context *context, uint32_t table_type, uint32_t reformat_type,
		     struct bytes header)
{
	static const enum edit_kind kinds[] = {
		[MLX5_IB_UAPI_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2] = EDIT_DECAP,
		[MLX5_IB_UAPI_FLOW_ACTION_PACKET_REFORMAT_TYPE_L3_TUNNEL_TO_L2] = EDIT_DECAP_L3,
		[MLX5_IB_UAPI_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L2_TUNNEL] = EDIT_ENCAP,
		[MLX5_IB_UAPI_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L3_TUNNEL] = EDIT_ENCAP_L3,
	};

	if (!nic_profile()->edits || reformat_type >= ARRAY_SIZE(kinds))
		return -EOPNOTSUPP;

	bool egress = kinds[reformat_type] >= EDIT_ENCAP;

	if (table_type !=
	    (egress ? MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX : MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX))
		return -EOPNOTSUPP;
	return create_edit(context, kinds[reformat_type], egress, header);
}

/* Linux's parse_flow_flow_action(), and then firmware. */
int
flow_use_edits(struct object *flow, struct rule *rule, const uint32_t *handles, size_t count)
{
	bool egress = rule->table >= TABLE_EGRESS;

	for (size_t i = 0; i < count; i++) {
		struct flow_edit *action =
			object_find(flow->context, RDMAPMD_SIM_FLOW_ACTION, handles[i]);

		if (action == NULL)
			return -EINVAL;

		uint32_t *place = shared->edits[action->place].kind == EDIT_REWRITE
					  ? &rule->rewrite
					  : &rule->reformat;

		if (*place != 0)
			return -EINVAL;
		if (action->egress != egress)
			return refuse("a rule's action was made for the other direction");
		*place = action->place;
		object_depend(flow, action);
	}
	/* The e-switch has the NIC's tunnels to itself, unless its encap mode is changed. */
	if (rule->reformat != 0 && shared->config.host == HOST_SWITCHDEV)
		return refuse("a rule's table was not made for tunnels");

	const char *mistake =
		edits_check(edit_at(rule->reformat), edit_at(rule->rewrite), egress, rule->drop);

	return mistake != NULL ? refuse(mistake) : 0;
}
