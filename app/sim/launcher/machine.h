/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual machine of --kernel. */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include <signal.h>

#include "options.h"
#include "pci/function.h"

/* One for each port, which is a function of the NIC or a representor's VF, and the doorbell. */
#define MAX_PROXIES (MAX_PORTS + 1)

struct machine {
	pid_t qemu;
	struct mailbox *mailbox;
	int bell;
	unsigned int proxy_count;
	struct proxy {
		int socket;
		struct function *function;
		bool is_nic;
	} proxies[MAX_PROXIES];
};

/* Makes the memory that the guest shares with the model. */
void machine_create(struct machine *machine);

/* Starts QEMU, with the given signal mask, once the kernel has been fetched. */
void machine_start(struct machine *machine, const struct options *options, const sigset_t *mask);

/* With `failed`, shows what QEMU and the guest's console said. */
void machine_stop(struct machine *machine, bool failed);

#endif
