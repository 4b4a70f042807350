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
	TAILQ_HEAD(, rdmapmd_rule) rules[RDMAPMD_MARKS + 1]; /* by kind, and oldest first */
	LIST_HEAD(, rdmapmd_path) paths;		     /* that lead to it */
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
	struct rdmapmd_rule *miss;
	uint32_t tag;
	uint8_t tunnel;
	uint8_t jumps;
	struct rdmapmd_group *group;
	LIST_HEAD(, rdmapmd_path) paths; /* that go on from here */
	struct rdmapmd_entries entries;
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
	for (size_t kind = 0; group->users == 0 && kind < RTE_DIM(group->rules); kind++)
		TAILQ_INIT(&group->rules[kind]);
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

static enum rdmapmd_depth
depth_of(const struct rdmapmd_rule *rule)
{
	bool inner = rule->rss != NULL && rule->rss->inner && rule->actions.reformat == NULL;

	return inner ? rule->pattern.inner_depth : rule->pattern.depth;
}

/* No such packet belongs in a multicast frame (RFC 1122, 3.3.6). */
static bool
names_unicast_ip(const struct rdmapmd_match *match)
{
	if (rdmapmd_match_version(match, false) == 6)
		return !rdmapmd_match_allows(match, HW_IPV6_DST_CLASS, 0xff);
	return !rdmapmd_match_allows(match, HW_IPV4_DST_CLASS, 0xe) &&
	       !rdmapmd_match_allows(match, HW_IPV4_DST_CLASS, 0xf);
}

