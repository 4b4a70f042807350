/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks that send no frame. Each file uses only those above it here. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include <limits.h>
#include <sched.h>
#include <stdio.h>

#include "findings.h"
#include "nic/discover.h"

/* What the command line asks of each port. */
struct wishes {
	uint64_t register_bytes; /* 0: do not try */
	cpu_set_t lcores;
};

/* host.c */
extern const struct remedy net_raw_remedy;
extern const struct remedy memlock_remedy;
/* The real path of the library that gives this process the symbol, or "". */
void library_of(const char *symbol, char path[PATH_MAX]);
/* The host as a subject, with a check on each library that must fit the driver. */
json_t *describe_host(void);
/* With will_register, trying decides whether a low locked-memory limit is enough. */
void check_host(json_t *host, bool will_register);

/* program.c: each adds subjects to programs. A name without a slash is looked for on PATH. */
void check_program(json_t *programs, const char *name);
void check_stock_programs(json_t *programs);

/* speed.c: what costs speed. These only ever warn. iface is fit for a shell's command line. */
void check_speed(json_t *subject, const struct rdmapmd_location *port, const char *iface,
		 const cpu_set_t *lcores);
/* Parses a list such as 0-3,8. */
bool parse_cpus(const char *text, cpu_set_t *cpus);

/* pinning.c */
void check_registration(json_t *subject, struct ibv_pd *pd, uint64_t bytes);

/* holders.c: the processes that use any RDMA device, and those of them that hold a port. */
json_t *list_verbs_users(void);
json_t *list_holders(const json_t *users, const struct rdmapmd_location *port);

/* port.c */
json_t *check_port(const struct rdmapmd_location *port, const struct wishes *wishes);

/* survey.c: adds a subject to results for the named port, or without a name for each. */
void survey(json_t *host, json_t *results, const char *name, const struct wishes *wishes);

#endif
