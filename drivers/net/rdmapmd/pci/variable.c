/* SPDX-License-Identifier: BSD-3-Clause */
#include "variable.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_devargs.h>
#include <rte_eal.h>

#include "nic/device.h"
#include "os/log.h"
#include "port/args.h"

/* How far a mistake in an entry reaches. */
enum doubt {
	NO_DOUBT,
	UNLISTED_FUNCTIONS, /* and the entry's own, if it has one */
	ALL_FUNCTIONS,	    /* it may even be a devarg of the entry before */
};

struct resolution {
	char *devargs;		    /* the first of which names the port */
	char pci[PCI_PRI_STR_SIZE]; /* empty until the name has been found */
	enum doubt doubt;
	struct rdmapmd_selector absent; /* the name, while no device has it */
};

static char *text;
static bool malformed;
static struct rdmapmd_entries entries;
static struct resolution resolutions[RDMAPMD_MAX_ENTRIES];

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

/* An interface's name counts in any case, if only one is spelt so. */
static void
find_spelling(const char *name, char spelling[IF_NAMESIZE])
{
	struct if_nameindex *all = if_nametoindex(name) == 0 ? if_nameindex() : NULL;
	unsigned int count = 0;

	for (const struct if_nameindex *at = all; at != NULL && at->if_index != 0; at++)
		if (strcasecmp(at->if_name, name) == 0)
			snprintf(spelling, IF_NAMESIZE, "%s", count++ == 0 ? at->if_name : "");
	if (all != NULL)
		if_freenameindex(all);
}

/* The entry as devargs, or NULL without memory. A bare name gets its key. */
static char *
devargs_of(const struct rdmapmd_entry *entry)
{
	char spelling[IF_NAMESIZE] = "", *devargs;
	const char *key = "iface=", *name = entry->name;
	struct rte_pci_addr address;

	if (strncasecmp(name, key, strlen(key)) == 0)
		name += strlen(key);
	else if (strchr(name, '=') != NULL)
		key = "";
	else if (rte_pci_addr_parse(name, &address) == 0)
		key = "pci=";
	else if (strncmp(name, "mlx5_", strlen("mlx5_")) == 0 && if_nametoindex(name) == 0)
		key = "ibdev=";
	find_spelling(name, spelling);
	return asprintf(&devargs, "%s%s,%s", key, spelling[0] != '\0' ? spelling : name,
			entry->devargs) < 0
		       ? NULL
		       : devargs;
}

/* Returns what is wrong with the entry, or NULL. An address stands for hot-plug even then. */
static const char *
locate(const struct rdmapmd_entry *entry, struct resolution *found)
{
	struct rdmapmd_location location;
	struct rdmapmd_args args;
	bool understood;

	found->doubt = ALL_FUNCTIONS;
	found->pci[0] = '\0';
	free(found->devargs);
	found->devargs = devargs_of(entry);
	if (found->devargs == NULL)
		return "cannot be read for lack of memory";
	/* The name comes first, so it is known even if a later devarg is wrong. */
	understood = rdmapmd_args_parse(RDMAPMD_VARIABLE, found->devargs, NULL, &args) == 0;
	if (args.selector.pci[0] != '\0')
		found->doubt = UNLISTED_FUNCTIONS;
	memcpy(found->pci, args.selector.pci, sizeof(found->pci));
	found->absent = args.selector;
	if (args.selector.iface[0] + args.selector.pci[0] + args.selector.ibdev[0] == 0 ||
	    rdmapmd_discover(RDMAPMD_VARIABLE, &args.selector, &location) != 0)
		return "matches no device";
	found->absent = (struct rdmapmd_selector){0};
	found->doubt = UNLISTED_FUNCTIONS;
	if (location.pci[0] == '\0' || location.kind == RDMAPMD_HOST_REPRESENTOR)
		return "is no PCI function, and can only be bound as a vdev";
	memcpy(found->pci, location.pci, sizeof(found->pci));
	if (!understood)
		return "has a wrong devarg";
	found->doubt = NO_DOUBT;
	return NULL;
}

static void
resolve(unsigned int index)
{
	const struct rdmapmd_entry *entry = &entries.list[index];
	struct resolution *found = &resolutions[index];
	const char *mistake = locate(entry, found);

	for (unsigned int i = 0; i < index && mistake == NULL; i++) {
		if (strcmp(resolutions[i].pci, found->pci) != 0 ||
		    strcasecmp(entries.list[i].devargs, entry->devargs) == 0)
			continue;
		found->doubt = UNLISTED_FUNCTIONS;
		mistake = "gives other devargs to a function that another entry has too";
	}
	if (mistake != NULL)
		rdmapmd_entries_complain(text, entry->start, entry->end, mistake);
}

bool
rdmapmd_variable_read(void)
{
	const char *value = getenv(RDMAPMD_VARIABLE);

	if (value == NULL)
		return false;
	/* net_mlx5 may be the first to call verbs. */
	rdmapmd_verbs_init();
	free(text);
	text = strdup(value);
	malformed = text == NULL || rdmapmd_entries_split(text, &entries) != 0;
	if (malformed)
		entries.count = 0;
	for (unsigned int i = 0; i < entries.count; i++) {
		resolve(i);
		if (resolutions[i].doubt == NO_DOUBT && !is_allowed(resolutions[i].pci))
			PMD_LOG(WARNING, RDMAPMD_VARIABLE,
				"\"%s\" matches no device until one is hot-plugged: EAL's -a, -b "
				"or "
				"--no-pci leaves %s out.",
				entries.list[i].name, resolutions[i].pci);
	}
	return malformed || entries.count != 0;
}

static enum doubt
widest_doubt(void)
{
	enum doubt widest = malformed ? ALL_FUNCTIONS : NO_DOUBT;

	for (unsigned int i = 0; i < entries.count; i++)
		widest = RTE_MAX(widest, resolutions[i].doubt);
	return widest;
}

bool
rdmapmd_variable_is_sound(void)
{
	return widest_doubt() == NO_DOUBT;
}

int
rdmapmd_variable_find(const char *pci, const char **devargs)
{
	bool mistaken = false;

	*devargs = NULL;
	for (unsigned int i = 0; i < entries.count; i++) {
		const struct rdmapmd_selector *absent = &resolutions[i].absent;

		/* Its device may have come since. */
		if (strcmp(absent->pci, pci) == 0 || absent->ibdev[0] != '\0' ||
		    if_nametoindex(absent->iface) != 0)
			resolve(i);
		if (strcmp(resolutions[i].pci, pci) != 0)
			continue;
		*devargs = resolutions[i].devargs;
		mistaken |= resolutions[i].doubt != NO_DOUBT;
	}
	if (mistaken || widest_doubt() >= (*devargs != NULL ? ALL_FUNCTIONS : UNLISTED_FUNCTIONS))
		return PMD_FAIL(
			EINVAL, pci,
			"no driver takes this function, since a mistake in " RDMAPMD_VARIABLE
			" may concern it. Correct the variable, or unset it.");
	return *devargs == NULL;
}
