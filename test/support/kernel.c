/* SPDX-License-Identifier: BSD-3-Clause */

#include "kernel.h"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define INTERFACE "sim0"

static const struct ifreq no_argument;

static struct ifreq
request(unsigned long command, struct ifreq ifr)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	memcpy(ifr.ifr_name, INTERFACE, sizeof(INTERFACE));
	assert_ok(ioctl(fd, command, &ifr));
	close(fd);
	return ifr;
}

/* The flags show only what was set through them, and not what sockets asked for. */
static uint32_t
promiscuity(void)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		char attributes[8192];
	} message = {
		.header = {NLMSG_LENGTH(sizeof(message.link)), RTM_GETLINK, NLM_F_REQUEST},
		.link.ifi_index = (int)if_nametoindex(INTERFACE),
	};
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	ssize_t left;

	assert_true(send(fd, &message, message.header.nlmsg_len, 0) > 0);
	left = recv(fd, &message, sizeof(message), 0) - NLMSG_LENGTH(sizeof(message.link));
	close(fd);
	for (struct rtattr *at = (void *)message.attributes; RTA_OK(at, left);
	     at = RTA_NEXT(at, left))
		if (at->rta_type == IFLA_PROMISCUITY)
			return *(uint32_t *)RTA_DATA(at);
	fail_msg("the kernel does not tell the promiscuity");
	return 0;
}

struct interface_state
interface_state(void)
{
	struct ethtool_pauseparam pause = {.cmd = ETHTOOL_GPAUSEPARAM};
	struct ifreq address = request(SIOCGIFHWADDR, no_argument);
	struct interface_state state = {
		.mtu = request(SIOCGIFMTU, no_argument).ifr_mtu,
		.promiscuity = promiscuity(),
		.up = request(SIOCGIFFLAGS, no_argument).ifr_flags & IFF_UP,
	};

	request(SIOCETHTOOL, (struct ifreq){.ifr_data = (void *)&pause});
	memcpy(&state.address, address.ifr_hwaddr.sa_data, sizeof(state.address));
	state.rx_pause = pause.rx_pause;
	state.tx_pause = pause.tx_pause;
	return state;
}

void
assert_interface_state(const struct interface_state *expected)
{
	struct interface_state now = interface_state();

	assert_int_equal(now.mtu, expected->mtu);
	assert_int_equal(now.promiscuity, expected->promiscuity);
	assert_memory_equal(&now.address, &expected->address, sizeof(now.address));
	assert_int_equal(now.up, expected->up);
	assert_int_equal(now.rx_pause, expected->rx_pause);
	assert_int_equal(now.tx_pause, expected->tx_pause);
}

void
interface_set_mtu(uint16_t mtu)
{
	request(SIOCSIFMTU, (struct ifreq){.ifr_mtu = mtu});
}

void
interface_set_pause(bool rx, bool tx)
{
	struct ethtool_pauseparam pause = {ETHTOOL_SPAUSEPARAM, .rx_pause = rx, .tx_pause = tx};

	request(SIOCETHTOOL, (struct ifreq){.ifr_data = (void *)&pause});
}

void
interface_set_up(bool up)
{
	struct ifreq ifr = request(SIOCGIFFLAGS, no_argument);

	ifr.ifr_flags = (short)(up ? ifr.ifr_flags | IFF_UP : ifr.ifr_flags & ~IFF_UP);
	request(SIOCSIFFLAGS, ifr);
	rdmapmd_sim_sync();
}
