/* SPDX-License-Identifier: BSD-3-Clause */

#include "process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

/* ThreadSanitizer's runtime defines these, if the program has it. */
#define ANNOTATION(name) \
	extern void name(const char *file, int line) __attribute__((weak, visibility("default")))
ANNOTATION(AnnotateIgnoreReadsBegin);
ANNOTATION(AnnotateIgnoreReadsEnd);
ANNOTATION(AnnotateIgnoreSyncBegin);
ANNOTATION(AnnotateIgnoreSyncEnd);

__thread bool inside_model;

static pthread_mutex_t channel_lock = PTHREAD_MUTEX_INITIALIZER;
static int channel = -1;
static struct object *objects_by_fd[MAX_FD];
static int fd_limit;

/*
 * A NIC's accesses are no race, and its lock orders no threads. Were ThreadSanitizer to see that
 * lock, it would miss races between threads that both step the NIC.
 */
static void
hide(void)
{
	inside_model = true;
	if (AnnotateIgnoreSyncBegin != NULL) {
		AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
		AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
	}
}

static void
unhide(void)
{
	if (AnnotateIgnoreSyncBegin != NULL) {
		AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
		AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
	}
	inside_model = false;
}

void
model_enter(void)
{
	hide();
	shared_lock();
}

void
model_leave(void)
{
	shared_unlock();
	unhide();
}

bool
process_under_launcher(void)
{
	return process_attached() || getenv(ENV_SOCKET) != NULL;
}

bool
process_attached(void)
{
	return __atomic_load_n(&channel, __ATOMIC_ACQUIRE) >= 0;
}

void
process_forget(void (*forget_rest)(void))
{
	if (!process_attached())
		return;
	hide();
	close(channel);
	channel = -1;
	pthread_mutex_init(&channel_lock, NULL);
	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		close(site.kernel_taps[i]);
		if (site.wire_taps[i] >= 0)
			close(site.wire_taps[i]);
	}
	for (int fd = 0; fd < fd_limit; fd++)
		objects_by_fd[fd] = NULL;
	forget_rest();
	unhide();
}

int
process_connect(void (*set_up)(void))
{
	int result = 0;

	if (process_attached())
		return 0;
	hide();
	pthread_mutex_lock(&channel_lock);
	if (channel < 0) {
		bool first_time = shared == NULL;

		result = channel_connect();
		if (result >= 0 && first_time)
			set_up();
		if (result >= 0)
			__atomic_store_n(&channel, result, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&channel_lock);
	unhide();
	return result < 0 ? result : 0;
}

void
process_request(enum request_kind kind, unsigned int port)
{
	int saved_errno = errno;

	hide();
	pthread_mutex_lock(&channel_lock);
	channel_request(channel, kind, port);
	pthread_mutex_unlock(&channel_lock);
	unhide();
	errno = saved_errno;
}

struct object *
fd_object(int fd)
{
	return fd >= 0 && fd < MAX_FD ? __atomic_load_n(&objects_by_fd[fd], __ATOMIC_RELAXED)
				      : NULL;
}

int
fd_of_object(const struct object *object)
{
	int fd = fd_limit - 1;

	while (fd >= 0 && objects_by_fd[fd] != object)
		fd--;
	return fd;
}

int
fd_set_object(int fd, struct object *object)
{
	if (fd >= MAX_FD)
		return -EMFILE;
	/* Sockets come here without the lock. */
	for (int limit = __atomic_load_n(&fd_limit, __ATOMIC_RELAXED); limit <= fd;)
		if (__atomic_compare_exchange_n(&fd_limit, &limit, fd + 1, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			break;
	__atomic_store_n(&objects_by_fd[fd], object, __ATOMIC_RELAXED);
	return 0;
}

bool
process_capable(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}
