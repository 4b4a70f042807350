/* SPDX-License-Identifier: BSD-3-Clause */

#include "runner.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_vect.h>

#include "findings.h"
#include "job.h"
#include "os/simd.h"

#define MAX_JOBS 128
#define MAX_MESSAGES 12
/* The first jobs use every descriptor format. If none of them passes, no other will. */
#define HOPELESS_JOBS 6
/* Beyond the soak's own time: how long a job may take, and when the last one may begin. */
#define JOB_SECONDS 40
#define TOTAL_SECONDS 220

struct session {
	json_t *findings;
	const json_t *port;
	const struct trial_plan *plan;
	struct job jobs[MAX_JOBS];
	size_t count;
	size_t done;
	json_t *messages; /* what the child has printed since its last result */
	double deadline;
	const char *obstacle; /* why no further job is to be tried */
	bool passed, failed;
};

static const struct variant {
	const char *name;
	const char *devargs;
	uint16_t simd;
} variants[] = {
	{"scalar, ", ",rx_vec_en=0,tx_vec_en=0", RTE_VECT_SIMD_DISABLED},
	{"SIMD 128, ", "", RTE_VECT_SIMD_128},
	{"SIMD 256, ", "", RTE_VECT_SIMD_256},
	{"SIMD 512, ", "", RTE_VECT_SIMD_512},
};

static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGALRM};
static volatile sig_atomic_t child, interrupted, timed_out;

static void
on_signal(int number)
{
	if (number == SIGALRM)
		timed_out = true;
	else
		interrupted = number;
	if (child > 0)
		kill(child, SIGKILL);
}

int
trials_interrupted(void)
{
	return interrupted;
}

/* A signal that the caller ignores, as nohup does, stays ignored. */
static void
handle_signals(void (*handler)(int))
{
	for (size_t i = 0; i < RTE_DIM(signals); i++)
		if (signal(signals[i], handler) == SIG_IGN && signals[i] != SIGALRM)
			signal(signals[i], SIG_IGN);
}

static void
add_jobs(struct session *session, const char *section, const struct trial *trials,
	 const struct variant *variant)
{
	const struct trial_plan *plan = session->plan;

	for (const struct trial *trial = trials; trial->name != NULL; trial++) {
		struct job job = {
			.section = plan->everything ? section : "self_test",
			.trial = trial,
			.simd = variant->simd,
		};

		snprintf(job.name, sizeof(job.name), "%s%s", variant->name, trial->name);
		snprintf(job.devargs, sizeof(job.devargs), "%s%s", variant->devargs,
			 trial->setup.devargs ?: "");
		if (!plan->everything && trials != format_trials && !trial->in_self_test)
			continue;
		if (plan->pattern != NULL && fnmatch(plan->pattern, job.name, FNM_CASEFOLD) != 0)
			continue;
		RTE_VERIFY(session->count < MAX_JOBS);
		session->jobs[session->count++] = job;
	}
}

static void
list_jobs(struct session *session)
{
	static const struct variant usual = {"", ""};
	unsigned int widest;

	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	widest = RTE_MAX(rdmapmd_simd_width(), (unsigned int)RTE_VECT_SIMD_DISABLED);
	for (size_t i = 0; i < RTE_DIM(variants) && variants[i].simd <= widest; i++)
		add_jobs(session, "self_test", format_trials, &variants[i]);
	add_jobs(session, "assumptions", queue_trials, &usual);
	add_jobs(session, "assumptions", rule_trials, &usual);
	add_jobs(session, "soak", soak_trials, &usual);
	add_jobs(session, "rates", rate_trials, &usual);
}

size_t
count_trials(const struct trial_plan *plan)
{
	struct session session = {.plan = plan};

	list_jobs(&session);
	return session.count;
}

static json_t *
section_of(struct session *session, const char *key)
{
	if (json_object_get(session->findings, key) == NULL)
		json_object_set_new(session->findings, key, json_pack("{s[]}", "checks"));
	return json_object_get(session->findings, key);
}

static void
add_check(struct session *session, const struct job *job, json_t *check)
{
	session->passed |= has_status(check, STATUS_OK) && !job->trial->setup.net_mlx5;
	session->failed |= has_status(check, STATUS_FAIL);
	if (json_array_size(session->messages) != 0)
		json_object_set_new(check, "messages", json_copy(session->messages));
	json_array_clear(session->messages);
	json_array_append_new(json_object_get(section_of(session, job->section), "checks"), check);
}

