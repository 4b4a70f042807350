/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan.h"

#include <search.h>
#include <stdlib.h>

#include "rss.h"
#include "share.h"

#define MAX_BLOCKS 4096u
#define MAX_PATHS 65536u /* to one group: each needs a rule in one table for its miss */

/* The first step of a key. A port's copies come behind its rules, which may drop the frame. */
enum band {
	BAND_RULES,
	BAND_COPIES,
	BAND_FILTERS,
	BAND_EGRESS
};

/* The last step of a key is a level. Every other step is greater, and a miss is the greatest. */
#define DEPTHS (RDMAPMD_DEPTH_L2 + 1)
#define FIRST_STEP DEPTHS
#define MISS_STEP UINT32_MAX

struct rdmapmd_group {
	uint64_t id;
	LIST_HEAD(, rdmapmd_rule) rules[RDMAPMD_MARKS + 1]; /* by kind */
	LIST_HEAD(, rdmapmd_path) paths;		    /* that lead to it */
	unsigned int path_count;
	unsigned int users;
	uint64_t search; /* the last one that came here */
};

/*
 * Frames that have come to a group. A rule that only marks is a path too, from group 0 back to it:
 * each rule that it comes before gets marked entries for the frames of both, ahead of its own.
 */
struct rdmapmd_path {
	struct rdmapmd_match match;
	struct rdmapmd_place_key key;
	const struct rdmapmd_rule *first; /* the first jump */
	const struct rdmapmd_rule *marks; /* the rule that only marks, if the path ends in one */
	uint32_t tag;
	uint8_t tunnel;
	uint8_t jumps;
	struct rdmapmd_group *group;
	LIST_HEAD(, rdmapmd_path) paths; /* that go on from here */
	LIST_HEAD(, rdmapmd_entry) entries;
	LIST_ENTRY(rdmapmd_path) of_group;
	LIST_ENTRY(rdmapmd_path) of_rule;
	LIST_ENTRY(rdmapmd_path) of_path;
};

/* One rule on one path, as it is cut down step by step into what the NIC can match. */
struct job {
	struct rdmapmd_plan *plan;
	struct rdmapmd_path *path;
	struct rdmapmd_rule *rule;
	struct rdmapmd_place_key key;
	enum rdmapmd_share share;
	enum rdmapmd_place_kind kind;
	bool flat;
	uint8_t level;
};

static int
refuse(struct rdmapmd_plan *plan, int error, const char *why)
{
	plan->why = why;
	return -error;
}

static int
no_memory(struct rdmapmd_plan *plan)
{
	return refuse(plan, ENOMEM, "out of memory for the rule");
}

static int
compare_groups(const void *left, const void *right)
{
	const uint64_t *a = left;
	const uint64_t *b = right;

	return (*a > *b) - (*a < *b);
}

static uint64_t
group_id(bool egress, uint32_t number)
{
	return (uint64_t)egress << 32 | number;
}

/* Where the rules are that lead from the Tx queues to the egress rules' group 0. */
#define TXQ_GROUP UINT64_MAX

static struct rdmapmd_group *
group_get(struct rdmapmd_plan *plan, uint64_t id)
{
	struct rdmapmd_group **node = tfind(&id, &plan->groups, compare_groups);
	struct rdmapmd_group *group = node != NULL ? *node : calloc(1, sizeof(*group));

	if (group == NULL)
		return NULL;
	group->id = id;
	if (node == NULL && tsearch(group, &plan->groups, compare_groups) == NULL) {
		free(group);
		return NULL;
	}
	group->users++;
	return group;
}

static void
group_put(struct rdmapmd_plan *plan, struct rdmapmd_group *group)
{
	if (--group->users != 0)
		return;
	tdelete(group, &plan->groups, compare_groups);
	free(group);
}

static int
compare_keys(const struct rdmapmd_place_key *a, const struct rdmapmd_place_key *b)
{
	for (size_t i = 0; i < RTE_DIM(a->steps); i++)
		if (a->steps[i] != b->steps[i])
			return a->steps[i] < b->steps[i] ? -1 : 1;
	return 0;
}

static enum rdmapmd_depth
depth_of(const struct rdmapmd_rule *rule)
{
	bool inner = rule->rss != NULL && rule->rss->inner && rule->actions.reformat == NULL;

	return inner ? rule->pattern.inner_depth : rule->pattern.depth;
}

