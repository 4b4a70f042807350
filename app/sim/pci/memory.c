/* SPDX-License-Identifier: BSD-3-Clause */

#include "memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include "qemu.h"

#define KEY_VARIANT_BITS 8

enum {
	MKEY_CONTEXT = AT(0x80),
	MKEY_PAGES = AT(0x880),
	MKC_FREE = FIELD(0x1, 1),
	MKC_MODE_HIGH = FIELD(0x3, 3),
	MKC_ATOMIC = FIELD(0x11, 1),
	MKC_REMOTE_WRITE = FIELD(0x12, 1),
	MKC_REMOTE_READ = FIELD(0x13, 1),
	MKC_LOCAL_WRITE = FIELD(0x14, 1),
	MKC_MODE = FIELD(0x16, 2),
	MKC_VARIANT = FIELD(0x38, 8),
	MKC_WHOLE_SPACE = FIELD(0x60, 1),
	MKC_PD = FIELD(0x68, 24),
	MKC_START = FIELD(0x80, 64),
	MKC_LENGTH = FIELD(0xc0, 64),
	MKC_LOG_PAGE_SIZE = FIELD(0x1da, 6),
	MKEY_IN_UMEM = FIELD(0x61, 1),
	MKEY_UMEM = FIELD(0x320, 32),
	MKEY_UMEM_OFFSET = FIELD(0x340, 64),

	UMEM_LOG_PAGE_SIZE = FIELD(0x11b, 5),
	UMEM_PAGE_OFFSET = FIELD(0x120, 32),
	UMEM_PAGE_COUNT = FIELD(0x140, 64),
	UMEM_PAGES = AT(0x180),

	SPECIAL_TERMINATOR = FIELD(0xa0, 32),
};

enum {
	MODE_PHYSICAL,
	MODE_PAGES
};

/* Byte n lies `offset` + n bytes into these pages. */
struct pages {
	uint8_t **list;
	uint64_t count;
	uint32_t shift;
	uint64_t offset;
};

struct umem {
	struct object object;
	struct pages pages;
};

struct mkey {
	struct object object;
	struct pages pages;
	uint64_t start;
	uint64_t length;
	uint32_t pd;
	uint8_t variant;
	bool physical;
	uint32_t access; /* IBV_ACCESS_* */
	TAILQ_ENTRY(mkey) link;
};

static TAILQ_HEAD(, mkey) mkeys = TAILQ_HEAD_INITIALIZER(mkeys);

static uint64_t
pages_spanned(const struct pages *pages, uint64_t length)
{
	return ((pages->offset + length - 1) >> pages->shift) + 1;
}

/* An entry's low bits are flags. Nothing says that a large page is RAM from end to end. */
static bool
read_pages(struct pages *pages, const struct command *command, uint32_t at)
{
	if (at > command->in_size || pages->count > (command->in_size - at) / 8)
		return false;
	pages->list = zeroed(pages->count, sizeof(*pages->list));
	for (uint64_t i = 0; i < pages->count; i++) {
		pages->list[i] = guest_memory(load64(command->in + at + 8 * i) & -4096, 1);
		if (pages->list[i] == NULL) {
			free(pages->list);
			return false;
		}
	}
	return true;
}

static bool
borrow_pages(struct pages *pages, const struct function *function, uint32_t number, uint64_t offset,
	     uint64_t length)
{
	const struct umem *umem = object_find(function, KIND_UMEM, number);

	if (umem == NULL)
		return false;
	offset += umem->pages.offset;

	uint64_t first = offset >> umem->pages.shift;

	pages->shift = umem->pages.shift;
	pages->offset = offset - (first << pages->shift);
	pages->count = pages_spanned(pages, length);
	if (first > umem->pages.count || pages->count > umem->pages.count - first)
		return false;
	pages->list = zeroed(pages->count, sizeof(*pages->list));
	memcpy(pages->list, umem->pages.list + first, pages->count * sizeof(*pages->list));
	return true;
}

static uint32_t *
find_record(const struct function *function, const struct ring_place *place)
{
	struct pages pages;

	if (!place->record_in_umem)
		return (uint32_t *)guest_memory(place->record & -4, 8);
	if (!borrow_pages(&pages, function, place->record_umem, place->record & -8, 8))
		return NULL;

	uint8_t *record = pages.list[0] + pages.offset;

	free(pages.list);
	return (uint32_t *)record;
}

