/* SPDX-License-Identifier: BSD-3-Clause */
#include "template.h"

#include <search.h>
#include <stdlib.h>

#include "os/compat.h"

#define MAX_PARTS 64 /* items or actions in a template */

#define ITEM(name) RTE_FLOW_ITEM_TYPE_##name
#define ACTION(name) RTE_FLOW_ACTION_TYPE_##name

enum kind {
	PATTERN,
	ACTIONS,
	TABLE,
	RULE
};

/* A template, a table or a rule. It cannot be destroyed while another one uses it. */
struct object {
	const void *handle; /* what the application calls it */
	enum kind kind;
	uint32_t users;
	struct rte_flow_attr attr;  /* of a table */
	unsigned int pattern_count; /* of a table, whose actions templates follow its patterns */
	uint64_t by_rule; /* a bit for each action of a template whose value each rule gives */
	unsigned int count;
	union {
		void *copy; /* a template's items or actions, each in an allocation of its own */
		struct object *used; /* a table's templates, or a rule's table */
	} parts[];
};

static int
compare_handles(const void *a, const void *b)
{
	const struct object *x = a, *y = b;

	return x->kind != y->kind ? (int)x->kind - (int)y->kind
				  : (x->handle > y->handle) - (x->handle < y->handle);
}

static struct object *
find(struct rdmapmd_port *port, enum kind kind, const void *handle)
{
	struct object key = {.handle = handle, .kind = kind};
	struct object **found = tfind(&key, &port->steering.templates, compare_handles);

	return found != NULL ? *found : NULL;
}

static void
object_free(void *node)
{
	struct object *object = node;

	for (unsigned int i = 0; object->kind <= ACTIONS && i < object->count; i++)
		free(object->parts[i].copy);
	free(object);
}

/* Without a @handle, the object is its own. Its parts are for the caller to add. */
static struct object *
object_create(struct rdmapmd_port *port, enum kind kind, const void *handle, unsigned int parts,
	      struct rte_flow_error *error)
{
	struct object *object = calloc(1, sizeof(*object) + parts * sizeof(object->parts[0]));

	if (object != NULL) {
		object->handle = handle ?: object;
		object->kind = kind;
		if (tsearch(object, &port->steering.templates, compare_handles) != NULL)
			return object;
	}
	free(object);
	rdmapmd_flow_fail(error, ENOMEM, "out of memory");
	return NULL;
}

static void
object_use(struct object *user, struct object *used)
{
	user->parts[user->count++].used = used;
	used->users++;
}

static int
object_destroy(struct rdmapmd_port *port, enum kind kind, const void *handle,
	       struct rte_flow_error *error)
{
	struct object *object = find(port, kind, handle);

	if (object == NULL)
		return rdmapmd_flow_fail(error, ENOENT, "the port has no such template or table");
	if (object->users != 0)
		return rdmapmd_flow_fail(error, EBUSY,
					 kind == TABLE
						 ? "the table has rules: destroy them first"
						 : "a table uses the template: destroy it first");
	for (unsigned int i = 0; kind >= TABLE && i < object->count; i++)
		object->parts[i].used->users--;
	tdelete(object, &port->steering.templates, compare_handles);
	object_free(object);
	return 0;
}

/* Returns the handle of an object whose parts were added with this @result, or destroys it. */
static void *
finish(struct rdmapmd_port *port, struct object *object, int result)
{
	if (result != 0 && object != NULL)
		object_destroy(port, object->kind, object, NULL);
	return result == 0 ? object : NULL;
}

void
rdmapmd_template_forget(struct rdmapmd_port *port, const struct rte_flow *flow)
{
	if (find(port, RULE, flow) != NULL)
		object_destroy(port, RULE, flow, NULL);
}

void
rdmapmd_templates_free(struct rdmapmd_port *port)
{
	tdestroy(port->steering.templates, object_free);
}

/* Adds a copy of the item or action @part to a template, with @spare bytes at its end. */
static void *
add_part(struct object *template, const void *part, size_t spare, void **end,
	 struct rte_flow_error *error)
{
	enum rte_flow_conv_op op =
		template->kind == PATTERN ? RTE_FLOW_CONV_OP_ITEM : RTE_FLOW_CONV_OP_ACTION;
	int size = rte_flow_conv(op, NULL, 0, part, error);
	void *copy;

