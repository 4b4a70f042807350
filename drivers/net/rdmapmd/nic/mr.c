/* SPDX-License-Identifier: BSD-3-Clause */
#include "mr.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef RTE_ARCH_X86
#include <cpuid.h>
#endif

#include "destroy.h"

bool
rdmapmd_relaxed_ordering_is_slow(bool intel, uint32_t signature)
{
	/* Haswell and Broadwell, each as client, server and variants. */
	static const uint8_t models[] = {0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56};
	uint32_t family = signature >> 8 & 0xf;
	uint32_t model = (signature >> 12 & 0xf0) | (signature >> 4 & 0xf);

	return intel && family == 6 && memchr(models, (int)model, sizeof(models)) != NULL;
}

/* Most hosts need relaxed ordering for full bandwidth. CQEs are still ordered behind the data. */
static unsigned int ordering = IBV_ACCESS_RELAXED_ORDERING;

static void
choose_ordering(void)
{
#ifdef RTE_ARCH_X86
	unsigned int vendor[4];
	unsigned int version[4];

	__cpuid(0, vendor[0], vendor[1], vendor[2], vendor[3]);
	__cpuid(1, version[0], version[1], version[2], version[3]);
	if (rdmapmd_relaxed_ordering_is_slow(vendor[1] == signature_INTEL_ebx, version[0]))
		ordering = 0;
#endif
}

int
rdmapmd_mr_create(const char *name, rdmapmd_pd_t *pd, uintptr_t start, size_t len, bool writable,
		  struct rdmapmd_mr *mr)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t offset = start % getpagesize();
	int error;

	pthread_once(&once, choose_ordering);
	mr->verbs = ibv_reg_mr(pd, (void *)start, len,
			       ordering | (writable ? IBV_ACCESS_LOCAL_WRITE : 0));
	if (mr->verbs != NULL) {
		mr->lkey = mr->verbs->lkey;
		PMD_LOG(DEBUG, name,
			"MR %#x registered: %zu bytes at %#" PRIxPTR ", %s, %s ordering.", mr->lkey,
			len, start, writable ? "writable" : "read-only",
			ordering != 0 ? "relaxed" : "strict");
		return 0;
	}
	error = errno != 0 ? errno : EIO;
	/* libibverbs' fork protection meets a hole first, and its madvise() calls that ENOMEM. */
	if (error == ENOMEM && msync((void *)(start - offset), len + offset, MS_ASYNC) != 0 &&
	    errno == ENOMEM)
		return -EFAULT;
	return -error;
}

int
rdmapmd_mr_destroy(const char *name, struct rdmapmd_mr *mr)
{
	PMD_LOG(DEBUG, name, "deregistering MR %#x.", mr->lkey);
	return -PMD_DESTROY(name, ibv_dereg_mr, mr->verbs);
}
