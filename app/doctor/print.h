/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef PRINT_H
#define PRINT_H

#include <stdio.h>

#include <jansson.h>

/* Prints the findings for people. */
void print_findings(FILE *file, const json_t *findings);

#endif
