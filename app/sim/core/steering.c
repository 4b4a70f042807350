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

static bool
comes_before(const struct group *a, const struct group *b)
{
	return a->table != b->table ? a->table < b->table : a->birth < b->birth;
}

static void
order_groups(struct steering *steering)
{
	memset(steering->group_count, 0, sizeof(steering->group_count));
	for (unsigned int number = 0; number < MAX_GROUPS; number++) {
		const struct group *group = &steering->groups[number];

		if (group->rules == 0)
			continue;

		uint16_t *order = steering->order[group->port];
		unsigned int at = steering->group_count[group->port]++;

		for (; at > 0 && comes_before(group, &steering->groups[order[at - 1]]); at--)
			order[at] = order[at - 1];
		order[at] = number;
	}
}

static int
find_or_make_group(struct steering *steering, const struct rule *rule, const union match *mask)
{
	for (unsigned int i = 0; i < steering->group_count[rule->port]; i++) {
		uint16_t number = steering->order[rule->port][i];
		const struct group *group = &steering->groups[number];

		if (group->table == rule->table &&
		    memcmp(group->mask.words, mask->words, sizeof(mask->words)) == 0)
			return number;
	}
	for (int number = 0; number < MAX_GROUPS; number++) {
		struct group *group = &steering->groups[number];

		if (group->rules != 0)
			continue;
		*group = (struct group){.mask = *mask,
					.port = rule->port,
					.table = rule->table,
					.birth = steering->births++};
		for (unsigned int word = 0; word < MATCH_WORDS; word++)
			if (mask->words[word] != 0)
				group->words[group->word_count++] = word;
		return number;
	}
	return -ENOSPC;
}

static void
link_rule(struct steering *steering, uint32_t number)
{
	struct rule *rule = &steering->rules[number];
	uint32_t *bucket = &steering->buckets[bucket_of(steering, rule->group, &rule->value)];

	rule->next = *bucket;
	*bucket = number;
	steering->groups[rule->group].rules++;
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
	    (equal->drop != rule->drop || (rule->has_tag && equal->tag != rule->tag)))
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
	if (equal != NULL)
		added->tag = equal->tag;
	__atomic_store_n(&added->live, true, __ATOMIC_RELEASE);
	link_rule(steering, number);
	if (steering->groups[group].rules == 1)
		order_groups(steering);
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
	if (--steering->groups[rule->group].rules == 0)
		order_groups(steering);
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
	steering->free = 0;
	for (unsigned int number = 0; number < MAX_GROUPS; number++)
		steering->groups[number].rules = 0;
	for (uint32_t number = 1; number <= steering->high_water; number++) {
		if (steering->rules[number].live) {
			link_rule(steering, number);
		} else {
			steering->rules[number].next = steering->free;
			steering->free = number;
		}
	}
	order_groups(steering);
}
