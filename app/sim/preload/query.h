/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that set up a context and describe the device. */
#ifndef SIM_QUERY_H
#define SIM_QUERY_H

#include "command.h"

command_handler get_context, query_device, query_device_ex, query_port;

void describe_mlx5_context(const struct command *command);

#endif
