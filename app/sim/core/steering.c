/* SPDX-License-Identifier: BSD-3-Clause */

#include "steering.h"

#include <errno.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15

static uint32_t
bucket_of(const struct steering *steering, uint16_t number, const union match *fields)
{
	const struct group *group = &steering->groups[number];
	uint64_t hash = number * GOLDEN_RATIO;

	for (unsigned int i = 0; i < group->word_count; i++) {
		unsigned int word = group->words[i];

		hash ^= fields->words[word] & group->mask.words[word];
		hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
	}
	return (hash >> 40) % RULE_BUCKETS;
}

static bool
matches(const struct group *group, const struct rule *rule, const union match *fields)
{
	for (unsigned int i = 0; i < group->word_count; i++) {
		unsigned int word = group->words[i];

		if ((fields->words[word] ^ rule->value.words[word]) & group->mask.words[word])
			return false;
	}
	return true;
}

const struct rule *
steering_match(const struct steering *steering, uint16_t group, const union match *fields,
	       const struct rule *previous)
{
	uint32_t number =
		previous ? previous->next : steering->buckets[bucket_of(steering, group, fields)];

	for (; number != 0; number = steering->rules[number].next) {
		const struct rule *rule = &steering->rules[number];

		if (rule->group == group && matches(&steering->groups[group], rule, fields))
			return rule;
	}
	return NULL;
}

static unsigned int
entry_index(const struct steering *steering, const struct rule *rule)
{
	return steering->groups[rule->group].place * LARGE_GROUP_ENTRIES + rule->lone_index;
}

const struct rule *
steering_search(const struct steering *steering, unsigned int port, unsigned int *at,
		const union match *fields, bool reversed)
{
	const struct rule *best = NULL;

	for (; *at < steering->group_count[port]; ++*at) {
		uint16_t group = steering->order[port][*at];

		if (best != NULL && steering->groups[group].table != best->table)
			break;

		const struct rule *rule = steering_match(steering, group, fields, NULL);

		if (rule != NULL && (best == NULL || (entry_index(steering, rule) <
						      entry_index(steering, best)) != reversed))
			best = rule;
	}
	return best;
}

static void
insert_group(struct steering *steering, uint16_t number)
{
	const struct group *group = &steering->groups[number];
	uint16_t *order = steering->order[group->port];
	unsigned int at = steering->group_count[group->port]++;

	for (; at > 0 && group->table < steering->groups[order[at - 1]].table; at--)
		order[at] = order[at - 1];
	order[at] = number;
}

static void
remove_group(struct steering *steering, uint16_t number)
{
	unsigned int port = steering->groups[number].port;
	uint16_t *order = steering->order[port];
	unsigned int kept = 0;

	for (unsigned int i = 0; i < steering->group_count[port]; i++)
		if (order[i] != number)
			order[kept++] = order[i];
	steering->group_count[port] = kept;
}

static int
make_group(struct steering *steering, const struct rule *rule, const union match *mask,
	   unsigned int place)
{
	for (int number = 0; number < MAX_GROUPS; number++) {
		struct group *group = &steering->groups[number];

		if (group->rules != 0)
			continue;
		*group = (struct group){.mask = *mask,
					.port = rule->port,
					.table = rule->table,
					.idle_criteria = rule->idle_criteria,
					.place = place};
		for (unsigned int word = 0; word < MATCH_WORDS; word++)
			if (mask->words[word] != 0)
				group->words[group->word_count++] = word;
		return number;
	}
	return -ENOSPC;
}

/* The group of the rule's equal, or else where Linux's alloc_auto_flow_group() would put it. */
static int
find_or_make_group(struct steering *steering, const struct rule *rule, const union match *mask)
{
	uint32_t lone_room = LONE_ENTRIES;
	unsigned int places = 0;
	int roomy = -1;
	int lone = -1;

	for (unsigned int i = 0; i < steering->group_count[rule->port]; i++) {
		uint16_t number = steering->order[rule->port][i];
		const struct group *group = &steering->groups[number];

		if (group->table != rule->table)
			continue;
		places |= 1 << group->place;
		lone_room -= group->place == LARGE_GROUPS ? group->entries : 0;
		if (group->idle_criteria != rule->idle_criteria ||
		    memcmp(group->mask.words, mask->words, sizeof(mask->words)) != 0)
			continue;
		if (steering_match(steering, number, &rule->value, NULL) != NULL)
			return number;
		if (group->place == LARGE_GROUPS)
			lone = number;
		else if (group->entries < LARGE_GROUP_ENTRIES &&
			 (roomy < 0 || group->place < steering->groups[roomy].place))
			roomy = number;
	}

	unsigned int free_place = __builtin_ctz(~places);

	if (roomy >= 0)
		return roomy;
	if (free_place < LARGE_GROUPS)
		return make_group(steering, rule, mask, free_place);
	if (lone_room == 0)
		return -ENOSPC;
	return lone >= 0 ? lone : make_group(steering, rule, mask, LARGE_GROUPS);
}

