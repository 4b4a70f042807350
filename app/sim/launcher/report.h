/* SPDX-License-Identifier: BSD-3-Clause */

/* The --report file. */
#ifndef SIM_REPORT_H
#define SIM_REPORT_H

#include <stdio.h>

void report_write(FILE *file, int command_status);

#endif
