/* SPDX-License-Identifier: BSD-3-Clause */
#include "dependence.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <linux/nexthop.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "netdev.h"
#include "netlink.h"
#include "ssh.h"

/* A dump fails with EINTR if its table changes meanwhile. */
#define ATTEMPTS 8

/* The interface and those stacked on it, and what was found to need them. */
struct stack {
	uint32_t *members;
	unsigned int count;
	bool has_openvswitch;
	uint32_t used; /* the member that a route leads to, or 0 */
	bool local;    /* the route that was looked up stays on the host */
	char *reason;
	size_t size;
};

static bool
is_member(const struct stack *stack, uint32_t ifindex)
{
	for (unsigned int i = 0; i < stack->count; i++)
		if (stack->members[i] == ifindex)
			return true;
	return false;
}

static int
add_member(struct stack *stack, uint32_t ifindex)
{
	uint32_t *members;

	if (ifindex == 0 || is_member(stack, ifindex))
		return MNL_CB_OK;
	members = reallocarray(stack->members, stack->count + 1, sizeof(*members));
	if (members == NULL)
		return MNL_CB_ERROR;
	members[stack->count++] = ifindex;
	stack->members = members;
	return MNL_CB_OK;
}

static const struct nlattr *
nested(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *found;

	if (nest != NULL)
		mnl_attr_for_each_nested(found,
					 nest) if (mnl_attr_get_type(found) == type) return found;
	return NULL;
}

/*
 * A VLAN, macvlan or tunnel names the interface below it. A bond, bridge, VRF or synthetic
 * interface is named by its members. Nothing ties Open vSwitch's bridges to theirs, so all count.
 */
static int
on_link(const struct nlmsghdr *message, void *arg)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
	const struct nlattr *info = rdmapmd_netlink_find(message, sizeof(*link), IFLA_LINKINFO);
	const char *kind = nested(info, IFLA_INFO_KIND) != NULL
				   ? mnl_attr_get_str(nested(info, IFLA_INFO_KIND))
				   : "";
	const struct nlattr *below =
		strcmp(kind, "vxlan") == 0
			? nested(nested(info, IFLA_INFO_DATA), IFLA_VXLAN_LINK)
			: rdmapmd_netlink_find(message, sizeof(*link), IFLA_LINK);
	bool openvswitch = strcmp(kind, "openvswitch") == 0;
	struct stack *stack = arg;

	if (is_member(stack, link->ifi_index)) {
		stack->has_openvswitch |= openvswitch;
		return add_member(stack, rdmapmd_netlink_u32(message, sizeof(*link), IFLA_MASTER));
	}
	/* With IFLA_LINK_NETNSID, the index is another namespace's. */
	if ((openvswitch && stack->has_openvswitch) ||
	    (below != NULL && is_member(stack, mnl_attr_get_u32(below)) &&
	     rdmapmd_netlink_find(message, sizeof(*link), IFLA_LINK_NETNSID) == NULL))
		return add_member(stack, link->ifi_index);
	return MNL_CB_OK;
}

static int
find_members(struct stack *stack)
{
	struct rdmapmd_netlink_request request =
		RDMAPMD_NETLINK_REQUEST(RTM_GETLINK, NLM_F_DUMP, struct ifinfomsg);
	unsigned int before;
	int ret;

	do {
		before = stack->count + stack->has_openvswitch;
		ret = rdmapmd_netlink_ask(NETLINK_ROUTE, &request, on_link, stack);
	} while (ret == 0 && stack->count + stack->has_openvswitch != before);
	return ret;
}

static void
note_hop(struct stack *stack, uint32_t ifindex)
{
	if (is_member(stack, ifindex))
		stack->used = ifindex;
}

static int follow_nexthop(struct stack *stack, uint32_t id);

