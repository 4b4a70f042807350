/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>

/*
 * Runs a command from PATH, without a shell and in the C locale. *output gets what it printed, on
 * either stream, for the caller to free. Returns whether it exited with status 0.
 */
bool command_output(const char *const command[], char **output);

#endif
