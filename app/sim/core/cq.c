/* SPDX-License-Identifier: BSD-3-Clause */

#include "cq.h"

#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include "dma.h"

#define FORMAT_COMPRESSED (3 << 2)
#define MINIS_PER_ARRAY 8
#define INDEX_MASK 0xffffff
#define ARM_SEQUENCE_SHIFT 28
#define ARM_SEQUENCE_MASK 3
#define FIRST_CAPACITY 64

#define RECORD_CONSUMED 0

struct mini_cqe {
	union {
		uint32_t hash;
		struct {
			uint16_t checksum;
			uint16_t stride_index;
		};
	};
	uint32_t byte_count;
};

static void
make_room(struct cq *cq)
{
	if (cq->first > cq->capacity / 2) {
		memmove(cq->waiting, cq->waiting + cq->first, cq->count * sizeof(*cq->waiting));
		cq->first = 0;
		return;
	}
	cq->capacity = cq->capacity == 0 ? FIRST_CAPACITY : 2 * cq->capacity;
	cq->waiting = reallocarray(cq->waiting, cq->capacity, sizeof(*cq->waiting));
	if (cq->waiting == NULL)
		abort();
}

struct completion *
cq_add(struct cq *cq, uint8_t opcode, uint32_t user_index)
{
	if (cq->first + cq->count == cq->capacity)
		make_room(cq);

	struct completion *completion = &cq->waiting[cq->first + cq->count++];

	*completion = (struct completion){
		.cqe = {.op_own = opcode << CQE_OPCODE_SHIFT, .user_index = htobe32(user_index)},
		.due = nic.step + random_up_to(&nic.delay_random, nic.max_completion_delay),
	};
	return completion;
}

struct cqe *
cq_add_error(struct cq *cq, uint8_t opcode, uint32_t user_index, uint8_t syndrome)
{
	struct rdmapmd_sim_counters *counters = &cq->port->counters;
	struct cqe *cqe = &cq_add(cq, opcode, user_index)->cqe;

	cqe->syndrome = syndrome;
	if (syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR)
		counters->flushed_completions++;
	else
		counters->error_completions++;
	return cqe;
}

/* A 128-byte entry holds its completion in the second half. */
static uint8_t *
slot(const struct cq *cq, uint32_t index)
{
	return ring_at(&cq->ring, index, cq->ring.stride - sizeof(struct cqe));
}

static void
write_cqe(const struct cq *cq, const struct cqe *cqe)
{
	uint8_t *to = slot(cq, cq->produced);
	bool owner = cq->produced & cq->ring.size;

	memcpy(to, cqe, offsetof(struct cqe, op_own));
	/* The owner bit hands over this entry, its buffers, and the rest of its run. */
	__atomic_store_n(to + offsetof(struct cqe, op_own), cqe->op_own | owner, __ATOMIC_RELEASE);
	dma_touched(to, sizeof(*cqe));
}

/* Returns the number of arrays. The other slots of the run keep whatever they held. */
static uint32_t
write_run(const struct cq *cq, const struct completion *run, uint32_t length)
{
	struct cqe title = run[0].cqe;
	uint32_t arrays = 0;

	for (uint32_t first = 0; first < length; first += MINIS_PER_ARRAY, arrays++) {
		struct mini_cqe array[MINIS_PER_ARRAY] = {0};

		for (uint32_t i = 0; i < MINIS_PER_ARRAY && first + i < length; i++) {
			const struct cqe *cqe = &run[first + i].cqe;

			array[i].byte_count = cqe->byte_count;
			if (cq->mini_format == MINI_HASH)
				array[i].hash = cqe->hash;
			else
				array[i].checksum = cqe->checksum;
			if (cq->mini_format == MINI_STRIDE_INDEX)
				array[i].stride_index = cqe->wqe_counter;
		}

		uint8_t *to = slot(cq, cq->produced + (first == 0 ? 1 : first));

		memcpy(to, array, sizeof(array));
		dma_touched(to, sizeof(array));
	}
	title.byte_count = htobe32(length);
	title.op_own |= FORMAT_COMPRESSED;
	write_cqe(cq, &title);
	return arrays;
}

