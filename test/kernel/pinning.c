/* SPDX-License-Identifier: BSD-3-Clause */
#include "pinning.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include <rte_common.h>
#include <rte_eal.h>

struct ibv_pd *pd;
char *memory;

static void
hold_ipc_lock(bool held)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	assert_int_equal(syscall(SYS_capget, &header, sets), 0);
	sets[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
	if (held)
		sets[0].effective |= CAP_TO_MASK(CAP_IPC_LOCK);
	assert_int_equal(syscall(SYS_capset, &header, sets), 0);
}

void
limit_locked_memory(size_t bytes)
{
	void (*set_in_model)(uint64_t) = dlsym(RTLD_DEFAULT, "rdmapmd_sim_set_memlock");
	struct rlimit limit = {.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};

	hold_ipc_lock(false);
	if (set_in_model != NULL)
		set_in_model(bytes);
	else
		assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
}

size_t
kernel_pinned_bytes(void)
{
	uint64_t (*ask_model)(void) = dlsym(RTLD_DEFAULT, "rdmapmd_sim_pinned_bytes");
	size_t bytes = SIZE_MAX;
	char line[256];
	FILE *status;

	if (ask_model != NULL)
		return ask_model();
	status = fopen("/proc/self/status", "re");
	assert_non_null(status);
	while (fgets(line, sizeof(line), status) != NULL)
		if (strncmp(line, "VmPin:", strlen("VmPin:")) == 0)
			bytes = strtoul(line + strlen("VmPin:"), NULL, 10) * 1024;
	fclose(status);
	return bytes;
}

int
pinning_setup(void **state __rte_unused)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;

	assert_true(devices != NULL && devices[0] != NULL);
	context = ibv_open_device(devices[0]);
	ibv_free_device_list(devices);
	assert_non_null(context);
	pd = ibv_alloc_pd(context);
	assert_non_null(pd);
	memory =
		mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(memory, MAP_FAILED);
	return 0;
}

int
pinning_teardown(void **state __rte_unused)
{
	struct ibv_context *context = pd->context;

	hold_ipc_lock(true);
	assert_int_equal(kernel_pinned_bytes(), 0);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(ibv_close_device(context), 0);
	return munmap(memory, MEMORY_SIZE);
}

int
main(int argc, char **argv)
{
	int failures = 0;

	/*
	 * Where libibverbs guards against fork(), its madvise() answers before the kernel's verbs
	 * can. EAL loads drivers that turn the guard on, so these tests come first.
	 */
	if (getenv("RDMAV_FORK_SAFE") == NULL)
		failures = run_errno_tests();
	if (rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	failures += run_registry_tests();
	rte_eal_cleanup();
	return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
