/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames on their way through the flow tables, and the steps in which the queues run. */
#ifndef SIM_TRAFFIC_H
#define SIM_TRAFFIC_H

#include "core/port.h"
#include "function.h"

/* For site.steer and site.steer_out. */
void traffic_steer(unsigned int port, const uint8_t *frame, uint32_t length, uint32_t sender);
bool traffic_steer_out(const struct source *source, struct rdmapmd_sim_frame *frame,
		       uint8_t buffer[MAX_EDITED_FRAME]);

/*
 * Runs the queues of processes once. Both return how many descriptors, frames and completions
 * they handled or still hold.
 */
unsigned int traffic_step(void);
unsigned int traffic_publish(void);

/* The kernel's own queues are never stepped, delayed, counted or made to fail. */
void traffic_run_kernel(void);

/* Frames that wait for buffers (--lossless) hold this many bytes. */
size_t traffic_backlog(void);

#endif
