/* SPDX-License-Identifier: BSD-3-Clause */
#include "apply.h"

#include "dump.h"
#include "install.h"
#include "peers.h"
#include "port/rxq.h"
#include "priority.h"

static bool
same_table(struct rdmapmd_table_id a, struct rdmapmd_table_id b)
{
	return a.priority == b.priority && a.copy == b.copy;
}

static bool
same_effect(const struct rdmapmd_effect *a, const struct rdmapmd_effect *b)
{
	return same_table(a->table, b->table) && a->tir == b->tir &&
	       memcmp(&a->actions, &b->actions, sizeof(a->actions)) == 0;
}

/* On success the caller has a reference to the TIR. */
static int
find_effect(struct rdmapmd_port *port, const struct rdmapmd_entry *entry,
	    struct rdmapmd_effect *effect)
{
	const struct rdmapmd_rule *rule = entry->rule;
	int ret = 0;

	*effect = (struct rdmapmd_effect){.table = rdmapmd_place_table(entry->slot->place)};
	if (!entry->shield)
		effect->actions = rule->actions;
	/* Without a tag of its own, a rule would pass on that of an earlier copy. */
	effect->actions.tag = entry->tag ?: RX_TAG_NONE;
	if (!rule->egress && rule->actions.fate != RDMAPMD_TO_KERNEL)
		ret = rdmapmd_tir_get(port, entry->shield ? NULL : rule->rss, entry->fields,
				      entry->tunnel, &effect->tir);
	if (ret == 0 && entry->tag != 0)
		rdmapmd_tir_enable(effect->tir, RX_MARK);
	return ret;
}

static int
last_position(const struct rdmapmd_installed *installed)
{
	return installed->halves[installed->count - 1].position;
}

/* The next slot of @place that is in the table of @slot, and shares frames with it. */
static struct rdmapmd_slot *
next_neighbour(const struct rdmapmd_slot *slot, const struct rdmapmd_place *place,
	       struct rdmapmd_slot *last)
{
	if (!same_table(rdmapmd_place_table(place), rdmapmd_place_table(slot->place)))
		return NULL;
	return rdmapmd_next_overlapping(place, &slot->match, last);
}

/* A port's copies have one table for many places, so there the positions must give the order. */
static int
last_of_earlier_places(const struct rdmapmd_slot *slot)
{
	const struct rdmapmd_place *place = slot->place;
	struct rdmapmd_slot *other = NULL;
	int last = RDMAPMD_ANYWHERE;

	/* It was behind all others already. */
	if (slot->displaced)
		return slot->behind;
	while ((place = TAILQ_PREV(place, rdmapmd_places, link)) != NULL) {
		while ((other = next_neighbour(slot, place, other)) != NULL) {
			const struct rdmapmd_installed *rule =
				other->changing ? other->next : other->now;

			if (rule != NULL)
				last = RTE_MAX(last, last_position(rule));
		}
	}
	return last;
}

static void
displace_later_places(const struct rdmapmd_slot *slot)
{
	const struct rdmapmd_place *place = slot->place;
	int position = last_position(slot->next);
	struct rdmapmd_slot *other = NULL;

	while ((place = TAILQ_NEXT(place, link)) != NULL) {
		while ((other = next_neighbour(slot, place, other)) != NULL) {
			if (other->now == NULL ||
			    !same_table(other->now->effect.table, slot->next->effect.table) ||
			    other->now->halves[0].position > position)
				continue;
			other->behind =
				other->displaced ? RTE_MAX(other->behind, position) : position;
			other->displaced = true;
			rdmapmd_slot_touch(other);
		}
	}
}

/*
 * In a shared table, a port's rule is one more destination of a rule that others have too. Nothing
 * can stand before it, so the NIC cannot move a frame from there to another rule in one step.
 */
static bool
would_come_twice(const struct rdmapmd_port *port, const struct rdmapmd_slot *slot,
		 const struct rdmapmd_effect *effect)
{
	const struct rdmapmd_rxq *queue = effect->tir != NULL ? effect->tir->queues[0] : NULL;
	const struct rdmapmd_place *place;
	struct rdmapmd_slot *other = NULL;

	if (!effect->table.copy || slot->place->site.kind == RDMAPMD_PLACE_PASSTHRU ||
	    queue == NULL || !queue->ring.started)
		return false;
	TAILQ_FOREACH(place, &port->steering.plan->layout.places, link) {
		struct rdmapmd_table_id table = {place->settled_priority, true, false};

		if (place->site.kind != RDMAPMD_PLACE_GROUP_COPY ||
		    table.priority == RDMAPMD_NO_PRIORITY || rdmapmd_table_is_own(table))
			continue;
		while ((other = rdmapmd_next_overlapping(place, &slot->match, other)) != NULL)
			if (other->now != NULL &&
			    (other == slot || !same_table(table, effect->table)))
				return true;
	}
	return false;
}

static int
log_refusal(const struct rdmapmd_port *port, int ret)
{
	const char *why = port->steering.plan->why = port->steering.tables.why;

	if (why == NULL)
		return rdmapmd_verbs_failure(port->name, "create a steering rule", ret);
	return PMD_FAIL(-ret, port->name, "cannot create a steering rule: %s.", why);
}

