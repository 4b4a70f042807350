/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * RDMA netlink: the queries for devices, their ports and their nodes. The program gets a real
 * netlink socket of the family that is kept for users, and the model posts its answers there.
 */
#ifndef SIM_RDMA_NETLINK_H
#define SIM_RDMA_NETLINK_H

#include <sys/uio.h>

#include "object.h"
#include "process.h"

/* Stands for each such socket. */
extern struct object rdma_socket;

static inline bool
is_rdma_socket(int fd)
{
	return !inside_model && fd_object(fd) == &rdma_socket;
}

/* Both return as libc does. */
int rdma_socket_open(int type);
ssize_t rdma_socket_send(int fd, const struct iovec *parts, size_t count);

#endif
