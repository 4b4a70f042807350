/* SPDX-License-Identifier: BSD-3-Clause */

/* The device nodes /dev/infiniband/uverbsN, and the system calls on an open one. */

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <rdma/rdma_user_ioctl_cmds.h>

#include "attach.h"
#include "common/topology.h"
#include "cq.h"
#include "hook.h"
#include "hook_network.h"
#include "rdma_netlink.h"
#include "real_kernel.h"
#include "step.h"
#include "uverbs_ioctl.h"
#include "uverbs_write.h"

#define NOT_A_NODE INT_MIN

static void (*after_command)(void *);
static void *after_command_argument;

void
rdmapmd_sim_after_command(void (*hook)(void *), void *argument)
{
	after_command_argument = argument;
	after_command = hook;
}

/* Passes on the system call's result and errno. A method that the kernel lacks is no command. */
static int
end_command(int result)
{
	static __thread bool in_hook;
	int saved_errno = errno;

	if (after_command != NULL && !in_hook &&
	    (result == 0 || (errno != EPROTONOSUPPORT && errno != ENOTTY))) {
		in_hook = true;
		after_command(after_command_argument);
		in_hook = false;
	}
	errno = saved_errno;
	return result;
}

static bool
parse_node(const char *path, const char *prefix, long *number)
{
	size_t length = strlen(prefix);
	char *end;

	if (strncmp(path, prefix, length) != 0)
		return false;
	*number = strtol(path + length, &end, 10);
	return *end == '\0' && end != path + length;
}

/* Returns the port behind a path, -errno, or NOT_A_NODE. No real RDMA device is ever reached. */
static int
node_port(const char *path)
{
	long number;

	if (inside_model || path == NULL)
		return NOT_A_NODE;
	/* libibverbs tries this second path when the first one fails. */
	if (parse_node(path, "/dev/char/231:", &number))
		number -= UVERBS_FIRST_MINOR;
	else if (!parse_node(path, "/dev/infiniband/uverbs", &number))
		return NOT_A_NODE;
	if (!process_under_launcher())
		return NOT_A_NODE;

	int error = process_attach();

	if (error != 0)
		return error;
	if (number < 0 || number >= MAX_PORTS || !is_device(number) ||
	    shared->ports[number].removed || shared->ports[number].node_error == ENOENT)
		return -ENOENT;
	return (int)number;
}

static int
node_access(int port)
{
	return port < 0 ? port : -shared->ports[port].node_error;
}

static int
open_node(int port, int flags)
{
	int result = node_access(port);

	if (result < 0)
		return libc_result(result);
	model_enter();
	result = nic_start_thread();
	if (result == 0)
		result = context_open(port, flags);
	model_leave();
	return libc_result(result);
}

static int
stat_node(int port, struct stat *status)
{
	if (port < 0)
		return libc_result(port);
	*status = (struct stat){
		.st_mode = S_IFCHR | (shared->ports[port].node_error == 0 ? 0666 : 0),
		.st_nlink = 1,
		.st_rdev = makedev(UVERBS_MAJOR, UVERBS_FIRST_MINOR + port),
	};
	return 0;
}

/* The last argument of open() is there only if a file may be created. */
#define OPEN_MODE(flags)                                                                 \
	({                                                                               \
		va_list rest_;                                                           \
		va_start(rest_, flags);                                                  \
		mode_t mode_ = (O_CREAT & (flags)) || (O_TMPFILE & (flags)) == O_TMPFILE \
				       ? va_arg(rest_, mode_t)                           \
				       : 0;                                              \
		va_end(rest_);                                                           \
		mode_;                                                                   \
	})

HOOK(int, open, (const char *path, int flags, ...))
{
	int port = node_port(path);

	return port == NOT_A_NODE ? NEXT(open)(path, flags, OPEN_MODE(flags))
				  : open_node(port, flags);
}

HOOK(int, openat, (int directory, const char *path, int flags, ...))
{
	int port = node_port(path);

	return port == NOT_A_NODE ? NEXT(openat)(directory, path, flags, OPEN_MODE(flags))
				  : open_node(port, flags);
}

HOOK(int, __open_2, (const char *path, int flags))
{
	int port = node_port(path);

	return port == NOT_A_NODE ? NEXT(__open_2)(path, flags) : open_node(port, flags);
}

static bool
may_be_context(const struct stat *status)
{
	return !inside_model && S_ISREG(status->st_mode) && status->st_nlink == 0 &&
	       context_file_size(status->st_size) && process_attach() == 0;
}

