/* SPDX-License-Identifier: BSD-3-Clause */

#include "send.h"

#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include "caps.h"
#include "dma.h"
#include "offload.h"
#include "port.h"

#define SUCCESS 0
#define QUEUE_NUMBER_BITS 24
/* A paced queue may catch up on this much time, since the model does not run all the time. */
#define PACING_SLACK_NS 10000000

static uint8_t frame[MAX_SEND_DESCRIPTOR + MAX_TSO_PAYLOAD];
static struct descriptor descriptor;

static const char *
read_at(const struct send_queue *queue, uint16_t index)
{
	return descriptor_read(&descriptor, &queue->ring, queue->number, index, queue->posted);
}

static uint8_t
reject(const struct send_queue *queue, const char *mistake)
{
	violation("bad-descriptor", "QP %#x, descriptor %u, opcode %#x: %s", queue->number,
		  queue->done, descriptor.opcode, mistake);
	return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

static void
emit(void *source, uint8_t *data, uint32_t length)
{
	struct send_queue *queue = source;

	if (countdown_strikes(&queue->port->corrupt))
		data[length - 1] ^= UINT8_MAX;
	if (queue->rate != 0 && !quirk(QUIRK_IGNORED_RATE)) {
		uint64_t ns = length * UINT64_C(8000000) / queue->rate;

		queue->port->counters.tx_paced_ns += ns;
		if (!nic.stepped)
			queue->paced_until =
				MAX(queue->paced_until, monotonic_ns() - PACING_SLACK_NS) + ns;
	}
	queue->frames_in_step++;
	port_send(&(struct source){queue->function, queue->number, queue->sender}, queue->out_port,
		  data, length);
}

/* Sends the inline header and the pieces as one packet. Returns SUCCESS or a syndrome. */
static uint8_t
send_packet(struct send_queue *queue, const struct piece *pieces, unsigned int count)
{
	struct port *port = queue->port;
	uint32_t length = descriptor.header_size;

	if (countdown_strikes(&port->fail[TX]))
		return port->fail[TX].value;
	memcpy(frame, descriptor.header, length);
	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		if (length + piece->segment.length >
		    descriptor.header_size + (uint32_t)MAX_TSO_PAYLOAD)
			return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
		if (piece->inline_data != NULL) {
			memcpy(frame + length, piece->inline_data, piece->segment.length);
		} else {
			enum reach reach =
				dma_read(queue->pd, &piece->segment, true, frame + length);

			if (reach != REACH_GRANTED)
				return reach == REACH_DENIED ? MLX5_CQE_SYNDROME_LOCAL_PROT_ERR
							     : SUCCESS;
			port->counters.tx_buffer_reads++;
			port->counters.tx_buffer_bytes += piece->segment.length;
		}
		length += piece->segment.length;
	}
	if (length < ETH_HLEN)
		return reject(queue, "a packet is shorter than an Ethernet header");
	if (descriptor.opcode == MLX5_OPCODE_TSO) {
		const char *mistake = offload_segment(queue, frame, length, &descriptor, emit);

		return mistake != NULL ? reject(queue, mistake) : SUCCESS;
	}
	offload_checksums(frame, length, &descriptor.offloads);
	emit(queue, frame, length);
	return SUCCESS;
}

static void
check_unchanged(const struct send_queue *queue, const struct sighting *sighting)
{
	uint64_t digest = sighting != NULL && sighting->digest != 0
				  ? descriptor_digest(&descriptor, queue->pd)
				  : 0;

	if (digest != 0 && digest != sighting->digest)
		violation("send-changed",
			  "QP %#x: descriptor %u or its data changed between its doorbell and its "
			  "completion",
			  queue->number, queue->done);
}

static void
complete(struct send_queue *queue, uint8_t syndrome)
{
	struct cqe *cqe;

	if (syndrome == SUCCESS) {
		if (descriptor.mode < COMPLETE_ALWAYS ||
		    (descriptor.opcode == MLX5_OPCODE_NOP && quirk(QUIRK_SILENT_NOP)))
			return;
		cqe = &cq_add(queue->cq, MLX5_CQE_REQ, queue->user_index)->cqe;
		cqe->timestamp = htobe64(nic_clock());
	} else {
		if (descriptor.mode == COMPLETE_ON_FIRST_ERROR && queue->error_reported)
			return;
		cqe = cq_add_error(queue->cq, MLX5_CQE_REQ_ERR, queue->user_index, syndrome);
		queue->state = QUEUE_ERROR;
		queue->error_reported = true;
	}
	cqe->tag = htobe32((uint32_t)descriptor.opcode << QUEUE_NUMBER_BITS | queue->number);
	cqe->wqe_counter = htobe16(queue->done);
}

/* The kernel's own queues are never slow. */
static bool
may_send(const struct send_queue *queue)
{
	if (nic.send_budget != 0 && queue->frames_in_step >= nic.send_budget && !unwitnessed)
		return false;
	return queue->rate == 0 || nic.stepped || queue->paced_until <= monotonic_ns();
}

