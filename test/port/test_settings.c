/* SPDX-License-Identifier: BSD-3-Clause */

/* When a port changes the host's settings and puts them back, and what it says of its link. */

#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_alarm.h>
#include <rte_flow.h>

#include "kernel.h"
#include "observe.h"

#define SHARED "mac=02:09:00:00:00:01"

static atomic_uint events;

static int
on_event(uint16_t id __rte_unused, enum rte_eth_event_type type __rte_unused,
	 void *argument __rte_unused, void *result __rte_unused)
{
	events++;
	return 0;
}

static struct rte_eth_link
link_of(const struct port *port)
{
	struct rte_eth_link link;

	assert_ok(rte_eth_link_get_nowait(port->id, &link));
	return link;
}

static struct port *
open_listening(void)
{
	struct port *port = port_open(&(struct port_config){.conf.intr_conf.lsc = 1});

	events = 0;
	assert_ok(rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_LSC, on_event, NULL));
	return port;
}

static void
stop_listening(const struct port *port)
{
	assert_eventually(rte_eth_dev_callback_unregister(port->id, RTE_ETH_EVENT_INTR_LSC,
							  on_event, NULL) == 0);
}

static void
a_port_that_names_no_mtu_leaves_the_interface_s(void **state)
{
	static const uint16_t mtus[] = {9000, 1400};

	log_echo(false);
	for (size_t i = 0; i < RTE_DIM(mtus); i++) {
		struct port *port;
		uint16_t mtu;

		interface_set_mtu(mtus[i]);
		port = port_probe(&(struct port_config){
			.devargs = strcmp(*state, "shared") == 0 ? SHARED : NULL});
		if (strcmp(*state, "isolated") == 0)
			assert_ok(rte_flow_isolate(port->id, 1, NULL));
		port_configure(port);
		port_start(port);
		assert_int_equal(interface_state().mtu, mtus[i]);
		assert_ok(rte_eth_dev_get_mtu(port->id, &mtu));
		assert_int_equal(mtu, mtus[i]);
		port_send(port, 0, mbuf_numbered(port->pool, 1, mtu + 14));
		assert_wire_numbered(port, 1, mtu + 14);
		port_close(port);
		assert_int_equal(interface_state().mtu, mtus[i]);
	}
	interface_set_mtu(1500);
}

static void
an_mtu_of_1500_is_set_when_it_is_asked_for(void **state __rte_unused)
{
	struct port *port;

	log_echo(false);
	interface_set_mtu(9000);
	port = port_open(&(struct port_config){0});
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	assert_int_equal(interface_state().mtu, 1500);
	port_stop(port);
	port_configure(port);
	assert_int_equal(interface_state().mtu, 1500);
	port_close(port);
	assert_int_equal(interface_state().mtu, 9000);
	interface_set_mtu(1500);
}

static void
a_second_port_leaves_the_first_its_mtu(void **state __rte_unused)
{
	struct port *first = port_open(&(struct port_config){.conf.rxmode.mtu = 2000});

	log_echo(false);
	port_close(port_open(&(struct port_config){0}));
	assert_received(first, SHAPE(.length = 2014));
	port_close(first);
	assert_int_equal(interface_state().mtu, 1500);
}

/* The other process: it holds a port until its input ends. */
static int
hold_a_port(void)
{
	harness_init(NULL);
	if (rte_eal_hotplug_add("vdev", "net_rdmapmd0", "iface=sim0," SHARED) != 0)
		return EXIT_FAILURE;
	run_command("ip link set lo alias holding");
	while (getchar() != EOF)
		continue;
	return rte_eal_cleanup();
}

static void
a_close_leaves_the_settings_to_a_process_that_still_uses_the_port(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.conf.rxmode.mtu = 2000});
	struct rte_eth_fc_conf pause = {.mode = RTE_ETH_FC_TX_PAUSE};
	struct interface_state changed;
	char command[64];
	FILE *other;

	log_echo(false);
	assert_ok(rte_eth_dev_flow_ctrl_set(port->id, &pause));
	changed = interface_state();
	snprintf(command, sizeof(command), "/proc/%d/exe --hold", getpid());
	other = popen(command, "w"); /* NOLINT(cert-env33-c) */
	assert_non_null(other);
	run_command("for i in $(seq 1200); do ip link show lo | grep -q holding && exit; "
		    "sleep 0.1; done; false");
	port_close(port);
	assert_logged("the MTU stays as it is: another port still uses the interface");
	assert_interface_state(&changed);
	assert_ok(pclose(other));
	interface_set_mtu(1500);
	interface_set_pause(true, true);
}

static void
a_close_keeps_a_setting_that_someone_changed_after_the_port_did(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.conf.rxmode.mtu = 2000});

	interface_set_mtu(4000);
	port_close(port);
	assert_int_equal(interface_state().mtu, 4000);
	interface_set_mtu(1500);
}

