/* SPDX-License-Identifier: BSD-3-Clause */

#include "ethtool_link.h"

#include <errno.h>

#include <linux/capability.h>
#include <linux/ethtool.h>

#include "process.h"

#define MODE_WORDS ((__ETHTOOL_LINK_MODE_MASK_NBITS + 31) / 32)
#define MODULE_QSFP28 0x11
#define MODULE_VENDOR 148

/* The cable's far end accepts any of these, so the link takes the fastest on offer. */
static const struct {
	unsigned int bit;
	uint32_t speed;
} modes[] = {
	{ETHTOOL_LINK_MODE_1000baseKX_Full_BIT, 1000},
	{ETHTOOL_LINK_MODE_10000baseKR_Full_BIT, 10000},
	{ETHTOOL_LINK_MODE_25000baseCR_Full_BIT, 25000},
	{ETHTOOL_LINK_MODE_40000baseCR4_Full_BIT, 40000},
	{ETHTOOL_LINK_MODE_50000baseCR2_Full_BIT, 50000},
	{ETHTOOL_LINK_MODE_100000baseCR4_Full_BIT, PORT_SPEED_MBPS},
};

static void
set_bit(uint32_t *mask, unsigned int bit)
{
	mask[bit / 32] |= 1U << bit % 32;
}

static bool
has_bit(const uint32_t *mask, unsigned int bit)
{
	return (mask[bit / 32] >> bit % 32 & 1) != 0;
}

static bool
owns_cable(const struct port *port)
{
	return shared->config.function == PHYSICAL_FUNCTION && shared->config.host != HOST_SF &&
	       port->representor == 0;
}

static int
may_reach_cable(const struct port *port)
{
	if (!process_capable(CAP_NET_ADMIN))
		return -EPERM;
	return owns_cable(port) ? 0 : -EOPNOTSUPP;
}

static uint32_t
speed_of(const struct port *port)
{
	return port->ethtool.speed != 0 ? port->ethtool.speed : PORT_SPEED_MBPS;
}

static int
get_link_settings(const struct port *port, struct ethtool_link_settings *settings)
{
	bool size_agreed = settings->link_mode_masks_nwords == MODE_WORDS;

	if (port->representor > 0)
		return -EOPNOTSUPP;
	/* The caller first learns the size of the masks, from a negative answer. */
	*settings = (struct ethtool_link_settings){.cmd = ETHTOOL_GLINKSETTINGS,
						   .link_mode_masks_nwords = -MODE_WORDS};
	if (!size_agreed)
		return 0;
	settings->link_mode_masks_nwords = MODE_WORDS;
	settings->speed = port->link_up ? speed_of(port) : (uint32_t)SPEED_UNKNOWN;
	settings->duplex = port->link_up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->port = PORT_DA;
	settings->autoneg = port->ethtool.fixed ? AUTONEG_DISABLE : AUTONEG_ENABLE;

	/* Supported, advertised, and advertised by the partner. */
	uint32_t *supported = settings->link_mode_masks, *advertised = supported + MODE_WORDS;

	memset(supported, 0, sizeof(*supported) * 3 * MODE_WORDS);
	set_bit(supported, ETHTOOL_LINK_MODE_Autoneg_BIT);
	set_bit(supported, ETHTOOL_LINK_MODE_Pause_BIT);
	memcpy(advertised, supported, sizeof(*supported) * MODE_WORDS);
	for (unsigned int i = 0; i < ARRAY_SIZE(modes); i++) {
		set_bit(supported, modes[i].bit);
		if (port->ethtool.speed == 0 || has_bit(port->ethtool.advertised, modes[i].bit))
			set_bit(advertised, modes[i].bit);
	}
	if (owns_cable(port)) {
		set_bit(supported, ETHTOOL_LINK_MODE_FEC_NONE_BIT);
		set_bit(supported, ETHTOOL_LINK_MODE_FEC_BASER_BIT);
		set_bit(supported, ETHTOOL_LINK_MODE_FEC_RS_BIT);
	}
	return 0;
}

