/* SPDX-License-Identifier: BSD-3-Clause */
/* What only netlink tells. These return 0 or a negative errno, and log nothing. */
#ifndef RDMAPMD_OS_NETLINK_H
#define RDMAPMD_OS_NETLINK_H

#include <stdint.h>

#include <libmnl/libmnl.h>

/* A message with room for its fixed part and a few attributes. */
struct rdmapmd_netlink_request {
	struct nlmsghdr header;
	char room[64];
};

/* @flags is NLM_F_DUMP or NLM_F_ACK, so that the replies end. The fixed part is zeroed. */
#define RDMAPMD_NETLINK_REQUEST(type, flags, fixed_part)                                  \
	{                                                                                 \
		{                                                                         \
			NLMSG_LENGTH(sizeof(fixed_part)), (type), NLM_F_REQUEST | (flags) \
		}                                                                         \
	}

int rdmapmd_netlink_ask(int bus, const struct rdmapmd_netlink_request *request, mnl_cb_t on_reply,
			void *arg);

/* An attribute behind a fixed part of @offset bytes. If there is none: NULL, or 0. */
const struct nlattr *rdmapmd_netlink_find(const struct nlmsghdr *message, size_t offset,
					  uint16_t type);
uint32_t rdmapmd_netlink_u32(const struct nlmsghdr *message, size_t offset, uint16_t type);

/* Call @found for each RDMA port that has an interface in this network namespace. */
typedef void rdmapmd_port_found_t(const char *ibdev, uint32_t port, uint32_t ifindex, void *arg);
int rdmapmd_netlink_rdma_ports(rdmapmd_port_found_t *found, void *arg);

/* The bond or bridge that an interface belongs to, or 0. */
int rdmapmd_netlink_master(uint32_t ifindex, uint32_t *master);

#endif
