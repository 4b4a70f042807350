/* SPDX-License-Identifier: BSD-3-Clause */

#include "port.h"

#include <unistd.h>

#include "wire.h"

struct site site = {.client = -1};

/* Linux gives the port the interface's MTU plus room for the header and one VLAN tag. */
static bool
fits_mtu(const struct port *port, uint32_t length)
{
	return length <= port->interface.mtu + ETH_HLEN + VLAN_TAG_SIZE;
}

static const uint8_t *
pad(const uint8_t *frame, uint32_t *length, uint8_t padded[ETH_ZLEN])
{
	if (*length >= ETH_ZLEN)
		return frame;
	memset(padded, 0, ETH_ZLEN);
	memcpy(padded, frame, *length);
	*length = ETH_ZLEN;
	return padded;
}

static enum cast
cast_of(const uint8_t *mac)
{
	if (!is_multicast(mac))
		return UNICAST;
	return is_broadcast(mac) ? BROADCAST : MULTICAST;
}

static bool
has_address(const struct interface *interface, const uint8_t *mac)
{
	for (unsigned int i = 0; i < interface->address_count; i++)
		if (memcmp(interface->addresses[i], mac, ETH_ALEN) == 0)
			return true;
	return memcmp(interface->mac, mac, ETH_ALEN) == 0;
}

bool
interface_accepts(const struct interface *interface, const uint8_t *mac, bool trusted)
{
	if (trusted &&
	    (interface->promiscuity > 0 || (interface->all_multicast && is_multicast(mac))))
		return true;
	return is_broadcast(mac) || has_address(interface, mac);
}

void
write_tap(int tap, const uint8_t *frame, uint32_t length)
{
	/* This fails only while the interface is down, and then the frame is simply lost. */
	if (write(tap, frame, length) < 0)
		return;
}

void
port_receive(unsigned int number, const uint8_t *frame, uint32_t length)
{
	struct port *port = &shared->ports[number];
	enum function_kind function = shared->config.function;
	uint8_t padded[ETH_ZLEN];

	frame = pad(frame, &length, padded);
	if (!port->link_up) {
		port->counters.rx_dropped_link++;
		return;
	}
	port->counters.rx_frames++;
	port->counters.rx_bytes += length;
	if (!fits_mtu(port, length)) {
		port->counters.rx_dropped_oversize++;
	} else if (function != PHYSICAL_FUNCTION &&
		   !interface_accepts(&port->interface, frame, function == TRUSTED_VF)) {
		port->counters.rx_dropped_filter++;
	} else {
		add_frame(&port->traffic[RX][cast_of(frame)], length);
		site.steer(number, frame, length, FROM_WIRE);
	}
}

/* Returns true if the frame is for this function alone, and so stays off the wire. */
static bool
loop_back(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	bool own = !is_multicast(frame) && has_address(&shared->ports[number].interface, frame);
	bool mirrored = memcmp(frame, frame + ETH_ALEN, ETH_ALEN) == 0;

	if (own || is_multicast(frame) || (mirrored && !quirk(QUIRK_OWN_ADDRESS_LOOPBACK)))
		site.steer(number, frame, length, sender);
	return own;
}

static void
transmit(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	struct port *port = &shared->ports[number];
	uint8_t padded[ETH_ZLEN];

	/* A bond moves the queues of a member that has lost its link to the other one. */
	if (is_bonded(number) && sender != FROM_KERNEL && !port->link_up &&
	    shared->ports[number ^ 1].link_up)
		port = &shared->ports[number ^= 1];
	frame = pad(frame, &length, padded);
	if (!port->interface.up || !fits_mtu(port, length)) {
		port->counters.tx_dropped++;
		return;
	}
	add_frame(&port->traffic[TX][cast_of(frame)], length);
	if (port->local_loopback && loop_back(number, frame, length, sender))
		return;
	if (!port->link_up) {
		port->counters.tx_dropped++;
		return;
	}
	port->counters.tx_frames++;
	port->counters.tx_bytes += length;
	if (sender != FROM_KERNEL && wire_divert(number, frame, length))
		return;
	if (port->peer >= 0)
		port_receive(port->peer, frame, length);
	else if (site.to_wire != NULL)
		site.to_wire(number, frame, length);
	else
		write_tap(site.wire_taps[number], frame, length);
}

void
port_send(const struct source *source, unsigned int number, const uint8_t *data, uint32_t length)
{
	static uint8_t edited[MAX_EDITED_FRAME];
	struct rdmapmd_sim_frame frame = {data, length};

	if (site.steer_out(source, &frame, edited))
		transmit(number, frame.data, frame.length, source->sender);
	else
		shared->ports[number].counters.tx_dropped_rule++;
}

void
port_kill_contexts(unsigned int number)
{
	number = shared->ports[number].device;
	shared->ports[number].generation++;
	shared->ports[number].stalled = false;
	for (unsigned int i = 0; i < shared->config.port_count; i++)
		if (shared->ports[i].device == number)
			steering_remove_port(&shared->steering, i);
}