static int
add_replacement(struct rdmapmd_port *port, struct rdmapmd_slot *slot, enum rdmapmd_apply_mode mode)
{
	const struct rdmapmd_entry *entry = port->running ? rdmapmd_slot_entry(slot) : NULL;
	struct rdmapmd_effect effect;
	bool ordered;
	int ret;

	slot->changing = true;
	if (entry == NULL)
		return 0;
	ret = find_effect(port, entry, &effect);
	if (ret != 0)
		return ret;
	ordered = rdmapmd_table_is_own(effect.table);
	slot->changing =
		slot->now == NULL || slot->displaced || !same_effect(&slot->now->effect, &effect);
	if (slot->changing && would_come_twice(port, slot, &effect)) {
		port->steering.tables.why =
			"this port shares the NIC's tables for multicast with others, so frames "
			"would come twice during the change; make it while the port is stopped";
		ret = -EBUSY;
	} else if (slot->changing)
		ret = rdmapmd_install(port, slot, &effect,
				      mode == RDMAPMD_APPLY_NEW_RULE && slot->now == NULL &&
						      entry->direct
					      ? RDMAPMD_UNCONTESTED
					      : RDMAPMD_ANY_FORM,
				      ordered ? last_of_earlier_places(slot) : RDMAPMD_ANYWHERE);
	rdmapmd_tir_put(port, effect.tir);
	if (ret != 0)
		return log_refusal(port, ret);
	rdmapmd_slot_log(port, "added", slot, slot->next);
	if (slot->changing && ordered)
		displace_later_places(slot);
	return 0;
}

/* Of a slot's two rules, remove the old one, or else the new one. */
static void
remove_one(struct rdmapmd_port *port, struct rdmapmd_slot *slot, bool old)
{
	struct rdmapmd_installed *going = old ? slot->now : slot->next;

	if (slot->changing) {
		rdmapmd_slot_log(port, "removing", slot, going);
		slot->now = old ? slot->next : slot->now;
		rdmapmd_uninstall(port, going);
	}
	slot->next = NULL;
	slot->changing = slot->displaced = false;
}

/* Halves that only had to avoid the old rule can be one again. If that fails they serve as well. */
static void
join_halves(struct rdmapmd_port *port, struct rdmapmd_slot *slot)
{
	if (slot->now == NULL || slot->now->count == 1 || slot->now->effect.table.copy)
		return;
	slot->changing = rdmapmd_install(port, slot, &slot->now->effect, RDMAPMD_PLAIN,
					 RDMAPMD_ANYWHERE) == 0;
	rdmapmd_slot_log(port, "added", slot, slot->next);
	remove_one(port, slot, true);
}

/*
 * A forced change alters no match, so each rule can be replaced by itself. That also works in a
 * table that has no room for all replacements at once.
 */
static int
force_replacement(struct rdmapmd_port *port, struct rdmapmd_slot *slot)
{
	int ret = add_replacement(port, slot, RDMAPMD_APPLY_FORCED);

	if (slot->next != NULL && !slot->next->effect.table.copy) {
		remove_one(port, slot, true);
		join_halves(port, slot);
	}
	return ret;
}

static int
change_nic(struct rdmapmd_port *port, enum rdmapmd_apply_mode mode)
{
	struct rdmapmd_plan *plan = port->steering.plan;
	bool forced = mode == RDMAPMD_APPLY_FORCED;
	struct rdmapmd_place *place;
	struct rdmapmd_slot *slot;
	int ret = 0;

	if (plan->incomplete)
		rdmapmd_layout_touch(&plan->layout);
	TAILQ_FOREACH(place, &plan->layout.places, link) {
		TAILQ_FOREACH(slot, &place->touched, of_touched) {
			if (forced)
				ret = force_replacement(port, slot) ?: ret;
			else if (ret == 0)
				ret = add_replacement(port, slot, mode);
		}
	}
	rdmapmd_unplug(port);
	TAILQ_FOREACH_REVERSE(place, &plan->layout.places, rdmapmd_places, link)
		TAILQ_FOREACH_REVERSE(slot, &place->touched, rdmapmd_slots, of_touched)
			remove_one(port, slot, ret == 0 || forced);
	if (ret == 0 || forced)
		plan->incomplete = ret != 0;
	TAILQ_FOREACH(place, &plan->layout.places, link)
		TAILQ_FOREACH(slot, &place->touched, of_touched)
			if (ret == 0)
				join_halves(port, slot);
	return ret;
}

static int
lend_priorities(struct rdmapmd_port *port)
{
	struct rdmapmd_plan *plan = port->steering.plan;
	int ret;

	if (!rdmapmd_priorities_needed(plan))
		return 0;
	ret = rdmapmd_priorities_lend(plan, rdmapmd_peers_offer(port));
	rdmapmd_peers_hold(port, rdmapmd_priorities_held(plan));
	if (ret != 0)
		PMD_LOG(ERR, port->name, "%s.", plan->why);
	return ret;
}

int
rdmapmd_apply(struct rdmapmd_port *port, int planned, enum rdmapmd_apply_mode mode,
	      rdmapmd_release_t *release)
{
	struct rdmapmd_plan *plan = port->steering.plan;
	int ret = planned;
	uint16_t held;

	if (ret == 0) {
		plan->why = NULL;
		ret = lend_priorities(port);
	}
	if (ret == 0 && mode != RDMAPMD_APPLY_TRIAL)
		ret = change_nic(port, mode);
	rdmapmd_plan_settle(
		plan, mode == RDMAPMD_APPLY_FORCED || (ret == 0 && mode != RDMAPMD_APPLY_TRIAL),
		release, port);
	held = rdmapmd_priorities_held(plan);
	if (held != port->steering.held)
		rdmapmd_peers_hold(port, held);
	return ret;
}