static int
find_place(const struct job *job, struct rdmapmd_place **found)
{
	const struct rdmapmd_rule *first = job->path->first ?: job->rule;
	struct rdmapmd_plan *plan = job->plan;
	struct rdmapmd_place_key key = job->key;
	struct rdmapmd_place *place;
	struct rdmapmd_place *next;

	key.steps[key.length++] = job->level;
	TAILQ_FOREACH(next, &plan->places, link)
		if (compare_keys(&next->key, &key) >= 0)
			break;
	*found = next;
	if (next != NULL && compare_keys(&next->key, &key) == 0)
		return 0;
	if (plan->place_count == RDMAPMD_MAX_PLACES)
		return refuse(plan, ENOSPC, "the port's rules use too many different priorities");
	*found = place = malloc(sizeof(*place));
	if (place == NULL)
		return no_memory(plan);
	*place = (struct rdmapmd_place){key,
					job->kind,
					first->priority,
					depth_of(first),
					job->level,
					.priority = RDMAPMD_NO_PRIORITY,
					.settled_priority = RDMAPMD_NO_PRIORITY};
	TAILQ_INIT(&place->slots);
	TAILQ_INIT(&place->touched);
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, place, link);
	else
		TAILQ_INSERT_TAIL(&plan->places, place, link);
	plan->place_count++;
	return 0;
}

static int
compare_slots(const void *left, const void *right)
{
	const struct rdmapmd_slot *a = left;
	const struct rdmapmd_slot *b = right;

	if (a->hash != b->hash)
		return a->hash < b->hash ? -1 : 1;
	if (a->place != b->place)
		return a->place < b->place ? -1 : 1;
	return a == b ? 0 : memcmp(&a->match, &b->match, sizeof(a->match));
}

static unsigned int
bucket_of(const struct rdmapmd_place *place, const struct rdmapmd_match *match)
{
	struct rdmapmd_match common = *match;

	rdmapmd_match_widen(&common, &place->common);
	return (rdmapmd_match_hash(&common, 0) >> 32) % RTE_DIM(place->buckets);
}

static void
index_slot(struct rdmapmd_slot *added)
{
	struct rdmapmd_place *place = added->place;
	struct rdmapmd_slot *slot = added;

	if (added == TAILQ_FIRST(&place->slots) ||
	    !rdmapmd_match_covers(&added->match, &place->common)) {
		if (added == TAILQ_FIRST(&place->slots))
			place->common = added->match;
		rdmapmd_match_widen(&place->common, &added->match);
		memset(place->buckets, 0, sizeof(place->buckets));
		slot = TAILQ_FIRST(&place->slots);
	}
	for (; slot != NULL; slot = TAILQ_NEXT(slot, of_place)) {
		unsigned int bucket = bucket_of(place, &slot->match);

		LIST_INSERT_HEAD(&place->buckets[bucket], slot, of_bucket);
	}
}

static struct rdmapmd_slot *
find_slot(struct rdmapmd_plan *plan, struct rdmapmd_place *place, const struct rdmapmd_match *match)
{
	struct rdmapmd_slot *slot = malloc(sizeof(*slot));
	struct rdmapmd_slot **node;

	if (slot == NULL)
		return NULL;
	*slot = (struct rdmapmd_slot){place, rdmapmd_match_hash(match, 0), .match = *match};
	node = tsearch(slot, &plan->slots, compare_slots);
	if (node == NULL || *node != slot) {
		free(slot);
		return node != NULL ? *node : NULL;
	}
	TAILQ_INIT(&slot->entries);
	TAILQ_INSERT_TAIL(&place->slots, slot, of_place);
	if (rdmapmd_place_table(place).copy)
		index_slot(slot);
	return slot;
}

struct rdmapmd_slot *
rdmapmd_next_overlapping(const struct rdmapmd_place *place, const struct rdmapmd_match *match,
			 struct rdmapmd_slot *slot)
{
	bool indexed = rdmapmd_match_covers(match, &place->common);

