/* SPDX-License-Identifier: BSD-3-Clause */

/* The launcher's routing netlink sockets. One request is built and run at a time. */
#ifndef SIM_RTNL_H
#define SIM_RTNL_H

#include "core/shared.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

/* Returns a socket that is readable when any interface has changed. */
int rtnl_open(void);
void rtnl_forget_changes(void);

struct nlmsghdr *rtnl_start(uint16_t type, uint16_t flags, struct ifinfomsg link);

/* A request that brings an interface up. */
struct nlmsghdr *rtnl_start_raising(int index);

/* Sets errno if it returns false. */
bool rtnl_run(const struct nlmsghdr *header, mnl_cb_t on_reply, void *argument);

/* Both go by the interface's index. */
bool rtnl_read_link(struct interface *interface);
void rtnl_read_addresses(struct interface *interface);

#endif
