/* SPDX-License-Identifier: BSD-3-Clause */

#include "netdev.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <libmnl/libmnl.h>
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>

#include "core/port.h"
#include "sysfs.h"
#include "util.h"

#define KERNEL_MAC_BYTE 0xaf
#define WIRE_MAC_BYTE 0xee
/* Above any port's, so that a test can send an oversize frame. */
#define WIRE_MTU 16384
/* Frames that a tap holds while the launcher waits for a CPU. */
#define TAP_QUEUE_LENGTH 32000
#define NETLINK_BUFFER_SIZE 32768
/* IFLA_ALLMULTI: Linux 6.1 added it, and older headers lack it. */
#define ATTRIBUTE_ALLMULTI 61

static struct mnl_socket *requests;
static struct mnl_socket *changes;
static unsigned int initial_mtu;
static int wire_indexes[MAX_PORTS];
static _Alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];

static struct nlmsghdr *
start_request(uint16_t type, uint16_t flags, struct ifinfomsg link)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	*(struct ifinfomsg *)mnl_nlmsg_put_extra_header(header, sizeof(link)) = link;
	return header;
}

static bool
run_request(const struct nlmsghdr *header, mnl_cb_t on_reply, void *argument)
{
	int result = mnl_socket_sendto(requests, header, header->nlmsg_len) < 0 ? MNL_CB_ERROR
										: MNL_CB_OK;

	while (result == MNL_CB_OK) {
		ssize_t size = mnl_socket_recvfrom(requests, buffer, sizeof(buffer));

		result = size < 0 ? MNL_CB_ERROR
				  : mnl_cb_run(buffer, size, 0, 0, on_reply, argument);
	}
	return result == MNL_CB_STOP;
}

static struct nlmsghdr *
start_raising(int index)
{
	return start_request(
		RTM_SETLINK, NLM_F_ACK,
		(struct ifinfomsg){.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
}

static int
open_tap(void)
{
	int tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK);

	if (tap < 0)
		fail(EXIT_SETUP,
		     "cannot open /dev/net/tun: %s.\nLoad the tun module; a container needs "
		     "--device /dev/net/tun.",
		     strerror(errno));
	return tap;
}

static int
create_interface(int tap, const char *prefix, unsigned int number, uint8_t mac_byte,
		 unsigned int mtu)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
	uint8_t mac[ETH_ALEN] = {0x02, 0, 0, 0, mac_byte, number};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s%u", prefix, number);
	if (ioctl(tap, TUNSETIFF, &request) < 0)
		fail(EXIT_SETUP, "cannot create %s: %s", request.ifr_name, strerror(errno));

	int index = (int)if_nametoindex(request.ifr_name);
	struct nlmsghdr *header = start_raising(index);

	mnl_attr_put(header, IFLA_ADDRESS, sizeof(mac), mac);
	mnl_attr_put_u32(header, IFLA_MTU, mtu);
	mnl_attr_put_u32(header, IFLA_TXQLEN, TAP_QUEUE_LENGTH);
	if (!run_request(header, NULL, NULL))
		fail(EXIT_SETUP, "cannot set up %s: %s", request.ifr_name, strerror(errno));
	return index;
}

static void
set_carrier(unsigned int number, int on)
{
	ioctl(site.kernel_taps[number], TUNSETCARRIER, &on);
}

static int
on_link(const struct nlmsghdr *header, void *argument)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(header);
	struct interface *interface = argument;
	const struct nlattr *attribute;

	interface->up = link->ifi_flags & IFF_UP;
	interface->all_multicast = link->ifi_flags & IFF_ALLMULTI;
	mnl_attr_for_each (attribute, header, sizeof(*link)) {
		uint16_t type = mnl_attr_get_type(attribute);

		if (type == IFLA_IFNAME)
			snprintf(interface->name, sizeof(interface->name), "%s",
				 mnl_attr_get_str(attribute));
		else if (type == IFLA_ADDRESS)
			memcpy(interface->mac, mnl_attr_get_payload(attribute), ETH_ALEN);
		else if (type == IFLA_MTU)
			interface->mtu = mnl_attr_get_u32(attribute);
		else if (type == IFLA_PROMISCUITY)
			interface->promiscuity = mnl_attr_get_u32(attribute);
		else if (type == ATTRIBUTE_ALLMULTI)
			interface->all_multicast = mnl_attr_get_u32(attribute) > 0;
	}
	return MNL_CB_OK;
}