	do {
		if (indexed)
			slot = slot != NULL ? LIST_NEXT(slot, of_bucket)
					    : LIST_FIRST(&place->buckets[bucket_of(place, match)]);
		else
			slot = slot != NULL ? TAILQ_NEXT(slot, of_place)
					    : TAILQ_FIRST(&place->slots);
	} while (slot != NULL && !rdmapmd_match_overlaps(match, &slot->match));
	return slot;
}

void
rdmapmd_slot_touch(struct rdmapmd_slot *slot)
{
	if (!slot->touched)
		TAILQ_INSERT_TAIL(&slot->place->touched, slot, of_touched);
	slot->touched = true;
}

void
rdmapmd_place_touch(struct rdmapmd_place *place)
{
	struct rdmapmd_slot *slot;

	TAILQ_FOREACH(slot, &place->slots, of_place)
		rdmapmd_slot_touch(slot);
}

void
rdmapmd_plan_touch(struct rdmapmd_plan *plan)
{
	struct rdmapmd_place *place;

	TAILQ_FOREACH(place, &plan->places, link)
		rdmapmd_place_touch(place);
}

const struct rdmapmd_entry *
rdmapmd_slot_entry(const struct rdmapmd_slot *slot)
{
	const struct rdmapmd_entry *entry;

	TAILQ_FOREACH(entry, &slot->entries, of_slot)
		if (!entry->leaving)
			break;
	return entry;
}

static int
add_entry(struct job *job, const struct rdmapmd_match *match)
{
	struct rdmapmd_rule *rule = job->rule;
	struct rdmapmd_path *path = job->path;
	bool shield = job->share == RDMAPMD_SHARE_SHIELD ||
		      (job->share == RDMAPMD_SHARE_COPY && rule->origin == RDMAPMD_FOR_GATE);
	bool delivers = rule->actions.fate == RDMAPMD_TO_TIR && !shield;
	struct rdmapmd_entry *entry;
	struct rdmapmd_place *place;
	struct rdmapmd_slot *slot;
	const char *why = NULL;
	int ret = find_place(job, &place);

	if (ret != 0)
		return ret;
	/* A filter does no harm in the last table, where Linux puts a matcher for multicast. */
	if (job->kind != RDMAPMD_PLACE_FILTER)
		why = rdmapmd_rule_obstacle(rdmapmd_place_table(place), match, &rule->actions);
	/* There a marked one would never be reached, so those frames stay unmarked. */
	if (why != NULL && job->kind == RDMAPMD_PLACE_MARKED_FILTER)
		return 0;
	if (why != NULL)
		return refuse(job->plan, ENOTSUP, why);
	entry = malloc(sizeof(*entry));
	slot = entry != NULL ? find_slot(job->plan, place, match) : NULL;
	if (slot == NULL) {
		free(entry);
		return no_memory(job->plan);
	}
	*entry = (struct rdmapmd_entry){rule, slot, .shield = shield,
					.direct = path == job->plan->roots[0]};
	if (delivers) {
		entry->tag = rule->actions.tag ?: path->tag;
		entry->fields = rdmapmd_rss_fields(rule, match);
		entry->tunnel = rule->actions.reformat != NULL ? 0
							       : rule->pattern.tunnel ?: path->tunnel;
	}
	TAILQ_INSERT_TAIL(&slot->entries, entry, of_slot);
	LIST_INSERT_HEAD(&rule->entries, entry, of_rule);
	LIST_INSERT_HEAD(&path->entries, entry, of_path);
	place->entries++;
	rdmapmd_slot_touch(slot);
	return 0;
}

/* The largest aligned block of the range that starts at @at, less one. */
static rdmapmd_bits_t
block_span(const struct rdmapmd_interval *range, rdmapmd_bits_t at)
{
	rdmapmd_bits_t span = ((at & -at) - 1) & RDMAPMD_ONES(HW_WIDTH(range->field)) >> 1;

	while (span > range->last - at)
		span >>= 1;
	return span;
}