/* Sends the descriptor's packets and completes it. Returns false if some must still wait. */
static bool
execute(struct send_queue *queue)
{
	bool many = descriptor.opcode == OPCODE_EMPW;
	bool none = descriptor.opcode == MLX5_OPCODE_NOP || descriptor.opcode == OPCODE_WAIT;
	unsigned int packets = many ? descriptor.piece_count : !none;
	uint8_t syndrome = SUCCESS;

	for (; queue->packets_done < packets && syndrome == SUCCESS; queue->packets_done++) {
		if (!may_send(queue))
			return false;
		syndrome = send_packet(queue, &descriptor.pieces[queue->packets_done],
				       many ? 1 : descriptor.piece_count);
	}
	descriptor_witness(&descriptor);
	complete(queue, syndrome);
	return true;
}

static struct sighting *
sighting_at(const struct send_queue *queue, uint16_t index)
{
	return queue->sightings != NULL ? &queue->sightings[index & (queue->ring.size - 1)] : NULL;
}

unsigned int
send_queue_run(struct send_queue *queue)
{
	struct rdmapmd_sim_counters *counters = &queue->port->counters;
	unsigned int handled = 0;

	if (queue->flushes_nothing)
		return 0;
	queue->frames_in_step = 0;
	for (; queue->done != queue->posted && ring_usable(&queue->ring); handled++) {
		struct sighting *sighting = sighting_at(queue, queue->done);

		if (sighting != NULL && sighting->due > nic.step)
			return handled + 1;

		const char *mistake = read_at(queue, queue->done);

		if (queue->state == QUEUE_ERROR) {
			complete(queue, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
		} else if (mistake != NULL) {
			complete(queue, reject(queue, mistake));
		} else if (descriptor_waits(&descriptor)) {
			break;
		} else {
			check_unchanged(queue, sighting);
			if (!execute(queue))
				return handled + 1;
		}
		counters->tx_descriptors++;
		counters->tx_descriptor_bytes += (uint64_t)descriptor.blocks * BLOCK_SIZE;
		queue->done += descriptor.blocks;
		queue->packets_done = 0;
		if (sighting != NULL)
			*sighting = (struct sighting){0};
	}
	return handled;
}

/* Decides when each new descriptor will be read, and notes what it looks like now. */
static void
delay_reads(struct send_queue *queue, uint16_t index)
{
	if (queue->sightings == NULL)
		queue->sightings = calloc(queue->ring.size, sizeof(*queue->sightings));
	if (queue->sightings == NULL)
		abort();
	for (; index != queue->posted; index += descriptor.blocks) {
		bool sound = read_at(queue, index) == NULL;

		*sighting_at(queue, index) = (struct sighting){
			.due = nic.step + random_up_to(&nic.delay_random, nic.max_read_delay),
			.digest = sound ? descriptor_digest(&descriptor, queue->pd) : 0,
		};
	}
}

void
send_queue_check_doorbell(struct send_queue *queue, uint64_t doorbell)
{
	if (queue->state != QUEUE_READY || !ring_usable(&queue->ring))
		return;

	uint16_t index = doorbell >> 40;
	uint16_t record = ring_read_record(&queue->ring, MLX5_SND_DBR);

	/* That descriptor may be done already, and the ring filled again behind it. */
	if ((uint16_t)(record - index - 1) >= queue->ring.size + MAX_SEND_DESCRIPTOR / BLOCK_SIZE)
		violation("bad-doorbell",
			  "QP %#x: the doorbell is for descriptor %u, which the record (%u) does "
			  "not cover",
			  queue->number, index, record);
}

void
send_queue_ring(struct send_queue *queue)
{
	if (queue->state == QUEUE_RESET || queue->ring.size == 0 || !ring_usable(&queue->ring))
		return;

	uint16_t record = ring_read_record(&queue->ring, MLX5_SND_DBR);
	uint16_t first = queue->posted;
	uint16_t outstanding = record - queue->done;

	if (outstanding > queue->ring.size || outstanding < (uint16_t)(first - queue->done)) {
		violation("ring-overrun",
			  "QP %#x: the doorbell record says %u, but the NIC is at %u of a ring of "
			  "%u blocks",
			  queue->number, record, queue->done, queue->ring.size);
		return;
	}
	queue->posted = record;
	if (nic.max_read_delay > 0)
		delay_reads(queue, first);
}

void
send_queue_set_state(struct send_queue *queue, enum queue_state state)
{
	queue->flushes_nothing = state == QUEUE_ERROR && quirk(QUIRK_NO_ERROR_FLUSH);
	queue->state = state;
	/* A flush covers whatever the record announces, with or without a doorbell. */
	if (state == QUEUE_ERROR)
		send_queue_ring(queue);
	if (state != QUEUE_RESET)
		return;
	cq_settle(queue->cq);
	queue->posted = queue->done = 0;
	queue->packets_done = 0;
	queue->paced_until = 0;
	queue->error_reported = false;
	send_queue_release(queue);
}

void
send_queue_release(struct send_queue *queue)
{
	free(queue->sightings);
	queue->sightings = NULL;
}
