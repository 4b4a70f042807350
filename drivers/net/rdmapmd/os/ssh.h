/* SPDX-License-Identifier: BSD-3-Clause */
/* This network namespace's SSH servers, and who is logged in to them. Nothing is logged. */
#ifndef RDMAPMD_OS_SSH_H
#define RDMAPMD_OS_SSH_H

#include <netinet/in.h>
#include <stdint.h>

struct rdmapmd_ssh_ports {
	unsigned int count;
	uint16_t ports[16];
};

/* An IPv4 address is held as ::ffff:a.b.c.d. */
struct rdmapmd_login {
	struct in6_addr host;
	struct in6_addr client;
};

/*
 * Port 22, the one that $SSH_CONNECTION names, and each on which sshd or dropbear listens. Only
 * root can see the last.
 */
int rdmapmd_ssh_ports(struct rdmapmd_ssh_ports *found);

/* Call @visit for each connection to one of @ports, until it returns other than 0. Returns that. */
int rdmapmd_ssh_logins(const struct rdmapmd_ssh_ports *ports,
		       int (*visit)(const struct rdmapmd_login *login, void *arg), void *arg);

#endif
