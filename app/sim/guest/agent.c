/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The guest's process 1. It runs the command, and carries its streams, its signals and the frames
 * of wireN between the guest and the model. A byte on the second serial port is the model's call.
 */

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include <linux/if_tun.h>
#include <linux/rtnetlink.h>

#include "call.h"
#include "job.h"

#define WIRE_MTU 16384
#define WIRE_QUEUE_LENGTH 32000
#define EXIT_SIGNAL_BASE 128
/* How long the kernel must be idle while other threads run, and how long it may take to be. */
#define QUIET_MS 20
#define PATIENCE_MS 3000

enum {
	POLL_INPUT,
	POLL_OUTPUT,
	POLL_ERRORS,
	POLL_MODEL,
	POLL_CHILDREN,
	POLL_LINKS,
	POLL_SYNC,
	POLL_WIRES,
	POLL_COUNT = POLL_WIRES + GUEST_PORTS,
};

static struct mailbox *mailbox;
static struct pollfd polled[POLL_COUNT];
static struct guest_port followed[GUEST_PORTS];
static pid_t command;
static int interfaces;

static struct {
	uint8_t bytes[MAX_NOTE];
	uint32_t done;
	uint32_t size;
} input;

static void
close_polled(unsigned int place)
{
	close(polled[place].fd);
	polled[place].fd = -1;
}

static void
take_note(const struct note *note)
{
	if (note->kind == NOTE_FRAME) {
		/* This fails only while the wire is down, and then the frame is simply lost. */
		if (write(polled[POLL_WIRES + note->which].fd, note->bytes, note->length) < 0)
			return;
	} else if (note->kind == NOTE_SIGNAL) {
		kill(note->length > 0 ? -command : command, note->which);
	} else if (note->length == 0) {
		close_polled(POLL_INPUT);
	} else {
		memcpy(input.bytes, note->bytes, note->length);
		input.done = 0;
		input.size = note->length;
	}
}

static void
exchange_notes(void)
{
	struct notes *notes = &mailbox->notes;

	do {
		guest_ring(AGENT_BUFFER);
		for (uint32_t at = 0; at < notes->size;) {
			const struct note *note = (const struct note *)(notes->bytes + at);

			take_note(note);
			at += note_size(note->length);
		}
		notes->size = 0;
	} while (mailbox->more);
}

/* Makes a note of each read, until there is no more for now or the mailbox was filled once. */
static bool
carry(unsigned int place, enum note_kind kind, unsigned int which)
{
	struct notes *notes = &mailbox->notes;

	while (notes->size + note_size(MAX_NOTE) <= sizeof(notes->bytes)) {
		struct note *note = (struct note *)(notes->bytes + notes->size);
		ssize_t length = read(polled[place].fd, note->bytes, MAX_NOTE);

		if (length <= 0) {
			if (length == 0 || errno != EAGAIN)
				close_polled(place);
			return false;
		}
		*note = (struct note){kind, which, length};
		notes->size += note_size(length);
	}
	exchange_notes();
	return true;
}

/* There is an end even if a writer keeps pace. */
static void
carry_all(unsigned int place, enum note_kind kind, unsigned int which)
{
	for (int turn = 0; turn < 64 && carry(place, kind, which); turn++)
		continue;
}

static void
feed_input(void)
{
	ssize_t length =
		write(polled[POLL_INPUT].fd, input.bytes + input.done, input.size - input.done);

	if (length < 0 && errno != EAGAIN)
		close_polled(POLL_INPUT);
	if (length <= 0)
		return;
	input.done += length;
	if (input.done == input.size)
		mailbox->wants_input = true;
}

/* Returns -1 for an interface that was renamed, or moved to another namespace. */
static int
interface_flags(const char *name)
{
	struct ifreq request = {0};

	memcpy(request.ifr_name, name, IF_NAMESIZE - 1);
	return ioctl(interfaces, SIOCGIFFLAGS, &request) < 0 ? -1 : (uint16_t)request.ifr_flags;
}

