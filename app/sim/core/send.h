/* SPDX-License-Identifier: BSD-3-Clause */

/* A send queue at work: from the doorbell to the wire and the completion. */
#ifndef SIM_SEND_H
#define SIM_SEND_H

#include "cq.h"

/* What the model noted of a descriptor at its doorbell, while reads are delayed. */
struct sighting {
	uint64_t due;
	uint64_t digest; /* 0: none was taken. */
};

struct send_queue {
	/* The front end sets these, and zeroes the rest. */
	struct ring ring;
	struct cq *cq;
	struct port *port;     /* Whose counters and faults apply. */
	unsigned int function; /* The port whose transmit tables its frames meet. */
	unsigned int out_port;
	uint32_t number;
	uint32_t pd;
	uint32_t sender; /* For port_send(). */
	uint32_t user_index;
	uint32_t rate; /* kbit/s, or 0. A stepped NIC only counts the frames' time. */

	enum queue_state state;
	/* Blocks in [done, posted) were announced by a doorbell. Both run free and wrap. */
	uint16_t posted;
	uint16_t done;
	unsigned int packets_done; /* Of the descriptor at `done`, which a slow NIC has begun. */
	unsigned int frames_in_step;
	uint64_t paced_until; /* By monotonic_ns(). */
	bool error_reported;
	bool flushes_nothing; /* QUIRK_NO_ERROR_FLUSH has struck. */
	struct sighting *sightings;
};

/* A doorbell is a descriptor's first eight bytes, here in host order. */
static inline uint32_t
doorbell_queue_number(uint64_t doorbell)
{
	return (uint32_t)doorbell >> 8;
}

/* It is a violation if the doorbell record does not cover the descriptor that was rung. */
void send_queue_check_doorbell(struct send_queue *queue, uint64_t doorbell);

/* Takes what the doorbell record announces. */
void send_queue_ring(struct send_queue *queue);

/* Returns how many descriptors it handled or still holds. A queue that WAITs is idle. */
unsigned int send_queue_run(struct send_queue *queue);

void send_queue_set_state(struct send_queue *queue, enum queue_state state);
void send_queue_release(struct send_queue *queue);

#endif
