/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port never cuts off a host that depends on its interface. Each way of depending is tried
 * against each way of cutting off, and against each use that leaves the host its traffic.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_flow.h>

#include "kernel.h"
#include "observe.h"

#define HOST "192.0.2.2"
#define LAB                                                     \
	"echo 0 >/proc/sys/net/ipv6/conf/sim0/disable_ipv6 && " \
	"ip addr add " HOST "/24 dev sim0 && ip addr add 2001:db8::2/64 dev sim0 nodad"
#define OTHER "ip addr add 198.51.100.2/24 dev sim1"
#define SSH \
	SHAPE(.outer = {.protocol = IPPROTO_TCP, .destination = 0xc0000202, .destination_port = 22})

struct host {
	const char *commands;
	const char
		*reason; /* that the refusal must give, or NULL if the host can do without sim0 */
};

static int
restore_host(void **state)
{
	unsetenv("SSH_CONNECTION");
	run_command(
		"exec 2>/dev/null; for link in upper top; do ip link del $link; done; "
		"ip nexthop flush >/dev/null; ip route flush table 7; ip -6 route flush table 7; "
		"ip route del 203.0.113.0/24; ip addr del 203.0.113.2/32 dev lo; "
		"for link in sim0 sim1; do ip -6 route flush dev $link proto boot; "
		"ip addr flush dev $link scope global; done");
	return harness_teardown(state);
}

static bool
kernel_gets_ssh(void)
{
	return reaches_kernel(&(struct port){0}, SSH);
}

static void
assert_refused(int result, const char *reason)
{
	assert_int_equal(result, -EPERM);
	assert_logged(reason);
	assert_logged("Share the port");
	assert_logged("exclusive=1");
	log_clear();
}

static void
assert_start(const char *devargs, const char *reason)
{
	struct port *port = port_probe(&(struct port_config){.devargs = devargs});
	struct resources before;

	log_echo(false);
	port_configure(port);
	before = resources_now();
	if (reason != NULL) {
		assert_refused(port_try_start(port), reason);
		assert_resources(&before);
		assert_true(kernel_gets_ssh());
	} else {
		port_start(port);
	}
	port_close(port);
}

static void
the_whole_interface_is_taken_only_if_the_host_can_do_without_it(void **state)
{
	const struct host *host = *state;

	run_command(host->commands);
	assert_start(NULL, host->reason);
	assert_start("exclusive=1", NULL);
}

static void
a_shared_port_starts_unless_it_would_take_ssh(void **state __rte_unused)
{
	static const char *const harmless[] = {"udp=22",
					       "tcp=23-80",
					       "copy=1",
					       "copy=1,tcp=22",
					       "mac=02:00:00:00:0a:01",
					       "ip=192.0.2.2,udp=7",
					       "ip=192.0.2.3",
					       "ip=192.0.2.3,tcp=22",
					       "ip=2001:db8::3",
					       "mac=02:00:00:00:0a:01,tcp=22",
					       "mac=02:00:00:00:af:00,udp=7"};
	static const char *const harmful[] = {"tcp=22",
					      "udp=7,tcp=1-1023",
					      "ip=192.0.2.2",
					      "ip=2001:db8::2",
					      "ip=192.0.2.1,ip=192.0.2.2,tcp=22",
					      "mac=02:00:00:00:af:00"};

	run_command(LAB " && ip route add default via 192.0.2.1");
	for (size_t i = 0; i < RTE_DIM(harmless); i++) {
		struct port *port = port_open(&(struct port_config){.devargs = harmless[i]});

		assert_true(kernel_gets_ssh());
		port_close(port);
	}
	for (size_t i = 0; i < RTE_DIM(harmful); i++)
		assert_start(harmful[i], "the default route via 192.0.2.1 on sim0");
}