	if (size < 0)
		return NULL;
	if (template->count == MAX_PARTS) {
		rdmapmd_flow_fail(error, E2BIG, "a template can have 64 items or actions");
		return NULL;
	}
	copy = calloc(1, size + spare);
	if (copy == NULL) {
		rdmapmd_flow_fail(error, ENOMEM, "out of memory");
		return NULL;
	}
	rte_flow_conv(op, copy, size, part, error);
	*end = RTE_PTR_ADD(copy, size);
	return template->parts[template->count++].copy = copy;
}

static bool
is_zero(const uint8_t *bytes, ptrdiff_t size)
{
	while (size > 0 && bytes[size - 1] == 0)
		size--;
	return size <= 0;
}

/* The copy has a mask only if the item matches on a field, and `last` only if a rule gives that. */
static int
add_item(struct object *template, const struct rte_flow_item *item, struct rte_flow_error *error)
{
	struct rte_flow_item bare = {.type = item->type, .mask = item->mask}, *copy;
	void *end;

	/* Their masks hold pointers, and cannot be copied without a spec. */
	if (item->type == ITEM(RAW) || item->type == ITEM(FLEX) || item->type == ITEM(GENEVE_OPT))
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, item,
					  "the NIC cannot match this item");
	copy = add_part(template, &bare, 0, &end, error);
	if (copy == NULL)
		return -rte_errno;
	if (copy->mask != NULL && is_zero(copy->mask, RTE_PTR_DIFF(end, copy->mask)))
		copy->mask = NULL;
	copy->last = item->last != NULL ? copy->mask : NULL;
	return 0;
}

struct rte_flow_pattern_template *
rdmapmd_pattern_template_create(struct rte_eth_dev *dev,
				const struct rte_flow_pattern_template_attr *attr,
				const struct rte_flow_item items[], struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct object *template = object_create(port, PATTERN, NULL, MAX_PARTS, error);
	int ret = template != NULL ? 0 : -ENOMEM;
	size_t count = 0;

	/* Relaxed matching skips unmasked items, but those before a masked one locate it. */
	for (size_t i = 0; items[i].type != ITEM(END); i++)
		if (items[i].mask != NULL || !attr->relaxed_matching)
			count = i + 1;
	for (size_t i = 0; i < count && ret == 0; i++)
		ret = add_item(template, &items[i], error);
	return finish(port, template, ret);
}

/* Does @mask make the action's value the template's? Else each rule gives it. As in net_mlx5. */
static bool
is_constant(const struct rte_flow_action *action, const struct rte_flow_action *mask)
{
	const struct rte_flow_action_modify_field *modify = action->conf, *modify_mask = mask->conf;
	const struct rte_flow_action_raw_encap *encap_mask = mask->conf;
	int size;

	if (action->conf == NULL)
		return false;
	switch (action->type) {
	case ACTION(RAW_DECAP):
	case ACTION(SEND_TO_KERNEL):
		return true;
	case ACTION(RSS):
	case ACTION(VXLAN_ENCAP):
	case ACTION(NVGRE_ENCAP):
		return mask->conf != NULL;
	case ACTION(RAW_ENCAP):
		return encap_mask != NULL && encap_mask->data != NULL;
	case ACTION(MODIFY_FIELD):
		if (modify->src.field != RTE_FLOW_FIELD_VALUE &&
		    modify->src.field != RTE_FLOW_FIELD_POINTER)
			return true;
		return modify_mask != NULL &&
		       !is_zero(modify_mask->src.value, sizeof(modify_mask->src.value));
	default:
		/* A copy of the mask would have the action, and then its configuration. */
		size = rte_flow_conv(RTE_FLOW_CONV_OP_ACTION, NULL, 0, mask, NULL);
		return !is_zero(mask->conf, size - (int)sizeof(*mask));
	}
}

