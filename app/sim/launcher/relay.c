/* SPDX-License-Identifier: BSD-3-Clause */

#include "relay.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/topology.h"
#include "pci/device.h"
#include "pci/events.h"
#include "pci/memory.h"
#include "pci/traffic.h"
#include "pci/vport.h"
#include "util.h"

/* Frames for the wires are lost beyond the first, and those from them wait beyond the second. */
#define MAX_OUTBOX (64 << 20)
#define MAX_BACKLOG (8 << 20)

_Static_assert(ARRAY_SIZE(relay.mailbox->ports) >= MAX_PORTS, "the guest's ports");
_Static_assert(sizeof(relay.mailbox->buffers[0]) >= MAX_CALL_SIZE, "the guest's buffers");

struct relay relay = {.status = -1};

/* Bytes [taken, put) are notes for the agent. */
static struct {
	uint8_t *bytes;
	size_t capacity;
	size_t taken;
	size_t put;
	bool rung;
} outbox;

static uint32_t wires_up;

static void
ring_bell(void)
{
	if (!outbox.rung)
		send(relay.bell, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	outbox.rung = true;
}

void
relay_send(enum note_kind kind, unsigned int which, const void *bytes, uint32_t length)
{
	if (outbox.put + note_size(length) > outbox.capacity) {
		outbox.capacity = 2 * (outbox.put + note_size(length));
		outbox.bytes = realloc(outbox.bytes, outbox.capacity);
		if (outbox.bytes == NULL)
			abort();
	}

	struct note *note = (struct note *)(outbox.bytes + outbox.put);

	*note = (struct note){kind, which, length};
	memcpy(note->bytes, bytes, length);
	outbox.put += note_size(length);
	ring_bell();
}

static void
send_to_wire(unsigned int port, const uint8_t *frame, uint32_t length)
{
	if (outbox.put < MAX_OUTBOX)
		relay_send(NOTE_FRAME, port, frame, length);
}

void
relay_update(void)
{
	struct mailbox *mailbox = relay.mailbox;
	bool paused = traffic_backlog() > MAX_BACKLOG;
	bool changed = paused != mailbox->paused;

	vport_update_links(wires_up);
	mailbox->paused = paused;
	for (unsigned int i = 0; i < function_count; i++) {
		struct guest_port *told = &mailbox->ports[i];
		const struct port *port = &shared->ports[i];
		uint32_t generation = is_device(i) ? port->generation : 0;

		changed |= told->removed != port->removed || told->generation != generation;
		told->link_up = port->link_up;
		told->removed = port->removed;
		told->generation = generation;
	}
	if (changed)
		ring_bell();
}

void
relay_request(enum request_kind kind, unsigned int number)
{
	if (number >= function_count)
		number = shared->ports[number].device;
	if (kind == REQUEST_REMOVE && !shared->ports[number].removed)
		port_kill_contexts(number);
	if (kind != REQUEST_SYNC)
		shared->ports[number].removed = kind == REQUEST_REMOVE;
	relay_update();
}

static void
write_stream(int fd, const uint8_t *bytes, size_t length)
{
	while (length > 0) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return;
		if (written < 0)
			poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
		bytes += MAX(written, 0);
		length -= MAX(written, 0);
	}
}

static void
take_notes(const struct notes *notes)
{
	size_t size = MIN(notes->size, sizeof(notes->bytes));

	for (size_t at = 0; at + sizeof(struct note) <= size;) {
		const struct note *note = (const struct note *)(notes->bytes + at);

		at += note_size(note->length);
		if (at > size || note->length > MAX_NOTE)
			return;
		if (note->kind == NOTE_FRAME && note->which < shared->config.port_count)
			port_receive(note->which, note->bytes, note->length);
		else if (note->kind == NOTE_STREAM)
			write_stream(note->which == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO,
				     note->bytes, note->length);
		else if (note->kind == NOTE_EXIT)
			relay.status = note->which;
	}
}

static void
give_notes(struct notes *notes)
{
	notes->size = 0;
	while (outbox.taken < outbox.put) {
		const struct note *note = (const struct note *)(outbox.bytes + outbox.taken);
		size_t size = note_size(note->length);

		if (notes->size + size > sizeof(notes->bytes))
			return;
		memcpy(notes->bytes + notes->size, note, size);
		notes->size += size;
		outbox.taken += size;
	}
	outbox.taken = outbox.put = 0;
	outbox.rung = false;
}

static void
serve_agent(struct mailbox *mailbox)
{
	wires_up = 0;
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		wires_up |= mailbox->ports[i].wire_up << i;
	relay_update();
	take_notes(&mailbox->notes);
	traffic_run_kernel();
	if (!relay.stepped)
		traffic_publish();
	give_notes(&mailbox->notes);
	mailbox->more = outbox.put > 0;
	driver_activity += qemu_interrupting();
	mailbox->activity = driver_activity;
}

static bool
set_stepped(bool stepped)
{
	bool previous = relay.stepped;

	relay.stepped = stepped;
	return previous;
}

static void
publish(void)
{
	traffic_publish();
}

void
relay_serve(unsigned int buffer)
{
	static const struct control_ops ops = {
		.step = traffic_step,
		.publish = publish,
		.set_stepped = set_stepped,
		.request = relay_request,
		.fatal = port_kill_contexts,
		.live_objects = device_live_objects,
		.regions = mkey_regions,
	};

	if (buffer < MAILBOX_BUFFERS)
		control_serve(relay.mailbox->buffers[buffer], &ops);
	else
		serve_agent(relay.mailbox);
}

static void
add_string(struct job *job, size_t *used, const char *text)
{
	size_t size = strlen(text) + 1;

	if (size > sizeof(job->strings) - *used)
		fail(EXIT_USAGE,
		     "with --kernel, the command and its environment must fit in 1 MiB");
	memcpy(job->strings + *used, text, size);
	*used += size;
}

static void
describe_job(struct job *job, const struct options *options)
{
	char directory[PATH_MAX];
	struct stat output;
	struct stat errors;
	struct rlimit files;
	size_t used = 0;

	if (getcwd(directory, sizeof(directory)) == NULL)
		fail(EXIT_SETUP, "cannot find the current directory: %s", strerror(errno));
	add_string(job, &used, directory);
	for (; options->command[job->argument_count] != NULL; job->argument_count++)
		add_string(job, &used, options->command[job->argument_count]);
	for (; environ[job->variable_count] != NULL; job->variable_count++)
		add_string(job, &used, environ[job->variable_count]);
	getrlimit(RLIMIT_NOFILE, &files);
	job->open_files = files.rlim_cur;
	job->dropped_capabilities = options->dropped_capabilities;
	job->memlock = options->has_memlock ? options->memlock : RLIM_INFINITY;
	job->umask = umask(0);
	umask(job->umask);
	job->terminal = isatty(STDOUT_FILENO);
	job->one_stream = fstat(STDOUT_FILENO, &output) == 0 &&
			  fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
			  output.st_ino == errors.st_ino;
}

void
relay_init(const struct options *options)
{
	struct mailbox *mailbox = relay.mailbox;

	site.to_wire = send_to_wire;
	relay.stepped = shared->config.stepped;
	describe_job(&mailbox->job, options);
	mailbox->port_count = shared->config.port_count;
	for (unsigned int i = 0; i < mailbox->port_count; i++) {
		struct guest_port *port = &mailbox->ports[i];

		memcpy(port->name, interface_name("sim", i).text, sizeof(port->name));
		if (shared->ports[i].peer < 0)
			memcpy(port->wire, interface_name("wire", i).text, sizeof(port->wire));
		port->has_carrier = i < function_count;
	}
}
