/* SPDX-License-Identifier: BSD-3-Clause */

/* What a program that controls the model needs, where the kernel is real. */
#ifndef SIM_REAL_KERNEL_H
#define SIM_REAL_KERNEL_H

#include "core/shared.h"

/* True under rdmapmd-sim --kernel. */
bool real_kernel(void);

/* Counts a verbs ioctl on its way to the kernel. Returns the -errno of a fault, or 0. */
int real_kernel_admit(int fd, const void *argument);

uint64_t real_kernel_pinned_bytes(void);
void real_kernel_set_memlock(uint64_t bytes);

/* The model cannot call into the guest: it captures the frames, and a drain hands them over. */
void real_kernel_set_sink(unsigned int port, rdmapmd_sim_sink *sink, void *argument);
void real_kernel_drain_sinks(void);

#endif
