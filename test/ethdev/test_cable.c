/* SPDX-License-Identifier: BSD-3-Clause */

/* The link's speed, its FEC and its module. */

#include <dlfcn.h>
#include <linux/capability.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "observe.h"

#define SPEED(name) RTE_ETH_LINK_SPEED_##name
#define FEC(name) RTE_ETH_FEC_MODE_CAPA_MASK(name)

/* No modelled NIC is that fast, so the kernel's answer is given one more link mode. */
static struct {
	unsigned int mode;
	uint32_t mbps;
} faster;

int
ioctl(int fd, unsigned long command, ...)
{
	int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
	struct ethtool_link_settings *link;
	struct ifreq *request;
	va_list arguments;
	int result;

	va_start(arguments, command);
	request = va_arg(arguments, void *);
	va_end(arguments);
	result = next(fd, command, request);
	if (result != 0 || command != SIOCETHTOOL || faster.mode == 0)
		return result;
	link = (void *)request->ifr_data;
	if (link->cmd == ETHTOOL_GLINKSETTINGS && link->link_mode_masks_nwords > 0) {
		link->link_mode_masks_nwords = 4;
		memset(link->link_mode_masks, 0, 3 * 4 * sizeof(uint32_t));
		link->link_mode_masks[faster.mode / 32] = 1u << faster.mode % 32;
		link->speed = faster.mbps;
	}
	return 0;
}

static struct rte_eth_link
link_of(const struct port *port)
{
	struct rte_eth_link link;

	assert_eventually(rte_eth_link_get_nowait(port->id, &link) == 0 && link.link_status);
	return link;
}

static uint32_t
fec_of(const struct port *port)
{
	uint32_t mode;

	link_of(port);
	assert_ok(rte_eth_fec_get(port->id, &mode));
	return mode;
}

static void
speeds_above_200g_are_told(void **state __rte_unused)
{
	static const uint32_t cases[][3] = {
		{ETHTOOL_LINK_MODE_400000baseCR8_Full_BIT, 400000, 1u << 16},
		{ETHTOOL_LINK_MODE_400000baseKR4_Full_BIT, 400000, 1u << 16},
		{93, 800000, 1u << 17},
		{120, 800000, 1u << 17},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct port *port;

		faster.mode = cases[i][0];
		faster.mbps = cases[i][1];
		port = port_probe(&(struct port_config){0});
		assert_int_equal(link_of(port).link_speed, cases[i][1]);
		assert_int_equal(port_info(port).speed_capa, cases[i][2]);
		port_close(port);
	}
	faster.mode = 0;
}

static void
a_speed_is_fixed_or_negotiated_and_put_back(void **state __rte_unused)
{
	static const uint32_t cases[][3] = {
		{SPEED(FIXED) | SPEED(25G), 25000, RTE_ETH_LINK_FIXED},
		{SPEED(10G) | SPEED(40G), 40000, RTE_ETH_LINK_AUTONEG},
		{SPEED(AUTONEG), 100000, RTE_ETH_LINK_AUTONEG},
		{SPEED(FIXED) | SPEED(10G), 10000, RTE_ETH_LINK_FIXED},
	};
	struct port *port = port_probe(&(struct port_config){0});

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		port->config.conf.link_speeds = cases[i][0];
		port_configure(port);
		port_start(port);
		assert_int_equal(link_of(port).link_speed, cases[i][1]);
		assert_int_equal(link_of(port).link_autoneg, cases[i][2]);
		assert_traffic_flows(port);
		port_stop(port);
	}
	port_close(port);
	port = port_open(&(struct port_config){0});
	assert_int_equal(link_of(port).link_speed, 100000);
	assert_int_equal(link_of(port).link_autoneg, RTE_ETH_LINK_AUTONEG);
}

static int
try_speeds(struct port *port, uint32_t speeds)
{
	port->config.conf.link_speeds = speeds;
	return port_try_configure(port);
}

static void
a_speed_that_cannot_be_had_leaves_the_link_as_it_is(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});

	log_echo(false);
	assert_ok(try_speeds(port, SPEED(FIXED) | SPEED(200G)));
	assert_ok(try_speeds(port, SPEED(FIXED) | SPEED(10G) | SPEED(25G)));
	assert_ok(try_speeds(port, SPEED(FIXED)));
	assert_int_equal(log_count("speed_capa"), 3);
	assert_ok(rdmapmd_sim_set_capability(CAP_NET_ADMIN, false));
	assert_ok(try_speeds(port, SPEED(FIXED) | SPEED(10G)));
	/* The link runs at this one already. */
	assert_ok(try_speeds(port, SPEED(FIXED) | SPEED(100G)));
	assert_int_equal(log_count("CAP_NET_ADMIN"), 1);
	port_start(port);
	assert_int_equal(link_of(port).link_speed, 100000);
	port_stop(port);
	assert_ok(try_speeds(port, SPEED(FIXED) | SPEED(100G)));
}

