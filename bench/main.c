/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: rdmapmd-bench JOBS RESULTS EAL_OPTION...
 *
 * Reads a JSON array of jobs, and writes a line of JSON for each as it finishes.
 */

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <jansson.h>
#include <valgrind/callgrind.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_malloc.h>

#include "bench.h"

/* Every subject meets the same runs of compressed completions, of this greatest length. */
#define MAX_RUN 64

struct job {
	const char *name;
	struct workload load;
	/* Packets: before any turn, unmeasured at the start of each turn, and measured in it. */
	int warm_up;
	int lead_in;
	int turn;
	int turns;
	/* For the runs of completions in the first turn. */
	int seed;
	/* Count every doorbell, which is too slow for a job that is timed. */
	int exact;
	struct subject subjects[MAX_SUBJECTS];
	json_t *results[MAX_SUBJECTS];
	unsigned int subject_count;
};

/*
 * Stands in for libibverbs' function, for both drivers. This program never forks, and fork
 * protection reads /proc/self/smaps at each registration: minutes, with a thousand pools.
 */
int
ibv_fork_init(void)
{
	return 0;
}

/*
 * Stands in for the C library's function. Refused a file for its --no-huge heap, EAL maps
 * anonymous memory, which the kernel can back with huge pages that nobody had to reserve.
 */
int
memfd_create(const char *name, unsigned int flags)
{
	if (strcmp(name, "nohuge") != 0)
		return syscall(SYS_memfd_create, name, flags);
	errno = ENOSYS;
	return -1;
}

static int
advise_huge_pages(const struct rte_memseg_list *list, void *argument __rte_unused)
{
	madvise(list->base_va, list->len, MADV_HUGEPAGE);
	return 0;
}

static int
workload_field(json_t *json, const char *name)
{
	json_t *value = json_object_get(json, name);

	if (!json_is_integer(value) && !json_is_boolean(value))
		rte_exit(EXIT_FAILURE, "bad workload: no number for '%s'\n", name);
	return json_is_true(value) ? 1 : json_integer_value(value);
}

static void
parse_workload(json_t *json, struct workload *load)
{
	json_error_t error;
	const char *program;
	json_t *sizes;

	if (json_unpack_ex(json, &error, 0, "{ss so}", "program", &program, "sizes", &sizes) != 0)
		rte_exit(EXIT_FAILURE, "bad workload: %s\n", error.text);
#define READ_FIELD(name) load->name = workload_field(json, #name);
	WORKLOAD_FIELDS(READ_FIELD)
#undef READ_FIELD
	load->program = program_named(program);
	if (load->program == NULL)
		rte_exit(EXIT_FAILURE, "bad workload: no program '%s'\n", program);
	load->size_count = json_array_size(sizes);
	if (load->size_count < 1 || load->size_count > MAX_SIZES || load->burst > MAX_BURST ||
	    load->waiting > MAX_BURST || load->rx_queues > MAX_QUEUES || load->pools < 1)
		rte_exit(EXIT_FAILURE,
			 "bad workload: sizes, burst, queues or pools out of range\n");
	for (int i = 0; i < load->size_count; i++) {
		load->sizes[i] = json_integer_value(json_array_get(sizes, i));
		if (load->sizes[i] < 60 || load->sizes[i] > MAX_FRAME - RTE_VLAN_HLEN)
			rte_exit(EXIT_FAILURE, "bad workload: frame size %d\n", load->sizes[i]);
	}
}

