/* SPDX-License-Identifier: BSD-3-Clause */

/* The system calls on an RDMA netlink socket. No real RDMA device is ever reached. */

#include <linux/netlink.h>

#include "attach.h"
#include "hook.h"
#include "rdma_netlink.h"

HOOK(int, socket, (int domain, int type, int protocol))
{
	if (domain != AF_NETLINK || protocol != NETLINK_RDMA || !process_under_launcher())
		return NEXT(socket)(domain, type, protocol);

	int error = process_attach();

	if (error == 0 && quirk(QUIRK_NO_RDMA_NETLINK))
		error = -EPROTONOSUPPORT;
	return error != 0 ? libc_result(error) : rdma_socket_open(type);
}

HOOK(ssize_t, send, (int fd, const void *data, size_t size, int flags))
{
	if (is_rdma_socket(fd))
		return rdma_socket_send(fd, &(struct iovec){(void *)data, size}, 1);
	return NEXT(send)(fd, data, size, flags);
}

HOOK(ssize_t, sendto,
     (int fd, const void *data, size_t size, int flags, const void *to, socklen_t to_size))
{
	if (is_rdma_socket(fd))
		return rdma_socket_send(fd, &(struct iovec){(void *)data, size}, 1);
	return NEXT(sendto)(fd, data, size, flags, to, to_size);
}

HOOK(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags))
{
	if (is_rdma_socket(fd))
		return rdma_socket_send(fd, message->msg_iov, message->msg_iovlen);
	return NEXT(sendmsg)(fd, message, flags);
}

static void
name_kernel_as_sender(void *from, socklen_t size)
{
	if (from != NULL && size >= sizeof(struct sockaddr_nl))
		((struct sockaddr_nl *)from)->nl_pid = 0;
}

HOOK(ssize_t, recvfrom,
     (int fd, void *data, size_t size, int flags, void *from, socklen_t *from_size))
{
	socklen_t room = from != NULL && is_rdma_socket(fd) ? *from_size : 0;
	ssize_t result = NEXT(recvfrom)(fd, data, size, flags, from, from_size);

	if (result >= 0)
		name_kernel_as_sender(from, room);
	return result;
}

HOOK(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags))
{
	socklen_t room = is_rdma_socket(fd) ? message->msg_namelen : 0;
	ssize_t result = NEXT(recvmsg)(fd, message, flags);

	if (result >= 0)
		name_kernel_as_sender(message->msg_name, room);
	return result;
}
