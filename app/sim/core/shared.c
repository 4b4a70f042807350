/* SPDX-License-Identifier: BSD-3-Clause */

#include "shared.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/futex.h>

/* A broken program repeats its mistake with every packet. */
#define MAX_REMARKS 50
#define MAX_MESSAGES_PER_VIOLATION 10
#define MESSAGE_SIZE 256

struct shared *shared;
bool unwitnessed;

static bool
thread_lives(pid_t thread)
{
	char path[32];
	char target;

	/* A zombie still has its directory, but no longer a program. */
	snprintf(path, sizeof(path), "/proc/%d/exe", thread);
	return readlink(path, &target, 1) >= 0 || errno != ENOENT;
}

/* qemu-user keeps no list of robust locks, so there the model marks a dead owner as Linux would. */
static int
wait_for_lock(void)
{
	int *word = &shared->lock.__data.__lock;
	struct timespec deadline;
	size_t size;
	void *list;
	int error;

	for (;;) {
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec++;
		error = pthread_mutex_timedlock(&shared->lock, &deadline);
		if (error != ETIMEDOUT)
			return error;

		int held = __atomic_load_n(word, __ATOMIC_RELAXED);

		if (syscall(SYS_get_robust_list, 0, &list, &size) < 0 && errno == ENOSYS &&
		    (held & FUTEX_TID_MASK) != 0 && !thread_lives(held & FUTEX_TID_MASK))
			__atomic_compare_exchange_n(word, &held,
						    (int)(FUTEX_WAITERS | FUTEX_OWNER_DIED), false,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	}
}

void
shared_lock(void)
{
	int error = pthread_mutex_trylock(&shared->lock);

	if (error == EBUSY) {
		int saved_errno = errno;

		error = wait_for_lock();
		errno = saved_errno;
	}
	if (error == EOWNERDEAD) {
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
