/* SPDX-License-Identifier: BSD-3-Clause */

#include "allocations.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_malloc.h>

/* A sanitizer allocates while it starts, before instrumented code may run. */
#define UNSANITIZED __attribute__((no_sanitize("address", "undefined", "thread")))

static __thread uint64_t made;
static __thread uint64_t countdown; /* 0: disarmed */

uint64_t
allocations_made(void)
{
	return made;
}

void
allocations_fail(uint64_t after)
{
	countdown = after + 1;
}

bool
allocations_disarm(void)
{
	bool armed = countdown != 0;

	countdown = 0;
	return armed;
}

/* The model is no part of what is tested, and DPDK's own failure paths are DPDK's. */
static bool
is_under_test(const void *code)
{
	Dl_info info;
	const char *file = dladdr(code, &info) != 0 ? basename(info.dli_fname) : "";

	return strstr(file, "librte_net_rdmapmd") == file || strstr(file, "libibverbs") == file ||
	       strstr(file, "libmlx5") == file;
}

UNSANITIZED static bool
must_fail(const void *caller)
{
	made++;
	if (countdown == 0 || !is_under_test(caller) || --countdown != 0)
		return false;
	errno = ENOMEM;
	return true;
}

#define INTERPOSE(type, failure, name, parameters, arguments) \
	UNSANITIZED type name parameters                      \
	{                                                     \
		static __typeof__(name) *next;                \
		if (next == NULL)                             \
			next = dlsym(RTLD_NEXT, #name);       \
		if (must_fail(__builtin_return_address(0)))   \
			return failure;                       \
		return next arguments;                        \
	}

/* clang-format off */
INTERPOSE(void *, NULL, malloc, (size_t size), (size))
INTERPOSE(void *, NULL, calloc, (size_t count, size_t size), (count, size))
INTERPOSE(void *, NULL, realloc, (void *old, size_t size), (old, size))
INTERPOSE(char *, NULL, strdup, (const char *text), (text))
INTERPOSE(int, ENOMEM, posix_memalign, (void **block, size_t align, size_t size),
	  (block, align, size))
INTERPOSE(void *, NULL, rte_malloc, (const char *type, size_t size, unsigned int align),
	  (type, size, align))
INTERPOSE(void *, NULL, rte_zmalloc, (const char *type, size_t size, unsigned int align),
	  (type, size, align))
INTERPOSE(void *, NULL, rte_calloc,
	  (const char *type, size_t count, size_t size, unsigned int align),
	  (type, count, size, align))
INTERPOSE(void *, NULL, rte_malloc_socket,
	  (const char *type, size_t size, unsigned int align, int socket),
	  (type, size, align, socket))
INTERPOSE(void *, NULL, rte_zmalloc_socket,
	  (const char *type, size_t size, unsigned int align, int socket),
	  (type, size, align, socket))
INTERPOSE(void *, NULL, rte_calloc_socket,
	  (const char *type, size_t count, size_t size, unsigned int align, int socket),
	  (type, count, size, align, socket))

/*
 * libibverbs keeps its hold on a device when verbs_init_context() runs out of memory. The model's
 * object counts still catch whatever the driver leaks of libmlx5's.
 */
const char *__lsan_default_suppressions(void);

const char *
__lsan_default_suppressions(void)
{
	return "leak:libmlx5.so\n";
}
