/* SPDX-License-Identifier: BSD-3-Clause */

#include "util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void
fail(int status, const char *format, ...)
{
	va_list arguments;

	fputs("rdmapmd-sim: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(status);
}

uint64_t
parse_number(const char *what, const char *text, uint64_t max)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

	if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || value > max)
		fail(EXIT_USAGE, "%s must be a number from 0 to %" PRIu64 ", not \"%s\"", what, max,
		     text);
	return value;
}

unsigned int
parse_choice(const char *what, const char *text, const char *const *choices)
{
	char list[256] = "";

	for (unsigned int i = 0; choices[i] != NULL; i++) {
		size_t used = strlen(list);

		if (strcasecmp(text, choices[i]) == 0)
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", i > 0 ? ", " : "", choices[i]);
	}
	fail(EXIT_USAGE, "%s must be one of %s, not \"%s\"", what, list, text);
}

const char *
find_own_directory(const char *file)
{
	static const char *const places[] = {"sim", SIM_LIBRARY_FROM_BINDIR};
	static char directory[PATH_MAX / 2];
	char program[PATH_MAX / 4];
	char path[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", program, sizeof(program) - 1);

	if (length <= 0)
		fail(EXIT_SETUP, "cannot read /proc/self/exe: %s. Mount /proc.", strerror(errno));
	program[length] = '\0';
	*strrchr(program, '/') = '\0';
	for (unsigned int i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(directory, sizeof(directory), "%s/%s", program, places[i]);
		snprintf(path, sizeof(path), "%s/%s", directory, file);
		if (access(path, R_OK) == 0)
			return directory;
	}
	fail(EXIT_SETUP, "cannot find %s. Build or install the whole project.", path);
}
