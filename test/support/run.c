/* SPDX-License-Identifier: BSD-3-Clause */

/* Starts EAL, and checks around each test that it leaves nothing behind. */

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_malloc.h>
#include <rte_mbuf_dyn.h>

#include "harness.h"

static struct resources before_test;
static uint64_t random_state;

uint64_t
test_seed(void)
{
	const char *seed = getenv("RDMAPMD_SEED");

	return seed != NULL ? strtoull(seed, NULL, 0) : 1;
}

/* SplitMix64. DPDK's generator is shared with the code under test, and differs by version. */
uint64_t
random_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

uint32_t
random_below(uint32_t bound)
{
	return (random_next(&random_state) >> 32) * bound >> 32;
}

uint32_t
random_between(uint32_t least, uint32_t most)
{
	return least + random_below(most - least + 1);
}

double
seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

void
run_command(const char *command)
{
	/* In a sanitized build the launcher gives every program the sanitizer. */
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	assert_ok(system(command));
}

unsigned int
nic_generation(void)
{
	char path[PATH_MAX], text[16];
	unsigned long id;
	FILE *file;

	snprintf(path, sizeof(path), "%s/0000:af:00.0/device", getenv("SYSFS_PCI_DEVICES"));
	file = fopen(path, "r");
	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	id = strtoul(text, NULL, 16);
	return id <= 0x1016 ? 4 : id <= 0x101a ? 5 : 6;
}

/* DPDK keeps a file open for each hugepage, and its interrupt thread reopens its epoll at will. */
static unsigned int
count_descriptors(void)
{
	const char *hugepages = getenv("RDMAPMD_HUGE_DIR");
	DIR *directory = opendir("/proc/self/fd");
	unsigned int count = 0;
	struct dirent *entry;

	assert_non_null(directory);
	while ((entry = readdir(directory)) != NULL) {
		char target[PATH_MAX] = "";

		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0)
			count += (hugepages == NULL || strstr(target, hugepages) == NULL) &&
				 strstr(target, "[eventpoll]") == NULL;
	}
	closedir(directory);
	return count;
}

struct census {
	sem_t done;
	atomic_bool ready;
	unsigned int descriptors;
};

static void
take_census(void *arg)
{
	struct census *census = arg;

	/* EAL's lock has ordered this already, but ThreadSanitizer cannot see that one. */
	(void)atomic_load(&census->ready);
	census->descriptors = count_descriptors();
	sem_post(&census->done);
}

/* An event's handler opens a socket for a moment, so the count is taken between two of them. */
static unsigned int
descriptors_between_events(void)
{
	struct census census;

	assert_ok(sem_init(&census.done, 0, 0));
	atomic_store(&census.ready, true);
	assert_ok(rte_eal_alarm_set(1, take_census, &census));
	while (sem_wait(&census.done) != 0)
		;
	sem_destroy(&census.done);
	return census.descriptors;
}

struct resources
resources_now(void)
{
	struct resources now = {
		.objects = rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT),
		.descriptors = descriptors_between_events(),
		.pinned_bytes = rdmapmd_sim_pinned_bytes(),
	};

	for (unsigned int i = 0; i < rte_socket_count(); i++) {
		struct rte_malloc_socket_stats heap;

		assert_ok(rte_malloc_get_socket_stats(rte_socket_id_by_idx(i), &heap));
		now.heap_bytes += heap.heap_allocsz_bytes;
	}
	return now;
}

void
assert_resources(const struct resources *expected)
{
	struct resources now = resources_now();

	if (now.objects != expected->objects)
		fail_msg("%u verbs objects, not %u", now.objects, expected->objects);
	if (now.descriptors != expected->descriptors)
		fail_msg("%u file descriptors, not %u", now.descriptors, expected->descriptors);
	if (now.pinned_bytes != expected->pinned_bytes)
		fail_msg("%" PRIu64 " bytes pinned, not %" PRIu64, now.pinned_bytes,
			 expected->pinned_bytes);
	if (now.heap_bytes != expected->heap_bytes)
		fail_msg("%zu bytes of DPDK's heap, not %zu", now.heap_bytes, expected->heap_bytes);
}

static void
restore_model(void)
{
	rdmapmd_sim_clear_faults();
	rdmapmd_sim_set_delay(0, 0, 0);
	rdmapmd_sim_set_compression(1, 64, 0);
	rdmapmd_sim_set_memlock(UINT64_MAX);
	rdmapmd_sim_set_capability(CAP_NET_RAW, true);
	rdmapmd_sim_set_capability(CAP_NET_ADMIN, true);
	rdmapmd_sim_set_capability(CAP_IPC_LOCK, true);
	for (unsigned int nic = 0; nic < rdmapmd_sim_port_count(); nic++)
		rdmapmd_sim_set_stalled(nic, false);
	rdmapmd_sim_set_stepped(true);
}

