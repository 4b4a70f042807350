/* SPDX-License-Identifier: BSD-3-Clause */

/* rdmapmd-sim: runs a command against modelled NICs. */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/steer.h"
#include "common/topology.h"
#include "core/nic.h"
#include "inject.h"
#include "kernel.h"
#include "netdev.h"
#include "report.h"
#include "sandbox.h"
#include "server.h"
#include "sysfs.h"
#include "util.h"

/* The name is abstract, so only the launcher's network namespace knows it. */
#define SOCKET_NAME "rdmapmd-sim"

static int
create_shared(const struct options *options)
{
	int memory = memfd_create("rdmapmd-sim", MFD_CLOEXEC);
	pthread_mutexattr_t attributes;
	struct timespec now;

	if (memory < 0 || ftruncate(memory, sizeof(*shared)) < 0)
		fail(EXIT_SETUP, "cannot create shared memory: %s", strerror(errno));
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	if (shared == MAP_FAILED)
		fail(EXIT_SETUP, "cannot map shared memory: %s", strerror(errno));
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&shared->lock, &attributes);

	shared->config = options->config;
	clock_gettime(CLOCK_REALTIME, &now);
	shared->instance = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
	shared->boot_time = shared->instance - monotonic_ns();
	sched_getaffinity(0, sizeof(shared->config.cpus), &shared->config.cpus);
	snprintf(shared->config.sysfs, sizeof(shared->config.sysfs), "%s/sys", sandbox_directory());
	for (unsigned int i = 0; i < MAX_PORTS; i++) {
		struct port *port = &shared->ports[i];

		port->device = port->tables = i;
		port->kind = options->ports[i].kind;
		port->peer = options->ports[i].peer;
		port->node_error = options->ports[i].node_error;
		port->pause[RX] = port->pause[TX] = true;
	}
	return memory;
}

static int
listen_for_clients(void)
{
	struct sockaddr_un address;
	socklen_t size = channel_address(&address, SOCKET_NAME);
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) < 0 ||
	    listen(listener, MAX_CLIENTS) < 0)
		fail(EXIT_SETUP, "cannot listen on a local socket: %s", strerror(errno));
	return listener;
}

/* From here on no ordinary signal can end the launcher before it has cleaned up. */
static int
catch_signals(sigset_t *previous)
{
	static const int caught[] = {SIGCHLD, SIGINT,  SIGTERM, SIGHUP,
				     SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE};
	sigset_t set;

	sigemptyset(&set);
	for (unsigned int i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, previous);
	/* If it was inherited as ignored, the command's end would never be reported. */
	signal(SIGCHLD, SIG_DFL);

	int signals = signalfd(-1, &set, SFD_CLOEXEC);

	if (signals < 0)
		fail(EXIT_SETUP, "cannot catch signals: %s", strerror(errno));
	return signals;
}

static int
run_command(struct options *options)
{
	struct server server = {.faults = options->faults, .fault_count = options->fault_count};
	sigset_t mask;

	server.signals = catch_signals(&mask);
	if (options->kernel != NULL) {
		create_shared(options);
		topology_build();
		return kernel_run(options, server.signals, &mask);
	}
	sandbox_enter();
	site.steer = steer;
	site.steer_out = steer_out;

	mode_t file_mask = umask(022);

	server.memory = create_shared(options);
	topology_build();
	server.listener = listen_for_clients();
	server.changes = netdev_create(options->mtu);
	sysfs_create(options->numa_node);
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		sysfs_add_port(i);
	umask(file_mask);

	server_strike(&server, 0);
	server.command = sandbox_spawn(options, SOCKET_NAME, &mask);
	return server_run(&server);
}

int
main(int argc, char **argv)
{
	static struct options options;
	FILE *report = NULL;

	options_parse(&options, argc, argv);
	if (options.inject)
		return inject_faults(&options);
	if (options.report != NULL) {
		report = fopen(options.report, "we");
		if (report == NULL)
			fail(EXIT_SETUP, "cannot create %s: %s", options.report, strerror(errno));
	}

	int status = run_command(&options);
	uint64_t violations = tally_total(&shared->violations);

	for (unsigned int i = 0; i < options.fault_count; i++)
		fault_report_unused(&options.faults[i]);
	if (report != NULL) {
		report_write(report, status);
		if (fclose(report) != 0)
			fail(EXIT_SETUP, "cannot write %s: %s", options.report, strerror(errno));
	}
	if (violations > 0)
		fail(EXIT_VIOLATION,
		     "violations: %" PRIu64 " (the command's own exit status was %d)", violations,
		     status);
	return status;
}
