/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the doctor finds is a JSON tree, which --json prints as it is. The host, each port and each
 * program are subjects: objects with a list of "checks".
 */
#ifndef FINDINGS_H
#define FINDINGS_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

enum status {
	STATUS_OK,
	STATUS_WARN,
	STATUS_FAIL
};

struct remedy {
	const char *host;
	const char *docker;
	const char *kubernetes;
};

/* Records a check on the subject. Returns false if it failed. */
bool found(json_t *subject, const char *name, enum status status, const struct remedy *remedy,
	   const char *format, ...) __attribute__((format(printf, 5, 6)));
bool has_status(const json_t *check, enum status status);
bool has_failure(const json_t *subject);

/* A JSON string, with a question mark for each byte that is not UTF-8. NULL if it is empty. */
json_t *json_text(const char *text);
/* An object's string, or "" if it has none by that key. */
const char *text_of(const json_t *object, const char *key);

struct size_text {
	char text[24];
};
struct size_text size_text(uint64_t bytes);

#endif