static void
parse_job(json_t *json, struct job *job)
{
	json_t *workload, *subjects;
	json_error_t error;

	if (json_unpack_ex(json, &error, JSON_STRICT, "{ss so so si si si si si sb}", "name",
			   &job->name, "workload", &workload, "subjects", &subjects, "warm_up",
			   &job->warm_up, "lead_in", &job->lead_in, "turn", &job->turn, "turns",
			   &job->turns, "seed", &job->seed, "exact", &job->exact) != 0)
		rte_exit(EXIT_FAILURE, "bad job: %s\n", error.text);
	parse_workload(workload, &job->load);
	job->subject_count = json_array_size(subjects);
	if (job->subject_count > RTE_MIN(rdmapmd_sim_port_count(), (unsigned int)MAX_SUBJECTS))
		rte_exit(EXIT_FAILURE, "bad job: more subjects than ports\n");
	for (unsigned int i = 0; i < job->subject_count; i++) {
		struct subject *subject = &job->subjects[i];

		subject->sim_port = i;
		if (json_unpack_ex(json_array_get(subjects, i), &error, JSON_STRICT, "{ss ss si}",
				   "driver", &subject->driver, "settings", &subject->settings,
				   "simd", &subject->simd) != 0)
			rte_exit(EXIT_FAILURE, "bad subject: %s\n", error.text);
	}
}

/* DPDK's heap and the C library's. */
static json_int_t
allocated_bytes(void)
{
	struct mallinfo2 libc = mallinfo2();
	json_int_t bytes = libc.uordblks + libc.hblkhd;
	struct rte_malloc_socket_stats stats;

	for (unsigned int i = 0; i < rte_socket_count(); i++)
		if (rte_malloc_get_socket_stats(rte_socket_id_by_idx(i), &stats) == 0)
			bytes += stats.heap_allocsz_bytes;
	return bytes;
}

/* Opens the subject and moves its first packets. Returns what that cost. */
static json_t *
open_subject(struct subject *subject)
{
	uint64_t commands = rdmapmd_sim_counters(subject->sim_port).commands;
	struct rte_eth_burst_mode rx_mode = {0}, tx_mode = {0};
	json_int_t bytes = allocated_bytes();
	uint64_t cycles = rte_rdtsc();

	if (subject_open(subject))
		loop_run(subject, 1);
	cycles = rte_rdtsc() - cycles;
	bytes = allocated_bytes() - bytes;
	commands = rdmapmd_sim_counters(subject->sim_port).commands - commands;
	if (subject->device != NULL && subject->error[0] == '\0') {
		rte_eth_rx_burst_mode_get(subject->port, 0, &rx_mode);
		rte_eth_tx_burst_mode_get(subject->port, 0, &tx_mode);
	}
	return json_pack("{sf sI sI ss ss s[] s{}}", "start_seconds",
			 (double)cycles / rte_get_tsc_hz(), "start_commands", (json_int_t)commands,
			 "memory", bytes, "rx_mode", rx_mode.info, "tx_mode", tx_mode.info,
			 "cycles", "counts");
}

static void
add_count(json_t *result, const char *name, uint64_t amount)
{
	json_t *counts = json_object_get(result, "counts");

	json_object_set_new(
		counts, name,
		json_integer(json_integer_value(json_object_get(counts, name)) + amount));
}

static void
take_turn(struct job *job, unsigned int index, unsigned int turn)
{
	struct subject *subject = &job->subjects[index];
	json_t *result = job->results[index];
	struct rdmapmd_sim_counters before, after;
	char label[128];

	rdmapmd_sim_set_compression(1, MAX_RUN, job->seed + turn);
	subject->batches = (job->seed + turn) * job->turn;
	if (!loop_run(subject, job->lead_in))
		return;
	before = rdmapmd_sim_counters(subject->sim_port);
	CALLGRIND_ZERO_STATS;
	if (!loop_run(subject, job->turn))
		return;
	snprintf(label, sizeof(label), "%s %u", job->name, index);
	CALLGRIND_DUMP_STATS_AT(label);
	loop_drain(subject);
	after = rdmapmd_sim_counters(subject->sim_port);

	json_array_append_new(json_object_get(result, "cycles"),
			      json_real((double)subject->cycles / subject->packets));
	add_count(result, "packets", subject->packets);
#define ADD_COUNTER(name) add_count(result, #name, after.name - before.name);
	RDMAPMD_SIM_COUNTERS(ADD_COUNTER)
#undef ADD_COUNTER
}

