/* SPDX-License-Identifier: BSD-3-Clause */

#include "vport.h"

#include "common/topology.h"
#include "events.h"

#define MAC_BASE 0x02000000af00

enum {
	VPORT_NUMBER = FIELD(0x50, 16),
	VPORT_ADMIN_STATE = FIELD(0x78, 4),
	VPORT_STATE = FIELD(0x7c, 4),

	QUERIED_CONTEXT = AT(0x80),
	MODIFIED_CONTEXT = AT(0x800),
	SELECT_UNICAST_LOOPBACK = FIELD(0x74, 1),
	SELECT_PROMISCUOUS = FIELD(0x7b, 1),
	SELECT_ADDRESSES = FIELD(0x7d, 1),

	INLINE_MODE = FIELD(0x5, 3),
	NO_MULTICAST_LOOPBACK = FIELD(0x1d, 1),
	NO_UNICAST_LOOPBACK = FIELD(0x1e, 1),
	SYSTEM_GUID = FIELD(0x140, 64),
	PORT_GUID = FIELD(0x180, 64),
	NODE_GUID = FIELD(0x1c0, 64),
	ALL_MULTICAST = FIELD(0x781, 1),
	PROMISCUOUS = FIELD(0x782, 1),
	LIST_TYPE = FIELD(0x785, 3),
	LIST_SIZE = FIELD(0x794, 12),
	PERMANENT_ADDRESS = FIELD(0x7b0, 48),
	LIST = AT(0x800),

	COUNTED_BROADCAST = AT(0x380),
	COUNTED_UNICAST = AT(0x480),
	COUNTED_MULTICAST = AT(0x580),
	COUNTED_PACKETS = FIELD(0x0, 64),
	COUNTED_BYTES = FIELD(0x40, 64),

	LAG_CREATED = AT(0x40),
	LAG_MODIFIED = AT(0x80),
	LAG_STATE = FIELD(0x1d, 3),
	LAG_SECOND_AFFINITY = FIELD(0x34, 4),
	LAG_FIRST_AFFINITY = FIELD(0x3c, 4),
};

enum {
	LIST_UNICAST,
	LIST_MULTICAST
};

void
vport_reset(struct function *function)
{
	struct port *port = function_port(function);

	port->interface = (struct interface){.mtu = ETH_DATA_LEN};
	put(port->interface.mac, FIELD(0, 48), MAC_BASE + function->number);
	port->local_loopback = false;
	function->unicast_count = 0;
	function->bonded = false;
}

void
vport_update_links(uint32_t wires_up)
{
	for (unsigned int i = 0; i < shared->config.port_count; i++) {
		struct port *port = &shared->ports[i];
		const struct port *peer = port->peer >= 0 ? &shared->ports[port->peer] : NULL;
		bool up =
			port->interface.up && !port->unplugged &&
			(peer != NULL ? peer->interface.up && !peer->unplugged : wires_up >> i & 1);

		if (up == port->link_up)
			continue;
		port->link_up = up;
		port->link_changes++;
		if (i < function_count)
			event_link(&functions[i], up);
	}
}

/* NULL for a vport with nothing behind it. */
static struct port *
named_port(const struct command *command)
{
	uint32_t vport = get(command->in, VPORT_NUMBER);
	int number = vport_port(command->function, vport == 0 ? VPORT_UPLINK : vport);

	return number >= 0 ? &shared->ports[number] : NULL;
}

enum status
query_vport_context(const struct command *command)
{
	const struct port *port = named_port(command);
	uint8_t *context = command->out + QUERIED_CONTEXT;

	if (port != function_port(command->function))
		return STATUS_OK;
	put(context, INLINE_MODE, nic_profile()->min_inline > 0);
	put(context, NO_MULTICAST_LOOPBACK, !port->local_loopback);
	put(context, NO_UNICAST_LOOPBACK, !port->local_loopback);
	put(context, SYSTEM_GUID, GUID_BASE);
	put(context, PORT_GUID, GUID_BASE + port_number(port));
	put(context, NODE_GUID, GUID_BASE + port_number(port));
	put(context, PERMANENT_ADDRESS, MAC_BASE + port_number(port));
	return STATUS_OK;
}

