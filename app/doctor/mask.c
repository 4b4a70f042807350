/* SPDX-License-Identifier: BSD-3-Clause */

#include "mask.h"

#include <ctype.h>
#include <limits.h>
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_common.h>

#define HEX "[0-9a-f]"
#define GROUP HEX "{1,4}"
#define GROUPS GROUP "(:" GROUP ")*"

/* In this order: an IPv6 address may end in an IPv4 address. */
static const struct {
	const char *pattern;
	const char *placeholder;
} secrets[] = {
	{"[0-9]{1,3}(\\.[0-9]{1,3}){3}\\b", "<address>"},
	{"\\b" GROUPS "::(" GROUPS ")?|::" GROUPS, "<address>"},
	/* MAC addresses, GUIDs, and IPv6 addresses in full. A PCI address has three groups. */
	{"\\b" GROUP "(:" GROUP "){3,}\\b|\\b" HEX "{2}(-" HEX "{2}){5}\\b", "<address>"},
	/* The same without separators, as in an interface called enx0c42a1a48a7c. */
	{HEX "{12,}", "<address>"},
	{"\\bMT[0-9]{4}[a-z0-9]{5,}|\\b(serial( ?(number|no\\.?))?|s/?n) ?[:=] ?[^ ,;]+",
	 "<serial>"},
	{"/home/[^/ ]+", "/home/<user>"},
};

/* The last pattern is the host's name. */
static regex_t compiled[RTE_DIM(secrets) + 1];

static void
compile_host_name(regex_t *regex)
{
	char name[HOST_NAME_MAX + 1] = "", pattern[3 * sizeof(name) + 32] = "\\b", *at;

	gethostname(name, sizeof(name) - 1);
	at = strchr(pattern, '\0');
	for (const char *letter = name[0] != '\0' ? name : "localhost";
	     *letter != '\0' && *letter != '.'; letter++)
		at += sprintf(at, "%c", isalnum((unsigned char)*letter) ? *letter : '.');
	/* With any domain. */
	sprintf(at, "(\\.[a-z][a-z0-9-]*)*\\b");
	regcomp(regex, pattern, REG_EXTENDED | REG_ICASE);
}

static void
compile(void)
{
	static bool done;

	if (done)
		return;
	for (size_t i = 0; i < RTE_DIM(secrets); i++)
		regcomp(&compiled[i], secrets[i].pattern, REG_EXTENDED | REG_ICASE);
	compile_host_name(&compiled[RTE_DIM(secrets)]);
	done = true;
}

static void
replace(json_t *string, const regex_t *regex, const char *placeholder)
{
	const char *text = json_string_value(string);
	regoff_t done = 0, length = (regoff_t)strlen(text);
	regmatch_t match = {0, length};
	char *masked = NULL;
	size_t size;
	FILE *out = open_memstream(&masked, &size);

	while (out != NULL && regexec(regex, text, 1, &match, REG_STARTEND) == 0 &&
	       match.rm_eo > done) {
		fprintf(out, "%.*s%s", (int)(match.rm_so - done), text + done, placeholder);
		done = match.rm_eo;
		match = (regmatch_t){done, length};
	}
	if (out != NULL) {
		fputs(text + done, out);
		fclose(out);
	}
	if (masked == NULL || json_string_set(string, masked) != 0)
		json_string_set(string, placeholder);
	free(masked);
}

/* Only these hold text that comes from the host. */
static bool
is_free_text(const char *key)
{
	static const char *const keys[] = {"detail", "remedy", "messages", "kernel_log",
					   "iface",  "vdev",   "path",	   "command"};

	for (size_t i = 0; i < RTE_DIM(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static void
mask_below(json_t *json, bool free_text)
{
	for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at))
		mask_below(json_object_iter_value(at),
			   free_text || is_free_text(json_object_iter_key(at)));
	for (size_t i = 0; i < json_array_size(json); i++)
		mask_below(json_array_get(json, i), free_text);
	if (!free_text || !json_is_string(json))
		return;
	for (size_t i = 0; i < RTE_DIM(secrets); i++)
		replace(json, &compiled[i], secrets[i].placeholder);
	replace(json, &compiled[RTE_DIM(secrets)], "<host>");
}

void
mask(json_t *json)
{
	compile();
	mask_below(json, false);
}
