/* SPDX-License-Identifier: BSD-3-Clause */

#include "inbox.h"

/* Large enough for the header that marks the ring's end. */
#define ALIGNMENT 32

static uint32_t
letter_size(uint32_t length)
{
	return (sizeof(struct letter) + length + ALIGNMENT - 1) & -ALIGNMENT;
}

static struct letter *
letter_at(struct inbox *inbox, uint32_t position)
{
	return (struct letter *)&inbox->bytes[position % INBOX_SIZE];
}

bool
inbox_put(struct inbox *inbox, const struct rule *rule, uint32_t tag, const struct packet *packet)
{
	uint32_t size = letter_size(packet->length);
	uint32_t to_end = INBOX_SIZE - inbox->put % INBOX_SIZE;
	uint32_t skip = size > to_end ? to_end : 0;

	if (inbox->put - inbox->taken + skip + size > INBOX_SIZE)
		return false;
	if (skip != 0)
		letter_at(inbox, inbox->put)->length = 0;

	struct letter *letter = letter_at(inbox, inbox->put + skip);

	*letter = (struct letter){rule->destination, tag, packet->length, rule->port};
	memcpy(letter->frame, packet->data, packet->length);
	__atomic_store_n(&inbox->put, inbox->put + skip + size, __ATOMIC_RELEASE);
	return true;
}

const struct letter *
inbox_peek(struct inbox *inbox)
{
	if (inbox->taken == inbox->put)
		return NULL;
	if (letter_at(inbox, inbox->taken)->length == 0)
		inbox->taken += INBOX_SIZE - inbox->taken % INBOX_SIZE;
	return letter_at(inbox, inbox->taken);
}

void
inbox_take(struct inbox *inbox, const struct letter *letter)
{
	inbox->taken += letter_size(letter->length);
	/* Starting over leaves most of the ring's pages untouched. */
	if (inbox->taken == inbox->put)
		inbox->taken = inbox->put = 0;
}