/* Count through the combinations of the ranges' blocks, as an odometer does. */
static int
each_block(struct job *job, const struct rdmapmd_pattern *pattern,
	   int (*take)(struct job *, const struct rdmapmd_match *))
{
	const struct rdmapmd_interval *ranges = pattern->ranges;
	rdmapmd_bits_t at[RTE_DIM(pattern->ranges)];

	for (unsigned int i = 0; i < pattern->range_count; i++)
		at[i] = ranges[i].first;
	for (unsigned int blocks = 0; blocks < MAX_BLOCKS; blocks++) {
		struct rdmapmd_match block = pattern->match;
		bool possible = true;
		bool carry = true;
		int ret;

		for (unsigned int i = 0; i < pattern->range_count; i++) {
			rdmapmd_bits_t span = block_span(&ranges[i], at[i]);

			possible &=
				rdmapmd_match_bits(&block, ranges[i].field, at[i],
						   RDMAPMD_ONES(HW_WIDTH(ranges[i].field)) & ~span);
			if (carry) {
				carry = at[i] + span == ranges[i].last;
				at[i] = carry ? ranges[i].first : at[i] + span + 1;
			}
		}
		ret = possible ? take(job, &block) : 0;
		if (carry || ret != 0)
			return ret;
	}
	return refuse(job->plan, ENOSPC,
		      "the ranges need more than 4,096 masks: align them to powers of two");
}

static int
take_part(void *arg, const struct rdmapmd_pattern *part, enum rdmapmd_depth level)
{
	struct job job = *(struct job *)arg;

	if (job.kind != RDMAPMD_PLACE_GROUP_COPY)
		job.level = level;
	return each_block(&job, part, add_entry);
}

static enum rdmapmd_place_kind
kind_of(const struct job *job)
{
	const struct rdmapmd_rule *rule = job->rule;
	bool filter = rule->origin == RDMAPMD_FOR_FILTER;
	bool marked = job->path->marks != NULL;

	if (rule->egress)
		return RDMAPMD_PLACE_EGRESS;
	if (job->share == RDMAPMD_SHARE_COPY && filter && rdmapmd_confined(job->plan->port) &&
	    !job->plan->port->args.copy)
		return RDMAPMD_PLACE_GROUP_COPY;
	if (job->share != RDMAPMD_SHARE_OWN)
		return RDMAPMD_PLACE_COPY;
	if (filter)
		return marked ? RDMAPMD_PLACE_MARKED_FILTER : RDMAPMD_PLACE_FILTER;
	if (rule->origin == RDMAPMD_FOR_FLOW)
		return rule->kind == RDMAPMD_COPIES ? RDMAPMD_PLACE_PASSTHRU : RDMAPMD_PLACE_FLOW;
	return rule->origin == RDMAPMD_FOR_LACP ? RDMAPMD_PLACE_LACP : RDMAPMD_PLACE_GATE;
}

static int
take_share(void *arg, const struct rdmapmd_pattern *part, enum rdmapmd_share share)
{
	struct job job = *(struct job *)arg;
	const struct rdmapmd_match *match = &part->match;
	bool flat = job.path->marks != NULL;

	/* A mark on a copy would also reach the kernel. */
	if (flat && share != RDMAPMD_SHARE_OWN && !job.plan->port->args.copy)
		return 0;
	job.share = share;
	job.kind = kind_of(&job);
	if (share == RDMAPMD_SHARE_SHIELD)
		job.key = (struct rdmapmd_place_key){.length = 1};
	if (share != RDMAPMD_SHARE_OWN)
		job.key.steps[0] = BAND_COPIES;
	/* All multicast, an address, an address and a VLAN id. */
	if (job.kind == RDMAPMD_PLACE_GROUP_COPY)
		job.level = (rdmapmd_bits_get(match->mask, HW_DST_MAC) == RDMAPMD_ONES(48)) +
			    rdmapmd_match_demands(match, HW_CVLAN, 1);
	/* A standby has one priority. So has multicast without a tag, which needs a matcher. */
	if (job.kind == RDMAPMD_PLACE_FILTER)
		flat = job.plan->standby || (rdmapmd_match_demands(match, HW_TAGS, 0) &&
					     rdmapmd_match_demands(match, HW_DST_GROUP, 1));
	return rdmapmd_rss_split(part, share == RDMAPMD_SHARE_SHIELD ? NULL : job.rule->rss, flat,
				 take_part, &job);
}

static int add_path(struct job *job, const struct rdmapmd_match *match);

