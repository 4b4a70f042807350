/* SPDX-License-Identifier: BSD-3-Clause */

#include "receive.h"

#include <infiniband/mlx5dv.h>

#include "dma.h"

#define SUCCESS 0
#define STRIDES_SHIFT 16
#define STRIDES_MASK 0x3fff
#define START_PADDING 0x80000000
#define FILLER 0x80000000
#define PADDED_LINE 64
#define PADDING 0xdd /* No source says what the bytes are. */

/* What goes into the buffers. */
struct image {
	const uint8_t *data;
	uint32_t length;
};

void
receive_queue_set_state(struct receive_queue *queue, enum queue_state state)
{
	queue->state = state;
	if (state != QUEUE_RESET)
		return;
	cq_settle(queue->cq);
	queue->done = 0;
	queue->strides_used = 0;
}

static uint16_t
descriptors_posted(struct receive_queue *queue)
{
	if (!ring_usable(&queue->ring))
		return 0;

	uint16_t record = ring_read_record(&queue->ring, MLX5_RCV_DBR);
	uint16_t posted = record - queue->done;

	if (posted <= queue->ring.size)
		return posted;
	violation("ring-overrun",
		  "receive queue %#x: the doorbell record says %u, but the NIC is at %u of a ring "
		  "of %u",
		  queue->number, record, queue->done, queue->ring.size);
	return 0;
}

/* Says in a completion which descriptor or strides it used, and moves on past them. */
static void
consume(struct receive_queue *queue, struct cqe *cqe, uint32_t byte_count, uint32_t strides)
{
	if (queue->strides == 0) {
		cqe->wqe_counter = htobe16(queue->done);
	} else {
		cqe->wqe_id = htobe16(queue->done);
		cqe->wqe_counter = htobe16(queue->strides_used);
		byte_count |= (strides & STRIDES_MASK) << STRIDES_SHIFT;
		queue->strides_used += strides;
	}
	cqe->byte_count = htobe32(byte_count);
	if (queue->strides_used < queue->strides)
		return;
	queue->strides_used = 0;
	queue->done++;
	queue->port->counters.rx_descriptor_bytes += queue->ring.stride;
}

static uint32_t
strides_left(const struct receive_queue *queue)
{
	return queue->strides - queue->strides_used;
}

