/* SPDX-License-Identifier: BSD-3-Clause */
/* What this process is allowed, so that an error can name the right remedy. */
#ifndef RDMAPMD_OS_PRIVILEGE_H
#define RDMAPMD_OS_PRIVILEGE_H

#include <linux/capability.h>
#include <stdbool.h>

#define RDMAPMD_REMEDY_SIZE 128

bool rdmapmd_has_capability(unsigned int capability);

/* If a locked-memory limit binds this process, say so in @remedy and return true. */
bool rdmapmd_memlock_remedy(char remedy[RDMAPMD_REMEDY_SIZE]);

#endif
