/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables.h"

#include <search.h>
#include <stdlib.h>

#include "core/edit.h"

#define ANY_INDEX UINT32_MAX
#define MATCH_SECTION 64
#define MATCH_SECTIONS 8

enum {
	TABLE_VPORT = FIELD(0x50, 16),
	TABLE_TYPE = FIELD(0x80, 8),
	TABLE_NUMBER = FIELD(0xa8, 24),
	TABLE_REFORMATS = FIELD(0xc0, 1),
	TABLE_DECAPS = FIELD(0xc1, 1),
	TABLE_MISS_ACTION = FIELD(0xc4, 4),
	TABLE_LEVEL = FIELD(0xc8, 8),
	TABLE_LOG_SIZE = FIELD(0xd8, 8),
	TABLE_MISS = FIELD(0xe8, 24),
	TABLE_BOND_NEXT = FIELD(0x108, 24),

	GROUP_NUMBER = FIELD(0xc0, 32),
	GROUP_FIRST = FIELD(0xe0, 32),
	GROUP_LAST = FIELD(0x120, 32),
	GROUP_SECTIONS = FIELD(0x1f8, 8),
	GROUP_MASK = AT(0x200),

	ENTRY_ANY_LEVEL = FIELD(0xc0, 1),
	ENTRY_INDEX = FIELD(0x100, 32),
	ENTRY_GROUP = FIELD(0x220, 32),
	ENTRY_TAG = FIELD(0x248, 24),
	ENTRY_ACTIONS = FIELD(0x270, 16),
	ENTRY_DESTINATIONS = FIELD(0x288, 24),
	ENTRY_COUNTERS = FIELD(0x2a8, 24),
	ENTRY_REFORMAT = FIELD(0x2c0, 32),
	ENTRY_MODIFY_HEADER = FIELD(0x2e0, 32),
	ENTRY_VALUE = AT(0x400),
	ENTRY_LIST = AT(0x1a00),

	COUNTER_CLEAR = FIELD(0xc0, 1),
	COUNTER_COUNT = FIELD(0xd0, 16),
	COUNTER_FIRST = FIELD(0xe0, 32),
	COUNTER_VALUES = AT(0x80),
	COUNTER_PACKETS = FIELD(0x0, 64),
	COUNTER_BYTES = FIELD(0x40, 64),

	MODIFY_TABLE_TYPE = FIELD(0x60, 8),
	MODIFY_COUNT = FIELD(0x78, 8),
	MODIFY_COMMANDS = AT(0x80),
	MODIFY_TYPE = FIELD(0x80, 4),
	MODIFY_FIELD = FIELD(0x84, 12),
	MODIFY_OFFSET = FIELD(0x93, 5),
	MODIFY_VALUE = FIELD(0xa0, 32),

	REFORMAT_TYPE = FIELD(0xe0, 8),
	REFORMAT_SIZE = FIELD(0xf6, 10),
	REFORMAT_DATA = AT(0x110),
};

enum {
	TYPE_NIC_RECEIVE = 0,
	TYPE_NIC_TRANSMIT = 1,
	TYPE_INGRESS_ACL = 3,
	TYPE_FDB = 4,
	MISS_FORWARD = 1,
	MODIFIER_BOND_TABLE = 1,
	MODIFIER_NO_ROOT = 1,
	MODIFY_SET = 1,
	REGISTER_C0 = 0x51,
	FIRST_REFORMAT_TYPE = 2, /* Linux's MLX5_REFORMAT_TYPE_L2_TO_L2_TUNNEL. */
	ACTION_ALLOW = 1,
	KNOWN_ACTIONS = ACTION_ALLOW | ACTION_DROP | ACTION_FORWARD | ACTION_COUNT |
			ACTION_REFORMAT | ACTION_DECAP | ACTION_MODIFY_HEADER,
};

struct flow_group {
	struct object object;
	struct flow_table *table;
	union match mask;
	uint32_t first;
	uint32_t last;
	void *by_value;
	struct flow_entry *entries[];
};

/* A modify-header or packet-reformat context. */
struct edit_context {
	struct object object;
	struct edit edit;
	uint32_t table_type;
	uint32_t metadata;
};

static int
compare_entries(const void *left, const void *right)
{
	const struct flow_entry *a = left;
	const struct flow_entry *b = right;
	int order = memcmp(a->value.words, b->value.words, sizeof(a->value.words));

	if (order != 0 || a->index == ANY_INDEX)
		return order;
	return (a->index > b->index) - (a->index < b->index);
}

