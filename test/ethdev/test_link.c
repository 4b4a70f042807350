/* SPDX-License-Identifier: BSD-3-Clause */

/* The link, the MTU and flow control, which belong to the kernel's interface. */

#include <linux/capability.h>
#include <stdatomic.h>
#include <string.h>

#include "kernel.h"
#include "observe.h"

static struct rte_eth_link
link_of(const struct port *port)
{
	struct rte_eth_link link;

	assert_ok(rte_eth_link_get_nowait(port->id, &link));
	return link;
}

static uint16_t
mtu_of(const struct port *port)
{
	uint16_t mtu;

	assert_ok(rte_eth_dev_get_mtu(port->id, &mtu));
	return mtu;
}

static struct rte_eth_fc_conf
flow_control_of(const struct port *port)
{
	struct rte_eth_fc_conf conf;

	assert_ok(rte_eth_dev_flow_ctrl_get(port->id, &conf));
	return conf;
}

static int
set_flow_control(const struct port *port, enum rte_eth_fc_mode mode)
{
	struct rte_eth_fc_conf conf = flow_control_of(port);

	conf.mode = mode;
	return rte_eth_dev_flow_ctrl_set(port->id, &conf);
}

static void
the_link_tells_its_speed_and_abilities(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct rte_eth_link link = link_of(port);

	assert_int_equal(link.link_status, RTE_ETH_LINK_UP);
	assert_int_equal(link.link_speed, RTE_ETH_SPEED_NUM_100G);
	assert_int_equal(link.link_duplex, RTE_ETH_LINK_FULL_DUPLEX);
	assert_true(port_info(port).speed_capa & RTE_ETH_LINK_SPEED_100G);
	assert_false(port_info(port).speed_capa & RTE_ETH_LINK_SPEED_10M);
}

static void
the_link_follows_the_cable(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	rdmapmd_sim_set_link(0, false);
	assert_eventually(link_of(port).link_status == RTE_ETH_LINK_DOWN);
	assert_int_equal(link_of(port).link_speed, RTE_ETH_SPEED_NUM_NONE);
	rdmapmd_sim_set_link(0, true);
	assert_eventually(link_of(port).link_status == RTE_ETH_LINK_UP);
	assert_traffic_flows(port);
}

static void
the_link_can_be_set_down_and_up(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	assert_ok(rte_eth_dev_set_link_down(port->id));
	assert_false(interface_state().up);
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_DOWN);
	assert_not_received(port, SHAPE(0));
	assert_ok(rte_eth_dev_set_link_up(port->id));
	assert_eventually(link_of(port).link_status == RTE_ETH_LINK_UP);
	assert_traffic_flows(port);
}

/* As with net_mlx5, which sets the interface up when it probes. */
static void
starting_raises_an_interface_that_is_down(void **state __rte_unused)
{
	struct port *port;

	interface_set_up(false);
	port = port_open(&(struct port_config){0});
	assert_true(interface_state().up);
	assert_eventually(link_of(port).link_status == RTE_ETH_LINK_UP);
	assert_traffic_flows(port);
	port_close(port);
	assert_false(interface_state().up);
	interface_set_up(true);
}

static atomic_uint events;
static atomic_bool link_at_last_event;

static int
on_event(uint16_t id, enum rte_eth_event_type type __rte_unused, void *argument __rte_unused,
	 void *result __rte_unused)
{
	struct rte_eth_link link = {0};

	if (rte_eth_link_get_nowait(id, &link) == 0)
		link_at_last_event = link.link_status;
	events++;
	return 0;
}

