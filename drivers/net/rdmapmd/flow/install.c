/* SPDX-License-Identifier: BSD-3-Clause */
#include "install.h"

#include <stdlib.h>

#include <rte_bitops.h>

#include "peers.h"
#include "position.h"
#include "priority.h"

#define COPY_VARIANTS 32u

struct rdmapmd_installer {
	struct rdmapmd_installed *plugs;
	uint32_t plug_count;
	struct rdmapmd_positions tables[RDMAPMD_PRIORITIES];
};

int
rdmapmd_installer_create(struct rdmapmd_port *port)
{
	port->steering.installer = calloc(1, sizeof(struct rdmapmd_installer));
	return port->steering.installer != NULL ? 0 : -ENOMEM;
}

void
rdmapmd_installer_destroy(struct rdmapmd_port *port)
{
	free(port->steering.installer);
}

bool
rdmapmd_table_is_own(struct rdmapmd_table_id table)
{
	return table.copy && (RDMAPMD_OWN_COPY_PRIORITIES & RTE_BIT32(table.priority));
}

/* In the shared tables of copies, rules are meant to merge. */
static bool
merges(struct rdmapmd_table_id table)
{
	return table.copy && !rdmapmd_table_is_own(table);
}

static struct rdmapmd_positions *
positions_of(const struct rdmapmd_port *port, struct rdmapmd_table_id table)
{
	return &port->steering.installer->tables[table.priority];
}

/* Bit number @index of those that verbs can match and @match leaves open, or 0 if there is none. */
static uint32_t
open_bit(const struct rdmapmd_match *match, unsigned int index)
{
	bool ip = rdmapmd_match_version(match, false) != 0;
	/* The first byte of an address has the multicast bit, which Linux looks at. */
	const uint32_t fields[] = {HW_HEADER(8, 40), HW_HEADER(72, 40), ip ? HW_TOS : HW_ETHER_TYPE,
				   ip ? HW_IPV4_SRC : 0};
	uint32_t bits[128];
	unsigned int count = 0;

	for (size_t i = 0; i < RTE_DIM(fields); i++) {
		for (unsigned int at = HW_WIDTH(fields[i]); at-- != 0 && count <= index;) {
			bits[count] = HW_FIELD(HW_START(fields[i]) + at, 1, 0);
			count += rdmapmd_bits_get(match->mask, bits[count]) == 0;
		}
	}
	return count != 0 ? bits[index % count] : 0;
}

void
rdmapmd_uninstall(struct rdmapmd_port *port, struct rdmapmd_installed *installed)
{
	if (installed == NULL)
		return;
	while (installed->count != 0) {
		struct rdmapmd_half *half = &installed->halves[--installed->count];
		struct rdmapmd_table_id table = installed->effect.table;

		if (rdmapmd_table_is_own(table) && half->nic.flow != NULL)
			positions_of(port, table)->rules[half->position]--;
		rdmapmd_rule_destroy(&port->steering.tables, &half->nic);
		if (!merges(table))
			rdmapmd_peers_unreserve(port, half->hash, installed->contested);
	}
	rdmapmd_tir_put(port, installed->effect.tir);
	free(installed);
}

/* Reserve all of @matches, and then make a rule for each. */
static int
create(struct rdmapmd_port *port, enum rdmapmd_place_kind kind, const struct rdmapmd_effect *effect,
       const struct rdmapmd_match *matches, unsigned int count, struct rdmapmd_installed **made)
{
	struct rdmapmd_installed *installed = calloc(1, sizeof(*installed));
	struct rdmapmd_table_id table = effect->table;
	int ret = 0;

	if (installed == NULL)
		return -ENOMEM;
	installed->effect = *effect;
	/* Every port's rule for LACP does the same, and so they may merge. */
	installed->contested =
		count == 1 && !table.copy && !table.egress && kind != RDMAPMD_PLACE_LACP;
	if (effect->tir != NULL)
		effect->tir->users++;
	for (unsigned int i = 0; i < count && ret == 0; i++) {
		uint64_t hash = rdmapmd_match_hash(
			&matches[i], table.priority << 2 | table.copy << 1 | table.egress);

		ret = merges(table) ? 0 : rdmapmd_peers_reserve(port, hash, installed->contested);
		installed->halves[i].hash = hash;
		installed->count += ret == 0;
	}
	for (unsigned int i = 0; i < count && ret == 0; i++) {
		ret = rdmapmd_rule_create(
			&port->steering.tables, table, &matches[i], &effect->actions,
			effect->tir != NULL ? &effect->tir->nic : NULL, &installed->halves[i].nic);
		if (ret == 0 && rdmapmd_table_is_own(table))
			installed->halves[i].position =
				rdmapmd_position_take(positions_of(port, table), &matches[i]);
	}
	if (ret == 0)
		*made = installed;
	else
		rdmapmd_uninstall(port, installed);
	return ret;
}

