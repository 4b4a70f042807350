/* SPDX-License-Identifier: BSD-3-Clause */

#include "rdma_netlink.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <libmnl/libmnl.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_netlink.h>

#include "common/topology.h"

#define MESSAGE_SIZE 1024
#define DATAGRAM_SIZE 3776
#define ABSENT UINT32_MAX
#define PHYSICAL_DISABLED 3
#define PHYSICAL_UP 5

struct object rdma_socket = {.kind = RDMAPMD_SIM_ANY_OBJECT};

static struct {
	size_t size;
	char bytes[DATAGRAM_SIZE];
} datagram;

struct query {
	int fd;
	struct sockaddr_nl asker;
	const struct nlmsghdr *header;
	bool dump;
	uint32_t device;
	uint32_t port;
	bool for_uverbs;
};

int
rdma_socket_open(int type)
{
	model_enter();

	int fd = socket(AF_NETLINK, type, NETLINK_USERSOCK);

	if (fd >= 0 && fd_set_object(fd, &rdma_socket) != 0) {
		close(fd);
		fd = -1;
		errno = EMFILE;
	}
	model_leave();
	return fd;
}

static struct nlmsghdr *
start(const struct query *query, uint16_t type)
{
	static _Alignas(struct nlmsghdr) char buffer[MESSAGE_SIZE];
	struct nlmsghdr *answer = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	answer->nlmsg_type = type;
	answer->nlmsg_flags = query->dump && type != NLMSG_ERROR ? NLM_F_MULTI : 0;
	answer->nlmsg_seq = query->header->nlmsg_seq;
	answer->nlmsg_pid = query->asker.nl_pid;
	return answer;
}

static void
send_datagram(const struct query *query)
{
	struct sockaddr_nl to = {.nl_family = AF_NETLINK, .nl_pid = query->asker.nl_pid};

	if (datagram.size > 0)
		sendto(query->fd, datagram.bytes, datagram.size, MSG_DONTWAIT,
		       (struct sockaddr *)&to, sizeof(to));
	datagram.size = 0;
}

/* A dump fills each datagram, and any other answer has one to itself. */
static void
post(const struct query *query, const struct nlmsghdr *answer)
{
	bool last = !query->dump || answer->nlmsg_type < NLMSG_MIN_TYPE;

	if (last || datagram.size + answer->nlmsg_len > sizeof(datagram.bytes))
		send_datagram(query);
	memcpy(datagram.bytes + datagram.size, answer, answer->nlmsg_len);
	datagram.size += answer->nlmsg_len;
	if (last)
		send_datagram(query);
}

static struct nlmsghdr *
start_about(const struct query *query, unsigned int command, unsigned int device)
{
	struct nlmsghdr *answer = start(query, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command));

	mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_DEV_INDEX, device);
	mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_DEV_NAME, device_name(device).text);
	return answer;
}

static bool
exists(uint32_t device)
{
	return is_device(device) && !shared->ports[device].removed;
}

static void
describe_device(const struct query *query, unsigned int device)
{
	struct nlmsghdr *answer = start_about(query, RDMA_NLDEV_CMD_GET, device);
	const uint16_t *firmware = nic_profile()->firmware;
	char version[32];

	snprintf(version, sizeof(version), "%u.%u.%04u", firmware[0], firmware[1], firmware[2]);
	mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_PORT_INDEX, device_port_count(device));
	mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_FW_VERSION, version);
	mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_NODE_GUID, GUID_BASE + device);
	mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, GUID_BASE);
	mnl_attr_put_u8(answer, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, IBV_NODE_CA);
	/* Linux names no protocol for a device with representors, which has no RoCE. */
	if (shared->config.host != HOST_SWITCHDEV)
		mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_DEV_PROTOCOL,
				  shared->ports[device].kind == PORT_INFINIBAND ? "ib" : "roce");
	post(query, answer);
}

static int
get_devices(const struct query *query)
{
	if (!query->dump && !exists(query->device))
		return -EINVAL;
	for (unsigned int i = 0; i < MAX_PORTS; i++)
		if (exists(i) && (query->dump || i == query->device))
			describe_device(query, i);
	return 0;
}

static void
describe_port(const struct query *query, unsigned int number)
{
	/* Asked for one port, Linux answers with the other command's type. */
	struct nlmsghdr *answer = start_about(
		query, query->dump ? RDMA_NLDEV_CMD_PORT_GET : RDMA_NLDEV_CMD_GET, query->device);
	const struct port *port = device_port(query->device, number);
	bool up = device_link_up(query->device, number);
	struct ifreq interface = {.ifr_ifindex = port != NULL ? port->interface.index : 0};

	mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_PORT_INDEX, number);
	mnl_attr_put_u8(answer, RDMA_NLDEV_ATTR_PORT_STATE, up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
	mnl_attr_put_u8(answer, RDMA_NLDEV_ATTR_PORT_PHYS_STATE,
			up ? PHYSICAL_UP : PHYSICAL_DISABLED);
	/* The interface is named only in the namespace that holds it. */
	if (port != NULL && port->kind != PORT_INFINIBAND &&
	    ioctl(query->fd, SIOCGIFNAME, &interface) == 0) {
		mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_NDEV_INDEX, port->interface.index);
		mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_NDEV_NAME, interface.ifr_name);
	}
	post(query, answer);
}

