/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's clock. The calls that return int give 0 or a negative errno, and log nothing. */
#ifndef RDMAPMD_NIC_CLOCK_H
#define RDMAPMD_NIC_CLOCK_H

#include <stdint.h>

/* A process's way to a device. It is opaque outside nic/. */
typedef struct ibv_context rdmapmd_context_t;

/* A context from another process's command descriptor, which it takes over; or NULL and errno. */
rdmapmd_context_t *rdmapmd_context_import(int command_fd);
void rdmapmd_context_close(rdmapmd_context_t *context);

/* The ticks that timestamps count. -ENOTSUP where pages exceed 4 KiB. */
int rdmapmd_clock_read(rdmapmd_context_t *context, uint64_t *ticks);

/* From ticks to the nanoseconds of the NIC's PTP clock. */
int rdmapmd_clock_to_ns(rdmapmd_context_t *context, const uint64_t *ticks, uint64_t *ns,
			unsigned int count);

#endif
