/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Random stories of changes to one to three ports, in one or two processes. During a change each
 * frame must meet its old fate or its new one, and after a failed call the old one. A story that
 * goes wrong is cut down to the changes that matter, and printed.
 *
 *   RDMAPMD_SEED              the first story's seed; each next story has the next (1)
 *   RDMAPMD_STEERING_STORIES  how many to tell
 *   RDMAPMD_STEERING_WITHOUT  leaves out changes whose text has one of these comma-separated words
 *   RDMAPMD_STEERING_TRACE    if set, prints each change before it is made, and the driver's debug
 * log
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "offer.h"

#define DEFAULT_STORIES 20
#define STORY_LENGTH 24
#define LONG_STORY 96 /* Every eighth. */
#define SEARCHED 128  /* Samples, for those whose fate a change alters. */
#define ALTERED 6
#define BYSTANDERS 4

struct story {
	struct author author;
	unsigned int count;
	bool crowded; /* Every fourth. */
	struct change changes[LONG_STORY];
	int refusals[LONG_STORY];
	bool has_culprit; /* While it is cut down, only that frame is offered. */
	struct probe culprit;
	struct outcome ending;
	int failing;
};

static struct {
	unsigned long changes, refusals, failures, commands, frames;
} totals;

static enum host
host_kind(void)
{
	static const char *const names[] = {[BONDED_HOST] = "bond",
					    [SWITCHDEV_HOST] = "switchdev",
					    [TRUSTED_VF] = "trusted-vf",
					    [UNTRUSTED_VF] = "untrusted-vf"};
	enum host host = UNTRUSTED_VF;

	while (host != PLAIN_HOST && !model_is(names[host]))
		host--;
	return host;
}

static bool
is_left_out(const struct change *change)
{
	char words[256], *rest = words;

	snprintf(words, sizeof(words), "%s", getenv("RDMAPMD_STEERING_WITHOUT") ?: "");
	for (const char *word; (word = strsep(&rest, ",")) != NULL;)
		if (*word != '\0' && strstr(change->text, word) != NULL)
			return true;
	return false;
}

static bool
is_altered(const struct attempt *attempt, const struct probe *probe)
{
	static struct verdict before, after;

	judge_probe_in(attempt->before, probe, &before);
	judge_probe_in(attempt->after, probe, &after);
	return before.count != after.count ||
	       memcmp(before.options, after.options, before.count * sizeof(struct option)) != 0;
}

/* The first frame that each egress rule matches, if any does, from each port. */
static void
choose_sent_probes(struct attempt *attempt, uint64_t *state)
{
	for (unsigned int i = 0; i < PORTS * RULES_A_PORT; i++) {
		const struct flow_rule *rule =
			&attempt->after->world.ports[i / RULES_A_PORT].rules[i % RULES_A_PORT];
		unsigned int sample = random_next(state) % SAMPLES, left = SAMPLES;

		/* A destroyed rule keeps its pattern. */
		if (!rule->egress)
			continue;
		while (left != 0 && (samples[sample].destination != OF_STRANGER ||
				     !rule_matches(rule, &samples[sample]))) {
			sample = (sample + 1) % SAMPLES;
			left--;
		}
		if (left == 0)
			continue;
		for (unsigned int port = 0; port < PORTS && attempt->probe_count < MAX_PROBES;
		     port++)
			if (attempt->after->world.ports[port].started)
				attempt->probes[attempt->probe_count++] = (struct probe){
					sample, port, random_next(state) % TX_QUEUES};
	}
}

static void
choose_probes(struct attempt *attempt, const struct story *story)
{
	uint64_t state = attempt->change->seed;
	struct probe *next = attempt->probes;

	if (story->has_culprit) {
		attempt->probes[attempt->probe_count++] = story->culprit;
		return;
	}
	for (unsigned int i = 0; i < SEARCHED && next < attempt->probes + ALTERED; i++) {
		*next = (struct probe){random_next(&state) % SAMPLES, FROM_THE_WIRE};
		next += is_altered(attempt, next);
	}
	for (unsigned int i = 0; i < FAVOURITES + BYSTANDERS; i++)
		*next++ = (struct probe){i < FAVOURITES ? story->author.favourites[i]
							: random_next(&state) % SAMPLES,
					 FROM_THE_WIRE};
	attempt->probe_count = next - attempt->probes;
	choose_sent_probes(attempt, &state);
}

