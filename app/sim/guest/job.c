/* SPDX-License-Identifier: BSD-3-Clause */

#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 127
#define CAPABILITY_BITS 64
#define OPEN_FILES 524288

_Noreturn void
die(const char *what)
{
	fprintf(stderr, "agent: %s: %s\n", what, strerror(errno));
	exit(EXIT_FAILURE);
}

static char **
take_strings(char **next, uint32_t count)
{
	char **list = calloc(count + 1, sizeof(*list));

	if (list == NULL)
		die("calloc");
	for (uint32_t i = 0; i < count; i++, *next += strlen(*next) + 1)
		list[i] = *next;
	return list;
}

static _Noreturn void
become_command(struct job *job)
{
	char *next = job->strings;
	char **directory = take_strings(&next, 1);
	char **arguments = take_strings(&next, job->argument_count);
	sigset_t none;

	environ = take_strings(&next, job->variable_count);
	setenv(ENV_GUEST, "1", 1);
	setenv("SYSFS_PCI_DEVICES", "/sys/bus/pci/devices", 1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	umask(job->umask);
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){job->memlock, job->memlock});
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){job->open_files, OPEN_FILES});
	for (int i = 0; i < CAPABILITY_BITS; i++)
		if (job->dropped_capabilities >> i & 1)
			prctl(PR_CAPBSET_DROP, i);
	if (chdir(directory[0]) < 0) {
		fprintf(stderr, "rdmapmd-sim: the guest has no directory %s: %s\n", directory[0],
			strerror(errno));
		_exit(EXIT_CANNOT_RUN);
	}
	execvp(arguments[0], arguments);
	fprintf(stderr, "rdmapmd-sim: cannot run %s: %s\n", arguments[0], strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

/* Programs buffer their output unless it goes to a terminal. */
static void
open_stream(int ends[2], bool terminal)
{
	struct termios raw = {0};

	cfmakeraw(&raw);
	if (terminal ? openpty(&ends[0], &ends[1], NULL, &raw, NULL) : pipe(ends))
		die("pipe");
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

pid_t
job_start(struct job *job, int streams[3])
{
	int ends[3][2];

	open_stream(ends[0], false);
	open_stream(ends[1], job->terminal);
	open_stream(ends[2], false);

	pid_t child = fork();

	if (child < 0)
		die("fork");
	if (child == 0) {
		setsid();
		dup2(ends[0][0], STDIN_FILENO);
		dup2(ends[1][1], STDOUT_FILENO);
		dup2(ends[job->one_stream ? 1 : 2][1], STDERR_FILENO);
		become_command(job);
	}
	for (int i = 0; i < 3; i++) {
		streams[i] = ends[i][i == 0];
		close(ends[i][i != 0]);
		fcntl(streams[i], F_SETFL, O_NONBLOCK);
	}
	return child;
}

void
job_run_ports(const char *action, unsigned int port)
{
	char number[16];
	int status;

	snprintf(number, sizeof(number), "%u", port);

	pid_t child = fork();

	if (child == 0) {
		execl(GUEST_FILES "/ports", "ports", action, number, NULL);
		_exit(EXIT_CANNOT_RUN);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		die("ports");
	if (status != 0) {
		fprintf(stderr, "agent: \"ports %s %u\" failed\n", action, port);
		exit(EXIT_FAILURE);
	}
}
