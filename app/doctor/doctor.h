/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The report is a JSON tree, which --json prints as it is. The host and each port are subjects:
 * objects with a list of "checks".
 */
#ifndef DOCTOR_H
#define DOCTOR_H

#include <limits.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>
#include <jansson.h>

#define MAX_PORTS 256

/* A port of an RDMA device, as sysfs shows it to anyone. */
struct port {
	char ibdev[IBV_SYSFS_NAME_MAX];
	unsigned int number;
	/* Each of these is empty if there is none. */
	char node[sizeof("/dev/infiniband/") + NAME_MAX];
	char iface[IF_NAMESIZE];
	char pci[32];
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

/* survey.c */
/* Lists the ports by name. With an interface, only the port that has it. Returns how many. */
unsigned int survey_ports(struct port ports[MAX_PORTS], const char *iface);
/* Reads a file's first line, without the newline. */
bool read_line(char *line, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* host.c */
extern const struct remedy net_raw_remedy;
extern const struct remedy memlock_remedy;
void check_no_port(json_t *host, const char *iface);
/* With will_register, a trial decides whether a low locked-memory limit is enough. */
void check_host(json_t *host, bool will_register);

/* port.c: tries to register that many bytes too, unless it is 0. */
json_t *check_port(const struct port *port, uint64_t register_bytes);

/* pinning.c */
void check_registration(json_t *subject, struct ibv_pd *pd, uint64_t bytes);

/* self_test.c: adds a check for each burst variant and offload, on a port from check_port(). */
void self_test(json_t *subject, const json_t *port);

#endif