/* Returns false at a fault. A change that makes no sense, or is rightly refused, is passed over. */
static bool
take_step(struct story *story, unsigned int index, struct scene *scene)
{
	const struct change *change = &story->changes[index];
	struct scene after = *scene;
	struct attempt attempt = {scene, &after, change, .failing = change->fail_in_turn ? 0 : -1};
	struct outcome *outcome = &story->ending;
	/* With a crowd of VLANs, each attempt may plan tens of thousands of rules. */
	int walk = lists_crowd(&scene->world.ports[change->port]) ? 8 : THOROUGH;

	story->refusals[index] = -1;
	if (!apply_change(&after, change))
		return true;
	if (getenv("RDMAPMD_STEERING_TRACE") != NULL)
		printf("port %u: %s\n", change->port, change->text);
	choose_probes(&attempt, story);
	do {
		story->failing = attempt.failing;
		attempt_change(&attempt, outcome);
		attempt.failing += attempt.failing < walk ? 1 : attempt.failing;
		totals.failures += outcome->struck;
		totals.commands += outcome->commands;
		totals.frames += outcome->frames;
	} while (outcome->struck && outcome->error != 0 && outcome->fault[0] == '\0');
	story->refusals[index] = outcome->error;
	totals.changes++;
	totals.refusals += outcome->error != 0;
	if (outcome->error == 0)
		*scene = after;
	else if (outcome->fault[0] == '\0' && !may_refuse(&after, change, outcome->error))
		snprintf(outcome->fault, sizeof(outcome->fault),
			 "It was refused for no good reason: %s", outcome->why);
	return outcome->fault[0] == '\0';
}

/* Draws the changes as it goes, if asked. At a fault it ends the story there and returns false. */
static bool
play(struct story *story, bool drawing)
{
	struct scene scene = {.world = {host_kind(), story->crowded}};
	unsigned int left;
	bool well = true;

	if (story->crowded)
		open_crowd();
	for (unsigned int i = 0; i < story->count && well; i++) {
		while (drawing) {
			draw_change(&story->author, &scene, &story->changes[i]);
			if (!is_left_out(&story->changes[i]))
				break;
		}
		well = take_step(story, i, &scene);
		story->count = well ? story->count : i + 1;
	}
	left = close_everything();
	if (well && left != 0)
		snprintf(story->ending.fault, sizeof(story->ending.fault),
			 "%u verbs objects outlive the ports", left);
	return well && left == 0;
}

/* Leaves out each change, and each walk through failures, that the fault does not need. */
static void
cut_down(struct story *story)
{
	static struct story shorter;

	story->has_culprit = true;
	story->culprit = story->ending.culprit;
	for (unsigned int i = 0; i < story->count; i++) {
		shorter = *story;
		shorter.changes[i].fail_in_turn = false;
		if (story->changes[i].fail_in_turn && !play(&shorter, false))
			*story = shorter;
	}
	for (unsigned int before = 0; before != story->count;) {
		before = story->count;
		for (unsigned int i = story->count - 1; i-- > 0; i = RTE_MIN(i, story->count - 1)) {
			shorter = *story;
			memmove(&shorter.changes[i], &shorter.changes[i + 1],
				(--shorter.count - i) * sizeof(struct change));
			if (!play(&shorter, false))
				*story = shorter;
		}
	}
}

static void
tell(const struct story *story, uint64_t seed)
{
	printf("\nRDMAPMD_SEED=%" PRIu64 " RDMAPMD_STEERING_STORIES=1 MODEL=%s:\n", seed,
	       getenv("MODEL") ?: "");
	if (story->crowded)
		printf("  six other ports have a table of copies each\n");
	for (unsigned int i = 0; i < story->count; i++) {
		const struct change *change = &story->changes[i];

		printf("  port %u: %s%s%s%s\n", change->port, change->text,
		       change->fail_in_turn ? ", each command failing in turn" : "",
		       story->refusals[i] > 0 ? ": " : "",
		       story->refusals[i] > 0 ? strerror(story->refusals[i]) : "");
	}
	if (story->ending.struck)
		printf("  Command %d failed, not counting those that destroy.\n",
		       story->failing + 1);
	printf("  %s\n", story->ending.fault);
}

static void
each_frame_meets_its_old_fate_or_its_new_one(void **state __rte_unused)
{
	const char *text = getenv("RDMAPMD_STEERING_STORIES");
	uint64_t count = text != NULL ? strtoull(text, NULL, 0) : DEFAULT_STORIES;
	static struct story story;
	unsigned int faults = 0;

	offer_begin();
	for (uint64_t seed = test_seed(); seed < test_seed() + count; seed++) {
		/* Each kind of host gets stories of its own. */
		const char *model = getenv("MODEL") ?: "";

		story = (struct story){
			author_of(seed ^ (uint64_t)digest_of(model, strlen(model)) << 32),
			seed % 8 == 0 ? LONG_STORY : STORY_LENGTH, seed % 4 == 3};
		if (play(&story, true))
			continue;
		cut_down(&story);
		tell(&story, seed);
		faults++;
	}
	offer_end();
	printf("%" PRIu64 " stories: %lu changes, %lu of them refused; %lu commands, %lu of them "
	       "made to fail; %lu frames\n",
	       count, totals.changes, totals.refusals, totals.commands, totals.failures,
	       totals.frames);
	assert_int_equal(faults, 0);
	/* A driver that refused whatever it might would otherwise pass. */
	assert_true(count < DEFAULT_STORIES || totals.refusals < totals.changes / 5);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {TEST(each_frame_meets_its_old_fate_or_its_new_one)};

	offer_init();
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