/* Does the mark of a rule that only marks stay on the frames of @rule? */
static bool
inherits(const struct rdmapmd_rule *rule, const struct rdmapmd_rule *marks)
{
	if (rule->actions.tag != 0 ||
	    (rule->origin == RDMAPMD_FOR_FLOW &&
	     (rule->priority < marks->priority || rule->kind == RDMAPMD_COPIES)))
		return false;
	return rule->kind == RDMAPMD_JUMPS || rule->actions.fate == RDMAPMD_TO_TIR;
}

/* Within a priority: copies and then the rest, each by depth. Marked entries come just before a
 * rule's own. */
static uint32_t
step_of(const struct rdmapmd_rule *rule, bool marked)
{
	uint32_t rank = rule->origin << 24 | rule->priority;
	bool copies = rule->kind == RDMAPMD_COPIES && rule->origin == RDMAPMD_FOR_FLOW;

	return FIRST_STEP + ((rank * 2 + !copies) * DEPTHS + depth_of(rule)) * 2 + !marked;
}

/* Give @rule its entries, or its paths, for the frames that come by @path. */
static int
compile(struct rdmapmd_plan *plan, struct rdmapmd_path *path, struct rdmapmd_rule *rule)
{
	struct job job = {plan, path, rule, .key = path->key};
	bool miss = rule == &plan->misses[rule->egress];
	struct rdmapmd_pattern pattern;

	if (rule->leaving || !rdmapmd_match_overlaps(&rule->pattern.match, &path->match) ||
	    (path->marks != NULL && !inherits(rule, path->marks)))
		return 0;
	pattern = rule->pattern;
	if (!rdmapmd_match_intersect(&pattern.match, &path->match))
		return 0;
	if (rule->origin == RDMAPMD_FOR_GATE || rule->origin == RDMAPMD_FOR_FILTER)
		job.key.steps[0] = BAND_FILTERS;
	if (rule->kind != RDMAPMD_MARKS && rule->origin != RDMAPMD_FOR_TXQ)
		job.key.steps[job.key.length++] =
			miss ? MISS_STEP : step_of(rule, path->marks != NULL);
	if (path->marks != NULL)
		job.key.steps[job.key.length++] = FIRST_STEP + path->marks->priority;
	if (rule->kind == RDMAPMD_JUMPS || rule->kind == RDMAPMD_MARKS)
		return each_block(&job, &pattern, add_path);
	return rdmapmd_share(plan->port, rule, &pattern, take_share, &job);
}

static struct rdmapmd_path *
path_create(struct rdmapmd_plan *plan, uint64_t group)
{
	struct rdmapmd_path *path = calloc(1, sizeof(*path));

	if (path != NULL)
		path->group = group_get(plan, group);
	if (path == NULL || path->group == NULL) {
		free(path);
		return NULL;
	}
	LIST_INSERT_HEAD(&path->group->paths, path, of_group);
	path->group->path_count++;
	return path;
}

static int
add_path(struct job *job, const struct rdmapmd_match *match)
{
	const struct rdmapmd_path *parent = job->path;
	struct rdmapmd_plan *plan = job->plan;
	struct rdmapmd_rule *via = job->rule;
	bool jumps = via->kind == RDMAPMD_JUMPS && via->origin == RDMAPMD_FOR_FLOW;
	struct rdmapmd_path *path;
	struct rdmapmd_rule *rule;
	int ret = 0;

	if (parent->jumps == RDMAPMD_MAX_JUMPS)
		return refuse(plan, ENOTSUP, "a frame can take at most four jumps");
	path = path_create(plan, group_id(via->egress, via->target));
	if (path == NULL)
		return no_memory(plan);
	path->match = *match;
	path->key = job->key;
	path->first = parent->first ?: jumps ? via : NULL;
	path->marks = via->kind == RDMAPMD_MARKS ? via : NULL;
	path->tag = via->actions.tag ?: parent->tag;
	path->tunnel = jumps ? via->pattern.tunnel ?: parent->tunnel : 0;
	path->jumps = parent->jumps + jumps;
	LIST_INSERT_HEAD(&job->path->paths, path, of_path);
	LIST_INSERT_HEAD(&via->paths, path, of_rule);
	if (path->group->path_count > MAX_PATHS)
		return refuse(plan, ENOSPC, "more than 65,536 chains of jumps lead to one group");
	for (int kind = 0; kind < RDMAPMD_MARKS; kind++)
		LIST_FOREACH(rule, &path->group->rules[kind], of_group)
			ret = ret ?: compile(plan, path, rule);
	return ret == 0 && jumps ? compile(plan, path, &plan->misses[via->egress]) : ret;
}

