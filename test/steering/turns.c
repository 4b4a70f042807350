/* SPDX-License-Identifier: BSD-3-Clause */

#include "turns.h"

#include <sys/socket.h>
#include <unistd.h>

#include "harness.h"

unsigned int this_process;
static int peer;

/* Does the other process's jobs until it hands back the turn. Returns false if it has ended. */
static bool
serve(void)
{
	job_t *job, *const done = NULL;

	while (read(peer, &job, sizeof(job)) == sizeof(job)) {
		if (job == done)
			return true;
		job();
		assert_int_equal(write(peer, &done, sizeof(done)), sizeof(done));
	}
	return false;
}

void
run_in(unsigned int process, job_t *job)
{
	if (process == this_process) {
		job();
		return;
	}
	assert_int_equal(write(peer, &job, sizeof(job)), sizeof(job));
	if (!serve())
		fail_msg("the other process has ended");
}

void
run_in_both(job_t *job)
{
	run_in(0, job);
	run_in(1, job);
}

void
turns_init(void)
{
	int ends[2];

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	this_process = fork() == 0;
	peer = ends[this_process];
	close(ends[!this_process]);
	harness_init(NULL);
	if (this_process == 0)
		return;
	serve();
	_exit(0);
}
