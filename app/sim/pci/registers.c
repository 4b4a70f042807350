/* SPDX-License-Identifier: BSD-3-Clause */

#include "registers.h"

#define FRAME_OVERHEAD (ETH_HLEN + VLAN_TAG_SIZE + ETH_FCS_LEN)

enum {
	PMLP = 0x5002,
	PMTU = 0x5003,
	PTYS = 0x5004,
	PAOS = 0x5006,
	PFCC = 0x5007,
	PPCNT = 0x5008,
	PPLM = 0x5023,
	PCAM = 0x507f,
	MCIA = 0x9014,
};

enum {
	REGISTER_ID = FIELD(0x50, 16),
	REGISTER_DATA = AT(0x80),

	PMLP_LANES = FIELD(0x18, 8),
	PMTU_MAX = FIELD(0x20, 16),
	PMTU_ADMIN = FIELD(0x40, 16),
	PMTU_OPERATIONAL = FIELD(0x60, 16),
	PTYS_FIXED = FIELD(0x1, 1),
	PTYS_CAN_FIX = FIELD(0x2, 1),
	PTYS_CAPABLE = FIELD(0x60, 32),
	PTYS_ADMIN = FIELD(0xc0, 32),
	PTYS_OPERATIONAL = FIELD(0x120, 32),
	PAOS_ADMIN = FIELD(0x14, 4),
	PAOS_OPERATIONAL = FIELD(0x1c, 4),
	PFCC_TX = FIELD(0x40, 1),
	PFCC_RX = FIELD(0x60, 1),
	PPCNT_GROUP = FIELD(0x1a, 6),
	PPCNT_COUNTERS = AT(0x40),
	PPLM_ACTIVE = FIELD(0x68, 24),
	PPLM_CAPABLE = FIELD(0x90, 16),
	PPLM_ADMIN = FIELD(0xb0, 16),
	PCAM_HAS_PPLM = FIELD(0x9c, 1),
	PCAM_HAS_PPCNT = FIELD(0xb7, 1),
	MCIA_PAGE = FIELD(0x28, 8),
	MCIA_ADDRESS = FIELD(0x30, 16),
	MCIA_SIZE = FIELD(0x50, 16),
	MCIA_DATA = AT(0x80),
};

enum {
	PAOS_UP = 1,
	PAOS_DOWN = 2,
	GROUP_IEEE_802_3 = 0,
	GROUP_RFC_2863 = 1,
	MODIFIER_WRITE = 0,
	QSFP28 = 0x11,
};

/* Bits of PTYS, fastest first: 100G CR4, 50G CR2, 40G CR4, 25G CR, 10G KR and 1G KX. */
static const uint32_t link_modes[] = {1 << 20, 1 << 30, 1 << 6, 1 << 27, 1 << 4, 1 << 1};

/* A read gets a copy of the request in `out`. */
struct register_access {
	struct function *function;
	struct port *port;
	const uint8_t *in; /* NULL for a read. */
	uint8_t *out;
};

static enum status
access_mtu(const struct register_access *access)
{
	struct interface *interface = &access->port->interface;

	if (access->in != NULL) {
		uint32_t mtu = get(access->in, PMTU_ADMIN) - FRAME_OVERHEAD;

		if (mtu > PORT_MAX_MTU)
			return refuse(STATUS_BAD_PARAMETER, "the port has no such MTU");
		interface->mtu = mtu;
	}
	put(access->out, PMTU_MAX, PORT_MAX_MTU + FRAME_OVERHEAD);
	put(access->out, PMTU_ADMIN, interface->mtu + FRAME_OVERHEAD);
	put(access->out, PMTU_OPERATIONAL, interface->mtu + FRAME_OVERHEAD);
	return STATUS_OK;
}

/* An index of link_modes. */
static unsigned int
fastest_mode(const struct function *function)
{
	unsigned int mode = 0;

	while (function->speeds != 0 && mode < ARRAY_SIZE(link_modes) &&
	       !(function->speeds & link_modes[mode]))
		mode++;
	return mode;
}

static enum status
access_speed(const struct register_access *access)
{
	uint32_t *allowed = &access->function->speeds;
	uint32_t capable = 0;
	unsigned int fastest;

	if (access->in != NULL) {
		*allowed = get(access->in, PTYS_ADMIN);
		access->port->ethtool.fixed = get(access->in, PTYS_FIXED);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(link_modes); i++)
		capable |= link_modes[i];
	fastest = fastest_mode(access->function);
	put(access->out, PTYS_FIXED, access->port->ethtool.fixed);
	put(access->out, PTYS_CAN_FIX, 1);
	put(access->out, PTYS_CAPABLE, capable);
	put(access->out, PTYS_ADMIN, *allowed != 0 ? *allowed : capable);
	put(access->out, PTYS_OPERATIONAL,
	    access->port->link_up && fastest < ARRAY_SIZE(link_modes) ? link_modes[fastest] : 0);
	return STATUS_OK;
}

