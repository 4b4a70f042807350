/* SPDX-License-Identifier: BSD-3-Clause */

#include "server.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/steer.h"
#include "core/nic.h"
#include "netdev.h"
#include "sysfs.h"
#include "util.h"

#define FRAMES_PER_TURN 256
/* More than a tap holds, yet an end, should a sender keep pace. */
#define TURNS_PER_SYNC 256
#define MAX_TAP_FRAME 65536
#define TICK_MS 1

/* The places in the array that the loop polls. */
enum {
	POLL_SIGNALS,
	POLL_CHANGES,
	POLL_LISTENER,
	POLL_CLIENTS,
	POLL_TAPS = POLL_CLIENTS + MAX_CLIENTS,
	POLL_COUNT = POLL_TAPS + 2 * MAX_PORTS,
};

static struct pollfd polled[POLL_COUNT];

/* With --lossless, frames stay in the taps while any process is far behind. */
static bool
paused(void)
{
	bool behind = false;

	if (!shared->config.lossless)
		return false;
	shared_lock();
	for (unsigned int i = 0; i < MAX_CLIENTS; i++)
		behind |= polled[POLL_CLIENTS + i].fd >= 0 && inbox_half_full(&shared->inboxes[i]);
	shared_unlock();
	return behind;
}

/* Returns true if the tap may hold more. */
static bool
carry_frames(unsigned int port, bool from_wire)
{
	static uint8_t frame[MAX_TAP_FRAME];
	int tap = from_wire ? site.wire_taps[port] : site.kernel_taps[port];
	/* A representor sends through its uplink's function. No process's QP has the number 1. */
	const struct source source = {
		shared->ports[port].representor != 0 ? shared->ports[port].device : port, 1,
		FROM_KERNEL};

	for (unsigned int i = 0; i < FRAMES_PER_TURN; i++) {
		ssize_t length = tap < 0 ? 0 : read(tap, frame, sizeof(frame));

		if (length <= 0)
			return false;
		shared_lock();
		if (from_wire)
			port_receive(port, frame, length);
		else
			port_send(&source, port, frame, length);
		shared_unlock();
	}
	return true;
}

static void
drain_taps(void)
{
	for (unsigned int i = 0; i < 2 * shared->config.port_count; i++)
		for (unsigned int turn = 0; turn < TURNS_PER_SYNC && !paused(); turn++)
			if (!carry_frames(i / 2, i % 2))
				break;
}

/* A device comes and goes with all of its ports. */
static void
set_removed(unsigned int device, bool removed)
{
	if (shared->ports[device].removed == removed)
		return;
	if (removed)
		port_kill_contexts(device);
	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		if (shared->ports[i].device != device)
			continue;
		shared->ports[i].removed = removed;
		if (removed) {
			sysfs_remove_port(i);
			netdev_remove(i);
		} else {
			netdev_restore(i);
			sysfs_add_port(i);
		}
	}
}

static void
serve(const struct request *request)
{
	shared_lock();
	if (request->kind != REQUEST_SYNC)
		set_removed(shared->ports[request->port].device, request->kind == REQUEST_REMOVE);
	shared_unlock();
	netdev_refresh();
	drain_taps();
}

static bool
greet(const struct server *server, int channel, int client)
{
	int fds[MAX_GREETING_FDS] = {server->memory};
	size_t count = 1;

	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		fds[count++] = site.kernel_taps[i];
		if (site.wire_taps[i] >= 0)
			fds[count++] = site.wire_taps[i];
	}

	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = {0};
	struct iovec text = {&client, sizeof(client)};
	struct msghdr message = {.msg_iov = &text,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = CMSG_SPACE(count * sizeof(int))};
	struct cmsghdr *rights = (struct cmsghdr *)control;

	*rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof(int)),
				   .cmsg_level = SOL_SOCKET,
				   .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(rights), fds, count * sizeof(int));
	return sendmsg(channel, &message, MSG_NOSIGNAL) > 0;
}

static void
admit_client(const struct server *server)
{
	int channel = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
	int client = 0;

	if (channel < 0)
		return;
	while (client < MAX_CLIENTS && polled[POLL_CLIENTS + client].fd >= 0)
		client++;
	/* It may have been started just after an interface was changed. */
	netdev_refresh();
	if (client < MAX_CLIENTS && greet(server, channel, client))
		polled[POLL_CLIENTS + client].fd = channel;
	else
		close(channel);
}

