/* SPDX-License-Identifier: BSD-3-Clause */
/* Splits the text of RDMAPMD_PORTS into entries, as people type it. Nothing is looked up. */
#ifndef RDMAPMD_PCI_ENTRIES_H
#define RDMAPMD_PCI_ENTRIES_H

#include <stddef.h>

#define RDMAPMD_VARIABLE "RDMAPMD_PORTS"
#define RDMAPMD_VARIABLE_MAX 4096
#define RDMAPMD_MAX_ENTRIES 32

struct rdmapmd_entry {
	const char *name;    /* an interface, PCI address or verbs device; perhaps with its key */
	const char *devargs; /* the rest, as "key=value,..." */
	size_t start;	     /* where it stands in the text */
	size_t end;
};

struct rdmapmd_entries {
	unsigned int count;
	struct rdmapmd_entry list[RDMAPMD_MAX_ENTRIES];
	char strings[2 * RDMAPMD_VARIABLE_MAX];
};

/* Returns 0, or logs why the text has no single meaning and returns -EINVAL. */
int rdmapmd_entries_split(const char *text, struct rdmapmd_entries *entries);

/* Log a mistake in @text, from @start to @end, with the right form. Returns -EINVAL. */
int rdmapmd_entries_complain(const char *text, size_t start, size_t end, const char *mistake);

#endif
