/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps what DPDK logs, so that a test can read it. */

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <rte_log.h>

#include "harness.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char text[1 << 16];
static size_t length;
static bool echoing = true;

static ssize_t
append(void *cookie __rte_unused, const char *data, size_t size)
{
	size_t kept;

	pthread_mutex_lock(&lock);
	kept = RTE_MIN(size, sizeof(text) - 1 - length);
	memcpy(text + length, data, kept);
	length += kept;
	text[length] = '\0';
	if (echoing)
		fwrite(data, 1, kept, stderr);
	pthread_mutex_unlock(&lock);
	return size;
}

void
log_start(void)
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = append});

	setvbuf(stream, NULL, _IONBF, 0);
	rte_openlog_stream(stream);
}

const char *
log_text(void)
{
	return text;
}

void
log_clear(void)
{
	pthread_mutex_lock(&lock);
	length = 0;
	text[0] = '\0';
	pthread_mutex_unlock(&lock);
}

unsigned int
log_count(const char *wanted)
{
	unsigned int count = 0;

	pthread_mutex_lock(&lock);
	for (const char *at = strstr(text, wanted); at != NULL; at = strstr(at + 1, wanted))
		count++;
	pthread_mutex_unlock(&lock);
	return count;
}

void
log_echo(bool echo)
{
	pthread_mutex_lock(&lock);
	echoing = echo;
	pthread_mutex_unlock(&lock);
}
