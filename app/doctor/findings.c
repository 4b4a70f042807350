/* SPDX-License-Identifier: BSD-3-Clause */

#include "findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const status_names[] = {"ok", "warn", "fail"};

json_t *
json_text(const char *text)
{
	json_t *string = json_string(text);
	char *plain = string == NULL ? strdupa(text) : NULL;

	for (char *at = plain; at != NULL && *at != '\0'; at++)
		if ((unsigned char)*at >= 0x80)
			*at = '?';
	if (text[0] != '\0')
		return string != NULL ? string : json_string(plain);
	json_decref(string);
	return NULL;
}

bool
found(json_t *subject, const char *name, enum status status, const struct remedy *remedy,
      const char *format, ...)
{
	va_list arguments;
	char detail[1024];
	json_t *check;

	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	check = json_pack("{ss ss so?}", "name", name, "status", status_names[status], "detail",
			  json_text(detail));
	if (status != STATUS_OK && remedy != NULL)
		json_object_set_new(check, "remedy",
				    json_pack("{so ss* ss*}", "host", json_text(remedy->host),
					      "docker", remedy->docker, "kubernetes",
					      remedy->kubernetes));
	json_array_append_new(json_object_get(subject, "checks"), check);
	return status != STATUS_FAIL;
}

const char *
text_of(const json_t *object, const char *key)
{
	const char *value = json_string_value(json_object_get(object, key));

	return value != NULL ? value : "";
}

bool
has_status(const json_t *check, enum status status)
{
	return strcmp(text_of(check, "status"), status_names[status]) == 0;
}

bool
has_failure(const json_t *subject)
{
	const json_t *checks = json_object_get(subject, "checks");

	for (size_t i = 0; i < json_array_size(checks); i++)
		if (has_status(json_array_get(checks, i), STATUS_FAIL))
			return true;
	return false;
}

struct size_text
size_text(uint64_t bytes)
{
	static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	struct size_text size;
	double value = bytes;
	int unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(size.text, sizeof(size.text), "%.4g %s", value, units[unit]);
	return size;
}
