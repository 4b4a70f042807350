/* SPDX-License-Identifier: BSD-3-Clause */

/* The tables of doc/switching.md, to which these tests hold the driver. */
#ifndef PAGE_H
#define PAGE_H

#include <stdbool.h>

/* The row with this first cell, in the table under this heading. It lasts until the next call. */
const char *table_row(const char *heading, const char *title);
unsigned int table_row_count(const char *heading);

/* Stands wherever a test lets a difference pass. It fails the test unless the page lists it. */
bool listed(const char *difference);

#endif