static void
complete_in_error(struct receive_queue *queue, uint8_t syndrome, uint32_t strides)
{
	struct cqe *cqe = cq_add_error(queue->cq, MLX5_CQE_RESP_ERR, queue->user_index, syndrome);

	cqe->tag = htobe32(queue->number);
	consume(queue, cqe, 0, strides);
	if (syndrome != MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
		queue->state = QUEUE_ERROR;
}

unsigned int
receive_queue_flush(struct receive_queue *queue)
{
	if (queue->state != QUEUE_ERROR || queue->ring.size == 0 || !ring_usable(&queue->ring))
		return 0;

	uint16_t posted = ring_read_record(&queue->ring, MLX5_RCV_DBR) - queue->done;

	if (posted > queue->ring.size)
		return 0;
	for (unsigned int i = 0; i < posted; i++)
		complete_in_error(queue, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, strides_left(queue));
	return posted;
}

static struct segment
segment_at(const struct receive_queue *queue, unsigned int index)
{
	const uint8_t *bytes = ring_at(&queue->ring, queue->done, (size_t)index * SEGMENT_SIZE);
	struct segment segment = {load64(bytes + 8), load32(bytes) & ~START_PADDING,
				  load32(bytes + 4)};

	dma_touched(bytes, SEGMENT_SIZE);
	return segment;
}

static uint8_t
reject(const struct receive_queue *queue, const char *mistake)
{
	violation("bad-descriptor", "receive queue %#x, descriptor %u: %s", queue->number,
		  queue->done, mistake);
	return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

/* Each returns SUCCESS or a syndrome. */
static uint8_t
write_buffer(const struct receive_queue *queue, const struct segment *segment, uint32_t offset,
	     struct image part)
{
	static const uint8_t padding[PADDED_LINE] = {[0 ... PADDED_LINE - 1] = PADDING};
	enum reach reach = dma_write(queue->pd, segment, offset, part.data, part.length);
	uint32_t end = offset + part.length;
	uint32_t pad = -(segment->address + end) % PADDED_LINE;

	if (pad > segment->length - end)
		pad = segment->length - end;
	if (queue->pad_end && pad > 0 && reach == REACH_GRANTED)
		dma_write(queue->pd, segment, end, padding, pad);
	return reach == REACH_DENIED ? MLX5_CQE_SYNDROME_LOCAL_PROT_ERR : SUCCESS;
}

static uint8_t
scatter(const struct receive_queue *queue, struct image image)
{
	for (unsigned int i = 0; i < queue->ring.stride / SEGMENT_SIZE; i++) {
		struct segment segment = segment_at(queue, i);

		if (segment.length == 0 && segment.lkey == MLX5_INVALID_LKEY) {
			WITNESS("receive.short-list");
			break;
		}
		if (segment.length == 0)
			return reject(queue,
				      "a data segment is empty, which a NIC takes for 2 GiB");
		WITNESS_IF(i == 1, "receive.scatter");

		uint32_t part = image.length < segment.length ? image.length : segment.length;
		uint8_t syndrome =
			write_buffer(queue, &segment, 0, (struct image){image.data, part});

		if (syndrome != SUCCESS || part == image.length)
			return syndrome;
		image = (struct image){image.data + part, image.length - part};
	}
	return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
}

static uint8_t
fill_strides(const struct receive_queue *queue, struct image image)
{
	struct segment segment = segment_at(queue, 1);
	uint32_t offset = queue->strides_used * queue->stride_size + queue->shift;

	if (segment.length < queue->strides * queue->stride_size)
		return reject(queue, "its buffer is smaller than its strides");
	if (offset + image.length > queue->strides * queue->stride_size)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	return write_buffer(queue, &segment, offset, image);
}

static struct image
make_image(const struct receive_queue *queue, const struct packet *packet, struct cqe *cqe)
{
	static uint8_t edited[ETH_MAX_MTU + ETH_HLEN + VLAN_TAG_SIZE + ETH_FCS_LEN];
	uint32_t cut = queue->strip_vlan && packet->fields.outer.has_vlan ? VLAN_TAG_SIZE : 0;
	uint32_t length = packet->length - cut;

	if (cut == 0 && !queue->keep_crc)
		return (struct image){packet->data, length};
	memcpy(edited, packet->data, ETH_TYPE);
	memcpy(edited + ETH_TYPE, packet->data + ETH_TYPE + cut, length - ETH_TYPE);
	if (cut > 0) {
		cqe->headers |= CQE_VLAN_STRIPPED;
		cqe->vlan = packet->fields.outer.vlan;
	}
	if (queue->keep_crc) {
		uint32_t crc = htole32(ethernet_crc(packet->data, packet->length));

		memcpy(edited + length, &crc, sizeof(crc));
		length += sizeof(crc);
	}
	return (struct image){edited, length};
}

/* A frame never spans two descriptors: a filler uses up the strides that are too few for it. */
static uint32_t
reserve_strides(struct receive_queue *queue, uint32_t length)
{
	uint32_t needed = (queue->shift + length + queue->stride_size - 1) / queue->stride_size;

	if (needed > strides_left(queue) && queue->strides_used > 0)
		consume(queue, &cq_add(queue->cq, MLX5_CQE_RESP_SEND, queue->user_index)->cqe,
			FILLER, strides_left(queue));
	return needed < queue->strides ? needed : queue->strides;
}

static enum reception
queue_receive(struct receive_queue *queue, const struct packet *packet, struct cqe *cqe)
{
	struct port *port = queue->port;
	struct image image = make_image(queue, packet, cqe);
	uint32_t strides = queue->strides > 0 ? reserve_strides(queue, image.length) : 0;
	uint8_t syndrome;

	if (descriptors_posted(queue) == 0)
		return RECEPTION_NO_BUFFER;
	if (countdown_strikes(&port->fail[RX]))
		syndrome = port->fail[RX].value;
	else
		syndrome = queue->strides > 0 ? fill_strides(queue, image) : scatter(queue, image);
	if (syndrome != SUCCESS) {
		complete_in_error(queue, syndrome, strides);
		port->counters.rx_dropped_error++;
		return RECEPTION_LOST;
	}

	struct completion *completion = cq_add(queue->cq, MLX5_CQE_RESP_SEND, queue->user_index);

	if (queue->sums_frames || queue->cq->mini_format > MINI_HASH)
		cqe->checksum =
			htobe16(checksum_bytes(image.data + ETH_HLEN, image.length - ETH_HLEN));
	cqe->timestamp = htobe64(nic_clock());
	cqe->user_index = completion->cqe.user_index;
	cqe->op_own = completion->cqe.op_own | (port->solicited ? CQE_SOLICITED : 0);
	consume(queue, cqe, image.length, strides);
	completion->cqe = *cqe;
	completion->compressible = true;
	port->counters.rx_delivered++;
	nic.received++;
	return RECEIVED;
}

enum reception
tir_receive(const struct tir *tir, const struct packet *packet, uint32_t tag)
{
	struct cqe cqe = {.tag = htobe32(tag)};
	uint32_t hash = classify(&cqe, &tir->rss, packet);
	struct receive_queue *queue = tir->queues[hash & (tir->size - 1)];

	if (queue->state == QUEUE_READY && !queue->cq->overrun && !queue->port->stalled)
		return queue_receive(queue, packet, &cqe);
	queue->port->counters.rx_dropped_not_ready++;
	return RECEPTION_LOST;
}