static void *
take_turns(void *argument)
{
	struct job *job = argument;

	for (unsigned int i = 0; i < job->subject_count; i++) {
		rdmapmd_sim_set_compression(1, MAX_RUN, 1);
		if (loop_run(&job->subjects[i], job->warm_up))
			loop_drain(&job->subjects[i]);
	}
	loop_calibrate();
	if (!rdmapmd_sim_set_cache(job->load.cache))
		rte_exit(EXIT_FAILURE, "%s: this CPU lacks the cache mode\n", job->name);
	rdmapmd_sim_count_doorbells(job->exact);
	rdmapmd_sim_set_send_budget(job->load.nic_pace);
	CALLGRIND_START_INSTRUMENTATION;
	for (int turn = 0; turn < job->turns; turn++)
		for (unsigned int i = 0; i < job->subject_count; i++)
			take_turn(job, i, turn);
	CALLGRIND_STOP_INSTRUMENTATION;
	rdmapmd_sim_count_doorbells(false);
	rdmapmd_sim_set_cache(RDMAPMD_SIM_CACHE_HOT);
	rdmapmd_sim_set_send_budget(0);
	return NULL;
}

static json_t *
run_job(struct job *job)
{
	json_t *results = json_array();
	struct traffic traffic;
	pthread_t thread;
	void *padding;

	if (traffic_create(&traffic, &job->load, job->subject_count) != 0)
		rte_exit(EXIT_FAILURE, "%s: no memory for the pools: raise -m\n", job->name);
	/* Gives the queues other places within their pages, from one seed to the next. */
	padding = rte_malloc(NULL, (job->seed * 29 % 64 + 1) * RTE_CACHE_LINE_SIZE, 0);
	for (unsigned int i = 0; i < job->subject_count; i++) {
		job->subjects[i].traffic = &traffic;
		job->results[i] = open_subject(&job->subjects[i]);
		json_array_append_new(results, job->results[i]);
	}
	if (!job->load.unregistered)
		take_turns(job);
	else if (pthread_create(&thread, NULL, take_turns, job) != 0 ||
		 pthread_join(thread, NULL) != 0)
		rte_exit(EXIT_FAILURE, "%s: cannot start a thread\n", job->name);
	for (unsigned int i = 0; i < job->subject_count; i++) {
		subject_close(&job->subjects[i]);
		json_object_set_new(job->results[i], "error", json_string(job->subjects[i].error));
	}
	rte_free(padding);
	traffic_destroy(&traffic);
	return results;
}

int
main(int argc, char **argv)
{
	static struct job job;
	json_t *jobs, *description;
	json_error_t error;
	FILE *output;
	size_t index;

	if (argc < 3 || !rdmapmd_sim_present())
		rte_exit(EXIT_FAILURE, "this program is run by devtools/bench\n");
	jobs = json_load_file(argv[1], 0, &error);
	if (jobs == NULL)
		rte_exit(EXIT_FAILURE, "%s\n", error.text);
	output = fopen(argv[2], "w");
	if (output == NULL)
		rte_exit(EXIT_FAILURE, "cannot write %s: %s\n", argv[2], strerror(errno));
	rdmapmd_sim_set_stepped(true);
	argv[2] = argv[0];
	if (rte_eal_init(argc - 2, argv + 2) < 0)
		rte_exit(EXIT_FAILURE, "cannot start EAL\n");
	rte_memseg_list_walk(advise_huge_pages, NULL);

	for (index = 0; (description = json_array_get(jobs, index)) != NULL; index++) {
		json_t *results;

		memset(&job, 0, sizeof(job));
		parse_job(description, &job);
		results = run_job(&job);
		json_dumpf(results, output, JSON_COMPACT);
		fputc('\n', output);
		fflush(output);
		json_decref(results);
	}
	json_decref(jobs);
	return fclose(output) != 0 || rte_eal_cleanup() != 0;
}
