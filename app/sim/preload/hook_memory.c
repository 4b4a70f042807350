/* SPDX-License-Identifier: BSD-3-Clause */

/* Mapping the device's pages, taking pages from under the NIC, and the limit on pinning them. */

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "context.h"
#include "hook.h"
#include "pin.h"

/* Before the pages go, so that the NIC's thread never touches an address that is not there. */
static void
note_unmap(void *address, size_t length)
{
	if (inside_model || !pins_exist() || (uintptr_t)address % PAGE_BYTES != 0)
		return;
	model_enter();
	pins_note_unmap((uintptr_t)address, length);
	model_leave();
}

static int
check_device_page(int fd, void *view, size_t length, int protection, off_t offset)
{
	int error = 0;

	if (inside_model || fd_object(fd) == NULL)
		return 0;
	model_enter();

	struct object *object = fd_object(fd);

	if (object != NULL && object->kind == RDMAPMD_SIM_CONTEXT)
		error = context_map((struct context *)object, view, length, protection, offset);
	model_leave();
	return error;
}

HOOK(void *, mmap, (void *address, size_t length, int protection, int flags, int fd, off_t offset))
{
	if (flags & MAP_FIXED)
		note_unmap(address, length);

	void *view = NEXT(mmap)(address, length, protection, flags, fd, offset);
	int error = view == MAP_FAILED || (flags & MAP_ANONYMOUS)
			    ? 0
			    : check_device_page(fd, view, length, protection, offset);

	if (error == 0)
		return view;
	munmap(view, length);
	errno = -error;
	return MAP_FAILED;
}

HOOK(int, munmap, (void *address, size_t length))
{
	note_unmap(address, length);
	return NEXT(munmap)(address, length);
}

HOOK(void *, mremap, (void *address, size_t length, size_t new_length, int flags, ...))
{
	va_list rest;

	va_start(rest, flags);

	void *target = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;

	va_end(rest);
	if (inside_model || !pins_exist())
		return NEXT(mremap)(address, length, new_length, flags, target);

	/* Only afterwards is it known whether the pages moved, so the NIC must wait meanwhile. */
	model_enter();

	void *moved = NEXT(mremap)(address, length, new_length, flags, target);
	size_t kept = moved == address ? (new_length + PAGE_BYTES - 1) & -PAGE_BYTES : 0;

	if (moved != MAP_FAILED && kept < length)
		pins_note_unmap((uintptr_t)address + kept, length - kept);
	if (moved != MAP_FAILED && moved != address)
		pins_note_unmap((uintptr_t)moved, new_length);
	model_leave();
	return moved;
}

HOOK(int, getrlimit, (int resource, struct rlimit *limit))
{
	uint64_t bytes;

	if (resource != RLIMIT_MEMLOCK || !memlock_get_override(&bytes))
		return NEXT(getrlimit)(resource, limit);
	*limit = (struct rlimit){bytes, bytes};
	return 0;
}

HOOK(int, setrlimit, (int resource, const struct rlimit *limit))
{
	uint64_t bytes;

	if (resource != RLIMIT_MEMLOCK || !memlock_get_override(&bytes))
		return NEXT(setrlimit)(resource, limit);
	if (limit->rlim_cur > bytes || limit->rlim_max > bytes)
		return libc_result(-EPERM);
	memlock_set_override(true, limit->rlim_cur);
	return 0;
}

HOOK_ALIAS(mmap64, mmap);
HOOK_ALIAS(getrlimit64, getrlimit);
HOOK_ALIAS(setrlimit64, setrlimit);
