/* SPDX-License-Identifier: BSD-3-Clause */

/* --inject: faults for a model that is already running. */
#ifndef SIM_INJECT_H
#define SIM_INJECT_H

#include "options.h"

/* Returns the exit status. */
int inject_faults(struct options *options);

#endif
