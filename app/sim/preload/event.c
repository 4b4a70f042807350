/* SPDX-License-Identifier: BSD-3-Clause */

#include "event.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PIPE_CAPACITY 65536

int
event_file_open(struct event_file *file, size_t event_size)
{
	char path[32];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	/* Opened again, the model's end reads as well as writes, whatever flags the program sets.
	 */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	file->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	file->size = event_size;

	int result = file->fd < 0 ? -errno : ends[0];

	close(ends[1]);
	if (result < 0)
		close(ends[0]);
	return result;
}

void
event_file_close(struct event_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

void
event_file_post(const struct event_file *file, const void *event)
{
	/* A program that leaves thousands of events unread loses the later ones. */
	if (file->fd < 0 || write(file->fd, event, file->size) < 0)
		return;
}

uint32_t
event_file_withdraw(const struct event_file *file, uint64_t user_handle)
{
	static uint8_t unread[PIPE_CAPACITY];
	ssize_t length = file->fd < 0 ? 0 : read(file->fd, unread, sizeof(unread));
	uint32_t withdrawn = 0;

	for (ssize_t at = 0; at < length; at += (ssize_t)file->size) {
		if (memcmp(unread + at, &user_handle, sizeof(user_handle)) == 0)
			withdrawn++;
		else
			event_file_post(file, unread + at);
	}
	return withdrawn;
}
