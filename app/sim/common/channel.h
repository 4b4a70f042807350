/* SPDX-License-Identifier: BSD-3-Clause */

/* The socket between a process and the launcher. When it closes, the process's rules go. */
#ifndef SIM_CHANNEL_H
#define SIM_CHANNEL_H

#include <sys/socket.h>
#include <sys/un.h>

#include "core/control.h"
#include "core/port.h"

/* Holds the socket's abstract name, and is set only under the launcher. */
#define ENV_SOCKET "RDMAPMD_SIM_SOCKET"
#define ENV_MEMLOCK "RDMAPMD_SIM_MEMLOCK"

/* The launcher's greeting carries the shared state's descriptor, then each port's taps. */
#define MAX_GREETING_FDS (1 + 2 * MAX_PORTS)

struct request {
	enum request_kind kind;
	unsigned int port;
};

socklen_t channel_address(struct sockaddr_un *address, const char *name);

/* Connects to the launcher and fills in `shared` and `site`. Returns the socket, or -errno. */
int channel_connect(void);

/* Returns once the launcher has done it. The caller must not hold the lock. */
int channel_request(int channel, enum request_kind kind, unsigned int port);

#endif
