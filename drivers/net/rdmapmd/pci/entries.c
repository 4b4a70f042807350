/* SPDX-License-Identifier: BSD-3-Clause */
#include "entries.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "os/log.h"

int
rdmapmd_entries_complain(const char *text, size_t start, size_t end, const char *mistake)
{
	return PMD_FAIL(EINVAL, RDMAPMD_VARIABLE,
			"\"%.*s\", at character %zu, %s. Put commas within an entry and semicolons "
			"between entries, as in " RDMAPMD_VARIABLE
			"='ens1f0,udp=5000;0000:af:00.1'.",
			(int)(end - start), text + start, start + 1, mistake);
}

/* Quotes mean nothing here. Editors add curly ones, unbreakable spaces and byte order marks. */
static void
blank_out_quotes(char *text)
{
	static const char *const marks[] = {"\"",     "'",	"`",	  "\u2018", "\u2019",
					    "\u201c", "\u201d", "\u00a0", "\ufeff"};

	for (size_t i = 0; i < RTE_DIM(marks); i++)
		for (char *at = text; (at = strstr(at, marks[i])) != NULL;)
			memset(at, ' ', strlen(marks[i]));
}

#define SPACES " \t\r"
#define ENTRY_ENDS ";\n"
#define WORD_ENDS "," ENTRY_ENDS

/* Spaces part words, but not around "=" and "-", nor before a size's unit. */
static size_t
word_end(const char *text, size_t start)
{
	for (size_t end = start;;) {
		size_t next;

		end += strcspn(text + end, SPACES WORD_ENDS);
		next = end + strspn(text + end, SPACES);
		if (text[next] == '\0' || strchr(WORD_ENDS, text[next]) != NULL)
			return end;
		if (strchr("=-", text[end - 1]) == NULL && strchr("=-", text[next]) == NULL &&
		    !(strncasecmp(text + start, "max_pinned", strlen("max_pinned")) == 0 &&
		      isdigit((unsigned char)text[end - 1]) &&
		      strcspn(text + next, SPACES WORD_ENDS) <= strlen("GiB")))
			return end;
		end = next;
	}
}

static bool
is_name(const char *word)
{
	static const char *const keys[] = {"iface=", "pci=", "ibdev="};

	for (size_t i = 0; i < RTE_DIM(keys); i++)
		if (strncasecmp(word, keys[i], strlen(keys[i])) == 0)
			return true;
	return strchr(word, '=') == NULL;
}

struct splitter {
	const char *text;
	struct rdmapmd_entries *entries;
	char *names; /* the next free byte for each kind of string */
	char *devargs;
};

/* A word without its spaces. */
static void
copy_word(char *word, const char *text, size_t start, size_t end)
{
	for (size_t i = start; i < end; i++)
		if (strchr(SPACES, text[i]) == NULL)
			*word++ = text[i];
	*word = '\0';
}

static struct rdmapmd_entry *
add_entry(struct splitter *splitter, size_t start)
{
	struct rdmapmd_entries *entries = splitter->entries;

	if (entries->count == RDMAPMD_MAX_ENTRIES)
		return NULL;
	*++splitter->devargs = '\0';
	entries->list[entries->count] =
		(struct rdmapmd_entry){NULL, splitter->devargs, start, start};
	return &entries->list[entries->count++];
}

/*
 * Split what stands between two semicolons. With one name, the order does not matter. With several,
 * either none has devargs or each is followed by its own: in "a,b,udp=7", a may be meant to be
 * shared.
 */
static int
split_group(struct splitter *splitter, const char *clean, size_t start, size_t end)
{
	struct rdmapmd_entries *entries = splitter->entries;
	unsigned int first = entries->count, bare = 0;
	struct rdmapmd_entry *entry = NULL;
	char word[RDMAPMD_VARIABLE_MAX];
	bool name_first = true;

	for (size_t at = start; (at += strspn(clean + at, SPACES WORD_ENDS)) < end;
	     at = entry->end) {
		copy_word(word, clean, at, word_end(clean, at));
		name_first &= entry != NULL || is_name(word);
		if (entry == NULL || (is_name(word) && entry->name != NULL))
			entry = add_entry(splitter, at);
		if (entry == NULL)
			return rdmapmd_entries_complain(
				splitter->text, at, end,
				"is beyond the 32 entries that DPDK has ports for");
		entry->end = word_end(clean, at);
		if (is_name(word)) {
			entry->name = splitter->names;
			splitter->names = stpcpy(splitter->names, word) + 1;
		} else {
			splitter->devargs += sprintf(splitter->devargs, "%s%s",
						     *entry->devargs ? "," : "", word);
		}
	}
	for (unsigned int i = first; i < entries->count; i++)
		bare += *entries->list[i].devargs == '\0';
	if (entries->count - first > 1 &&
	    (!name_first || (bare != 0 && bare != entries->count - first)))
		return rdmapmd_entries_complain(
			splitter->text, entries->list[first].start,
			entries->list[entries->count - 1].end,
			"has several names, and it is not clear whose the devargs are");
	return 0;
}

static int
split(const char *text, const char *clean, const char *group_ends, struct rdmapmd_entries *entries)
{
	struct splitter splitter = {text, entries, entries->strings,
				    entries->strings + RDMAPMD_VARIABLE_MAX};
	int ret = 0;

	entries->count = 0;
	for (size_t start = 0, end; ret == 0 && start < strlen(clean); start = end + 1) {
		end = start + strcspn(clean + start, group_ends);
		ret = split_group(&splitter, clean, start, end);
	}
	return ret;
}

int
rdmapmd_entries_split(const char *text, struct rdmapmd_entries *entries)
{
	const struct rdmapmd_entry *nameless = NULL;
	char clean[RDMAPMD_VARIABLE_MAX];
	unsigned int names = 0;
	int ret;

	/* Each entry adds one byte to the devargs. */
	if (strlen(text) >= sizeof(clean) - RDMAPMD_MAX_ENTRIES - 1)
		return rdmapmd_entries_complain(text, 0, 40,
						"starts a text of more than 4,000 bytes");
	snprintf(clean, sizeof(clean), "%s", text);
	blank_out_quotes(clean);
	ret = split(text, clean, ENTRY_ENDS, entries);
	for (unsigned int i = 0; ret == 0 && i < entries->count; i++) {
		names += entries->list[i].name != NULL;
		if (entries->list[i].name == NULL && nameless == NULL)
			nameless = &entries->list[i];
	}
	if (nameless == NULL)
		return ret;
	/* A semicolon stands for a comma. That has one meaning if there is one name. */
	return names == 1 ? split(text, clean, "", entries)
			  : rdmapmd_entries_complain(text, nameless->start, nameless->end,
						     "names no interface");
}