const struct flow_entry *
table_lookup(const struct flow_table *table, const union match *fields)
{
	struct flow_entry wanted = {.index = ANY_INDEX};

	for (unsigned int i = 0; i < table->group_count; i++) {
		const struct flow_group *group = table->groups[i];

		for (unsigned int word = 0; word < MATCH_WORDS; word++)
			wanted.value.words[word] = fields->words[word] & group->mask.words[word];

		struct flow_entry **found = tfind(&wanted, &group->by_value, compare_entries);

		if (found != NULL)
			return *found;
	}
	return NULL;
}

static struct flow_table *
named_table(const struct command *command)
{
	return object_find(command->function, KIND_FLOW_TABLE, get(command->in, TABLE_NUMBER));
}

static void
set_miss(struct flow_table *table, const uint8_t *in)
{
	if (table->parts_bond)
		table->miss = get(in, TABLE_BOND_NEXT);
	else
		table->miss = get(in, TABLE_MISS_ACTION) == MISS_FORWARD ? get(in, TABLE_MISS) : 0;
}

static void
release_table(struct object *object)
{
	struct function *function = object->function;

	free(((struct flow_table *)object)->groups);
	if (function->receive_root == object->number)
		function->receive_root = 0;
	if (function->transmit_root == object->number)
		function->transmit_root = 0;
	if (function->fdb_root == object->number)
		function->fdb_root = 0;
	if (function->own_ingress_root == object->number)
		function->own_ingress_root = 0;
	for (unsigned int i = 0; i < MAX_PORTS; i++)
		if (function->ingress_roots[i] == object->number)
			function->ingress_roots[i] = 0;
}

enum status
create_flow_table(const struct command *command)
{
	struct flow_table *table =
		object_create(command, KIND_FLOW_TABLE, sizeof(*table), release_table);

	if (table == NULL)
		return STATUS_LIMIT;
	table->type = get(command->in, TABLE_TYPE);
	table->level = get(command->in, TABLE_LEVEL);
	table->size = 1U << MIN(get(command->in, TABLE_LOG_SIZE), 31);
	table->tunnel_actions = get(command->in, TABLE_REFORMATS) * ACTION_REFORMAT |
				get(command->in, TABLE_DECAPS) * ACTION_DECAP;
	table->parts_bond = command->modifier == MODIFIER_BOND_TABLE;
	set_miss(table, command->in);
	return STATUS_OK;
}

enum status
modify_flow_table(const struct command *command)
{
	struct flow_table *table = named_table(command);

	if (table == NULL)
		return STATUS_BAD_RESOURCE;
	set_miss(table, command->in);
	return STATUS_OK;
}

enum status
destroy_flow_table(const struct command *command)
{
	return object_destroy(command->function, KIND_FLOW_TABLE, get(command->in, TABLE_NUMBER));
}

enum status
set_flow_table_root(const struct command *command)
{
	struct function *function = command->function;
	uint32_t root = command->modifier == MODIFIER_NO_ROOT ? 0 : get(command->in, TABLE_NUMBER);
	uint32_t type = get(command->in, TABLE_TYPE);
	int port = vport_port(function, get(command->in, TABLE_VPORT));

	if (type == TYPE_NIC_RECEIVE)
		function->receive_root = root;
	else if (type == TYPE_NIC_TRANSMIT)
		function->transmit_root = root;
	else if (type == TYPE_FDB)
		function->fdb_root = root;
	else if (type == TYPE_INGRESS_ACL && get(command->in, TABLE_VPORT) == 0)
		function->own_ingress_root = root;
	else if (type == TYPE_INGRESS_ACL && port >= 0)
		function->ingress_roots[port] = root;
	return STATUS_OK;
}

