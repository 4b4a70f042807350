/* SPDX-License-Identifier: BSD-3-Clause */
#include "sysfs.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(clang-analyzer-valist.*) */
#define FORMAT_PATH(path, format)                            \
	do {                                                 \
		va_list args;                                \
		va_start(args, format);                      \
		vsnprintf(path, sizeof(path), format, args); \
		va_end(args);                                \
	} while (0)

const char *
rdmapmd_sysfs_root(void)
{
	return secure_getenv("SYSFS_PATH") ?: "/sys";
}

int
rdmapmd_sysfs_line(char *line, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	FILE *file;
	int ret = 0;

	FORMAT_PATH(path, format);
	line[0] = '\0';
	file = fopen(path, "re");
	if (file == NULL)
		return -errno;
	if (fgets(line, (int)size, file) == NULL)
		ret = ferror(file) ? -errno : -ENODATA;
	line[ret == 0 ? strcspn(line, "\n") : 0] = '\0';
	fclose(file);
	return ret;
}

int
rdmapmd_sysfs_read(long long *value, const char *format, ...)
{
	char path[PATH_MAX], text[32], *end;
	long long number;
	int ret;

	FORMAT_PATH(path, format);
	ret = rdmapmd_sysfs_line(text, sizeof(text), "%s", path);
	number = strtoll(text, &end, 0);
	if (end == text)
		return ret ?: -EINVAL;
	*value = number;
	return 0;
}

static int
ends_search(const char *path __rte_unused, int error)
{
	return error != ENOENT && error != ENOTDIR;
}

static int
compare(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

int
rdmapmd_sysfs_find(glob_t *found, const char *format, ...)
{
	char path[PATH_MAX];
	int ret;

	FORMAT_PATH(path, format);
	*found = (glob_t){0};
	ret = glob(path, GLOB_NOSORT, ends_search, found);
	if (ret == 0)
		qsort(found->gl_pathv, found->gl_pathc, sizeof(char *), compare);
	return ret == GLOB_NOSPACE ? -ENOMEM : ret == GLOB_ABORTED ? -errno : 0;
}
/* NOLINTEND(clang-analyzer-valist.*) */