static void
each_change_of_the_link_raises_one_event(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.conf.intr_conf.lsc = 1});
	unsigned int before;

	assert_eventually(link_of(port).link_status == RTE_ETH_LINK_UP);
	events = 0;
	assert_ok(rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_LSC, on_event, NULL));
	for (unsigned int change = 0; change < 4; change++) {
		bool up = change % 2;

		before = events;
		if (change < 2)
			rdmapmd_sim_set_link(0, up);
		else
			interface_set_up(up);
		assert_eventually(events > before && link_at_last_event == up);
	}
	assert_eventually(rte_eth_dev_callback_unregister(port->id, RTE_ETH_EVENT_INTR_LSC,
							  on_event, NULL) == 0);
	assert_int_equal(events, 4);
	assert_traffic_flows(port);
}

static void
a_dead_device_raises_the_removal_event(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.conf.intr_conf.rmv = 1});

	log_echo(false);
	events = 0;
	assert_ok(rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_RMV, on_event, NULL));
	rdmapmd_sim_fatal(0);
	assert_eventually(events == 1);
	assert_true(rte_eth_dev_is_removed(port->id));
	assert_eventually(rte_eth_dev_callback_unregister(port->id, RTE_ETH_EVENT_INTR_RMV,
							  on_event, NULL) == 0);
}

static void
assert_mtu(struct port *port, uint16_t mtu)
{
	uint64_t errors = port_stats(port).oerrors;

	assert_int_equal(mtu_of(port), mtu);
	assert_int_equal(interface_state().mtu, mtu);
	assert_received(port, SHAPE(.length = mtu + 14));
	assert_received(port, SHAPE(.length = mtu + 18, .tags = 1));
	assert_not_received(port, SHAPE(.length = mtu + 19));
	port_send(port, 0, mbuf_numbered(port->pool, 1, mtu + 19));
	port_send(port, 0, mbuf_numbered(port->pool, 2, mtu + 18));
	assert_wire_numbered(port, 2, mtu + 18);
	assert_int_equal(port_stats(port).oerrors, errors + 1);
}

static void
the_mtu_changes_while_running_and_survives_a_restart(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.pool = pool_create(512, 9100)});
	static const uint16_t mtus[] = {9000, 576, 1500, 2500};

	log_echo(false);
	for (unsigned int i = 0; i < RTE_DIM(mtus); i++) {
		assert_ok(rte_eth_dev_set_mtu(port->id, mtus[i]));
		assert_mtu(port, mtus[i]);
	}
	port_stop(port);
	port_start(port);
	assert_mtu(port, 2500);
}

static void
a_scattering_port_takes_a_larger_mtu_while_stopped(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.pool = pool_create(4096, 0),
	});

	log_echo(false);
	port_stop(port);
	assert_ok(rte_eth_dev_set_mtu(port->id, 9000));
	port_start(port);
	assert_mtu(port, 9000);
}

static void
an_mtu_above_the_buffers_costs_only_the_frames_that_do_not_fit(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	log_echo(false);
	assert_ok(rte_eth_dev_set_mtu(port->id, 9000));
	assert_received(port, SHAPE(.length = 2048));
	assert_not_received(port, SHAPE(.length = 2049));
	assert_int_equal(port_stats(port).ierrors, 1);
}

static void
the_advertised_mtus_can_be_set_and_no_others(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.pool = pool_create(512, 10000)});
	struct rte_eth_dev_info info = port_info(port);

	log_echo(false);
	assert_int_equal(rte_eth_dev_set_mtu(port->id, info.max_mtu + 1), -EINVAL);
	assert_int_equal(rte_eth_dev_set_mtu(port->id, info.min_mtu - 1), -EINVAL);
	assert_mtu(port, 1500);
	assert_ok(rte_eth_dev_set_mtu(port->id, info.min_mtu));
	assert_mtu(port, info.min_mtu);
	assert_ok(rte_eth_dev_set_mtu(port->id, info.max_mtu));
	assert_mtu(port, info.max_mtu);
}

