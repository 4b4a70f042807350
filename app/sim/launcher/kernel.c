/* SPDX-License-Identifier: BSD-3-Clause */

#include "kernel.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "core/nic.h"
#include "machine.h"
#include "pci/config.h"
#include "pci/device.h"
#include "pci/traffic.h"
#include "relay.h"
#include "util.h"

#define BUSY_REST_NS 50000
#define IDLE_REST_NS 5000000
#define BOOT_LIMIT_S 600
#define MAX_FAKE_NODE 7
/* Not no-devx: only a DevX context tells a process's queues from the kernel's. */
#define REAL_KERNEL_QUIRKS                                              \
	(1U << QUIRK_NO_MULTI_PATH_TIRS | 1U << QUIRK_STRICT_SQ_STATE | \
	 1U << QUIRK_OWN_ADDRESS_LOOPBACK | 1U << QUIRK_NO_FLEX_PARSER)

enum {
	POLL_SIGNALS,
	POLL_INPUT,
	POLL_PROXIES,
	POLL_COUNT = POLL_PROXIES + MAX_PROXIES,
};

static struct machine machine;
static struct pollfd polled[POLL_COUNT];
/* When the firmware first read the device, and when the ports were ready. */
static uint64_t powered_ms;
static uint64_t started_ms;

static void
refuse_if(bool condition, const char *what, const char *reason)
{
	if (condition)
		fail(EXIT_USAGE, "%s does not go with --kernel: %s", what, reason);
}

static void
check_options(const struct options *options)
{
	const struct config *config = &options->config;

#ifndef __x86_64__
	refuse_if(true, "this machine", "the guest is x86-64, and runs this machine's programs");
#endif
	refuse_if(!config->ioctl_interface, "--uverbs write", "a real kernel always has ioctls");
	refuse_if(config->host == HOST_SF || config->host == HOST_DUAL_PORT, "that --host",
		  "the firmware has no sub-functions and no dual-port RoCE");
	refuse_if(config->empty_vports > 0, "--empty-vports", "every VF there is enabled");
	refuse_if(config->quirks & ~(uint64_t)REAL_KERNEL_QUIRKS, "that --quirk",
		  "it is one of the preloaded front end's");
	refuse_if(options->numa_node > MAX_FAKE_NODE, "that --numa-node",
		  "the guest has at most 8 nodes");
	for (unsigned int i = 0; i < MAX_PORTS; i++)
		refuse_if(options->ports[i].kind != PORT_ETHERNET, "--infiniband or --foreign",
			  "the firmware is that of an mlx5 Ethernet port");
}

static _Noreturn void
give_up(const char *what)
{
	machine_stop(&machine, true);
	fail(EXIT_SETUP, "%s", what);
}

static void
strike_faults(struct options *options)
{
	if (!machine.mailbox->started)
		return;
	if (started_ms == 0)
		started_ms = monotonic_ms();
	for (unsigned int i = 0; i < options->fault_count; i++) {
		struct request request;

		if (fault_strike(&options->faults[i], monotonic_ms() - started_ms, &request))
			relay_request(request.kind, request.port);
	}
}

static void
serve_proxy(const struct proxy *proxy)
{
	struct access access;
	uint64_t value = 0;
	int received = proxy_receive(proxy->socket, &access);

	if (received < 0)
		give_up(machine.mailbox->running ? "the guest ended before the command did"
						 : "the guest did not start");
	if (powered_ms == 0)
		powered_ms = monotonic_ms();
	if (received == 0)
		return;
	if (proxy->is_nic)
		value = device_access(proxy->function, &access);
	else if (access.config)
		value = config_access(proxy->function, &access);
	else if (access.write)
		relay_serve(access.value);
	relay_update();
	traffic_run_kernel();
	proxy_answer(proxy->socket, value);
}

static void
take_signal(void)
{
	struct signalfd_siginfo signal;

	if (read(polled[POLL_SIGNALS].fd, &signal, sizeof(signal)) != sizeof(signal) ||
	    signal.ssi_signo == SIGCHLD)
		return;
	if (machine.mailbox->running)
		relay_send(NOTE_SIGNAL, signal.ssi_signo, "", signal.ssi_code == SI_KERNEL);
	else
		relay.status = EXIT_SIGNAL_BASE + (int)signal.ssi_signo;
}

static void
take_input(void)
{
	static uint8_t bytes[MAX_NOTE];
	ssize_t length = read(STDIN_FILENO, bytes, sizeof(bytes));

	if (length < 0 && errno == EAGAIN)
		return;
	machine.mailbox->wants_input = false;
	relay_send(NOTE_STREAM, STDIN_FILENO, bytes, MAX(length, 0));
}

static void
take_turn(struct options *options)
{
	unsigned int work = relay.stepped ? 0 : traffic_step();
	struct timespec rest = {.tv_nsec = work > 0 ? BUSY_REST_NS : IDLE_REST_NS};

	strike_faults(options);
	traffic_run_kernel();
	relay_update();
	polled[POLL_INPUT].fd = machine.mailbox->wants_input ? STDIN_FILENO : -1;
	if (ppoll(polled, POLL_PROXIES + machine.proxy_count, &rest, NULL) < 0)
		return;
	if (polled[POLL_SIGNALS].revents)
		take_signal();
	if (polled[POLL_INPUT].revents)
		take_input();
	for (unsigned int i = 0; i < machine.proxy_count && relay.status < 0; i++)
		if (polled[POLL_PROXIES + i].revents)
			serve_proxy(&machine.proxies[i]);
	if (powered_ms != 0 && started_ms == 0 &&
	    monotonic_ms() - powered_ms > BOOT_LIMIT_S * 1000UL)
		give_up("the guest's ports were not ready after ten minutes");
}

int
kernel_run(struct options *options, int signals, const sigset_t *mask)
{
	check_options(options);
	machine_create(&machine);
	device_init();
	relay.mailbox = machine.mailbox;
	relay_init(options);
	machine_start(&machine, options, mask);
	relay.bell = machine.bell;

	polled[POLL_SIGNALS] = (struct pollfd){signals, POLLIN};
	polled[POLL_INPUT] = (struct pollfd){-1, POLLIN};
	for (unsigned int i = 0; i < machine.proxy_count; i++)
		polled[POLL_PROXIES + i] = (struct pollfd){machine.proxies[i].socket, POLLIN};
	while (relay.status < 0)
		take_turn(options);
	machine_stop(&machine, false);
	return relay.status;
}
