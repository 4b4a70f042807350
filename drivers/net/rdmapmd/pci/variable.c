/* SPDX-License-Identifier: BSD-3-Clause */
#include "variable.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_devargs.h>
#include <rte_eal.h>

#include "nic/device.h"
#include "os/log.h"
#include "port/args.h"

struct entry {
	char *devargs; /* the first of which names the port */
	struct rdmapmd_selector selector;
	char pci[PCI_PRI_STR_SIZE]; /* empty until the name has been found */
};

static struct entry entries[RTE_MAX_ETHPORTS];
static unsigned int entry_count;

static struct entry *
entry_at(const char *pci)
{
	for (unsigned int i = 0; i < entry_count; i++)
		if (strcmp(entries[i].pci, pci) == 0)
			return &entries[i];
	return NULL;
}

/* Will EAL offer this function to the drivers as it starts? */
static bool
is_allowed(const char *pci)
{
	struct rte_devargs *devargs;
	bool allowed = true;

	RTE_EAL_DEVARGS_FOREACH("pci", devargs) {
		char name[PCI_PRI_STR_SIZE] = "";
		struct rte_pci_addr address;

		if (rte_pci_addr_parse(devargs->name, &address) == 0)
			rte_pci_device_name(&address, name, sizeof(name));
		if (strcmp(name, pci) == 0)
			return devargs->policy == RTE_DEV_ALLOWED && rte_eal_has_pci();
		allowed &= devargs->policy != RTE_DEV_ALLOWED;
	}
	return allowed && rte_eal_has_pci();
}

/* An address stands even if nothing is there yet, for hot-plug. */
static void
resolve(struct entry *entry)
{
	struct rdmapmd_location location;
	const char *pci = entry->selector.pci;

	rdmapmd_verbs_init();
	if (rdmapmd_discover(RDMAPMD_VARIABLE, &entry->selector, &location) != 0)
		PMD_LOG(ERR, RDMAPMD_VARIABLE, "\"%s\" matches no device.", entry->devargs);
	else if (location.pci[0] == '\0' || location.kind == RDMAPMD_HOST_REPRESENTOR)
		PMD_LOG(ERR, RDMAPMD_VARIABLE, "\"%s\" is no PCI function. Bind it as a vdev.",
			entry->devargs);
	else
		pci = location.pci;
	if (pci[0] != '\0' && entry_at(pci) != NULL) {
		PMD_LOG(ERR, RDMAPMD_VARIABLE,
			"\"%s\" is ignored: an earlier entry has %s too. Bind further ports of a "
			"function as vdevs.",
			entry->devargs, pci);
		entry->selector = (struct rdmapmd_selector){0};
		return;
	}
	if (pci == location.pci && !is_allowed(pci))
		PMD_LOG(WARNING, RDMAPMD_VARIABLE,
			"\"%s\" matches no device until one is hot-plugged: EAL's -a, -b or "
			"--no-pci leaves %s out.",
			entry->devargs, pci);
	memcpy(entry->pci, pci, sizeof(entry->pci));
}

/* Only the name is checked here: a mistake in the rest must fail the function's probe. */
static void
add_entry(const char *text)
{
	struct entry *entry = &entries[entry_count];
	size_t len = strcspn(text, ",");
	const char *key = memchr(text, '=', len) ? "" : memchr(text, ':', len) ? "pci=" : "iface=";
	struct rdmapmd_args args;
	char after;

	if (entry_count == RTE_DIM(entries) || asprintf(&entry->devargs, "%s%s", key, text) < 0) {
		PMD_LOG(ERR, RDMAPMD_VARIABLE, "no room for \"%s\". DPDK has %d ports.", text,
			RTE_MAX_ETHPORTS);
		return;
	}
	entry_count++;
	len += strlen(key);
	after = entry->devargs[len];
	entry->devargs[len] = '\0';
	if (rdmapmd_args_parse(RDMAPMD_VARIABLE, entry->devargs, &args) == 0) {
		entry->selector = args.selector;
		resolve(entry);
	}
	entry->devargs[len] = after;
}

void
rdmapmd_variable_read(void)
{
	static bool done;
	const char *value = getenv(RDMAPMD_VARIABLE);
	char *rest;

	if (done || value == NULL || rte_eal_process_type() != RTE_PROC_PRIMARY)
		return;
	done = true;
	rest = strdupa(value);
	for (char *text; (text = strsep(&rest, ";\n")) != NULL;) {
		while (isspace((unsigned char)*text))
			text++;
		if (*text != '\0')
			add_entry(text);
	}
}

const char *
rdmapmd_variable_find(const char *pci)
{
	const struct entry *found;

	for (unsigned int i = 0; i < entry_count; i++)
		if (entries[i].pci[0] == '\0' && if_nametoindex(entries[i].selector.iface) != 0)
			resolve(&entries[i]);
	found = entry_at(pci);
	return found != NULL ? found->devargs : NULL;
}
