/* SPDX-License-Identifier: BSD-3-Clause */

/* The write() interface of rdma/ib_user_verbs.h. Both calls return 0 or -errno. */
#ifndef SIM_UVERBS_WRITE_H
#define SIM_UVERBS_WRITE_H

#include "command.h"

int uverbs_write(struct context *context, const void *data, size_t size);

/* Runs a command, given its number with the extended flag. */
int uverbs_run(struct command *command, uint32_t number);

#endif
