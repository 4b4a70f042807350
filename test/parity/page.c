/* SPDX-License-Identifier: BSD-3-Clause */

#include "page.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static char line[1024];

/* Counts the table's rows up to the one with this title, which it leaves in `line`. */
static unsigned int
scan(const char *heading, const char *title)
{
	char path[PATH_MAX], wanted[128];
	unsigned int rows = 0;
	bool inside = false;
	FILE *page;

	snprintf(path, sizeof(path), "%s/doc/switching.md", getenv("RDMAPMD_SOURCE"));
	snprintf(wanted, sizeof(wanted), "| %s |", title);
	page = fopen(path, "r");
	assert_non_null(page);
	while (fgets(line, sizeof(line), page) != NULL) {
		if (*line == '#')
			inside = strstr(line, heading) != NULL;
		if (inside && strstr(line, wanted) == line)
			break;
		rows += inside && strncmp(line, "| ", 2) == 0;
		*line = '\0';
	}
	fclose(page);
	return rows - 1;
}

const char *
table_row(const char *heading, const char *title)
{
	scan(heading, title);
	if (*line == '\0')
		fail_msg("the table \"%s\" has no row \"%s\"", heading, title);
	return line;
}

unsigned int
table_row_count(const char *heading)
{
	return scan(heading, "no row has this title");
}

bool
listed(const char *difference)
{
	return table_row("Differences", difference) != NULL;
}
