/* SPDX-License-Identifier: BSD-3-Clause */

#include "steer.h"

#include "core/wire.h"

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
apply_rules(const struct rule *first, uint32_t tag, const struct packet *packet,
	    const struct packet *edited, uint32_t sender)
{
	bool missed = false;

	for (const struct rule *rule = first; rule != NULL; rule = next_equal(rule, packet)) {
		if (rule->counter != 0)
			add_frame(&shared->flow_counters[rule->counter], packet->length);
		missed |= rule->default_miss;
		if (!rule->drop && !rule->default_miss && !repeats_destination(first, rule, packet))
			deliver(rule, tag, edited, sender);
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

static bool
traps(const struct rule *rule)
{
	return rule->drop || rule->table >= TABLE_MULTICAST || rule->table % 2 == 1 ||
	       quirk(QUIRK_DONT_TRAP_TRAPS);
}

static const struct rule *
search(unsigned int port, unsigned int *at, const struct packet *packet)
{
	return steering_search(&shared->steering, port, at, &packet->fields,
			       quirk(QUIRK_REVERSED_GROUPS));
}

void
steer(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender)
{
	static uint8_t buffer[MAX_EDITED_FRAME];
	struct port *port = &shared->ports[number];
	struct packet packets[2];
	struct packet *packet = packets;
	const struct rule *rule;
	bool missed = false;
	uint32_t tag = 0;

	packet_parse(packet, frame, length, 0);
	for (unsigned int at = 0; (rule = search(port->tables, &at, packet)) != NULL;) {
		if (rule->table >= TABLE_EGRESS ||
		    (rule->table == TABLE_LEFTOVERS && kernel_takes(&port->interface, packet)))
			break;
		if (missed && rule->table != TABLE_LEFTOVERS)
			continue;
		/* A frame that goes on keeps its tag, unless a later rule has one. */
		if (rule->tag != 0)
			tag = rule->tag;

		const struct packet *matched = packet;

		if (rule->reformat != 0 || rule->rewrite != 0) {
			packet = &packets[packet == packets];
			*packet = *matched;
			edits_apply(edit_at(rule->reformat), edit_at(rule->rewrite), packet,
				    buffer);
		}
		missed = apply_rules(rule, tag, matched, packet, sender);
		if (missed ? quirk(QUIRK_MISS_DROPS) : traps(rule))
			return;
	}
	if (sender == FROM_KERNEL)
		return;
	port->counters.rx_to_kernel++;
	if (!wire_divert(TO_KERNEL(number), packet->data, packet->length))
		write_tap(site.kernel_taps[number], packet->data, packet->length);
}

bool
steer_out(const struct source *source, struct rdmapmd_sim_frame *frame,
	  uint8_t buffer[MAX_EDITED_FRAME])
{
	const struct steering *steering = &shared->steering;
	const uint16_t *order = steering->order[source->function];
	unsigned int count = steering->group_count[source->function];
	unsigned int at = count;
	struct packet packet;

	while (at > 0 && steering->groups[order[at - 1]].table >= TABLE_EGRESS)
		at--;
	if (at == count)
		return true;
	packet_parse(&packet, frame->data, frame->length, 0);
	match_set_source_sqn(&packet.fields, source->queue_number);

	const struct rule *rule = search(source->function, &at, &packet);

	if (rule == NULL)
		return true;
	edits_apply(edit_at(rule->reformat), edit_at(rule->rewrite), &packet, buffer);
	*frame = (struct rdmapmd_sim_frame){packet.data, packet.length};
	return !rule->drop;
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
