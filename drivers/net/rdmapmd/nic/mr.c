/* SPDX-License-Identifier: BSD-3-Clause */
#include "mr.h"

#include <sys/mman.h>
#include <unistd.h>

#include "destroy.h"

int
rdmapmd_mr_create(struct ibv_pd *pd, uintptr_t start, size_t len, bool writable, struct ibv_mr **mr)
{
	size_t offset = start % getpagesize();
	int error;

	/* CQEs are still ordered behind the data. Some hosts need this for full bandwidth. */
	*mr = ibv_reg_mr(pd, (void *)start, len,
			 IBV_ACCESS_RELAXED_ORDERING | (writable ? IBV_ACCESS_LOCAL_WRITE : 0));
	if (*mr != NULL)
		return 0;
	error = errno != 0 ? errno : EIO;
	/* libibverbs' fork protection meets a hole first, and its madvise() calls that ENOMEM. */
	if (error == ENOMEM && msync((void *)(start - offset), len + offset, MS_ASYNC) != 0)
		return -EFAULT;
	return -error;
}

int
rdmapmd_mr_destroy(const char *name, struct ibv_mr *mr)
{
	return -PMD_DESTROY(name, ibv_dereg_mr, mr);
}
