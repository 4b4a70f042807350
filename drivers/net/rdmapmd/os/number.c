/* SPDX-License-Identifier: BSD-3-Clause */
#include "number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

const char *
rdmapmd_parse_unsigned(const char *text, uint64_t *value)
{
	bool hex = strncasecmp(text, "0x", 2) == 0;
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, hex ? 16 : 10);
	return errno == 0 ? end : NULL;
}

int
rdmapmd_parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmgt";
	const char *rest = rdmapmd_parse_unsigned(text, bytes);
	const char *unit;
	unsigned int shift = 0;
	const char *point = rest;
	size_t decimals = 0;
	uint64_t part = 0;

	if (rest == NULL)
		return -EINVAL;
	if (*point == '.' && strncasecmp(text, "0x", 2) != 0)
		decimals = strspn(point + 1, "0123456789");
	rest += decimals + (decimals != 0);
	rest += strspn(rest, " ");
	unit = *rest != '\0' ? strchr(units, tolower((unsigned char)*rest)) : NULL;
	if (unit != NULL) {
		shift = 10 * (unit - units + 1);
		rest += strcasecmp(rest + 1, "ib") == 0 ? 2 : 1;
	}
	if ((*rest != '\0' && strcasecmp(rest, "b") != 0) || (decimals != 0 && shift == 0))
		return -EINVAL;
	if (*bytes > UINT64_MAX >> shift)
		return -ERANGE;
	for (; decimals != 0; decimals--)
		part = (part + ((uint64_t)(point[decimals] - '0') << shift)) / 10;
	*bytes = (*bytes << shift) + part;
	return 0;
}

const char *
rdmapmd_size_text(char text[RDMAPMD_SIZE_TEXT], uint64_t bytes)
{
	bool large = bytes >= 8 * MIB || (bytes != 0 && bytes % MIB == 0);
	uint64_t unit = large ? MIB : KIB;

	snprintf(text, RDMAPMD_SIZE_TEXT, "%" PRIu64 " %s", bytes / unit + (bytes % unit != 0),
		 large ? "MiB" : "KiB");
	return text;
}