static void
fec_modes_are_listed_for_each_speed(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	const uint32_t always = FEC(AUTO) | FEC(NOFEC);
	const struct rte_eth_fec_capa expected[] = {
		{10000, always | FEC(BASER)}, {25000, always | FEC(BASER) | FEC(RS)},
		{40000, always | FEC(BASER)}, {50000, always | FEC(BASER) | FEC(RS)},
		{100000, always | FEC(RS)},
	};
	struct rte_eth_fec_capa listed[RTE_DIM(expected)] = {0};

	assert_int_equal(rte_eth_fec_get_capability(port->id, NULL, 0), RTE_DIM(expected));
	assert_int_equal(rte_eth_fec_get_capability(port->id, listed, 1), RTE_DIM(expected));
	assert_int_equal(listed[1].speed, 0);
	assert_int_equal(rte_eth_fec_get_capability(port->id, listed, RTE_DIM(listed)),
			 RTE_DIM(expected));
	assert_memory_equal(listed, expected, sizeof(expected));
}

static void
fec_is_set_and_put_back(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	uint32_t mode;

	log_echo(false);
	assert_int_equal(fec_of(port), FEC(RS));
	port_stop(port);
	assert_ok(rte_eth_fec_get(port->id, &mode));
	assert_int_equal(mode, FEC(AUTO));
	port_start(port);
	assert_ok(rte_eth_fec_set(port->id, FEC(NOFEC)));
	assert_int_equal(fec_of(port), FEC(NOFEC));
	assert_int_equal(rte_eth_fec_set(port->id, FEC(AUTO) | FEC(BASER)), -EINVAL);
	assert_int_equal(rte_eth_fec_set(port->id, 1u << 20), -EINVAL);
	assert_int_equal(fec_of(port), FEC(NOFEC));
	port_close(port);
	assert_int_equal(fec_of(port_open(&(struct port_config){0})), FEC(RS));
}

static void
of_several_fec_modes_one_that_suits_the_speed_is_set(void **state __rte_unused)
{
	static const uint32_t cases[][3] = {
		{SPEED(100G), FEC(AUTO) | FEC(RS), FEC(RS)},
		{SPEED(100G), FEC(AUTO) | FEC(NOFEC), FEC(NOFEC)},
		{SPEED(100G), FEC(AUTO) | FEC(NOFEC) | FEC(RS), FEC(AUTO)},
		{SPEED(25G), FEC(AUTO) | FEC(BASER) | FEC(RS), FEC(RS)},
		{SPEED(40G), FEC(BASER) | FEC(RS), FEC(BASER)},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct port *port =
			port_open(&(struct port_config){.conf.link_speeds = cases[i][0]});
		uint32_t configured;

		link_of(port);
		assert_ok(rte_eth_fec_set(port->id, cases[i][1]));
		port_stop(port);
		assert_ok(rte_eth_fec_get(port->id, &configured));
		assert_int_equal(configured, cases[i][2]);
		port_close(port);
	}
}

static void
the_module_s_eeprom_is_read(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});
	uint8_t all[RTE_ETH_MODULE_SFF_8636_MAX_LEN];
	struct rte_eth_dev_module_info module;
	char vendor[12] = "";
	struct rte_dev_eeprom_info part = {vendor, 148, 11}, whole = {all, 0, sizeof(all)};

	log_echo(false);
	assert_ok(rte_eth_dev_get_module_info(port->id, &module));
	assert_int_equal(module.type, RTE_ETH_MODULE_SFF_8636);
	assert_int_equal(module.eeprom_len, sizeof(all));
	assert_ok(rte_eth_dev_get_module_eeprom(port->id, &whole));
	assert_int_equal(all[0], 0x11);
	assert_ok(rte_eth_dev_get_module_eeprom(port->id, &part));
	assert_string_equal(vendor, "MODEL CABLE");
	part.offset = sizeof(all) - 10;
	assert_int_equal(rte_eth_dev_get_module_eeprom(port->id, &part), -EINVAL);
	part.offset = UINT32_MAX;
	assert_int_equal(rte_eth_dev_get_module_eeprom(port->id, &part), -EINVAL);
	assert_logged("has 640 bytes");
}

static void
without_privilege_fec_can_be_read_but_not_set_and_the_module_not_read(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_eth_dev_module_info module;

	log_echo(false);
	assert_ok(rdmapmd_sim_set_capability(CAP_NET_ADMIN, false));
	assert_int_equal(fec_of(port), FEC(RS));
	assert_int_equal(rte_eth_fec_set(port->id, FEC(NOFEC)), -EPERM);
	assert_int_equal(rte_eth_dev_get_module_info(port->id, &module), -EPERM);
	assert_int_equal(log_count("CAP_NET_ADMIN"), 2);
}

HARNESS_MAIN(TEST(speeds_above_200g_are_told), TEST(a_speed_is_fixed_or_negotiated_and_put_back),
	     TEST(a_speed_that_cannot_be_had_leaves_the_link_as_it_is),
	     TEST(fec_modes_are_listed_for_each_speed), TEST(fec_is_set_and_put_back),
	     TEST(of_several_fec_modes_one_that_suits_the_speed_is_set),
	     TEST(the_module_s_eeprom_is_read),
	     TEST(without_privilege_fec_can_be_read_but_not_set_and_the_module_not_read))