HOOK(int, stat, (const char *path, struct stat *status))
{
	int port = node_port(path);

	if (port != NOT_A_NODE)
		return stat_node(port, status);
	if (NEXT(stat)(path, status) != 0)
		return -1;
	port = may_be_context(status) ? context_port_at(path) : -1;
	return port < 0 ? 0 : stat_node(port, status);
}

HOOK(int, access, (const char *path, int mode))
{
	int port = node_port(path);

	if (port == NOT_A_NODE)
		return NEXT(access)(path, mode);
	return port >= 0 && mode == F_OK ? 0 : libc_result(node_access(port));
}

HOOK(int, faccessat, (int directory, const char *path, int mode, int flags))
{
	return node_port(path) == NOT_A_NODE ? NEXT(faccessat)(directory, path, mode, flags)
					     : hook_access(path, mode);
}

/* If the descriptor is an open device node, enters the model and returns its context. */
static struct context *
enter_context(int fd)
{
	if (inside_model || fd_object(fd) == NULL)
		return NULL;
	model_enter();

	struct object *object = fd_object(fd);

	if (object != NULL && object->kind == RDMAPMD_SIM_CONTEXT)
		return (struct context *)object;
	model_leave();
	return NULL;
}

/* ibv_import_device() starts with fstat(). Returns the port, or NOT_A_NODE. */
static int
import_node(int fd, const struct stat *status)
{
	if (!may_be_context(status))
		return NOT_A_NODE;
	model_enter();

	const struct context *context = context_import(fd);
	int port = context != NULL ? (int)object_port_number(&context->object) : NOT_A_NODE;

	/* The thread keeps its clock running and brings its events. */
	if (context != NULL)
		nic_start_thread();
	model_leave();
	return port;
}

HOOK(int, fstat, (int fd, struct stat *status))
{
	struct context *context = enter_context(fd);

	if (context == NULL) {
		int result = NEXT(fstat)(fd, status);
		int imported = result == 0 ? import_node(fd, status) : NOT_A_NODE;

		return imported == NOT_A_NODE ? result : stat_node(imported, status);
	}

	int port = (int)object_port_number(&context->object);

	model_leave();
	return stat_node(port, status);
}

HOOK(ssize_t, write, (int fd, const void *data, size_t size))
{
	if (is_rdma_socket(fd))
		return rdma_socket_send(fd, &(struct iovec){(void *)data, size}, 1);

	struct context *context = enter_context(fd);

	if (context == NULL)
		return NEXT(write)(fd, data, size);

	int error = uverbs_write(context, data, size);

	model_leave();
	return end_command(libc_result(error)) != 0 ? -1 : (ssize_t)size;
}

HOOK(int, ioctl, (int fd, unsigned long request, ...))
{
	va_list rest;

	va_start(rest, request);

	void *argument = va_arg(rest, void *);
	struct context *context = enter_context(fd);

	va_end(rest);
	if (request == RDMA_VERBS_IOCTL && real_kernel())
		return end_command(libc_result(real_kernel_admit(fd, argument))
					   ?: NEXT(ioctl)(fd, request, argument));
	if (context == NULL)
		return interface_ioctl(fd, request, argument, NEXT(ioctl));

	int error = request == RDMA_VERBS_IOCTL ? uverbs_ioctl(context, argument) : -ENOTTY;

	model_leave();
	return end_command(libc_result(error));
}

HOOK(int, dup, (int fd))
{
	struct context *context = enter_context(fd);
	int copy = NEXT(dup)(fd);

	if (context == NULL)
		return copy;
	if (copy >= 0 && fd_set_object(copy, &context->object) != 0) {
		close(copy);
		copy = libc_result(-EMFILE);
	}
	model_leave();
	return copy;
}

HOOK(int, close, (int fd))
{
	if (inside_model || fd_object(fd) == NULL)
		return NEXT(close)(fd);
	if (fd_object(fd) == &membership_socket) {
		fd_set_object(fd, NULL);

		int result = NEXT(close)(fd);

		interfaces_changed();
		return result;
	}
	model_enter();

	struct object *object = fd_object(fd);

	if (object == NULL || object == &rdma_socket)
		fd_set_object(fd, NULL);
	else if (object->kind == RDMAPMD_SIM_CHANNEL)
		channel_close((struct channel *)object);
	else
		context_close((struct context *)object, fd);
	model_leave();
	return NEXT(close)(fd);
}

HOOK_ALIAS(open64, open);
HOOK_ALIAS(openat64, openat);
HOOK_ALIAS(__open64_2, __open_2);
HOOK_ALIAS(stat64, stat);
HOOK_ALIAS(fstat64, fstat);
