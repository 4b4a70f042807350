/* SPDX-License-Identifier: BSD-3-Clause */
#include "clock.h"

#include <errno.h>
#include <stddef.h>

#include <infiniband/mlx5dv.h>

#define BUSY_TRIES 1000

struct ibv_context *
rdmapmd_context_import(int command_fd)
{
	return ibv_import_device(command_fd);
}

void
rdmapmd_context_close(struct ibv_context *context)
{
	if (context != NULL)
		ibv_close_device(context);
}

int
rdmapmd_clock_read(struct ibv_context *context, uint64_t *ticks)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	int ret = ibv_query_rt_values_ex(context, &values);

	if (ret == 0)
		*ticks = values.raw_clock.tv_nsec; /* whatever the field's name */
	return -ret;
}

/* The kernel's page is read each time: a copy ages, and misses each step of the PTP servo. */
int
rdmapmd_clock_to_ns(struct ibv_context *context, const uint64_t *ticks, uint64_t *ns,
		    unsigned int count)
{
	struct mlx5dv_clock_info info;
	int ret = EBUSY;

	for (int i = 0; i < BUSY_TRIES && ret == EBUSY; i++)
		ret = mlx5dv_get_clock_info(context, &info);
	for (unsigned int i = 0; ret == 0 && i < count; i++)
		ns[i] = mlx5dv_ts_to_ns(&info, ticks[i]);
	return ret == EINVAL ? -ENOTSUP : -ret; /* EINVAL: the kernel offers no such page */
}
