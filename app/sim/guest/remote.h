/* SPDX-License-Identifier: BSD-3-Clause */

/* Control calls from under a real kernel. */
#ifndef SIM_REMOTE_H
#define SIM_REMOTE_H

#include "core/control.h"

/* Sends the first `in` bytes of the data, and takes back `out`. Both are at most MAX_CALL_DATA. */
uint64_t remote_run(const struct call *call, void *data, size_t in, size_t out);

unsigned int remote_inject(unsigned int port, const struct rdmapmd_sim_frame *frames,
			   unsigned int count);

/* Returns once the model has done it, and the kernel has followed. */
void remote_request(enum request_kind kind, unsigned int port);

/* Unless a process that lives controls the NIC, this one does until it exits, from the defaults. */
void remote_take_control(void);

#endif
