/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The report is a JSON tree, which --json prints as it is. The host and each port are subjects:
 * objects with a list of "checks".
 */
#ifndef DOCTOR_H
#define DOCTOR_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

#include "nic/discover.h"

/* What the command line asks of each port. */
struct wishes {
	uint64_t register_bytes; /* 0: no trial */
	cpu_set_t lcores;
};

/* findings.c */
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
bool has_failure(const json_t *subject);
void print_report(const json_t *report);

struct size_text {
	char text[24];
};
struct size_text size_text(uint64_t bytes);

/* A JSON string, with a question mark for each byte that is not UTF-8. NULL if it is empty. */
json_t *json_text(const char *text);

/* survey.c: adds a subject to results for the named port, or without a name for each. */
void survey(json_t *host, json_t *results, const char *name, const struct wishes *wishes);

/* host.c */
extern const struct remedy net_raw_remedy;
extern const struct remedy memlock_remedy;
/* With will_register, a trial decides whether a low locked-memory limit is enough. */
void check_host(json_t *host, bool will_register);

/* port.c */
struct name {
	char text[IF_NAMESIZE];
};
/* The port's interface for a command to paste, or IFACE if a shell would misread its name. */
struct name shell_name(const struct rdmapmd_location *port);
json_t *check_port(const struct rdmapmd_location *port, const struct wishes *wishes);

/* speed.c: what costs speed. These only ever warn. */
void check_speed(json_t *subject, const struct rdmapmd_location *port, const cpu_set_t *lcores);
/* Parses a list such as 0-3,8. */
bool parse_cpus(const char *text, cpu_set_t *cpus);

/* pinning.c */
void check_registration(json_t *subject, struct ibv_pd *pd, uint64_t bytes);

/* self_test.c: adds a check for each burst variant and offload, on a port from check_port(). */
void self_test(json_t *subject, const json_t *port);

#endif
