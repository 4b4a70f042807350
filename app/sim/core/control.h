/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls of rdmapmd_sim.h as messages, so that one body serves both front ends. */
#ifndef SIM_CONTROL_H
#define SIM_CONTROL_H

#include "shared.h"

/* The most that a message holds, with its data. */
#define MAX_CALL_SIZE (1 << 20)

enum request_kind {
	REQUEST_SYNC,
	REQUEST_REMOVE,
	REQUEST_RESTORE
};

enum call_id {
	CALL_PORT_COUNT,
	CALL_SET_STEPPED,
	CALL_STEP,
	CALL_PUBLISH,
	CALL_SET_DELAY,
	CALL_SET_COMPRESSION,
	CALL_SET_WRAPPING_RUNS,
	CALL_SET_CACHE,
	CALL_SET_SEND_BUDGET,
	CALL_SET_SOLICITED,
	CALL_INJECT,
	CALL_SET_WIRE,
	CALL_CAPTURE,
	CALL_SET_KERNEL_CAPTURE,
	CALL_CAPTURE_KERNEL,
	CALL_COUNTERS,
	CALL_LIVE_OBJECTS,
	CALL_REGIONS,
	CALL_USED,
	CALL_VIOLATIONS,
	CALL_TAKE_VIOLATIONS,
	CALL_FAIL_TX,
	CALL_FAIL_RX,
	CALL_CORRUPT,
	CALL_FAIL_COMMAND,
	CALL_CLEAR_FAULTS,
	CALL_SET_STALLED,
	CALL_SET_UNPLUGGED,
	CALL_FATAL,
	/* Only a guest makes these. */
	CALL_REQUEST,
	CALL_ADMIT_COMMAND,
	CALL_CONTROLLER,
	CALL_HAND_OVER,
};

struct call {
	enum call_id id;
	unsigned int port;
	uint64_t arguments[3];
};

/* From a guest. For CALL_INJECT the data is the frames' array, in which each pointer is an offset.
 */
struct message {
	struct call call;
	uint64_t result;
	uint8_t data[];
};

#define MAX_CALL_DATA (MAX_CALL_SIZE - sizeof(struct message))

/* What differs between the front ends. */
struct control_ops {
	unsigned int (*step)(void);
	void (*publish)(void);
	bool (*set_stepped)(bool stepped);
	void (*request)(enum request_kind kind, unsigned int port);
	void (*fatal)(unsigned int port);
	unsigned int (*live_objects)(enum rdmapmd_sim_object kind);
	unsigned int (*regions)(struct rdmapmd_sim_region *regions, unsigned int max);
};

/* For both, the caller holds the lock. */
uint64_t control_run(const struct call *call, void *data, const struct control_ops *ops);
void control_serve(void *buffer, const struct control_ops *ops);

/* Counts a verbs command, and returns the errno that a fault has it fail with, or 0. */
int control_admit_command(struct port *port, bool teardown);

#endif
