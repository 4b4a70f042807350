/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers and sizes as people write them. */
#ifndef RDMAPMD_OS_NUMBER_H
#define RDMAPMD_OS_NUMBER_H

#include <stdint.h>

#define RDMAPMD_SIZE_TEXT 24

/* Decimal or hexadecimal, never octal. Returns what follows the number, or NULL. */
const char *rdmapmd_parse_unsigned(const char *text, uint64_t *value);

/* Parse "4096", "0x1000", "512M", "2GiB" or "1.5G". A part of a byte is dropped. */
int rdmapmd_parse_size(const char *text, uint64_t *bytes);

/* Write @bytes as "412 MiB" or "64 KiB", rounded up. */
const char *rdmapmd_size_text(char text[RDMAPMD_SIZE_TEXT], uint64_t bytes);

#endif
