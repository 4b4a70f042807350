/* SPDX-License-Identifier: BSD-3-Clause */

#include "remote.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDARY_FLAG "--secondary"
#define PATIENCE_MS 60000

/* A function's address differs between the processes, but not its distance from another. */
struct call {
	intptr_t distance;
	long argument;
};

static struct remote remotes[4];
static char *program;

static void
serve(void)
{
	/* DPDK never frees the devargs of a vdev that it hears of from the primary. */
	static const void *volatile not_leaked[RTE_MAX_ETHPORTS] __rte_used;
	struct rte_eth_dev_info info;
	struct call call;
	long result = 0;
	uint16_t port;

	RTE_ETH_FOREACH_DEV(port)
		if (rte_eth_dev_info_get(port, &info) == 0)
			not_leaked[port] = rte_dev_devargs(info.device);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (write(STDIN_FILENO, &result, sizeof(result)) == sizeof(result) &&
	       read(STDIN_FILENO, &call, sizeof(call)) == sizeof(call))
		result = ((remote_function *)((intptr_t)serve + call.distance))(call.argument);
	exit(rte_eal_cleanup() == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

void
remote_init(int argc, char **argv)
{
	bool secondary = argc > 1 && strcmp(argv[1], SECONDARY_FLAG) == 0;
	static char lcores[32];
	const char *words[] = {
		"test",
		"--lcores",
		lcores,
		"--iova-mode=va",
		"--log-level=5",
		"--no-pci",
		"--no-telemetry",
		/* DPDK's usual address is not free under AddressSanitizer. */
		"--base-virtaddr=0x200000000000",
		"--huge-dir",
		getenv("RDMAPMD_HUGE_DIR"),
		secondary ? "--proc-type=secondary" : "--proc-type=primary",
	};
	cpu_set_t cpus;

	if (!rdmapmd_sim_present() || getenv("RDMAPMD_HUGE_DIR") == NULL) {
		fprintf(stderr, "Run this program under with-hugepages and rdmapmd-sim.\n");
		exit(EXIT_FAILURE);
	}
	program = argv[0];
	setvbuf(stdout, NULL, _IOLBF, 0);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	snprintf(lcores, sizeof(lcores), "%d@%d", secondary, sched_getcpu());
	if (rte_eal_init(RTE_DIM(words), (char **)(uintptr_t)words) < 0)
		exit(EXIT_FAILURE);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	if (secondary)
		serve();
	log_start();
}

struct remote *
remote_start(void)
{
	char *arguments[] = {program, (char[]){SECONDARY_FLAG}, NULL};
	struct remote *remote = remotes;
	posix_spawn_file_actions_t actions;
	int ends[2];

	while (remote->pid != 0)
		remote++;
	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	assert_ok(posix_spawn(&remote->pid, program, &actions, NULL, arguments, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	remote->socket = ends[0];
	remote_result(remote);
	return remote;
}

void
remote_begin(struct remote *remote, remote_function *function, long argument)
{
	struct call call = {(intptr_t)function - (intptr_t)serve, argument};

	assert_int_equal(send(remote->socket, &call, sizeof(call), MSG_NOSIGNAL), sizeof(call));
}

long
remote_result(struct remote *remote)
{
	long result = 0;

	if (poll(&(struct pollfd){remote->socket, POLLIN, 0}, 1, PATIENCE_MS) != 1)
		fail_msg("the secondary hangs");
	if (read(remote->socket, &result, sizeof(result)) != sizeof(result))
		fail_msg("the secondary has died");
	return result;
}

long
remote_call(struct remote *remote, remote_function *function, long argument)
{
	remote_begin(remote, function, argument);
	return remote_result(remote);
}

bool
remote_interrupted(void)
{
	char byte;

	return recv(STDIN_FILENO, &byte, 1, MSG_DONTWAIT) >= 0;
}

long
remote_interrupt(struct remote *remote)
{
	send(remote->socket, "", 1, MSG_NOSIGNAL);
	return remote_result(remote);
}

static int
reap(struct remote *remote, int options)
{
	int status;

	assert_int_equal(waitpid(remote->pid, &status, options), remote->pid);
	if (!WIFSTOPPED(status)) {
		close(remote->socket);
		remote->pid = 0;
	}
	return status;
}

void
remote_quit(struct remote *remote)
{
	shutdown(remote->socket, SHUT_WR);
	assert_int_equal(reap(remote, 0), 0);
}

void
remote_await_signal(struct remote *remote, int signal)
{
	int status = reap(remote, WUNTRACED);

	assert_false(WIFEXITED(status));
	assert_int_equal(WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status), signal);
}

int
remote_teardown(void **state __rte_unused)
{
	for (struct remote *remote = remotes; remote < remotes + RTE_DIM(remotes); remote++) {
		if (remote->pid != 0) {
			kill(remote->pid, SIGKILL);
			reap(remote, 0);
		}
	}
	ports_close_all();
	pools_free_all();
	log_clear();
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT), 0);
	assert_int_equal(rdmapmd_sim_violations(), 0);
	assert_int_equal(rdmapmd_sim_counters(0).protection_errors, 0);
	return 0;
}

void
pool_free_leaky(struct rte_mempool *pool)
{
	uint8_t *seen = calloc(pool->size, 1);
	struct rte_mempool_objhdr *header;
	unsigned int index = 0;
	void *mbuf;

	STAILQ_FOREACH(header, &pool->elt_list, next)
		((struct rte_mbuf *)(header + 1))->hash.usr = index++;
	while (rte_mempool_get(pool, &mbuf) == 0)
		assert_int_equal(seen[((struct rte_mbuf *)mbuf)->hash.usr]++, 0);
	free(seen);
	rte_mempool_free(pool);
}
