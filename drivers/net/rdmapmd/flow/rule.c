/* SPDX-License-Identifier: BSD-3-Clause */
#include "rule.h"

#include <search.h>

#include "rx/rx.h"

static int
compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rdmapmd_rule_key));
}

struct rdmapmd_rule *
rdmapmd_rule_find(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key)
{
	struct rdmapmd_rule **found = tfind(key, &port->steering.rules, compare_keys);

	return found != NULL ? *found : NULL;
}

int
rdmapmd_rule_add(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key,
		 struct rdmapmd_tir *tir, const struct rdmapmd_rule_actions *actions,
		 struct rdmapmd_rule **added)
{
	struct rdmapmd_rule *rule = malloc(sizeof(*rule));
	int ret;

	if (rule != NULL)
		*rule = (struct rdmapmd_rule){.key = *key, .tir = tir};
	if (rule == NULL || tsearch(rule, &port->steering.rules, compare_keys) == NULL) {
		free(rule);
		rdmapmd_tir_put(port, tir);
		return PMD_NO_MEMORY(port->name, "a steering rule");
	}
	rdmapmd_tir_enable(tir, actions->tag != 0 ? RX_MARK : 0);
	ret = rdmapmd_rule_create(port->name, port->ib_port, key, actions, &tir->nic, &rule->nic);
	if (ret != 0)
		rdmapmd_rule_remove(port, rule);
	else
		*added = rule;
	return ret;
}

void
rdmapmd_rule_remove(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	rdmapmd_rule_destroy(port->name, rule->nic);
	rdmapmd_tir_put(port, rule->tir);
	tdelete(rule, &port->steering.rules, compare_keys);
	free(rule);
}
