/* SPDX-License-Identifier: BSD-3-Clause */
#include "privilege.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "number.h"

bool
rdmapmd_has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

bool
rdmapmd_memlock_remedy(char remedy[RDMAPMD_REMEDY_SIZE])
{
	char size[RDMAPMD_SIZE_TEXT];
	struct rlimit limit;

	if (rdmapmd_has_capability(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
	    limit.rlim_cur == RLIM_INFINITY)
		return false;
	snprintf(remedy, RDMAPMD_REMEDY_SIZE,
		 "The locked-memory limit is %s. Raise it (ulimit -l) or grant CAP_IPC_LOCK.",
		 rdmapmd_size_text(size, limit.rlim_cur));
	return true;
}
