/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Acting between two instructions of a caller's work, by the processor's single-step trap. Watched
 * pages are kept inaccessible instead, and opened for one step at each fault.
 */

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "rdmapmd_sim.h"

static __thread struct {
	uintptr_t start;
	size_t length;
} watched;

void
rdmapmd_sim_interleave_on(const void *address, size_t length)
{
	watched.start = (uintptr_t)address & -(uintptr_t)getpagesize();
	watched.length = length == 0 ? 0 : (uintptr_t)address + length - watched.start;
}

#ifdef __x86_64__

#define TRAP_FLAG 0x100

static __thread struct {
	void (*event)(void *);
	void *argument;
	unsigned int left;
	volatile bool working;
	volatile bool struck;
	struct sigaction on_real_fault;
} plan;

static void
protect(int access)
{
	if (watched.length != 0)
		syscall(SYS_mprotect, watched.start, watched.length, access);
}

static void
finish(void)
{
	plan.working = false;
	protect(PROT_READ | PROT_WRITE);
	sigaction(SIGSEGV, &plan.on_real_fault, NULL);
}

/* The first trap is raised by hand. A handler itself runs with the flag clear. */
static void
on_signal(int signal, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

	*flags &= ~TRAP_FLAG;
	if (!plan.working)
		return;
	if (signal == SIGSEGV &&
	    (uintptr_t)info->si_addr - watched.start >= watched.length + getpagesize()) {
		finish();
	} else if (signal == SIGTRAP && watched.length != 0) {
		protect(PROT_NONE);
	} else if (plan.left-- > 0) {
		protect(PROT_READ | PROT_WRITE);
		*flags |= TRAP_FLAG;
	} else {
		finish();
		plan.struck = true;
		plan.event(plan.argument);
	}
}

int
rdmapmd_sim_interleave(void (*work)(void *), void (*event)(void *), void *argument,
		       unsigned int instructions)
{
	const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};

	plan.event = event;
	plan.argument = argument;
	plan.left = instructions;
	plan.struck = false;
	plan.working = true;
	sigaction(SIGTRAP, &action, NULL);
	sigaction(SIGSEGV, &action, &plan.on_real_fault);
	__asm__ volatile("int3" ::: "memory");
	work(argument);
	finish();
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
