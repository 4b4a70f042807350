/* SPDX-License-Identifier: BSD-3-Clause */

/* The launcher's ways to give up, to read a number, and to find its files. */
#ifndef SIM_UTIL_H
#define SIM_UTIL_H

#include "core/shared.h"

/* The launcher's own exit statuses, apart from those that commands commonly use. */
enum {
	EXIT_USAGE = 64,
	EXIT_VIOLATION = 70,
	EXIT_SETUP = 71,
	EXIT_CANNOT_RUN = 127,
	EXIT_SIGNAL_BASE = 128,
};

_Noreturn void fail(int status, const char *format, ...) PRINTF(2, 3);

/* Decimal or hexadecimal. `what` names the number in the message if it is not in [0, max]. */
uint64_t parse_number(const char *what, const char *text, uint64_t max);

/* The index of the word in a list that ends with NULL. */
unsigned int parse_choice(const char *what, const char *text, const char *const *choices);

/*
 * The directory, beside the program or where it was installed, that holds `file`. Call this before
 * leaving the mount namespace: if that then ends, /proc/self/exe lacks the path to its mount.
 */
const char *find_own_directory(const char *file);

#endif