/* With negotiation the advertised modes count, and without it the speed. */
static int
set_link_settings(struct port *port, const struct ethtool_link_settings *settings)
{
	uint32_t offered[ARRAY_SIZE(port->ethtool.advertised)] = {0}, speed = 0;
	bool fixed = settings->autoneg == AUTONEG_DISABLE;

	if (settings->link_mode_masks_nwords != MODE_WORDS)
		return -EINVAL;
	for (unsigned int i = 0; i < ARRAY_SIZE(modes); i++) {
		if (fixed ? settings->speed == modes[i].speed
			  : has_bit(settings->link_mode_masks + MODE_WORDS, modes[i].bit)) {
			set_bit(offered, modes[i].bit);
			speed = modes[i].speed;
		}
	}
	if (speed == 0)
		return -EINVAL;
	memcpy(port->ethtool.advertised, offered, sizeof(offered));
	port->ethtool.speed = speed;
	port->ethtool.fixed = fixed;
	return 0;
}

static int
get_pause(const struct port *port, struct ethtool_pauseparam *pause)
{
	if (port->representor > 0)
		return -EOPNOTSUPP;
	*pause = (struct ethtool_pauseparam){ETHTOOL_GPAUSEPARAM, 0, port->pause[RX],
					     port->pause[TX]};
	return 0;
}

static int
set_pause(struct port *port, const struct ethtool_pauseparam *pause)
{
	if (pause->autoneg)
		return -EINVAL;
	port->pause[RX] = pause->rx_pause;
	port->pause[TX] = pause->tx_pause;
	return 0;
}

static int
get_fec(const struct port *port, struct ethtool_fecparam *fec)
{
	uint32_t usual = speed_of(port) >= 50000 ? ETHTOOL_FEC_RS : ETHTOOL_FEC_OFF;

	if (!owns_cable(port))
		return -EOPNOTSUPP;
	*fec = (struct ethtool_fecparam){
		.cmd = ETHTOOL_GFECPARAM,
		.active_fec = port->link_up ? port->ethtool.fec ?: usual : ETHTOOL_FEC_AUTO,
		.fec = port->ethtool.fec ?: ETHTOOL_FEC_AUTO,
	};
	return 0;
}

static int
set_fec(struct port *port, const struct ethtool_fecparam *fec)
{
	if (fec->fec == 0 || (fec->fec & ETHTOOL_FEC_NONE) != 0)
		return -EINVAL;
	if ((fec->fec & (fec->fec - 1)) != 0 || fec->fec >= ETHTOOL_FEC_LLRS)
		return -EOPNOTSUPP;
	port->ethtool.fec = fec->fec == ETHTOOL_FEC_AUTO ? 0 : fec->fec;
	return 0;
}

static int
get_module_info(struct ethtool_modinfo *info)
{
	info->type = ETH_MODULE_SFF_8636;
	info->eeprom_len = ETH_MODULE_SFF_8636_MAX_LEN;
	return 0;
}

/* A QSFP28 cable that tells only its kind and its vendor. */
static int
get_module_eeprom(struct ethtool_eeprom *eeprom)
{
	static const char vendor[] = "MODEL CABLE     ";
	uint8_t bytes[ETH_MODULE_SFF_8636_MAX_LEN] = {[0] = MODULE_QSFP28, [128] = MODULE_QSFP28};

	if (eeprom->len == 0 || (uint64_t)eeprom->offset + eeprom->len > sizeof(bytes))
		return -EINVAL;
	memcpy(bytes + MODULE_VENDOR, vendor, sizeof(vendor) - 1);
	memcpy(eeprom->data, bytes + eeprom->offset, eeprom->len);
	return 0;
}

int
ethtool_link_run(unsigned int number, void *request)
{
	struct port *port = &shared->ports[number];

	switch (*(uint32_t *)request) {
	case ETHTOOL_GLINKSETTINGS:
		return get_link_settings(port, request);
	case ETHTOOL_SLINKSETTINGS:
		return may_reach_cable(port) ?: set_link_settings(port, request);
	case ETHTOOL_GPAUSEPARAM:
		return get_pause(port, request);
	case ETHTOOL_SPAUSEPARAM:
		return may_reach_cable(port) ?: set_pause(port, request);
	case ETHTOOL_GFECPARAM:
		return get_fec(port, request);
	case ETHTOOL_SFECPARAM:
		return may_reach_cable(port) ?: set_fec(port, request);
	case ETHTOOL_GMODULEINFO:
		return may_reach_cable(port) ?: get_module_info(request);
	case ETHTOOL_GMODULEEEPROM:
		return may_reach_cable(port) ?: get_module_eeprom(request);
	default:
		return ETHTOOL_ASK_KERNEL;
	}
}