static bool *
lone_indices(struct steering *steering, const struct rule *rule)
{
	return steering->lone_taken[rule->port][rule->table];
}

/* Counts a rule's entry in or out, unless an equal rule holds it too. */
static void
count_entry(struct steering *steering, const struct rule *rule, int change)
{
	struct group *group = &steering->groups[rule->group];

	if (steering_match(steering, rule->group, &rule->value, NULL) != NULL)
		return;
	group->entries += change;
	if (group->place == LARGE_GROUPS)
		lone_indices(steering, rule)[rule->lone_index] = change > 0;
}

static void
link_rule(struct steering *steering, uint32_t number)
{
	struct rule *rule = &steering->rules[number];
	uint32_t *bucket = &steering->buckets[bucket_of(steering, rule->group, &rule->value)];
	struct group *group = &steering->groups[rule->group];

	count_entry(steering, rule, 1);
	rule->next = *bucket;
	*bucket = number;
	if (group->rules++ == 0)
		insert_group(steering, rule->group);
}

int
steering_add(struct steering *steering, const struct rule *rule, const union match *mask)
{
	int group = find_or_make_group(steering, rule, mask);

	if (group < 0)
		return group;

	const struct rule *equal = steering_match(steering, group, &rule->value, NULL);

	/* Linux compares tags only if the newcomer has one; otherwise it takes its equal's. */
	if (equal != NULL &&
	    (equal->drop != rule->drop || equal->reformat != rule->reformat ||
	     equal->rewrite != rule->rewrite || (rule->has_tag && equal->tag != rule->tag)))
		return -EEXIST;

	uint32_t number = steering->free;

	if (number != 0)
		steering->free = steering->rules[number].next;
	else if (steering->high_water + 1 < MAX_RULES)
		number = ++steering->high_water;
	else
		return -ENOSPC;

	struct rule *added = &steering->rules[number];

	*added = *rule;
	added->group = group;
	if (equal != NULL) {
		added->tag = equal->tag;
		added->lone_index = equal->lone_index;
	} else if (steering->groups[group].place == LARGE_GROUPS) {
		const bool *taken = lone_indices(steering, rule);

		added->lone_index = (const bool *)memchr(taken, false, LONE_ENTRIES) - taken;
	}
	__atomic_store_n(&added->live, true, __ATOMIC_RELEASE);
	link_rule(steering, number);
	return (int)number;
}

void
steering_remove(struct steering *steering, uint32_t number)
{
	struct rule *rule = &steering->rules[number];
	uint32_t *link = &steering->buckets[bucket_of(steering, rule->group, &rule->value)];

	rule->live = false;
	while (*link != number)
		link = &steering->rules[*link].next;
	*link = rule->next;
	rule->next = steering->free;
	steering->free = number;
	count_entry(steering, rule, -1);
	if (--steering->groups[rule->group].rules == 0)
		remove_group(steering, rule->group);
}

void
steering_remove_client(struct steering *steering, unsigned int client)
{
	for (uint32_t number = 1; number <= steering->high_water; number++)
		if (steering->rules[number].live &&
		    steering->rules[number].destination.client == client)
			steering_remove(steering, number);
}

void
steering_remove_port(struct steering *steering, unsigned int port)
{
	for (uint32_t number = 1; number <= steering->high_water; number++)
		if (steering->rules[number].live && steering->rules[number].port == port)
			steering_remove(steering, number);
}

void
steering_rebuild(struct steering *steering)
{
	memset(steering->buckets, 0, sizeof(steering->buckets));
	memset(steering->group_count, 0, sizeof(steering->group_count));
	memset(steering->lone_taken, 0, sizeof(steering->lone_taken));
	steering->free = 0;
	for (unsigned int number = 0; number < MAX_GROUPS; number++)
		steering->groups[number].rules = steering->groups[number].entries = 0;
	for (uint32_t number = 1; number <= steering->high_water; number++) {
		if (steering->rules[number].live) {
			link_rule(steering, number);
		} else {
			steering->rules[number].next = steering->free;
			steering->free = number;
		}
	}
}
