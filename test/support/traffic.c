/* SPDX-License-Identifier: BSD-3-Clause */

/* Traffic during a control operation: this program's ioctl and write come before the model's. */

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "observe.h"

#define MAX_SHAPES 8
#define MAX_OFFERED 65536

static __thread struct {
	struct port *port; /* NULL outside an operation, and inside the model. */
	const struct shape *shapes;
	unsigned int count;
	uint64_t commands;
	struct arrival before[MAX_SHAPES];
	struct disturbance seen;
} traffic;

static void
offer_all(struct port *port)
{
	for (unsigned int i = 0; i < traffic.count; i++) {
		const struct frame *frame = craft(&traffic.shapes[i]);
		unsigned int copies = wire_inject(port, frame->bytes, frame->length);

		traffic.seen.offered++;
		traffic.seen.lost += copies == 0;
		traffic.seen.duplicated += copies > 1;
	}
}

static struct port *
enter_model(void)
{
	struct port *port = traffic.port;

	traffic.port = NULL;
	return port;
}

static void
leave_model(struct port *port)
{
	int error = errno;

	if (port != NULL && rdmapmd_sim_counters(port->nic).commands != traffic.commands) {
		traffic.commands = rdmapmd_sim_counters(port->nic).commands;
		traffic.seen.commands++;
		offer_all(port);
	}
	traffic.port = port;
	errno = error;
}

int
ioctl(int fd, unsigned long request, ...)
{
	int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
	struct port *port = enter_model();
	va_list arguments;
	int result;

	va_start(arguments, request);
	result = next(fd, request, va_arg(arguments, void *));
	va_end(arguments);
	leave_model(port);
	return result;
}

ssize_t
write(int fd, const void *buffer, size_t size)
{
	ssize_t (*next)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
	struct port *port = enter_model();
	ssize_t result = next(fd, buffer, size);

	leave_model(port);
	return result;
}

void
traffic_begin(struct port *port, const struct shape *shapes, unsigned int count)
{
	assert_int_equal(collect(port, NULL, 0), 0);
	assert_true(count <= MAX_SHAPES);
	for (unsigned int i = 0; i < count; i++)
		traffic.before[i] = offer(port, &shapes[i]).last;
	traffic.shapes = shapes;
	traffic.count = count;
	traffic.commands = rdmapmd_sim_counters(port->nic).commands;
	traffic.seen = (struct disturbance){0};
	traffic.port = port;
}

struct disturbance
traffic_end(void)
{
	struct port *port = enter_model();
	struct disturbance *seen = &traffic.seen;
	static struct arrival arrivals[MAX_OFFERED];
	unsigned int count = collect(port, arrivals, MAX_OFFERED);

	/* A command that went past the two functions above would make the result worthless. */
	assert_int_equal(rdmapmd_sim_counters(port->nic).commands, traffic.commands);
	assert_int_equal(count, seen->offered - seen->lost + seen->duplicated);
	assert_true(count <= MAX_OFFERED);
	for (unsigned int i = 0; i < traffic.count; i++) {
		struct arrival after = offer(port, &traffic.shapes[i]).last;

		for (const struct arrival *at = arrivals; at < arrivals + count; at++)
			seen->rehashed += at->digest == after.digest && at->hash != after.hash &&
					  at->hash != traffic.before[i].hash;
	}
	return *seen;
}