static int
add_entry(struct job *job, const struct rdmapmd_match *match)
{
	struct rdmapmd_table_id table = {0, rdmapmd_place_copies(job->kind), job->rule->egress};
	struct rdmapmd_rule *rule = job->rule;
	struct rdmapmd_path *path = job->path;
	const struct rdmapmd_rule *first = path->first ?: rule;
	struct rdmapmd_site site = {job->key, job->kind, first->priority, depth_of(first),
				    job->level};
	struct rdmapmd_entry entry = {
		.rule = rule,
		.shield = job->share == RDMAPMD_SHARE_SHIELD ||
			  (table.copy && rule->origin == RDMAPMD_FOR_GATE),
		.direct = path == job->plan->roots[0],
	};
	/* A filter does no harm in the last table, where Linux puts a matcher for multicast. */
	const char *why = job->kind != RDMAPMD_PLACE_FILTER
				  ? rdmapmd_rule_obstacle(table, match, &rule->actions)
				  : NULL;
	int ret;

	if (why != NULL && job->kind != RDMAPMD_PLACE_MARKED_FILTER)
		return refuse(job->plan, ENOTSUP, why);
	if (why != NULL && names_unicast_ip(match))
		return 0;
	if (why != NULL)
		return refuse(job->plan, ENOTSUP,
			      "a rule that only marks would miss multicast frames, because its "
			      "pattern or VLAN id 0 needs a matcher rule: give it a unicast "
			      "destination or an rss action, or use promiscuous mode");
	if (rule->actions.fate == RDMAPMD_TO_TIR && !entry.shield) {
		entry.tag = rule->actions.tag ?: path->tag;
		entry.fields = rdmapmd_rss_fields(rule, match);
		entry.tunnel =
			rule->actions.reformat == NULL ? rule->pattern.tunnel ?: path->tunnel : 0;
	}
	site.key.steps[site.key.length++] = job->level;
	ret = rdmapmd_entry_add(&job->plan->layout, &site, match, &entry, &path->entries);
	if (ret == -ENOSPC)
		return refuse(job->plan, ENOSPC,
			      "the port's rules use too many different priorities");
	return ret != 0 ? no_memory(job->plan) : 0;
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

/*
 * These filters take only the last of their priorities: a standby's, those that make room for
 * marked ones, and multicast without a tag, which needs a matcher. So do those for a group that the
 * port claims, which must come after all shared tables of copies.
 */
static bool
has_one_priority(const struct rdmapmd_plan *plan, const struct rdmapmd_match *filter)
{
	return plan->standby ||
	       (plan->flat && !TAILQ_EMPTY(&plan->roots[0]->group->rules[RDMAPMD_MARKS])) ||
	       (rdmapmd_match_demands(filter, HW_TAGS, 0) &&
		rdmapmd_match_demands(filter, HW_DST_GROUP, 1)) ||
	       (rdmapmd_confined(plan->port) && !rdmapmd_match_demands(filter, HW_DST_GROUP, 0));
}

static enum rdmapmd_group_copy_level
group_copy_level(const struct rdmapmd_match *match)
{
	if (rdmapmd_bits_get(match->mask, HW_DST_MAC) != RDMAPMD_ONES(48))
		return RDMAPMD_COPY_MULTICAST;
	if (rdmapmd_match_demands(match, HW_CVLAN, 1))
		return RDMAPMD_COPY_ADDRESS_AND_ID;
	return rdmapmd_match_demands(match, HW_DST_MAC, RDMAPMD_ONES(48)) ? RDMAPMD_COPY_BROADCAST
									  : RDMAPMD_COPY_ADDRESS;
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
	if (job.kind == RDMAPMD_PLACE_GROUP_COPY)
		job.level = group_copy_level(match);
	flat |= job.kind == RDMAPMD_PLACE_FLOW && job.plan->flat;
	if (job.kind == RDMAPMD_PLACE_FILTER)
		flat = has_one_priority(job.plan, match);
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
	bool miss = rule == path->miss;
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

/* Compile the rules that a path leads to, of the kinds before @end, and then its miss. */
static int
compile_group(struct rdmapmd_plan *plan, struct rdmapmd_path *path, enum rdmapmd_rule_kind end)
{
	struct rdmapmd_rule *rule;
	int ret = 0;

	for (unsigned int kind = 0; kind < end; kind++)
		TAILQ_FOREACH(rule, &path->group->rules[kind], of_group)
			ret = ret ?: compile(plan, path, rule);
	return ret == 0 && path->miss != NULL ? compile(plan, path, path->miss) : ret;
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

	if (parent->jumps == RDMAPMD_MAX_JUMPS)
		return refuse(plan, ENOTSUP, "a frame can take at most four jumps");
	path = path_create(plan, group_id(via->egress, via->target));
	if (path == NULL)
		return no_memory(plan);
	path->match = *match;
	path->key = job->key;
	path->first = parent->first ?: jumps ? via : NULL;
	path->marks = via->kind == RDMAPMD_MARKS ? via : NULL;
	path->miss = jumps ? &plan->misses[via->egress] : NULL;
	path->tag = via->actions.tag ?: parent->tag;
	path->tunnel = jumps ? via->pattern.tunnel ?: parent->tunnel : 0;
	path->jumps = parent->jumps + jumps;
	LIST_INSERT_HEAD(&job->path->paths, path, of_path);
	LIST_INSERT_HEAD(&via->paths, path, of_rule);
	if (path->group->path_count > MAX_PATHS)
		return refuse(plan, ENOSPC, "more than 65,536 chains of jumps lead to one group");
	return compile_group(plan, path, RDMAPMD_MARKS);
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
	TAILQ_FOREACH(jump, &(*node)->rules[RDMAPMD_JUMPS], of_group)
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
	TAILQ_INSERT_TAIL(&rule->home->rules[rule->kind], rule, of_group);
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
remove_entry(void *arg __rte_unused, struct rdmapmd_entry *entry)
{
	rdmapmd_entry_remove(entry);
}

void
rdmapmd_plan_remove(struct rdmapmd_plan *plan, struct rdmapmd_rule *rule)
{
	LIST_INSERT_HEAD(&plan->change, rule, of_change);
	rule->leaving = true;
	rdmapmd_rule_visit(rule, remove_entry, NULL);
}

static int
recompile(struct rdmapmd_plan *plan, struct rdmapmd_path *path)
{
	struct rdmapmd_path *next;
	int ret = compile_group(plan, path, RDMAPMD_JUMPS);

	LIST_FOREACH(next, &path->paths, of_path)
		ret = ret ?: recompile(plan, next);
	return ret;
}

int
rdmapmd_plan_recompile(struct rdmapmd_plan *plan)
{
	visit_path(plan->roots[0], remove_entry, NULL);
	return recompile(plan, plan->roots[0]);
}

static void
path_free(struct rdmapmd_plan *plan, struct rdmapmd_path *path)
{
	struct rdmapmd_path *next;

	for (struct rdmapmd_path *at = LIST_FIRST(&path->paths); at != NULL; at = next) {
		next = LIST_NEXT(at, of_path);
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
	struct rdmapmd_path *next;

	/* There are no loops, so none of a rule's paths goes on from another of them. */
	for (struct rdmapmd_path *at = LIST_FIRST(&rule->paths); at != NULL; at = next) {
		next = LIST_NEXT(at, of_rule);
		path_free(plan, at);
	}
	if (rule->home != NULL) {
		TAILQ_REMOVE(&rule->home->rules[rule->kind], rule, of_group);
		group_put(plan, rule->home);
	}
}

void
rdmapmd_plan_settle(struct rdmapmd_plan *plan, bool keep, rdmapmd_release_t *release, void *arg)
{
	struct rdmapmd_rule *rule;

	rdmapmd_layout_settle(&plan->layout, keep);
	plan->flat = plan->settled_flat = keep ? plan->flat : plan->settled_flat;
	while ((rule = LIST_FIRST(&plan->change)) != NULL) {
		bool goes = rule->leaving == keep;

		LIST_REMOVE(rule, of_change);
		rule->leaving = false;
		if (goes) {
			forget(plan, rule);
			release(arg, rule);
		}
	}
}

struct rdmapmd_plan *
rdmapmd_plan_create(const struct rdmapmd_port *port)
{
	struct rdmapmd_plan *plan = calloc(1, sizeof(*plan));

	if (plan == NULL)
		return NULL;
	plan->port = port;
	TAILQ_INIT(&plan->layout.places);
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