/*
 * Fill the free positions up to @behind with rules that no frame hits, each of its own mask.
 * Returns -EADDRINUSE if a rule for @match would still not get past it, because it joins a group.
 */
static int
plug(struct rdmapmd_port *port, const struct rdmapmd_effect *effect,
     const struct rdmapmd_match *match, int behind)
{
	const struct rdmapmd_positions *table = positions_of(port, effect->table);
	struct rdmapmd_installer *installer = port->steering.installer;
	struct rdmapmd_effect nothing = {effect->table, .tir = effect->tir};
	int at;

	while ((at = rdmapmd_position_for(table, match)) <= behind) {
		struct rdmapmd_match unique = {0};
		struct rdmapmd_installed *made;
		int ret;

		if (table->rules[at] != 0)
			return -EADDRINUSE;
		rdmapmd_match_nothing(&unique);
		rdmapmd_match_bits(&unique, HW_DST_MAC, 0, ++installer->plug_count);
		ret = create(port, RDMAPMD_PLACE_COPY, &nothing, &unique, 1, &made);
		if (ret != 0)
			return ret;
		made->next_plug = installer->plugs;
		installer->plugs = made;
	}
	return 0;
}

void
rdmapmd_unplug(struct rdmapmd_port *port)
{
	struct rdmapmd_installer *installer = port->steering.installer;

	while (installer->plugs != NULL) {
		struct rdmapmd_installed *first = installer->plugs;

		installer->plugs = first->next_plug;
		rdmapmd_uninstall(port, first);
	}
	installer->plug_count = 0;
}

/* Variant 0 is the plain rule. In shared tables, each port has two more that are its alone. */
static int
install_variant(struct rdmapmd_port *port, struct rdmapmd_slot *slot,
		const struct rdmapmd_effect *effect, unsigned int variant, int behind)
{
	struct rdmapmd_match halves[2] = {slot->match, slot->match};
	unsigned int first = effect->table.copy ? 0 : 2 * port->steering.number;
	uint32_t bit = variant != 0 ? open_bit(&slot->match, first + variant - 1) : 0;
	int ret = 0;

	if (variant != 0 && bit == 0)
		return -EADDRINUSE;
	for (unsigned int i = 0; variant != 0 && i < RTE_DIM(halves); i++)
		rdmapmd_match_field(&halves[i], bit, i);
	if (behind != RDMAPMD_ANYWHERE)
		ret = plug(port, effect, &halves[0], behind);
	if (ret != 0)
		return ret;
	return create(port, slot->place->site.kind, effect, halves, 1 + (variant != 0),
		      &slot->next);
}

int
rdmapmd_install(struct rdmapmd_port *port, struct rdmapmd_slot *slot,
		const struct rdmapmd_effect *effect, enum rdmapmd_form form, int behind)
{
	unsigned int variants = form == RDMAPMD_PLAIN ? 1 : effect->table.copy ? COPY_VARIANTS : 3;
	struct rdmapmd_tables *tables = &port->steering.tables;

	for (unsigned int variant = 0; variant < variants; variant++) {
		int ret;

		tables->why = NULL;
		ret = install_variant(port, slot, effect, variant, behind);
		if (ret == -EEXIST && form == RDMAPMD_UNCONTESTED)
			break;
		if (ret != -EEXIST && ret != -EADDRINUSE)
			return ret;
	}
	tables->why = "another port or process has a rule with this match and priority";
	return -EEXIST;
}
