/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames that were steered to a process's queues by the launcher or by another process. */
#ifndef SIM_INBOX_H
#define SIM_INBOX_H

#include "steering.h"

#define INBOX_SIZE (16 << 20)

struct letter {
	struct destination destination;
	uint32_t tag;
	uint32_t length; /* 0: the next letter is at the start of the ring. */
	uint8_t port;
	uint8_t frame[];
};

/* Bytes in [taken, put) hold letters. Both counters run free and wrap. */
struct inbox {
	uint32_t put;
	uint32_t taken;
	uint8_t bytes[INBOX_SIZE];
};

/* Returns false if there is no room. */
bool inbox_put(struct inbox *inbox, const struct rule *rule, uint32_t tag,
	       const struct packet *packet);
const struct letter *inbox_peek(struct inbox *inbox);
void inbox_take(struct inbox *inbox, const struct letter *letter);

static inline bool
inbox_half_full(const struct inbox *inbox)
{
	return inbox->put - inbox->taken > INBOX_SIZE / 2;
}

#endif