static void
the_mtu_is_the_interfaces_whoever_sets_it_and_when(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.pool = pool_create(512, 9100)});
	uint16_t mtu = 1500;

	log_echo(false);
	for (int step = 0; step < 5; step++) {
		mtu = step % 2 ? mtu - 2000 : mtu + 3000;
		interface_set_mtu(mtu);
		assert_eventually(mtu_of(port) == mtu);
		if (step == 0)
			port_configure(port);
		if (step == 1 || step == 4)
			port_start(port);
		if (step != 0)
			assert_mtu(port, mtu);
		if (step == 3)
			port_stop(port);
	}
	interface_set_mtu(1500);
}

static void
an_mtu_that_may_not_be_lowered_is_refused(void **state __rte_unused)
{
	struct port *port;

	log_echo(false);
	assert_ok(rdmapmd_sim_set_capability(CAP_NET_ADMIN, false));
	port = port_probe(&(struct port_config){.conf.rxmode.mtu = 800});
	assert_int_equal(port_try_configure(port), -EPERM);
	port->config.conf.rxmode.mtu = 0;
	port_configure(port);
	port_start(port);
	assert_int_equal(rte_eth_dev_set_mtu(port->id, 800), -EPERM);
	assert_mtu(port, 1500);
}

static void
set_interface_mac(const struct rte_ether_addr *mac)
{
	char command[64];

	sprintf(command, "ip link set sim0 address " RTE_ETHER_ADDR_PRT_FMT,
		RTE_ETHER_ADDR_BYTES(mac));
	run_command(command);
	rdmapmd_sim_sync();
}

static void
a_new_address_of_the_interface_is_announced_and_taken_over_at_the_next_start(void **state)
{
	static const struct rte_ether_addr fresh = {{2, 0, 0, 0, 0x77, 1}};
	struct port *port = port_open(&(struct port_config){.filtered = true});
	struct rte_ether_addr mac;

	log_echo(false);
	events = 0;
	assert_ok(
		rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_RESET, on_event, NULL));
	set_interface_mac(&fresh);
	assert_eventually(events == 1);
	assert_received(port, TO(&sim0_address));
	if (*state != NULL)
		assert_ok(rte_eth_dev_reset(port->id));
	else
		port_stop(port);
	port_start(port);
	assert_ok(rte_eth_macaddr_get(port->id, &mac));
	assert_memory_equal(&mac, &fresh, sizeof(mac));
	assert_received(port, TO(&fresh));
	assert_not_received(port, TO(&sim0_address));
	assert_eventually(rte_eth_dev_callback_unregister(port->id, RTE_ETH_EVENT_INTR_RESET,
							  on_event, NULL) == 0);
	assert_int_equal(events, 1);
	set_interface_mac(&sim0_address);
}

static void
an_address_that_the_application_chose_outlasts_the_interfaces(void **state __rte_unused)
{
	struct rte_ether_addr chosen = {{2, 5}};
	struct port *port = port_open(&(struct port_config){.filtered = true});

	assert_ok(rte_eth_dev_default_mac_addr_set(port->id, &chosen));
	set_interface_mac(&(struct rte_ether_addr){{2, 6}});
	port_stop(port);
	port_start(port);
	assert_received(port, TO(&chosen));
	set_interface_mac(&sim0_address);
}

static void
flow_control_is_set_in_each_direction(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	for (enum rte_eth_fc_mode mode = RTE_ETH_FC_NONE; mode <= RTE_ETH_FC_FULL; mode++) {
		assert_ok(set_flow_control(port, mode));
		assert_int_equal(flow_control_of(port).mode, mode);
		assert_int_equal(interface_state().rx_pause,
				 mode == RTE_ETH_FC_RX_PAUSE || mode == RTE_ETH_FC_FULL);
		assert_int_equal(interface_state().tx_pause,
				 mode == RTE_ETH_FC_TX_PAUSE || mode == RTE_ETH_FC_FULL);
	}
}