/* The interface's addresses are the unicast list, its own first, and then the multicast list. */
static enum status
set_addresses(const struct command *command, struct interface *interface)
{
	const uint8_t *context = command->in + MODIFIED_CONTEXT;
	struct function *function = command->function;
	uint32_t type = get(context, LIST_TYPE);
	uint32_t size = get(context, LIST_SIZE);
	unsigned int multicast = interface->address_count - function->unicast_count;

	if (type > LIST_MULTICAST)
		return STATUS_OK;
	if (size > 1U << (type == LIST_UNICAST ? LOG_MAX_UNICAST : LOG_MAX_MULTICAST))
		return refuse(STATUS_BAD_PARAMETER, "a vport's list of addresses is too long");
	if (type == LIST_UNICAST) {
		memmove(interface->addresses[size], interface->addresses[function->unicast_count],
			(size_t)multicast * ETH_ALEN);
		function->unicast_count = size;
	} else {
		multicast = size;
	}
	interface->address_count = function->unicast_count + multicast;
	for (size_t i = 0; i < size; i++)
		memcpy(interface->addresses[i +
					    (type == LIST_UNICAST ? 0 : function->unicast_count)],
		       context + LIST + 8 * i + 2, ETH_ALEN);
	if (function->unicast_count > 0)
		memcpy(interface->mac, interface->addresses[0], ETH_ALEN);
	return STATUS_OK;
}

enum status
modify_vport_context(const struct command *command)
{
	struct port *port = named_port(command);
	const uint8_t *context = command->in + MODIFIED_CONTEXT;

	if (port != function_port(command->function))
		return STATUS_OK;
	/* In switchdev mode each SQ has an e-switch rule, which takes its frames first. */
	if (get(command->in, SELECT_UNICAST_LOOPBACK) && shared->config.host != HOST_SWITCHDEV)
		port->local_loopback = !get(context, NO_UNICAST_LOOPBACK);
	if (get(command->in, SELECT_PROMISCUOUS)) {
		port->interface.promiscuity = get(context, PROMISCUOUS);
		port->interface.all_multicast = get(context, ALL_MULTICAST);
	}
	return get(command->in, SELECT_ADDRESSES) ? set_addresses(command, &port->interface)
						  : STATUS_OK;
}

enum status
query_vport_state(const struct command *command)
{
	const struct port *port = named_port(command);

	put(command->out, VPORT_ADMIN_STATE, port != NULL && port->interface.up);
	put(command->out, VPORT_STATE, port != NULL && port->link_up);
	return STATUS_OK;
}

/* A representor's interface sets the state of its VF's vport. */
enum status
modify_vport_state(const struct command *command)
{
	struct port *port = named_port(command);

	if (port != NULL && port->representor != 0) {
		port->interface.up = get(command->in, VPORT_ADMIN_STATE) != 0;
		port->interface.mtu = PORT_MAX_MTU;
	}
	return STATUS_OK;
}

enum status
query_vport_counter(const struct command *command)
{
	static const size_t places[CAST_COUNT] = {[UNICAST] = COUNTED_UNICAST,
						  [MULTICAST] = COUNTED_MULTICAST,
						  [BROADCAST] = COUNTED_BROADCAST};
	const struct port *port = named_port(command);

	for (size_t i = 0; port != NULL && i < 2 * (size_t)CAST_COUNT; i++) {
		/* What a representor receives, its VF has sent. */
		const struct volume *volume =
			&port->traffic[i % 2 != (port->representor != 0)][i / 2];
		uint8_t *counted = command->out + places[i / 2] + 16 * (i % 2);

		put(counted, COUNTED_PACKETS, volume->packets);
		put(counted, COUNTED_BYTES, volume->bytes);
	}
	return STATUS_OK;
}

static enum status
set_lag(struct function *function, const uint8_t *context)
{
	function->bonded = true;
	function->affinity[0] = get(context, LAG_FIRST_AFFINITY);
	function->affinity[1] = get(context, LAG_SECOND_AFFINITY);
	return STATUS_OK;
}

enum status
create_lag(const struct command *command)
{
	return set_lag(command->function, command->in + LAG_CREATED);
}

enum status
modify_lag(const struct command *command)
{
	return set_lag(command->function, command->in + LAG_MODIFIED);
}

enum status
query_lag(const struct command *command)
{
	put(command->out + LAG_CREATED, LAG_STATE, command->function->bonded);
	put(command->out + LAG_CREATED, LAG_FIRST_AFFINITY, command->function->affinity[0]);
	put(command->out + LAG_CREATED, LAG_SECOND_AFFINITY, command->function->affinity[1]);
	return STATUS_OK;
}

enum status
destroy_lag(const struct command *command)
{
	command->function->bonded = false;
	return STATUS_OK;
}
