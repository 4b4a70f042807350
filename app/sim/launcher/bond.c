/* SPDX-License-Identifier: BSD-3-Clause */

#include "bond.h"

#include <errno.h>

#include "common/topology.h"
#include "rtnl.h"
#include "util.h"

static struct interface bond;

void
bond_refresh(void)
{
	bond.address_count = 0;
	bond.up = false;
	rtnl_read_link(&bond);
	rtnl_read_addresses(&bond);
}

static void
add_address(struct interface *interface, const uint8_t *mac)
{
	if (interface->address_count < MAX_ADDRESSES)
		memcpy(interface->addresses[interface->address_count++], mac, ETH_ALEN);
}

void
bond_impose(struct interface *member)
{
	static const uint8_t lacp[ETH_ALEN] = {0x01, 0x80, 0xc2, 0, 0, 0x02};

	if (member->mtu != bond.mtu) {
		struct nlmsghdr *header = rtnl_start(
			RTM_SETLINK, NLM_F_ACK, (struct ifinfomsg){.ifi_index = member->index});

		mnl_attr_put_u32(header, IFLA_MTU, bond.mtu);
		rtnl_run(header, NULL, NULL);
	}
	member->mtu = bond.mtu;
	member->up &= bond.up;
	member->promiscuity = bond.promiscuity;
	member->all_multicast = bond.all_multicast;
	memcpy(member->mac, bond.mac, ETH_ALEN);
	add_address(member, lacp);
	for (unsigned int i = 0; i < bond.address_count; i++)
		add_address(member, bond.addresses[i]);
}

void
bond_create(unsigned int mtu)
{
	struct nlmsghdr *header =
		rtnl_start(RTM_NEWLINK, NLM_F_ACK | NLM_F_CREATE,
			   (struct ifinfomsg){.ifi_flags = IFF_UP, .ifi_change = IFF_UP});
	uint8_t mac[ETH_ALEN] = {0x02, 0, 0, 0, KERNEL_MAC_BYTE, 0};

	mnl_attr_put_strz(header, IFLA_IFNAME, BOND_NAME);
	mnl_attr_put(header, IFLA_ADDRESS, sizeof(mac), mac);
	mnl_attr_put_u32(header, IFLA_MTU, mtu);

	struct nlattr *info = mnl_attr_nest_start(header, IFLA_LINKINFO);

	mnl_attr_put_strz(header, IFLA_INFO_KIND, "bridge");

	struct nlattr *data = mnl_attr_nest_start(header, IFLA_INFO_DATA);

	/* A bridge that snoops announces itself. */
	mnl_attr_put_u8(header, IFLA_BR_MCAST_SNOOPING, false);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
	if (!rtnl_run(header, NULL, NULL))
		fail(EXIT_SETUP, "cannot create " BOND_NAME ": %s. Load the bridge module.",
		     strerror(errno));
	bond.index = (int)if_nametoindex(BOND_NAME);
}

void
bond_join(int index, bool sends)
{
	struct nlmsghdr *header = rtnl_start_raising(index);

	mnl_attr_put_u32(header, IFLA_MASTER, bond.index);

	bool joined = rtnl_run(header, NULL, NULL);

	header = rtnl_start(RTM_SETLINK, NLM_F_ACK,
			    (struct ifinfomsg){.ifi_family = AF_BRIDGE, .ifi_index = index});

	struct nlattr *settings = mnl_attr_nest_start(header, IFLA_PROTINFO);

	mnl_attr_put_u8(header, IFLA_BRPORT_ISOLATED, true);
	mnl_attr_put_u8(header, IFLA_BRPORT_LEARNING, false);
	mnl_attr_put_u8(header, IFLA_BRPORT_UNICAST_FLOOD, sends);
	mnl_attr_put_u8(header, IFLA_BRPORT_MCAST_FLOOD, sends);
	mnl_attr_put_u8(header, IFLA_BRPORT_BCAST_FLOOD, sends);
	mnl_attr_nest_end(header, settings);
	if (!joined || !rtnl_run(header, NULL, NULL))
		fail(EXIT_SETUP, "cannot add a port to " BOND_NAME ": %s", strerror(errno));
}
