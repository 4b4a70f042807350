/* SPDX-License-Identifier: BSD-3-Clause */

/* --kernel: the command runs in a virtual machine, and the model is a PCI device of it. */
#ifndef SIM_KERNEL_H
#define SIM_KERNEL_H

#include <signal.h>

#include "options.h"

/* Returns the command's exit status. `signals` is a signalfd, and `mask` the mask before it. */
int kernel_run(struct options *options, int signals, const sigset_t *mask);

#endif
