/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Counting every store to a send register. The program's view of each doorbell page is kept
 * read-only, and opened for one instruction at each fault, by the processor's single-step trap.
 */

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "context.h"
#include "doorbell.h"
#include "pin.h"
#include "process.h"

#ifdef __x86_64__

#include <asm/processor-flags.h>

static struct sigaction on_real_fault;
static __thread void *opened;

static void
on_fault(int signal, siginfo_t *info, void *context)
{
	struct doorbell_page *page;

	OBJECTS_FOREACH(page, RDMAPMD_SIM_DOORBELL_PAGE) {
		uintptr_t offset = (uintptr_t)info->si_addr - (uintptr_t)page->program_view;

		if (!page->trapped || offset >= PAGE_BYTES)
			continue;
		/* The rest of a BlueFlame copy is no doorbell. */
		page->object.port->counters.doorbells +=
			offset >= SEND_REGISTERS_OFFSET && offset % (REGISTER_SIZE / 2) == 0;
		opened = page->program_view;
		mprotect(opened, PAGE_BYTES, PROT_READ | PROT_WRITE);
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= X86_EFLAGS_TF;
		return;
	}
	sigaction(signal, &on_real_fault, NULL);
}

static void
on_step(int signal __attribute__((unused)), siginfo_t *info __attribute__((unused)), void *context)
{
	mprotect(opened, PAGE_BYTES, PROT_READ);
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~X86_EFLAGS_TF;
}

static void
set_handlers(bool trap)
{
	static bool set;

	if (trap && !set) {
		sigaction(SIGTRAP,
			  &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO},
			  NULL);
		sigaction(SIGSEGV,
			  &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
			  &on_real_fault);
	} else if (set && !trap) {
		sigaction(SIGSEGV, &on_real_fault, NULL);
	}
	set = trap;
}

void
rdmapmd_sim_count_doorbells(bool exactly)
{
	struct doorbell_page *page;

	/* A real kernel's device sees every store anyway. */
	if (!process_attached())
		return;
	model_enter();
	doorbells_take();
	set_handlers(exactly);
	OBJECTS_FOREACH(page, RDMAPMD_SIM_DOORBELL_PAGE) {
		page->trapped = exactly && page->program_view != NULL;
		if (page->program_view != NULL)
			mprotect(page->program_view, PAGE_BYTES,
				 exactly ? PROT_READ : PROT_READ | PROT_WRITE);
	}
	model_leave();
}

#else

void
rdmapmd_sim_count_doorbells(bool exactly)
{
	(void)exactly;
}

#endif
