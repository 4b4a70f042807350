/* SPDX-License-Identifier: BSD-3-Clause */

/* Acting between two instructions of a caller's work, by the processor's single-step trap. */

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "rdmapmd_sim.h"

#ifdef __x86_64__

#define TRAP_FLAG 0x100

static __thread struct {
	void (*event)(void *);
	void *argument;
	unsigned int left;
	volatile bool working;
	volatile bool struck;
} plan;

/* The first trap is raised by hand. The handler itself runs with the flag clear. */
static void
on_trap(int signal, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

	(void)signal;
	(void)info;
	*flags &= ~TRAP_FLAG;
	if (!plan.working)
		return;
	if (plan.left-- > 0) {
		*flags |= TRAP_FLAG;
		return;
	}
	plan.struck = true;
	plan.event(plan.argument);
}

int
rdmapmd_sim_interleave(void (*work)(void *), void (*event)(void *), void *argument,
		       unsigned int instructions)
{
	const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};

	plan.event = event;
	plan.argument = argument;
	plan.left = instructions;
	plan.struck = false;
	plan.working = true;
	sigaction(SIGTRAP, &action, NULL);
	__asm__ volatile("int3" ::: "memory");
	work(argument);
	plan.working = false;
	return plan.struck;
}

#else

int
rdmapmd_sim_interleave(void (*work)(void *), void (*event)(void *), void *argument,
		       unsigned int instructions)
{
	(void)work;
	(void)event;
	(void)argument;
	(void)instructions;
	return -ENOTSUP;
}

#endif
