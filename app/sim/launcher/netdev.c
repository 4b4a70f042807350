/* SPDX-License-Identifier: BSD-3-Clause */

#include "netdev.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/if_tun.h>

#include "bond.h"
#include "common/topology.h"
#include "rtnl.h"
#include "sysfs.h"
#include "util.h"

#define WIRE_MAC_BYTE 0xee
/* Above any port's, so that a test can send an oversize frame. */
#define WIRE_MTU 16384
/* Frames that a tap holds while the launcher waits for a CPU. */
#define TAP_QUEUE_LENGTH 32000

static unsigned int initial_mtu;
static int wire_indexes[MAX_PORTS];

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

	/* A bond gives every member its own address. */
	if (mac_byte == KERNEL_MAC_BYTE && is_bonded(number))
		mac[ETH_ALEN - 1] = 0;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%.15s",
		 interface_name(prefix, number).text);
	if (ioctl(tap, TUNSETIFF, &request) < 0)
		fail(EXIT_SETUP, "cannot create %s: %s", request.ifr_name, strerror(errno));

	int index = (int)if_nametoindex(request.ifr_name);
	struct nlmsghdr *header = rtnl_start_raising(index);

	mnl_attr_put(header, IFLA_ADDRESS, sizeof(mac), mac);
	mnl_attr_put_u32(header, IFLA_MTU, mtu);
	mnl_attr_put_u32(header, IFLA_TXQLEN, TAP_QUEUE_LENGTH);
	if (!rtnl_run(header, NULL, NULL))
		fail(EXIT_SETUP, "cannot set up %s: %s", request.ifr_name, strerror(errno));
	return index;
}

static void
set_carrier(unsigned int number, int on)
{
	ioctl(site.kernel_taps[number], TUNSETCARRIER, &on);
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

	if (shared->ports[number].removed || !rtnl_read_link(&now)) {
		known->up = false;
		return;
	}
	rtnl_read_addresses(&now);
	if (is_bonded(number))
		bond_impose(&now);
	else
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
	return !rtnl_read_link(&wire) || wire.up;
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
	rtnl_read_link(&settled);
	port->link_up = up;
	port->link_changes++;
}

void
netdev_refresh(void)
{
	rtnl_forget_changes();
	if (shared->config.host == HOST_BOND)
		bond_refresh();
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

	rtnl_run(rtnl_start(RTM_DELLINK, NLM_F_ACK, link), NULL, NULL);
}

void
netdev_restore(unsigned int number)
{
	struct port *port = &shared->ports[number];

	port->interface.index = create_interface(site.kernel_taps[number], "sim", number,
						 KERNEL_MAC_BYTE, initial_mtu);
	if (is_bonded(number))
		bond_join(port->interface.index, number == 0);
	rtnl_read_link(&port->interface);
	/* A new tap has its carrier on. */
	port->link_changes += !port->link_up;
	port->link_up = true;
}

int
netdev_create(unsigned int mtu)
{
	int changes = rtnl_open();

	initial_mtu = mtu;
	rtnl_run(rtnl_start_raising((int)if_nametoindex("lo")), NULL, NULL);
	if (shared->config.host == HOST_BOND)
		bond_create(mtu);
	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		site.kernel_taps[i] = open_tap();
		netdev_restore(i);
		site.wire_taps[i] = shared->ports[i].peer < 0 ? open_tap() : -1;
		if (site.wire_taps[i] >= 0)
			wire_indexes[i] = create_interface(site.wire_taps[i], "wire", i,
							   WIRE_MAC_BYTE, WIRE_MTU);
	}
	netdev_refresh();
	return changes;
}
