/* SPDX-License-Identifier: BSD-3-Clause */

/* The functions of rdmapmd_sim.h. They run in this process, or beyond a real kernel's guest. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "attach.h"
#include "core/dma.h"
#include "core/wire.h"
#include "guest/remote.h"
#include "process.h"
#include "real_kernel.h"
#include "region.h"
#include "step.h"

#define CALL(id, port, ...) (&(struct call){CALL_##id, port, {__VA_ARGS__}})

static unsigned int guest_ports;

static void
require(bool condition, const char *message)
{
	if (condition)
		return;
	dprintf(STDERR_FILENO, "rdmapmd-sim: %s\n", message);
	abort();
}

static void
publish(void)
{
	nic_publish();
}

static unsigned int
count_objects(enum rdmapmd_sim_object kind)
{
	unsigned int count = 0;

	for (unsigned int port = 0; port < MAX_PORTS; port++)
		for (unsigned int each = 0; each < RDMAPMD_SIM_ANY_OBJECT; each++)
			if (kind == each || kind == RDMAPMD_SIM_ANY_OBJECT)
				count += shared->clients[site.client].objects[port][each];
	return count;
}

static unsigned int
list_regions(struct rdmapmd_sim_region *regions, unsigned int max)
{
	const struct region *region;
	unsigned int count = 0;

	OBJECTS_FOREACH(region, RDMAPMD_SIM_MR) {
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
	return count;
}

static const struct control_ops preloaded = {
	.step = nic_step,
	.publish = publish,
	.set_stepped = nic_set_stepped,
	.fatal = port_kill_contexts,
	.live_objects = count_objects,
	.regions = list_regions,
};

static void
attach_in_guest(void)
{
	remote_take_control();
	guest_ports = remote_run(CALL(PORT_COUNT, 0, 0), NULL, 0, 0);
}

static void
attach(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (real_kernel())
		pthread_once(&once, attach_in_guest);
	else
		require(process_attach() == 0,
			"this program controls the NIC model; run it as: rdmapmd-sim -- PROGRAM");
}

static unsigned int
checked(unsigned int port)
{
	require(port < rdmapmd_sim_port_count(),
		"the program names a port that does not exist; raise --ports");
	return port;
}

/* The call reads `in` bytes of the data, and writes up to `out`. */
static uint64_t
run_with(const struct call *call, const void *data, size_t in, size_t out)
{
	attach();
	if (real_kernel())
		return remote_run(call, (void *)data, in, out);
	model_enter();

	uint64_t result = control_run(call, (void *)data, &preloaded);

	model_leave();
	return result;
}

static uint64_t
run(const struct call *call)
{
	return run_with(call, NULL, 0, 0);
}

/* Has the launcher act, and raises the events that follow. */
static void
request(enum request_kind kind, unsigned int port)
{
	attach();
	if (real_kernel())
		remote_request(kind, port);
	else
		process_request(kind, port);
	run(CALL(PUBLISH, 0, 0));
}

bool
rdmapmd_sim_present(void)
{
	return real_kernel() || process_attach() == 0;
}

bool
rdmapmd_sim_real_kernel(void)
{
	return real_kernel();
}

unsigned int
rdmapmd_sim_port_count(void)
{
	attach();
	return real_kernel() ? guest_ports : shared->config.port_count;
}

bool
rdmapmd_sim_set_stepped(bool stepped)
{
	return run(CALL(SET_STEPPED, 0, stepped));
}

unsigned int
rdmapmd_sim_step(void)
{
	unsigned int work = run(CALL(STEP, 0, 0));

	if (real_kernel())
		real_kernel_drain_sinks();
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
	request(REQUEST_SYNC, 0);
}

void
rdmapmd_sim_set_delay(unsigned int max_read_steps, unsigned int max_completion_steps, uint64_t seed)
{
	run(CALL(SET_DELAY, 0, max_read_steps, max_completion_steps, seed));
}

void
rdmapmd_sim_set_compression(unsigned int min_run, unsigned int max_run, uint64_t seed)
{
	require(min_run >= 1 && min_run <= max_run, "compression needs 1 <= min_run <= max_run");
	run(CALL(SET_COMPRESSION, 0, min_run, max_run, seed));
}

void
rdmapmd_sim_set_wrapping_runs(bool wrap)
{
	run(CALL(SET_WRAPPING_RUNS, 0, wrap));
}

void
rdmapmd_sim_set_send_budget(unsigned int frames)
{
	run(CALL(SET_SEND_BUDGET, 0, frames));
}

bool
rdmapmd_sim_set_cache(enum rdmapmd_sim_cache cache)
{
	return run(CALL(SET_CACHE, 0, cache));
}

void
rdmapmd_sim_touch(const struct iovec *ranges, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		dma_touched(ranges[i].iov_base, ranges[i].iov_len);
	dma_fence();
}

void
rdmapmd_sim_set_solicited(unsigned int port, bool solicited)
{
	run(CALL(SET_SOLICITED, checked(port), solicited));
}

unsigned int
rdmapmd_sim_inject(unsigned int port, const struct rdmapmd_sim_frame *frames, unsigned int count)
{
	if (real_kernel())
		return remote_inject(checked(port), frames, count);
	return run_with(CALL(INJECT, checked(port), count), frames, 0, 0);
}

