/* SPDX-License-Identifier: BSD-3-Clause */

#include "remote.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "call.h"

/* NOLINTNEXTLINE(misc-redundant-expression): they are two headers' constants. */
_Static_assert(MAX_CALL_SIZE <= GUEST_CALL_SIZE, "a message fits in a buffer");

static pid_t controller;

uint64_t
remote_run(const struct call *call, void *data, size_t in, size_t out)
{
	struct message *message = guest_begin();

	message->call = *call;
	if (in > 0)
		memcpy(message->data, data, in);
	guest_call(message);

	uint64_t result = message->result;

	/* A short answer leaves the rest of the caller's buffer alone. */
	if (call->id == CALL_CAPTURE)
		out = MIN(out, result);
	else if (call->id == CALL_REGIONS)
		out = MIN(out, result * sizeof(struct rdmapmd_sim_region));
	if (out > 0)
		memcpy(data, message->data, out);
	guest_end(message);
	return result;
}

/* Packs as many frames as fit, and at least one: the array first, and their bytes from the end. */
static unsigned int
pack(struct message *message, const struct rdmapmd_sim_frame *frames, unsigned int count)
{
	struct rdmapmd_sim_frame *array = (void *)message->data;
	size_t end = MAX_CALL_DATA;
	unsigned int i = 0;

	for (; i < count; i++) {
		/* No port takes a frame that is longer still. */
		uint32_t length = MIN(frames[i].length, MAX_CALL_DATA / 2);

		if ((i + 1) * sizeof(*array) + length > end)
			break;
		end -= length;
		memcpy(message->data + end, frames[i].data, length);
		array[i] = (struct rdmapmd_sim_frame){(void *)end, length};
	}
	return i;
}

unsigned int
remote_inject(unsigned int port, const struct rdmapmd_sim_frame *frames, unsigned int count)
{
	struct message *message = guest_begin();
	unsigned int received = 0;
	unsigned int sent = 0;

	do {
		unsigned int packed = pack(message, frames + sent, count - sent);

		message->call = (struct call){CALL_INJECT, port, {packed}};
		guest_call(message);
		received += message->result;
		sent += packed;
	} while (sent < count);
	guest_end(message);
	return received;
}

void
remote_request(enum request_kind kind, unsigned int port)
{
	int saved_errno = errno;

	remote_run(&(struct call){CALL_REQUEST, port, {kind}}, NULL, 0, 0);
	guest_sync();
	errno = saved_errno;
}

static void
give_up_control(void)
{
	if (getpid() == controller)
		remote_run(&(struct call){CALL_HAND_OVER}, NULL, 0, 0);
}

void
remote_take_control(void)
{
	pid_t holder = (pid_t)remote_run(&(struct call){CALL_CONTROLLER}, NULL, 0, 0);

	if (holder != 0 && holder != getpid() && (kill(holder, 0) == 0 || errno != ESRCH))
		return;
	controller = getpid();
	remote_run(&(struct call){CALL_HAND_OVER, 0, {controller}}, NULL, 0, 0);
	atexit(give_up_control);
}