/* Returns where an action points at bytes that rte_flow_conv() does not copy, or NULL. */
static void *
find_data(const struct rte_flow_action *action, size_t *size)
{
	struct rte_flow_action_modify_field *modify = (void *)(uintptr_t)action->conf;
	struct rte_flow_action_raw_encap *encap = (void *)modify;
	struct rte_flow_action_raw_decap *decap = (void *)modify;

	if (action->type == ACTION(RAW_ENCAP) && encap->data != NULL) {
		*size = encap->size;
		return &encap->data;
	}
	if (action->type == ACTION(RAW_DECAP) && decap->data != NULL) {
		*size = decap->size;
		return &decap->data;
	}
	if (action->type == ACTION(MODIFY_FIELD) && modify->src.field == RTE_FLOW_FIELD_POINTER &&
	    modify->src.pvalue != NULL) {
		*size = RTE_ALIGN_CEIL((size_t)modify->width, CHAR_BIT) / CHAR_BIT;
		return &modify->src.pvalue;
	}
	return NULL;
}

static int
add_action(struct object *template, const struct rte_flow_action *action,
	   const struct rte_flow_action *mask, struct rte_flow_error *error)
{
	const struct rte_flow_action_rss *rss = action->conf;
	struct rte_flow_action kept = *action, *copy;
	size_t size = 0;
	bool constant;
	void *end, *data;

	if (action->type == ACTION(INDIRECT))
		return rdmapmd_flow_fail(error, ENOTSUP, "there are no indirect actions");
	if (mask->type != action->type)
		return rdmapmd_flow_fail(
			error, EINVAL, "the masks must have the actions' types, in the same order");
	constant = is_constant(action, mask);
	if (constant && action->type == ACTION(RSS) && rss->queue == NULL)
		return rdmapmd_flow_fail(error, EINVAL, "a masked rss action needs its queues");
	/* Of these two, a rule gives only the bytes. */
	if (!constant && action->type != ACTION(RAW_ENCAP) && action->type != ACTION(MODIFY_FIELD))
		kept.conf = NULL;
	data = constant ? find_data(action, &size) : NULL;
	if (size > UINT8_MAX)
		return rdmapmd_flow_fail(error, ENOTSUP, "the action's data is too long");
	copy = add_part(template, &kept, size, &end, error);
	if (copy == NULL)
		return -rte_errno;
	if (data != NULL)
		*(void **)find_data(copy, &size) = memcpy(end, *(void **)data, size);
	template->by_rule |= (uint64_t)!constant << (template->count - 1);
	return 0;
}

struct rte_flow_actions_template *
rdmapmd_actions_template_create(struct rte_eth_dev *dev,
				const struct rte_flow_actions_template_attr *attr __rte_unused,
				const struct rte_flow_action actions[],
				const struct rte_flow_action masks[], struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct object *template = object_create(port, ACTIONS, NULL, MAX_PARTS, error);
	int ret = template != NULL ? 0 : -ENOMEM;

	if (ret == 0 && masks == NULL)
		ret = rdmapmd_flow_fail(error, EINVAL, "the masks are missing");
	for (size_t i = 0; ret == 0 && actions[i].type != ACTION(END); i++)
		ret = add_action(template, &actions[i], &masks[i], error);
	return finish(port, template, ret);
}

struct rte_flow_template_table *
rdmapmd_template_table_create(struct rte_eth_dev *dev,
			      const struct rte_flow_template_table_attr *attr,
			      struct rte_flow_pattern_template *patterns[], uint8_t pattern_count,
			      struct rte_flow_actions_template *actions[], uint8_t actions_count,
			      struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	unsigned int count = pattern_count + actions_count;
	struct object *table = object_create(port, TABLE, NULL, count, error);
	int ret = 0;

	if (table == NULL)
		return NULL;
	if (attr->flow_attr.transfer)
		ret = rdmapmd_flow_fail(error, ENOTSUP, "there are no transfer rules");
#if RDMAPMD_DPDK_SINCE(23, 3)
	if (attr->insertion_type != RTE_FLOW_TABLE_INSERTION_TYPE_PATTERN)
		ret = rdmapmd_flow_fail(error, ENOTSUP, "rules are inserted only by pattern");
#endif
	table->attr = attr->flow_attr;
	table->pattern_count = pattern_count;
	for (unsigned int i = 0; i < count && ret == 0; i++) {
		struct object *template = i < pattern_count
						  ? find(port, PATTERN, patterns[i])
						  : find(port, ACTIONS, actions[i - pattern_count]);

		if (template != NULL)
			object_use(table, template);
		else
			ret = rdmapmd_flow_fail(error, ENOENT, "the port has no such template");
	}
	return finish(port, table, ret);
}

