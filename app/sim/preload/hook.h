/* SPDX-License-Identifier: BSD-3-Clause */

/* Standing in for functions of libc. */
#ifndef SIM_HOOK_H
#define SIM_HOOK_H

#include <dlfcn.h>
#include <errno.h>

#include "process.h"

/*
 * Defines hook_NAME, exported as NAME. Its own C name keeps it clear of the declarations in
 * libc's headers, which vary with large-file and fortify settings. AddressSanitizer calls some
 * hooks before it is ready for checked code.
 */
#define HOOK(type, name, parameters)                                                       \
	__attribute__((visibility("default"))) type hook_##name parameters __asm__(#name); \
	__attribute__((no_sanitize_address)) type hook_##name parameters

/* On the 64-bit systems that the model runs on, NAME64 is the same function. */
#define HOOK_ALIAS(alias_name, name)   \
	__attribute__((                \
		visibility("default"), \
		alias(#name))) __typeof__(hook_##name) hook_##alias_name __asm__(#alias_name)

/* The function that the hook stands in front of. */
#define NEXT(name)                                                          \
	({                                                                  \
		static void *next_;                                         \
		void *found_ = __atomic_load_n(&next_, __ATOMIC_RELAXED);   \
		if (found_ == NULL) {                                       \
			found_ = dlsym(RTLD_NEXT, #name);                   \
			__atomic_store_n(&next_, found_, __ATOMIC_RELAXED); \
		}                                                           \
		(__typeof__(&hook_##name))found_;                           \
	})

/* Turns the model's -errno into libc's convention. */
static inline int
libc_result(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

#endif