static enum status
access_state(const struct register_access *access)
{
	if (access->in != NULL)
		access->port->interface.up = get(access->in, PAOS_ADMIN) == PAOS_UP;
	put(access->out, PAOS_ADMIN, access->port->interface.up ? PAOS_UP : PAOS_DOWN);
	put(access->out, PAOS_OPERATIONAL, access->port->link_up ? PAOS_UP : PAOS_DOWN);
	return STATUS_OK;
}

static enum status
access_pause(const struct register_access *access)
{
	bool *pause = access->port->pause;

	if (access->in != NULL) {
		pause[RX] = get(access->in, PFCC_RX);
		pause[TX] = get(access->in, PFCC_TX);
	}
	put(access->out, PFCC_RX, pause[RX]);
	put(access->out, PFCC_TX, pause[TX]);
	return STATUS_OK;
}

/* Four bits each for 100G, 50G, 25G, and 10G with 40G: no FEC, Firecode and Reed-Solomon. */
static enum status
access_fec(const struct register_access *access)
{
	enum {
		CAPABLE = 0x5773,
		NO_FEC = 1,
		REED_SOLOMON = 4
	};
	static const uint8_t shifts[ARRAY_SIZE(link_modes) + 1] = {12, 8, 0, 4};
	unsigned int shift = shifts[fastest_mode(access->function)];

	if (access->in != NULL)
		access->function->fec = get(access->in, PPLM_ADMIN);

	uint32_t chosen = access->function->fec >> shift & 0xf;

	put(access->out, PPLM_CAPABLE, CAPABLE);
	put(access->out, PPLM_ADMIN, access->function->fec);
	put(access->out, PPLM_ACTIVE, chosen ?: shift >= 8 ? REED_SOLOMON : NO_FEC);
	return STATUS_OK;
}

static enum status
read_counters(const struct register_access *access)
{
	const struct rdmapmd_sim_counters *counters = &access->port->counters;
	uint32_t group = get(access->out, PPCNT_GROUP);
	uint8_t *set = access->out + PPCNT_COUNTERS;

	if (group == GROUP_IEEE_802_3) {
		put(set, FIELD(0x0, 64), counters->tx_frames);
		put(set, FIELD(0x40, 64), counters->rx_frames);
		put(set, FIELD(0x100, 64), counters->tx_bytes + counters->tx_frames * ETH_FCS_LEN);
		put(set, FIELD(0x140, 64), counters->rx_bytes + counters->rx_frames * ETH_FCS_LEN);
		put(set, FIELD(0x300, 64), counters->rx_dropped_oversize);
	} else if (group == GROUP_RFC_2863) {
		put(set, FIELD(0x80, 64), counters->rx_dropped_backlog);
		put(set, FIELD(0x1c0, 64), counters->tx_dropped);
	}
	return STATUS_OK;
}

/* A QSFP28 module that says only what it is. */
static enum status
read_module(const struct register_access *access)
{
	static const char page[256] = {QSFP28,	    0x07, [128] = QSFP28,
				       [148] = 'M', 'O',  'D',
				       'E',	    'L',  ' ',
				       'C',	    'A',  'B',
				       'L',	    'E',  ' ',
				       ' ',	    ' ',  ' ',
				       ' '};
	uint32_t address = get(access->out, MCIA_ADDRESS);

	for (uint32_t i = 0; i < get(access->out, MCIA_SIZE); i++)
		if (get(access->out, MCIA_PAGE) == 0 && address + i < sizeof(page))
			access->out[MCIA_DATA + i] = page[address + i];
	return STATUS_OK;
}

/* Linux reads many other registers, and is content with zeros. */
enum status
access_register(const struct command *command)
{
	struct register_access access = {command->function, function_port(command->function), NULL,
					 command->out + REGISTER_DATA};

	if (command->modifier == MODIFIER_WRITE)
		access.in = command->in + REGISTER_DATA;
	memcpy(access.out, command->in + REGISTER_DATA, 16);
	switch (get(command->in, REGISTER_ID)) {
	case PMTU:
		return access_mtu(&access);
	case PTYS:
		return access_speed(&access);
	case PAOS:
		return access_state(&access);
	case PFCC:
		return access_pause(&access);
	case PPLM:
		return access_fec(&access);
	case PPCNT:
		return read_counters(&access);
	case MCIA:
		return read_module(&access);
	case PMLP:
		put(access.out, PMLP_LANES, 4);
		return STATUS_OK;
	case PCAM:
		put(access.out, PCAM_HAS_PPLM, 1);
		put(access.out, PCAM_HAS_PPCNT, 1);
		return STATUS_OK;
	default:
		return STATUS_OK;
	}
}
