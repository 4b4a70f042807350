/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading sysfs. Paths are printf formats. These return 0 or the true errno, negative. */
#ifndef RDMAPMD_OS_SYSFS_H
#define RDMAPMD_OS_SYSFS_H

#include <glob.h>

#include <rte_common.h>

/* The tree that libibverbs reads. */
const char *rdmapmd_sysfs_root(void);

/* A file's first line, or the number on it. On failure, @line is empty and @value untouched. */
int rdmapmd_sysfs_line(char *line, size_t size, const char *format, ...) __rte_format_printf(3, 4);
int rdmapmd_sysfs_read(long long *value, const char *format, ...) __rte_format_printf(2, 3);

/* The paths that match, in natural order. None is no failure. Always call globfree(). */
int rdmapmd_sysfs_find(glob_t *found, const char *format, ...) __rte_format_printf(2, 3);

#endif