/* Whether one title can stand for both. */
static bool
alike(const struct completion *first, const struct completion *next)
{
	const struct cqe *a = &first->cqe;
	const struct cqe *b = &next->cqe;

	return next->compressible && a->user_index == b->user_index && a->wqe_id == b->wqe_id &&
	       a->tunnel == b->tunnel && a->checks == b->checks && a->headers == b->headers &&
	       a->vlan == b->vlan && a->tag == b->tag && a->hash_type == b->hash_type;
}

static uint32_t
run_length(const struct cq *cq, uint64_t now)
{
	const struct completion *run = &cq->waiting[cq->first];
	uint32_t length = 1;

	if (cq->mini_format == MINI_NONE || !run->compressible)
		return 1;

	uint32_t wanted = nic.min_run + random_up_to(&nic.run_random, nic.max_run - nic.min_run);
	uint32_t to_end = cq->ring.size - (cq->produced & (cq->ring.size - 1));

	/* net_mlx5's vector decoder never wraps inside a run, but Linux's does. */
	if (wanted > to_end && !nic.wrap_runs)
		wanted = to_end;
	while (length < wanted && length < cq->count && run[length].due <= now &&
	       alike(run, &run[length]))
		length++;
	return length;
}

static bool
overruns(struct cq *cq, uint32_t length)
{
	/* net_mlx5 keeps 16 bits of a send CQ's index, so only those below twice the size count. */
	uint32_t unread = (cq->produced - ring_read_record(&cq->ring, RECORD_CONSUMED)) &
			  (2 * cq->ring.size - 1);

	if (cq->ignore_overrun || unread + length <= cq->ring.size)
		return false;
	remark("CQ %#x of %u entries overran, and is now unusable", cq->number, cq->ring.size);
	cq->overrun = true;
	cq->port->counters.cq_overruns++;
	nic.front_end.cq_event(cq, CQ_OVERRUN);
	return true;
}

static void
publish_run(struct cq *cq, const struct completion *run, uint32_t length)
{
	struct rdmapmd_sim_counters *counters = &cq->port->counters;
	uint8_t opcode = run->cqe.op_own >> CQE_OPCODE_SHIFT;
	uint64_t bytes = sizeof(struct cqe);

	if (length == 1) {
		write_cqe(cq, &run->cqe);
	} else {
		bytes += write_run(cq, run, length) * sizeof(struct cqe);
		counters->rx_compressed += length;
		counters->rx_compressed_runs++;
	}
	cq->produced += length;
	if (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR) {
		counters->tx_completions++;
		counters->tx_completion_bytes += bytes;
	} else {
		counters->rx_completions += length;
		counters->rx_completion_bytes += bytes;
	}
}

static void
raise_event(struct cq *cq)
{
	cq->armed = false;
	cq->spent_sequence = cq->armed_sequence;
	cq->events++;
	cq->port->counters.interrupts++;
	nic.front_end.cq_event(cq, CQ_COMPLETED);
}

unsigned int
cq_publish(struct cq *cq, bool all)
{
	uint64_t now = all ? UINT64_MAX : nic.step;
	uint32_t produced = cq->produced;
	uint32_t held = cq->count;

	while (cq->count > 0 && cq->waiting[cq->first].due <= now) {
		uint32_t length = run_length(cq, now);

		if (!cq->overrun && ring_usable(&cq->ring) && !overruns(cq, length))
			publish_run(cq, &cq->waiting[cq->first], length);
		cq->first += length;
		cq->count -= length;
	}
	if (cq->count == 0)
		cq->first = 0;
	if (cq->armed && cq->produced != produced)
		raise_event(cq);
	return held;
}

void
cq_settle(struct cq *cq)
{
	if (cq != NULL && cq->generation == cq->port->generation)
		cq_publish(cq, true);
}

void
cq_arm(struct cq *cq, uint32_t arming)
{
	uint8_t sequence = arming >> ARM_SEQUENCE_SHIFT & ARM_SEQUENCE_MASK;

	/* The sequence number lets the NIC ignore an arming that its last event has overtaken. */
	if (cq->overrun || (cq->events > 0 && sequence == cq->spent_sequence))
		return;
	WITNESS("cq.arm");
	/* The model raises no event for a solicited completion. */
	cq->armed = !(arming & MLX5_CQ_DB_REQ_NOT_SOL);
	cq->armed_sequence = sequence;
	if (cq->armed && ((cq->produced - arming) & INDEX_MASK) != 0)
		raise_event(cq);
}

void
cq_release(struct cq *cq)
{
	free(cq->waiting);
}
