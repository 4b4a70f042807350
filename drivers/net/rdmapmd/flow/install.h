/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts one slot's rule in the NIC, where no other rule's match equals it.
 *
 * A rule cannot be modified, and Linux would merge its replacement with it, so that frames come
 * twice. But two rules that differ only in one more bit, 0 and 1, match the same frames as the
 * one, under another mask. These halves can stand beside the plain rule, beside the halves by
 * another bit, or beside another port's rule, and a frame hits only one of them all.
 */
#ifndef RDMAPMD_FLOW_INSTALL_H
#define RDMAPMD_FLOW_INSTALL_H

#include "slot.h"
#include "tir.h"

#define RDMAPMD_ANYWHERE (-1)

/* A NIC rule's table, and what it does. */
struct rdmapmd_effect {
	struct rdmapmd_table_id table;
	struct rdmapmd_rule_actions actions;
	struct rdmapmd_tir *tir;
};

struct rdmapmd_installed {
	struct rdmapmd_effect effect;
	bool contested;	    /* another port's rule could be equal */
	unsigned int count; /* 1 for a plain rule, or 2 halves */
	struct rdmapmd_half {
		struct rdmapmd_nic_rule nic;
		uint64_t hash;
		int position;
	} halves[2];
	struct rdmapmd_installed *next_plug;
};

enum rdmapmd_form {
	RDMAPMD_ANY_FORM,
	RDMAPMD_UNCONTESTED, /* -EEXIST if another port or program has the rule */
	RDMAPMD_PLAIN,
};

int rdmapmd_installer_create(struct rdmapmd_port *port);
void rdmapmd_installer_destroy(struct rdmapmd_port *port);

/* Is it a table of copies that is the port's alone? In those, the positions are known. */
bool rdmapmd_table_is_own(struct rdmapmd_table_id table);

/*
 * Sets slot->next, which holds a reference to the TIR. In the port's own table of copies, the rule
 * goes behind position @behind. A failure is explained in steering.tables.why, and not logged.
 */
int rdmapmd_install(struct rdmapmd_port *port, struct rdmapmd_slot *slot,
		    const struct rdmapmd_effect *effect, enum rdmapmd_form form, int behind);
void rdmapmd_uninstall(struct rdmapmd_port *port, struct rdmapmd_installed *installed);

/* Remove the rules that were made only to fill positions. */
void rdmapmd_unplug(struct rdmapmd_port *port);

#endif