void
rdmapmd_sim_set_wire(unsigned int port, enum rdmapmd_sim_wire wire)
{
	if (real_kernel())
		real_kernel_set_sink(checked(port), NULL, NULL);
	run(CALL(SET_WIRE, checked(port), wire));
}

size_t
rdmapmd_sim_capture(unsigned int port, void *buffer, size_t size)
{
	size = MIN(size, MAX_CALL_DATA);
	return run_with(CALL(CAPTURE, checked(port), size), buffer, 0, size);
}

void
rdmapmd_sim_set_kernel_capture(unsigned int port, bool on)
{
	run(CALL(SET_KERNEL_CAPTURE, checked(port),
		 on ? RDMAPMD_SIM_WIRE_CAPTURE : RDMAPMD_SIM_WIRE_CABLE));
}

size_t
rdmapmd_sim_capture_kernel(unsigned int port, void *buffer, size_t size)
{
	size = MIN(size, MAX_CALL_DATA);
	return run_with(CALL(CAPTURE_KERNEL, checked(port), size), buffer, 0, size);
}

void
rdmapmd_sim_set_sink(unsigned int port, rdmapmd_sim_sink *sink, void *argument)
{
	rdmapmd_sim_set_wire(port,
			     sink != NULL ? RDMAPMD_SIM_WIRE_CAPTURE : RDMAPMD_SIM_WIRE_CABLE);
	if (real_kernel()) {
		real_kernel_set_sink(port, sink, argument);
		return;
	}
	model_enter();
	wire_set(port, RDMAPMD_SIM_WIRE_CABLE, sink, argument);
	model_leave();
}

struct rdmapmd_sim_counters
rdmapmd_sim_counters(unsigned int port)
{
	struct rdmapmd_sim_counters counters = {0};

	run_with(CALL(COUNTERS, checked(port), 0), &counters, 0, sizeof(counters));
	return counters;
}

unsigned int
rdmapmd_sim_live_objects(enum rdmapmd_sim_object kind)
{
	return run(CALL(LIVE_OBJECTS, 0, kind));
}

uint64_t
rdmapmd_sim_pinned_bytes(void)
{
	attach();
	if (real_kernel())
		return real_kernel_pinned_bytes();
	model_enter();

	uint64_t bytes = pins_total_bytes();

	model_leave();
	return bytes;
}

unsigned int
rdmapmd_sim_regions(struct rdmapmd_sim_region *regions, unsigned int max)
{
	if (real_kernel())
		max = MIN(max, MAX_CALL_DATA / sizeof(*regions));
	return run_with(CALL(REGIONS, 0, max), regions, 0, max * sizeof(*regions));
}

uint64_t
rdmapmd_sim_used(const char *name)
{
	return run_with(CALL(USED, 0, 0), name, strlen(name) + 1, 0);
}

unsigned int
rdmapmd_sim_violations(void)
{
	return run(CALL(VIOLATIONS, 0, 0));
}

unsigned int
rdmapmd_sim_take_violations(const char *name)
{
	return run_with(CALL(TAKE_VIOLATIONS, 0, 0), name, strlen(name) + 1, 0);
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
	attach();
	if (real_kernel()) {
		real_kernel_set_memlock(bytes);
		return;
	}
	model_enter();
	memlock_set_override(true, bytes);
	model_leave();
}

void
rdmapmd_sim_fail_tx(unsigned int port, uint64_t after, uint8_t syndrome)
{
	require(syndrome != 0, "a syndrome cannot be 0");
	run(CALL(FAIL_TX, checked(port), after, syndrome));
}

void
rdmapmd_sim_fail_rx(unsigned int port, uint64_t after, uint8_t syndrome)
{
	require(syndrome != 0, "a syndrome cannot be 0");
	run(CALL(FAIL_RX, checked(port), after, syndrome));
}

void
rdmapmd_sim_corrupt(unsigned int port, uint64_t after)
{
	run(CALL(CORRUPT, checked(port), after));
}

void
rdmapmd_sim_fail_command(uint64_t after, int error, bool spare_teardown)
{
	require(error > 0, "a command fails with a positive errno");
	run(CALL(FAIL_COMMAND, 0, after, error, spare_teardown));
}

unsigned int
rdmapmd_sim_clear_faults(void)
{
	return run(CALL(CLEAR_FAULTS, 0, 0));
}

void
rdmapmd_sim_set_stalled(unsigned int port, bool stalled)
{
	run(CALL(SET_STALLED, checked(port), stalled));
}

void
rdmapmd_sim_set_link(unsigned int port, bool up)
{
	run(CALL(SET_UNPLUGGED, checked(port), !up));
	request(REQUEST_SYNC, port);
}

void
rdmapmd_sim_fatal(unsigned int port)
{
	run(CALL(FATAL, checked(port), 0));
	request(REQUEST_SYNC, port);
}

void
rdmapmd_sim_remove(unsigned int port)
{
	request(REQUEST_REMOVE, checked(port));
}

void
rdmapmd_sim_restore(unsigned int port)
{
	request(REQUEST_RESTORE, checked(port));
}
