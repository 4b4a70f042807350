/* SPDX-License-Identifier: BSD-3-Clause */
#include "slot.h"

#include <search.h>
#include <stdlib.h>

static int
compare_keys(const struct rdmapmd_place_key *a, const struct rdmapmd_place_key *b)
{
	for (size_t i = 0; i < RTE_DIM(a->steps); i++)
		if (a->steps[i] != b->steps[i])
			return a->steps[i] < b->steps[i] ? -1 : 1;
	return 0;
}

static int
find_place(struct rdmapmd_layout *layout, const struct rdmapmd_site *site,
	   struct rdmapmd_place **found)
{
	struct rdmapmd_place *place;
	struct rdmapmd_place *next;

	TAILQ_FOREACH(next, &layout->places, link)
		if (compare_keys(&next->site.key, &site->key) >= 0)
			break;
	*found = next;
	if (next != NULL && compare_keys(&next->site.key, &site->key) == 0)
		return 0;
	if (layout->place_count == RDMAPMD_MAX_PLACES)
		return -ENOSPC;
	*found = place = calloc(1, sizeof(*place));
	if (place == NULL)
		return -ENOMEM;
	place->site = *site;
	place->priority = place->settled_priority = RDMAPMD_NO_PRIORITY;
	TAILQ_INIT(&place->slots);
	TAILQ_INIT(&place->touched);
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, place, link);
	else
		TAILQ_INSERT_TAIL(&layout->places, place, link);
	layout->place_count++;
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
find_slot(struct rdmapmd_layout *layout, struct rdmapmd_place *place,
	  const struct rdmapmd_match *match)
{
	struct rdmapmd_slot *slot = malloc(sizeof(*slot));
	struct rdmapmd_slot **node;

	if (slot == NULL)
		return NULL;
	*slot = (struct rdmapmd_slot){place, rdmapmd_match_hash(match, 0), .match = *match};
	node = tsearch(slot, &layout->slots, compare_slots);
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
rdmapmd_layout_touch(struct rdmapmd_layout *layout)
{
	struct rdmapmd_place *place;

	TAILQ_FOREACH(place, &layout->places, link)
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

int
rdmapmd_entry_add(struct rdmapmd_layout *layout, const struct rdmapmd_site *site,
		  const struct rdmapmd_match *match, const struct rdmapmd_entry *entry,
		  struct rdmapmd_entries *of_path)
{
	struct rdmapmd_place *place;
	struct rdmapmd_entry *added;
	struct rdmapmd_slot *slot;
	int ret = find_place(layout, site, &place);

	if (ret != 0)
		return ret;
	added = malloc(sizeof(*added));
	slot = added != NULL ? find_slot(layout, place, match) : NULL;
	if (slot == NULL) {
		free(added);
		return -ENOMEM;
	}
	*added = *entry;
	added->slot = slot;
	added->fresh = true;
	TAILQ_INSERT_TAIL(&slot->entries, added, of_slot);
	LIST_INSERT_HEAD(&added->rule->entries, added, of_rule);
	LIST_INSERT_HEAD(of_path, added, of_path);
	place->entries++;
	rdmapmd_slot_touch(slot);
	return 0;
}

void
rdmapmd_entry_remove(struct rdmapmd_entry *entry)
{
	entry->slot->place->entries -= !entry->leaving;
	entry->leaving = true;
	rdmapmd_slot_touch(entry->slot);
}

static void
settle_slot(struct rdmapmd_layout *layout, struct rdmapmd_slot *slot, bool keep)
{
	struct rdmapmd_place *place = slot->place;
	struct rdmapmd_entry *next;

	for (struct rdmapmd_entry *at = TAILQ_FIRST(&slot->entries); at != NULL; at = next) {
		bool stays = keep ? !at->leaving : !at->fresh;

		next = TAILQ_NEXT(at, of_slot);
		place->entries += stays - !at->leaving;
		at->fresh = at->leaving = false;
		if (stays)
			continue;
		TAILQ_REMOVE(&slot->entries, at, of_slot);
		LIST_REMOVE(at, of_rule);
		LIST_REMOVE(at, of_path);
		free(at);
	}
	slot->touched = false;
	if (!TAILQ_EMPTY(&slot->entries))
		return;
	TAILQ_REMOVE(&place->slots, slot, of_place);
	if (rdmapmd_place_copies(place->site.kind))
		LIST_REMOVE(slot, of_bucket);
	tdelete(slot, &layout->slots, compare_slots);
	free(slot);
}

void
rdmapmd_layout_settle(struct rdmapmd_layout *layout, bool keep)
{
	struct rdmapmd_place *next_place;
	struct rdmapmd_slot *next;

	for (struct rdmapmd_place *place = TAILQ_FIRST(&layout->places); place != NULL;
	     place = next_place) {
		next_place = TAILQ_NEXT(place, link);
		place->priority = place->settled_priority =
			keep ? place->priority : place->settled_priority;
		for (struct rdmapmd_slot *at = TAILQ_FIRST(&place->touched); at != NULL;
		     at = next) {
			next = TAILQ_NEXT(at, of_touched);
			settle_slot(layout, at, keep);
		}
		TAILQ_INIT(&place->touched);
		if (!TAILQ_EMPTY(&place->slots))
			continue;
		TAILQ_REMOVE(&layout->places, place, link);
		layout->place_count--;
		free(place);
	}
}