/* The place of the first group that ends at or after an entry's index. */
static unsigned int
group_place(const struct flow_table *table, uint32_t index)
{
	unsigned int low = 0;

	for (unsigned int high = table->group_count; low < high;) {
		unsigned int middle = (low + high) / 2;

		if (table->groups[middle]->last < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
count_users(const struct flow_entry *entry, int change)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(entry->contexts); i++)
		if (entry->contexts[i] != NULL)
			entry->contexts[i]->users += change;
	for (unsigned int i = 0; i < entry->destination_count; i++)
		if (entry->destinations[i].object != NULL)
			entry->destinations[i].object->users += change;
}

static void
remove_entry(struct flow_group *group, uint32_t index)
{
	struct flow_entry *entry = group->entries[index - group->first];

	if (entry == NULL)
		return;
	tdelete(entry, &group->by_value, compare_entries);
	count_users(entry, -1);
	group->object.users--;
	group->entries[index - group->first] = NULL;
	free(entry);
}

static void
release_group(struct object *object)
{
	struct flow_group *group = (struct flow_group *)object;
	struct flow_table *table = group->table;
	unsigned int place = group_place(table, group->first);

	for (uint32_t index = group->first; object->users > 0; index++)
		remove_entry(group, index);
	memmove(table->groups + place, table->groups + place + 1,
		(--table->group_count - place) * sizeof(void *));
}

static bool
read_mask(union match *mask, const uint8_t *in)
{
	uint8_t bytes[MATCH_SECTIONS * MATCH_SECTION] = {0};

	for (size_t i = 0; i < MATCH_SECTIONS; i++)
		if (get(in, GROUP_SECTIONS) >> i & 1)
			memcpy(bytes + i * MATCH_SECTION, in + GROUP_MASK + i * MATCH_SECTION,
			       MATCH_SECTION);
	memcpy(mask, bytes, sizeof(*mask));
	for (size_t i = sizeof(*mask); i < sizeof(bytes); i++)
		if (bytes[i] != 0)
			return false;
	return match_is_supported(mask, !quirk(QUIRK_NO_FLEX_PARSER));
}

enum status
create_flow_group(const struct command *command)
{
	struct flow_table *table = named_table(command);
	uint32_t first = get(command->in, GROUP_FIRST);
	uint32_t last = get(command->in, GROUP_LAST);
	union match mask;

	if (table == NULL)
		return STATUS_BAD_RESOURCE;

	unsigned int place = group_place(table, first);

	if (first > last || last >= table->size ||
	    (place < table->group_count && table->groups[place]->first <= last))
		return refuse(STATUS_BAD_PARAMETER, "a flow group's entries are not free");
	if (!read_mask(&mask, command->in))
		return STATUS_BAD_PARAMETER;

	struct flow_group *group =
		object_create(command, KIND_FLOW_GROUP,
			      sizeof(*group) + (last - first + 1) * sizeof(void *), release_group);

	if (group == NULL)
		return STATUS_LIMIT;
	object_use(&group->object, 0, table);
	group->table = table;
	group->mask = mask;
	group->first = first;
	group->last = last;
	table->groups = reallocarray(table->groups, table->group_count + 1, sizeof(void *));
	if (table->groups == NULL)
		abort();
	memmove(table->groups + place + 1, table->groups + place,
		(table->group_count++ - place) * sizeof(void *));
	table->groups[place] = group;
	return STATUS_OK;
}

enum status
destroy_flow_group(const struct command *command)
{
	return object_destroy(command->function, KIND_FLOW_GROUP, get(command->in, GROUP_NUMBER));
}

/* Returns NULL, or what is wrong. */
static const char *
read_destinations(struct flow_entry *entry, const struct command *command,
		  const struct flow_table *table)
{
	for (unsigned int i = 0; i < entry->destination_count; i++) {
		struct flow_destination *to = &entry->destinations[i];
		uint32_t word = load32(command->in + ENTRY_LIST + 8 * (size_t)i);

		to->type = i < get(command->in, ENTRY_DESTINATIONS) ? word >> 24 : TO_COUNTER;
		to->number = word & 0xffffff;
		if (to->type == TO_TIR || to->type == TO_COUNTER) {
			to->object = object_find(command->function,
						 to->type == TO_TIR ? KIND_TIR : KIND_FLOW_COUNTER,
						 to->number);
			if (to->object == NULL)
				return "a flow entry's TIR or counter does not exist";
		} else if (to->type == TO_TABLE) {
			const struct flow_table *next =
				object_find(command->function, KIND_FLOW_TABLE, to->number);

			if (next == NULL ||
			    (next->level <= table->level && !get(command->in, ENTRY_ANY_LEVEL)))
				return "a flow entry leads to no table of a higher level";
		}
	}
	return NULL;
}

static const char *
read_edits(struct flow_entry *entry, const struct command *command, const struct flow_table *table)
{
	static const struct edit decap = {.kind = EDIT_DECAP};
	struct edit_context *context;

	if (entry->actions & (ACTION_REFORMAT | ACTION_DECAP) & ~table->tunnel_actions)
		return "a rule's table was not made for tunnels";
	if (entry->actions & ACTION_REFORMAT) {
		context = object_find(command->function, KIND_REFORMAT,
				      get(command->in, ENTRY_REFORMAT));
		if (context == NULL || (entry->actions & ACTION_DECAP))
			return "a rule's reformat does not exist, or it has two";
		entry->contexts[0] = &context->object;
		entry->reformat = &context->edit;
	} else if (entry->actions & ACTION_DECAP) {
		entry->reformat = &decap;
	}
	if (entry->actions & ACTION_MODIFY_HEADER) {
		context = object_find(command->function, KIND_MODIFY_HEADER,
				      get(command->in, ENTRY_MODIFY_HEADER));
		if (context == NULL || context->table_type != table->type)
			return "a rule's action was made for the other direction";
		entry->contexts[1] = &context->object;
		entry->rewrite = context->edit.size > 0 ? &context->edit : NULL;
		entry->metadata = context->metadata;
	}
	return edits_check(entry->reformat, entry->rewrite, table->type == TYPE_NIC_TRANSMIT,
			   entry->actions & ACTION_DROP);
}

static const char *
read_entry(struct flow_entry *entry, const struct command *command, const struct flow_group *group)
{
	memcpy(&entry->value, command->in + ENTRY_VALUE, sizeof(entry->value));
	for (unsigned int word = 0; word < MATCH_WORDS; word++)
		entry->value.words[word] &= group->mask.words[word];
	entry->index = get(command->in, ENTRY_INDEX);
	entry->tag = get(command->in, ENTRY_TAG);
	entry->actions = get(command->in, ENTRY_ACTIONS);
	if (entry->actions & ~KNOWN_ACTIONS)
		return "the model has no such flow action";
	if ((entry->actions & ACTION_DROP) && (entry->actions & ACTION_FORWARD))
		return "a flow entry both drops and forwards";
	if (entry->tag != 0 && group->table->type == TYPE_NIC_TRANSMIT)
		return "a transmit rule has a tag";
	return read_edits(entry, command, group->table)
		       ?: read_destinations(entry, command, group->table);
}

enum status
set_flow_entry(const struct command *command)
{
	struct flow_group *group =
		object_find(command->function, KIND_FLOW_GROUP, get(command->in, ENTRY_GROUP));
	uint32_t index = get(command->in, ENTRY_INDEX);
	uint32_t count = get(command->in, ENTRY_DESTINATIONS) + get(command->in, ENTRY_COUNTERS);

	if (group == NULL || group->table != named_table(command) || index < group->first ||
	    index > group->last || ENTRY_LIST + 8 * count > command->in_size)
		return refuse(STATUS_BAD_PARAMETER, "a flow entry is not in its group");
	if ((group->entries[index - group->first] != NULL) != (command->modifier != 0))
		return refuse(STATUS_BAD_STATE, "a new flow entry exists, or an old one does not");

	struct flow_entry *entry =
		zeroed(0, sizeof(*entry) + count * sizeof(entry->destinations[0]));

	entry->destination_count = count;

	const char *mistake = read_entry(entry, command, group);

	if (mistake != NULL) {
		free(entry);
		return refuse(STATUS_BAD_PARAMETER, mistake);
	}
	remove_entry(group, index);
	if (tsearch(entry, &group->by_value, compare_entries) == NULL)
		abort();
	count_users(entry, 1);
	group->object.users++;
	group->entries[index - group->first] = entry;
	return STATUS_OK;
}

enum status
delete_flow_entry(const struct command *command)
{
	struct flow_table *table = named_table(command);
	uint32_t index = get(command->in, ENTRY_INDEX);
	unsigned int place = table != NULL ? group_place(table, index) : 0;

	if (table == NULL || place == table->group_count || table->groups[place]->first > index)
		return refuse(STATUS_BAD_RESOURCE, "it deletes a flow entry that does not exist");
	remove_entry(table->groups[place], index);
	return STATUS_OK;
}

unsigned int
tables_count_rules(const struct function *function)
{
	const struct flow_group *group;
	const struct object *tir;
	unsigned int count = 0;

	for (uint32_t at = 0; (tir = object_next(function, KIND_TIR, &at)) != NULL;)
		count += tir->uid != 0 ? tir->users : 0;
	for (uint32_t at = 0; (group = object_next(function, KIND_FLOW_GROUP, &at)) != NULL;) {
		uint32_t left = group->table->type == TYPE_NIC_RECEIVE ? group->object.users : 0;

		count += group->table->type == TYPE_NIC_TRANSMIT ? group->object.users : 0;
		for (struct flow_entry *const *entry = group->entries; left > 0; entry++) {
			left -= *entry != NULL;
			count += *entry != NULL && ((*entry)->actions & ACTION_DROP);
		}
	}
	return count;
}

unsigned int
tables_count_edits(const struct function *function)
{
	const struct edit_context *context;
	unsigned int count = 0;

	for (enum kind kind = KIND_MODIFY_HEADER; kind <= KIND_REFORMAT; kind++)
		for (uint32_t at = 0; (context = object_next(function, kind, &at)) != NULL;)
			count += context->edit.size > 0;
	return count;
}

enum status
alloc_flow_counter(const struct command *command)
{
	return object_create(command, KIND_FLOW_COUNTER, sizeof(struct firmware_counter), NULL)
		       ? STATUS_OK
		       : STATUS_LIMIT;
}

enum status
query_flow_counter(const struct command *command)
{
	uint32_t count = MAX(get(command->in, COUNTER_COUNT), 1);

	for (size_t i = 0; i < count && COUNTER_VALUES + 16 * (i + 1) <= command->out_size; i++) {
		struct firmware_counter *counter = object_find(command->function, KIND_FLOW_COUNTER,
							       get(command->in, COUNTER_FIRST) + i);

		if (counter == NULL)
			continue;
		put(command->out + COUNTER_VALUES + 16 * i, COUNTER_PACKETS,
		    counter->volume.packets);
		put(command->out + COUNTER_VALUES + 16 * i, COUNTER_BYTES, counter->volume.bytes);
		if (get(command->in, COUNTER_CLEAR))
			counter->volume = (struct volume){0};
	}
	return STATUS_OK;
}

static enum status
create_context(const struct command *command, enum kind kind, const struct edit_context *model)
{
	struct edit_context *context = object_create(command, kind, sizeof(*context), NULL);

	if (context == NULL)
		return STATUS_LIMIT;
	context->edit = model->edit;
	context->table_type = model->table_type;
	context->metadata = model->metadata;
	return STATUS_OK;
}

/* The e-switch notes a frame's vport in register C0. The model has no other register. */
enum status
alloc_modify_header(const struct command *command)
{
	const uint8_t *in = command->in;
	struct edit_context context = {.table_type = get(in, MODIFY_TABLE_TYPE)};
	const char *mistake = NULL;

	if (context.table_type <= TYPE_NIC_TRANSMIT)
		mistake = edit_init(&context.edit, EDIT_REWRITE, in + MODIFY_COMMANDS,
				    get(in, MODIFY_COUNT) * REWRITE_COMMAND_SIZE);
	else if (get(in, MODIFY_COUNT) == 1 && get(in, MODIFY_TYPE) == MODIFY_SET &&
		 get(in, MODIFY_FIELD) == REGISTER_C0)
		context.metadata = get(in, MODIFY_VALUE) << get(in, MODIFY_OFFSET);
	else
		return STATUS_BAD_PARAMETER;
	return mistake != NULL ? refuse(STATUS_BAD_PARAMETER, mistake)
			       : create_context(command, KIND_MODIFY_HEADER, &context);
}

enum status
alloc_reformat(const struct command *command)
{
	static const enum edit_kind kinds[] = {EDIT_ENCAP, EDIT_DECAP_L3, EDIT_ENCAP_L3};
	uint64_t type = get(command->in, REFORMAT_TYPE) - FIRST_REFORMAT_TYPE;
	struct edit_context context = {0};
	const char *mistake = "the model has no such reformat";

	if (type < ARRAY_SIZE(kinds))
		mistake = edit_init(&context.edit, kinds[type], command->in + REFORMAT_DATA,
				    get(command->in, REFORMAT_SIZE));
	return mistake != NULL ? refuse(STATUS_BAD_PARAMETER, mistake)
			       : create_context(command, KIND_REFORMAT, &context);
}