static int
on_address(const struct nlmsghdr *header, void *argument)
{
	const struct ndmsg *entry = mnl_nlmsg_get_payload(header);
	struct interface *interface = argument;
	const struct nlattr *attribute;

	mnl_attr_for_each (attribute, header, sizeof(*entry)) {
		if (entry->ndm_ifindex == interface->index &&
		    mnl_attr_get_type(attribute) == NDA_LLADDR &&
		    interface->address_count < MAX_ADDRESSES)
			memcpy(interface->addresses[interface->address_count++],
			       mnl_attr_get_payload(attribute), ETH_ALEN);
	}
	return MNL_CB_OK;
}

static bool
read_link(struct interface *interface)
{
	return run_request(start_request(RTM_GETLINK, NLM_F_ACK,
					 (struct ifinfomsg){.ifi_index = interface->index}),
			   on_link, interface);
}

/* Linux makes a tap promiscuous while it has a second unicast address. A NIC has a filter. */
static void
discount_unicast_addresses(struct interface *interface)
{
	bool unicast = false;

	for (unsigned int i = 0; i < interface->address_count; i++)
		unicast |= !is_multicast(interface->addresses[i]);
	if (unicast && interface->promiscuity > 0)
		interface->promiscuity--;
}

static void
refresh_interface(unsigned int number)
{
	struct interface *known = &shared->ports[number].interface;
	struct interface now = {.index = known->index};

	if (shared->ports[number].removed || !read_link(&now)) {
		known->up = false;
		return;
	}
	/* The kernel lists an interface's unicast and multicast addresses as its bridge entries. */
	run_request(
		start_request(RTM_GETNEIGH, NLM_F_DUMP,
			      (struct ifinfomsg){.ifi_family = AF_BRIDGE, .ifi_index = now.index}),
		on_address, &now);
	discount_unicast_addresses(&now);
	if (strcmp(known->name, now.name) != 0)
		sysfs_rename_interface(number, known->name, now.name);
	*known = now;
}

static bool
far_end_up(unsigned int number)
{
	int peer = shared->ports[number].peer;
	struct interface wire = {.index = wire_indexes[number]};

	if (peer >= 0)
		return shared->ports[peer].interface.up && !shared->ports[peer].unplugged;
	/* A wire that was moved to another namespace cannot be seen from here, and still works. */
	return !read_link(&wire) || wire.up;
}

static void
refresh_link(unsigned int number)
{
	struct port *port = &shared->ports[number];
	bool up = port->interface.up && !port->unplugged && far_end_up(number);
	struct interface settled = {.index = port->interface.index};

	if (up == port->link_up)
		return;
	set_carrier(number, up);
	/* Asking makes a recent kernel apply the change now, and not up to a second later. */
	read_link(&settled);
	port->link_up = up;
	port->link_changes++;
}

void
netdev_refresh(void)
{
	/* Which interface changed does not matter, nor does a notification lost to a full socket.
	 */
	while (mnl_socket_recvfrom(changes, buffer, sizeof(buffer)) >= 0 || errno == ENOBUFS)
		continue;
	shared_lock();
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		refresh_interface(i);
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		refresh_link(i);
	shared_unlock();
}

void
netdev_remove(unsigned int number)
{
	struct ifinfomsg link = {.ifi_index = shared->ports[number].interface.index};

	run_request(start_request(RTM_DELLINK, NLM_F_ACK, link), NULL, NULL);
}

void
netdev_restore(unsigned int number)
{
	struct port *port = &shared->ports[number];

	port->interface.index = create_interface(site.kernel_taps[number], "sim", number,
						 KERNEL_MAC_BYTE, initial_mtu);
	read_link(&port->interface);
	/* A new tap has its carrier on. */
	port->link_changes += !port->link_up;
	port->link_up = true;
}

static struct mnl_socket *
open_netlink(int flags, unsigned int groups)
{
	struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | flags);

	if (netlink == NULL || mnl_socket_bind(netlink, groups, MNL_SOCKET_AUTOPID) < 0)
		fail(EXIT_SETUP, "cannot open a netlink socket: %s", strerror(errno));
	return netlink;
}

int
netdev_create(unsigned int mtu)
{
	initial_mtu = mtu;
	requests = open_netlink(0, 0);
	changes = open_netlink(SOCK_NONBLOCK, RTMGRP_LINK | RTMGRP_NEIGH);
	run_request(start_raising((int)if_nametoindex("lo")), NULL, NULL);
	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		site.kernel_taps[i] = open_tap();
		netdev_restore(i);
		site.wire_taps[i] = shared->ports[i].peer < 0 ? open_tap() : -1;
		if (site.wire_taps[i] >= 0)
			wire_indexes[i] = create_interface(site.wire_taps[i], "wire", i,
							   WIRE_MAC_BYTE, WIRE_MTU);
	}
	netdev_refresh();
	return mnl_socket_get_fd(changes);
}