static void
look_at_wires(void)
{
	char message[64];

	while (recv(polled[POLL_LINKS].fd, message, sizeof(message), 0) >= 0 || errno == ENOBUFS)
		continue;
	for (unsigned int i = 0; i < mailbox->port_count; i++)
		mailbox->ports[i].wire_up = interface_flags(mailbox->ports[i].wire) & IFF_UP;
}

static void
follow_ports(void)
{
	for (unsigned int i = 0; i < mailbox->port_count; i++) {
		struct guest_port now = mailbox->ports[i];

		if (now.removed != followed[i].removed)
			job_run_ports(now.removed ? "remove" : "restore", i);
		else if (now.generation != followed[i].generation && !now.removed)
			job_run_ports("fatal", i);
		followed[i] = now;
	}
}

static bool
carriers_follow(void)
{
	for (unsigned int i = 0; i < mailbox->port_count; i++) {
		const struct guest_port *port = &mailbox->ports[i];
		int flags = interface_flags(port->name);

		if (port->has_carrier && flags >= 0 && !!(flags & IFF_RUNNING) != port->link_up)
			return false;
	}
	return true;
}

/* The fourth field of this file counts the threads that can run, kernel workers included. */
static bool
others_run(void)
{
	static int load = -1;
	char text[128] = "";

	if (load < 0)
		load = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	return pread(load, text, sizeof(text) - 1, 0) < 0 || strstr(text, " 1/") == NULL;
}

static int64_t
now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* mlx5e programs the NIC from work queues, after the system call that asked has returned. */
static void
wait_for_kernel(void)
{
	int64_t start = now_ms();
	int64_t last_active = start;

	exchange_notes();
	for (;;) {
		uint64_t activity = mailbox->activity;
		bool busy = others_run();

		exchange_notes();
		if (mailbox->activity != activity)
			last_active = now_ms();
		else if ((!busy || now_ms() - last_active > QUIET_MS) && carriers_follow())
			return;
		if (now_ms() - start > PATIENCE_MS)
			return;
		usleep(500);
	}
}

static void
synchronize(void)
{
	look_at_wires();
	exchange_notes();
	follow_ports();
	wait_for_kernel();
	for (unsigned int i = 0; i < mailbox->port_count && !mailbox->paused; i++)
		carry_all(POLL_WIRES + i, NOTE_FRAME, i);
	wait_for_kernel();
}

static void
reap_children(void)
{
	struct signalfd_siginfo signal;
	int status;

	while (read(polled[POLL_CHILDREN].fd, &signal, sizeof(signal)) > 0)
		continue;
	for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (child != command)
			continue;
		carry_all(POLL_OUTPUT, NOTE_STREAM, STDOUT_FILENO);
		carry_all(POLL_ERRORS, NOTE_STREAM, STDERR_FILENO);
		exchange_notes();
		sync();
		*(struct note *)mailbox->notes.bytes = (struct note){
			NOTE_EXIT, WIFEXITED(status) ? WEXITSTATUS(status)
						     : EXIT_SIGNAL_BASE + WTERMSIG(status)};
		mailbox->notes.size = note_size(0);
		exchange_notes();
	}
}

static void
set_on_wire(const char *name, unsigned long what, struct ifreq request)
{
	memcpy(request.ifr_name, name, IF_NAMESIZE - 1);
	if (ioctl(interfaces, what, &request) < 0)
		die(name);
}

static int
create_wire(const char *name, unsigned int number)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
	int tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK);

	memcpy(request.ifr_name, name, IF_NAMESIZE - 1);
	if (tap < 0 || ioctl(tap, TUNSETIFF, &request) < 0)
		die(name);
	set_on_wire(
		name, SIOCSIFHWADDR,
		(struct ifreq){.ifr_hwaddr = {ARPHRD_ETHER, {2, 0, 0, 0, '\xee', (char)number}}});
	set_on_wire(name, SIOCSIFMTU, (struct ifreq){.ifr_mtu = WIRE_MTU});
	set_on_wire(name, SIOCSIFTXQLEN, (struct ifreq){.ifr_qlen = WIRE_QUEUE_LENGTH});
	set_on_wire(name, SIOCSIFFLAGS, (struct ifreq){.ifr_flags = IFF_UP | IFF_MULTICAST});
	return tap;
}