static void
a_port_that_only_sends_starts(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){0});

	run_command(LAB " && ip route add default via 192.0.2.1");
	port->config.rx_queues = 0;
	port_configure(port);
	port_start(port);
	assert_true(kernel_gets_ssh());
	port_send(port, 0, mbuf_numbered(port->pool, 1, 60));
	assert_wire_numbered(port, 1, 60);
}

static struct rte_flow *
try_rule(const struct port *port, const struct rte_flow_item *pattern,
	 enum rte_flow_action_type fate)
{
	const struct rte_flow_action actions[] = {{fate, &(struct rte_flow_action_queue){0}}, {0}};

	return rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			       &(struct rte_flow_error){0});
}

static void
an_isolated_port_starts_and_gets_any_rule_that_leaves_ssh_alone(void **state __rte_unused)
{
	const struct rte_flow_item eth = {RTE_FLOW_ITEM_TYPE_ETH}, ipv4 = {RTE_FLOW_ITEM_TYPE_IPV4};
	const struct rte_flow_item_ipv4 host = {.hdr.dst_addr = RTE_BE32(0xc0000202)},
					other = {.hdr.dst_addr = RTE_BE32(0xc0000203)};
	const struct rte_flow_item_ipv4 address = {.hdr.dst_addr = UINT32_MAX};
	const struct rte_flow_item_tcp ssh = {.hdr.dst_port = RTE_BE16(22)},
				       web = {.hdr.dst_port = RTE_BE16(80)};
	const struct rte_flow_item_tcp service = {.hdr.dst_port = UINT16_MAX};
	const struct rte_flow_item harmful[][4] = {
		{eth},
		{eth, ipv4},
		{eth, {RTE_FLOW_ITEM_TYPE_IPV4, &host, NULL, &address}},
		{eth, ipv4, {RTE_FLOW_ITEM_TYPE_TCP}},
		{eth, ipv4, {RTE_FLOW_ITEM_TYPE_TCP, &ssh, NULL, &service}},
	};
	const struct rte_flow_item harmless[][4] = {
		{eth, ipv4, {RTE_FLOW_ITEM_TYPE_UDP}},
		{eth, {RTE_FLOW_ITEM_TYPE_IPV4, &other, NULL, &address}},
		{eth, ipv4, {RTE_FLOW_ITEM_TYPE_TCP, &web, NULL, &service}},
	};
	struct port *port = port_probe(&(struct port_config){.filtered = true});

	log_echo(false);
	run_command(LAB " && ip route add default via 192.0.2.1");
	assert_ok(rte_flow_isolate(port->id, 1, NULL));
	port_configure(port);
	port_start(port);
	assert_refused(rte_flow_isolate(port->id, 0, NULL), "the default route");
	for (size_t i = 0; i < 2 * RTE_DIM(harmful); i++) {
		assert_null(
			try_rule(port, harmful[i / 2],
				 i % 2 ? RTE_FLOW_ACTION_TYPE_DROP : RTE_FLOW_ACTION_TYPE_QUEUE));
		assert_refused(-rte_errno, "the default route");
	}
	for (size_t i = 0; i < RTE_DIM(harmless); i++)
		assert_non_null(try_rule(port, harmless[i], RTE_FLOW_ACTION_TYPE_QUEUE));
	assert_true(kernel_gets_ssh());
}

