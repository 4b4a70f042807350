/* SPDX-License-Identifier: BSD-3-Clause */

#include "attach.h"

#include "object.h"
#include "pin.h"
#include "process.h"
#include "step.h"

static void
before_fork(void)
{
	nic_pause();
	if (!process_attached())
		return;
	model_enter();
	pins_note_fork();
	model_leave();
}

static void
forget_queues(void)
{
	objects_forget();
	pins_forget();
	nic_forget();
}

/* The parent's queues stay the parent's. The child starts afresh if it wants the model. */
static void
in_forked_child(void)
{
	nic_resume();
	process_forget(forget_queues);
}

static void
set_up(void)
{
	pthread_atfork(before_fork, nic_resume, in_forked_child);
	step_init();
}

int
process_attach(void)
{
	return process_connect(set_up);
}