bool
ring_map(struct ring *ring, const struct command *command, const struct ring_place *place)
{
	uint64_t length = (uint64_t)ring->size * ring->stride;
	struct pages pages = {.shift = PAGE_SHIFT + place->page_shift};

	pages.offset = ((uint64_t)place->page_offset << pages.shift) / 64;
	pages.count = pages_spanned(&pages, length);
	ring->record = place->has_record ? find_record(command->function, place) : NULL;
	if (place->has_record && ring->record == NULL)
		return false;
	if (place->in_umem ? !borrow_pages(&pages, command->function, place->umem,
					   place->umem_offset, length)
			   : !read_pages(&pages, command, place->pages_at))
		return false;
	ring->pages = pages.list;
	ring->page_shift = pages.shift;
	ring->offset = pages.offset;
	return true;
}

void
ring_unmap(struct ring *ring)
{
	free(ring->pages);
}

void
ring_use_umems(struct object *object, const struct ring_place *place)
{
	if (place->in_umem)
		object_use(object, MAX_USED - 2,
			   object_find(object->function, KIND_UMEM, place->umem));
	if (place->record_in_umem)
		object_use(object, MAX_USED - 1,
			   object_find(object->function, KIND_UMEM, place->record_umem));
}

static void
release_umem(struct object *object)
{
	free(((struct umem *)object)->pages.list);
}

enum status
create_umem(const struct command *command)
{
	struct pages pages = {.count = get(command->in, UMEM_PAGE_COUNT),
			      .shift = PAGE_SHIFT + get(command->in, UMEM_LOG_PAGE_SIZE),
			      .offset = get(command->in, UMEM_PAGE_OFFSET)};

	if (!read_pages(&pages, command, UMEM_PAGES))
		return refuse(STATUS_BAD_PARAMETER, "a UMEM's pages are not all RAM");

	struct umem *umem = object_create(command, KIND_UMEM, sizeof(*umem), release_umem);

	if (umem == NULL) {
		free(pages.list);
		return STATUS_LIMIT;
	}
	umem->pages = pages;
	return STATUS_OK;
}

static void
release_mkey(struct object *object)
{
	struct mkey *mkey = (struct mkey *)object;

	TAILQ_REMOVE(&mkeys, mkey, link);
	free(mkey->pages.list);
}

static bool
describe_mkey(struct mkey *mkey, const struct command *command)
{
	const uint8_t *context = command->in + MKEY_CONTEXT;
	uint32_t mode = get(context, MKC_MODE_HIGH) << 2 | get(context, MKC_MODE);

	mkey->start = get(context, MKC_START);
	mkey->length = get(context, MKC_WHOLE_SPACE) ? UINT64_MAX : get(context, MKC_LENGTH);
	mkey->pd = get(context, MKC_PD);
	mkey->variant = get(context, MKC_VARIANT);
	mkey->access = get(context, MKC_LOCAL_WRITE) * IBV_ACCESS_LOCAL_WRITE |
		       get(context, MKC_REMOTE_WRITE) * IBV_ACCESS_REMOTE_WRITE |
		       get(context, MKC_REMOTE_READ) * IBV_ACCESS_REMOTE_READ |
		       get(context, MKC_ATOMIC) * IBV_ACCESS_REMOTE_ATOMIC;
	mkey->physical = mode == MODE_PHYSICAL;
	/* Only a UMR descriptor could give a free key its memory, and the model runs none. */
	if (get(context, MKC_FREE) || mode > MODE_PAGES)
		mkey->length = 0;
	if (mkey->physical || mkey->length == 0)
		return true;
	if (get(command->in, MKEY_IN_UMEM))
		return borrow_pages(&mkey->pages, command->function, get(command->in, MKEY_UMEM),
				    get(command->in, MKEY_UMEM_OFFSET), mkey->length);
	mkey->pages.shift = get(context, MKC_LOG_PAGE_SIZE);
	mkey->pages.offset = mkey->start & ~(UINT64_MAX << mkey->pages.shift);
	mkey->pages.count = pages_spanned(&mkey->pages, mkey->length);
	return mkey->pages.shift >= PAGE_SHIFT && read_pages(&mkey->pages, command, MKEY_PAGES);
}

