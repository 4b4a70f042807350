/* SPDX-License-Identifier: BSD-3-Clause */

#include "port.h"

#include <unistd.h>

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

static void
add_frame(struct volume *volume, uint32_t length)
{
	volume->packets++;
	volume->bytes += length;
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

static bool
interface_accepts(const struct interface *interface, const uint8_t *mac, bool trusted)
{
	if (trusted &&
	    (interface->promiscuity > 0 || (interface->all_multicast && is_multicast(mac))))
		return true;
	return is_broadcast(mac) || has_address(interface, mac);
}

static void
deliver(const struct rule *rule, const struct packet *packet, uint32_t sender)
{
	const struct destination *destination = &rule->destination;
	uint8_t needed = is_multicast(packet->data) ? HEARS_OWN_MULTICAST : HEARS_OWN_UNICAST;

	if (destination->context == sender && !(destination->hears_own & needed))
		return;
	if (destination->client == site.client)
		site.deliver(rule->port, destination, rule->tag, packet);
	else if (!inbox_put(&shared->inboxes[destination->client], rule, packet))
		shared->ports[rule->port].counters.rx_dropped_backlog++;
}

static const struct rule *
next_equal(const struct rule *rule, const struct packet *packet)
{
	return steering_match(&shared->steering, rule->group, &packet->fields, rule);
}

/* Merged rules that name the same QP are one destination. */
static bool
repeats_destination(const struct rule *first, const struct rule *rule, const struct packet *packet)
{
	for (; first != rule; first = next_equal(first, packet))
		if (first->destination.context == rule->destination.context &&
		    first->destination.handle == rule->destination.handle)
			return true;
	return false;
}

static void
apply_rules(const struct rule *first, const struct packet *packet, uint32_t sender)
{
	for (const struct rule *rule = first; rule != NULL; rule = next_equal(rule, packet)) {
		if (rule->counter != 0)
			add_frame(&shared->flow_counters[rule->counter].volume, packet->length);
		if (!rule->drop && !repeats_destination(first, rule, packet))
			deliver(rule, packet, sender);
	}
	if (first->drop)
		shared->ports[first->port].counters.rx_dropped_rule++;
}

static void
write_tap(int tap, const uint8_t *frame, uint32_t length)
{
	/* This fails only while the interface is down, and then the frame is simply lost. */
	if (write(tap, frame, length) < 0)
		return;
}

static void
steer(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	const struct steering *steering = &shared->steering;
	struct port *port = &shared->ports[number];
	struct packet packet;
	int table_hit = -1;

	packet_parse(&packet, frame, length, false);
	for (unsigned int i = 0; i < steering->group_count[number]; i++) {
		uint16_t group = steering->order[number][i];
		int table = steering->groups[group].table;

		if (table == TABLE_LEFTOVERS && interface_accepts(&port->interface, frame, true))
			break;
		if (table == table_hit)
			continue;

		const struct rule *rule = steering_match(steering, group, &packet.fields, NULL);

		if (rule == NULL)
			continue;
		apply_rules(rule, &packet, sender);
		if (rule->drop || table >= TABLE_MULTICAST || table % 2 == 1)
			return;
		table_hit = table;
	}
	if (sender != FROM_KERNEL) {
		port->counters.rx_to_kernel++;
		write_tap(site.kernel_taps[number], frame, length);
	}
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
		steer(number, frame, length, FROM_WIRE);
	}
}

/* Returns true if the frame is for this function alone, and so stays off the wire. */
static bool
loop_back(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	bool own = !is_multicast(frame) && has_address(&shared->ports[number].interface, frame);

	if (own || is_multicast(frame) || memcmp(frame, frame + ETH_ALEN, ETH_ALEN) == 0)
		steer(number, frame, length, sender);
	return own;
}

void
port_transmit(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	struct port *port = &shared->ports[number];
	uint8_t padded[ETH_ZLEN];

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
	if (site.divert != NULL && site.divert(number, frame, length))
		return;
	if (port->peer >= 0)
		port_receive(port->peer, frame, length);
	else
		write_tap(site.wire_taps[number], frame, length);
}

void
port_update_loopback(unsigned int number)
{
	unsigned int contexts = 0;
	unsigned int qps = 0;

	for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
		contexts += shared->clients[i].objects[number][RDMAPMD_SIM_CONTEXT];
		qps += shared->clients[i].loopback_qps[number];
	}
	shared->ports[number].local_loopback = contexts > 1 || qps > 0;
}

void
port_kill_contexts(unsigned int number)
{
	shared->ports[number].generation++;
	shared->ports[number].stalled = false;
	steering_remove_port(&shared->steering, number);
}
