/* SPDX-License-Identifier: BSD-3-Clause */

#include "region.h"

#include <inttypes.h>

#define KEY_VARIANT_BITS 8
#define REMOTE_WRITES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define WRITES (IBV_ACCESS_LOCAL_WRITE | REMOTE_WRITES | IBV_ACCESS_MW_BIND)

int
alloc_pd(struct command *command)
{
	struct object *pd = command_create(command, RDMAPMD_SIM_PD, sizeof(*pd), NULL);

	if (pd == NULL)
		return -ENOMEM;

	struct ib_uverbs_alloc_pd_resp response = {pd->handle};
	struct mlx5_ib_alloc_pd_resp driver_response = {object_number(pd)};

	WRITE_PART(command->out, response);
	WRITE_PART(command->driver_out, driver_response);
	return 0;
}

int
dealloc_pd(struct command *command)
{
	struct ib_uverbs_dealloc_pd request;

	READ_PART(request, command->in);
	return object_destroy_handle(command->context, RDMAPMD_SIM_PD, request.pd_handle);
}

static void
release_region(struct object *object)
{
	pin_destroy(((struct region *)object)->pin);
}

int
reg_mr(struct command *command)
{
	struct ib_uverbs_reg_mr request;

	READ_PART(request, command->in);

	struct object *pd = object_find(command->context, RDMAPMD_SIM_PD, request.pd_handle);
	uint32_t access = request.access_flags;
	struct pin *pin;

	if (pd == NULL || (request.start ^ request.hca_va) % PAGE_BYTES != 0)
		return -EINVAL;
	if ((access & REMOTE_WRITES) && !(access & IBV_ACCESS_LOCAL_WRITE))
		return -EINVAL;
	if (access & IBV_ACCESS_ON_DEMAND)
		return -EOPNOTSUPP;

	int error = pin_create(&pin, request.start, request.length, access & WRITES);

	if (error != 0)
		return error;

	struct region *region =
		command_create(command, RDMAPMD_SIM_MR, sizeof(*region), release_region);

	if (region == NULL) {
		pin_destroy(pin);
		return -ENOMEM;
	}
	object_depend(&region->object, pd);
	region->pd = pd;
	region->pin = pin;
	region->address = request.start;
	region->iova = request.hca_va;
	region->length = request.length;
	region->access = access;
	region->lkey =
		object_number(&region->object) << KEY_VARIANT_BITS | (uint8_t)region->object.serial;
	pd->port->counters.registrations++;

	struct ib_uverbs_reg_mr_resp response = {region->object.handle, region->lkey, region->lkey};

	WRITE_PART(command->out, response);
	return 0;
}

int
dereg_mr(struct command *command)
{
	struct ib_uverbs_dereg_mr request;

	READ_PART(request, command->in);

	int error = object_destroy_handle(command->context, RDMAPMD_SIM_MR, request.mr_handle);

	command->context->object.port->counters.deregistrations += error == 0;
	return error;
}

static const char *
refusal(const struct region *region, const struct object *pd, const struct segment *segment,
	bool write)
{
	if (region == NULL || region->lkey != segment->lkey)
		return "no live region has that key";
	if (region->pd != pd)
		return "its region belongs to another protection domain";
	if (segment->length > region->length ||
	    segment->address - region->iova > region->length - segment->length)
		return "it does not lie within its region";
	if (write && !(region->access & IBV_ACCESS_LOCAL_WRITE))
		return "its region lacks local write access";
	return NULL;
}

enum reach
region_reach(uint32_t pd_number, const struct segment *segment, uint32_t offset, bool write,
	     bool complain, struct iovec *run)
{
	const struct object *pd = object_find(NULL, RDMAPMD_SIM_PD, pd_number - FIRST_NUMBER);
	const struct region *region = object_find(
		NULL, RDMAPMD_SIM_MR, (segment->lkey >> KEY_VARIANT_BITS) - FIRST_NUMBER);
	const char *reason = refusal(region, pd, segment, write);

	if (reason != NULL) {
		pd->port->counters.protection_errors += complain;
		if (complain)
			remark("protection error: %s %u bytes at %#" PRIx64 " with lkey %#x: %s",
			       write ? "receiving into" : "sending", segment->length,
			       segment->address, segment->lkey, reason);
		return REACH_DENIED;
	}

	uintptr_t start = region->address + (segment->address - region->iova);

	*run = (struct iovec){(void *)(start + offset), segment->length - offset};
	if (!pin_is_stale(region->pin, start, segment->length))
		return REACH_GRANTED;
	if (complain)
		violation("stale-pages",
			  "the pages at %p were unmapped, replaced, or shared by fork() after lkey "
			  "%#x pinned them; a NIC would use the old ones",
			  (void *)start, segment->lkey);
	return REACH_STALE;
}
