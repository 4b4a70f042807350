/* SPDX-License-Identifier: BSD-3-Clause */

/* The functions of rdmapmd_sim.h. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "attach.h"
#include "core/wire.h"
#include "process.h"
#include "region.h"
#include "step.h"

static void
require(bool condition, const char *message)
{
	if (condition)
		return;
	dprintf(STDERR_FILENO, "rdmapmd-sim: %s\n", message);
	abort();
}

static void
attach(void)
{
	require(process_attach() == 0,
		"this program controls the NIC model; run it as: rdmapmd-sim -- PROGRAM");
}

static void
enter(void)
{
	attach();
	model_enter();
}

static struct port *
enter_port(unsigned int port)
{
	require(port < rdmapmd_sim_port_count(),
		"the program names a port that does not exist; raise --ports");
	model_enter();
	return &shared->ports[port];
}

/* Leaves the model, has the launcher act, and raises the events that follow. */
static void
leave_and_request(enum request_kind kind, unsigned int port)
{
	model_leave();
	process_request(kind, port);
	model_enter();
	nic_publish();
	model_leave();
}

bool
rdmapmd_sim_present(void)
{
	return process_attach() == 0;
}

unsigned int
rdmapmd_sim_port_count(void)
{
	attach();
	return shared->config.port_count;
}

bool
rdmapmd_sim_set_stepped(bool stepped)
{
	enter();

	bool previous = nic_set_stepped(stepped);

	model_leave();
	return previous;
}

unsigned int
rdmapmd_sim_step(void)
{
	enter();

	unsigned int work = nic_step();

	model_leave();
	return work;
}

void
rdmapmd_sim_settle(void)
{
	while (rdmapmd_sim_step() > 0)
		continue;
}

void
rdmapmd_sim_sync(void)
{
	enter();
	leave_and_request(REQUEST_SYNC, 0);
}

void
rdmapmd_sim_set_delay(unsigned int max_read_steps, unsigned int max_completion_steps, uint64_t seed)
{
	enter();
	nic.max_read_delay = max_read_steps;
	nic.max_completion_delay = max_completion_steps;
	nic.delay_random = seed;
	model_leave();
}

void
rdmapmd_sim_set_compression(unsigned int min_run, unsigned int max_run, uint64_t seed)
{
	require(min_run >= 1 && min_run <= max_run, "compression needs 1 <= min_run <= max_run");
	enter();
	nic.min_run = min_run;
	nic.max_run = max_run;
	nic.run_random = seed;
	model_leave();
}

void
rdmapmd_sim_set_flush(bool flush)
{
	enter();
	nic.flush = flush;
	model_leave();
}

void
rdmapmd_sim_set_solicited(unsigned int port, bool solicited)
{
	enter_port(port)->solicited = solicited;
	model_leave();
}

unsigned int
rdmapmd_sim_inject(unsigned int port, const struct rdmapmd_sim_frame *frames, unsigned int count)
{
	enter_port(port);

	uint64_t before = nic.received;

	for (unsigned int i = 0; i < count; i++)
		port_receive(port, frames[i].data, frames[i].length);
	nic_publish();

	unsigned int received = nic.received - before;

	model_leave();
	return received;
}

void
rdmapmd_sim_set_wire(unsigned int port, enum rdmapmd_sim_wire wire)
{
	enter_port(port);
	wire_set(port, wire, NULL, NULL);
	model_leave();
}

size_t
rdmapmd_sim_capture(unsigned int port, void *buffer, size_t size)
{
	enter_port(port);

	size_t length = wire_take(port, buffer, size);

	model_leave();
	return length;
}

void
rdmapmd_sim_set_sink(unsigned int port, rdmapmd_sim_sink *sink, void *argument)
{
	enter_port(port);
	wire_set(port, RDMAPMD_SIM_WIRE_CABLE, sink, argument);
	model_leave();
}

struct rdmapmd_sim_counters
rdmapmd_sim_counters(unsigned int port)
{
	struct rdmapmd_sim_counters counters = enter_port(port)->counters;

	model_leave();
	return counters;
}

unsigned int
rdmapmd_sim_live_objects(enum rdmapmd_sim_object kind)
{
	unsigned int count = 0;

	enter();
	for (unsigned int port = 0; port < MAX_PORTS; port++)
		for (unsigned int each = 0; each < RDMAPMD_SIM_ANY_OBJECT; each++)
			if (kind == each || kind == RDMAPMD_SIM_ANY_OBJECT)
				count += shared->clients[site.client].objects[port][each];
	model_leave();
	return count;
}

