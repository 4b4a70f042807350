/* SPDX-License-Identifier: BSD-3-Clause */

/* The namespaces, files and environment in which the command runs. Each step exits if it fails. */
#ifndef SIM_SANDBOX_H
#define SIM_SANDBOX_H

#include <signal.h>

#include "options.h"

/* Moves the launcher into new namespaces, as root of a user namespace if it has to. */
void sandbox_enter(void);

/* A directory, made at the first call, that is removed when the launcher exits. */
const char *sandbox_directory(void);

/* Starts the command with the model preloaded and the given signal mask. */
pid_t sandbox_spawn(const struct options *options, const char *socket_name, const sigset_t *mask);

void remove_tree(const char *path);

#endif