static int
open_bound(int family, int type, const void *address, socklen_t size)
{
	int fd = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, address, size) < 0)
		die("bind");
	return fd;
}

static void
open_descriptors(void)
{
	struct sockaddr_nl links = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
	struct sockaddr_un agent = {AF_UNIX, AGENT_SOCKET};
	int serial = open("/dev/ttyS1", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	struct termios settings;
	sigset_t signals;

	for (unsigned int i = 0; i < POLL_COUNT; i++)
		polled[i] = (struct pollfd){.fd = -1, .events = POLLIN};
	if (tcgetattr(serial, &settings) < 0)
		die("/dev/ttyS1");
	cfmakeraw(&settings);
	cfsetspeed(&settings, B115200);
	tcsetattr(serial, TCSANOW, &settings);
	polled[POLL_MODEL].fd = serial;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	polled[POLL_CHILDREN].fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	interfaces = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	polled[POLL_LINKS].fd = open_bound(AF_NETLINK, SOCK_RAW, &links, sizeof(links));
	polled[POLL_SYNC].fd = open_bound(AF_UNIX, SOCK_STREAM, &agent, sizeof(agent));
	if (listen(polled[POLL_SYNC].fd, SOMAXCONN) < 0 || chmod(AGENT_SOCKET, 0666) < 0)
		die(AGENT_SOCKET);
	for (unsigned int i = 0; i < mailbox->port_count; i++)
		if (mailbox->ports[i].wire[0] != '\0')
			polled[POLL_WIRES + i].fd = create_wire(mailbox->ports[i].wire, i);
}

static void
serve(void)
{
	char bell[64];

	polled[POLL_INPUT].events = input.done < input.size ? POLLOUT : 0;
	for (unsigned int i = 0; i < mailbox->port_count; i++)
		polled[POLL_WIRES + i].events = mailbox->paused ? 0 : POLLIN;
	if (poll(polled, POLL_COUNT, -1) < 0)
		return;
	if (polled[POLL_MODEL].revents && read(polled[POLL_MODEL].fd, bell, sizeof(bell)) == 0)
		die("/dev/ttyS1");
	if (polled[POLL_INPUT].revents & POLLERR)
		close_polled(POLL_INPUT);
	else if (polled[POLL_INPUT].revents)
		feed_input();
	if (polled[POLL_LINKS].revents)
		look_at_wires();
	for (unsigned int stream = POLL_OUTPUT; stream <= POLL_ERRORS; stream++)
		if (polled[stream].revents)
			carry(stream, NOTE_STREAM, stream);
	for (unsigned int i = 0; i < mailbox->port_count; i++)
		if (polled[POLL_WIRES + i].revents)
			carry(POLL_WIRES + i, NOTE_FRAME, i);
	exchange_notes();
	follow_ports();
	if (polled[POLL_SYNC].revents) {
		int waiter = accept4(polled[POLL_SYNC].fd, NULL, NULL, SOCK_CLOEXEC);

		synchronize();
		close(waiter);
	}
	if (polled[POLL_CHILDREN].revents)
		reap_children();
}

int
main(void)
{
	int streams[3];

	mailbox = guest_mailbox();
	open_descriptors();
	look_at_wires();
	exchange_notes();
	job_run_ports("start", 0);
	synchronize();
	/* The model now applies the faults that are due from the start. */
	mailbox->started = true;
	synchronize();
	command = job_start(&mailbox->job, streams);
	for (unsigned int i = 0; i < 3; i++)
		polled[i].fd = streams[i];
	mailbox->running = mailbox->wants_input = true;
	exchange_notes();
	for (;;)
		serve();
}