/* Can jumps lead from one group to the other? */
static bool
leads_to(struct rdmapmd_plan *plan, uint64_t from, uint64_t to)
{
	struct rdmapmd_group **node = tfind(&from, &plan->groups, compare_groups);
	const struct rdmapmd_rule *jump;

	if (from == to || node == NULL || (*node)->search == plan->searches)
		return from == to;
	(*node)->search = plan->searches;
	LIST_FOREACH(jump, &(*node)->rules[RDMAPMD_JUMPS], of_group)
		if (leads_to(plan, group_id(jump->egress, jump->target), to))
			return true;
	return false;
}

int
rdmapmd_plan_add(struct rdmapmd_plan *plan, struct rdmapmd_rule *rule)
{
	uint64_t id =
		rule->origin == RDMAPMD_FOR_TXQ ? TXQ_GROUP : group_id(rule->egress, rule->group);
	struct rdmapmd_path *path;
	int ret = 0;

	LIST_INSERT_HEAD(&plan->change, rule, of_change);
	rule->home = group_get(plan, id);
	if (rule->home == NULL)
		return no_memory(plan);
	LIST_INSERT_HEAD(&rule->home->rules[rule->kind], rule, of_group);
	plan->searches++;
	if (rule->kind == RDMAPMD_JUMPS && rule->group != 0 &&
	    leads_to(plan, group_id(rule->egress, rule->target), id))
		return refuse(plan, EINVAL, "the jump would close a loop of groups");
	if (rule->kind == RDMAPMD_MARKS)
		return compile(plan, plan->roots[0], rule);
	LIST_FOREACH(path, &rule->home->paths, of_group)
		ret = ret ?: compile(plan, path, rule);
	return ret;
}

static void
visit_path(struct rdmapmd_path *path, rdmapmd_visit_t *visit, void *arg)
{
	struct rdmapmd_entry *entry;
	struct rdmapmd_path *next;

	LIST_FOREACH(entry, &path->entries, of_path)
		visit(arg, entry);
	LIST_FOREACH(next, &path->paths, of_path)
		visit_path(next, visit, arg);
}

void
rdmapmd_rule_visit(struct rdmapmd_rule *rule, rdmapmd_visit_t *visit, void *arg)
{
	struct rdmapmd_entry *entry;
	struct rdmapmd_path *path;

	LIST_FOREACH(entry, &rule->entries, of_rule)
		visit(arg, entry);
	LIST_FOREACH(path, &rule->paths, of_rule)
		visit_path(path, visit, arg);
}

static void
set_leaving(void *rule, struct rdmapmd_entry *entry)
{
	bool leaving = ((const struct rdmapmd_rule *)rule)->leaving;

	entry->slot->place->entries += entry->leaving - leaving;
	entry->leaving = leaving;
	rdmapmd_slot_touch(entry->slot);
}

void
rdmapmd_plan_remove(struct rdmapmd_plan *plan, struct rdmapmd_rule *rule)
{
	LIST_INSERT_HEAD(&plan->change, rule, of_change);
	rule->leaving = true;
	rdmapmd_rule_visit(rule, set_leaving, rule);
}

static void
entry_free(struct rdmapmd_entry *entry)
{
	entry->slot->place->entries -= !entry->leaving;
	TAILQ_REMOVE(&entry->slot->entries, entry, of_slot);
	LIST_REMOVE(entry, of_rule);
	LIST_REMOVE(entry, of_path);
	free(entry);
}

static void
path_free(struct rdmapmd_plan *plan, struct rdmapmd_path *path)
{
	struct rdmapmd_entry *next_entry;
	struct rdmapmd_path *next_path;

	for (struct rdmapmd_entry *at = LIST_FIRST(&path->entries); at != NULL; at = next_entry) {
		next_entry = LIST_NEXT(at, of_path);
		entry_free(at);
	}
	for (struct rdmapmd_path *at = LIST_FIRST(&path->paths); at != NULL; at = next_path) {
		next_path = LIST_NEXT(at, of_path);
		path_free(plan, at);
	}
	if (path != plan->roots[0] && path != plan->roots[1]) {
		LIST_REMOVE(path, of_rule);
		LIST_REMOVE(path, of_path);
	}
	LIST_REMOVE(path, of_group);
	path->group->path_count--;
	group_put(plan, path->group);
	free(path);
}