static void
no_setting_that_drops_the_link_or_frames_is_changed(void **state __rte_unused)
{
	struct port *port = port_probe(&(struct port_config){.conf.rxmode.mtu = 1400});
	struct interface_state before = interface_state();
	struct rte_eth_link link;

	log_echo(false);
	run_command(LAB " && ip route add default via 192.0.2.1");
	assert_refused(port_try_configure(port), "will not change the MTU");
	port->config.conf = (struct rte_eth_conf){.link_speeds = RTE_ETH_LINK_SPEED_25G};
	assert_refused(port_try_configure(port), "will not change the link speed");
	port->config.conf.link_speeds = 0;
	port_configure(port);
	assert_refused(rte_eth_dev_set_mtu(port->id, 2000), "will not change the MTU");
	assert_refused(rte_eth_dev_set_link_down(port->id), "will not change the link's state");
	assert_refused(rte_eth_fec_set(port->id, RTE_ETH_FEC_MODE_CAPA_MASK(NOFEC)),
		       "will not change FEC");
	assert_ok(rte_eth_dev_set_mtu(port->id, 1500));
	assert_ok(rte_eth_dev_set_link_up(port->id));
	assert_interface_state(&before);
	assert_ok(rte_eth_link_get(port->id, &link));
	assert_int_equal(link.link_speed, RTE_ETH_SPEED_NUM_100G);
	port_close(port);

	port = port_open(&(struct port_config){.devargs = "exclusive=1", .conf.rxmode.mtu = 1400});
	assert_int_equal(interface_state().mtu, 1400);
	port_close(port);
	assert_interface_state(&before);
}

static void
a_close_does_not_lower_a_link_that_the_host_has_come_to_need(void **state __rte_unused)
{
	struct port *port;

	log_echo(false);
	interface_set_up(false);
	port = port_open(&(struct port_config){0});
	port_stop(port);
	run_command(LAB " && ip route add default via 192.0.2.1");
	port_close(port);
	assert_true(interface_state().up);
}

struct login {
	const char *commands;
	const char *host;
	const char *client;
	uint16_t port;
	const char *server; /* its process name */
	const char *variable;
	bool uses_sim0;
};

static struct sockaddr_in6
socket_address(const char *text, uint16_t port)
{
	struct sockaddr_in6 address = {AF_INET6, htons(port)};

	assert_int_equal(inet_pton(AF_INET6, text, &address.sin6_addr), 1);
	return address;
}

/* Both ends are in this namespace. The client's address then leaves it, and the connection stays.
 */
static void
a_live_login_is_a_reason(void **state)
{
	const struct login *login = *state;
	struct sockaddr_in6 host = socket_address(login->host, login->port);
	struct sockaddr_in6 from = socket_address(login->client, 0);
	const char *client_text =
		login->client + (strchr(login->client, '.') ? strlen("::ffff:") : 0);
	int listener = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int client = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char command[128], name[16];
	int server;

	run_command(login->commands);
	snprintf(command, sizeof(command), "ip addr add %s dev lo %s", client_text,
		 client_text == login->client ? "nodad" : "");
	run_command(command);
	assert_ok(bind(listener, (struct sockaddr *)&host, sizeof(host)));
	assert_ok(listen(listener, 1));
	assert_eventually(bind(client, (struct sockaddr *)&from, sizeof(from)) == 0);
	assert_ok(connect(client, (struct sockaddr *)&host, sizeof(host)));
	server = accept(listener, NULL, NULL);
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, login->server);
	if (login->variable != NULL)
		setenv("SSH_CONNECTION", login->variable, 1);
	assert_start(NULL, NULL); /* A login from the host itself needs no interface. */

	snprintf(command, sizeof(command), "ip addr flush dev lo to %s", client_text);
	run_command(command);
	snprintf(command, sizeof(command), "the SSH login from %s", client_text);
	assert_start(NULL, login->uses_sim0 ? command : NULL);

	assert_ok(setsockopt(server, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
			     sizeof(struct linger)));
	assert_ok(setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
			     sizeof(struct linger)));
	close(server);
	close(client);
	assert_start(NULL, NULL);
	close(listener);
	prctl(PR_SET_NAME, name);
}