/* Does what the kernel does when a process ends. */
static void
dismiss_client(unsigned int number)
{
	struct client ended = shared->clients[number];

	close(polled[POLL_CLIENTS + number].fd);
	polled[POLL_CLIENTS + number].fd = -1;
	shared_lock();
	shared->clients[number] = (struct client){0};
	shared->inboxes[number].put = shared->inboxes[number].taken = 0;
	steering_remove_client(&shared->steering, number);
	for (unsigned int port = 0; port < shared->config.port_count; port++) {
		for (int kind = RDMAPMD_SIM_PD; kind < RDMAPMD_SIM_DOORBELL_PAGE; kind++)
			shared->ports[port].counters.objects_left_at_close +=
				ended.objects[port][kind];
		port_update_loopback(port);
	}
	for (unsigned int i = 0; i < MAX_FLOW_COUNTERS; i++)
		if (shared->counter_owners[i] == number + 1)
			shared->counter_owners[i] = 0;
	for (unsigned int i = 0; i < MAX_FLOW_ACTIONS; i++)
		if (shared->edit_owners[i] == number + 1)
			shared->edit_owners[i] = 0;
	shared_unlock();
	/* Its multicast memberships have ended, and the kernel does not announce that. */
	netdev_refresh();
}

static void
serve_clients(bool hung_up)
{
	for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
		const struct pollfd *client = &polled[POLL_CLIENTS + i];
		struct request request;
		int done = 0;

		if (client->fd < 0 || client->revents == 0 ||
		    hung_up != !!(client->revents & POLLHUP))
			continue;
		if (hung_up || recv(client->fd, &request, sizeof(request), 0) != sizeof(request) ||
		    request.port >= MAX_PORTS) {
			dismiss_client(i);
			continue;
		}
		serve(&request);
		send(client->fd, &done, sizeof(done), MSG_NOSIGNAL);
	}
}

/* Returns the command's exit status, or -1 while it runs. */
static int
take_signal(const struct server *server)
{
	struct signalfd_siginfo signal;
	int status;

	if (read(server->signals, &signal, sizeof(signal)) != sizeof(signal))
		return -1;
	/* A terminal's signals reach the command directly. */
	if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL)
		kill(server->command, (int)signal.ssi_signo);
	if (waitpid(server->command, &status, WNOHANG) <= 0)
		return -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}

bool
server_strike(struct server *server, uint64_t elapsed_ms)
{
	bool waiting = false;

	for (unsigned int i = 0; i < server->fault_count; i++) {
		struct request request;

		if (fault_strike(&server->faults[i], elapsed_ms, &request))
			serve(&request);
		waiting |= !server->faults[i].done;
	}
	return waiting;
}

static void
wait_for_work(bool tick)
{
	bool pause = paused();

	for (unsigned int i = 0; i < 2 * shared->config.port_count; i++) {
		struct pollfd *tap = &polled[POLL_TAPS + i];
		/* A tap whose interface was deleted reports an error for ever. */
		bool broken = tap->revents & POLLERR;

		tap->fd = i % 2 ? site.wire_taps[i / 2] : site.kernel_taps[i / 2];
		if (pause || broken)
			tap->fd = -1;
		tick |= broken;
	}
	poll(polled, POLL_COUNT, pause || tick ? TICK_MS : -1);
}

int
server_run(struct server *server)
{
	uint64_t start = monotonic_ms();
	int status = -1;

	for (unsigned int i = 0; i < POLL_COUNT; i++)
		polled[i] = (struct pollfd){.fd = -1, .events = POLLIN};
	polled[POLL_SIGNALS].fd = server->signals;
	polled[POLL_CHANGES].fd = server->changes;
	polled[POLL_LISTENER].fd = server->listener;

	while (status < 0) {
		wait_for_work(server_strike(server, monotonic_ms() - start));
		/* Whatever happened before a frame was sent, or a request made, comes first. */
		serve_clients(true);
		if (polled[POLL_CHANGES].revents)
			netdev_refresh();
		serve_clients(false);
		if (polled[POLL_LISTENER].revents)
			admit_client(server);
		for (unsigned int i = 0; i < 2 * shared->config.port_count; i++)
			if (polled[POLL_TAPS + i].revents & POLLIN)
				carry_frames(i / 2, i % 2);
		if (polled[POLL_SIGNALS].revents)
			status = take_signal(server);
	}
	for (unsigned int i = 0; i < MAX_CLIENTS; i++)
		if (polled[POLL_CLIENTS + i].fd >= 0)
			dismiss_client(i);
	return status;
}