enum status
create_mkey(const struct command *command)
{
	struct mkey described = {0};

	if (!describe_mkey(&described, command))
		return refuse(STATUS_BAD_PARAMETER, "a memory key's pages do not cover it");

	struct object *pd = object_find(command->function, KIND_PD, described.pd);
	struct mkey *mkey = object_create(command, KIND_MKEY, sizeof(*mkey), release_mkey);

	if (mkey == NULL) {
		free(described.pages.list);
		return STATUS_LIMIT;
	}
	described.object = mkey->object;
	*mkey = described;
	TAILQ_INSERT_TAIL(&mkeys, mkey, link);
	object_use(&mkey->object, 0, pd);
	/* The kernel registers a process's memory in its own name. */
	mkey->object.uid = pd != NULL ? pd->uid : 0;
	function_port(command->function)->counters.registrations += mkey->object.uid != 0;
	return STATUS_OK;
}

enum status
destroy_mkey(const struct command *command)
{
	uint32_t number = get(command->in, OBJECT_NUMBER);
	const struct object *mkey = object_find(command->function, KIND_MKEY, number);

	if (mkey != NULL && mkey->uid != 0)
		function_port(command->function)->counters.deregistrations++;
	return object_destroy(command->function, KIND_MKEY, number);
}

unsigned int
mkey_regions(struct rdmapmd_sim_region *regions, unsigned int max)
{
	const struct mkey *mkey;
	unsigned int count = 0;

	TAILQ_FOREACH(mkey, &mkeys, link) {
		if (mkey->object.uid != 0 && count++ < max)
			regions[count - 1] = (struct rdmapmd_sim_region){
				.address = mkey->start,
				.length = mkey->length,
				.lkey = mkey->object.number << KEY_VARIANT_BITS | mkey->variant,
				.access = mkey->access,
				.port = mkey->object.function->number,
			};
	}
	return count;
}

enum status
query_special_contexts(const struct command *command)
{
	put(command->out, SPECIAL_TERMINATOR, MLX5_INVALID_LKEY);
	return STATUS_OK;
}

static const char *
refusal(const struct mkey *mkey, uint32_t pd, const struct segment *segment, bool write)
{
	if (mkey == NULL || mkey->variant != (uint8_t)segment->lkey)
		return "no live region has that key";
	if (global_pd(mkey->object.function, mkey->pd) != pd)
		return "its region belongs to another protection domain";
	if (segment->length > mkey->length ||
	    segment->address - mkey->start > mkey->length - segment->length ||
	    (mkey->physical && guest_memory(segment->address, segment->length) == NULL))
		return "it does not lie within its region";
	if (write && !(mkey->access & IBV_ACCESS_LOCAL_WRITE))
		return "its region lacks local write access";
	return NULL;
}

enum reach
mkey_reach(uint32_t pd, const struct segment *segment, uint32_t offset, bool write, bool complain,
	   struct iovec *run)
{
	const struct function *function = &functions[pd >> 24];
	const struct mkey *mkey =
		object_find(function, KIND_MKEY, segment->lkey >> KEY_VARIANT_BITS);
	const char *reason = refusal(mkey, pd, segment, write);

	if (reason != NULL) {
		function_port(function)->counters.protection_errors += complain;
		if (complain)
			remark("protection error: %s %u bytes at %#" PRIx64 " with lkey %#x: %s",
			       write ? "receiving into" : "sending", segment->length,
			       segment->address, segment->lkey, reason);
		return REACH_DENIED;
	}
	if (mkey->physical) {
		*run = (struct iovec){guest_memory(segment->address + offset, 0),
				      segment->length - offset};
		return REACH_GRANTED;
	}

	uint64_t page_size = (uint64_t)1 << mkey->pages.shift;
	uint64_t at = mkey->pages.offset + segment->address - mkey->start + offset;

	*run = (struct iovec){mkey->pages.list[at / page_size] + at % page_size,
			      page_size - at % page_size};
	return REACH_GRANTED;
}
