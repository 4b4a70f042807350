/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC as a PCI device, for a real kernel's mlx5_core and mlx5_ib. */
#ifndef SIM_DEVICE_H
#define SIM_DEVICE_H

#include "function.h"
#include "qemu.h"

/* Makes a function for each port that is no representor, and puts the core under them. */
void device_init(void);

uint64_t device_access(struct function *function, const struct access *access);

/* What firmware can tell of the verbs objects of all processes. */
unsigned int device_live_objects(enum rdmapmd_sim_object kind);

#endif
