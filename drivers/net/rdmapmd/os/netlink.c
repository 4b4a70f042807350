/* SPDX-License-Identifier: BSD-3-Clause */
#include "netlink.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdalign.h>

#include <rdma/rdma_netlink.h>

#define REPLY_SIZE 32768 /* the most that the kernel puts in one part of a dump */

struct walk {
	rdmapmd_port_found_t *found;
	void *arg;
};

int
rdmapmd_netlink_ask(int bus, const struct rdmapmd_netlink_request *request, mnl_cb_t on_reply,
		    void *arg)
{
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	alignas(struct nlmsghdr) char reply[REPLY_SIZE];
	int ret = MNL_CB_ERROR;

	if (socket == NULL)
		return -errno;
	if (mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) == 0 &&
	    mnl_socket_sendto(socket, request, request->header.nlmsg_len) >= 0)
		ret = MNL_CB_OK;
	while (ret == MNL_CB_OK) {
		ssize_t len = mnl_socket_recvfrom(socket, reply, sizeof(reply));

		if (len >= 0 || errno != EINTR)
			ret = len < 0 ? MNL_CB_ERROR : mnl_cb_run(reply, len, 0, 0, on_reply, arg);
	}
	ret = ret == MNL_CB_ERROR ? -errno : 0;
	mnl_socket_close(socket);
	return ret;
}

const struct nlattr *
rdmapmd_netlink_find(const struct nlmsghdr *message, size_t offset, uint16_t type)
{
	const struct nlattr *found;

	mnl_attr_for_each(found, message, offset)
		if (mnl_attr_get_type(found) == type)
			return found;
	return NULL;
}

uint32_t
rdmapmd_netlink_u32(const struct nlmsghdr *message, size_t offset, uint16_t type)
{
	const struct nlattr *found = rdmapmd_netlink_find(message, offset, type);

	return found != NULL ? mnl_attr_get_u32(found) : 0;
}

static struct rdmapmd_netlink_request
rdma_dump(uint16_t command)
{
	return (struct rdmapmd_netlink_request){{NLMSG_HDRLEN,
						 RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
						 NLM_F_REQUEST | NLM_F_DUMP}};
}

static int
on_port(const struct nlmsghdr *message, void *arg)
{
	const struct nlattr *name = rdmapmd_netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_NAME);
	uint32_t ifindex = rdmapmd_netlink_u32(message, 0, RDMA_NLDEV_ATTR_NDEV_INDEX);
	const struct walk *walk = arg;

	if (name != NULL && ifindex != 0)
		walk->found(mnl_attr_get_str(name),
			    rdmapmd_netlink_u32(message, 0, RDMA_NLDEV_ATTR_PORT_INDEX), ifindex,
			    walk->arg);
	return MNL_CB_OK;
}

static int
on_device(const struct nlmsghdr *message, void *walk)
{
	struct rdmapmd_netlink_request request = rdma_dump(RDMA_NLDEV_CMD_PORT_GET);

	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_DEV_INDEX,
			 rdmapmd_netlink_u32(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	errno = -rdmapmd_netlink_ask(NETLINK_RDMA, &request, on_port, walk);
	return errno == 0 || errno == EINVAL ? MNL_CB_OK : MNL_CB_ERROR; /* EINVAL: it has gone */
}

int
rdmapmd_netlink_rdma_ports(rdmapmd_port_found_t *found, void *arg)
{
	struct rdmapmd_netlink_request request = rdma_dump(RDMA_NLDEV_CMD_GET);

	return rdmapmd_netlink_ask(NETLINK_RDMA, &request, on_device, &(struct walk){found, arg});
}

static int
on_link(const struct nlmsghdr *message, void *master)
{
	*(uint32_t *)master = rdmapmd_netlink_u32(message, sizeof(struct ifinfomsg), IFLA_MASTER);
	return MNL_CB_OK;
}

int
rdmapmd_netlink_master(uint32_t ifindex, uint32_t *master)
{
	struct rdmapmd_netlink_request request =
		RDMAPMD_NETLINK_REQUEST(RTM_GETLINK, NLM_F_ACK, struct ifinfomsg);
	struct ifinfomsg *link = mnl_nlmsg_get_payload(&request.header);

	link->ifi_index = (int)ifindex;
	*master = 0;
	return rdmapmd_netlink_ask(NETLINK_ROUTE, &request, on_link, master);
}
