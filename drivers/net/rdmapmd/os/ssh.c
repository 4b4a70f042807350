/* SPDX-License-Identifier: BSD-3-Clause */
#include "ssh.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sysfs.h"

#define SSH_PORT 22

/* A line of /proc/net/tcp or tcp6. Unlike sock_diag, these need no kernel module. */
struct tcp_socket {
	struct rdmapmd_login ends;
	unsigned int port;
	unsigned int state;
	unsigned long inode;
};

/* Linux prints each 32 bits of an address as a number in the CPU's byte order. */
static struct in6_addr
address_of(const char *digits)
{
	struct in6_addr address = {.s6_addr32[2] = htonl(0xffff)};
	size_t words = strlen(digits) / 8;

	for (size_t i = 0; i < words; i++)
		address.s6_addr32[4 - words + i] = strtoul(strndupa(digits + 8 * i, 8), NULL, 16);
	return address;
}

/* Reading a table takes milliseconds, however empty it is. */
static bool
has_no_sockets(const char *suffix)
{
	char text[256];
	FILE *summary;

	snprintf(text, sizeof(text), "/proc/thread-self/net/sockstat%s", suffix);
	summary = fopen(text, "re");
	if (summary == NULL)
		return false;
	while (fgets(text, sizeof(text), summary) != NULL &&
	       strncmp(text, "TCP", strlen("TCP")) != 0)
		continue;
	fclose(summary);
	return strstr(text, ": inuse 0") != NULL;
}

static int
each_socket(unsigned int state, int (*visit)(const struct tcp_socket *, void *), void *arg)
{
	static const char *const suffixes[] = {"", "6"};
	char line[256], host[33], client[33];
	struct tcp_socket socket;
	int ret = 0;

	for (size_t i = 0; i < RTE_DIM(suffixes) && ret == 0; i++) {
		FILE *table;

		if (has_no_sockets(suffixes[i]))
			continue;
		snprintf(line, sizeof(line), "/proc/thread-self/net/tcp%s", suffixes[i]);
		table = fopen(line, "re");
		if (table == NULL) /* A kernel without IPv6 has no second table. */
			return i != 0 && errno == ENOENT ? 0 : -errno;
		while (ret == 0 && fgets(line, sizeof(line), table) != NULL) {
			/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
			if (sscanf(line, "%*u: %32[^:]:%x %32[^:]:%*x %x %*s %*s %*s %*s %*s %lu",
				   host, &socket.port, client, &socket.state, &socket.inode) != 5 ||
			    socket.state != state)
				continue;
			socket.ends = (struct rdmapmd_login){address_of(host), address_of(client)};
			ret = visit(&socket, arg);
		}
		fclose(table);
	}
	return ret;
}

static bool
has_port(const struct rdmapmd_ssh_ports *list, unsigned int port)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->ports[i] == port)
			return true;
	return false;
}

static void
add_port(struct rdmapmd_ssh_ports *list, unsigned int port)
{
	if (!has_port(list, port) && list->count < RTE_DIM(list->ports))
		list->ports[list->count++] = port;
}

struct server_search {
	struct rdmapmd_ssh_ports *found;
	bool listed;
	glob_t descriptors; /* of all SSH servers, as paths in /proc */
};

static void
list_descriptors(glob_t *descriptors)
{
	char name[32], pattern[64];
	glob_t processes;

	rdmapmd_sysfs_find(&processes, "/proc/[1-9]*");
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		rdmapmd_sysfs_line(name, sizeof(name), "%s/comm", processes.gl_pathv[i]);
		snprintf(pattern, sizeof(pattern), "%s/fd/*", processes.gl_pathv[i]);
		if (strcmp(name, "sshd") == 0 || strcmp(name, "dropbear") == 0)
			glob(pattern, GLOB_APPEND, NULL, descriptors);
	}
	globfree(&processes);
}

/* What sshd listens to on the loopback address is a forwarded port. */
static int
on_listener(const struct tcp_socket *socket, void *arg)
{
	const struct in6_addr *host = &socket->ends.host;
	struct server_search *search = arg;
	struct stat file;

	if (has_port(search->found, socket->port) || IN6_IS_ADDR_LOOPBACK(host) ||
	    (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET))
		return 0;
	if (!search->listed)
		list_descriptors(&search->descriptors);
	search->listed = true;
	for (size_t i = 0; i < search->descriptors.gl_pathc; i++)
		if (stat(search->descriptors.gl_pathv[i], &file) == 0 && S_ISSOCK(file.st_mode) &&
		    file.st_ino == socket->inode)
			add_port(search->found, socket->port);
	return 0;
}

int
rdmapmd_ssh_ports(struct rdmapmd_ssh_ports *found)
{
	const char *own_port = strrchr(getenv("SSH_CONNECTION") ?: "", ' ');
	struct server_search search = {found};
	int ret;

	*found = (struct rdmapmd_ssh_ports){1, {SSH_PORT}};
	if (own_port != NULL)
		add_port(found, strtoul(own_port, NULL, 10));
	ret = each_socket(TCP_LISTEN, on_listener, &search);
	globfree(&search.descriptors);
	return ret;
}

struct login_search {
	const struct rdmapmd_ssh_ports *ports;
	int (*visit)(const struct rdmapmd_login *login, void *arg);
	void *arg;
};

static int
on_connection(const struct tcp_socket *socket, void *arg)
{
	const struct login_search *search = arg;

	return has_port(search->ports, socket->port) ? search->visit(&socket->ends, search->arg)
						     : 0;
}

int
rdmapmd_ssh_logins(const struct rdmapmd_ssh_ports *ports,
		   int (*visit)(const struct rdmapmd_login *login, void *arg), void *arg)
{
	return each_socket(TCP_ESTABLISHED, on_connection,
			   &(struct login_search){ports, visit, arg});
}
