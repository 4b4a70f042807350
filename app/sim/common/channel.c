/* SPDX-License-Identifier: BSD-3-Clause */

#include "channel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

socklen_t
channel_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s", name);
	return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

static int
receive_greeting(int channel)
{
	int fds[MAX_GREETING_FDS] = {0};
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))];
	struct iovec text = {&site.client, sizeof(site.client)};
	struct msghdr message = {.msg_iov = &text,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};

	if (TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) <= 0)
		return -EUSERS;

	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	if (rights == NULL || (message.msg_flags & MSG_CTRUNC))
		return -EMFILE;
	memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));

	/* A forked child keeps its parent's mapping, and the pointers into it. */
	void *memory =
		shared ? shared
		       : mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fds[0], 0);

	close(fds[0]);
	if (memory == MAP_FAILED)
		return -ENOMEM;
	madvise(memory, sizeof(*shared), MADV_DONTDUMP);
	shared = memory;

	const int *tap = &fds[1];

	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		site.kernel_taps[i] = *tap++;
		site.wire_taps[i] = shared->ports[i].peer < 0 ? *tap++ : -1;
	}
	return 0;
}

int
channel_connect(void)
{
	const char *name = getenv(ENV_SOCKET);
	struct sockaddr_un address;

	if (name == NULL)
		return -ENODEV;

	socklen_t size = channel_address(&address, name);
	int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (channel < 0)
		return -errno;

	int error = connect(channel, (struct sockaddr *)&address, size) < 0
			    ? -errno
			    : receive_greeting(channel);

	if (error == 0)
		return channel;
	close(channel);
	return error;
}

int
channel_request(int channel, enum request_kind kind, unsigned int port)
{
	struct request request = {kind, port};
	int result;

	if (TEMP_FAILURE_RETRY(send(channel, &request, sizeof(request), MSG_NOSIGNAL)) <= 0 ||
	    TEMP_FAILURE_RETRY(recv(channel, &result, sizeof(result), 0)) <= 0)
		return -EPIPE;
	return result;
}