static void
forget(struct rdmapmd_plan *plan, struct rdmapmd_rule *rule)
{
	struct rdmapmd_entry *next_entry;
	struct rdmapmd_path *next_path;

	for (struct rdmapmd_entry *at = LIST_FIRST(&rule->entries); at != NULL; at = next_entry) {
		next_entry = LIST_NEXT(at, of_rule);
		entry_free(at);
	}
	/* There are no loops, so none of a rule's paths goes on from another of them. */
	for (struct rdmapmd_path *at = LIST_FIRST(&rule->paths); at != NULL; at = next_path) {
		next_path = LIST_NEXT(at, of_rule);
		path_free(plan, at);
	}
	if (rule->home != NULL) {
		LIST_REMOVE(rule, of_group);
		group_put(plan, rule->home);
	}
}

/* Returns whether the place has no slot left. */
static bool
settle_place(struct rdmapmd_plan *plan, struct rdmapmd_place *place, bool keep)
{
	struct rdmapmd_slot *next;

	place->priority = place->settled_priority =
		keep ? place->priority : place->settled_priority;
	for (struct rdmapmd_slot *slot = TAILQ_FIRST(&place->touched); slot != NULL; slot = next) {
		next = TAILQ_NEXT(slot, of_touched);
		slot->touched = false;
		if (!TAILQ_EMPTY(&slot->entries))
			continue;
		TAILQ_REMOVE(&place->slots, slot, of_place);
		if (rdmapmd_place_table(place).copy)
			LIST_REMOVE(slot, of_bucket);
		tdelete(slot, &plan->slots, compare_slots);
		free(slot);
	}
	TAILQ_INIT(&place->touched);
	return TAILQ_EMPTY(&place->slots);
}

void
rdmapmd_plan_settle(struct rdmapmd_plan *plan, bool keep, rdmapmd_release_t *release, void *arg)
{
	struct rdmapmd_place *next;
	struct rdmapmd_rule *rule;

	while ((rule = LIST_FIRST(&plan->change)) != NULL) {
		LIST_REMOVE(rule, of_change);
		if (rule->leaving == keep) {
			forget(plan, rule);
			release(arg, rule);
		} else if (rule->leaving) {
			rule->leaving = false;
			rdmapmd_rule_visit(rule, set_leaving, rule);
		}
	}
	for (struct rdmapmd_place *place = TAILQ_FIRST(&plan->places); place != NULL;
	     place = next) {
		next = TAILQ_NEXT(place, link);
		if (!settle_place(plan, place, keep))
			continue;
		TAILQ_REMOVE(&plan->places, place, link);
		plan->place_count--;
		free(place);
	}
}

struct rdmapmd_plan *
rdmapmd_plan_create(const struct rdmapmd_port *port)
{
	struct rdmapmd_plan *plan = calloc(1, sizeof(*plan));

	if (plan == NULL)
		return NULL;
	plan->port = port;
	TAILQ_INIT(&plan->places);
	for (int egress = 0; egress < 2; egress++) {
		plan->roots[egress] = path_create(plan, egress ? TXQ_GROUP : 0);
		if (plan->roots[egress] == NULL) {
			rdmapmd_plan_destroy(plan);
			return NULL;
		}
		plan->roots[egress]->key =
			(struct rdmapmd_place_key){1, {egress ? BAND_EGRESS : BAND_RULES}};
		plan->misses[egress] = (struct rdmapmd_rule){
			.actions.fate = egress ? RDMAPMD_TO_WIRE : RDMAPMD_DROP,
			.origin = RDMAPMD_FOR_FLOW,
			.egress = egress,
		};
	}
	return plan;
}

void
rdmapmd_plan_destroy(struct rdmapmd_plan *plan)
{
	for (size_t i = 0; plan != NULL && i < RTE_DIM(plan->roots); i++)
		if (plan->roots[i] != NULL)
			path_free(plan, plan->roots[i]);
	free(plan);
}
