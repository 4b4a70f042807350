/* SPDX-License-Identifier: BSD-3-Clause */

/* A verbs command, however it came: by write(), or wrapped in an ioctl. */
#ifndef SIM_COMMAND_H
#define SIM_COMMAND_H

#include <errno.h>

#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "context.h"

struct bytes {
	void *data;
	size_t size;
};

/* Each direction has a part for the RDMA core and a part for the mlx5 driver. */
struct command {
	struct context *context;
	struct bytes in;
	struct bytes driver_in;
	struct bytes out;
	struct bytes driver_out;
};

/* Copies as much as fits, and zeroes the rest: either side's structure may be the newer one. */
static inline void
copy_extending(void *to, size_t to_size, const void *from, size_t from_size)
{
	if (to_size == 0)
		return;
	memset(to, 0, to_size);
	if (from_size > 0)
		memcpy(to, from, from_size < to_size ? from_size : to_size);
}

#define READ_PART(structure, part) \
	copy_extending(&(structure), sizeof(structure), (part).data, (part).size)
#define WRITE_PART(part, structure) \
	copy_extending((part).data, (part).size, &(structure), sizeof(structure))
#define RESPONSE_LENGTH(part, structure) \
	((part).size < sizeof(structure) ? (part).size : sizeof(structure))

static inline void *
command_create(const struct command *command, enum rdmapmd_sim_object kind, size_t size,
	       void (*release)(struct object *object))
{
	return object_create(command->context, object_port_number(&command->context->object), kind,
			     size, release);
}

/* Counts and records a command, and returns the error that it must fail with, or 0. */
int command_admit(struct context *context, const char *name, bool teardown);

/* Returns 0 or -errno, and changes nothing if it fails. */
typedef int command_handler(struct command *command);

#endif
