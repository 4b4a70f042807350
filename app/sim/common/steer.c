/* SPDX-License-Identifier: BSD-3-Clause */

#include "steer.h"

void (*steer_deliver)(unsigned int port, const struct destination *destination, uint32_t tag,
		      const struct packet *packet);

static void
deliver(const struct rule *rule, uint32_t tag, const struct packet *packet, uint32_t sender)
{
	const struct destination *destination = &rule->destination;
	uint8_t needed = is_multicast(packet->data) ? HEARS_OWN_MULTICAST : HEARS_OWN_UNICAST;

	if (destination->context == sender && !(destination->hears_own & needed))
		return;
	if (destination->client == site.client)
		steer_deliver(rule->port, destination, tag, packet);
	else if (!inbox_put(&shared->inboxes[destination->client], rule, tag, packet))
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

/* Returns true if one of them hands the frame to the kernel's tables. */
static bool
apply_rules(const struct rule *first, uint32_t tag, const struct packet *packet, uint32_t sender)
{
	bool missed = false;

	for (const struct rule *rule = first; rule != NULL; rule = next_equal(rule, packet)) {
		if (rule->counter != 0)
			add_frame(&shared->flow_counters[rule->counter].volume, packet->length);
		missed |= rule->default_miss;
		if (!rule->drop && !rule->default_miss && !repeats_destination(first, rule, packet))
			deliver(rule, tag, packet, sender);
	}
	if (first->drop)
		shared->ports[first->port].counters.rx_dropped_rule++;
	return missed;
}

/* Linux's VLAN filter comes before its addresses, and the model's interface has joined no VLAN. */
static bool
kernel_takes(const struct interface *interface, const struct packet *packet)
{
	if (packet->fields.outer.has_vlan || packet->fields.outer.has_service_vlan)
		return interface->promiscuity > 0;
	return interface_accepts(interface, packet->data, true);
}

void
steer(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	const struct steering *steering = &shared->steering;
	struct port *port = &shared->ports[number];
	unsigned int tables = port->tables;
	struct packet packet;
	int table_hit = -1;
	uint32_t tag = 0;

	packet_parse(&packet, frame, length, false);
	for (unsigned int i = 0; i < steering->group_count[tables]; i++) {
		uint16_t group = steering->order[tables][i];
		int table = steering->groups[group].table;

		if (table == TABLE_LEFTOVERS && kernel_takes(&port->interface, &packet))
			break;
		if (table <= table_hit)
			continue;

		const struct rule *rule = steering_match(steering, group, &packet.fields, NULL);

		if (rule == NULL)
			continue;
		/* A frame that goes on keeps its tag, unless a later rule has one. */
		if (rule->tag != 0)
			tag = rule->tag;
		if (apply_rules(rule, tag, &packet, sender)) {
			table_hit = TABLE_MULTICAST;
			continue;
		}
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
port_update_loopback(unsigned int number)
{
	unsigned int contexts = 0;
	unsigned int qps = 0;

	for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
		contexts += shared->clients[i].objects[number][RDMAPMD_SIM_CONTEXT];
		qps += shared->clients[i].loopback_qps[number];
	}
	for (struct port *port = shared->ports; port < shared->ports + MAX_PORTS; port++)
		if (port->device == number)
			port->local_loopback = contexts > 1 || qps > 0;
}
