/* SPDX-License-Identifier: BSD-3-Clause */
#include "action.h"

#include <search.h>

#include <rte_byteorder.h>

#include "destroy.h"

int
rdmapmd_counter_create(struct rdmapmd_tables *tables, struct rdmapmd_counter *counter)
{
	struct ibv_counter_attach_attr packets = {IBV_COUNTER_PACKETS, 0, 0};
	struct ibv_counter_attach_attr bytes = {IBV_COUNTER_BYTES, 1, 0};
	int ret;

	counter->verbs =
		ibv_create_counters(tables->device->context, &(struct ibv_counters_init_attr){0});
	if (counter->verbs == NULL)
		ret = errno;
	else
		ret = ibv_attach_counters_point_flow(counter->verbs, &packets, NULL)
			      ?: ibv_attach_counters_point_flow(counter->verbs, &bytes, NULL);
	tables->why = ret != 0 ? "cannot create a flow counter" : NULL;
	return -ret;
}

int
rdmapmd_counter_read(struct rdmapmd_counter *counter)
{
	return counter->rules != 0 ? -ibv_read_counters(counter->verbs, counter->counts, 2, 0) : 0;
}

void
rdmapmd_counter_destroy(const struct rdmapmd_tables *tables, struct rdmapmd_counter *counter)
{
	PMD_DESTROY(tables->name, ibv_destroy_counters, counter->verbs);
}

/* Linux's mlx5_ifc_set_action_in_bits, and those for add and copy. A length of 0 is 32. */
#define HW_REWRITE_OP(op) ((uint32_t)(op) << 28)
#define HW_REWRITE_BITS(bits, width) ((bits).field << 16 | ((bits).end - (width)) << 8)

bool
rdmapmd_rewrite_append(struct rdmapmd_edit_attr *attr, const struct rdmapmd_rewrite *command)
{
	bool copies = command->op == RDMAPMD_COPY_FIELD;
	uint32_t to = HW_REWRITE_BITS(command->to, command->width);
	uint32_t from = HW_REWRITE_BITS(command->from, command->width);
	uint32_t length = command->op == RDMAPMD_ADD_TO_FIELD ? 0 : command->width % 32;
	rte_be32_t words[] = {
		rte_cpu_to_be_32(HW_REWRITE_OP(command->op) | (copies ? from : to) | length),
		rte_cpu_to_be_32(copies ? to : command->value),
	};

	if (attr->size == RDMAPMD_MAX_REWRITES * sizeof(words))
		return false;
	memcpy(&attr->bytes[attr->size], words, sizeof(words));
	attr->size += sizeof(words);
	attr->kind = RDMAPMD_REWRITE;
	return true;
}

static struct ibv_flow_action *
create_edit(struct ibv_context *context, const struct rdmapmd_edit_attr *attr)
{
	static const enum mlx5dv_flow_action_packet_reformat_type reformats[] = {
		[RDMAPMD_DECAP_L2] = MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2,
		[RDMAPMD_DECAP_L3] = MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L3_TUNNEL_TO_L2,
		[RDMAPMD_ENCAP_L2] = MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L2_TUNNEL,
		[RDMAPMD_ENCAP_L3] = MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L3_TUNNEL,
	};
	enum mlx5dv_flow_table_type table =
		attr->egress ? MLX5DV_FLOW_TABLE_TYPE_NIC_TX : MLX5DV_FLOW_TABLE_TYPE_NIC_RX;
	uint64_t words[sizeof(attr->bytes) / sizeof(uint64_t) + 1];

	memcpy(words, attr->bytes, sizeof(attr->bytes));
	if (attr->kind == RDMAPMD_REWRITE)
		return mlx5dv_create_flow_action_modify_header(context, attr->size, words, table);
	return mlx5dv_create_flow_action_packet_reformat(
		context, attr->size, attr->size != 0 ? words : NULL, reformats[attr->kind], table);
}

static int
compare_edits(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rdmapmd_edit_attr));
}

int
rdmapmd_edit_get(struct rdmapmd_tables *tables, const struct rdmapmd_edit_attr *attr,
		 struct rdmapmd_edit **found)
{
	struct rdmapmd_edit **node = NULL;
	struct rdmapmd_edit *edit;
	int error;

	*found = NULL;
	if (attr->kind == RDMAPMD_EDIT_NONE)
		return 0;
	edit = calloc(1, sizeof(*edit));
	if (edit != NULL) {
		edit->attr = *attr;
		node = tsearch(edit, &tables->edits, compare_edits);
	}
	if (node == NULL || *node != edit)
		free(edit);
	if (node == NULL)
		return -ENOMEM;
	edit = *node;
	if (edit->users++ == 0)
		edit->verbs = create_edit(tables->device->context, attr);
	if (edit->verbs != NULL) {
		*found = edit;
		return 0;
	}
	error = errno;
	rdmapmd_edit_put(tables, edit);
	tables->why = "cannot create the rule's rewrite or reformat action";
	if (error != EOPNOTSUPP && error != EINVAL && error != EPROTONOSUPPORT && error != ENOTTY)
		return -error;
	tables->why = "this NIC or its firmware cannot edit frames in this way";
	return -ENOTSUP;
}

void
rdmapmd_edit_put(struct rdmapmd_tables *tables, struct rdmapmd_edit *edit)
{
	if (edit == NULL || --edit->users != 0)
		return;
	PMD_DESTROY(tables->name, ibv_destroy_flow_action, edit->verbs);
	tdelete(edit, &tables->edits, compare_edits);
	free(edit);
}