static int
on_nexthop(const struct nlmsghdr *message, void *stack)
{
	const struct nlattr *group = rdmapmd_netlink_find(message, sizeof(struct nhmsg), NHA_GROUP);
	const struct nexthop_grp *hops = group != NULL ? mnl_attr_get_payload(group) : NULL;
	int ret = MNL_CB_OK;

	note_hop(stack, rdmapmd_netlink_u32(message, sizeof(struct nhmsg), NHA_OIF));
	for (size_t i = 0; hops != NULL && ret == MNL_CB_OK &&
			   i < mnl_attr_get_payload_len(group) / sizeof(*hops);
	     i++)
		ret = follow_nexthop(stack, hops[i].id);
	return ret;
}

static int
follow_nexthop(struct stack *stack, uint32_t id)
{
	struct rdmapmd_netlink_request request =
		RDMAPMD_NETLINK_REQUEST(RTM_GETNEXTHOP, NLM_F_ACK, struct nhmsg);

	mnl_attr_put_u32(&request.header, NHA_ID, id);
	errno = -rdmapmd_netlink_ask(NETLINK_ROUTE, &request, on_nexthop, stack);
	return errno == 0 || errno == ENOENT ? MNL_CB_OK : MNL_CB_ERROR;
}

/* A route has one interface, several, or a nexthop object. */
static int
on_route(const struct nlmsghdr *message, void *arg)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *paths = rdmapmd_netlink_find(message, sizeof(*route), RTA_MULTIPATH);
	uint32_t nexthop = rdmapmd_netlink_u32(message, sizeof(*route), RTA_NH_ID);
	struct rtnexthop *hop = paths != NULL ? mnl_attr_get_payload(paths) : NULL;
	int left = paths != NULL ? mnl_attr_get_payload_len(paths) : 0;
	struct stack *stack = arg;

	stack->local = route->rtm_type == RTN_LOCAL;
	if (route->rtm_type != RTN_UNICAST)
		return MNL_CB_OK;
	note_hop(stack, rdmapmd_netlink_u32(message, sizeof(*route), RTA_OIF));
	for (; left >= (int)sizeof(*hop) && RTNH_OK(hop, left); hop = RTNH_NEXT(hop)) {
		note_hop(stack, hop->rtnh_ifindex);
		left -= RTNH_ALIGN(hop->rtnh_len);
	}
	return nexthop != 0 ? follow_nexthop(stack, nexthop) : MNL_CB_OK;
}

/* A VPN splits its default route into two halves, and 2000::/3 is all of IPv6's internet. */
static int
on_any_route(const struct nlmsghdr *message, void *arg)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	char address[INET6_ADDRSTRLEN] = "", iface[IF_NAMESIZE] = "", table[32] = "";
	const struct nlattr *gateway;
	struct stack *stack = arg;
	uint32_t table_id;
	int ret;

	if (!(route->rtm_family == AF_INET && route->rtm_dst_len <= 1) &&
	    !(route->rtm_family == AF_INET6 && route->rtm_dst_len <= 3))
		return MNL_CB_OK;
	ret = on_route(message, stack);
	if (stack->used == 0)
		return ret;
	gateway = rdmapmd_netlink_find(message, sizeof(*route), RTA_GATEWAY);
	if (gateway != NULL)
		inet_ntop(route->rtm_family, mnl_attr_get_payload(gateway), address,
			  sizeof(address));
	table_id = rdmapmd_netlink_u32(message, sizeof(*route), RTA_TABLE);
	if (table_id != RT_TABLE_MAIN)
		snprintf(table, sizeof(table), " in table %u", table_id);
	if_indextoname(stack->used, iface);
	snprintf(stack->reason, stack->size, "the %sdefault route%s%s on %s%s",
		 route->rtm_family == AF_INET6 ? "IPv6 " : "", gateway != NULL ? " via " : "",
		 address, iface, table);
	return MNL_CB_STOP;
}

