/* SPDX-License-Identifier: BSD-3-Clause */

/* The command interface: from a doorbell, through the mailboxes, to each command's handler. */
#ifndef SIM_FIRMWARE_H
#define SIM_FIRMWARE_H

#include "function.h"

#define LOG_COMMAND_SLOTS 5
#define LOG_COMMAND_SIZE 6

/* Runs the commands in those slots of the queue. */
void firmware_run(struct function *function, uint32_t slots);

#endif