static void
what_a_shared_port_cannot_change_is_unsupported_and_not_denied(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){.devargs = SHARED});

	log_echo(false);
	assert_int_equal(rte_eth_dev_set_mtu(port->id, 1400), -ENOTSUP);
	assert_int_equal(rte_eth_dev_set_link_down(port->id), -ENOTSUP);
	assert_int_equal(log_count("CAP_NET_ADMIN"), 0);
}

static void
a_stopped_port_s_link_is_down_but_the_host_s_is_not(void **state __rte_unused)
{
	struct port *port = port_open(&(struct port_config){0});
	struct interface_state before = interface_state();
	struct rte_eth_link running = link_of(port);

	port_stop(port);
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_DOWN);
	assert_int_equal(link_of(port).link_speed, RTE_ETH_SPEED_NUM_NONE);
	assert_interface_state(&before);
	port_start(port);
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_UP);
	assert_int_equal(link_of(port).link_speed, running.link_speed);
	assert_int_equal(link_of(port).link_autoneg, running.link_autoneg);
}

static void
a_restart_raises_one_event_and_a_stopped_port_none(void **state __rte_unused)
{
	struct port *port = open_listening();

	port_stop(port);
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_DOWN);
	run_command("ip link set lo mtu 60000");
	port_start(port);
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_UP);
	assert_eventually(events != 0);
	stop_listening(port);
	assert_int_equal(events, 1);
}

/* Long enough for a report that would be wrong. Nothing fails if it comes later. */
static void
let_events_pass(void)
{
	rte_delay_us_sleep(250000);
}

static void
on_alarm(void *rung)
{
	*(atomic_bool *)rung = true;
}

/* Alarms run in that thread. The first may still be served from the old epoll. */
static void
await_interrupt_thread(void)
{
	for (int i = 0; i < 2; i++) {
		atomic_bool rung = false;

		assert_ok(rte_eal_alarm_set(1, on_alarm, &rung));
		assert_eventually(rung);
	}
}

static void
change_without_descriptors(const struct port *port, unsigned long command, struct ifreq request)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct rte_eth_link link = {0};
	struct rlimit usual;
	int result;

	assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
	/* EAL's interrupt thread reopens its epoll after a probe, and panics if it cannot. */
	await_interrupt_thread();
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}));
	/* Under a real kernel, the model's wrapper of ioctl() needs a descriptor of its own. */
	result = (int)syscall(SYS_ioctl, fd, command, &request);
	let_events_pass();
	result = result ?: rte_eth_link_get_nowait(port->id, &link);
	assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
	close(fd);
	assert_ok(result);
	assert_int_equal(link.link_status, RTE_ETH_LINK_UP);
	assert_int_equal(link.link_speed, RTE_ETH_SPEED_NUM_100G);
}

static void
the_link_stands_while_it_cannot_be_read(void **state)
{
	struct port *port = *state != NULL ? open_listening() : port_open(&(struct port_config){0});

	change_without_descriptors(port, SIOCSIFMTU,
				   (struct ifreq){.ifr_name = "lo", .ifr_mtu = 50000 + !*state});
	let_events_pass();
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_UP);
	if (*state != NULL) {
		stop_listening(port);
		assert_int_equal(events, 0);
	}
}

static void
a_change_that_could_not_be_read_is_reported_later(void **state __rte_unused)
{
	struct port *port = open_listening();

	change_without_descriptors(port, SIOCSIFFLAGS, (struct ifreq){.ifr_name = "sim0"});
	assert_eventually(events == 1);
	assert_int_equal(link_of(port).link_status, RTE_ETH_LINK_DOWN);
	interface_set_up(true);
	assert_eventually(events == 2);
	stop_listening(port);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH(a_port_that_names_no_mtu_leaves_the_interface_s, "whole", "whole"),
		TEST_WITH(a_port_that_names_no_mtu_leaves_the_interface_s, "isolated", "isolated"),
		TEST_WITH(a_port_that_names_no_mtu_leaves_the_interface_s, "shared", "shared"),
		TEST(an_mtu_of_1500_is_set_when_it_is_asked_for),
		TEST(a_second_port_leaves_the_first_its_mtu),
		TEST(a_close_leaves_the_settings_to_a_process_that_still_uses_the_port),
		TEST(a_close_keeps_a_setting_that_someone_changed_after_the_port_did),
		TEST(what_a_shared_port_cannot_change_is_unsupported_and_not_denied),
		TEST(a_stopped_port_s_link_is_down_but_the_host_s_is_not),
		TEST(a_restart_raises_one_event_and_a_stopped_port_none),
		TEST_WITH(the_link_stands_while_it_cannot_be_read, "polled", NULL),
		TEST_WITH(the_link_stands_while_it_cannot_be_read, "events", "events"),
		TEST(a_change_that_could_not_be_read_is_reported_later),
	};

	if (argc == 2 && strcmp(argv[1], "--hold") == 0)
		return hold_a_port();
	harness_init(NULL);
	return harness_run(argc, argv, tests, RTE_DIM(tests));
}