static int
get_ports(const struct query *query)
{
	if (!exists(query->device))
		return -EINVAL;

	unsigned int count = device_port_count(query->device);

	if (!query->dump && (query->port < 1 || query->port > count))
		return -EINVAL;
	for (unsigned int number = 1; number <= count; number++)
		if (query->dump || number == query->port)
			describe_port(query, number);
	return 0;
}

static int
get_node(const struct query *query)
{
	if (!query->for_uverbs)
		return -ENOENT;
	if (!exists(query->device))
		return -EINVAL;

	struct nlmsghdr *answer = start(query, query->header->nlmsg_type);
	bool foreign = shared->ports[query->device].kind == PORT_FOREIGN;
	char name[32];

	snprintf(name, sizeof(name), "uverbs%u", query->device);
	mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID,
			 foreign ? RDMA_DRIVER_MLX4 : RDMA_DRIVER_MLX5);
	mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_CHARDEV,
			 makedev(UVERBS_MAJOR, UVERBS_FIRST_MINOR + query->device));
	mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_CHARDEV_ABI,
			 foreign ? MLX4_IB_UVERBS_ABI_VERSION : MLX5_IB_UVERBS_ABI_VERSION);
	mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_CHARDEV_NAME, name);
	post(query, answer);
	return 0;
}

/* It does not claim to copy pinned pages at fork(), as Linux has since 5.13: see pin.c. */
static int
get_system(const struct query *query)
{
	struct nlmsghdr *answer = start(query, query->header->nlmsg_type);

	mnl_attr_put_u8(answer, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, true);
	post(query, answer);
	return 0;
}

static int
on_attribute(const struct nlattr *attribute, void *argument)
{
	struct query *query = argument;
	uint16_t type = mnl_attr_get_type(attribute);

	if (type == RDMA_NLDEV_ATTR_DEV_INDEX || type == RDMA_NLDEV_ATTR_PORT_INDEX) {
		if (mnl_attr_get_payload_len(attribute) < sizeof(uint32_t))
			return MNL_CB_ERROR;
		*(type == RDMA_NLDEV_ATTR_DEV_INDEX ? &query->device : &query->port) =
			mnl_attr_get_u32(attribute);
	} else if (type == RDMA_NLDEV_ATTR_CHARDEV_TYPE) {
		if (mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) < 0)
			return MNL_CB_ERROR;
		query->for_uverbs = strcmp(mnl_attr_get_str(attribute), "uverbs") == 0;
	}
	return MNL_CB_OK;
}

static int
run(struct query *query)
{
	if (RDMA_NL_GET_CLIENT(query->header->nlmsg_type) != RDMA_NL_NLDEV ||
	    mnl_attr_parse(query->header, 0, on_attribute, query) == MNL_CB_ERROR)
		return -EINVAL;
	switch (RDMA_NL_GET_OP(query->header->nlmsg_type)) {
	case RDMA_NLDEV_CMD_GET:
		return get_devices(query);
	case RDMA_NLDEV_CMD_PORT_GET:
		return get_ports(query);
	case RDMA_NLDEV_CMD_GET_CHARDEV:
		return get_node(query);
	case RDMA_NLDEV_CMD_SYS_GET:
		return get_system(query);
	default:
		return -EINVAL;
	}
}

static void
answer(struct query *query)
{
	struct nlmsgerr outcome = {.error = run(query), .msg = *query->header};
	bool done = query->dump && outcome.error == 0;

	if (!done && outcome.error == 0 && !(query->header->nlmsg_flags & NLM_F_ACK))
		return;

	struct nlmsghdr *last = start(query, done ? NLMSG_DONE : NLMSG_ERROR);
	size_t size = done ? sizeof(outcome.error) : sizeof(outcome);

	memcpy(mnl_nlmsg_put_extra_header(last, size), &outcome, size);
	post(query, last);
}

/* The first message binds a socket that the program has not. */
static int
find_address(int fd, struct sockaddr_nl *address)
{
	socklen_t size = sizeof(*address);

	if (getsockname(fd, (struct sockaddr *)address, &size) < 0)
		return -1;
	if (address->nl_pid != 0)
		return 0;
	if (bind(fd, (struct sockaddr *)address, size) < 0)
		return -1;
	return getsockname(fd, (struct sockaddr *)address, &size);
}

ssize_t
rdma_socket_send(int fd, const struct iovec *parts, size_t count)
{
	_Alignas(struct nlmsghdr) char request[MESSAGE_SIZE] = {0};
	struct sockaddr_nl asker = {0};
	size_t size = 0;

	for (size_t i = 0; i < count; size += parts[i++].iov_len) {
		if (parts[i].iov_len > sizeof(request) - size) {
			errno = EMSGSIZE;
			return -1;
		}
		memcpy(request + size, parts[i].iov_base, parts[i].iov_len);
	}
	if (find_address(fd, &asker) < 0)
		return -1;

	int left = (int)size;

	model_enter();
	for (const struct nlmsghdr *header = (void *)request; mnl_nlmsg_ok(header, left);
	     header = mnl_nlmsg_next(header, &left))
		if (header->nlmsg_flags & NLM_F_REQUEST)
			answer(&(struct query){fd, asker, header, header->nlmsg_flags & NLM_F_DUMP,
					       ABSENT, ABSENT});
	model_leave();
	return (ssize_t)size;
}
