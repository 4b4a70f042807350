/* SPDX-License-Identifier: BSD-3-Clause */

#include "rule.h"

#include <stdalign.h>
#include <string.h>

struct rte_flow_item *
pattern_of(const struct rule *rule)
{
	static struct {
		struct rte_flow_item items[MAX_TERMS + 1];
		alignas(uint64_t) uint8_t specs[MAX_TERMS][64];
		alignas(uint64_t) uint8_t masks[MAX_TERMS][64];
		alignas(uint64_t) uint8_t lasts[MAX_TERMS][64];
	} built;
	unsigned int count = 0;

	memset(&built, 0, sizeof(built));
	for (unsigned int i = 0; i < MAX_TERMS; i++) {
		const struct term *term = &rule->pattern[i];
		unsigned int at;

		count += i == 0 || term->type != term[-1].type;
		at = count - 1;
		built.items[at].type = term->type;
		for (unsigned int byte = 0; byte < term->size; byte++) {
			unsigned int shift = 8 * (term->size - 1 - byte);

			built.specs[at][term->offset + byte] = term->value >> shift;
			built.masks[at][term->offset + byte] = term->mask >> shift;
			built.lasts[at][term->offset + byte] = term->last >> shift;
			if (term->last != 0)
				built.items[at].last = built.lasts[at];
			built.items[at].spec = built.specs[at];
			built.items[at].mask = built.masks[at];
		}
	}
	return built.items;
}

static struct rte_flow_attr
attributes_of(const struct rule *rule)
{
	return (struct rte_flow_attr){rule->group, rule->priority, !rule->egress, rule->egress};
}

struct rte_flow *
rule_try(const struct port *port, const struct rule *rule)
{
	struct rte_flow_attr attributes = attributes_of(rule);
	struct rte_flow_error error;

	return rte_flow_create(port->id, &attributes, pattern_of(rule), rule->actions, &error);
}

struct rte_flow *
rule_add(const struct port *port, const struct rule *rule)
{
	struct rte_flow_attr attributes = attributes_of(rule);
	struct rte_flow_item *pattern = pattern_of(rule);
	struct rte_flow_error error = {0};
	struct rte_flow *flow = NULL;

	if (rte_flow_validate(port->id, &attributes, pattern, rule->actions, &error) == 0)
		flow = rte_flow_create(port->id, &attributes, pattern, rule->actions, &error);
	if (flow == NULL)
		fail_msg("%s refuses a rule: %s", port->name, error.message ?: "no reason given");
	return flow;
}

void
assert_rule_refused(const struct port *port, const struct rule *rule, int error, const char *words)
{
	struct rte_flow_attr attributes = attributes_of(rule);
	unsigned int objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);
	struct rte_flow_error why = {0};

	assert_null(rte_flow_create(port->id, &attributes, pattern_of(rule), rule->actions, &why));
	if (rte_errno != error || strstr(why.message, words) == NULL)
		fail_msg("refused with errno %d: %s", rte_errno, why.message);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), objects);
}

void
assert_rule_invalid(const struct port *port, const struct rule *rule, int error, const char *words)
{
	struct rte_flow_attr attributes = attributes_of(rule);
	struct rte_flow_error why = {0};
	int verdict =
		rte_flow_validate(port->id, &attributes, pattern_of(rule), rule->actions, &why);

	if (verdict != -error || strstr(why.message, words) == NULL)
		fail_msg("validation returns %d, not \"%s\": %s", verdict, words,
			 why.message ?: "");
	assert_rule_refused(port, rule, error, words);
}

void
rule_remove(const struct port *port, struct rte_flow *flow)
{
	struct rte_flow_error error;

	assert_ok(rte_flow_destroy(port->id, flow, &error));
}
