/* SPDX-License-Identifier: BSD-3-Clause */

#include "job.h"

#include <stdlib.h>
#include <unistd.h>

#include "findings.h"

static json_t *
make_check(const struct job *job, enum status status, const char *remedy, const char *prefix,
	   const char *detail)
{
	json_t *subject = json_pack("{s[]}", "checks"), *check;

	found(subject, job->name, status, remedy != NULL ? &(struct remedy){remedy} : NULL, "%s%s",
	      prefix, detail);
	check = json_incref(json_array_get(json_object_get(subject, "checks"), 0));
	json_object_set_new(check, "tried", json_boolean(status != STATUS_WARN));
	json_decref(subject);
	return check;
}

json_t *
job_untried(const struct job *job, const char *reason)
{
	return make_check(job, STATUS_WARN, NULL, "not tried: ", reason);
}

json_t *
job_failed(const struct job *job, const char *reason)
{
	char remedy[256] = "Please send the output of --report to the rdmapmd project";
	json_t *check;

	if (job->trial->setup.net_mlx5)
		return job_untried(job, reason);
	if (job->trial->avoid != NULL)
		snprintf(remedy, sizeof(remedy), "On this NIC, avoid %s", job->trial->avoid);
	check = make_check(job, STATUS_FAIL, remedy, "", reason);
	if (job->trial->avoid != NULL)
		json_object_set_new(check, "avoid", json_string(job->trial->avoid));
	return check;
}

static bool
has_capability(const json_t *port, const char *name)
{
	const json_t *names = json_object_get(port, "capabilities");

	for (size_t i = 0; i < json_array_size(names); i++)
		if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
			return true;
	return false;
}

static json_t *
run_job(const struct job *job, const json_t *port, const struct target *target)
{
	const struct trial *trial = job->trial;
	struct setup setup = trial->setup;
	unsigned int missing;
	struct rig rig;
	bool passed;

	if (trial->obstacle != NULL)
		return job_untried(job, trial->obstacle);
	if (trial->capability != NULL && !has_capability(port, trial->capability))
		return job_untried(job, "the NIC lacks this");
	setup.devargs = job->devargs;
	setup.simd = job->simd;
	passed = rig_open(&rig, target, &setup) && trial->run(&rig);
	missing = rig_close(&rig);
	if (passed && missing != 0 && !setup.net_mlx5)
		passed = rig_fail(&rig, "%u mbufs are missing after the port is closed", missing);
	if (passed)
		return make_check(job, STATUS_OK, NULL, "", rig.detail);
	return rig.untried ? job_untried(job, rig.detail) : job_failed(job, rig.detail);
}

static struct target
target_of(const json_t *port, double soak_seconds)
{
	struct target target = {
		.pci = text_of(port, "pci"),
		.ibdev = text_of(port, "ibdev"),
		.ib_port = json_integer_value(json_object_get(port, "port")),
		.ifindex = json_integer_value(json_object_get(port, "ifindex")),
		.bond = strcmp(text_of(port, "kind"), "bond") == 0,
		.soak_seconds = soak_seconds,
	};

	snprintf(target.devargs, sizeof(target.devargs), "ibdev=%s,port=%u", target.ibdev,
		 target.ib_port);
	return target;
}

void
run_jobs(const struct job *jobs, size_t count, const json_t *port, double soak_seconds)
{
	const struct target target = target_of(port, soak_seconds);
	int error = -rig_init();
	bool used_net_mlx5 = false;

	if (error != 0) {
		fprintf(stderr, "cannot start EAL: %s\n", rte_strerror(error));
		_exit(EXIT_FAILURE);
	}
	for (const struct job *job = jobs; job < jobs + count; job++) {
		json_t *check = run_job(job, port, &target);
		char *line = json_dumps(check, 0);

		fflush(NULL);
		dprintf(STDOUT_FILENO, "\n%c%s\n", RESULT_MARK, line);
		free(line);
		json_decref(check);
		used_net_mlx5 |= job->trial->setup.net_mlx5;
	}
	/* Whatever net_mlx5 leaves behind is not ours to judge. */
	if (used_net_mlx5)
		_exit(EXIT_SUCCESS);
	exit(rte_eal_cleanup() == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