uint64_t
rdmapmd_sim_pinned_bytes(void)
{
	enter();

	uint64_t bytes = pins_total_bytes();

	model_leave();
	return bytes;
}

unsigned int
rdmapmd_sim_regions(struct rdmapmd_sim_region *regions, unsigned int max)
{
	const struct region *region;
	unsigned int count = 0;

	enter();
	OBJECTS_FOREACH (region, RDMAPMD_SIM_MR) {
		if (count < max)
			regions[count] = (struct rdmapmd_sim_region){
				.address = region->address,
				.length = region->length,
				.lkey = region->lkey,
				.access = region->access,
				.port = object_port_number(&region->object),
				.stale = region->pin->hole_count > 0,
			};
		count++;
	}
	model_leave();
	return count;
}

uint64_t
rdmapmd_sim_used(const char *name)
{
	enter();

	uint64_t count = tally_read(&shared->used, name);

	model_leave();
	return count;
}

unsigned int
rdmapmd_sim_violations(void)
{
	enter();

	unsigned int count = tally_total(&shared->violations);

	model_leave();
	return count;
}

unsigned int
rdmapmd_sim_take_violations(const char *name)
{
	enter();

	unsigned int count = tally_read(&shared->violations, name);

	if (count > 0)
		*tally(&shared->violations, name) = 0;
	model_leave();
	return count;
}

int
rdmapmd_sim_set_capability(int capability, bool held)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	attach();
	require(cap_valid(capability), "there is no such capability");
	syscall(SYS_capget, &header, sets);
	if (held)
		sets[CAP_TO_INDEX(capability)].effective |= CAP_TO_MASK(capability);
	else
		sets[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}

void
rdmapmd_sim_set_memlock(uint64_t bytes)
{
	enter();
	memlock_set_override(true, bytes);
	model_leave();
}

void
rdmapmd_sim_fail_tx(unsigned int port, uint64_t after, uint8_t syndrome)
{
	require(syndrome != 0, "a syndrome cannot be 0");
	enter_port(port)->fail[TX] = (struct countdown){true, syndrome, after};
	model_leave();
}

void
rdmapmd_sim_fail_rx(unsigned int port, uint64_t after, uint8_t syndrome)
{
	require(syndrome != 0, "a syndrome cannot be 0");
	enter_port(port)->fail[RX] = (struct countdown){true, syndrome, after};
	model_leave();
}

void
rdmapmd_sim_corrupt(unsigned int port, uint64_t after)
{
	enter_port(port)->corrupt = (struct countdown){true, 0, after};
	model_leave();
}

void
rdmapmd_sim_fail_command(uint64_t after, int error, bool spare_teardown)
{
	require(error > 0, "a command fails with a positive errno");
	enter();
	shared->fail_command = (struct countdown){true, error, after};
	shared->spare_teardown = spare_teardown;
	model_leave();
}

static unsigned int
disarm(struct countdown *countdown)
{
	bool armed = countdown->armed;

	countdown->armed = false;
	return armed;
}

unsigned int
rdmapmd_sim_clear_faults(void)
{
	enter();

	unsigned int armed = disarm(&shared->fail_command);

	for (struct port *port = shared->ports; port < shared->ports + MAX_PORTS; port++)
		armed += disarm(&port->fail[RX]) + disarm(&port->fail[TX]) + disarm(&port->corrupt);
	model_leave();
	return armed;
}

void
rdmapmd_sim_set_stalled(unsigned int port, bool stalled)
{
	enter_port(port)->stalled = stalled;
	model_leave();
}

void
rdmapmd_sim_set_link(unsigned int port, bool up)
{
	enter_port(port)->unplugged = !up;
	leave_and_request(REQUEST_SYNC, port);
}

void
rdmapmd_sim_fatal(unsigned int port)
{
	enter_port(port);
	port_kill_contexts(port);
	nic_publish();
	model_leave();
}

void
rdmapmd_sim_remove(unsigned int port)
{
	enter_port(port);
	leave_and_request(REQUEST_REMOVE, port);
}

void
rdmapmd_sim_restore(unsigned int port)
{
	enter_port(port);
	leave_and_request(REQUEST_RESTORE, port);
}