/* With a @stack, only its members count. */
static int
find_address(const struct stack *stack, uint8_t version, const uint8_t *address,
	     const uint8_t *mask)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all) != 0)
		return -errno;
	for (const struct ifaddrs *at = all; at != NULL && !found; at = at->ifa_next) {
		int family = at->ifa_addr != NULL ? at->ifa_addr->sa_family : AF_UNSPEC;
		const uint8_t *own;

		if (family == AF_INET && version != 6)
			own = (const uint8_t *)&((struct sockaddr_in *)at->ifa_addr)->sin_addr;
		else if (family == AF_INET6 && version != 4)
			own = ((struct sockaddr_in6 *)at->ifa_addr)->sin6_addr.s6_addr;
		else
			continue;
		found = true;
		for (int i = 0; i < (family == AF_INET ? 4 : 16); i++)
			found &= ((own[i] ^ address[i]) & mask[i]) == 0;
		found = found && (stack == NULL || is_member(stack, if_nametoindex(at->ifa_name)));
	}
	freeifaddrs(all);
	return found;
}

int
rdmapmd_host_has_address(uint8_t version, const uint8_t *address, const uint8_t *mask)
{
	return find_address(NULL, version, address, mask);
}

/*
 * A login needs the stack if its replies are routed there, or if its address is there. The second
 * finds those in a VRF and on link-local addresses, whose routes a plain lookup does not see.
 */
static int
on_login(const struct rdmapmd_login *login, void *arg)
{
	struct rdmapmd_netlink_request request =
		RDMAPMD_NETLINK_REQUEST(RTM_GETROUTE, NLM_F_ACK, struct rtmsg);
	struct rtmsg *query = mnl_nlmsg_get_payload(&request.header);
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&login->client);
	size_t len = ipv4 ? 4 : 16, start = 16 - len;
	char client[INET6_ADDRSTRLEN];
	struct stack *stack = arg;
	uint8_t exact[16];
	int ret;

	*query = (struct rtmsg){ipv4 ? AF_INET : AF_INET6, 8 * len, 8 * len,
				.rtm_flags = RTM_F_FIB_MATCH};
	mnl_attr_put(&request.header, RTA_DST, len, &login->client.s6_addr[start]);
	mnl_attr_put(&request.header, RTA_SRC, len, &login->host.s6_addr[start]);
	stack->local = false;
	ret = rdmapmd_netlink_ask(NETLINK_ROUTE, &request, on_route, stack);
	if (rdmapmd_is_shortage(ret) || stack->local)
		return ret;
	memset(exact, 0xff, sizeof(exact));
	ret = stack->used != 0
		      ? 1
		      : find_address(stack, ipv4 ? 4 : 6, &login->host.s6_addr[start], exact);
	inet_ntop(query->rtm_family, &login->client.s6_addr[start], client, sizeof(client));
	if (ret > 0)
		snprintf(stack->reason, stack->size, "the SSH login from %s", client);
	return ret;
}

static int
examine(struct stack *stack)
{
	struct rdmapmd_netlink_request routes =
		RDMAPMD_NETLINK_REQUEST(RTM_GETROUTE, NLM_F_DUMP, struct rtmsg);
	struct rdmapmd_ssh_ports ports;
	int ret = find_members(stack);

	ret = ret ?: rdmapmd_netlink_ask(NETLINK_ROUTE, &routes, on_any_route, stack);
	if (ret != 0 || stack->used != 0)
		return ret ?: 1;
	return rdmapmd_ssh_ports(&ports) ?: rdmapmd_ssh_logins(&ports, on_login, stack);
}

int
rdmapmd_host_depends(unsigned int ifindex, char *reason, size_t size)
{
	struct stack stack = {.reason = reason, .size = size};
	int ret = add_member(&stack, ifindex) == MNL_CB_OK ? -EINTR : -ENOMEM;

	snprintf(reason, size, "%s", "");
	for (int i = 0; i < ATTEMPTS && ret == -EINTR; i++)
		ret = examine(&stack);
	free(stack.members);
	return ret;
}
