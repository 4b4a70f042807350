/* SPDX-License-Identifier: BSD-3-Clause */

#include "shared.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A broken program repeats its mistake with every packet. */
#define MAX_REMARKS 50
#define MAX_MESSAGES_PER_VIOLATION 10
#define MESSAGE_SIZE 256

struct shared *shared;
bool unwitnessed;

void
shared_lock(void)
{
	if (pthread_mutex_lock(&shared->lock) == EOWNERDEAD) {
		steering_rebuild(&shared->steering);
		pthread_mutex_consistent(&shared->lock);
	}
}

void
shared_unlock(void)
{
	pthread_mutex_unlock(&shared->lock);
}

static unsigned int
tally_find(const struct tallies *tallies, const char *name)
{
	unsigned int i = 0;

	while (i < tallies->count && strcmp(tallies->entries[i].name, name) != 0)
		i++;
	return i;
}

uint64_t *
tally(struct tallies *tallies, const char *name)
{
	unsigned int i = tally_find(tallies, name);

	/* The names are the model's own constants, and far fewer than this. */
	if (i == MAX_TALLIES)
		abort();
	if (i == tallies->count) {
		snprintf(tallies->entries[i].name, sizeof(tallies->entries[i].name), "%s", name);
		tallies->count++;
	}
	return &tallies->entries[i].count;
}

uint64_t
tally_read(const struct tallies *tallies, const char *name)
{
	unsigned int i = tally_find(tallies, name);

	return i < tallies->count ? tallies->entries[i].count : 0;
}

uint64_t
tally_total(const struct tallies *tallies)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < tallies->count; i++)
		total += tallies->entries[i].count;
	return total;
}

void
violation(const char *name, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;

	if (++*tally(&shared->violations, name) > MAX_MESSAGES_PER_VIOLATION)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	/* Not through stderr: a thread that waits for the model may hold that stream's lock. */
	dprintf(2, "rdmapmd-sim: violation %s: %s\n", name, message);
}

void
remark(const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;

	if (shared->messages == MAX_REMARKS)
		return;
	shared->messages++;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	dprintf(2, "rdmapmd-sim: %s\n", message);
}
