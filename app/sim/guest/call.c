/* SPDX-License-Identifier: BSD-3-Clause */

#include "call.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define DOORBELL_SIZE 4096

static struct mailbox *mailbox;
static volatile uint32_t *doorbell;

static _Noreturn void
give_up(const char *path)
{
	dprintf(STDERR_FILENO, "rdmapmd-sim: cannot reach the model through %s: %s\n", path,
		strerror(errno));
	abort();
}

static void *
map(const char *path, size_t size)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (fd < 0 || memory == MAP_FAILED)
		give_up(path);
	close(fd);
	return memory;
}

static void
map_devices(void)
{
	mailbox = map(GUEST_FILES "/mailbox", MAILBOX_SIZE);
	doorbell = map(GUEST_FILES "/doorbell", DOORBELL_SIZE);
}

struct mailbox *
guest_mailbox(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, map_devices);
	return mailbox;
}

void
guest_ring(unsigned int buffer)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	*doorbell = buffer;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

bool
guest_present(void)
{
	return getenv(ENV_GUEST) != NULL;
}

void *
guest_begin(void)
{
	int32_t *borrowers = guest_mailbox()->borrowers;
	int32_t self = gettid();

	for (bool crowded = false;; crowded = true) {
		for (unsigned int i = 0; i < MAILBOX_BUFFERS; i++) {
			int32_t holder = __atomic_load_n(&borrowers[i], __ATOMIC_RELAXED);

			/* A thread that was killed never gives its buffer back. */
			if (holder != 0 && !(crowded && kill(holder, 0) < 0 && errno == ESRCH))
				continue;
			if (__atomic_compare_exchange_n(&borrowers[i], &holder, self, false,
							__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
				return mailbox->buffers[i];
		}
		usleep(1000);
	}
}

static unsigned int
buffer_number(const void *buffer)
{
	return ((const uint8_t *)buffer - mailbox->buffers[0]) / GUEST_CALL_SIZE;
}

void
guest_end(void *buffer)
{
	__atomic_store_n(&mailbox->borrowers[buffer_number(buffer)], 0, __ATOMIC_RELEASE);
}

void
guest_call(void *buffer)
{
	guest_ring(buffer_number(buffer));
}

/* The agent hangs up when it is done. */
void
guest_sync(void)
{
	struct sockaddr_un address = {AF_UNIX, AGENT_SOCKET};
	int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char nothing;

	if (agent < 0 || connect(agent, (struct sockaddr *)&address, sizeof(address)) < 0)
		give_up(AGENT_SOCKET);
	while (read(agent, &nothing, 1) < 0 && errno == EINTR)
		continue;
	close(agent);
}