int
rdmapmd_pattern_template_destroy(struct rte_eth_dev *dev, struct rte_flow_pattern_template *handle,
				 struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	return object_destroy(port, PATTERN, handle, error);
}

int
rdmapmd_actions_template_destroy(struct rte_eth_dev *dev, struct rte_flow_actions_template *handle,
				 struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	return object_destroy(port, ACTIONS, handle, error);
}

int
rdmapmd_template_table_destroy(struct rte_eth_dev *dev, struct rte_flow_template_table *handle,
			       struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	return object_destroy(port, TABLE, handle, error);
}

/* A rule as the ordinary API takes it. Both lists end with a zeroed element. */
struct merged {
	struct rte_flow_item items[MAX_PARTS + 1];
	struct rte_flow_action actions[MAX_PARTS + 1];
	union {
		struct rte_flow_action_modify_field modify;
		struct rte_flow_action_raw_encap encap;
	} confs[MAX_PARTS];
};

static int
merge_items(struct merged *rule, const struct object *template, const struct rte_flow_item *given,
	    struct rte_flow_error *error)
{
	for (unsigned int i = 0; i < template->count; i++) {
		struct rte_flow_item *item = &rule->items[i];

		*item = *(const struct rte_flow_item *)template->parts[i].copy;
		if (item->mask != NULL) {
			if (given == NULL || given->type != item->type || given->spec == NULL)
				return rdmapmd_flow_fail(
					error, EINVAL,
					"a rule needs its template's items, in order, "
					"and a spec for each that has a mask");
			item->spec = given->spec;
			item->last = item->last != NULL ? given->last : NULL;
		}
		if (given != NULL && given->type != ITEM(END))
			given++;
	}
	return 0;
}

/* An action whose value the rule should give, and does not, is left with none. */
static void
merge_actions(struct merged *rule, const struct object *template,
	      const struct rte_flow_action *given)
{
	for (unsigned int i = 0; i < template->count; i++) {
		const struct rte_flow_action *kept = template->parts[i].copy;
		const void *conf = given != NULL && given->type == kept->type ? given->conf : NULL;
		const struct rte_flow_action_modify_field *modify = conf;
		const struct rte_flow_action_raw_encap *encap = conf;

		if (!(template->by_rule >> i & 1)) {
			conf = kept->conf;
		} else if (conf != NULL && kept->conf != NULL) {
			if (kept->type == ACTION(RAW_ENCAP)) {
				rule->confs[i].encap = *(typeof(encap))kept->conf;
				rule->confs[i].encap.data = encap->data;
			} else {
				rule->confs[i].modify = *(typeof(modify))kept->conf;
				memcpy(rule->confs[i].modify.src.value, modify->src.value,
				       sizeof(modify->src.value));
			}
			conf = &rule->confs[i];
		}
		rule->actions[i] = (struct rte_flow_action){kept->type, conf};
		if (given != NULL && given->type != ACTION(END))
			given++;
	}
}

struct rte_flow *
rdmapmd_table_rule_create(struct rte_eth_dev *dev, const struct rte_flow_template_table *handle,
			  const struct rte_flow_item items[], uint8_t pattern_index,
			  const struct rte_flow_action actions[], uint8_t actions_index,
			  struct rte_flow_error *error)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct object *table = find(port, TABLE, handle), *member;
	struct merged rule = {0};
	struct rte_flow *flow;

	if (table == NULL || pattern_index >= table->pattern_count ||
	    actions_index >= table->count - table->pattern_count) {
		rdmapmd_flow_fail(error, EINVAL,
				  "the port has no such table, or the table no such template");
		return NULL;
	}
	if (merge_items(&rule, table->parts[pattern_index].used, items, error) != 0)
		return NULL;
	merge_actions(&rule, table->parts[table->pattern_count + actions_index].used, actions);
	flow = rdmapmd_flow_ops(dev)->create(dev, &table->attr, rule.items, rule.actions, error);
	if (flow == NULL) {
		/* It would point into this function's stack. */
		if (error != NULL)
			error->cause = NULL;
		return NULL;
	}
	member = object_create(port, RULE, flow, 1, error);
	if (member == NULL) {
		rdmapmd_flow_ops(dev)->destroy(dev, flow, NULL);
		rte_errno = ENOMEM;
		return NULL;
	}
	object_use(member, table);
	return flow;
}
