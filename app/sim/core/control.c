/* SPDX-License-Identifier: BSD-3-Clause */

#include "control.h"

#include "dma.h"
#include "port.h"
#include "wire.h"

/* The guest's process whose settings hold. */
static uint64_t controller;

int
control_admit_command(struct port *port, bool teardown)
{
	port->counters.commands++;
	if (!(teardown && shared->spare_teardown) && countdown_strikes(&shared->fail_command))
		return shared->fail_command.value;
	return 0;
}

static unsigned int
disarm(struct countdown *countdown)
{
	bool armed = countdown->armed;

	countdown->armed = false;
	return armed;
}

static unsigned int
clear_faults(void)
{
	unsigned int armed = disarm(&shared->fail_command);

	for (struct port *port = shared->ports; port < shared->ports + MAX_PORTS; port++)
		armed += disarm(&port->fail[RX]) + disarm(&port->fail[TX]) + disarm(&port->corrupt);
	return armed;
}

static unsigned int
inject(unsigned int port, const struct rdmapmd_sim_frame *frames, unsigned int count,
       const struct control_ops *ops)
{
	uint64_t before = nic.received;

	for (unsigned int i = 0; i < count; i++)
		port_receive(port, frames[i].data, frames[i].length);
	ops->publish();
	return nic.received - before;
}

static uint64_t
take_violations(const char *name)
{
	uint64_t count = tally_read(&shared->violations, name);

	if (count > 0)
		*tally(&shared->violations, name) = 0;
	return count;
}

/* One NIC serves a whole guest, so one process's settings must not outlive it. */
static void
hand_over(uint64_t process, const struct control_ops *ops)
{
	struct front_end front_end = nic.front_end;

	controller = process;
	nic_init(&front_end);
	ops->set_stepped(shared->config.stepped);
	for (unsigned int port = 0; port < TO_KERNEL(MAX_PORTS); port++)
		wire_set(port, RDMAPMD_SIM_WIRE_CABLE, NULL, NULL);
}

static void
change(const struct call *call, const struct control_ops *ops)
{
	struct port *port = &shared->ports[call->port];
	const uint64_t *arguments = call->arguments;
	struct countdown fault = {true, (int)arguments[1], arguments[0]};

	switch (call->id) {
	case CALL_PUBLISH:
		ops->publish();
		break;
	case CALL_SET_DELAY:
		nic.max_read_delay = arguments[0];
		nic.max_completion_delay = arguments[1];
		nic.delay_random = arguments[2];
		break;
	case CALL_SET_COMPRESSION:
		nic.min_run = arguments[0];
		nic.max_run = arguments[1];
		nic.run_random = arguments[2];
		break;
	case CALL_SET_WRAPPING_RUNS:
		nic.wrap_runs = arguments[0];
		break;
	case CALL_SET_SEND_BUDGET:
		nic.send_budget = arguments[0];
		break;
	case CALL_SET_SOLICITED:
		port->solicited = arguments[0];
		break;
	case CALL_SET_WIRE:
		wire_set(call->port, arguments[0], NULL, NULL);
		break;
	case CALL_SET_KERNEL_CAPTURE:
		wire_set(TO_KERNEL(call->port), arguments[0], NULL, NULL);
		break;
	case CALL_FAIL_TX:
	case CALL_FAIL_RX:
		port->fail[call->id == CALL_FAIL_TX ? TX : RX] = fault;
		break;
	case CALL_CORRUPT:
		port->corrupt = fault;
		break;
	case CALL_FAIL_COMMAND:
		shared->fail_command = fault;
		shared->spare_teardown = arguments[2];
		break;
	case CALL_SET_STALLED:
		port->stalled = arguments[0];
		break;
	case CALL_SET_UNPLUGGED:
		port->unplugged = arguments[0];
		break;
	case CALL_FATAL:
		ops->fatal(call->port);
		break;
	case CALL_REQUEST:
		ops->request(arguments[0], call->port);
		break;
	case CALL_HAND_OVER:
		hand_over(arguments[0], ops);
		break;
	default:
		break;
	}
}

uint64_t
control_run(const struct call *call, void *data, const struct control_ops *ops)
{
	struct port *port = &shared->ports[call->port];
	uint64_t argument = call->arguments[0];

	switch (call->id) {
	case CALL_PORT_COUNT:
		return shared->config.port_count;
	case CALL_SET_STEPPED:
		nic.stepped = argument;
		return ops->set_stepped(argument);
	case CALL_SET_CACHE:
		return dma_set_cache(argument);
	case CALL_STEP:
		return ops->step();
	case CALL_INJECT:
		return inject(call->port, data, argument, ops);
	case CALL_CAPTURE:
		return wire_take(call->port, data, argument);
	case CALL_CAPTURE_KERNEL:
		return wire_take(TO_KERNEL(call->port), data, argument);
	case CALL_COUNTERS:
		memcpy(data, &port->counters, sizeof(port->counters));
		return 0;
	case CALL_LIVE_OBJECTS:
		return ops->live_objects(argument);
	case CALL_REGIONS:
		return ops->regions(data, argument);
	case CALL_USED:
		return tally_read(&shared->used, data);
	case CALL_VIOLATIONS:
		return tally_total(&shared->violations);
	case CALL_TAKE_VIOLATIONS:
		return take_violations(data);
	case CALL_CLEAR_FAULTS:
		return clear_faults();
	case CALL_ADMIT_COMMAND:
		return control_admit_command(port, argument);
	case CALL_CONTROLLER:
		return controller;
	default:
		change(call, ops);
		return 0;
	}
}

void
control_serve(void *buffer, const struct control_ops *ops)
{
	struct message *message = buffer;
	struct rdmapmd_sim_frame *frames = (void *)message->data;

	for (uint64_t i = 0; message->call.id == CALL_INJECT && i < message->call.arguments[0]; i++)
		frames[i].data = message->data + (uintptr_t)frames[i].data;
	message->result = control_run(&message->call, message->data, ops);
}
