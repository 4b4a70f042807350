/* SPDX-License-Identifier: BSD-3-Clause */

#include "rtnl.h"

#include <errno.h>
#include <stdio.h>

#include "util.h"

#define NETLINK_BUFFER_SIZE 32768
/* IFLA_ALLMULTI: Linux 6.1 added it, and older headers lack it. */
#define ATTRIBUTE_ALLMULTI 61

static struct mnl_socket *requests;
static struct mnl_socket *changes;
static _Alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER_SIZE];

static struct mnl_socket *
open_netlink(int flags, unsigned int groups)
{
	struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | flags);

	if (netlink == NULL || mnl_socket_bind(netlink, groups, MNL_SOCKET_AUTOPID) < 0)
		fail(EXIT_SETUP, "cannot open a netlink socket: %s", strerror(errno));
	return netlink;
}

int
rtnl_open(void)
{
	requests = open_netlink(0, 0);
	changes = open_netlink(SOCK_NONBLOCK, RTMGRP_LINK | RTMGRP_NEIGH);
	return mnl_socket_get_fd(changes);
}

void
rtnl_forget_changes(void)
{
	/* Which interface changed does not matter, nor does a notification lost to a full socket.
	 */
	while (mnl_socket_recvfrom(changes, buffer, sizeof(buffer)) >= 0 || errno == ENOBUFS)
		continue;
}

struct nlmsghdr *
rtnl_start(uint16_t type, uint16_t flags, struct ifinfomsg link)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	*(struct ifinfomsg *)mnl_nlmsg_put_extra_header(header, sizeof(link)) = link;
	return header;
}

bool
rtnl_run(const struct nlmsghdr *header, mnl_cb_t on_reply, void *argument)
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

struct nlmsghdr *
rtnl_start_raising(int index)
{
	return rtnl_start(
		RTM_SETLINK, NLM_F_ACK,
		(struct ifinfomsg){.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
}

static int
on_link(const struct nlmsghdr *header, void *argument)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(header);
	struct interface *interface = argument;
	const struct nlattr *attribute;

	interface->up = link->ifi_flags & IFF_UP;
	interface->all_multicast = link->ifi_flags & IFF_ALLMULTI;
	mnl_attr_for_each(attribute, header, sizeof(*link)) {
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

	mnl_attr_for_each(attribute, header, sizeof(*entry)) {
		if (entry->ndm_ifindex == interface->index && (entry->ndm_flags & NTF_SELF) &&
		    mnl_attr_get_type(attribute) == NDA_LLADDR &&
		    interface->address_count < MAX_ADDRESSES)
			memcpy(interface->addresses[interface->address_count++],
			       mnl_attr_get_payload(attribute), ETH_ALEN);
	}
	return MNL_CB_OK;
}

bool
rtnl_read_link(struct interface *interface)
{
	return rtnl_run(rtnl_start(RTM_GETLINK, NLM_F_ACK,
				   (struct ifinfomsg){.ifi_index = interface->index}),
			on_link, interface);
}

/* The kernel lists an interface's unicast and multicast addresses as its bridge entries. */
void
rtnl_read_addresses(struct interface *interface)
{
	struct ifinfomsg link = {.ifi_family = AF_BRIDGE, .ifi_index = interface->index};

	rtnl_run(rtnl_start(RTM_GETNEIGH, NLM_F_DUMP, link), on_address, interface);
}