/* Takes the check of the job whose turn it is. */
static void
finish_job(struct session *session, json_t *check)
{
	const struct job *job = &session->jobs[session->done++];

	add_check(session, job, check);
	if (session->done == HOPELESS_JOBS && session->failed && !session->passed)
		session->obstacle = "the first trials show that the port does not work";
	else if (seconds_now() > session->deadline)
		session->obstacle = "the time is up";
}

static void
announce_job(const struct session *session)
{
	const struct trial_plan *plan = session->plan;

	alarm(JOB_SECONDS + (unsigned int)plan->soak_seconds);
	if (plan->on_trial != NULL && session->done < session->count)
		plan->on_trial(plan->argument, session->jobs[session->done].name, session->done,
			       session->count);
}

/* Reads until the child ends, or until it should. */
static void
read_results(struct session *session, FILE *stream)
{
	char *line = NULL;
	size_t size = 0;

	while (session->obstacle == NULL && getline(&line, &size, stream) > 0) {
		json_t *check = line[0] == RESULT_MARK ? json_loads(line + 1, 0, NULL) : NULL;

		line[strcspn(line, "\n")] = '\0';
		if (check != NULL) {
			finish_job(session, check);
			announce_job(session);
		} else if (line[0] != '\0' && json_array_size(session->messages) < MAX_MESSAGES) {
			json_array_append_new(session->messages, json_text(line));
		}
	}
	free(line);
}

static _Noreturn void
be_child(const struct session *session, int output)
{
	handle_signals(SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	run_jobs(session->jobs + session->done, session->count - session->done, session->port,
		 session->plan->soak_seconds);
}

/* Blames the job that the child was at, or else the last one. */
static void
note_death(struct session *session, int status)
{
	const struct job *job = &session->jobs[RTE_MIN(session->done, session->count - 1)];
	char reason[64];

	if (timed_out)
		snprintf(reason, sizeof(reason), "it hangs");
	else if (WIFSIGNALED(status))
		snprintf(reason, sizeof(reason), "it crashes: %s", strsignal(WTERMSIG(status)));
	else
		snprintf(reason, sizeof(reason), "its process exits with status %d",
			 WEXITSTATUS(status));
	if (session->done < session->count)
		finish_job(session, job_failed(job, reason));
	else
		add_check(session, job, job_failed(job, reason));
}

/* Runs the remaining jobs in one child, for as long as it lives. */
static void
run_child(struct session *session)
{
	int ends[2] = {-1, -1}, status = 0;
	FILE *stream = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;

	timed_out = false;
	announce_job(session);
	fflush(NULL);
	child = stream != NULL ? fork() : -1;
	if (child == 0)
		be_child(session, ends[1]);
	close(ends[1]);
	if (child < 0) {
		session->obstacle = "the doctor cannot start a process";
	} else {
		if (!interrupted)
			read_results(session, stream);
		if (session->obstacle != NULL || interrupted)
			kill(child, SIGKILL);
		waitpid(child, &status, 0);
	}
	child = 0;
	alarm(0);
	if (stream != NULL)
		fclose(stream);
	if (interrupted)
		session->obstacle = "the doctor was interrupted";
	if (session->obstacle == NULL && (status != 0 || session->done < session->count))
		note_death(session, status);
}

/* The self-test's trials are many, so it gets one check for all that are left. */
static void
give_up(struct session *session)
{
	static const struct remedy elsewhere = {
		"Run it on a virtual function or sub-function of this NIC"};
	const struct job *first = &session->jobs[session->done];

	found(section_of(session, first->section), "trials", STATUS_FAIL,
	      session->done == 0 && !interrupted ? &elsewhere : NULL,
	      "%zu of %zu were not tried: %s", session->count - session->done, session->count,
	      session->obstacle);
	for (const struct job *job = first; job < session->jobs + session->count; job++)
		if (strcmp(job->section, "self_test") != 0)
			add_check(session, job, job_untried(job, session->obstacle));
	session->failed = true;
}

bool
run_trials(json_t *findings, const json_t *port, const struct trial_plan *plan)
{
	const char *kind = text_of(port, "kind");
	struct session session = {findings, port, plan, .messages = json_array()};

	list_jobs(&session);
	session.deadline = seconds_now() + TOTAL_SECONDS + plan->soak_seconds;
	if (strcmp(kind, "uplink") == 0 || strcmp(kind, "representor") == 0)
		session.obstacle = "a port in switchdev mode does not loop frames back";
	handle_signals(on_signal);
	while (session.done < session.count && session.obstacle == NULL)
		run_child(&session);
	if (session.done < session.count)
		give_up(&session);
	else if (!session.passed && !session.failed)
		session.failed = !found(section_of(&session, session.jobs[0].section), "trials",
					STATUS_FAIL, NULL, "none could be tried on this port");
	json_decref(session.messages);
	return !session.failed;
}
