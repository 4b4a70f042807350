/* SPDX-License-Identifier: BSD-3-Clause */

/* The size parser agrees with a regular expression and 128-bit arithmetic. */

#include <ctype.h>
#include <regex.h>
#include <stdbool.h>

#include <rte_common.h>

#include "fuzz.h"
#include "os/number.h"

static regex_t hexadecimal, decimal, fraction;

int
LLVMFuzzerInitialize(int *argc __rte_unused, char ***argv __rte_unused)
{
	REQUIRE(!regcomp(&hexadecimal, "^0x([0-9a-f]+) *(([kmgt])(ib|b)?|b)?$",
			 REG_EXTENDED | REG_ICASE));
	REQUIRE(!regcomp(&decimal, "^([0-9]+) *(([kmgt])(ib|b)?|b)?$", REG_EXTENDED | REG_ICASE));
	REQUIRE(!regcomp(&fraction, "^([0-9]+)\\.([0-9]+) *([kmgt])(ib|b)?$",
			 REG_EXTENDED | REG_ICASE));
	return 0;
}

static bool
reference(char *text, uint64_t *bytes)
{
	static const char digits[] = "0123456789abcdef", units[] = " kmgt";
	regmatch_t parts[4];
	unsigned int base = regexec(&hexadecimal, text, 4, parts, 0) == 0 ? 16 : 10;
	unsigned __int128 value = 0;
	bool has_point = regexec(&fraction, text, 4, parts, 0) == 0;

	if (base == 16)
		regexec(&hexadecimal, text, 4, parts, 0);
	else if (!has_point && regexec(&decimal, text, 4, parts, 0) != 0)
		return false;
	for (regoff_t at = parts[1].rm_so; at < parts[1].rm_eo && value <= UINT64_MAX; at++)
		value = value * base + (strchr(digits, tolower(text[at])) - digits);
	if (parts[3].rm_so >= 0)
		value <<= 10 * (strchr(units, tolower(text[parts[3].rm_so])) - units);
	/* Doubling the decimals gives the fraction's bits, one at a time. */
	for (long bit = has_point ? 10 * (strchr(units, tolower(text[parts[3].rm_so])) - units) : 0;
	     bit-- > 0;) {
		int carry = 0;

		for (regoff_t at = parts[2].rm_eo - 1; at >= parts[2].rm_so; at--) {
			carry += 2 * (text[at] - '0');
			text[at] = (char)('0' + carry % 10);
			carry /= 10;
		}
		value += (uint64_t)carry << bit;
	}
	*bytes = value;
	return value <= UINT64_MAX;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	uint64_t bytes, expected;
	bool valid = rdmapmd_parse_size(text, &bytes) == 0;

	REQUIRE(reference(text, &expected) == valid);
	REQUIRE(!valid || bytes == expected);
	free(text);
	return 0;
}
