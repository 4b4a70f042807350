/* SPDX-License-Identifier: BSD-3-Clause */

/* The size parser agrees with a regular expression and 128-bit arithmetic. */

#include <ctype.h>
#include <regex.h>
#include <stdbool.h>

#include <rte_common.h>

#include "fuzz.h"
#include "os/number.h"

static regex_t hexadecimal, decimal;

int
LLVMFuzzerInitialize(int *argc __rte_unused, char ***argv __rte_unused)
{
	REQUIRE(!regcomp(&hexadecimal, "^0x([0-9a-f]+) *(([kmgt])(ib|b)?|b)?$",
			 REG_EXTENDED | REG_ICASE));
	REQUIRE(!regcomp(&decimal, "^([0-9]+) *(([kmgt])(ib|b)?|b)?$", REG_EXTENDED | REG_ICASE));
	return 0;
}

static bool
reference(const char *text, uint64_t *bytes)
{
	static const char digits[] = "0123456789abcdef", units[] = " kmgt";
	regmatch_t parts[4];
	unsigned int base = regexec(&hexadecimal, text, 4, parts, 0) == 0 ? 16 : 10;
	unsigned __int128 value = 0;

	if (base == 10 && regexec(&decimal, text, 4, parts, 0) != 0)
		return false;
	for (regoff_t at = parts[1].rm_so; at < parts[1].rm_eo && value <= UINT64_MAX; at++)
		value = value * base + (strchr(digits, tolower(text[at])) - digits);
	if (parts[3].rm_so >= 0)
		value <<= 10 * (strchr(units, tolower(text[parts[3].rm_so])) - units);
	*bytes = value;
	return value <= UINT64_MAX;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	uint64_t bytes, expected;
	bool valid = reference(text, &expected);

	REQUIRE((rdmapmd_parse_size(text, &bytes) == 0) == valid);
	REQUIRE(!valid || bytes == expected);
	free(text);
	return 0;
}