/* What the NIC punishes openly. No injected fault counts here. */
static uint64_t
count_mistakes(void)
{
	uint64_t count = 0;

	for (unsigned int nic = 0; nic < rdmapmd_sim_port_count(); nic++) {
		struct rdmapmd_sim_counters counters = rdmapmd_sim_counters(nic);

		count += counters.protection_errors + counters.cq_overruns;
	}
	return count;
}

static uint64_t mistakes_before_test;
static unsigned int violations_before_test;
bool harness_used_mlx5;

int
harness_setup(void **state __rte_unused)
{
	random_state = test_seed();
	log_clear();
	log_echo(true);
	harness_used_mlx5 = false;
	violations_before_test = rdmapmd_sim_violations();
	mistakes_before_test = count_mistakes();
	before_test = resources_now();
	return 0;
}

int
harness_teardown(void **state __rte_unused)
{
	restore_model();
	ports_close_all();
	pools_free_all();
	assert_int_equal(rdmapmd_sim_violations(), violations_before_test);
	if (count_mistakes() != mistakes_before_test)
		fail_msg("the NIC met a protection error or a CQ overrun");
	/* net_mlx5 keeps memory and sockets for the life of the process. */
	if (!harness_used_mlx5)
		assert_resources(&before_test);
	return 0;
}

void
harness_skip(void **state __rte_unused)
{
	skip();
}

/*
 * With RDMAV_HUGEPAGES_SAFE, which both drivers set, libibverbs reads /proc/self/smaps at each
 * registration. That takes most of a test's time, and without hugepages it changes nothing.
 */
int
ibv_fork_init(void)
{
	int (*next)(void) = dlsym(RTLD_NEXT, "ibv_fork_init");

	if (getenv("RDMAPMD_HUGE_DIR") == NULL)
		unsetenv("RDMAV_HUGEPAGES_SAFE");
	return next();
}

/* An lcore that may run wherever the process may: several tests share the machine. */
static void
describe_lcore(char *text, size_t size)
{
	size_t length = snprintf(text, size, "0@(");
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < RTE_MAX_LCORE && length + 8 < size; cpu++)
		if (CPU_ISSET(cpu, &cpus))
			length += snprintf(text + length, size - length, "%d,", cpu);
	text[length - 1] = ')';
}

/* DPDK allocates some tables at their first use and keeps them. That is not a test's leak. */
static void
warm_up(void)
{
	struct port *port;

	rte_mbuf_dynfield_lookup("none", NULL);
	rte_mbuf_dyn_rx_timestamp_register(NULL, NULL);
	log_echo(false);
	port = port_try_probe_vdev("iface=sim0");
	if (port != NULL)
		port_close(port);
	log_echo(true);
}

void
harness_init(const char *const *eal_arguments)
{
	static char lcores[512];
	const char *hugepages = getenv("RDMAPMD_HUGE_DIR");
	/* An allow list without the NIC keeps net_mlx5 away until a test asks for it. */
	static const char *argv[64] = {"test",		"--lcores",    lcores, "--iova-mode=va",
				       "--log-level=5", "--no-shconf", "-a",   "0000:00:00.0"};
	int argc = 8;

	if (!rdmapmd_sim_present()) {
		fprintf(stderr, "Run this program under rdmapmd-sim.\n");
		exit(EXIT_FAILURE);
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	describe_lcore(lcores, sizeof(lcores));
	if (hugepages != NULL) {
		argv[argc++] = "--huge-dir";
		argv[argc++] = hugepages;
	} else {
		argv[argc++] = "--no-huge";
		argv[argc++] = "-m1024";
	}
	if (eal_arguments == NULL)
		argv[argc++] = "--no-telemetry";
	while (eal_arguments != NULL && *eal_arguments != NULL)
		argv[argc++] = *eal_arguments++;
	if (rte_eal_init(argc, (char **)(uintptr_t)argv) < 0)
		exit(EXIT_FAILURE);
	log_start();
	rdmapmd_sim_set_stepped(true);
	warm_up();
}

/* As in cmocka's patterns, a bracket stands for itself. */
static bool
has_name(const struct CMUnitTest *test, const char *pattern)
{
	char escaped[512], *end = escaped;

	for (; *pattern != '\0' && end < escaped + sizeof(escaped) - 2; pattern++)
		end += sprintf(end, *pattern == '[' ? "\\%c" : "%c", *pattern);
	*end = '\0';
	return fnmatch(escaped, test->name, 0) == 0;
}

int
harness_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
	int failed;
	bool leaves_out = argc > 1 && argv[1][0] == '!';
	size_t chosen = 0;

	for (size_t i = 0; i < count; i++)
		chosen += argc <= 1 || has_name(&tests[i], argv[1] + leaves_out) != leaves_out;
	if (chosen == 0) {
		fprintf(stderr, "No case is left to run.\n");
		return 1;
	}
	if (leaves_out)
		cmocka_set_skip_filter(argv[1] + 1);
	else if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	failed = _cmocka_run_group_tests(argv[0], tests, count, NULL, NULL);
	rte_eal_cleanup();
	return failed != 0;
}
