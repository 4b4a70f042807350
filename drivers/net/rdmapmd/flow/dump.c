/* SPDX-License-Identifier: BSD-3-Clause */
#include "dump.h"

#include <stdio.h>

#include "install.h"
#include "plan.h"
#include "rx/rx.h"

#define LINE_SIZE 512u
#define QUEUES_SHOWN 8u

#define APPEND(...) snprintf(text + strlen(text), LINE_SIZE - strlen(text), __VA_ARGS__)

static void
describe_queues(const struct rdmapmd_rss *rss, const struct rdmapmd_tir *tir, char text[LINE_SIZE])
{
	uint32_t count = tir != NULL ? RTE_MIN(tir->attr.rqt_size, rss->queue_count) : 1;

	for (uint32_t i = 0; i < RTE_MIN(count, QUEUES_SHOWN); i++)
		APPEND(" %u", rss->queues[i]);
	if (tir != NULL && tir->attr.fields != 0)
		APPEND("%s, hash %#x", count > QUEUES_SHOWN ? " ..." : "", tir->attr.fields);
}

static const char *
describe(const struct rdmapmd_entry *entry, const struct rdmapmd_installed *installed,
	 char text[LINE_SIZE])
{
	static const char *const fates[] = {"queues", "drop", "kernel", "wire"};
	const struct rdmapmd_rule *rule = entry->rule;
	const struct rdmapmd_rule_actions *actions = &rule->actions;
	struct rdmapmd_table_id table = installed != NULL ? installed->effect.table
							  : rdmapmd_place_table(entry->slot->place);

	snprintf(text, LINE_SIZE, "%s priority %u%s%s%s: %s",
		 rule->origin == RDMAPMD_FOR_FLOW ? "rte_flow" : "filter", table.priority,
		 table.egress ? ", egress" : "", table.copy ? ", copy" : "",
		 installed == NULL ? ", waiting" : "",
		 entry->shield ? "none" : fates[actions->fate]);
	if (actions->fate == RDMAPMD_TO_TIR && !entry->shield)
		describe_queues(rule->rss, installed != NULL ? installed->effect.tir : NULL, text);
	if (entry->tag != 0 && entry->tag != RX_TAG_FLAG)
		APPEND(", mark %u", RX_MARK_OF_TAG(entry->tag));
	APPEND("%s%s%s%s; match", entry->tag == RX_TAG_FLAG ? ", flag" : "",
	       actions->counter != NULL ? ", count" : "",
	       actions->rewrite != NULL ? ", rewrite" : "",
	       actions->reformat == NULL ? ""
	       : rule->egress		 ? ", encap"
					 : ", decap");
	rdmapmd_match_format(&entry->slot->match, text, LINE_SIZE);
	return text;
}

void
rdmapmd_slot_log(const struct rdmapmd_port *port, const char *change,
		 const struct rdmapmd_slot *slot, const struct rdmapmd_installed *installed)
{
	const struct rdmapmd_entry *entry = TAILQ_FIRST(&slot->entries);
	char text[LINE_SIZE];

	if (installed != NULL && rte_log_can_log(rdmapmd_logtype, RTE_LOG_DEBUG))
		PMD_LOG(DEBUG, port->name, "%s %s", change,
			describe(installed == slot->next ? rdmapmd_slot_entry(slot) : entry,
				 installed, text));
}

struct listing {
	rdmapmd_line_t *line;
	void *arg;
};

static void
list_entry(void *arg, struct rdmapmd_entry *entry)
{
	const struct listing *listing = arg;
	bool serves = entry == TAILQ_FIRST(&entry->slot->entries);
	char text[LINE_SIZE];

	listing->line(listing->arg, describe(entry, serves ? entry->slot->now : NULL, text));
}

void
rdmapmd_rule_list(struct rdmapmd_rule *rule, rdmapmd_line_t *line, void *arg)
{
	rdmapmd_rule_visit(rule, list_entry, &(struct listing){line, arg});
}

void
rdmapmd_rules_list(struct rdmapmd_port *port, rdmapmd_line_t *line, void *arg)
{
	struct rdmapmd_place *place;
	struct rdmapmd_slot *slot;

	TAILQ_FOREACH(place, &port->steering.plan->layout.places, link)
		TAILQ_FOREACH(slot, &place->slots, of_place)
			list_entry(&(struct listing){line, arg}, TAILQ_FIRST(&slot->entries));
}
