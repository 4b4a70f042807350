/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ioctl interface: the methods that write() has no form for, and the one that carries write()
 * commands. For any other method, libibverbs falls back on that one.
 */
#ifndef SIM_UVERBS_IOCTL_H
#define SIM_UVERBS_IOCTL_H

#include "context.h"

/* Returns 0 or -errno. */
int uverbs_ioctl(struct context *context, void *argument);

#endif
