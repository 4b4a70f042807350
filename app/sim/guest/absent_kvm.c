/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Preloaded into QEMU. Its PCI proxy asks KVM to route a legacy interrupt even when the CPU is
 * emulated, and QEMU 10 then follows a null pointer. With a blank state in its place the request
 * fails, which the proxy ignores. The model's interrupts take another way.
 */

#include <stddef.h>

extern void *kvm_state __attribute__((weak));

static __attribute__((constructor)) void
give_blank_state(void)
{
	static max_align_t blank[4096];

	if (&kvm_state != NULL)
		kvm_state = blank;
}
