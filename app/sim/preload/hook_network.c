/* SPDX-License-Identifier: BSD-3-Clause */

#include "hook_network.h"

#include <netpacket/packet.h>
#include <sys/ioctl.h>

#include <linux/sockios.h>

#include "attach.h"
#include "ethtool.h"
#include "guest/remote.h"
#include "hook.h"
#include "real_kernel.h"

struct object membership_socket = {.kind = RDMAPMD_SIM_ANY_OBJECT};

void
interfaces_changed(void)
{
	if (real_kernel())
		remote_request(REQUEST_SYNC, 0);
	else if (process_attached())
		process_request(REQUEST_SYNC, 0);
}

/* Returns the port whose interface has that index, or -1. */
static int
port_of_index(int index)
{
	if (process_attach() != 0)
		return -1;
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		if (!shared->ports[i].removed && shared->ports[i].interface.index == index)
			return (int)i;
	return -1;
}

/* The kernel announces no change to an interface's addresses. */
HOOK(int, setsockopt, (int fd, int level, int name, const void *value, socklen_t size))
{
	int result = NEXT(setsockopt)(fd, level, name, value, size);

	if (result < 0 || level != SOL_PACKET ||
	    (name != PACKET_ADD_MEMBERSHIP && name != PACKET_DROP_MEMBERSHIP) ||
	    (!real_kernel() && process_attach() != 0))
		return result;
	fd_set_object(fd, &membership_socket);
	interfaces_changed();
	return result;
}

static int
port_of_request(int fd, const struct ifreq *request, int (*next)(int, unsigned long, ...))
{
	struct ifreq query = {0};

	memcpy(query.ifr_name, request->ifr_name, sizeof(query.ifr_name));
	return process_under_launcher() && next(fd, SIOCGIFINDEX, &query) == 0
		       ? port_of_index(query.ifr_ifindex)
		       : -1;
}

static bool
changes_interface(unsigned long request)
{
	return request == SIOCSIFFLAGS || request == SIOCSIFMTU || request == SIOCSIFHWADDR ||
	       request == SIOCSIFNAME || request == SIOCADDMULTI || request == SIOCDELMULTI;
}

int
interface_ioctl(int fd, unsigned long request, void *argument, int (*next)(int, unsigned long, ...))
{
	const struct ifreq *interface = argument;

	if (inside_model || (request != SIOCETHTOOL && !changes_interface(request)))
		return next(fd, request, argument);

	int port = port_of_request(fd, interface, next);
	int result = ETHTOOL_ASK_KERNEL;

	if (port >= 0 && request == SIOCSIFMTU && interface->ifr_mtu > PORT_MAX_MTU)
		return libc_result(-EINVAL);
	if (port >= 0 && request == SIOCETHTOOL) {
		model_enter();
		result = ethtool_run(port, interface->ifr_data);
		model_leave();
	}
	if (result != ETHTOOL_ASK_KERNEL)
		return libc_result(result);
	result = next(fd, request, argument);
	if (result == 0 && request != SIOCETHTOOL)
		interfaces_changed();
	return result;
}
