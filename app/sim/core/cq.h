/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion queues. Completions wait in the NIC until a step, or an injection, publishes them. */
#ifndef SIM_CQ_H
#define SIM_CQ_H

#include <assert.h>

#include "ring.h"

/* A completion as it lies in memory. Numbers are big-endian. */
struct cqe {
	uint8_t tunnel;
	uint8_t unused1;
	uint16_t wqe_id;
	uint8_t unused4[8];
	uint32_t hash;
	uint8_t hash_type;
	uint8_t unused17[3];
	uint16_t checksum;
	uint8_t unused22[6];
	uint8_t checks;
	uint8_t headers;
	uint16_t vlan;
	uint32_t user_index;
	uint8_t unused36[8];
	uint32_t byte_count;
	union {
		uint64_t timestamp;
		struct {
			uint8_t unused48[7];
			uint8_t syndrome;
		};
	};
	uint32_t tag; /* On a send or an error: the opcode and the queue's number. */
	uint16_t wqe_counter;
	uint8_t signature;
	uint8_t op_own;
};

static_assert(sizeof(struct cqe) == 64, "a CQE's size");

#define CQE_OPCODE_SHIFT 4
#define CQE_SOLICITED 2

struct completion {
	struct cqe cqe;
	uint64_t due; /* The step from which it may be published. */
	bool compressible;
};

enum mini_format {
	MINI_NONE,
	MINI_HASH,
	MINI_CHECKSUM,
	MINI_STRIDE_INDEX
};

struct cq {
	/* The front end sets these, and zeroes the rest. */
	struct ring ring;
	struct port *port;
	uint32_t number;
	uint32_t generation; /* The port's, at creation. */
	enum mini_format mini_format;
	bool ignore_overrun;

	uint32_t produced;
	bool overrun;
	bool armed;
	uint8_t armed_sequence;
	uint8_t spent_sequence; /* That of the last arming to raise an event, if `events` > 0. */
	uint64_t events;

	/* Completions [first, first + count) of this array wait to be published. */
	struct completion *waiting;
	uint32_t first;
	uint32_t count;
	uint32_t capacity;
};

/* Returns a zeroed completion at the back of the line, valid until the next call. */
struct completion *cq_add(struct cq *cq, uint8_t opcode, uint32_t user_index);
struct cqe *cq_add_error(struct cq *cq, uint8_t opcode, uint32_t user_index, uint8_t syndrome);

/* Writes the completions that are due, or all. Returns how many it wrote or still holds. */
unsigned int cq_publish(struct cq *cq, bool all);

/* Call before a queue is reset or destroyed: after that the NIC writes nothing more for it. */
void cq_settle(struct cq *cq);

/* Takes the first word of a CQ doorbell, in host order: sequence number, command and index. */
void cq_arm(struct cq *cq, uint32_t arming);

void cq_release(struct cq *cq);

#endif
