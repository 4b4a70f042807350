/* SPDX-License-Identifier: BSD-3-Clause */

/* --report: a file of Markdown to paste into a bug report. It holds nothing that names the host. */
#ifndef REPORT_H
#define REPORT_H

#include <stdbool.h>
#include <stdio.h>

#include <jansson.h>

/* Adds the last of the kernel's messages about mlx5 to the findings. */
void add_kernel_log(json_t *findings);

/*
 * Replaces the file's contents. Unless NULL, @running names the trial that is about to run, so that
 * even a machine that crashes leaves a report. Returns false, with errno set, if it cannot write.
 */
bool write_report(FILE *file, const json_t *findings, const char *running);

#endif