#define CASE(function, label, argument) \
	{#function "[" label "]", function, harness_setup, restore_host, argument}
#define ROUTES(label, ...)                                                           \
	CASE(the_whole_interface_is_taken_only_if_the_host_can_do_without_it, label, \
	     (&(struct host){__VA_ARGS__}))
#define LOGIN(label, ...) CASE(a_live_login_is_a_reason, label, (&(struct login){__VA_ARGS__}))
#define PLAIN_CASE(function) cmocka_unit_test_setup_teardown(function, harness_setup, restore_host)
#define UPPER(kind) "ip link add upper " kind " && ip link set upper up"
#define VIA(link) " && ip route add default dev " link

HARNESS_MAIN(
	ROUTES("address", LAB),
	ROUTES("prefix", LAB " && ip route add 203.0.113.0/24 via 192.0.2.1"),
	ROUTES("elsewhere", LAB " && " OTHER " && ip route add default via 198.51.100.1"),
	ROUTES("unreachable", LAB " && ip route add unreachable default table 7"),
	ROUTES("IPv4", LAB " && ip route add default via 192.0.2.1",
	       "the default route via 192.0.2.1 on sim0"),
	ROUTES("IPv6", LAB " && ip route add default via 2001:db8::1",
	       "the IPv6 default route via 2001:db8::1 on sim0"),
	ROUTES("table", LAB " && ip route add default via 192.0.2.1 table 7", "on sim0 in table 7"),
	ROUTES("half", LAB " && ip route add 128.0.0.0/1 via 192.0.2.1", "the default route"),
	ROUTES("multipath",
	       LAB
	       " && " OTHER
	       " && ip route add default table 7 nexthop via 198.51.100.1 nexthop via 192.0.2.1",
	       "the default route on sim0"),
	ROUTES("nexthop group",
	       LAB " && " OTHER " && echo 0 >/proc/sys/net/ipv4/nexthop_compat_mode"
		   " && ip nexthop add id 1 via 198.51.100.1 dev sim1 && ip nexthop add id 2 via "
		   "192.0.2.1 dev sim0"
		   " && ip nexthop add id 3 group 1/2 && ip route add default nhid 3",
	       "the default route on sim0"),
	ROUTES("macvlan", UPPER("link sim0 type macvlan") VIA("upper"),
	       "the default route on upper"),
	ROUTES("macvlan elsewhere", UPPER("link sim1 type macvlan") VIA("upper")),
	ROUTES("VXLAN", UPPER("type vxlan id 1 dev sim0 dstport 4789") VIA("upper"),
	       "the default route on upper"),
	ROUTES("macvlan on a bridge",
	       "ip link add top type bridge && ip link set sim0 master top up && ip link set top "
	       "up && " UPPER("link top type macvlan") VIA("upper"),
	       "the default route on upper"),
	LOGIN("IPv4", LAB, "::ffff:" HOST, "::ffff:192.0.2.9", 22, "any", NULL, true),
	LOGIN("IPv6", LAB, "2001:db8::2", "2001:db8::9", 22, "any", NULL, true),
	LOGIN("routed", LAB " && ip addr add 203.0.113.2/32 dev lo", "::ffff:203.0.113.2",
	      "::ffff:192.0.2.9", 22, "any", NULL, true),
	LOGIN("another port", LAB, "::ffff:" HOST, "::ffff:192.0.2.9", 2222, "sshd", NULL, true),
	LOGIN("own", LAB, "::ffff:" HOST, "::ffff:192.0.2.9", 2223, "any",
	      "192.0.2.9 40000 " HOST " 2223", true),
	LOGIN("not SSH", LAB, "::ffff:" HOST, "::ffff:192.0.2.9", 8080, "httpd", NULL, false),
	LOGIN("elsewhere", LAB " && " OTHER, "::ffff:198.51.100.2", "::ffff:198.51.100.9", 22,
	      "sshd", NULL, false),
	PLAIN_CASE(a_shared_port_starts_unless_it_would_take_ssh),
	PLAIN_CASE(a_port_that_only_sends_starts),
	PLAIN_CASE(an_isolated_port_starts_and_gets_any_rule_that_leaves_ssh_alone),
	PLAIN_CASE(no_setting_that_drops_the_link_or_frames_is_changed),
	PLAIN_CASE(a_close_does_not_lower_a_link_that_the_host_has_come_to_need))