static void
the_firmware_version_is_told(void **state __rte_unused)
{
	static const char *const versions[] = {"12.28.2006", "16.35.2000", "22.36.1010"};
	const char *expected = versions[nic_generation() - 4];
	struct port *port = port_probe(&(struct port_config){0});
	char text[64];

	assert_ok(rte_eth_dev_fw_version_get(port->id, text, strlen(expected) + 1));
	assert_string_equal(text, expected);
	assert_int_equal(rte_eth_dev_fw_version_get(port->id, text, 4), strlen(expected) + 1);
	assert_int_equal(rte_eth_dev_fw_version_get(port->id, NULL, 0), strlen(expected) + 1);
}

static void
closing_restores_the_kernel_interface(void **state __rte_unused)
{
	struct interface_state before = interface_state();
	struct port *port = port_open(&(struct port_config){.conf.rxmode.mtu = 2000});

	assert_ok(rte_eth_dev_set_mtu(port->id, 1000));
	assert_ok(rte_eth_dev_default_mac_addr_set(port->id, &(struct rte_ether_addr){{2, 5}}));
	assert_ok(set_flow_control(port, RTE_ETH_FC_TX_PAUSE));
	assert_ok(set_flow_control(port, RTE_ETH_FC_NONE));
	assert_ok(rte_eth_dev_set_link_down(port->id));
	port_close(port);
	assert_interface_state(&before);
}

static void
closing_keeps_what_someone_else_changed(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});

	interface_set_mtu(1400);
	port_close(port);
	assert_int_equal(interface_state().mtu, 1400);
	interface_set_mtu(1500);
}

static void
a_real_change_without_privilege_names_the_capability(void **state __rte_unused)
{
	struct interface_state before = interface_state();
	struct port *port;

	log_echo(false);
	assert_ok(rdmapmd_sim_set_capability(CAP_NET_ADMIN, false));
	port = port_open(&(struct port_config){0});
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	assert_ok(rte_eth_dev_set_link_up(port->id));
	assert_ok(set_flow_control(port, flow_control_of(port).mode));
	assert_int_equal(log_count("CAP_NET_ADMIN"), 0);

	assert_int_equal(rte_eth_dev_set_mtu(port->id, 1400), -EPERM);
	assert_int_equal(rte_eth_dev_set_link_down(port->id), -EPERM);
	assert_int_equal(set_flow_control(port, RTE_ETH_FC_TX_PAUSE), -EPERM);
	assert_int_equal(log_count("CAP_NET_ADMIN"), 3);
	assert_interface_state(&before);
	assert_mtu(port, 1500);
}

HARNESS_MAIN(TEST(the_link_tells_its_speed_and_abilities), TEST(the_link_follows_the_cable),
	     TEST(the_link_can_be_set_down_and_up), TEST(starting_raises_an_interface_that_is_down),
	     TEST(each_change_of_the_link_raises_one_event),
	     TEST(the_mtu_changes_while_running_and_survives_a_restart),
	     TEST(a_scattering_port_takes_a_larger_mtu_while_stopped),
	     TEST(an_mtu_above_the_buffers_costs_only_the_frames_that_do_not_fit),
	     TEST(the_advertised_mtus_can_be_set_and_no_others),
	     TEST(the_mtu_is_the_interfaces_whoever_sets_it_and_when),
	     TEST(an_mtu_that_may_not_be_lowered_is_refused),
	     TEST_WITH(a_new_address_of_the_interface_is_announced_and_taken_over_at_the_next_start,
		       "restart", NULL),
	     TEST_WITH(a_new_address_of_the_interface_is_announced_and_taken_over_at_the_next_start,
		       "reset", "reset"),
	     TEST(an_address_that_the_application_chose_outlasts_the_interfaces),
	     TEST(flow_control_is_set_in_each_direction), TEST(the_firmware_version_is_told),
	     TEST(a_dead_device_raises_the_removal_event),
	     TEST(closing_restores_the_kernel_interface),
	     TEST(closing_keeps_what_someone_else_changed),
	     TEST(a_real_change_without_privilege_names_the_capability))
